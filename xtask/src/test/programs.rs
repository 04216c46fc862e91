//! Compiles and runs each program in `mpi-ffi/tests/c`, `mpi-ffi/tests/fortran` and
//! `mpi-ffi/examples`, as the comments in it direct. `mpi-ffi/README.md` lists them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::Tally;
use crate::abi::Abi;

const FORTRAN_CHECKS: &str = "mpi-ffi/tests/fortran/checks.f90";

/// One way to run a program.
#[derive(Clone, Default)]
struct Variant {
    /// Leading `NAME=value` words set variables; the rest are arguments.
    words: Vec<String>,
    /// The exit status, and text of the one line on standard error, of a job that must fail.
    failure: Option<(i32, String)>,
}

struct Directions {
    /// Zero stands for a run without `mpiexec`.
    ranks: Vec<u32>,
    variants: Vec<Variant>,
    seconds: u32,
    abi: Option<Abi>,
}

impl Directions {
    fn parse(source: &str) -> Result<Self> {
        let mut found = Self { ranks: vec![], variants: vec![], seconds: 60, abi: None };
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let comments =
            source.lines().filter_map(|line| line.strip_prefix("// ").or(line.strip_prefix("! ")));
        for (key, value) in comments.filter_map(|comment| comment.split_once(':')) {
            let value = value.trim();
            match key {
                "ranks" => {
                    found.ranks =
                        value.split_whitespace().map(str::parse).collect::<Result<_, _>>()?
                }
                "timeout" => found.seconds = value.parse()?,
                "abi" => found.abi = Some(value.parse()?),
                "args" => found.variants.push(Variant { words: words(value), failure: None }),
                "fails" => {
                    let [arguments, status, text] = value.splitn(3, '|').collect::<Vec<_>>()[..]
                    else {
                        bail!("expected `// fails: ARGUMENTS | STATUS | TEXT`");
                    };
                    let failure = Some((status.trim().parse()?, text.trim().to_owned()));
                    found.variants.push(Variant { words: words(arguments), failure });
                }
                _ => {}
            }
        }
        ensure!(!found.ranks.is_empty(), "it has no `// ranks:` line");
        if found.variants.is_empty() {
            found.variants.push(Variant::default());
        }
        Ok(found)
    }
}

/// The name and source of each test in a language.
pub(super) fn sources(is_fortran: bool) -> Result<Vec<(String, PathBuf)>> {
    let crate_root = crate::root().join("mpi-ffi");
    let (folder, extensions) =
        if is_fortran { ("tests/fortran", &["f", "f90"][..]) } else { ("tests/c", &["c"][..]) };
    let mut sources = Vec::new();
    find_sources(&crate_root.join(folder), extensions, &mut sources)?;
    find_sources(&crate_root.join("examples"), extensions, &mut sources)?;
    sources.retain(|source| !source.ends_with(FORTRAN_CHECKS));
    sources.sort();
    let named = |source: PathBuf| {
        let bases = ["tests/c", "tests", ""].map(|base| crate_root.join(base));
        let relative = bases.iter().find_map(|base| source.strip_prefix(base).ok());
        (relative.unwrap_or(&source).with_extension("").display().to_string(), source)
    };
    Ok(sources.into_iter().map(named).collect())
}

pub(super) fn run(
    tally: &mut Tally,
    sources: &[(String, PathBuf)],
    abi: Abi,
    prefix: &Path,
    scratch: &Path,
) -> Result<()> {
    for (name, source) in sources {
        if !tally.selects(name) {
            continue;
        }
        let directions = Directions::parse(&fs::read_to_string(source)?)
            .with_context(|| format!("cannot read {}", source.display()))?;
        if directions.abi.is_some_and(|only| only != abi) {
            continue;
        }
        tally.run(&format!("{name} [{}]", abi.name()), || {
            let program = scratch.join(name.replace('/', "-"));
            compile(prefix, abi, source, &program)?;
            for &ranks in &directions.ranks {
                for variant in &directions.variants {
                    launch(prefix, &program, ranks, variant, directions.seconds)
                        .with_context(|| format!("{ranks} ranks, arguments {:?}", variant.words))?;
                }
            }
            Ok(())
        });
    }
    Ok(())
}

pub fn compile(prefix: &Path, abi: Abi, source: &Path, program: &Path) -> Result<()> {
    if source.extension().is_some_and(|extension| extension != "c") {
        return compile_fortran(prefix, source, program);
    }
    let mut command = Command::new(prefix.join("bin").join(abi.mpicc()));
    command.args(["-O1", "-g", "-Wall", "-Werror", "-pthread", "-I"]);
    command.arg(crate::root().join("mpi-ffi/tests/c")).arg(source);
    output_of(command.arg("-o").arg(program).arg("-lm")).map(drop)
}

/// A C file of the same name is part of the program.
fn compile_fortran(prefix: &Path, source: &Path, program: &Path) -> Result<()> {
    let is_fixed_form = source.extension().is_some_and(|extension| extension == "f");
    let mut command =
        Command::new(prefix.join(if is_fixed_form { "bin/mpif77" } else { "bin/mpifort" }));
    command.args(["-O2", "-g", "-J"]).arg(program.parent().context("it is in a folder")?);
    command.arg(crate::root().join(FORTRAN_CHECKS)).arg(source);
    let c_part = source.with_extension("c");
    if c_part.exists() {
        let object = program.with_extension("o");
        let mut compile = Command::new(prefix.join("bin/mpicc"));
        output_of(compile.args(["-Wall", "-Werror", "-c"]).arg(c_part).arg("-o").arg(&object))?;
        command.arg(object);
    }
    output_of(command.arg("-o").arg(program)).map(drop)
}

/// Runs a job that must succeed, and say so.
pub fn expect_ok(command: &mut Command) -> Result<()> {
    let output = output_of(command)?;
    ensure!(
        output.lines().any(|line| line.starts_with("ok")),
        "no line starts with \"ok\":\n{output}"
    );
    Ok(())
}

fn find_sources(folder: &Path, extensions: &[&str], sources: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_sources(&path, extensions, sources)?;
        } else if path
            .extension()
            .is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
        {
            sources.push(path);
        }
    }
    Ok(())
}

fn launch(
    prefix: &Path,
    program: &Path,
    ranks: u32,
    variant: &Variant,
    seconds: u32,
) -> Result<()> {
    let mut command = limited(seconds);
    if ranks > 0 {
        command.arg(prefix.join("bin/mpiexec")).args(["-n", &ranks.to_string()]);
    }
    let settings: Vec<_> = variant.words.iter().map_while(|word| word.split_once('=')).collect();
    command.arg(program).args(&variant.words[settings.len()..]).envs(settings);
    let Some((status, text)) = &variant.failure else {
        return expect_ok(&mut command);
    };
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() == Some(*status), "{}, not {status}\n{errors}", output.status);
    let matching = errors.lines().filter(|line| line.contains(text)).count();
    ensure!(matching == 1, "{matching} lines have {text:?}:\n{errors}");
    Ok(())
}

/// The start of a command that may take `seconds`, and loads only the library that it was linked to.
pub fn limited(seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--verbose", "--kill-after=5", &seconds.to_string()]);
    command.env_remove("LD_LIBRARY_PATH").stdin(Stdio::null());
    command
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let [text, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !output.status.success() {
        let lines: Vec<_> = errors.lines().chain(text.lines()).take(30).collect();
        bail!("{}\n{}", output.status, lines.join("\n"));
    }
    Ok(text.into_owned())
}
