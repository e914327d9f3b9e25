//! `tracked: false`: a tree that git ignores.

use crate::support::*;

fn untracked() -> World {
    let world = World::new();
    world.write("chartpatch.yaml", world.manifest("tracked: false\n"));
    world.run("update").ok().says("git does not ignore");
    world.write(".gitignore", "/charts/\n");
    world.record("tag", VALUES, "stable", "ours");
    world.commit();
    world
}

#[test]
fn a_fresh_clone_passes_and_a_patch_that_does_not_apply_fails() {
    let world = untracked();
    world.run("check --strict").ok();
    world.sh("rm -r charts .git/chartpatch").ok();
    for command in [
        "check --strict",
        "check --strict --staged",
        "check --rev HEAD",
        "diff",
    ] {
        world.run_untouched(command).ok();
    }
    world.forget_cache();
    let run = world.json("check --staged --offline").ok();
    assert_eq!(run.findings(), ["not-checked charts/app"]);
    world.edit("patches/tag.diff", "-  tag: stable", "-  tag: other");
    world.run("check").exits(1).says("patch-failed");
    world.forget_cache();
    world.edit("chartpatch.yaml", "1.0.0", "2.0.0");
    world.run("check --offline").exits(1).says("lock-stale");
}

#[test]
fn edits_to_a_tree_on_disk_are_found_and_kept() {
    let world = untracked();
    world.edit(DEPLOYMENT, "Recreate", "Ours");
    world.write("charts/app/templates/new.yaml", "a: 1\n");
    let findings = [
        format!("modified {DEPLOYMENT}"),
        "extra charts/app/templates/new.yaml".into(),
    ];
    assert_eq!(world.json("check").exits(1).findings(), findings);
    world.run("check --staged --strict").ok();
    world.run_untouched("update").exits(1).says("hand-edit");
    world.run("patch new more").ok();
    let files = world.files("charts");
    world.sh("rm -r charts").ok();
    world.run("update").ok();
    assert_eq!(world.files("charts"), files);
}

#[test]
fn a_tree_that_another_branch_built_is_only_out_of_date() {
    let world = untracked();
    world.sh("git checkout -q -b other").ok();
    world
        .server
        .publish("app", "2.0.0", &app("2.0.0").with("new.txt", "new\n"));
    world.run("upgrade").ok();
    world.record("log", VALUES, "info", "debug");
    world.commit();
    world.sh("git checkout -q main").ok();
    world.run("check").exits(1).omits("by hand");
    world.run("update").ok();
    assert!(!world.exists("charts/app/new.txt"));
    assert!(world.read(VALUES).contains("level: info"));
}

#[test]
fn a_chart_that_is_not_built_can_be_upgraded_through_a_conflict_or_lose_a_patch() {
    let world = untracked();
    world.sh("rm -r charts").ok();
    let release = app("2.0.0").replacing("values.yaml", "stable", "theirs");
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").exits(1);
    world.run("upgrade --abort").ok();
    assert!(!world.exists(VALUES));
    world.run("upgrade").exits(1);
    world.write("charts/app/more.txt", "more\n");
    world
        .run(&format!("upgrade --continue --use-patched {VALUES}"))
        .ok();
    assert!(world.read("patches/tag.diff").contains("more.txt"));
    world.sh("rm -r charts").ok();
    world.run("patch drop tag").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_chart_that_another_commit_lacks_is_taken_away_unless_it_was_edited() {
    let world = untracked();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    world.sh("git checkout -q -b other").ok();
    world
        .run(&format!("add db --repo {}", world.server.url))
        .ok();
    world.commit();
    world.sh("git checkout -q main").ok();
    assert_eq!(world.json("check").exits(1).findings(), ["extra charts/db"]);
    world.edit("charts/db/values.yaml", "info", "mine");
    world.run_untouched("update").exits(1).says("hand-edit");
    world.edit("charts/db/values.yaml", "mine", "info");
    world.record("log", VALUES, "info", "debug");
    world.run("update").ok();
    assert!(!world.exists("charts/db"));
    world.run("check --strict").ok();
}

#[test]
fn the_tree_takes_the_shape_that_each_commit_gives_it() {
    let world = untracked();
    world.sh("git checkout -q -b packed").ok();
    world.edit("chartpatch.yaml", "tracked:", "    packed: true\ntracked:");
    world.run("update").ok();
    world.commit();
    for (branch, is_packed) in [("main", false), ("packed", true)] {
        world.sh(&format!("git checkout -q {branch}")).ok();
        world.run("check").exits(1);
        world.run("update").ok();
        assert_eq!(world.exists("charts/app-1.0.0.tgz"), is_packed);
        assert_eq!(world.exists(VALUES), !is_packed);
    }
}
