//! Helm's configuration files, and the repositories that its `repositories.yaml` lists.

use std::fs;
use std::path::PathBuf;

use url::Url;

use super::{ClientIdentity, Secret, TlsOptions};
use crate::base::{address, path, text, yaml};
use crate::effects::read_log;
use crate::effects::settings::{Env, Settings};

/// What `helm repo add` stored.
pub(crate) struct HelmRepository {
    pub(crate) url: Url,
    pub(super) secret: Option<Secret>,
    pub(super) tls_options: TlsOptions,
    pub(super) pass_credentials_all: bool,
}

impl HelmRepository {
    /// `None` for an entry without a valid URL.
    fn from_entry(entry: &yaml::Node) -> Option<HelmRepository> {
        let url = Url::parse(entry.field_text("url")?).ok()?;
        Some(HelmRepository {
            secret: password_of(entry).or_else(|| Secret::in_url(&url)),
            tls_options: TlsOptions {
                ca_file: entry.field_text("caFile").map(PathBuf::from),
                ca_replaces_system_roots: true,
                identity: identity_of(entry),
                skips_verification: is_true(entry, "insecure_skip_tls_verify"),
            },
            pass_credentials_all: is_true(entry, "pass_credentials_all"),
            url,
        })
    }

    fn folder(&self) -> &str {
        self.url.path().trim_matches('/')
    }

    fn holds(&self, url: &Url) -> bool {
        self.url.origin() == url.origin()
            && path::is_within(url.path().trim_matches('/'), self.folder())
    }
}

fn password_of(entry: &yaml::Node) -> Option<Secret> {
    let user = entry.field_text("username")?;
    let password = entry.field_text("password")?;
    Some(Secret::password(user, password))
}

fn identity_of(entry: &yaml::Node) -> Option<ClientIdentity> {
    Some(ClientIdentity {
        certificate_file: entry.field_text("certFile")?.into(),
        key_file: entry.field_text("keyFile")?.into(),
    })
}

fn is_true(entry: &yaml::Node, key: &str) -> bool {
    entry.field_text(key) == Some("true")
}

/// The URL that `helm repo add` stored under `name`, as it was typed but without any login.
pub(crate) fn repository_url(settings: &Settings, name: &str) -> Option<String> {
    let root = read_repositories_file(settings)?;
    let mut entries = root.field_items("repositories").iter();
    let entry = entries.find(|entry| entry.field_text("name") == Some(name))?;
    Some(address::without_login(entry.field_text("url")?).into_owned())
}

/// The repositories that `helm repo add` stored. A missing or broken file has none.
pub(crate) fn helm_repositories(settings: &Settings) -> Vec<HelmRepository> {
    let Some(root) = read_repositories_file(settings) else {
        return Vec::new();
    };
    root.field_items("repositories")
        .iter()
        .filter_map(HelmRepository::from_entry)
        .collect()
}

/// The innermost repository that `url` lies in. Of two entries for one URL, the one with a login
/// is meant.
pub(super) fn repository_holding<'a>(
    repositories: &'a [HelmRepository],
    url: &Url,
) -> Option<&'a HelmRepository> {
    repositories
        .iter()
        .filter(|repository| repository.holds(url))
        .max_by_key(|repository| (repository.folder().len(), repository.secret.is_some()))
}

/// What messages call `repositories.yaml`.
pub(super) fn describe(env: &Env) -> String {
    match repositories_file(env) {
        Some(file) => file.display().to_string(),
        None => "Helm's repositories.yaml".to_owned(),
    }
}

/// The file in which `helm registry login` stores logins.
pub(super) fn registry_config_file(env: &Env) -> Option<PathBuf> {
    config_file(env, "HELM_REGISTRY_CONFIG", "registry/config.json")
}

fn repositories_file(env: &Env) -> Option<PathBuf> {
    config_file(env, "HELM_REPOSITORY_CONFIG", "repositories.yaml")
}

fn read_repositories_file(settings: &Settings) -> Option<yaml::Node> {
    read_log::add_unknown("Helm's repositories");
    let bytes = fs::read(repositories_file(&settings.env)?).ok()?;
    let text = text::decode(&bytes).ok()?;
    yaml::parse(&text, &settings.limits).ok()
}

/// The file that `variable` names, or else `name` in Helm's configuration folder.
fn config_file(env: &Env, variable: &str, name: &str) -> Option<PathBuf> {
    if let Some(file) = env.path(variable) {
        return Some(file);
    }
    if let Some(folder) = env.path("HELM_CONFIG_HOME") {
        return Some(folder.join(name));
    }
    Some(user_config_folder(env)?.join("helm").join(name))
}

fn user_config_folder(env: &Env) -> Option<PathBuf> {
    if let Some(folder) = env.path("XDG_CONFIG_HOME") {
        Some(folder)
    } else if cfg!(windows) {
        env.path("APPDATA")
    } else if cfg!(target_os = "macos") {
        env.in_home("Library/Preferences")
    } else {
        env.in_home(".config")
    }
}
