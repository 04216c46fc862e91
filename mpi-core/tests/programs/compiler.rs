//! Compiles `refused.rs`, which must give exactly the errors that its comments name, on those lines.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

pub fn refuses_as_marked() -> bool {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/refused.rs");
    let text = std::fs::read_to_string(&source).unwrap();
    let marked: BTreeSet<_> = (text.lines().zip(1..))
        .filter_map(|(line, number)| Some((number, line.split_once("// error")?.1.to_owned())))
        .collect();

    // Cargo has just brought the library up to date, so its newest build is of the same source.
    let libraries = std::env::current_exe().unwrap().with_file_name("");
    let is_library = |name: &str| name.starts_with("libmpi_core-") && name.ends_with(".rlib");
    let library = (libraries.read_dir().unwrap().flatten())
        .filter(|entry| entry.file_name().to_str().is_some_and(is_library))
        .max_by_key(|entry| entry.metadata().unwrap().modified().unwrap())
        .unwrap();
    let output = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short"])
        .args(["--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("-Ldependency={}", libraries.display()))
        .arg(format!("--extern=mpi_core={}", library.path().display()))
        .arg(source)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let parse = |line: &str| {
        let (place, error) = line.split_once("refused.rs:")?.1.split_once(": error")?;
        Some((place.split_once(':')?.0.parse().ok()?, error.split_once(':')?.0.to_owned()))
    };
    let found: BTreeSet<(u32, _)> = errors.lines().filter_map(parse).collect();
    if found != marked {
        let differences: Vec<_> = found.symmetric_difference(&marked).collect();
        println!("FAILED refused: the marks and the errors differ in {differences:?}\n{errors}");
        return false;
    }
    println!("ok     refused ({} errors)", found.len());
    true
}
