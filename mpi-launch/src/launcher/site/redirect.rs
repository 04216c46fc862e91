//! Has the loader give a program Tutti's libraries, whichever MPI library it was linked to.
//!
//! The crate in `redirect/` does that within each process. This decides which programs get it.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{env, fs};

use elf::endian::AnyEndian;
use elf::file::Class;
use elf::{ElfStream, abi};

use crate::launcher::failure::Failure;

const SETTING: &str = "TUTTI_REDIRECT";
const MODULES: &str = "LD_AUDIT";
const MODULE: &str = "libtutti_redirect.so";
/// The loader passes over a longer path in silence.
const LONGEST_PATH: usize = 254;

type Variables = BTreeMap<OsString, OsString>;

/// Sets the `variables` of `program`, which will run in `directory`.
pub fn prepare(
    program: &Path,
    directory: Option<&Path>,
    variables: &mut Variables,
) -> Result<(), Failure> {
    // A rank that spawns, or runs `mpiexec`, passes its own on.
    let inherited = variables.remove(OsStr::new(MODULES)).unwrap_or_default();
    let mut modules: Vec<_> = env::split_paths(&inherited)
        .filter(|module| !module.ends_with(MODULE) && !module.as_os_str().is_empty())
        .collect();
    let setting = variables.get(OsStr::new(SETTING)).cloned().or_else(|| env::var_os(SETTING));
    let is_unaffected = |ours: &Path| {
        let listed = variables.get(OsStr::new("LD_LIBRARY_PATH")).filter(|list| !list.is_empty());
        let folders = listed.into_iter().flat_map(env::split_paths);
        let folders = folders.map(|folder| directory.unwrap_or(Path::new(".")).join(folder));
        gains_nothing(program, &folders.collect::<Vec<_>>(), ours)
    };
    let libraries = match setting.unwrap_or_default().to_string_lossy().as_ref() {
        "" | "auto" => own_libraries().filter(|ours| !is_unaffected(ours)),
        "always" => own_libraries(),
        "never" => None,
        other => {
            let cause = format!("{SETTING} is {other:?}, but must be auto, always or never");
            return Err(Failure::usage(cause));
        }
    };
    if let Some(module) = libraries.map(|folder| folder.join(MODULE)) {
        let path = module.as_os_str().as_encoded_bytes();
        if path.len() > LONGEST_PATH || path.contains(&b':') {
            return Err(Failure::usage(format!(
                "the loader cannot use {module:?}, since that has a colon or over {LONGEST_PATH} \
                 bytes; move Tutti, or set {SETTING}=never"
            )));
        }
        calm_valgrind(&module.with_extension("supp"), variables);
        modules.push(module);
    }
    if !modules.is_empty() {
        variables.insert(MODULES.into(), env::join_paths(modules).map_err(Failure::usage)?);
    }
    Ok(())
}

/// Keeps valgrind from reporting a fault that the C library has under any audit module.
fn calm_valgrind(suppressions: &Path, variables: &mut Variables) {
    // Valgrind splits this variable at every space.
    let option = match suppressions.to_str().filter(|path| !path.contains(char::is_whitespace)) {
        Some(path) => format!("--suppressions={path} "),
        None => "--run-libc-freeres=no ".into(),
    };
    let options = variables.entry("VALGRIND_OPTS".into()).or_default();
    if !options.to_string_lossy().contains(&option) {
        *options = [option.as_ref(), options.as_os_str()].join(OsStr::new(""));
    }
}

/// The `lib` folder of our installation. There is none after `cargo install`.
pub fn own_libraries() -> Option<PathBuf> {
    let folder = env::current_exe().ok()?.parent()?.parent()?.join("lib");
    folder.join(MODULE).exists().then_some(folder)
}

/// Whether the program cannot load the module, or finds `ours` without it. `listed` is its
/// `LD_LIBRARY_PATH`.
///
/// The libraries that it needs are followed in the loader's order, but not into the system's folders.
fn gains_nothing(program: &Path, listed: &[PathBuf], ours: &Path) -> bool {
    let Some(program) = fs::canonicalize(program).ok().and_then(|path| Object::read(&path)) else {
        return false;
    };
    if program.class != Class::ELF64 {
        return true;
    }
    let (mut seen, mut uses_ours) = (HashSet::new(), false);
    let mut unvisited = VecDeque::from([program]);
    while let Some(object) = unvisited.pop_front() {
        for name in object.needed.iter().filter(|&name| seen.insert(name.clone())) {
            let folders = object.rpath.iter().chain(listed).chain(&object.runpath);
            let found = folders.map(|folder| folder.join(name)).find(|path| path.exists());
            if !name.starts_with("libmpi") {
                unvisited.extend(found.and_then(|path| Object::read(&path)));
            } else if found.is_some_and(|path| is_within(&path, ours)) {
                uses_ours = true;
            } else {
                return false;
            }
        }
    }
    uses_ours
}

fn is_within(file: &Path, folder: &Path) -> bool {
    let resolved = |path| fs::canonicalize(path).ok();
    file.parent() == Some(folder)
        || resolved(file).is_some_and(|file| file.parent() == resolved(folder).as_deref())
}

/// What an ELF file tells the loader.
struct Object {
    class: Class,
    needed: Vec<String>,
    /// Searched before `LD_LIBRARY_PATH`.
    rpath: Vec<PathBuf>,
    /// Searched after it.
    runpath: Vec<PathBuf>,
}

impl Object {
    fn read(path: &Path) -> Option<Self> {
        let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
        let sections = file.section_headers();
        let dynamic = sections.iter().find(|section| section.sh_type == abi::SHT_DYNAMIC)?;
        let strings = *sections.get(dynamic.sh_link as usize)?;
        let (class, origin) = (file.ehdr.class, path.parent()?.to_str()?);
        let entries: Vec<_> = file.dynamic().ok()??.iter().collect();
        let strings = file.section_data_as_strtab(&strings).ok()?;
        let texts = |tag| {
            let tagged = entries.iter().filter(move |entry| entry.d_tag == tag);
            tagged.filter_map(|entry| strings.get(entry.d_val() as usize).ok())
        };
        let folders = |tag| {
            let expand = |text: &str| text.replace("${ORIGIN}", origin).replace("$ORIGIN", origin);
            texts(tag).flat_map(|list| list.split(':')).map(|text| expand(text).into()).collect()
        };
        let runpath: Vec<_> = folders(abi::DT_RUNPATH);
        let rpath = if runpath.is_empty() { folders(abi::DT_RPATH) } else { Vec::new() };
        Some(Self {
            class,
            needed: texts(abi::DT_NEEDED).map(String::from).collect(),
            rpath,
            runpath,
        })
    }
}
