#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match bytes {
    [0, rest @ ..] => mpi_verbs::fuzzing::bundles(rest),
    [_, rest @ ..] => mpi_core::fuzzing::records(rest),
    [] => {}
});
