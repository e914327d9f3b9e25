//! One module for each command. A command returns what it found or did, and never prints.

pub(crate) mod add;
pub(crate) mod cache;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod hook;
pub(crate) mod import;
pub(crate) mod list;
pub(crate) mod patch;
pub(crate) mod remove;
pub(crate) mod render;
pub(crate) mod review;
pub(crate) mod status;
pub(crate) mod update;
pub(crate) mod upgrade;
