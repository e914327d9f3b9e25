//! What Helm publishes: chart archives, repository indexes, references and releases.

pub(crate) mod archive;
pub(crate) mod git_host;
pub(crate) mod newest;
pub(crate) mod reference;
pub(crate) mod repo_index;
