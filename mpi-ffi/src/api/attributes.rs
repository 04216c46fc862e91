//! Attributes and their keys.

use std::any::Any;
use std::collections::BTreeMap;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use mpi_core::{Attributes, KeyId, Keyval, Tag};

use super::prelude::*;
use crate::errors::check_callback;
use crate::fortran::kept;

/// An object that has attributes.
trait Owner: Object {
    fn attribute_set(&self) -> &Attributes<Self>;

    /// The address of the value of a predefined attribute, which may be unset. `None` for other keys.
    fn predefined_attribute(_key: c_int) -> Option<Option<*mut c_int>> {
        None
    }

    /// The same, for a kind of object whose predefined attributes differ from one to the next.
    fn own_attribute(&self, key: c_int) -> Option<Option<*mut c_int>> {
        Self::predefined_attribute(key)
    }
}

impl Owner for Window {
    fn attribute_set(&self) -> &Attributes<Self> {
        &self.attributes
    }

    fn predefined_attribute(key: c_int) -> Option<Option<*mut c_int>> {
        let keys =
            [MPI_WIN_BASE, MPI_WIN_SIZE, MPI_WIN_DISP_UNIT, MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL];
        keys.contains(&key).then_some(None)
    }

    fn own_attribute(&self, key: c_int) -> Option<Option<*mut c_int>> {
        self.fact(key).map(|address| Some(address.cast_mut().cast()))
    }
}

impl Owner for Comm {
    fn attribute_set(&self) -> &Attributes<Self> {
        self.attributes()
    }

    fn predefined_attribute(key: c_int) -> Option<Option<*mut c_int>> {
        static VALUES: [AtomicI32; 7] = [const { AtomicI32::new(0) }; 7];
        let universe = crate::runtime::universe().ok()?;
        let (place, value) = match key {
            MPI_TAG_UB => (0, Some(Tag::MAX as c_int)),
            MPI_HOST => (1, Some(MPI_PROC_NULL)),
            MPI_IO => (2, Some(MPI_ANY_SOURCE)),
            MPI_WTIME_IS_GLOBAL => (3, Some(0)),
            MPI_APPNUM => (4, Some(universe.app_number() as c_int)),
            MPI_UNIVERSE_SIZE => (5, universe.universe_size().map(|size| size as c_int)),
            MPI_LASTUSEDCODE => (6, Some(crate::errors::codes::last_used())),
            _ => return None,
        };
        Some(value.map(|value| {
            VALUES[place].store(value, Ordering::Relaxed);
            VALUES[place].as_ptr()
        }))
    }
}

impl Owner for Datatype {
    fn attribute_set(&self) -> &Attributes<Self> {
        self.attributes()
    }
}

/// The program's keys. Each is an `Option<Keyval<T>>` for some kind of object, which is `None` once
/// the key has been freed. It stays valid for as long as attributes use it.
static KEYS: Mutex<BTreeMap<c_int, Box<dyn Any + Send>>> = Mutex::new(BTreeMap::new());

/// Takes a key out of [`KEYS`] when its last user drops it.
struct Registration {
    key: OnceLock<c_int>,
    state: usize,
}

impl Drop for Registration {
    fn drop(&mut self) {
        kept::release(self.state);
        if let Some(key) = self.key.get() {
            lock(&KEYS).remove(key);
        }
    }
}

/// The program's keys count up from the least `int`, so they are far from the predefined ones.
const MOST_KEYS: u64 = 0x7fff_0000;

fn key_number(id: KeyId) -> c_int {
    c_int::MIN + id.0 as c_int
}

fn key_id(key: c_int) -> KeyId {
    KeyId(key.abs_diff(c_int::MIN).into())
}

/// Applies `access` to a valid key's place in [`KEYS`].
fn with_key<T: Owner, R>(
    key: c_int,
    access: impl FnOnce(&mut Option<Keyval<T>>) -> R,
) -> Result<R> {
    let found = lock(&KEYS).get_mut(&key).and_then(|any| any.downcast_mut()).map(access);
    found.ok_or_else(|| bad_key::<T>(key))
}

fn bad_key<T: Owner>(key: c_int) -> Error {
    let problem = match key {
        MPI_KEYVAL_INVALID => "the key is MPI_KEYVAL_INVALID".into(),
        _ if T::predefined_attribute(key).is_some() => {
            "a predefined attribute cannot be changed".into()
        }
        _ => format!("{key} is not a key for {}, or has been freed", T::NOUN),
    };
    Error::new(ErrorClass::Keyval, problem)
}

fn create_keyval<T: Owner>(
    copy: Option<Callback<CopyFunction<T::Handle>>>,
    delete: Option<Callback<DeleteFunction<T::Handle>>>,
    key: &Out<c_int>,
    state: *mut c_void,
) -> Result<()> {
    let state = state.expose_provenance();
    let pointer = with_exposed_provenance_mut::<c_void>;
    let copy = move |owner: &T, id, value| {
        let Some(Callback(function)) = copy else { return Ok(None) };
        if is_dup_fn(function as usize) {
            return Ok(Some(value));
        }
        let (mut copy, mut flag) = (null_mut::<c_void>(), 0);
        let place = (&raw mut copy).cast();
        // SAFETY: the program gave this function for this purpose.
        let code = unsafe {
            function(
                owner.handle(),
                key_number(id),
                pointer(state),
                pointer(value),
                place,
                &mut flag,
            )
        };
        check_callback(code, "attribute copy")?;
        Ok((flag != 0).then(|| copy.expose_provenance()).inspect(|&copy| kept::hold(copy)))
    };
    kept::hold(state);
    let registration = Arc::new(Registration { key: OnceLock::new(), state });
    let shared = Arc::clone(&registration);
    let delete = move |owner: &T, id, value| {
        let _lives_with_the_key = &shared;
        // SAFETY: the program gave this function for this purpose.
        let code = delete.map_or(MPI_SUCCESS, |Callback(function)| unsafe {
            function(owner.handle(), key_number(id), pointer(value), pointer(state))
        });
        check_callback(code, "attribute delete").map(|()| kept::release(value))
    };
    let keyval = Keyval::new(copy, delete);
    if keyval.id().0 >= MOST_KEYS {
        return Err(Error::new(ErrorClass::NoMem, "every attribute key has been used"));
    }
    let number = key_number(keyval.id());
    registration.key.get_or_init(|| number);
    lock(&KEYS).insert(number, Box::new(Some(keyval)));
    key.set(number)
}

fn free_keyval<T: Owner>(key: &Out<c_int>) -> Result<()> {
    drop(with_key::<T, _>(key.get(), Option::take)?);
    key.set(MPI_KEYVAL_INVALID)
}

fn set_attr<T: Owner>(owner: &T, key: c_int, value: *mut c_void) -> Result<()> {
    let keyval = with_key(key, |keyval| keyval.clone())?.ok_or_else(|| bad_key::<T>(key))?;
    let value = value.expose_provenance();
    kept::hold(value);
    owner.attribute_set().set(owner, &keyval, value).inspect_err(|_| kept::release(value))
}

/// The value under `key`.
fn lookup<T: Owner>(owner: &T, key: c_int) -> Result<Option<usize>> {
    let value = owner.attribute_set().get(key_id(key));
    if value.is_none() {
        with_key::<T, _>(key, |_| ())?;
    }
    Ok(value)
}

fn get_attr<T: Owner>(owner: &T, key: c_int, value: &AddressOut, flag: &Out<bool>) -> Result<()> {
    let found = match owner.own_attribute(key) {
        Some(predefined) => predefined,
        None => lookup(owner, key)?.map(with_exposed_provenance_mut),
    };
    flag.set(found.inspect(|&address| value.set(address)).is_some())
}

fn delete_attr<T: Owner>(owner: &T, key: c_int) -> Result<()> {
    lookup(owner, key)?;
    owner.attribute_set().delete(owner, key_id(key))
}

macro_rules! attribute_procedures {
    ($object:ident: $type:ident, $copy:ident, $delete:ident,
     $create_keyval:ident $free_keyval:ident $set_attr:ident $get_attr:ident $delete_attr:ident) => {
        #[procedure]
        fn $create_keyval(
            copy_fn: Option<Callback<$copy>>,
            delete_fn: Option<Callback<$delete>>,
            keyval: Out<c_int>,
            extra_state: *mut c_void,
        ) -> Result<()> {
            create_keyval::<$type>(copy_fn, delete_fn, &keyval, extra_state)
        }

        #[procedure]
        fn $free_keyval(keyval: Out<c_int>) -> Result<()> {
            free_keyval::<$type>(&keyval)
        }

        #[procedure]
        fn $set_attr($object: &$type, keyval: c_int, value: *mut c_void) -> Result<()> {
            set_attr($object, keyval, value)
        }

        #[procedure]
        fn $get_attr(
            $object: &$type,
            keyval: c_int,
            value: AddressOut,
            flag: Out<bool>,
        ) -> Result<()> {
            get_attr($object, keyval, &value, &flag)
        }

        #[procedure]
        fn $delete_attr($object: &$type, keyval: c_int) -> Result<()> {
            delete_attr($object, keyval)
        }
    };
}

attribute_procedures! {
    comm: Comm, MPI_Comm_copy_attr_function, MPI_Comm_delete_attr_function,
    comm_create_keyval comm_free_keyval comm_set_attr comm_get_attr comm_delete_attr
}

attribute_procedures! {
    comm: Comm, MPI_Copy_function, MPI_Delete_function,
    keyval_create keyval_free attr_put attr_get attr_delete
}

attribute_procedures! {
    datatype: Datatype, MPI_Type_copy_attr_function, MPI_Type_delete_attr_function,
    type_create_keyval type_free_keyval type_set_attr type_get_attr type_delete_attr
}

attribute_procedures! {
    win: Window, MPI_Win_copy_attr_function, MPI_Win_delete_attr_function,
    win_create_keyval win_free_keyval win_set_attr win_get_attr win_delete_attr
}
