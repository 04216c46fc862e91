//! What must hold of the parsers for any bytes. The targets in `fuzz/` and a property test call it.

use super::channel::Batch;
use super::job::table::{self, Row};
use super::order::{Block, Order, Route};
use super::page::Figures;
use super::{hosts, options};
use crate::Note;
use crate::fate::{Notice, Report};
use crate::insight::{Profile, Standing};
use crate::pmi::mapping;
use crate::pmi::server::{Action, Server};
use crate::pmi::wire::{MAX_LINE, escape, unescape_bytes};
use crate::record::Record;
use crate::spawn::Spawn;

/// Takes `bytes` as a rank's requests, a mapping and a request to spawn.
pub fn pmi(bytes: &[u8]) {
    let mut server = Server::of_size(2);
    for (rank, piece) in (0..2).cycle().zip(bytes.split(|&byte| byte == 0)) {
        for action in server.receive(rank, piece).unwrap_or_default() {
            if let Action::Reply(line) = action {
                assert!(line.len() <= MAX_LINE && line.find('\n') == Some(line.len() - 1));
            }
        }
    }
    assert_eq!(unescape_bytes(&escape(bytes)), bytes);
    if let Some(hosts) = mapping::parse(&String::from_utf8_lossy(bytes), 40) {
        assert_eq!(mapping::parse(&mapping::format(&hosts), 40), Some(hosts));
    }
    if let Some(spawn) = Spawn::from_bytes(bytes) {
        assert_eq!(Spawn::from_bytes(&spawn.to_bytes()), Some(spawn));
    }
}

/// Takes `bytes` as a host file.
pub fn host_file(bytes: &[u8]) {
    let entries = match hosts::parse_file(&String::from_utf8_lossy(bytes)) {
        Ok(entries) => entries,
        Err(cause) => return assert!(cause.len() < 1000 && !cause.contains('\n')),
    };
    assert!((1..=hosts::MAX_ENTRIES).contains(&entries.len()));
    for entry in entries.iter().take(100) {
        assert!(entry.slots > 0 && entry.name.len() <= hosts::MAX_NAME);
        assert!(!entry.name.starts_with('-') && !entry.name.contains(|c| " ;'\"$`".contains(c)));
        assert_eq!(hosts::parse_list(&entry.name).unwrap()[0].name, entry.name);
    }
}

/// Takes the lines of `bytes` as the words of a command line, and the last as every variable too.
pub fn command_line(bytes: &[u8]) {
    // Options name files, and these stay within the working directory.
    let text = String::from_utf8_lossy(bytes).replace('/', "");
    let last = text.lines().next_back().unwrap_or_default();
    let variable = |_: &str| last.strip_prefix('=');
    match options::parse(text.lines().map(Into::into).collect(), |name| {
        variable(name).map(Into::into)
    }) {
        Ok(options::Request::Job(job)) => {
            assert!(job.apps.iter().all(|app| !app.command.is_empty()))
        }
        Ok(_) => {}
        Err(failure) => assert!(failure.status != 0 && !failure.cause().is_empty()),
    }
    let mut values = last.split(';').cycle();
    let slurm = std::cell::RefCell::new(|| values.next().map(String::from));
    let entries = hosts::allocation(|_| slurm.borrow_mut()()).unwrap_or_default();
    assert!(entries.len() <= hosts::MAX_ENTRIES);
}

/// Takes `bytes` as what the launchers of two hosts say to each other.
pub fn between_hosts(bytes: &[u8]) {
    fn is_stable<R: Record>(bytes: &[u8]) -> bool {
        let again = |bytes: &[u8]| R::from_bytes(bytes).map(|record| record.to_bytes());
        again(bytes).is_none_or(|written| again(&written) == Some(written))
    }
    assert!(is_stable::<Order>(bytes) && is_stable::<Block>(bytes) && is_stable::<Route>(bytes));
    let (read, mut written) = (Batch(bytes.to_vec()), Batch::default());
    read.messages().for_each(|(host, message)| written.push(host, message));
    assert!(read.messages().eq(written.messages()));
}

/// Takes `bytes` as a note of each topic, and as what ranks send for the table and the page.
pub fn notes(bytes: &[u8]) {
    let topics = "tie victims unreachable revoke cast deaths revoked decided";
    for note in topics.split(' ').map(|topic| Note::new(topic, bytes)) {
        if let Some(report) = Report::from_note(&note) {
            assert_eq!(Report::from_note(&report.to_note()), Some(report));
        } else if let Some(notice) = Notice::from_note(&note) {
            assert_eq!(Notice::from_note(&notice.to_note()), Some(notice));
        }
    }
    fn all<R: Record>(mut bytes: &[u8]) -> Vec<R> {
        std::iter::from_fn(|| R::read(&mut bytes)).collect()
    }
    let standings = all::<Standing>(bytes);
    let row = |(rank, it)| Row { job: (0, None), rank, host: "a".into(), standing: Ok(it) };
    assert_eq!(
        table::render((0..).zip(&standings).map(row).collect()).is_empty(),
        standings.is_empty()
    );
    let mut figures = Figures::default();
    for (process, profile) in [0, 2, 2, 1].into_iter().zip(all::<Profile>(bytes)) {
        figures.add(process, "<a>", "<a>", &profile);
    }
    assert!(!figures.render("<a>", 3).contains("<a"));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn near_requests_are_safe(
            text in r"(cmd=(init|put|get|barrier_in|abort|tutti_part|tutti_spawn|lookup_name)( (key|value|bytes|service|pmi_version)=[%01a]{0,4}){0,3}\n\x00?){0,8}",
        ) {
            super::pmi(text.as_bytes());
        }

        #[test]
        fn near_command_lines_are_safe(text in r"((-n|-env|-hosts|-ppn|--timeout|:|--|a|a=b|-?[0-9]{1,11}|1e30)\n){0,8}") {
            super::command_line(text.as_bytes());
        }

        #[test]
        fn any_talk_between_hosts_is_safe(words in prop::collection::vec(0..24_u32, 0..40)) {
            super::between_hosts(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
        }

        #[test]
        fn any_notes_are_safe(words in prop::collection::vec(prop_oneof![8 => 0..2_u32, 1 => Just(u32::MAX)], 0..60)) {
            super::notes(&Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
        }

        #[test]
        fn near_host_files_are_safe(text in r"(a|é|[0-9]{1,2}|\[[0-9]-[0-9]\]| slots=|[-\[\]:,@%# \n]){0,10}") {
            super::host_file(text.as_bytes());
        }
    }
}
