//! Misuse that must not compile. Each mark gives the code of the error on its line.

#![allow(dead_code, unused)]

use std::mem::forget;

use mpi_core::io::{Buffer, File, Position};
use mpi_core::rma::{FencedArray, LockedArray};
use mpi_core::{
    Comm, Datatype, Element, Op, PartitionedReceive, PartitionedSend, Persistent, RecvBuffer,
    Request, Result, SendBuffers, Tag, scope,
};

fn read_during_a_receive(comm: &Comm, room: &mut [u8]) -> Result<u8> {
    scope(|scope| {
        forget(scope.receive(comm, &mut *room, 0, Tag(0))?);
        Ok(room[0]) // error[E0503]
    })
}

fn write_during_a_send(comm: &Comm, data: &mut [u8]) -> Result<()> {
    scope(move |scope| {
        let data = data;
        forget(scope.send(comm, &*data, 0, Tag(0))?);
        data[0] = 1; // error[E0506]
        Ok(())
    })
}

fn free_during_a_send(comm: &Comm, data: Vec<u8>) -> Result<()> {
    scope(|scope| {
        forget(scope.send(comm, &data, 0, Tag(0))?); // error[E0597]
        drop(data); // error[E0505]
        Ok(())
    })
}

fn a_buffer_that_dies_before_its_scope(comm: &Comm) -> Result<()> {
    scope(|scope| {
        let mut room = [0u8; 4];
        scope.receive(comm, &mut room, 0, Tag(0)).map(forget) // error[E0597]
    })
}

fn two_receives_into_one_buffer(comm: &Comm, room: &mut [u8]) -> Result<()> {
    scope(move |scope| {
        let room = room;
        scope.receive(comm, &mut *room, 0, Tag(0))?;
        scope.receive(comm, &mut *room, 0, Tag(1)).map(drop) // error[E0499]
    })
}

fn a_request_that_escapes(comm: &Comm, room: &mut [u8]) {
    let mut kept = None;
    scope(|scope| {
        kept = Some(scope.receive(comm, room, 0, Tag(0))?); // error[E0521]
        Ok(())
    });
}

fn a_scope_that_is_forgotten() -> Result<()> {
    scope(|scope| Ok(forget(*scope))) // error[E0507]
}

fn a_scope_on_another_thread() -> Result<()> {
    scope(|scope| Ok(std::thread::scope(|threads| drop(threads.spawn(|| drop(&*scope)))))) // error[E0277]
}

fn write_during_a_collective(comm: &Comm, sums: &mut [u8]) -> Result<()> {
    scope(move |scope| {
        let sums = sums;
        forget(scope.allreduce_in_place(comm, sums, &Op::SUM)?);
        sums.fill(1); // error[E0499]
        Ok(())
    })
}

fn write_during_a_file_access(file: &File, room: &mut [u8]) -> Result<()> {
    scope(move |scope| {
        let room = room;
        forget(file.access(Position::At(0), Buffer::reading(room)).start_in(scope)?);
        room.fill(1); // error[E0499]
        Ok(())
    })
}

fn free_under_a_view(comm: &Comm, mut room: Vec<u8>, datatype: &Datatype) -> Result<()> {
    let view = RecvBuffer::with_datatype(&mut room, 1, datatype)?;
    drop(room); // error[E0505]
    comm.receive(view, 0, Tag(0)).map(drop)
}

fn write_during_a_round(send: &mut Persistent<u8>) -> Result<()> {
    let round = send.start()?;
    send.input()[0] = 1; // error[E0499]
    round.wait().map(drop)
}

fn a_persistent_plan_on_a_local(comm: &Comm) {
    let mut local = [0u8];
    Persistent::<u8>::collective(comm, vec![], vec![], |comm, _, _| {
        comm.plan_bcast((&mut local).into(), 0.into()) // error[E0597]
    });
}

fn write_to_a_partition_that_has_left(send: &mut PartitionedSend<u8>) -> Result<()> {
    send.round(|mut partitions| {
        let mut first = partitions.remove(0);
        first.ready()?;
        first[0] = 1; // error[E0382]
        Ok(())
    })
}

fn a_partition_that_outlives_its_round(receive: &mut PartitionedReceive<u8>) {
    let mut kept = None;
    receive.round(|arrivals| Ok(kept = arrivals.get(0)?)); // error[E0521]
}

fn read_the_own_part_in_an_epoch(array: &mut FencedArray<u8>) -> Result<u8> {
    array.epoch(|_| Ok(array[0])) // error[E0502]
}

fn a_buffer_that_dies_before_its_epoch(array: &mut FencedArray<u8>) -> Result<()> {
    array.epoch(|epoch| {
        let mut room = [0];
        epoch.get(0, 0, &mut room) // error[E0597]
    })
}

fn write_under_a_shared_lock(array: &LockedArray<u8>) -> Result<()> {
    array.shared(0, |part| part.write(0, &[1])) // error[E0596]
}

fn bytes_that_need_not_be_valid(comm: &Comm, flags: &mut [bool]) {
    comm.bcast(flags, 0); // error[E0277]
}

fn a_bare_request(comm: &Comm, buffers: &SendBuffers) {
    comm.start_dup(); // error[E0133]
    buffers.start_flush(); // error[E0133]
    Request::from_raw(2); // error[E0133]
}
