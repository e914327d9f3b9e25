//! Why a request got no answer, as a type that callers can act on.

use std::error::Error as StdError;

use url::Url;

use crate::base::address::for_log;
use crate::base::error::Error;
use crate::base::limits::{Limit, Limits};

pub(super) const CLIENT_CERTIFICATE_HINT: &str =
    "if the server wants a client certificate, give it to `helm repo add --cert-file --key-file`";
const PRIVATE_CA_HINT: &str = "if a private CA signed it, name that in SSL_CERT_FILE, \
    or give it to `helm repo add --ca-file`";
const NO_TLS_HINT: &str = "use an http:// URL, or `--plain-http` for a registry";
const NETWORK_HINT: &str = "check the address, the network and HTTPS_PROXY; \
    `--offline` works from the cache and the lock";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FailureCause {
    /// Nothing came for as long as the `stall` limit allows.
    Stalled,
    /// The server ended the TLS handshake and did not say why.
    HandshakeRefused,
    /// The server wants a client certificate, or another one.
    ClientCertificateRefused,
    ServerCertificateUntrusted,
    /// A file that should hold a certificate or its key cannot be read, or holds none.
    UnreadableTlsFile,
    /// The server answered a TLS greeting with something else.
    NoTls,
    /// The name does not resolve, nothing listens there, or the proxy will not connect to it.
    Unreachable,
    /// Any other fault of the network, such as a connection that was reset.
    ConnectionBroken,
    /// The client itself gave up, over a limit or a setting.
    ClientGaveUp,
}

impl FailureCause {
    /// reqwest tells the cause only in the messages of an error's chain, so this reads them.
    fn classify(messages: &[String]) -> FailureCause {
        let text = messages.join(": ").to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if mentions(&["timed out", "deadline"]) {
            FailureCause::Stalled
        } else if mentions(&["handshakefailure"]) {
            FailureCause::HandshakeRefused
        } else if mentions(&["certificaterequired", "badcertificate"]) {
            FailureCause::ClientCertificateRefused
        } else if mentions(&["certificate"]) {
            FailureCause::ServerCertificateUntrusted
        } else if mentions(&["corrupt message"]) {
            FailureCause::NoTls
        } else if mentions(&["refused", "dns error", "unreachable", "no route", "tunnel"]) {
            FailureCause::Unreachable
        } else {
            FailureCause::ConnectionBroken
        }
    }

    fn hint(self, stall_seconds: u64) -> String {
        match self {
            FailureCause::Stalled => format!(
                "try again, or wait longer: CHARTPATCH_LIMITS=stall={}",
                stall_seconds.saturating_mul(2)
            ),
            FailureCause::HandshakeRefused => {
                format!("{CLIENT_CERTIFICATE_HINT}; a server with a P-521 key cannot be reached")
            }
            FailureCause::ClientCertificateRefused => CLIENT_CERTIFICATE_HINT.to_owned(),
            FailureCause::ServerCertificateUntrusted => PRIVATE_CA_HINT.to_owned(),
            FailureCause::NoTls => NO_TLS_HINT.to_owned(),
            _ => NETWORK_HINT.to_owned(),
        }
    }
}

/// A request that got no usable answer. It converts into the [`Error`] to report.
#[derive(Clone, Debug)]
pub(crate) struct TransportFailure {
    cause: FailureCause,
    /// What went wrong in a few words, for the log.
    reason: String,
    error: Error,
}

impl TransportFailure {
    pub(super) fn new(cause: FailureCause, error: Error) -> TransportFailure {
        TransportFailure {
            cause,
            reason: error.to_string(),
            error,
        }
    }

    /// Explains an error that reqwest gave while it sent a request to `url` or read the answer.
    pub(super) fn diagnose(
        url: &Url,
        error: &(dyn StdError + 'static),
        limits: &Limits,
    ) -> TransportFailure {
        let mut messages: Vec<String> =
            std::iter::successors(Some(error), |error| (*error).source())
                .map(ToString::to_string)
                .collect();
        let cause = FailureCause::classify(&messages);
        let stall_seconds = limits.get(Limit::Stall);
        let reason = match cause {
            FailureCause::Stalled => format!("nothing came for {stall_seconds} s"),
            FailureCause::NoTls => "the server does not speak TLS".to_owned(),
            _ => messages.pop().unwrap_or_default(),
        };
        let error = Error::unavailable(
            format!("cannot fetch {}: {reason}", for_log(url)),
            cause.hint(stall_seconds),
        );
        TransportFailure {
            cause,
            reason,
            error,
        }
    }

    pub(super) fn cause(&self) -> FailureCause {
        self.cause
    }

    pub(super) fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether a certificate, the server's or the client's, stood in the way.
    pub(crate) fn is_about_certificate(&self) -> bool {
        matches!(
            self.cause,
            FailureCause::ClientCertificateRefused
                | FailureCause::ServerCertificateUntrusted
                | FailureCause::UnreadableTlsFile
        )
    }
}

impl From<Error> for TransportFailure {
    fn from(error: Error) -> TransportFailure {
        TransportFailure::new(FailureCause::ClientGaveUp, error)
    }
}

impl From<TransportFailure> for Error {
    fn from(failure: TransportFailure) -> Error {
        failure.error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diagnose(url: &str, message: &str) -> TransportFailure {
        let url = Url::parse(url).unwrap();
        TransportFailure::diagnose(&url, &std::io::Error::other(message), &Limits::default())
    }

    #[test]
    fn the_cause_comes_from_the_error_and_not_from_the_url() {
        let url = "https://r.test/v2/certificate-manager/";
        assert!(!diagnose(url, "connection refused").is_about_certificate());
        assert!(diagnose(url, "invalid peer certificate: UnknownIssuer").is_about_certificate());
        assert!(diagnose(url, "received fatal alert: CertificateRequired").is_about_certificate());
    }
}
