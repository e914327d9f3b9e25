//! Charts that are packed or named in unusual ways.

use super::asking_for;
use crate::support::*;

#[test]
fn a_git_folder_in_an_archive_is_left_out() {
    let files = app("1.0.0")
        .with(".git/hooks/post-checkout", "evil")
        .with("charts/db/.GIT/config", "evil");
    for keys in [
        "repo: 'URL'",
        "archive: 'URL/app-1.0.0.tgz'",
        "repo: 'URL', packed: true",
    ] {
        let world = asking_for(&format!("name: app, {keys}"));
        world.server.publish("app", "1.0.0", &files);
        world.run("update").ok().says("warning[git-folder]");
        world.run("check --strict --fresh").ok();
        if world.exists("charts/app") {
            assert!(!world.exists("charts/app/.git"));
            assert_eq!(world.files("charts/app"), app("1.0.0"));
        } else {
            world.write("charts/app-1.0.0.tgz", tgz("app/", &files));
            world.run("check").exits(1).says(".git");
        }
    }
}

#[test]
fn a_chart_may_have_a_path_for_a_name() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    for version in ["1.0.0", "2.0.0"] {
        let archive = tgz("app/", &app(version));
        world.server.publish_archive("org/app", version, archive);
        world.server.push(version);
    }
    world.server.list_tags(&["1.0.0", "2.0.0"]);
    let registry = world.server.oci().replace("/org", "");
    for (folder, repo) in [("index", &world.server.url), ("registry", &registry)] {
        let parent = "apiVersion: v2\nname: ours\nversion: 0.1.0\ndependencies: []\n";
        world.write(&format!("{folder}/Chart.yaml"), parent);
        let add = format!("-C {folder} add org/app --repo {repo} --version 1.0.0");
        world.run(&add).ok();
        let manifest = world.read(&format!("{folder}/chartpatch.yaml"));
        assert!(manifest.contains("name: org/app\n"), "{manifest}");
        world
            .run(&format!("-C {folder} upgrade --chart org/app"))
            .ok();
        assert_eq!(world.files(&format!("{folder}/charts/app")), app("2.0.0"));
    }
    world.run("check --strict --fresh").ok();
    let declared = format!("{registry}/org");
    assert!(world.read("registry/Chart.yaml").contains(&declared));
    world.run("-C registry remove org/app").ok();
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (format, start) in [
        ("xz", &b"\xfd7zXZ\0"[..]),
        ("bzip2", b"BZh91AY&SY"),
        ("zstd", b"\x28\xb5\x2f\xfd"),
    ] {
        for keys in ["repo: 'URL'", "archive: 'URL/app-1.0.0.tgz'"] {
            let world = asking_for(&format!("name: app, {keys}"));
            world.server.publish_archive("app", "1.0.0", start.to_vec());
            let run = world.run_untouched("update").exits(2);
            run.says(&format!("it is compressed with {format}"));
        }
    }
}
