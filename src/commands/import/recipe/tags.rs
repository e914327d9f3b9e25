//! Values that a recipe looks up when it runs, such as the newest tag.
//!
//! Such a value is carried through Make and the shell as one private-use character, its mark. The
//! character after it stands for the same value without a leading `v`.

use crate::base::path;
use crate::base::version::{self, Version};
use crate::model::chart::git_host::GitHostUrl;

/// Stands in a file's name for a version that is not known.
pub(super) const UNKNOWN_VERSION: &str = "0";

const FIRST_MARK: u32 = 0xf0000;

/// How many lookups can be told apart. Any further ones share the last mark.
const MAX_LOOKUPS: usize = 0x4000;

#[derive(Clone, Copy)]
struct Mark {
    /// The number of the lookup.
    lookup: usize,
    without_v: bool,
}

impl Mark {
    fn from_char(c: char) -> Option<Mark> {
        let offset = u32::from(c).checked_sub(FIRST_MARK)? as usize;
        let mark = Mark {
            lookup: offset / 2,
            without_v: offset % 2 == 1,
        };
        (mark.lookup < MAX_LOOKUPS).then_some(mark)
    }

    fn to_char(self) -> char {
        let offset = self.lookup.min(MAX_LOOKUPS - 1) * 2 + usize::from(self.without_v);
        char::from_u32(FIRST_MARK + offset as u32).unwrap_or(char::MAX)
    }
}

fn marks(text: &str) -> impl Iterator<Item = Mark> {
    text.chars().filter_map(Mark::from_char)
}

/// The mark for the value of the lookup with this number.
pub(super) fn mark(lookup: usize) -> char {
    let mark = Mark {
        lookup,
        without_v: false,
    };
    mark.to_char()
}

/// Whether `text` is one mark and nothing else.
pub(super) fn is_mark(text: &str) -> bool {
    text.parse().ok().and_then(Mark::from_char).is_some()
}

/// The number of the first lookup that `text` depends on.
pub(crate) fn lookup_in(text: &str) -> Option<usize> {
    marks(text).next().map(|mark| mark.lookup)
}

/// `text` without its leading `v`, if it starts with a mark.
pub(super) fn strip_v(text: &str) -> Option<String> {
    let mut chars = text.chars();
    let mut mark = Mark::from_char(chars.next()?)?;
    mark.without_v = true;
    Some(format!("{}{}", mark.to_char(), chars.as_str()))
}

/// `text` with `value` in place of every mark.
pub(crate) fn fill(text: &str, value: &str) -> String {
    let value_without_v = value.strip_prefix('v').unwrap_or(value);
    let mut filled = String::new();
    for c in text.chars() {
        match Mark::from_char(c) {
            Some(mark) if mark.without_v => filled.push_str(value_without_v),
            Some(_) => filled.push_str(value),
            None => filled.push(c),
        }
    }
    filled
}

/// A URL with its version replaced by `{version}`.
pub(crate) struct UrlTemplate {
    pub(crate) address: String,
    /// The version, if the URL spelled one out.
    pub(crate) version: Option<String>,
}

pub(crate) fn template(url: &str) -> UrlTemplate {
    if lookup_in(url).is_some() {
        return UrlTemplate {
            address: fill(url, placeholder_for(url)),
            version: None,
        };
    }
    let Some(version) = version_in(url) else {
        return UrlTemplate {
            address: url.to_owned(),
            version: None,
        };
    };
    // The host is left alone, as an IP address can look like a version.
    let path_start = url.match_indices('/').nth(2).map_or(0, |(at, _)| at);
    let (host, path) = url.split_at(path_start);
    let path = path.replace(&version, "{version}");
    UrlTemplate {
        address: format!("{host}{path}"),
        version: Some(version),
    }
}

/// What the marks in `url` become. If it has the tag both with and without its `v`, the version
/// must be the form without.
fn placeholder_for(url: &str) -> &'static str {
    let has_whole_tag = marks(url).any(|mark| !mark.without_v);
    let has_stripped_tag = marks(url).any(|mark| mark.without_v);
    if has_whole_tag && has_stripped_tag {
        "v{version}"
    } else {
        "{version}"
    }
}

/// The version in a git host's revision or in an archive's name, without any prefix.
fn version_in(url: &str) -> Option<String> {
    let revision = match GitHostUrl::of(url) {
        Some(hosted) => hosted.revision,
        None => archive_stem(url)?.to_owned(),
    };
    let (_, version) = version::split_prefix(&revision)?;
    let version = version.trim_start_matches('v');
    let is_version = version.contains('.') && Version::parse(version).is_some();
    is_version.then(|| version.to_owned())
}

/// The name of the archive at `url`, without its extension.
fn archive_stem(url: &str) -> Option<&str> {
    let without_query = url.split('?').next().unwrap_or(url);
    let name = path::name(without_query);
    [".tar.gz", ".tgz", ".zip"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
}
