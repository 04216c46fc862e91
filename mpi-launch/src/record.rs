//! Values as bytes, for what passes between our own processes.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::os;

/// A value that can be written as bytes and read back.
pub trait Record: Sized {
    fn write(&self, bytes: &mut Vec<u8>);

    /// Takes a value from the front of `bytes`. It takes at least one byte, and allocates in
    /// proportion to what it takes.
    fn read(bytes: &mut &[u8]) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    /// The value that is all of `bytes`.
    #[cfg(feature = "launcher")]
    fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        Self::read(&mut bytes).filter(|_| bytes.is_empty())
    }
}

/// Makes a struct a [`Record`] of the fields named, which must be all of them.
macro_rules! record {
    ($name:ident: $($field:ident),+) => {
        impl $crate::record::Record for $name {
            fn write(&self, bytes: &mut Vec<u8>) {
                $($crate::record::Record::write(&self.$field, bytes);)+
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::record::Record::read(bytes)?),+ })
            }
        }
    };
}
pub(crate) use record;

impl Record for u32 {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.to_le_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
    }
}

impl Record for u64 {
    fn write(&self, bytes: &mut Vec<u8>) {
        (*self as u32, (self >> 32) as u32).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        <(u32, u32)>::read(bytes).map(|(low, high)| Self::from(high) << 32 | Self::from(low))
    }
}

impl Record for bool {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.push((*self).into());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(*bytes.split_off_first()? != 0)
    }
}

impl Record for OsString {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.len() as u32).write(bytes);
        bytes.extend(self.as_encoded_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let length = u32::read(bytes)? as usize;
        bytes.split_off(..length).map(os::text)
    }
}

impl Record for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        OsString::from(self).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        OsString::read(bytes)?.into_string().ok()
    }
}

impl Record for PathBuf {
    fn write(&self, bytes: &mut Vec<u8>) {
        OsString::from(self).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        OsString::read(bytes).map(Self::from)
    }
}

impl<T: Record> Record for Option<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.is_some().write(bytes);
        self.iter().for_each(|value| value.write(bytes));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        if bool::read(bytes)? { T::read(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Record> Record for Vec<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.len() as u32).write(bytes);
        self.iter().for_each(|value| value.write(bytes));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        (0..u32::read(bytes)?).map(|_| T::read(bytes)).collect()
    }
}

impl<A: Record, B: Record> Record for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}
