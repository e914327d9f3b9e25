//! What Helm is given on each side: the manifest's `render` key, then the command line.

use std::fs;

use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::limits::{Limit, Limits};
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::effects::helm::{PackageValues, Values};
use crate::effects::snapshot::{EntryKind, Snapshot};
use crate::effects::source::LocalFiles;
use crate::engine::comparison::Comparison;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::inputs;
use crate::model::manifest::{self, MANIFEST, RenderSettings, ValuesFile};

/// Refuses what the command line gives, if Helm would fail on it for every package.
pub(crate) fn require_usable(values: &Values) -> Result<()> {
    for file in &values.files {
        if !file.is_file() {
            return Err(Error::invalid(
                format!("there is no values file `{}`", file.display()),
                "give a regular file, as helm reads it several times",
            ));
        }
    }
    match &values.release {
        Some(release) => manifest::require_release_name(release),
        None => Ok(()),
    }
}

/// The package's own values as they are now.
pub(super) fn present(comparison: &Comparison<'_>, given: &Values) -> Result<PackageValues> {
    match &comparison.inputs.manifest.render {
        Some(settings) => load(&comparison.snapshot, settings, given),
        None => Ok(PackageValues::default()),
    }
}

/// The package's own values at `base`. `None` if the present ones have to stand in.
///
/// A base without the key borrows the present one, or a chart that needs values could not be
/// compared in the change that adds them.
pub(super) fn at_base(
    comparison: &Comparison<'_>,
    base: &Snapshot,
    given: &Values,
    diagnostics: &mut Diagnostics,
) -> Option<PackageValues> {
    let Some(settings) = settings_in(base) else {
        let borrowed = comparison.inputs.manifest.render.as_ref()?;
        return load(base, borrowed, given).ok();
    };
    match load(base, &settings, given) {
        Ok(values) => Some(values),
        Err(error) => {
            diagnostics.note(format!(
                "both sides have the present values, as those at the base cannot be read: {error}"
            ));
            None
        }
    }
}

/// Whether a values file that the manifest lists is not as it was at `base`. It may lie outside
/// the package.
pub(crate) fn have_files_changed(base: &Snapshot, now: &Snapshot) -> bool {
    let files = settings_in(now).unwrap_or_default().values;
    files.iter().any(|file| {
        let before = read(base, file).ok().map(|file| text::to_lf(file.bytes()));
        let after = read(now, file).ok().map(|file| text::to_lf(file.bytes()));
        before != after
    })
}

fn settings_in(snapshot: &Snapshot) -> Option<RenderSettings> {
    let (_, manifest) = inputs::read_manifest(snapshot).ok()?;
    manifest.render
}

fn load(snapshot: &Snapshot, settings: &RenderSettings, given: &Values) -> Result<PackageValues> {
    let mut files = Vec::new();
    for file in &settings.values {
        files.push(read(snapshot, file).map_err(|error| error.at_line(MANIFEST, file.line))?);
    }
    // Helm lets any `--set` win over any file, but the command line has to win over the manifest.
    let mut set = settings.set.clone();
    for values in parse_given_files(given, snapshot.limits()) {
        set.retain(|assignment| !assignment.is_overridden_by(&values));
    }
    Ok(PackageValues {
        files,
        set,
        release: settings.release.clone(),
        namespace: settings.namespace.clone(),
    })
}

/// Reads a values file, unless its path or a symlink on the way leaves the repository.
fn read(snapshot: &Snapshot, file: &ValuesFile) -> Result<File> {
    let end = snapshot
        .follow(&file.path)
        .map_err(|error| error.with_hint("keep the values file in the repository"))?;
    if end.kind != Some(EntryKind::File) {
        return Err(Error::invalid(
            format!("there is no values file `{}`", file.path),
            "correct `render.values`, whose paths start at the package",
        ));
    }
    LocalFiles::read(snapshot, &file.path, Limit::Patch).map(File::plain)
}

/// A file that cannot be read is left for Helm to report.
fn parse_given_files(given: &Values, limits: &Limits) -> Vec<Node> {
    let mut documents = Vec::new();
    for file in &given.files {
        if let Ok(bytes) = fs::read(file)
            && let Ok(text) = text::decode(&bytes)
            && let Ok(parsed) = yaml::documents(&text, usize::MAX, limits)
        {
            documents.extend(parsed);
        }
    }
    documents
}
