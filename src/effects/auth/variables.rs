//! The `CHARTPATCH_AUTH_*` variables. Those with one prefix form a group, whose `HOST` says which
//! server the others are for.

use std::path::PathBuf;

use url::Url;

use super::search::SecretLookup;
use super::{ClientIdentity, Secret, TlsOptions, is_loopback, real_host};
use crate::effects::settings::Env;

const PREFIX: &str = "CHARTPATCH_AUTH_";

/// What messages call the variables.
pub(super) const DESCRIPTION: &str = "the CHARTPATCH_AUTH_* variables";

pub(super) fn secret(env: &Env, url: &Url) -> SecretLookup {
    let Some(group) = VariableGroup::for_server(env, url) else {
        require_hosts(env)?;
        require_same_port_and_scheme(env, url)?;
        return Ok(None);
    };
    let lacks = |set, unset| Err(group.incomplete(set, unset));
    match (
        group.get("USERNAME"),
        group.get("PASSWORD"),
        group.get("TOKEN"),
    ) {
        (Some(user), Some(password), _) => Ok(Some(Secret::password(user, password))),
        (_, _, Some(token)) => Ok(Some(Secret::Bearer(token.to_owned()))),
        (None, Some(_), None) => lacks("PASSWORD", "USERNAME"),
        (Some(_), None, None) => lacks("USERNAME", "PASSWORD"),
        (None, None, None) => Ok(None),
    }
}

/// Fails if a secret is set, and nothing says which server it is for.
fn require_hosts(env: &Env) -> Result<(), String> {
    for name in env.names().filter(|name| name.starts_with(PREFIX)) {
        for secret in ["PASSWORD", "TOKEN"] {
            let Some(prefix) = name.strip_suffix(secret) else {
                continue;
            };
            let group = VariableGroup { env, prefix };
            if group.get("HOST").is_none() {
                return Err(group.incomplete(secret, "HOST"));
            }
        }
    }
    Ok(())
}

/// Fails if a group has the server's name, but not its port or scheme.
fn require_same_port_and_scheme(env: &Env, url: &Url) -> Result<(), String> {
    for group in VariableGroup::all(env) {
        if group.server(url).is_some_and(|it| it.host() == url.host()) {
            let origin = url.origin().ascii_serialization();
            let prefix = group.prefix;
            return Err(format!("{prefix}HOST lacks the port or scheme of {origin}"));
        }
    }
    Ok(())
}

/// `None` if the variables say nothing about TLS for this server.
pub(super) fn tls_options(env: &Env, url: &Url) -> Option<TlsOptions> {
    let group = VariableGroup::for_server(env, url)?;
    let ca_file = group.get("CA_FILE").map(PathBuf::from);
    let identity = group.identity();
    if ca_file.is_none() && identity.is_none() {
        return None;
    }
    Some(TlsOptions {
        ca_file,
        identity,
        ..TlsOptions::default()
    })
}

struct VariableGroup<'a> {
    env: &'a Env,
    prefix: &'a str,
}

impl<'a> VariableGroup<'a> {
    fn all(env: &'a Env) -> impl Iterator<Item = VariableGroup<'a>> {
        env.names()
            .filter(|name| name.starts_with(PREFIX))
            .filter_map(|name| name.strip_suffix("HOST"))
            .map(move |prefix| VariableGroup { env, prefix })
    }

    fn for_server(env: &'a Env, url: &Url) -> Option<VariableGroup<'a>> {
        let is_same = |server: Url| server.origin() == url.origin();
        VariableGroup::all(env).find(|group| group.server(url).is_some_and(is_same))
    }

    /// What the group's `HOST` means for a request to `url`.
    fn server(&self, url: &Url) -> Option<Url> {
        let host = self.get("HOST").unwrap_or_default();
        let host = host.trim_start_matches("oci://");
        let server = if host.contains("://") {
            Url::parse(host)
        } else {
            // A bare host means HTTPS, except on loopback, where nobody can listen in.
            let scheme = if is_loopback(url) {
                url.scheme()
            } else {
                "https"
            };
            Url::parse(&format!("{scheme}://{}", real_host(host)))
        };
        server.ok()
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.env.get(&format!("{}{name}", self.prefix))
    }

    fn incomplete(&self, set: &str, unset: &str) -> String {
        let prefix = self.prefix;
        format!("{prefix}{set} is set, but {prefix}{unset} is not")
    }

    fn identity(&self) -> Option<ClientIdentity> {
        let certificate_file = self.get("CERT_FILE")?;
        let key_file = self.get("KEY_FILE").unwrap_or(certificate_file);
        Some(ClientIdentity {
            certificate_file: certificate_file.into(),
            key_file: key_file.into(),
        })
    }
}
