//! A lock that patches do not change, and how hand edits are told from other drift without it.

use crate::support::*;

const LOCK: &str = "chartpatch.lock";
const PATCH: &str = "patches/log.diff";

fn with_patch() -> World {
    let world = World::vendored();
    world.record("log", VALUES, "level: info", "level: debug");
    world.commit();
    world
}

/// A teammate has committed a change to the patch, and has not run `update`.
fn behind_a_commit() -> World {
    let world = with_patch();
    world.edit(PATCH, "+  level: debug", "+  level: trace");
    world.commit();
    world.sh("git commit -q --allow-empty -m later").ok();
    world
}

fn become_shallow(world: &World) {
    let script = "git clone -q --depth 1 \"file://$PWD\" ../shallow
                  rm -rf .git
                  mv ../shallow/.git .";
    world.sh(script).ok();
}

#[test]
fn no_change_to_a_patch_changes_the_lock() {
    let world = World::vendored();
    let lock = world.read(LOCK);
    assert!(lock.contains("format: 2"));
    world.record("log", VALUES, "info", "debug");
    world.edit(PATCH, "debug", "trace");
    world.run("update").ok();
    world.edit(VALUES, "trace", "warn");
    world.run("patch refresh").ok();
    assert_eq!(world.read(LOCK), lock);
    world.run("patch drop log").ok();
    assert_eq!(world.read(LOCK), lock);
}

#[test]
fn a_patch_can_be_edited_again_and_again_before_a_commit() {
    for world in [with_patch(), World::of(Sandbox::bare(), &app("1.0.0"))] {
        world.run("update").ok();
        world.record("port", VALUES, "port: 80", "port: 0");
        for number in 1..=3 {
            let old = format!("+  port: {}", number - 1);
            world.edit("patches/port.diff", &old, &format!("+  port: {number}"));
            world
                .run("check")
                .exits(1)
                .says("a change to patches/port.diff");
            world.run("update").ok();
        }
    }
}

#[test]
fn the_record_counts_only_under_its_head() {
    let world = with_patch();
    world.edit(PATCH, "debug", "trace");
    world.run("update").ok();
    world.sh("git commit -q --allow-empty -m other").ok();
    world.edit(PATCH, "trace", "warn");
    world.run_untouched("update").exits(1).says("hand-edit");
}

#[test]
fn a_file_is_out_of_date_if_the_commit_that_last_changed_it_gives_it() {
    let world = behind_a_commit();
    world
        .run("check")
        .exits(1)
        .says("a change to patches/log.diff");
    world
        .run_untouched("patch new x")
        .exits(2)
        .says("only out of date");
    world.run("update").ok();
    assert!(world.read(VALUES).contains("trace"));
}

#[test]
fn a_file_is_out_of_date_if_the_lock_s_base_gives_it() {
    let world = with_patch();
    world
        .server
        .publish("app", "2.0.0", &app("2.0.0").with("new", ""));
    world.edit("chartpatch.yaml", "1.0.0", "2.0.0");
    world.commit();
    become_shallow(&world);
    world.run("update").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_committed_revert_of_a_patch_s_effect_is_a_hand_edit() {
    let world = with_patch();
    world.edit(VALUES, "debug", "info");
    world.commit();
    world.run_untouched("update").exits(1).says("hand-edit");
}

#[test]
fn recording_an_edit_keeps_a_teammate_s_change_to_the_patch() {
    for (command, commits_edit) in [("new x", false), ("new x", true), ("refresh log", false)] {
        let world = behind_a_commit();
        world.edit(VALUES, "replicas: 1", "replicas: 3");
        if commits_edit {
            world.commit();
        }
        world.run(&format!("patch {command}")).ok().says("merged");
        world.run("check --strict").ok();
        let values = world.read(VALUES);
        assert!(values.contains("replicas: 3"));
        assert!(values.contains("level: trace"));
    }
}

#[test]
fn recording_one_file_does_not_forget_that_another_lacks_a_change() {
    let world = behind_a_commit();
    world.edit(VALUES, "replicas: 1", "replicas: 3");
    world.edit(DEPLOYMENT, "Recreate", "Ours");
    world.run(&format!("patch new x {DEPLOYMENT}")).ok();
    world.run("patch new y").ok();
    assert!(world.read(VALUES).contains("level: trace"));
}

#[test]
fn an_edit_that_collides_with_a_teammate_s_change_is_refused() {
    let world = behind_a_commit();
    world.edit(VALUES, "debug", "mine");
    for command in ["patch new x", "patch refresh"] {
        world.run_untouched(command).exits(1).says("would undo");
    }
    world.run("patch refresh --force").ok();
    assert!(world.read(PATCH).contains("+  level: mine"));
}

#[test]
fn without_history_altering_a_patch_s_own_lines_needs_force() {
    let world = behind_a_commit();
    become_shallow(&world);
    world.run_untouched("update").exits(1).says("hand-edit");
    world
        .run_untouched("patch refresh")
        .exits(1)
        .says("too little history");
    let report = world.run("check").exits(1);
    world.sh(&report.hinted("chartpatch patch new")).ok();
    world.run("check --strict").ok();

    let world = with_patch();
    world.edit(VALUES, "replicas: 1", "replicas: 3");
    world.commit();
    become_shallow(&world);
    world.run("patch new x").ok();
}

#[test]
fn a_lock_of_format_1_stays_so_until_it_is_migrated() {
    let world = World::in_format_1();
    world.record("log", VALUES, "info", "debug");
    world.run("update").ok();
    let lock = world.read(LOCK);
    assert!(lock.contains("format: 1"));
    assert!(lock.contains("patches/log.diff"));

    world.edit(PATCH, "debug", "trace");
    world.run("update --migrate --offline").ok();
    assert!(world.read(LOCK).contains("format: 2"));
    assert!(!world.read(LOCK).contains("patches"));
    // What the lock knew of the uncommitted files is still known.
    world.run("update").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_damaged_record_is_passed_over() {
    let world = with_patch();
    world.run("update").ok();
    let damage = "for file in .git/chartpatch/written/*; do echo '{' > $file; done";
    world.sh(damage).ok();
    world.edit(PATCH, "debug", "trace");
    world.run("update").ok();
    world.run("check --strict").ok();
}
