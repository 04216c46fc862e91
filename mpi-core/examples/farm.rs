//! Spawns two workers, and hands each a new task as soon as its last answer comes. It needs Tutti's
//! `mpiexec` in `PATH`, even when it is run without.

#![forbid(unsafe_code)]

use mpi_core::{Comm, PendingSet, Program, Result, Tag, TagFilter};

const WORKERS: u32 = 2;
const TASK: Tag = Tag(0);
const ANSWER: Tag = Tag(1);
const STOP: Tag = Tag(2);

fn work(parents: &Comm) -> Result<()> {
    loop {
        let (numbers, status) = parents.receive_vec::<u64>(0, TagFilter::Any)?;
        if status.tag == STOP.into() {
            return Ok(());
        }
        parents.send(&numbers.iter().sum::<u64>(), 0, ANSWER)?;
    }
}

/// The sum of the numbers in all `tasks`.
fn lead(workers: &Comm, mut tasks: impl Iterator<Item = Vec<u64>>) -> Result<u64> {
    let mut answers = [0u64; WORKERS as usize];
    mpi_core::scope(|scope| {
        let (mut awaited, mut total) = (PendingSet::new(), 0);
        let mut idle: Vec<_> = (0..WORKERS).zip(&mut answers).collect();
        loop {
            for (worker, answer) in idle.drain(..) {
                let Some(task) = tasks.next() else {
                    workers.send(&[0u64; 0], worker, STOP)?;
                    continue;
                };
                workers.send(&task, worker, TASK)?;
                awaited.push(scope.receive_into(workers, answer, worker, ANSWER)?);
            }
            let Some(ended) = awaited.wait_any() else { return Ok(total) };
            total += *ended.buffer;
            idle.extend(ended.outcome?.rank().zip(Some(ended.buffer)));
        }
    })
}

/// It is public so that the tests can run it.
pub fn main() {
    mpi_core::run(|mpi| {
        if let Some(parents) = mpi.take_parent() {
            work(&parents)?;
            return Ok(parents.disconnect()?);
        }
        let this_program = Program {
            command: std::env::current_exe()?.into(),
            arguments: std::env::args_os().skip(1).collect(),
            count: WORKERS,
            ..Program::default()
        };
        let workers = mpi.world().spawn(0, || Ok(vec![this_program]))?;
        if mpi.world().rank() == 0 {
            let total = lead(
                &workers,
                (1..=20).map(|task| (task * task..(task + 1) * (task + 1)).collect()),
            )?;
            assert_eq!(total, (1..21 * 21).sum());
            println!("ok: {WORKERS} workers found {total}");
        }
        Ok(workers.disconnect()?)
    })
}
