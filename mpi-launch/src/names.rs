//! The name service.
//!
//! A name is a file in a folder of the user's, locked for as long as its publisher lives. So all
//! jobs that see the folder share names, with no server, and a crash leaves none in force.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::pmi::wire::{MAX_LINE, escape, unescape};
use crate::{Error, Result, os};

const FOLDER_VARIABLE: &str = "TUTTI_NAME_FOLDER";
const MAX_SERVICE: usize = 255;
const MAX_PORT: usize = 1023;
/// The most names that one job may publish at a time.
const MAX_NAMES: usize = 65_536;

/// A locked file, which is removed when dropped.
#[derive(Debug)]
struct Entry {
    path: PathBuf,
    _lock: File,
}

impl Drop for Entry {
    fn drop(&mut self) {
        // If it stays, whoever next looks the name up removes it.
        let _ = fs::remove_file(&self.path);
    }
}

/// The names that one job has published.
#[derive(Debug, Default)]
pub struct Names {
    published: HashMap<String, (String, Option<Entry>)>,
    /// Removes the files if this process is killed.
    sweeper: Option<os::Sweeper>,
}

/// Refuses what would not fit a line of the protocol.
pub fn check(service: &str, port: &str) -> Result<()> {
    if (1..=MAX_SERVICE).contains(&service.len()) && port.len() <= MAX_PORT {
        return Ok(());
    }
    Err(Error::Name(format!(
        "a service's name must have 1 to {MAX_SERVICE} bytes, and a port's at most {MAX_PORT}"
    )))
}

impl Names {
    /// If the folder cannot be used, this fails unless `own_job_suffices`.
    pub fn publish(&mut self, service: &str, port: &str, own_job_suffices: bool) -> Result<()> {
        check(service, port)?;
        if self.published.contains_key(service) {
            return Err(Error::Name(format!("this job has already published {service:?}")));
        } else if self.published.len() >= MAX_NAMES {
            return Err(Error::Name(format!("a job may publish at most {MAX_NAMES} names")));
        }
        let entry = match share(service, port) {
            Err(cause) if !own_job_suffices => return Err(trouble("publish", service, cause)),
            entry => entry.ok(),
        };
        if let Some(entry) = &entry {
            self.sweeper.get_or_insert_with(os::Sweeper::start).entrust(&entry.path);
        }
        self.published.insert(service.into(), (port.into(), entry));
        Ok(())
    }

    /// Without a `port`, any will do.
    pub fn unpublish(&mut self, service: &str, port: Option<&str>) -> Result<()> {
        if self.published.get(service).is_none_or(|(own, _)| port.is_some_and(|port| port != own)) {
            return Err(Error::Name(format!("{service:?} was not published here with that port")));
        }
        self.published.remove(service);
        Ok(())
    }

    /// The job's own port of that name, or else the one that was published last.
    pub fn lookup(&self, service: &str) -> Result<String> {
        if let Some((port, _)) = self.published.get(service) {
            return Ok(port.clone());
        }
        match newest(service) {
            Ok(Some(port)) => Ok(port),
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(trouble("look up", service, cause))
            }
            _ => Err(Error::Name(format!("no running job has published {service:?}"))),
        }
    }
}

fn trouble(doing: &str, service: &str, cause: io::Error) -> Error {
    Error::Name(format!(
        "cannot {doing} {service:?} in {:?}: {cause}; {FOLDER_VARIABLE} chooses another folder",
        folder()
    ))
}

fn folder() -> PathBuf {
    let chosen = std::env::var_os(FOLDER_VARIABLE).filter(|name| !name.is_empty());
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache/tutti/names");
    chosen.map_or_else(usual, PathBuf::from)
}

/// How the names of a service's files begin: FNV-1a, which is the same in every build.
fn prefix(service: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("tutti-{:016x}-", service.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

fn share(service: &str, port: &str) -> io::Result<Entry> {
    let name = format!("{}{:016x}", prefix(service), RandomState::new().hash_one(()));
    let folder = std::path::absolute(folder())?;
    let (draft, path) = (folder.join(format!(".{name}")), folder.join(name));
    // It gets its name only when complete and locked.
    let mut entry = Entry { _lock: os::create_private(&draft)?, path: draft };
    // A file system without locks still serves, but keeps the names of crashed jobs.
    os::hold(&entry._lock);
    write!(entry._lock, "{} {}", escape(service), escape(port))?;
    entry._lock.sync_data()?;
    fs::rename(&entry.path, &path)?;
    entry.path = path;
    Ok(entry)
}

fn newest(service: &str) -> io::Result<Option<String>> {
    let (prefix, escaped) = (prefix(service), escape(service));
    let live = |entry: fs::DirEntry| -> Option<(SystemTime, String)> {
        entry.file_name().to_str()?.strip_prefix(&prefix)?;
        let file = File::open(entry.path()).ok()?;
        if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock | TryLockError::Error(_)))
        {
            let _ = fs::remove_file(entry.path());
            return None;
        }
        let text = io::read_to_string((&file).take(MAX_LINE as u64)).ok()?;
        let port = text.strip_prefix(&escaped)?.strip_prefix(' ')?;
        Some((file.metadata().ok()?.modified().ok()?, unescape(port)))
    };
    Ok(fs::read_dir(folder())?.flatten().filter_map(live).max().map(|(_, port)| port))
}
