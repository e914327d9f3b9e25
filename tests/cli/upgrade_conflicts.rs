//! An upgrade that stops, and goes on or back.

use crate::support::*;
use crate::upgrade::fates;

/// Four dependent patches, of which the second and the fourth collide with 2.0.0. The package is a
/// chart.
fn stopped() -> (World, Files) {
    let world = World::vendoring(&app("1.0.0").with("README.md", "App\n=======\n\ntext\n"));
    world.write("Chart.yaml", "name: parent\n");
    world.record("1-scale", VALUES, "replicas: 1", "replicas: 2");
    world.record("tag", VALUES, "tag: stable", "tag: ours\n  digest: none");
    world.record("digest", VALUES, "digest: none", "digest: some");
    world.record("readme", "charts/app/README.md", "text", "ours");
    world.commit();
    world.server.publish(
        "app",
        "2.0.0",
        &app("2.0.0")
            .replacing("values.yaml", "tag: stable", "tag: theirs")
            .with("README.md", "App\n=======\n\ntheirs\n")
            .with("new", ""),
    );
    let before = world.files("");
    let preview = world
        .run_untouched("upgrade --dry-run --format json")
        .exits(1);
    assert_eq!(
        fates(&preview),
        ["unchanged", "conflict", "conflict", "conflict"]
    );
    world
        .run("upgrade")
        .exits(1)
        .says("values.yaml:5: patches/2-tag.diff is in conflict")
        .says("Why tag")
        .says("waiting");
    (world, before)
}

/// Puts `lines` in place of the file's first conflict.
fn resolve(world: &World, path: &str, lines: &str) {
    let text = world.read(path);
    let start = text.find("<<<<<<<").unwrap();
    let last_marker = text.find(">>>>>>>").unwrap();
    let before = &text[..start];
    let (_, after) = text[last_marker..].split_once('\n').unwrap();
    world.write(path, format!("{before}{lines}{after}"));
}

#[test]
fn continue_goes_through_the_series_with_no_network() {
    let (world, _) = stopped();
    assert!(world.read(VALUES).contains(concat!(
        "<<<<<<< patches/2-tag.diff\n",
        "  tag: ours\n",
        "||||||| old upstream 1.0.0\n",
        "  tag: stable\n",
        "=======\n",
        "  tag: theirs\n",
        ">>>>>>> new upstream 2.0.0\n",
        "  digest: none\n"
    )));
    world
        .sh("git status --porcelain --untracked-files=all")
        .omits(".chartpatch");
    assert!(world.exists("charts/.chartpatch"));
    for command in ["check", "update --force", "upgrade", "patch new x"] {
        world
            .run_untouched(command)
            .exits(1)
            .says("upgrade-unfinished");
    }
    world.forget_cache();
    world.server.requests();
    world
        .run_untouched("upgrade --continue")
        .exits(1)
        .says("marker is still here");
    resolve(&world, VALUES, "  tag: both\n");
    assert_eq!(
        fates(&world.json("upgrade --continue").exits(1)),
        ["unchanged", "refreshed", "refreshed", "conflict"]
    );
    resolve(&world, "charts/app/README.md", "theirs\n");
    assert_eq!(
        fates(&world.json("upgrade --continue").ok()),
        ["unchanged", "refreshed", "refreshed", "dropped"]
    );
    assert!(world.server.requests().is_empty());
    assert!(!world.exists("charts/.chartpatch"));
    assert!(
        world
            .read(VALUES)
            .contains("replicas: 2\n\nimage:\n  name: app\n  tag: both\n  digest: some\n")
    );
    assert!(
        world
            .read("patches/2-tag.diff")
            .contains("-  tag: theirs\n+  tag: both")
    );
    world.run("check --strict").ok();
    world
        .run("upgrade --continue")
        .exits(2)
        .says("no upgrade is waiting");
}

#[test]
fn abort_restores_every_byte_from_any_stop() {
    for stops in [1, 2] {
        let (world, before) = stopped();
        resolve(&world, VALUES, "  tag: both\n");
        if stops == 2 {
            world.run("upgrade --continue").exits(1);
        }
        world.run("upgrade --abort").ok();
        assert_eq!(world.files(""), before);
    }
}

#[test]
fn abort_keeps_an_edit_outside_the_conflict_unless_forced() {
    let (world, before) = stopped();
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    let refusal = world
        .run_untouched("upgrade --abort")
        .exits(1)
        .says(DEPLOYMENT);
    world
        .sh(&refusal.hinted("chartpatch upgrade --abort --force"))
        .ok();
    assert_eq!(world.files(""), before);
}

#[test]
fn another_branch_is_never_written_over() {
    let (world, before) = stopped();
    world.sh("git stash -qu").ok();
    world
        .run_untouched("upgrade --continue")
        .exits(1)
        .says("are gone");
    world.sh("git checkout -qb other").ok();
    world.record("other", VALUES, "info", "debug");
    world.commit();
    world.run("check --strict").ok();
    for command in ["upgrade --continue", "upgrade --abort", "upgrade"] {
        world
            .run_untouched(command)
            .exits(1)
            .says("started on `main`");
    }
    world.sh("git checkout -q main").ok();
    world.sh("git stash pop -q").ok();
    world.run("upgrade --abort").ok();
    assert_eq!(world.files(""), before);
    world.run("upgrade").exits(1);
    world.sh("git stash -qu").ok();
    world.sh("git checkout -q other").ok();
    world.run("upgrade --abort --force").ok();
    world.sh("git diff --exit-code").ok();
    world.run("check").ok();
}

#[test]
fn changed_inputs_stop_continue() {
    let (world, _) = stopped();
    world.edit("patches/3-digest.diff", "some", "other");
    world
        .run_untouched("upgrade --continue")
        .exits(1)
        .says("patches/3-digest.diff: this file has changed");
    world.run("upgrade --abort").ok();
    assert!(world.read("patches/3-digest.diff").contains("other"));
}

#[test]
fn a_deleted_or_binary_file_needs_a_choice() {
    let world = World::vendoring(&app("1.0.0").with("logo", b"\0old"));
    world.write("charts/app/logo", b"\0ours");
    world.record("p", DEPLOYMENT, "Recreate", "RollingUpdate");
    world.server.publish(
        "app",
        "2.0.0",
        &app("2.0.0")
            .with("logo", b"\0theirs")
            .without("templates/deployment.yaml"),
    );
    world
        .run("upgrade")
        .exits(1)
        .says("upstream deleted this file")
        .says("not text");
    let refusal = world
        .run_untouched("upgrade --continue --format json")
        .exits(1);
    assert_eq!(refusal.findings().len(), 2);
    world
        .run_untouched(&format!("upgrade --continue --use-upstream {VALUES}"))
        .exits(2)
        .says("no choice to make");
    world
        .run(&format!(
            "upgrade --continue --use-upstream {DEPLOYMENT} --use-patched charts/app/logo"
        ))
        .ok();
    assert_eq!(
        world.files("charts/app"),
        app("2.0.0")
            .with("logo", b"\0ours")
            .without("templates/deployment.yaml")
    );
    world.run("check --strict").ok();
}

#[test]
fn a_backup_with_markers_is_refused_and_other_edits_are_named() {
    let (world, _) = stopped();
    world.sh(&format!("cp {VALUES} {VALUES}.orig")).ok();
    resolve(&world, VALUES, "  tag: both\n");
    world
        .run_untouched("upgrade --continue")
        .exits(1)
        .says("values.yaml.orig")
        .says("if it is a backup");
    world.write(&format!("{VALUES}.orig"), "meant\n");
    world
        .run("upgrade --continue")
        .exits(1)
        .says("taken into the patch: charts/app/values.yaml.orig");
}
