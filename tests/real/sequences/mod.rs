//! Holds the promises against random sequences of edits, chartpatch commands and git commands.
//!
//! Each seed copies a `setup` into a `world` and runs `operations` there. The `oracle` judges every
//! chartpatch command, and at the end the user follows the `hints` to a clean check.
//!
//! `SEQUENCES` is the number of seeds, `FIRST_SEQUENCE` the first, and `SEQUENCES_BINARY` another
//! chartpatch to test. `--nocapture` shows the counts.

mod conflicts;
mod edits;
mod fault;
mod hints;
mod history;
mod merges;
mod operations;
mod oracle;
mod releases;
mod report;
mod series;
mod setup;
mod tally;
mod tokens;
mod world;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use fault::{Class, Failure, Fault, Verdict};
use setup::Setup;
use tally::Tally;
use world::World;

/// About 25 seconds on two threads.
const DEFAULT_SEEDS: u64 = 80;

#[test]
fn random_sequences_keep_the_promises() {
    let first = number_from_environment("FIRST_SEQUENCE", 0);
    let end = first + number_from_environment("SEQUENCES", DEFAULT_SEEDS);
    let setups = Setup::all();
    let next = AtomicU64::new(first);
    let tally = Mutex::new(Tally::default());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                loop {
                    let seed = next.fetch_add(1, Ordering::Relaxed);
                    if seed >= end {
                        break;
                    }
                    run_seed(seed, &setups, &tally);
                }
            });
        }
    });

    let tally = tally.into_inner().unwrap();
    tally.print();
    tally.require_no_failures();
    tally.require_enough_events();
}

fn number_from_environment(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn run_seed(seed: u64, setups: &[Setup], tally: &Mutex<Tally>) {
    let mut world = World::new(seed, setups);
    let verdict = panic::catch_unwind(AssertUnwindSafe(|| play(&mut world)))
        .unwrap_or_else(|_| Err(Fault::new(Class::BrokenModel, "a panic", "see stderr")));
    let failure = verdict.err().map(|fault| Failure {
        seed,
        fault,
        setup: world.setup.script.clone(),
        steps: world.transcript,
    });
    tally.lock().unwrap().add_seed(&world.counts, failure);
}

fn play(world: &mut World) -> Verdict {
    operations::record_first_patches(world)?;
    for _ in 0..world.random.usize(10..=25) {
        operations::run_one(world)?;
    }
    hints::follow_to_a_clean_check(world)
}
