//! Tells when a program is about to exhaust the machine's memory, processes or disk.
//!
//! A look at the machine is cheap, and only once something is scarce is the program's own share measured.
//! So a program is not ended for what its neighbour, or the user, has taken. Memory and processes are
//! read from `/proc`, and are not watched where there is none.

use super::Site;
use super::caches::{self, Disk};
use jsc_base::child::Resource;
use jsc_base::{paths_in, places, process::LiveProcess, text};
use rustix::process::getrlimit;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// One process can fill a gigabyte of memory in half a second.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Memory or a disk is scarce when less than a tenth is left, and less than this.
const RESERVE_MAX: u64 = 1 << 30;
/// How many processes and threads a program may have, if the system allows twice as many.
const TASKS_MAX: u64 = 10_000;
/// Less than this is never what has filled a disk.
const WRITTEN_MIN: u64 = 1 << 20;
const KIB: u64 = 1024;

fn reserve(total: u64) -> u64 {
    RESERVE_MAX.min(total / 10)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The sum of the numbers with these names, in a file of `/proc` that has lines like `Name: 12 kB`.
fn sum_of(names: &[&str], file: &str) -> u64 {
    let mut sum = 0;
    for (name, rest) in file.lines().filter_map(|line| line.split_once(':')) {
        if names.contains(&name) {
            sum += rest.split_whitespace().next().and_then(text::digits::<u64>).unwrap_or(0);
        }
    }
    sum
}

fn sum_over(processes: &[LiveProcess], file: &str, names: &[&str]) -> u64 {
    let each =
        |process: &LiveProcess| sum_of(names, &read(&format!("/proc/{}/{file}", process.pid)));
    processes.iter().map(each).sum()
}

/// A limit that a test has lowered, so that it need not exhaust anything.
fn lowered(variable: &str) -> Option<u64> {
    text::digits(&places::var(variable)?)
}

/// How much memory a program may hold, or `None` while there is enough for everybody.
fn memory_limit(meminfo: &str) -> Option<u64> {
    let total = sum_of(&["MemTotal"], meminfo) * KIB;
    let available = sum_of(&["MemAvailable", "SwapFree"], meminfo) * KIB;
    (available < reserve(total)).then_some(total / 4)
}

fn task_limit() -> u64 {
    let kernels = ["/proc/sys/kernel/pid_max", "/proc/sys/kernel/threads-max"];
    let kernels = kernels.map(|file| text::digits::<u64>(read(file).trim()));
    let users = getrlimit(rustix::process::Resource::Nproc).current;
    kernels.into_iter().chain([users]).flatten().map(|most| most / 2).fold(TASKS_MAX, u64::min)
}

/// The machine's processes and threads, which are the number after the slash.
fn tasks_in(loadavg: &str) -> Option<u64> {
    text::digits(loadavg.split_once('/')?.1.split(' ').next()?)
}

/// What this process has written, with all its descendants that have been collected.
fn written_so_far() -> u64 {
    sum_of(&["wchar"], &read("/proc/self/io"))
}

/// A disk that a program writes to.
struct Watched {
    folder: PathBuf,
    device: u64,
    /// A program that has written this much is to blame if the disk is nearly full.
    share: u64,
}

impl Watched {
    fn of(folder: &Path) -> Option<Watched> {
        let disk = Disk::of(folder)?;
        Some(Watched {
            folder: folder.into(),
            device: folder.metadata().ok()?.dev(),
            share: (disk.free / 2).min(reserve(disk.total)).max(WRITTEN_MIN),
        })
    }

    fn is_nearly_full(&self) -> bool {
        Disk::of(&self.folder).is_some_and(|disk| disk.free < reserve(disk.total))
    }

    /// The space on it that the files under `top` take which have changed since then.
    fn growth(&self, top: &Path, since: SystemTime) -> u64 {
        let mut sum = 0;
        caches::walk(top, |found| {
            let age = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            if found.dev() == self.device && SystemTime::UNIX_EPOCH + age >= since {
                sum += caches::space_of(found);
            }
        });
        sum
    }
}

/// The watch over one program.
pub(super) struct Watch {
    /// The folders that only this checkout's programs write to.
    own: Vec<PathBuf>,
    pub caches: Option<PathBuf>,
    disks: Vec<Watched>,
    began: SystemTime,
    written_before: u64,
    task_limit: u64,
    next_look: Instant,
    /// The cache that the program has filled the disk with, if it has.
    flooded: Option<PathBuf>,
}

impl Watch {
    pub(super) fn begin(site: &Site<'_>) -> Watch {
        // The kernel dates files by a clock that lags by a tick.
        const LAG: Duration = Duration::from_millis(10);
        let mut own = vec![site.folder.clone()];
        let mut disks = Vec::from_iter(Watched::of(&site.folder));
        let mut caches = None;
        if let Some(sandbox) = &site.sandbox
            && let Ok(policy) = sandbox.policy()
        {
            disks.extend(policy.tmp.parent().and_then(Watched::of));
            disks.extend(Watched::of(&sandbox.dir));
            own.extend([sandbox.dir.clone(), policy.tmp]);
            caches = policy.caches;
        }
        disks.sort_by_key(|disk| disk.device);
        disks.dedup_by_key(|disk| disk.device);
        Watch {
            own,
            caches,
            disks,
            began: SystemTime::now() - LAG,
            written_before: written_so_far(),
            task_limit: lowered("JSC_TASKS_MAX").unwrap_or_else(task_limit),
            next_look: Instant::now() + BETWEEN_LOOKS,
            flooded: None,
        }
    }

    /// Says what the program is about to exhaust, if it is time for another look.
    pub(super) fn poll(&mut self, living: impl Fn() -> Vec<LiveProcess>) -> Option<Resource> {
        let began = Instant::now();
        if began < self.next_look {
            return None;
        }
        let found = self.look(living);
        // On a disk that is always nearly full, measuring must not take most of the time.
        self.next_look = Instant::now() + BETWEEN_LOOKS.max(began.elapsed() * 4);
        found
    }

    fn look(&mut self, living: impl Fn() -> Vec<LiveProcess>) -> Option<Resource> {
        let memory = lowered("JSC_MEMORY_MAX").or_else(|| memory_limit(&read("/proc/meminfo")));
        if let Some(limit) = memory
            && sum_over(&living(), "status", &["RssAnon", "RssShmem", "VmSwap"]) * KIB > limit
        {
            return Some(Resource::Memory);
        }
        if tasks_in(&read("/proc/loadavg")).is_some_and(|all| all > self.task_limit)
            && sum_over(&living(), "status", &["Threads"]) > self.task_limit
        {
            return Some(Resource::Processes);
        }
        self.has_filled_a_disk(living).then_some(Resource::Disk)
    }

    pub(super) fn has_filled_a_disk(&mut self, living: impl Fn() -> Vec<LiveProcess>) -> bool {
        for disk in self.disks.iter().filter(|disk| disk.is_nearly_full()) {
            let own: u64 = self.own.iter().map(|folder| disk.growth(folder, self.began)).sum();
            let caches = self.caches.iter().flat_map(|folder| paths_in(folder));
            let fullest = caches.map(|cache| (disk.growth(&cache, self.began), cache)).max();
            let (grown, cache) = fullest.unzip();
            // Neighbours write to the caches too, so no more counts than this program has written at all.
            let written = written_so_far() + sum_over(&living(), "io", &["wchar"]);
            let cached = grown.unwrap_or(0).min(written.saturating_sub(self.written_before));
            if own + cached >= disk.share {
                self.flooded = cache.filter(|_| cached > own);
                return true;
            }
        }
        false
    }

    /// Frees what would outlast the checkout. The program's processes must have ended.
    pub(super) fn clean_up(self) {
        if let Some(cache) = self.flooded {
            caches::empty(&cache);
        }
    }
}

#[test]
fn a_line_has_a_limit_only_while_memory_is_scarce() {
    const GIB: u64 = KIB * KIB;
    for (total, available, swap, limit) in [
        (8 * GIB, 4 * GIB, 0, None),
        (8 * GIB, GIB / 2, 0, Some(2 << 30)),
        (8 * GIB, GIB / 2, GIB, None),
        (64 * GIB, 2 * GIB, 0, None),
        (0, 0, 0, None),
    ] {
        let meminfo =
            format!("MemTotal:  {total} kB\nMemAvailable:\t{available} kB\nSwapFree: {swap} kB\n");
        assert_eq!(memory_limit(&meminfo), limit, "{meminfo}");
    }
    assert_eq!(tasks_in("0.61 3.69 4.63 2/187 9021\n"), Some(187));
}
