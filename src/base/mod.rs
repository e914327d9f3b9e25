//! Values that every layer shares. Nothing here does I/O.

pub(crate) mod address;
pub(crate) mod conflict_markers;
pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod file;
pub(crate) mod finding;
pub(crate) mod glob;
pub(crate) mod hint;
pub(crate) mod input_path;
pub(crate) mod lfs;
pub(crate) mod limits;
pub(crate) mod line_diff;
pub(crate) mod outcome;
pub(crate) mod path;
pub(crate) mod portable;
pub(crate) mod snippet;
pub(crate) mod text;
pub(crate) mod tree;
pub(crate) mod version;
pub(crate) mod wording;
pub(crate) mod yaml;
