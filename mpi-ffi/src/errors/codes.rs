//! Error codes, and the messages behind them.
//!
//! The code of an error holds its class in the low 7 bits, and above them a place in a ring of recent
//! messages, so that `MPI_Error_string` can give the cause. The program's own codes lie above
//! `MPI_ERR_LASTCODE`.

use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard};

use mpi_core::{AnyClass, Error, ErrorClass, Result, UserCode, UserErrors};

use crate::abi::*;
use crate::objects::lock;

const CLASSES: c_int = 128;
/// Codes with messages start above the tool interface's, and end at the standard ABI's last.
const FIRST_DETAILED: c_int = 2048;
const RING: usize = 112;
const LAST_DETAILED: c_int = FIRST_DETAILED + RING as c_int * CLASSES - 1;
const _: () = assert!(LAST_DETAILED <= MPI_ERR_LASTCODE);

struct Recent {
    messages: [Option<(c_int, String)>; RING],
    next: usize,
}

static RECENT: Mutex<Recent> = Mutex::new(Recent { messages: [const { None }; RING], next: 0 });

/// The classes, codes and strings that the program has added.
pub fn user_errors() -> MutexGuard<'static, UserErrors> {
    static USER: Mutex<UserErrors> = Mutex::new(UserErrors::new());
    lock(&USER)
}

/// The code to return for `error`, whose full description is `line`.
pub fn code_of(error: &Error, line: String) -> c_int {
    if let Some(code) = error.code() {
        return code;
    }
    let class = class_code(AnyClass::Standard(error.class()));
    let mut recent = lock(&RECENT);
    let place = recent.next;
    let code = FIRST_DETAILED + place as c_int * CLASSES + class;
    recent.messages[place] = Some((code, line));
    recent.next = (place + 1) % RING;
    code
}

/// The constant of a class.
pub fn class_code(class: AnyClass) -> c_int {
    match class {
        AnyClass::Standard(class) => ERROR_CLASSES[class as usize],
        AnyClass::User(UserCode(number)) => MPI_ERR_LASTCODE + 1 + number as c_int,
    }
}

/// The value of `MPI_LASTUSEDCODE`.
pub fn last_used() -> c_int {
    user_errors().last().map_or(MPI_ERR_LASTCODE, |last| class_code(AnyClass::User(last)))
}

/// The program's own class or code that `code` stands for.
pub fn user_code(code: c_int) -> Result<UserCode> {
    if code <= MPI_ERR_LASTCODE {
        let problem = format_args!("{code} is not an error class or code that the program added");
        return Err(Error::new(ErrorClass::Arg, problem));
    }
    Ok(UserCode((code - MPI_ERR_LASTCODE - 1) as u32))
}

/// The class of any code but `MPI_SUCCESS`.
pub fn class_of(code: c_int) -> Result<AnyClass> {
    if code > MPI_ERR_LASTCODE {
        return user_errors().class_of(user_code(code)?);
    }
    let class =
        if (FIRST_DETAILED..=LAST_DETAILED).contains(&code) { code % CLASSES } else { code };
    match ERROR_CLASSES.iter().position(|&known| known == class) {
        Some(index) => Ok(AnyClass::Standard(ErrorClass::ALL[index])),
        None => Err(Error::new(ErrorClass::Arg, format_args!("{code} is not an error code"))),
    }
}

/// The meaning of a code that is its own class, but belongs to no error handler.
pub fn plain_meaning(code: c_int) -> Option<&'static str> {
    Some(match code {
        MPI_SUCCESS => "no error",
        MPI_T_ERR_MEMORY => "the tool interface is out of memory",
        MPI_T_ERR_NOT_INITIALIZED => "MPI_T_init_thread has not been called",
        MPI_T_ERR_CANNOT_INIT => "the tool interface cannot be started",
        MPI_T_ERR_INVALID => "an argument of the tool interface is not valid",
        MPI_T_ERR_INVALID_INDEX => "nothing has that index",
        MPI_T_ERR_INVALID_ITEM => "the enumeration has no such item",
        MPI_T_ERR_INVALID_HANDLE => "the tool's handle is not valid",
        MPI_T_ERR_INVALID_NAME => "nothing has that name",
        MPI_T_ERR_INVALID_SESSION => "the tool's session is not valid",
        MPI_T_ERR_OUT_OF_HANDLES => "the tool interface has no more handles",
        MPI_T_ERR_OUT_OF_SESSIONS => "the tool interface has no more sessions",
        MPI_T_ERR_CVAR_SET_NOT_NOW => "the control variable cannot be set now",
        MPI_T_ERR_CVAR_SET_NEVER => "the control variable cannot be set once MPI has started",
        MPI_T_ERR_PVAR_NO_STARTSTOP => "the performance variable cannot be started or stopped",
        MPI_T_ERR_PVAR_NO_WRITE => "the performance variable cannot be written or reset",
        MPI_T_ERR_PVAR_NO_ATOMIC => "the performance variable cannot be read and reset at once",
        MPI_T_ERR_NOT_SUPPORTED => "the tool interface does not offer that",
        MPI_T_ERR_NOT_ACCESSIBLE => "the tool interface cannot reach that",
        _ => return None,
    })
}

/// What `MPI_Error_string` says of a code.
pub fn describe(code: c_int) -> Result<String> {
    if let Some(meaning) = plain_meaning(code) {
        return Ok(meaning.into());
    }
    if code > MPI_ERR_LASTCODE {
        return Ok(user_errors().string_of(user_code(code)?)?.into());
    }
    let recent = lock(&RECENT);
    match (recent.messages.iter().flatten().find(|(known, _)| *known == code), class_of(code)?) {
        (Some((_, line)), _) => Ok(line.clone()),
        (None, AnyClass::Standard(class)) => Ok(class.description().into()),
        (None, AnyClass::User(_)) => Ok(String::new()),
    }
}

/// Turns what one of the program's callbacks returned into a result. The code is handed back to the
/// program unchanged.
pub fn check_callback(code: c_int, callback: &str) -> Result<()> {
    if code == MPI_SUCCESS {
        return Ok(());
    }
    let problem = format_args!("the {callback} function returned error code {code}");
    Err(match class_of(code) {
        Ok(AnyClass::Standard(class)) => Error::new(class, problem).with_code(code),
        Ok(AnyClass::User(_)) => Error::new(ErrorClass::Other, problem).with_code(code),
        Err(_) => Error::new(ErrorClass::Other, problem),
    })
}
