//! Registry logins, from Helm's and Docker's `config.json` and the credential helpers that they name.
//!
//! The docker_credential crate reads the process's environment, knows only Docker's file and cannot tell
//! "no login" from a broken helper, so the few lines are here.

use std::path::Path;
use std::process::Command;

use base64::Engine as _;
use serde_json::Value;
use url::Url;

use super::{CredentialSearch, Secret, VARIABLES, Variables, helm, netrc};
use crate::effects::process;
use crate::effects::settings::Env;

const HUB: &str = "registry-1.docker.io";
const HUB_KEY: &str = "https://index.docker.io/v1/";

/// The server behind Docker Hub's aliases; any other host as it is.
pub(crate) fn real_host(host: &str) -> &str {
    if matches!(host, "docker.io" | "index.docker.io") {
        HUB
    } else {
        host
    }
}

/// The login for the registry at `url`. A broken file or helper is noted and passed over.
pub(crate) fn for_registry(env: &Env, url: &Url) -> CredentialSearch {
    let mut found = CredentialSearch::default()
        .or_in("the URL", || Ok(super::in_url(url)))
        .or_in(VARIABLES, || {
            Ok(Variables::find(env, url).and_then(|variables| variables.secret()))
        });
    let helm = helm::config_file(env, "HELM_REGISTRY_CONFIG", "registry/config.json");
    let docker = env
        .path("DOCKER_CONFIG")
        .or_else(|| env.in_home(".docker"))
        .map(|folder| folder.join("config.json"));
    for file in helm.into_iter().chain(docker) {
        // A login is stored under the host as it was typed, which may have had the usual port.
        let typed = || {
            url.port_or_known_default()
                .filter(|_| url.port().is_none())
                .map(|port| format!("{}:{port}", super::authority(url)))
        };
        let look = || {
            in_config(&file, &super::authority(url))?.map_or_else(
                || typed().map_or(Ok(None), |host| in_config(&file, &host)),
                |secret| Ok(Some(secret)),
            )
        };
        found = found.or_in(file.display().to_string(), look);
    }
    found.or_in(netrc::describe(env), || netrc::find(env, url, true))
}

/// Within one file, exactly one place is asked: the host's helper, else the store, else `auths`.
fn in_config(file: &Path, host: &str) -> Result<Option<Secret>, String> {
    let config: Value = match std::fs::read(file) {
        Ok(bytes) => {
            serde_json::from_slice(bytes.strip_prefix(crate::base::text::BOM).unwrap_or(&bytes))
                .map_err(|_| "it is not valid JSON")?
        }
        Err(_) => Value::Null,
    };
    let key = if host == HUB { HUB_KEY } else { host };
    let for_host = |section: &str| {
        let bare = |name: &str| {
            real_host(
                name.split_once("://")
                    .map_or(name, |(_, rest)| rest)
                    .split('/')
                    .next()
                    .unwrap_or(name),
            )
            .to_owned()
        };
        config[section].get(key).or_else(|| {
            config[section]
                .as_object()?
                .iter()
                .find(|(name, _)| bare(name) == host)
                .map(|(_, value)| value)
        })
    };
    if let Some(helper) = for_host("credHelpers")
        .and_then(text)
        .or(text(&config["credsStore"]))
    {
        return ask_helper(helper, key);
    }
    let Some(entry) = for_host("auths") else {
        // As in Helm, a file that says nothing about logins leaves them to the platform's store.
        let says_nothing = ["auths", "credHelpers"]
            .iter()
            .all(|section| config[section].as_object().is_none_or(|map| map.is_empty()));
        let stores: &[&str] = if cfg!(windows) {
            &["wincred"]
        } else if cfg!(target_os = "macos") {
            &["osxkeychain"]
        } else {
            &["pass", "secretservice"]
        };
        return Ok(stores
            .iter()
            .filter(|_| says_nothing)
            .find_map(|store| ask_helper(store, key).ok().flatten()));
    };
    let decoded = text(&entry["auth"])
        .map(|auth| {
            base64::prelude::BASE64_STANDARD
                .decode(auth)
                .map_err(|_| "its `auth` is not base64")
        })
        .transpose()?;
    let decoded = decoded.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let login = decoded
        .as_deref()
        .and_then(|pair| pair.split_once(':'))
        .or(text(&entry["username"]).zip(text(&entry["password"])));
    Ok(text(&entry["registrytoken"])
        .map(|token| Secret::Bearer(token.into()))
        .or(text(&entry["identitytoken"]).map(|token| Secret::Identity(token.into())))
        .or(login.map(|(user, password)| Secret::Password {
            user: user.into(),
            password: password.into(),
        })))
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn ask_helper(name: &str, server: &str) -> Result<Option<Secret>, String> {
    let program = format!("docker-credential-{name}");
    let output = process::run(Command::new(&program).arg("get"), server.as_bytes(), "")
        .map_err(|error| error.to_string())?;
    if !output.status.success() {
        let none = [&output.stdout, &output.stderr]
            .iter()
            .any(|said| String::from_utf8_lossy(said).contains("credentials not found"));
        // What a helper prints may hold a secret, so it is not passed on.
        return if none {
            Ok(None)
        } else {
            Err(format!("`{program} get` failed: {}", output.status))
        };
    }
    let answer: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| format!("`{program} get` printed no JSON"))?;
    Ok(text(&answer["Secret"]).map(
        |secret| match text(&answer["Username"]).unwrap_or_default() {
            "<token>" => Secret::Identity(secret.into()),
            user => Secret::Password {
                user: user.into(),
                password: secret.into(),
            },
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_match_by_host_and_port_and_docker_hub_by_its_aliases() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let auths = r#"{"auths": {"https://index.docker.io/v1/": {"auth": "aHViOng="}, "https://r.test:5000/v1/": {"registrytoken": "t"}}}"#;
        std::fs::write(&file, auths).unwrap();
        let header = |host| {
            in_config(file.path(), real_host(host))
                .unwrap()
                .and_then(|secret| secret.header())
        };
        assert_eq!(header("docker.io").as_deref(), Some("Basic aHViOng="));
        assert_eq!(header("r.test:5000").as_deref(), Some("Bearer t"));
        assert_eq!(header("r.test"), None);
    }
}
