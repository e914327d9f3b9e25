//! `-v` and `-vv`: says on stderr what is tried, and why.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt as _;

use super::report::escape;

/// Starts logging, for `verbosity` times `-v`.
pub(super) fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    // Only our own events are free of secrets. Those of the HTTP libraries are not.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .without_time()
        .with_target(false)
        .with_writer(|| EscapedStderr)
        .finish()
        .with(ours);
    // A program that embeds this command may have a subscriber already, which then hears it all.
    _ = tracing::subscriber::set_global_default(subscriber);
}

/// Takes one event for each write, and keeps it to one harmless line, as the names in it may come
/// from a stranger's pull request.
struct EscapedStderr;

impl Write for EscapedStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = escape::line(String::from_utf8_lossy(event).trim()) + "\n";
        // A log that cannot be written is no reason to stop.
        _ = io::stderr().write_all(line.as_bytes());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
