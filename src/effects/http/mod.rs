//! A bounded HTTP client. It follows redirects itself, so that credentials and TLS settings are chosen
//! anew for each server; it retries what a retry can cure; and it times out on a stall, not on size.

mod client;
mod tls;

use std::io::{self, Read};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use reqwest::blocking::Client;
use reqwest::header::{HeaderMap, HeaderValue};
use url::Url;

use crate::base::address::redact;
use crate::base::error::{Error, Result};
use crate::base::limits::{self, Limit};
use crate::effects::auth::{self, Access, Tls};
use crate::effects::parallel::{self, Memo};
use crate::effects::settings::Settings;

/// The most that is read of a small answer, such as a manifest, a token or a page of tags.
const SMALL: u64 = 4 << 20;

const CLIENT_CERTIFICATE: &str =
    "if the server wants a client certificate, give it to `helm repo add --cert-file --key-file`";

pub(crate) struct Request<'a> {
    pub(crate) url: Url,
    pub(crate) access: Access<'a>,
    pub(crate) headers: Vec<(&'static str, String)>,
    /// Makes it a POST of this form, which is never sent on to another server.
    pub(crate) form: Option<String>,
    /// `None` for a small answer.
    pub(crate) limit: Option<Limit>,
    /// Ask for gzip, and undo it. Never for archives, which servers mislabel.
    pub(crate) compressed: bool,
    pub(crate) retry: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn get(url: Url, access: Access<'a>, limit: Option<Limit>) -> Request<'a> {
        Request {
            url,
            access,
            headers: Vec::new(),
            form: None,
            limit,
            compressed: false,
            retry: true,
        }
    }
}

pub(crate) struct Response {
    /// Where the answer came from, after redirects.
    pub(crate) url: Url,
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Response {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The error for an answer that is not the one hoped for. `account` tells of the credentials.
    pub(crate) fn refusal(&self, account: impl FnOnce() -> String) -> Error {
        let reason = reqwest::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default();
        let message = format!("{} answered {} {reason}", shown(&self.url), self.status);
        match self.status {
            401 | 403 => {
                let hint = "log in with `helm repo add --username` or `helm registry login`, or set CHARTPATCH_AUTH_HOST, CHARTPATCH_AUTH_USERNAME and CHARTPATCH_AUTH_PASSWORD";
                Error::unavailable(message, hint).with_cause(account())
            }
            400 if String::from_utf8_lossy(&self.body).contains("certificate") => {
                Error::unavailable(message, CLIENT_CERTIFICATE)
            }
            407 => Error::unavailable(
                message,
                "put the proxy's user and password into HTTPS_PROXY and HTTP_PROXY",
            ),
            408 | 429 | 500.. => Error::unavailable(
                message,
                "try again later, or name a mirror in CHARTPATCH_MIRRORS",
            ),
            _ => Error::unavailable(
                message,
                "check the source's address, name and version in chartpatch.yaml",
            ),
        }
    }
}

/// A URL for messages. The query goes too, as redirects put signatures there.
fn shown(url: &Url) -> String {
    redact(url.as_str().split('?').next().unwrap_or_default())
}

/// A failed attempt, and how many retries it is worth.
struct Failure(Error, u64);

pub(crate) struct Http {
    settings: Arc<Settings>,
    clients: Memo<Tls, Result<Client>>,
    /// For each host, how many requests are under way.
    busy: Memo<String, Arc<(Mutex<u64>, Condvar)>>,
}

impl Http {
    pub(crate) fn new(settings: Arc<Settings>) -> Http {
        Http {
            settings,
            clients: Memo::default(),
            busy: Memo::default(),
        }
    }

    /// Gives the last answer, whatever its status.
    pub(crate) fn send(&self, request: &Request<'_>) -> Result<Response> {
        let mut url = request.url.clone();
        for _ in 0..=self.settings.limits.get(Limit::Redirects) {
            if !matches!(url.scheme(), "http" | "https") {
                return Err(Error::unavailable(
                    format!("{} leads to a `{}:` URL", shown(&request.url), url.scheme()),
                    "report it to the server's owner",
                ));
            }
            let response = self.with_retries(request, &url)?;
            let next = response
                .header("location")
                .and_then(|location| url.join(location).ok());
            let follows = |next: &Url| {
                matches!(response.status, 301..=303 | 307 | 308)
                    && (request.form.is_none() || next.origin() == url.origin())
            };
            let Some(next) = next.filter(follows) else {
                return Ok(response);
            };
            url = next;
        }
        Err(self
            .settings
            .limits
            .exceeded(Limit::Redirects, &shown(&request.url)))
    }

    fn with_retries(&self, request: &Request<'_>, url: &Url) -> Result<Response> {
        let limits = &self.settings.limits;
        let allowed = if request.retry {
            limits.get(Limit::Retries)
        } else {
            0
        };
        let mut tries = 0;
        loop {
            let asked = match self.in_turn(url, || self.attempt(request, url)) {
                Ok(response)
                    if tries < allowed
                        && matches!(response.status, 408 | 429 | 500 | 502..=504 | 507..) =>
                {
                    retry_after(&response)
                }
                Err(Failure(_, worth)) if tries < allowed.min(worth) => None,
                outcome => return outcome.map_err(|Failure(error, _)| error),
            };
            let backoff = Duration::from_millis(200 << tries.min(8));
            let wait = asked
                .map_or(backoff, |asked| asked.max(backoff))
                .min(Duration::from_secs(limits.get(Limit::RetryWait)));
            if wait >= Duration::from_secs(2) {
                self.settings.waiting(&format!(
                    "trying {} again in {} s",
                    shown(url),
                    wait.as_secs()
                ));
            }
            std::thread::sleep(wait);
            tries += 1;
        }
    }

    /// Runs `work` once the host has a request to spare.
    fn in_turn<T>(&self, url: &Url, work: impl FnOnce() -> T) -> T {
        let (slot, most) = (
            self.busy.get(auth::authority(url), Arc::default),
            self.settings.limits.get(Limit::HostRequests).max(1),
        );
        let (busy, freed) = &*slot;
        *freed
            .wait_while(parallel::lock(busy), |busy| *busy >= most)
            .unwrap_or_else(PoisonError::into_inner) += 1;
        let result = work();
        *parallel::lock(busy) -= 1;
        freed.notify_one();
        result
    }

    fn attempt(&self, request: &Request<'_>, url: &Url) -> Result<Response, Failure> {
        let tls = if url.scheme() == "https" {
            request.access.tls(url)
        } else {
            Tls::default()
        };
        let client = self
            .clients
            .get(tls.clone(), || client::build(&self.settings, &tls))
            .map_err(|error| Failure(error, 0))?;
        let mut bare = url.clone();
        _ = (bare.set_username(""), bare.set_password(None));
        let mut builder = match &request.form {
            Some(form) => client
                .post(bare)
                .header("content-type", "application/x-www-form-urlencoded")
                .body(form.clone()),
            None => client.get(bare),
        };
        let encoding = request
            .compressed
            .then(|| ("accept-encoding", "gzip".to_owned()));
        for (name, value) in request.headers.iter().chain(&encoding) {
            builder = builder.header(*name, value);
        }
        if let Some(mut value) = request
            .access
            .authorization(url)
            .and_then(|value| HeaderValue::from_str(value.trim()).ok())
        {
            value.set_sensitive(true);
            builder = builder.header("authorization", value);
        }
        let response = builder
            .send()
            .map_err(|error| self.diagnose(url, &error.without_url()))?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = match status {
            200 => self.read_body(request, url, response)?,
            _ => limits::read_at_most(response, 64 << 10, 0)
                .ok()
                .flatten()
                .unwrap_or_default(),
        };
        Ok(Response {
            url: url.clone(),
            status,
            headers,
            body,
        })
    }

    fn read_body(
        &self,
        request: &Request<'_>,
        url: &Url,
        response: reqwest::blocking::Response,
    ) -> Result<Vec<u8>, Failure> {
        let (limits, length) = (&self.settings.limits, response.content_length());
        let most = request.limit.map_or(SMALL, |limit| limits.get(limit));
        let too_large = || {
            let small = || {
                Error::unavailable(
                    format!(
                        "{} sent more than the 4 MiB that such an answer may have",
                        shown(url)
                    ),
                    "report it to the server's owner",
                )
            };
            Failure(
                request
                    .limit
                    .map_or_else(small, |limit| limits.exceeded(limit, &shown(url))),
                0,
            )
        };
        if length.is_some_and(|length| length > most) {
            return Err(too_large());
        }
        let is_gzip = request.compressed
            && response
                .headers()
                .get("content-encoding")
                .is_some_and(|value| value.as_bytes().ends_with(b"gzip"));
        let tell = self
            .settings
            .progress
            .as_ref()
            .map(|progress| progress.download(&shown(url), length));
        let body = Counted {
            inner: response,
            count: 0,
            tell,
        };
        let body: Box<dyn Read> = if is_gzip {
            Box::new(flate2::read::MultiGzDecoder::new(body.take(most)))
        } else {
            Box::new(body)
        };
        limits::read_at_most(body, most, length.unwrap_or(0))
            .map_err(|error| self.diagnose(url, &error))?
            .ok_or_else(too_large)
    }

    /// Sorts a transport error by its chain of causes, which is all that reqwest tells of it.
    fn diagnose(&self, url: &Url, error: &(dyn std::error::Error + 'static)) -> Failure {
        let chain: Vec<String> = std::iter::successors(Some(error), |error| (*error).source())
            .map(ToString::to_string)
            .collect();
        let (said, cause) = (
            chain.join(": ").to_lowercase(),
            chain.last().cloned().unwrap_or_default(),
        );
        let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
        let (what, hint, worth) = if says(&["timed out", "deadline"]) {
            let seconds = self.settings.limits.get(Limit::Stall);
            (
                format!("nothing came for {seconds} s"),
                format!(
                    "try again, or wait longer: CHARTPATCH_LIMITS=stall={}",
                    seconds.saturating_mul(2)
                ),
                1,
            )
        } else if says(&["handshakefailure"]) {
            (
                cause,
                format!("{CLIENT_CERTIFICATE}; a server with a P-521 key cannot be reached"),
                0,
            )
        } else if says(&["certificaterequired", "badcertificate"]) {
            (cause, CLIENT_CERTIFICATE.into(), 0)
        } else if says(&["certificate"]) {
            (cause, "if a private CA signed it, name that in SSL_CERT_FILE, or give it to `helm repo add --ca-file`".into(), 0)
        } else if says(&["corrupt message"]) {
            (
                "the server does not speak TLS".into(),
                "use an http:// URL, or `--plain-http` for a registry".into(),
                0,
            )
        } else {
            let lasting = says(&["refused", "dns error", "unreachable", "no route", "tunnel"]);
            let hint = "check the address, the network and HTTPS_PROXY; `--offline` works from the cache and the lock";
            (cause, hint.into(), if lasting { 0 } else { u64::MAX })
        };
        Failure(
            Error::unavailable(format!("cannot fetch {}: {what}", shown(url)), hint),
            worth,
        )
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.header("retry-after")?.trim();
    value.parse().ok().map(Duration::from_secs).or_else(|| {
        httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    })
}

struct Counted<R> {
    inner: R,
    count: u64,
    tell: Option<Box<dyn FnMut(u64)>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.count += length as u64;
        self.tell.iter_mut().for_each(|tell| tell(self.count));
        Ok(length)
    }
}
