//! Registry logins, from Helm's and Docker's `config.json` and the credential helpers they name.
//!
//! The docker_credential crate is not used: it reads the process's environment, knows only
//! Docker's file, and cannot tell "no login" from a broken helper.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;
use url::Url;

use super::netrc::{self, ServerRole};
use super::search::{CredentialSearch, IN_URL, SecretLookup};
use super::{DOCKER_HUB, Secret, authority, helm, real_host, variables};
use crate::base::text::BOM;
use crate::effects::process;
use crate::effects::settings::Env;

/// The name under which `docker login` stores a login for Docker Hub.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// The user name by which a helper says that its secret is a refresh token.
const REFRESH_TOKEN_USER: &str = "<token>";

/// The helpers for the platform's own credential store, in the order in which they are asked.
const PLATFORM_HELPERS: &[&str] = if cfg!(windows) {
    &["wincred"]
} else if cfg!(target_os = "macos") {
    &["osxkeychain"]
} else {
    &["pass", "secretservice"]
};

/// Searches for a login to the registry at `url`. A broken file or helper is noted and skipped.
pub(crate) fn search_for_registry(env: &Env, url: &Url) -> CredentialSearch {
    let mut search = CredentialSearch::default();
    search.look_in(IN_URL, || Ok(Secret::in_url(url)));
    search.look_in(variables::DESCRIPTION, || variables::secret(env, url));
    let files = [helm::registry_config_file(env), docker_config_file(env)];
    for file in files.into_iter().flatten() {
        search.look_in(&file.display().to_string(), || secret_for_url(&file, url));
    }
    search.look_in(&netrc::describe(env), || {
        netrc::secret(env, url, ServerRole::Source)
    });
    search
}

fn docker_config_file(env: &Env) -> Option<PathBuf> {
    let folder = env
        .path("DOCKER_CONFIG")
        .or_else(|| env.in_home(".docker"))?;
    Some(folder.join("config.json"))
}

fn secret_for_url(file: &Path, url: &Url) -> SecretLookup {
    let host = authority(url);
    if let Some(secret) = secret_for_host(file, &host)? {
        return Ok(Some(secret));
    }
    // A login is stored under the host as it was typed, which may have had the default port.
    if url.port().is_none()
        && let Some(port) = url.port_or_known_default()
    {
        return secret_for_host(file, &format!("{host}:{port}"));
    }
    Ok(None)
}

/// Within one file, exactly one place is asked: the host's helper, else the store, else `auths`.
fn secret_for_host(file: &Path, host: &str) -> SecretLookup {
    let config = read_config(file)?;
    let helper = entry_for(&config["credHelpers"], host)
        .and_then(non_empty_text)
        .or_else(|| non_empty_text(&config["credsStore"]));
    if let Some(helper) = helper {
        return ask_helper(helper, host);
    }
    if let Some(entry) = entry_for(&config["auths"], host) {
        return secret_in_entry(entry);
    }
    // As in Helm, a file that says nothing about logins leaves them to the platform's store.
    if has_entries(&config["auths"]) || has_entries(&config["credHelpers"]) {
        return Ok(None);
    }
    Ok(PLATFORM_HELPERS
        .iter()
        .find_map(|helper| ask_helper(helper, host).ok().flatten()))
}

/// A file that cannot be opened counts as empty.
fn read_config(file: &Path) -> Result<Value, String> {
    let Ok(bytes) = fs::read(file) else {
        return Ok(Value::Null);
    };
    let json = bytes.strip_prefix(BOM).unwrap_or(&bytes);
    serde_json::from_slice(json).map_err(|_| "it is not valid JSON".to_owned())
}

/// The name under which a login for `host` is usually stored.
fn key_for(host: &str) -> &str {
    if host == DOCKER_HUB {
        DOCKER_HUB_KEY
    } else {
        host
    }
}

/// The host in a key, which may be a whole URL.
fn host_in(key: &str) -> &str {
    let without_scheme = key.split_once("://").map_or(key, |(_, rest)| rest);
    real_host(without_scheme.split('/').next().unwrap_or_default())
}

fn entry_for<'a>(section: &'a Value, host: &str) -> Option<&'a Value> {
    if let Some(entry) = section.get(key_for(host)) {
        return Some(entry);
    }
    let mut entries = section.as_object()?.iter();
    let (_, entry) = entries.find(|(key, _)| host_in(key) == host)?;
    Some(entry)
}

fn has_entries(section: &Value) -> bool {
    section.as_object().is_some_and(|map| !map.is_empty())
}

fn non_empty_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Reads an entry of `auths`, in which a token outranks a password.
fn secret_in_entry(entry: &Value) -> SecretLookup {
    let password = password_in_entry(entry)?;
    if let Some(token) = non_empty_text(&entry["registrytoken"]) {
        return Ok(Some(Secret::Bearer(token.to_owned())));
    }
    if let Some(token) = non_empty_text(&entry["identitytoken"]) {
        return Ok(Some(Secret::RefreshToken(token.to_owned())));
    }
    Ok(password)
}

fn password_in_entry(entry: &Value) -> SecretLookup {
    if let Some(encoded) = non_empty_text(&entry["auth"]) {
        let decoded = BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| "its `auth` is not base64")?;
        if let Some((user, password)) = String::from_utf8_lossy(&decoded).split_once(':') {
            return Ok(Some(Secret::password(user, password)));
        }
    }
    if let Some(user) = non_empty_text(&entry["username"])
        && let Some(password) = non_empty_text(&entry["password"])
    {
        return Ok(Some(Secret::password(user, password)));
    }
    Ok(None)
}

fn ask_helper(name: &str, host: &str) -> SecretLookup {
    let program = format!("docker-credential-{name}");
    let input = key_for(host).as_bytes();
    // On Windows, a helper may be a `.cmd`, which `Command` does not look for.
    let file = which::which(&program).unwrap_or_else(|_| PathBuf::from(&program));
    let output = process::run(Command::new(file).arg("get"), input, "")
        .map_err(|error| error.to_string())?;
    if !output.status.success() {
        if says_no_login(&output) {
            return Ok(None);
        }
        // What a helper prints may hold a secret, so it is not passed on.
        return Err(format!("`{program} get` failed: {}", output.status));
    }
    let answer: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| format!("`{program} get` printed no JSON"))?;
    let Some(secret) = non_empty_text(&answer["Secret"]) else {
        return Ok(None);
    };
    match answer["Username"].as_str().unwrap_or_default() {
        REFRESH_TOKEN_USER => Ok(Some(Secret::RefreshToken(secret.to_owned()))),
        user => Ok(Some(Secret::password(user, secret))),
    }
}

/// A helper fails alike when it has no login and when it is broken. Only its words differ.
fn says_no_login(output: &Output) -> bool {
    [&output.stdout, &output.stderr]
        .iter()
        .any(|printed| String::from_utf8_lossy(printed).contains("credentials not found"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_match_by_host_and_port_and_docker_hub_by_its_aliases() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let auths = r#"{"auths": {
            "https://index.docker.io/v1/": {"auth": "aHViOng="},
            "https://r.test:5000/v1/": {"registrytoken": "t"}
        }}"#;
        fs::write(&file, auths).unwrap();
        let header = |host| {
            secret_for_host(file.path(), real_host(host))
                .unwrap()
                .and_then(|secret| secret.header())
        };
        assert_eq!(header("docker.io").as_deref(), Some("Basic aHViOng="));
        assert_eq!(header("r.test:5000").as_deref(), Some("Bearer t"));
        assert_eq!(header("r.test"), None);
    }
}
