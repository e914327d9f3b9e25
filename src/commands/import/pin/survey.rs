//! Orders a git repository's tags by what they hold, since their names may say nothing of it.

use std::collections::BTreeMap;

use super::VERSION_PLACEHOLDER;
use super::download::RecipeDownload;
use crate::base::tree::CHART_FILE;
use crate::base::{path, version};
use crate::commands::import::working_tree::WorkingTree;
use crate::effects::git::tag_survey::TaggedFolder;
use crate::model::chart::archive;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::patch::object_name;
use crate::model::source::Source;

/// The lowest is tried first. Each field counts for more than all that follow it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    /// Of the vendored files other than Chart.yaml, how many the tag lacks or has otherwise.
    unlike_files: usize,
    has_other_version: bool,
    has_other_app_version: bool,
}

/// `versions`, closest to the vendored copy first and otherwise in their order. Of those that hold
/// the same files, only the first is left. `None` if they are no tags, or git cannot tell.
pub(super) fn closest_first<'v>(
    download: &RecipeDownload<'_>,
    source: &Source,
    versions: &[&'v str],
) -> Option<Vec<&'v str>> {
    let (repository, tag_form) = match source.git_address() {
        Some(address) => (address.to_owned(), VERSION_PLACEHOLDER.to_owned()),
        None => {
            let url = GitHostUrl::of(source.address()).filter(|url| url.is_snapshot)?;
            (url.repository, url.revision)
        }
    };
    let tags = Vec::from_iter(
        versions
            .iter()
            .map(|it| tag_form.replace(VERSION_PLACEHOLDER, it)),
    );
    let WorkingTree { cx, snapshot } = download.working_tree;
    let survey = cx
        .sources
        .survey(
            &repository,
            &tags,
            download.used_folder().as_ref(),
            snapshot,
        )
        .ok()?;

    let mut copy = download.copy();
    copy.retain(|file, _| path::name(file) != CHART_FILE);
    let copy = BTreeMap::from_iter(
        copy.into_iter()
            .map(|(path, file)| (path, object_name::of(file.bytes()))),
    );
    let mut seen = Vec::new();
    let mut ranked = Vec::new();
    for (version, tag) in versions.iter().zip(&tags) {
        let folder = &survey[tag];
        if !folder.object_names.is_empty() && !seen.contains(&&folder.object_names) {
            seen.push(&folder.object_names);
            ranked.push((likeness(download, &copy, folder), *version));
        }
    }
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    // Heavy edits may hide the right tag among the files, but then its Chart.yaml gives it away.
    let named = ranked
        .iter()
        .find(|(likeness, _)| !likeness.has_other_version);
    let order = named.into_iter().chain(&ranked);
    Some(order.map(|(_, version)| *version).collect())
}

fn likeness(
    download: &RecipeDownload<'_>,
    copy: &BTreeMap<String, String>,
    folder: &TaggedFolder,
) -> Likeness {
    let chart_file = folder.chart_file.as_deref().unwrap_or_default();
    let tagged = archive::read_metadata(chart_file, download.working_tree.snapshot.limits());
    let own = &download.identity;
    let versions = own.version.as_ref().zip(tagged.version.as_ref());
    Likeness {
        unlike_files: copy
            .iter()
            .filter(|(path, name)| folder.object_names.get(*path) != Some(name))
            .count(),
        has_other_version: versions
            .is_none_or(|(own, tagged)| version::suffix_after(own, tagged).is_none()),
        has_other_app_version: own.app_version != tagged.app_version,
    }
}
