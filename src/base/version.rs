//! Versions and ranges, as Helm reads them.
//!
//! The semver crate follows Cargo's rules, which pick another version on almost half of the requests
//! that were tried against Helm, so the matcher is our own.

use std::cmp::Ordering;

/// A loosely spelled version: an optional `v`, one to three numbers, pre-release and build parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    numbers: [u64; 3],
    pre: Vec<Word>,
}

/// One part of a pre-release. Numbers sort before text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Word {
    Number(u64),
    Text(String),
}

/// A version with how many of its numbers were spelled out, before a missing or wild one.
fn split(text: &str, wildcards: bool) -> Option<(Version, usize)> {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
    let text = text.strip_prefix('v').unwrap_or(text);
    let text = match text.split_once('+') {
        Some((rest, build)) => build.split('.').all(is_word).then_some(rest)?,
        None => text,
    };
    let (core, pre) = text
        .split_once('-')
        .map_or((text, None), |(core, pre)| (core, Some(pre)));
    let (mut numbers, mut given) = ([0; 3], 0);
    for (index, part) in core.split('.').enumerate() {
        if index == 3 || !(is_number(part) || wildcards && matches!(part, "x" | "X" | "*")) {
            return None;
        }
        if is_number(part) && given == index {
            numbers[index] = part.parse().ok()?;
            given += 1;
        }
    }
    let word = |word: &str| match word {
        _ if !is_word(word) || is_number(word) && word.len() > 1 && word.starts_with('0') => None,
        _ if is_number(word) => Some(
            word.parse()
                .map_or_else(|_| Word::Text(word.into()), Word::Number),
        ),
        _ => Some(Word::Text(word.into())),
    };
    let pre = pre
        .into_iter()
        .flat_map(|pre| pre.split('.'))
        .map(word)
        .collect::<Option<_>>()?;
    Some((Version { numbers, pre }, given))
}

impl Version {
    pub(crate) fn parse(text: &str) -> Option<Version> {
        split(text, false).map(|(version, _)| version)
    }

    pub(crate) fn is_prerelease(&self) -> bool {
        !self.pre.is_empty()
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Version) -> Ordering {
        (self.numbers, self.pre.is_empty(), &self.pre).cmp(&(
            other.numbers,
            other.pre.is_empty(),
            &other.pre,
        ))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Version) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Whether `text` is one version with all three numbers.
pub(crate) fn is_exact(text: &str) -> bool {
    matches!(split(text, false), Some((_, 3)))
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Equal,
    Unequal,
    Above,
    Below,
    AtLeast,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings first, so that `>=` is not read as `>`.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::Unequal),
    ("~>", Operator::Tilde),
    ("=", Operator::Equal),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
];

#[derive(Clone, Debug)]
struct Term {
    operator: Operator,
    bound: Version,
    given: usize,
}

impl Term {
    fn allows(&self, version: &Version) -> bool {
        let (bound, given) = (&self.bound, self.given);
        let leading = |count: usize| version.numbers[..count].cmp(&bound.numbers[..count]);
        let from_bound_sharing = |count: usize| version >= bound && leading(count).is_eq();
        match self.operator {
            Operator::Equal if given == 3 => version == bound,
            Operator::Equal => from_bound_sharing(given),
            // Helm reads `~0.0.0` as any release.
            Operator::Tilde if given == 3 && bound.numbers == [0; 3] => version >= bound,
            Operator::Tilde => from_bound_sharing(given.min(2)),
            Operator::Caret if bound.numbers[0] > 0 || given == 1 => from_bound_sharing(1),
            Operator::Caret if bound.numbers[1] > 0 || given == 2 => from_bound_sharing(2),
            Operator::Caret => from_bound_sharing(3),
            Operator::AtLeast => version >= bound,
            Operator::Below => version < bound,
            Operator::Above if matches!(given, 0 | 3) => version > bound,
            Operator::Above => leading(given).is_gt(),
            Operator::AtMost if given == 3 => version <= bound,
            Operator::AtMost => leading(if given == 0 { 2 } else { given }).is_le(),
            Operator::Unequal if matches!(given, 0 | 3) => version != bound,
            Operator::Unequal => leading(given).is_ne() || given == 2 && version.pre != bound.pre,
        }
    }
}

/// A Helm range: groups joined by `||`, of terms that must all hold.
#[derive(Clone, Debug)]
pub(crate) struct Range(Vec<Vec<Term>>);

impl Range {
    pub(crate) fn parse(text: &str) -> Option<Range> {
        let text = if text.is_empty() { "*" } else { text };
        text.split("||")
            .map(parse_group)
            .collect::<Option<_>>()
            .map(Range)
    }

    /// A pre-release can match only a group that names one.
    pub(crate) fn allows(&self, version: &Version) -> bool {
        self.0.iter().any(|group| {
            (!version.is_prerelease() || group.iter().any(|term| term.bound.is_prerelease()))
                && group.iter().all(|term| term.allows(version))
        })
    }
}

fn parse_group(text: &str) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    for run in text.split(',') {
        let mut words = run.split_whitespace().peekable();
        words.peek()?;
        while let Some(word) = words.next() {
            let term = |operator: Operator, text: &str| {
                split(text, true).map(|(bound, given)| Term {
                    operator,
                    bound,
                    given,
                })
            };
            match OPERATORS
                .iter()
                .find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)))
            {
                Some((operator, "")) => terms.push(term(operator, words.next()?)?),
                Some((operator, rest)) => terms.push(term(operator, rest)?),
                None if words.next_if_eq(&"-").is_some() => {
                    terms.extend([
                        term(Operator::AtLeast, word)?,
                        term(Operator::AtMost, words.next()?)?,
                    ]);
                }
                None => terms.push(term(Operator::Equal, word)?),
            }
        }
    }
    Some(terms)
}

/// The versions among `available` that parse, highest first. Ties keep their order.
pub(crate) fn descending<'a>(
    available: impl IntoIterator<Item = &'a str>,
) -> Vec<(&'a str, Version)> {
    let mut parsed: Vec<_> = available
        .into_iter()
        .filter_map(|text| Some((text, Version::parse(text)?)))
        .collect();
    parsed.sort_by(|a, b| b.1.cmp(&a.1));
    parsed
}

/// The version that Helm takes for `request`: the one spelled just so, or else the highest in range.
pub(crate) fn pick<'a>(
    available: impl IntoIterator<Item = &'a str>,
    request: &str,
) -> Option<&'a str> {
    let (range, sorted) = (Range::parse(request)?, descending(available));
    let spelled = sorted.iter().find(|(text, _)| *text == request);
    spelled
        .or_else(|| sorted.iter().find(|(_, version)| range.allows(version)))
        .map(|(text, _)| *text)
}

/// Whether `version` is an answer to `request`.
pub(crate) fn satisfies(version: &str, request: &str) -> bool {
    version == request
        || Range::parse(request)
            .zip(Version::parse(version))
            .is_some_and(|(range, version)| range.allows(&version))
}

/// A few of the `available` versions around the one asked for, to list in an error.
pub(crate) fn nearest<'a>(
    available: impl IntoIterator<Item = &'a str>,
    request: &str,
) -> Vec<&'a str> {
    let sorted = descending(available);
    let wanted = Range::parse(request)
        .filter(|range| range.0[0][0].given > 0)
        .map(|range| range.0[0][0].bound.clone());
    let place = wanted.map_or(0, |wanted| {
        sorted.partition_point(|(_, version)| *version > wanted)
    });
    let start = place.saturating_sub(3).min(sorted.len().saturating_sub(6));
    sorted
        .iter()
        .skip(start)
        .take(6)
        .map(|(text, _)| *text)
        .collect()
}

/// Splits a git tag or range such as `mychart-^1.2` into a tag prefix and the version part.
pub(crate) fn split_prefix(text: &str) -> Option<(&str, &str)> {
    let cuts = text
        .match_indices(['-', '/', '_', '@'])
        .map(|(at, _)| at + 1);
    let mut splits = [0].into_iter().chain(cuts).map(|at| text.split_at(at));
    let all = splits.clone();
    // In `k8s-2-1.2.3` the version is `1.2.3`, though `2-1.2.3` would parse too.
    let dotted = |rest: &str| {
        rest.split(['-', '+'])
            .next()
            .is_some_and(|core| core.contains('.'))
    };
    let is_range = |rest: &str| !rest.is_empty() && Range::parse(rest).is_some();
    splits
        .find(|(_, rest)| dotted(rest) && is_range(rest))
        .or_else(|| all.clone().find(|(_, rest)| is_range(rest)))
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
