//! Logs what one thread reads, so that a later run can tell whether it would read the same.
//!
//! It fails safe. Whatever reads the disk, asks git or starts a program makes the log incomplete,
//! unless its caller accounts for it. The log belongs to the thread, and is no argument, so that
//! such code cannot be reached without it.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Something that was read, and can be looked at again cheaply. Paths start at the root.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Read {
    /// The entries of git's index at or below this path.
    Staged(String),
    /// Only whether git's index has a file, a folder or nothing at this path.
    StagedKind(String),
    /// The entries of git's index that have this file name.
    StagedNamed(String),
    CacheEntry {
        /// From the cache's folder.
        file: String,
        was_there: bool,
    },
}

thread_local! {
    /// `None` while no log is kept, and once it is incomplete.
    static LOG: RefCell<Option<BTreeSet<Read>>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives all that it read, or `None` if some of that is unknown.
pub(crate) fn keep<T>(work: impl FnOnce() -> T) -> (T, Option<BTreeSet<Read>>) {
    LOG.set(Some(BTreeSet::new()));
    let result = work();
    (result, LOG.take())
}

pub(crate) fn add(read: impl FnOnce() -> Read) {
    LOG.with_borrow_mut(|log| {
        if let Some(log) = log {
            log.insert(read());
        }
    });
}

/// Notes a read that no [`Read`] stands for. `what` is for `-vv`.
pub(crate) fn add_unknown(what: &str) {
    if LOG.take().is_some() {
        tracing::debug!("this result cannot be remembered, as it depends on {what}");
    }
}

/// Runs `work` with no log. The caller has added what it reads, or knows that it does not matter.
pub(crate) fn accounted_for<T>(work: impl FnOnce() -> T) -> T {
    let log = LOG.take();
    let result = work();
    LOG.set(log);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_read_voids_the_log_unless_it_is_accounted_for() {
        let read_file = || add(|| Read::Staged("a".into()));
        let ((), log) = keep(|| {
            accounted_for(|| add_unknown("a test"));
            read_file();
        });
        assert!(log == Some(BTreeSet::from([Read::Staged("a".into())])));

        let ((), log) = keep(|| {
            add_unknown("a test");
            accounted_for(read_file);
            read_file();
        });
        assert!(log.is_none());
    }
}
