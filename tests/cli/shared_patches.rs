//! Patches that several packages, or several charts, have in common.

use crate::support::*;

const LOG: &str = "--- a/values.yaml\n+++ b/values.yaml\n@@ -13,4 +13,4 @@\n \n log:\n-  level: \
                   info\n+  level: debug\n   format: text\n";

/// The packages `a` and `b`, each with `list` as its patches, and [`LOG`] at `file`.
fn packages(file: &str, list: &str) -> World {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    for folder in ["a", "b"] {
        let manifest = world.manifest(&format!("patches: [{list}]\n"));
        world.write(&format!("{folder}/chartpatch.yaml"), manifest);
    }
    world.write(file, LOG);
    world
}

fn sharing() -> World {
    let world = packages("common/log.diff", "../common/log.diff");
    world.run("update").ok();
    world.commit();
    world.sh("git checkout -qb topic").ok();
    world
}

fn publish(world: &World, name: &str, old: &str, new: &str) {
    let release = chart(name, "2.0.0").replacing("values.yaml", old, new);
    world.server.publish(name, "2.0.0", &release);
}

/// One package, in which [`LOG`] is for the charts `app` and `other`.
fn two_charts() -> World {
    let world = World::new();
    world
        .server
        .publish("other", "1.0.0", &chart("other", "1.0.0"));
    let more = format!(
        "  - {{name: other, repo: {}, version: 1.0.0}}\n\
         patches:\n  - {{file: patches/log.diff, chart: [app, other]}}\n",
        world.server.url
    );
    world.write("chartpatch.yaml", world.manifest(&more));
    world.write("patches/log.diff", LOG);
    world.run("update").ok();
    world.commit();
    world
}

#[test]
fn every_check_follows_a_shared_patch() {
    let world = sharing();
    assert!(world.read(&format!("b/{VALUES}")).contains("debug"));
    world.forget_cache();
    world.run("check --strict --offline --staged").ok();
    world.edit("common/log.diff", "debug", "trace");
    let behind = ["a", "b"].map(|folder| format!("modified {folder}/{VALUES}"));
    for arguments in ["", "--since main", "common", "common/log.diff"] {
        let run = world.json(&format!("check {arguments}")).exits(1);
        assert_eq!(run.findings(), behind, "{arguments}");
    }
    world.commit();
    for arguments in ["--since main --staged", "--since main --rev HEAD"] {
        assert_eq!(world.json(&format!("check {arguments}")).findings(), behind);
    }
    world.run("update").ok();
    world.run("review --base main").ok().says("common/log.diff");
    world.run("list a").ok().says("common/log.diff");
}

#[test]
fn a_shared_patch_is_never_rewritten_or_deleted() {
    let world = sharing();
    world.edit(&format!("a/{VALUES}"), "debug", "mine");
    world
        .run_untouched("-C a patch refresh")
        .exits(1)
        .says("copy it to patches/log.diff");
    world.run("-C a patch new mine").ok();
    world
        .run("-C b patch drop ../common/log.diff")
        .ok()
        .says("its file stays");
    assert_eq!(world.read("common/log.diff"), LOG);
    assert_eq!(world.files("b/charts/app"), app("1.0.0"));
    world.run("check --strict").ok();
}

#[test]
fn nor_is_a_package_s_own_patch_that_another_one_lists() {
    let world = packages("a/patches/log.diff", "../a/patches/log.diff");
    world
        .run("update")
        .exits(2)
        .says("list it as `patches/log.diff`");
    world.write("a/chartpatch.yaml", world.manifest(""));
    world.run("update").ok();
    world.edit(&format!("a/{VALUES}"), "debug", "mine");
    world
        .run_untouched("-C a patch refresh")
        .exits(1)
        .says("the package `b`");
    world.run("-C a patch drop log --force").ok();
    assert_eq!(world.read("a/patches/log.diff"), LOG);
    world.run("check --strict").ok();
}

#[test]
fn at_an_upgrade_it_stays_as_it_is_or_leaves_the_list() {
    let world = sharing();
    publish(&world, "app", "replicas: 1", "# Moved down.\nreplicas: 1");
    world.run("upgrade a").ok().says("unchanged");
    publish(&world, "app", "info", "debug");
    world.forget_cache();
    world.run("upgrade b").ok().says("absorbed");
    assert!(world.read("b/chartpatch.yaml").ends_with("patches: []\n"));
    assert_eq!(world.read("common/log.diff"), LOG);
}

#[test]
fn a_glob_gives_way_to_the_names_that_are_left() {
    let world = packages("common/log.diff", "\"../common/*.diff\"");
    let new_file = "--- /dev/null\n+++ b/templates/n.yaml\n@@ -0,0 +1 @@\n+n: 1\n";
    world.write("common/new.diff", new_file);
    world.run("update").ok();
    world.run("-C a patch drop log").ok();
    assert!(
        world
            .read("a/chartpatch.yaml")
            .ends_with("patches: [\"../common/new.diff\"]\n")
    );
    world.run("check --strict").ok();
}

#[test]
fn an_upgrade_that_would_rewrite_it_says_how_to_copy_it_in() {
    let world = sharing();
    publish(&world, "app", "format: text", "format: json");
    world
        .run_untouched("upgrade a")
        .exits(1)
        .says("copy it to patches/log.diff");
    world.write("a/patches/log.diff", LOG);
    world.edit("a/chartpatch.yaml", "../common/", "patches/");
    world.run("upgrade a").ok().says("1.0.0 -> 2.0.0");
}

#[test]
fn in_conflict_it_can_be_given_up_but_not_rewritten() {
    let world = sharing();
    publish(&world, "app", "info", "warn");
    let stop = world.run("upgrade a").exits(1);
    stop.says("--skip").says("copy it to patches/log.diff");
    let rewrite = format!("upgrade a --continue --use-patched {VALUES}");
    world.run_untouched(&rewrite).exits(1).says("rewritten");
    world.run("upgrade a --skip").ok().says("dropped");
    assert_eq!(world.read("common/log.diff"), LOG);
    world.run("check --strict").ok();
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_patch_has_to_lie_in_the_repository_and_outside_every_dest() {
    for (file, item, why) in [
        ("../log.diff", "../../log.diff", "leaves the repository"),
        (
            "b/charts/app/log.diff",
            "../b/charts/app/log.diff",
            "inside a dest",
        ),
        (
            "common/log.diff",
            "../common/../../log.diff",
            "through `..`",
        ),
        (
            "common/log.diff",
            "../link/log.diff",
            "link: this is a symlink",
        ),
        ("common/log.diff", "../common/gone.diff", "is missing"),
    ] {
        let world = packages(file, item);
        world.sh("ln -s common link").ok();
        world.run_untouched("update a").exits(2).says(why);
    }
}

#[test]
fn a_shared_patch_moves_the_lock_to_format_2() {
    let world = World::in_format_1();
    world.sh("mkdir a\nmv chartpatch.* charts a").ok();
    world.commit();
    world.write("log.diff", LOG);
    world.write(
        "a/chartpatch.yaml",
        world.manifest("patches: [../log.diff]\n"),
    );
    world.run("update").ok();
    assert!(world.read("a/chartpatch.lock").contains("format: 2"));
}

#[test]
fn one_patch_changes_each_of_its_charts() {
    let world = two_charts();
    world.forget_cache();
    world
        .run("check --strict --offline")
        .ok()
        .says("plus 1 patch");
    world.run("patch export log").ok().says("+  level: debug");
    world.edit(VALUES, "debug", "trace");
    world
        .run_untouched("patch refresh")
        .exits(1)
        .says("is for several charts");
    world.edit("charts/other/values.yaml", "debug", "trace");
    world.run("patch refresh log").ok();
    world.run("check --strict").ok();
    world.run("patch drop log").ok();
    assert_eq!(world.files("charts/other"), chart("other", "1.0.0"));
    assert!(!world.exists("patches/log.diff"));
}

#[test]
fn a_chart_leaves_the_item_when_it_absorbs_the_patch_or_is_removed() {
    for command in ["upgrade --chart other", "remove other"] {
        let world = two_charts();
        publish(&world, "other", "info", "debug");
        world.run(command).ok();
        let manifest = world.read("chartpatch.yaml");
        assert!(manifest.ends_with("  - {file: patches/log.diff, chart: app}\n"));
        world.run("check --strict").ok();
    }
}

#[test]
fn it_is_rewritten_if_all_its_charts_need_the_same() {
    let world = two_charts();
    for name in ["app", "other"] {
        publish(&world, name, "format: text", "format: json");
    }
    world
        .run_untouched("upgrade --chart app")
        .exits(1)
        .says("is for several charts");
    world.run("upgrade").ok();
    world.run("check --strict").ok();
}

#[test]
fn drop_takes_it_off_the_named_chart_only() {
    let world = two_charts();
    world.run("patch drop log --chart other").ok();
    let manifest = world.read("chartpatch.yaml");
    assert!(manifest.ends_with("  - {file: patches/log.diff, chart: app}\n"));
    assert_eq!(world.files("charts/other"), chart("other", "1.0.0"));
    world.run("check --strict").ok();
    world.run_untouched("patch drop log --chart other").exits(2);
}

#[test]
fn so_it_does_where_the_patch_no_longer_applies_to_that_chart() {
    let world = two_charts();
    publish(&world, "other", "info", "warn");
    world.edit("chartpatch.yaml", "1.0.0}", "2.0.0}");
    let refusal = world.run_untouched("patch drop log --chart other");
    world.sh(&refusal.hinted("chartpatch patch drop")).ok();
    world.run("update").ok();
    assert!(world.read(VALUES).contains("debug"));
}

#[test]
fn list_counts_it_once_and_names_its_charts() {
    let world = two_charts();
    world
        .run("list")
        .ok()
        .says("2 charts, 1 patch\n")
        .says("patches/log.diff (for app)")
        .says("patches/log.diff (for other)");
    assert_eq!(world.json("list").package()["patches"][1]["chart"], "other");
}

#[test]
fn a_manifest_that_cannot_be_read_may_list_a_patch() {
    for (folder, item) in [("b", "../a/patches/log.diff"), (".", "a/patches/log.diff")] {
        let world = packages("a/patches/log.diff", "patches/log.diff");
        world.run("update a").ok();
        let invalid = format!("<<<<<<< HEAD\npatches: [{item}]\n");
        world.write(&format!("{folder}/chartpatch.yaml"), invalid);
        world.edit(&format!("a/{VALUES}"), "debug", "mine");
        world
            .run_untouched("-C a patch refresh")
            .exits(1)
            .says("which cannot be read");
        world
            .run("-C a patch drop log --force")
            .ok()
            .says("its file stays");
        assert_eq!(world.read("a/patches/log.diff"), LOG);
    }
}

#[test]
fn but_not_if_no_path_leads_out_of_it() {
    let world = packages("a/patches/log.diff", "patches/log.diff");
    world.run("update a").ok();
    world.write("b/chartpatch.yaml", "<<<<<<< HEAD\npatches: [log.diff]\n");
    world.run("-C a patch drop log").ok();
    assert!(!world.exists("a/patches/log.diff"));
}
