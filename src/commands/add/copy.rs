//! Finds the copy that `add --capture` is to adopt.

use crate::base::error::{Error, Result};
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::base::tree::CHART_FILE;
use crate::base::wording;
use crate::effects::snapshot::{self, At, PackedDest, Snapshot};
use crate::model::chart::archive;
use crate::model::layout::{Shape, Subcharts};
use crate::model::manifest::Chart;

/// The folder, archive or file that holds the copy of `chart`, whose layout is made to fit it.
/// Without a `typed_dest`, it may lie anywhere in the package.
pub(super) fn locate(
    snapshot: &Snapshot,
    chart: &mut Chart,
    typed_dest: Option<&str>,
) -> Result<TreePath> {
    let layout = &mut chart.layout;
    layout.subcharts = Subcharts::AsPublished;
    let given = layout.dest.clone();
    if layout.shape != Shape::File {
        layout.shape = Shape::Folder;
    }
    if layout.shape == Shape::Folder
        && let Some(dest) = dest_of_archive(&given)
        && snapshot.kind(given.as_str())?.is_some()
    {
        layout.dest = dest;
        layout.shape = Shape::Packed;
        return Ok(given);
    }
    let files = snapshot.list(given.as_str(), &|_| false)?;
    if layout.shape == Shape::Folder && files.contains(&given) {
        return Err(not_a_chart(&given, &chart.request.name));
    }
    if !files.is_empty() {
        return Ok(given);
    }
    let packed = PackedDest {
        dest: given.clone(),
        versions: Vec::new(),
        chart_name: None,
    };
    let mut places = packed.list(snapshot, &|_| false)?;
    if !places.is_empty() {
        layout.shape = Shape::Packed;
    } else if typed_dest.is_none() {
        places = charts_called(snapshot, &chart.request.name)?;
    }
    match &places[..] {
        [place] => {
            if layout.shape == Shape::Folder {
                layout.dest = place.clone();
            }
            Ok(place.clone())
        }
        [] => Err(Error::invalid(
            format!("there is no copy at `{given}` to capture"),
            "give its place with `--dest`, or leave out `--capture` to vendor a fresh copy",
        )),
        several => Err(Error::invalid(
            format!(
                "there are several copies: {}",
                wording::list_some(several, 10)
            ),
            "choose one with `--dest`",
        )),
    }
}

fn not_a_chart(file: &TreePath, name: &str) -> Error {
    let wanted = path::join(path::parent(file.as_str()), &format!("{name}-VERSION.tgz"));
    Error::invalid(
        format!("`{file}` is a file, and its name is not that of a packed chart"),
        format!("rename it to {wanted}, with the version that it has, or unpack it"),
    )
}

fn dest_of_archive(file: &TreePath) -> Option<TreePath> {
    let (name, _) = archive::split_name(file.as_str())?;
    TreePath::parse(&path::join(path::parent(file.as_str()), name)).ok()
}

/// The name in the Chart.yaml of the package's `folder`.
pub(super) fn name_at(snapshot: &Snapshot, folder: &TreePath) -> Option<String> {
    let file = snapshot
        .file(&folder.join(&TreePath::fixed(CHART_FILE)), Limit::Patch)
        .ok()??;
    archive::read_metadata(file.bytes(), snapshot.limits()).name
}

/// The folders in the package that hold a chart `name`.
fn charts_called(snapshot: &Snapshot, name: &str) -> Result<Vec<TreePath>> {
    let package = &snapshot.package;
    let found =
        snapshot::find_named(&package.workspace, &At::Disk, &package.dir, &[CHART_FILE])?.found;
    let inside = found
        .iter()
        .filter_map(|dir| TreePath::parse(path::below(dir, &package.dir)?).ok());
    Ok(inside
        .filter(|folder| name_at(snapshot, folder).as_deref() == Some(name))
        .collect())
}
