//! Output that stays short in a monorepo: `-q`, and the table of `outdated`.

use crate::support::*;

/// Committed packages, each in a folder that is named like its chart.
fn monorepo(charts: &[&str]) -> World {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    for name in charts {
        world.server.publish(name, "1.0.0", &chart(name, "1.0.0"));
        let manifest = world
            .manifest("")
            .replace("name: app", &format!("name: {name}"));
        world.write(&format!("{name}/chartpatch.yaml"), manifest);
    }
    world.run("update").ok();
    world.commit();
    world
}

fn record_level(world: &World) {
    world.edit(&format!("app/{VALUES}"), "info", "debug");
    world.run("-C app patch new level").ok();
}

#[track_caller]
fn assert_silent(run: Run) {
    let run = run.ok();
    assert_eq!(run.out, "");
    assert_eq!(run.err, "");
}

#[test]
fn quiet_prints_nothing_for_a_good_run() {
    let world = monorepo(&["app", "db"]);
    world.edit(&format!("app/{VALUES}"), "info", "debug");
    for command in [
        "-C app patch new level",
        "check",
        "update",
        "update --dry-run",
        "outdated",
        "upgrade",
        "hook install",
        "cache prune",
    ] {
        assert_silent(world.run(&format!("-q {command}")));
    }
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    assert_silent(world.run("upgrade --quiet"));
    assert!(world.read("db/chartpatch.yaml").contains("2.0.0"));
}

#[test]
fn quiet_keeps_findings_hints_and_saved_copies() {
    let world = monorepo(&["app", "db"]);
    world.edit(&format!("app/{VALUES}"), "info", "debug");
    world
        .run("check -q")
        .exits(1)
        .says("error[modified]")
        .says("hint: ")
        .omits("db")
        .omits("2 packages");
    world.run("-C app patch new level").ok();
    world
        .run("-C app patch drop level -q")
        .ok()
        .says("saved a copy of patches/level.diff");
    world.write(
        "db/patches/notes.txt",
        "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
    );
    world.run("check -q").ok().says("warning[patch-unlisted]");
}

#[test]
fn quiet_leaves_data_and_machine_formats_as_they_are() {
    let world = monorepo(&["app", "db"]);
    record_level(&world);
    world.edit(&format!("app/{VALUES}"), "port: 80", "port: 81");
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    for command in [
        "list",
        "diff",
        "cache dir",
        "-C app patch export level",
        "upgrade db --dry-run",
        "review --base HEAD",
        "check --format json",
        "check --format github",
        "outdated --format json",
        "status --format json",
    ] {
        let normal = world.run(command);
        assert!(!normal.out.is_empty(), "{command}");
        let quiet = world.run(&format!("{command} -q")).exits(normal.code);
        assert_eq!(quiet.out, normal.out, "{command}");
    }
}

#[test]
fn quiet_import_names_only_what_drifted() {
    let world = monorepo(&["app", "db"]);
    for name in ["app", "db"] {
        let dependency = format!(
            "{{name: {name}, version: 1.0.0, repository: '{}'}}",
            world.server.url
        );
        let parent =
            format!("apiVersion: v2\nname: p\nversion: 1.0.0\ndependencies: [{dependency}]\n");
        world.write(&format!("{name}/Chart.yaml"), parent);
    }
    world.sh("rm */chartpatch.*").ok();
    world.edit(&format!("app/{VALUES}"), "info", "debug");
    world.run("import -q").says("drifted  app").omits("db");
    assert!(world.exists("db/chartpatch.yaml"));
}

#[test]
fn the_hook_is_quiet_and_so_is_a_renewed_one() {
    let world = monorepo(&["app", "db"]);
    world.run("hook install").ok();
    let hook = ".git/hooks/pre-commit";
    let earlier = "#!/bin/sh\n\
        # Stops a commit in which a vendored chart is not upstream plus its patches.\n\
        [ -n \"$(git ls-files -- ':(top,glob)**/chartpatch.yaml' \
        ':(top,glob)**/chartpatch.lock')\" ] || exit 0\n\
        exec chartpatch check --staged --offline\n";
    world.write(hook, earlier);
    world.run("hook install").ok().says("installed");
    assert_silent(world.sh("git commit -q --allow-empty -m good"));
    world.edit(&format!("app/{VALUES}"), "info", "debug");
    world
        .sh("git commit -qam bad")
        .exits(1)
        .says("error[modified]")
        .omits("ok db");
}

#[test]
fn outdated_is_one_table_with_a_true_last_line() {
    let world = monorepo(&["app", "broken", "current", "held"]);
    record_level(&world);
    world.edit(&format!("app/{VALUES}"), "replicas: 1", "replicas: 2");
    world.run("-C app patch new scale").ok();
    let new = app("1.10.0")
        .replacing("values.yaml", "info", "debug")
        .replacing("values.yaml", "replicas: 1", "replicas: 3");
    world.server.publish("app", "1.10.0", &new);
    world
        .server
        .publish("held", "2.0.0", &chart("held", "2.0.0"));
    world.edit("held/chartpatch.yaml", "\"1.0.0\"", "^1");
    world.write("broken/chartpatch.yaml", "charts: 3\n");

    let run = world.run("outdated").exits(2).says("error[invalid]");
    let (_, table) = run.out.split_once("\n\n").unwrap();
    assert_eq!(
        table,
        "PACKAGE  CHART    LOCKED  ALLOWED  NEWEST  PATCHES\n\
         app      app      1.0.0   1.10.0   1.10.0  conflict: scale.diff; absorbed: level.diff\n\
         current  current  1.0.0   1.0.0    1.0.0   -\n\
         held     held     1.0.0   1.0.0    2.0.0   none\n\
         1 of 4 packages is outdated; 1 held back by a range or `track`; \
         1 could not be looked up\n"
    );
    world
        .run("outdated -q")
        .exits(2)
        .says("error[invalid]")
        .says("conflict: scale.diff")
        .omits("current")
        .omits("held");
}
