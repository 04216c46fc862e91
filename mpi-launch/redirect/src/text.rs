//! Text without a heap.

use core::ffi::CStr;
use core::fmt;

/// A C string that can grow to the length of a path.
pub struct Text {
    bytes: [u8; 4096],
    length: usize,
}

impl Text {
    pub const EMPTY: Self = Self { bytes: [0; _], length: 0 };

    pub fn clear(&mut self) {
        self.length = 0;
    }

    /// Fails if `more` does not fit.
    pub fn push(&mut self, more: impl AsRef<[u8]>) -> Option<&mut Self> {
        let (more, start) = (more.as_ref(), self.length);
        let (terminator, room) =
            self.bytes.get_mut(start..=start + more.len())?.split_last_mut()?;
        room.copy_from_slice(more);
        *terminator = 0;
        self.length += more.len();
        Some(self)
    }

    pub fn as_c_str(&self) -> Option<&CStr> {
        CStr::from_bytes_until_nul(&self.bytes).ok()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text).map(drop).ok_or(fmt::Error)
    }
}

/// The folder, with its last slash, and the file's name.
pub fn split_path(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1))
}

pub fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}
