//! Which of a source's releases an upgrade would go to.

use crate::base::version::{self, Range, Version};
use crate::model::manifest::Chart;
use crate::model::source::{ChartRequest, Versioning};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Newest {
    /// Within the manifest's range, if it has one, and within `track`.
    pub(crate) allowed: Option<String>,
    pub(crate) overall: Option<String>,
}

/// A tag that reads as a version.
struct VersionTag<'a> {
    tag: &'a str,
    version: Version,
}

/// The newest of `available`, never older than `current`. A pre-release counts only where the
/// range or `track` asks for it.
pub(crate) fn newest(chart: &Chart, current: Option<&str>, available: &[String]) -> Newest {
    let prefix = tag_prefix(&chart.request, current);
    let releases = releases_newest_first(available, prefix, current);
    let allowed = releases
        .iter()
        .find(|release| is_allowed(chart, current, release));
    let overall = releases
        .iter()
        .find(|release| !release.version.is_prerelease() || is_allowed(chart, current, release));
    Newest {
        allowed: newer_or_current(allowed, current, prefix),
        overall: newer_or_current(overall, current, prefix),
    }
}

/// What stands before the version in this chart's tags, such as `mychart-`.
fn tag_prefix<'a>(request: &'a ChartRequest, current: Option<&'a str>) -> &'a str {
    match request.source.versioning() {
        Versioning::GitRefs => current
            .or(request.version.as_deref())
            .and_then(version::split_prefix)
            .map_or("", |(prefix, _)| prefix),
        Versioning::Index | Versioning::RegistryTags | Versioning::InAddress => "",
    }
}

fn releases_newest_first<'a>(
    tags: &'a [String],
    prefix: &str,
    current: Option<&str>,
) -> Vec<VersionTag<'a>> {
    // Among dotted tags, a bare number is a date or a build, not a release.
    let takes_bare_numbers = current.is_some_and(|tag| !is_dotted(tag, prefix));
    let mut releases = Vec::new();
    for tag in tags {
        let is_comparable = takes_bare_numbers || is_dotted(tag, prefix);
        if is_comparable && let Some(version) = version_of(tag, prefix) {
            releases.push(VersionTag { tag, version });
        }
    }
    releases.sort_by(|a, b| b.version.cmp(&a.version));
    releases
}

/// Whether the version in `tag` has a dot before any pre-release or build part.
fn is_dotted(tag: &str, prefix: &str) -> bool {
    let Some(version) = tag.strip_prefix(prefix) else {
        return false;
    };
    let (numbers, _rest) = version.split_once(['-', '+', '_']).unwrap_or((version, ""));
    numbers.contains('.')
}

fn version_of(tag: &str, prefix: &str) -> Option<Version> {
    // A registry's tag cannot hold `+`, so Helm writes `_` for it.
    Version::parse(&tag.strip_prefix(prefix)?.replace('_', "+"))
}

/// Whether the manifest's range, the parent's and `track` let an upgrade go to `release`.
fn is_allowed(chart: &Chart, current: Option<&str>, release: &VersionTag<'_>) -> bool {
    let request = &chart.request;
    let has_range = request.version.is_some() && !request.has_exact_version(current);
    if has_range && !request.allows(Some(release.tag)) {
        return false;
    }
    let declared = chart.declared_range.as_deref().and_then(Range::parse);
    if declared
        .as_ref()
        .is_some_and(|range| !range.allows(&release.version))
    {
        return false;
    }
    match &chart.track {
        Some(track) => track.allows(release.tag, &release.version),
        None => has_range || declared.is_some() || !release.version.is_prerelease(),
    }
}

/// The tag of `release` if that is newer than `current`, or else `current`.
fn newer_or_current(
    release: Option<&VersionTag<'_>>,
    current: Option<&str>,
    prefix: &str,
) -> Option<String> {
    let current_version = current.and_then(|tag| version_of(tag, prefix));
    if let Some(release) = release
        && current_version.is_none_or(|version| release.version > version)
    {
        return Some(release.tag.to_owned());
    }
    current.map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits::Limits;
    use crate::model::manifest::Manifest;

    fn newest_for(keys: &str, current: &str, available: &str) -> [String; 2] {
        let text = format!("charts: [{{name: a, {keys}}}]");
        let manifest = Manifest::parse(text.as_bytes(), &Limits::default()).unwrap();
        let available: Vec<String> = available.split(' ').map(String::from).collect();
        let newest = newest(&manifest.charts[0], Some(current), &available);
        [newest.allowed.unwrap(), newest.overall.unwrap()]
    }

    #[test]
    fn ranges_tracks_and_prefixes_are_kept_to() {
        let all = "1.0.0 1.1.0 1.2.0-edge 2.0.0 3.0.0-rc.1 20240101 20240102+1.2";
        assert_eq!(
            newest_for("repo: r, version: 1.0.0", "1.0.0", all),
            ["2.0.0", "2.0.0"]
        );
        assert_eq!(
            newest_for("repo: r, version: ^1", "1.0.0", all),
            ["1.1.0", "2.0.0"]
        );
        assert_eq!(
            newest_for("repo: r, version: 1.0.0, track: '*-edge'", "1.0.0", all),
            ["1.2.0-edge", "2.0.0"]
        );
        assert_eq!(
            newest_for("repo: r, version: 3.0.0-rc.1", "3.0.0-rc.1", all),
            ["3.0.0-rc.1", "3.0.0-rc.1"]
        );
        assert_eq!(
            newest_for(
                "git: g, version: a-1.0",
                "a-1.0",
                "a-1.0 a-2.1 v9.0.0 b-3.0"
            ),
            ["a-2.1", "a-2.1"]
        );
    }
}
