//! Control variables, which are the settings.

use mpi_core::{SETTINGS, Values};

use super::enumerations;
use super::prelude::*;

/// The room for a setting that is text, with its terminator.
const TEXT_ROOM: c_int = 1024;

#[procedure(errors_to = TOOL)]
fn t_cvar_get_num(_tools: Tools, num_cvar: Out<c_int>) -> Result<()> {
    num_cvar.set(SETTINGS.len() as c_int)
}

#[procedure(errors_to = TOOL)]
fn t_cvar_get_index(_tools: Tools, name: Text<'_>, cvar_index: Out<c_int>) -> Result<()> {
    cvar_index.set(find(SETTINGS, |setting| setting.name == &*name)?)
}

#[procedure(errors_to = TOOL)]
fn t_cvar_get_info(
    tools: Tools,
    cvar_index: c_int,
    name: ToolText,
    verbosity: Option<Out<c_int>>,
    datatype: Option<Out<MPI_Datatype>>,
    enumtype: Option<Out<MPI_T_enum>>,
    desc: ToolText,
    bind: Option<Out<c_int>>,
    scope: Option<Out<c_int>>,
) -> Result<()> {
    let setting = item(SETTINGS, cvar_index)?;
    let (own_type, enumeration) = match setting.values {
        Values::OneOf(_) => (MPI_INT, enumerations::of_setting(cvar_index)),
        Values::Number(_) => (MPI_INT, MPI_T_ENUM_NULL),
        Values::Text(_) => (MPI_CHAR, MPI_T_ENUM_NULL),
    };
    name.set(setting.name)?;
    desc.set(&format!("{}. It is {}.", setting.meaning, setting.values))?;
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC)?;
    tell(datatype, own_type)?;
    tell(enumtype, enumeration)?;
    tell(bind, MPI_T_BIND_NO_OBJECT)?;
    let is_writable = tools.came_early == Some(true);
    tell(scope, if is_writable { MPI_T_SCOPE_ALL_EQ } else { MPI_T_SCOPE_READONLY })
}

#[procedure(errors_to = TOOL)]
fn t_cvar_handle_alloc(
    mut tools: Tools,
    cvar_index: c_int,
    _obj_handle: *mut c_void,
    handle: Out<MPI_T_cvar_handle>,
    count: Out<c_int>,
) -> Result<()> {
    let setting = item(SETTINGS, cvar_index)?;
    count.set(if matches!(setting.values, Values::Text(_)) { TEXT_ROOM } else { 1 })?;
    handle.set(tools.controls.insert(setting))
}

#[procedure(errors_to = TOOL)]
fn t_cvar_handle_free(mut tools: Tools, handle: Out<MPI_T_cvar_handle>) -> Result<()> {
    tools.controls.remove(handle.get())?;
    handle.set(MPI_T_CVAR_HANDLE_NULL)
}

#[procedure(errors_to = TOOL)]
fn t_cvar_read(mut tools: Tools, handle: MPI_T_cvar_handle, buf: *mut c_void) -> Result<()> {
    let setting = tools.controls.get(handle)?;
    let value = setting.value();
    let number = match setting.values {
        Values::OneOf(words) => find(words, |word| *word == value).ok(),
        Values::Number(_) => value.parse().ok(),
        Values::Text(_) => {
            // SAFETY: the buffer has the type and count of the variable.
            return unsafe { TextOut::from_c(buf.cast(), "buf") }?.set(&value, TEXT_ROOM).map(drop);
        }
    };
    // SAFETY: as above.
    let place = unsafe { Out::<c_int>::from_c(buf.cast(), "buf") }?;
    place.set(number.ok_or_else(|| refusal(MPI_T_ERR_INVALID))?)
}

#[procedure(errors_to = TOOL)]
fn t_cvar_write(mut tools: Tools, handle: MPI_T_cvar_handle, buf: *const c_void) -> Result<()> {
    let setting = tools.controls.get(handle)?;
    // SAFETY: the buffer has the type of the variable, and this is asked only of a number.
    let number =
        || Count::check(unsafe { Array::<c_int>::from_c(buf.cast(), "buf") }?.get(1)?[0], "buf");
    let value = match setting.values {
        Values::OneOf(words) => {
            words.get(number()?).ok_or_else(|| refusal(MPI_T_ERR_INVALID))?.to_string()
        }
        Values::Number(_) => number()?.to_string(),
        // SAFETY: as above.
        Values::Text(_) => unsafe { Text::from_c(buf.cast(), "buf") }?.to_string(),
    };
    setting.set(&value).map_err(|_| refusal(MPI_T_ERR_CVAR_SET_NEVER))
}
