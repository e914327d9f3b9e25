//! `track`: the releases that an upgrade keeps to.

use globset::GlobMatcher;

use crate::base::glob;
use crate::base::version::{Range, Version};

#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub(crate) text: String,
    filter: Filter,
}

#[derive(Clone, Debug)]
enum Filter {
    Versions(Range),
    Tags(GlobMatcher),
}

impl Track {
    /// Reads a range, or else a glob over tags.
    pub(crate) fn parse(text: &str) -> Option<Track> {
        let filter = match Range::parse(text) {
            Some(range) if !is_meant_as_glob(text) => Filter::Versions(range),
            _ if text.contains(['*', '?', '[']) => Filter::Tags(glob::matcher(text).ok()?),
            _ => return None,
        };
        Some(Track {
            text: text.to_owned(),
            filter,
        })
    }

    /// Whether the release with this tag, which stands for `version`, is kept to.
    pub(crate) fn allows(&self, tag: &str, version: &Version) -> bool {
        match &self.filter {
            Filter::Versions(range) => range.allows(version),
            Filter::Tags(glob) => {
                glob.is_match(tag)
                    || glob.is_match(format!("v{tag}"))
                    || glob.is_match(tag.trim_start_matches('v'))
            }
        }
    }
}

/// `*-edge` parses as a range too, but as one that takes every release.
fn is_meant_as_glob(text: &str) -> bool {
    let has_suffix = text.starts_with('*') && !matches!(text, "*" | "*-0");
    let has_prefix = text.ends_with('*') && text.contains('-') && !text.contains(' ');
    has_suffix || has_prefix
}
