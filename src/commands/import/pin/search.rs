//! Tries releases one by one, and keeps the closest.

use super::download::RecipeDownload;
use super::{Doubt, Pinned, measure};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::hint::{Run, hint};
use crate::base::version;
use crate::model::source::ChartRequest;

/// How many releases or commits of one source are tried.
const MAX_TRIES: usize = 40;

/// What it means if a release cannot be downloaded.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Standing {
    /// Nothing, as there may be no such release.
    Guessed,
    /// The source has it, so it may be the vendored one.
    Listed,
    /// The recipe or the vendored Chart.yaml names it, so it probably is.
    Named,
}

struct Attempt {
    request: ChartRequest,
    standing: Standing,
    error: Option<Error>,
}

pub(super) struct ReleaseSearch<'a> {
    pub(super) download: &'a RecipeDownload<'a>,
    attempts: Vec<Attempt>,
    /// With the index of its attempt.
    best: Option<(usize, Pinned)>,
    /// Why the releases or commits could not be listed.
    listing_error: Option<Error>,
    /// Whether something other than the files speaks for the best one.
    is_confirmed: bool,
}

impl<'a> ReleaseSearch<'a> {
    pub(super) fn new(download: &'a RecipeDownload<'a>) -> ReleaseSearch<'a> {
        ReleaseSearch {
            download,
            attempts: Vec::new(),
            best: None,
            listing_error: None,
            is_confirmed: false,
        }
    }

    pub(super) fn best(&self) -> Option<&Pinned> {
        self.best.as_ref().map(|(_, pinned)| pinned)
    }

    /// Whether a release matched exactly, or there are no tries left.
    pub(super) fn is_done(&self) -> bool {
        self.attempts.len() >= MAX_TRIES || self.best().is_some_and(|best| best.distance == 0)
    }

    /// Whether the best release so far is the one that the vendored Chart.yaml names.
    pub(super) fn has_vendored_version(&self) -> bool {
        self.best().is_some_and(|best| self.has_version_of(best))
    }

    pub(super) fn confirm(&mut self) {
        self.is_confirmed = true;
    }

    /// Tries one release, unless it was tried before or the search is done.
    pub(super) fn attempt(&mut self, request: ChartRequest, standing: Standing) {
        if self.raise(&request, standing) || self.is_done() {
            return;
        }
        let mut error = None;
        match measure::release(self.download, request.clone()) {
            Ok(pinned)
                if self
                    .best()
                    .is_none_or(|best| self.rank(&pinned) < self.rank(best)) =>
            {
                self.best = Some((self.attempts.len(), pinned));
            }
            Ok(_) => {}
            Err(failure) => error = Some(failure),
        }
        self.attempts.push(Attempt {
            request,
            standing,
            error,
        });
    }

    /// Gives `request` at least this `standing` if it has been tried, and says whether it has.
    pub(super) fn raise(&mut self, request: &ChartRequest, standing: Standing) -> bool {
        let Some(earlier) = self.attempts.iter_mut().find(|it| it.request == *request) else {
            return false;
        };
        if standing > earlier.standing {
            earlier.standing = standing;
        }
        true
    }

    fn rank(&self, pinned: &Pinned) -> (usize, bool) {
        (pinned.distance, !self.has_version_of(pinned))
    }

    /// Whether the vendored version starts with that of `pinned`.
    fn has_version_of(&self, pinned: &Pinned) -> bool {
        let versions = self
            .download
            .identity
            .version
            .as_ref()
            .zip(pinned.identity.version.as_ref());
        versions.is_none_or(|(own, theirs)| version::suffix_after(own, theirs).is_some())
    }

    /// The releases or commits of `listing`. An error does not stop the search, since a release
    /// that is tried anyway may match.
    pub(super) fn listed<T>(&mut self, listing: Result<T>) -> Option<T> {
        listing
            .map_err(|error| self.listing_error.get_or_insert(error))
            .ok()
    }

    /// The closest release, unless a likelier one could not be compared. `address` is for the
    /// error.
    pub(super) fn finish(mut self, address: &str) -> Result<Pinned> {
        let mut failures = Vec::new();
        for (index, attempt) in self.attempts.iter().enumerate() {
            failures.extend(
                attempt
                    .error
                    .as_ref()
                    .map(|error| (index, attempt.standing, error)),
            );
        }
        let Some((best_index, mut best)) = self.best.take() else {
            let known = failures
                .iter()
                .find(|(_, standing, _)| *standing > Standing::Guessed);
            let error = known
                .or(failures.first())
                .map(|(.., error)| (*error).clone());
            return Err(error
                .or(self.listing_error)
                .unwrap_or_else(|| nothing_to_try(address)));
        };
        if best.distance == 0 && self.has_version_of(&best) {
            return Ok(best);
        }
        failures.retain(|(_, standing, error)| {
            *standing > Standing::Guessed && error.kind() != ErrorKind::NoFiles
        });
        if best.distance == 0 {
            // Two releases may differ only in their version.
            let mut failures = failures.iter();
            return match failures.find(|(_, standing, _)| *standing == Standing::Named) {
                Some((.., error)) => Err((*error).clone()),
                None => Ok(best),
            };
        }
        let likelier = failures
            .iter()
            .find(|(index, standing, _)| *standing == Standing::Named || *index < best_index);
        let listing_error = self.listing_error.as_ref().filter(|_| !self.is_confirmed);
        if let Some(error) = likelier.map(|(.., error)| *error).or(listing_error) {
            return Err(error.clone());
        }
        let own = &self.download.identity;
        let is_unexplained =
            !self.is_confirmed && own.name == best.identity.name && !self.has_version_of(&best);
        best.doubt = match (&own.version, failures.first()) {
            (Some(version), _) if is_unexplained => Some(Doubt::UnknownVersion(version.clone())),
            (_, failure) => failure.map(|(.., error)| Doubt::Unreachable((*error).clone())),
        };
        Ok(best)
    }
}

fn nothing_to_try(address: &str) -> Error {
    let add = Run::Add
        .arg("SOURCE")
        .arg("--version")
        .arg("VERSION")
        .arg("--capture");
    Error::unavailable(
        format!("found no release of {address} to try"),
        hint!("name it with {}", add),
    )
}
