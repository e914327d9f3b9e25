//! Which of a source's releases an upgrade would go to.

use crate::base::version::{self, Version};
use crate::model::manifest::Chart;
use crate::model::source::SourceKind;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Newest {
    /// Within the manifest's range, if it has one, and within `track`.
    pub(crate) allowed: Option<String>,
    pub(crate) overall: Option<String>,
}

/// The newest of `available`, never older than `current`. A pre-release counts only where the range or
/// `track` asks for it.
pub(crate) fn newest(chart: &Chart, current: Option<&str>, available: &[String]) -> Newest {
    let request = &chart.request;
    let spelled = current
        .or(request.version.as_deref())
        .filter(|_| request.source.kind() == SourceKind::Git);
    let prefix = spelled
        .and_then(version::split_prefix)
        .map_or("", |(prefix, _)| prefix);
    let parse = |tag: &str| Version::parse(&tag.strip_prefix(prefix)?.replace('_', "+"));
    // Among dotted tags, a bare number is a date or a build, not a release.
    let is_dotted = |tag: &str| {
        tag.strip_prefix(prefix).is_some_and(|rest| {
            rest.split('-')
                .next()
                .is_some_and(|core| core.contains('.'))
        })
    };
    let comparable = available
        .iter()
        .map(String::as_str)
        .filter(|tag| is_dotted(tag) || current.is_some_and(|current| !is_dotted(current)));
    let mut releases: Vec<_> = comparable
        .filter_map(|tag| Some((tag, parse(tag)?)))
        .collect();
    releases.sort_by(|a, b| b.1.cmp(&a.1));

    // A git `version` that turned out to be a tag's own name is exact, whatever it looks like.
    let is_range = request.version.is_some()
        && !request.is_exact()
        && !(request.source.kind() == SourceKind::Git && request.version.as_deref() == current);
    let is_allowed = |(tag, version): &&(&str, Version)| {
        let asked = is_range || chart.track.is_some();
        (asked || !version.is_prerelease())
            && (!is_range || request.allows(Some(tag)))
            && chart
                .track
                .as_ref()
                .is_none_or(|track| track.allows(tag, version))
    };
    let floor = current.and_then(parse);
    let or_current = |found: Option<&(&str, Version)>| {
        let newer = found.filter(|(_, version)| floor.as_ref().is_none_or(|floor| version > floor));
        newer.map(|(tag, _)| *tag).or(current).map(str::to_owned)
    };
    Newest {
        allowed: or_current(releases.iter().find(is_allowed)),
        overall: or_current(
            releases
                .iter()
                .find(|release| !release.1.is_prerelease() || is_allowed(release)),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits::Limits;
    use crate::model::manifest::Manifest;

    fn newest_for(keys: &str, current: &str, available: &str) -> [String; 2] {
        let manifest = Manifest::parse(
            format!("charts: [{{name: a, {keys}}}]").as_bytes(),
            &Limits::default(),
        )
        .unwrap();
        let newest = newest(
            &manifest.charts[0],
            Some(current),
            &available.split(' ').map(String::from).collect::<Vec<_>>(),
        );
        [newest.allowed.unwrap(), newest.overall.unwrap()]
    }

    #[test]
    fn ranges_tracks_and_prefixes_are_kept_to() {
        let all = "1.0.0 1.1.0 1.2.0-edge 2.0.0 3.0.0-rc.1 20240101";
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
