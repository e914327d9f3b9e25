//! Finds credentials where other tools keep them, and says which server each one is for.

mod access;
mod docker;
mod helm;
mod netrc;
mod search;
mod variables;

use std::path::PathBuf;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

pub(crate) use self::access::Access;
pub(crate) use self::docker::search_for_registry;
pub(crate) use self::helm::{HelmRepository, helm_repositories, repository_url};
pub(crate) use self::search::CredentialSearch;

/// The server behind Docker Hub's aliases.
const DOCKER_HUB: &str = "registry-1.docker.io";

/// A credential. It has no `Debug` and no `Display`, so that it cannot reach a message or the log.
#[derive(Clone)]
pub(crate) enum Secret {
    Password {
        user: String,
        password: String,
    },
    Bearer(String),
    /// A registry's refresh token, which is traded for a bearer token.
    RefreshToken(String),
}

impl Secret {
    fn password(user: &str, password: &str) -> Secret {
        Secret::Password {
            user: user.to_owned(),
            password: password.to_owned(),
        }
    }

    /// The `user:password@` of a URL.
    fn in_url(url: &Url) -> Option<Secret> {
        if url.username().is_empty() && url.password().is_none() {
            return None;
        }
        let user = percent_decode_str(url.username()).decode_utf8_lossy();
        let password = percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy();
        Some(Secret::password(&user, &password))
    }

    /// The value of an `Authorization` header.
    pub(crate) fn header(&self) -> Option<String> {
        match self {
            Secret::Password { user, password } => {
                let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
                Some(format!("Basic {encoded}"))
            }
            Secret::Bearer(token) => Some(format!("Bearer {token}")),
            Secret::RefreshToken(_) => None,
        }
    }
}

/// How to speak TLS to a server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TlsOptions {
    pub(crate) ca_file: Option<PathBuf>,
    /// Otherwise the CA is trusted as well as the system's roots.
    pub(crate) ca_replaces_system_roots: bool,
    pub(crate) identity: Option<ClientIdentity>,
    pub(crate) skips_verification: bool,
}

/// A client certificate and its key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClientIdentity {
    pub(crate) certificate_file: PathBuf,
    pub(crate) key_file: PathBuf,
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
    match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

/// Replaces an alias of Docker Hub by the server behind it. Any other host stays as it is.
pub(crate) fn real_host(host: &str) -> &str {
    match host {
        "docker.io" | "index.docker.io" => DOCKER_HUB,
        _ => host,
    }
}
