//! Bad input gets a located error and the right exit code, and changes no file.

use crate::support::*;

#[track_caller]
fn refused(world: &World, code: i32, words: &[&str]) {
    let outside = world.files("../home");
    for command in ["update --force", "check"] {
        let mut run = world.run_untouched(command).exits(code).says("hint: ");
        for phrase in words {
            run = run.says(phrase);
        }
    }
    assert_eq!(world.files("../home"), outside);
}

#[test]
fn manifests_and_versions() {
    let world = World::new();
    for (old, new, words) in [
        (
            "version:",
            "verison:",
            &["chartpatch.yaml:5", "did you mean `version`"][..],
        ),
        (
            "1.0.0",
            "1.0.7",
            &[
                "chartpatch.yaml:3",
                "no version 1.0.7",
                "nearest versions are 1.0.0",
            ],
        ),
        ("name: app", "name: apq", &["did you mean `app`"]),
        (
            &world.server.url,
            &format!("http://127.0.0.1:{}", free_port()),
            &["unavailable", "refused"],
        ),
        (
            &world.server.url,
            "s3://bucket/charts",
            &["downloader plugin"],
        ),
        (&world.server.url, "../home", &["outside the repository"]),
        (
            &world.server.url,
            &format!("file://{}/home", world.root.display()),
            &["outside the repository"],
        ),
        (&world.server.url, ".git", &["in its `.git`"]),
        (
            "# pinned",
            "\n    dest: ../home/x",
            &["chartpatch.yaml:6", "leaves its folder"],
        ),
        ("# pinned", "\n    dest: .GIT/hooks", &["enters `.git`"]),
        (
            "# pinned",
            "\n    path: nowhere",
            &["no files below `nowhere`"],
        ),
        (
            "# pinned",
            "\npatches: [patches/gone.diff]",
            &["chartpatch.yaml:6", "is missing"],
        ),
    ] {
        world.write("chartpatch.yaml", world.manifest("").replace(old, new));
        refused(&world, 2, words);
    }
}

#[test]
fn archives() {
    let world = World::new();
    let good = tgz("app/", &app("1.0.0"));
    let mut bad_checksum = good.clone();
    bad_checksum[good.len() - 6] ^= 1;
    for (archive, words) in [
        (b"<html>".to_vec(), "gives a web page"),
        (b"text".to_vec(), "not a gzip archive"),
        (good[..good.len() / 2].to_vec(), "corrupt"),
        (bad_checksum, "corrupt"),
        (
            tgz("app/", &app("1.0.0").with("../../home/x", "")),
            "outside the chart's folder",
        ),
        (
            tgz("app/", &app("1.0.0").without("Chart.yaml")),
            "no Chart.yaml",
        ),
    ] {
        world.server.publish_archive("app", "1.0.0", archive);
        refused(&world, 2, &["chartpatch.yaml:3", "app-1.0.0.tgz", words]);
    }
    world.server.put("/app-1.0.0.tgz", good);
    refused(&world, 2, &["but the index says"]);
    let digest = sha256(&world.server.get("/app-1.0.0.tgz").unwrap());
    world.write(
        "chartpatch.yaml",
        world.manifest(&format!("    digest: sha256:{digest}\n")),
    );
    world.run("update --dry-run").ok();
    world.write("chartpatch.yaml", "charts: [{name: app, archive: a.tgz}]");
    world.write(
        "a.tgz",
        tgz(
            "top/",
            &app("1.0.0").with_kind("key", 'l', "../../../home/.gitconfig"),
        ),
    );
    refused(&world, 2, &["charts/app/key", "leaves the package"]);
}

#[test]
fn patches() {
    let world = World::vendored();
    let change =
        |name: &str, old: &str| format!("--- {name}\n+++ {name}\n@@ -1 +1 @@\n-{old}\n+new\n");
    for (patch, code, words) in [
        (
            "--- a/values.yaml\n+++ b/values.yaml\n@@ -1,9 +1,2 @@\n-x\n".to_owned(),
            2,
            &["patches/p.diff:4", "ends before"][..],
        ),
        (
            change("a/../home/.gitconfig", "[user]"),
            2,
            &["patches/p.diff:1", "leaves its folder"],
        ),
        (
            change("a/chartpatch.yaml", "# Ours."),
            1,
            &["patch-failed", "matches no vendored file"],
        ),
        (
            change("a/values.yaml", "replicas: 5"),
            1,
            &[
                "patches/p.diff:3",
                "line 1 is `replicas: 1`, but the patch expects `replicas: 5`",
            ],
        ),
    ] {
        world.write("patches/p.diff", patch);
        refused(&world, code, words);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn symlinks_and_locks() {
    for (script, words) in [
        (
            "mv charts ../home
             ln -s ../home/charts charts",
            "symlink",
        ),
        (
            "mv charts/app ../home
             ln -s ../../home/app charts/app",
            "symlink",
        ),
        (
            "mv chartpatch.lock ../home
             ln -s ../home/chartpatch.lock .",
            "symlink",
        ),
        (
            "mkdir patches
             ln -s ../../home/.gitconfig patches/p.diff",
            "symlink",
        ),
        (
            "ln -s ../home repo
             echo 'charts: [{name: app, repo: repo, version: 1.0.0}]' > chartpatch.yaml
             rm chartpatch.lock",
            "outside the repository",
        ),
        (
            "sed -i.bak 's|dest: .*|dest: ../home|' chartpatch.lock",
            "leaves its folder",
        ),
        (
            "sed -i.bak 's|dest: .*|dest: patches|' chartpatch.lock",
            "its own files",
        ),
        (
            "sed -i.bak 's|values.yaml:|../../.git/config:|' chartpatch.lock",
            "chartpatch.lock:",
        ),
        (
            "sed -i.bak 's|format: 2|format: 9|' chartpatch.lock",
            "install a newer chartpatch",
        ),
        (": > chartpatch.lock", "not a chartpatch lock"),
    ] {
        let world = World::vendored();
        world.sh(script).ok();
        refused(&world, 2, &[words]);
    }
    // A link inside a dest is an edit like any other, and is replaced, never written through.
    let world = World::vendored();
    world.sh("rm -r charts/app/templates").ok();
    world.sh("ln -s ../../../home charts/app/templates").ok();
    world.run("update --force").ok();
    assert_eq!(world.files("charts/app"), app("1.0.0"));
    assert_eq!(world.files("../home").len(), 1);
}

#[test]
fn names_that_another_system_cannot_hold() {
    for (name, setting, words) in [
        ("VALUES.yaml", "core.ignoreCase", "ignores case"),
        ("templates/aux.yaml", "core.protectNTFS", "Windows"),
    ] {
        let world = World::of(Sandbox::in_git(), &app("1.0.0").with(name, ""));
        world.sh(&format!("git config {setting} true")).ok();
        world.run_untouched("update").exits(2).says(words);
        world.write(
            "chartpatch.yaml",
            world.manifest(&format!("    remove: [{name}]\n")),
        );
        world.run("update").ok();
    }
}

#[test]
fn each_limit_names_itself_and_can_be_raised() {
    let mut world = World::of(Sandbox::bare(), &app("1.0.0").with("a/b/c/d/e", ""));
    world.write(
        "patches/p.diff",
        "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+new\n",
    );
    world.write(
        "chartpatch.yaml",
        world.manifest("    remove: &none []\nignore: *none\n"),
    );
    world
        .server
        .put("/moved", world.server.get("/app-1.0.0.tgz").unwrap());
    world
        .server
        .on(|request| (request.path() == "/app-1.0.0.tgz").then(|| Reply::redirect("/moved")));
    for limit in [
        "download=99",
        "unpacked=99",
        "entries=2",
        "depth=4",
        "index=99",
        "patch=20",
        "yaml-depth=2",
        "yaml-aliases=0",
        "yaml-nodes=5",
        "redirects=0",
    ] {
        world.set("CHARTPATCH_LIMITS", limit);
        let name = limit.split('=').next().unwrap();
        world
            .run_untouched("update")
            .exits(2)
            .says(&format!("`{name}` limit"))
            .says(&format!("CHARTPATCH_LIMITS={name}="));
    }
    world.set("CHARTPATCH_LIMITS", "download=1G, depth=7");
    world.run("update").ok();
    world.set("CHARTPATCH_LIMITS", "speed=1");
    world.run("update").exits(2).says("the names are download");
}

#[test]
fn a_bomb_is_refused_by_its_header() {
    let world = World::new();
    let mut header = tar::Header::new_gnu();
    header.set_path("app/zeros").unwrap();
    header.set_size(1 << 40);
    header.set_cksum();
    world
        .server
        .publish_archive("app", "1.0.0", gzip(header.as_bytes()));
    refused(&world, 2, &["`unpacked` limit of 128 MiB"]);
}

/// `text` as Windows PowerShell saves it.
fn utf16(text: &str) -> Vec<u8> {
    let with_mark = format!("\u{feff}{text}");
    with_mark
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn files_as_people_save_them() {
    let world = World::patched();
    let clean = world.files("");
    let manifest = world.read("chartpatch.yaml");
    let ways: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        utf16,
        |text| text.replace("\n \n", "\n\n").into(),
    ];
    for save in ways {
        for file in [
            "chartpatch.yaml",
            "patches/1-scale.diff",
            "patches/2-spread.diff",
        ] {
            world.write(file, save(&world.read(file)));
            world.sh("rm -r charts").ok();
            world.run("update").ok();
            world.run("check --strict").ok();
            assert_eq!(world.files("charts/app")["values.yaml"], clean[VALUES]);
            world.put(".", &clean);
        }
    }
    let respelled = manifest
        .replace("\"1.0.0\"", "&v 1.0.0")
        .replace(&world.server.url, &format!("{}/", world.server.url));
    world.write("chartpatch.yaml", format!("---\n{respelled}"));
    let lock = world.read("chartpatch.lock");
    world.write("chartpatch.lock", lock.replace('\n', "\r\n"));
    world.run_untouched("update").ok();
}
