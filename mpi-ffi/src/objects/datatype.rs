//! `MPI_Datatype`

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use mpi_core::{Datatype, ErrorClass, Predefined, Result};

use super::{Kind, Object, Table, lock};
use crate::abi::{ABSENT, DATATYPES, Handle, MPI_Datatype};

/// Predefined types by the low byte of their handles. Vacant entries have a handle that cannot lead
/// to them. A few of MPICH's pair types share a byte with another type, and are not here.
static BY_LOW_BYTE: [(MPI_Datatype, &Datatype); 256] = {
    let mut entries = [(MPI_Datatype(0), Predefined::Byte.datatype()); 256];
    entries[0].0 = MPI_Datatype(1);
    let mut index = DATATYPES.len();
    while index > 0 {
        index -= 1;
        let handle = DATATYPES[index];
        if handle.0 as i64 != ABSENT {
            entries[handle.0 as u8 as usize] = (handle, Predefined::ALL[index].datatype());
        }
    }
    entries
};

/// Nearly any predefined type.
#[inline(always)]
pub fn common_datatype(handle: MPI_Datatype) -> Option<&'static Datatype> {
    let (known, datatype) = BY_LOW_BYTE[usize::from(handle.bits() as u8)];
    (known == handle).then_some(datatype)
}

#[inline(never)]
fn find_other(handle: MPI_Datatype) -> Option<&'static Datatype> {
    Datatype::table().get(handle.bits()).or_else(|| <Datatype as Object>::predefined(handle))
}

impl Object for Datatype {
    type Handle = MPI_Datatype;
    const NOUN: &'static str = "a datatype";
    const CLASS: ErrorClass = ErrorClass::Type;

    fn table() -> &'static Table<Self> {
        static TABLE: Table<Datatype> = Table::new(Kind::Datatype);
        &TABLE
    }

    fn predefined(handle: MPI_Datatype) -> Option<&'static Self> {
        if Self::table().get(handle.bits()).is_some() {
            return None;
        }
        let is_named = |&known: &MPI_Datatype| known == handle && known.bits() != ABSENT as u64;
        DATATYPES.iter().position(is_named).map(|index| Predefined::ALL[index].datatype())
    }

    fn predefined_handle(&self) -> Option<MPI_Datatype> {
        self.as_predefined().map(|predefined| DATATYPES[predefined as usize])
    }

    #[inline(always)]
    fn find(handle: MPI_Datatype) -> Option<&'static Self> {
        common_datatype(handle).or_else(|| find_other(handle))
    }

    fn into_handle(self) -> Result<MPI_Datatype> {
        // A type that cannot be freed keeps its first handle, even if two threads ask at once.
        static UNNAMED: Mutex<()> = Mutex::new(());
        let _guard = self.is_unnamed_predefined().then(|| lock(&UNNAMED));
        if let Some(handle) = live_handle(&self) {
            return Ok(handle);
        }
        let handle = Self::table().insert(self)?;
        Self::table().get(handle.into()).inspect(|stored| stored.word().store(handle, Relaxed));
        Ok(Handle::from_bits(handle))
    }
}

/// The handle that the program has for this type or a clone of it, unless it has freed that.
fn live_handle(datatype: &Datatype) -> Option<MPI_Datatype> {
    datatype.predefined_handle().or_else(|| {
        let handle = datatype.word().load(Relaxed);
        (Datatype::table().get(handle.into()) == Some(datatype)).then(|| Handle::from_bits(handle))
    })
}

/// Takes back a handle that the program will not use again.
pub fn withdraw_datatype(handle: MPI_Datatype) {
    // SAFETY: nothing refers to the object any more.
    unsafe { Datatype::table().remove(handle.bits() as u32) };
}

/// Lends `callback` a handle for `datatype`: the program's own, or a temporary one if the program
/// freed the type while an operation was using it.
pub fn with_handle(datatype: &Datatype, callback: impl FnOnce(MPI_Datatype)) {
    if let Some(handle) = live_handle(datatype) {
        return callback(handle);
    }
    let temporary =
        Datatype::table().insert(datatype.clone()).map_or(Handle::NULL, Handle::from_bits);
    callback(temporary);
    withdraw_datatype(temporary);
}
