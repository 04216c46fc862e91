//! The PMI-1 wire format: lines of `name=value` fields, the first of them `cmd`.

use std::fmt::Write;
use std::str::FromStr;

use crate::{Error, Result};

/// The longest line, without its newline.
pub const MAX_LINE: usize = 4096;
/// The longest key, counting a C terminator as the protocol does.
pub const MAX_KEY: usize = 64;
/// The longest value, counted in the same way.
pub const MAX_VALUE: usize = 1024;

/// The most bytes that fit a line even if every one is escaped.
pub const MAX_TEXT: usize = (MAX_LINE - 64) / 3;
/// The start of the line that comes with a rank's bell, and that its relay keeps for itself.
/// The bell's offset and the sender's process id follow.
pub const BELL_REQUEST: &str = "cmd=tutti_bell ";
/// The command of a line that holds some bytes of the next other one.
pub const PART: &str = "tutti_part";

/// Lines that carry `bytes`, from after the first `cmd=` to after that of the line to follow.
pub fn in_parts(bytes: &[u8]) -> String {
    bytes.chunks(MAX_TEXT).map(|part| format!("{PART} bytes={}\ncmd=", escape(part))).collect()
}

/// Cuts a byte stream into lines of bounded length.
#[derive(Debug, Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    /// Adds bytes from the stream.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// The next message, once its line is complete.
    pub fn message(&mut self) -> Result<Option<Message>> {
        match self.0.iter().take(MAX_LINE + 1).position(|&byte| byte == b'\n') {
            Some(end) => {
                let line = String::from_utf8_lossy(&self.0[..end]).into_owned();
                self.0.drain(..=end);
                Message::parse(line).map(Some)
            }
            None if self.0.len() > MAX_LINE => {
                Err(Error::Protocol(format!("a PMI message is longer than {MAX_LINE} bytes")))
            }
            None => Ok(None),
        }
    }
}

/// One request or reply.
#[derive(Clone, Debug)]
pub struct Message(String);

impl Message {
    fn parse(line: String) -> Result<Self> {
        let message = Self(line);
        if message.command().is_empty() {
            Err(message.fault("has no command"))
        } else {
            Ok(message)
        }
    }

    /// What is asked or answered.
    pub fn command(&self) -> &str {
        // Spawn requests, which span lines, say `mcmd`.
        self.field("cmd").or_else(|| self.field("mcmd")).unwrap_or_default()
    }

    /// The value of field `name`, if the message has it.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.0.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
    }

    /// The value of a field that the message must have.
    pub fn require<T: FromStr>(&self, name: &str) -> Result<T> {
        let value = self.field(name).and_then(|text| text.parse().ok());
        value.ok_or_else(|| self.fault(&format!("has no valid '{name}'")))
    }

    /// What a [`PART`] holds.
    pub fn bytes(&self) -> Vec<u8> {
        unescape_bytes(self.field("bytes").unwrap_or_default())
    }

    /// Whether a reply reports success. Hydra leaves `rc` out of some.
    pub fn succeeded(&self) -> bool {
        self.field("rc").is_none_or(|code| code == "0")
    }

    /// This reply, or the `refusal` with the reason that our launcher gives in it.
    pub fn accepted(self, refusal: fn(String) -> Error) -> Result<Self> {
        if self.succeeded() {
            return Ok(self);
        }
        Err(refusal(unescape(self.field("msg").unwrap_or_default())))
    }

    /// An error that quotes the start of this message.
    pub fn fault(&self, problem: &str) -> Error {
        let start = &self.0[..self.0.char_indices().nth(100).map_or(self.0.len(), |(at, _)| at)];
        Error::Protocol(format!("the PMI message {start:?} {problem}"))
    }
}

/// Writes as `%XX` each byte that some launcher's parser treats specially.
pub fn escape(text: impl AsRef<[u8]>) -> String {
    let mut escaped = String::with_capacity(text.as_ref().len());
    for &byte in text.as_ref() {
        if byte.is_ascii_graphic() && !b"%=;\\".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}

/// `text` as it goes on the wire, where `limit` counts a terminator too.
pub fn bounded(what: &str, text: &str, limit: usize) -> Result<String> {
    let escaped = escape(text);
    if (1..limit).contains(&escaped.len()) {
        return Ok(escaped);
    }
    let (length, most) = (escaped.len(), limit.saturating_sub(1));
    Err(Error::Limit(format!("a PMI {what} has {length} bytes, but must have 1 to {most}")))
}

/// Undoes [`escape`] of a text.
pub fn unescape(text: &str) -> String {
    String::from_utf8_lossy(&unescape_bytes(text)).into_owned()
}

/// Undoes [`escape`]. A `%` without two hexadecimal digits stands for itself.
pub fn unescape_bytes(text: &str) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text.as_bytes());
    while let [first, tail @ ..] = rest {
        rest = tail;
        if let (b'%', [high, low, after @ ..]) = (first, tail)
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            bytes.push((high * 16 + low) as u8);
            rest = after;
        } else {
            bytes.push(*first);
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn fields_survive_any_cutting(
            messages in vec(btree_map("[a-b_]{1,4}", "(?s).{0,20}", 0..5), 1..4),
            piece in 1..50usize,
        ) {
            let mut stream = String::new();
            for fields in &messages {
                stream += "cmd=put";
                stream.extend(fields.iter().map(|(name, text)| format!(" {name}={}", escape(text))));
                stream += "\n";
            }
            let (mut lines, mut parsed) = (Lines::default(), Vec::new());
            for bytes in stream.as_bytes().chunks(piece) {
                lines.extend(bytes);
                parsed.extend(std::iter::from_fn(|| lines.message().unwrap()));
            }
            prop_assert_eq!(parsed.len(), messages.len());
            for (message, fields) in parsed.iter().zip(&messages) {
                prop_assert_eq!(message.command(), "put");
                for (name, text) in fields {
                    prop_assert_eq!(&unescape(message.field(name).unwrap()), text);
                }
            }
        }

        #[test]
        fn each_line_of_noise_gets_one_verdict(noise in vec(prop_oneof![any::<u8>(), Just(b'\n')], 0..300)) {
            let mut lines = Lines::default();
            lines.extend(&noise);
            let verdicts = std::iter::from_fn(|| lines.message().transpose()).count();
            prop_assert_eq!(verdicts, noise.iter().filter(|&&byte| byte == b'\n').count());
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut lines = Lines::default();
        lines.extend(&[b'x'; MAX_LINE]);
        assert!(lines.message().unwrap().is_none());
        lines.extend(b"x\n");
        assert!(lines.message().unwrap_err().to_string().contains("longer than 4096"));
    }

    #[test]
    fn a_stray_percent_sign_is_text() {
        assert_eq!(unescape("5% %zz %4"), "5% %zz %4");
    }
}
