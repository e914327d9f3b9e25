//! What a server answered, and the error for an answer that is a refusal.

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use url::Url;

use super::failure::CLIENT_CERTIFICATE_HINT;
use crate::base::address::for_log;
use crate::base::error::{Error, Result};

pub(crate) const LOG_IN_HINT: &str = "log in with `helm repo add --username` or \
    `helm registry login`, or set CHARTPATCH_AUTH_HOST with CHARTPATCH_AUTH_TOKEN, or with \
    CHARTPATCH_AUTH_USERNAME and CHARTPATCH_AUTH_PASSWORD";

const ADDRESS_HINT: &str = "check the source's address, name and version";

pub(crate) struct Response {
    /// Where the answer came from, after redirects.
    pub(crate) url: Url,
    pub(crate) status: u16,
    pub(super) headers: HeaderMap,
    /// What the server says of a status other than 200.
    pub(super) explanation: Option<String>,
    pub(crate) body: Vec<u8>,
}

impl Response {
    /// The first header of that name, if it is text.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// All headers of that name that are text.
    pub(crate) fn headers(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let values = self.headers.get_all(name).into_iter();
        values.filter_map(|value| value.to_str().ok())
    }

    /// Fails unless the status is 200. `explain_credentials` says which credentials were tried,
    /// and is called only if the server denied access.
    pub(crate) fn require_ok(&self, explain_credentials: impl FnOnce() -> String) -> Result<()> {
        let hint = match self.status {
            200 => return Ok(()),
            401 | 403 => return Err(self.refusal(LOG_IN_HINT).with_cause(explain_credentials())),
            400 if self.mentions_certificate() => CLIENT_CERTIFICATE_HINT,
            407 => "put the proxy's user and password into HTTPS_PROXY and HTTP_PROXY",
            408 | 429 | 500.. => "try again later, or name a mirror in CHARTPATCH_MIRRORS",
            404 => &format!(
                "{ADDRESS_HINT}; a private file gives a 404 too, unless it is asked for with \
                 credentials, such as CHARTPATCH_AUTH_HOST and CHARTPATCH_AUTH_TOKEN"
            ),
            _ => ADDRESS_HINT,
        };
        Err(self.refusal(hint))
    }

    pub(super) fn redirect_target(&self) -> Option<Url> {
        if !matches!(self.status, 301..=303 | 307 | 308) {
            return None;
        }
        self.url.join(self.header("location")?).ok()
    }

    fn refusal(&self, hint: &str) -> Error {
        let reason = StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default();
        let status = format!("{} {reason}", self.status);
        let mut message = format!("{} answered {}", for_log(&self.url), status.trim_end());
        if let Some(words) = &self.explanation
            && !status.to_lowercase().contains(&words.to_lowercase())
        {
            message += &format!(": {words}");
        }
        Error::unavailable(message, hint)
    }

    /// nginx answers a missing client certificate with a plain 400, and says why only in the page.
    fn mentions_certificate(&self) -> bool {
        String::from_utf8_lossy(&self.body).contains("certificate")
    }
}
