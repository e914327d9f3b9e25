//! Answers a registry's challenge: with a password, or with a token from the server that it names.

use std::net::Ipv4Addr;

use serde_json::Value;
use tracing::debug;
use url::{Host, Url, form_urlencoded};

use super::challenge::{AuthScheme, Challenge};
use crate::base::address::for_log;
use crate::base::error::{Error, Result};
use crate::effects::auth::{self, Access, CredentialSearch, Secret};
use crate::effects::http::{BodyLimit, Request, Response};
use crate::effects::source::transport::Transport;

/// The `Authorization` with which to ask again for the repository `name`. `None` if there is
/// nothing to try.
pub(super) fn authorization(
    transport: &Transport,
    registry: &Url,
    name: &str,
    challenge: &Challenge,
    login: &CredentialSearch,
) -> Result<Option<String>> {
    let has_token = matches!(login.secret(), Some(Secret::Bearer(_)));
    if challenge.scheme == AuthScheme::Basic || has_token {
        return Ok(login.secret().and_then(Secret::header));
    }
    let request = TokenRequest {
        transport,
        registry,
        realm: safe_realm(challenge, registry)?,
        service: challenge.get("service"),
        scopes: scopes(challenge, name),
    };
    debug!(
        "asking {} for a token to pull {name}",
        for_log(&request.realm)
    );
    let token = request.obtain_token(login)?;
    Ok(Some(format!("Bearer {token}")))
}

struct TokenRequest<'a> {
    transport: &'a Transport,
    registry: &'a Url,
    /// The token server's URL.
    realm: Url,
    service: Option<&'a str>,
    scopes: Vec<String>,
}

impl TokenRequest<'_> {
    fn obtain_token(&self, login: &CredentialSearch) -> Result<String> {
        let mut response = self.send(login.secret())?;
        if login.secret().is_some() && matches!(response.status, 400 | 401 | 403) {
            // A login that has expired should not keep a public chart from anyone.
            debug!("the credentials were refused, so asking for an anonymous token");
            response = self.send(None)?;
        }
        response.require_ok(|| login.explain_denial())?;
        token_in(&response.body).ok_or_else(|| {
            Error::unavailable(
                format!("{} gave no token", auth::authority(&self.realm)),
                "try again later, or report it to the registry's owner",
            )
        })
    }

    fn send(&self, secret: Option<&Secret>) -> Result<Response> {
        let env = &self.transport.settings().env;
        let header = secret.and_then(Secret::header);
        let access = Access::with_header(env, self.registry, &self.realm, header);
        let mut request = Request::get(self.realm.clone(), access, BodyLimit::Small);
        match secret {
            Some(Secret::RefreshToken(token)) => request.form = Some(self.refresh_form(token)),
            _ => self.add_query(&mut request.url),
        }
        Ok(self.transport.http().send(&request)?)
    }

    fn add_query(&self, url: &mut Url) {
        let mut query = url.query_pairs_mut();
        if let Some(service) = self.service {
            query.append_pair("service", service);
        }
        for scope in &self.scopes {
            query.append_pair("scope", scope);
        }
    }

    /// The OAuth 2 form that trades a refresh token for a bearer token.
    fn refresh_form(&self, refresh_token: &str) -> String {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "refresh_token");
        form.append_pair("refresh_token", refresh_token);
        form.append_pair("client_id", "chartpatch");
        form.append_pair("scope", &self.scopes.join(" "));
        if let Some(service) = self.service {
            form.append_pair("service", service);
        }
        form.finish()
    }
}

/// The scopes that the challenge names, and last the one to pull from the repository `name`.
fn scopes(challenge: &Challenge, name: &str) -> Vec<String> {
    let pull_scope = format!("repository:{name}:pull");
    let mut scopes: Vec<String> = challenge
        .get("scope")
        .unwrap_or_default()
        .split_whitespace()
        .filter(|scope| *scope != pull_scope)
        .map(str::to_owned)
        .collect();
    scopes.push(pull_scope);
    scopes
}

fn token_in(body: &[u8]) -> Option<String> {
    let json: Value = serde_json::from_slice(body).ok()?;
    ["access_token", "token"]
        .iter()
        .filter_map(|key| json[key].as_str())
        .find(|token| !token.is_empty())
        .map(str::to_owned)
}

fn safe_realm(challenge: &Challenge, registry: &Url) -> Result<Url> {
    if let Some(realm) = challenge.get("realm")
        && let Ok(realm) = Url::parse(realm)
        && is_safe(&realm, registry)
    {
        return Ok(realm);
    }
    let message = format!(
        "{} names a token server that is missing, unencrypted or at another private address",
        auth::authority(registry)
    );
    Err(Error::unavailable(
        message,
        "have the registry's token realm corrected",
    ))
}

/// A realm may not drop TLS, nor point a client at a private address other than the registry's.
fn is_safe(realm: &Url, registry: &Url) -> bool {
    let keeps_tls = realm.scheme() == "https" || realm.scheme() == registry.scheme();
    let both_on_loopback = auth::is_loopback(realm) && auth::is_loopback(registry);
    let is_same_machine = realm.host() == registry.host() || both_on_loopback;
    keeps_tls && (is_same_machine || !is_private(realm))
}

fn is_private(url: &Url) -> bool {
    if auth::is_loopback(url) {
        return true;
    }
    match url.host() {
        Some(Host::Ipv4(address)) => is_private_ipv4(address),
        Some(Host::Ipv6(address)) => {
            address.is_unique_local()
                || address.is_unicast_link_local()
                || address.is_unspecified()
                || address.to_ipv4_mapped().is_some_and(is_private_ipv4)
        }
        Some(Host::Domain(_)) | None => false,
    }
}

fn is_private_ipv4(address: Ipv4Addr) -> bool {
    address.is_private()
        || address.is_link_local()
        || address.is_unspecified()
        || address.is_loopback()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_realm_may_not_downgrade_or_turn_inward() {
        let safe = |realm: &str, registry: &str| {
            is_safe(&Url::parse(realm).unwrap(), &Url::parse(registry).unwrap())
        };
        assert!(safe("https://auth.test/t", "https://r.test"));
        assert!(safe("http://localhost:1/t", "http://127.0.0.1:2"));
        assert!(!safe("http://auth.test/t", "https://r.test"));
        assert!(!safe("https://127.0.0.1/t", "https://r.test"));
    }
}
