//! Events, their one source, and the callbacks that tools register for them.

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mpi_core::tool::{Event, EventKind, Listener, Subscription};

use super::enumerations::OF_EVENT_ELEMENTS;
use super::prelude::*;

pub const EVENTS: &[(EventKind, &str, &str)] = &[
    (EventKind::Sent, "message_sent", "A point-to-point send has started"),
    (
        EventKind::Unexpected,
        "message_unexpected",
        "A point-to-point message has arrived before its receive",
    ),
];

/// Every event has these elements. The peer is a rank in `MPI_COMM_WORLD`, or past those if it
/// belongs to another job.
pub const ELEMENT_NAMES: [&str; 3] = ["peer", "tag", "bytes"];
const ELEMENT_TYPES: [MPI_Datatype; 3] = [MPI_INT, MPI_INT, MPI_COUNT];
/// Where each starts in a copy, and where the last ends.
const BOUNDARIES: [usize; 4] = [0, 4, 8, 16];

const SOURCES: &[(&str, &str)] = &[("engine", "The message engine, on the clock of MPI_Wtime")];

/// What callbacks are asked for: they may run in the middle of any MPI call, but one at a time.
const SAFETY: MPI_T_cb_safety = MPI_T_CB_REQUIRE_MPI_RESTRICTED;
/// From the least strict on.
const SAFETIES: [MPI_T_cb_safety; 4] = [
    MPI_T_CB_REQUIRE_NONE,
    SAFETY,
    MPI_T_CB_REQUIRE_THREAD_SAFE,
    MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
];

#[derive(Clone, Copy, Default)]
struct Callbacks {
    handle: MPI_T_event_registration,
    /// For each of [`SAFETIES`], a function and its data.
    by_safety: [Option<(MPI_T_event_cb_function, usize)>; 4],
    dropped: Option<MPI_T_event_dropped_cb_function>,
}

impl Callbacks {
    /// The least strict one that may be called.
    fn usable(&self) -> Option<(MPI_T_event_cb_function, usize)> {
        self.by_safety[1..].iter().flatten().next().copied()
    }
}

struct Hearer {
    kind: EventKind,
    callbacks: Mutex<Callbacks>,
}

impl Listener for Hearer {
    fn event(&self, event: &Event) {
        let callbacks = *lock(&self.callbacks);
        match callbacks.usable() {
            _ if event.kind != self.kind => {}
            Some((function, data)) => {
                let instance = std::ptr::from_ref(event).expose_provenance();
                // SAFETY: the tool gave this function and its data for this purpose.
                unsafe {
                    function(instance, callbacks.handle, SAFETY, with_exposed_provenance_mut(data))
                }
            }
            None => self.lost(event.kind, 1),
        }
    }

    fn lost(&self, kind: EventKind, count: u64) {
        let callbacks = *lock(&self.callbacks);
        if let Some(function) = callbacks.dropped.filter(|_| kind == self.kind) {
            let data = callbacks.usable().or(callbacks.by_safety[0]).map_or(0, |(_, data)| data);
            // SAFETY: as in `event`.
            unsafe {
                function(
                    count as MPI_Count,
                    callbacks.handle,
                    0,
                    SAFETY,
                    with_exposed_provenance_mut(data),
                )
            }
        }
    }
}

pub struct Registration {
    hearer: Arc<Hearer>,
    _subscription: Subscription,
}

impl FromC<MPI_T_event_instance> for Event {
    unsafe fn from_c(instance: MPI_T_event_instance, _: &'static str) -> Result<Self> {
        // SAFETY: a tool uses an instance only in its callback, which `Hearer::event` gave a
        // reference that lasts as long.
        let event = unsafe { with_exposed_provenance::<Self>(instance).as_ref() };
        event.copied().ok_or_else(|| refusal(MPI_T_ERR_INVALID_HANDLE))
    }
}

fn elements(event: &Event) -> Vec<u8> {
    [&event.peer.to_ne_bytes()[..], &event.tag.to_ne_bytes(), &event.bytes.to_ne_bytes()].concat()
}

fn ticks(time: Duration) -> MPI_Count {
    time.as_nanos() as MPI_Count
}

fn place_of(safety: MPI_T_cb_safety) -> Result<usize> {
    SAFETIES.iter().position(|&known| known == safety).ok_or_else(|| refusal(MPI_T_ERR_INVALID))
}

#[procedure(errors_to = TOOL)]
fn t_source_get_num(_tools: Tools, num_sources: Out<c_int>) -> Result<()> {
    num_sources.set(SOURCES.len() as c_int)
}

#[procedure(errors_to = TOOL)]
fn t_source_get_info(
    _tools: Tools,
    source_index: c_int,
    name: ToolText,
    desc: ToolText,
    ordering: Option<Out<MPI_T_source_order>>,
    ticks_per_second: Option<Out<MPI_Count>>,
    max_ticks: Option<Out<MPI_Count>>,
    info: Option<Out<Info>>,
) -> Result<()> {
    let (own_name, meaning) = item(SOURCES, source_index)?;
    name.set(own_name)?;
    desc.set(meaning)?;
    tell(ordering, MPI_T_SOURCE_ORDERED)?;
    tell(ticks_per_second, ticks(Duration::from_secs(1)))?;
    tell(max_ticks, MPI_Count::MAX)?;
    tell(info, Info::new())
}

#[procedure(errors_to = TOOL)]
fn t_source_get_timestamp(
    _tools: Tools,
    source_index: c_int,
    timestamp: Out<MPI_Count>,
) -> Result<()> {
    item(SOURCES, source_index)?;
    timestamp.set(ticks(Duration::from_secs_f64(mpi_core::time())))
}

#[procedure(errors_to = TOOL)]
fn t_event_get_num(_tools: Tools, num_events: Out<c_int>) -> Result<()> {
    num_events.set(EVENTS.len() as c_int)
}

#[procedure(errors_to = TOOL)]
fn t_event_get_index(_tools: Tools, name: Text<'_>, event_index: Out<c_int>) -> Result<()> {
    event_index.set(find(EVENTS, |event| event.1 == &*name)?)
}

#[procedure(errors_to = TOOL)]
fn t_event_get_info(
    _tools: Tools,
    event_index: c_int,
    name: ToolText,
    verbosity: Option<Out<c_int>>,
    mut array_of_datatypes: ArrayOut<MPI_Datatype>,
    mut array_of_displacements: ArrayOut<MPI_Aint>,
    num_elements: Option<Out<c_int>>,
    enumtype: Option<Out<MPI_T_enum>>,
    info: Option<Out<Info>>,
    desc: ToolText,
    bind: Option<Out<c_int>>,
) -> Result<()> {
    let (_, own_name, meaning) = item(EVENTS, event_index)?;
    let room = num_elements.as_ref().map_or(0, |room| room.get().max(0) as usize);
    if !array_of_datatypes.as_ptr().is_null() {
        array_of_datatypes.fill(room, ELEMENT_TYPES.into_iter())?;
    }
    if !array_of_displacements.as_ptr().is_null() {
        let starts = BOUNDARIES[..ELEMENT_TYPES.len()].iter();
        array_of_displacements.fill(room, starts.map(|&start| start as MPI_Aint))?;
    }
    name.set(own_name)?;
    desc.set(meaning)?;
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC)?;
    tell(num_elements, ELEMENT_TYPES.len() as c_int)?;
    tell(enumtype, OF_EVENT_ELEMENTS)?;
    tell(info, Info::new())?;
    tell(bind, MPI_T_BIND_NO_OBJECT)
}

#[procedure(errors_to = TOOL)]
fn t_event_handle_alloc(
    tools: Tools,
    event_index: c_int,
    _obj_handle: *mut c_void,
    _info: Info,
    event_registration: Out<MPI_T_event_registration>,
) -> Result<()> {
    let hearer =
        Arc::new(Hearer { kind: item(EVENTS, event_index)?.0, callbacks: Mutex::default() });
    // Subscribing delivers what is due to the others.
    drop(tools);
    let registration =
        Registration { _subscription: Subscription::new(hearer.clone())?, hearer: hearer.clone() };
    let handle = Tools::get()?.registrations.insert(registration);
    lock(&hearer.callbacks).handle = handle;
    event_registration.set(handle)
}

#[procedure(errors_to = TOOL)]
fn t_event_handle_free(
    mut tools: Tools,
    event_registration: MPI_T_event_registration,
    user_data: *mut c_void,
    free_cb_function: Option<Callback<MPI_T_event_free_cb_function>>,
) -> Result<()> {
    let registration = tools.registrations.remove(event_registration)?;
    drop(tools);
    drop(registration);
    if let Some(Callback(function)) = free_cb_function {
        // SAFETY: the tool gave this function and its data for this purpose.
        unsafe { function(event_registration, MPI_T_CB_REQUIRE_NONE, user_data) };
    }
    Ok(())
}

#[procedure(errors_to = TOOL)]
fn t_event_register_callback(
    mut tools: Tools,
    event_registration: MPI_T_event_registration,
    cb_safety: MPI_T_cb_safety,
    _info: Info,
    user_data: *mut c_void,
    event_cb_function: Option<Callback<MPI_T_event_cb_function>>,
) -> Result<()> {
    let callbacks = &tools.registrations.get(event_registration)?.hearer.callbacks;
    lock(callbacks).by_safety[place_of(cb_safety)?] =
        event_cb_function.map(|function| (function.0, user_data.expose_provenance()));
    Ok(())
}

#[procedure(errors_to = TOOL)]
fn t_event_set_dropped_handler(
    mut tools: Tools,
    event_registration: MPI_T_event_registration,
    dropped_cb_function: Option<Callback<MPI_T_event_dropped_cb_function>>,
) -> Result<()> {
    let callbacks = &tools.registrations.get(event_registration)?.hearer.callbacks;
    lock(callbacks).dropped = dropped_cb_function.map(|function| function.0);
    Ok(())
}

// No hint changes how events are delivered, so none is kept.

#[procedure(errors_to = TOOL)]
fn t_event_handle_set_info(
    mut tools: Tools,
    event_registration: MPI_T_event_registration,
    _info: Info,
) -> Result<()> {
    tools.registrations.get(event_registration).map(drop)
}

#[procedure(errors_to = TOOL)]
fn t_event_handle_get_info(
    mut tools: Tools,
    event_registration: MPI_T_event_registration,
    info_used: Out<Info>,
) -> Result<()> {
    tools.registrations.get(event_registration)?;
    info_used.set(Info::new())
}

#[procedure(errors_to = TOOL)]
fn t_event_callback_set_info(
    tools: Tools,
    event_registration: MPI_T_event_registration,
    cb_safety: MPI_T_cb_safety,
    info: Info,
) -> Result<()> {
    place_of(cb_safety)?;
    t_event_handle_set_info(tools, event_registration, info)
}

#[procedure(errors_to = TOOL)]
fn t_event_callback_get_info(
    tools: Tools,
    event_registration: MPI_T_event_registration,
    cb_safety: MPI_T_cb_safety,
    info_used: Out<Info>,
) -> Result<()> {
    place_of(cb_safety)?;
    t_event_handle_get_info(tools, event_registration, info_used)
}

#[procedure(errors_to = TOOL)]
fn t_event_read(
    #[c("MPI_T_event_instance $")] event_instance: Event,
    element_index: c_int,
    #[c("void *$")] mut buffer: ArrayOut<c_void>,
) -> Result<()> {
    item(&ELEMENT_TYPES, element_index)?;
    let range = BOUNDARIES[element_index as usize]..BOUNDARIES[element_index as usize + 1];
    buffer.bytes(range.len())?.copy_from_slice(&elements(&event_instance)[range]);
    Ok(())
}

#[procedure(errors_to = TOOL)]
fn t_event_copy(
    #[c("MPI_T_event_instance $")] event_instance: Event,
    #[c("void *$")] mut buffer: ArrayOut<c_void>,
) -> Result<()> {
    let elements = elements(&event_instance);
    buffer.bytes(elements.len())?.copy_from_slice(&elements);
    Ok(())
}

#[procedure(errors_to = TOOL)]
fn t_event_get_timestamp(
    #[c("MPI_T_event_instance $")] event_instance: Event,
    event_timestamp: Out<MPI_Count>,
) -> Result<()> {
    event_timestamp.set(ticks(event_instance.time))
}

#[procedure(errors_to = TOOL)]
fn t_event_get_source(
    #[c("MPI_T_event_instance $")] _event_instance: Event,
    source_index: Out<c_int>,
) -> Result<()> {
    source_index.set(0)
}
