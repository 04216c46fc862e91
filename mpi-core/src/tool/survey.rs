//! A description of the library and of what it finds on this host, for a person to read.

use std::fmt::Write;
use std::io;

use crate::runtime::{Settings, rdma};
use crate::transport::tcp::{Choices, Interfaces};
use crate::{SETTINGS, misspelled_variables};

fn shared_memory() -> io::Result<String> {
    mpi_shm::Segment::new()?;
    Ok(match mpi_shm::try_direct_copy() {
        Ok(()) => "within a host; long messages can be copied once".into(),
        Err(cause) => format!(
            "within a host; long messages are copied twice, since process_vm_readv fails: {cause}"
        ),
    })
}

fn network(choices: &Choices) -> io::Result<String> {
    let interfaces = Interfaces::find(choices)?;
    interfaces.listen(choices)?;
    let addresses = Vec::from_iter(interfaces.addresses().iter().map(ToString::to_string));
    Ok(match addresses.is_empty() {
        true => "only within this host, which has no address but its loopback".into(),
        false => format!("at {}", addresses.join(", ")),
    })
}

/// The transports, why any is unavailable, every setting, and any mistake in those. MPI need not
/// have started.
pub fn survey() -> String {
    let settings = Settings::from_env();
    let choices = settings.as_ref().map(|settings| settings.tcp.clone()).unwrap_or_default();
    let mut text = format!("Transports on {}:\n", crate::host_name());
    let verbs = rdma::survey(settings.as_ref().map_or("", |settings| &settings.verbs_port));
    for (name, found) in [("shm", shared_memory()), ("verbs", verbs), ("tcp", network(&choices))] {
        let found = found.unwrap_or_else(|cause| format!("unavailable: {cause}"));
        _ = writeln!(text, "  {name:<6} {found}");
    }
    text += "\nSettings:\n";
    for setting in SETTINGS {
        let (name, value) = (setting.name, setting.value());
        let origin = match value == setting.default {
            true => String::new(),
            false => format!(" (the default is {})", setting.default),
        };
        _ = writeln!(text, "  {name}={value}{origin}");
        _ = writeln!(text, "      {}.\n      It is {}.", setting.meaning, setting.values);
    }
    let mut mistakes = misspelled_variables();
    mistakes.extend(settings.err().map(|error| error.to_string()));
    if !mistakes.is_empty() {
        _ = writeln!(text, "\nMistakes:\n  {}", mistakes.join("\n  "));
    }
    text
}
