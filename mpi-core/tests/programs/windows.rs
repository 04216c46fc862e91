//! The three arrays, and files.

#![forbid(unsafe_code)]

use mpi_core::io::{Buffer, File, Mode, Position};
use mpi_core::rma::{AtomicArray, FencedArray, LockedArray};
use mpi_core::{Comm, Datatype, Element, ErrorClass, Info, Op, Result, scope};

use crate::{Check, Padded, padded, refusal, ring};

pub const CHECKS: &[Check] = &[fenced, aligned, locked, atomic, files];

fn fenced(comm: &Comm) -> Result<()> {
    let ((next, previous), rank) = (ring(comm), comm.rank());
    let mut array = FencedArray::new(comm, &[padded(0); 20_001])?;
    for step in 0..3 {
        array[0] = padded(rank + step);
        let (data, mut first) = (vec![padded(rank * step); 20_000], [Padded::default()]);
        array.epoch(|epoch| epoch.put(next, 1, &data).and(epoch.get(next, 0, &mut first)))?;
        assert_eq!(first, [padded(next + step)]);
        assert!(array[1..].iter().all(|&item| item == padded(previous * step)));
    }
    let beyond = [padded(0); 2];
    assert_eq!(
        refusal(array.epoch(|epoch| epoch.put(next, 20_000, &beyond))),
        ErrorClass::RmaRange
    );
    assert_eq!(refusal(array.epoch(|epoch| epoch.put(99, 0, &beyond))), ErrorClass::Rank);
    Ok(())
}

fn aligned(comm: &Comm) -> Result<()> {
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(512))]
    struct Wide(u8);

    // Rank 0 has none.
    let array = FencedArray::new(comm, &vec![Wide(7); comm.rank() as usize])?;
    assert!(array.as_ptr().is_aligned() && array.iter().all(|item| item.0 == 7));
    assert_eq!(array.len(), comm.rank() as usize);
    Ok(())
}

fn locked(comm: &Comm) -> Result<()> {
    let (array, mut item) = (LockedArray::new(comm, &[padded(0)])?, [Padded::default()]);
    for _ in 0..10 {
        array.exclusive(0, |part| {
            part.read(0, &mut item)?;
            let raised = padded(item[0].1 as u32 + 1);
            part.write(0, &[raised]).and(part.read(0, &mut item))?;
            assert_eq!(item, [raised]);
            Ok(())
        })?;
    }
    comm.barrier()?;
    assert_eq!(refusal(array.shared(0, |part| part.read(1, &mut item))), ErrorClass::RmaRange);
    assert_eq!(refusal(array.shared(0, |_| array.shared(0, |_| Ok(())))), ErrorClass::RmaSync);
    array.shared(0, |part| part.read(0, &mut item))?;
    assert_eq!(item, [padded(10 * comm.size())]);
    Ok(())
}

fn atomic(comm: &Comm) -> Result<()> {
    let array = AtomicArray::new(comm, &[[0u64; 2]])?;
    let [ticket, _] = array.fetch_and_update(0, 0, [1, 2], &Op::SUM)?;
    let mut tickets = comm.allgather_value(ticket)?;
    tickets.sort_unstable();
    assert!(tickets.into_iter().eq(0..comm.size().into()));
    Ok(())
}

fn files(comm: &Comm) -> Result<()> {
    let ((next, _), rank) = (ring(comm), comm.rank());
    let name = format!("records-{}", comm.bcast_value(std::process::id(), 0)?);
    let mode = Mode::CREATE | Mode::READ_WRITE | Mode::DELETE_ON_CLOSE;
    let file = File::open(comm, std::env::temp_dir().join(name), mode, &Info::new())?;
    let record = Datatype::of::<Padded>();
    let place = |rank: u32| Position::At(u64::from(rank) * 2 * record.size() as u64);
    file.write_all(place(rank), &[padded(rank), padded(rank + 1)])?;
    file.sync()?;

    let (ends, mut room) = (Datatype::vector(2, 1, 2, record)?, [padded(9); 3]);
    assert_eq!(refusal(Buffer::reading_as(&mut room[1..], 1, &ends)), ErrorClass::Buffer);
    let buffer = Buffer::reading_as(&mut room, 1, &ends)?;
    scope(|scope| {
        file.access(place(next), buffer).collective().start_in(scope).map(std::mem::forget)
    })?;
    assert_eq!(room, [next, 9, next + 1].map(padded));
    file.close()
}
