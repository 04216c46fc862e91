//! Reading a setting, and telling the user what was meant by a wrong one.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::{Mutex, MutexGuard};

use super::settings::{OTHER_VARIABLES, SETTINGS};
use crate::mutex::lock;
use crate::{Error, ErrorClass, Result};

const PREFIX: &str = "TUTTI_";
/// What environment modules and build scripts like to set for an installed package.
const PLACES: [&str; 5] =
    ["TUTTI_DIR", "TUTTI_HOME", "TUTTI_PREFIX", "TUTTI_ROOT", "TUTTI_VERSION"];

/// An environment variable that the library reads when it starts.
pub struct Setting {
    /// The variable.
    pub name: &'static str,
    /// The value that holds when it is unset or empty.
    pub default: &'static str,
    /// What it may be set to.
    pub values: Values,
    /// What it does.
    pub meaning: &'static str,
}

/// What a setting may be set to. It displays as Markdown.
#[derive(Clone, Copy)]
pub enum Values {
    /// One of these words.
    OneOf(&'static [&'static str]),
    /// A number of this unit.
    Number(&'static str),
    /// Text, as described.
    Text(&'static str),
}

impl Display for Values {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneOf([others @ .., last]) => {
                write!(formatter, "`{}` or `{last}`", others.join("`, `"))
            }
            Self::OneOf([]) => formatter.write_str("unset"),
            Self::Number(unit) => write!(formatter, "a number of {unit}"),
            Self::Text(description) => formatter.write_str(description),
        }
    }
}

/// The values that the program has chosen, or that the library has started with.
fn chosen() -> MutexGuard<'static, BTreeMap<&'static str, String>> {
    static CHOSEN: Mutex<BTreeMap<&str, String>> = Mutex::new(BTreeMap::new());
    lock(&CHOSEN)
}

impl Setting {
    /// The value that holds in this process, or will once MPI starts.
    pub fn value(&self) -> String {
        let from_environment =
            || std::env::var_os(self.name).unwrap_or_default().to_string_lossy().into_owned();
        let text = chosen().get(self.name).cloned().unwrap_or_else(from_environment);
        Some(text.trim())
            .filter(|text| !text.is_empty())
            .unwrap_or(self.default)
            .to_ascii_lowercase()
    }

    /// Overrides the environment. It fails once MPI has started; [`init`](crate::init) checks the
    /// value.
    pub fn set(&self, value: &str) -> Result<()> {
        if crate::launcher::place_in_job().is_some() {
            let cause = format_args!("{} cannot be changed once MPI has started", self.name);
            return Err(Error::new(ErrorClass::Other, cause));
        }
        chosen().insert(self.name, value.into());
        Ok(())
    }

    pub(crate) fn read<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.value();
        let value = parse(&text).ok_or_else(|| self.refusal(&text))?;
        chosen().insert(self.name, text);
        Ok(value)
    }

    fn refusal(&self, text: &str) -> Error {
        let Self { name, values, .. } = self;
        let words = if let Values::OneOf(words) = values { *words } else { &[] };
        let hint = nearest(text, words.iter().copied());
        let hint = hint.map(|word| format!("; the nearest is `{word}`")).unwrap_or_default();
        Error::new(ErrorClass::Arg, format_args!("{name} is {text:?}, but must be {values}{hint}"))
    }
}

fn nearest<'a>(typed: &str, words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |word: &str| strsim::normalized_damerau_levenshtein(typed, word);
    words.max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

/// A remark on each variable in the environment that starts like a setting, but is none.
pub fn misspelled_variables() -> Vec<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter_map(|name| remark_on(&name)).collect()
}

fn remark_on(name: &str) -> Option<String> {
    let known =
        || SETTINGS.iter().map(|setting| setting.name).chain(OTHER_VARIABLES.iter().copied());
    if !name.get(..PREFIX.len())?.eq_ignore_ascii_case(PREFIX)
        || known().chain(PLACES).any(|known| known == name)
    {
        return None;
    }
    let rest = name[PREFIX.len()..].to_ascii_uppercase();
    let meant = nearest(&rest, known().map(|known| &known[PREFIX.len()..]))?;
    Some(format!("{name} is not a setting, and has no effect; the nearest is {PREFIX}{meant}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_name_is_told_the_nearest() {
        for (typed, meant) in [
            ("TUTTI_TRANPSORT", "TUTTI_TRANSPORT"),
            ("tutti_transport", "TUTTI_TRANSPORT"),
            ("TUTTI_TCP_PORT", "TUTTI_TCP_PORTS"),
            ("TUTTI_TCP_IFACE", "TUTTI_TCP_INTERFACES"),
            ("TUTTI_SINGLECOPY", "TUTTI_SINGLE_COPY"),
        ] {
            let remark = remark_on(typed).unwrap();
            assert!(remark.starts_with(typed) && remark.ends_with(meant), "{remark}");
        }
        for fine in ["TUTTI_TRANSPORT", "TUTTI_CC", "PATH", "TUTTI", "TUTTIé"] {
            assert_eq!(remark_on(fine), None);
        }
    }

    #[test]
    fn a_wrong_value_is_told_the_nearest() {
        let message = SETTINGS[0].refusal("tpc").to_string();
        assert!(message.starts_with("TUTTI_TRANSPORT is \"tpc\", but must be `auto`, `shm`"));
        assert!(message.ends_with("; the nearest is `tcp`"), "{message}");
    }
}
