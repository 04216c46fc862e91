//! Point-to-point calls, round a ring of any size.

#![forbid(unsafe_code)]

use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use mpi_core::SendMode::{Buffered, Ready, Standard, Synchronous};
use mpi_core::{
    Comm, Datatype, Element, Error, ErrorClass, PartitionedReceive, PartitionedSend, PendingSet,
    Persistent, RecvBuffer, Result, SendBuffer, Source, Tag, TagFilter, scope,
};

use crate::{Check, Padded, padded, refusal, ring};

pub const CHECKS: &[Check] = &[
    kinds_of_buffer,
    modes,
    probes,
    views,
    any_order,
    abandoned_requests,
    persistent,
    partitioned,
    abandoned_rounds,
];

const TAG: Tag = Tag(3);
/// Too many elements to be sent without the receiver's help.
const LONG: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Pair<T>(T, T);

fn kinds_of_buffer(comm: &Comm) -> Result<()> {
    const { assert!(Pair::<[f32; 3]>::IS_DENSE && !Pair::<Padded>::IS_DENSE && !Padded::IS_DENSE) };
    let ((next, previous), rank) = (ring(comm), comm.rank());
    comm.send(&padded(rank), next, TAG)?;
    comm.send(&vec![padded(rank); 3], next, TAG)?;
    comm.send(&Pair(rank, 7), next, TAG)?;
    comm.send(&Pair(padded(rank), padded(7)), next, TAG)?;
    comm.send(&Box::<[u8]>::from(*b"odd"), next, TAG)?;
    comm.send(b"odd", next, TAG)?;
    comm.send(&[1u32, 2], next, TAG)?;
    comm.send(&1, None, TAG)?;

    let (value, status) = comm.receive_value::<Padded>(Source::Any, TagFilter::Any)?;
    assert_eq!((value, status.rank(), status.bytes), (padded(previous), Some(previous), 15));
    assert_eq!(comm.receive_vec::<Padded>(previous, TAG)?.0, [padded(previous); 3]);
    assert_eq!(comm.receive_value::<[u32; 2]>(previous, TAG)?.0, [previous, 7]);
    assert_eq!(comm.receive_vec::<Padded>(previous, TAG)?.0, [padded(previous), padded(7)]);
    assert_eq!(refusal(comm.receive_vec::<u16>(previous, TAG)), ErrorClass::Type);
    assert_eq!(refusal(comm.receive_value::<u32>(previous, TAG)), ErrorClass::Type);
    assert_eq!(refusal(comm.receive_value::<u32>(previous, TAG)), ErrorClass::Truncate);
    assert_eq!(comm.receive(&mut 0, None, TAG)?.rank(), None);
    Ok(())
}

fn modes(comm: &Comm) -> Result<()> {
    let ((next, previous), data) = (ring(comm), vec![comm.rank(); LONG]);
    assert_eq!(refusal(comm.send_as(Buffered, &data, next, TAG)), ErrorClass::Buffer);
    comm.send_buffers().attach_automatic()?;
    for mode in [Standard, Synchronous, Buffered, Ready] {
        let mut rooms = [vec![u32::MAX; LONG], vec![u32::MAX; LONG]];
        scope(|scope| {
            rooms
                .iter_mut()
                .try_for_each(|room| scope.receive(comm, room, previous, TAG).map(drop))?;
            comm.barrier()?;
            comm.send_as(mode, &data, next, TAG)?;
            scope.send_as(mode, comm, &data, next, TAG).map(drop)
        })?;
        assert!(rooms.iter().flatten().all(|&number| number == previous));
    }
    comm.send_buffers().flush()?;
    scope(|scope| {
        let send = scope.send_as(Synchronous, comm, &1u8, next, TAG)?;
        assert!(!send.is_ready());
        comm.barrier().and_then(|()| comm.receive_value::<u8>(previous, TAG)).map(drop)
    })
}

fn probes(comm: &Comm) -> Result<()> {
    let (next, previous) = ring(comm);
    assert!(comm.try_probe(Source::Any, Tag(9).into())?.is_none());
    comm.send(&[padded(1); 5], next, TAG)?;
    assert_eq!(comm.probe(previous.into(), TagFilter::Any)?.count::<Padded>(), Some(5));
    let (message, status) = comm.matched_probe(Source::Any, TAG.into())?;
    assert_eq!(status.count::<u64>(), None);
    let mut room = [Padded::default(); 5];
    scope(|scope| scope.receive_message(message, &mut room).map(drop))?;
    assert_eq!(room, [padded(1); 5]);
    Ok(())
}

fn views(comm: &Comm) -> Result<()> {
    let ((next, previous), rank) = (ring(comm), comm.rank());
    let items: Vec<_> = (rank..rank + 6).map(padded).collect();
    let alternate = Datatype::vector(3, 1, 2, Datatype::of::<Padded>())?;
    let mut room = [Padded::default(); 6];
    let incoming = RecvBuffer::with_datatype(&mut room[1..], 1, &alternate)?;
    comm.exchange(
        SendBuffer::with_datatype(&items, 1, &alternate)?,
        next,
        incoming,
        previous,
        TAG,
    )?;
    assert_eq!(room[2..4], [Padded::default(), padded(previous + 2)]);

    let field = |offset| {
        Datatype::structure([(1, offset, Datatype::of::<f64>())])?
            .resized(0, size_of::<Padded>() as isize)
    };
    let mut numbers = [0.0; 2];
    comm.exchange(
        SendBuffer::with_datatype(&items, 2, &field(8)?)?,
        next,
        &mut numbers,
        previous,
        TAG,
    )?;
    assert_eq!(numbers, [previous, previous + 1].map(f64::from));

    assert_eq!(refusal(SendBuffer::with_datatype(&items, 2, &field(0)?)), ErrorClass::Arg);
    assert_eq!(refusal(SendBuffer::with_datatype(&items, 2, &field(-8)?)), ErrorClass::Buffer);
    assert_eq!(
        refusal(SendBuffer::with_datatype(&items, 2, Datatype::of::<u8>())),
        ErrorClass::Arg
    );
    assert_eq!(
        refusal(RecvBuffer::with_datatype(&mut room[2..], 1, &alternate)),
        ErrorClass::Buffer
    );
    Ok(())
}

fn any_order(comm: &Comm) -> Result<()> {
    let ((next, previous), mut rooms, mut data) = (ring(comm), [[0u32; 2]; 4], vec![5u32; LONG]);
    scope(|scope| {
        let receive = |(room, tag)| scope.receive_into(comm, room, previous, Tag(tag));
        let mut set: PendingSet<_> =
            rooms.iter_mut().zip(0..).map(receive).collect::<Result<_>>()?;
        assert!(set.test_any().is_none() && set.len() == 4);
        for tag in [2, 0, 3, 1] {
            comm.barrier()?;
            comm.send(&vec![tag; if tag == 3 { 3 } else { 2 }], next, Tag(tag))?;
            let ended = set.wait_any().unwrap();
            assert_eq!((ended.index, *ended.buffer), (tag as usize, [tag; 2]));
            assert_eq!(ended.outcome.is_err(), tag == 3);
        }
        assert!(set.wait_any().is_none());

        let send = scope.send_from(comm, &mut data, next, TAG)?;
        assert_eq!(comm.receive_vec::<u32>(previous, TAG)?.0, [5; LONG]);
        send.wait_for_data().map(|(data, _)| data.clear())
    })?;
    assert!(data.is_empty());
    Ok(())
}

#[allow(clippy::forget_non_drop, reason = "nothing may depend on a drop")]
fn abandoned_requests(comm: &Comm) -> Result<()> {
    let ((next, previous), data, mut room) = (ring(comm), vec![1u32; LONG], vec![0u32; LONG]);
    scope(|scope| {
        forget(scope.receive(comm, &mut room, previous, TAG)?);
        scope.send(comm, &data, next, TAG).map(forget)
    })?;
    assert_eq!(room, data);

    // Had any of these three receives stayed posted, it would take the next message.
    let mut spare = 0u32;
    assert!(scope(|scope| scope.receive(comm, &mut spare, previous, TAG)?.cancel())?.cancelled);
    let failed = scope(|scope| {
        forget(scope.receive(comm, &mut spare, previous, TAG)?);
        Err::<(), _>(Error::new(ErrorClass::Other, "on purpose"))
    });
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        scope::<()>(|scope| {
            forget(scope.receive(comm, &mut spare, previous, TAG)?);
            resume_unwind(Box::new(()))
        })
    }));
    assert!(failed.is_err() && panicked.is_err());
    comm.barrier()?;
    comm.send(&9u32, next, TAG)?;
    assert_eq!((comm.receive_value::<u32>(previous, TAG)?.0, spare), (9, 0));
    Ok(())
}

fn persistent(comm: &Comm) -> Result<()> {
    let ((next, previous), rank) = (ring(comm), comm.rank());
    let mut send = Persistent::send(comm, vec![padded(0); 10_000], next, TAG, Standard)?;
    let mut receive = Persistent::receive(comm, vec![padded(0); 10_000], previous, TAG)?;
    for step in 0..3 {
        send.input().fill(padded(rank + step));
        let (sending, receiving) = (send.start()?, receive.start()?);
        match step {
            0 => assert_eq!(receiving.wait()?.count::<Padded>(), Some(10_000)),
            1 => drop(receiving),
            _ => forget(receiving),
        }
        forget(sending);
        assert!(receive.output().iter().all(|&item| item == padded(previous + step)));
    }
    send.input();
    assert!(receive.start()?.cancel()?.cancelled);
    forget(receive.start()?);
    drop(receive);

    let mut short = Persistent::receive(comm, vec![0u8], previous, TAG)?;
    comm.barrier()?;
    comm.send(&[1u8, 2], next, TAG)?;
    drop(short.start()?);
    assert_eq!(refusal(short.start()), ErrorClass::Truncate);
    Ok(())
}

fn partitioned(comm: &Comm) -> Result<()> {
    let ((next, previous), rank) = (ring(comm), comm.rank());
    assert_eq!(refusal(PartitionedSend::new(comm, vec![0u32; 3], 2, next, TAG)), ErrorClass::Count);
    let mut send = PartitionedSend::new(comm, vec![padded(0); 8000], 4, next, TAG)?;
    let mut receive = PartitionedReceive::new(comm, vec![padded(0); 8000], 8, previous, TAG)?;
    for step in 0..2 {
        let item = |rank: u32, partition: usize| padded(10 * rank + step + partition as u32);
        let whole = receive.round(|arrivals| {
            assert!(arrivals.get(0)?.is_none() && arrivals.get(8).is_err());
            comm.barrier()?;
            send.round(|mut partitions| {
                // This one is never marked.
                partitions.remove(0).fill(item(rank, 0));
                std::thread::scope(|threads| {
                    for mut partition in partitions {
                        let item = item(rank, partition.index());
                        threads.spawn(move || {
                            partition.fill(item);
                            partition.ready().unwrap();
                        });
                    }
                });
                assert_eq!(arrivals.wait(7)?, [item(previous, 3); 1000]);
                Ok(())
            })
        })?;
        assert!(whole.iter().enumerate().all(|(at, &found)| found == item(previous, at / 2000)));
    }
    Ok(())
}

fn abandoned_rounds(comm: &Comm) -> Result<()> {
    let mut send = PartitionedSend::new(comm, vec![0u8; 2], 2, None, TAG)?;
    let fail = Err(Error::new(ErrorClass::Other, "on purpose"));
    assert_eq!(refusal(send.round(|_| fail)), ErrorClass::Other);
    assert_eq!(refusal(send.round(|_| unreachable!())), ErrorClass::Request);
    Ok(())
}
