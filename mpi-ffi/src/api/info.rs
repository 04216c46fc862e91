//! Info objects. All of these work before `MPI_Init` and after `MPI_Finalize`.

use super::numbers::length;
use super::prelude::*;

#[procedure]
fn info_create(info: Out<Info>) -> Result<()> {
    info.set(Info::new())
}

#[procedure]
fn info_create_env(
    argc: c_int,
    #[c("char *$[]")] mut argv: ArrayOut<*mut c_char>,
    info: Out<Info>,
) -> Result<()> {
    let length = if argv.as_ptr().is_null() { 0 } else { Count::check(argc, "argv")? };
    // SAFETY: each item of `argv` is a C string.
    let word =
        |word: &*mut c_char| Ok(unsafe { Text::from_c(word.cast_const(), "argv") }?.to_string());
    let command = argv.get(length)?.iter().map(word).collect::<Result<Vec<_>>>()?;
    info.set(crate::runtime::command_info((length > 0).then_some(command)))
}

#[procedure]
fn info_dup(info: &InfoObject, newinfo: Out<Info>) -> Result<()> {
    let copy = info.lock().clone();
    newinfo.set(copy)
}

#[procedure]
fn info_free(info: Freed<InfoObject>) -> Result<()> {
    info.take().map(drop)
}

#[procedure]
fn info_set(info: &InfoObject, key: Text<'_>, value: Text<'_>) -> Result<()> {
    info.lock().set(&key, &value)
}

#[procedure]
fn info_delete(info: &InfoObject, key: Text<'_>) -> Result<()> {
    info.lock().delete(&key)
}

/// Runs `found` on the value of `key`, and tells `flag` whether there is one.
fn with_value(
    info: &InfoObject,
    key: &str,
    flag: &Out<bool>,
    found: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    Info::check_key(key)?;
    flag.set(info.lock().get(key).map(found).transpose()?.is_some())
}

#[procedure]
fn info_get_string(
    info: &InfoObject,
    key: Text<'_>,
    buflen: Out<c_int>,
    mut value: TextOut,
    flag: Out<bool>,
) -> Result<()> {
    let capacity = length(buflen.get(), "buflen")? as c_int;
    with_value(info, &key, &flag, |text| {
        value.set(text, capacity)?;
        buflen.set(text.len() as c_int + 1)
    })
}

#[procedure]
fn info_get(
    info: &InfoObject,
    key: Text<'_>,
    valuelen: c_int,
    mut value: TextOut,
    flag: Out<bool>,
) -> Result<()> {
    let capacity = (length(valuelen, "valuelen")? as c_int).saturating_add(1);
    with_value(info, &key, &flag, |text| value.set(text, capacity).map(drop))
}

#[procedure]
fn info_get_valuelen(
    info: &InfoObject,
    key: Text<'_>,
    valuelen: Out<c_int>,
    flag: Out<bool>,
) -> Result<()> {
    with_value(info, &key, &flag, |text| valuelen.set(text.len() as c_int))
}

#[procedure]
fn info_get_nkeys(info: &InfoObject, nkeys: Out<c_int>) -> Result<()> {
    nkeys.set(info.lock().len() as c_int)
}

#[procedure]
fn info_get_nthkey(info: &InfoObject, n: c_int, mut key: TextOut) -> Result<()> {
    let info = info.lock();
    let Some((name, _)) = usize::try_from(n).ok().and_then(|n| info.iter().nth(n)) else {
        let problem = format_args!("there is no key {n}: the info object has {} keys", info.len());
        return Err(Error::new(ErrorClass::Arg, problem));
    };
    key.set(name, Info::MAX_KEY as c_int + 1).map(drop)
}
