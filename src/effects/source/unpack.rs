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
        emptied,
        git_entry: chart.git_entry,
        ..of_files(download, archive::subtree(chart.files, folder))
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
        git_entry: unpacked.git_entry,
        top: unpacked.top,
        commit: unpacked.commit,
        ..of_files(download, unpacked.files)
    })
}

/// One file, taken as it is.
pub(super) fn single_file(download: &Download) -> Fetched {
    let file = File::plain(download.bytes.as_slice());
    of_files(
        download,
        Files::from([(TreePath::fixed(SINGLE_FILE), file)]),
    )
}

fn of_files(download: &Download, files: Files) -> Fetched {
    Fetched {
        pin: download.pin.clone(),
        files,
        emptied: Vec::new(),
        git_entry: None,
        wrong_index_digest: None,
        top: None,
        commit: None,
        archive: None,
    }
}
