//! Helm's way of unpacking: no modes, no links, no byte order marks, and any top folder dropped.

use tar::{EntryType, Header};

use super::counter::LimitCounter;
use super::gzip::is_gzip;
use super::tar_walk::{is_device_or_pipe, walk_tar};
use super::{invalid_archive, not_an_archive, require_no_file_below_file};
use crate::base::error::Result;
use crate::base::file::File;
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::text::{self, BOM};
use crate::base::tree::Files;
use crate::base::yaml;

/// The bits of a Unix mode that give the type of file, and their value for a folder.
const FILE_TYPE_BITS: u32 = 0o170000;
const FOLDER_TYPE: u32 = 0o040000;

/// The content of a packaged chart.
#[derive(Debug)]
pub(crate) struct UnpackedChart {
    pub(crate) files: Files,
    /// The links and devices that became empty files, as in Helm.
    pub(crate) emptied: Vec<TreePath>,
    /// The first entry that was left out for being in a `.git`.
    pub(crate) git_entry: Option<String>,
    /// The entries that a later one with the same path and other content has replaced.
    pub(super) covered: Files,
}

impl UnpackedChart {
    /// The name and version in its Chart.yaml.
    pub(crate) fn identity(&self, limits: &Limits) -> ChartMetadata {
        match self.files.get("Chart.yaml") {
            Some(chart_yaml) => read_metadata(chart_yaml.bytes(), limits),
            None => ChartMetadata::default(),
        }
    }
}

pub(crate) fn unpack_chart(bytes: &[u8], limits: &Limits) -> Result<UnpackedChart> {
    if !is_gzip(bytes) {
        return Err(not_an_archive(bytes, "a gzip archive"));
    }
    let mut files = Files::new();
    let mut emptied = Vec::new();
    let mut git_entry = None;
    let mut covered = Files::new();
    let mut counter = LimitCounter::new(limits);
    walk_tar(bytes, limits, |name, entry| {
        let entry_type = entry.header().entry_type();
        if is_folder(name, entry.header()) || entry_type.is_pax_global_extensions() {
            return Ok(());
        }
        let path = path_in_chart(name)?;
        if path::is_in_git_folder(&path) {
            git_entry.get_or_insert(path);
            return Ok(());
        }
        let path = counter.checked_path(&path)?;
        let size = entry.size();
        let mut body = counter.read_body(entry, size)?;
        if body.starts_with(BOM) {
            body.drain(..BOM.len());
        }
        if is_link_or_device(entry_type) {
            emptied.push(path.clone());
        }
        let file = File::plain(body);
        if let Some(earlier) = files.insert(path.clone(), file.clone())
            && earlier != file
        {
            covered.insert(path, earlier);
        }
        Ok(())
    })?;
    require_no_file_below_file(&files)?;
    require_named_chart(&files, limits)?;
    // A later entry with the same path may have brought content.
    emptied.retain(|path| files[path].bytes().is_empty());
    Ok(UnpackedChart {
        files,
        emptied,
        git_entry,
        covered,
    })
}

fn is_folder(name: &str, header: &Header) -> bool {
    let mode = header.mode().unwrap_or(0);
    let has_folder_mode = mode & FILE_TYPE_BITS == FOLDER_TYPE;
    // The oldest tar format has no type for folders, and marks them with a trailing slash.
    let is_old_style_folder = header.as_old().linkflag == [0] && name.ends_with('/');
    header.entry_type().is_dir() || has_folder_mode || is_old_style_folder
}

fn is_link_or_device(entry_type: EntryType) -> bool {
    entry_type.is_symlink() || entry_type.is_hard_link() || is_device_or_pipe(entry_type)
}

/// Drops the first part of an entry's name, whatever it is, and refuses what Helm refuses.
fn path_in_chart(name: &str) -> Result<String> {
    let separator = if name.contains('\\') { '\\' } else { '/' };
    let (top, rest) = name.split_once(separator).unwrap_or((name, ""));
    let rest = rest.replace(separator, "/");
    let is_below_top = top != "Chart.yaml" && !rest.starts_with('/');
    match path::resolve("", &rest) {
        Some(path) if is_below_top && !path.is_empty() && !path.starts_with("..") => Ok(path),
        _ => Err(invalid_archive(format!(
            "the archive entry `{name}` is outside the chart's folder"
        ))),
    }
}

fn require_named_chart(files: &Files, limits: &Limits) -> Result<()> {
    let Some(chart_yaml) = files.get("Chart.yaml") else {
        return Err(invalid_archive(
            "the archive is not a Helm chart: its top folder has no Chart.yaml",
        ));
    };
    // This runs on every check, so the file is parsed only if no line plainly gives a name.
    let has_name = text::lines(chart_yaml.bytes())
        .into_iter()
        .any(is_name_line)
        || read_metadata(chart_yaml.bytes(), limits).name.is_some();
    if !has_name {
        return Err(invalid_archive(
            "the archive is not a Helm chart: its Chart.yaml has no `name`",
        ));
    }
    Ok(())
}

fn is_name_line(line: &[u8]) -> bool {
    line.strip_prefix(b"name: ")
        .is_some_and(|value| !value.trim_ascii().is_empty())
}

/// What a Chart.yaml says of its chart.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct ChartMetadata {
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) app_version: Option<String>,
}

/// Reads a Chart.yaml leniently: a field that cannot be read is `None`.
pub(crate) fn read_metadata(chart_yaml: &[u8], limits: &Limits) -> ChartMetadata {
    let Ok(root) = text::decode(chart_yaml).and_then(|text| yaml::parse(&text, limits)) else {
        return ChartMetadata::default();
    };
    ChartMetadata {
        name: root.field_text("name").map(str::to_owned),
        version: root.field_text("version").map(str::to_owned),
        app_version: root.field_text("appVersion").map(str::to_owned),
    }
}
