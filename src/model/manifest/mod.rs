//! `chartpatch.yaml`: read into a model that later steps need not check again, and edited in place.

pub(crate) mod edit;
mod wire;

use std::borrow::Cow;

pub(crate) use self::wire::schema;
use self::wire::{ChartWire, ManifestWire, PatchWire};
use crate::base::error::{Error, Result};
use crate::base::glob::{self, Rule};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::version::{Range, Version};
use crate::base::yaml::{self, Node};
use crate::base::{text, wording};
use crate::model::layout::Layout;
use crate::model::patch::Dest;
use crate::model::source::{ChartRequest, Source, SourceKind};

pub(crate) const MANIFEST: &str = "chartpatch.yaml";
pub(crate) const LOCK: &str = "chartpatch.lock";
/// The folder for staging and for an unfinished upgrade.
pub(crate) const STATE: &str = ".chartpatch";

const SHAPE: &str = "a manifest has a `charts` list, whose items have a `name` and one of `repo`, `archive`, `git` and `file`";

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub(crate) charts: Vec<Chart>,
    /// `None` asks for the default series.
    pub(crate) patches: Option<Vec<PatchRule>>,
    pub(crate) ignore: Vec<Rule>,
}

#[derive(Clone, Debug)]
pub(crate) struct Chart {
    pub(crate) request: ChartRequest,
    pub(crate) track: Option<Track>,
    pub(crate) layout: Layout,
    pub(crate) line: usize,
}

/// One item of the `patches` list.
#[derive(Clone, Debug)]
pub(crate) struct PatchRule {
    pub(crate) file: Rule,
    pub(crate) chart: Option<String>,
    pub(crate) strip: Option<usize>,
    pub(crate) line: usize,
}

/// The releases that an upgrade keeps to: a range, or else a glob over tags.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub(crate) text: String,
    test: Result<Range, globset::GlobMatcher>,
}

impl Track {
    pub(crate) fn parse(text: &str) -> Option<Track> {
        // `*-edge` would parse as a range too, but one that takes every release.
        let is_glob = text.starts_with('*') && text.len() > 1 && text != "*-0"
            || text.ends_with('*') && text.contains('-') && !text.contains(' ');
        let test = match Range::parse(text).filter(|_| !is_glob) {
            Some(range) => Ok(range),
            None => Err(glob::matcher(text)
                .ok()
                .filter(|_| text.contains(['*', '?', '[']))?),
        };
        Some(Track {
            text: text.to_owned(),
            test,
        })
    }

    /// Whether the release with this tag, which stands for `version`, is kept to.
    pub(crate) fn allows(&self, tag: &str, version: &Version) -> bool {
        match &self.test {
            Ok(range) => range.allows(version),
            Err(glob) => {
                glob.is_match(tag)
                    || glob.is_match(format!("v{tag}"))
                    || glob.is_match(tag.trim_start_matches('v'))
            }
        }
    }
}

impl Manifest {
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Manifest> {
        text::decode(bytes)
            .and_then(|text| Manifest::from_text(&text, limits))
            .map_err(|error| error.at(MANIFEST))
    }

    fn from_text(text: &str, limits: &Limits) -> Result<Manifest> {
        if let Some(error) = yaml::conflict_in(text) {
            return Err(error);
        }
        let mut documents = yaml::documents(text, usize::MAX, limits)?
            .into_iter()
            .filter(|document| !document.is_null());
        let root = documents
            .next()
            .ok_or_else(|| Error::invalid("the manifest is empty", SHAPE))?;
        if let Some(second) = documents.next() {
            return Err(Error::invalid(
                "a second YAML document starts here",
                "remove the `---` line before it",
            )
            .on_line(second.line));
        }
        let wire: ManifestWire = yaml::read(&root, SHAPE)?;
        let items = |key: &str| root.get(key).map_or(&[][..], Node::items);
        let mut charts: Vec<Chart> = Vec::new();
        for (wire, node) in wire.charts.into_iter().zip(items("charts")) {
            let chart = read_chart(wire, node)?;
            charts
                .iter()
                .try_for_each(|earlier| compatible(earlier, &chart))
                .map_err(|error| error.on_line(node.line))?;
            charts.push(chart);
        }
        let rules = |list: Vec<PatchWire>| {
            list.into_iter()
                .zip(items("patches"))
                .map(|(wire, node)| read_rule(wire, node, &charts))
                .collect()
        };
        Ok(Manifest {
            patches: wire.patches.map(rules).transpose()?,
            ignore: wire.ignore,
            charts,
        })
    }

    pub(crate) fn dests(&self) -> Vec<Dest> {
        self.charts
            .iter()
            .map(|chart| Dest {
                chart: chart.request.name.clone(),
                path: chart.layout.dest.clone(),
            })
            .collect()
    }

    pub(crate) fn ignores(&self, path: &str) -> bool {
        glob::any_covers(&self.ignore, path)
    }

    /// Whether `path` is in a dest, and not one of the user's own files.
    pub(crate) fn manages(&self, path: &TreePath) -> bool {
        self.charts
            .iter()
            .any(|chart| path.is_within(&chart.layout.dest))
            && !self.ignores(path.as_str())
    }
}

/// Why `dest` cannot be given to a chart, if it cannot.
pub(crate) fn forbidden_dest(dest: &TreePath) -> Option<String> {
    let is_ours = |name: &str| {
        [MANIFEST, LOCK, "patches"]
            .iter()
            .any(|ours| name.eq_ignore_ascii_case(ours))
    };
    let first = dest.folders().next().unwrap_or(dest.as_str());
    (is_ours(first) || is_state(dest.as_str()))
        .then(|| format!("the dest `{dest}` is a place that chartpatch needs for its own files"))
}

/// Whether `path`, from the package, lies in a folder where chartpatch keeps work in progress.
pub(crate) fn is_state(path: &str) -> bool {
    path.strip_prefix("charts/")
        .unwrap_or(path)
        .split('/')
        .next()
        .is_some_and(|top| top.eq_ignore_ascii_case(STATE))
}

fn read_chart(wire: ChartWire, node: &Node) -> Result<Chart> {
    let refuse = |key: &str, message: Cow<'_, str>, hint: &str| {
        Error::invalid(format!("{}: {message}", wire.name), hint)
            .on_line(node.get(key).unwrap_or(node).line)
    };
    if wire.name.contains(['/', '\\']) || TreePath::parse(&wire.name).is_err() {
        return Err(refuse(
            "name",
            "this is no chart name".into(),
            "give the bare name, and the repository's URL as `repo`",
        ));
    }
    let source = Source::from_keys(|kind| wire.address(kind)).ok_or_else(|| {
        refuse(
            "",
            "a chart needs exactly one of `repo`, `archive`, `git` and `file`".into(),
            "give one, as in `repo: https://charts.example.com`",
        )
    })?;
    let kind = source.kind();
    for (key, given, allowed) in [
        ("ref", wire.git_ref.is_some(), kind == SourceKind::Git),
        ("keyring", wire.keyring.is_some(), kind == SourceKind::Repo),
        ("digest", wire.digest.is_some(), kind != SourceKind::Git),
        ("path", wire.path.is_some(), kind != SourceKind::File),
        ("only", !wire.only.is_empty(), kind != SourceKind::File),
        ("remove", !wire.remove.is_empty(), kind != SourceKind::File),
    ] {
        if given && !allowed {
            return Err(refuse(
                key,
                format!("`{key}` does not go with `{}`", kind.key()).into(),
                "remove the key",
            ));
        }
    }
    let version = wire
        .version
        .as_deref()
        .map(str::trim)
        .filter(|version| !version.is_empty());
    match version {
        Some(_) if wire.git_ref.is_some() => {
            return Err(refuse(
                "ref",
                "`ref` and `version` exclude each other".into(),
                "keep `version` for a tag, or `ref` for a branch or commit",
            ));
        }
        None if source.address().contains("{version}") => {
            return Err(refuse(
                kind.key(),
                "nothing fills `{version}`".into(),
                "add a `version`",
            ));
        }
        Some(text)
            if kind == SourceKind::Repo
                && Range::parse(text).is_none()
                && !(matches!(source, crate::model::source::Source::Registry(_))
                    && is_oci_tag(text)) =>
        {
            let hint = "write a version such as \"1.2.3\" or a range such as \"^1.2\"; leave it out for the newest release";
            return Err(refuse(
                "version",
                format!("`{text}` is neither a version nor a Helm range").into(),
                hint,
            ));
        }
        _ => {}
    }
    let bad_track = |text: &str| {
        refuse(
            "track",
            format!("`{text}` is neither a range nor a glob").into(),
            "write it as in \"1.15\" or \"*-edge\"",
        )
    };
    let track = wire
        .track
        .as_deref()
        .map(|text| Track::parse(text).ok_or_else(|| bad_track(text)))
        .transpose()?;
    let read_path = |key: &str, text: &str| {
        TreePath::parse(text).map_err(|why| {
            refuse(
                key,
                why.into(),
                "give a relative path that stays below its folder",
            )
        })
    };
    let path = wire
        .path
        .as_deref()
        .filter(|path| !matches!(*path, "" | "." | "./"))
        .map(|path| read_path("path", path))
        .transpose()?;
    let dest = read_path(
        "dest",
        &wire
            .dest
            .clone()
            .unwrap_or_else(|| format!("charts/{}", wire.name)),
    )?;
    if let Some(why) = forbidden_dest(&dest) {
        return Err(refuse("dest", why.into(), "choose another `dest`"));
    }
    let request = ChartRequest {
        git_ref: wire.git_ref,
        digest: wire.digest,
        keyring: wire.keyring,
        ..ChartRequest::new(&wire.name, source, version)
    };
    Ok(Chart {
        request,
        track,
        layout: Layout {
            path,
            only: wire.only,
            remove: wire.remove,
            dest,
            is_file: kind == SourceKind::File,
        },
        line: node.line,
    })
}

fn is_oci_tag(text: &str) -> bool {
    text.len() <= 128
        && !text.starts_with(['.', '-'])
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-+".contains(c))
}

fn compatible(earlier: &Chart, chart: &Chart) -> Result<()> {
    let (a, b, line) = (&earlier.layout, &chart.layout, earlier.line);
    if a.dest == b.dest {
        return Err(Error::invalid(
            format!("the chart on line {line} has the dest `{}` too", a.dest),
            "give one of them another `dest`",
        ));
    }
    if a.is_file && b.dest.is_within(&a.dest) || b.is_file && a.dest.is_within(&b.dest) {
        return Err(Error::invalid(
            format!(
                "one of the dests `{}` and `{}` lies inside a file",
                a.dest, b.dest
            ),
            "give one of them another `dest`",
        ));
    }
    Ok(())
}

fn read_rule(PatchWire(wire): PatchWire, node: &Node, charts: &[Chart]) -> Result<PatchRule> {
    let names = || charts.iter().map(|chart| chart.request.name.as_str());
    if let Some(chart) = wire
        .chart
        .as_deref()
        .filter(|chart| !names().any(|name| name == *chart))
    {
        let hint = format!("the charts here are {}", wording::list_some(names(), 10));
        return Err(Error::invalid(
            format!("`chart: {chart}` names no chart of this manifest"),
            hint,
        )
        .on_line(node.line));
    }
    Ok(PatchRule {
        file: wire.file,
        chart: wire.chart,
        strip: wire.strip.map(|strip| strip.min(4096) as usize),
        line: node.line,
    })
}

#[cfg(test)]
mod tests;
