//! Finds a program and its folder on this host.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use crate::launcher::failure::Failure;
use crate::launcher::order::Part;
use crate::os::host;

pub struct Found {
    pub path: PathBuf,
    /// `NAME=value` pairs.
    pub environment: Vec<OsString>,
    pub directory: Option<PathBuf>,
}

pub fn find(part: &Part) -> Result<Found, Failure> {
    let own =
        part.host_variables.iter().filter_map(|name| Some((name.clone(), env::var_os(name)?)));
    let mut variables: BTreeMap<_, _> = part.environment.iter().cloned().chain(own).collect();
    let mut directory = None;
    if let Some(given) =
        part.directory.as_ref().or(part.origin.is_absolute().then_some(&part.origin))
    {
        let refusal = |cause| Failure::usage(format!("cannot work in {given:?}: {cause}"));
        // The trailing dot makes a file an error too.
        directory = Some(part.origin.join(given).join(".").canonicalize().map_err(refusal)?);
    }
    if let Some(path) = directory.as_ref().filter(|_| part.directory.is_some()) {
        variables.insert("PWD".into(), path.into());
    }
    let path = variables.get(OsStr::new("PATH")).cloned().or_else(|| env::var_os("PATH"));
    let name = Path::new(part.command.first().map_or(OsStr::new(""), |name| name));
    let is_bare = name.parent() == Some(Path::new(""));
    let listed =
        part.search_path.iter().chain(&path).flat_map(env::split_paths).filter(|_| is_bare);
    let folders = listed.chain(directory.clone()).chain([PathBuf::new()]);
    let found = locate(name, folders.map(|folder| part.origin.join(folder)))?;
    super::redirect::prepare(&found, directory.as_deref(), &mut variables)?;
    let pair = |(name, value): (OsString, OsString)| [name, value].join("=".as_ref());
    let environment = variables.into_iter().map(pair).collect();
    Ok(Found { path: path::absolute(found)?, environment, directory })
}

fn locate(name: &Path, folders: impl Iterator<Item = PathBuf>) -> Result<PathBuf, Failure> {
    let mut failure = Failure::new(127, format!("cannot find the program {name:?}"));
    for candidate in folders.map(|folder| folder.join(name)) {
        if host::is_executable(&candidate) {
            return Ok(candidate);
        } else if candidate.exists() {
            failure = Failure::new(126, format!("{name:?} is not an executable file"));
        }
    }
    Err(failure)
}
