//! A client for the OCI distribution API. It finds out whether a loopback registry speaks TLS, and
//! logs in when it is asked to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use tracing::debug;
use url::{Position, Url};

use super::challenge::Challenge;
use super::manifest::{not_a_chart, parse_digest, verify_digest};
use super::token;
use crate::base::address::redact;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::effects::auth::{self, Access, CredentialSearch};
use crate::effects::http::{BodyLimit, Request, Response};
use crate::effects::parallel::{self, Memo};
use crate::effects::source::transport::{Transport, parse_url};

/// Docker's types are asked for too, so that an image is refused with a reason, and not by a 404.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

/// How many bytes of memory a byte of a tag list may take, once each tag is a `String`.
const MEMORY_PER_TAG_LIST_BYTE: u64 = 8;

/// What a run has learnt about registries.
#[derive(Default)]
pub(crate) struct RegistryMemory {
    /// By loopback host.
    speaks_tls: Mutex<HashMap<String, bool>>,
    /// By scheme and authority.
    logins: Memo<String, CredentialSearch>,
    /// The latest `Authorization`, by repository URL.
    authorizations: Mutex<HashMap<String, String>>,
    /// By repository URL.
    tags: Memo<String, Result<Arc<Vec<String>>>>,
}

/// One repository on a server.
pub(super) struct RegistryServer<'a> {
    transport: &'a Transport,
    memory: &'a RegistryMemory,
    /// `SCHEME://HOST/v2/NAME/`.
    base: Url,
    name: String,
    /// Whether the `https` of `base` is only a guess, as it is on loopback.
    is_tls_uncertain: bool,
}

/// A request to the API, before its scheme and its credentials are chosen.
#[derive(Clone, Copy)]
struct ApiCall<'a> {
    /// A URL, which may be relative to the repository.
    target: &'a str,
    accept: Option<&'a str>,
    body_limit: BodyLimit,
}

/// Which scheme to use for a call.
enum SchemeChoice {
    AsConfigured,
    /// With the response to the call, if it was made to find this out.
    PlainHttp(Option<Box<Response>>),
}

/// One page of a tag list.
#[derive(Deserialize)]
struct Page {
    tags: Option<Vec<String>>,
}

impl<'a> RegistryServer<'a> {
    /// `address` is the repository's after mirrors, which may give it another scheme than `oci`.
    pub(super) fn new(
        transport: &'a Transport,
        memory: &'a RegistryMemory,
        address: &str,
    ) -> Result<RegistryServer<'a>> {
        let (written_scheme, rest) = address.split_once("://").unwrap_or(("oci", address));
        let (host, name) = rest.split_once('/').unwrap_or((rest, ""));
        if !name.split('/').all(is_valid_name_part) {
            return Err(Error::invalid(
                format!("`{}` is not a valid registry path", redact(address)),
                "a registry path has only lower-case letters, digits, `.`, `_` and `-`; \
                 the tag goes in `version`",
            ));
        }
        let scheme = match written_scheme {
            "oci" if transport.settings().plain_http => "http",
            "oci" => "https",
            other => other,
        };
        let base = parse_url(&format!("{scheme}://{}/v2/{name}/", auth::real_host(host)))?;
        let is_https_implied = written_scheme == "oci" && scheme == "https";
        Ok(RegistryServer {
            transport,
            memory,
            is_tls_uncertain: is_https_implied && auth::is_loopback(&base),
            base,
            name: name.to_owned(),
        })
    }

    pub(super) fn manifest(&self, reference: &str) -> Result<Option<Vec<u8>>> {
        let response = self.get(ApiCall {
            target: &format!("manifests/{reference}"),
            accept: Some(MANIFEST_TYPES),
            body_limit: BodyLimit::Small,
        })?;
        if response.status == 404 {
            return Ok(None);
        }
        self.require_ok(&response)?;
        let announced = response
            .header("docker-content-digest")
            .and_then(parse_digest);
        if let Some(expected) = parse_digest(reference).or(announced) {
            verify_digest(&response.body, expected)?;
        }
        Ok(Some(response.body))
    }

    pub(super) fn blob(&self, digest: Digest) -> Result<Vec<u8>> {
        let response = self.get(ApiCall {
            target: &format!("blobs/{digest}"),
            accept: None,
            body_limit: BodyLimit::Named(Limit::Download),
        })?;
        self.require_ok(&response)?;
        verify_digest(&response.body, digest)?;
        Ok(response.body)
    }

    pub(super) fn tags(&self) -> Result<Arc<Vec<String>>> {
        self.memory
            .tags
            .get(self.base.to_string(), || self.list_tags().map(Arc::new))
    }

    fn list_tags(&self) -> Result<Vec<String>> {
        let limits = self.transport.limits();
        let mut tags = Vec::new();
        let mut target = "tags/list".to_owned();
        let mut memory_needed = 0;
        for _ in 0..limits.get(Limit::TagPages) {
            let response = self.get(ApiCall {
                target: &target,
                accept: Some("application/json"),
                body_limit: BodyLimit::Small,
            })?;
            self.require_ok(&response)?;
            memory_needed += response.body.len() as u64 * MEMORY_PER_TAG_LIST_BYTE;
            limits.check(Limit::Index, memory_needed, "the memory for the tag list")?;
            let page: Page = serde_json::from_slice(&response.body).map_err(|error| {
                not_a_chart(format!("the registry's tag list is not valid: {error}"))
            })?;
            tags.extend(page.tags.unwrap_or_default());
            match next_page(&response) {
                Some(url) => target = url.into(),
                None => return Ok(tags),
            }
        }
        Err(limits.exceeded(Limit::TagPages, "the registry's tag list"))
    }

    /// Makes the call, and makes it again with credentials if the registry asks for them.
    fn get(&self, call: ApiCall<'_>) -> Result<Response> {
        let SchemeChoice::PlainHttp(probe_response) = self.choose_scheme(call) else {
            return self.get_from(&self.base, call);
        };
        let base = self.plain_base()?;
        // A probe is not retried, so only a response that a retry would not change is kept.
        match probe_response {
            Some(response) if matches!(response.status, 200 | 401 | 404) => {
                self.answer_challenge(&base, call, *response)
            }
            _ => self.get_from(&base, call),
        }
    }

    fn get_from(&self, base: &Url, call: ApiCall<'_>) -> Result<Response> {
        let authorization = parallel::lock(&self.memory.authorizations)
            .get(base.as_str())
            .cloned();
        let response = self.send(base, call, authorization)?;
        self.answer_challenge(base, call, response)
    }

    /// Repeats `call` with credentials if `response` asks for them. Otherwise returns `response`.
    fn answer_challenge(
        &self,
        base: &Url,
        call: ApiCall<'_>,
        mut response: Response,
    ) -> Result<Response> {
        // A server that the registry redirected to must not be handed the registry's login.
        if response.url.origin() != base.origin() {
            return Ok(response);
        }
        let Some(challenge) = Challenge::of(&response) else {
            return Ok(response);
        };
        let login = self.login(base);
        login.log(base);
        let as_password = login.with_token_as_password();
        for login in std::iter::once(&login).chain(&as_password) {
            let header = token::authorization(self.transport, base, &self.name, &challenge, login)?;
            let Some(header) = header else {
                break;
            };
            response = self.send(base, call, Some(header.clone()))?;
            if !matches!(response.status, 401 | 403) {
                parallel::lock(&self.memory.authorizations).insert(base.to_string(), header);
                break;
            }
        }
        Ok(response)
    }

    fn choose_scheme(&self, call: ApiCall<'_>) -> SchemeChoice {
        if !self.is_tls_uncertain {
            return SchemeChoice::AsConfigured;
        }
        let host = auth::authority(&self.base);
        let known = parallel::lock(&self.memory.speaks_tls).get(&host).copied();
        match known {
            Some(true) => SchemeChoice::AsConfigured,
            Some(false) => SchemeChoice::PlainHttp(None),
            None => self.probe(call, host),
        }
    }

    /// Finds out whether `host` speaks TLS, and remembers it.
    ///
    /// The probe is anonymous, so trying plain HTTP first gives nothing away. A TLS server answers
    /// that with 400 or hangs up, whereas a plain one might wait for ever on a TLS greeting.
    fn probe(&self, call: ApiCall<'_>, host: String) -> SchemeChoice {
        debug!("probing whether {host} speaks TLS");
        let plain_response = self.probe_plain_http(call);
        let speaks_tls = plain_response.is_none() && self.probe_tls(call);
        parallel::lock(&self.memory.speaks_tls).insert(host.clone(), speaks_tls);
        if speaks_tls {
            debug!("using TLS for {host}");
            SchemeChoice::AsConfigured
        } else {
            debug!("using plain HTTP for {host}");
            SchemeChoice::PlainHttp(plain_response.map(Box::new))
        }
    }

    fn probe_plain_http(&self, call: ApiCall<'_>) -> Option<Response> {
        let request = self.probe_request(&self.plain_base().ok()?, call)?;
        let response = self.transport.http().send(&request).ok()?;
        (response.status != 400).then_some(response)
    }

    /// A failure over a certificate counts as TLS, so that the user gets to see it.
    fn probe_tls(&self, call: ApiCall<'_>) -> bool {
        let Some(request) = self.probe_request(&self.base, call) else {
            return false;
        };
        match self.transport.http().send(&request) {
            Ok(_) => true,
            Err(failure) => failure.is_about_certificate(),
        }
    }

    fn probe_request(&self, base: &Url, call: ApiCall<'_>) -> Option<Request<'a>> {
        let mut request = self.request(base, call, None).ok()?;
        request.may_retry = false;
        Some(request)
    }

    fn plain_base(&self) -> Result<Url> {
        parse_url(&self.base.as_str().replacen("https", "http", 1))
    }

    fn send(
        &self,
        base: &Url,
        call: ApiCall<'_>,
        authorization: Option<String>,
    ) -> Result<Response> {
        let request = self.request(base, call, authorization)?;
        Ok(self.transport.http().send(&request)?)
    }

    fn request(
        &self,
        base: &Url,
        call: ApiCall<'_>,
        authorization: Option<String>,
    ) -> Result<Request<'a>> {
        let url = base
            .join(call.target)
            .map_err(|_| not_a_chart("the registry sent an invalid link"))?;
        let env = &self.transport.settings().env;
        let access = Access::with_header(env, base, base, authorization);
        let mut request = Request::get(url, access, call.body_limit);
        if let Some(media_types) = call.accept {
            request.add_header("accept", media_types);
        }
        Ok(request)
    }

    fn login(&self, url: &Url) -> CredentialSearch {
        let env = &self.transport.settings().env;
        let server = url[..Position::BeforePath].to_owned();
        self.memory
            .logins
            .get(server, || auth::search_for_registry(env, url))
    }

    fn require_ok(&self, response: &Response) -> Result<()> {
        response.require_ok(|| self.explain_denial(&response.url))
    }

    fn explain_denial(&self, url: &Url) -> String {
        let is_registry = url.host() == self.base.host() && url.port() == self.base.port();
        if is_registry {
            self.login(url).explain_denial()
        } else {
            "the registry redirected to this server, which gets no credentials".to_owned()
        }
    }
}

fn is_valid_name_part(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
}

/// The first `Link: <URL>; rel="next"`. A link that gives no `rel` counts too.
fn next_page(response: &Response) -> Option<Url> {
    let (target, _) = response
        .headers("link")
        .flat_map(|header| header.split('<').skip(1))
        .filter_map(|link| link.split_once('>'))
        .find(|(_, parameters)| parameters.contains("next") || !parameters.contains("rel"))?;
    response.url.join(target).ok()
}
