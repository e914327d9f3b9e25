//! Answers a registry's 401: with a password, or with a token from the server that it names.

use url::{Host, Url};

use crate::base::error::{Error, Result};
use crate::effects::auth::{self, Access, CredentialSearch, Secret};
use crate::effects::http::{Request, Response};
use crate::effects::source::Sources;

/// One challenge of a `WWW-Authenticate` header. Names are in lower case.
#[derive(Debug, PartialEq)]
pub(super) struct Challenge {
    scheme: String,
    parameters: Vec<(String, String)>,
}

impl Challenge {
    /// The challenge to answer in a 401: Bearer if it is offered, or else Basic.
    pub(super) fn of(response: &Response) -> Option<Challenge> {
        let headers = response
            .headers
            .get_all("www-authenticate")
            .iter()
            .filter(|_| response.status == 401);
        let offered = headers
            .filter_map(|value| value.to_str().ok())
            .flat_map(parse);
        offered
            .filter(|challenge| ["bearer", "basic"].contains(&challenge.scheme.as_str()))
            .min_by_key(|challenge| challenge.scheme == "basic")
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.parameters
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}

fn parse(header: &str) -> Vec<Challenge> {
    let (mut challenges, mut rest): (Vec<Challenge>, _) = (Vec::new(), header.chars().peekable());
    loop {
        while rest.next_if(|c| " ,\t".contains(*c)).is_some() {}
        if rest.peek().is_none() {
            return challenges;
        }
        let name = std::iter::from_fn(|| rest.next_if(|c| !" ,=\t".contains(*c)))
            .collect::<String>()
            .to_lowercase();
        while rest.next_if_eq(&' ').is_some() {}
        if rest.next_if_eq(&'=').is_none() {
            challenges.push(Challenge {
                scheme: name,
                parameters: Vec::new(),
            });
            continue;
        }
        while rest.next_if_eq(&' ').is_some() {}
        let (quoted, mut value) = (rest.next_if_eq(&'"').is_some(), String::new());
        while let Some(c) = rest.next().filter(|c| {
            if quoted {
                *c != '"'
            } else {
                !" ,".contains(*c)
            }
        }) {
            value.extend(if c == '\\' && quoted {
                rest.next()
            } else {
                Some(c)
            });
        }
        if let Some(challenge) = challenges.last_mut() {
            challenge.parameters.push((name, value));
        }
    }
}

/// The `Authorization` with which to ask again; `None` if there is nothing to try.
pub(super) fn answer(
    sources: &Sources,
    registry: &Url,
    name: &str,
    challenge: &Challenge,
    login: &CredentialSearch,
) -> Result<Option<String>> {
    if challenge.scheme == "basic" || matches!(login.secret, Some(Secret::Bearer(_))) {
        return Ok(login.secret.as_ref().and_then(Secret::header));
    }
    let realm = challenge
        .get("realm")
        .and_then(|realm| Url::parse(realm).ok())
        .filter(|realm| is_safe(realm, registry))
        .ok_or_else(|| {
            let message = format!(
                "{} names a token server that is missing, unencrypted or at another private address",
                auth::authority(registry)
            );
            Error::unavailable(message, "have the registry's token realm corrected")
        })?;
    let own_scope = format!("repository:{name}:pull");
    let scopes: Vec<&str> = challenge
        .get("scope")
        .unwrap_or_default()
        .split_whitespace()
        .filter(|scope| *scope != own_scope)
        .chain([own_scope.as_str()])
        .collect();
    let service = challenge.get("service").map(|service| ("service", service));
    let ask = |secret: Option<&Secret>| {
        let access = Access::explicit(
            &sources.settings,
            registry,
            &realm,
            secret.and_then(Secret::header),
        );
        let mut request = Request::get(realm.clone(), access, None);
        if let Some(Secret::Identity(token)) = secret {
            let fields = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "chartpatch"),
                ("scope", &scopes.join(" ")),
            ];
            request.form = Some(
                url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(fields)
                    .extend_pairs(service)
                    .finish(),
            );
        } else {
            request
                .url
                .query_pairs_mut()
                .extend_pairs(service)
                .extend_pairs(scopes.iter().map(|scope| ("scope", scope)));
        }
        sources.http.send(&request)
    };
    let mut response = ask(login.secret.as_ref())?;
    if login.secret.is_some() && matches!(response.status, 400 | 401 | 403) {
        // A login that has expired should not keep a public chart from anyone.
        response = ask(None)?;
    }
    if response.status != 200 {
        return Err(response.refusal(|| login.account()));
    }
    let body: serde_json::Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let token = ["access_token", "token"]
        .iter()
        .find_map(|key| body[key].as_str().filter(|token| !token.is_empty()));
    let token = token.ok_or_else(|| {
        Error::unavailable(
            format!("{} gave no token", auth::authority(&realm)),
            "try again later, or report it to the registry's owner",
        )
    })?;
    Ok(Some(format!("Bearer {token}")))
}

/// A realm may not drop TLS, nor point a client at a private address that is not the registry's own.
fn is_safe(realm: &Url, registry: &Url) -> bool {
    let private_v4 = |address: std::net::Ipv4Addr| {
        address.is_private()
            || address.is_link_local()
            || address.is_unspecified()
            || address.is_loopback()
    };
    let is_private = auth::is_loopback(realm)
        || match realm.host() {
            Some(Host::Ipv4(address)) => private_v4(address),
            Some(Host::Ipv6(address)) => {
                address.is_unique_local()
                    || address.is_unicast_link_local()
                    || address.is_unspecified()
                    || address.to_ipv4_mapped().is_some_and(private_v4)
            }
            _ => false,
        };
    let same_machine =
        realm.host() == registry.host() || auth::is_loopback(realm) && auth::is_loopback(registry);
    (realm.scheme() == "https" || realm.scheme() == registry.scheme())
        && (!is_private || same_machine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_challenges_and_quoted_commas_are_read() {
        let challenges = parse(
            r#"Basic realm="x", Bearer Realm="https://t/?a=b", service=r, scope="repository:a:pull,push""#,
        );
        assert_eq!(challenges.len(), 2);
        assert_eq!(
            ["realm", "service", "scope"].map(|name| challenges[1].get(name).unwrap()),
            ["https://t/?a=b", "r", "repository:a:pull,push"]
        );
    }

    #[test]
    fn a_realm_may_not_downgrade_or_turn_inward() {
        let safe = |realm: &str, registry: &str| {
            is_safe(&Url::parse(realm).unwrap(), &Url::parse(registry).unwrap())
        };
        assert!(
            safe("https://auth.test/t", "https://r.test")
                && safe("http://localhost:1/t", "http://127.0.0.1:2")
        );
        assert!(
            !safe("http://auth.test/t", "https://r.test")
                && !safe("https://127.0.0.1/t", "https://r.test")
        );
    }
}
