//! What a merge, another branch or a commit must not make `patch new` and `patch refresh` lose.

use crate::branches::{added_lines, both_formats, git, on_branch, refresh, upgrade};
use crate::support::*;

const TAG_PATCH: &str = "patches/tag.diff";

/// The branch `mate` changes the patch `tag`, and does not run `update`.
fn with_patch_only_change(world: &World) {
    world.record("tag", VALUES, "tag: stable", "tag: old");
    world.commit();
    on_branch(world, "mate", || {
        world.edit(TAG_PATCH, "+  tag: old", "+  tag: theirs");
        world.write("README", "theirs\n");
    });
}

#[track_caller]
fn assert_change_survives(world: &World) {
    world.run("patch refresh").ok();
    assert!(added_lines(world, TAG_PATCH).contains(&"tag: theirs".to_owned()));
    world.run("update").ok();
    assert!(world.read(VALUES).contains("tag: theirs"));
}

#[test]
fn a_change_to_a_patch_alone_survives_a_clean_merge() {
    let world = World::vendored();
    with_patch_only_change(&world);
    world.record("log", VALUES, "format: text", "format: json");
    world.commit();
    git(&world, "merge -q mate").ok();
    world.run("check").exits(1).omits("by hand");
    assert_change_survives(&world);
}

#[test]
fn a_change_to_a_patch_alone_survives_a_merge_that_stops_elsewhere() {
    let world = World::vendored();
    with_patch_only_change(&world);
    world.write("README", "ours\n");
    world.record("log", VALUES, "format: text", "format: json");
    world.commit();
    git(&world, "merge mate").exits(1);
    assert_change_survives(&world);
}

#[test]
fn a_change_to_a_patch_alone_survives_the_repair_of_that_patch() {
    for world in both_formats() {
        with_patch_only_change(&world);
        upgrade(&world, "pullPolicy: Always", "pullPolicy: Never");
        git(&world, "merge mate").exits(1);
        assert!(world.read(TAG_PATCH).contains("<<<<<<<"));
        assert_change_survives(&world);
        assert!(world.read(VALUES).contains("pullPolicy: Never"));
    }
}

#[test]
fn a_moved_package_has_too_little_history_to_undo_a_patch() {
    let world = World::vendored();
    with_patch_only_change(&world);
    git(&world, "merge -q mate").ok();
    world
        .sh("mkdir moved && git mv chartpatch.* charts patches moved")
        .ok();
    world.commit();
    world.edit(&format!("moved/{VALUES}"), "info", "debug");
    let run = world.run_untouched("-C moved patch new log").exits(1);
    run.says("too little history");
}

#[test]
fn the_record_of_another_branch_does_not_count_again() {
    for keeps_log in [true, false] {
        let world = World::vendored();
        world.commit();
        if !keeps_log {
            world
                .sh("git config core.logAllRefUpdates false && rm -r .git/logs")
                .ok();
        }
        on_branch(&world, "first", || {
            world.record("tag", VALUES, "tag: stable", "tag: ours");
        });
        world.edit(VALUES, "tag: stable", "tag: ours");
        world.run_untouched("update").exits(1).says("hand-edit");
        world.run("patch new again").ok();
    }
}

#[test]
fn a_patch_can_be_split_over_several_commits() {
    let world = World::vendored();
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world.record("both", VALUES, "info", "debug");
    world.commit();
    world.run("patch drop both --keep").ok();
    world.run(&format!("patch new one {VALUES}")).ok();
    world.commit();
    world.run_untouched("update").exits(1).says("hand-edit");
    world.run(&format!("patch new two {DEPLOYMENT}")).ok();
    world.run("check --strict").ok();
}

#[test]
fn a_staged_removal_in_a_patch_is_not_rebuilt_away() {
    let world = World::vendored();
    world.record("tag", VALUES, "tag: stable", "tag: ours");
    world.commit();
    world.edit(TAG_PATCH, "   pullPolicy", "-  pullPolicy");
    git(&world, "add -A").ok();
    let run = world.run_untouched("patch refresh").exits(2);
    run.omits("after a merge, this patch");
}

#[test]
fn messages_in_conflict_are_both_kept() {
    let world = World::vendored();
    world.record("tag", VALUES, "tag: stable", "tag: ours");
    world.commit();
    let patch = world.read(TAG_PATCH);
    on_branch(&world, "mate", || {
        world.write(TAG_PATCH, format!("Their reason\n\n{patch}"));
    });
    world.write(TAG_PATCH, format!("Our reason\n\n{patch}"));
    world.commit();
    git(&world, "merge mate").exits(1);
    refresh(&world).says("now has both");
    let expected = format!("Their reason\nOur reason\n\n{patch}");
    assert_eq!(world.read(TAG_PATCH), expected);
}

#[test]
fn a_hunk_that_a_merge_sends_to_a_look_alike_block_is_put_back() {
    let block: String = (1..8).map(|n| format!("  x{n}: v\n")).collect();
    let top: String = (1..9).map(|n| format!("k{n}: v\n")).collect();
    let values = format!("{top}a:\n{block}b:\n{block}end: 1\n");
    let world = World::vendoring(&app("1.0.0").with("values.yaml", &values));
    world.commit();
    on_branch(&world, "mate", || {
        let longer = format!("{}k1: v", top.replace('k', "new"));
        world.record("alpha", VALUES, "k1: v", &longer);
    });
    let edited = format!("b:\n{}", block.replace("x4: v", "x4: ours"));
    world.record("beta", VALUES, &format!("b:\n{block}"), &edited);
    world.commit();
    git(&world, "merge -q mate").ok();
    world.run("check").exits(1);
    refresh(&world).says("patches/beta.diff");
    assert_eq!(added_lines(&world, "patches/beta.diff"), ["x4: ours"]);
}

#[test]
fn a_file_that_one_side_deletes_needs_a_decision() {
    let world = World::vendored();
    world.commit();
    on_branch(&world, "mate", || {
        world.record("roll", DEPLOYMENT, "Recreate", "RollingUpdate");
    });
    let mut release = app("2.0.0");
    release.remove("templates/deployment.yaml");
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").ok();
    world.commit();
    git(&world, "merge mate").exits(1);
    let refusal = world.run_untouched("patch refresh").exits(1);
    world.sh(&refusal.hinted("git rm")).ok();
    refresh(&world).says("dropped");
}

/// Two charts with the same files.
fn two_charts(patches: &str) -> World {
    let world = World::vendored();
    world.write("db.tgz", tgz("db/", &chart("db", "1.0.0")));
    let manifest = world.read("chartpatch.yaml");
    world.write(
        "chartpatch.yaml",
        format!("{manifest}  - {{name: db, archive: db.tgz}}\n{patches}"),
    );
    world
}

const DB_VALUES: &str = "charts/db/values.yaml";

#[test]
fn two_edits_to_a_patch_for_two_charts_are_both_kept() {
    let world = two_charts("patches: [{file: patches/tag.diff, chart: [app, db]}]\n");
    world.write(
        TAG_PATCH,
        "--- a/values.yaml\n+++ b/values.yaml\n@@ -4,3 +4,3 @@\n   name: app\n-  tag: stable\n\
         +  tag: old\n   pullPolicy: Always\n",
    );
    world.run("update").ok();
    world.commit();
    let edit_both = |old: &str, new: &str| {
        world.edit(VALUES, old, new);
        world.edit(DB_VALUES, old, new);
    };
    on_branch(&world, "mate", || {
        edit_both("tag: old", "tag: theirs");
        world.run("patch refresh tag").ok();
    });
    edit_both("Always", "Never");
    world.run("patch refresh tag").ok();
    world.commit();
    git(&world, "merge mate").exits(1);
    git(&world, "checkout --ours charts").ok();
    edit_both("tag: old", "tag: theirs");
    refresh(&world);
    assert_eq!(
        added_lines(&world, TAG_PATCH),
        ["tag: theirs", "pullPolicy: Never"]
    );
}

#[test]
fn a_new_patch_loses_its_part_for_a_chart_that_the_other_side_removes() {
    let world = two_charts("");
    world.run("update").ok();
    world.commit();
    on_branch(&world, "mate", || {
        world.edit(DB_VALUES, "info", "db");
        world.record("log", VALUES, "info", "debug");
    });
    world.run("remove db").ok();
    world.commit();
    git(&world, "merge mate").exits(1);
    git(&world, &format!("rm -q {DB_VALUES}")).ok();
    refresh(&world);
    assert_eq!(added_lines(&world, "patches/log.diff"), ["level: debug"]);
}
