//! Orders a source's releases by how likely each is to be the vendored one.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::base::limits::Limit;
use crate::base::path;
use crate::base::version::{self, Version};
use crate::effects::snapshot::Snapshot;
use crate::model::manifest::Track;

/// How many of the package's own files are searched for versions.
const MAX_FILES: usize = 200;
/// How many folders deep those files may lie.
const MAX_DEPTH: usize = 2;
/// A file of this many bytes or more is not searched.
const LARGE_FILE: usize = 20_000;

/// What points to one release rather than another.
pub(super) struct Clues {
    /// From the vendored Chart.yaml, the better guess first.
    guesses: Vec<Version>,
    /// The words in the package's own files that could be versions, with no leading `v`.
    mentions: BTreeSet<String>,
    track: Option<Track>,
}

struct ListedRelease<'a> {
    tag: &'a str,
    version: Option<Version>,
}

/// The lowest is tried first. Each field counts for more than all that follow it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_not_guessed: bool,
    is_not_mentioned: bool,
    is_off_track: bool,
    /// How many releases away it is from the guessed one, or else from the newest.
    releases_away: usize,
}

impl Clues {
    pub(super) fn gather(snapshot: &Snapshot, guesses: &[String], track: Option<Track>) -> Clues {
        Clues {
            guesses: guesses
                .iter()
                .filter_map(|guess| Version::parse(guess))
                .collect(),
            mentions: mentioned_versions(snapshot),
            track,
        }
    }

    fn rank(&self, release: &ListedRelease<'_>, releases_away: usize) -> Rank {
        let version = release.version.as_ref();
        let is_on_track = match &self.track {
            Some(track) => version.is_some_and(|version| track.allows(release.tag, version)),
            None => true,
        };
        Rank {
            is_not_guessed: !version.is_some_and(|version| self.guesses.contains(version)),
            is_not_mentioned: !self.mentions.contains(release.tag.trim_start_matches('v')),
            is_off_track: !is_on_track,
            releases_away,
        }
    }

    /// Where the best guess that has a release is among `releases`.
    fn position_of_guess(&self, releases: &[ListedRelease<'_>]) -> Option<usize> {
        self.guesses.iter().find_map(|guess| {
            releases
                .iter()
                .position(|release| release.version.as_ref() == Some(guess))
        })
    }
}

/// `tags` in the order in which to try them. Of two that rank the same, the newer comes first.
pub(super) fn most_likely_first<'a>(tags: &'a [String], clues: &Clues) -> Vec<&'a str> {
    let releases: Vec<ListedRelease<'a>> = newest_first(tags)
        .into_iter()
        .map(|tag| ListedRelease {
            tag,
            version: version_of(tag),
        })
        .collect();
    let start = clues.position_of_guess(&releases).unwrap_or(0);

    let mut order: Vec<usize> = (0..releases.len()).collect();
    order.sort_by_cached_key(|&index| clues.rank(&releases[index], index.abs_diff(start)));
    order.into_iter().map(|index| releases[index].tag).collect()
}

/// Those that are no version come last.
pub(super) fn newest_first(tags: &[String]) -> Vec<&str> {
    let mut tags = Vec::from_iter(tags.iter().map(String::as_str));
    tags.sort_by_cached_key(|tag| Reverse(version_of(tag)));
    tags
}

fn version_of(tag: &str) -> Option<Version> {
    let (_, version) = version::split_prefix(tag)?;
    Version::parse(version)
}

/// Searches the package's own small files, where an image tag often names the release.
fn mentioned_versions(snapshot: &Snapshot) -> BTreeSet<String> {
    let paths = snapshot.list("", &is_not_searched).unwrap_or_default();
    let mut mentions = BTreeSet::new();
    for path in paths.iter().take(MAX_FILES) {
        let Ok(Some(file)) = snapshot.file(path, Limit::Patch) else {
            continue;
        };
        if file.bytes().len() >= LARGE_FILE {
            continue;
        }
        for word in String::from_utf8_lossy(file.bytes()).split(ends_a_word) {
            if word.contains('.') {
                mentions.insert(word.trim_start_matches('v').to_owned());
            }
        }
    }
    mentions
}

fn is_not_searched(file: &str) -> bool {
    let is_too_deep = file.matches('/').count() > MAX_DEPTH;
    file.starts_with('.') || is_too_deep || path::is_within(file, "charts")
}

fn ends_a_word(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-' | '_')
}
