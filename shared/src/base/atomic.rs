//! Files that are written aside and renamed, so that a reader sees the old or the new, whole.

use super::exit::{Error, Result};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

/// Replaces a private file, and returns once it would survive a power cut.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, true).map_err(|error| Error::writing(path, &error))
}

/// The same without waiting for the disk, for what the next minute writes again.
pub(crate) fn write_unsynced(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, false).map_err(|error| Error::writing(path, &error))
}

fn replace(path: &Path, bytes: &[u8], sync: bool) -> io::Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    let mut aside =
        in_folder(dir, || tempfile::NamedTempFile::new_in(dir)).map_err(without_path)?;
    aside.as_file_mut().write_all(bytes)?;
    if sync {
        aside.as_file().sync_all()?;
    }
    aside.persist(path)?;
    if sync { File::open(dir)?.sync_all() } else { Ok(()) }
}

/// The temporary file's name would only confuse.
fn without_path(error: io::Error) -> io::Error {
    let text = error.to_string();
    io::Error::new(error.kind(), text.split(" at path ").next().unwrap_or_default())
}

/// Runs `create`, making `dir` first, mode 0700, if that is what it lacks.
pub(crate) fn in_folder<T>(dir: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
            create()
        }
        other => other,
    }
}

/// Removes a file, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::writing(path, &error)),
        _ => Ok(()),
    }
}

/// Opens a private file for appending, making it and its folder if need be.
pub(crate) fn append_to(path: &Path) -> Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let open = || File::options().read(true).append(true).create(true).mode(0o600).open(path);
    in_folder(path.parent().unwrap_or(path), open).map_err(|error| Error::writing(path, &error))
}
