//! Builds a reqwest client, with the proxy variables read as Helm reads them.

use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{NoProxy, Proxy};
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::effects::auth::{self, Tls};
use crate::effects::settings::{Env, Settings};

pub(super) fn build(settings: &Settings, tls: &Tls) -> Result<Client> {
    // This timeout is for each wait: for the connection and the headers, then for each read of the body.
    let stall = Duration::from_secs(settings.limits.get(Limit::Stall).clamp(1, 1 << 20));
    let mut builder = Client::builder()
        .user_agent(concat!("chartpatch/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .timeout(stall)
        .tls_backend_preconfigured(super::tls::config(tls, &settings.env)?)
        .no_proxy();
    if let Some(proxy) = proxy(&settings.env)? {
        builder = builder.proxy(proxy);
    }
    builder.build().map_err(|error| {
        Error::unavailable(
            format!("cannot start the HTTP client: {error}"),
            "check the proxy variables and the TLS files",
        )
    })
}

fn proxy(env: &Env) -> Result<Option<Proxy>> {
    let variable = |name: &str| env.get(name).or_else(|| env.get(&name.to_lowercase()));
    let address = |name: &str| {
        let parse = |text: &str| {
            Url::parse(&if text.contains("://") {
                text.to_owned()
            } else {
                format!("http://{text}")
            })
            .ok()
        };
        let refuse = || {
            Error::invalid(
                format!("{name} is no HTTP, HTTPS or SOCKS5 URL"),
                "write it as in `http://proxy.example.com:3128`",
            )
        };
        variable(name)
            .map(|text| {
                parse(text)
                    .filter(|url| ["http", "https", "socks5", "socks5h"].contains(&url.scheme()))
                    .ok_or_else(refuse)
            })
            .transpose()
    };
    let (secure, plain) = (address("HTTPS_PROXY")?, address("HTTP_PROXY")?);
    if secure.is_none() && plain.is_none() {
        return Ok(None);
    }
    // reqwest knows names and address ranges; entries with a port or a `*` are matched here.
    let direct = variable("NO_PROXY").unwrap_or_default().replace("*.", ".");
    let entries: Vec<String> = direct
        .split(',')
        .map(|entry| entry.trim().trim_start_matches('.').to_lowercase())
        .collect();
    let choose = move |url: &Url| {
        let place = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        let is_direct = auth::is_loopback(url)
            || entries.iter().any(|entry| {
                entry == "*" || *entry == place || place.ends_with(&format!(".{entry}"))
            });
        if url.scheme() == "https" {
            &secure
        } else {
            &plain
        }
        .clone()
        .filter(|_| !is_direct)
    };
    Ok(Some(
        Proxy::custom(choose).no_proxy(NoProxy::from_string(&direct)),
    ))
}
