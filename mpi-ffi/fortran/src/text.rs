//! Strings, which Fortran pads with blanks. Their lengths follow the other arguments.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::slice;

use crate::argument::{Argument, Pointer};
use crate::constants::MPI_MAX_LIBRARY_VERSION_STRING;
use crate::library::MPIR_Fortran_is_root;
use crate::sentinels::Sentinels;

unsafe fn bytes<'a>(Argument(address): Argument, length: usize) -> &'a [u8] {
    if length == 0 { &[] } else { slice::from_raw_parts(address.cast(), length) }
}

/// A string for C.
pub struct Text(Vec<u8>);

impl Text {
    /// Without the blanks at its end.
    pub unsafe fn new(text: Argument, length: usize) -> Self {
        let text = bytes(text, length);
        let end = text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
        Self([&text[..end], &[0]].concat())
    }

    /// Without the blanks at either end.
    pub unsafe fn stripped(text: Argument, length: usize) -> Self {
        let Self(mut text) = Self::new(text, length);
        text.drain(..text.iter().take_while(|&&byte| byte == b' ').count());
        Self(text)
    }

    /// The C string.
    pub fn address(&self) -> Pointer {
        self.0.as_ptr().cast_mut().cast()
    }
}

impl Argument {
    /// The room that the program claims for a string, but no more than the string's `length`.
    pub unsafe fn room(self, length: usize) -> c_int {
        self.get::<c_int>().min(length.min(c_int::MAX as usize - 1) as c_int)
    }
}

/// A string that C may fill. If it does, the Fortran variable gets it when this is dropped.
pub struct TextOut {
    variable: Argument,
    length: usize,
    /// It has no terminator until C has filled it.
    text: Vec<u8>,
    /// The Fortran argument that says how much room there is, and is told how much is needed.
    measure: Option<Argument>,
    offered: c_int,
    needed: c_int,
}

impl TextOut {
    /// Has room for whatever a C procedure gives.
    pub unsafe fn new(variable: Argument, length: usize) -> Self {
        let text = vec![b' '; length.max(MPI_MAX_LIBRARY_VERSION_STRING as usize) + 1];
        Self { variable, length, text, measure: None, offered: 0, needed: 0 }
    }

    /// Where C puts the string.
    pub fn address(&mut self) -> Pointer {
        self.text.as_mut_ptr().cast()
    }

    /// C's form of a length that goes in and out. Only C counts the terminator.
    pub unsafe fn measure(&mut self, measure: Argument) -> Pointer {
        let room = measure.room(self.length);
        self.offered = room + c_int::from(room > 0);
        (self.measure, self.needed) = (Some(measure), self.offered);
        (&raw mut self.needed).cast()
    }
}

impl Drop for TextOut {
    fn drop(&mut self) {
        let end = self.text.iter().position(|&byte| byte == 0);
        if let Some(end) = end {
            self.text[end..].fill(b' ');
            unsafe { self.variable.0.cast::<u8>().copy_from(self.text.as_ptr(), self.length) };
        }
        if let Some(measure) = self.measure.filter(|_| end.is_some() || self.needed != self.offered)
        {
            unsafe { measure.set(self.needed - 1) };
        }
    }
}

fn array_or_null(addresses: &[Pointer]) -> Pointer {
    if addresses.is_empty() { null_mut() } else { addresses.as_ptr().cast_mut().cast() }
}

/// A list of strings for a spawn. Only the root's is read, since the others' may be anything.
#[derive(Default)]
pub struct Words {
    _texts: Vec<Text>,
    /// It ends with null, unless the list itself is to be null.
    addresses: Vec<Pointer>,
}

impl Words {
    fn new(texts: Vec<Text>) -> Self {
        let addresses = texts.iter().map(Text::address).chain([null_mut()]).collect();
        Self { _texts: texts, addresses }
    }

    /// How many of the spawn's `count` programs this process describes.
    pub unsafe fn programs(count: c_int, root: Argument, comm: Argument) -> usize {
        if MPIR_Fortran_is_root(comm.get(), root.get()) { count.max(0) as usize } else { 0 }
    }

    unsafe fn word(list: Argument, length: usize, index: usize) -> Text {
        Text::stripped(Argument(list.0.byte_add(index * length)), length)
    }

    /// A command for each program.
    pub unsafe fn commands(list: Argument, length: usize, programs: usize) -> Self {
        Self::new((0..programs).map(|index| Self::word(list, length, index)).collect())
    }

    /// The C array.
    pub fn address(&self) -> Pointer {
        array_or_null(&self.addresses)
    }
}

/// The arguments of each program of a spawn: the rows of an array, each up to a blank entry.
pub struct ArgumentLists {
    _lists: Vec<Words>,
    addresses: Vec<Pointer>,
}

impl ArgumentLists {
    /// Reads the rows of `programs` programs.
    pub unsafe fn new(form: Sentinels, array: Argument, length: usize, programs: usize) -> Self {
        let list = |row| {
            if form.is_no_argv(array) {
                return Words::default();
            }
            let words = (row..).step_by(programs).map(|index| Words::word(array, length, index));
            Words::new(words.take_while(|word| word.0 != [0]).collect())
        };
        let lists: Vec<_> = (0..programs).map(list).collect();
        Self { addresses: lists.iter().map(Words::address).collect(), _lists: lists }
    }

    /// C's `array_of_argv`.
    pub fn address(&self) -> Pointer {
        array_or_null(&self.addresses)
    }

    /// C's `argv`, for one program.
    pub fn first(&self) -> Pointer {
        self.addresses.first().copied().unwrap_or_default()
    }
}
