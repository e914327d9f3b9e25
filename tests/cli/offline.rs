//! With no network and an empty cache, the lock and the repository are all there is.

use crate::support::*;

fn cut_off(world: &World) {
    world.forget_cache();
    world.server.requests();
}

#[test]
fn the_lock_proves_the_tree_and_names_the_drift() {
    for sandbox in [Sandbox::bare(), Sandbox::in_git()] {
        let world = World::of(sandbox, &app("1.0.0"));
        world.run("update").ok();
        world.sh("rm charts/app/templates/service.yaml").ok();
        world.record("1-a", VALUES, "replicas: 1", "replicas: 2\nspread: zone");
        world.record("b", VALUES, "spread: zone", "spread: node");
        world.sh("git add -A || true").ok();
        assert_eq!(
            world.json("check --offline").ok().package()["verified"],
            "upstream"
        );
        cut_off(&world);
        let run = world
            .run_untouched("check --offline --strict --format json")
            .ok();
        assert_eq!(run.package()["verified"], "lock");
        let clean = world.files("");
        for (change, finding) in [
            (
                "echo x >> charts/app/Chart.yaml",
                "modified charts/app/Chart.yaml",
            ),
            (
                "echo x >> charts/app/values.yaml",
                "modified charts/app/values.yaml",
            ),
            (
                "sed -i.bak s/node/rack/ charts/app/values.yaml
                 rm charts/app/*.bak",
                "modified charts/app/values.yaml",
            ),
            (
                "sed -i.bak s/node/rack/ patches/2-b.diff
                 rm patches/*.bak",
                "modified charts/app/values.yaml",
            ),
            ("rm patches/2-b.diff", "modified charts/app/values.yaml"),
            (
                "rm charts/app/values.yaml",
                "missing charts/app/values.yaml",
            ),
        ] {
            world.sh(change).ok();
            assert_eq!(
                world.json("check --offline").exits(1).findings(),
                [finding],
                "{change}"
            );
            world.put(".", &clean);
        }
        world.sh("mv patches/2-b.diff patches/0-b.diff").ok();
        world.run("check --offline").exits(1);
        world.sh("mv patches/0-b.diff patches/2-b.diff").ok();
        // A deletion that would not apply leaves nothing in the tree to give it away.
        world.edit("patches/1-a.diff", "-kind: Service", "-kind: Other");
        assert_ne!(world.run("check --offline").code, 0);
        assert!(world.server.requests().is_empty());
    }
}

#[test]
fn repeated_blocks_fool_it_in_neither_direction() {
    let block = "a\nb\nlevel: info\nc\nd\n";
    let ours = "a\nb\nlevel: debug\nc\nd\n";
    let world = World::of(
        Sandbox::bare(),
        &app("1.0.0").with("f", [ours, block, block].concat()),
    );
    // The hunk lands on the second block, but reversed it would fit the first.
    world.write(
        "patches/p.diff",
        "--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n a\n b\n-level: info\n+level: debug\n c\n d\n",
    );
    world.run("update").ok();
    cut_off(&world);
    world.run("check --offline").ok();
    // This tree reverses to the locked file too, but is not what the patch makes of it.
    world.write("charts/app/f", [ours, block, ours].concat());
    for hint in ["[10]", "[-7]", "[2147483647]"] {
        world
            .sh(&format!(
                "sed -i.bak 's/offsets: [^}}]*/offsets: {hint}/' chartpatch.lock"
            ))
            .ok();
        assert_eq!(
            world.json("check --offline").exits(1).findings(),
            ["modified charts/app/f"]
        );
    }
}

#[test]
fn the_other_commands_work_from_what_can_be_recovered() {
    let world = World::patched();
    cut_off(&world);
    world.edit(VALUES, "spread: node", "spread: rack");
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world
        .run("diff --offline")
        .exits(1)
        .says("-spread: node\n+spread: rack")
        .says("-    type: Recreate");
    world
        .run(&format!("--offline patch new roll {DEPLOYMENT}"))
        .ok();
    world.run("--offline patch refresh").ok();
    world.run("--offline patch export roll").ok();
    world.run("list").ok();
    world.edit("patches/2-spread.diff", "+spread: rack", "+spread: row");
    world.run("update --offline").ok();
    world.run("--offline patch drop roll").ok();
    world.sh("rm -r charts").ok();
    world.run("update --offline").ok();
    assert!(world.server.requests().is_empty());
    assert!(world.read(VALUES).contains("row"));
    world.run("check --strict").ok();

    // They get by without the flag too, when the source is gone. `check` does not.
    cut_off(&world);
    world.server.on(|_| Some(Reply::status(404)));
    world.record("more", DEPLOYMENT, "Recreate", "RollingUpdate");
    world.run("check").exits(2).says("unavailable");
}

#[test]
fn what_cannot_be_had_is_unverified() {
    let world = World::of(Sandbox::bare(), &app("1.0.0"));
    assert_eq!(
        world.json("check --offline").exits(2).findings(),
        ["unverified chartpatch.yaml"]
    );
    world.run("update").ok();
    world.sh("rm -r charts").ok();
    cut_off(&world);
    world
        .run_untouched("update --offline")
        .exits(2)
        .says("unverified");
    world.run("check --offline --fresh").exits(2);
}
