//! The `patch` commands, and `list`.

use crate::support::*;

/// Requires that upstream and the patches alone give the tree that is there.
#[track_caller]
fn rebuilds(world: &World) {
    let tree = world.files("charts");
    world.run("check --strict").ok();
    world.sh("rm -r charts").ok();
    world.run("update --force").ok();
    assert_eq!(world.files("charts"), tree);
}

#[test]
fn new_records_the_named_files_and_continues_the_numbers() {
    let world = World::vendored();
    world.record("09_first", VALUES, "info", "debug");
    world.edit(VALUES, "port: 80", "port: 81");
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world
        .run("-C charts/app patch new roll templates -m 'Roll out' -m 'Bug: https://example.com/7'")
        .ok()
        .says("patches/10_roll.diff");
    assert!(world.read("patches/10_roll.diff").starts_with(
        "Roll out\n\n\
         Bug: https://example.com/7\n\n\
         diff --git a/charts/app/templates/deployment.yaml b/"
    ));
    assert_eq!(
        world.json("update").exits(1).findings(),
        [format!("hand-edit {VALUES}")]
    );
    world.run("patch new port").ok();
    assert_eq!(world.read("chartpatch.yaml"), world.manifest(""));
    rebuilds(&world);
    let listed = world.json("list").ok().package()["patches"][1].clone();
    let want = serde_json::json!({
        "order": 2,
        "path": "patches/10_roll.diff",
        "chart": null,
        "subject": "Roll out",
        "files": [DEPLOYMENT],
        "added": 1,
        "removed": 1,
        "fuzz": 0,
        "upstream": "forwarded",
        "forwarded": null,
        "bug": "https://example.com/7",
    });
    assert_eq!(listed, want);
    world
        .run("list")
        .says("+1 -1  fuzz 0  upstream: forwarded https://example.com/7  Roll out");
}

#[test]
fn new_writes_a_list_where_the_default_order_would_be_wrong() {
    let world = World::vendored();
    world.record("zoo", VALUES, "info", "debug");
    world.record("ant", VALUES, "debug", "trace");
    assert_eq!(
        world.read("chartpatch.yaml"),
        world.manifest("patches:\n  - patches/zoo.diff\n  - patches/ant.diff\n")
    );
    rebuilds(&world);
    world.run("patch drop ant").ok();
    world.run("patch drop patches/zoo.diff").ok();
    assert_eq!(
        world.read("chartpatch.yaml"),
        world.manifest("patches: []\n")
    );
    assert_eq!(world.files("charts/app"), app("1.0.0"));
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn new_works_before_a_lock_and_through_a_symlinked_folder() {
    let world = World::new();
    world.put(
        "charts/app",
        &app("1.0.0").without("templates/service.yaml"),
    );
    world
        .sh("ln -s work ../link
             cd ../link/charts
             chartpatch patch new gone")
        .ok();
    assert!(world.read("patches/gone.diff").starts_with(
        "diff --git a/charts/app/templates/service.yaml b/charts/app/templates/service.yaml\n\
         deleted file mode"
    ));
    rebuilds(&world);
}

#[test]
fn a_file_that_is_behind_is_never_recorded() {
    let world = World::with_patches(World::in_format_1());
    world.edit("patches/2-spread.diff", "+spread: node", "+spread: rack");
    world
        .run_untouched("patch new x")
        .exits(2)
        .says("only out of date");
    world.record("roll", DEPLOYMENT, "Recreate", "RollingUpdate");
    assert!(!world.read("patches/3-roll.diff").contains("spread"));
    world.edit(VALUES, "info", "debug");
    for command in ["patch new x", "patch refresh"] {
        world
            .run_untouched(command)
            .exits(1)
            .says("also out of date")
            .says("--force");
    }
    world.edit(VALUES, "debug", "info");
    world.run("update").ok();
    assert!(world.read(VALUES).contains("rack"));
}

#[test]
fn bad_requests_change_nothing() {
    let world = World::patched();
    world
        .run_untouched("patch new x")
        .exits(2)
        .says("no hand edit");
    world.edit(VALUES, "spread: node", "spread: rack");
    for (arguments, code, words) in [
        ("new ../x", 2, "not a plain file name"),
        ("new scale", 2, "exists"),
        (
            "new x charts/app/Chart.yaml",
            2,
            "no hand edit to record in",
        ),
        ("new x -m '@@ -1 +1 @@'", 2, "message"),
        ("refresh nope", 2, "the series is patches/1-scale.diff"),
        (
            "refresh scale",
            1,
            "collides with the later patch patches/2-spread.diff",
        ),
        (
            "drop scale",
            1,
            "patches/2-spread.diff depends on this patch",
        ),
        ("drop spread", 1, "hand-edit"),
        ("export spread", 1, "depends on patches/1-scale.diff"),
    ] {
        world
            .run_untouched(&format!("patch {arguments}"))
            .exits(code)
            .says(words);
    }
    world.edit(VALUES, "rack", "zone");
    let refusal = world.run_untouched("patch refresh").exits(1);
    world.sh(&refusal.hinted("chartpatch patch drop")).ok();
    world.edit("patches/1-scale.diff", "-replicas: 1", "-replicas: 7");
    world
        .run_untouched("patch new x")
        .exits(1)
        .says("patch-failed");
    world.sh("git checkout -q .").ok();
    world.sh("rm -r charts").ok();
    world
        .run_untouched("patch new x")
        .exits(1)
        .says("this dest is missing");
}

#[test]
fn refresh_folds_into_the_named_patch_and_rebases_later_ones() {
    let world = World::patched();
    world.record("log", VALUES, "info", "debug");
    world.record("roll", DEPLOYMENT, "Recreate", "RollingUpdate");
    let untouched = world.read("patches/4-roll.diff");
    world.edit(VALUES, "  tag: stable\n", "  tag: stable\n  digest: none\n");
    world.run("patch refresh scale").ok();
    assert!(
        world
            .read("patches/1-scale.diff")
            .starts_with("Why 1-scale\n")
    );
    assert!(
        world
            .read("patches/1-scale.diff")
            .contains("+  digest: none")
    );
    assert!(world.read("patches/3-log.diff").contains("@@ -14,"));
    assert!(!world.read("chartpatch.lock").contains("offsets"));
    assert_eq!(world.read("patches/4-roll.diff"), untouched);
    rebuilds(&world);
    world.run_untouched("patch refresh").ok();
}

#[test]
fn refresh_gives_each_edit_to_its_owner() {
    let world = World::patched();
    world.write("charts/app/new.yaml", "a\n");
    world.record("log", VALUES, "level: info", "level: debug");
    world.edit(VALUES, "replicas: 2", "replicas: 4");
    world.edit(VALUES, "debug", "trace");
    world.edit(VALUES, "ClusterIP", "NodePort");
    world.sh("echo b >> charts/app/new.yaml").ok();
    let tree = world.files("charts");
    assert_eq!(
        world.json("patch refresh").exits(1).findings(),
        [format!("modified {VALUES}")]
    );
    assert_eq!(world.files("charts"), tree);
    assert!(world.read("patches/1-scale.diff").contains("+replicas: 4"));
    assert!(world.read("patches/3-log.diff").contains("+  level: trace"));
    assert!(world.read("patches/3-log.diff").contains("+b\n"));
    let left = world.run("diff").exits(1).out;
    let added: Vec<_> = left.lines().filter(|line| line.starts_with("+ ")).collect();
    assert_eq!(added, ["+  type: NodePort"]);
    world.run("patch new rest").ok();
    rebuilds(&world);
}

#[test]
fn refresh_keeps_a_foreign_prefix() {
    let world = World::vendored();
    let head = "# Why.\n\
                --- a/pkgs/sys/x/charts/app/values.yaml\n\
                +++ b/pkgs/sys/x/charts/app/values.yaml\n";
    world.write(
        "patches/p.patch",
        format!("{head}@@ -9,3 +9,3 @@\n log:\n-  level: info\n+  level: warn\n   format: text\n")
            .replace('\n', "\r\n"),
    );
    world.run("update").ok();
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world.run("patch refresh").ok();
    assert!(
        world
            .read("patches/p.patch")
            .starts_with(&format!("{head}@@ -12,5"))
    );
    assert!(
        world
            .read("patches/p.patch")
            .contains("+++ b/pkgs/sys/x/charts/app/templates/")
    );
    rebuilds(&world);
}

#[test]
fn drop_rebases_later_patches_and_keeps_other_edits() {
    let world = World::vendored();
    world.record("1-a", VALUES, "replicas: 1\n", "replicas: 1\nours: 1\n");
    world.record("b", VALUES, "name: app", "name: other");
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world.run("patch drop a").ok();
    assert!(!world.exists("patches/1-a.diff"));
    assert!(!world.read(VALUES).contains("ours"));
    assert!(!world.read("patches/2-b.diff").contains("ours"));
    assert_eq!(
        world.json("check").exits(1).findings(),
        [format!("modified {DEPLOYMENT}")]
    );
}

#[test]
fn git_am_takes_an_export_in_upstreams_repository() {
    let upstream = app("1.0.0").with("dos.txt", "a\r\nb\r\n");
    let world = World::vendoring(&upstream);
    world.record("1-first", VALUES, "resources: {}", "resources: {}\nours: 1");
    world.write("charts/app/logo.png", b"\x89PNG\0");
    world.record("second", VALUES, "info", "debug");
    world.record("third", "charts/app/dos.txt", "b", "c");
    world.put("../upstream/deploy/app", &upstream);
    world.sh("git -C ../upstream init -q").ok();
    world.sh("git -C ../upstream add .").ok();
    world.sh("git -C ../upstream commit -qm base").ok();
    for name in ["second", "third"] {
        let export = format!("chartpatch patch export {name} --prefix deploy/app");
        world.sh(&format!("{export} | git -C ../upstream am")).ok();
    }
    world
        .sh("git -C ../upstream log --format=%s")
        .ok()
        .says("Why third\nWhy second\n");
    assert_eq!(
        world.files("../upstream/deploy/app"),
        upstream
            .replacing("values.yaml", "info", "debug")
            .with("logo.png", b"\x89PNG\0")
            .with("dos.txt", "a\r\nc\r\n")
    );
}

#[test]
fn a_foreign_lf_patch_on_a_crlf_file_is_told_about_line_ends() {
    let world = World::vendoring(&app("1.0.0").with("dos.txt", "a\r\nb\r\n"));
    world.write(
        "patches/p.diff",
        "--- a/dos.txt\n+++ b/dos.txt\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n",
    );
    world
        .run("update")
        .exits(1)
        .says("line ends differ")
        .says("CRLF");
}

/// Repeated lines, mixed line ends, bytes that are not UTF-8, and lines that look like a diff's.
fn random_content(random: &mut fastrand::Rng) -> Vec<u8> {
    const LINES: [&[u8]; 7] = [
        b"a: 1\n", b"a: 1\n", b"\n", b"dos\r\n", b"\xe9\n", b"--- x\n", b"-- \n",
    ];
    const ENDINGS: [&[u8]; 5] = [b"", b"", b"", b"open", b"\0"];
    let mut bytes = Vec::new();
    for _ in 0..random.usize(..14) {
        bytes.extend(LINES[random.usize(..LINES.len())]);
    }
    bytes.extend(ENDINGS[random.usize(..ENDINGS.len())]);
    bytes
}

/// Awkward names, each of which may be missing, a link, executable or plain.
fn random_tree(random: &mut fastrand::Rng) -> Files {
    let mut files = Files::new().with("Chart.yaml", "name: app\n");
    let file_or_folder = ["f", "f/g"][random.usize(..2)];
    for name in ["a", "b c", "d/e", "d/caf\u{e9}", file_or_folder, "\"q\"\t"] {
        let bytes = random_content(random);
        files = match random.u8(..8) {
            0 => files,
            1 => files.with_kind(name, 'l', ["Chart.yaml", "x"][random.usize(..2)]),
            2 => files.with_kind(name, 'x', bytes),
            _ => files.with(name, bytes),
        };
    }
    files
}

#[test]
fn any_edit_survives_a_rebuild_through_chartpatch_and_through_git() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let sandbox = Sandbox::in_git();
        let upstream = random_tree(&mut random);
        let edited = random_tree(&mut random);
        sandbox.write("up.tgz", tgz("top/", &upstream));
        sandbox.write("chartpatch.yaml", "charts: [{name: app, archive: up.tgz}]");
        sandbox.run("update").ok();
        sandbox.sh("git add -A").ok();
        sandbox.sh("rm -r charts").ok();
        sandbox.put("charts/app", &edited);
        sandbox.run("patch new p").ok();
        sandbox.sh("rm -r charts").ok();
        sandbox.run("update --force").ok();
        assert_eq!(sandbox.files("charts/app"), edited);
        sandbox.sh("rm -r charts").ok();
        sandbox.sh("git checkout -q charts").ok();
        sandbox.sh("git apply patches/p.diff").ok();
        assert_eq!(sandbox.files("charts/app"), edited);
    }
}
