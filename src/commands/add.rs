//! `add`: vendors a chart at an exact version, starting a manifest if there is none.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Hint, Run, hint};
use crate::base::limits::Limit;
use crate::base::outcome::Outcome;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Files};
use crate::base::{address, wording};
use crate::commands::import::recipe::tags;
use crate::commands::update::{self, Updated};
use crate::commands::upgrade;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::FetchRequest;
use crate::effects::transaction::PackageGuard;
use crate::effects::workspace::Package;
use crate::engine::inputs::{Conflicted, Inputs};
use crate::engine::{Context, Diagnostics, helmignore, write};
use crate::model::chart::{archive, reference};
use crate::model::layout::Layout;
use crate::model::manifest::edit::{Editor, Item};
use crate::model::manifest::{Chart, MANIFEST, Manifest, Track};
use crate::model::source::{ChartRequest, Source, SourceKind};

pub(crate) struct AddOptions {
    pub(crate) source: String,
    pub(crate) repo: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) git_ref: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) dest: Option<String>,
}

/// The package is the current folder, even inside another package.
pub(crate) fn add(cx: &Context, options: &AddOptions) -> Result<Vec<Outcome<Updated>>> {
    let (workspace, dir) = cx.locate(Path::new("."))?;
    let package = Package { workspace, dir };
    if crate::engine::select::is_vendored(&package, &At::Disk) {
        return Err(Error::invalid(
            "the current folder is part of a vendored chart",
            "run it in the package's own folder",
        ));
    }
    Ok(vec![cx.one(&package, false, |diagnostics| {
        vendor(cx, &package, options, diagnostics)
    })])
}

fn vendor(
    cx: &Context,
    package: &Package,
    options: &AddOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Updated> {
    let guard = PackageGuard::for_writing(package)?;
    upgrade::require_no_upgrade(package, &guard)?;
    let (snapshot, file) = (Snapshot::new(package, At::Disk)?, TreePath::fixed(MANIFEST));
    let old = snapshot.file(&file, Limit::Patch)?;
    let known = old
        .as_ref()
        .map(|old| Manifest::parse(old.bytes(), snapshot.limits()))
        .transpose()?
        .map(|manifest| manifest.charts)
        .unwrap_or_default();
    let chart = resolve(cx, &snapshot, options)?;
    if let Some(other) = known
        .iter()
        .find(|other| other.layout.dest == chart.layout.dest)
    {
        let hint = hint!(
            "move it to another version with {}, or give the new one another place with `--dest`",
            Run::Upgrade
        );
        return Err(Error::invalid(
            format!(
                "`{}` is already vendored at `{}`",
                other.request.name, other.layout.dest
            ),
            hint,
        )
        .at_line(MANIFEST, other.line));
    }
    let mut editor = Editor::new(
        old.as_ref().map_or(&[], |old| old.bytes()),
        snapshot.limits(),
    )?;
    editor.push("charts", &Item::chart(&chart))?;
    let (bytes, manifest) = editor.finish()?;
    let (mut plan, charts) = update::prepare(cx, &snapshot, Inputs::with_manifest(&snapshot, manifest, Conflicted::Reconcile)?, false, diagnostics).map_err(|error| {
        let in_the_way = error.code() == Code::HandEdit && error.finding().path().is_some_and(|path| path::is_within(path, chart.layout.dest.as_str()));
        if !in_the_way {
            return error;
        }
        diagnostics.findings.clear();
        let hint = hint!("give the vendored one's `--version`, or another `--dest`; to keep its edits, write the manifest by hand and run {}", Run::PatchNew.arg("NAME"));
        Error::new(Code::HandEdit, format!("something else than this release is already at `{}`", chart.layout.dest), hint).at(error.finding().path().unwrap_or_default())
    })?;
    let has_token = chart.request.source.shown() != chart.request.source.address();
    diagnostics.notes.extend(
        has_token
            .then(|| {
                format!("the URL in {MANIFEST} seems to hold a token; think before you commit it")
            })
            .map(Hint::from),
    );
    plan.put_text(&file, old.as_ref(), &bytes);
    helmignore::plan(&mut plan, &snapshot)?;
    Ok(Updated {
        charts,
        written: write::commit(package, &guard, &plan, false)?,
    })
}

fn read_source(cx: &Context, options: &AddOptions) -> Result<ChartRequest> {
    let (text, version) = (options.source.as_str(), options.version.as_deref());
    let bare = text.split('?').next().unwrap_or(text).trim_end_matches('/');
    let is_archive = [".tgz", ".tar.gz", ".zip", ".tar"]
        .iter()
        .any(|ending| bare.ends_with(ending))
        || crate::model::chart::git_host::GitHostUrl::of(text)
            .is_some_and(|forge| forge.is_snapshot);
    let is_git = match address::scheme(text) {
        _ if options.repo.is_some() || is_archive => false,
        Some("oci") => false,
        Some(_) => true,
        None => bare.ends_with(".git") || text.contains(':'),
    };
    if is_git {
        let source = Source::new(SourceKind::Git, text.strip_prefix("git+").unwrap_or(text));
        return Ok(ChartRequest {
            git_ref: options.git_ref.clone(),
            ..ChartRequest::new("", source, version)
        });
    }
    if options.git_ref.is_some() {
        return Err(Error::invalid(
            "`--ref` is for a git URL",
            "use `--version`",
        ));
    }
    if is_archive && options.repo.is_none() {
        let (url, spelled) = if text.contains("{version}") {
            (text.to_owned(), None)
        } else {
            tags::template(text)
        };
        return Ok(ChartRequest::new(
            "",
            Source::new(SourceKind::Archive, &url),
            version.or(spelled.as_deref()),
        ));
    }
    reference::of_helm(text, options.repo.as_deref(), version, &|name| {
        cx.sources.alias(name)
    })
}

/// The manifest's entry for the request, with its version, name and folder found out.
fn resolve(cx: &Context, snapshot: &Snapshot, options: &AddOptions) -> Result<Chart> {
    let parse = |flag: &str, text: &str| {
        TreePath::parse(text)
            .map_err(|why| Error::invalid(format!("`{flag}`: {why}"), "give a relative path"))
    };
    let (asked, given_path) = (
        read_source(cx, options)?,
        options
            .path
            .as_deref()
            .filter(|path| *path != ".")
            .map(|path| parse("--path", path))
            .transpose()?,
    );
    if asked.version.is_none() && asked.source.address().contains("{version}") {
        return Err(Error::invalid(
            "nothing fills `{version}`",
            "add `--version`",
        ));
    }
    let fetched = cx.require(FetchRequest { request: &asked, locked: None, path: given_path.as_ref(), fetch_mode: cx.fetch_mode(), local: snapshot }).map_err(|error| match asked.source.kind() {
        SourceKind::Git if error.code() == Code::Unavailable && asked.git_ref.is_none() && asked.version.is_none() => {
            error.with_hint(hint!("for a git repository without release tags, add `--ref BRANCH`; for a Helm repository, run {}", Run::Add.arg("CHART").arg("--repo").arg("URL")))
        }
        _ => error,
    })?;
    let found = if options.path.is_some() {
        None
    } else {
        only_chart(&fetched.files)?
    };
    let chart_yaml = fetched
        .files
        .get(path::join(found.as_ref().map_or("", TreePath::as_str), "Chart.yaml").as_str());
    let own_name =
        chart_yaml.and_then(|file| archive::identity(file.bytes(), snapshot.limits()).name);
    let name = match (&options.name, asked.source.kind()) {
        (Some(_), SourceKind::Repo) => {
            return Err(Error::invalid(
                "a repository's chart keeps its own name",
                "choose its folder with `--dest`",
            ));
        }
        (_, SourceKind::Repo) => asked.name.clone(),
        (given, _) => given.clone().or(own_name).ok_or_else(|| {
            Error::invalid(
                "there is no Chart.yaml to take a name from",
                "give `--name`, and `--path` for the folder that you want",
            )
        })?,
    };
    let dest = parse(
        "--dest",
        &options
            .dest
            .clone()
            .unwrap_or_else(|| format!("charts/{name}")),
    )?;
    // A range that the user typed is what later upgrades should keep to.
    let range = asked
        .version
        .as_deref()
        .filter(|range| !asked.is_exact() && Some(*range) != fetched.pin.version.as_deref());
    let track = range
        .and_then(crate::base::version::split_prefix)
        .and_then(|(_, range)| Track::parse(range));
    // The manifest is committed, so a login that was typed stays out of it.
    let source = asked
        .source
        .with_address(&address::without_login(asked.source.address()));
    let request = ChartRequest {
        name,
        source,
        version: fetched.pin.version,
        ..asked
    };
    Ok(Chart {
        request,
        track,
        layout: Layout {
            path: given_path.or(found),
            ..Layout::at(dest)
        },
        line: 1,
    })
}

/// The folder of the one chart among `files`, subcharts aside; `None` for the top, or if there is none.
fn only_chart(files: &Files) -> Result<Option<TreePath>> {
    let outermost = tree::outermost_charts(files);
    match outermost[..] {
        [] => Ok(None),
        [folder] => Ok(TreePath::parse(folder).ok()),
        _ => Err(Error::invalid(
            format!(
                "there are several charts: {}",
                wording::list_some(&outermost, 10)
            ),
            "choose one with `--path`",
        )),
    }
}
