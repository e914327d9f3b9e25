//! Finds credentials where other tools keep them, and says which server each one is for.

mod docker;
mod helm;
mod netrc;

use std::path::PathBuf;

use base64::Engine as _;
use percent_encoding::percent_decode_str;
use url::{Host, Origin, Url};

pub(crate) use self::docker::{for_registry, real_host};
pub(crate) use self::helm::{Repository, repositories};
use crate::base::error::Result;
use crate::effects::settings::{Env, Settings};

/// It has no `Debug` and no `Display`, so that it cannot reach a message.
#[derive(Clone)]
pub(crate) enum Secret {
    Password {
        user: String,
        password: String,
    },
    Bearer(String),
    /// A registry's refresh token, which is traded for a bearer token.
    Identity(String),
}

impl Secret {
    /// The value of an `Authorization` header.
    pub(crate) fn header(&self) -> Option<String> {
        match self {
            Secret::Password { user, password } => Some(format!(
                "Basic {}",
                base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}"))
            )),
            Secret::Bearer(token) => Some(format!("Bearer {token}")),
            Secret::Identity(_) => None,
        }
    }
}

/// How to speak TLS to a server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tls {
    pub(crate) ca_file: Option<PathBuf>,
    /// The CA replaces the system's roots, instead of joining them.
    pub(crate) ca_only: bool,
    /// A certificate file and a key file.
    pub(crate) identity: Option<(PathBuf, PathBuf)>,
    pub(crate) insecure: bool,
}

/// A secret, if one was found, and an account of the search for the message of a 401.
#[derive(Clone, Default)]
pub(crate) struct CredentialSearch {
    pub(crate) secret: Option<Secret>,
    pub(crate) looked: Vec<String>,
}

impl CredentialSearch {
    /// Looks in one more place, unless an earlier one had a secret.
    fn or_in(
        mut self,
        place: impl Into<String>,
        look: impl FnOnce() -> Result<Option<Secret>, String>,
    ) -> CredentialSearch {
        if self.secret.is_none() {
            match look() {
                Ok(secret) => (self.secret, _) = (secret, self.looked.push(place.into())),
                Err(trouble) => self.looked.push(format!("{} ({trouble})", place.into())),
            }
        }
        self
    }

    pub(crate) fn account(&self) -> String {
        match (&self.secret, self.looked.last()) {
            (Some(_), Some(place)) => format!("the credentials from {place} were refused"),
            _ => format!("found no credentials in {}", self.looked.join(", ")),
        }
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// `host`, or `host:port` where the port is not the scheme's own.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port()
        .map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

fn in_url(url: &Url) -> Option<Secret> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!url.username().is_empty() || url.password().is_some()).then(|| Secret::Password {
        user: decode(url.username()),
        password: decode(url.password().unwrap_or_default()),
    })
}

/// The `CHARTPATCH_AUTH_…` variables whose `HOST` is that of `url`.
struct Variables<'a> {
    env: &'a Env,
    prefix: &'a str,
}

const VARIABLES: &str = "the CHARTPATCH_AUTH_* variables";

impl<'a> Variables<'a> {
    fn find(env: &'a Env, url: &Url) -> Option<Variables<'a>> {
        let prefixes = env
            .names()
            .filter(|name| name.starts_with("CHARTPATCH_AUTH_"))
            .filter_map(|name| name.strip_suffix("HOST"));
        prefixes
            .map(|prefix| Variables { env, prefix })
            .find(|variables| {
                let host = variables
                    .get("HOST")
                    .unwrap_or_default()
                    .trim_start_matches("oci://");
                // A bare host means HTTPS, except on loopback, where nobody can listen in.
                let scheme = if is_loopback(url) {
                    url.scheme()
                } else {
                    "https"
                };
                let bound = if host.contains("://") {
                    Url::parse(host)
                } else {
                    Url::parse(&format!("{scheme}://{}", docker::real_host(host)))
                };
                bound.is_ok_and(|bound| bound.origin() == url.origin())
            })
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.env.get(&format!("{}{name}", self.prefix))
    }

    fn secret(&self) -> Option<Secret> {
        let password = self
            .get("USERNAME")
            .zip(self.get("PASSWORD"))
            .map(|(user, password)| Secret::Password {
                user: user.into(),
                password: password.into(),
            });
        password.or_else(|| self.get("TOKEN").map(|token| Secret::Bearer(token.into())))
    }

    fn tls(&self) -> Option<Tls> {
        let identity = self
            .get("CERT_FILE")
            .map(|cert| (cert.into(), self.get("KEY_FILE").unwrap_or(cert).into()));
        Some(Tls {
            ca_file: self.get("CA_FILE").map(Into::into),
            identity,
            ..Tls::default()
        })
        .filter(|tls| *tls != Tls::default())
    }
}

/// What is known about reaching one source. It is asked anew for each server that a request goes to.
#[derive(Clone)]
pub(crate) struct Access<'a> {
    settings: &'a Settings,
    /// The source's own URL, after mirrors.
    home: Url,
    /// Where the request goes first, which an index may have chosen.
    first: Origin,
    stored: Option<Repository>,
    /// Set by a registry client, which chooses its own `Authorization`, for one origin.
    explicit: Option<(Origin, Option<String>)>,
}

impl<'a> Access<'a> {
    /// For a Helm repository, an archive or a file.
    pub(crate) fn new(
        settings: &'a Settings,
        home: Url,
        first: &Url,
        stored: &[Repository],
    ) -> Access<'a> {
        let holds_home = |repository: &&Repository| {
            repository.url.origin() == home.origin()
                && crate::base::path::is_within(
                    home.path().trim_matches('/'),
                    repository.url.path().trim_matches('/'),
                )
        };
        // Of two entries for one URL, the one with a login is meant.
        let stored = stored.iter().filter(holds_home).max_by_key(|repository| {
            (
                repository.url.path().trim_matches('/').len(),
                repository.secret.is_some(),
            )
        });
        Access {
            settings,
            first: first.origin(),
            stored: stored.cloned(),
            home,
            explicit: None,
        }
    }

    /// Sends `header` to the origin of `url`, and no credentials anywhere else.
    pub(crate) fn explicit(
        settings: &'a Settings,
        home: &Url,
        url: &Url,
        header: Option<String>,
    ) -> Access<'a> {
        Access {
            settings,
            home: home.clone(),
            first: url.origin(),
            stored: None,
            explicit: Some((url.origin(), header)),
        }
    }

    pub(crate) fn find(&self, url: &Url) -> CredentialSearch {
        let (env, at_home) = (&self.settings.env, url.origin() == self.home.origin());
        let stored = self.stored.as_ref().filter(|repository| {
            at_home || repository.pass_credentials_all && url.origin() == self.first
        });
        CredentialSearch::default()
            .or_in("the URL", || {
                Ok(in_url(url).or_else(|| in_url(&self.home).filter(|_| at_home)))
            })
            .or_in(VARIABLES, || {
                Ok(Variables::find(env, url).and_then(|variables| variables.secret()))
            })
            .or_in(helm::describe(env), || {
                Ok(stored.and_then(|repository| repository.secret.clone()))
            })
            .or_in(netrc::describe(env), || netrc::find(env, url, at_home))
    }

    pub(crate) fn authorization(&self, url: &Url) -> Option<String> {
        match &self.explicit {
            Some((origin, header)) => header.clone().filter(|_| *origin == url.origin()),
            None => self.find(url).secret?.header(),
        }
    }

    pub(crate) fn tls(&self, url: &Url) -> Tls {
        let from_variables = |url: &Url| {
            Variables::find(&self.settings.env, url).and_then(|variables| variables.tls())
        };
        let home = from_variables(&self.home)
            .or(self
                .stored
                .as_ref()
                .map(|repository| repository.tls.clone()))
            .unwrap_or_default();
        let shares_identity = self.stored.as_ref().is_some_and(|repository| {
            repository.pass_credentials_all && url.origin() == self.first
        });
        match url.origin() == self.home.origin() {
            true => home,
            // A private CA often signs the token and storage servers too.
            false => from_variables(url).unwrap_or(Tls {
                ca_file: home.ca_file,
                identity: home.identity.filter(|_| shares_identity),
                ..Tls::default()
            }),
        }
    }
}
