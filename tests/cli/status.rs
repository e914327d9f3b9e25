//! `status`, and what `list` says of a stopped upgrade.

use serde_json::json;

use crate::support::*;

const SERVICE: &str = "charts/app/templates/service.yaml";

/// The state of the only package. `status` must succeed, write nothing, and ask no server.
#[track_caller]
fn state(world: &World) -> String {
    // This forgets the requests so far.
    world.server.requests();
    let package = world.run_untouched("status --format json").ok().package();
    assert!(world.server.requests().is_empty());
    package["state"].as_str().unwrap().to_owned()
}

/// Runs the suggested command that starts with `start`, which has to leave the package clean.
#[track_caller]
fn follow(world: &World, start: &str) {
    world.sh(&world.run("status").ok().hinted(start)).ok();
    assert_eq!(state(world), "clean");
}

/// An upgrade that stopped at `2-ours`, with a conflict in each of two files.
fn stopped() -> World {
    let world = World::vendored();
    world.record("1-calm", SERVICE, "name: app", "name: ours");
    world.edit(DEPLOYMENT, "Recreate", "Ours");
    world.record("2-ours", VALUES, "level: info", "level: ours");
    world.commit();
    let new = app("2.0.0")
        .replacing("values.yaml", "replicas: 1", "replicas: 1\nfar: away")
        .replacing("values.yaml", "level: info", "level: theirs")
        .replacing("templates/deployment.yaml", "Recreate", "Theirs");
    world.server.publish("app", "2.0.0", &new);
    world.run("upgrade").exits(1);
    world
}

#[test]
fn a_clean_package_is_only_counted() {
    let world = World::patched();
    world.forget_cache();
    assert_eq!(state(&world), "clean");
    let run = world.run("status").ok();
    assert_eq!(run.out, "1 package: nothing needs attention\n");
    assert_eq!(world.run("status -q").ok().out, "");
}

#[test]
fn only_a_bad_request_fails() {
    Sandbox::in_git().run("status").exits(2).says("found no");
    let world = World::vendored();
    world.run("status --chart none").exits(2);
    world.json("status nowhere").exits(2).says("invalid");
}

#[test]
fn hand_edits_are_told_from_files_that_are_out_of_date() {
    let world = World::patched();
    world.edit(VALUES, "info", "debug");
    assert_eq!(state(&world), "hand-edits");
    follow(&world, "chartpatch patch new");
    world.commit();

    world.edit("patches/2-spread.diff", "+spread: node", "+spread: rack");
    assert_eq!(state(&world), "out-of-date");
    follow(&world, "chartpatch update");
    world.commit();

    world.sh("rm -r charts").ok();
    assert_eq!(state(&world), "out-of-date");
}

#[test]
fn a_new_version_in_the_manifest_is_pending() {
    let world = World::patched();
    world.server.publish("app", "1.1.0", &app("1.1.0"));
    world.edit("chartpatch.yaml", "1.0.0", "1.1.0");
    assert_eq!(state(&world), "pending-version");
    world.run("status").says("1.1.0");
    follow(&world, "chartpatch up");
}

#[test]
fn each_broken_input_has_its_state() {
    let world = World::patched();
    world.edit("patches/1-scale.diff", "-replicas: 1", "-replicas: 7");
    assert_eq!(state(&world), "patch-failed");
    world.sh("git checkout -q .").ok();

    world.edit("chartpatch.yaml", "version:", "verison:");
    assert_eq!(state(&world), "invalid");
    world.run("status").says("did you mean `version`");
    world.sh("git checkout -q .").ok();

    world.write("chartpatch.yaml", world.manifest("    remove: [none]\n"));
    world.run("update").ok();
    assert_eq!(state(&world), "warnings");

    assert_eq!(state(&World::new()), "unverified");
}

#[test]
fn conflicts_that_git_left_are_no_hand_edits() {
    let world = World::vendored();
    world.sh("git checkout -qb topic").ok();
    world.edit(VALUES, "info", "debug");
    world.commit();
    world.sh("git checkout -q main").ok();
    world.edit(VALUES, "info", "trace");
    world.commit();
    world.sh("git merge topic").exits(1);
    assert_eq!(state(&world), "conflicted");

    world.sh("git reset -q --hard").ok();
    let markers = "<<<<<<< HEAD\nignore: [a]\n=======\n>>>>>>> topic\n";
    world.write("chartpatch.yaml", world.manifest(markers));
    assert_eq!(state(&world), "conflicted");
}

#[test]
fn an_interrupted_write_is_named_and_not_recovered() {
    let world = World::vendored();
    let fixture = "tests/cli/formats/1/killed/state";
    let state_files = world.files(&format!("{}/{fixture}", env!("CARGO_MANIFEST_DIR")));
    world.put(".chartpatch", &state_files);
    assert_eq!(state(&world), "interrupted");
}

#[test]
fn a_monorepo_lists_what_needs_attention_with_commands_that_work_from_here() {
    let world = World::new();
    for folder in ["a", "b", "c", "d"] {
        world.write(&format!("{folder}/chartpatch.yaml"), world.manifest(""));
    }
    world.sh("rm chartpatch.yaml").ok();
    world.run("update").ok();
    world.commit();
    world.sh("git sparse-checkout set a b c").ok();
    world.edit(&format!("b/{VALUES}"), "info", "debug");

    let run = world.run("status").ok().omits("a: ").omits("c: ");
    assert!(run.out.starts_with("b: hand edits\n"), "{}", run.out);
    assert!(run.out.contains("\nd: not checked\n"), "{}", run.out);
    assert!(run.out.ends_with("\n2 of 4 packages need attention\n"));
    world.sh(&run.hinted("chartpatch -C b patch new")).ok();
    world
        .run("status a b")
        .ok()
        .says("2 packages: nothing needs attention");
}

#[test]
fn a_stopped_upgrade_shows_its_conflicts_and_what_upstream_changed_there() {
    let world = stopped();
    world.forget_cache();
    assert_eq!(state(&world), "upgrade-stopped");
    world
        .run("status")
        .says("upgrading app 1.0.0 -> 2.0.0, at patches/2-ours.diff")
        .says("unresolved: charts/app/templates/deployment.yaml:8: ")
        .says("unresolved: charts/app/values.yaml:16: ")
        .says("| -  level: info\n")
        .says("| +  level: theirs\n")
        .omits("far: away")
        .says("`chartpatch upgrade --continue`");

    world.write(DEPLOYMENT, "kind: Both\n");
    world.edit(VALUES, "replicas", "# One more line.\nreplicas");
    let upgrade = &world.json("status").ok().package()["upgrade"];
    let moved = json!([{"name": "app", "from": "1.0.0", "to": "2.0.0"}]);
    assert_eq!(upgrade["charts"], moved);
    assert_eq!(upgrade["conflicts"][0]["resolved"], true);
    assert_eq!(upgrade["conflicts"][1]["resolved"], false);
    assert_eq!(upgrade["conflicts"][1]["lines"], json!([17]));

    world.write(VALUES, "level: both\n");
    world.run("status").omits("unresolved");
    follow(&world, "chartpatch upgrade --continue");
}

#[test]
fn a_file_that_upstream_deleted_gets_the_command_that_chooses() {
    let world = World::vendored();
    world.record("ours", SERVICE, "name: app", "name: ours");
    let mut new = app("2.0.0");
    new.remove("templates/service.yaml");
    world.server.publish("app", "2.0.0", &new);
    world.run("upgrade").exits(1);
    world
        .run("status")
        .says("upstream deleted this file")
        .says("| -kind: Service");
    follow(&world, "chartpatch upgrade --continue --use-upstream");
}

#[test]
fn a_damaged_upgrade_fails_neither_status_nor_list() {
    let world = stopped();
    world.write(".chartpatch/upgrade.json", "{");
    assert_eq!(state(&world), "upgrade-stopped");
    for command in ["status", "list"] {
        let run = world.run(command).ok().says("damaged");
        run.says("`chartpatch upgrade --abort --force`");
    }
}

#[test]
fn list_says_that_an_upgrade_is_stopped_and_still_serves_scripts() {
    let world = stopped();
    let run = world.run("list").ok().says("1.0.0 -> 2.0.0 (stopped)");
    assert!(run.out.starts_with("stopped: "), "{}", run.out);
    let package = world.json("list").ok().package();
    assert_eq!(package["upgrade_stopped"], true);
    assert_eq!(package["charts"][0]["version"], "1.0.0");
    assert_eq!(package["charts"][0]["upgrading_to"], "2.0.0");

    world.write("other/chartpatch.yaml", world.manifest(""));
    world.run("list").ok().says("2 packages: 1 ok, 1 stopped\n");
    world.run("upgrade --abort").ok();
    world.run("list").ok().omits("stopped");
}
