#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mpi_launch::launcher::fuzz::pmi(bytes));
