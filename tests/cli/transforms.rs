//! `transforms`, in every command that builds a chart.

use crate::support::*;
use crate::upgrade::fates;

const CHART: &str = "charts/app/Chart.yaml";
const CRDS: &str = "charts/app/crds/all.yaml";

/// Gives the chart these lines of YAML, at whatever version it is.
pub(crate) fn set_keys(world: &World, keys: &str) {
    let manifest = world.read("chartpatch.yaml");
    let (chart, _) = manifest.split_once("# pinned\n").unwrap();
    let lines: String = keys.lines().map(|line| format!("    {line}\n")).collect();
    world.write("chartpatch.yaml", format!("{chart}# pinned\n{lines}"));
}

fn set_transforms(world: &World, items: &[&str]) {
    let lines: String = items.iter().map(|item| format!("  - {item}\n")).collect();
    set_keys(world, &format!("transforms:\n{lines}"));
}

fn transformed(files: &Files, items: &[&str]) -> World {
    let world = World::vendoring(files);
    set_transforms(&world, items);
    world.run("update").ok();
    world.commit();
    world
}

const RENAME: &str = r#"{files: "templates/**", replace: "name: app", with: "name: ours"}"#;
const SET_TAG: &str = "{files: values.yaml, set: {image.tag: ours}}";

#[test]
fn each_verb_changes_only_what_it_names() {
    let crds = "# Header\n---\nkind: Namespace\n---\nkind: Crd # first\nmetadata:\n  name: a\n---\n\
                kind: Crd\nmetadata: {name: b}";
    let files = app("1.0.0")
        .with("crds/all.yaml", crds)
        .with("templates/logo.png", b"\0name: app")
        .replacing("Chart.yaml", "name: app", "name: app\nappVersion: \"2.10\"");
    let world = transformed(
        &files,
        &[
            RENAME,
            r#"{files: Chart.yaml, set: {version: "{chartVersion}-1", x: ["{appVersion}", 1.10]}}"#,
            r#"{files: [values.yaml], regex: '(replicas): .*', with: "${1}: $1 {version} {x}"}"#,
            "{files: values.yaml, delete: [image.pullPolicy, log]}",
            "{files: values.yaml, delete: image.digest, optional: true}",
            r#"{files: "crds/*", where: {kind: Namespace}, drop: true}"#,
            r"{files: crds, where: {kind: Crd}, set: {'metadata.labels.a\.b': keep}}",
        ],
    );
    assert_eq!(
        world.read(CHART),
        "apiVersion: v2\nname: app\nappVersion: \"2.10\"\nversion: 1.0.0-1\nx:\n  - \"2.10\"\n  - \
         1.10\n"
    );
    assert_eq!(
        world.read(VALUES),
        "replicas: $1 1.0.0 {x}\n\nimage:\n  name: app\n  tag: stable\n\nservice:\n  type: \
         ClusterIP\n  port: 80\n\nresources: {}\n\n"
    );
    assert_eq!(
        world.read(CRDS),
        "# Header\n---\nkind: Crd # first\nmetadata:\n  name: a\n  labels:\n    a.b: keep\n---\n\
         kind: Crd\nmetadata: {name: b, labels: {a.b: keep}}"
    );
    assert_eq!(world.read(DEPLOYMENT).matches("name: ours").count(), 2);
    assert_eq!(world.read("charts/app/templates/logo.png"), "\0name: app");
    world.run_untouched("update").ok();
    world
        .run("list")
        .ok()
        .says("transform  app  {files: values.yaml, delete: [image.pull");
}

#[test]
fn a_file_source_needs_no_files() {
    let world = World::vendored();
    world.write("up.yaml", "a: 1\r\n");
    let entry = "  - {name: crd, file: up.yaml, dest: crd.yaml, transforms: [{set: {b.c: x}}]}\n";
    world.write("chartpatch.yaml", world.manifest(entry));
    world.run("update").ok();
    assert_eq!(world.read("crd.yaml"), "a: 1\r\nb:\r\n  c: x\r\n");
    world.run("check --strict").ok();
}

#[test]
fn the_lock_proves_a_transformed_and_patched_tree_offline() {
    let world = transformed(&app("1.0.0"), &[RENAME, SET_TAG]);
    world.record("log", VALUES, "info", "debug");
    world.commit();
    world.forget_cache();
    world.sh("rm -r .git/chartpatch").ok();
    for mode in ["", "--staged", "--rev HEAD"] {
        world.run(&format!("check --strict --offline {mode}")).ok();
    }
    world.edit(DEPLOYMENT, "name: ours", "name: app");
    let run = world.json("check --offline").exits(1);
    assert_eq!(run.findings(), [format!("modified {DEPLOYMENT}")]);
    world.run("--offline patch new back").ok();

    set_transforms(&world, &[RENAME]);
    world.run("check --offline").exits(1).says("lock-stale");
    world
        .run_untouched("update --offline")
        .exits(2)
        .says("without `--offline`");
}

#[test]
fn online_the_locks_word_on_transforms_is_not_believed() {
    let world = transformed(&app("1.0.0"), &[SET_TAG]);
    let honest = sha256(world.read(VALUES).as_bytes());
    world.edit(VALUES, "tag: ours", "tag: forged");
    world.edit(
        "chartpatch.lock",
        &honest,
        &sha256(world.read(VALUES).as_bytes()),
    );
    let run = world.json("check").exits(1);
    let findings = [
        "lock-stale chartpatch.yaml".to_owned(),
        format!("modified {VALUES}"),
    ];
    assert_eq!(run.findings(), findings);
}

#[test]
fn a_changed_transform_leaves_the_tree_out_of_date_even_in_a_fresh_clone() {
    for world in [World::vendored(), World::in_format_1()] {
        set_transforms(&world, &[SET_TAG]);
        world.run("update").ok();
        assert!(world.read("chartpatch.lock").contains("format: 2"));
        world.commit();
        set_transforms(&world, &[RENAME]);
        world.commit();
        world.sh("rm -r .git/chartpatch").ok();
        let run = world.run("check").exits(1).omits("by hand");
        run.says("values.yaml:5: this file is out of date after a change");
        world.run("status").ok().says("out of date");
        world.run("update").ok();
        assert!(world.read(VALUES).contains("tag: stable"));
        let review = world.run("review --base HEAD~1").ok();
        review.says("transforms").says("name: ours");
    }
}

#[test]
fn a_release_with_a_new_match_is_transformed_before_the_patches_are_merged() {
    let world = transformed(&app("1.0.0"), &[RENAME]);
    world.record(
        "more",
        DEPLOYMENT,
        "name: ours\nspec",
        "name: ours\n  x: 1\nspec",
    );
    let release = app("2.0.0").with("templates/new.yaml", "name: app\n");
    world.server.publish("app", "2.0.0", &release);
    let counts = "the `replace` on line 7 of chartpatch.yaml had 3 matches, and now has 4";
    world.run_untouched("outdated").ok().says(counts);
    let run = world.json("upgrade").ok().says(counts);
    assert_eq!(fates(&run), ["unchanged"]);
    assert_eq!(world.read("charts/app/templates/new.yaml"), "name: ours\n");
    world.forget_cache();
    world.run("check --strict --offline").ok();
}

#[test]
fn a_release_without_the_last_match_fails_until_the_transform_changes_with_it() {
    let old = r#"{files: values.yaml, replace: "level: info", with: "level: debug"}"#;
    let world = transformed(&app("1.0.0"), &[old]);
    let release = app("2.0.0").replacing("values.yaml", "level: info", "level: warn");
    world.server.publish("app", "2.0.0", &release);
    world
        .run("outdated")
        .ok()
        .says("a transform would fail, on line 7");
    let run = world.run_untouched("upgrade").exits(1);
    run.says("error[transform-failed]: chartpatch.yaml:7");
    set_transforms(&world, &[&old.replace("info", "warn")]);
    world.run("upgrade").ok();
    assert!(world.read(VALUES).contains("level: debug"));
    world.run("check --strict").ok();
}

#[test]
fn set_warns_where_it_now_creates_its_key() {
    let world = transformed(&app("1.0.0"), &[SET_TAG]);
    let release = app("2.0.0").replacing("values.yaml", "tag:", "version:");
    world.server.publish("app", "2.0.0", &release);
    let run = world.json("upgrade").ok().says("now creates `image.tag`");
    assert_eq!(run.findings(), ["key-created chartpatch.yaml"]);
}

#[test]
fn a_version_suffix_survives_ten_upgrades() {
    let suffix = r#"{files: Chart.yaml, set: {name: ours, version: "{chartVersion}-ours.1"}}"#;
    let world = transformed(&app("1.0.0"), &[suffix]);
    world.record(
        "icon",
        CHART,
        "apiVersion: v2\n",
        "apiVersion: v2\nicon: x\n",
    );
    for minor in 1..=10 {
        let version = format!("1.{minor}.0");
        world.server.publish("app", &version, &app(&version));
        assert_eq!(world.json("upgrade").ok().findings(), [""; 0]);
        let chart = format!("apiVersion: v2\nicon: x\nname: ours\nversion: {version}-ours.1\n");
        assert_eq!(world.read(CHART), chart);
    }
}

#[test]
fn a_patch_that_a_new_transform_displaces_is_carried_at_the_same_version() {
    let world = transformed(&app("1.0.0"), &[RENAME]);
    world.record("pull", VALUES, "Always", "Never");
    world.commit();
    set_transforms(&world, &[RENAME, SET_TAG]);
    world
        .run_untouched("patch refresh")
        .exits(1)
        .says("upgrade --pending");
    let refusal = world.run_untouched("update").exits(1);
    world.sh(&refusal.hinted("chartpatch upgrade")).ok();
    assert!(
        world
            .read(VALUES)
            .contains("tag: ours\n  pullPolicy: Never")
    );
    world.run("check --strict").ok();
}

#[test]
fn a_conflict_over_a_key_shows_the_transform_that_ends_it() {
    let world = World::vendored();
    world.edit(VALUES, "  pullPolicy: Always\n", "");
    world.record("own", CHART, "1.0.0", "1.0.0-ours");
    world.commit();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    let stop = world.run("upgrade").exits(1);
    world.sh(&stop.hinted("chartpatch upgrade --abort")).ok();
    world.sh(&stop.hinted("chartpatch patch drop")).ok();
    set_keys(&world, &stop.hinted("transforms: "));
    world.run("upgrade").ok();
    assert!(world.read(CHART).contains("version: 2.0.0-ours\n"));
    assert!(!world.read(VALUES).contains("pullPolicy"));
}

#[test]
fn a_patch_that_does_more_is_not_to_be_dropped_for_a_transform() {
    let world = World::vendored();
    world.edit(DEPLOYMENT, "Recreate", "Ours");
    world.record("own", VALUES, "stable", "ours");
    let release = app("2.0.0").replacing("values.yaml", "stable", "theirs");
    world.server.publish("app", "2.0.0", &release);
    world
        .run("upgrade")
        .exits(1)
        .says(SET_TAG)
        .omits("patch drop");
}

#[test]
fn export_leaves_the_transforms_out_or_names_the_one_in_the_way() {
    let world = transformed(&app("1.0.0"), &[RENAME, SET_TAG]);
    world.record("pull", VALUES, "Always", "Never");
    world
        .run("patch export pull")
        .ok()
        .says("   tag: stable\n-  pullPolicy");
    world.record("tag", VALUES, "tag: ours", "tag: again");
    world
        .run("patch export tag")
        .exits(1)
        .says("the `set` on line 8");
    world.run("patch drop tag").ok();
    assert!(world.read(VALUES).contains("tag: ours"));
}

#[test]
fn a_bad_transform_names_its_line_and_writes_nothing() {
    let world = World::vendored();
    for (item, code, words) in [
        ("{files: a, regex: '(', with: x}", 2, "does not compile"),
        ("{files: a, regex: x, with: '${1}'}", 2, "no such group"),
        ("{files: a, replace: x}", 2, "needs a `with`"),
        ("{files: a, replace: '', with: x}", 2, "is empty"),
        ("{replace: x, with: y}", 2, "no `files`"),
        ("{files: ../a, delete: [a]}", 2, "leaves its folder"),
        ("{files: a, set: {a: 1}, delete: [b]}", 2, "exactly one of"),
        ("{files: a, drop: true}", 2, "needs a `where`"),
        ("{files: a, set: {a..b: 1}}", 2, "not a valid key"),
        ("{files: a, set: {a: {version}}}", 2, "put it in quotes"),
        ("{files: a, where: {}, set: {a: 1}}", 2, "`where` is empty"),
        ("{files: a, set: {a: !!str 1}}", 2, "has a tag"),
        ("{files: a, sett: {a: 1}}", 2, "did you mean `set`"),
        (
            "{files: values.yaml, set: {replicas.a: 1}}",
            1,
            "`replicas` is a scalar",
        ),
        ("{files: templates, set: {a: 1}}", 1, "use `replace`"),
        (
            "{files: values.yaml, delete: [nope]}",
            1,
            "nothing to act on in values.yaml",
        ),
        ("{files: nope, delete: [a]}", 1, "no text file at `nope`"),
        (
            "{files: values.yaml, set: {a: '{appVersion}'}}",
            1,
            "nothing fills",
        ),
    ] {
        set_transforms(&world, &[item]);
        let run = world.run_untouched("update").exits(code);
        run.says("chartpatch.yaml:7").says(words).says("hint:");
    }
}

#[test]
fn what_transforms_make_counts_toward_the_limit() {
    let mut world = World::vendored();
    let doubling = "{files: values.yaml, regex: '(?s)(.+)', with: '${1}${1}'}";
    set_transforms(&world, &[doubling; 40]);
    world.set("CHARTPATCH_LIMITS", "unpacked=1M");
    world.run_untouched("update").exits(2).says("`unpacked`");
}

#[test]
fn a_dead_item_in_a_list_is_a_warning() {
    let item = "{files: [values.yaml, valeus.yaml], delete: [log, lgo]}";
    let run = transformed(&app("1.0.0"), &[item]).run("check --strict");
    run.exits(1).says("lists `valeus.yaml`").says("lists `lgo`");
}

#[test]
fn a_bumped_version_gets_the_warnings_from_update_and_review() {
    let world = transformed(&app("1.0.0"), &[SET_TAG]);
    let release = app("2.0.0").replacing("values.yaml", "tag:", "version:");
    world.server.publish("app", "2.0.0", &release);
    world.edit("chartpatch.yaml", "1.0.0", "2.0.0");
    world.edit("chartpatch.yaml", "tag: ours", "tag: later");
    world.run("update").ok().says("warning[key-created]");
    world.run("review --base HEAD").ok().says("key-created");
}

#[test]
fn a_patch_that_is_recorded_under_new_transforms_is_carried_from_those() {
    let world = transformed(&app("1.0.0"), &[RENAME]);
    set_transforms(&world, &[RENAME, SET_TAG]);
    world.record("log", VALUES, "info", "debug");
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.run("upgrade").ok();
    assert!(world.read(VALUES).contains("level: debug"));
    world.run("check --strict").ok();
}

#[test]
fn review_does_not_credit_upstream_with_a_transform() {
    let world = World::vendored();
    world.record("tag", VALUES, "stable", "ours");
    world.commit();
    world.run("patch drop tag").ok();
    set_transforms(&world, &[SET_TAG]);
    world.run("update").ok();
    let review = world.run("review --base HEAD").ok().omits("pstream");
    review
        .says("Transforms or overlays changed 1 file")
        .says("+  tag: ours");
}
