//! Adds up the seeds: what happened in them, and which failed.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::fault::{Class, Failure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    Operations,
    Stops,
    GitOperationsAtAStop,
    Aborts,
    AbortsAfterACommit,
    Pulls,
    Merges,
    Rebases,
    CherryPicks,
    Reverts,
    RefreshesInAConflict,
    CleanAfterOneRefresh,
    PassesVerified,
    HintsFollowed,
    PatchesGivenUpByHand,
    /// Commands after which a token was only in a saved copy.
    SavedCopies,
    CleanEndings,
}

pub(super) type Counts = BTreeMap<Event, u64>;

/// The fewest of each event in 100 seeds: about half of what is usual, and a clean ending for each.
const MINIMUMS: [(Event, u64); 17] = [
    (Event::Operations, 1000),
    (Event::Stops, 60),
    (Event::GitOperationsAtAStop, 100),
    (Event::Aborts, 30),
    (Event::AbortsAfterACommit, 5),
    (Event::Pulls, 12),
    (Event::Merges, 12),
    (Event::Rebases, 12),
    (Event::CherryPicks, 12),
    (Event::Reverts, 5),
    (Event::RefreshesInAConflict, 15),
    (Event::CleanAfterOneRefresh, 5),
    (Event::PassesVerified, 120),
    (Event::HintsFollowed, 60),
    (Event::PatchesGivenUpByHand, 0),
    (Event::SavedCopies, 5),
    (Event::CleanEndings, 100),
];

#[derive(Default)]
pub(super) struct Tally {
    seeds: u64,
    counts: Counts,
    /// By class and kind.
    failures: BTreeMap<(Class, String), Vec<Failure>>,
}

impl Tally {
    pub(super) fn add_seed(&mut self, counts: &Counts, failure: Option<Failure>) {
        self.seeds += 1;
        for (event, count) in counts {
            *self.counts.entry(*event).or_default() += count;
        }
        if let Some(failure) = failure {
            let group = (failure.fault.class, failure.fault.kind.clone());
            let alike = self.failures.entry(group).or_default();
            alike.push(failure);
            alike.sort_by_key(|failure| (failure.steps.len(), failure.seed));
        }
    }

    /// Prints the shortest transcript of each kind of fault, and then the counts.
    pub(super) fn print(&self) {
        for alike in self.failures.values() {
            println!("{}", alike[0].script());
        }
        println!("Seeds: {}", self.seeds);
        for (event, _) in MINIMUMS {
            println!("{event:?}: {}", self.count(event));
        }
        println!("Failures: {}", self.failures.values().flatten().count());
        let mut by_class: BTreeMap<Class, Vec<String>> = BTreeMap::new();
        for ((class, kind), alike) in &self.failures {
            let seeds: Vec<u64> = alike.iter().map(|failure| failure.seed).collect();
            let line = format!("{kind}: seeds {seeds:?}");
            by_class.entry(*class).or_default().push(line);
        }
        for (class, lines) in by_class {
            let failures = self.failures.values().flatten();
            let in_class = failures.filter(|failure| failure.fault.class == class);
            println!("  {class:?}: {}", in_class.count());
            println!("    {}", lines.join("\n    "));
        }
    }

    pub(super) fn require_no_failures(&self) {
        if self.failures.is_empty() {
            return;
        }
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sequences");
        fs::create_dir_all(&folder).unwrap();
        for failure in self.failures.values().flatten() {
            let file = folder.join(format!("{}.sh", failure.seed));
            fs::write(file, failure.script()).unwrap();
        }
        panic!("seeds failed; each has a script in {}", folder.display());
    }

    /// A test that reached none of the hard cases would pass too. A run of a few seeds, as when one
    /// is replayed, is exempt.
    pub(super) fn require_enough_events(&self) {
        const FEW_SEEDS: u64 = 50;
        if self.seeds < FEW_SEEDS {
            return;
        }
        for (event, in_a_hundred) in MINIMUMS {
            let minimum = in_a_hundred * self.seeds / 100;
            let count = self.count(event);
            assert!(count >= minimum, "{event:?}: {count}, under {minimum}");
        }
    }

    fn count(&self, event: Event) -> u64 {
        self.counts.get(&event).copied().unwrap_or(0)
    }
}
