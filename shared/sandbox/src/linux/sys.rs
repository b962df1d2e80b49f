//! The system calls of the sandbox that have no safe wrapper. This is all of jsc's unsafe code.

#![expect(unsafe_code, reason = "no crate wraps seccomp's notifications without a C library")]

use libc::{c_long, sock_filter};
use rustix::io::Errno;
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// A system call that waits for the broker's answer.
#[derive(Clone, Copy)]
pub(super) struct Call {
    id: u64,
    pub thread: i32,
    pub number: c_long,
    pub args: [u64; 6],
}

pub(super) enum Answer {
    /// The broker has carried the call out.
    Done,
    /// It has done so, and this many bytes were sent.
    Count(usize),
    /// The kernel is to carry it out. That is safe only if its arguments are all numbers, or Landlock
    /// governs it.
    Proceed,
    /// The broker has opened this file for a call that had these flags.
    Opened { file: OwnedFd, flags: u32 },
}

/// Turns the -1 of a failed call into its `errno`.
fn checked(result: c_long) -> Result<c_long, Errno> {
    if result >= 0 {
        Ok(result)
    } else {
        Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
    }
}

/// The kernel's version of Landlock, which is 0 if it has none.
pub(super) fn landlock_abi() -> i32 {
    const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;
    // SAFETY: With the flag that asks for the version, the call reads no memory.
    let version = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0usize,
            0usize,
            LANDLOCK_CREATE_RULESET_VERSION,
        )
    };
    version.max(0) as i32
}

pub(super) enum Forked {
    Parent,
    Child,
}

/// The process must have only one thread.
pub(super) fn fork() -> io::Result<Forked> {
    // SAFETY: With one thread, the child inherits no lock that another holds.
    let pid = checked(unsafe { libc::fork() }.into())?;
    Ok(if pid == 0 { Forked::Child } else { Forked::Parent })
}

/// Moves the process, which must have only one thread, into new namespaces of these kinds.
pub(super) fn unshare(kinds: i32) -> io::Result<()> {
    // SAFETY: The call reads no memory, and no namespace changes what a descriptor refers to.
    checked(unsafe { libc::unshare(kinds) }.into())?;
    Ok(())
}

/// Makes a mount read-only, and with `AT_RECURSIVE` those under it too.
pub(super) fn make_read_only(mount: &OwnedFd, flags: i32) -> io::Result<()> {
    const MOUNT_ATTR_RDONLY: u64 = 1;
    // The fields of `struct mount_attr`, of which the first has the attributes to set.
    let attributes = [MOUNT_ATTR_RDONLY, 0, 0, 0];
    // SAFETY: The kernel only reads the path and the attributes, whose size it is given.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags | libc::AT_EMPTY_PATH,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    })?;
    Ok(())
}

const TERMINATING: [i32; 4] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT];

/// The program gets these signals itself, and its end is what the caller is to see.
pub(super) fn ignore_termination() {
    for signal in TERMINATING {
        // SAFETY: No handler is installed.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// The same for the time in which the program is started. It would inherit a signal that is ignored,
/// but not a handler that does nothing. One that the caller ignores, as `nohup` does, stays ignored.
pub(super) fn survive_termination() {
    extern "C" fn do_nothing(_: i32) {}
    for signal in TERMINATING {
        // SAFETY: The handler touches nothing.
        unsafe {
            if libc::signal(signal, libc::SIG_IGN) != libc::SIG_IGN {
                libc::signal(signal, do_nothing as extern "C" fn(i32) as libc::sighandler_t);
            }
        }
    }
}

/// Ends this process by a signal, without a core file.
pub(super) fn die_of(signal: i32) {
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
    // SAFETY: No handler is installed.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Whether a broker may take over another process's descriptor, which some containers forbid.
pub(super) fn can_take_descriptors() -> bool {
    let own = pidfd_open(getpid(), PidfdFlags::empty());
    own.and_then(|own| pidfd_getfd(&own, own.as_raw_fd(), PidfdGetfdFlags::empty())).is_ok()
}

fn describe(filter: &[sock_filter]) -> libc::sock_fprog {
    libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() }
}

fn seccomp(filter: &[sock_filter], flags: libc::c_ulong) -> Result<c_long, Errno> {
    let program = describe(filter);
    // SAFETY: The kernel only reads the program, which outlives the call.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })
}

/// Applies a filter that asks no broker to the calling thread.
pub(super) fn install_plain_filter(filter: &[sock_filter]) -> io::Result<()> {
    seccomp(filter, 0)?;
    Ok(())
}

/// Applies a filter to the calling thread, and returns the descriptor on which its calls arrive.
pub(super) fn install_filter(filter: &[sock_filter]) -> io::Result<OwnedFd> {
    let listening = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // A signal should not make a program repeat a call that the broker has already carried out.
    let mut listener = seccomp(filter, listening | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
    // RHEL 9 has a recent Landlock, but not that flag.
    if listener == Err(Errno::INVAL) {
        listener = seccomp(filter, listening);
    }
    match listener {
        // SAFETY: The descriptor is a new one.
        Ok(listener) => Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) }),
        Err(Errno::BUSY) => Err(io::Error::other(
            "a process can have only one seccomp listener, and this one has another already, as in a sandbox or in WSL2 with networkingMode=mirrored",
        )),
        Err(errno) => Err(io::Error::other(format!("seccomp: {errno}"))),
    }
}

/// Waits for the next call that the filter passes on.
pub(super) fn receive(listener: &OwnedFd) -> Result<Call, Errno> {
    // SAFETY: The struct holds only numbers, and is the one that this request fills.
    let libc::seccomp_notif { id, pid, data, .. } = unsafe {
        let mut call = std::mem::zeroed::<libc::seccomp_notif>();
        checked(
            libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call).into(),
        )?;
        call
    };
    Ok(Call { id, thread: pid as i32, number: data.nr.into(), args: data.args })
}

/// Lets the caller go on. This fails only if it has died meanwhile, so nothing is reported.
pub(super) fn reply(listener: &OwnedFd, call: &Call, outcome: Result<Answer, Errno>) {
    let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
    match outcome {
        Ok(Answer::Done) => {}
        Ok(Answer::Count(count)) => response.val = count as i64,
        Ok(Answer::Proceed) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        Ok(Answer::Opened { file, flags }) => match reply_with_file(listener, call, &file, flags) {
            Ok(()) => return,
            Err(errno) => response.error = -errno.raw_os_error(),
        },
        Err(errno) => response.error = -errno.raw_os_error(),
    }
    // SAFETY: The struct is the one that this request reads.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) };
}

/// Gives the caller a copy of a descriptor, as the result of its call.
fn reply_with_file(
    listener: &OwnedFd,
    call: &Call,
    file: &OwnedFd,
    flags: u32,
) -> Result<(), Errno> {
    let request = libc::seccomp_notif_addfd {
        id: call.id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: file.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: flags & libc::O_CLOEXEC as u32,
    };
    // SAFETY: The struct is the one that this request reads.
    let added = unsafe {
        libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const request)
    };
    checked(added.into())?;
    Ok(())
}

/// Copies up to `length` bytes of the caller's memory.
pub(super) fn read(call: &Call, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
    let mut bytes = vec![0u8; length];
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
    // SAFETY: The kernel writes at most `length` bytes to the buffer, and checks the other address.
    let copied = unsafe { libc::process_vm_readv(call.thread, &local, 1, &remote, 1, 0) };
    bytes.truncate(checked(copied as c_long)? as usize);
    Ok(bytes)
}

/// Copies a path out of the caller's memory. The copy stops early at a page that does not exist.
pub(super) fn read_name(call: &Call, address: u64) -> Result<Vec<u8>, Errno> {
    let mut bytes = read(call, address, libc::PATH_MAX as usize)?;
    let end = bytes.iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?;
    bytes.truncate(end);
    Ok(bytes)
}

pub(super) fn connect(socket: &OwnedFd, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: The kernel only reads the address, and no more of it than its length.
    let result =
        unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) };
    checked(result.into())?;
    Ok(())
}

pub(super) fn listen(socket: &OwnedFd, backlog: i32) -> Result<(), Errno> {
    // SAFETY: The call reads no memory.
    checked(unsafe { libc::listen(socket.as_raw_fd(), backlog) }.into())?;
    Ok(())
}

pub(super) fn socket(family: i32, kind: i32, protocol: i32) -> Result<OwnedFd, Errno> {
    // SAFETY: The call reads no memory, and returns a new descriptor.
    unsafe {
        let socket = checked(libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol).into())?;
        Ok(OwnedFd::from_raw_fd(socket as i32))
    }
}

/// Shuts a socket down for sending. One that is not connected reports an error, and obeys.
pub(super) fn mute(socket: &OwnedFd) {
    // SAFETY: The call reads no memory.
    unsafe { libc::shutdown(socket.as_raw_fd(), libc::SHUT_WR) };
}

/// The address that a socket is bound to, followed by zeros.
pub(super) fn local_address(socket: &OwnedFd) -> Result<Vec<u8>, Errno> {
    let mut address = vec![0u8; size_of::<libc::sockaddr_storage>()];
    let mut length = address.len() as u32;
    // SAFETY: The kernel writes at most `length` bytes to the buffer.
    let result =
        unsafe { libc::getsockname(socket.as_raw_fd(), address.as_mut_ptr().cast(), &mut length) };
    checked(result.into())?;
    Ok(address)
}

/// The bytes of one of the options that every kind of socket has.
pub(super) fn option<const SIZE: usize>(socket: &OwnedFd, name: i32) -> Result<[u8; SIZE], Errno> {
    let mut value = [0u8; SIZE];
    let mut length = SIZE as u32;
    let place = value.as_mut_ptr().cast();
    // SAFETY: The kernel writes at most `length` bytes to the buffer.
    let result =
        unsafe { libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, name, place, &mut length) };
    checked(result.into())?;
    Ok(value)
}

/// The same for an option that is an `int`.
pub(super) fn number(socket: &OwnedFd, name: i32) -> Result<i32, Errno> {
    option(socket, name).map(i32::from_ne_bytes)
}

pub(super) fn set_option<T>(socket: &OwnedFd, name: i32, value: &T) -> Result<(), Errno> {
    let place = std::ptr::from_ref(value).cast();
    let length = size_of::<T>() as u32;
    // SAFETY: The kernel only reads the value, and no more of it than its size.
    let result =
        unsafe { libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, name, place, length) };
    checked(result.into())?;
    Ok(())
}

/// Gives a socket a filter that nobody can take off it.
pub(super) fn lock_packet_filter(socket: &OwnedFd, filter: &[sock_filter]) -> Result<(), Errno> {
    set_option(socket, libc::SO_ATTACH_FILTER, &describe(filter))?;
    set_option(socket, libc::SO_LOCK_FILTER, &1)
}
