//! Finds one chart's releases in a repository's index.yaml.
//!
//! Public indexes reach tens of megabytes, so the chart's block is cut out and parsed alone. Any layout
//! that the cut cannot be sure of gets the full parse. An entry that makes no sense is skipped.

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor};

use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::text::{self, BOM};
use crate::base::version::Version;
use crate::base::yaml::{self, Node};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Release {
    pub(crate) version: String,
    pub(crate) url: Option<String>,
    pub(crate) digest: Option<Digest>,
}

/// What an index has for a name.
#[derive(Debug, PartialEq)]
pub(crate) enum IndexLookup {
    Releases(Vec<Release>),
    /// No such chart; these are the ones it has.
    OtherCharts(Vec<String>),
}

pub(crate) fn find(index: &[u8], name: &str, limits: &Limits) -> Result<IndexLookup> {
    let body = index.strip_prefix(BOM).unwrap_or(index);
    let quick = if body.trim_ascii_start().starts_with(b"{") {
        scan_json(body, name, limits)
    } else {
        scan(body, name, limits)
    };
    quick.map_or_else(|| parse_whole(index, name, limits), Ok)
}

pub(crate) fn parse_whole(index: &[u8], name: &str, limits: &Limits) -> Result<IndexLookup> {
    const HINT: &str = "check that `repo` is the URL that you would give to `helm repo add`";
    let root = text::decode(index)
        .and_then(|text| yaml::parse(&text, limits))
        .map_err(|error| match error.kind() {
            ErrorKind::LimitExceeded => error,
            ErrorKind::Other => error.with_hint(HINT),
        })?;
    if root.field("entries").or(root.field("apiVersion")).is_none() {
        return Err(Error::invalid(
            "this is no Helm repository index: it has no `entries`",
            HINT,
        ));
    }
    let charts = root.field("entries").map_or(&[][..], Node::pairs);
    Ok(
        match charts.iter().rfind(|(key, _)| key.text() == Some(name)) {
            Some((_, list)) => IndexLookup::Releases(releases(list)),
            None => IndexLookup::OtherCharts(
                charts
                    .iter()
                    .filter_map(|(key, _)| key.text().map(str::to_owned))
                    .collect(),
            ),
        },
    )
}

/// The entries that Helm would keep.
fn releases(list: &Node) -> Vec<Release> {
    let release = |entry: &Node| {
        let bad_alias = |dependency: &Node| {
            dependency.field_text("alias").is_some_and(|alias| {
                !alias
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
            })
        };
        let usable = entry
            .field_text("name")
            .is_some_and(|name| !matches!(name, "." | "..") && !name.contains('/'))
            && matches!(
                entry.field_text("type"),
                None | Some("application" | "library")
            )
            && !entry.field_items("maintainers").iter().any(Node::is_null)
            && !entry
                .field_items("dependencies")
                .iter()
                .any(|dependency| dependency.is_null() || bad_alias(dependency));
        Some(Release {
            version: entry
                .field_text("version")
                .filter(|version| usable && Version::parse(version).is_some())?
                .to_owned(),
            url: entry
                .field_items("urls")
                .first()
                .and_then(Node::text)
                .map(str::to_owned),
            digest: entry.field_text("digest").and_then(Digest::parse),
        })
    };
    list.items().iter().filter_map(release).collect()
}

/// A line that opens a block under a simple key: `name:` or `"name":`, and nothing else.
fn simple_key(line: &[u8]) -> Option<&str> {
    let key = std::str::from_utf8(line)
        .ok()?
        .trim_end_matches([' ', '\r', '\n']);
    let key = key
        .strip_suffix(": []")
        .or(key.strip_suffix(": null"))
        .or(key.strip_suffix(':'))?;
    let unquoted = ['"', '\'']
        .iter()
        .find_map(|quote| key.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(key);
    let simple = unquoted.starts_with(|c: char| c.is_ascii_alphanumeric())
        && unquoted
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
        && !unquoted.eq_ignore_ascii_case("null");
    simple.then_some(unquoted)
}

/// Cuts the chart's block out by indentation. YAML requires all that belongs to a value, the later lines
/// of a quoted string too, to be indented further than its key, so a line at the keys' depth is a key.
/// Parsers forgive a string that breaks this rule; if its lines also look like keys, the cut takes them so.
pub(crate) fn scan(index: &[u8], name: &str, limits: &Limits) -> Option<IndexLookup> {
    // A bare CR ends a line in YAML, and would hide one from this scan.
    if memchr::memchr_iter(b'\r', index).any(|at| index.get(at + 1) != Some(&b'\n')) {
        return None;
    }
    let (mut in_entries, mut had_entries, mut started, mut depth) = (false, false, false, None);
    let (mut names, mut block, mut block_is_open) = (Vec::new(), None, false);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', index)
        .map(|at| at + 1)
        .chain([index.len()])
    {
        let (at, line) = (start, &index[start..end]);
        start = end;
        let indent = line.iter().take_while(|byte| **byte == b' ').count();
        let rest = &line[indent..];
        if depth.is_some_and(|depth| indent > depth) && in_entries
            || matches!(rest.trim_ascii_start(), [] | [b'#', ..])
        {
            continue;
        }
        let is_item = rest.starts_with(b"-") && rest.get(1).is_none_or(u8::is_ascii_whitespace);
        if indent > 0 && started && (!in_entries || is_item && depth == Some(indent)) {
            continue;
        }
        if let Some((_, block_end)) = block
            .as_mut()
            .filter(|_| std::mem::take(&mut block_is_open))
        {
            *block_end = at;
        }
        if indent == 0 {
            if text::chomp(rest) == b"---" && !started {
                continue;
            }
            let key = &rest[..rest.iter().position(|byte| !byte.is_ascii_alphabetic())?];
            if key.is_empty()
                || rest[key.len()] != b':'
                || !rest.get(key.len() + 1).is_none_or(u8::is_ascii_whitespace)
            {
                return None;
            }
            (started, in_entries) = (true, key.eq_ignore_ascii_case(b"entries"));
            if in_entries
                && (std::mem::replace(&mut had_entries, true)
                    || text::chomp(rest).len() > key.len() + 1)
            {
                return None;
            }
        } else if started && *depth.get_or_insert(indent) == indent {
            let key = simple_key(rest)?;
            if key == name {
                (block, block_is_open) = (Some((at, index.len())), true);
            }
            names.push(key.to_owned());
        } else {
            return None;
        }
    }
    let Some((start, end)) = block else {
        return (!names.is_empty()).then_some(IndexLookup::OtherCharts(names));
    };
    // This fails if the block uses an anchor from elsewhere.
    let root = yaml::parse(std::str::from_utf8(&index[start..end]).ok()?, limits).ok()?;
    Some(IndexLookup::Releases(releases(root.get(name)?)))
}

/// Streams past every other chart of a JSON index.
fn scan_json(index: &[u8], name: &str, limits: &Limits) -> Option<IndexLookup> {
    /// Follows these keys into nested objects, and yields the value at the end.
    struct Follow<'a>(&'a [&'a str]);

    impl<'de> DeserializeSeed<'de> for Follow<'_> {
        type Value = Option<serde_json::Value>;

        fn deserialize<D: serde::Deserializer<'de>>(
            self,
            json: D,
        ) -> Result<Self::Value, D::Error> {
            if self.0.is_empty() {
                serde::Deserialize::deserialize(json).map(Some)
            } else {
                json.deserialize_map(self)
            }
        }
    }

    impl<'de> Visitor<'de> for Follow<'_> {
        type Value = Option<serde_json::Value>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut found = None;
            while let Some(key) = map.next_key::<String>()? {
                if key == self.0[0] {
                    found = map.next_value_seed(Follow(&self.0[1..]))?;
                } else {
                    map.next_value::<IgnoredAny>()?;
                }
            }
            Ok(found)
        }
    }

    let list = Follow(&["entries", name])
        .deserialize(&mut serde_json::Deserializer::from_slice(index))
        .ok()??;
    Some(IndexLookup::Releases(releases(
        &yaml::parse(&list.to_string(), limits).ok()?,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX: &str = "---\napiVersion: v1\nentries:\n  first:\n  - name: first\n    version: 9.0.0\n    notes: |\n      app:\n      - version: 8.0.0\n  app:\n  - {name: app, version: 1.10, urls: [a.tgz], digest: bad}\n  # a remark\n  - null\n  - {name: app, version: latest}\n  - {name: app, version: 3.0.0, type: plugin}\n  - Name: app\n    Version: 2.0.0\n    keywords: x\n  last: []\ngenerated: now\n";

    fn versions(index: &[u8]) -> Vec<String> {
        match find(index, "app", &Limits::default()).unwrap() {
            IndexLookup::Releases(releases) => releases
                .into_iter()
                .map(|release| release.version)
                .collect(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_cut_agrees_with_the_full_parse() {
        let limits = Limits::default();
        for name in ["first", "app", "last", "absent"] {
            assert_eq!(
                scan(INDEX.as_bytes(), name, &limits),
                Some(parse_whole(INDEX.as_bytes(), name, &limits).unwrap())
            );
        }
    }

    #[test]
    fn odd_entries_and_odd_layouts_do_not_fail_a_repository() {
        let json = r#"{"entries": {"x": 1, "app": [{"name": "app", "version": "1.10"}, {"name": "app", "version": "2.0.0"}]}}"#;
        let anchored = "entries:\n  base:\n  - &b {name: app, version: '1.10'}\n  app:\n  - *b\n  - {<<: *b, version: 2.0.0}\n";
        let wide = text::Encoding::Utf16 {
            big_endian: false,
            bom: true,
        }
        .encode(INDEX);
        let broken_neighbour = INDEX.replace("9.0.0", "[\u{1}");
        for index in [
            INDEX,
            &INDEX.replace('\n', "\r\n"),
            json,
            anchored,
            &broken_neighbour,
        ]
        .map(str::as_bytes)
        .into_iter()
        .chain([&*wide])
        {
            assert_eq!(versions(index), ["1.10", "2.0.0"]);
        }
    }

    #[test]
    fn a_web_page_is_no_index() {
        assert!(
            find(b"<html>hello</html>", "app", &Limits::default())
                .unwrap_err()
                .to_string()
                .contains("no Helm repository")
        );
    }
}
