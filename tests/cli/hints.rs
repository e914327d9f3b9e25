//! Each hint works as printed, and touches only what the report showed.

use crate::support::*;

/// Runs, in `folder`, the commands of the first choice that the hint for `path` offers.
#[track_caller]
fn follow(world: &World, folder: &str, check: &str, path: &str) {
    let report = world
        .sh(&format!("cd {folder}\nchartpatch {check} --format json"))
        .exits(1);
    let packages = report.json()["packages"].as_array().unwrap().clone();
    let mut findings = packages
        .iter()
        .flat_map(|package| package["findings"].as_array().unwrap());
    let finding = findings.find(|finding| finding["path"] == path).unwrap();
    let hint = finding["hint"].as_str().unwrap();
    let first_choice = hint.split(" or ").next().unwrap();
    let commands: Vec<&str> = first_choice.split('`').skip(1).step_by(2).collect();
    assert!(!commands.is_empty(), "{hint}");
    for command in commands {
        world.sh(&format!("cd {folder}\n{command}")).ok();
    }
}

/// A package at the root, and another in `inner/`, each with a hand edit.
fn nested() -> World {
    let world = World::vendored();
    world.write("inner/chartpatch.yaml", world.manifest(""));
    world.run("update").ok();
    world.commit();
    world.edit(VALUES, "info", "outer");
    world.edit(&format!("inner/{VALUES}"), "info", "inner");
    world
}

#[test]
fn a_hint_for_one_package_spares_a_nested_one() {
    for (folder, file) in [(".", VALUES), ("inner", "../charts/app/values.yaml")] {
        let world = nested();
        let report = world
            .sh(&format!("cd {folder}\nchartpatch check {file}"))
            .exits(1);
        let discard = report
            .out
            .split('`')
            .find(|part| part.contains("update --force"))
            .unwrap();
        world.sh(&format!("cd {folder}\n{discard}")).ok();
        assert!(world.read(VALUES).contains("info"));
        assert!(world.read(&format!("inner/{VALUES}")).contains("inner"));
    }
}

#[test]
fn a_hint_reaches_the_outer_package_from_inside_the_nested_one() {
    let world = nested();
    follow(&world, "inner", "check ../chartpatch.yaml", VALUES);
    world.run("check chartpatch.yaml").ok();
    assert!(!world.exists("inner/patches"));
}

#[test]
fn a_file_that_is_edited_and_out_of_date_can_be_kept() {
    let world = World::with_patches(World::in_format_1());
    world.edit("patches/2-spread.diff", "+spread: node", "+spread: rack");
    world.edit(VALUES, "info", "only-here");
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    // The plain edit can be recorded although the other one cannot.
    follow(&world, ".", "check", DEPLOYMENT);
    follow(&world, ".", "check", VALUES);
    world.run("check --strict").ok();
    assert!(world.read(VALUES).contains("only-here"));
}

#[test]
fn an_out_of_date_file_is_mended_beside_a_hand_edit() {
    let world = World::patched();
    world.edit("patches/2-spread.diff", "+spread: node", "+spread: rack");
    world.edit(DEPLOYMENT, "Recreate", "only-here");
    follow(&world, "charts", "check", VALUES);
    world.run("check --strict").ok();
    assert!(world.read(VALUES).contains("rack"));
    assert!(world.read(DEPLOYMENT).contains("only-here"));
}

#[test]
fn the_same_hint_can_be_pasted_twice() {
    let world = World::vendored();
    for (old, new) in [("info", "first"), ("first", "second")] {
        world.edit(VALUES, old, new);
        follow(&world, ".", "check", VALUES);
    }
    world.run("check --strict").ok().says("2 patches");
}

#[test]
fn a_staged_edit_is_recorded_and_staged() {
    let world = World::vendored();
    world.edit(VALUES, "info", "only-here");
    world.write("unrelated", "");
    world.sh("git add charts").ok();
    follow(&world, "charts/app", "check --staged", VALUES);
    world.run("check --staged --strict").ok();
    world.sh("git status --porcelain").says("?? unrelated");
}

#[test]
fn a_hint_about_the_index_or_a_commit_never_discards_an_edit_that_it_did_not_show() {
    let world = World::vendored();
    world.edit(VALUES, "info", "committed");
    world.commit();
    world.edit(DEPLOYMENT, "Recreate", "not-shown");
    for state in ["--staged", "--rev HEAD"] {
        world
            .run(&format!("check {state}"))
            .exits(1)
            .omits("--force")
            .omits("patch new");
    }
    world.run("patch new both").ok();
    follow(&world, ".", "check --staged", VALUES);
    world.run("check --staged --strict").ok();
}

#[test]
fn a_hint_stays_within_the_chart_that_was_checked() {
    let world = World::patched();
    world
        .server
        .publish("other", "1.0.0", &chart("other", "1.0.0"));
    world
        .run(&format!("add other --repo {}", world.server.url))
        .ok();
    world.edit("charts/other/values.yaml", "info", "not-shown");
    world.edit("patches/2-spread.diff", "+spread: node", "+spread: rack");
    follow(&world, ".", "check --chart app", VALUES);
    world.run("check --chart app").ok();
    assert!(world.read("charts/other/values.yaml").contains("not-shown"));
}

#[test]
fn an_edit_can_be_recorded_while_another_dest_is_missing() {
    let world = World::vendored();
    world
        .server
        .publish("other", "1.0.0", &chart("other", "1.0.0"));
    world
        .run(&format!("add other --repo {}", world.server.url))
        .ok();
    world.commit();
    world.sh("rm -r charts/other").ok();
    world.edit(VALUES, "info", "only-here");
    follow(&world, ".", "check", "charts/other/values.yaml");
    world.run("check --strict").ok();
    assert!(world.read(VALUES).contains("only-here"));
}

/// The manifest asks for 1.1.0, where the first patch conflicts, and a file has a hand edit.
fn edited_while_pending() -> World {
    let world = World::patched();
    let release = app("1.1.0").replacing("values.yaml", "replicas: 1", "replicas: 1\nsurge: 0");
    world.server.publish("app", "1.1.0", &release);
    world.edit("chartpatch.yaml", "1.0.0", "1.1.0");
    world.edit(DEPLOYMENT, "Recreate", "only-here");
    world
}

#[test]
fn an_edit_can_be_kept_while_the_manifest_asks_for_another_version() {
    let world = edited_while_pending();
    let refusal = world.run_untouched("upgrade --pending").exits(1);
    world.sh(&refusal.hinted("chartpatch patch new")).ok();
    world
        .run("upgrade --pending --dry-run")
        .says("unchanged  patches/3-NAME.diff");
    world.edit("chartpatch.yaml", "1.1.0", "1.0.0");
    world.run("check --strict").ok();
    assert!(world.read(DEPLOYMENT).contains("only-here"));
}

#[test]
fn an_edit_can_be_discarded_while_the_manifest_asks_for_another_version() {
    let world = edited_while_pending();
    let refusal = world.run_untouched("upgrade --pending").exits(1);
    world
        .sh(&refusal.hinted("chartpatch upgrade"))
        .says("1.0.0 -> 1.1.0");
    assert!(world.read(DEPLOYMENT).contains("Recreate"));
}

#[test]
fn an_edit_to_a_file_that_a_pending_version_changes_keeps_upstream_s_change() {
    let world = World::vendored();
    let release = app("1.1.0").replacing("values.yaml", "port: 80", "port: 8080");
    world.server.publish("app", "1.1.0", &release);
    world.edit("chartpatch.yaml", "1.0.0", "1.1.0");
    world.edit(VALUES, "info", "only-here");
    follow(&world, ".", "update", VALUES);
    world.run("update").ok();
    let values = world.read(VALUES);
    assert!(values.contains("only-here"));
    assert!(values.contains("port: 8080"));
}

#[test]
fn a_hint_stages_no_file_of_the_user_s() {
    let world = World::vendored();
    world.write(
        "chartpatch.yaml",
        world.manifest("ignore: [charts/app/mine]\n"),
    );
    world.record("01-hostname", DEPLOYMENT, "Recreate", "Ours");
    world.commit();
    world.edit(VALUES, "info", "only-here");
    world.sh("git add charts").ok();
    world.write("charts/app/mine", "");
    world.write("patches/notes.txt", "");
    follow(&world, ".", "check --staged", VALUES);
    world.run("check --staged --strict").ok();
    world
        .sh("git status --porcelain")
        .says("A  patches/02-NAME.diff")
        .says("?? charts/app/mine")
        .says("?? patches/notes.txt");
}
