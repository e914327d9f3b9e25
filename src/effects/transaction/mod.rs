//! The one place where a package is written: all of a plan, or none of it.
//!
//! New files are staged first, then a journal names every change, then files are moved: old ones
//! aside, new ones in. Deleting the journal is the moment of commit. Until then, a failure or the
//! next command moves everything back, which needs no free space. A file is checked after it has
//! been moved aside, so an edit made meanwhile is seen, and is put back with the rest.

mod commit;
mod guard;
mod journal;
mod plan;
mod recover;
mod step_error;
#[cfg(test)]
mod tests;

pub(crate) use self::guard::PackageGuard;
pub(crate) use self::plan::Plan;
