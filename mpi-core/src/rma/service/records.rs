//! Carrying out the records of a batch, none of which is taken on trust.

use std::collections::HashMap;

use crate::engine::Data;
use crate::rma::State;
use crate::rma::access::elements_at;
use crate::rma::rule::Rule;
use crate::rma::update::Update;
use crate::rma::wire::{
    BATCH, BYTES, Extent, LAYOUTS, LONGEST_DESCRIPTION, Record, kind, remark, tag, take,
};
use crate::{Datatype, Error, Predefined, Request, Result, Status};

/// The datatypes that one origin has described.
#[derive(Default)]
pub struct Layouts {
    kept: [Option<Datatype>; LAYOUTS],
    description: Vec<u8>,
    /// The origin, layout and count of the last access, and whether it was admitted. Checking it
    /// anew for each piece would take quadratic time.
    verdict: Option<((i64, u64, usize), bool)>,
}

/// The reply to a batch, as it is put together.
#[derive(Default)]
pub struct Reply {
    bytes: Vec<u8>,
    /// The address of the first access that was refused.
    stray: Option<i64>,
    /// The receives of long puts, which must be over before it leaves.
    awaited: Vec<Request>,
}

impl Layouts {
    fn take(&mut self, record: Record, rest: &mut &[u8]) -> Option<()> {
        if record.kind == kind::DESCRIBE {
            self.description.extend_from_slice(rest.split_off(..record.len as usize)?);
            return (self.description.len() <= LONGEST_DESCRIPTION).then_some(());
        }
        self.verdict = None;
        let place = self.kept.get_mut(record.origin as usize)?;
        *place = Datatype::from_bytes(&std::mem::take(&mut self.description)).ok();
        place.as_ref().map(drop)
    }
}

impl Reply {
    pub fn fill(
        &mut self,
        state: &State,
        origin: u32,
        mut records: &[u8],
        layouts: &mut HashMap<u32, Layouts>,
    ) -> Result<()> {
        self.bytes.clear();
        self.bytes.push(if state.runtime.is_agent() { remark::BY_AGENT } else { 0 });
        while !records.is_empty() {
            let Some(outcome) = self.next_record(state, origin, &mut records, layouts) else {
                self.bytes[0] |= remark::MALFORMED;
                break;
            };
            outcome?;
        }
        if let Some(address) = self.stray.take() {
            self.bytes[0] |= remark::STRAY;
            self.bytes.extend(address.to_ne_bytes());
        }
        Ok(())
    }

    /// Whether any record was left out.
    pub fn is_refusal(&self) -> bool {
        self.bytes[0] & (remark::STRAY | remark::MALFORMED) != 0
    }

    /// `None` if the record makes no sense.
    pub fn next_record(
        &mut self,
        state: &State,
        origin: u32,
        rest: &mut &[u8],
        layouts: &mut HashMap<u32, Layouts>,
    ) -> Option<Result<()>> {
        let record: Record = take(rest)?;
        if let kind::DESCRIBE | kind::DEFINE = record.kind {
            return layouts.entry(origin).or_default().take(record, rest).map(Ok);
        }
        let Extent { layout, count, start } = match record.kind & kind::HAS_EXTENT {
            0 => Extent { layout: BYTES, count: record.len.into(), start: 0 },
            _ => take(rest)?,
        };
        // Only an access with an extent has a type or comes in pieces.
        let mut known =
            (record.kind & kind::HAS_EXTENT != 0).then(|| layouts.entry(origin).or_default());
        let (kept, verdict) = known.as_mut().map(|it| (&it.kept, &mut it.verdict)).unzip();
        let datatype = match layout {
            BYTES => Predefined::Byte.datatype(),
            _ => kept?.get(layout as usize)?.as_ref()?,
        };
        let (count, start, len) = (count as usize, start as usize, record.len as usize);
        if start.checked_add(len)? > datatype.packed_size(count).ok()? {
            return None;
        }
        let (at, access) = (record.origin as isize, (record.origin, layout, count));
        let is_admitted = match verdict {
            Some(&mut Some((judged, is_admitted))) if start > 0 && judged == access => is_admitted,
            Some(verdict) => verdict.insert((access, state.admits(at, count, datatype))).1,
            None => state.admits(at, count, datatype),
        };
        let memory = if is_admitted {
            // SAFETY: the elements are open to the members, who answer for conflicts.
            Some(unsafe { elements_at(state.address_of(at), count, datatype) }.ok()?)
        } else {
            self.stray.get_or_insert(at.wrapping_add(datatype.true_lower_bound()) as i64);
            None
        };
        match record.kind & !kind::HAS_EXTENT {
            kind::PUT => {
                let bytes = rest.split_off(..len)?;
                memory.into_iter().for_each(|mut memory| memory.write(start, bytes));
            }
            kind::GET => {
                let room = self.room(len, memory.is_some())?;
                if let Some(mut memory) = memory {
                    memory.read(start, room.into());
                }
            }
            kind @ (kind::ACCUMULATE | kind::FETCH) => {
                let rule = &Rule::decode(record.rule)?;
                if len != rule.size() && (rule.is_swap() || !len.is_multiple_of(rule.size())) {
                    return None;
                }
                let operand = rest.split_off(..rule.operand_len(len))?;
                let room = match kind {
                    kind::FETCH => Some(self.room(len, memory.is_some())?),
                    _ => None,
                };
                // SAFETY: both are borrowed until the update is over.
                let (operand, result) = unsafe {
                    (
                        &mut Data::contiguous(operand.as_ptr(), operand.len()),
                        &mut room.map(|room| Data::contiguous(room.as_mut_ptr(), len)),
                    )
                };
                if let Some(memory) = &mut { memory } {
                    let result = result.as_mut();
                    state.update(
                        state.control(),
                        Update { rule, memory, start, len, operand, result },
                    );
                }
            }
            // A refused transfer still takes place, with no bytes, so that the origin's ends.
            kind::LONG_PUT => {
                let incoming = state.from(origin, tag::PUT, memory.unwrap_or(Data::EMPTY));
                return Some(state.runtime.start_receive(incoming).map(|it| self.awaited.push(it)));
            }
            kind::LONG_GET => {
                let outgoing = state.to(origin, tag::GET, memory.unwrap_or(Data::EMPTY));
                return Some(state.runtime.start_send(outgoing, false).and_then(Request::free));
            }
            _ => return None,
        }
        Some(Ok(()))
    }

    /// Room for `len` fetched bytes, unless the reply would be too long.
    fn room(&mut self, len: usize, is_carried_out: bool) -> Option<&mut [u8]> {
        let start = self.bytes.len() + 1;
        (start + len <= BATCH).then(|| {
            self.bytes.push(is_carried_out.into());
            self.bytes.resize(start + len, 0);
            &mut self.bytes[start..]
        })
    }

    /// Sends it now, or leaves it to a task of its own.
    pub fn send(&mut self, state: &State, origin: u32, tag: u32) -> Result<()> {
        let runtime = state.runtime;
        // SAFETY: the bytes are sent at once, or their buffer moves into the task that sends them.
        let data = unsafe { Data::contiguous(self.bytes.as_ptr(), self.bytes.len()) };
        let (process, envelope, mut data) = state.to(origin, tag, data);
        if self.awaited.is_empty() {
            let mut engine = runtime.engine();
            if engine.try_send_nearby(process, envelope, &self.bytes)
                || engine.try_send(process, envelope, &mut data)
            {
                engine.count_sent(process, envelope, self.bytes.len());
                return Ok(());
            }
        }
        let Self { bytes, awaited, .. } = std::mem::take(self);
        let task = runtime.spawn_service(async move {
            for receive in awaited {
                // Only a put that was refused fails, and the reply says so.
                let _ = runtime.awaited(receive).await;
            }
            runtime
                .send_async((process, envelope, data))
                .await
                .or_else(Error::unless_loss)
                .inspect_err(|it| runtime.fail(it))?;
            drop(bytes);
            Ok(Status::EMPTY)
        });
        task?.free()
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::bytes_of;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;
    use crate::rma::{Part, Window};
    use crate::{Info, ThreadLevel};

    const PART: usize = 256;

    /// Records that are nearly right, since random bytes would not get past the first check.
    fn record() -> impl Strategy<Value = Vec<u8>> {
        let kinds =
            [kind::PUT, kind::GET, kind::ACCUMULATE, kind::FETCH, kind::DESCRIBE, kind::DEFINE, 9];
        let number = || prop_oneof![4 => -20i64..300, 1 => any::<i64>(), 1 => Just(i64::MAX)];
        let rule = (prop_oneof![0..15u8, Just(255)], 0..76u8, prop_oneof![Just(255), 0..20u8]);
        let extent = proptest::option::of((-1..2i64, prop_oneof![0..4i64, number()], 0..9u64));
        (prop::sample::select(kinds.to_vec()), rule, 0..33u32, number(), extent).prop_map(
            |(kind, rule, len, origin, extent)| {
                let flagged = kind | extent.map_or(0, |_| kind::HAS_EXTENT);
                let mut bytes =
                    bytes_of(&Record { kind: flagged, rule: rule.into(), len, origin }).to_vec();
                if let Some((layout, count, start)) = extent {
                    bytes.extend(bytes_of(&Extent {
                        layout: layout as u64,
                        count: count as u64,
                        start,
                    }));
                }
                bytes.extend(vec![1; if kind == kind::GET { 0 } else { len as usize }]);
                bytes
            },
        )
    }

    #[test]
    fn no_batch_reaches_outside_the_window() {
        let mpi = crate::init(ThreadLevel::Single).unwrap();
        let mut memory = [0xa5u8; 3 * PART];
        let part = Part { base: memory[PART..].as_mut_ptr(), size: PART, unit: 1 };
        // SAFETY: the memory is not used until the window is gone.
        let window = unsafe { Window::create(mpi.own(), part, &Info::new()) }.unwrap();
        let backwards = Datatype::vector(3, 2, -5, Predefined::Int.datatype()).unwrap();
        let config = Config {
            cases: 5000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let check = |records: Vec<Vec<u8>>| {
            let (mut reply, mut layouts) = (Reply::default(), Layouts::default());
            layouts.kept[0] = Some(backwards.commit().clone());
            reply.fill(&window.state, 0, &records.concat(), &mut [(0, layouts)].into()).unwrap();
            prop_assert!(reply.bytes.len() <= BATCH + size_of::<i64>());
            Ok(())
        };
        TestRunner::new(config).run(&prop::collection::vec(record(), 1..4), check).unwrap();
        drop(window);
        let untouched: Vec<_> = memory.chunks(PART).map(|third| third == [0xa5; PART]).collect();
        assert_eq!(untouched, [true, false, true]);
    }
}
