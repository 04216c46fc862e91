//! The C parameters that each Rust argument type stands for.
//!
//! In a declaration, `$` is the Rust parameter's name, and `A|B` is `A` in a procedure and `B` in
//! its large-count twin.

use syn::{Error, GenericArgument, PathArguments, Result, Type};

/// Argument types, by name. A `&` or an `Option` has the declaration of what it holds.
const KINDS: &[(&str, &str)] = &[
    ("Universe", ""),
    ("bool", "int $"),
    ("Count", "int|MPI_Count $"),
    ("TwinCount", "int|MPI_Count $"),
    ("WideInt", "int|MPI_Count $"),
    ("WideAint", "MPI_Aint|MPI_Count $"),
    ("CountOut", "int|MPI_Count *$"),
    ("AintOut", "MPI_Aint|MPI_Count *$"),
    ("Counts", "const int|MPI_Count $[]"),
    ("Displacements", "const int|MPI_Aint $[]"),
    ("ByteDisplacements", "const MPI_Aint|MPI_Count $[]"),
    ("Text", "const char *$"),
    ("FileName", "const char *$"),
    ("TextOut", "char *$"),
    ("Tools", ""),
    ("ToolText", "char *$, int *$_len"),
    ("AddressOut", "void *$"),
    ("SendBuffer", "const void *$, int|MPI_Count $_count, MPI_Datatype $_type"),
    ("RecvBuffer", "void *$, int|MPI_Count $_count, MPI_Datatype $_type"),
    ("RawSendBuffer", "const void *$, int|MPI_Count $_count, MPI_Datatype $_type"),
    ("RawRecvBuffer", "void *$, int|MPI_Count $_count, MPI_Datatype $_type"),
    ("SendArea", "const void *$"),
    ("RecvArea", "void *$"),
    ("Root", "int $"),
    ("Destination", "int $"),
    ("Source", "int $"),
    ("Tag", "int $"),
    ("TagFilter", "int $"),
    ("ThreadLevel", "int $"),
    ("StatusIn", "const MPI_Status *$"),
    ("StatusOut", "MPI_Status *$"),
    // Not `[]`: GCC warns when MPICH's `MPI_STATUSES_IGNORE` is passed for an array.
    ("StatusesOut", "MPI_Status *$"),
    ("Requests", "int $_count, MPI_Request $[]"),
    ("ConstRequests", "int $_count, const MPI_Request $[]"),
    ("Request", "MPI_Request $"),
    ("Message", "MPI_Message $"),
    ("Comm", "MPI_Comm $"),
    ("Window", "MPI_Win $"),
    ("Target", "int $_rank, MPI_Aint $_disp, int|MPI_Count $_count, MPI_Datatype $_type"),
    ("Unit", "int|MPI_Aint $"),
    ("File", "MPI_File $"),
    ("Group", "MPI_Group $"),
    ("Session", "MPI_Session $"),
    ("Datatype", "MPI_Datatype $"),
    ("Op", "MPI_Op $"),
    ("Info", "MPI_Info $"),
    ("InfoObject", "MPI_Info $"),
    ("ErrorHandler", "MPI_Errhandler $"),
];

/// The types that have error handlers. A call that makes an object from nothing is given one.
const RESPONDERS: &[&str] = &["Comm", "ErrorHandler", "File", "Session", "Window"];

/// How an argument crosses from C.
pub struct Kind {
    /// Its C parameters, separated by commas.
    pub declaration: String,
    /// Whether the Rust type is the C type itself, and so needs no conversion.
    pub raw: bool,
}

/// The kind of a parameter of type `ty`.
pub fn of(ty: &Type) -> Result<Kind> {
    let converted = |declaration| Ok(Kind { declaration, raw: false });
    let raw = |declaration| Ok(Kind { declaration, raw: true });
    let inner = |ty| of(ty).map(|kind| kind.declaration);
    match ty {
        Type::Group(group) => return of(&group.elem),
        Type::Reference(reference) if reference.mutability.is_some() => {
            return converted(inner(&reference.elem)?.replace('$', "*$"));
        }
        Type::Reference(reference) => return converted(inner(&reference.elem)?),
        Type::Ptr(pointer) => {
            let constness = if pointer.const_token.is_some() { "const " } else { "" };
            return raw(format!("{constness}{}", inner(&pointer.elem)?.replace('$', "*$")));
        }
        _ => {}
    }
    let (name, argument) = split(ty).ok_or_else(|| unknown(ty))?;
    match (name.as_str(), argument) {
        ("Option", Some(held)) => converted(inner(held)?),
        ("Out" | "Freed", Some(held)) => converted(inner(held)?.replace('$', "*$")),
        ("Array", Some(held)) => converted(format!("const {}[]", inner(held)?)),
        ("ArrayOut", Some(held)) => converted(format!("{}[]", inner(held)?)),
        ("Callback", Some(held)) => converted(inner(held)?.replace('$', "*$")),
        ("c_int", _) => raw("int $".into()),
        ("c_char", _) => raw("char $".into()),
        ("c_void", _) => raw("void $".into()),
        ("f64", _) => raw("double $".into()),
        (name, _) if name.starts_with("MPI") => raw(format!("{name} $")),
        (name, _) => match KINDS.iter().find(|(known, _)| *known == name) {
            Some((_, declaration)) => converted((*declaration).into()),
            None => Err(unknown(ty)),
        },
    }
}

/// Whether the error handler of this argument applies to the call.
pub fn handles_errors(ty: &Type) -> bool {
    fn is_responder(ty: &Type) -> bool {
        split(ty).is_some_and(|(name, _)| RESPONDERS.contains(&name.as_str()))
    }
    match (ty, split(ty)) {
        (Type::Group(group), _) => handles_errors(&group.elem),
        (Type::Reference(reference), _) => is_responder(&reference.elem),
        (_, Some((name, Some(held)))) if name == "Option" => handles_errors(held),
        (_, Some((name, Some(held)))) => name == "Freed" && is_responder(held),
        _ => is_responder(ty),
    }
}

/// The last name in a type's path, and its first type argument.
pub fn split(ty: &Type) -> Option<(String, Option<&Type>)> {
    let segment = match ty {
        Type::Group(group) => return split(&group.elem),
        Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let argument = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.iter().find_map(|argument| {
            if let GenericArgument::Type(ty) = argument { Some(ty) } else { None }
        }),
        _ => None,
    };
    Some((segment.ident.to_string(), argument))
}

fn unknown(ty: &Type) -> Error {
    let advice = "no C declaration is known for this type: add one to macros/src/kinds.rs, \
                  or give the parameter #[c(\"...\")]";
    Error::new_spanned(ty, advice)
}
