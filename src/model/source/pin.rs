//! One release of a source, as the lock pins it.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

/// How many digits of a commit or digest stand for it in messages.
const SHORT_ID: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub(crate) version: Option<String>,
    pub(crate) url: String,
    /// Of the download; for a registry, of the manifest.
    pub(crate) digest: Option<Digest>,
    pub(crate) commit: Option<String>,
}

impl Pin {
    /// The commit or the digest.
    pub(crate) fn id(&self) -> String {
        match (&self.commit, self.digest) {
            (Some(commit), _) => commit.clone(),
            (None, Some(digest)) => digest.to_string(),
            (None, None) => String::new(),
        }
    }

    /// The version, or else the start of the commit or digest.
    pub(crate) fn label(&self) -> String {
        if let Some(version) = &self.version {
            return version.clone();
        }
        let id = self.id();
        id.trim_start_matches("sha256:")
            .chars()
            .take(SHORT_ID)
            .collect()
    }
}
