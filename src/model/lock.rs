//! `chartpatch.lock`: the pins, the upstream listings, and a record of what `update` last wrote.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

use crate::base::digest::{self, Digest};
use crate::base::error::{Error, Result};
use crate::base::file::FileHash;
use crate::base::glob::Rule;
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::{self, HashTree};
use crate::base::{text, yaml};
use crate::model::layout::{self, Layout};
use crate::model::manifest::{self, Chart, LOCK, Manifest};
use crate::model::source::{ChartRequest, Pin, Source, SourceKind};

const FORMAT: u64 = 1;
fn restore_hint() -> Hint {
    hint!("restore it from git, or delete it and run {}", Run::Update)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Lock {
    pub(crate) charts: Vec<LockedChart>,
    pub(crate) patches: Vec<PatchNote>,
    /// How the written tree differs from the listings, placed as they were then. `None` is no file.
    changed: BTreeMap<TreePath, Option<FileHash>>,
}

#[derive(Clone, Debug)]
pub(crate) struct LockedChart {
    pub(crate) name: String,
    /// Without secrets.
    pub(crate) source: Source,
    pub(crate) git_ref: Option<String>,
    pub(crate) pin: Pin,
    pub(crate) layout: Layout,
    /// Every upstream file below `path`.
    pub(crate) files: HashTree,
}

/// A patch as `update` last saw it. These are hints: no verdict rests on them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PatchNote {
    pub(crate) file: TreePath,
    pub(crate) digest: Digest,
    /// How far each hunk landed from its stated line; empty if all landed there.
    pub(crate) offsets: Vec<i64>,
}

impl LockedChart {
    pub(crate) fn new(chart: &Chart, pin: Pin, files: HashTree) -> LockedChart {
        let request = &chart.request;
        let source = request.source.redacted();
        LockedChart {
            name: request.name.clone(),
            source,
            git_ref: request.git_ref.clone(),
            pin,
            layout: chart.layout.clone(),
            files,
        }
    }

    pub(crate) fn has_source_of(&self, request: &ChartRequest) -> bool {
        (self.source.kind(), self.source.address())
            == (request.source.kind(), &request.source.shown())
            && (self.source.kind() != SourceKind::Repo || self.name == request.name)
    }

    /// Why this pin is no answer to `origin`, if it is none.
    pub(crate) fn mismatch(&self, request: &ChartRequest) -> Option<String> {
        let other = |what: &str, locked: Option<&str>, wanted: Option<&str>| {
            Some(format!(
                "the lock has {what} {}, but the manifest asks for {}",
                locked.unwrap_or("none"),
                wanted.unwrap_or("none")
            ))
        };
        let (pin, fixed_commit) = (
            &self.pin,
            request
                .git_ref
                .as_deref()
                .filter(|name| digest::is_commit(name)),
        );
        if !self.has_source_of(request) {
            other(
                &format!("`{}` from", self.name),
                Some(self.source.address()),
                Some(&format!(
                    "`{}` from {}",
                    request.name,
                    request.source.shown()
                )),
            )
        } else if self.git_ref != request.git_ref {
            other(
                "the ref",
                self.git_ref.as_deref(),
                request.git_ref.as_deref(),
            )
        } else if fixed_commit.is_some_and(|commit| !commit.eq_ignore_ascii_case(&pin.id())) {
            other("the commit", pin.commit.as_deref(), fixed_commit)
        } else if !request.allows(pin.version.as_deref()) {
            other(
                "version",
                pin.version.as_deref(),
                request.version.as_deref(),
            )
        } else if request.digest.is_some() && request.digest != pin.digest {
            other(
                "the digest",
                Some(&pin.id()),
                request.digest.map(|digest| digest.to_string()).as_deref(),
            )
        } else {
            None
        }
    }

    /// The request that this pin answers. A login in `current`'s address is kept, as the lock has none.
    pub(crate) fn request(&self, current: &ChartRequest) -> ChartRequest {
        let source = if self.has_source_of(current) {
            current.source.clone()
        } else {
            self.source.clone()
        };
        ChartRequest {
            git_ref: self.git_ref.clone(),
            ..ChartRequest::new(&self.name, source, self.pin.version.as_deref())
        }
    }
}

impl Lock {
    pub(crate) fn new(
        mut charts: Vec<LockedChart>,
        patches: Vec<PatchNote>,
        written: &HashTree,
    ) -> Lock {
        charts.sort_by(|a, b| a.layout.dest.cmp(&b.layout.dest));
        let placed = layout::place(charts.iter().map(|chart| (&chart.layout, &chart.files)));
        let changed = tree::differing(&placed, written)
            .into_iter()
            .map(|path| (path.clone(), written.get(&path).copied()))
            .collect();
        Lock {
            charts,
            patches,
            changed,
        }
    }

    /// What `update` last wrote.
    pub(crate) fn written(&self) -> HashTree {
        let mut written = layout::place(
            self.charts
                .iter()
                .map(|chart| (&chart.layout, &chart.files)),
        );
        self.changed
            .iter()
            .for_each(|(path, hash)| tree::set(&mut written, path, *hash));
        written
    }

    /// The entry that pins `chart`. Charts that move together get the same pin.
    pub(crate) fn pin_for(&self, manifest: &Manifest, chart: &Chart) -> Option<&LockedChart> {
        let group = || {
            manifest
                .charts
                .iter()
                .filter(|other| other.request.moves_with(&chart.request))
        };
        let fitting = || {
            self.charts
                .iter()
                .filter(|locked| locked.mismatch(&chart.request).is_none())
        };
        let leader = fitting()
            .find(|locked| group().any(|member| member.layout.dest == locked.layout.dest))
            .or_else(|| {
                // An entry that another chart has by its dest is that chart's, unless the two could not differ.
                fitting().find(|locked| {
                    chart.request.is_exact()
                        || !manifest
                            .charts
                            .iter()
                            .any(|other| other.layout.dest == locked.layout.dest)
                })
            })?;
        let listed = fitting()
            .filter(|locked| locked.pin == leader.pin && locked.layout.path == chart.layout.path);
        Some(
            listed
                .max_by_key(|locked| locked.layout.dest == chart.layout.dest)
                .unwrap_or(leader),
        )
    }

    /// The entry that `chart` had before the manifest changed.
    pub(crate) fn predecessor(&self, chart: &Chart) -> Option<&LockedChart> {
        let same_dest = self
            .charts
            .iter()
            .find(|locked| locked.layout.dest == chart.layout.dest);
        same_dest.or_else(|| {
            self.charts.iter().find(|locked| {
                locked.name == chart.request.name && locked.has_source_of(&chart.request)
            })
        })
    }

    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Lock> {
        if let Some(line) = text::merge_marker(bytes) {
            return Err(Error::invalid(
                "a merge left conflict markers in the lock",
                hint!("run {}, which repairs it", Run::Update),
            )
            .at_line(LOCK, line));
        }
        text::decode(bytes)
            .and_then(|text| read(&text, limits))
            .map_err(|error| error.at(LOCK))
    }

    /// Reads both sides of a lock with merge markers. Gives the lock that has the pins on which they do
    /// not disagree, and the sides themselves, each of which is a record of what was written.
    pub(crate) fn reconcile(bytes: &[u8], limits: &Limits) -> Result<(Lock, Vec<Lock>)> {
        let (mut ours, mut theirs, mut part) = (Vec::new(), Vec::new(), b'>');
        for line in text::lines(bytes) {
            match line {
                [mark @ (b'<' | b'|' | b'=' | b'>'), ..] if line.starts_with(&[*mark; 7]) => {
                    part = *mark
                }
                _ if part == b'<' => ours.extend(line),
                _ if part == b'=' => theirs.extend(line),
                _ if part == b'>' => [&mut ours, &mut theirs]
                    .into_iter()
                    .for_each(|side| side.extend(line)),
                _ => {}
            }
        }
        let parse = |side: &[u8]| {
            let hint = hint!(
                "take one side with `git checkout --ours chartpatch.lock`, then run {}",
                Run::Update
            );
            Lock::parse(side, limits).map_err(|error| error.without_line().with_hint(hint))
        };
        let (mut ours, mut theirs) = (parse(&ours)?, parse(&theirs)?);
        let sides = vec![ours.clone(), theirs.clone()];
        let rival = |side: &Lock, chart: &LockedChart| {
            side.charts
                .iter()
                .find(|other| other.layout.dest == chart.layout.dest)
                .map(|other| other.pin.clone())
        };
        ours.charts
            .retain(|chart| rival(&sides[1], chart).is_none_or(|pin| pin == chart.pin));
        theirs
            .charts
            .retain(|chart| rival(&sides[0], chart).is_none());
        ours.charts.append(&mut theirs.charts);
        Ok((ours, sides))
    }

    pub(crate) fn to_text(&self) -> String {
        let mut out = format!(
            "# Written by chartpatch. Commit it, and leave it to `chartpatch update`.\nformat: {FORMAT}\ncharts:\n"
        );
        let mut put = |lead: &str, key: &str, value: &str| {
            _ = writeln!(
                out,
                "{lead}{key}:{}{value}",
                if value.is_empty() { "" } else { " " }
            )
        };
        for LockedChart {
            name,
            source,
            git_ref,
            pin,
            layout,
            files,
        } in &self.charts
        {
            put("  - ", "name", &yaml::scalar(name));
            let list = |rules: &[Rule]| (!rules.is_empty()).then(|| yaml::inline_list(rules));
            let fields = [
                (source.kind().key(), Some(yaml::scalar(source.address()))),
                ("ref", git_ref.as_deref().map(yaml::scalar)),
                (
                    "path",
                    layout.path.as_ref().map(|path| yaml::scalar(path.as_str())),
                ),
                ("only", list(&layout.only)),
                ("remove", list(&layout.remove)),
                ("dest", Some(yaml::scalar(layout.dest.as_str()))),
                ("version", pin.version.as_deref().map(yaml::quoted)),
                ("url", Some(yaml::scalar(&pin.url))),
                ("digest", pin.digest.map(|digest| digest.to_string())),
                ("commit", pin.commit.as_deref().map(yaml::quoted)),
                ("files", Some(String::new())),
            ];
            fields
                .iter()
                .filter_map(|(key, value)| Some((key, value.as_ref()?)))
                .for_each(|(key, value)| put("    ", key, value));
            files.iter().for_each(|(path, hash)| {
                put("      ", &yaml::scalar(path.as_str()), &hash.to_string())
            });
        }
        for (index, note) in self.patches.iter().enumerate() {
            if index == 0 {
                put("", "patches", "");
            }
            let offsets = note
                .offsets
                .iter()
                .map(i64::to_string)
                .collect::<Vec<_>>()
                .join(", ");
            let offsets = if offsets.is_empty() {
                offsets
            } else {
                format!(", offsets: [{offsets}]")
            };
            put(
                "  - {",
                "file",
                &format!(
                    "{}, digest: {}{offsets}}}",
                    yaml::scalar(note.file.as_str()),
                    note.digest.hex()
                ),
            );
        }
        for (index, (path, hash)) in self.changed.iter().enumerate() {
            if index == 0 {
                put("", "written", "");
            }
            put(
                "  ",
                &yaml::scalar(path.as_str()),
                &hash.map_or("null".into(), |hash| hash.to_string()),
            );
        }
        out
    }
}

/// Unknown keys pass, so that a later release can add some without a new format.
#[derive(Deserialize)]
struct LockWire {
    charts: Vec<LockedWire>,
    #[serde(default)]
    patches: Vec<NoteWire>,
    #[serde(default)]
    written: BTreeMap<TreePath, Option<FileHash>>,
}

#[derive(Deserialize)]
struct LockedWire {
    name: String,
    #[serde(rename = "ref")]
    git_ref: Option<String>,
    path: Option<TreePath>,
    #[serde(default)]
    only: Vec<Rule>,
    #[serde(default)]
    remove: Vec<Rule>,
    dest: TreePath,
    version: Option<String>,
    url: String,
    digest: Option<Digest>,
    commit: Option<String>,
    files: HashTree,
}

#[derive(Deserialize)]
struct NoteWire {
    file: TreePath,
    digest: Digest,
    #[serde(default)]
    offsets: Vec<String>,
}

fn read(text: &str, limits: &Limits) -> Result<Lock> {
    let root = yaml::parse(text, limits).map_err(|error| error.with_hint(restore_hint()))?;
    match root
        .field_text("format")
        .and_then(|format| format.parse::<u64>().ok())
    {
        Some(FORMAT) => {}
        Some(later @ 2..) => {
            return Err(Error::invalid(
                format!("the lock has format {later}, and this release reads format {FORMAT}"),
                "install a newer chartpatch",
            ));
        }
        _ => {
            return Err(Error::invalid(
                "this is no chartpatch lock: it has no `format`",
                restore_hint(),
            ));
        }
    }
    let wire: LockWire = yaml::read(&root, restore_hint())?;
    let chart = |(wire, node): (LockedWire, &yaml::Node)| {
        let refuse = |message: String| Error::invalid(message, restore_hint()).on_line(node.line);
        let source = Source::from_keys(|kind| node.get(kind.key())?.text())
            .ok_or_else(|| refuse("the entry needs exactly one source".into()))?;
        if let Some(why) = manifest::forbidden_dest(&wire.dest) {
            return Err(refuse(why));
        }
        let pinned = match source.kind() {
            SourceKind::Git => {
                wire.commit.as_deref().is_some_and(digest::is_commit)
                    && wire.version.is_some() != wire.git_ref.is_some()
            }
            kind => {
                wire.digest.is_some()
                    && wire.commit.is_none()
                    && (kind != SourceKind::Repo || wire.version.is_some())
            }
        };
        if !pinned || wire.files.is_empty() {
            return Err(refuse(
                "the entry lacks its version, digest, commit or files".into(),
            ));
        }
        let layout = Layout {
            path: wire.path,
            only: wire.only,
            remove: wire.remove,
            dest: wire.dest,
            is_file: source.kind() == SourceKind::File,
        };
        let pin = Pin {
            version: wire.version,
            url: wire.url,
            digest: wire.digest,
            commit: wire.commit,
        };
        Ok(LockedChart {
            name: wire.name,
            source,
            git_ref: wire.git_ref,
            pin,
            layout,
            files: wire.files,
        })
    };
    let note = |wire: NoteWire| {
        let offsets = wire
            .offsets
            .iter()
            .map(|offset| offset.parse::<i32>().map_or(0, i64::from))
            .collect();
        PatchNote {
            file: wire.file,
            digest: wire.digest,
            offsets,
        }
    };
    Ok(Lock {
        charts: wire
            .charts
            .into_iter()
            .zip(root.field_items("charts"))
            .map(chart)
            .collect::<Result<_>>()?,
        patches: wire.patches.into_iter().map(note).collect(),
        changed: wire.written,
    })
}
