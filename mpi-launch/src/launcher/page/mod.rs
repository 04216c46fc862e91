//! The web page of `--report`: one file, with no script and nothing to fetch.

mod heat;
mod markup;
mod messages;
mod time;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use self::heat::Heat;
use self::markup::{Text, bytes, count, duration, percent};
use super::failure::Failure;
use super::options::Options;
use crate::insight::{Amount, Procedure, Profile, name_ranks};

/// One process's time.
struct Timed {
    name: String,
    span: u64,
    procedures: Vec<Procedure>,
}

/// The file, and what is to go into it.
pub struct Page {
    path: PathBuf,
    file: File,
    command: String,
    pub figures: Figures,
}

/// The profiles so far.
#[derive(Default)]
pub struct Figures {
    hosts: BTreeSet<String>,
    processes: BTreeMap<u32, Timed>,
    heat: Heat,
    by_size: Vec<Amount>,
    by_transport: BTreeMap<String, Amount>,
}

fn unwritable(path: &std::path::Path, cause: &io::Error) -> Failure {
    Failure::new(1, format!("cannot write the report {path:?}: {cause}"))
}

impl Page {
    /// Opens the file now, so that a bad name costs no run. What it holds is kept until the end.
    pub fn open(options: &Options) -> Result<Option<Self>, Failure> {
        let Some(path) = options.report.clone() else { return Ok(None) };
        let file = File::options().append(true).create(true).open(&path);
        Ok(Some(Self {
            file: file.map_err(|cause| unwritable(&path, &cause))?,
            path,
            command: options.title.clone(),
            figures: Figures::default(),
        }))
    }

    /// Writes the page for a job that has had this many `processes`.
    pub fn write(mut self, processes: u32) -> Result<(), Failure> {
        let page = self.figures.render(&self.command, processes);
        // A pipe or a terminal has no length.
        let _ = self.file.set_len(0);
        self.file.write_all(page.as_bytes()).map_err(|cause| unwritable(&self.path, &cause))
    }
}

impl Figures {
    /// A process that runs several MPI programs in turn sends a profile for each.
    pub fn add(&mut self, process: u32, name: &str, host: &str, profile: &Profile) {
        let new = || Timed { name: name.into(), span: 0, procedures: Vec::new() };
        let timed = self.processes.entry(process).or_insert_with(new);
        timed.span = timed.span.saturating_add(profile.span);
        timed.procedures.extend_from_slice(&profile.procedures);
        self.hosts.insert(host.into());
        profile.sent_to.iter().for_each(|&(to, amount)| self.heat.add(process, to, amount));
        self.by_size.resize(self.by_size.len().max(profile.by_size.len()), Amount::default());
        self.by_size.iter_mut().zip(&profile.by_size).for_each(|(sum, &more)| *sum += more);
        for (transport, amount) in &profile.by_transport {
            *self.by_transport.entry(transport.clone()).or_default() += *amount;
        }
    }

    pub fn render(&mut self, command: &str, processes: u32) -> String {
        let missing = Vec::from_iter((0..processes).filter(|it| !self.processes.contains_key(it)));
        let mut body = String::new();
        if !missing.is_empty() {
            let ranks = name_ranks(&missing);
            body += &format!(
                "<p class=warning>There are no figures for {ranks}, which did not get through MPI_Finalize on Tutti.</p>"
            );
        }
        if !self.processes.is_empty() {
            body += &self.summary();
            body += &time::sections(&self.processes, processes);
            body += &self.heat.section(processes);
            body += &messages::sections(&self.by_size, &self.by_transport);
        }
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            command = Text(command),
            body = body
        )
    }

    fn summary(&self) -> String {
        let all = || self.processes.values();
        let (span, longest) = (all().map(|it| it.span as f64).sum(), all().map(|it| it.span).max());
        let sum = |of: fn(&Procedure) -> u64| {
            all().flat_map(|it| &it.procedures).map(|it| of(it) as f64).sum::<f64>()
        };
        let (working, waiting) = (sum(|it| it.working), sum(|it| it.waiting));
        let mut sent = Amount::default();
        self.by_size.iter().for_each(|&amount| sent += amount);
        let hosts = if self.hosts.len() == 1 { "host" } else { "hosts" };
        let facts = [
            (count(self.processes.len() as u64), format!("ranks on {} {hosts}", self.hosts.len())),
            (duration(longest.unwrap_or(0) as f64), "from MPI_Init to MPI_Finalize".into()),
            (percent(working + waiting, span), "of the time is in MPI".into()),
            (percent(waiting, span), "is spent waiting".into()),
            (bytes(sent.bytes as f64), format!("in {} messages", count(sent.messages))),
        ];
        let fact = |(figure, meaning)| format!("<div><b>{figure}</b>{meaning}</div>");
        format!("<section class=facts>{}</section>", String::from_iter(facts.map(fact)))
    }
}
