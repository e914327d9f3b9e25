//! Reads `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` as Helm reads them.

use reqwest::{NoProxy, Proxy};
use url::Url;

use crate::base::error::{Error, Result};
use crate::effects::auth;
use crate::effects::settings::Env;

const PROXY_SCHEMES: [&str; 3] = ["http", "https", "socks5h"];

/// The proxy that the variables name, if any.
pub(super) fn from_env(env: &Env) -> Result<Option<Proxy>> {
    let for_https = proxy_url(env, "HTTPS_PROXY")?;
    let for_http = proxy_url(env, "HTTP_PROXY")?;
    if for_https.is_none() && for_http.is_none() {
        return Ok(None);
    }
    let no_proxy = variable(env, "NO_PROXY")
        .unwrap_or_default()
        .replace("*.", ".");
    let exceptions = no_proxy
        .split(',')
        .map(|entry| entry.trim().trim_start_matches('.').to_lowercase())
        .collect();
    let rules = ProxyRules {
        for_https,
        for_http,
        exceptions,
    };
    let proxy = Proxy::custom(move |url| rules.proxy_for(url));
    Ok(Some(proxy.no_proxy(NoProxy::from_string(&no_proxy))))
}

struct ProxyRules {
    for_https: Option<Url>,
    for_http: Option<Url>,
    /// The entries of `NO_PROXY`. reqwest matches names and address ranges itself, but not an
    /// entry with a port or a `*`.
    exceptions: Vec<String>,
}

impl ProxyRules {
    fn proxy_for(&self, url: &Url) -> Option<Url> {
        let host_and_port = format!("{}:{}", url.host_str()?, url.port_or_known_default()?);
        if auth::is_loopback(url) || self.is_exception(&host_and_port) {
            None
        } else if url.scheme() == "https" {
            self.for_https.clone()
        } else {
            self.for_http.clone()
        }
    }

    fn is_exception(&self, host_and_port: &str) -> bool {
        self.exceptions.iter().any(|entry| {
            entry == "*" || entry == host_and_port || host_and_port.ends_with(&format!(".{entry}"))
        })
    }
}

/// The variable `name`, or else its lower-case twin.
fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).or_else(|| env.get(&name.to_lowercase()))
}

fn proxy_url(env: &Env, name: &str) -> Result<Option<Url>> {
    let Some(text) = variable(env, name) else {
        return Ok(None);
    };
    let parsed = if text.contains("://") {
        Url::parse(text)
    } else {
        Url::parse(&format!("http://{text}"))
    };
    match parsed {
        // As in Helm, the proxy looks names up. To reqwest, that is `socks5h`.
        Ok(mut url) if url.scheme() == "socks5" => {
            _ = url.set_scheme("socks5h");
            Ok(Some(url))
        }
        Ok(url) if PROXY_SCHEMES.contains(&url.scheme()) => Ok(Some(url)),
        _ => Err(Error::invalid(
            format!("{name} is not an HTTP, HTTPS or SOCKS5 URL"),
            "write it as in `http://proxy.example.com:3128`",
        )),
    }
}
