//! A search for credentials that remembers where it looked, for error messages and the log.

use tracing::{debug, info};
use url::Url;

use super::{Secret, authority};

/// What one place holds. The error says why it could not be used, and never quotes a secret.
pub(super) type SecretLookup = Result<Option<Secret>, String>;

/// What messages call a login in the URL itself.
pub(super) const IN_URL: &str = "the URL";

#[derive(Clone, Default)]
pub(crate) struct CredentialSearch {
    /// The places that gave nothing, in order, each with its problem if it had one.
    empty_places: Vec<String>,
    found: Option<Credential>,
}

#[derive(Clone)]
struct Credential {
    secret: Secret,
    place: String,
}

impl CredentialSearch {
    /// Looks in one more place, unless an earlier one had a secret.
    pub(super) fn look_in(&mut self, place: &str, look: impl FnOnce() -> SecretLookup) {
        if self.found.is_some() {
            return;
        }
        let place = place.to_owned();
        match look() {
            Ok(Some(secret)) => self.found = Some(Credential { secret, place }),
            Ok(None) => self.empty_places.push(place),
            Err(problem) => self.empty_places.push(format!("{place} ({problem})")),
        }
    }

    pub(crate) fn secret(&self) -> Option<&Secret> {
        self.found.as_ref().map(|found| &found.secret)
    }

    /// The same with a bearer token as a password, which is how GHCR and others take a personal
    /// token. They ignore the user's name.
    pub(crate) fn with_token_as_password(&self) -> Option<CredentialSearch> {
        let mut search = self.clone();
        let found = search.found.as_mut()?;
        let Secret::Bearer(token) = &found.secret else {
            return None;
        };
        found.secret = Secret::password("token", token);
        Some(search)
    }

    /// The cause to give when a server denies access.
    pub(crate) fn explain_denial(&self) -> String {
        match &self.found {
            Some(found) => format!("the credentials from {} were refused", found.place),
            None => format!("found no credentials in {}", self.empty_places.join(", ")),
        }
    }

    /// Logs where the credentials for the server of `url` were looked for and found.
    pub(crate) fn log(&self, url: &Url) {
        if !self.empty_places.is_empty() {
            debug!(
                "no credentials for {} in {}",
                authority(url),
                self.empty_places.join(", ")
            );
        }
        if let Some(Credential { place, .. }) = &self.found {
            info!("using credentials from {place} for {}", authority(url));
        }
    }
}
