//! Keeps patched copies of upstream Helm charts in git, byte for byte.
//!
//! A *package* is a folder with a `chartpatch.yaml`. Its expected tree is its upstream charts plus its
//! patches, in order. [`Package::update`] writes that tree and [`Package::check`] compares the tracked
//! one with it. Both give a [`Report`]. Everything else is in the `chartpatch` command.
//!
//! ```no_run
//! let report = chartpatch::Package::open("packages/system/vpa")?.check();
//! for finding in report.findings() {
//!     println!("{}: {}", finding.code().name(), finding.message());
//! }
//! assert_eq!(report.status(), chartpatch::Status::Ok);
//! # Ok::<(), chartpatch::Error>(())
//! ```

// Only `cli` prints or exits.
#![warn(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

// The layers. Each uses only itself and those before it.
mod base;

mod model;

mod effects;

mod engine;

mod commands;

mod cli;

mod api;

#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
#[allow(unreachable_pub, reason = "it is public only to the fuzzer")]
mod fuzz;

pub use api::{Package, Report};
pub use base::error::Error;
pub use base::finding::{Code, Finding, Severity, Status};
pub use base::outcome::Verified;
pub use cli::main;
