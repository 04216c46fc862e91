//! Performance variables: the depths of the queues, and traffic.

use mpi_core::Group;
use mpi_core::tool::{self, Meter, Queues, Traffic, Volume};

use super::prelude::*;

/// How many counts there are by size: one for each number of bits that a length can have.
const SIZES: usize = 64;

#[derive(Clone, Copy)]
enum Quantity {
    /// Always running, and only read.
    Level(fn(Queues) -> usize),
    /// Counts while it is started.
    Sum(Breakdown, Measure),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Breakdown {
    Sent,
    SentToRank,
    SentBySize,
    Unexpected,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    Messages,
    Bytes,
}

pub struct Variable {
    name: &'static str,
    meaning: &'static str,
    quantity: Quantity,
}

/// The levels come first, and have the names that MPICH gives them.
pub const VARIABLES: &[Variable] = {
    use Breakdown::*;
    use Measure::*;
    use Quantity::*;
    const fn new(name: &'static str, quantity: Quantity, meaning: &'static str) -> Variable {
        Variable { name, meaning, quantity }
    }
    &[
        new(
            "posted_recvq_length",
            Level(|queues| queues.posted),
            "Receives that wait for a message",
        ),
        new(
            "unexpected_recvq_length",
            Level(|queues| queues.unexpected),
            "Messages that wait for a receive",
        ),
        new(
            "unexpected_recvq_buffer_size",
            Level(|queues| queues.unexpected_bytes),
            "The bytes of memory that waiting messages take",
        ),
        new(
            "requests_in_use",
            Level(|queues| queues.requests),
            "Requests that have not been freed, the library's own among them",
        ),
        new(
            "messages_sent",
            Sum(Sent, Messages),
            "Messages sent, with those that the library's operations are made of",
        ),
        new("bytes_sent", Sum(Sent, Bytes), "The bytes in the messages sent"),
        new(
            "messages_sent_to_rank",
            Sum(SentToRank, Messages),
            "Messages sent to each rank of a communicator, on any communicator",
        ),
        new(
            "bytes_sent_to_rank",
            Sum(SentToRank, Bytes),
            "Bytes sent to each rank of a communicator, on any communicator",
        ),
        new(
            "messages_sent_by_size",
            Sum(SentBySize, Messages),
            "Messages sent of 0 bytes, 1, 2 to 3, 4 to 7, and so on",
        ),
        new(
            "unexpected_messages",
            Sum(Unexpected, Messages),
            "Messages that arrived before their receives",
        ),
        new(
            "unexpected_bytes",
            Sum(Unexpected, Bytes),
            "The bytes in messages that arrived before their receives",
        ),
    ]
};

impl Variable {
    pub fn is_level(&self) -> bool {
        matches!(self.quantity, Quantity::Level(_))
    }

    fn class(&self) -> c_int {
        match self.quantity {
            Quantity::Level(_) => MPI_T_PVAR_CLASS_LEVEL,
            Quantity::Sum(_, Measure::Messages) => MPI_T_PVAR_CLASS_COUNTER,
            Quantity::Sum(_, Measure::Bytes) => MPI_T_PVAR_CLASS_AGGREGATE,
        }
    }

    fn has(&self, breakdown: Breakdown) -> bool {
        matches!(self.quantity, Quantity::Sum(own, _) if own == breakdown)
    }
}

/// A variable in a session.
pub struct Gauge {
    quantity: Quantity,
    /// The ranks of the communicator that it is bound to.
    peers: Option<Group>,
    /// As of the last update.
    values: Vec<u64>,
    /// While a sum is started: the meter, and what it showed at the last update.
    running: Option<(Meter, Vec<u64>)>,
}

impl Gauge {
    fn update(&mut self) {
        if let Quantity::Level(level) = self.quantity {
            self.values[0] = level(tool::queues()) as u64;
        } else if let Some((meter, before)) = self.running.take() {
            let now = meter.inspect(|traffic| self.totals(traffic));
            for ((value, now), before) in self.values.iter_mut().zip(&now).zip(before) {
                *value = value.wrapping_add(now - before);
            }
            self.running = Some((meter, now));
        }
    }

    fn totals(&self, traffic: &Traffic) -> Vec<u64> {
        let Quantity::Sum(breakdown, measure) = self.quantity else { return Vec::new() };
        let volume = |index: usize| match breakdown {
            Breakdown::Sent => Some(&traffic.sent),
            Breakdown::Unexpected => Some(&traffic.unexpected),
            Breakdown::SentBySize => traffic.sent_by_size.get(index),
            Breakdown::SentToRank => {
                traffic.sent_to.get(self.peers.as_ref()?.process(index as u32)? as usize)
            }
        };
        let amount =
            |&Volume { messages, bytes }| if measure == Measure::Bytes { bytes } else { messages };
        (0..self.values.len()).map(|index| volume(index).map_or(0, amount)).collect()
    }

    fn is_sum(&self) -> bool {
        matches!(self.quantity, Quantity::Sum(..))
    }

    fn read(&mut self, mut buffer: ArrayOut<c_void>) -> Result<()> {
        self.update();
        let places = buffer.bytes(size_of_val(self.values.as_slice()))?.as_chunks_mut().0;
        places.iter_mut().zip(&self.values).for_each(|(place, value)| *place = value.to_ne_bytes());
        Ok(())
    }
}

impl Tools {
    fn session(&mut self, session: MPI_T_pvar_session) -> Result<&mut Handles<Gauge>> {
        self.sessions.get(session).map_err(|_| refusal(MPI_T_ERR_INVALID_SESSION))
    }

    /// A variable that can be changed. A level is refused with `code`.
    fn sum(&mut self, session: usize, handle: usize, code: c_int) -> Result<&mut Gauge> {
        Some(self.session(session)?.get(handle)?)
            .filter(|gauge| gauge.is_sum())
            .ok_or_else(|| refusal(code))
    }

    /// Changes that variable, or all of the session's that can be.
    fn change(
        &mut self,
        session: usize,
        handle: usize,
        code: c_int,
        change: fn(&mut Gauge),
    ) -> Result<()> {
        let change = |gauge: &mut Gauge| {
            gauge.update();
            change(gauge);
        };
        if handle == all_pvar_handles() {
            self.session(session)?.all().filter(|gauge| gauge.is_sum()).for_each(change);
            return Ok(());
        }
        self.sum(session, handle, code).map(change)
    }
}

#[procedure(errors_to = TOOL)]
fn t_pvar_get_num(_tools: Tools, num_pvar: Out<c_int>) -> Result<()> {
    num_pvar.set(VARIABLES.len() as c_int)
}

#[procedure(errors_to = TOOL)]
fn t_pvar_get_index(
    _tools: Tools,
    name: Text<'_>,
    var_class: c_int,
    pvar_index: Out<c_int>,
) -> Result<()> {
    pvar_index
        .set(find(VARIABLES, |variable| variable.name == &*name && variable.class() == var_class)?)
}

#[procedure(errors_to = TOOL)]
fn t_pvar_get_info(
    _tools: Tools,
    pvar_index: c_int,
    name: ToolText,
    verbosity: Option<Out<c_int>>,
    var_class: Option<Out<c_int>>,
    datatype: Option<Out<MPI_Datatype>>,
    enumtype: Option<Out<MPI_T_enum>>,
    desc: ToolText,
    bind: Option<Out<c_int>>,
    readonly: Option<Out<bool>>,
    continuous: Option<Out<bool>>,
    atomic: Option<Out<bool>>,
) -> Result<()> {
    let variable = item(VARIABLES, pvar_index)?;
    name.set(variable.name)?;
    desc.set(variable.meaning)?;
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC)?;
    tell(var_class, variable.class())?;
    tell(datatype, MPI_UNSIGNED_LONG_LONG)?;
    tell(enumtype, MPI_T_ENUM_NULL)?;
    let is_bound = variable.has(Breakdown::SentToRank);
    tell(bind, if is_bound { MPI_T_BIND_MPI_COMM } else { MPI_T_BIND_NO_OBJECT })?;
    tell(readonly, variable.is_level())?;
    tell(continuous, variable.is_level())?;
    tell(atomic, !variable.is_level())
}

#[procedure(errors_to = TOOL)]
fn t_pvar_session_create(mut tools: Tools, pe_session: Out<MPI_T_pvar_session>) -> Result<()> {
    pe_session.set(tools.sessions.insert(Handles::new()))
}

#[procedure(errors_to = TOOL)]
fn t_pvar_session_free(mut tools: Tools, pe_session: Out<MPI_T_pvar_session>) -> Result<()> {
    tools.session(pe_session.get())?;
    tools.sessions.remove(pe_session.get())?;
    pe_session.set(MPI_T_PVAR_SESSION_NULL)
}

#[procedure(errors_to = TOOL)]
fn t_pvar_handle_alloc(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    pvar_index: c_int,
    obj_handle: *mut c_void,
    handle: Out<MPI_T_pvar_handle>,
    count: Out<c_int>,
) -> Result<()> {
    let (session, variable) = (tools.session(pe_session)?, item(VARIABLES, pvar_index)?);
    let (mut peers, mut length) =
        (None, if variable.has(Breakdown::SentBySize) { SIZES } else { 1 });
    if variable.has(Breakdown::SentToRank) {
        // SAFETY: the caller points to a handle of the kind that the variable is bound to.
        let comm = unsafe { Out::<MPI_Comm>::from_c(obj_handle.cast(), "obj_handle") }?.get();
        length =
            peers.insert(Comm::from_handle(comm, "obj_handle")?.peers().clone()).size() as usize;
    }
    count.set(length as c_int)?;
    let gauge =
        Gauge { quantity: variable.quantity, peers, values: vec![0; length], running: None };
    handle.set(session.insert(gauge))
}

#[procedure(errors_to = TOOL)]
fn t_pvar_handle_free(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: Out<MPI_T_pvar_handle>,
) -> Result<()> {
    tools.session(pe_session)?.remove(handle.get())?;
    handle.set(MPI_T_PVAR_HANDLE_NULL)
}

#[procedure(errors_to = TOOL)]
fn t_pvar_start(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: MPI_T_pvar_handle,
) -> Result<()> {
    tools.change(pe_session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP, |gauge| {
        if gauge.running.is_none() {
            let meter = Meter::start();
            let now = meter.inspect(|traffic| gauge.totals(traffic));
            gauge.running = Some((meter, now));
        }
    })
}

#[procedure(errors_to = TOOL)]
fn t_pvar_stop(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: MPI_T_pvar_handle,
) -> Result<()> {
    tools.change(pe_session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP, |gauge| gauge.running = None)
}

#[procedure(errors_to = TOOL)]
fn t_pvar_reset(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: MPI_T_pvar_handle,
) -> Result<()> {
    tools.change(pe_session, handle, MPI_T_ERR_PVAR_NO_WRITE, |gauge| gauge.values.fill(0))
}

#[procedure(errors_to = TOOL)]
fn t_pvar_read(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: MPI_T_pvar_handle,
    #[c("void *$")] buf: ArrayOut<c_void>,
) -> Result<()> {
    tools.session(pe_session)?.get(handle)?.read(buf)
}

#[procedure(errors_to = TOOL)]
fn t_pvar_readreset(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: MPI_T_pvar_handle,
    #[c("void *$")] buf: ArrayOut<c_void>,
) -> Result<()> {
    let gauge = tools.sum(pe_session, handle, MPI_T_ERR_PVAR_NO_WRITE)?;
    gauge.read(buf).map(|()| gauge.values.fill(0))
}

#[procedure(errors_to = TOOL)]
fn t_pvar_write(
    mut tools: Tools,
    pe_session: MPI_T_pvar_session,
    handle: MPI_T_pvar_handle,
    buf: *const c_void,
) -> Result<()> {
    let gauge = tools.sum(pe_session, handle, MPI_T_ERR_PVAR_NO_WRITE)?;
    gauge.update();
    // SAFETY: the buffer has the type and count of the variable.
    let values = unsafe { Array::<u64>::from_c(buf.cast(), "buf") }?;
    gauge.values = values.get(gauge.values.len())?.to_vec();
    Ok(())
}
