//! What a package should hold, worked out from the model's releases and GNU patch alone.

use super::releases::{self, DEST, Texts, VERSIONS};
use super::world::{World, join};

/// The package's patches in order, by their path from the package.
pub(super) fn patches(world: &World, package: &str) -> Vec<String> {
    let manifest = world.sandbox.read(&join(package, "chartpatch.yaml"));
    if let Some((_, list)) = manifest.split_once("\npatches:") {
        let listed = list.split_whitespace();
        return listed
            .filter(|word| word.starts_with("patches/"))
            .map(str::to_owned)
            .collect();
    }
    let names = world.texts(&join(package, "patches")).into_keys();
    names
        .filter(|name| name.ends_with(".diff"))
        .map(|name| format!("patches/{name}"))
        .collect()
}

/// A patch that is missing, or that GNU patch cannot apply.
pub(super) struct BrokenPatch(pub(super) String);

/// The locked release, with each patch applied in order.
pub(super) fn expected_tree(world: &World, package: &str) -> Result<Texts, BrokenPatch> {
    let scratch = tempfile::tempdir_in(&world.sandbox.root).unwrap();
    let dest = scratch.path().join(DEST).display().to_string();
    for (path, text) in releases::files(locked_version(world, package)) {
        world.sandbox.write(&format!("{dest}/{path}"), text);
    }
    for patch in patches(world, package) {
        let mut command = world.sandbox.command("patch");
        command.current_dir(&scratch);
        command.args(["-p1", "--force", "--no-backup-if-mismatch", "--input"]);
        command.arg(world.sandbox.path(&join(package, &patch)));
        if !command.output().unwrap().status.success() {
            return Err(BrokenPatch(patch));
        }
    }
    Ok(world.texts(&dest))
}

fn locked_version(world: &World, package: &str) -> &'static str {
    let lock = world.sandbox.read(&join(package, "chartpatch.lock"));
    let is_locked = |version: &&str| lock.contains(&format!("version: \"{version}\""));
    VERSIONS.into_iter().find(is_locked).unwrap()
}
