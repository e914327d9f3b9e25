//! Whether the local sources and keyrings of a package, which may lie anywhere in the repository,
//! have changed since a commit.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::percent_decode_str;

use super::Changed;
use crate::base::address::{self, local_path};
use crate::base::error::Result;
use crate::base::limits::Limit;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::LocalFiles;
use crate::effects::workspace::{Workspace, real_path};
use crate::engine::inputs::Inputs;
use crate::model::chart::repo_index::{self, IndexLookup};
use crate::model::manifest::Chart;
use crate::model::source::Versioning;

/// `inputs` are those of `now`. `changed_files` is what git lists as changed, from the root.
pub(super) fn judge(
    inputs: &Inputs,
    then: &Snapshot,
    now: &Snapshot,
    changed_files: &BTreeSet<String>,
) -> Result<Changed> {
    let mut changed = Changed::No;
    let mut paths = BTreeSet::new();
    for chart in &inputs.manifest.charts {
        paths.extend(chart.request.keyring.clone());
        match files_of_source(chart, inputs, now) {
            Some(addresses) => paths.extend(addresses.iter().filter_map(|file| local_path(file))),
            None => changed = Changed::Maybe,
        }
    }
    for path in &paths {
        changed = changed.max(judge_file(path, then, now, changed_files)?);
    }
    Ok(changed)
}

/// The addresses that are read for a chart from the disk. `None` if they cannot be listed.
fn files_of_source(chart: &Chart, inputs: &Inputs, now: &Snapshot) -> Option<Vec<String>> {
    let request = &chart.request;
    if is_mirrored_in(&now.package.workspace, &request.filled_address()) {
        return None;
    }
    if !request.source.is_local() {
        return Some(Vec::new());
    }
    match request.source.versioning() {
        Versioning::InAddress => Some(vec![request.filled_address()]),
        Versioning::Index => files_of_repository(chart, inputs, now),
        // The tags and branches of a local git repository are in no commit of ours.
        Versioning::GitRefs | Versioning::RegistryTags => None,
    }
}

/// Whether a mirror rule sends `address` to a folder of the repository.
fn is_mirrored_in(workspace: &Workspace, address: &str) -> bool {
    let mirror = workspace.settings.mirrors.redirect(&format!("{address}/"));
    let Some(path) = mirror.as_deref().and_then(local_path) else {
        return false;
    };
    let path = Path::new(&path);
    path.is_relative() || workspace.inside(&real_path(path)).is_some()
}

/// The index of a local repository, and the locked release wherever the lock and the index put it.
fn files_of_repository(chart: &Chart, inputs: &Inputs, now: &Snapshot) -> Option<Vec<String>> {
    let request = &chart.request;
    let repository = request.source.address();
    let pin = &inputs.pin_for(chart)?.pin;
    let index = format!("{repository}/index.yaml");
    let bytes = LocalFiles::read(now, &local_path(&index)?, Limit::Index).ok()?;
    let lookup = repo_index::find(&bytes, request.chart_name(), now.limits()).ok()?;
    let IndexLookup::Releases(releases) = lookup else {
        return None;
    };
    let release = releases
        .iter()
        .find(|release| Some(&release.version) == pin.version.as_ref())?;
    let url = release.url.as_deref()?;
    let listed = match address::scheme(url) {
        Some(_) => url.to_owned(),
        None => format!(
            "{repository}/{}",
            percent_decode_str(url).decode_utf8_lossy()
        ),
    };
    let mut files = vec![index];
    for archive in [listed, pin.url.clone()] {
        if request.keyring.is_some() {
            files.push(format!("{archive}.prov"));
        }
        files.push(archive);
    }
    Some(files)
}

fn judge_file(
    path: &str,
    then: &Snapshot,
    now: &Snapshot,
    changed_files: &BTreeSet<String>,
) -> Result<Changed> {
    // A changed link on the way shows in where the path ends.
    let end = now.follow(path)?.rooted;
    if changed_files.contains(&end) || then.follow(path)?.rooted != end {
        return Ok(Changed::Yes);
    }
    if now.at != At::Disk {
        return Ok(Changed::No);
    }
    // Git does not list a file that it ignores, or has been told not to look at.
    let read = |snapshot| LocalFiles::read(snapshot, path, Limit::Download);
    match (read(then), read(now)) {
        (Ok(old), Ok(new)) if old == new => Ok(Changed::No),
        _ => Ok(Changed::Maybe),
    }
}
