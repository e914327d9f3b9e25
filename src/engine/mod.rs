//! What the commands share.
//!
//! A command finds its packages with [`select`], and opens each with [`open::open`]: that guards
//! the package, loads its [`inputs`], gets its [`upstream`] files, builds the expected tree and
//! reads the vendored one. The result is a [`comparison`]. A command that needs those steps apart,
//! or brings its own inputs, uses the other functions of [`open`]; none builds a comparison itself.
//!
//! [`drift`] says why the two trees differ and [`findings`] puts that into words. A command that
//! writes makes a plan with [`plan`] or [`revision`], and its [`guard`] commits it.

mod as_built;
pub(crate) mod comparison;
pub(crate) mod context;
pub(crate) mod diagnostics;
pub(crate) mod drift;
pub(crate) mod findings;
pub(crate) mod focus;
pub(crate) mod followers;
pub(crate) mod git_merge;
pub(crate) mod guard;
pub(crate) mod helm_files;
pub(crate) mod helmignore;
pub(crate) mod history;
pub(crate) mod inputs;
mod last_match;
pub(crate) mod last_written;
mod lost_patches;
pub(crate) mod named_files;
pub(crate) mod new_base;
pub(crate) mod new_series;
pub(crate) mod open;
pub(crate) mod packing;
pub(crate) mod parent;
pub(crate) mod past;
pub(crate) mod paused;
pub(crate) mod plan;
pub(crate) mod policy;
mod reconstruct;
pub(crate) mod repair;
mod resolution;
pub(crate) mod revision;
pub(crate) mod select;
pub(crate) mod sharing;
pub(crate) mod stamps;
pub(crate) mod upstream;
pub(crate) mod written;
