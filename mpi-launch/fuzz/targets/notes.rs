#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    mpi_launch::launcher::fuzz::notes(bytes);
    mpi_core::fuzzing::settings(bytes);
});
