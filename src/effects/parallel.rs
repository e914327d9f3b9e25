//! Threads for work that waits on the network and on file locks.
//!
//! A work-stealing pool is the wrong tool here: a thread that waits for a download may be handed
//! the very job that waits for that thread.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use crate::effects::read_log;

/// As large as the main thread's usual stack, so that any thread can take any job.
const STACK_BYTES: usize = 8 * 1024 * 1024;

/// Locks a mutex whose data stays sound even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A worker's request for more workers. It carries the sender that they will need.
struct CallForHelp(Sender<CallForHelp>);

thread_local! {
    /// How this thread reaches the [`map`] that it works for, until it has called once.
    static SUPERVISOR: Cell<Option<Sender<CallForHelp>>> = const { Cell::new(None) };
}

/// Says that this thread is about to wait for a server, a program or the disk.
pub(crate) fn expect_to_wait() {
    if let Some(supervisor) = SUPERVISOR.take() {
        _ = supervisor.send(CallForHelp(supervisor.clone()));
    }
}

/// Maps `items` on up to `threads` threads, keeping their order.
///
/// It starts with one thread for each core, as more would only cost memory and time. The others
/// join in at the first [`expect_to_wait`].
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    read_log::add_unknown("other threads");
    let next_index = AtomicUsize::new(0);
    let results = Mutex::new(Vec::with_capacity(items.len()));
    let worker = || {
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                break;
            };
            let result = work(item);
            lock(&results).push((index, result));
        }
    };
    if items.len() > 1 {
        supervise(threads.min(items.len()), &worker);
    }
    // If there was one item, or the system had no thread to spare, this thread does the work.
    worker();
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Runs `worker` on up to `most` threads, until all are done.
fn supervise(most: usize, worker: &(impl Fn() + Sync)) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (sender, calls) = mpsc::channel();
    thread::scope(|scope| {
        let start = |count: usize, supervisor: Sender<CallForHelp>| {
            for _ in 0..count {
                let supervisor = supervisor.clone();
                let builder = thread::Builder::new().stack_size(STACK_BYTES);
                _ = builder.spawn_scoped(scope, move || {
                    SUPERVISOR.set(Some(supervisor));
                    worker();
                    SUPERVISOR.take();
                });
            }
        };
        start(cores.min(most), sender);
        if let Ok(CallForHelp(sender)) = calls.recv() {
            start(most.saturating_sub(cores), sender);
        }
    });
}

/// Values that are computed once for each key. Other threads that need the same key wait for it.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub(crate) fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        read_log::add_unknown("what another package may have read");
        // The map is unlocked before computing, so that other keys do not have to wait.
        let cell = lock(&self.0).entry(key).or_default().clone();
        cell.get_or_init(compute).clone()
    }
}
