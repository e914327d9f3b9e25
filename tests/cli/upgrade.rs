//! `upgrade` and `outdated`, where all goes well.

use crate::support::*;

pub(crate) fn fates(run: &Run) -> Vec<String> {
    run.package()["patches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|patch| patch["fate"].as_str().unwrap().to_owned())
        .collect()
}

/// A manifest's `patches`, for `names` with spaces between them.
fn list(names: &str) -> String {
    let mut text = String::from("patches: # in order\n");
    for name in names.split(' ') {
        text += &format!("  - patches/{name}.diff\n");
    }
    text
}

#[test]
fn each_patch_gets_its_fate() {
    let world = World::vendored();
    world.record(
        "1-same",
        "charts/app/templates/service.yaml",
        "kind: Service",
        "kind: Service\nours: 1",
    );
    world.record("moved", VALUES, "level: info", "level: debug");
    world.record("taken", DEPLOYMENT, "Recreate", "RollingUpdate");
    world.edit(DEPLOYMENT, "restartPolicy: Always", "restartPolicy: Never");
    world.record("half", VALUES, "ClusterIP", "NodePort");
    world.record(
        "beside",
        "charts/app/Chart.yaml",
        "version: 1.0.0\n",
        "version: 1.0.0\nicon: x\n",
    );

    world.write(
        "chartpatch.yaml",
        world.manifest(&list("1-same 2-moved 3-taken 4-half 5-beside")),
    );
    let new = app("1.1.0")
        .replacing("values.yaml", "replicas: 1\n", "# New.\nreplicas: 1\n")
        .replacing("values.yaml", "ClusterIP", "NodePort")
        .replacing("templates/deployment.yaml", "Recreate", "RollingUpdate");
    world
        .server
        .publish("app", "1.1.0", &new.clone().with("dropped", ""));
    world
        .server
        .publish("app", "2.0.0-rc.1", &app("2.0.0-rc.1"));

    let want = [
        "unchanged",
        "refreshed",
        "absorbed",
        "partly-absorbed",
        "refreshed",
    ];
    assert_eq!(
        fates(&world.run_untouched("upgrade --dry-run --format json").ok()),
        want
    );
    world
        .run_untouched("outdated")
        .ok()
        .says("app    1.0.0   1.1.0    1.1.0")
        .says("  absorbed: ");
    world.run_untouched("outdated --exit-code").exits(1);
    let run = world.json("upgrade").ok();
    assert_eq!(fates(&run), want);
    assert_eq!(run.findings(), ["merged-adjacent charts/app/Chart.yaml"]);
    assert_eq!(
        world.read("chartpatch.yaml"),
        world
            .manifest(&list("1-same 2-moved 4-half 5-beside"))
            .replace("1.0.0", "1.1.0")
    );
    assert!(!world.exists("patches/3-taken.diff"));
    assert!(
        world
            .read("patches/2-moved.diff")
            .starts_with("Why moved\n")
    );
    assert!(!world.read("chartpatch.lock").contains("offsets"));
    assert!(
        world
            .read("charts/app/Chart.yaml")
            .ends_with("version: 1.1.0\nicon: x\n")
    );
    world.run("check --strict").ok();
    world
        .run_untouched("upgrade")
        .ok()
        .says("nothing to upgrade");
    world.run("outdated --exit-code").ok();

    world.server.publish(
        "app",
        "1.0.5",
        &new.replacing("Chart.yaml", "1.1.0", "1.0.5"),
    );
    world.run("upgrade --to 1.0.5").ok();
    world.run("check --strict").ok();
    assert!(!world.exists("charts/app/dropped"));
}

#[test]
fn ranges_move_in_the_lock_and_track_holds_back() {
    let world = World::vendored();
    for version in ["1.0.3", "1.4.0", "2.0.0"] {
        world.server.publish("app", version, &app(version));
    }
    world.write("chartpatch.yaml", world.manifest("    track: 1.0\n"));
    world.run("outdated").ok().says("1.0.3    2.0.0");
    world.run("upgrade").ok().says("1.0.0 -> 1.0.3");
    world.write("chartpatch.yaml", world.manifest("").replace("1.0.0", "^1"));
    world.run("upgrade").ok().says("1.0.3 -> 1.4.0");
    world
        .run_untouched("upgrade --to 2.0.0")
        .exits(2)
        .says("outside the manifest's range");
    world.run("upgrade --to 1.0.0").ok();
    world.run("check --strict").ok();
    assert_eq!(
        world.read("chartpatch.yaml"),
        world.manifest("").replace("1.0.0", "^1")
    );
}

#[test]
fn entries_with_one_source_and_version_move_together() {
    let world = World::new();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    let url = &world.server.url;
    world.write(
        "chartpatch.yaml",
        world.manifest(&format!(
            "  - {{name: app, repo: '{url}', version: 1.0.0, only: [Chart.yaml], dest: copy}}\n\
             \x20 - {{name: db, repo: '{url}', version: 1.0.0}}\n"
        )),
    );
    world.run("update").ok();
    for name in ["app", "db"] {
        world.server.publish(name, "1.1.0", &chart(name, "1.1.0"));
    }
    world
        .run_untouched("upgrade --to 1.1.0")
        .exits(2)
        .says("--chart NAME");
    world.run("upgrade --chart app").ok();
    world.run("check --strict").ok();
    assert!(world.read("charts/app/Chart.yaml").contains("1.1.0"));
    assert!(world.read("copy/Chart.yaml").contains("1.1.0"));
    assert!(!world.read("charts/db/Chart.yaml").contains("1.1.0"));
}

#[test]
fn it_refuses_to_start_over_hand_edits() {
    let world = World::patched();
    world.server.publish("app", "1.1.0", &app("1.1.0"));
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world.commit();
    world
        .run_untouched("upgrade")
        .exits(1)
        .says("hand-edit")
        .says(DEPLOYMENT)
        .says("patch new");
}

#[test]
fn a_bumped_manifest_moves_by_update_or_else_by_pending() {
    let world = World::vendored();
    world.record("tag", VALUES, "tag: stable", "tag: edge");
    world.server.publish(
        "app",
        "1.1.0",
        &app("1.1.0").replacing("values.yaml", "replicas: 1\n", "# New.\nreplicas: 1\n"),
    );
    world.server.publish(
        "app",
        "1.2.0",
        &app("1.2.0").replacing("values.yaml", "service:", "network:"),
    );
    world.server.publish("app", "9.0.0", &app("9.0.0"));
    world.edit("chartpatch.yaml", "1.0.0", "1.1.0");
    world.run("update").ok().says("1.0.0 -> 1.1.0");
    world.edit("chartpatch.yaml", "1.1.0", "1.2.0");
    world.commit();
    let refusal = world
        .run_untouched("update")
        .exits(1)
        .says("only with fuzz");
    world
        .sh(&refusal.hinted("chartpatch upgrade --pending"))
        .ok()
        .says("1.1.0 -> 1.2.0");
    world.run("check --strict").ok();
    world.run_untouched("upgrade --pending").ok();
}

#[test]
fn a_deleted_old_upstream_is_recovered_from_the_tree() {
    let mut world = World::of(Sandbox::bare(), &app("1.0.0"));
    world.run("update").ok();
    world.sh("rm charts/app/templates/service.yaml").ok();
    world.record("p", VALUES, "info", "debug");
    world.server.remove("releases");
    world.server.remove("/app-1.0.0.tgz");
    world.server.publish(
        "app",
        "1.1.0",
        &app("1.1.0").replacing("values.yaml", "format: text", "format: json"),
    );
    world.set(
        "CHARTPATCH_CACHE_DIR",
        world.root.join("empty").display().to_string(),
    );
    world.run("outdated").ok();
    world.run("upgrade").ok();
    world.run("check").ok();
    assert!(
        world
            .read(VALUES)
            .ends_with("level: debug\n  format: json\n")
    );
    assert!(!world.exists("charts/app/templates/service.yaml"));
}

#[test]
fn a_series_follows_a_moved_file() {
    let world = World::patched();
    let values = app("1.0.0")["values.yaml"].1.clone();
    world.server.publish(
        "app",
        "1.1.0",
        &app("1.1.0")
            .without("values.yaml")
            .with("config/values.yaml", values),
    );
    world
        .run("upgrade")
        .ok()
        .says("which upstream moved to charts/app/config/values.yaml");
    world.run("check --strict").ok();
    assert!(
        world
            .read("charts/app/config/values.yaml")
            .contains("spread: node")
    );
    assert!(!world.exists(VALUES));
}

#[test]
fn a_hand_edit_beside_a_bumped_version_has_a_way_out() {
    let world = World::vendored();
    world.record("tag", VALUES, "tag: stable", "tag: ours");
    world.server.publish(
        "app",
        "2.0.0",
        &app("2.0.0").replacing("values.yaml", "tag: stable", "tag: theirs"),
    );
    world.edit("chartpatch.yaml", "1.0.0", "2.0.0");
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world
        .run_untouched("patch new z")
        .exits(1)
        .says("put `version` back");
    world.edit("chartpatch.yaml", "2.0.0", "1.0.0");
    world.run("patch new z").ok();
}

#[test]
fn to_takes_a_tag_as_it_is_spelled_and_no_version_where_there_is_none() {
    let world = World::new();
    for version in ["1.0.0", "2.0.0"] {
        world.write(&format!("v{version}.tgz"), tgz("app", &app(version)));
    }
    world.write(
        "chartpatch.yaml",
        "charts:\n  - name: app\n    archive: ./v{version}.tgz\n    version: 1.0.0\n",
    );
    world.run("update").ok();
    world.run("upgrade --to v2.0.0").ok().says("1.0.0 -> 2.0.0");
    world.write(
        "chartpatch.yaml",
        "charts:\n  - name: app\n    archive: ./v2.0.0.tgz\n",
    );
    world.run("update").ok();
    world.run("upgrade").ok().says("--to latest");
    world
        .run_untouched("upgrade --to 3.0.0")
        .exits(2)
        .says("names no version");
}
