//! `overlay`: the user's own files, laid over a chart.

use crate::support::*;
use crate::transforms::set_keys;

const SOURCE: &str = "overlay/templates/service.yaml";
const COPY: &str = "charts/app/templates/service.yaml";
const OURS: &str = "kind: Service\nmetadata:\n  name: ours\nspec: {}\n";

/// The overlay hides one of upstream's files, and adds another.
fn lay_over(world: World) -> World {
    world.write(SOURCE, OURS);
    world.write("overlay/files/own.txt", "own\n");
    set_keys(&world, "overlay: overlay");
    world.run("update").ok();
    world
}

fn overlaid() -> World {
    let world = lay_over(World::vendored());
    world.commit();
    world
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn a_change_to_the_overlay_leaves_the_tree_out_of_date() {
    let world = overlaid();
    assert_eq!(world.read(COPY), OURS);
    let lock = world.read("chartpatch.lock");
    world.forget_cache();
    world.run("check --strict --offline").ok();
    world.edit(SOURCE, "ours", "new");
    world
        .sh("chmod +x overlay/files/own.txt && rm -r .git/chartpatch")
        .ok();
    world
        .run("check --offline")
        .exits(1)
        .says(SOURCE)
        .omits("by hand");
    world.run("check --staged --offline").ok();
    world.run("update --offline").ok();
    assert_eq!(
        world.files("charts/app/files"),
        world.files("overlay/files")
    );
    assert!(world.read(COPY).contains("name: new"));
    assert_eq!(world.read("chartpatch.lock"), lock);
    world.run("list").ok().says("overlay  app  overlay");
}

#[test]
fn what_git_ignores_is_no_part_of_it() {
    let world = overlaid();
    world.write(".gitignore", "*.swp\n");
    world.write("overlay/.a.swp", "");
    world.run_untouched("update").ok();
}

#[test]
fn an_edit_to_the_copy_is_recorded_in_the_overlay() {
    for command in ["patch new name", "patch refresh"] {
        let world = overlaid();
        world.edit(COPY, "ours", "edited");
        world.run_untouched("update").exits(1).says("hand-edit");
        world.run(command).ok();
        assert_eq!(world.read(SOURCE), world.read(COPY));
        assert!(!world.exists("patches"));
        world.run("check --strict").ok();
    }
}

#[test]
fn a_deletion_and_other_edits_go_into_a_patch() {
    let world = overlaid();
    world.edit(COPY, "ours", "edited");
    world.sh("rm charts/app/files/own.txt").ok();
    world.record("both", VALUES, "info", "debug");
    let patch = world.read("patches/both.diff");
    assert!(patch.contains("-own\n") && !patch.contains("edited"));
    assert!(world.exists("overlay/files/own.txt") && world.read(SOURCE).contains("edited"));
    world.run("check --strict").ok();
    world
        .run("patch export both")
        .exits(1)
        .says("overlay/files/own.txt");
}

#[test]
fn an_edit_on_both_sides_is_refused() {
    let world = overlaid();
    world.edit(SOURCE, "kind: Service", "kind: Theirs");
    world.edit(COPY, "spec: {}", "spec: mine");
    for command in ["patch new name", "patch refresh", "update"] {
        world.run_untouched(command).exits(1).says("hand-edit");
    }
    world
        .run("patch new name --force")
        .ok()
        .says("saved a copy");
}

fn patch_the_copy(world: &World) {
    let patch =
        format!("--- a/{COPY}\n+++ b/{COPY}\n@@ -3 +3 @@\n-  name: ours\n+  name: patched\n");
    world.write("patches/name.diff", patch);
    world.run("update").ok();
}

#[test]
fn where_a_patch_changes_the_copy_it_takes_the_edit() {
    let world = overlaid();
    patch_the_copy(&world);
    world.edit(COPY, "patched", "again");
    world.run("patch refresh").ok();
    assert_eq!(world.read(SOURCE), OURS);
    assert!(world.read("patches/name.diff").contains("+  name: again"));
}

#[test]
fn a_patch_is_carried_over_a_change_to_the_overlay() {
    for is_fresh_clone in [false, true] {
        let world = lay_over(World::vendored());
        patch_the_copy(&world);
        if is_fresh_clone {
            world.commit();
            world.sh("rm -r .git/chartpatch").ok();
        }
        world.edit(SOURCE, "name: ours", "name: other");
        let refusal = world.run_untouched("update").exits(1);
        let stop = world.sh(&refusal.hinted("chartpatch upgrade")).exits(1);
        stop.says("now has `other`, and the patch sets `patched`");
        world
            .run(&format!("upgrade --continue --use-patched {COPY}"))
            .ok();
        assert!(world.read("patches/name.diff").contains("-  name: other"));
        world.run("check --strict").ok();
    }
}

#[test]
fn an_upgrade_shows_the_change_that_the_overlay_hides() {
    let world = overlaid();
    let release = app("2.0.0").replacing("templates/service.yaml", "name: app", "name: new");
    world.server.publish("app", "2.0.0", &release);
    world.run("outdated").ok().says("overlay-hides-change");
    let run = world.json("upgrade").ok();
    assert_eq!(run.findings(), [format!("overlay-hides-change {SOURCE}")]);
    run.says(r"-  name: app\n+  name: new");
    assert_eq!(world.read(COPY), OURS);
    world.server.publish(
        "app",
        "3.0.0",
        &release.replacing("Chart.yaml", "2.0.0", "3.0.0"),
    );
    assert_eq!(world.json("upgrade").ok().findings(), [""; 0]);
}

#[test]
fn helm_is_told_to_leave_the_overlay_out_of_a_parent_chart() {
    let world = World::vendored();
    world.write("Chart.yaml", "name: parent\n");
    let world = lay_over(world);
    assert_eq!(world.read(".helmignore"), "/overlay/\n");
    world.run("remove app").ok();
    assert!(world.exists(SOURCE) && !world.exists(COPY));
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_bad_overlay_names_its_line_and_writes_nothing() {
    let world = World::vendored();
    world.write("real/templates", "a file where the chart has a folder\n");
    world.sh("ln -s real link").ok();
    for (folder, words) in [
        ("charts/app/own", "not outside the dest"),
        ("charts", "not outside the dest"),
        ("patches", "chartpatch's own files"),
        ("../up", "leaves its folder"),
        ("link", "through the symlink `link`"),
        ("link/inner", "through the symlink `link`"),
        ("real/templates", "is not a folder"),
        ("nothing", "has no files"),
    ] {
        set_keys(&world, &format!("overlay: {folder}"));
        let run = world.run_untouched("update").exits(2);
        run.says("chartpatch.yaml:6").says(words);
    }
    set_keys(&world, "overlay: real");
    world
        .run_untouched("update")
        .exits(2)
        .says("cannot exist beside");
}

#[test]
fn a_shallow_clone_does_not_take_a_changed_overlay_for_an_edited_copy() {
    let world = overlaid();
    world.edit(SOURCE, "ours", "new");
    world.commit();
    world.sh("git clone -q --depth 1 file://$PWD clone").ok();
    let refusal = world.run("-C clone patch new keep").exits(1);
    refusal.says(SOURCE).says("too little history");
    assert!(world.read(&format!("clone/{SOURCE}")).contains("new"));
}
