//! How often to try something again on a server, and how long to wait first.

use std::time::Duration;

use tracing::info;

use crate::base::limits::Limit;
use crate::effects::settings::Settings;

/// The wait before the first retry. It doubles with each further one.
const FIRST_WAIT: Duration = Duration::from_millis(200);
const MAX_DOUBLINGS: u64 = 8;
/// The share by which a wait may be longer, by chance, so that clients do not retry in step.
const MAX_JITTER: f64 = 0.5;
/// A wait of this length is announced, so that it does not look like a hang.
const NOTICEABLE_WAIT: Duration = Duration::from_secs(2);

/// The retries of one request.
pub(crate) struct Backoff<'a> {
    settings: &'a Settings,
    /// The address, with no secret in it.
    subject: String,
    retries: u64,
}

impl<'a> Backoff<'a> {
    pub(crate) fn new(settings: &'a Settings, subject: String) -> Backoff<'a> {
        Backoff {
            settings,
            subject,
            retries: 0,
        }
    }

    pub(crate) fn has_retried(&self) -> bool {
        self.retries > 0
    }

    pub(crate) fn is_used_up(&self) -> bool {
        self.retries >= self.settings.limits.get(Limit::Retries)
    }

    /// Counts a retry, and sleeps until it is due. `requested` is the wait that the server named.
    pub(crate) fn wait(&mut self, reason: &str, requested: Option<Duration>) {
        let longest = Duration::from_secs(self.settings.limits.get(Limit::RetryWait));
        let wait = own_wait(self.retries, fastrand::f64());
        let wait = wait.max(requested.unwrap_or_default()).min(longest);
        self.retries += 1;

        let subject = &self.subject;
        info!("retrying {subject} in {} ms: {reason}", wait.as_millis());
        if wait >= NOTICEABLE_WAIT {
            let seconds = wait.as_secs();
            let message = format!("trying {subject} again in {seconds} s");
            self.settings.waiting(&message);
        }
        std::thread::sleep(wait);
    }
}

/// `chance` is from 0 to 1.
fn own_wait(retries: u64, chance: f64) -> Duration {
    let doubled = FIRST_WAIT * (1 << retries.min(MAX_DOUBLINGS));
    doubled.mul_f64(1.0 + chance * MAX_JITTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_doubles_and_is_up_to_half_as_long_again() {
        assert_eq!(own_wait(0, 0.0), Duration::from_millis(200));
        assert_eq!(own_wait(2, 1.0), Duration::from_millis(1200));
        assert_eq!(own_wait(u64::MAX, 0.0), Duration::from_millis(51_200));
    }
}
