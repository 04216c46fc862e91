//! The command line and the environment, each of which a new process gets as one string.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf, Prefix};
use std::{env, io, iter};

use super::{text, wide};

const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;

/// Text in the form that a new program receives it.
pub struct Word(pub(super) OsString);

impl Word {
    pub fn new(text: impl AsRef<OsStr>) -> io::Result<Self> {
        if text.as_ref().as_encoded_bytes().contains(&0) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "a word holds a null"));
        }
        Ok(Self(text.as_ref().into()))
    }
}

/// The line that the C library splits into exactly these words.
pub fn line(words: &[Word]) -> Vec<u16> {
    let mut line = Vec::new();
    for (index, Word(word)) in words.iter().enumerate() {
        // Some programs expand patterns that are not quoted.
        let is_special = |byte: &u8| *byte <= b' ' || b"\"*?[{'".contains(byte);
        let quote =
            (word.is_empty() || word.as_encoded_bytes().iter().any(is_special)).then_some(QUOTE);
        line.extend((index > 0).then_some(u16::from(b' ')).into_iter().chain(quote));
        // Backslashes count by pairs only before a quote, and never in the program's name.
        let mut backslashes = 0;
        for unit in word.encode_wide() {
            if unit == QUOTE {
                line.extend(iter::repeat_n(BACKSLASH, backslashes + 1));
            }
            backslashes = if unit == BACKSLASH && index > 0 { backslashes + 1 } else { 0 };
            line.push(unit);
        }
        line.extend(
            quote.into_iter().flat_map(|it| iter::repeat_n(BACKSLASH, backslashes).chain([it])),
        );
    }
    line.push(0);
    line
}

/// The block that holds these `NAME=value` pairs, sorted, and what every rank needs.
pub fn environment<'a>(pairs: impl Iterator<Item = &'a Word>) -> io::Result<Vec<u16>> {
    let mut variables = BTreeMap::new();
    // Sockets do not work without it.
    variables.extend(env::var_os("SYSTEMROOT").map(|root| (OsString::from("SYSTEMROOT"), root)));
    for Word(pair) in pairs {
        let bytes = pair.as_encoded_bytes();
        // The variables for the folders of drives have names such as `=C:`.
        if let Some(end) = bytes.iter().skip(1).position(|&byte| byte == b'=') {
            variables.insert(text(&bytes[..=end]).to_ascii_uppercase(), text(&bytes[end + 2..]));
        }
    }
    // Our DLLs lie beside us, and a program has no other way to say where its own are.
    let ours = env::current_exe()?.parent().map(Path::to_owned);
    let mut path = env::join_paths(ours).map_err(io::Error::other)?;
    variables.get(OsStr::new("PATH")).inspect(|theirs| path.extend([OsStr::new(";"), theirs]));
    variables.insert("PATH".into(), path);
    let pair = |(name, value): (OsString, OsString)| wide([name, value].join("=".as_ref()));
    Ok(variables.into_iter().flat_map(pair).chain([0]).collect())
}

/// A path without the `\\?\` that `canonicalize` gives it, and that many programs cannot work in.
pub fn plain(path: &Path) -> PathBuf {
    let bytes = path.as_os_str().as_encoded_bytes();
    match path.components().next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::VerbatimDisk(_) => text(&bytes[4..]).into(),
            Prefix::VerbatimUNC(..) => text(&[br"\", &bytes[7..]].concat()).into(),
            _ => path.into(),
        },
        _ => path.into(),
    }
}
