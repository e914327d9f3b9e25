//! Indexes that list wrong digests, or releases that are gone.

use crate::support::*;

fn spoil_index(world: &World, version: &str) {
    let archive = world.server.get(&format!("/app-{version}.tgz")).unwrap();
    let index = String::from_utf8(world.server.get("/index.yaml").unwrap()).unwrap();
    let spoilt = index.replace(&sha256(&archive), &sha256(b"other"));
    world.server.put("/index.yaml", spoilt);
}

#[test]
fn the_lock_outranks_an_index_that_was_rebuilt_with_wrong_digests() {
    let world = World::vendored();
    world
        .sh("mkdir ../b && cp -r chart* ../b && mv ../b .")
        .ok();
    spoil_index(&world, "1.0.0");
    let run = world.json("check --fresh").ok();
    let expected = [
        "index-digest chartpatch.yaml",
        "index-digest b/chartpatch.yaml",
    ];
    assert_eq!(run.findings(), expected);

    let run = world.run("-C b check --fresh --strict").exits(1);
    let key = run.hinted("digest: ");
    world.write("b/chartpatch.yaml", world.manifest(&format!("    {key}\n")));
    world.run("-C b check --fresh --strict").ok();

    let other = tgz("app/", &app("1.0.0").with("evil", ""));
    world.server.put("/app-1.0.0.tgz", other);
    world.run("check --fresh").exits(2).says("the index says");
}

#[test]
fn what_only_a_lock_vouched_for_is_not_taken_from_the_cache_without_one() {
    let world = World::vendored();
    spoil_index(&world, "1.0.0");
    world.forget_cache();
    world.run("check --fresh").ok();
    world.sh("rm -r charts chartpatch.lock").ok();
    let key = world.run_untouched("update").exits(2).hinted("digest: ");
    world.write("chartpatch.yaml", world.manifest(&format!("    {key}\n")));
    world.run("update").ok();
}

#[test]
fn add_and_upgrade_take_the_digest_that_their_hints_give() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    spoil_index(&world, "1.0.0");
    let add = format!("add app --repo {}", world.server.url);
    let flag = world.run_untouched(&add).exits(2).hinted("--digest ");
    let wrong = format!("--digest sha256:{}", sha256(b"wrong"));
    world.run_untouched(&format!("{add} {wrong}")).exits(1);
    world.run(&format!("{add} {flag}")).ok();

    world.server.publish("app", "2.0.0", &app("2.0.0"));
    spoil_index(&world, "2.0.0");
    world.run_untouched(&format!("upgrade {wrong}")).exits(1);
    let run = world.run_untouched("upgrade").exits(2);
    world.sh(&run.hinted("chartpatch upgrade")).ok();
    assert_eq!(world.files("charts/app"), app("2.0.0"));
    world.run("check --fresh --strict").ok();
}

#[test]
fn a_bump_beside_a_digest_has_a_next_command() {
    for is_registry in [false, true] {
        let world = World::new();
        world.server.publish("app", "2.0.0", &app("2.0.0"));
        let mut digest = world.server.push("1.0.0");
        world.server.push("2.0.0");
        if is_registry {
            world.edit("chartpatch.yaml", &world.server.url, &world.server.oci());
        } else {
            digest = sha256(&world.server.get("/app-1.0.0.tgz").unwrap());
        }
        let digest = format!("sha256:{}", digest.trim_start_matches("sha256:"));
        world.edit(
            "chartpatch.yaml",
            "# pinned",
            &format!("\n    digest: {digest}"),
        );
        world.run("update").ok();
        world.edit("chartpatch.yaml", "1.0.0", "2.0.0");
        let next = world.run("check").exits(1).hinted("chartpatch ");
        assert_eq!(world.run("update").exits(1).hinted("chartpatch "), next);
        world.sh(&next).ok();
        assert_eq!(world.files("charts/app"), app("2.0.0"));
        assert!(!world.read("chartpatch.yaml").contains(&digest));
        world.run("check --fresh --strict").ok();
    }
}

#[test]
fn outdated_lists_the_versions_though_the_newest_is_gone() {
    let world = World::patched();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.server.remove("/app-2.0.0.tgz");
    let run = world.run("outdated").exits(2);
    run.says("1.0.0   2.0.0    2.0.0   not tried: 2.0.0 failed")
        .says("app 2.0.0: ")
        .says("1 of 1 package is outdated");
    let chart = &world.json("outdated").package()["charts"][0];
    assert!(chart["forecast_failure"].as_str().unwrap().contains("404"));
}

#[test]
fn a_chart_from_chart_yaml_and_its_follower_get_past_a_wrong_digest() {
    let world = World::new();
    let dependency = format!(
        "{{name: app, version: 1.0.0, repository: '{}'}}",
        world.server.url
    );
    let parent =
        format!("apiVersion: v2\nname: p\nversion: 0.1.0\ndependencies:\n- {dependency}\n");
    world.write("Chart.yaml", parent);
    let entry = |keys: &str| format!("charts:\n- {{name: app, {keys}}}\n");
    world.write("chartpatch.yaml", entry("from: Chart.yaml"));
    spoil_index(&world, "1.0.0");
    let key = world.run("update").exits(2).hinted("digest: ");
    world.write(
        "chartpatch.yaml",
        entry(&format!("from: Chart.yaml, {key}")),
    );
    world.write("b/chartpatch.yaml", entry("from: ../chartpatch.yaml"));
    world.run("update").ok();
    world.run("check --fresh --strict").ok();

    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.edit("Chart.yaml", "1.0.0", "2.0.0");
    world
        .run("update chartpatch.yaml")
        .exits(1)
        .says("upgrade --pending");
    world.run("upgrade --pending").ok();
    world.run("check --fresh --strict").ok();
    assert_eq!(world.files("b/charts/app"), app("2.0.0"));
}

#[test]
fn an_upgrade_writes_down_the_digest_that_it_was_given() {
    let world = World::vendored();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    spoil_index(&world, "2.0.0");
    let next = world.run("upgrade").exits(2).hinted("chartpatch upgrade");
    world.sh(&next).ok();
    world.run("check --fresh --strict").ok();
}

#[test]
fn a_copy_is_not_taken_for_another_release_because_its_own_fails() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    world.put("charts/app", &app("1.0.0"));
    let next_release = app("1.0.0").replacing("Chart.yaml", "1.0.0", "1.1.0");
    world.server.publish("app", "1.1.0", &next_release);
    spoil_index(&world, "1.0.0");
    let add = format!("add app --repo {} --capture", world.server.url);
    let next = world.run_untouched(&add).exits(2).hinted("chartpatch add");
    world.sh(&next).ok().says("app 1.0.0");
    world.run("check --fresh --strict").ok();
}
