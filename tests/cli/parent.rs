//! A package that is itself a chart, and declares its vendored ones.

use crate::support::*;

/// A Chart.yaml with these items of `dependencies`, in which `URL` is the server's.
pub(crate) fn declare(world: &World, items: &str) {
    let items = items.replace("URL", &world.server.url);
    let head = "# Ours.\napiVersion: v2\nname: wrapper\nversion: 0.1.0\n";
    world.write("Chart.yaml", format!("{head}dependencies:\n{items}"));
}

pub(crate) const ALIASED: &str =
    "  - name: app # why\n    alias: web\n    version: \"1.0.0\" # exact\n    repository: URL\n";

/// A Chart.lock that pins `app`, with a digest that Helm would refuse.
pub(crate) fn pin(world: &World, version: &str) {
    let url = &world.server.url;
    let item = format!("- name: app\n  repository: {url}\n  version: {version}\n");
    world.write(
        "Chart.lock",
        format!("dependencies:\n{item}digest: x\ngenerated: then\n"),
    );
}

fn wrapper() -> World {
    let world = World::new();
    declare(&world, ALIASED);
    pin(&world, "1.0.0");
    world.run("update").ok();
    world.commit();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world
}

#[test]
fn an_upgrade_moves_the_declaration_and_nothing_else_in_that_file() {
    let world = wrapper();
    let before = world.read("Chart.yaml");
    world
        .run_untouched("upgrade --dry-run --format json")
        .ok()
        .says("Chart.lock");
    world.run("upgrade").ok();
    assert_eq!(world.read("Chart.yaml"), before.replace("1.0.0", "2.0.0"));
    assert!(
        world
            .read("Chart.lock")
            .contains("version: 2.0.0\ndigest: sha256:")
    );
    assert!(world.read("Chart.lock").ends_with("generated: then\n"));
    world.run("check --strict").ok();
    world.run_untouched("update").ok();
}

#[test]
fn a_bot_that_bumps_only_the_declaration_fails_the_gate_and_both_hints_work() {
    for (command, version) in [
        ("chartpatch upgrade", "2.0.0"),
        ("chartpatch update", "1.0.0"),
    ] {
        let world = wrapper();
        world.edit("Chart.yaml", "1.0.0", "2.0.0");
        world.commit();
        world.forget_cache();
        for mode in [
            "--offline",
            "--staged --offline",
            "--since HEAD~1",
            "--chart app",
        ] {
            let run = world.json(&format!("check {mode}")).exits(1);
            assert_eq!(run.findings(), ["dependency-mismatch Chart.yaml"]);
        }
        let run = world
            .run("check")
            .exits(1)
            .says("Chart.yaml:8")
            .says("drops the alias `web`");
        world.sh(&run.hinted(command)).ok();
        assert!(world.read("Chart.yaml").contains(version));
        world.run("check --strict").ok();
    }
}

#[test]
fn update_saves_a_declaration_that_it_overrules() {
    let world = wrapper();
    world.edit("Chart.yaml", "1.0.0", "2.0.0");
    world
        .run("update")
        .ok()
        .says("now declares the vendored 1.0.0");
    assert!(
        world
            .read(".git/chartpatch/saved/1/Chart.yaml")
            .contains("2.0.0")
    );
}

#[test]
fn a_stale_helm_lock_is_a_warning() {
    let world = wrapper();
    pin(&world, "0.9.0");
    world
        .run("check")
        .ok()
        .says("warning[dependency-mismatch]: Chart.lock:4");
    world.run("check --strict").exits(1);
    world.run("update").ok();
    world.run("check --strict").ok();
}

#[test]
fn the_declaration_follows_the_chart_as_it_is_built() {
    let world = wrapper();
    world.record("own", "charts/app/Chart.yaml", "1.0.0", "1.0.0-ours");
    assert!(world.read("Chart.yaml").contains("\"1.0.0-ours\""));
    world.run("patch drop own").ok();
    assert!(world.read("Chart.yaml").contains("\"1.0.0\""));
    let keys = "    transforms: [{files: Chart.yaml, set: {name: ours, version: '{version}-1'}}]\n\
                \x20   stamps: [{files: Chart.yaml, set: {appVersion: '{version}'}}]\n";
    world.write("chartpatch.yaml", world.manifest(keys));
    world.run("upgrade").ok();
    let parent = world.read("Chart.yaml");
    assert!(parent.contains("name: ours # why\n    alias: web\n    version: \"2.0.0-1\""));
    assert!(parent.ends_with("appVersion: 2.0.0\n"));
    world.run("check --strict").ok();
}

#[test]
fn the_declaration_waits_for_the_end_of_a_stopped_upgrade() {
    let world = wrapper();
    world.record("tag", VALUES, "stable", "ours");
    let release = app("2.0.0").replacing("values.yaml", "stable", "theirs");
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").exits(1);
    assert!(world.read("Chart.yaml").contains("1.0.0"));
    world
        .run(&format!("upgrade --continue --use-patched {VALUES}"))
        .ok();
    assert!(world.read("Chart.yaml").contains("2.0.0"));
}

#[test]
fn add_takes_the_declared_version_or_declares_the_chart_and_remove_undeclares_it() {
    let world = wrapper();
    let before = world.read("Chart.yaml");
    let lock = world.read("Chart.lock");
    let url = &world.server.url;
    world.server.publish("db", "3.0.0", &chart("db", "3.0.0"));
    world.run(&format!("add db --repo {url}")).ok();
    let added = format!("  - name: db\n    version: 3.0.0\n    repository: {url}\n");
    assert_eq!(world.read("Chart.yaml"), format!("{before}{added}"));
    assert!(world.read("Chart.lock").contains("name: db"));
    world.run("remove db").ok();
    assert_eq!(
        [world.read("Chart.yaml"), world.read("Chart.lock")],
        [before.clone(), lock]
    );

    world.run("remove app").ok();
    assert!(world.read("Chart.yaml").ends_with("dependencies: []\n"));
    world.write("Chart.yaml", &before);
    world
        .run(&format!("add app --repo {url}"))
        .ok()
        .says("1.0.0");
    assert_eq!(world.read("Chart.yaml"), before);
}

#[test]
fn add_says_how_to_declare_the_chart_in_a_parent_with_no_list() {
    let world = World::vendored();
    let parent = "apiVersion: v2\nname: wrapper\nversion: 0.1.0\n";
    world.write("Chart.yaml", parent);
    world.server.publish("db", "3.0.0", &chart("db", "3.0.0"));
    let url = &world.server.url;
    let list = format!(r#"dependencies: [{{name: db, version: "3.0.0", repository: "{url}"}}]"#);
    world.run(&format!("add db --repo {url}")).ok().says(&list);
    assert_eq!(world.read("Chart.yaml"), parent);

    world.write("Chart.yaml", format!("{parent}{list}\n"));
    world.server.publish("db", "4.0.0", &chart("db", "4.0.0"));
    world.run("upgrade --chart db").ok();
    assert!(world.read("Chart.yaml").contains("4.0.0"));
}

#[test]
fn a_parent_that_declares_nothing_is_left_alone_and_a_broken_one_is_named() {
    let world = World::vendored();
    world.write("Chart.yaml", "name: wrapper\n");
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.run("upgrade").ok();
    assert_eq!(world.read("Chart.yaml"), "name: wrapper\n");
    world.write("Chart.yaml", "dependencies: [\n");
    assert_eq!(
        world.json("check").ok().findings(),
        ["not-checked Chart.yaml"]
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_symlinked_lock_or_chart_file_is_read_and_never_written() {
    let world = wrapper();
    world
        .sh("mv Chart.lock shared.lock && ln -s shared.lock Chart.lock")
        .ok();
    let lock = world.read("shared.lock");
    world.run("upgrade").ok().says("Chart.lock is a symlink");
    assert!(world.read("Chart.yaml").contains("2.0.0"));
    assert_eq!(world.read("shared.lock"), lock);

    world
        .sh("rm Chart.lock && mv Chart.yaml shared.yaml && ln -s shared.yaml Chart.yaml")
        .ok();
    world
        .run("upgrade --to 1.0.0")
        .ok()
        .says("Chart.yaml is a symlink");
    world
        .run("check")
        .exits(1)
        .says("the file that this symlink leads to");
}

#[test]
fn remove_saves_what_was_not_committed_in_the_items_that_it_deletes() {
    let world = wrapper();
    world.edit("Chart.yaml", "alias: web", "alias: web\n    condition: new");
    world.run("remove app").ok();
    assert!(
        world
            .read(".git/chartpatch/saved/1/Chart.yaml")
            .contains("condition: new")
    );
}

#[test]
fn two_bumps_conflict_in_the_helm_lock_and_update_resolves_that() {
    let world = wrapper();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    world
        .run(&format!("add db --repo {}", world.server.url))
        .ok();
    world.commit();
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    for (branch, name) in [("other", "app"), ("this", "db")] {
        world.sh(&format!("git checkout -q -b {branch} main")).ok();
        world.run(&format!("upgrade --chart {name}")).ok();
        world.commit();
    }
    world.sh("! git merge other").ok();
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["conflict Chart.lock"]
    );
    world.run("update").ok();
    assert_eq!(world.read("Chart.lock").matches("2.0.0").count(), 2);
    world.run("check --strict").ok();

    world.write("Chart.lock", "garbage: [");
    assert_eq!(
        world.json("check").ok().findings(),
        ["not-checked Chart.lock"]
    );
    world.run_untouched("update").ok().says("cannot be read");
}

#[test]
fn a_helm_lock_that_is_out_of_sync_is_a_warning_and_is_not_vouched_for() {
    let world = wrapper();
    world.edit("Chart.yaml", "alias: web", "alias: other");
    world.run("check --strict").exits(1).says("out of sync");
    world.run("update").ok();
    world.run("check --strict").ok();

    let db = "  - {name: db, version: '>=1', repository: 'https://new.invalid'}\n";
    declare(&world, &format!("{ALIASED}{db}"));
    let pinned = "- {name: db, repository: 'https://old.invalid', version: 7.7.7}\ndigest";
    world.edit("Chart.lock", "digest", pinned);
    world.run("update").ok().says("lacks a version of db");
    assert!(world.read("Chart.lock").contains("old.invalid"));
}

#[test]
fn an_alias_that_parts_from_the_others_can_get_a_copy_of_its_own() {
    let world = wrapper();
    let second = "  - {name: app, alias: next, version: 2.0.0, repository: URL}\n";
    declare(&world, &format!("{ALIASED}{second}"));
    let run = world.run("check").exits(1);
    world.sh(&run.hinted("chartpatch add")).ok().omits("->");
    assert!(world.read("charts/next/Chart.yaml").contains("2.0.0"));
    world.run("check").ok();
}
