//! The crate, through its public interface.

mod bad_input;
mod external32;
#[cfg(unix)]
mod guard_pages;
mod model;
mod random_types;
mod reductions;
mod rust_types;
mod scale;
mod signatures;
mod strips;
mod wire;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run. `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> Config {
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Bytes without a short period.
fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mix = |i: u64| (i ^ i >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (0..len as u64).map(|i| (mix(mix(i + (seed << 32) + 1)) >> 56) as u8).collect()
}
