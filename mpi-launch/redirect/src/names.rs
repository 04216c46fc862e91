//! What the file name of an MPI library says of its ABI.

use crate::text;

pub const MPICH_ABI: &str = "libmpi.so.12";
const FORTRAN: &str = "libmpifort.so.12";
pub const OPEN_MPI: &str = "libmpi.so.40";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    /// This one of ours can stand in for it.
    Compatible(&'static str),
    /// `libmpi.so`, which may be anyone's.
    Unversioned,
    OpenMpi,
}

impl Library {
    pub fn named(name: &[u8]) -> Option<Self> {
        let mut parts = name.strip_prefix(b"libmpi")?.split(|&byte| byte == b'.');
        let (stem, _) = (parts.next()?, parts.next().filter(|&part| part == b"so")?);
        let version = match parts.next() {
            Some(digits) => Some(text::number(digits)?),
            None => None,
        };
        // Debian's names have "ch", and MVAPICH 4 numbers its libraries 0.
        Some(match (stem, version) {
            (b"", None) => Self::Unversioned,
            (b"" | b"_mpifh" | b"_usempif08" | b"_usempi_ignore_tkr" | b"_cxx", Some(20..)) => {
                Self::OpenMpi
            }
            // Many programs list the library of the C++ bindings, and call nothing in it.
            (b"" | b"ch" | b"cxx" | b"chcxx", None | Some(0 | 12)) => Self::Compatible(MPICH_ABI),
            (b"fort" | b"chfort", None | Some(0 | 12)) => Self::Compatible(FORTRAN),
            (b"_abi", None | Some(1)) => Self::Compatible("libmpi_abi.so.1"),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_library_is_known_by_its_name() {
        for (names, expected) in [
            (
                "libmpi.so.12 libmpi.so.12.6.2 libmpi.so.0 libmpich.so libmpich.so.12 \
                 libmpicxx.so.12 libmpichcxx.so.12",
                Some(Library::Compatible(MPICH_ABI)),
            ),
            ("libmpifort.so.0 libmpichfort.so.12", Some(Library::Compatible(FORTRAN))),
            ("libmpi_abi.so libmpi_abi.so.1", Some(Library::Compatible("libmpi_abi.so.1"))),
            ("libmpi.so", Some(Library::Unversioned)),
            ("libmpi.so.20 libmpi.so.40.30.4 libmpi_mpifh.so.40", Some(Library::OpenMpi)),
            (
                "libm.so.6 libmpi libmpi.a libmpi.so.x libmpi.so.1 libmpiP.so libmpir.so.23 \
                 libmpiseq.so libmpi_abi.so.2 libmpi_ilp64.so.4 libfftw3_mpi.so.3",
                None,
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(Library::named(name.as_bytes()), expected, "{name}");
            }
        }
    }
}
