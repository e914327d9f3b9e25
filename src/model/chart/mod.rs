//! Helm's formats: chart archives, repository indexes, references, releases and templates.

pub(crate) mod archive;
pub(crate) mod chart_file;
pub(crate) mod git_host;
pub(crate) mod links;
pub(crate) mod newest;
pub(crate) mod reference;
pub(crate) mod repo_index;
pub(crate) mod subcharts;
pub(crate) mod template;
