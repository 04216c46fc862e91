//! Runs the real `mpiexec` on shell scripts, and on this very program as a PMI client.

mod binding;
mod client;
mod command_line;
mod ending;
mod hosts;
mod output;
mod spawning;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

const MPIEXEC: &str = env!("CARGO_BIN_EXE_mpiexec");

/// Shell functions that speak PMI.
const PMI: &str = r#"
    ask() { echo "cmd=$*" >&$PMI_FD; read -r reply <&$PMI_FD; }
    init() { ask init pmi_version=1 pmi_subversion=1; }
"#;

/// `mpiexec` with `options`, under a time limit that only a fault would reach.
fn mpiexec(options: &str) -> Command {
    let mut command = Command::new(MPIEXEC);
    command.args(options.split_whitespace()).env("MPIEXEC_TIMEOUT", "60").env("LC_ALL", "C");
    command.env_remove("OMP_NUM_THREADS").env_remove("SLURM_JOB_ID").stdin(Stdio::null());
    command
}

/// A job whose ranks run `script`.
fn job(options: &str, script: &str) -> Command {
    let mut command = mpiexec(options);
    command.args(["bash", "-c", &format!("{PMI}{script}")]);
    command
}

/// A shell in which `$0` is `mpiexec`.
fn shell(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", script, MPIEXEC]).env("MPIEXEC_TIMEOUT", "60").stdin(Stdio::null());
    command
}

fn host() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim_end().into()
}

/// A folder for one test's files.
fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    out: String,
    err: String,
}

fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

impl Outcome {
    /// The sorted lines of a job that succeeded silently.
    #[track_caller]
    fn lines(&self) -> Vec<&str> {
        assert_eq!((self.status, self.err.as_str()), (Some(0), ""), "{}", self.out);
        let mut lines: Vec<_> = self.out.lines().collect();
        lines.sort_unstable();
        lines
    }

    #[track_caller]
    fn assert_failed(&self, status: i32, cause: &str) {
        let cause = &cause.replace("{host}", &host());
        assert!(self.status == Some(status) && self.err.contains(cause), "{self:?}");
        assert_eq!(self.err.lines().count(), 1, "{self:?}");
    }
}

/// A job in progress.
struct Running {
    child: Child,
    out: BufReader<ChildStdout>,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { out: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn lines(&mut self, count: usize) -> Vec<String> {
        (&mut self.out).lines().take(count).map(Result::unwrap).collect()
    }

    fn signal(&self, name: &str) {
        run(&mut shell(&format!("kill -{name} {}", self.child.id()))).lines();
    }

    fn finish(mut self) -> Outcome {
        let out = std::io::read_to_string(&mut self.out).unwrap();
        let rest = self.child.wait_with_output().unwrap();
        Outcome { status: rest.status.code(), out, err: String::from_utf8(rest.stderr).unwrap() }
    }
}
