//! What to ask a server, and how.

use reqwest::Method;
use url::Url;

use crate::base::limits::Limit;
use crate::effects::auth::Access;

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

    /// Whether to follow a redirect. A form holds a secret, so it never goes on to another server.
    pub(super) fn may_follow(&self, from: &Url, to: &Url) -> bool {
        self.form.is_none() || to.origin() == from.origin()
    }
}
