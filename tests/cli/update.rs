//! `update`, and what it will not overwrite.

use crate::support::*;

#[test]
fn it_writes_upstream_once() {
    let world = World::new();
    world
        .run_untouched("update --dry-run")
        .ok()
        .says("would change 5 files")
        .says("added    charts/app/values.yaml");
    world.run("update").ok().says("app 1.0.0");
    assert_eq!(world.files("charts/app"), app("1.0.0"));
    assert_eq!(world.files("").len(), 6);
    assert_eq!(world.server.paths(), ["/index.yaml", "/app-1.0.0.tgz"]);
    world.run_untouched("update").ok().says("nothing to change");
    world.run_untouched("check --strict").ok();
    assert!(world.server.paths().is_empty());
    assert_eq!(
        world.json("list").package()["charts"][0]["version"],
        "1.0.0"
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn no_kind_of_hand_edit_is_overwritten_committed_or_not() {
    for edit in [
        "echo x >> values.yaml",
        "echo x > templates/new.yaml",
        "rm values.yaml",
        "chmod +x values.yaml",
    ] {
        let world = World::vendored();
        world.sh(&format!("cd charts/app\n{edit}")).ok();
        world
            .run_untouched("update")
            .exits(1)
            .says("hand-edit")
            .says("chartpatch patch new");
        world.commit();
        world.run_untouched("upgrade --to 1.0.0").ok();
        let refusal = world.run_untouched("update").exits(1);
        world.sh(&refusal.hinted("chartpatch update --force")).ok();
        assert_eq!(world.files("charts/app"), app("1.0.0"), "{edit}");
    }
}

#[test]
fn an_edited_patch_needs_no_flag() {
    let world = World::patched();
    for word in ["rack", "row"] {
        world
            .sh(&format!(
                "sed -i.bak 's/^+spread: .*/+spread: {word}/' patches/2-spread.diff"
            ))
            .ok();
        world.sh("rm patches/*.bak").ok();
        world
            .run("check")
            .exits(1)
            .says("out of date after a change to patches/2-spread.diff")
            .says("run `chartpatch update`");
        world.run("update").ok();
        assert!(world.read(VALUES).contains(word));
    }
    // Now the file is neither the expected one nor the last written, but it is what HEAD's inputs
    // give.
    world.sh("git checkout charts").ok();
    world.run("update").ok();
    world.sh("rm patches/*").ok();
    world.run("update").ok();
    assert_eq!(world.files("charts/app"), app("1.0.0"));
}

#[test]
fn removing_charts_first_does_not_lose_a_committed_edit() {
    let world = World::vendored();
    world.sh("rm -rf charts").ok();
    world.run("update").ok();
    world.run("check").ok();
    world.edit(VALUES, "info", "debug");
    world.commit();
    world.sh("rm -rf charts").ok();
    let refusal = world
        .run_untouched("update")
        .exits(1)
        .says("in git's index was edited by hand");
    world.sh(&refusal.hinted("git restore")).ok();
    world.run("patch new keep").ok();
    world.sh("rm -rf charts").ok();
    world.run("update").ok();
    assert!(world.read(VALUES).contains("debug"));
}

#[test]
fn without_a_lock_a_differing_file_is_a_hand_edit() {
    let world = World::of(Sandbox::bare(), &app("1.0.0"));
    world.write(VALUES, "mine");
    assert_eq!(
        world.json("update").exits(1).findings(),
        [format!("hand-edit {VALUES}")]
    );
}

#[test]
fn two_branches_that_each_add_a_patch_merge() {
    let world = World::in_format_1();
    world.sh("git checkout -qb other").ok();
    world.record("theirs", VALUES, "replicas: 1", "replicas: 3");
    world.commit();
    world.sh("git checkout -q main").ok();
    world.record("ours", VALUES, "level: info", "level: warn");
    world.commit();
    world.sh("git merge other").exits(1).says("chartpatch.lock");
    let complaint = world.run("check").exits(2).says("conflict markers");
    world
        .server
        .publish("app", "1.0.0", &app("1.0.0").with("smuggled", ""));
    world.sh(&complaint.hinted("chartpatch update")).ok();
    world.commit();
    world
        .run("check --strict --rev HEAD")
        .ok()
        .says("2 patches");
    assert!(world.read(VALUES).contains("replicas: 3"));
    assert!(world.read(VALUES).contains("warn"));
    assert!(!world.exists("charts/app/smuggled"));
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_chart_that_leaves_takes_its_dest_and_nothing_else() {
    let world = World::new();
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    world.write(
        "chartpatch.yaml",
        world.manifest(&format!("  - {{name: db, repo: '{}'}}\n", world.server.url)),
    );
    world.sh("mkdir charts").ok();
    world.sh("ln -s ../../library charts/library").ok();
    world.run("update").ok();
    world.write("chartpatch.yaml", world.manifest(""));
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["lock-stale chartpatch.lock"]
    );
    world.edit("charts/db/values.yaml", "info", "debug");
    world
        .run_untouched("update")
        .exits(1)
        .says("has left the manifest");
    world.edit("charts/db/values.yaml", "debug", "info");
    world.run("update").ok();
    world.run("check --strict").ok();
    assert!(!world.exists("charts/db"));
    assert!(world.exists("charts/library"));
}

#[test]
fn path_only_remove_nested_dests_and_ignore() {
    let world = World::of(
        Sandbox::in_git(),
        &app("1.0.0")
            .with("crds/a.yaml", "a")
            .with("crds/README", "r")
            .with("charts/db/old", "")
            .with("tests/t", ""),
    );
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    let url = &world.server.url;
    let tail = "ignore: [\"charts/app/notes/*.md\"]\n";
    let more = format!(
        "    remove: [crds, \"t*s/t\"]\n\
         \x20 - {{name: app, repo: '{url}', version: 1.0.0, path: crds, only: ['*.yaml'], \
         dest: templates/crds}}\n\
         \x20 - {{name: db, repo: '{url}', only: [Chart.yaml], dest: charts/app/charts/db}}\n"
    );
    world.write("chartpatch.yaml", world.manifest(&format!("{more}{tail}")));
    world.write("charts/app/notes/mine.md", "mine");
    world.run("update --force").ok();
    world.run("check --strict").ok();
    assert_eq!(
        world.files("charts/app"),
        app("1.0.0").with("notes/mine.md", "mine").with(
            "charts/db/Chart.yaml",
            &chart("db", "2.0.0")["Chart.yaml"].1
        )
    );
    assert_eq!(
        world.files("templates"),
        Files::new().with("crds/a.yaml", "a")
    );
    let paths = world.server.paths();
    let downloads = paths.iter().filter(|path| path.contains("app-"));
    assert_eq!(downloads.count(), 1);
    world.edit("chartpatch.yaml", "notes/*.md", "values.yaml");
    world
        .run_untouched("update")
        .exits(2)
        .says("covers the vendored file");
}

#[test]
fn a_range_is_chosen_once() {
    let world = World::new();
    world.edit("chartpatch.yaml", "1.0.0", "^1");
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["lock-stale chartpatch.yaml"]
    );
    world.run("update").ok();
    world.server.publish("app", "1.5.0", &app("1.5.0"));
    world.forget_cache();
    world.run_untouched("update").ok();
    world.run("check --fresh").ok();
    world.edit("chartpatch.yaml", "^1", "^1.2");
    world
        .run("check")
        .exits(1)
        .says("the lock has version 1.0.0, but the manifest asks for ^1.2");
    world.run("update").ok().says("1.0.0 -> 1.5.0");
}

#[test]
fn chart_narrows_a_command() {
    let world = World::new();
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    world.write(
        "chartpatch.yaml",
        world.manifest(&format!(
            "  - {{name: db, repo: '{}', version: 2.0.0}}\n",
            world.server.url
        )),
    );
    world.run("update").ok();
    world
        .sh("echo x | tee -a charts/app/values.yaml charts/db/values.yaml")
        .ok();
    assert_eq!(
        world.json("check --chart db").exits(1).findings(),
        ["modified charts/db/values.yaml"]
    );
    world.run("update --force --chart db").ok();
    assert_eq!(
        world.json("update").exits(1).findings(),
        [format!("hand-edit {VALUES}")]
    );
    world
        .run("check --chart dbb")
        .exits(2)
        .says("the charts are app, db");
}

#[test]
fn a_link_in_a_chart_becomes_an_empty_file_with_a_warning() {
    let world = World::of(
        Sandbox::bare(),
        &app("1.0.0").with_kind("README.md", 'l', "../README.md"),
    );
    assert_eq!(
        world.json("update").ok().findings(),
        ["link-emptied charts/app/README.md"]
    );
    assert_eq!(
        world.files("charts/app"),
        app("1.0.0").with("README.md", "")
    );
}
