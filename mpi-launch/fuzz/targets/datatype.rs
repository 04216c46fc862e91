#![no_main]

use mpi_core::Datatype;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(read) = Datatype::from_bytes(bytes) {
        let again = Datatype::from_bytes(&read.to_bytes()).expect("a description is read back");
        assert_eq!((again.size(), again.extent()), (read.size(), read.extent()));
    }
});
