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

// Values: no I/O.
mod address;
mod digest;
mod error;
mod finding;
mod limits;
mod outcome;
mod path;
mod text;
mod tree;
mod version;

// Logic: no I/O; trees in, trees out.
mod archive;
mod carry;
mod edits;
mod forge;
mod glob;
mod import;
mod index;
mod layout;
mod lock;
mod manifest;
mod merge;
mod objects;
mod origin;
mod patch;
mod portable;
mod rebase;
mod recipe;
mod reference;
mod releases;
mod series;
mod yaml;

// Effects: the disk, the network and other programs.
mod auth;
mod cache;
mod disk;
mod git;
mod helm;
mod http;
mod interrupt;
mod parallel;
mod process;
mod settings;
mod snapshot;
mod source;
mod transaction;
mod workspace;

// Commands: they return a report, and never print.
mod ops;

// The edge: arguments, environment, output and exit codes.
mod api;
mod cli;
mod report;

#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
#[allow(unreachable_pub, reason = "it is public only to the fuzzer")]
mod fuzz;

pub use api::{Package, Report};
pub use cli::main;
pub use error::Error;
pub use finding::{Code, Finding, Severity, Status};
pub use outcome::Verified;
