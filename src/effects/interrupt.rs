//! Lets Ctrl-C wait until whatever is half-written is cleaned up. A signal is for the whole process, so
//! this is the one piece of global state.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::base::error::{Error, Result};

static REQUESTED: AtomicBool = AtomicBool::new(false);
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// Held while there is something to clean up.
pub(crate) struct Guard(());

impl Guard {
    pub(crate) fn new() -> Guard {
        BUSY.fetch_add(1, SeqCst);
        Guard(())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, SeqCst);
    }
}

/// Fails once the user has asked to stop.
pub(crate) fn check() -> io::Result<()> {
    if REQUESTED.load(SeqCst) {
        Err(io::Error::other("the command was interrupted"))
    } else {
        Ok(())
    }
}

/// Asks all work to stop, and returns when it has cleaned up, or after a few seconds.
pub(crate) fn stop() {
    REQUESTED.store(true, SeqCst);
    let start = Instant::now();
    while BUSY.load(SeqCst) > 0 && start.elapsed() < Duration::from_secs(5) {
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A temporary folder that Ctrl-C does not leave behind.
pub(crate) struct Scratch {
    folder: tempfile::TempDir,
    _guard: Guard,
}

impl Scratch {
    pub(crate) fn new() -> Result<Scratch> {
        let guard = Guard::new();
        let folder =
            check().and_then(|()| tempfile::Builder::new().prefix("chartpatch-").tempdir());
        Ok(Scratch {
            folder: folder.map_err(|error| Error::io("make a temporary folder", &error))?,
            _guard: guard,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}
