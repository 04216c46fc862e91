//! Turning operations into the records of batches.

use std::ops::Range;

use bytemuck::bytes_of;

use super::Line;
use crate::engine::Data;
use crate::rma::rule::Rule;
use crate::rma::wire::{
    BATCH, BYTES, Extent, LAYOUTS, LONGEST_DESCRIPTION, LONGEST_HEAD, PIECE, Record, kind, tag,
};
use crate::rma::{Flavor, LockKind, State};
use crate::{Datatype, Error, ErrorClass, Result};

/// An operation, with the origin's buffers.
pub enum Action {
    Put(Data),
    Get(Data),
    Update { rule: Rule, operand: Data, result: Option<Data> },
}

/// Elements at a target.
pub struct Place<'a> {
    /// Where they count from, in bytes.
    pub origin: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
    /// Their packed bytes.
    pub size: usize,
    pub span: Range<isize>,
}

/// The length of equal pieces of whole elements, none longer than a record takes.
fn even_step(len: usize, size: usize) -> usize {
    let elements = len / size;
    elements.div_ceil(elements.div_ceil(PIECE / size)) * size
}

impl State {
    /// Issues an operation on `len` bytes of memory that is not mapped, under `lock`. If it
    /// `may_linger`, a short one waits for the end of its epoch.
    pub(in crate::rma) fn issue(
        &self,
        rank: u32,
        lock: Option<LockKind>,
        may_linger: bool,
        action: &mut Action,
        place: &Place<'_>,
        len: usize,
    ) -> Result<()> {
        let mut line = self.line(rank);
        let run = place.datatype.as_run(place.count);
        let origin = place.origin.wrapping_add(run.map_or(0, |(offset, _)| offset));
        if run.is_some() && line.prefers_copying(len) && line.copy_across(action, origin, len) {
            return Ok(());
        }
        if run.is_some() && line.transfer(lock, action, origin, len)? {
            return Ok(());
        }
        let may_leave = line.link.flights.is_empty() && (lock.is_none() || line.link.has_lock);
        line.ask_for(lock);
        let extent = match run {
            Some(_) => Extent { layout: BYTES, count: place.size as u64, start: 0 },
            None => Extent {
                layout: line.layout_of(place.datatype)?,
                count: place.count as u64,
                start: 0,
            },
        };
        line.add(action, Record { origin: origin as i64, ..Record::default() }, extent, len)?;
        // Otherwise it waits for company: more operations, or the unlock.
        let lingers = may_linger && line.link.next.fetched == 0;
        if may_leave && !lingers { line.dispatch() } else { Ok(()) }
    }
}

impl Line<'_> {
    /// A message needs the target to run, which is slow if it computes or waits for a core.
    #[inline]
    fn prefers_copying(&mut self, len: usize) -> bool {
        let is_absent = self.link.absence > 0;
        self.link.absence = self.link.absence.saturating_sub(1);
        is_absent || (len > PIECE && self.state.runtime.is_crowded())
    }

    /// Has the kernel copy between the two processes. Returns false if that cannot be done.
    fn copy_across(&self, action: &mut Action, offset: isize, len: usize) -> bool {
        let Self { state, rank, .. } = *self;
        let Some(neighbour) = &state.peers[rank as usize].neighbour else { return false };
        let (process, memory, offset) = (state.process(rank), &neighbour.memory, offset as usize);
        let mut engine = state.runtime.engine();
        // Only the target knows what is attached to a dynamic window.
        let is_possible = state.flavor != Flavor::Dynamic
            && engine.allows_single_copy()
            && engine.transports.connect(process).is_ok()
            && engine.transports.can_reach(process, memory);
        let transports = &mut engine.transports;
        // SAFETY: the range has been checked against the window, in which no access conflicts.
        let outcome = unsafe {
            match action {
                Action::Put(data) if is_possible => {
                    data.slice(0..len).map(|from| transports.write(process, memory, offset, from))
                }
                Action::Get(data) if is_possible => {
                    data.slice_mut(0..len).map(|to| transports.read(process, memory, offset, to))
                }
                _ => None,
            }
        };
        matches!(outcome, Some(Ok(())))
    }

    /// The place in which the target keeps `datatype`, which is described to it if need be.
    fn layout_of(&mut self, datatype: &Datatype) -> Result<u64> {
        if let Some(known) = self.link.layouts.iter().position(|it| it.as_ref() == Some(datatype)) {
            return Ok(known as u64);
        }
        let description = datatype.to_bytes();
        if description.len() > LONGEST_DESCRIPTION {
            let problem = "the description of the target's datatype is longer than 1 GiB";
            return Err(Error::new(ErrorClass::Type, problem));
        }
        for part in description.chunks(PIECE) {
            let record =
                Record { kind: kind::DESCRIBE, len: part.len() as u32, ..Record::default() };
            self.begin(record, None, part.len(), 0)?.extend_from_slice(part);
        }
        let place = self.link.oldest_layout;
        self.begin(
            Record { kind: kind::DEFINE, origin: place as i64, ..Record::default() },
            None,
            0,
            0,
        )?;
        self.link.layouts[place] = Some(datatype.clone());
        self.link.oldest_layout = (place + 1) % LAYOUTS;
        Ok(place as u64)
    }

    /// Writes a record's head into a batch with room for what it `carries` and `fetches`.
    #[inline(always)]
    fn begin(
        &mut self,
        mut record: Record,
        extent: Option<Extent>,
        carries: usize,
        fetches: usize,
    ) -> Result<&mut Vec<u8>> {
        if self.link.outbox.len() + LONGEST_HEAD + carries > BATCH
            || self.link.next.fetched + fetches >= BATCH
        {
            self.dispatch()?;
        }
        self.link.next.fetched += fetches;
        record.kind |= if extent.is_some() { kind::HAS_EXTENT } else { 0 };
        let outbox = self.open_batch();
        outbox.extend_from_slice(bytes_of(&record));
        if let Some(extent) = &extent {
            outbox.extend_from_slice(bytes_of(extent));
        }
        Ok(outbox)
    }

    fn add(
        &mut self,
        action: &mut Action,
        record: Record,
        extent: Extent,
        len: usize,
    ) -> Result<()> {
        let of = |kind| Record { kind, ..record };
        match action {
            Action::Put(data) if len > PIECE => {
                self.add_long(of(kind::LONG_PUT), extent, data.clone())
            }
            Action::Get(data) if len > PIECE => {
                self.add_long(of(kind::LONG_GET), extent, data.clone())
            }
            Action::Put(data) => self.add_piece(of(kind::PUT), extent, 0..len, (data, len), None),
            Action::Get(data) => {
                self.add_piece(of(kind::GET), extent, 0..len, (&mut { Data::EMPTY }, 0), Some(data))
            }
            // In pieces, which keep their order and need no buffer for the whole at the target.
            Action::Update { rule, operand, result } => {
                let kind = if result.is_some() { kind::FETCH } else { kind::ACCUMULATE };
                let record = Record { kind, rule: rule.code, ..record };
                let step = if len <= PIECE { len } else { even_step(len, rule.size()) };
                let mut start = 0;
                while start < len {
                    let piece = start..len.min(start + step);
                    let carried = (&mut *operand, rule.operand_len(piece.len()));
                    start = piece.end;
                    self.add_piece(record, extent, piece, carried, result.as_ref())?;
                }
                Ok(())
            }
        }
    }

    #[inline]
    fn add_piece(
        &mut self,
        record: Record,
        extent: Extent,
        piece: Range<usize>,
        (data, carries): (&mut Data, usize),
        result: Option<&Data>,
    ) -> Result<()> {
        let (start, len) = (piece.start, piece.len());
        let is_plain = extent.layout == BYTES && extent.count == len as u64;
        let extent = (!is_plain).then_some(Extent { start: start as u64, ..extent });
        let fetches = if result.is_some() { 1 + len } else { 0 };
        let outbox = self.begin(Record { len: len as u32, ..record }, extent, carries, fetches)?;
        if carries > 0 {
            if let Some(bytes) = data.slice(start..start + carries) {
                outbox.extend_from_slice(bytes);
            } else {
                let end = outbox.len();
                outbox.resize(end + carries, 0);
                data.read(start, (&mut outbox[end..]).into());
            }
        }
        if let Some(result) = result {
            self.link.next.results.push((result.clone(), start, len));
            self.link.borrowers = self.link.sent + 1;
        }
        Ok(())
    }

    /// The bytes go straight between the buffer and the window, as a message of their own.
    fn add_long(&mut self, record: Record, extent: Extent, data: Data) -> Result<()> {
        let (state, rank, weight) = (self.state, self.rank, data.len());
        self.begin(record, Some(extent), 0, 0)?;
        self.dispatch()?;
        let transfer = match record.kind {
            kind::LONG_PUT => state.runtime.start_send(state.to(rank, tag::PUT, data), false)?,
            _ => state.runtime.start_receive(state.from(rank, tag::GET, data))?,
        };
        let link = &mut *self.link;
        let flight = link.flights.back_mut().expect("it has just left");
        (flight.transfer, flight.weight) = (Some(transfer), weight);
        (link.borrowers, link.transferrers) = (link.sent, link.sent);
        Ok(())
    }
}
