//! Adopting what other tools, scripts and people have vendored.

mod capture;
mod doubts;
mod layouts;
mod makefiles;
mod no_false_success;
mod rewrite;

use crate::support::*;

/// No manifest, and a repository with `app` 1.0.0, 1.1.0 and 2.0.0, which differ in a template.
fn world() -> World {
    world_in(Sandbox::in_git())
}

fn world_in(sandbox: Sandbox) -> World {
    let world = World::of(sandbox, &published("1.0.0"));
    for version in ["1.1.0", "2.0.0"] {
        world.server.publish("app", version, &published(version));
    }
    world.sh("rm chartpatch.yaml").ok();
    world
}

fn published(version: &str) -> Files {
    app(version)
        .with("templates/release.yaml", format!("release: {version}\n"))
        .with("crds/a.yaml", "kind: A\n")
        .with("crds/b.yaml", "kind: B\n")
}

/// Writes a file in which `URL` is the server's.
fn write(world: &World, path: &str, text: &str) {
    world.write(path, text.replace("URL", &world.server.url));
}

/// A patch for the first line of the values.yaml in `folder`.
fn more_replicas(folder: &str) -> String {
    format!(
        "--- a/{folder}values.yaml\n+++ b/{folder}values.yaml\n\
         @@ -1 +1 @@\n-replicas: 1\n+replicas: 2\n"
    )
}

/// Runs `command`, after which no file that was there has changed, the gate passes, and it fails
/// once the vendored `file` is tampered with.
#[track_caller]
fn adopt(world: &World, command: &str, file: &str) -> Run {
    let before = world.files("");
    let run = world.run(command).ok();
    let after = world.files("");
    for (path, old) in &before {
        let is_ours = path.contains("chartpatch.") || path.ends_with("ignore");
        assert!(is_ours || after[path] == *old, "{path}");
    }
    world.run("check --fresh").ok();
    if !world.exists(file) {
        world.run("update").ok();
    }
    world.run_untouched("update").ok();
    let good = std::fs::read(world.path(file)).unwrap();
    if file.ends_with(".tgz") {
        world.write(file, tgz("app/", &app("1.0.0").with("evil", "")));
    } else {
        world.write(file, [&good[..], b"evil: true\n"].concat());
    }
    world.run("check").exits(1);
    world.write(file, good);
    run
}
