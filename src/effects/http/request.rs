//! What to ask a server, and how.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use reqwest::Method;
use reqwest::header::HeaderValue;
use url::{Url, form_urlencoded};

use crate::base::limits::Limit;
use crate::effects::auth::Access;

/// The parameters of a request for a token that are no secret.
const OPEN_PARAMETERS: [&str; 4] = ["scope", "service", "grant_type", "client_id"];
/// Blanking out anything shorter would garble a server's words.
const MIN_SECRET_BYTES: usize = 4;

/// How large a response's body may be.
#[derive(Clone, Copy)]
pub(crate) enum BodyLimit {
    /// A fixed size that is ample for a manifest, a token or a page of tags.
    Small,
    /// A limit that the user can raise.
    Named(Limit),
}

pub(crate) struct Request<'a> {
    pub(crate) url: Url,
    pub(crate) access: Access<'a>,
    pub(crate) headers: Vec<(&'static str, String)>,
    /// Makes the request a POST of this form.
    pub(crate) form: Option<String>,
    pub(crate) body_limit: BodyLimit,
    /// Whether to ask for gzip and decode it. Never set for archives, which servers mislabel.
    pub(crate) accepts_gzip: bool,
    pub(crate) may_retry: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn get(url: Url, access: Access<'a>, body_limit: BodyLimit) -> Request<'a> {
        Request {
            url,
            access,
            headers: Vec::new(),
            form: None,
            body_limit,
            accepts_gzip: false,
            may_retry: true,
        }
    }

    pub(crate) fn add_header(&mut self, name: &'static str, value: &str) {
        self.headers.push((name, value.to_owned()));
    }

    pub(super) fn method(&self) -> Method {
        match self.form {
            Some(_) => Method::POST,
            None => Method::GET,
        }
    }

    /// The secrets that go to `url` with `authorization`, in each form that a server has them in.
    pub(super) fn secrets(&self, url: &Url, authorization: Option<&HeaderValue>) -> Vec<String> {
        let mut secrets = Vec::new();
        let header = authorization.and_then(|value| value.to_str().ok());
        if let Some((_scheme, credential)) = header.and_then(|text| text.split_once(' ')) {
            secrets.push(credential.to_owned());
            let decoded = BASE64_STANDARD.decode(credential).unwrap_or_default();
            let login = String::from_utf8_lossy(&decoded);
            secrets.extend(login.split(':').map(str::to_owned));
        }
        let form = self.form.as_deref().unwrap_or_default();
        for (name, value) in url
            .query_pairs()
            .chain(form_urlencoded::parse(form.as_bytes()))
        {
            if !OPEN_PARAMETERS.contains(&name.as_ref()) {
                secrets.push(value.into_owned());
            }
        }
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets
    }

    /// Whether to follow a redirect. A form holds a secret, so it never goes on to another server.
    pub(super) fn may_follow(&self, from: &Url, to: &Url) -> bool {
        self.form.is_none() || to.origin() == from.origin()
    }
}
