//! Builds a reqwest client for one set of TLS options.

use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::redirect::Policy;

use super::failure::TransportFailure;
use super::{proxy, tls};
use crate::base::error::Error;
use crate::base::limits::Limit;
use crate::effects::auth::TlsOptions;
use crate::effects::settings::Settings;

/// About twelve days. A huge timeout would overflow when it is added to the clock.
const MAX_STALL_SECONDS: u64 = 1 << 20;

pub(super) fn build(settings: &Settings, options: &TlsOptions) -> Result<Client, TransportFailure> {
    let stall_seconds = settings.limits.get(Limit::Stall);
    // The timeout is for each wait: for the connection and the headers, then for each read.
    let timeout = Duration::from_secs(stall_seconds.clamp(1, MAX_STALL_SECONDS));
    let mut builder = Client::builder()
        .user_agent(concat!("chartpatch/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .timeout(timeout)
        .tls_backend_preconfigured(tls::config(options, &settings.env)?)
        .no_proxy();
    if let Some(proxy) = proxy::from_env(&settings.env)? {
        builder = builder.proxy(proxy);
    }
    let client = builder.build().map_err(|error| {
        Error::unavailable(
            format!("cannot start the HTTP client: {error}"),
            "check the proxy variables and the TLS files",
        )
    })?;
    Ok(client)
}
