//! Enumerations: the words of a setting, and the names of an event's elements.

use mpi_core::{SETTINGS, Values};

use super::events::ELEMENT_NAMES;
use super::prelude::*;

pub const OF_EVENT_ELEMENTS: MPI_T_enum = 1;
const OF_FIRST_SETTING: MPI_T_enum = 2;

pub fn of_setting(index: c_int) -> MPI_T_enum {
    OF_FIRST_SETTING + index as usize
}

/// Its name and its items, whose values are their indices.
fn enumeration(handle: MPI_T_enum) -> Result<(&'static str, &'static [&'static str])> {
    let setting = SETTINGS.get(handle.wrapping_sub(OF_FIRST_SETTING));
    match setting.map(|setting| (setting.name, setting.values)) {
        Some((name, Values::OneOf(words))) => Ok((name, words)),
        _ if handle == OF_EVENT_ELEMENTS => Ok(("message", &ELEMENT_NAMES)),
        _ => Err(refusal(MPI_T_ERR_INVALID_HANDLE)),
    }
}

#[procedure(errors_to = TOOL)]
fn t_enum_get_info(
    _tools: Tools,
    enumtype: MPI_T_enum,
    num: Option<Out<c_int>>,
    name: ToolText,
) -> Result<()> {
    let (own_name, items) = enumeration(enumtype)?;
    tell(num, items.len() as c_int)?;
    name.set(own_name)
}

#[procedure(errors_to = TOOL)]
fn t_enum_get_item(
    _tools: Tools,
    enumtype: MPI_T_enum,
    index: c_int,
    value: Option<Out<c_int>>,
    name: ToolText,
) -> Result<()> {
    name.set(item(enumeration(enumtype)?.1, index)?)?;
    tell(value, index)
}
