//! Writes the interface blocks of the two modules.

use std::collections::BTreeMap;

use super::form::{Form, has_pointer_form};
use super::procedure::{Intent, Parameter, Procedure, Type};

/// Every procedure of the form, under its `MPI_` and `PMPI_` names.
pub fn text(form: Form, procedures: &[Procedure]) -> String {
    let mut blocks = BTreeMap::<String, String>::new();
    for procedure in form.select(procedures).filter(|procedure| !procedure.is_removed()) {
        for prefix in ["", "P"] {
            let name = format!("{prefix}{}", form.specific_name(procedure));
            let mut bodies = body(form, procedure, &name, form == Form::F08);
            let generic = match form {
                Form::F08 => format!("{prefix}{}", generic_name(procedure)),
                Form::F90 if has_pointer_form(procedure) => {
                    bodies += &body(form, procedure, &format!("{name}_cptr"), true);
                    name
                }
                Form::F90 => String::new(),
            };
            *blocks.entry(generic).or_default() += &bodies;
        }
    }
    let block = |(generic, bodies)| format!("  interface {generic}\n{bodies}  end interface\n");
    blocks.into_iter().map(block).collect()
}

/// A twin shares its procedure's name, unless only their callbacks would tell them apart.
fn generic_name(procedure: &Procedure) -> &str {
    let has_callback = procedure.position(|it| matches!(it.ty, Type::Callback(_))).is_some();
    procedure.name.strip_suffix("_c").filter(|_| !has_callback).unwrap_or(&procedure.name)
}

fn body(form: Form, procedure: &Procedure, name: &str, gives_c_ptr: bool) -> String {
    let mut names: Vec<_> = procedure.arguments().map(|it| it.name.as_str()).collect();
    let mut lines = vec!["import".to_owned()];
    for parameter in procedure.arguments() {
        declare(form, procedure, parameter, gives_c_ptr, &mut lines);
    }
    if procedure.has_ierror() {
        names.push("ierror");
        lines
            .push(form.pick("integer", "integer, optional, intent(out)").to_owned() + " :: ierror");
    }
    let mut unit = "subroutine";
    if let Some(ty) = &procedure.result {
        lines.push(format!("{} :: {name}", type_name(form, ty)));
        unit = "function";
    }
    format!("    {unit} {name}({})\n      {}\n    end\n", names.join(", "), lines.join("\n      "))
}

fn declare(
    form: Form,
    procedure: &Procedure,
    parameter: &Parameter,
    gives_c_ptr: bool,
    lines: &mut Vec<String>,
) {
    let name = &parameter.name;
    let ty = match &parameter.ty {
        Type::Pointer if gives_c_ptr => &Type::Pointer,
        Type::Pointer if name == "baseptr" => &Type::Wide("ADDRESS"),
        Type::Pointer => &Type::Buffer,
        other => other,
    };
    if form == Form::F90 && *ty == Type::Buffer {
        lines.push(format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}"));
    }
    let mut attributes = vec![type_name(form, ty)];
    // The `mpi` module must take what old programs pass, and leave what they expect to be left.
    let intent = match (form, parameter.intent) {
        (Form::F90, _) | (_, Intent::Unstated) => None,
        (_, Intent::In) => Some("intent(in)"),
        (_, Intent::Out) => Some("intent(out)"),
        (_, Intent::InOut) => Some("intent(inout)"),
    };
    attributes.extend(intent.map(Into::into));
    if procedure.keeps(parameter) && form == Form::F08 {
        attributes.push("asynchronous".into());
    }
    // Without this, gfortran assumes that no later call, such as MPI_Wait, touches the argument.
    if procedure.keeps(parameter) && *ty == Type::Buffer
        || procedure.stem() == "Grequest_start" && name == "extra_state"
    {
        attributes.push("target".into());
    }
    let is_integers = *ty == Type::OldStatus || *ty == Type::Status && form == Form::F90;
    let shape = match name.as_str() {
        "ranges" => "(3, *)",
        "array_of_argv" => "(count, *)",
        _ if is_integers && parameter.is_array => "(MPI_STATUS_SIZE, *)",
        _ if is_integers => "(MPI_STATUS_SIZE)",
        _ if parameter.is_array => "(*)",
        _ => "",
    };
    lines.push(format!("{} :: {name}{shape}", attributes.join(", ")));
}

pub fn type_name(form: Form, ty: &Type) -> String {
    match (ty, form) {
        (Type::Integer | Type::OldStatus, _) | (Type::Handle(_) | Type::Status, Form::F90) => {
            "integer".into()
        }
        (Type::Wide(kind), _) => format!("integer(kind=MPI_{kind}_KIND)"),
        (Type::Logical, _) => "logical".into(),
        // DOUBLE PRECISION would grow under -fdefault-real-8.
        (Type::Double, _) => "real(kind=8)".into(),
        (Type::Handle(name), Form::F08) => format!("type(MPI_{name})"),
        (Type::Status | Type::NewStatus, _) => "type(MPI_Status)".into(),
        (Type::Text, _) => "character(len=*)".into(),
        (Type::Buffer, _) => format!("type(*), dimension({})", form.pick("*", "..")),
        (Type::Pointer, _) => "type(c_ptr)".into(),
        (Type::Callback(_), Form::F90) => "external".into(),
        (Type::Callback(name), Form::F08) => format!("procedure({name})"),
    }
}

/// The abstract interfaces of `mpi_f08`.
pub fn callbacks() -> String {
    const ADDRESS: &str = "integer(kind=MPI_ADDRESS_KIND)";
    const ERROR: (&str, &str) = ("integer", "ierror");
    const STATE: (&str, &str) = (ADDRESS, "extra_state");
    const DATATYPE: (&str, &str) = ("type(MPI_Datatype)", "datatype");
    let mut text = String::new();
    let mut add = |name: &str, arguments: &[(&str, &str)]| {
        let names: Vec<_> = arguments.iter().map(|(_, name)| *name).collect();
        text += &format!("    subroutine MPI_{name}({})\n      import\n", names.join(", "));
        text.extend(arguments.iter().map(|(ty, name)| format!("      {ty} :: {name}\n")));
        text += "    end\n";
    };
    for (object, handle) in [("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win")] {
        let (ty, lower) = (format!("type(MPI_{handle})"), object.to_lowercase());
        let (old, key) = (format!("old{lower}"), ("integer", &*format!("{lower}_keyval")));
        let [given, copy] = [(ADDRESS, "attribute_val_in"), (ADDRESS, "attribute_val_out")];
        add(
            &format!("{object}_copy_attr_function"),
            &[(&ty, &old), key, STATE, given, copy, ("logical", "flag"), ERROR],
        );
        add(
            &format!("{object}_delete_attr_function"),
            &[(&ty, &handle.to_lowercase()), key, (ADDRESS, "attribute_val"), STATE, ERROR],
        );
    }
    for handle in ["Comm", "File", "Session", "Win"] {
        let object = (&*format!("type(MPI_{handle})"), &*handle.to_lowercase());
        add(&format!("{handle}_errhandler_function"), &[object, ("integer", "error_code")]);
    }
    for (twin, count) in [("", "integer"), ("_c", "integer(kind=MPI_COUNT_KIND)")] {
        let [invec, inoutvec, userbuf, filebuf] =
            ["invec", "inoutvec", "userbuf", "filebuf"].map(|name| ("type(c_ptr), value", name));
        let position = ("integer(kind=MPI_OFFSET_KIND)", "position");
        add(&format!("User_function{twin}"), &[invec, inoutvec, (count, "len"), DATATYPE]);
        add(
            &format!("Datarep_conversion_function{twin}"),
            &[userbuf, DATATYPE, (count, "count"), filebuf, position, STATE, ERROR],
        );
    }
    add("Datarep_extent_function", &[DATATYPE, (ADDRESS, "extent"), STATE, ERROR]);
    add("Grequest_query_function", &[STATE, ("type(MPI_Status)", "status"), ERROR]);
    add("Grequest_free_function", &[STATE, ERROR]);
    add("Grequest_cancel_function", &[STATE, ("logical", "complete"), ERROR]);
    text
}
