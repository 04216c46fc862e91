//! A procedure's Fortran arguments, worked out from its C prototype by the standard's conventions.
//! `ci/compare-fortran.py` checks the outcome against the MPI Forum's own description.

use anyhow::{Context, Result, bail};

use crate::header::Prototype;

/// The types that are `TYPE(MPI_…)` with an integer in `mpi_f08`, and integers elsewhere.
pub const HANDLES: [&str; 11] = [
    "Comm",
    "Datatype",
    "Errhandler",
    "File",
    "Group",
    "Info",
    "Message",
    "Op",
    "Request",
    "Session",
    "Win",
];

/// The procedures of MPI-1 that later versions removed. Their addresses are default integers.
const REMOVED: [&str; 10] = [
    "Address",
    "Errhandler_create",
    "Errhandler_get",
    "Errhandler_set",
    "Type_extent",
    "Type_hindexed",
    "Type_hvector",
    "Type_lb",
    "Type_struct",
    "Type_ub",
];

const LOGICALS: [&str; 10] = [
    "commute",
    "flag",
    "high",
    "is_set",
    "logical_false",
    "logical_true",
    "periods",
    "remain_dims",
    "reorder",
    "weighted",
];

/// The standard's names, where C's differ: they are keywords in Fortran.
const KEYWORDS: &[(&str, &str)] = &[
    ("buf_count", "count"),
    ("buf_type", "datatype"),
    ("buffer_count", "count"),
    ("buffer_type", "datatype"),
    ("chosen", "index"),
    ("error", "err"),
    ("inbuf_count", "incount"),
    ("inbuf_type", "datatype"),
    ("indices", "array_of_indices"),
    ("origin", "origin_addr"),
    ("origin_type", "origin_datatype"),
    ("outbuf_count", "outcount"),
    ("outbuf_type", "datatype"),
    ("recvbuf_count", "recvcount"),
    ("recvbuf_type", "recvtype"),
    ("requests", "array_of_requests"),
    ("requests_count", "count"),
    ("result_type", "result_datatype"),
    ("sendbuf_count", "sendcount"),
    ("sendbuf_type", "sendtype"),
    ("statuses", "array_of_statuses"),
    ("target_type", "target_datatype"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Integer,
    /// An integer of this kind, such as `ADDRESS`.
    Wide(&'static str),
    Logical,
    Double,
    Handle(&'static str),
    Status,
    /// A status that is an array of integers, or a `TYPE(MPI_Status)`, in every form.
    OldStatus,
    NewStatus,
    Text,
    Buffer,
    /// An address that the procedure gives.
    Pointer,
    /// With the name of its interface.
    Callback(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    InOut,
    /// A sentinel may be passed, which the procedure must leave alone.
    Unstated,
}

pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub intent: Intent,
    pub is_array: bool,
    /// Whether C takes the value, and not an address.
    pub is_value: bool,
    /// Whether it is a buffer that C follows with its count and datatype.
    pub is_typed: bool,
    /// Whether it is an `MPI_Aint` that Fortran has as a default integer.
    pub is_narrowed: bool,
    /// Whether only C has it.
    pub is_hidden: bool,
}

pub struct Procedure {
    /// Such as `MPI_Send_c`.
    pub name: String,
    /// What it returns in place of `ierror`.
    pub result: Option<Type>,
    pub parameters: Vec<Parameter>,
}

/// The procedures that Fortran has.
pub fn procedures(prototypes: &[Prototype]) -> Result<Vec<Procedure>> {
    let mut procedures = Vec::new();
    for Prototype { name, returned, parameters } in prototypes {
        let conversions = ["_c2f", "_f2c", "_c2f08", "_f082c", "_toint", "_fromint"];
        if name.starts_with("MPI_T_") || conversions.iter().any(|end| name.ends_with(end)) {
            continue;
        }
        match Procedure::parse(name, returned, parameters.trim_end_matches([')', ';'])) {
            Ok(procedure) => procedures.push(procedure),
            // Some extensions have types that only C has.
            Err(_) if name.starts_with("MPIX_") => {}
            Err(error) => return Err(error.context(format!("{name} has no Fortran form"))),
        }
    }
    Ok(procedures)
}

impl Procedure {
    pub fn parse(name: &str, returned: &str, parameters: &str) -> Result<Self> {
        let result = match returned {
            "int" => None,
            "double" => Some(Type::Double),
            other => Some(value_type(other)?),
        };
        let mut procedure = Self { name: name.into(), result, parameters: Vec::new() };
        for declaration in parameters.split(", ").filter(|text| !["void", "..."].contains(text)) {
            let parameter = procedure.parameter(declaration, parameters)?;
            procedure.parameters.push(parameter);
        }
        Ok(procedure)
    }

    /// Its name without the prefix, or the `_c` of a twin.
    pub fn stem(&self) -> &str {
        let name = self.name.split_once('_').map_or("", |(_, rest)| rest);
        name.strip_suffix("_c").unwrap_or(name)
    }

    pub fn is_large(&self) -> bool {
        self.name.ends_with("_c")
    }

    pub fn is_removed(&self) -> bool {
        REMOVED.contains(&self.stem())
    }

    /// Whether it is one of MPI-1's attribute procedures, whose values are default integers.
    pub fn is_deprecated(&self) -> bool {
        self.stem().starts_with("Attr_") || self.stem().starts_with("Keyval_")
    }

    pub fn has_ierror(&self) -> bool {
        self.result.is_none() && !["Pcontrol", "F_sync_reg"].contains(&self.stem())
    }

    /// The arguments that Fortran has, but for `ierror`.
    pub fn arguments(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters.iter().filter(|parameter| !parameter.is_hidden)
    }

    pub fn position(&self, wanted: impl Fn(&Parameter) -> bool) -> Option<usize> {
        self.arguments().position(wanted)
    }

    pub fn has_buffer(&self) -> bool {
        self.position(|parameter| parameter.ty == Type::Buffer).is_some()
    }

    /// The position of the request that it makes.
    pub fn new_request(&self) -> Option<usize> {
        self.position(|it| it.ty == Type::Handle("Request") && it.intent == Intent::Out)
    }

    /// Whether an argument may be used after the call has returned.
    pub fn keeps(&self, parameter: &Parameter) -> bool {
        let stem = self.stem();
        match parameter.ty {
            Type::Buffer => {
                self.new_request().is_some()
                    || self.position(|it| it.ty == Type::Handle("Win")).is_some()
                    || ["_begin", "_end", "attach", "attach_buffer", "_address", "_mem", "_reg"]
                        .iter()
                        .any(|end| stem.ends_with(end))
            }
            Type::Handle("Comm") => stem.contains("idup") && parameter.intent == Intent::Out,
            _ => parameter.is_array && self.new_request().is_some(),
        }
    }

    fn parameter(&self, declaration: &str, all: &str) -> Result<Parameter> {
        let is_constant = declaration.starts_with("const ");
        let (c_type, rest) =
            declaration.trim_start_matches("const ").split_once(' ').context("no name")?;
        let c_name = rest.trim_start_matches('*').split('[').next().unwrap_or_default();
        let is_value = c_name == rest;
        let name = self.keyword(c_name, c_type);
        let mut ty = match (c_type, name.as_str()) {
            (_, name) if LOGICALS.contains(&name) => Type::Logical,
            ("void", "attribute_val" | "extra_state") if self.is_deprecated() => Type::Integer,
            ("void", "attribute_val" | "extra_state") => Type::Wide("ADDRESS"),
            ("void", "baseptr" | "buffer_addr") => Type::Pointer,
            ("void", _) => Type::Buffer,
            _ => value_type(c_type)?,
        };
        if self.name.starts_with("MPIX_") && matches!(ty, Type::Buffer | Type::Callback(_)) {
            bail!("the use of `{name}` is not known");
        }
        let is_narrowed = self.is_removed() && ty == Type::Wide("ADDRESS");
        if is_narrowed {
            ty = Type::Integer;
        }
        let is_array = rest.contains('[') || name.ends_with("weights") || c_name == "statuses";
        let is_typed = ty == Type::Buffer
            && (all.contains(&format!(" {c_name}_count,")) || all.contains(" partitions,"));
        let is_hidden = ["argc", "argv"].contains(&c_name) && self.stem() != "Comm_spawn";
        let intent = self.intent(&name, &ty, is_value || is_constant);
        Ok(Parameter { name, ty, intent, is_array, is_value, is_typed, is_narrowed, is_hidden })
    }

    fn keyword(&self, name: &str, c_type: &str) -> String {
        let stem = self.stem();
        let object = stem.split('_').next().unwrap_or_default().to_lowercase();
        let keyword = match (name, c_type) {
            ("value", "void") => "attribute_val",
            ("result", "void") => "result_addr",
            ("from" | "to", "MPI_Fint") => "f_status",
            ("from" | "to", _) => "f08_status",
            ("requests_count", _) if stem.ends_with("some") => "incount",
            _ if self.is_deprecated() => name,
            ("keyval", _) => return format!("{object}_keyval"),
            ("copy_fn", _) => return format!("{object}_copy_attr_fn"),
            ("delete_fn", _) => return format!("{object}_delete_attr_fn"),
            ("function", _) => return format!("{object}_errhandler_fn"),
            _ => KEYWORDS.iter().find(|(ours, _)| *ours == name).map_or(name, |(_, theirs)| theirs),
        };
        keyword.into()
    }

    fn intent(&self, name: &str, ty: &Type, is_input: bool) -> Intent {
        let stem = self.stem();
        let ends = ["_free", "_free_keyval", "_close", "_disconnect", "_commit", "_finalize"];
        let changes_handle =
            ends.iter().any(|end| stem.ends_with(end)) || ["Start", "Test", "Wait"].contains(&stem);
        match (ty, name) {
            (Type::Callback(_), _) => Intent::Unstated,
            (Type::Buffer, _) if stem == "Free_mem" => Intent::In,
            (Type::Buffer, "base" | "location") => Intent::Unstated,
            _ if is_input || stem == "Cancel" => Intent::In,
            _ if stem.starts_with("Status_set_") => Intent::InOut,
            (Type::Buffer | Type::Status, _) => Intent::Unstated,
            (_, "array_of_errcodes" | "sourceweights" | "destweights") => Intent::Unstated,
            (_, "argv" | "array_of_argv" | "array_of_commands" | "extra_state" | "ranges") => {
                Intent::In
            }
            (_, "attribute_val") if !stem.contains("_get") => Intent::In,
            (_, "logical_true" | "logical_false") if stem.contains("_set_") => Intent::In,
            (_, "array_of_requests" | "buflen" | "position" | "pset_len") => Intent::InOut,
            (_, "message") if stem.ends_with("recv") => Intent::InOut,
            (_, "dims") if stem == "Dims_create" => Intent::InOut,
            (Type::Handle(_) | Type::Integer, _) if changes_handle => Intent::InOut,
            _ => Intent::Out,
        }
    }
}

fn value_type(c_type: &str) -> Result<Type> {
    Ok(match c_type {
        "int" => Type::Integer,
        "char" => Type::Text,
        "MPI_Aint" => Type::Wide("ADDRESS"),
        "MPI_Count" => Type::Wide("COUNT"),
        "MPI_Offset" => Type::Wide("OFFSET"),
        "MPI_Status" => Type::Status,
        "MPI_Fint" => Type::OldStatus,
        "MPI_F08_status" => Type::NewStatus,
        _ if c_type.contains("_function") => Type::Callback(c_type.into()),
        _ => {
            let handle = HANDLES.into_iter().find(|name| c_type.strip_prefix("MPI_") == Some(name));
            Type::Handle(handle.with_context(|| format!("{c_type} has no Fortran type"))?)
        }
    })
}
