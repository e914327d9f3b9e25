//! Versions and ranges, as Helm reads them, and the choice of a version for a request.
//!
//! The semver crate follows Cargo's rules, which pick another version on almost half of the
//! requests that were tried against Helm, so the matcher is our own.

mod hyphen;
mod mention;
mod range;

use std::cmp::Ordering;
use std::iter;

pub(crate) use self::mention::{Mention, mentions};
pub(crate) use self::range::Range;

/// How many versions an error lists around the one that was asked for.
const NEAREST_COUNT: usize = 6;

/// A loosely spelled version: an optional `v`, one to three numbers, pre-release and build parts.
///
/// The `v` and the build part play no role in comparisons, and are not kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    /// Major, minor and patch. A missing one is 0.
    numbers: [u64; 3],
    prerelease: Vec<Identifier>,
}

impl Version {
    pub(crate) fn parse(text: &str) -> Option<Version> {
        let spelled = SpelledVersion::parse(text)?;
        if spelled.has_wildcard {
            return None;
        }
        Some(spelled.version)
    }

    pub(crate) fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Version) -> Ordering {
        self.numbers
            .cmp(&other.numbers)
            // A release comes after its pre-releases.
            .then_with(|| other.is_prerelease().cmp(&self.is_prerelease()))
            .then_with(|| self.prerelease.cmp(&other.prerelease))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Version) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// One dot-separated part of a pre-release. Numbers sort before text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Text(String),
}

impl Identifier {
    fn parse(text: &str) -> Option<Identifier> {
        if !is_identifier(text) {
            return None;
        }
        if !is_number(text) {
            return Some(Identifier::Text(text.into()));
        }
        if text.len() > 1 && text.starts_with('0') {
            return None;
        }
        match text.parse() {
            Ok(number) => Some(Identifier::Number(number)),
            // It is too large for a number.
            Err(_) => Some(Identifier::Text(text.into())),
        }
    }
}

fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A version's leading numbers, named by the last of them. The value is how many there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum UpTo {
    Nothing = 0,
    Major = 1,
    Minor = 2,
    Patch = 3,
}

/// A version as it was written, in which `x`, `X` or `*` may stand for a number.
#[derive(Clone, Debug)]
struct SpelledVersion {
    version: Version,
    /// The numbers that come before the first missing or wild one. Later ones count as 0.
    given: UpTo,
    has_wildcard: bool,
}

impl SpelledVersion {
    fn parse(text: &str) -> Option<SpelledVersion> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let text = strip_build(text)?;
        let Some((numbers, prerelease)) = text.split_once('-') else {
            return SpelledVersion::parse_numbers(text);
        };
        let mut spelled = SpelledVersion::parse_numbers(numbers)?;
        for identifier in prerelease.split('.') {
            let identifier = Identifier::parse(identifier)?;
            spelled.version.prerelease.push(identifier);
        }
        Some(spelled)
    }

    fn parse_numbers(text: &str) -> Option<SpelledVersion> {
        const PLACES: [UpTo; 3] = [UpTo::Major, UpTo::Minor, UpTo::Patch];
        let mut numbers = [0; 3];
        let mut given = UpTo::Nothing;
        let mut has_wildcard = false;
        for (index, part) in text.split('.').enumerate() {
            let place = PLACES.get(index)?;
            if matches!(part, "x" | "X" | "*") {
                has_wildcard = true;
            } else if !is_number(part) {
                return None;
            } else if !has_wildcard {
                numbers[index] = part.parse().ok()?;
                given = *place;
            }
        }
        let version = Version {
            numbers,
            prerelease: Vec::new(),
        };
        Some(SpelledVersion {
            version,
            given,
            has_wildcard,
        })
    }
}

/// `text` without its build part. `None` if that part is malformed.
fn strip_build(text: &str) -> Option<&str> {
    match text.split_once('+') {
        Some((rest, build)) if build.split('.').all(is_identifier) => Some(rest),
        Some(_) => None,
        None => Some(text),
    }
}

/// What follows the `+` of a version. It plays no role in order or in ranges, but two builds of one
/// version are different releases.
pub(crate) fn build_of(version: &str) -> Option<&str> {
    version.split_once('+').map(|(_, build)| build)
}

/// Whether `a` and `b` are one version and one build of it, however they are spelled.
pub(crate) fn is_same_release(a: &str, b: &str) -> bool {
    let version = Version::parse(a);
    version.is_some() && version == Version::parse(b) && build_of(a) == build_of(b)
}

/// What `own` has after `release`, if it is that version with nothing, or with a suffix such as
/// `-2` or `+ours`. A leading `v` does not count.
pub(crate) fn suffix_after<'v>(own: &'v str, release: &str) -> Option<&'v str> {
    let suffix = own
        .trim_start_matches('v')
        .strip_prefix(release.trim_start_matches('v'))?;
    let extends_prerelease = suffix.starts_with('.') && release.contains(['-', '+']);
    (suffix.is_empty() || suffix.starts_with(['-', '+', '_']) || extends_prerelease)
        .then_some(suffix)
}

/// Whether `text` is one version with all three numbers.
pub(crate) fn is_exact(text: &str) -> bool {
    SpelledVersion::parse(text).is_some_and(|spelled| spelled.given == UpTo::Patch)
}

/// The versions among `available` that parse, highest first. Ties keep their order.
pub(crate) fn descending<'a>(
    available: impl IntoIterator<Item = &'a str>,
) -> Vec<(&'a str, Version)> {
    let mut parsed: Vec<_> = available
        .into_iter()
        .filter_map(|text| Some((text, Version::parse(text)?)))
        .collect();
    parsed.sort_by(|(_, a), (_, b)| b.cmp(a));
    parsed
}

/// The version that Helm takes for `request`: the one spelled just so, or else the highest in
/// range.
pub(crate) fn pick<'a>(
    available: impl IntoIterator<Item = &'a str>,
    request: &str,
) -> Option<&'a str> {
    let range = Range::parse(request)?;
    let sorted = descending(available);
    if let Some((text, _)) = sorted.iter().find(|(text, _)| *text == request) {
        return Some(text);
    }
    let (text, _) = sorted.iter().find(|(_, version)| range.allows(version))?;
    Some(text)
}

/// Whether Helm could take `version` for `request`. That may be another build than it names.
pub(crate) fn satisfies(version: &str, request: &str) -> bool {
    if version == request {
        return true;
    }
    let Some(range) = Range::parse(request) else {
        return false;
    };
    Version::parse(version).is_some_and(|version| range.allows(&version))
}

/// A few of the `available` versions around the one asked for, to list in an error. They are the
/// highest ones if the request names no version.
pub(crate) fn nearest<'a>(
    available: impl IntoIterator<Item = &'a str>,
    request: &str,
) -> Vec<&'a str> {
    let sorted = descending(available);
    let range = Range::parse(request);
    let higher_count = match range.as_ref().and_then(Range::first_bound) {
        Some(requested) => sorted.partition_point(|(_, version)| version > requested),
        None => 0,
    };
    let centred_start = higher_count.saturating_sub(NEAREST_COUNT / 2);
    let last_start = sorted.len().saturating_sub(NEAREST_COUNT);
    sorted
        .iter()
        .skip(centred_start.min(last_start))
        .take(NEAREST_COUNT)
        .map(|(text, _)| *text)
        .collect()
}

/// Splits a git tag or range such as `mychart-^1.2` into a tag prefix and the version part.
pub(crate) fn split_prefix(text: &str) -> Option<(&str, &str)> {
    let after_separators = text
        .match_indices(['-', '/', '_', '@'])
        .map(|(at, _)| at + 1);
    let mut splits = iter::once(0)
        .chain(after_separators)
        .map(|at| text.split_at(at));
    // In `k8s-2-1.2.3` the version is `1.2.3`, though `2-1.2.3` would parse too.
    let dotted = splits
        .clone()
        .find(|(_, rest)| has_dotted_numbers(rest) && is_version_or_range(rest));
    dotted.or_else(|| splits.find(|(_, rest)| is_version_or_range(rest)))
}

/// Whether `text` has a dot before any pre-release or build part.
fn has_dotted_numbers(text: &str) -> bool {
    let numbers_end = text.find(['-', '+']).unwrap_or(text.len());
    text[..numbers_end].contains('.')
}

fn is_version_or_range(text: &str) -> bool {
    !text.is_empty() && Range::parse(text).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: [&str; 8] = [
        "0.2.3",
        "0.2.9",
        "1.2.0",
        "v1.2.7",
        "1.10.0",
        "2.0.0-rc.1",
        "nightly",
        "1.3.0+b",
    ];

    #[test]
    fn requests_pick_as_helm_does() {
        for (request, want) in [
            ("", Some("1.10.0")),
            ("1.2", Some("v1.2.7")),
            ("1.2.7", Some("v1.2.7")),
            ("1.3.0", Some("1.3.0+b")),
            ("^0.2.3", Some("0.2.9")),
            (">= 1.0 , < 1.3", Some("v1.2.7")),
            ("0.1 - 1.2 || 7.x", Some("v1.2.7")),
            (">1-0", Some("2.0.0-rc.1")),
            ("nightly", None),
            ("1.2.0,", None),
        ] {
            assert_eq!(pick(LIST, request), want, "{request}");
        }
    }

    #[test]
    fn tag_prefixes_are_found() {
        assert_eq!(split_prefix("v1.2.3-rc.1"), Some(("", "v1.2.3-rc.1")));
        assert_eq!(split_prefix("my-chart-^1.2"), Some(("my-chart-", "^1.2")));
        assert_eq!(split_prefix("k8s-2-1.2.3"), Some(("k8s-2-", "1.2.3")));
        assert_eq!(split_prefix("helm/app/*"), Some(("helm/app/", "*")));
        assert_eq!(split_prefix("stable"), None);
    }
}
