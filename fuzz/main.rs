//! Runs the target that `FUZZ_TARGET` names under libFuzzer. The targets are in src/fuzz/.
#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use skillgate::Target;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| Target::named(&env::var("FUZZ_TARGET").unwrap_or_default()));

fn seed_corpus() {
    for (number, sample) in TARGET.samples.iter().enumerate() {
        fs::write(format!("corpus/sample-{number}"), sample).expect("run.sh has made corpus/");
    }
}

fuzz_target!(init: seed_corpus(), |bytes: &[u8]| (TARGET.check)(bytes));

// Half of the changes are libFuzzer's own, byte by byte.
fuzz_mutator!(|bytes: &mut [u8], size: usize, room: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(bytes, size, room);
    }
    let varied = TARGET.vary(&bytes[..size], seed);
    let size = varied.len().min(room);
    bytes[..size].copy_from_slice(&varied[..size]);
    size
});
