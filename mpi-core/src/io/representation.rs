//! How values are stored in a file: as in memory, in external32, or as the program defines.

use std::collections::{BTreeMap, HashMap};
use std::ptr;
use std::sync::{Arc, Mutex};

use super::lock;
use crate::datatype::Constructor;
use crate::{Datatype, Error, ErrorClass, Predefined, Result};

/// A program's own representation. Its functions take the first `items` basic values of
/// consecutive elements of `datatype` at `memory`, which lie side by side in `stored`.
pub trait Conversion: Send + Sync + 'static {
    /// The bytes that one value takes in a file.
    fn extent(&self, basic: Predefined) -> Result<usize>;

    /// The bytes that the first `items` values of consecutive elements take in a file.
    fn size_of_items(&self, datatype: &Datatype, items: usize) -> Result<usize> {
        let walk = |mut left: usize| -> Result<(usize, usize)> {
            let (wanted, mut size) = (left, 0);
            for run in datatype.runs(usize::from(left > 0))? {
                size += left.min(run.count) * self.extent(run.basic)?;
                left -= left.min(run.count);
            }
            Ok((wanted - left, size))
        };
        let (each @ 1.., size) = walk(items)? else { return Ok(0) };
        Ok(items / each * size + walk(items % each)?.1)
    }

    /// Fills `stored`. Returns false if the values are to be stored as they are.
    ///
    /// # Safety
    /// The values are readable.
    unsafe fn encode(
        &self,
        memory: *const u8,
        datatype: &Datatype,
        items: usize,
        stored: &mut [u8],
    ) -> Result<bool>;

    /// Sets the values. Returns false if they are to be taken as they are.
    ///
    /// # Safety
    /// The values are writable.
    unsafe fn decode(
        &self,
        memory: *mut u8,
        datatype: &Datatype,
        items: usize,
        stored: &mut [u8],
    ) -> Result<bool>;
}

struct External32;

impl Conversion for External32 {
    fn extent(&self, basic: Predefined) -> Result<usize> {
        Ok(basic.datatype().external_size(1)?)
    }

    unsafe fn encode(
        &self,
        memory: *const u8,
        datatype: &Datatype,
        _: usize,
        stored: &mut [u8],
    ) -> Result<bool> {
        let count = stored.len() / datatype.external_size(1)?;
        // SAFETY: the caller's promise. Only whole elements are written.
        unsafe { datatype.pack_external_raw(count, memory, stored) }?;
        Ok(true)
    }

    unsafe fn decode(
        &self,
        memory: *mut u8,
        datatype: &Datatype,
        _: usize,
        stored: &mut [u8],
    ) -> Result<bool> {
        let whole = stored.len() / datatype.external_size(1)?;
        // SAFETY: the caller's promise.
        let mut done = unsafe { datatype.unpack_external_raw(whole, stored, memory) }?;
        // The file may have ended within an element.
        let origin = memory.wrapping_offset(datatype.extent().wrapping_mul(whole as isize));
        for run in datatype.runs(1)? {
            if done == stored.len() {
                break;
            }
            let count = run.count.min((stored.len() - done) / self.extent(run.basic)?);
            let to = origin.wrapping_offset(run.offset);
            // SAFETY: these are among the values.
            done +=
                unsafe { run.basic.datatype().unpack_external_raw(count, &stored[done..], to) }?;
        }
        Ok(true)
    }
}

/// A way to store values, by its name.
#[derive(Clone)]
pub struct Representation(Option<Arc<(String, Arc<dyn Conversion>)>>);

static REGISTERED: Mutex<BTreeMap<String, Arc<dyn Conversion>>> = Mutex::new(BTreeMap::new());

/// A prefix of some elements.
#[derive(Default)]
pub(super) struct Prefix {
    pub items: usize,
    pub in_memory: usize,
    pub in_file: usize,
}

impl Representation {
    pub(super) const NATIVE: Self = Self(None);
    /// The longest name, in bytes.
    pub const MAX_NAME: usize = 127;

    /// Defines a representation for this process.
    pub fn register(name: &str, conversion: impl Conversion) -> Result<()> {
        if name.is_empty() || name.len() > Self::MAX_NAME {
            let problem =
                format_args!("a data representation's name has 1 to {} bytes", Self::MAX_NAME);
            return Err(Error::new(ErrorClass::Arg, problem));
        }
        let mut registered = lock(&REGISTERED);
        if Self::predefined(name).is_some() || registered.contains_key(name) {
            let problem = format_args!("the data representation {name:?} is already defined");
            return Err(Error::new(ErrorClass::DupDatarep, problem));
        }
        registered.insert(name.to_owned(), Arc::new(conversion));
        Ok(())
    }

    fn converting(name: &str, conversion: Arc<dyn Conversion>) -> Self {
        Self(Some(Arc::new((name.to_owned(), conversion))))
    }

    fn predefined(name: &str) -> Option<Self> {
        match name.to_lowercase().as_str() {
            "native" => Some(Self::NATIVE),
            name @ ("external32" | "internal") => {
                Some(Self::converting(name, Arc::new(External32)))
            }
            _ => None,
        }
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        let registered = || Some(Self::converting(name, lock(&REGISTERED).get(name)?.clone()));
        Self::predefined(name).or_else(registered).ok_or_else(|| {
            let problem = format_args!("there is no data representation {name:?}");
            Error::new(ErrorClass::UnsupportedDatarep, problem)
        })
    }

    /// What views call it.
    pub fn name(&self) -> &str {
        self.0.as_ref().map_or("native", |named| &named.0)
    }

    /// `None` if values are stored as they lie in memory.
    pub(super) fn conversion(&self) -> Option<&dyn Conversion> {
        self.0.as_ref().map(|named| &*named.1)
    }

    /// A committed type as it lies in a file. Displacements that count elements are scaled with
    /// them, and those in bytes are kept.
    pub(super) fn in_file(&self, datatype: &Datatype) -> Result<Datatype> {
        let Some(conversion) = self.conversion() else { return Ok(datatype.commit().clone()) };
        let key = |datatype: &Datatype| ptr::from_ref(datatype.constructor());
        // Innermost types first, each once, and without recursion: nesting has no limit.
        let (mut made, mut pending) = (HashMap::<_, Datatype>::new(), vec![(datatype, 0)]);
        while let Some((datatype, visited)) = pending.pop() {
            match datatype.constructor().elements().get(visited) {
                _ if made.contains_key(&key(datatype)) => {}
                Some(element) => pending.extend([(datatype, visited + 1), (element, 0)]),
                None => {
                    let stored = restate(datatype, conversion, |part| made[&key(part)].clone())?;
                    made.insert(key(datatype), stored);
                }
            }
        }
        Ok(made[&key(datatype)].commit().clone())
    }
}

fn checked_extent(conversion: &dyn Conversion, basic: Predefined) -> Result<usize> {
    let extent = conversion.extent(basic)?;
    if !(1..=u32::MAX as usize).contains(&extent) {
        let problem = format_args!("the data representation gives {} {extent} bytes", basic.name());
        return Err(Error::new(ErrorClass::Conversion, problem));
    }
    Ok(extent)
}

/// The same constructor on the stored forms of its elements.
fn restate(
    datatype: &Datatype,
    conversion: &dyn Conversion,
    stored: impl Fn(&Datatype) -> Datatype,
) -> Result<Datatype> {
    let mut constructor = datatype.constructor().clone();
    constructor.elements_mut().iter_mut().for_each(|element| *element = stored(element));
    if constructor.elements().is_empty() {
        let sizes = datatype.runs(1)?.map(|run| checked_extent(conversion, run.basic));
        let count = sizes.sum::<Result<_>>()?;
        constructor = Constructor::Contiguous { count, element: Predefined::Byte.into() };
    }
    Ok(Datatype::new(constructor)?)
}

impl Prefix {
    /// The whole values in the first `len` stored bytes of elements that take `each` of those.
    pub fn of(
        conversion: &dyn Conversion,
        datatype: &Datatype,
        each: usize,
        len: usize,
    ) -> Result<Self> {
        let whole = len / each;
        let mut prefix =
            Self { items: 0, in_memory: whole * datatype.size(), in_file: whole * each };
        for run in datatype.runs(usize::from(prefix.in_file < len))? {
            let extent = checked_extent(conversion, run.basic)?;
            let count = run.count.min((len - prefix.in_file) / extent);
            prefix.in_memory += count * run.basic.size();
            prefix.in_file += count * extent;
            if count < run.count {
                break;
            }
        }
        prefix.items = datatype.basic_elements_in(prefix.in_memory).expect("they are whole");
        Ok(prefix)
    }
}
