//! Merges, rebases, cherry-picks and reverts, and how a person gets git through them.

use std::collections::BTreeSet;

use super::conflicts::remove_markers;
use super::fault::Verdict;
use super::history::History;
use super::oracle;
use super::releases::DEST;
use super::tally::Event;
use super::world::{World, chartpatch_in, join};

/// For each operation at which git may stop: what shows that, and what gets it over the stop.
const STOPS: [(&str, &str); 4] = [
    (".git/MERGE_HEAD", "git commit -qm merge"),
    (
        ".git/CHERRY_PICK_HEAD",
        "git commit -q --allow-empty -m pick",
    ),
    (".git/REVERT_HEAD", "git commit -q --allow-empty -m revert"),
    (".git/rebase-merge", "GIT_EDITOR=true git rebase --continue"),
];

/// Finishes what git could not, be it a `stash pop`.
pub(super) fn finish(world: &mut World) -> Verdict {
    let Some(history) = History::open(&world.sandbox.work) else {
        return Ok(());
    };
    let unmerged = history.unmerged_paths();
    if !unmerged.is_empty() {
        resolve(world, &unmerged)?;
    }
    for (sign, command) in STOPS {
        if !world.sandbox.exists(sign) {
            continue;
        }
        if sign.contains("rebase") {
            // It does not go on over unstaged changes.
            world.shell("git add -A").ok();
        }
        world.shell(command);
        // The next commit of a rebase, or what `--autostash` put aside, may conflict too.
        return finish(world);
    }
    Ok(())
}

/// The user resolves the vendored files and takes one side of the manifest. Mostly they leave the
/// rest to `patch refresh`, and otherwise they take that side of it too.
fn resolve(world: &mut World, unmerged: &BTreeSet<String>) -> Verdict {
    let side = world.pick(["--ours", "--theirs"]).unwrap();
    for path in unmerged
        .iter()
        .filter(|path| path.ends_with("chartpatch.yaml"))
    {
        take_side(world, side, path);
    }
    let mut refreshed = Vec::new();
    for package in world.setup.packages {
        if !unmerged
            .iter()
            .any(|path| world.owner(path) == Some(package))
        {
            continue;
        }
        remove_markers(world, package);
        if !world.one_in(4) && refresh(world, package)? {
            refreshed.push(*package);
        }
    }
    for path in unmerged {
        let is_refreshed = world
            .owner(path)
            .is_some_and(|owner| refreshed.contains(&owner));
        if !is_refreshed && !path.contains(DEST) {
            take_side(world, side, path);
        }
    }
    let paths = Vec::from_iter(unmerged.iter().cloned()).join(" ");
    world.shell(&format!("git add {paths}")).ok();
    Ok(())
}

fn take_side(world: &mut World, side: &str, path: &str) {
    if world.shell(&format!("git checkout {side} {path}")).code != 0 {
        world.shell(&format!("rm -f {path}")).ok();
    }
}

/// Whether `patch refresh` has saved its work in `package`.
fn refresh(world: &mut World, package: &str) -> Verdict<bool> {
    world.count(Event::RefreshesInAConflict);
    let report = oracle::run(world, &chartpatch_in(package, "patch refresh"))?;
    let mut own = report
        .packages
        .iter()
        .filter(|outcome| outcome["path"] == package);
    if !own.any(|outcome| outcome["changes"].is_array()) {
        return Ok(false);
    }
    let check = format!("chartpatch check {}", join(package, "chartpatch.yaml"));
    if oracle::run(world, &check)?.succeeded {
        world.count(Event::CleanAfterOneRefresh);
    }
    Ok(true)
}
