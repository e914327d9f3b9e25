//! Which package a download lands in, and what its entry there is called.

use super::recipe::simulate::{DownloadContents, Mount};
use super::working_tree::{has_entry, rooted};
use crate::base::path::{self, TreePath};
use crate::effects::workspace::Package;
use crate::model::chart::git_host::GitHostUrl;
use crate::model::dependency::CHARTS;
use crate::model::layout::{Layout, Shape};
use crate::model::manifest::MANIFEST;
use crate::model::source::Source;

/// A folder with one of these files is taken for a package.
const PACKAGE_MARKERS: [&str; 3] = ["Chart.yaml", "Makefile", MANIFEST];

/// The package that a mount lands in: the recipe's own, or else the nearest chart or Makefile
/// around it.
pub(super) fn owner(own: &Package, mount: &Mount) -> Option<Package> {
    let dest = rooted(&mount.dest)?;
    if path::is_within(dest, &own.dir) {
        return Some(own.clone());
    }
    let around: Vec<Package> = path::folders(dest)
        .filter(|folder| !path::is_within(&own.dir, folder))
        .map(|folder| Package::new(&own.workspace, folder))
        .collect();
    let nearest = around.iter().rfind(|package| looks_like_package(package));
    nearest.or(around.first()).cloned()
}

fn looks_like_package(package: &Package) -> bool {
    PACKAGE_MARKERS.iter().any(|name| has_entry(package, name))
}

/// `source` as the manifest of `package` has to give it. A path in it starts at `written_in`.
pub(super) fn seen_from(package: &Package, source: &Source, written_in: &Package) -> Source {
    let address = source.address();
    // A `file://` URL is local too, but is kept as it was written.
    let is_plain_path = source.is_local() && !address.contains(':');
    if !is_plain_path {
        return source.clone();
    }
    let rooted = path::resolve(&written_in.dir, address).unwrap_or_default();
    source.with_address(&path::relative(&package.dir, &rooted))
}

/// A name for a download that is not a chart by name: its folder's, or else its repository's.
pub(super) fn name_for(
    package: &Package,
    layout: &Layout,
    contents: &DownloadContents,
    source: &Source,
) -> String {
    let folder = layout.path.as_ref().map_or("", TreePath::as_str);
    let files: Vec<&str> = contents
        .files
        .iter()
        .filter_map(|file| path::below(file, folder))
        .collect();
    if files.contains(&"Chart.yaml") && layout.dest.as_str() == CHARTS && !package.dir.is_empty() {
        return path::name(&package.dir).to_owned();
    }
    if files.contains(&"Chart.yaml") || layout.shape == Shape::File {
        return layout.dest.name().trim_end_matches(".yaml").to_owned();
    }
    let charts: Vec<&str> = files
        .iter()
        .filter_map(|file| file.strip_suffix("/Chart.yaml"))
        .filter(|chart| !chart.contains('/'))
        .collect();
    if let [chart] = charts[..] {
        return chart.to_owned();
    }
    match git_repository(source) {
        Some(repository) => path::name(&repository).trim_end_matches(".git").to_owned(),
        None => layout.dest.name().to_owned(),
    }
}

/// The address of the git repository that `source` is, or is a download from.
fn git_repository(source: &Source) -> Option<String> {
    if let Some(url) = GitHostUrl::of(source.address()) {
        return Some(url.repository);
    }
    source.git_address().map(str::to_owned)
}
