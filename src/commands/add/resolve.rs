//! From what the user typed to a manifest's entry, with its version, name and folder found out.

use super::copy;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Files};
use crate::base::{address, version, wording};
use crate::commands::import::OnDrift;
use crate::commands::import::recipe::tags;
use crate::effects::auth;
use crate::effects::snapshot::{PackedDest, Snapshot};
use crate::effects::source::{DISTRUST_HINT, Extent, FetchRequest};
use crate::engine::context::Context;
use crate::engine::{helm_files, upstream};
use crate::model::chart::git_host::GitHostUrl;
use crate::model::chart::{archive, reference, subcharts};
use crate::model::dependency::{self, ChartInfo, Repository};
use crate::model::layout::{Layout, Shape, Subcharts};
use crate::model::manifest::{self, Chart, Track};
use crate::model::source::{ChartRequest, Source, SourceKind};

const ARCHIVE_ENDINGS: [&str; 7] = [".tgz", ".gz", ".zip", ".tar", ".xz", ".bz2", ".zst"];

const FILE_ENDINGS: [&str; 6] = [".yaml", ".yml", ".json", ".tpl", ".txt", ".md"];

pub(crate) struct AddOptions {
    pub(crate) source: String,
    pub(crate) repo: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) git_ref: Option<String>,
    pub(crate) digest: Option<Digest>,
    pub(crate) path: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) dest: Option<String>,
    pub(crate) shape: Shape,
    /// What to do with a copy at the dest that is not the release.
    pub(crate) on_existing: OnDrift,
}

/// What the `SOURCE` argument looks like.
#[derive(PartialEq)]
enum SourceArgument {
    /// What `helm pull` takes.
    HelmReference,
    Archive,
    File,
    Git,
}

pub(super) fn chart(cx: &Context, snapshot: &Snapshot, options: &AddOptions) -> Result<Chart> {
    let mut asked = request(cx, options)?;
    if options.digest.is_some() && asked.source.has_git_refs() {
        let hint = "name a commit with `--ref`";
        return Err(Error::invalid("`--digest` is not for a git URL", hint));
    }
    asked.digest = options.digest.or(asked.digest);
    let is_capture = options.on_existing == OnDrift::Capture;
    if asked.version.is_none() && asked.source.serves_packaged_charts() && !is_capture {
        asked.version = declared_version(snapshot, &asked, options.dest.as_deref());
    }
    let given_path = match options.path.as_deref() {
        None | Some(".") => None,
        Some(path) => Some(parse_flag("--path", path)?),
    };
    if asked.version.is_none() && asked.source.address().contains("{version}") {
        return Err(Error::invalid(
            "the URL contains `{version}`, but no version is given",
            "add `--version`",
        ));
    }
    let fetch = |request: &ChartRequest| {
        let fetch = FetchRequest {
            chart: request,
            locked: None,
            path: given_path.as_ref(),
            extent: Extent::Folder,
            fetch_mode: cx.fetch_mode(),
            local: snapshot,
        };
        upstream::require_release(cx, fetch)
    };
    let mut fetched = fetch(&asked);
    // For a copy, this release only shows what the chart is called and where it lies.
    if fetched.is_err() && is_capture && is_bare_git_url(&asked) {
        fetched = fetch(&ChartRequest {
            git_ref: Some("HEAD".to_owned()),
            ..asked.clone()
        });
    }
    let fetched = fetched.map_err(|error| explain(error, &asked, options))?;
    if asked.source.is_single_file() {
        return plain_file(asked, options);
    }

    let found_path = match options.path {
        Some(_) => None,
        None => only_chart(
            &fetched.files,
            &names_of_copy(snapshot, options),
            snapshot.limits(),
        )?,
    };
    let own_name = name_in(&fetched.files, found_path.as_ref(), snapshot.limits());
    let name = choose_name(&asked, options.name.clone(), own_name)?;
    let dest = options
        .dest
        .clone()
        .unwrap_or_else(|| manifest::default_dest(&name));
    let version = fetched.pin.version;
    // The manifest is committed, so a login that was typed stays out of it.
    let source = asked
        .source
        .with_address(&address::without_login(asked.source.address()));
    let dest = parse_flag("--dest", &dest)?;
    let files = archive::subtree(fetched.files, found_path.as_ref());
    let needs_subcharts = source.serves_source_code() && lacks_subcharts(&files, snapshot.limits());
    let layout = Layout {
        path: given_path.or(found_path),
        shape: shape_at(snapshot, &dest, options.shape)?,
        subcharts: Subcharts::of(Some(needs_subcharts)),
        ..Layout::at(dest)
    };
    let track = typed_range(&asked, version.as_deref());
    let request = ChartRequest {
        name,
        source,
        version,
        ..asked
    };
    Ok(Chart {
        track,
        ..Chart::new(request, layout)
    })
}

/// It goes into the current folder, under the name that it has in its URL.
fn plain_file(asked: ChartRequest, options: &AddOptions) -> Result<Chart> {
    if options.path.is_some() || options.shape == Shape::Packed {
        return Err(Error::invalid(
            "`--path` and `--packed` are not for a plain file",
            "choose its place with `--dest`",
        ));
    }
    let address = address::without_login(asked.source.address()).into_owned();
    let file = path::name(address.split('?').next().unwrap_or_default()).replace("-{version}", "");
    let dest = parse_flag("--dest", options.dest.as_deref().unwrap_or(&file))?;
    let stem = dest
        .name()
        .rsplit_once('.')
        .map_or(dest.name(), |(stem, _)| stem);
    let request = ChartRequest {
        name: options.name.clone().unwrap_or_else(|| stem.to_owned()),
        source: asked.source.with_address(&address),
        ..asked
    };
    Ok(Chart::new(
        request,
        Layout {
            shape: Shape::File,
            ..Layout::at(dest)
        },
    ))
}

/// What the copy that is to be captured may be called upstream.
fn names_of_copy(snapshot: &Snapshot, options: &AddOptions) -> Vec<String> {
    let dest = options
        .dest
        .as_deref()
        .filter(|_| options.on_existing == OnDrift::Capture);
    let Some(Ok(dest)) = dest.map(TreePath::parse) else {
        return Vec::new();
    };
    copy::name_at(snapshot, &dest)
        .into_iter()
        .chain([dest.name().to_owned()])
        .collect()
}

/// The version or range that the parent of `dest` declares for the chart, under the dest's name if
/// it has that as an alias.
fn declared_version(
    snapshot: &Snapshot,
    asked: &ChartRequest,
    dest: Option<&str>,
) -> Option<String> {
    let dest = dest.map_or_else(|| manifest::default_dest(&asked.name), str::to_owned);
    let parent = dependency::parent_of(&dest)?;
    let files = tree::from_files(&helm_files::read(snapshot, parent).ok()?);
    let info = ChartInfo::read(&files, parent, snapshot.limits()).ok()??;
    let items = info.declared.items.iter().enumerate();
    let namesakes = items.filter(|(_, item)| item.name == asked.name);
    let (index, item) = namesakes.min_by_key(|(_, item)| item.label() != path::name(&dest))?;
    info.pinned_version(index)
        .map(str::to_owned)
        .or(item.version.clone())
}

/// Whether the chart of `files` lacks a dependency that could be fetched.
fn lacks_subcharts(files: &Files, limits: &Limits) -> bool {
    let tree = tree::from_files(files);
    let Ok(Some(info)) = ChartInfo::read(&tree, "", limits) else {
        return false;
    };
    let held = subcharts::held_by(&tree, "", limits);
    info.declared.items.iter().any(|declared| {
        held.namesake(declared).is_none() && declared.repository() != Repository::None
    })
}

/// A chart that is there as an archive already stays one.
fn shape_at(snapshot: &Snapshot, dest: &TreePath, asked: Shape) -> Result<Shape> {
    let packed = PackedDest {
        dest: dest.clone(),
        versions: Vec::new(),
        chart_name: None,
    };
    let archives = packed.list(snapshot, &|_| false)?;
    // One that git ignores was left by `helm dependency build`.
    let is_kept_in_git = snapshot.ignored(&archives)?.len() < archives.len();
    if is_kept_in_git && snapshot.kind(dest.as_str())?.is_none() {
        return Ok(Shape::Packed);
    }
    Ok(asked)
}

fn request(cx: &Context, options: &AddOptions) -> Result<ChartRequest> {
    let text = options.source.as_str();
    let version = options.version.as_deref();
    let argument = classify(options);
    if options.git_ref.is_some() && argument != SourceArgument::Git {
        return Err(Error::invalid(
            "`--ref` is for a git URL",
            "use `--version`",
        ));
    }
    match argument {
        SourceArgument::Git => {
            let source = Source::new(SourceKind::Git, text.strip_prefix("git+").unwrap_or(text));
            Ok(ChartRequest {
                git_ref: options.git_ref.clone(),
                ..ChartRequest::new("", source, version)
            })
        }
        SourceArgument::Archive => Ok(url_request(SourceKind::Archive, text, version)),
        SourceArgument::File => Ok(url_request(SourceKind::File, text, version)),
        SourceArgument::HelmReference => {
            reference::parse_helm_reference(text, options.repo.as_deref(), version, &|name| {
                auth::repository_url(&cx.settings, name)
            })
        }
    }
}

/// A version that `url` spells out becomes `{version}`.
fn url_request(kind: SourceKind, url: &str, version: Option<&str>) -> ChartRequest {
    if url.contains("{version}") {
        return ChartRequest::new("", Source::new(kind, url), version);
    }
    let template = tags::template(url);
    ChartRequest::new(
        "",
        Source::new(kind, &template.address),
        version.or(template.version.as_deref()),
    )
}

fn classify(options: &AddOptions) -> SourceArgument {
    if options.repo.is_some() {
        return SourceArgument::HelmReference;
    }
    let text = options.source.as_str();
    let bare = text.split('?').next().unwrap_or(text).trim_end_matches('/');
    let has_archive_ending = ARCHIVE_ENDINGS.iter().any(|ending| bare.ends_with(ending));
    if has_archive_ending || GitHostUrl::of(text).is_some_and(|url| url.is_snapshot) {
        return SourceArgument::Archive;
    }
    let is_file = |name: &str| FILE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    // In GitHub's API an asset has only a number, so its dest has to show what it is.
    let is_asset = bare.contains("/releases/assets/");
    match address::scheme(text) {
        Some(_) if is_asset && options.dest.as_deref().is_some_and(is_file) => SourceArgument::File,
        Some(_) if is_asset => SourceArgument::Archive,
        Some("oci") => SourceArgument::HelmReference,
        Some(_) if is_file(bare) => SourceArgument::File,
        Some(_) => SourceArgument::Git,
        None if bare.ends_with(".git") || text.contains(':') => SourceArgument::Git,
        None => SourceArgument::HelmReference,
    }
}

fn parse_flag(flag: &str, text: &str) -> Result<TreePath> {
    let hint = match flag {
        "--dest" => "name a folder below the current one; for this one, run it in the one above",
        _ => "give a relative path",
    };
    TreePath::parse(text).map_err(|why| Error::invalid(format!("`{flag}`: {why}"), hint))
}

fn is_bare_git_url(asked: &ChartRequest) -> bool {
    asked.source.has_git_refs() && asked.git_ref.is_none() && asked.version.is_none()
}

/// A bare URL is taken for git, which may not be what the user meant.
fn explain(error: Error, asked: &ChartRequest, options: &AddOptions) -> Error {
    if let ErrorKind::WrongIndexDigest { served } = error.kind() {
        if options.on_existing == OnDrift::Capture && asked.version.is_none() {
            return error.with_hint("name the version of your copy with `--version`");
        }
        return error.with_hint(format!("{DISTRUST_HINT}, add `--digest {served}`"));
    }
    if !is_bare_git_url(asked) || error.code() != Code::Unavailable {
        return error;
    }
    let for_git = match &error.finding().hint {
        Some(own) if error.kind() == ErrorKind::GitUnreachable => own.clone(),
        Some(own) if error.kind() == ErrorKind::OtherVersions => hint!(
            "{} with `--version`, or a branch with `--ref BRANCH`",
            own.clone()
        ),
        _ => "for a git repository without release tags, add `--ref BRANCH`".into(),
    };
    let add = Run::Add.arg("CHART").arg("--repo").arg("URL");
    error.with_hint(hint!("{}; for a Helm repository, run {}", for_git, add))
}

/// The folder of the one chart among `files`, subcharts aside. `None` for the top, or if there is
/// no chart. Of several, it is the one that has one of `names`.
fn only_chart(files: &Files, names: &[String], limits: &Limits) -> Result<Option<TreePath>> {
    let mut outermost = tree::outermost_charts(files);
    let is_named = |folder: &&str| {
        let name = name_in(files, TreePath::parse(folder).ok().as_ref(), limits);
        name.is_some_and(|name| names.contains(&name))
    };
    if outermost.iter().any(is_named) {
        outermost.retain(is_named);
    }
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

/// The name in the Chart.yaml of `folder`.
fn name_in(files: &Files, folder: Option<&TreePath>, limits: &Limits) -> Option<String> {
    let path = path::join(folder.map_or("", TreePath::as_str), "Chart.yaml");
    archive::read_metadata(files.get(path.as_str())?.bytes(), limits).name
}

fn choose_name(asked: &ChartRequest, given: Option<String>, own: Option<String>) -> Result<String> {
    if !asked.source.serves_packaged_charts() {
        return given.or(own).ok_or_else(|| {
            Error::invalid(
                "there is no Chart.yaml to take a name from",
                "give `--name`, and `--path` for the folder that you want",
            )
        });
    }
    if given.is_some() {
        return Err(Error::invalid(
            "a repository's chart keeps its own name",
            "choose its folder with `--dest`",
        ));
    }
    Ok(asked.name.clone())
}

/// A range that the user typed is what later upgrades should keep to.
fn typed_range(asked: &ChartRequest, resolved: Option<&str>) -> Option<Track> {
    let typed = asked.version.as_deref()?;
    if asked.is_exact() || Some(typed) == resolved {
        return None;
    }
    let (_, range) = version::split_prefix(typed)?;
    Track::parse(range)
}
