//! The `TUTTI_*` variables.

use super::setting::{Setting, Values};
use crate::Result;
use crate::engine::SingleCopy;
use crate::transport::tcp::Choices;

const TRANSPORT: Setting = Setting {
    name: "TUTTI_TRANSPORT",
    default: "auto",
    values: Values::OneOf(&["auto", "shm", "tcp", "verbs"]),
    meaning: "The transport for all ranks of the job; `auto` takes shared memory within a host, and between hosts verbs where it works, or else TCP",
};
const SINGLE_COPY: Setting = Setting {
    name: "TUTTI_SINGLE_COPY",
    default: "auto",
    values: Values::OneOf(&["auto", "always", "never"]),
    meaning: "Whether long messages are copied straight between the two buffers; `auto` does so where it proves faster",
};
const UNEXPECTED_LIMIT: Setting = Setting {
    name: "TUTTI_UNEXPECTED_LIMIT",
    default: "128",
    values: Values::Number("MiB"),
    meaning: "The memory for messages that arrive before their receives, beyond which senders are held back",
};

const TCP_INTERFACES: Setting = Setting {
    name: "TUTTI_TCP_INTERFACES",
    default: "auto",
    values: Values::Text("`auto`, or names and subnets such as `ib0,10.1.0.0/16`"),
    meaning: "The interfaces whose addresses other hosts are given, best first",
};
const TCP_PORTS: Setting = Setting {
    name: "TUTTI_TCP_PORTS",
    default: "auto",
    values: Values::Text("`auto`, or a range such as `50000-50127`"),
    meaning: "The ports to listen on; each rank of a host takes one",
};
const VERBS_PORT: Setting = Setting {
    name: "TUTTI_VERBS_PORT",
    default: "auto",
    values: Values::Text("`auto`, or `DEVICE[:PORT[:GID INDEX]]` such as `mlx5_0:1`"),
    meaning: "The InfiniBand or RoCE port; `auto` takes the fastest that is active",
};

const CHECK: Setting = Setting {
    name: "TUTTI_CHECK",
    default: "off",
    values: Values::OneOf(&["off", "on"]),
    meaning: "Whether collectives and messages are checked in full, as by `mpiexec --check`",
};

/// Every setting.
pub const SETTINGS: &[Setting] =
    &[TRANSPORT, SINGLE_COPY, UNEXPECTED_LIMIT, TCP_INTERFACES, TCP_PORTS, VERBS_PORT, CHECK];

/// The variables that other parts of Tutti read, or set for the ranks.
pub const OTHER_VARIABLES: &[&str] = &[
    "TUTTI_CC",
    "TUTTI_CXX",
    "TUTTI_F77",
    "TUTTI_FC",
    "TUTTI_MPIEXEC",
    "TUTTI_NAME_FOLDER",
    "TUTTI_REDIRECT",
    super::PARENT_SEGMENT_VARIABLE,
    mpi_launch::insight::PROFILE_VARIABLE,
];

/// How the ranks of a job reach each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    Auto,
    Shm,
    Tcp,
    Verbs,
}

pub struct Settings {
    pub transport: Transport,
    pub tcp: Choices,
    /// Empty for the best.
    pub verbs_port: String,
    /// `None` leaves it to the library.
    pub single_copy: Option<SingleCopy>,
    /// In bytes.
    pub unexpected_limit: usize,
    pub checks: bool,
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        Ok(Self {
            transport: TRANSPORT.read(|text| match text {
                "auto" => Some(Transport::Auto),
                "shm" => Some(Transport::Shm),
                "tcp" => Some(Transport::Tcp),
                "verbs" => Some(Transport::Verbs),
                _ => None,
            })?,
            tcp: Choices {
                interfaces: TCP_INTERFACES.read(|text| {
                    let entries =
                        text.split([',', ' ']).filter(|entry| !matches!(*entry, "" | "auto"));
                    Some(entries.map(str::to_owned).collect())
                })?,
                ports: TCP_PORTS.read(|text| {
                    if text == "auto" {
                        return Some(None);
                    }
                    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
                    let ports = first.trim().parse().ok()?..=last.trim().parse().ok()?;
                    (*ports.start() > 0 && !ports.is_empty()).then_some(Some(ports))
                })?,
            },
            verbs_port: VERBS_PORT.read(|text| {
                let numbers = text.split(':').skip(1).map(|number| number.parse::<u8>().ok());
                let is_valid = numbers.collect::<Option<Vec<_>>>()?.len() <= 2;
                is_valid.then(|| if text == "auto" { String::new() } else { text.to_owned() })
            })?,
            single_copy: SINGLE_COPY.read(|text| match text {
                "auto" => Some(None),
                "always" => Some(Some(SingleCopy::Always)),
                "never" => Some(Some(SingleCopy::Never)),
                _ => None,
            })?,
            checks: CHECK.read(|text| match text {
                "on" | "1" => Some(true),
                "off" | "0" => Some(false),
                _ => None,
            })?,
            unexpected_limit: UNEXPECTED_LIMIT
                .read(|text| text.parse::<usize>().ok()?.checked_mul(1 << 20))?,
        })
    }
}

#[cfg(test)]
#[test]
fn the_manual_lists_every_setting() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md"))
            .unwrap();
    for Setting { name, default, values, meaning } in SETTINGS {
        let row = format!("| `{name}` | `{default}` | {values} | {meaning} |");
        assert!(manual.contains(&row), "docs/settings.md lacks:\n{row}");
    }
}
