//! Waiting for, and testing, lists of requests.

use std::ops::Range;

use super::request::Stage;
use crate::engine::{Role, is_troubled};
use crate::runtime::Runtime;
use crate::{Completion, Request, Result};

/// Whether a call on a list blocks, and whether it consumes the requests that have ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    /// It blocks and consumes, as `MPI_Wait` does.
    Wait,
    /// It consumes, as `MPI_Test` does.
    Test,
    /// It does neither, as `MPI_Request_get_status` does.
    Peek,
}

/// What a search of a list found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// No request is active.
    NoneActive,
    /// This many were reported, which may be none unless the call blocks.
    Ended(usize),
}

/// Requests, some of which may be null, and a place for how they ended.
///
/// A call fails only for a request that is not valid. Errors of operations are reported.
pub trait RequestList {
    /// The number of places.
    fn count(&self) -> usize;

    /// The request at `index`, or `None` if it is null. It must make no call of this crate.
    fn request(&self, index: usize) -> Option<Request>;

    /// Is told how the request at `index` ended.
    fn report(&mut self, index: usize, completion: Completion);

    /// Reports every place, null and inactive ones as empty; or none, if it returns false.
    #[inline(always)]
    fn all(&mut self, waiting: Waiting) -> Result<bool> {
        if waiting != Waiting::Wait {
            let mut running = 0..self.count();
            let has_ended = || {
                while running.start < running.end {
                    match self.request(running.start).map(Request::stage) {
                        Some(Ok(Stage::Running)) => return None,
                        Some(Err(error)) => return Some(Err(error)),
                        _ => running.start += 1,
                    }
                }
                Some(Ok(()))
            };
            if Runtime::get().test_for(has_ended).transpose()?.is_none() {
                return Ok(false);
            }
        }
        for index in 0..self.count() {
            let request = self.request(index);
            // Reported apart, so that the commonest outcome need not pass through memory.
            if waiting != Waiting::Peek
                && let Some(request) = request
                && let Some(status) = request.conclude_plain()
            {
                self.report(index, Completion::of(status));
                continue;
            }
            let completion = match request {
                None => Completion::IDLE,
                Some(request) if waiting == Waiting::Peek => {
                    request.peek()?.ok_or_else(Request::unknown)?
                }
                Some(request) => request.wait_otherwise()?,
            };
            self.report(index, completion);
        }
        Ok(true)
    }

    /// Reports up to `most` requests that have ended: 1 for the "any" calls, all for "some".
    fn some(&mut self, most: usize, waiting: Waiting) -> Result<Found> {
        let runtime = Runtime::get();
        let mut seen = None;
        let search = || {
            // A long list is searched again only after something has ended.
            let completions = Some(runtime.engine().requests().completions);
            if std::mem::replace(&mut seen, completions) == completions {
                return None;
            }
            Some(collect(self, most, waiting != Waiting::Peek))
                .filter(|found| !matches!(found, Ok(Found::Ended(0))))
        };
        if most > 1 {
            // So that requests which have ended already cannot starve the rest.
            runtime.progress();
        }
        match waiting {
            Waiting::Wait => runtime.wait_for(search),
            _ => runtime.test_for(search).unwrap_or(Ok(Found::Ended(0))),
        }
    }
}

/// Takes from `rest` up to the next place whose request is not an unfinished send or receive. Long
/// lists are mostly those, and this passes over them under one lock.
#[inline]
fn skip_running(
    list: &(impl RequestList + ?Sized),
    rest: &mut Range<usize>,
    has_seen_any: &mut bool,
) -> Option<usize> {
    let (mut engine, may_skip) = (Runtime::get().engine(), !is_troubled());
    let requests = engine.requests();
    rest.find(|&index| {
        list.request(index).is_some_and(|request| {
            let slot = requests.live(request.id()).filter(|slot| may_skip && !slot.is_complete);
            let is_running = slot.is_some_and(|slot| !matches!(slot.role, Role::Managed(_)));
            *has_seen_any |= is_running;
            !is_running
        })
    })
}

fn collect(list: &mut (impl RequestList + ?Sized), most: usize, consumes: bool) -> Result<Found> {
    let (mut ended, mut is_any_active, mut rest) = (0, false, 0..list.count());
    while let Some(index) = skip_running(list, &mut rest, &mut is_any_active) {
        let Some(request) = list.request(index) else { continue };
        let stage = request.stage()?;
        is_any_active |= stage != Stage::Inactive;
        if stage == Stage::Complete
            && let Some(completion) = request.conclude(consumes)?
        {
            list.report(index, completion);
            ended += 1;
            if ended == most {
                break;
            }
        }
    }
    Ok(if is_any_active { Found::Ended(ended) } else { Found::NoneActive })
}
