//! The rules of chartpatch, as pure logic: trees in, trees out. Nothing here does I/O.

pub(crate) mod chart;
pub(crate) mod dependency;
pub(crate) mod layout;
pub(crate) mod lock;
pub(crate) mod manifest;
pub(crate) mod merge;
pub(crate) mod patch;
pub(crate) mod record;
pub(crate) mod role;
pub(crate) mod series;
pub(crate) mod source;
pub(crate) mod transform;
