//! Helm's own list of repositories, `repositories.yaml`.

use std::path::PathBuf;

use url::Url;

use super::{Secret, Tls};
use crate::base::{text, yaml};
use crate::effects::settings::{Env, Settings};

#[derive(Clone)]
pub(crate) struct Repository {
    pub(crate) name: String,
    pub(crate) url: Url,
    pub(super) secret: Option<Secret>,
    pub(super) tls: Tls,
    pub(super) pass_credentials_all: bool,
}

/// The file that `variable` names, or else `name` in Helm's configuration folder.
pub(super) fn config_file(env: &Env, variable: &str, name: &str) -> Option<PathBuf> {
    let platform = || match () {
        () if cfg!(windows) => env.path("APPDATA"),
        () if cfg!(target_os = "macos") => env.in_home("Library/Preferences"),
        () => env.in_home(".config"),
    };
    let folder = || {
        env.path("HELM_CONFIG_HOME")
            .or_else(|| Some(env.path("XDG_CONFIG_HOME").or_else(platform)?.join("helm")))
    };
    env.path(variable).or_else(|| Some(folder()?.join(name)))
}

fn list_file(env: &Env) -> Option<PathBuf> {
    config_file(env, "HELM_REPOSITORY_CONFIG", "repositories.yaml")
}

pub(super) fn describe(env: &Env) -> String {
    list_file(env).map_or("Helm's repositories.yaml".into(), |file| {
        file.display().to_string()
    })
}

/// The repositories that `helm repo add` stored. A missing or broken file has none.
pub(crate) fn repositories(settings: &Settings) -> Vec<Repository> {
    let read = || {
        yaml::parse(
            &text::decode(&std::fs::read(list_file(&settings.env)?).ok()?).ok()?,
            &settings.limits,
        )
        .ok()
    };
    let repository = |entry: &yaml::Node| {
        let (url, file) = (Url::parse(entry.field_text("url")?).ok()?, |key: &str| {
            entry.field_text(key).map(PathBuf::from)
        });
        let is_set = |key: &str| entry.field_text(key) == Some("true");
        let login = entry
            .field_text("username")
            .zip(entry.field_text("password"));
        Some(Repository {
            name: entry.field_text("name").unwrap_or_default().to_owned(),
            secret: login
                .map(|(user, password)| Secret::Password {
                    user: user.into(),
                    password: password.into(),
                })
                .or(super::in_url(&url)),
            tls: Tls {
                ca_file: file("caFile"),
                ca_only: true,
                identity: file("certFile").zip(file("keyFile")),
                insecure: is_set("insecure_skip_tls_verify"),
            },
            pass_credentials_all: is_set("pass_credentials_all"),
            url,
        })
    };
    read()
        .map(|root| {
            root.field_items("repositories")
                .iter()
                .filter_map(repository)
                .collect()
        })
        .unwrap_or_default()
}
