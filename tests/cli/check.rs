//! `check` and `diff`: a pass is a proof.

use crate::support::*;

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn every_kind_of_drift_is_named_and_left_alone() {
    let world = World::vendored();
    world.edit(VALUES, "level: info", "level: debug");
    world
        .sh("cd charts/app
             chmod +x Chart.yaml
             mv templates/service.yaml templates/service.yaml.orig
             touch ../../unrelated")
        .ok();
    let run = world.run_untouched("check --format json").exits(1);
    assert_eq!(
        run.findings(),
        [
            "mode charts/app/Chart.yaml",
            "missing charts/app/templates/service.yaml",
            "extra charts/app/templates/service.yaml.orig",
            "modified charts/app/values.yaml"
        ]
    );
    assert_eq!(run.json()["schema"], 1);
    assert_eq!(run.package()["status"], "failed");
    assert_eq!(run.package()["verified"], "upstream");
    assert_eq!(run.package()["findings"][3]["line"], 15);
    world
        .run("check")
        .says("edited by hand")
        .says("  | -  level: info\n  | +  level: debug")
        .omits("\u{1b}");
    world
        .run("check --color always")
        .says("\u{1b}[31m-  level: info");

    let edited = world.files("charts");
    world.write("../drift.diff", world.run_untouched("diff").exits(1).bytes);
    world.run("update --force").ok();
    world.run("diff").ok();
    world.sh("git apply ../drift.diff").ok();
    assert_eq!(world.files("charts"), edited);
}

#[test]
fn a_lock_rewritten_to_match_an_edit_does_not_pass() {
    let world = World::vendored();
    let edited = app("1.0.0").replacing("values.yaml", "info", "debug");
    world.put("charts/app", &edited);
    world.edit(
        "chartpatch.lock",
        &sha256(&app("1.0.0")["values.yaml"].1),
        &sha256(&edited["values.yaml"].1),
    );
    assert_eq!(
        world.json("check").exits(1).findings(),
        [
            format!("modified {VALUES}"),
            "lock-stale chartpatch.lock".into()
        ]
    );
    world.run_untouched("update").exits(1).says("hand-edit");

    // Nor one that points at the edited chart elsewhere, even once the cache has that very archive.
    let elsewhere = Server::start();
    elsewhere.publish("app", "1.0.0", &edited);
    world.write(
        "../other/chartpatch.yaml",
        world
            .manifest("")
            .replace(&world.server.url, &elsewhere.url),
    );
    world.run("update ../other").ok();
    world.write(
        "chartpatch.lock",
        world.read("../other/chartpatch.lock").replace(
            &format!("repo: {}", elsewhere.url),
            &format!("repo: {}", world.server.url),
        ),
    );
    elsewhere.requests();
    for mode in ["check", "check --fresh"] {
        world.run(mode).exits(1).says("upstream-changed");
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_locked_url_counts_only_for_its_own_version() {
    let world = World::new();
    world.server.publish("app", "0.9.0", &app("0.9.0"));
    world.sh("sed -i.bak s/1.0.0/0.9.0/ chartpatch.yaml").ok();
    world.run("update").ok();
    world.sh("mv chartpatch.yaml.bak chartpatch.yaml").ok();
    world.edit(
        "chartpatch.lock",
        "version: \"0.9.0\"",
        "version: \"1.0.0\"",
    );
    world.run("check").exits(1).says("upstream-changed");
}

#[test]
fn what_a_lock_led_to_is_no_answer_for_others() {
    let world = World::vendored();
    let other = app("1.0.0").with("smuggled", "");
    world
        .server
        .put("/incubator/app-1.0.0.tgz", tgz("app/", &other));
    world.edit(
        "chartpatch.lock",
        "/app-1.0.0.tgz",
        "/incubator/app-1.0.0.tgz",
    );
    world.sh("rm -r ../cache").ok();
    world.sh("! chartpatch check").ok();
    world.sh("rm chartpatch.lock").ok();
    world.run("check").ok();
}

#[test]
fn a_delisted_version_keeps_working_except_when_fresh() {
    let world = World::vendored();
    world.server.put(
        "/index.yaml",
        "apiVersion: v1\nentries:\n  app:\n  - {name: app, version: 2.0.0, urls: [x.tgz]}\n",
    );
    world.forget_cache();
    world.server.requests();
    world.run("check").ok();
    assert_eq!(world.server.paths(), ["/app-1.0.0.tgz"]);
    world
        .run("check --fresh")
        .exits(2)
        .says("no version 1.0.0")
        .says("2.0.0");
}

#[test]
fn a_republished_version_is_accepted_only_by_name() {
    let world = World::patched();
    let again = app("1.0.0").replacing("templates/service.yaml", "name: app", "name: other");
    let old_digest = sha256(&world.server.get("/app-1.0.0.tgz").unwrap());
    world.server.publish("app", "1.0.0", &again);
    world.run("check").ok();
    world.forget_cache();
    let new_digest = sha256(&world.server.get("/app-1.0.0.tgz").unwrap());
    for command in ["check --fresh", "update --force", "upgrade", "diff"] {
        world
            .run_untouched(command)
            .exits(1)
            .says("upstream-changed")
            .says(&old_digest)
            .says(&new_digest)
            .says("templates/service.yaml");
    }
    let hint = world.run("check").hinted("chartpatch upgrade");
    world.sh(&hint).ok();
    world.run("check --strict --fresh").ok();
    assert!(
        world
            .read("charts/app/templates/service.yaml")
            .contains("other")
    );
    assert!(world.read(VALUES).contains("spread: node"));
}

#[test]
fn the_same_files_packed_anew_only_warn_unless_there_is_a_digest() {
    let world = World::vendored();
    let digest = sha256(&world.server.get("/app-1.0.0.tgz").unwrap());
    world
        .server
        .publish_archive("app", "1.0.0", tgz("other-top/", &app("1.0.0")));
    assert_eq!(
        world.json("check --fresh").ok().findings(),
        ["repacked chartpatch.lock"]
    );
    world.run("check --fresh --strict").exits(1);
    world.write(
        "chartpatch.yaml",
        world.manifest(&format!("    digest: sha256:{digest}\n")),
    );
    world.run("check --fresh").exits(1).says("upstream-changed");
    world.run("upgrade --to 1.0.0").ok();
    world.run("check --fresh --strict").ok();
    assert!(!world.read("chartpatch.yaml").contains(&digest));
}

#[test]
fn a_clean_tree_is_clean_however_it_came_to_be() {
    let world = World::new();
    world.put("charts/app", &app("1.0.0"));
    assert_eq!(
        world.json("check").ok().findings(),
        ["unlocked chartpatch.yaml"]
    );
    world.run("update").ok();
    world.edit(VALUES, "info", "debug");
    world.run("diff > ../p").exits(1);
    world.sh("mkdir patches").ok();
    world.sh("mv ../p patches/p.diff").ok();
    world.run("check --strict").ok();
    world.write(
        "chartpatch.yaml",
        world.manifest("    remove: [templates]\n"),
    );
    world.sh("rm -r charts/app/templates").ok();
    world.run("check --strict").ok();
}

#[test]
fn warnings_fail_only_under_strict() {
    let world = World::vendored();
    world.write(
        "chartpatch.yaml",
        world.manifest("    remove: [nothing]\npatches: [patches/a.diff]\n"),
    );
    let patch = concat!(
        "--- a/values.yaml\n",
        "+++ b/values.yaml\n",
        "@@ -1,5 +1,5 @@\n",
        " other\n",
        "   name: app\n",
        "-  tag: stable\n",
        "+  tag: edge\n",
        "   pullPolicy: Always\n",
        " \n"
    );
    world.write("patches/a.diff", patch);
    world.write("patches/b.yaml", patch);
    world.write("patches/README.md", "prose");
    world.run("update").ok();
    assert_eq!(
        world.json("check").ok().findings(),
        [
            "rule-unused chartpatch.yaml",
            "patch-fuzz patches/a.diff",
            "patch-unlisted patches/b.yaml"
        ]
    );
    assert_eq!(
        world.json("check --strict").exits(1).package()["status"],
        "failed"
    );
    assert_eq!(world.files("charts/app").len(), 4);
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn what_helm_would_load_beside_a_dest_is_unmanaged() {
    let world = World::vendored();
    world.sh("cp -r charts/app charts/app.old").ok();
    world.sh("mkdir charts/_x").ok();
    world
        .sh("touch charts/_x/y charts/.hidden charts/dep.tgz")
        .ok();
    world.sh("ln -s app charts/link").ok();
    world.sh("echo '*.tgz' > .gitignore").ok();
    world.run("check").ok();
    world.write("Chart.yaml", "name: parent\n");
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["unmanaged charts/app.old"]
    );
    world
        .run_untouched("update --force")
        .ok()
        .says("will report charts/app.old");
    world.write(
        "chartpatch.yaml",
        world.manifest("ignore: [charts/app.old]\n"),
    );
    world.run("check --strict").ok();
}

/// Each package as `path status`.
fn statuses(run: Run) -> Vec<String> {
    run.packages()
        .iter()
        .map(|package| format!("{} {}", package["path"], package["status"]).replace('"', ""))
        .collect()
}

#[test]
fn packages_are_found_and_one_failure_stops_no_other() {
    let world = World::of(
        Sandbox::in_git(),
        &app("1.0.0").with("ci/chartpatch.yaml", "not ours"),
    );
    world.sh("mkdir -p a/deep b c target/d").ok();
    for package in ["a", "b", "target/d"] {
        world.sh(&format!("cp chartpatch.yaml {package}")).ok();
    }
    world.sh("rm chartpatch.yaml").ok();
    world.sh("echo target > .gitignore").ok();
    world.run("update").ok();
    world.sh("cp a/chartpatch.lock c").ok();
    world.sh("echo x >> b/charts/app/values.yaml").ok();

    assert_eq!(
        statuses(world.json("check").exits(2)),
        ["a ok", "b failed", "c error"]
    );
    for arguments in [
        "-C a/deep check",
        "check a/charts/app/values.yaml a",
        "-C b check ../a/charts/app/ci",
    ] {
        assert_eq!(
            statuses(world.json(arguments).ok()),
            ["a ok"],
            "{arguments}"
        );
    }
    let hint = world.run("check b").hinted("chartpatch -C b update");
    world.sh(&hint).ok();
    world
        .run("check a/typo")
        .exits(2)
        .says("there is no file or folder `a/typo`");
    assert_eq!(
        Sandbox::bare().json("check").exits(2).findings(),
        ["invalid -"]
    );
}

#[test]
fn a_hint_stays_within_the_chart_that_was_asked_for() {
    let world = World::vendored();
    world.edit(VALUES, "level: info", "level: debug");
    let run = world.run("check --chart app").exits(1);
    run.says("`chartpatch --chart app patch new NAME`")
        .says("`chartpatch --chart app update --force`");
    world.run("--chart app update --force").ok();
    world.run("check").ok();
}
