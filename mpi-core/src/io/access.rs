//! Reading and writing, in every form, from one description.

use super::buffer::Bytes;
use super::transfer::Transfer;
use super::{Buffer, File, direct, merge};
use crate::{Element, Error, ErrorClass, Pending, Request, Result, Scope, Status};

/// Where in the view an access begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// At this offset, in etypes.
    At(u64),
    /// At this rank's pointer, which moves past all that is asked for.
    Individual,
    /// At the pointer that the ranks share, which moves likewise. A collective access takes the
    /// ranks in order, and waits for all of them even if it is only started.
    Shared,
}

/// The name of a split collective access, by which it is ended.
pub type SplitKind = &'static str;

/// A read or write that has not begun.
#[must_use]
pub struct Access<'file, 'buffer> {
    file: &'file File,
    position: Position,
    buffer: Result<Buffer<'buffer>>,
    is_collective: bool,
}

/// How far an access gets in the call that makes it.
pub(super) enum Outset {
    Ready(Transfer),
    Ended(Result<Status>),
}

impl File {
    /// Reads until `items` is full or the file ends. The status tells how much.
    pub fn read<T: Element>(&self, position: Position, items: &mut [T]) -> Result<Status> {
        self.access(position, Buffer::reading(items)).run()
    }

    /// Writes all of `items`.
    pub fn write<T: Element>(&self, position: Position, items: &[T]) -> Result<Status> {
        self.access(position, Buffer::writing(items)).run()
    }

    /// A collective [`read`](Self::read).
    pub fn read_all<T: Element>(&self, position: Position, items: &mut [T]) -> Result<Status> {
        self.access(position, Buffer::reading(items)).collective().run()
    }

    /// A collective [`write`](Self::write).
    pub fn write_all<T: Element>(&self, position: Position, items: &[T]) -> Result<Status> {
        self.access(position, Buffer::writing(items)).collective().run()
    }

    /// Describes a read or write, to be run or started.
    pub fn access<'a>(&self, position: Position, buffer: Buffer<'a>) -> Access<'_, 'a> {
        self.access_checked(position, Ok(buffer))
    }

    /// As [`access`](Self::access), for a caller that may have found its arguments bad. A collective
    /// access gives that error to every rank.
    pub fn access_checked<'a>(
        &self,
        position: Position,
        buffer: Result<Buffer<'a>>,
    ) -> Access<'_, 'a> {
        Access { file: self, position, buffer, is_collective: false }
    }

    /// Waits for the split collective access that was [begun](Access::begin) as `kind`.
    pub fn end(&self, kind: SplitKind) -> Result<Status> {
        let split = self.local().split.take_if(|(begun, _)| *begun == kind);
        let missing = || Error::new(ErrorClass::Io, format_args!("no split {kind} has been begun"));
        split.ok_or_else(missing)?.1.wait()?.into_result()
    }

    pub(super) fn check_no_split(&self) -> Result<()> {
        self.local().split.map_or(Ok(()), |(kind, _)| {
            Err(Error::new(ErrorClass::Io, format_args!("a split {kind} has not been ended")))
        })
    }

    /// Checks an access, and moves its pointer unless `reserve` is to move the shared one.
    fn place(
        &self,
        position: Position,
        buffer: Buffer<'_>,
        reserve: impl FnOnce(u64) -> Result<u64>,
    ) -> Result<Transfer> {
        self.check_direction(buffer.is_write())?;
        if position != Position::Shared {
            self.check_random()?;
        }
        let view = self.view();
        let bytes = Bytes::new(buffer, view.representation())?;
        let len = match view.is_empty() {
            true if bytes.is_write && bytes.len() > 0 => {
                return Err(Error::new(ErrorClass::Type, "the filetype has no room for data"));
            }
            true => 0,
            false => bytes.len(),
        };
        let count = view.etypes_in(len)?;
        let positions = match position {
            Position::At(offset) => view.positions(offset, len)?,
            Position::Shared => view.positions(reserve(count)?, len)?,
            Position::Individual => {
                let mut local = self.local();
                view.positions(local.pointer, len).inspect(|_| local.pointer += count)?
            }
        };
        Ok(Transfer { file: self.state.clone(), view, positions, bytes })
    }
}

impl<'buffer> Access<'_, 'buffer> {
    /// Has every rank of the file take part. All then get the same verdict, and small pieces of
    /// theirs are merged.
    pub fn collective(self) -> Self {
        Self { is_collective: true, ..self }
    }

    /// Does what depends on the order of calls. It fails if the arguments are bad.
    fn set_out(self) -> Result<Outset> {
        let Self { file, position, buffer, is_collective } = self;
        let mut must_reserve = is_collective && position == Position::Shared;
        let transfer = buffer.and_then(|buffer| {
            if is_collective {
                file.check_no_split()?;
            }
            file.place(position, buffer, |count| match std::mem::take(&mut must_reserve) {
                true => file.reserve_in_order(count),
                false => file.state.arbiter.advance_pointer(count),
            })
        });
        if must_reserve {
            file.reserve_in_order(0)?;
        }
        // No task takes the lock of atomic mode, since it might run while its own thread waits for it.
        transfer.map(|transfer| match file.is_atomic() {
            true => Outset::Ended(transfer.run_atomically()),
            false => Outset::Ready(transfer),
        })
    }

    /// Runs the commonest access, which is one system call: an independent one, with nothing wrong,
    /// between one run of memory and one of the file.
    #[inline]
    fn run_if_plain(&self) -> Option<Result<Status>> {
        let (file, buffer) =
            (self.file, self.buffer.as_ref().ok().filter(|_| !self.is_collective)?);
        let (mut data, is_write) = (buffer.as_run()?, buffer.is_write());
        file.check_direction(is_write).and(file.check_random()).ok()?;
        let mut local = Some(file.local()).filter(|local| !local.is_atomic)?;
        let (offset, _) = match self.position {
            Position::At(offset) => local.view.run_at(offset, data.len())?,
            Position::Individual => local
                .view
                .run_at(local.pointer, data.len())
                .inspect(|(_, count)| local.pointer += count)?,
            Position::Shared => return None,
        };
        drop(local);
        let storage = &file.state.storage;
        let moved = match is_write {
            true => storage.write_piece(offset, data.as_bytes()?).map(|()| data.len()),
            false => direct::read_piece(storage, offset, data.as_room()?, &mut Default::default()),
        };
        Some(moved.map(|bytes| Status { bytes, ..Status::EMPTY }))
    }

    /// Runs it to its end.
    pub fn run(self) -> Result<Status> {
        if let Some(outcome) = self.run_if_plain() {
            return outcome;
        }
        let (file, is_collective) = (self.file, self.is_collective);
        let outset = self.set_out().unwrap_or_else(|error| Outset::Ended(Err(error)));
        match outset {
            _ if is_collective => {
                let hints = file.local().hints;
                file.together(async |turn| merge::perform(turn, hints, outset, false).await)
            }
            Outset::Ready(transfer) => transfer.run(),
            Outset::Ended(outcome) => outcome,
        }
    }

    /// Starts it.
    ///
    /// # Safety
    /// The buffer's memory stays valid, and is not otherwise used, until the request has ended.
    pub unsafe fn start(self) -> Result<Request> {
        let (file, is_collective) = (self.file, self.is_collective);
        let outset = self.set_out();
        let refusal = outset.as_ref().err().cloned();
        let outset = outset.unwrap_or_else(|error| Outset::Ended(Err(error)));
        let (team, hints, context) = (&file.state.team, file.local().hints, file.context());
        let turn = is_collective.then(|| team.turn());
        let request = team.comm.runtime().spawn(async move {
            let outcome = match (turn, outset) {
                (Some(turn), outset) => merge::perform(&turn.await, hints, outset, true).await,
                (None, Outset::Ready(transfer)) => transfer.run_aside().await,
                (None, Outset::Ended(outcome)) => outcome,
            };
            outcome.map_err(|error| error.on_context(context))
        })?;
        // Bad arguments are reported now, while the request goes on to tell the other ranks.
        refusal.map_or(Ok(request), |error| request.free().and(Err(error)))
    }

    /// Starts it in a scope, which waits for it.
    pub fn start_in<'scope>(
        self,
        scope: &'scope Scope<'buffer>,
    ) -> Result<Pending<'scope, 'buffer>> {
        // SAFETY: the buffer outlives the scope, which outlives the request.
        Ok(scope.hold(unsafe { self.start() }?))
    }

    /// Starts it as the file's one split collective access, which [`File::end`] waits for.
    ///
    /// # Safety
    /// As for [`start`](Self::start), until it is ended.
    pub unsafe fn begin(self, kind: SplitKind) -> Result<()> {
        let file = self.file;
        // SAFETY: the caller's promise.
        let request = unsafe { self.collective().start() }?;
        file.local().split = Some((kind, request));
        Ok(())
    }
}
