//! A closed network: what it lets through, and the record of what it has refused.
//!
//! The process that launches a program inside also runs its [`proxy`], which so lives as long as
//! anything that could use it. On Linux the broker leads [`PROXY`] there, once a program first asks.

mod host;
mod listed;
pub(crate) mod proxy;
pub(crate) mod variables;

pub use host::{Host, Reach};

use jsc_base::paths_in;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Where programs are told that the proxy is. No server of theirs is likely to want this address.
pub(crate) const PROXY: SocketAddr =
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 106, 115, 99)), 3128);

/// A scan of addresses must not fill the disk with refusals.
const MOST_REFUSALS: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// The folder of its records, which programs inside can neither read nor write.
    pub folder: PathBuf,
    /// The hosts that the user has named, by a setting or in their own settings. These may be private.
    pub named: Vec<Host>,
    pub layer: Layer,
}

/// Which rules a launcher applies. They come in two layers for an agent that has a sandbox of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Whole,
    /// Around the agent's CLI, which gets a password that makes the proxy take it anywhere.
    NetworkOnly,
    /// For a program that such a CLI starts outside its own sandbox. It cannot have a second broker.
    AllButNetwork,
}

impl Network {
    /// Returns `None` if the settings leave the network open.
    pub(crate) fn new(folder: PathBuf, reach: &[String], registries: &[String]) -> Option<Network> {
        let mut named = Vec::from_iter(registries.iter().filter_map(|url| Host::of_url(url)));
        for value in reach.iter().filter_map(|value| value.parse().ok()) {
            match value {
                Reach::All => return None,
                Reach::Host(host) => named.push(host),
            }
        }
        Some(Network { folder, named, layer: Layer::Whole })
    }

    pub(crate) fn names(&self, name: &str, port: u16) -> bool {
        self.named.iter().any(|host| host.covers(name, port))
    }

    /// Notes a refusal as an empty file, so that one which is repeated is noted once.
    pub(crate) fn note_refusal(&self, name: &str, port: u16) {
        static NOTED: AtomicUsize = AtomicUsize::new(0);
        if NOTED.load(Ordering::Relaxed) >= MOST_REFUSALS {
            return;
        }
        let folder = refusals_in(&self.folder);
        let _ = fs::create_dir(&folder);
        if File::create_new(folder.join(Host::covering(name, port).to_string())).is_ok() {
            NOTED.fetch_add(1, Ordering::Relaxed);
        }
    }
}

fn refusals_in(folder: &Path) -> PathBuf {
    folder.join("refused")
}

/// Returns the refusals that are noted in a network's folder, and forgets them.
pub(crate) fn take_refusals(folder: &Path) -> Vec<String> {
    let mut hosts = Vec::new();
    for file in paths_in(&refusals_in(folder)) {
        let _ = fs::remove_file(&file);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if let Ok(host) = name.parse::<Host>() {
            hosts.push(host.to_string());
        }
    }
    hosts.sort();
    hosts
}

#[test]
fn each_refusal_is_taken_once_as_the_value_that_would_allow_it() {
    let folder = tempfile::tempdir().unwrap();
    let network = Network::new(folder.path().into(), &[], &[]).unwrap();
    let refused = [("a.test", 443), ("a.test", 80), ("::2", 22), ("all", 80), ("localhost", 5432)];
    for (name, port) in refused {
        network.note_refusal(name, port);
    }
    let values = take_refusals(folder.path());
    assert_eq!(values, ["[::2]:22", "a.test", "all:80", "localhost:5432"]);
    assert!(take_refusals(folder.path()).is_empty());
    let wider = Network::new(folder.path().into(), &values, &[]).unwrap();
    assert!(refused.iter().all(|(name, port)| wider.names(name, *port)));
}
