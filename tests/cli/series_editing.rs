//! Splitting and dropping patches, and removing charts.

use crate::support::*;

const OTHER_VALUES: &str = "charts/other/values.yaml";

/// With the committed patch `both`, which changes two files.
fn with_wide_patch(world: World) -> World {
    world.edit(DEPLOYMENT, "Recreate", "Ours");
    world.record("both", VALUES, "info", "debug");
    world.commit();
    world
}

fn two_charts() -> World {
    let world = World::vendored();
    world
        .server
        .publish("other", "1.0.0", &chart("other", "1.0.0"));
    world
        .run(&format!("add other --repo {}", world.server.url))
        .ok();
    world.commit();
    world
}

#[test]
fn a_list_is_written_only_where_the_default_order_gives_another_tree() {
    let world = World::vendored();
    world.record("m", VALUES, "replicas: 1", "replicas: 1\nmine: 1");
    world.record("a", VALUES, "info", "debug");
    assert_eq!(world.read("chartpatch.yaml"), world.manifest(""));
    world.record("b", VALUES, "mine: 1", "mine: 2");
    assert!(
        world
            .read("chartpatch.yaml")
            .ends_with("  - patches/b.diff\n")
    );
    world.run("check --strict").ok().says("3 patches");
}

#[test]
fn a_glob_takes_a_new_patch_without_a_change_to_the_manifest() {
    let world = World::vendored();
    world.record("m", VALUES, "info", "debug");
    let manifest = world.manifest("patches: [\"patches/*.diff\"]\n");
    world.write("chartpatch.yaml", &manifest);
    world.record("a", DEPLOYMENT, "Recreate", "Ours");
    assert_eq!(world.read("chartpatch.yaml"), manifest);
    world.run("check --strict").ok().says("2 patches");
}

#[test]
fn refresh_takes_the_edits_of_the_named_files_only() {
    let world = World::patched();
    world.edit(VALUES, "info", "debug");
    world.edit(DEPLOYMENT, "Recreate", "Ours");
    world
        .run_untouched("patch refresh spread charts/app/Chart.yaml")
        .exits(2)
        .says("no hand edit to record in");
    world
        .sh("cd charts/app\nchartpatch patch refresh spread templates")
        .ok();
    assert!(world.read("patches/2-spread.diff").contains("Ours"));
    let findings = world.json("check").exits(1).findings();
    assert_eq!(findings, [format!("modified {VALUES}")]);
}

#[test]
fn a_patch_is_split_by_keeping_its_effect() {
    for world in [World::vendored(), World::in_format_1()].map(with_wide_patch) {
        let before = world.files("charts");
        world.run("patch drop both --keep").ok();
        world.run_untouched("update").exits(1).says("hand-edit");
        world.run(&format!("patch new log {VALUES}")).ok();
        world.run_untouched("update").exits(1).says(DEPLOYMENT);
        world.run("patch new rest").ok();
        world.run("check --strict").ok().says("2 patches");
        assert_eq!(world.files("charts"), before);
        world.edit("patches/log.diff", "debug", "trace");
        world.run("update").ok();
    }
}

#[test]
fn a_patch_that_does_not_apply_is_dropped_by_force() {
    for (old, new) in [("-  level: info", "-  level: none"), ("@@ -", "@@ x")] {
        let world = with_wide_patch(World::vendored());
        world.record("port", VALUES, "port: 80", "port: 81");
        world.edit("charts/app/Chart.yaml", "v2", "edited");
        world.edit("patches/both.diff", old, new);
        let refusal = world.run_untouched("patch drop both");
        world
            .sh(&refusal.hinted("chartpatch patch drop"))
            .ok()
            .says("saved a copy");
        let want = app("1.0.0")
            .replacing("values.yaml", "port: 80", "port: 81")
            .replacing("Chart.yaml", "v2", "edited");
        assert_eq!(world.files("charts/app"), want);
    }
}

#[test]
fn two_patches_that_do_not_apply_are_dropped_in_turn() {
    let world = World::patched();
    world.edit("patches/1-scale.diff", "-replicas: 1", "-replicas: 7");
    world
        .run("patch drop scale --force")
        .ok()
        .says("no vendored file was touched");
    world.run("patch drop spread --force").ok();
    world.run("check --strict").ok();
    assert_eq!(world.files("charts/app"), app("1.0.0"));
}

#[test]
fn remove_takes_a_chart_s_entry_files_and_patches() {
    let world = two_charts();
    world.record("1-other", OTHER_VALUES, "info", "only-here");
    world.record("2-app", VALUES, "info", "debug");
    world.edit(OTHER_VALUES, "stable", "both");
    world.record("3-both", VALUES, "stable", "both");
    world
        .run_untouched("remove other --dry-run")
        .ok()
        .says("would remove other 1.0.0");
    world
        .run("remove other")
        .ok()
        .says("saved a copy of patches/1-other.diff, patches/3-both.diff");
    assert_eq!(world.read("chartpatch.yaml"), world.manifest(""));
    assert!(!world.exists("charts/other"));
    assert!(!world.read("chartpatch.lock").contains("other"));
    assert!(!world.read("patches/3-both.diff").contains("other"));
    world
        .run("check --strict")
        .ok()
        .says("4 files match upstream plus 2 patches");
}

#[test]
fn remove_spares_hand_edits_and_the_user_s_own_files() {
    let world = two_charts();
    let manifest = world.read("chartpatch.yaml") + "ignore: [charts/other/OWNERS]\n";
    world.write("chartpatch.yaml", manifest);
    world.write("charts/other/OWNERS", "us\n");
    world.edit(OTHER_VALUES, "info", "only-here");
    world.edit(VALUES, "info", "kept");
    world
        .run_untouched("remove other")
        .exits(1)
        .says(OTHER_VALUES);
    world.run("remove other --force").ok();
    assert_eq!(
        world.files("charts/other"),
        Files::new().with("OWNERS", "us\n")
    );
    assert!(world.read(VALUES).contains("kept"));
}

#[test]
fn the_last_chart_can_be_removed_and_another_added() {
    let world = World::patched();
    world.run("remove typo").exits(2).says("the charts are app");
    world.run("remove app").ok();
    assert_eq!(world.read("chartpatch.yaml"), "# Ours.\ncharts: []\n");
    world.run("check --strict").ok();
    world
        .run(&format!("add app --repo {}", world.server.url))
        .ok();
    assert_eq!(world.files("charts/app"), app("1.0.0"));
}

#[test]
fn an_outer_chart_gets_back_what_the_removed_one_replaced() {
    let outer = app("1.0.0").with("charts/sub/Chart.yaml", "name: sub\n");
    let world = World::vendoring(&outer);
    world.server.publish("sub", "1.0.0", &chart("sub", "1.0.0"));
    let entry = format!(
        "  - {{name: sub, repo: {}, version: 1.0.0, dest: charts/app/charts/sub}}\n",
        world.server.url
    );
    world.write("chartpatch.yaml", world.manifest(&entry));
    world.run("update").ok();
    world.run("remove sub").ok();
    assert_eq!(world.files("charts/app"), outer);
    world.run("check --strict").ok();
}

/// With the committed patches `port` and `log`, of which a teammate has then changed only `port`.
fn behind_a_teammate(world: World) -> World {
    world.record("port", VALUES, "port: 80", "port: 81");
    world.record("log", VALUES, "info", "debug");
    world.commit();
    world.edit("patches/port.diff", "port: 81", "port: 82");
    world.commit();
    world
}

fn assert_split_keeps_both_changes(world: &World) {
    world.run("patch new part").ok();
    assert!(!world.read("patches/part.diff").contains("port: 81"));
    assert!(world.read(VALUES).contains("port: 82"));
    assert!(world.read(VALUES).contains("debug"));
    world.run("check --strict").ok();
}

#[test]
fn keeping_a_file_that_is_behind_brings_it_up_to_date() {
    for world in [World::vendored(), World::in_format_1()].map(behind_a_teammate) {
        world.run("patch drop log --keep").ok();
        world.run_untouched("update").exits(1).says("hand-edit");
        assert_split_keeps_both_changes(&world);
    }
}

#[test]
fn so_it_does_if_the_file_is_edited_too() {
    let world = behind_a_teammate(World::vendored());
    world.edit(VALUES, "replicas: 1", "replicas: 5");
    world.run("patch drop log --keep").ok();
    assert_split_keeps_both_changes(&world);
    assert!(world.read(VALUES).contains("replicas: 5"));
}

#[test]
fn so_it_does_if_the_patch_is_broken() {
    let world = behind_a_teammate(World::vendored());
    world.write("patches/log.diff", "junk\n");
    world.run("patch drop log --keep --force").ok();
    assert_split_keeps_both_changes(&world);
}

#[test]
fn keeping_an_edit_that_collides_with_a_changed_patch_takes_force() {
    let world = behind_a_teammate(World::vendored());
    world.edit(VALUES, "port: 81", "port: 83");
    let refusal = world.run_untouched("patch drop log --keep").exits(1);
    world.sh(&refusal.hinted("chartpatch patch drop")).ok();
    assert!(world.read(VALUES).contains("port: 83"));
}

#[test]
fn force_saves_the_edits_that_it_overwrites() {
    for command in ["patch drop both --force", "remove app --force"] {
        for removed_line in ["-  level: info", "-  level: none"] {
            let world = with_wide_patch(World::vendored());
            world.edit("patches/both.diff", "-  level: info", removed_line);
            world.edit(VALUES, "port: 80", "port: mine");
            let edited = world.read(VALUES);
            let saved = world.json(command).ok().package()["saved"].clone();
            assert_eq!(saved["files"][0], VALUES, "{command}");
            let folder = saved["folder"].as_str().unwrap();
            assert_eq!(world.read(&format!("{folder}/{VALUES}")), edited);
            world.run("check --strict").ok();
        }
    }
}

#[test]
fn a_patch_that_names_no_file_any_more_loses_its_effect_too() {
    for steps in [["", ""], ["commit", ""], ["commit", "commit"]] {
        let world = World::vendored();
        let take = |step: &str| {
            if step == "commit" {
                world.commit();
            }
        };
        world.record("log", VALUES, "info", "debug");
        take(steps[0]);
        world.write("patches/log.diff", "junk\n");
        take(steps[1]);
        world.run("patch drop log --force").ok();
        assert_eq!(world.files("charts/app"), app("1.0.0"), "{steps:?}");
    }
}

#[test]
fn files_that_a_broken_patch_may_have_changed_are_named() {
    let world = World::vendored();
    world.edit(VALUES, "info", "debug");
    world.write("patches/log.diff", "junk\n");
    let run = world.run("patch drop log --force").ok().says(VALUES);
    world.sh(&run.hinted("chartpatch check")).exits(1);
    assert!(world.read(VALUES).contains("debug"));
}

#[test]
fn drop_refuses_a_patch_that_reaches_beyond_the_named_chart() {
    let world = two_charts();
    world.edit(OTHER_VALUES, "info", "debug");
    world.record("both", VALUES, "info", "debug");
    let refusal = world.run_untouched("patch drop both --chart app").exits(2);
    world.sh(&refusal.hinted("chartpatch patch drop")).ok();
    world.run("check --strict").ok();
}

#[test]
fn a_chart_whose_patches_do_not_apply_is_removed_by_force() {
    for (old, new) in [("-  level: info", "-  level: none"), ("@@ -", "@@ x")] {
        let world = two_charts();
        world.record("1-other", OTHER_VALUES, "info", "only-here");
        world.edit(OTHER_VALUES, "only-here", "both");
        world.record("2-both", VALUES, "stable", "both");
        world.commit();
        world.edit("patches/1-other.diff", old, new);
        let refusal = world.run_untouched("remove other");
        world
            .sh(&refusal.hinted("chartpatch remove"))
            .ok()
            .says("removed other 1.0.0");
        assert!(!world.exists("charts/other"));
        assert!(!world.read("patches/2-both.diff").contains("other"));
        assert!(world.read(VALUES).contains("both"));
        world.run("check --strict").ok().says("plus 1 patch");
    }
}

#[test]
fn force_does_not_remove_the_broken_patch_of_another_chart() {
    let world = two_charts();
    world.record("log", VALUES, "info", "debug");
    world.edit("patches/log.diff", "-  level: info", "-  level: none");
    world
        .run_untouched("remove other --force")
        .exits(1)
        .says("patches/log.diff");
}

#[test]
fn an_entry_that_was_never_fetched_is_removed() {
    let world = World::patched();
    let entry = "  - {name: typo, archive: none.tgz}\n";
    world.write("chartpatch.yaml", world.manifest(entry));
    world.write("charts/typo/mine.yaml", "mine\n");
    world.run("remove typo").ok().says("charts/typo was left");
    assert_eq!(world.read("chartpatch.yaml"), world.manifest(""));
    assert!(world.exists("charts/typo/mine.yaml"));
    world.run("check --strict").ok().says("2 patches");
}

#[test]
fn a_mistyped_file_is_reported_as_such() {
    let world = World::patched();
    for command in [
        "patch refresh spread nope",
        "patch new x nope",
        "check nope",
    ] {
        world
            .run_untouched(command)
            .exits(2)
            .says("there is no file or folder `nope`");
    }
}
