//! Makes Ctrl-C wait until whatever is half-written has been cleaned up.
//!
//! A signal is sent to the whole process, so this is the one piece of global state.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::base::error::{Error, Result};

const MAX_CLEANUP_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);
static LIVE_GUARDS: AtomicUsize = AtomicUsize::new(0);

/// Held while there is something to clean up.
pub(crate) struct CleanupGuard(());

impl CleanupGuard {
    pub(crate) fn new() -> CleanupGuard {
        LIVE_GUARDS.fetch_add(1, SeqCst);
        CleanupGuard(())
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        LIVE_GUARDS.fetch_sub(1, SeqCst);
    }
}

/// Fails once the user has asked to stop.
pub(crate) fn check() -> io::Result<()> {
    if STOP_REQUESTED.load(SeqCst) {
        Err(io::Error::other("the command was interrupted"))
    } else {
        Ok(())
    }
}

/// Asks all work to stop, and returns when it has cleaned up, or after a few seconds.
pub(crate) fn stop() {
    STOP_REQUESTED.store(true, SeqCst);
    let start = Instant::now();
    while LIVE_GUARDS.load(SeqCst) > 0 && start.elapsed() < MAX_CLEANUP_WAIT {
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// A temporary folder that Ctrl-C does not leave behind.
pub(crate) struct Scratch {
    // Fields are dropped in order, so the folder is gone before the guard is released.
    folder: TempDir,
    _guard: CleanupGuard,
}

impl Scratch {
    pub(crate) fn new() -> Result<Scratch> {
        let guard = CleanupGuard::new();
        let folder = check()
            .and_then(|()| TempDir::with_prefix("chartpatch-"))
            .map_err(|error| Error::io("make a temporary folder", &error))?;
        Ok(Scratch {
            folder,
            _guard: guard,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}
