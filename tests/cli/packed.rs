//! `packed`: a chart that is kept as an archive.

use crate::parent::{ALIASED, declare};
use crate::support::*;
use crate::transforms::set_keys;

const OLD: &str = "charts/app-1.0.0.tgz";
const NEW: &str = "charts/app-2.0.0.tgz";

fn bytes(world: &World, path: &str) -> Vec<u8> {
    std::fs::read(world.path(path)).unwrap()
}

fn names(world: &World) -> Vec<String> {
    world.files("charts").into_keys().collect()
}

fn values_in(world: &World, archive: &str) -> String {
    world
        .sh(&format!("tar -xzOf {archive} app/values.yaml"))
        .ok()
        .out
}

fn pack(world: World) -> World {
    set_keys(&world, "packed: true");
    world.run("update").ok();
    world.commit();
    world
}

fn patched() -> World {
    let world = World::vendored();
    world.record("tag", VALUES, "stable", "ours");
    pack(world)
}

#[test]
fn an_unchanged_chart_is_upstreams_archive_and_the_key_converts_it() {
    let world = World::vendored();
    let folder = world.files("charts/app");
    set_keys(&world, "packed: true");
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["extra charts/app"]
    );
    let world = pack(world);
    assert_eq!(names(&world), ["app-1.0.0.tgz"]);
    assert_eq!(Some(bytes(&world, OLD)), world.server.get("/app-1.0.0.tgz"));
    set_keys(&world, "packed: false");
    assert_eq!(
        world.json("check").exits(1).findings(),
        [format!("extra {OLD}")]
    );
    world.forget_cache();
    world.run("update --offline").ok();
    assert_eq!(world.files("charts/app"), folder);
    assert!(!world.exists(OLD));
}

#[test]
fn a_patched_archive_is_reproducible_and_proved_offline() {
    let world = patched();
    let first = bytes(&world, OLD);
    assert!(values_in(&world, OLD).contains("tag: ours"));
    world.sh("rm -r charts .git/chartpatch").ok();
    world.run("update").ok();
    assert_eq!(bytes(&world, OLD), first);
    world.forget_cache();
    for mode in ["", "--staged", "--rev HEAD"] {
        world.run(&format!("check --strict --offline {mode}")).ok();
    }
    world.run("patch drop tag").ok();
    assert_eq!(Some(bytes(&world, OLD)), world.server.get("/app-1.0.0.tgz"));
}

#[test]
fn a_repacked_archive_stays_and_one_with_other_files_is_a_hand_edit() {
    let world = patched();
    let files = app("1.0.0").replacing("values.yaml", "stable", "ours");
    world.write(OLD, tgz("other/", &files));
    world.run_untouched("update").ok();
    let edited = files
        .replacing("values.yaml", "info", "debug")
        .with("x.txt", "x\n");
    world.write(OLD, tgz("app/", &edited));
    let findings = [
        format!("modified {VALUES}"),
        "extra charts/app/x.txt".to_owned(),
    ];
    assert_eq!(world.json("check").exits(1).findings(), findings);
    world.run("diff").exits(1).says("+  level: debug");
    world.run_untouched("update").exits(1).says("hand-edit");
    world.run("patch new more").ok();
    assert_eq!(bytes(&world, OLD), tgz("app/", &edited));
    world.run("check --strict").ok();
}

#[test]
fn no_entry_hides_behind_ignore_or_a_later_entry() {
    let world = pack(World::vendored());
    world.write(
        "chartpatch.yaml",
        world.manifest("    packed: true\nignore: ['**/own.yaml']\n"),
    );
    let files = app("1.0.0").with("templates/own.yaml", "a");
    world.write(OLD, tgz("app/", &files));
    let findings = ["extra charts/app/templates/own.yaml"];
    assert_eq!(world.json("check").exits(1).findings(), findings);
    world.write(OLD, tgz("app/", &app("1.0.0").with("./values.yaml", "b")));
    world
        .run("check")
        .exits(1)
        .says("two different entries for values.yaml");
    world.run_untouched("patch new twice").exits(1);
    world.run("update --force").ok();
    world.run("check --strict").ok();
}

#[test]
fn the_name_follows_the_version_as_built_and_modes_and_marks_are_no_drift() {
    let world = pack(World::vendored());
    world.put(
        "own",
        &Files::new().with_kind("run.sh", 'x', "\u{feff}true\n"),
    );
    let suffix = "transforms: [{files: Chart.yaml, set: {version: '{version}-1'}}]";
    set_keys(&world, &format!("packed: true\noverlay: own\n{suffix}"));
    world.run("update").ok();
    assert_eq!(names(&world), ["app-1.0.0-1.tgz"]);
    world.run("check --strict").ok();
    world.sh(&format!("mv charts/app-1.0.0-1.tgz {NEW}")).ok();
    world
        .run("check")
        .exits(1)
        .says("should be called app-1.0.0-1.tgz");
    world.run("update").ok();
    assert_eq!(names(&world), ["app-1.0.0-1.tgz"]);
}

/// With a second packed chart, which has a later patch and does not move.
fn stopped() -> (World, Files) {
    let world = patched();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    let db = format!(
        "    packed: true\n  - {{name: db, repo: '{}'}}\n",
        world.server.url
    );
    world.write("chartpatch.yaml", world.manifest(&db));
    world.run("update").ok();
    world.record("z-db", "charts/db/values.yaml", "info", "debug");
    world.edit("chartpatch.yaml", "name: db,", "name: db, packed: true,");
    world.run("update").ok();
    world.commit();
    let before = world.files("charts");
    let release = app("2.0.0").replacing("values.yaml", "stable", "theirs");
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").exits(1).says(VALUES);
    assert!(world.read(VALUES).contains("<<<<<<<"));
    assert!(!world.exists(OLD));
    assert_eq!(
        bytes(&world, "charts/db-1.0.0.tgz"),
        before["db-1.0.0.tgz"].1
    );
    (world, before)
}

#[test]
fn abort_brings_back_the_very_archive() {
    let (world, before) = stopped();
    world.run("status").ok().says("values.yaml");
    world.run("upgrade --abort").ok();
    assert_eq!(world.files("charts"), before);
}

#[test]
fn continue_packs_the_chart_again_even_if_git_brought_the_old_archive_back() {
    for git in ["true", "git checkout -- charts"] {
        let (world, before) = stopped();
        world.sh(git).ok();
        world.forget_cache();
        world
            .run(&format!(
                "--offline upgrade --continue --use-patched {VALUES}"
            ))
            .ok();
        assert_eq!(names(&world), ["app-2.0.0.tgz", "db-1.0.0.tgz"]);
        assert_eq!(
            bytes(&world, "charts/db-1.0.0.tgz"),
            before["db-1.0.0.tgz"].1
        );
        assert!(values_in(&world, NEW).contains("tag: ours"));
        world.run("check --strict").ok();
    }
}

#[test]
fn skipping_the_last_patch_leaves_upstreams_own_archive() {
    let (world, _) = stopped();
    world.run("upgrade --skip").ok();
    assert_eq!(Some(bytes(&world, NEW)), world.server.get("/app-2.0.0.tgz"));
    world.run("check --strict").ok();
}

#[test]
fn the_archive_that_a_bot_puts_in_its_place_is_patched_again() {
    for command in ["update", "upgrade --pending"] {
        let world = patched();
        declare(&world, ALIASED);
        world.write(
            "chartpatch.yaml",
            "charts: [{name: app, from: Chart.yaml, packed: true}]",
        );
        world.server.publish("app", "2.0.0", &app("2.0.0"));
        world.edit("Chart.yaml", "1.0.0", "2.0.0");
        world.sh(&format!("rm {OLD}")).ok();
        world.write(NEW, world.server.get("/app-2.0.0.tgz").unwrap());
        world.commit();
        world.run(command).ok();
        assert!(values_in(&world, NEW).contains("tag: ours"));
        world.run("check --strict").ok();
    }
}

#[test]
fn an_alias_takes_the_archive_that_helm_left() {
    let world = World::new();
    declare(&world, ALIASED);
    world.write(
        "chartpatch.yaml",
        "charts: [{name: web, from: Chart.yaml, packed: true}]",
    );
    world.write(OLD, world.server.get("/app-1.0.0.tgz").unwrap());
    world.run("update").ok();
    assert_eq!(names(&world), ["app-1.0.0.tgz"]);
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.run("upgrade").ok();
    assert_eq!(names(&world), ["app-2.0.0.tgz"]);
    world.run("remove web").ok();
    assert!(!world.exists(NEW));
}

#[test]
fn add_packs_on_request_or_where_the_archive_is_there() {
    let world = World::new();
    for flag in ["--packed", ""] {
        world.sh("rm -f chartpatch.*").ok();
        world
            .run(&format!("add app --repo {} {flag}", world.server.url))
            .ok();
        assert_eq!(names(&world), ["app-1.0.0.tgz"]);
        assert!(world.read("chartpatch.yaml").contains("packed: true"));
    }
}

#[test]
fn a_teammates_patch_is_no_hand_edit_and_a_merge_of_two_archives_is_built_anew() {
    let world = patched();
    let patch = |name: &str, old: &str, new: &str| {
        let header = "--- a/charts/app/values.yaml\n+++ b/charts/app/values.yaml\n";
        world.write(name, format!("{header}@@ -1 +1 @@\n-{old}\n+{new}\n"));
        world.commit();
        world.run("check").exits(1).omits("by hand");
        world.run("update").ok();
        world.commit();
    };
    world.sh("git checkout -q -b other").ok();
    patch("patches/a.diff", "replicas: 1", "replicas: 2");
    world.sh("git checkout -q main").ok();
    patch("patches/b.diff", "  level: info", "  level: debug");
    world.sh("! git merge other").ok();
    world.run("update").ok();
    assert!(values_in(&world, OLD).starts_with("replicas: 2"));
    assert!(values_in(&world, OLD).contains("debug"));
}

#[test]
fn a_bad_archive_is_named_and_never_lost() {
    let mut world = patched();
    let good = bytes(&world, OLD);
    world.write(NEW, "second");
    assert_eq!(
        world.json("check").exits(1).findings(),
        [format!("unmanaged {NEW}")]
    );
    world.run_untouched("update").ok().says(NEW);
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.run("upgrade").ok();
    assert_eq!(
        world.read(&format!(".git/chartpatch/saved/1/{NEW}")),
        "second"
    );
    world.sh("git reset -q --hard && git clean -qfd").ok();

    world.write(OLD, &good[..good.len() / 2]);
    world.run("check").exits(2).says(OLD).says("corrupt");
    let refusal = world.run_untouched("update").exits(2);
    world.sh(&refusal.hinted("chartpatch")).ok();
    assert_eq!(bytes(&world, OLD), good);

    world.sh(&format!("tar -C charts -xzf {OLD}")).ok();
    world
        .run_untouched("update --force")
        .exits(1)
        .says("both this archive and the folder");
    world
        .sh("rm -r charts/app && echo '*.tgz' > .gitignore")
        .ok();
    world.sh(&format!("git rm -q --cached {OLD}")).ok();
    assert_eq!(
        world.json("check").exits(1).findings(),
        [format!("untrackable {OLD}")]
    );

    world.write(
        OLD,
        tgz("app/", &app("1.0.0").with("bomb", vec![0; 2 << 20])),
    );
    world.set("CHARTPATCH_LIMITS", "unpacked=1M");
    world.run("check").exits(2).says(OLD).says("`unpacked`");
}

#[test]
fn what_cannot_be_packed_is_refused() {
    let world = World::vendored();
    for (keys, words) in [
        ("dest: charts/app-{version}.tgz", "`packed: true`"),
        ("packed: true\nonly: [values.yaml]", "needs a `name`"),
    ] {
        set_keys(&world, keys);
        world.run_untouched("update").exits(2).says(words);
    }
}

#[test]
fn a_chart_with_an_ignored_file_in_it_is_not_packed() {
    let world = World::vendored();
    world.write("charts/app/templates/own.yaml", "a");
    let keys = "    packed: true\nignore: ['**/own.yaml']\n";
    world.write("chartpatch.yaml", world.manifest(keys));
    world
        .run_untouched("update --force")
        .exits(1)
        .says("`overlay`");
    world
        .run("check")
        .exits(1)
        .says("would not be part of the packed chart");
}

#[test]
fn two_aliases_never_share_an_archive() {
    for command in [
        "upgrade",
        "upgrade --chart one",
        "upgrade --chart two --to 1.0.0",
    ] {
        let world = World::new();
        world.server.publish("app", "2.0.0", &app("2.0.0"));
        let mut items = String::new();
        let mut entries = "charts:\n".to_owned();
        for (alias, version) in [("one", "1.0.0"), ("two", "2.0.0")] {
            items +=
                &format!("- {{name: app, alias: {alias}, version: {version}, repository: URL}}\n");
            entries += &format!("- {{name: {alias}, from: Chart.yaml, packed: true}}\n");
            let archive = world.server.get(&format!("/app-{version}.tgz")).unwrap();
            world.write(&format!("charts/app-{version}.tgz"), archive);
        }
        declare(&world, &items);
        world.write("chartpatch.yaml", entries);
        world.run("update").ok();
        world.run(command).ok();
        assert_eq!(names(&world).len(), 2, "{command}");
        world.run("check --strict").ok();
        world.run_untouched("update").ok();
    }
}

#[test]
fn upstreams_own_archive_in_place_of_a_patched_one_is_no_hand_edit() {
    let world = patched();
    world.write(OLD, world.server.get("/app-1.0.0.tgz").unwrap());
    world
        .run("check")
        .exits(1)
        .says("as upstream published it")
        .omits("patch new");
    world.run("update").ok();
    assert!(values_in(&world, OLD).contains("tag: ours"));
}

#[test]
fn an_upgrade_and_a_new_patch_merge_into_one_archive() {
    for (here, there) in [("main", "other"), ("other", "main")] {
        let world = patched();
        world.server.publish("app", "2.0.0", &app("2.0.0"));
        world.sh("git checkout -q -b other").ok();
        world.run("upgrade").ok();
        world.commit();
        world.sh("git checkout -q main").ok();
        let header = "--- a/charts/app/values.yaml\n+++ b/charts/app/values.yaml\n";
        let hunk = "@@ -1 +1 @@\n-replicas: 1\n+replicas: 2\n";
        world.write("patches/z.diff", format!("{header}{hunk}"));
        world.run("update").ok();
        world.commit();
        world
            .sh(&format!("git checkout -q {here} && ! git merge {there}"))
            .ok();
        world.run("update").ok();
        assert_eq!(names(&world), ["app-2.0.0.tgz"]);
        assert!(values_in(&world, NEW).starts_with("replicas: 2"));
    }
}
