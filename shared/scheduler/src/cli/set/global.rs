//! `jsc-set --global` stores and prints the defaults of every project.

use super::{document, flags::changes_anything};
use crate::store::SettingsFile;
use crate::store::settings::{load_global, lock_global, save_global};
use jsc_base::{Args, Error, Exit, Result, jsc_home};

pub(super) fn run(args: &Args) -> Result<Exit> {
    if args.name().is_some() {
        return Err(Error::usage("--global applies to every job: leave JOB out"));
    }
    let home = jsc_home()?;
    if !changes_anything(args) {
        return document::print(document::of_machine(&load_global(&home)?)?);
    }
    let lock = lock_global(&home)?;
    let mut file = SettingsFile::default();
    file.project = load_global(&home)?;
    super::change(args, &mut file, None, None, &[])?;
    save_global(&home, file.project, &lock).map(|()| Exit::DONE)
}
