#![no_main]

use mpi_core::Datatype;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(read) = Datatype::from_bytes(bytes) else { return };
    match Datatype::from_bytes(&read.to_bytes()) {
        Ok(again) => assert_eq!((again.size(), again.extent()), (read.size(), read.extent())),
        // A description leaves out lower bounds, which can push an upper one past 2⁶³.
        Err(error) => assert_eq!(format!("{error:?}"), "Overflow"),
    }
});
