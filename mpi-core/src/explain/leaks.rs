//! The list, at the end of a checked job, of what the program has left behind.

use std::collections::BTreeMap;
use std::io::Write;

use mpi_launch::insight::name_ranks;

use super::binding::{binding, owner};
use crate::runtime::LANES;
use crate::{Comm, RecvBuffer, Result};

/// The most lines that a rank contributes.
const MOST_LINES: usize = 40;

/// One line for each sort of thing that this rank has left, with their number.
fn own_lines(world: &Comm) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    let engine = world.runtime().engine();
    let requests: Vec<_> = engine.forgotten_requests().map(String::from).collect();
    let strays = engine.strays().map(|stray| stray.envelope.unsigned());
    let messages: Vec<_> = strays.filter(|it| it.context.is_multiple_of(LANES)).collect();
    drop(engine);
    let mut names = BTreeMap::new();
    let messages = messages.into_iter().filter_map(|message| {
        if names.len() < MOST_LINES {
            names
                .entry(message.context)
                .or_insert_with(|| super::label(owner(message.context).as_ref()));
        }
        let (name, tag) = (names.get(&message.context)?, message.tag);
        // Other ranks may have begun to finalize.
        (message.context != crate::runtime::JOB_CONTEXT)
            .then(|| format!("message with tag {tag} on {name} that was never received"))
    });
    let handles = binding().map(|binding| binding.leaks()).unwrap_or_default();
    for phrase in handles.into_iter().chain(requests).chain(messages) {
        *counts.entry(phrase).or_default() += 1;
    }
    let omitted = counts.len().checked_sub(MOST_LINES + 1).map(|_| "and more\n".to_owned());
    let line = |(phrase, count)| format!("{count} x {phrase}\n");
    counts.into_iter().take(MOST_LINES).map(line).chain(omitted).collect()
}

/// Every rank's `text`, on rank 0.
fn collect(world: &Comm, text: &str) -> Result<Vec<Vec<u8>>> {
    let mut lengths = vec![0; if world.rank() == 0 { world.size() as usize } else { 0 }];
    world.gather(&[text.len()], &mut lengths, 0)?;
    let mut texts: Vec<_> = lengths.into_iter().map(|length| vec![0u8; length]).collect();
    let rooms = texts.iter_mut().map(|text| RecvBuffer::from(&mut text[..])).collect();
    world.plan_gatherv(Some(text.as_bytes().into()), rooms, 0.into())?.run()?;
    Ok(texts)
}

/// Prints the list, in which ranks that have left the same share a line. Collective.
pub(super) fn list(world: &Comm) {
    let own = own_lines(world);
    let texts: Vec<_> = match collect(world, &own) {
        Ok(texts) => (0..).zip(texts).collect(),
        // Some rank has died, and so each speaks for itself.
        Err(_) => vec![(world.rank(), own.into_bytes())],
    };
    let mut ranks = BTreeMap::<_, Vec<u32>>::new();
    for (rank, text) in texts {
        for line in String::from_utf8_lossy(&text).lines() {
            ranks.entry(line.to_owned()).or_default().push(rank);
        }
    }
    let line = |(what, ranks): (_, Vec<_>)| {
        format!("tutti: left at MPI_Finalize by {}: {what}\n", name_ranks(&ranks))
    };
    // Nobody is left to tell if this fails.
    let _ = std::io::stderr().write_all(ranks.into_iter().map(line).collect::<String>().as_bytes());
}
