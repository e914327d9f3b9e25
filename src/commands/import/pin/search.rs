//! Tries releases one by one, and keeps the closest.

use super::download::RecipeDownload;
use super::{Pinned, measure};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::model::source::ChartRequest;

/// How many releases or commits of one source are tried.
pub(super) const MAX_TRIES: usize = 20;

pub(super) struct ReleaseSearch<'a> {
    pub(super) download: &'a RecipeDownload<'a>,
    tried: Vec<ChartRequest>,
    best: Option<Pinned>,
    /// What is reported if no release can be measured.
    first_error: Option<Error>,
}

impl<'a> ReleaseSearch<'a> {
    pub(super) fn new(download: &'a RecipeDownload<'a>) -> ReleaseSearch<'a> {
        ReleaseSearch {
            download,
            tried: Vec::new(),
            best: None,
            first_error: None,
        }
    }

    pub(super) fn best(&self) -> Option<&Pinned> {
        self.best.as_ref()
    }

    /// Whether a release matched exactly, or there are no tries left.
    pub(super) fn is_done(&self) -> bool {
        self.tried.len() >= MAX_TRIES || self.best().is_some_and(|best| best.distance == 0)
    }

    /// Tries one release, unless it was tried before or the search is done.
    pub(super) fn attempt(&mut self, request: ChartRequest) {
        if self.is_done() || self.tried.contains(&request) {
            return;
        }
        self.tried.push(request.clone());
        let Some(pinned) = self.ok_or_remember(measure::release(self.download, request)) else {
            return;
        };
        if self
            .best()
            .is_none_or(|best| pinned.distance < best.distance)
        {
            self.best = Some(pinned);
        }
    }

    /// The value of `result`. An error does not stop the search, since another release may do.
    pub(super) fn ok_or_remember<T>(&mut self, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.first_error.get_or_insert(error);
                None
            }
        }
    }

    /// The closest release. `address` is for the error.
    pub(super) fn finish(self, address: &str) -> Result<Pinned> {
        if let Some(best) = self.best {
            return Ok(best);
        }
        Err(self.first_error.unwrap_or_else(|| nothing_to_try(address)))
    }
}

fn nothing_to_try(address: &str) -> Error {
    let add = Run::Add.arg("SOURCE").arg("--version").arg("VERSION");
    Error::unavailable(
        format!("found no release of {address} to try"),
        hint!("write the manifest with {}", add),
    )
}
