//! Decides whether to try a request again.

use std::time::{Duration, SystemTime};

use super::SendResult;
use super::failure::FailureCause;
use crate::effects::backoff::Backoff;

const TOO_MANY_REQUESTS: u16 = 429;

pub(super) fn is_worthwhile(outcome: &SendResult, backoff: &Backoff<'_>) -> bool {
    if backoff.is_used_up() {
        return false;
    }
    match outcome {
        Ok(response) => matches!(response.status, 408 | 429 | 500 | 502..=504 | 507..),
        Err(failure) => match failure.cause() {
            FailureCause::ConnectionBroken => true,
            // Each stall costs the whole timeout.
            FailureCause::Stalled => !backoff.has_retried(),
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

pub(super) fn is_rate_limited(outcome: &SendResult) -> bool {
    matches!(outcome, Ok(response) if response.status == TOO_MANY_REQUESTS)
}

/// The wait that the server asks for, which it gives in seconds or as a date.
pub(super) fn requested_wait(outcome: &SendResult) -> Option<Duration> {
    let value = outcome.as_ref().ok()?.header("retry-after")?.trim();
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}
