//! `from`: a source and a version that are written elsewhere.

use crate::parent::{ALIASED, declare, pin};
use crate::support::*;

fn wrapper(dependencies: &str, names: &[&str]) -> World {
    let world = World::new();
    for version in ["1.1.0", "2.0.0"] {
        world.server.publish("app", version, &app(version));
    }
    declare(&world, dependencies);
    let entries = names
        .iter()
        .map(|name| format!("  - {{name: {name}, from: Chart.yaml}}\n"));
    world.write(
        "chartpatch.yaml",
        format!("charts:\n{}", String::from_iter(entries)),
    );
    world
}

#[track_caller]
fn assert_version(world: &World, dest: &str, version: &str) {
    let chart = world.read(&format!("{dest}/Chart.yaml"));
    assert!(chart.ends_with(&format!("version: {version}\n")), "{chart}");
}

#[test]
fn a_bump_of_chart_yaml_is_mended_by_update_or_upgrade() {
    for command in ["update", "upgrade --pending"] {
        let world = wrapper(ALIASED, &["web"]);
        world.run("update").ok();
        world.record("log", "charts/web/values.yaml", "info", "debug");
        world.commit();
        let manifest = world.read("chartpatch.yaml");
        world.edit("Chart.yaml", "1.0.0", "1.1.0");
        let run = world.json("check --offline").exits(1);
        assert_eq!(run.findings(), ["lock-stale chartpatch.yaml"]);
        world.run("check --staged --offline").ok();
        world.run(command).ok();
        assert_version(&world, "charts/web", "1.1.0");
        world.run("upgrade").ok();
        assert!(world.read("Chart.yaml").contains("\"2.0.0\" # exact"));
        assert_eq!(world.read("chartpatch.yaml"), manifest);
        world.run("check --strict --fresh").ok();
    }
}

#[test]
fn a_range_goes_by_the_helm_lock_and_holds_a_plain_upgrade() {
    let world = wrapper(
        "- {name: app, version: ^1.0.0, repository: URL}\n",
        &["app"],
    );
    pin(&world, "1.0.0");
    world.run("update").ok();
    assert_version(&world, "charts/app", "1.0.0");
    world.run("upgrade").ok();
    assert_version(&world, "charts/app", "1.1.0");
    assert!(world.read("Chart.yaml").contains("^1.0.0"));
    world.run("check --strict").ok();
    pin(&world, "1.0.0");
    world.run("check").exits(1).says("lock-stale");
    world.sh("rm Chart.lock").ok();
    world.run("upgrade --to 2.0.0").ok();
    assert!(world.read("Chart.yaml").contains("^2.0.0"));
    world.run("check --strict").ok();
}

const TWICE: &str = "- {name: app, alias: a, version: 1.0.0, repository: URL}\n\
                     - {name: app, alias: b, version: 1.0.0, repository: URL}\n";

#[test]
fn one_entry_serves_both_aliases_until_they_part() {
    let world = wrapper(TWICE, &["app"]);
    world.run("update").ok();
    world.run("upgrade").ok();
    assert_eq!(world.read("Chart.yaml").matches("2.0.0").count(), 2);
    world.edit("Chart.yaml", "b, version: 2.0.0", "b, version: 1.1.0");
    world
        .run_untouched("update")
        .exits(2)
        .says("by its alias: a, b");
}

#[test]
fn each_alias_may_have_an_entry_of_its_own() {
    let world = wrapper(TWICE, &["a", "b"]);
    world.run("update").ok();
    world.record("log", "charts/b/values.yaml", "info", "debug");
    world.run("check").ok().says("Helm loads only one");
    world.run("upgrade --chart b").ok();
    assert_version(&world, "charts/a", "1.0.0");
    assert_version(&world, "charts/b", "2.0.0");
    assert!(world.read("Chart.yaml").contains("a, version: 1.0.0"));
    world.run("check --strict").ok();
}

#[test]
fn registries_names_and_requirements_files_are_followed() {
    let world = wrapper(
        "- {name: app, version: 1.0.0, repository: '@ours'}\n",
        &["app"],
    );
    world
        .run_untouched("update")
        .exits(2)
        .says("unavailable")
        .says("Chart.yaml:6");
    let config = format!(
        "repositories: [{{name: ours, url: '{}'}}]",
        world.server.url
    );
    world.write("../home/.config/helm/repositories.yaml", config);
    world.run("update").ok();
    world.edit("Chart.yaml", "@ours", "alias:ours");
    world.run("check --strict").ok();

    world.server.push("1.1.0");
    let item = format!(
        "{{name: app, version: 1.1.0, repository: '{}'}}",
        world.server.oci()
    );
    world.write("Chart.yaml", "apiVersion: v1\nname: wrapper\n");
    world.write("requirements.yaml", format!("dependencies: [{item}]\n"));
    world.run("update").ok();
    world.server.push("2.0.0");
    world.run("upgrade --to 2.0.0").ok();
    assert!(world.read("requirements.yaml").contains("2.0.0"));
}

#[test]
fn a_bad_from_names_its_cause_and_writes_nothing() {
    let world = wrapper(ALIASED, &[]);
    world.write(
        "a/chartpatch.yaml",
        "charts: [{name: app, from: ../chartpatch.yaml}]",
    );
    for (keys, words) in [
        ("name: db, from: Chart.yaml", "declares no `db`"),
        (
            "name: app, from: Chart.yaml, version: 1.0.0",
            "`version` does not go with `from`",
        ),
        (
            "name: app, from: Chart.yaml, git: x",
            "`git` does not go with `from`",
        ),
        (
            "name: app, from: Chart.yaml, subcharts: true",
            "does not go with the `repo`",
        ),
        ("name: app, from: values.yaml", "cannot be `values.yaml`"),
        ("name: app, from: a/chartpatch.yaml", "leads in a circle"),
        ("name: db, from: a/chartpatch.yaml", "has no chart `db`"),
        ("name: app, from: b/chartpatch.yaml", "names no file"),
        (
            "name: app, from: ../chartpatch.yaml",
            "leaves the repository",
        ),
        (
            "name: app, from: Chart.yaml, transforms: [{files: Chart.yaml, set: {name: x}}]",
            "in place of `from`",
        ),
    ] {
        world.write("chartpatch.yaml", format!("charts:\n- {{{keys}}}\n"));
        let run = world.run_untouched("update chartpatch.yaml").exits(2);
        run.says("chartpatch.yaml:2").says(words);
    }
}

#[test]
fn a_patch_of_the_version_is_refused_beside_from() {
    let world = wrapper(ALIASED, &["app"]);
    world.run("update").ok();
    world.edit("charts/app/Chart.yaml", "1.0.0", "1.0.0-ours");
    world
        .run_untouched("patch new own")
        .exits(2)
        .says("in place of `from`");
}

/// `op` has the chart by a range, and `crds` follows it.
fn pair() -> World {
    let world = World::new();
    world.write(
        "op/chartpatch.yaml",
        world.manifest("").replace("1.0.0", ">=1"),
    );
    let entry = "{name: app, from: ../op/chartpatch.yaml, only: [values.yaml]}";
    world.write("crds/chartpatch.yaml", format!("charts: [{entry}]\n"));
    world.sh("rm chartpatch.yaml").ok();
    let early = world.run("update crds").exits(1);
    assert_eq!(
        early.hinted("chartpatch"),
        "chartpatch -C crds update ../op/chartpatch.yaml"
    );
    world.run("update").ok();
    world.commit();
    let release = app("2.0.0").replacing("values.yaml", "info", "warn");
    world.server.publish("app", "2.0.0", &release);
    world
}

#[test]
fn a_follower_moves_in_the_same_run() {
    let world = pair();
    world.run("upgrade").ok().omits("not moved yet");
    assert!(world.read("crds/charts/app/values.yaml").contains("warn"));
    world.run("check --strict").ok();
}

#[test]
fn upgrading_one_of_a_pair_says_what_is_left_and_check_fails_in_between() {
    let world = pair();
    let leader = world.run("upgrade op").ok();
    for scope in ["", "--since HEAD", "op/chartpatch.lock"] {
        let run = world.json(&format!("check {scope}")).exits(1);
        assert_eq!(run.findings(), ["lock-stale crds/chartpatch.yaml"]);
    }
    world.sh(&leader.hinted("chartpatch")).ok();
    world.run("check --strict").ok();

    for (command, code) in [("upgrade crds", 0), ("upgrade crds --to 2.0.0", 2)] {
        world.sh("git reset -q --hard").ok();
        let follower = world.run_untouched(command).exits(code);
        world.sh(&follower.hinted("chartpatch")).ok();
        assert!(world.read("crds/charts/app/values.yaml").contains("warn"));
        world.run("check --strict").ok();
    }
}

#[test]
fn an_entry_that_is_named_by_one_alias_leaves_the_other_alone() {
    let world = wrapper(
        &TWICE.replace("b, version: 1.0.0", "b, version: 2.0.0"),
        &["a"],
    );
    let declared = world.read("Chart.yaml");
    world.run("update").ok();
    assert_eq!(world.read("Chart.yaml"), declared);
    world
        .run("check --strict")
        .exits(1)
        .says("give `b` an entry");
    world.run("remove a").ok();
    assert!(
        world
            .read("Chart.yaml")
            .contains("alias: b, version: 2.0.0")
    );
}

#[test]
fn a_range_that_two_copies_meet_fails() {
    let ranges = TWICE
        .replacen("1.0.0", "'>=1'", 1)
        .replace("1.0.0", "~1.1.0");
    let world = wrapper(&ranges, &["a", "b"]);
    world.run("update").ok();
    world.run("check").exits(1).says("Helm may load either");
    world.edit("Chart.yaml", ">=1", ">=2");
    world.run("check --strict").ok();
}

#[test]
fn a_version_without_quotes_is_read_as_helm_reads_it() {
    let world = wrapper("- {name: app, version: 1.10, repository: URL}\n", &["app"]);
    world.server.publish("app", "1.10.0", &app("1.10.0"));
    world.run("update").ok();
    assert_version(&world, "charts/app", "1.1.0");
}

#[test]
fn an_upgrade_rewrites_the_declaration_wherever_the_files_go() {
    for keys in ["dest: vendor/app", "only: [values.yaml]", "path: templates"] {
        let world = wrapper(ALIASED, &[]);
        let entry = format!("charts: [{{name: app, from: Chart.yaml, {keys}}}]");
        world.write("chartpatch.yaml", entry);
        world.run("update").ok();
        world.run("upgrade").ok().omits("now declares");
        assert!(world.read("Chart.yaml").contains("2.0.0"), "{keys}");
        world.run("check --strict").ok();
    }
}

#[test]
fn a_chart_can_be_removed_after_what_it_took_its_version_from() {
    let world = wrapper(ALIASED, &["web"]);
    world.run("update").ok();
    declare(&world, "  []\n");
    world.run("remove web").ok();
    assert!(!world.exists("charts/web"));

    let world = pair();
    world
        .run("-C op remove app")
        .ok()
        .says("crds takes `app` from here");
    world.run("-C crds remove app").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_follower_has_the_very_release_of_its_leader() {
    let world = pair();
    let republished = app("1.0.0").replacing("values.yaml", "info", "warn");
    world.server.publish("app", "1.0.0", &republished);
    world.forget_cache();
    world.sh("rm crds/chartpatch.lock").ok();
    world
        .run_untouched("update crds")
        .exits(1)
        .says("upstream-changed");
    world.sh("git checkout crds").ok();
    let leader = world.run("upgrade op --to 1.0.0").ok();
    let run = world.json("check --offline").exits(1);
    assert_eq!(run.findings(), ["lock-stale crds/chartpatch.yaml"]);
    world.sh(&leader.hinted("chartpatch")).ok();
    assert!(world.read("crds/charts/app/values.yaml").contains("warn"));
    world.run("check --strict --fresh").ok();
}
