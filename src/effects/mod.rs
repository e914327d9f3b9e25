//! The disk, the network and other programs.

pub(crate) mod auth;
mod backoff;
pub(crate) mod disk;
pub(crate) mod git;
pub(crate) mod helm;
pub(crate) mod http;
pub(crate) mod interrupt;
pub(crate) mod local_record;
pub(crate) mod parallel;
pub(crate) mod process;
pub(crate) mod read_log;
pub(crate) mod rescue;
pub(crate) mod settings;
pub(crate) mod snapshot;
pub(crate) mod source;
pub(crate) mod transaction;
pub(crate) mod walk;
pub(crate) mod workspace;
