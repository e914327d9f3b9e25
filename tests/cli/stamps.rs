//! `stamps`: the version, written into the user's own files.

use crate::support::*;
use crate::transforms::set_keys;

const DOCKERFILE: &str = "images/Dockerfile";

const STAMPS: &str = r#"stamps:
  - {files: "**/Dockerfile", regex: '(?m)^ARG VERSION=.*', with: "ARG VERSION={version}"}
  - {files: own.yaml, set: {app.version: "{appVersion}"}}"#;

fn release(version: &str, app_version: &str) -> Files {
    let name = format!("name: app\nappVersion: '{app_version}'");
    app(version)
        .replacing("Chart.yaml", "name: app", &name)
        .with("Dockerfile", "ARG VERSION=upstream\n")
}

fn stamped() -> World {
    let world = World::vendoring(&release("1.0.0", "7.10"));
    world.write(DOCKERFILE, "ARG VERSION=\r\nFROM x\r\n");
    world.write("own.yaml", "# Ours.\napp:\n  version: none # stamped\n");
    set_keys(&world, STAMPS);
    world.run("update").ok().says(DOCKERFILE);
    world.commit();
    world
}

#[track_caller]
fn assert_stamped(world: &World, version: &str, app_version: &str) {
    assert_eq!(
        world.read(DOCKERFILE),
        format!("ARG VERSION={version}\r\nFROM x\r\n")
    );
    let own = format!("# Ours.\napp:\n  version: \"{app_version}\" # stamped\n");
    assert_eq!(world.read("own.yaml"), own);
    assert_eq!(
        world.read("charts/app/Dockerfile"),
        "ARG VERSION=upstream\n"
    );
}

#[test]
fn update_writes_them_and_check_holds_them_offline() {
    let world = stamped();
    assert_stamped(&world, "1.0.0", "7.10");
    world.forget_cache();
    world.run("check --strict --offline").ok();
    world.edit("own.yaml", "7.10", "7.9");
    assert_eq!(
        world.json("check --offline").exits(1).findings(),
        ["stamp-stale own.yaml"]
    );
    world.run("check --staged --offline").ok();
    world
        .run("status")
        .ok()
        .says("out of date")
        .says("chartpatch update");
    world.run("update --offline").ok();
    assert_stamped(&world, "1.0.0", "7.10");

    world.write(DOCKERFILE, "FROM x\n");
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["transform-failed chartpatch.yaml"]
    );
    world.run("status").ok().says("a transform or stamp fails");
}

#[test]
fn an_upgrade_writes_them_when_it_finishes() {
    let world = stamped();
    world.record("tag", VALUES, "stable", "ours");
    let new = release("2.0.0", "8.0").replacing("values.yaml", "stable", "theirs");
    world.server.publish("app", "2.0.0", &new);
    world.run("upgrade").exits(1);
    assert_stamped(&world, "1.0.0", "7.10");
    world.forget_cache();
    world
        .run(&format!("upgrade --continue --use-patched {VALUES}"))
        .ok();
    assert_stamped(&world, "2.0.0", "8.0");
    world.run("check --strict --offline").ok();
}

#[test]
fn a_stamp_that_fails_keeps_the_upgrade_from_starting() {
    let world = stamped();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world
        .run_untouched("upgrade")
        .exits(1)
        .says("nothing fills `{appVersion}`");
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_bad_stamp_names_its_line_and_writes_nothing() {
    let world = World::vendored();
    world.write("own", "v=0\n");
    world.sh("ln -s own link").ok();
    for (item, words) in [
        (
            "{files: own, regex: 'v=', with: 'v={version}'}",
            "a second run",
        ),
        (
            "{files: own, regex: 'v=0', with: 'v={version}'}",
            "its own result",
        ),
        ("{files: own, replace: a, with: b}", "cannot `replace`"),
        ("{files: ../own, set: {a: 1}}", "leaves its folder"),
        (
            "{files: charts/app/values.yaml, set: {a: 1}}",
            "is vendored",
        ),
        ("{files: 'charts/app/*', set: {a: 1}}", "is vendored"),
        (
            "{files: chartpatch.yaml, set: {a: 1}}",
            "the chart is built",
        ),
        ("{files: link, set: {a: 1}}", "symlink"),
    ] {
        set_keys(&world, &format!("stamps:\n  - {item}"));
        let run = world.run_untouched("update").exits(2);
        run.says("chartpatch.yaml:7").says(words);
    }
}
