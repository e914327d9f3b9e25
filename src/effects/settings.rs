//! What the caller's environment says. The edge fills it in; no other layer asks the process.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::address::Mirrors;
use crate::base::error::Result;
use crate::base::limits::Limits;

/// Environment variables. An empty one counts as unset.
#[derive(Clone, Default)]
pub(crate) struct Env(BTreeMap<String, String>);

impl FromIterator<(String, String)> for Env {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(variables: I) -> Env {
        Env(variables
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .collect())
    }
}

impl Env {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub(crate) fn in_home(&self, rest: &str) -> Option<PathBuf> {
        self.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
            .map(|home| home.join(rest))
    }

    fn platform_cache(&self) -> Option<PathBuf> {
        self.path("XDG_CACHE_HOME").or_else(|| match () {
            () if cfg!(windows) => self.path("LOCALAPPDATA"),
            () if cfg!(target_os = "macos") => self.in_home("Library/Caches"),
            () => self.in_home(".cache"),
        })
    }
}

/// Hears of slow work, so that the edge can show it.
pub(crate) trait Progress: Send + Sync {
    /// Announces a download. The returned function is told how many bytes have come.
    fn download(&self, url: &str, total: Option<u64>) -> Box<dyn FnMut(u64)>;

    /// Announces a wait.
    fn waiting(&self, reason: &str);
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) env: Env,
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) mirrors: Mirrors,
    pub(crate) limits: Limits,
    pub(crate) plain_http: bool,
    pub(crate) offline: bool,
    /// The folder that the user's shell is in, if `-C` left it. Hints are written for there.
    pub(crate) shell_dir: Option<PathBuf>,
    pub(crate) progress: Option<Arc<dyn Progress>>,
}

impl Settings {
    pub(crate) fn new(env: Env) -> Result<Settings> {
        Ok(Settings {
            cache_dir: env
                .path("CHARTPATCH_CACHE_DIR")
                .or_else(|| Some(env.platform_cache()?.join("chartpatch"))),
            mirrors: Mirrors::parse(env.get("CHARTPATCH_MIRRORS").unwrap_or_default())?,
            limits: Limits::parse(env.get("CHARTPATCH_LIMITS").unwrap_or_default())?,
            plain_http: false,
            offline: false,
            shell_dir: None,
            progress: None,
            env,
        })
    }

    pub(crate) fn waiting(&self, reason: &str) {
        self.progress
            .iter()
            .for_each(|progress| progress.waiting(reason));
    }
}
