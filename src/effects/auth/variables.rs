//! The `CHARTPATCH_AUTH_*` variables. Those with one prefix form a group, whose `HOST` says which
//! server the others are for.

use std::path::PathBuf;

use url::Url;

use super::{ClientIdentity, Secret, TlsOptions, is_loopback, real_host};
use crate::effects::settings::Env;

/// What messages call the variables.
pub(super) const DESCRIPTION: &str = "the CHARTPATCH_AUTH_* variables";

pub(super) fn secret(env: &Env, url: &Url) -> Option<Secret> {
    let group = VariableGroup::for_server(env, url)?;
    if let Some(user) = group.get("USERNAME")
        && let Some(password) = group.get("PASSWORD")
    {
        return Some(Secret::password(user, password));
    }
    Some(Secret::Bearer(group.get("TOKEN")?.to_owned()))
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
    fn for_server(env: &'a Env, url: &Url) -> Option<VariableGroup<'a>> {
        env.names()
            .filter(|name| name.starts_with("CHARTPATCH_AUTH_"))
            .filter_map(|name| name.strip_suffix("HOST"))
            .map(|prefix| VariableGroup { env, prefix })
            .find(|group| group.is_for(url))
    }

    fn is_for(&self, url: &Url) -> bool {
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
        server.is_ok_and(|server| server.origin() == url.origin())
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        self.env.get(&format!("{}{name}", self.prefix))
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
