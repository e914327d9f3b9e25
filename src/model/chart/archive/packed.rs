//! Charts that are kept as archives: what one holds, what it is called, and how one is made.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::Header;

use super::unpack_chart;
use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::finding::Code;
use crate::base::limits::Limits;
use crate::base::path::{self, TreePath};
use crate::base::text::BOM;
use crate::base::tree::{CHART_FILE, Files};
use crate::base::version::{self, Version};

const ENDING: &str = ".tgz";

/// The archive beside `dest` that is named after `name` and `version`, if a file can be called so.
pub(crate) fn archive_path(dest: &TreePath, name: &str, version: &str) -> Option<TreePath> {
    let file = format!("{name}-{version}{ENDING}");
    if file.contains(['/', '\\']) {
        return None;
    }
    TreePath::parse(&path::join(path::parent(dest.as_str()), &file)).ok()
}

/// What stands for the version in `file`, if that is an archive which is named after `name`.
pub(crate) fn version_in_name<'f>(file: &'f str, name: &str) -> Option<&'f str> {
    let rest = path::name(file).strip_prefix(name)?;
    rest.strip_prefix('-')?.strip_suffix(ENDING)
}

/// The `NAME` and the `VERSION` of a `file` that is called `NAME-VERSION.tgz`, as Helm does it.
pub(crate) fn split_name(file: &str) -> Option<(&str, &str)> {
    let stem = path::name(file).strip_suffix(ENDING)?;
    let mut splits = stem
        .match_indices('-')
        .map(|(dash, _)| (&stem[..dash], &stem[dash + 1..]));
    // `app-2-1.0.0` is the chart `app-2`, though `2-1.0.0` reads as a version.
    let exact = splits.clone().find(|(_, rest)| version::is_exact(rest));
    exact.or_else(|| splits.find(|(_, rest)| Version::parse(rest).is_some()))
}

/// The files of the archive `bytes` as Helm loads them, placed at `dest`.
pub(crate) fn unpack_at(bytes: &[u8], dest: &TreePath, limits: &Limits) -> Result<Files> {
    let chart = unpack_chart(bytes, limits)?;
    if let Some((path, _)) = chart.covered.into_iter().next() {
        let message =
            format!("the archive has two different entries for {path}, and Helm may load both");
        return Err(Error::new(Code::Extra, message, "pack the chart again"));
    }
    if let Some(path) = chart.git_entry {
        let message = format!("the archive has {path}, and Helm loads a `.git` too");
        return Err(Error::new(Code::Extra, message, "pack the chart again"));
    }
    let files = chart.files;
    let placed = files
        .into_iter()
        .map(|(path, file)| (dest.join(&path), file));
    Ok(placed.collect())
}

/// Whether the archive `bytes` gives `files`, which lie at `dest`. It has no modes and no byte
/// order marks to give.
pub(crate) fn holds(bytes: &[u8], dest: &TreePath, files: &Files, limits: &Limits) -> bool {
    let Ok(held) = unpack_at(bytes, dest, limits) else {
        return false;
    };
    let is_held = |(path, file): (&TreePath, &File)| {
        let content = file.bytes().strip_prefix(BOM).unwrap_or(file.bytes());
        held.get(path).is_some_and(|own| own.bytes() == content)
    };
    held.len() == files.len() && files.iter().all(is_held)
}

/// An archive of the chart `name`, whose `files` lie at `dest`. The same files give the same bytes.
pub(crate) fn pack_chart(name: &str, dest: &TreePath, files: &Files) -> Vec<u8> {
    let mut entries = Vec::new();
    for (path, file) in files {
        entries.extend(path.below(dest).map(|path| (path, file)));
    }
    // Helm puts it first, and some tools read no further.
    entries.sort_by_key(|(path, _)| path.as_str() != CHART_FILE);
    // Helm drops the top folder, whatever it is called.
    let is_one_part = TreePath::parse(name).is_ok() && !name.contains(['/', '\\']);
    let top = if is_one_part && name != CHART_FILE {
        name
    } else {
        "chart"
    };
    let mut builder = tar::Builder::new(Vec::new());
    for (path, file) in entries {
        let mut header = Header::new_gnu();
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(file.bytes().len() as u64);
        let appended = builder.append_data(&mut header, format!("{top}/{path}"), file.bytes());
        appended.expect("memory takes every write, and the paths are valid");
    }
    let tar = builder.into_inner().expect("memory takes every write");
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&tar).expect("memory takes every write");
    encoder.finish().expect("memory takes every write")
}
