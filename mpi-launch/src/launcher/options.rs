//! The command line.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use super::cluster::{Access, Launcher};
use super::failure::Failure;
use super::hosts::{self, Entry};
use super::placement::Policy;
use crate::cpus::Level;

type Result<T> = std::result::Result<T, Failure>;

/// What the user wants.
#[derive(Debug)]
pub enum Request {
    Job(Box<Options>),
    Help,
    Version,
    Survey,
}

/// Changes to the environment that ranks inherit.
#[derive(Debug, Default)]
pub struct Variables {
    pub set: Vec<(OsString, OsString)>,
    /// If present, only these are inherited.
    pub only: Option<Vec<OsString>>,
}

/// One program of a job.
#[derive(Debug, Default)]
pub struct App {
    pub ranks: Option<u32>,
    pub hosts: Vec<Entry>,
    pub variables: Variables,
    pub directory: Option<PathBuf>,
    pub search_path: Option<OsString>,
    /// The program, then its arguments.
    pub command: Vec<OsString>,
}

/// What follows the report of a deadlock.
#[derive(Clone, Copy, Debug, Default)]
pub enum OnDeadlock {
    #[default]
    Report,
    Abort,
}

/// A job as the command line describes it.
#[derive(Debug, Default)]
pub struct Options {
    pub apps: Vec<App>,
    pub variables: Variables,
    pub hosts: Vec<Entry>,
    pub policy: Policy,
    pub access: Access,
    pub dry_run: bool,
    pub keeps_going: bool,
    pub on_deadlock: OnDeadlock,
    pub report: Option<PathBuf>,
    /// The programs and their arguments, for the title of the report.
    pub title: String,
    pub label: bool,
    pub stdin_rank: Option<u32>,
    pub time_limit: Option<Duration>,
    pub bind_to: Option<Level>,
    pub cpus_per_rank: Option<u32>,
    pub report_bindings: bool,
    pub universe_size: Option<u32>,
}

/// Reads `arguments`, with defaults from the variables that `lookup` gives.
pub fn parse(
    arguments: Vec<OsString>,
    lookup: impl Fn(&str) -> Option<OsString>,
) -> Result<Request> {
    let mut options = Options { stdin_rank: Some(0), ..Options::default() };
    let stated =
        |name| lookup(name).filter(|text| !text.is_empty()).map(|text| Value { name, text });
    if let Some(value) = stated("MPIEXEC_TIMEOUT") {
        options.time_limit = value.seconds()?;
    }
    options.universe_size =
        stated("MPIEXEC_UNIVERSE_SIZE").map(|value| value.count()).transpose()?;
    let mut parser = Parser {
        words: arguments.into(),
        options,
        app: App::default(),
        lookup,
        read_config: false,
    };
    loop {
        while let Some(flag) = parser.next_flag() {
            match flag.trim_start_matches('-') {
                "h" | "help" => return Ok(Request::Help),
                "V" | "version" => return Ok(Request::Version),
                "info" => return Ok(Request::Survey),
                "" if flag == "--" => break,
                _ => parser.option(&flag)?,
            }
        }
        let end = parser.words.iter().position(|word| word == ":").unwrap_or(parser.words.len());
        parser.app.command = parser.words.drain(..end).collect();
        if parser.app.command.is_empty() {
            return Err(Failure::usage("no program to run; see mpiexec --help"));
        }
        parser.options.apps.push(mem::take(&mut parser.app));
        if parser.words.pop_front().is_none() {
            break;
        }
    }
    let words = |app: &App| app.command.join(" ".as_ref()).display().to_string();
    parser.options.title = Vec::from_iter(parser.options.apps.iter().map(words)).join(" : ");
    Ok(Request::Job(Box::new(parser.options)))
}

struct Parser<L> {
    words: VecDeque<OsString>,
    options: Options,
    app: App,
    lookup: L,
    read_config: bool,
}

impl<L: Fn(&str) -> Option<OsString>> Parser<L> {
    /// Takes the next word if it is an option. Of `--name=value`, the value is left to come next.
    fn next_flag(&mut self) -> Option<String> {
        let word = self.words.front().filter(|word| word.as_encoded_bytes().starts_with(b"-"))?;
        let (name, value) =
            split_at_equals(word).map_or((word.clone(), None), |(n, v)| (n, Some(v)));
        self.words.pop_front();
        let suffix = if value.is_some() { "=" } else { "" };
        value.into_iter().for_each(|value| self.words.push_front(value));
        Some(name.to_string_lossy().into_owned() + suffix)
    }

    fn option(&mut self, flag: &str) -> Result<()> {
        let (name, attached) = flag.strip_suffix('=').map_or((flag, false), |name| (name, true));
        let (options, app, words) = (&mut self.options, &mut self.app, &mut self.words);
        let mut taken = false;
        let mut value = || {
            taken = true;
            let text =
                words.pop_front().ok_or_else(|| Failure::usage(format!("{name} needs a value")))?;
            Ok::<_, Failure>(Value { name, text })
        };
        match name.trim_start_matches('-') {
            "n" | "np" | "c" => app.ranks = Some(value()?.count()?),
            "env" => app.variables.set.push(value()?.assignment(|| Ok(value()?.text))?),
            "genv" => options.variables.set.push(value()?.assignment(|| Ok(value()?.text))?),
            "x" => {
                let given = value()?;
                let own = (self.lookup)(&given.text.to_string_lossy());
                if own.is_some() || split_at_equals(&given.text).is_some() {
                    options.variables.set.push(given.assignment(|| Ok(own.unwrap_or_default()))?);
                }
            }
            "envall" => app.variables.only = None,
            "genvall" => options.variables.only = None,
            "envnone" => app.variables.only = Some(Vec::new()),
            "genvnone" => options.variables.only = Some(Vec::new()),
            "envlist" => app.variables.only = Some(value()?.list()),
            "genvlist" => options.variables.only = Some(value()?.list()),
            "wdir" | "wd" => app.directory = Some(value()?.text.into()),
            "path" => app.search_path = Some(value()?.text),
            "l" | "label" | "prepend-rank" | "tag-output" => options.label = true,
            "stdin" => options.stdin_rank = value()?.rank_or_none()?,
            "timeout" => options.time_limit = value()?.seconds()?,
            "bind-to" => options.bind_to = value()?.level()?,
            "cpus-per-rank" | "cpus-per-proc" => options.cpus_per_rank = Some(value()?.count()?),
            "report-bindings" => options.report_bindings = true,
            "usize" => options.universe_size = Some(value()?.count()?),
            "H" | "host" => app.hosts.extend(value()?.hosts()?),
            "hosts" => options.hosts.extend(value()?.hosts()?),
            "f" | "hostfile" | "machinefile" | "default-hostfile" => {
                options.hosts.extend(hosts::read_file(value()?.text.as_ref())?)
            }
            "ppn" | "perhost" | "npernode" | "N" => {
                options.policy.per_host = Some(value()?.count()?)
            }
            "pernode" => options.policy.per_host = Some(1),
            "map-by" => value()?.mapping(options)?,
            "rr" | "bynode" => options.policy.round_robin = true,
            "byslot" | "bycore" => options.policy.round_robin = false,
            "launcher" | "bootstrap" => options.access.launcher = Some(value()?.launcher()?),
            "launcher-exec" | "bootstrap-exec" => {
                options.access.program = Some(value()?.text.into())
            }
            "launch-timeout" => {
                options.access.patience = value()?.seconds()?.unwrap_or(Duration::MAX)
            }
            "fanout" => options.access.fanout = value()?.count()?,
            "check" => options.variables.set.push(("TUTTI_CHECK".into(), "on".into())),
            "keep-going" | "disable-auto-cleanup" => options.keeps_going = true,
            "on-deadlock" => options.on_deadlock = value()?.on_deadlock()?,
            "report" => {
                options.report = Some(value()?.text.into());
                options.variables.set.push((crate::insight::PROFILE_VARIABLE.into(), "on".into()));
            }
            "dry-run" => options.dry_run = true,
            "configfile" | "app" if self.read_config => {
                return Err(Failure::usage("-configfile is given twice"));
            }
            "configfile" | "app" => {
                self.read_config = true;
                let listed = value()?.file()?.join(&":".to_owned());
                listed.into_iter().rev().for_each(|word| words.push_front(word.into()));
            }
            "oversubscribe" | "allow-run-as-root" | "use-hwthread-cpus" | "disable-x" | "q"
            | "quiet" => {}
            "prefix" => drop(value()?),
            "mca" | "gmca" | "omca" | "prtemca" | "pmixmca" => drop((value()?, value()?)),
            _ => return Err(Failure::usage(format!("unknown option {name}; see mpiexec --help"))),
        }
        if attached && !taken {
            Err(Failure::usage(format!("{name} takes no value")))
        } else {
            Ok(())
        }
    }
}

fn split_at_equals(word: &OsStr) -> Option<(OsString, OsString)> {
    let bytes = word.as_encoded_bytes();
    let at = bytes.iter().position(|&byte| byte == b'=')?;
    // SAFETY: the bytes come from an `OsStr`, and are cut next to an ASCII character.
    let part = |bytes| unsafe { OsStr::from_encoded_bytes_unchecked(bytes) }.to_owned();
    Some((part(&bytes[..at]), part(&bytes[at + 1..])))
}

/// The value of the option or variable `name`.
struct Value<'a> {
    name: &'a str,
    text: OsString,
}

impl Value<'_> {
    fn read<T>(&self, wanted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let Self { name, text } = self;
        text.to_str()
            .and_then(parse)
            .ok_or_else(|| Failure::usage(format!("{name} needs {wanted}, not {text:?}")))
    }

    fn count(&self) -> Result<u32> {
        self.read("a positive number", |text| {
            text.parse::<i32>().ok()?.try_into().ok().filter(|&n| n > 0)
        })
    }

    fn rank_or_none(&self) -> Result<Option<u32>> {
        self.read("a rank or none", |text| {
            if text == "none" { Some(None) } else { text.parse().ok().map(Some) }
        })
    }

    /// Zero and negative times mean no limit, as they do to other launchers.
    fn seconds(&self) -> Result<Option<Duration>> {
        let seconds = self.read("a number of seconds", |text| {
            text.parse::<f64>().ok().filter(|s| s.is_finite())
        })?;
        Ok((seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(u32::MAX.into()))))
    }

    fn level(&self) -> Result<Option<Level>> {
        self.read("none, hwthread, core, l3cache, numa or socket", |text| {
            if text == "none" { Some(None) } else { Level::named(text).map(Some) }
        })
    }

    fn list<T: for<'s> From<&'s str>>(&self) -> Vec<T> {
        self.text.to_string_lossy().split(',').map(T::from).collect()
    }

    /// `NAME=VALUE`, or a name whose value `otherwise` gives.
    fn assignment(
        self,
        otherwise: impl FnOnce() -> Result<OsString>,
    ) -> Result<(OsString, OsString)> {
        if self.text.is_empty() || self.text.as_encoded_bytes().starts_with(b"=") {
            return Err(Failure::usage(format!("{} needs the name of a variable", self.name)));
        }
        split_at_equals(&self.text).map_or_else(|| Ok((self.text, otherwise()?)), Ok)
    }

    fn hosts(&self) -> Result<Vec<Entry>> {
        hosts::parse_list(&self.text.to_string_lossy())
            .map_err(|cause| Failure::usage(format!("{}: {cause}", self.name)))
    }

    fn on_deadlock(&self) -> Result<OnDeadlock> {
        self.read("report or abort", |text| match text {
            "report" => Some(OnDeadlock::Report),
            "abort" => Some(OnDeadlock::Abort),
            _ => None,
        })
    }

    fn launcher(&self) -> Result<Launcher> {
        self.read("ssh, slurm or fork", |text| match text {
            "ssh" => Some(Launcher::Ssh),
            "slurm" | "srun" => Some(Launcher::Srun),
            "fork" => Some(Launcher::Fork),
            _ => None,
        })
    }

    /// A unit or `ppr:N:node`, and then modifiers.
    fn mapping(&self, options: &mut Options) -> Result<()> {
        self.read("node, slot, core or ppr:N:node, perhaps with :PE=N", |text| {
            let text = text.to_ascii_lowercase();
            let mut words = text.split([':', ',']);
            let count = |word: &str| word.parse().ok().filter(|&count| count > 0);
            match words.next()? {
                "node" => options.policy.round_robin = true,
                "ppr" => {
                    options.policy.per_host = Some(count(words.next()?)?);
                    words.next().filter(|&unit| unit == "node")?;
                }
                "" => {}
                // Units within a host all fill one host after another.
                unit if unit == "slot" || Level::named(unit).is_some() => {
                    options.policy.round_robin = false
                }
                _ => return None,
            }
            for modifier in words.filter(|word| !["oversubscribe", "hwtcpus"].contains(word)) {
                options.cpus_per_rank = Some(count(modifier.strip_prefix("pe=")?)?);
                options.bind_to.get_or_insert(Level::Core);
            }
            Some(())
        })
    }

    /// The words of each line of the named file, without comments and empty lines.
    fn file(&self) -> Result<Vec<Vec<String>>> {
        let text = hosts::read_text(self.text.as_ref())?;
        let words = |(number, line)| {
            let cause = || format!("{:?}, line {number}: a quotation is not closed", self.text);
            crate::os::host::split_words(line).ok_or_else(|| Failure::usage(cause()))
        };
        let lines = hosts::numbered_lines(&text).map(words);
        lines.filter(|line| !line.as_ref().is_ok_and(Vec::is_empty)).collect()
    }
}
