//! Counts what an archive yields against the limits.

use std::io::Read;

use super::{corrupt, invalid_archive};
use crate::base::error::Result;
use crate::base::limits::{self, Limit, Limits};
use crate::base::path::TreePath;
use crate::base::wording;

/// How many characters of a path that is too deep an error quotes.
const QUOTED_CHARS: usize = 60;

pub(super) struct LimitCounter<'a> {
    limits: &'a Limits,
    entries: u64,
    unpacked_bytes: u64,
}

impl<'a> LimitCounter<'a> {
    pub(super) fn new(limits: &'a Limits) -> LimitCounter<'a> {
        LimitCounter {
            limits,
            entries: 0,
            unpacked_bytes: 0,
        }
    }

    pub(super) fn count_entry(&mut self) -> Result<()> {
        self.entries += 1;
        self.limits
            .check(Limit::Entries, self.entries, "the archive")
    }

    /// `name` as a path, if it is safe and not too deep.
    pub(super) fn checked_path(&self, name: &str) -> Result<TreePath> {
        let depth = name.split('/').count() as u64;
        let what = format!("the path `{}`", wording::clip(name, QUOTED_CHARS));
        self.limits.check(Limit::Depth, depth, &what)?;
        TreePath::parse(name).map_err(|reason| invalid_archive(format!("in the archive, {reason}")))
    }

    /// Reads a body that claims to have `size` bytes.
    pub(super) fn read_body(&mut self, body: impl Read, size: u64) -> Result<Vec<u8>> {
        self.unpacked_bytes = self.unpacked_bytes.saturating_add(size);
        self.limits
            .check(Limit::Unpacked, self.unpacked_bytes, "the unpacked size")?;
        match limits::read_at_most(body, size, size).map_err(corrupt)? {
            Some(bytes) if bytes.len() as u64 == size => Ok(bytes),
            _ => Err(corrupt("a file is not as long as its header says")),
        }
    }
}
