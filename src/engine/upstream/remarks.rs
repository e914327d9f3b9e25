//! The warnings about a download that is used all the same.

use crate::base::finding::{Code, Finding};
use crate::base::lfs;
use crate::effects::source::Fetched;
use crate::model::manifest::{Chart, MANIFEST};

/// What holds for as long as `chart` is at this release.
pub(super) fn lasting(chart: &Chart, fetched: &Fetched) -> Vec<Finding> {
    let layout = &chart.layout;
    let mut warnings = Vec::from_iter(wrong_index_digest(chart, fetched));
    for link in &fetched.emptied {
        if layout.keeps(link.as_str()) {
            let message =
                "the chart's archive has a link here, which Helm unpacks as an empty file";
            let hint =
                "leave it out with `remove`, and if it is needed, add its content with a patch";
            let warning = Finding::new(Code::LinkEmptied, message).with_hint(hint);
            warnings.push(warning.at(layout.destination(link)));
        }
    }
    for (name, file) in &fetched.files {
        if lfs::pointed_to(file.bytes()).is_some() && layout.keeps(name.as_str()) {
            let message = "upstream has a Git LFS pointer here, and not the file's content";
            let hint = "leave it out with `remove`; if it is needed, put it into an `overlay`, \
                        or take the chart from a release";
            let warning = Finding::new(Code::LfsPointer, message).with_hint(hint);
            warnings.push(warning.at(layout.destination(name)));
        }
    }
    warnings
}

/// `fetched` is the release of `chart`, or of one of its subcharts.
pub(super) fn wrong_index_digest(chart: &Chart, fetched: &Fetched) -> Option<Finding> {
    let listed = fetched.wrong_index_digest?;
    let url = &fetched.pin.url;
    let message = format!("{url} is the locked download, but the index now says {listed}");
    let hint = format!(
        "tell the repository's owner; to trust the download, give the chart `digest: {}`",
        fetched.pin.id()
    );
    let warning = Finding::new(Code::IndexDigest, message).with_hint(hint);
    Some(warning.at(MANIFEST).on_line(chart.line))
}

/// Nothing can be done about it, so it is said only when a release is first taken.
pub(super) fn git_folder(chart: &Chart, fetched: &Fetched) -> Option<Finding> {
    let message = format!(
        "the archive was packed with a `.git`, which is left out: {}",
        fetched.git_entry.as_ref()?
    );
    let hint = "tell its publisher to list `.git` in .helmignore";
    let warning = Finding::new(Code::GitFolder, message).with_hint(hint);
    Some(warning.at(&chart.layout.dest))
}
