//! Notes from ranks, and to them.

use super::Job;
use crate::Note;
use crate::fate::Report;
use crate::insight::{Profile, Standing};
use crate::launcher::channel::{ALL, HostId, Message};

impl Job {
    /// Passes a note from `process` to whatever deals with its topic.
    pub(super) fn on_note(&mut self, host: HostId, process: u32, note: &Note) {
        if let Some(report) = Report::from_note(note) {
            self.on_fate(process, report);
        } else if let Some(standing) = Standing::from_note(note) {
            self.on_standing(process, standing);
        } else if let Some(profile) = Profile::from_note(note) {
            self.on_profile(host, process, profile);
        }
    }

    fn on_profile(&mut self, host: HostId, process: u32, profile: Profile) {
        let (name, host) =
            (self.describe(host, process), self.planner.cluster.name(host).to_string());
        self.page.iter_mut().for_each(|page| page.figures.add(process, &name, &host, &profile));
    }

    /// Sends a note to those of `processes` that run on our library, now or once they have
    /// initialized. Each sees it when it next waits or tests in MPI, and is woken if it sleeps.
    pub(super) fn send_note(&mut self, processes: std::ops::Range<u32>, note: &Note) {
        let lines = format!("cmd={}\n", note.to_request());
        let only = self.world_of(processes.start).filter(|_| processes.len() == 1);
        let host = only.map_or(ALL, |world| world.hosts[(processes.start - world.first) as usize]);
        self.site.deliver(host, Message::Note(processes.start, processes.end, lines.as_bytes()));
    }
}
