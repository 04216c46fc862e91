//! Writes `mpi.h` from the library's own tables of constants, and the prototypes that
//! `#[procedure]` leaves in its object code.

use anyhow::{Context, Result, ensure};

use crate::abi::Abi;

/// The MPICH release whose ABI `libmpi.so.12` has, as `mpich/types.h.in` also states.
pub const MPICH_VERSION: &str = "5.0.1";

/// The declaration of one procedure.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Prototype {
    pub name: String,
    pub returned: String,
    pub parameters: String,
}

/// The prototypes in a static library, sorted by name.
pub fn prototypes(archive: &[u8]) -> Result<Vec<Prototype>> {
    const MARKER: &[u8] = b"\0tutti-prototype:";
    let mut found = Vec::new();
    for start in memchr::memmem::find_iter(archive, MARKER) {
        let text =
            std::ffi::CStr::from_bytes_until_nul(&archive[start + MARKER.len()..])?.to_str()?;
        let (returned, rest) = text.split_once(' ').context("a prototype has no type")?;
        let (name, parameters) = rest.split_once('(').context("a prototype has no parameters")?;
        let [name, returned, parameters] = [name, returned, parameters].map(str::to_owned);
        found.push(Prototype { name, returned, parameters });
    }
    ensure!(!found.is_empty(), "the library holds no prototypes");
    found.sort();
    found.dedup();
    Ok(found)
}

/// The text of the ABI's header.
pub fn text(abi: Abi, prototypes: &[Prototype]) -> String {
    let declare = |prefix| {
        prototypes.iter().map(move |Prototype { name, returned, parameters }| {
            format!("{returned} {prefix}{name}({parameters}\n")
        })
    };
    let types = abi.pick(
        include_str!("../../mpi-ffi/abis/mpich/types.h.in"),
        include_str!("../../mpi-ffi/abis/standard/types.h.in"),
    );
    let groups = GROUPS.iter().flat_map(|table| table.iter());
    include_str!("../../mpi-ffi/abis/header.h.in")
        .replace("@types@", types)
        .replace("@version@", env!("CARGO_PKG_VERSION"))
        .replace("@constants@", &groups.map(|group| group.text(abi)).collect::<Vec<_>>().join("\n"))
        .replace("@prototypes@", &declare("").chain(declare("P")).collect::<String>())
}

/// The name, C type and value of each constant that the ABI has.
pub fn constants(abi: Abi) -> impl Iterator<Item = (&'static str, &'static str, i64)> {
    let all = GROUPS.iter().flat_map(|table| table.iter()).flat_map(|group| group.constants);
    all.map(move |Constant { name, c_type, values }| (*name, *c_type, abi.pick(values.0, values.1)))
        .filter(|(_, _, value)| *value != ABSENT)
}

const ABSENT: i64 = i64::MIN;

struct Constant {
    name: &'static str,
    c_type: &'static str,
    values: (i64, i64),
}

struct Group {
    /// The `enum` type that the constants make up, if any.
    enumeration: Option<&'static str>,
    constants: &'static [Constant],
}

impl Group {
    fn text(&self, abi: Abi) -> String {
        let present = self
            .constants
            .iter()
            .map(|constant| (constant, abi.pick(constant.values.0, constant.values.1)))
            .filter(|(_, value)| *value != ABSENT);
        if let Some(name) = self.enumeration {
            let members: Vec<_> = present
                .map(|(constant, value)| format!("    {} = {value}", constant.name))
                .collect();
            return format!("typedef enum {name} {{\n{}\n}} {name};\n", members.join(",\n"));
        }
        let define =
            |(Constant { name, c_type, .. }, value): (&Constant, i64)| match (*c_type, value) {
                ("c_int", 0..) => format!("#define {name} {value}\n"),
                ("c_int", _) => format!("#define {name} ({value})\n"),
                (_, 16..) => format!("#define {name} (({c_type}){value:#x})\n"),
                _ => format!("#define {name} (({c_type}){value})\n"),
            };
        present.map(define).collect()
    }
}

macro_rules! group {
    (address; $($name:ident: $type:literal = $mpich:expr, $standard:expr;)*) => {
        Group {
            enumeration: None,
            constants: &[$(
                Constant { name: stringify!($name), c_type: $type, values: ($mpich, $standard) }
            ),*],
        }
    };
    (enum $type:ident; $($entries:tt)*) => {
        Group { enumeration: Some(stringify!($type)), ..group! { c_int; $($entries)* } }
    };
    ($type:ident $(, $list:ident: $enum:ident)?;
     $($name:ident $(as $variant:ident)? = $mpich:expr, $standard:expr;)*) => {
        Group {
            enumeration: None,
            constants: &[$(Constant {
                name: stringify!($name),
                c_type: stringify!($type),
                values: ($mpich, $standard),
            }),*],
        }
    };
}

macro_rules! groups {
    ($([$($type:tt)*] { $($entries:tt)* })*) => { &[$(group! { $($type)*; $($entries)* }),*] };
}

const GROUPS: [&[Group]; 4] = [
    include!("../../mpi-ffi/src/abi/constants/integers.rs"),
    include!("../../mpi-ffi/src/abi/constants/handles.rs"),
    include!("../../mpi-ffi/src/abi/constants/addresses.rs"),
    include!("../../mpi-ffi/src/abi/constants/tools.rs"),
];
