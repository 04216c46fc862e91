//! `mpiexec --info`. The library that is installed beside `mpiexec` describes itself.

use std::ffi::{CStr, c_char, c_int};
use std::path::Path;

use libloading::Library;

use super::failure::Failure;
use super::site::own_libraries;

/// Either ABI will do.
const LIBRARIES: [&str; 2] = ["libmpi.so.12", "libmpi_abi.so.1"];
const ROOM: usize = 1 << 16;

pub fn text() -> Result<String, Failure> {
    let folder = own_libraries();
    let paths = folder.iter().flat_map(|folder| LIBRARIES.map(|name| folder.join(name)));
    let paths: Vec<_> = paths.filter(|path| path.exists()).collect();
    let Some(first) = paths.first() else {
        return Ok("No library is installed beside this program.\n".into());
    };
    let survey = ask(first).map_err(|cause| Failure::new(1, cause))?;
    let listed = String::from_iter(paths.iter().map(|path| format!("  {}\n", path.display())));
    Ok(format!("\nLibraries:\n{listed}\n{survey}"))
}

fn ask(library: &Path) -> Result<String, libloading::Error> {
    let mut text = vec![0_u8; ROOM];
    // SAFETY: it is Tutti's library, whose header declares the function so.
    unsafe {
        let library = Library::new(library)?;
        let survey = library
            .get::<unsafe extern "C" fn(*mut c_char, *mut c_int) -> c_int>(b"MPIX_Tutti_survey")?;
        survey(text.as_mut_ptr().cast(), &mut (ROOM as c_int));
    }
    Ok(CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned())
}
