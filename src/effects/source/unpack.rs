//! Turns a download into files, with one function for each format.

use super::Fetched;
use super::download::Download;
use crate::base::error::Result;
use crate::base::file::File;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree::Files;
use crate::model::chart::archive;
use crate::model::layout::SINGLE_FILE;

/// A chart as `helm package` makes it. Files that the download already holds are moved out of it.
pub(super) fn packaged_chart(
    download: &mut Download,
    folder: Option<&TreePath>,
    limits: &Limits,
) -> Result<Fetched> {
    let chart = match download.chart.take() {
        Some(chart) => chart,
        None => archive::unpack_chart(&download.bytes, limits)?,
    };
    let mut emptied = chart.emptied;
    if let Some(folder) = folder {
        emptied = emptied
            .iter()
            .filter_map(|link| link.below(folder))
            .collect();
    }
    Ok(Fetched {
        pin: download.pin.clone(),
        files: archive::subtree(chart.files, folder),
        emptied,
        top: None,
        commit: None,
        archive: None,
    })
}

/// A tar, tar.gz or zip of any files.
pub(super) fn source_archive(
    download: &Download,
    folder: Option<&TreePath>,
    limits: &Limits,
) -> Result<Fetched> {
    let unpacked = archive::unpack_source(&download.bytes, folder, limits)?;
    Ok(Fetched {
        pin: download.pin.clone(),
        files: unpacked.files,
        emptied: Vec::new(),
        top: unpacked.top,
        commit: unpacked.commit,
        archive: None,
    })
}

/// One file, taken as it is.
pub(super) fn single_file(download: &Download) -> Fetched {
    let file = File::plain(download.bytes.as_slice());
    Fetched {
        pin: download.pin.clone(),
        files: Files::from([(TreePath::fixed(SINGLE_FILE), file)]),
        emptied: Vec::new(),
        top: None,
        commit: None,
        archive: None,
    }
}
