//! A bounded HTTP client.
//!
//! It follows redirects itself, so that credentials and TLS settings are chosen anew for each
//! server. It retries what a retry can cure, and it times out on a stall, not on size.

mod body;
mod client;
mod explanation;
mod failure;
mod proxy;
mod request;
mod response;
mod retry;
mod throttle;
mod tls;

use std::sync::Arc;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderValue;
use tracing::info;
use url::Url;

pub(crate) use self::failure::TransportFailure;
pub(crate) use self::request::{BodyLimit, Request};
pub(crate) use self::response::{LOG_IN_HINT, Response};
use self::throttle::Throttle;
use crate::base::address::for_log;
use crate::base::error::Error;
use crate::base::limits::Limit;
use crate::effects::auth::TlsOptions;
use crate::effects::backoff::Backoff;
use crate::effects::parallel::{self, Memo};
use crate::effects::settings::Settings;

/// A server's answer, whatever its status, or the reason why there is none.
type SendResult = Result<Response, TransportFailure>;

pub(crate) struct Http {
    settings: Arc<Settings>,
    clients: Memo<TlsOptions, Result<Client, TransportFailure>>,
    throttle: Throttle,
}

impl Http {
    pub(crate) fn new(settings: Arc<Settings>) -> Http {
        Http {
            clients: Memo::default(),
            throttle: Throttle::new(settings.limits.get(Limit::HostRequests)),
            settings,
        }
    }

    /// Follows redirects and returns the last response, whatever its status.
    pub(crate) fn send(&self, request: &Request<'_>) -> SendResult {
        let limits = &self.settings.limits;
        let mut url = request.url.clone();
        for _ in 0..=limits.get(Limit::Redirects) {
            if !matches!(url.scheme(), "http" | "https") {
                let error = Error::unavailable(
                    format!(
                        "{} leads to a `{}:` URL",
                        for_log(&request.url),
                        url.scheme()
                    ),
                    "report it to the server's owner",
                );
                return Err(error.into());
            }
            let outcome = self.send_with_retries(request, &url);
            info!(
                "{} {}: {}",
                request.method(),
                for_log(&url),
                brief(&outcome)
            );
            let response = outcome?;
            match response.redirect_target() {
                Some(target) if request.may_follow(&url, &target) => {
                    info!("following a redirect to {}", for_log(&target));
                    url = target;
                }
                _ => return Ok(response),
            }
        }
        let error = limits.exceeded(Limit::Redirects, &for_log(&request.url));
        Err(error.into())
    }

    /// Sends `request` to `url`, which is its own URL or one that it was redirected to.
    fn send_with_retries(&self, request: &Request<'_>, url: &Url) -> SendResult {
        parallel::expect_to_wait();
        let client = self.client_for(request, url)?;
        let authorization = authorization_header(request, url);
        let mut backoff = Backoff::new(&self.settings, for_log(url));
        self.throttle.at_host_of(url, |mut place| {
            loop {
                let outcome = place.run(|| self.send_once(&client, request, url, &authorization));
                if !request.may_retry {
                    return outcome;
                }
                let mut requested_wait = retry::requested_wait(&outcome);
                if retry::is_rate_limited(&outcome) {
                    let queued = place.hold_others_back();
                    requested_wait = requested_wait.map(|wait| wait.saturating_sub(queued));
                    if backoff.is_used_up() {
                        place.note_that_limit_lasts();
                    }
                    if place.limit_lasts() {
                        return outcome;
                    }
                }
                if !retry::is_worthwhile(&outcome, &backoff) {
                    return outcome;
                }
                backoff.wait(&brief(&outcome), requested_wait);
            }
        })
    }

    fn client_for(&self, request: &Request<'_>, url: &Url) -> Result<Client, TransportFailure> {
        let options = if url.scheme() == "https" {
            request.access.tls_options(url)
        } else {
            TlsOptions::default()
        };
        self.clients
            .get(options.clone(), || client::build(&self.settings, &options))
    }

    fn send_once(
        &self,
        client: &Client,
        request: &Request<'_>,
        url: &Url,
        authorization: &Option<HeaderValue>,
    ) -> SendResult {
        let mut builder = prepare(client, request, url);
        if let Some(value) = authorization {
            builder = builder.header("authorization", value.clone());
        }
        let received = builder.send().map_err(|error| {
            TransportFailure::diagnose(url, &error.without_url(), &self.settings.limits)
        })?;
        let mut response = Response {
            url: url.clone(),
            status: received.status().as_u16(),
            headers: received.headers().clone(),
            explanation: None,
            body: body::read(received, request, url, &self.settings)?,
        };
        if response.status != 200 {
            let secrets = request.secrets(url, authorization.as_ref());
            response.explanation = explanation::in_body(&response.body, &secrets);
        }
        Ok(response)
    }
}

/// Builds all of a request but its credentials.
fn prepare(client: &Client, request: &Request<'_>, url: &Url) -> RequestBuilder {
    // reqwest would turn a login in the URL into an `Authorization` header of its own.
    let mut without_login = url.clone();
    _ = without_login.set_username("");
    _ = without_login.set_password(None);

    let mut builder = client.request(request.method(), without_login);
    if let Some(form) = &request.form {
        builder = builder
            .header("content-type", "application/x-www-form-urlencoded")
            .body(form.clone());
    }
    for (name, value) in &request.headers {
        builder = builder.header(*name, value);
    }
    if request.accepts_gzip {
        builder = builder.header("accept-encoding", "gzip");
    }
    builder
}

fn authorization_header(request: &Request<'_>, url: &Url) -> Option<HeaderValue> {
    let text = request.access.authorization(url)?;
    let mut value = HeaderValue::from_str(text.trim()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The status or the reason for the failure, for the log.
fn brief(outcome: &SendResult) -> String {
    match outcome {
        Ok(response) => response.status.to_string(),
        Err(failure) => failure.reason().to_owned(),
    }
}
