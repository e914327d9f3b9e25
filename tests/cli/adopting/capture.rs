//! `add --capture`.

use super::{adopt, more_replicas, published, world, world_in, write};
use crate::sources::{forge, release};
use crate::support::*;

fn add(world: &World, more: &str) -> String {
    format!("add app --repo {} {more}", world.server.url)
}

fn edited() -> Files {
    published("1.1.0")
        .replacing("Chart.yaml", "name: app", "name: ours")
        .replacing("Chart.yaml", "1.1.0", "1.1.0-3")
        .replacing("values.yaml", "info", "debug")
        .without("crds/a.yaml")
        .without("crds/b.yaml")
        .without("templates/service.yaml")
}

#[test]
fn each_difference_gets_the_form_that_survives_an_upgrade() {
    let world = world();
    world.put("charts/app", &edited());
    world
        .run_untouched(&add(&world, ""))
        .exits(1)
        .says("`--capture`");
    adopt(&world, &add(&world, "--capture"), VALUES).says("app 1.1.0");
    let manifest = world.read("chartpatch.yaml");
    assert!(
        manifest.contains("remove: [crds, templates/service.yaml]"),
        "{manifest}"
    );
    assert!(manifest.contains("{chartVersion}-3"), "{manifest}");
    assert_eq!(
        world
            .read("patches/captured-app.diff")
            .matches("+++")
            .count(),
        1
    );
    world.run("upgrade").ok();
    assert!(
        world
            .read("charts/app/Chart.yaml")
            .ends_with("name: ours\nversion: 2.0.0-3\n")
    );
}

#[test]
fn without_the_flag_deleted_files_are_not_put_back() {
    let world = world();
    world.put("charts/app", &published("2.0.0").without("crds/a.yaml"));
    world
        .run_untouched(&add(&world, ""))
        .exits(1)
        .says("`--capture`");
    world.sh("rm -r charts").ok();
    world
        .run_untouched(&add(&world, "--capture"))
        .exits(2)
        .says("no copy");
}

#[test]
fn an_archive_is_captured_as_it_is() {
    for dest in ["", "--dest charts/app-1.1.0-3.tgz"] {
        let world = world();
        world.write("charts/app-1.1.0-3.tgz", tgz("ours/", &edited()));
        adopt(
            &world,
            &add(&world, &format!("--capture {dest}")),
            "charts/app-1.1.0-3.tgz",
        );
        assert!(world.read("chartpatch.yaml").contains("packed: true"));
    }
}

#[test]
fn the_closest_tree_wins_and_on_a_tie_the_version_that_the_copy_starts_with() {
    let world = world();
    for minor in 2..90 {
        let version = format!("1.{minor}.0");
        let history = String::from_iter((0..minor).map(|line| format!("- {line}\n")));
        world.server.publish(
            "app",
            &version,
            &published("1.0.0")
                .with("history", history)
                .replacing("Chart.yaml", "1.0.0", &version),
        );
    }
    world.server.publish(
        "app",
        "1.0.1",
        &published("1.0.0").replacing("Chart.yaml", "1.0.0", "1.0.1"),
    );
    let history = String::from_iter((0..37).map(|line| format!("- {line}\n")));
    for (folder, own, files, expected) in [
        (
            "far",
            "7.0.0",
            published("1.0.0").with("history", history),
            "app 1.37.0",
        ),
        ("tie", "1.0.0+ours", published("1.0.0"), "app 1.0.0"),
        (
            "misled",
            "1.0.0-1",
            published("1.1.0").replacing("Chart.yaml", "1.1.0", "1.0.0"),
            "app 1.1.0",
        ),
    ] {
        let files =
            files
                .replacing("Chart.yaml", "1.0.0", own)
                .replacing("values.yaml", "info", "warn");
        world.put(&format!("{folder}/helm/mine"), &files);
        world
            .run(&format!("-C {folder} {}", add(&world, "--capture")))
            .ok()
            .says(expected);
    }
    world.run("check --strict").ok();
}

#[test]
fn git_tags_with_other_names_are_searched_by_their_content() {
    let world = world_in(forge());
    release(&world, "", &app("0.1.0"));
    let script = "cd ../forge/o/r && git config uploadpack.allowFilter true
        for n in $(seq 120); do
            printf 'name: app\\nversion: 0.%s.0\\n' $((n / 2)) > deploy/app/Chart.yaml
            git commit -qam $n --allow-empty && git tag build-$((n * 37 % 1000))x
        done";
    world.sh(script).ok();
    let copy = app("0.1.0").with("Chart.yaml", "name: ours\nversion: 0.23.0-1\n");
    world.put("helm/app", &copy.replacing("values.yaml", "info", "debug"));
    adopt(
        &world,
        "add https://forge.invalid/o/r --dest helm/app --capture",
        "helm/app/values.yaml",
    );
    assert!(world.read("chartpatch.yaml").contains("{chartVersion}-1"));
}

#[test]
fn charts_are_adopted_one_by_one_with_the_patches_that_they_have() {
    let world = world();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    write(&world, "Chart.yaml", "name: wrapper\n");
    for (name, files) in [("app", published("1.0.0")), ("db", chart("db", "1.0.0"))] {
        world.write(
            &format!("patches/{name}.diff"),
            more_replicas(&format!("charts/{name}/")),
        );
        world.put(
            &format!("charts/{name}"),
            &files.replacing("values.yaml", "replicas: 1", "replicas: 2"),
        );
    }
    world.edit("charts/db/values.yaml", "info", "debug");
    world
        .run(&add(&world, "--capture"))
        .ok()
        .says("charts/db")
        .omits("captured");
    adopt(
        &world,
        &format!("add db --repo {} --capture", world.server.url),
        "charts/db/values.yaml",
    );
    assert!(!world.read("patches/captured-db.diff").contains("+replicas"));
    world.run("check --strict").ok();
}

#[test]
fn a_plain_file_is_added_or_captured() {
    let world = world();
    world.server.put("/v1/crds.yaml", "kind: A\n");
    let add = format!("add {}/v1/crds.yaml", world.server.url);
    world.run(&add).ok();
    assert_eq!(world.read("crds.yaml"), "kind: A\n");
    world.write("templates/ours.yaml", "kind: A\nours: true\n");
    adopt(
        &world,
        &format!("{add} --dest templates/ours.yaml --capture"),
        "templates/ours.yaml",
    );
}
