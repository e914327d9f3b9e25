//! Finds one chart's releases in a repository's index.yaml.
//!
//! Public indexes reach tens of megabytes, so a scan first cuts out the chart's part, which is
//! parsed alone. Any layout that the scan cannot be sure of gets the full parse. An entry that
//! makes no sense is skipped.

mod json_scan;
mod yaml_scan;

// The fuzzer compares the scan with the full parse.
#[cfg(any(test, fuzzing))]
pub(crate) use self::yaml_scan::scan;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::text::{self, BOM};
use crate::base::version::Version;
use crate::base::yaml::{self, Node};

const REPO_HINT: &str = "check that `repo` is the URL that you would give to `helm repo add`";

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

/// Looks up the chart `name` in an index, which may be YAML or JSON.
pub(crate) fn find(index: &[u8], name: &str, limits: &Limits) -> Result<IndexLookup> {
    let body = index.strip_prefix(BOM).unwrap_or(index);
    let is_json = body.trim_ascii_start().starts_with(b"{");
    let scanned = if is_json {
        json_scan::scan(body, name, limits)
    } else {
        yaml_scan::scan(body, name, limits)
    };
    match scanned {
        Some(lookup) => Ok(lookup),
        None => parse_whole(index, name, limits),
    }
}

/// Looks up the chart `name` the slow way, which works for any layout.
pub(crate) fn parse_whole(index: &[u8], name: &str, limits: &Limits) -> Result<IndexLookup> {
    let root = text::decode(index)
        .and_then(|text| yaml::parse(&text, limits))
        .map_err(|error| match error.kind() {
            ErrorKind::LimitExceeded => error,
            _ => error.with_hint(REPO_HINT),
        })?;
    let Some(entries) = root.field("entries") else {
        // A repository with no charts may leave the key out.
        if root.field("apiVersion").is_some() {
            return Ok(IndexLookup::OtherCharts(Vec::new()));
        }
        return Err(Error::invalid(
            "this is not a Helm repository index: it has no `entries`",
            REPO_HINT,
        ));
    };
    if let Some(list) = entries.get(name) {
        return Ok(IndexLookup::Releases(releases(list, name)));
    }
    let names = entries.pairs().iter().filter_map(|(key, _)| key.text());
    Ok(IndexLookup::OtherCharts(names.map(str::to_owned).collect()))
}

/// The releases in the list of entries for the chart `key`.
fn releases(list: &Node, key: &str) -> Vec<Release> {
    let entries = list.items().iter();
    entries.filter_map(|entry| release(entry, key)).collect()
}

/// `None` for an entry that Helm would drop. A name such as `org/demo` will do under that very key.
fn release(entry: &Node, key: &str) -> Option<Release> {
    let version = entry.field_text("version")?;
    let name = entry.field_text("name")?;
    let has_valid_name = is_valid_name(name) || name == key;
    if !has_valid_name || !has_valid_metadata(entry) || Version::parse(version).is_none() {
        return None;
    }
    let first_url = entry.field_items("urls").first().and_then(Node::text);
    Some(Release {
        version: version.to_owned(),
        url: first_url.map(str::to_owned),
        digest: entry.field_text("digest").and_then(Digest::parse),
    })
}

fn has_valid_metadata(entry: &Node) -> bool {
    let has_valid_type = matches!(
        entry.field_text("type"),
        None | Some("application" | "library")
    );
    let has_null_maintainer = entry.field_items("maintainers").iter().any(Node::is_null);
    let has_valid_dependencies = entry
        .field_items("dependencies")
        .iter()
        .all(is_valid_dependency);
    has_valid_type && !has_null_maintainer && has_valid_dependencies
}

fn is_valid_name(name: &str) -> bool {
    !matches!(name, "." | "..") && !name.contains('/')
}

fn is_valid_dependency(dependency: &Node) -> bool {
    !dependency.is_null() && dependency.field_text("alias").is_none_or(is_valid_alias)
}

fn is_valid_alias(alias: &str) -> bool {
    alias
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX: &str = "\
---
apiVersion: v1
entries:
  first:
  - name: first
    version: 9.0.0
    notes: |
      app:
      - version: 8.0.0
  app:
  - {name: app, version: 1.10, urls: [a.tgz], digest: bad}
  # a remark
  - null
  - {name: app, version: latest}
  - {name: app, version: 3.0.0, type: plugin}
  - Name: app
    Version: 2.0.0
    keywords: x
  last: []
generated: now
";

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
        let json = concat!(
            r#"{"entries": {"x": 1, "app": [{"name": "app", "version": "1.10"}, "#,
            r#"{"name": "app", "version": "2.0.0"}]}}"#,
        );
        let anchored = concat!(
            "entries:\n",
            "  base:\n",
            "  - &b {name: app, version: '1.10'}\n",
            "  app:\n",
            "  - *b\n",
            "  - {<<: *b, version: 2.0.0}\n",
        );
        let utf16 = text::Encoding::Utf16 {
            big_endian: false,
            bom: true,
        };
        let crlf = INDEX.replace('\n', "\r\n");
        let broken_neighbour = INDEX.replace("9.0.0", "[\u{1}");
        for index in [INDEX, &crlf, json, anchored, &broken_neighbour] {
            assert_eq!(versions(index.as_bytes()), ["1.10", "2.0.0"]);
        }
        assert_eq!(versions(&utf16.encode(INDEX)), ["1.10", "2.0.0"]);
    }

    #[test]
    fn the_scan_gives_up_where_it_cannot_be_sure() {
        for index in [
            "entries: {app: []}\n",
            "entries:\n  app: []\nentries:\n  app: []\n",
            "entries:\n    first: []\n  app: []\n",
            "entries:\n  app: &anchor\n",
            "entries:\n  app: []\n---\n",
            "entries:\n  first: []\r  app: []\n",
            "  entries:\n    app: []\n",
        ] {
            let scanned = scan(index.as_bytes(), "app", &Limits::default());
            assert_eq!(scanned, None, "{index:?}");
        }
    }

    #[test]
    fn a_web_page_is_no_index() {
        let error = find(b"<html>hello</html>", "app", &Limits::default()).unwrap_err();
        assert!(error.to_string().contains("not a Helm repository"));
    }
}
