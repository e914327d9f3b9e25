//! Decides whether to try a request again, and how long to wait first.

use std::time::{Duration, SystemTime};

use tracing::info;
use url::Url;

use super::SendResult;
use super::failure::FailureCause;
use super::request::Request;
use super::response::Response;
use crate::base::address::for_log;
use crate::base::limits::{Limit, Limits};
use crate::effects::settings::Settings;

/// The wait before the first retry. It doubles with each further one.
const FIRST_BACKOFF_MS: u64 = 200;
const MAX_DOUBLINGS: u64 = 8;
/// A wait of this length is announced, so that it does not look like a hang.
const NOTICEABLE_WAIT: Duration = Duration::from_secs(2);

/// The retries of one request to one URL.
pub(super) struct Retries {
    made: u64,
    allowed: u64,
    longest_wait: Duration,
}

impl Retries {
    pub(super) fn new(request: &Request<'_>, limits: &Limits) -> Retries {
        let allowed = if request.may_retry {
            limits.get(Limit::Retries)
        } else {
            0
        };
        Retries {
            made: 0,
            allowed,
            longest_wait: Duration::from_secs(limits.get(Limit::RetryWait)),
        }
    }

    /// Counts a retry and returns the wait before it. `None` if `outcome` is final.
    pub(super) fn next_wait(&mut self, outcome: &SendResult) -> Option<Duration> {
        if self.made >= self.allowed || !self.is_worth_retrying(outcome) {
            return None;
        }
        let mut wait = Duration::from_millis(FIRST_BACKOFF_MS << self.made.min(MAX_DOUBLINGS));
        if let Ok(response) = outcome
            && let Some(requested) = retry_after(response)
        {
            wait = wait.max(requested);
        }
        self.made += 1;
        Some(wait.min(self.longest_wait))
    }

    fn is_worth_retrying(&self, outcome: &SendResult) -> bool {
        match outcome {
            Ok(response) => matches!(response.status, 408 | 429 | 500 | 502..=504 | 507..),
            Err(failure) => match failure.cause() {
                FailureCause::ConnectionBroken => true,
                // Each stall costs the whole timeout.
                FailureCause::Stalled => self.made == 0,
                FailureCause::HandshakeRefused
                | FailureCause::ClientCertificateRefused
                | FailureCause::ServerCertificateUntrusted
                | FailureCause::UnreadableTlsFile
                | FailureCause::NoTls
                | FailureCause::Unreachable
                | FailureCause::ClientGaveUp => false,
            },
        }
    }
}

/// Announces a retry of `url`, and sleeps until it is due.
pub(super) fn pause(settings: &Settings, url: &Url, wait: Duration, reason: &str) {
    let url = for_log(url);
    info!("retrying {url} in {} ms: {reason}", wait.as_millis());
    if wait >= NOTICEABLE_WAIT {
        settings.waiting(&format!("trying {url} again in {} s", wait.as_secs()));
    }
    std::thread::sleep(wait);
}

/// The wait that the server asks for, which it gives in seconds or as a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.header("retry-after")?.trim();
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}
