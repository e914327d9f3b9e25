//! The dependencies of a vendored chart, and the symlinks of one from source code.

use crate::sources::{forge, release};
use crate::support::*;

const GIT: &str = "git: https://forge.invalid/o/r";

fn needing(files: Files, dependencies: &str) -> Files {
    files.replacing(
        "Chart.yaml",
        "apiVersion",
        &format!("dependencies: [{dependencies}]\napiVersion"),
    )
}

/// A repository with `db`, and a git chart that needs that and a library beside it.
fn operator() -> World {
    let world = World {
        sandbox: forge(),
        server: Server::start(),
    };
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    let library = needing(
        chart("lib", "0.1.0"),
        "{name: base, repository: 'file://../base'}",
    );
    world.put("../forge/o/r/shared/lib", &library);
    world.put("../forge/o/r/shared/base", &chart("base", "0.1.0"));
    release(&world, "v1.0.0", &with_dependencies(&world, "1.0.0"));
    world
}

fn with_dependencies(world: &World, version: &str) -> Files {
    let db = format!(
        "{{name: db, version: ^1.0.0, repository: '{}'}}",
        world.server.url
    );
    let lib = "{name: lib, version: 0.1.0, repository: 'file://../../shared/lib'}";
    needing(app(version), &format!("{db}, {lib}"))
}

fn vendor(world: &World, keys: &str) -> Run {
    let entry = format!("{{name: app, {GIT}, version: v1.0.0, path: deploy/app, {keys}}}");
    world.write("chartpatch.yaml", format!("charts:\n- {entry}\n"));
    world.run("update")
}

const DB: &str = "charts/app/charts/db/Chart.yaml";

#[test]
fn add_vendors_the_dependencies_which_then_move_only_with_their_parent() {
    let world = operator();
    world
        .run("add https://forge.invalid/o/r --path deploy/app")
        .ok();
    assert!(world.read("chartpatch.yaml").contains("subcharts: true"));
    assert!(world.exists("charts/app/charts/lib/charts/base/Chart.yaml"));
    world.record("db", "charts/app/charts/db/values.yaml", "info", "debug");
    world.run("list").ok().says("charts/app/charts/db 1.0.0");
    world.commit();

    world.server.publish("db", "1.1.0", &chart("db", "1.1.0"));
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    world.forget_cache();
    world.run("check --strict --offline").ok();
    world.run("check --strict --fresh").ok();
    world.run_untouched("update").ok();
    world.run_untouched("upgrade").ok();
    release(&world, "v2.0.0", &with_dependencies(&world, "2.0.0"));
    world.run("upgrade").ok();
    assert!(world.read(DB).contains("1.1.0"));
    assert!(
        world
            .read("charts/app/charts/db/values.yaml")
            .contains("debug")
    );
    world.run("check --strict").ok();
}

#[test]
fn the_charts_own_lock_chooses_and_a_republished_subchart_is_noticed() {
    let world = operator();
    world.server.publish("db", "1.1.0", &chart("db", "1.1.0"));
    let lock = "dependencies: [{name: db, version: 1.0.0}]\n";
    release(
        &world,
        "v2.0.0",
        &with_dependencies(&world, "2.0.0").with("Chart.lock", lock),
    );
    vendor(&world, "subcharts: true").ok();
    assert!(world.read(DB).contains("1.1.0"));
    world.run("upgrade").ok();
    assert!(world.read(DB).contains("1.0.0"));

    world
        .server
        .publish("db", "1.0.0", &chart("db", "1.0.0").with("new", "x"));
    let run = world.run("check --fresh").exits(1).says("upstream-changed");
    world.sh(&run.hinted("chartpatch")).ok();
    world.run("check --strict --fresh").ok();
}

#[test]
fn a_missing_dependency_is_a_warning_unless_it_is_left_out() {
    let world = operator();
    vendor(&world, "").ok().says("`subcharts: true`");
    let missing = "dependency-missing charts/app/Chart.yaml";
    assert_eq!(world.json("check").ok().findings(), [missing, missing]);
    world.server.remove("/index.yaml");
    vendor(&world, "subcharts: true")
        .exits(2)
        .says("list `charts/db` under `remove`");
    vendor(&world, "subcharts: true, remove: [charts/db]").ok();
    world.run("check --strict").ok();
    vendor(&world, "only: [Chart.yaml, templates]").ok();
    world.run("check --strict").ok();
}

#[test]
fn upstream_cannot_point_at_this_machine_or_in_a_circle() {
    for (repository, words) in [
        ("file:///etc", "outside the source"),
        ("file://../../../x", "outside the source"),
        ("file://.", "leads in a circle"),
        ("/etc", "not the URL of a repository"),
    ] {
        let world = operator();
        let files = needing(
            app("2.0.0"),
            &format!("{{name: x, repository: '{repository}'}}"),
        );
        release(&world, "v2.0.0", &files);
        vendor(&world, "subcharts: true").ok();
        world.run_untouched("upgrade").exits(2).says(words);
    }
}

/// `app` at `version`, which declares `db` at `range` and holds it at 1.0.0.
fn umbrella(version: &str, range: &str) -> Files {
    let mut files = needing(
        app(version),
        &format!("{{name: db, alias: store, version: '{range}'}}"),
    );
    for (path, file) in chart("db", "1.0.0") {
        files.insert(format!("charts/db/{path}"), file);
    }
    files
}

#[test]
fn a_mismatch_is_a_warning_if_it_is_upstreams_and_an_error_if_it_is_ours() {
    let finding = ["dependency-mismatch charts/app/Chart.yaml"];
    let world = World::vendoring(&umbrella("1.0.0", "2.x"));
    let run = world.json("check").ok();
    assert_eq!(run.findings(), finding);
    assert_eq!(run.package()["findings"][0]["severity"], "warning");
    let transform = world.run("check").hinted("{files");
    world.write(
        "chartpatch.yaml",
        world.manifest(&format!("    transforms: [{transform}]")),
    );
    world.run("update").ok();
    world.run("check --strict").ok();

    let world = World::vendoring(&umbrella("1.0.0", "1.x"));
    world.record("db", DB, "1.0.0", "2.0.0");
    world.forget_cache();
    assert_eq!(world.json("check --offline").exits(1).findings(), finding);
}

#[test]
fn a_plain_upgrade_keeps_a_subchart_within_what_its_parent_declares() {
    let world = World::vendoring(&umbrella("1.0.0", "1.x"));
    for version in ["1.0.0", "1.1.0", "2.0.0", "3.0.0"] {
        world.server.publish("db", version, &chart("db", version));
    }
    let url = &world.server.url;
    let db =
        format!("  - {{name: db, repo: '{url}', version: 1.0.0, dest: charts/app/charts/db}}\n");
    world.edit("chartpatch.yaml", "charts:\n", &format!("charts:\n{db}"));
    world.run("update").ok();
    assert_eq!(
        world.json("outdated").ok().package()["charts"][0]["allowed"],
        "1.1.0"
    );
    world.run("upgrade").ok().says("has a release 3.0.0");
    assert!(world.read(DB).contains("1.1.0"));
    world
        .server
        .publish("app", "2.0.0", &umbrella("2.0.0", "2.0.0"));
    world.run("upgrade").ok();
    assert!(world.read(DB).contains("2.0.0"));
    world.run("check --strict").ok();
    world.run("upgrade --chart db --to 3.0.0").ok();
    let run = world.run("check").exits(1).says("dependency-mismatch");
    world.sh(&run.hinted("chartpatch")).ok();
    world.run("check --strict").ok();
}

fn linking() -> World {
    let world = World {
        sandbox: forge(),
        server: Server::start(),
    };
    world.write("../forge/o/r/config/crd/a.yaml", "kind: A\n");
    world.write("../forge/o/r/README.md", "Read me.\n");
    let files = app("1.0.0")
        .with_kind("crds", 'l', "../../config/crd")
        .with_kind("README.md", 'l', "../../README.md")
        .with_kind("inner", 'l', "values.yaml");
    release(&world, "v1.0.0", &files);
    world
}

#[test]
fn a_link_that_leaves_the_path_becomes_its_target_from_git_or_an_archive() {
    let archive = "archive: 'https://forge.invalid/o/r/archive/refs/tags/{version}.tar.gz'";
    for source in [GIT, archive] {
        let world = linking();
        let entry = format!("{{name: app, {source}, version: v1.0.0, path: deploy/app}}");
        world.write("chartpatch.yaml", format!("charts: [{entry}]"));
        world.run("update").ok();
        let files = world.files("charts/app");
        assert_eq!(files["crds/a.yaml"], ('f', b"kind: A\n".to_vec()));
        assert_eq!(files["README.md"], ('f', b"Read me.\n".to_vec()));
        assert_eq!(files["inner"].0, 'l');
        world.run("check --strict --fresh").ok();
    }
}

#[test]
fn an_existing_lock_keeps_its_links_until_an_upgrade() {
    let world = linking();
    vendor(&world, "remove: [crds, README.md]").ok();
    vendor(&world, "").ok();
    let findings = [
        "link-dangling charts/app/README.md",
        "link-dangling charts/app/crds",
    ];
    assert_eq!(world.json("check --fresh").ok().findings(), findings);
    world.sh(&world.run("check").hinted("chartpatch")).ok();
    assert_eq!(world.read("charts/app/crds/a.yaml"), "kind: A\n");
    world.run("check --strict").ok();
}

#[test]
fn a_link_that_loops_is_reported() {
    let world = linking();
    release(
        &world,
        "v2.0.0",
        &app("2.0.0")
            .with_kind("a", 'l', "b")
            .with_kind("b", 'l', "a"),
    );
    vendor(&world, "").ok();
    world.run("upgrade").ok();
    world
        .run("check --strict")
        .exits(1)
        .says("leads in a circle");
}

#[test]
fn a_subchart_with_its_own_entry_moves_with_the_range_around_it() {
    let world = operator();
    vendor(&world, "subcharts: true").ok();
    world.record("db", "charts/app/charts/db/values.yaml", "info", "debug");
    let add = format!(
        "add db --repo {} --dest charts/app/charts/db",
        world.server.url
    );
    world.run(&add).ok();
    world.run("remove db").ok();
    assert!(world.exists("patches/db.diff"));
    world.run("check --strict").ok();

    world.run(&add).ok();
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    let mismatch = "warning[dependency-mismatch]";
    world
        .run("upgrade --chart db --to 2.0.0 --dry-run")
        .ok()
        .says(mismatch);
    let next = with_dependencies(&world, "2.0.0").replacing("Chart.yaml", "^1", "^2");
    release(&world, "v2.0.0", &next);
    world.run("upgrade").ok().omits(mismatch);
    assert!(world.read(DB).contains("2.0.0"));
}

#[test]
fn an_outdated_archive_that_upstream_committed_gives_way() {
    let world = operator();
    let old = tgz("db/", &chart("db", "0.5.0"));
    release(
        &world,
        "v1.1.0",
        &with_dependencies(&world, "1.1.0").with("charts/db-0.5.0.tgz", old),
    );
    vendor(&world, "subcharts: true").ok();
    world.run("upgrade").ok();
    assert!(world.exists(DB));
    assert!(!world.exists("charts/app/charts/db-0.5.0.tgz"));
}

#[test]
fn add_leaves_out_dependencies_that_cannot_be_fetched() {
    let world = operator();
    let needy = needing(
        app("2.0.0"),
        "{name: db, version: 1.0.0, repository: '@unknown'}",
    );
    release(&world, "v2.0.0", &needy);
    let run = world
        .run("add https://forge.invalid/o/r --path deploy/app")
        .ok();
    run.says("dependency-missing")
        .says("no repository `unknown`");
}

#[test]
fn a_subchart_that_is_linked_into_charts_counts_and_gets_its_dependencies() {
    let world = operator();
    let linked =
        with_dependencies(&world, "2.0.0").with_kind("charts/lib", 'l', "../../../shared/lib");
    release(&world, "v2.0.0", &linked);
    vendor(&world, "subcharts: true").ok();
    world.run("upgrade").ok();
    world.run("check --strict").ok();
    world.record("lib", "charts/app/charts/lib/values.yaml", "info", "debug");
    world
        .run("patch export lib")
        .ok()
        .says("upstream has these files elsewhere");

    let inside = needing(
        app("3.0.0"),
        "{name: lib, version: 0.1.0, repository: 'file://lib'}",
    )
    .with("lib/Chart.yaml", "name: lib\nversion: 0.1.0\n")
    .with_kind("charts/lib", 'l', "../lib");
    world.run("patch drop lib").ok();
    release(&world, "v3.0.0", &inside);
    world.run("upgrade").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_mismatch_is_found_below_a_chart_that_declares_nothing() {
    let middle = "name: mid\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0}]\n";
    let world = World::vendoring(&app("1.0.0").with("charts/mid/Chart.yaml", middle));
    world.server.publish("db", "2.0.0", &chart("db", "2.0.0"));
    let add = format!("add db --repo {} --version 2.0.0", world.server.url);
    world
        .run(&format!("{add} --dest charts/app/charts/mid/charts/db"))
        .ok();
    let findings = ["dependency-mismatch charts/app/charts/mid/Chart.yaml"];
    assert_eq!(world.json("check").exits(1).findings(), findings);
}
