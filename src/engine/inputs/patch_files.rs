//! Finds the files from which a package's series is chosen.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::glob::Rule;
use crate::base::input_path::InputPath;
use crate::base::limits::Limit;
use crate::base::path::{self, TreePath};
use crate::effects::snapshot::{self, EntryKind, Snapshot};
use crate::model::manifest::{MANIFEST, Manifest, PATCHES, PatchRule};

/// The files in `patches/`, and those that the manifest's list could mean.
pub(super) fn candidates(snapshot: &Snapshot, manifest: &Manifest) -> Result<BTreeSet<InputPath>> {
    let is_dest = |path: &str| manifest.dest_paths().any(|dest| dest.as_str() == path);
    let own = snapshot.list(PATCHES, &|path| is_git(path) || is_dest(path))?;
    let mut files: BTreeSet<InputPath> = own.into_iter().map(InputPath::from).collect();
    for rule in manifest.patches.iter().flatten() {
        if rule.file.levels_up() > 0 {
            files.extend(outside(snapshot, rule)?);
        } else if !path::is_within(rule.file.as_str(), PATCHES) {
            let found = matching(snapshot, &rule.file, &is_dest)?;
            files.extend(found.into_iter().map(InputPath::from));
        }
    }
    Ok(files)
}

fn is_git(path: &str) -> bool {
    path::name(path) == ".git"
}

/// The files that `rule`, which starts at the folder of `snapshot`, could mean.
fn matching(
    snapshot: &Snapshot,
    rule: &Rule,
    is_off_limits: &dyn Fn(&str) -> bool,
) -> Result<BTreeSet<TreePath>> {
    if rule.is_glob() {
        let skip = |path: &str| is_git(path) || is_off_limits(path) || is_too_deep(path, rule);
        return snapshot.list(rule.folder(), &skip);
    }
    match snapshot.kind(rule.as_str())? {
        Some(EntryKind::File | EntryKind::Link) => {
            Ok(TreePath::parse(rule.as_str()).into_iter().collect())
        }
        Some(EntryKind::Folder) | None => Ok(BTreeSet::new()),
    }
}

/// Whether `path` has more parts than anything that `glob` can match.
fn is_too_deep(path: &str, glob: &Rule) -> bool {
    let glob = glob.as_str();
    !glob.contains("**") && path.matches('/').count() > glob.matches('/').count()
}

/// The files that `rule`, which starts with `../`, names.
fn outside(snapshot: &Snapshot, rule: &PatchRule) -> Result<Vec<InputPath>> {
    let at_rule = |error: Error| error.at_line(MANIFEST, rule.line);
    let levels = rule.file.levels_up();
    let above = snapshot.above(levels).map_err(at_rule)?;
    let from_above = rule.file.without_levels();
    let found = matching(&above, &from_above, &|_| false)
        .map_err(|error| snapshot::seen_from_below(error, levels))?;
    let mut files = Vec::new();
    for file in found.iter().filter(|file| from_above.names(file.as_str())) {
        let path = InputPath::above(levels, file);
        let rooted = above.package.rooted(file.as_str());
        if let Some(own) = path::below(&rooted, &snapshot.package.dir) {
            let message = format!("the patch `{path}` is in this package");
            return Err(at_rule(Error::invalid(
                message,
                format!("list it as `{own}`"),
            )));
        }
        if is_in_a_dest(snapshot, &rooted) {
            let message = format!("the patch `{path}` is inside a dest of another package");
            return Err(at_rule(Error::invalid(message, "move it out of that dest")));
        }
        files.push(path);
    }
    Ok(files)
}

/// Whether the manifest of a folder above the file `rooted` has a dest around it.
pub(crate) fn is_in_a_dest(snapshot: &Snapshot, rooted: &str) -> bool {
    [""].into_iter().chain(path::folders(rooted)).any(|folder| {
        let outer = snapshot.of_folder(folder);
        let Ok(Some(file)) = outer.file(&TreePath::fixed(MANIFEST), Limit::Patch) else {
            return false;
        };
        let Ok(manifest) = Manifest::parse(file.bytes(), snapshot.limits()) else {
            return false;
        };
        let inner = TreePath::parse(path::below(rooted, folder).unwrap_or(rooted));
        inner.is_ok_and(|inner| manifest.is_in_a_dest(&inner))
    })
}
