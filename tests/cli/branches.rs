//! Branches that merge, and what `patch refresh` does where git alone does not get there.

use crate::support::*;

const TAG_PATCH: &str = "patches/tag.diff";

pub(crate) fn git(world: &World, arguments: &str) -> Run {
    world.sh(&format!("GIT_EDITOR=true git {arguments}"))
}

/// A package in each lock format.
pub(crate) fn both_formats() -> [World; 2] {
    [World::vendored(), World::in_format_1()]
}

/// Runs `work` on a new branch, commits, and goes back to `main`.
pub(crate) fn on_branch(world: &World, name: &str, work: impl FnOnce()) {
    git(world, &format!("checkout -qb {name}")).ok();
    work();
    world.commit();
    git(world, "checkout -q main").ok();
}

/// Upgrades to 2.0.0, in which values.yaml has `new` for `old`, and commits.
pub(crate) fn upgrade(world: &World, old: &str, new: &str) {
    let release = app("2.0.0").replacing("values.yaml", old, new);
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").ok();
    world.commit();
}

/// Puts `lines` in place of the conflict in values.yaml.
fn resolve(world: &World, lines: &str) {
    let text = world.read(VALUES);
    let (before, rest) = text.split_once("<<<<<<<").unwrap();
    let (_, rest) = rest.split_once(">>>>>>>").unwrap();
    let (_, after) = rest.split_once('\n').unwrap();
    world.write(VALUES, format!("{before}{lines}{after}"));
}

/// Runs `patch refresh`, which must leave the vendored files alone and the package clean.
#[track_caller]
pub(crate) fn refresh(world: &World) -> Run {
    let resolved = world.files("charts");
    let run = world.run("patch refresh").ok();
    assert_eq!(world.files("charts"), resolved);
    world.run("check --strict").ok();
    run
}

#[track_caller]
pub(crate) fn added_lines(world: &World, patch: &str) -> Vec<String> {
    let text = world.read(patch);
    let added = text.lines().filter(|line| !line.starts_with("+++"));
    added
        .filter_map(|line| Some(line.strip_prefix('+')?.trim().to_owned()))
        .collect()
}

#[test]
fn two_branches_that_each_add_a_patch_merge_by_themselves() {
    for (path, old) in [(DEPLOYMENT, "Recreate"), (VALUES, "replicas: 1")] {
        let world = World::vendored();
        world.record("five", VALUES, "port: 80", "port: 5");
        world.commit();
        let inputs = [world.read("chartpatch.yaml"), world.read("chartpatch.lock")];
        on_branch(&world, "alpha", || {
            world.record("alpha", path, old, "alpha: 1\nalpha2: 2");
        });
        world.record("beta", VALUES, "text", "beta");
        world.commit();
        git(&world, "merge -q alpha").ok();
        world.run("check --strict").ok().says("3 patches");
        world.forget_cache();
        world.run("check --strict --offline").ok();
        let merged = [world.read("chartpatch.yaml"), world.read("chartpatch.lock")];
        assert_eq!(merged, inputs);
    }
}

#[test]
fn a_new_patch_is_backported_to_the_version_before() {
    let world = World::vendored();
    git(&world, "branch release").ok();
    upgrade(&world, "replicas: 1", "# New.\n# Lines.\nreplicas: 1");
    world.record("log", VALUES, "info", "debug");
    world.commit();
    git(&world, "checkout -q release").ok();
    git(&world, "cherry-pick main").ok();
    world.run("check --strict").ok().says("1 patch");
}

#[test]
fn a_patch_edit_is_rebased_over_an_upgrade() {
    for world in both_formats() {
        world.record("tag", VALUES, "tag: stable", "tag: ours");
        world.record("log", VALUES, "info", "debug");
        world.commit();
        on_branch(&world, "edit", || {
            world.edit(VALUES, "tag: ours", "tag: edited");
            world.run("patch refresh").ok();
        });
        upgrade(&world, "pullPolicy: Always", "pullPolicy: Never");
        git(&world, "checkout -q edit").ok();
        git(&world, "rebase main").exits(1);
        assert!(world.read(TAG_PATCH).contains("<<<<<<<"));
        world
            .run("check")
            .exits(2)
            .says("`chartpatch patch refresh`");
        world
            .run_untouched("patch refresh")
            .exits(1)
            .says("git's conflict markers");

        resolve(&world, "  tag: edited\n  pullPolicy: Never\n");
        refresh(&world).says("rebuilt");
        assert_eq!(added_lines(&world, TAG_PATCH), ["tag: edited"]);
        assert_eq!(added_lines(&world, "patches/log.diff"), ["level: debug"]);
        assert!(world.read(TAG_PATCH).starts_with("Why tag\n"));
        git(&world, "add -A").ok();
        world.run("check --staged --strict").ok();
        git(&world, "rebase --continue").ok();
    }
}

#[test]
fn a_new_patch_is_merged_with_an_upgrade_that_changed_its_context() {
    for world in both_formats() {
        on_branch(&world, "new", || {
            world.record("tag", VALUES, "tag: stable", "tag: ours\n  digest: none");
            world.record("top", VALUES, "digest: none", "digest: pinned");
        });
        upgrade(&world, "name: app\n  tag: stable", "name: new\n  tag: v2");
        git(&world, "merge new").exits(1);
        resolve(&world, "  name: new\n  tag: ours\n  digest: pinned\n");
        refresh(&world);
        assert_eq!(
            added_lines(&world, TAG_PATCH),
            ["tag: ours", "digest: none"]
        );
        assert_eq!(added_lines(&world, "patches/top.diff"), ["digest: pinned"]);
    }
}

/// A patch on the branch `new`, and on `main` an upgrade that changes all of its context but the
/// nearest lines. Git merges those with no conflict.
fn context_changed() -> World {
    let lines = |mark: &str| format!("a{mark}\nb{mark}\nc\nd\ne\nf{mark}\ng{mark}\n");
    let world = World::vendoring(&app("1.0.0").with("values.yaml", lines("")));
    on_branch(&world, "new", || {
        world.record("tag", VALUES, "d\n", "ours\n");
    });
    let release = app("2.0.0").with("values.yaml", lines("2"));
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").ok();
    world.commit();
    world
}

#[test]
fn what_git_has_finished_by_itself_is_refreshed_too() {
    for script in [
        "git merge -q --no-edit new",
        "git cherry-pick new",
        "git checkout -q new\ngit rebase -q main",
        "git cherry-pick new\ngit branch -D new\ngit commit -q --allow-empty -m later",
    ] {
        let world = context_changed();
        world.sh(script).ok();
        let report = world.run("check --strict").exits(1);
        assert_eq!(report.hinted("chartpatch "), "chartpatch patch refresh");
        refresh(&world);
        assert_eq!(added_lines(&world, TAG_PATCH), ["ours"]);
    }
}

#[test]
fn an_upgrade_is_reverted_after_a_later_patch() {
    for world in both_formats() {
        world.record("log", VALUES, "info", "debug");
        world.commit();
        upgrade(&world, "tag: stable", "tag: v2");
        world.record("tag", VALUES, "tag: v2", "tag: ours");
        world.commit();
        git(&world, "revert HEAD~").exits(1);
        resolve(&world, "  tag: ours\n");
        world.run("check").says("`chartpatch patch refresh`");
        refresh(&world);
        assert!(
            world
                .read(TAG_PATCH)
                .contains("-  tag: stable\n+  tag: ours\n")
        );
        assert!(world.read("charts/app/Chart.yaml").contains("1.0.0"));
    }
}

#[test]
fn a_repair_needs_neither_a_network_nor_a_cache() {
    let world = World::vendored();
    on_branch(&world, "new", || {
        world.record("tag", VALUES, "tag: stable", "tag: ours");
    });
    upgrade(&world, "tag: stable", "tag: v2");
    git(&world, "merge new").exits(1);
    resolve(&world, "  tag: both\n");
    world.forget_cache();
    world.run("patch refresh --offline").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_patch_that_the_resolution_leaves_out_is_dropped() {
    let world = World::vendored();
    on_branch(&world, "new", || {
        world.record("tag", VALUES, "tag: stable", "tag: ours");
    });
    upgrade(&world, "tag: stable", "tag: v2");
    git(&world, "merge new").exits(1);
    resolve(&world, "  tag: v2\n");
    refresh(&world).says("dropped, as your resolution has none of it");
    assert!(!world.exists(TAG_PATCH));
}

#[test]
fn two_edits_to_one_patch_are_both_kept() {
    for world in both_formats() {
        world.record("tag", VALUES, "tag: stable", "tag: ours");
        world.commit();
        on_branch(&world, "other", || {
            world.edit(VALUES, "tag: ours", "tag: other");
            world.edit(DEPLOYMENT, "Recreate", "Other");
            world.run("patch refresh tag").ok();
        });
        world.edit(VALUES, "tag: ours", "tag: main");
        world.edit(VALUES, "info", "main");
        world.run("patch refresh tag").ok();
        world.record("zz", VALUES, "port: 80", "port: 81");
        world.commit();
        git(&world, "merge other").exits(1);
        resolve(&world, "  tag: both\n");
        refresh(&world);
        let mut added = added_lines(&world, TAG_PATCH);
        added.sort();
        assert_eq!(added, ["level: main", "tag: both", "type: Other"]);
        assert_eq!(added_lines(&world, "patches/zz.diff"), ["port: 81"]);
    }
}

#[test]
fn two_new_patches_for_one_place_follow_the_resolution() {
    for world in both_formats() {
        on_branch(&world, "other", || {
            world.record("a", VALUES, "resources: {}", "resources: {}\nfrom: a");
        });
        world.record("b", VALUES, "resources: {}", "resources: {}\nfrom2: b");
        world.commit();
        git(&world, "merge other").exits(1);
        resolve(&world, "from: a\nfrom2: b\n");
        refresh(&world);
        assert_eq!(added_lines(&world, "patches/a.diff"), ["from: a"]);
        assert_eq!(added_lines(&world, "patches/b.diff"), ["from2: b"]);
    }
}

#[test]
fn the_repair_of_a_lock_of_format_1_points_to_the_migration() {
    for command in ["patch refresh", "update"] {
        let world = World::in_format_1();
        on_branch(&world, "other", || {
            world.record("a", DEPLOYMENT, "Recreate", "Ours");
        });
        world.record("b", VALUES, "info", "debug");
        world.commit();
        git(&world, "merge other").exits(1);
        world.run(command).ok().says("update --migrate");
        world.run("check --strict").ok();
        assert!(world.read("chartpatch.lock").contains("format: 1"));
    }
}

#[test]
fn of_two_upgrades_within_a_range_the_one_that_was_kept_is_locked() {
    let world = World::vendored();
    world.edit("chartpatch.yaml", "\"1.0.0\"", "\"^1\"");
    world.commit();
    for version in ["1.1.0", "1.2.0", "1.3.0"] {
        world.server.publish("app", version, &app(version));
    }
    on_branch(&world, "other", || {
        world.run("upgrade --to 1.1.0").ok();
    });
    world.run("upgrade --to 1.2.0").ok();
    world.commit();
    git(&world, "merge other").exits(1);
    git(&world, "checkout --theirs charts").ok();
    refresh(&world);
    assert!(world.read("chartpatch.lock").contains("version: \"1.1.0\""));
}

#[test]
fn a_patch_that_the_user_has_broken_is_not_rebuilt() {
    let world = World::patched();
    world.edit("patches/1-scale.diff", "-replicas: 1", "-replicas: 7");
    world
        .run_untouched("patch refresh")
        .exits(1)
        .says("patch-failed");
    world.edit("patches/1-scale.diff", "+replicas: 2", "+replicas: 8");
    world.commit();
    world
        .run_untouched("patch refresh")
        .exits(1)
        .says("patch-failed");
    world
        .run("check")
        .exits(1)
        .omits("after a merge, this patch");
}

#[test]
fn a_version_that_was_only_bumped_is_not_taken_for_a_merge() {
    let world = World::patched();
    let release = app("2.0.0").replacing("values.yaml", "replicas: 1", "replicas: 9");
    world.server.publish("app", "2.0.0", &release);
    world.edit("chartpatch.yaml", "1.0.0", "2.0.0");
    world.commit();
    world
        .run_untouched("patch refresh")
        .exits(1)
        .says("upgrade --pending");
}

#[test]
fn a_patch_whose_counts_a_merge_has_spoiled_is_rebuilt() {
    let world = World::vendored();
    world.edit(VALUES, "service:", "first: 1\nservice:");
    world.record("wide", VALUES, "resources:", "last: 1\nresources:");
    world.commit();
    // Each side adds one line to the same hunk, so both give it the same new count.
    on_branch(&world, "other", || {
        world.edit(VALUES, "first: 1", "first: 1\nfirst2: 2");
        world.run("patch refresh").ok();
    });
    world.edit(VALUES, "last: 1", "last: 1\nlast2: 2");
    world.run("patch refresh").ok();
    world.commit();
    git(&world, "merge other");
    assert!(world.run("check").code != 0);
    refresh(&world);
    assert_eq!(added_lines(&world, "patches/wide.diff").len(), 4);
}
