//! Helm's way of unpacking: no modes, no links, no byte order marks, and any top folder dropped.

use super::{Meter, is_gzip, not_an_archive, refuse, require_no_obstacles, walk_tar};
use crate::base::error::Result;
use crate::base::file::File;
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::text::{self, BOM};
use crate::base::tree::Files;
use crate::base::yaml;

/// The files of a chart, and which of them were links or devices that Helm turns into empty files.
pub(crate) fn unpack_chart(bytes: &[u8], limits: &Limits) -> Result<(Files, Vec<TreePath>)> {
    if !is_gzip(bytes) {
        return Err(not_an_archive(bytes, "a gzip archive"));
    }
    let (mut files, mut emptied, mut meter) = (Files::new(), Vec::new(), Meter::new(limits));
    walk_tar(bytes, limits, |name, entry| {
        let (kind, mode) = (
            entry.header().entry_type(),
            entry.header().mode().unwrap_or(0),
        );
        let old_style_folder = entry.header().as_old().linkflag == [0] && name.ends_with('/');
        if kind.is_dir()
            || kind.is_pax_global_extensions()
            || mode & 0o170000 == 0o040000
            || old_style_folder
        {
            return Ok(());
        }
        let path = meter.path(&inside_chart(name)?)?;
        let size = entry.size();
        let mut body = meter.read(entry, size)?;
        if body.starts_with(BOM) {
            body.drain(..BOM.len());
        }
        if kind.is_symlink()
            || kind.is_hard_link()
            || kind.is_fifo()
            || kind.is_character_special()
            || kind.is_block_special()
        {
            emptied.push(path.clone());
        }
        files.insert(path, File::plain(body));
        Ok(())
    })?;
    require_no_obstacles(&files)?;
    let metadata = files
        .get("Chart.yaml")
        .ok_or_else(|| refuse("the archive is no Helm chart: its top folder has no Chart.yaml"))?;
    // This runs on every check, so the file is parsed only when a glance finds no name.
    let has_name = text::lines(metadata.bytes())
        .iter()
        .any(|line| line.starts_with(b"name: ") && line.trim_ascii().len() > 6);
    if !has_name && identity(metadata.bytes(), limits).name.is_none() {
        return Err(refuse(
            "the archive is no Helm chart: its Chart.yaml has no `name`",
        ));
    }
    emptied.retain(|path| files[path].bytes().is_empty());
    Ok((files, emptied))
}

/// Drops an entry's first part, whatever it is, and refuses what Helm refuses.
fn inside_chart(name: &str) -> Result<String> {
    let separator = if name.contains('\\') { '\\' } else { '/' };
    let (top, rest) = name.split_once(separator).unwrap_or((name, ""));
    let rest = rest.replace(separator, "/");
    let tidy = path::resolve("", &rest).filter(|tidy| !tidy.is_empty() && !tidy.starts_with(".."));
    tidy.filter(|_| !rest.starts_with('/') && top != "Chart.yaml")
        .ok_or_else(|| {
            refuse(format!(
                "the archive entry `{name}` lies outside the chart's folder"
            ))
        })
}

/// What a Chart.yaml says of its chart.
#[derive(Debug, Default)]
pub(crate) struct Identity {
    pub(crate) name: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) app_version: Option<String>,
}

/// Reads a Chart.yaml leniently: what cannot be read is not known.
pub(crate) fn identity(chart_yaml: &[u8], limits: &Limits) -> Identity {
    let Ok(root) = text::decode(chart_yaml).and_then(|text| yaml::parse(&text, limits)) else {
        return Identity::default();
    };
    let field = |key: &str| root.field_text(key).map(str::to_owned);
    Identity {
        name: field("name"),
        version: field("version"),
        app_version: field("appVersion"),
    }
}
