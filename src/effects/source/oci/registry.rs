//! The three requests of the OCI distribution API that a pull needs: manifests, blobs and tags.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use url::Url;

use super::token::{self, Challenge};
use super::{not_a_chart, parse_manifest};
use crate::base::address::redact;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::effects::auth::{self, Access, CredentialSearch};
use crate::effects::http::{Request, Response};
use crate::effects::parallel::{self, Memo};
use crate::effects::source::Sources;
use crate::effects::source::transport::{parse_url, read_file};

/// Docker's types are asked for too, so that an image is refused by us, with a reason, and not by a 404.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

/// What a run has learnt about registries.
#[derive(Default)]
pub(crate) struct Sessions {
    /// For loopback hosts: whether they speak TLS.
    speaks_tls: Mutex<HashMap<String, bool>>,
    logins: Memo<String, CredentialSearch>,
    /// The `Authorization` that last worked, by repository URL.
    authorized: Mutex<HashMap<String, String>>,
    tags: Memo<String, Result<Arc<Vec<String>>>>,
}

/// One repository of a registry.
pub(super) struct Registry<'a> {
    sources: &'a Sources,
    place: Place,
}

enum Place {
    /// `…/v2/<name>/`. With `probe`, the scheme is a guess.
    Server {
        base: Url,
        name: String,
        probe: bool,
    },
    /// A mirror on disk, in the OCI image layout.
    Folder(PathBuf),
}

impl<'a> Registry<'a> {
    pub(super) fn new(sources: &'a Sources, repository: &str) -> Result<Registry<'a>> {
        if let Some(folder) = sources.mirror_file(repository) {
            return Ok(Registry {
                sources,
                place: Place::Folder(folder),
            });
        }
        sources.require_network(repository)?;
        let address = sources.mirrored(repository);
        let (scheme, rest) = address.split_once("://").unwrap_or(("oci", &address));
        let (host, name) = rest.split_once('/').unwrap_or((rest, ""));
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part
                    .chars()
                    .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '.' | '_' | '-'))
        };
        if !name.split('/').all(is_part) {
            let hint = "a registry path has only lower-case letters, digits, `.`, `_` and `-`; the tag goes in `version`";
            return Err(Error::invalid(
                format!("`{}` is no valid registry path", redact(&address)),
                hint,
            ));
        }
        let chosen = if scheme != "oci" {
            scheme
        } else if sources.settings.plain_http {
            "http"
        } else {
            "https"
        };
        let base = parse_url(&format!("{chosen}://{}/v2/{name}/", auth::real_host(host)))?;
        let probe = scheme == "oci" && chosen == "https" && auth::is_loopback(&base);
        Ok(Registry {
            sources,
            place: Place::Server {
                base,
                name: name.to_owned(),
                probe,
            },
        })
    }

    /// The manifest for a tag or digest; `None` if there is none.
    pub(super) fn manifest(&self, reference: &str) -> Result<Option<Vec<u8>>> {
        let digest = Digest::parse(reference).filter(|_| reference.starts_with("sha256:"));
        if digest.is_none()
            && (reference.starts_with(['.', '-'])
                || !reference
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)))
        {
            return Err(Error::invalid(
                format!("`{reference}` is no valid tag"),
                "correct `version`",
            ));
        }
        if let Place::Folder(folder) = &self.place {
            let tagged = || {
                Ok::<_, Error>(
                    self.layout_tags(folder)?
                        .into_iter()
                        .find(|(tag, _)| tag == reference)
                        .map(|(_, digest)| digest),
                )
            };
            return digest
                .map_or_else(tagged, |digest| Ok(Some(digest)))?
                .map(|digest| self.blob(digest))
                .transpose();
        }
        let response = self.get(
            &format!("manifests/{reference}"),
            Some(MANIFEST_TYPES),
            None,
        )?;
        if response.status == 404 {
            return Ok(None);
        }
        let announced = response
            .header("docker-content-digest")
            .filter(|digest| digest.starts_with("sha256:"))
            .and_then(Digest::parse);
        verified(self.body(response)?, digest.or(announced)).map(Some)
    }

    pub(super) fn blob(&self, digest: Digest) -> Result<Vec<u8>> {
        let bytes = match &self.place {
            Place::Folder(folder) => read_file(
                &folder.join("blobs/sha256").join(digest.hex()),
                Limit::Download,
                &self.sources.settings.limits,
            )?,
            Place::Server { .. } => {
                self.body(self.get(&format!("blobs/{digest}"), None, Some(Limit::Download))?)?
            }
        };
        verified(bytes, Some(digest))
    }

    pub(super) fn tags(&self) -> Result<Arc<Vec<String>>> {
        match &self.place {
            Place::Folder(folder) => Ok(Arc::new(
                self.layout_tags(folder)?
                    .into_iter()
                    .map(|(tag, _)| tag)
                    .collect(),
            )),
            Place::Server { base, .. } => self
                .sources
                .registries
                .tags
                .get(base.to_string(), || self.list_tags().map(Arc::new)),
        }
    }

    fn layout_tags(&self, folder: &std::path::Path) -> Result<Vec<(String, Digest)>> {
        let index = parse_manifest(&read_file(
            &folder.join("index.json"),
            Limit::Index,
            &self.sources.settings.limits,
        )?)?;
        let tagged = index.manifests.iter().flatten().filter_map(|member| {
            Some((
                member
                    .annotations
                    .as_ref()?
                    .get("org.opencontainers.image.ref.name")?,
                member,
            ))
        });
        tagged
            .map(|(tag, member)| Ok((tag.clone(), member.digest()?)))
            .collect()
    }

    fn list_tags(&self) -> Result<Vec<String>> {
        #[derive(serde::Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let (limits, mut tags, mut target, mut size) = (
            &self.sources.settings.limits,
            Vec::new(),
            "tags/list".to_owned(),
            0,
        );
        for _ in 0..limits.get(Limit::TagPages) {
            let response = self.get(&target, Some("application/json"), None)?;
            let links = response
                .headers
                .get_all("link")
                .iter()
                .filter_map(|value| value.to_str().ok())
                .flat_map(|value| value.split('<').skip(1));
            let next = links
                .filter_map(|link| link.split_once('>'))
                .find(|(_, about)| about.contains("next") || !about.contains("rel"));
            let next = next.and_then(|(link, _)| response.url.join(link).ok());
            let body = self.body(response)?;
            size += body.len() as u64;
            limits.check(Limit::Index, size * 8, "the memory for the tag list")?;
            let page: Page = serde_json::from_slice(&body).map_err(|error| {
                not_a_chart(format!("the registry's tag list is not valid: {error}"))
            })?;
            tags.extend(page.tags.unwrap_or_default());
            let Some(next) = next else { return Ok(tags) };
            target = next.into();
        }
        Err(limits.exceeded(Limit::TagPages, "the registry's tag list"))
    }

    fn login(&self, url: &Url) -> CredentialSearch {
        self.sources
            .registries
            .logins
            .get(url[..url::Position::BeforePath].to_owned(), || {
                auth::for_registry(&self.sources.settings.env, url)
            })
    }

    fn body(&self, response: Response) -> Result<Vec<u8>> {
        let account = || match &self.place {
            Place::Server { base, .. }
                if base.host() == response.url.host() && base.port() == response.url.port() =>
            {
                self.login(&response.url).account()
            }
            _ => "the registry sent us on to this server, which gets no credentials".into(),
        };
        if response.status == 200 {
            Ok(response.body)
        } else {
            Err(response.refusal(account))
        }
    }

    /// Asks for `target`, relative to the repository, finding out on loopback whether to use TLS.
    fn get(&self, target: &str, accept: Option<&str>, limit: Option<Limit>) -> Result<Response> {
        let Place::Server { base, name, probe } = &self.place else {
            return Err(not_a_chart("a folder takes no requests"));
        };
        let (speaks_tls, host) = (&self.sources.registries.speaks_tls, auth::authority(base));
        let plain = || parse_url(&base.as_str().replacen("https", "http", 1));
        let known = if *probe {
            parallel::lock(speaks_tls).get(&host).copied()
        } else {
            Some(true)
        };
        let send = |base: &Url, header: Option<String>, retry: bool| {
            let url = base
                .join(target)
                .map_err(|_| not_a_chart("the registry gave an odd link"))?;
            let mut request = Request {
                retry,
                ..Request::get(
                    url,
                    Access::explicit(&self.sources.settings, base, base, header),
                    limit,
                )
            };
            request
                .headers
                .extend(accept.map(|types| ("accept", types.to_owned())));
            self.sources.http.send(&request)
        };
        // The probe is anonymous, so trying plain HTTP first gives nothing away. A TLS server answers it
        // with 400 or hangs up, whereas a plain one might wait for ever on a TLS greeting.
        let mut first = None;
        let use_tls = known.unwrap_or_else(|| {
            first = plain()
                .and_then(|plain| send(&plain, None, false))
                .ok()
                .filter(|response| response.status != 400);
            let use_tls = first.is_none()
                && !send(base, None, false)
                    .is_err_and(|error| !error.to_string().to_lowercase().contains("certificate"));
            parallel::lock(speaks_tls).insert(host, use_tls);
            use_tls
        });
        let base = if use_tls { base.clone() } else { plain()? };
        let authorized = &self.sources.registries.authorized;
        let remembered = parallel::lock(authorized).get(base.as_str()).cloned();
        let response = first
            .filter(|response| matches!(response.status, 200 | 401 | 404))
            .map_or_else(|| send(&base, remembered, true), Ok)?;
        // A challenge from a server that we were sent on to would have us hand it the registry's login.
        let Some(challenge) =
            Challenge::of(&response).filter(|_| response.url.origin() == base.origin())
        else {
            return Ok(response);
        };
        let Some(header) =
            token::answer(self.sources, &base, name, &challenge, &self.login(&base))?
        else {
            return Ok(response);
        };
        parallel::lock(authorized).insert(base.to_string(), header.clone());
        send(&base, Some(header), true)
    }
}

fn verified(bytes: Vec<u8>, expected: Option<Digest>) -> Result<Vec<u8>> {
    match expected.map(|expected| (expected, Digest::of(&bytes))) {
        Some((expected, actual)) if expected != actual => Err(Error::invalid(
            format!("the registry sent {actual} in place of {expected}"),
            "try again; if it lasts, the registry or a proxy is altering downloads",
        )),
        _ => Ok(bytes),
    }
}
