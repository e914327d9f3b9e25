//! The settings of one run: environment variables and global options.
//!
//! The CLI or the library's entry point fills them in. No other layer reads the environment, with
//! two exceptions in libraries: finding the system's root certificates (`SSL_CERT_FILE` and
//! `SSL_CERT_DIR`), and finding the temporary folder.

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
        let not_empty = variables.into_iter().filter(|(_, value)| !value.is_empty());
        Env(not_empty.collect())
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

    /// The path `rest` in the user's home folder.
    pub(crate) fn in_home(&self, rest: &str) -> Option<PathBuf> {
        let variable = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        Some(self.path(variable)?.join(rest))
    }

    fn cache_dir(&self) -> Option<PathBuf> {
        if let Some(chosen) = self.path("CHARTPATCH_CACHE_DIR") {
            return Some(chosen);
        }
        Some(self.platform_cache_dir()?.join("chartpatch"))
    }

    fn platform_cache_dir(&self) -> Option<PathBuf> {
        if let Some(chosen) = self.path("XDG_CACHE_HOME") {
            Some(chosen)
        } else if cfg!(windows) {
            self.path("LOCALAPPDATA")
        } else if cfg!(target_os = "macos") {
            self.in_home("Library/Caches")
        } else {
            self.in_home(".cache")
        }
    }
}

/// Is called each time that a package is done.
pub(crate) type PackageDone = Box<dyn Fn() + Sync>;

/// Is told about slow work, so that the CLI can show it.
pub(crate) trait Progress: Send + Sync {
    /// Announces a download. The returned function is told how many bytes have arrived.
    fn download(&self, url: &str, total: Option<u64>) -> Box<dyn FnMut(u64)>;

    /// Announces an `action` on `total` packages. It is over when the result is dropped.
    fn packages(&self, action: &str, total: usize) -> PackageDone;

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
    /// Whether a program that we start can ask the user something.
    pub(crate) has_terminal: bool,
    /// The folder that the user's shell is in, if `-C` left it. Hints are written for there.
    pub(crate) shell_dir: Option<PathBuf>,
    pub(crate) progress: Option<Arc<dyn Progress>>,
}

impl Settings {
    pub(crate) fn new(env: Env) -> Result<Settings> {
        Ok(Settings {
            cache_dir: env.cache_dir(),
            mirrors: Mirrors::parse(env.get("CHARTPATCH_MIRRORS").unwrap_or_default())?,
            limits: Limits::parse(env.get("CHARTPATCH_LIMITS").unwrap_or_default())?,
            plain_http: false,
            offline: false,
            has_terminal: false,
            shell_dir: None,
            progress: None,
            env,
        })
    }

    /// Announces an `action` on `total` packages, if progress is shown.
    pub(crate) fn start_packages(&self, action: &str, total: usize) -> PackageDone {
        match &self.progress {
            Some(progress) => progress.packages(action, total),
            None => Box::new(|| {}),
        }
    }

    /// Announces a wait, if progress is shown.
    pub(crate) fn waiting(&self, reason: &str) {
        if let Some(progress) = &self.progress {
            progress.waiting(reason);
        }
    }
}
