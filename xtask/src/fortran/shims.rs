//! Writes the Rust function behind each Fortran name, out of the parts in `mpi-ffi/fortran`.
//!
//! The one behind an `MPI_` name calls C's `MPI_` name, and likewise for `PMPI_`. So a profiler
//! sees a call once, whichever of the two languages' names it intercepts.

use super::form::Form;
use super::procedure::{Intent, Parameter, Procedure, Type};

/// What stands for a shim's own name in its text.
pub const OWN_NAME: &str = "@own@";

/// The statements around a call of C, and its arguments.
#[derive(Default)]
struct Steps {
    before: String,
    arguments: Vec<String>,
    after: String,
}

/// The `extern` declaration of a C procedure.
pub fn declaration(procedure: &Procedure, prefix: &str) -> String {
    let c_type = |parameter: &Parameter| match parameter.ty {
        _ if !parameter.is_value => "_: Pointer",
        Type::Handle("File") => "_: usize",
        Type::Wide(_) => "_: i64",
        _ if parameter.is_narrowed => "_: i64",
        _ => "_: c_int",
    };
    let types: Vec<_> = procedure.parameters.iter().map(c_type).collect();
    format!("    fn {prefix}{}({}) -> {};\n", procedure.name, types.join(", "), returned(procedure))
}

fn returned(procedure: &Procedure) -> &str {
    match procedure.result {
        Some(Type::Double) => "f64",
        Some(Type::Wide(_)) => "i64",
        _ => "c_int",
    }
}

/// The shim that calls the C procedure with this prefix.
pub fn text(form: Form, procedure: &Procedure, prefix: &str) -> String {
    let mut names: Vec<_> = procedure.arguments().map(|it| it.name.clone()).collect();
    names.extend(procedure.has_ierror().then(|| "ierror".into()));
    let texts = procedure.arguments().filter(|it| it.ty == Type::Text);
    let lengths: Vec<_> = texts.map(|it| format!("{}_length", it.name)).collect();
    let mut formals: Vec<_> = names.iter().map(|name| format!("{name}: Argument")).collect();
    formals.extend(lengths.iter().map(|name| format!("{name}: usize")));
    let returns = procedure.result.as_ref().map_or("()", |_| returned(procedure));
    let function = |attribute: &str, name: &str, statements: String| {
        let head = format!("unsafe extern \"C\" fn {name}({}) -> {returns}", formals.join(", "));
        format!("#[{attribute}]\n{head} {{\n    {statements}\n}}\n")
    };

    let [statements, simple] =
        [false, true].map(|is_simple| statements(form, procedure, prefix, is_simple));
    let buffers = procedure.arguments().filter(|it| usage(procedure, it).is_some());
    let tests: Vec<_> = buffers.map(|it| format!("{}.is_simple()", it.name)).collect();
    if form == Form::F90 || tests.is_empty() {
        return function("unsafe(no_mangle)", OWN_NAME, statements);
    }
    // With the general case in a function of its own, the usual one needs no stack frame.
    let (general, all) = (format!("{OWN_NAME}_general"), [&names[..], &lengths].concat());
    let choice =
        format!("if !({}) {{ return {general}({}); }}\n    ", tests.join(" && "), all.join(", "));
    function("inline(never)", &general, detour(procedure, &names, &lengths) + &statements)
        + &function("unsafe(no_mangle)", OWN_NAME, choice + &simple)
}

/// Calls C. `is_simple` says that the buffers that could be sections need no conversion.
fn statements(form: Form, procedure: &Procedure, prefix: &str, is_simple: bool) -> String {
    let mut steps = Steps::default();
    for parameter in &procedure.parameters {
        let is_converted = is_simple && usage(procedure, parameter).is_some();
        let argument = if is_converted && !procedure.stem().contains("attach") {
            format!("{}.address()", parameter.name)
        } else {
            convert(form, procedure, parameter, &mut steps)
        };
        steps.arguments.push(argument);
    }
    let Steps { before, arguments, after } = steps;
    let call = format!("{prefix}{}({})", procedure.name, arguments.join(", "));
    match procedure.result {
        Some(_) => call,
        None if !procedure.has_ierror() => call + ";",
        // Without `ierror`, the call is a jump.
        None if is_simple => {
            format!("if ierror.0.is_null() {{ {call}; }} else {{ ierror.set({call}) }}")
        }
        None => format!("{before}let code = {call}; {after}ierror.report(code)"),
    }
}

/// The statement that sends a call with array sections the long way round.
fn detour(procedure: &Procedure, names: &[String], lengths: &[String]) -> String {
    let (mut tests, mut buffers) = (Vec::new(), Vec::new());
    let arguments: Vec<_> = procedure.arguments().collect();
    for (at, parameter) in arguments.iter().enumerate() {
        let Some(usage) = usage(procedure, parameter) else { continue };
        let count = at + 1 + usize::from(arguments[at + 1].name == "partitions");
        let is_large = matches!(arguments[count].ty, Type::Wide(_));
        tests.push(format!("!{}.is_plain()", parameter.name));
        buffers.push(format!(
            "Buffer {{ at: {at}, usage: Usage::{usage}, count: {count}, is_large: {is_large} }}"
        ));
    }
    let owner = [("Comm", "Comm"), ("File", "File"), ("Win", "Window")].iter().find_map(|kind| {
        let at = procedure.position(|it| it.ty == Type::Handle(kind.0) && it.is_value)?;
        Some((kind.1, at))
    });
    let (owner, at) = owner.unwrap_or(("None", 0));
    let again = (0..names.len()).map(|index| format!("plain[{index}]"));
    let again: Vec<_> = again.chain(lengths.iter().cloned()).collect();
    format!(
        "if {} {{ const ABOUT: Procedure = Procedure {{ name: c\"{}\", buffers: &[{}], \
         owner: (Owner::{owner}, {at}), request: {:?} }}; \
         return ABOUT.call(&mut [{}], &move |plain| {OWN_NAME}_general({})); }}\n    ",
        tests.join(" || "),
        procedure.name,
        buffers.join(", "),
        procedure.new_request(),
        names.join(", "),
        again.join(", "),
    )
}

/// The `Usage` of a buffer, unless only the address of its first element matters.
fn usage(procedure: &Procedure, parameter: &Parameter) -> Option<&'static str> {
    let stem = procedure.stem().to_lowercase();
    let has_blocks = stem.contains("alltoall")
        || stem.contains(if parameter.name == "sendbuf" { "scatter" } else { "gather" });
    match parameter.name.as_str() {
        _ if parameter.ty != Type::Buffer => None,
        _ if stem.contains("attach") || stem == "win_create" => Some("Memory"),
        _ if parameter.is_typed && !has_blocks => Some("Typed"),
        "sendbuf" | "inbuf" => Some("Read"),
        "recvbuf" | "outbuf" | "inoutbuf" => Some("Written"),
        _ => None,
    }
}

/// The expression for one of C's arguments.
fn convert(form: Form, procedure: &Procedure, parameter: &Parameter, steps: &mut Steps) -> String {
    let (name, stem) = (parameter.name.as_str(), procedure.stem());
    let sentinels = form.pick("F90", "F08");
    // C works on a variable of the shim's, which `after` then converts.
    let mut through = |start: &str, after: String| {
        steps.before += &format!("let mut c_{name} = {start}; ");
        steps.after += &after;
        format!("(&raw mut c_{name}).cast()")
    };
    let integer = if procedure.is_deprecated() { "c_int" } else { "i64" };
    let names_of = |wanted: fn(&Parameter) -> bool| {
        let names: Vec<_> =
            procedure.arguments().filter(|it| wanted(it)).map(|it| &*it.name).collect();
        names.join(", ")
    };
    match (&parameter.ty, name) {
        _ if parameter.is_hidden => if parameter.is_value { "0" } else { "null_mut()" }.into(),
        (Type::Text, _) => convert_text(sentinels, stem, parameter, steps),
        (Type::Callback(_), _) => convert_callback(procedure, name, integer),
        (Type::Buffer, _) => {
            let rule =
                if stem.contains("attach") && name == "buffer" { "attached" } else { "buffer" };
            format!("{sentinels}.{rule}({name}.{})", form.pick("0", "address()"))
        }
        // Only `mpi_f08` has a type for the address.
        (Type::Pointer, "buffer_addr") => through(
            "null_mut::<c_void>()",
            form.pick(format!("_ = {name}; "), format!("{name}.set(F08.detached(c_{name})); ")),
        ),
        (Type::Status, _) if parameter.is_array => format!("{sentinels}.statuses({name})"),
        (Type::Status, _) => format!("{sentinels}.status({name})"),
        (_, "array_of_errcodes") => format!("{sentinels}.errcodes({name})"),
        _ if name.ends_with("weights") => format!("{sentinels}.weights({name})"),

        (Type::Handle("File"), _) if parameter.is_value => format!("{name}.file()"),
        (Type::Handle("File"), _) => through(
            &if parameter.intent == Intent::Out {
                "0_usize".into()
            } else {
                format!("{name}.file()")
            },
            format!("{name}.set(c_{name} as u32); "),
        ),
        (_, "index") if stem.ends_with("any") => {
            through("MPI_UNDEFINED", "index.set_index(c_index); ".into())
        }
        (_, "array_of_indices") => {
            steps.after += "array_of_indices.renumber(outcount, code); ";
            format!("{name}.0")
        }
        (_, "valuelen") if parameter.is_value => "valuelen.room(value_length)".into(),
        (_, "buflen" | "pset_len") => format!("text.measure({name})"),

        _ if parameter.is_narrowed && parameter.is_value => format!("{name}.get::<c_int>().into()"),
        _ if parameter.is_narrowed && parameter.is_array => {
            format!("{name}.widened(count).as_mut_ptr().cast()")
        }
        _ if parameter.is_narrowed => {
            through("0_i64", format!("let code = {name}.narrow(c_{name}, code); "))
        }

        _ if name.ends_with("keyval") && parameter.is_value => format!("attributes::key({name})"),
        (_, "attribute_val") if parameter.intent == Intent::In => {
            format!("attributes::Kept::value::<{integer}>({name}).0")
        }
        (_, "attribute_val") => {
            let key = names_of(|it| it.name.ends_with("keyval"));
            let after =
                format!("attributes::found::<{integer}>({name}, c_{name}, {key}, flag, code); ");
            through("null_mut::<c_void>()", after)
        }
        (_, "extra_state") => {
            let callbacks = names_of(|it| matches!(it.ty, Type::Callback(_)));
            match stem {
                "Grequest_start" => format!("callbacks::Callbacks::boxed([{callbacks}], {name})"),
                "Register_datarep" => {
                    format!("callbacks::Callbacks::boxed([{callbacks}], {name}.get::<i64>())")
                }
                _ => format!("attributes::Kept::key::<{integer}>({callbacks}, {name}).0"),
            }
        }

        _ if parameter.is_value => format!("{name}.get()"),
        _ => format!("{name}.0"),
    }
}

fn convert_text(sentinels: &str, stem: &str, parameter: &Parameter, steps: &mut Steps) -> String {
    let name = &parameter.name;
    let given = format!("{name}, {name}_length");
    let programs = |count| format!("Words::programs({count}, root, comm)");
    match name.as_str() {
        _ if parameter.intent == Intent::Out => {
            steps.before += &format!("let mut text = TextOut::new({given}); ");
            "text.address()".into()
        }
        "argv" => format!("ArgumentLists::new({sentinels}, {given}, {}).first()", programs("1")),
        "array_of_argv" => {
            format!(
                "ArgumentLists::new({sentinels}, {given}, {}).address()",
                programs("count.get()")
            )
        }
        "array_of_commands" => {
            format!("Words::commands({given}, {}).address()", programs("count.get()"))
        }
        // The standard counts the leading blanks of these.
        _ if stem.ends_with("_set_name") || stem == "Add_error_string" => {
            format!("Text::new({given}).address()")
        }
        _ => format!("Text::stripped({given}).address()"),
    }
}

fn convert_callback(procedure: &Procedure, name: &str, integer: &str) -> String {
    let count = if procedure.is_large() { "i64" } else { "c_int" };
    match name {
        "read_conversion_fn" => format!("callbacks::conversion::<{count}, 0>({name})"),
        "write_conversion_fn" => format!("callbacks::conversion::<{count}, 1>({name})"),
        _ if name.contains("copy") => format!("attributes::copy::<{integer}> as Pointer"),
        _ if name.contains("delete") => format!("attributes::delete::<{integer}> as Pointer"),
        _ if name == "user_fn" || name.ends_with("errhandler_fn") => format!("{name}.0"),
        _ => format!("callbacks::{name} as Pointer"),
    }
}
