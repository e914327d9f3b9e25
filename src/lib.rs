//! Keeps patched copies of upstream Helm charts in git, byte for byte.
//!
//! A *package* is a folder with a `chartpatch.yaml`. Its expected tree is its upstream charts plus
//! its patches, in order. [`Package::update`] writes that tree and [`Package::check`] compares the
//! vendored one with it. Both give a [`Report`]. Everything else is in the `chartpatch` command.
//!
//! ```no_run
//! use chartpatch::{Options, Package, Status};
//!
//! // What the pre-commit hook does.
//! let options = Options::new().staged(true).offline(true);
//! for package in Package::find("packages", &options)? {
//!     let report = package.check();
//!     for finding in report.findings() {
//!         println!("{}: {}", finding.code().name(), finding.message());
//!         print!("{}", finding.diff().unwrap_or_default());
//!     }
//!     assert_eq!(report.status(), Status::Ok);
//! }
//! # Ok::<(), chartpatch::Error>(())
//! ```
//!
//! The library prints nothing and changes no global setting of its host. It reports what it does
//! as [`tracing`] events.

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

pub use api::{Options, Package, Report};
pub use base::error::Error;
pub use base::finding::{Code, Finding, Severity, Status};
pub use base::outcome::Verified;
pub use cli::main;
pub use engine::written::{ChangeKind, FileChange};
