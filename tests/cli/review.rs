//! `review`, apart from rendering.

use crate::support::*;

fn changes(world: &World) -> Vec<String> {
    let package = world.json("review --base main").package();
    package["patches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|patch| format!("{} {}", patch["path"], patch["change"]).replace('"', ""))
        .collect()
}

#[test]
fn our_changes_stand_apart_from_upstreams() {
    let world = World::vendored();
    world.record("1-moves", VALUES, "level: info", "level: debug");
    world.record("taken", DEPLOYMENT, "Recreate", "RollingUpdate");
    world.record(
        "goes",
        "charts/app/templates/service.yaml",
        "name: app",
        "name: ours",
    );
    world.record(
        "grows",
        DEPLOYMENT,
        "restartPolicy: Always",
        "restartPolicy: Never",
    );
    world.commit();
    world.sh("git checkout -qb topic").ok();
    world
        .run("review --base main")
        .ok()
        .says("No package changed");
    world.server.publish(
        "app",
        "1.1.0",
        &app("1.1.0")
            .replacing("values.yaml", "replicas: 1", "# Theirs.\nreplicas: 1")
            .replacing("templates/deployment.yaml", "Recreate", "RollingUpdate"),
    );
    world.run("upgrade").ok();
    world.run("patch drop goes").ok();
    world.edit(DEPLOYMENT, "Never", "OnFailure");
    world.run("patch refresh grows").ok();
    world.record("new", VALUES, "port: 80", "port: 81");
    world.commit();

    assert_eq!(
        changes(&world),
        [
            "patches/1-moves.diff moved",
            "patches/4-grows.diff changed",
            "patches/5-new.diff added",
            "patches/2-taken.diff absorbed",
            "patches/3-goes.diff dropped"
        ]
    );
    let out = world.run_untouched("review --base main").ok().out;
    let (open, folded) = out.split_once("<details>").unwrap();
    for words in [
        "### `.`: ok",
        "**version** `1.0.0` → `1.1.0`",
        "- `patches/1-moves.diff` only moved",
        "> Why new",
        "-      restartPolicy: Never\n+      restartPolicy: OnFailure",
        "-  name: ours\n+  name: app",
    ] {
        assert!(open.contains(words), "{words} in {open}");
    }
    assert!(folded.contains("+# Theirs."));
    assert!(!open.contains("Theirs"));
    assert!(!folded.contains("port: 81"));
}

#[test]
fn it_carries_the_verdict_and_notices_an_undone_edit() {
    let world = World::vendored();
    world.edit(VALUES, "info", "debug");
    world.commit();
    world.sh("git checkout -qb topic").ok();
    world.run("update --force").ok();
    world
        .run("review --base main")
        .ok()
        .says("A hand edit to `charts/app/values.yaml` is gone");
    world.sh("git checkout -q .").ok();
    world.run("patch new keep").ok();
    world.run("review --base main").ok().omits("is gone");
    world.server.publish("app", "1.1.0", &app("1.1.0"));
    world.edit("chartpatch.yaml", "1.0.0", "1.1.0");
    world
        .run("review --base main")
        .exits(1)
        .says("lock-stale")
        .says("→ `1.1.0`");
    world.sh("rm chartpatch.*").ok();
    world
        .run("review --base main")
        .ok()
        .says("nothing checks this folder");
}

#[test]
fn it_fits_a_comment_and_keeps_its_fences() {
    let world = World::vendored();
    let mut big = app("2.0.0");
    for n in 0..60 {
        let definition = "a line of a new definition\n".repeat(300);
        big = big.with(&format!("crds/{n}.yaml"), definition);
    }
    world.server.publish("app", "2.0.0", &big);
    world.sh("git checkout -qb topic").ok();
    world.run("upgrade").ok();
    world.edit(VALUES, "level: info", "````\n</details>");
    world.run("patch new p -m '<img src=x> @someone'").ok();
    let out = world
        .run("review --base main")
        .ok()
        .says("Left out")
        .says("crds/9.yaml")
        .says("`````diff")
        .omits("<img")
        .omits("@someone")
        .out;
    assert!(out.len() < 65_536);
    assert!(out.contains("\n</details>\n"));
}

#[test]
fn render_says_when_there_is_no_helm() {
    let mut world = World::vendored();
    world.set("HELM_BIN", "/nonexistent/helm");
    world.run("render").exits(2).says("needs Helm 3 or 4");
}
