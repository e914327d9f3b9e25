//! Our unpacking beside Helm's own.

use std::io::Read;

use flate2::read::GzDecoder;

use crate::support::programs::{Daemon, helms};
use crate::support::*;

/// A chart with all that Helm treats in its own way.
fn odd_chart() -> Files {
    app("1.0.0")
        .with("bom.txt", "\u{feff}\u{feff}twice")
        .with("dos.txt", "a\r\n")
        .with("binary", b"\xef\xbb\xbf\0\xff")
        .with("empty", "")
        .with(".helmignore", "dos.txt\n")
        .with(&format!("{}/caf\u{e9}: x.txt", "long/".repeat(30)), "deep")
        .with("charts/sub-1.0.0.tgz", tgz("sub/", &chart("sub", "1.0.0")))
        .with_kind("run.sh", 'x', "true\n")
        .with_kind("link", 'l', "values.yaml")
}

/// Requires that we and both Helms make the same of `reference`, or all refuse it.
#[track_caller]
fn agree(sandbox: &Sandbox, reference: &str, what: &str) -> bool {
    sandbox.sh("rm -rf charts chartpatch.lock ../cache").ok();
    let ours = sandbox.run("update");
    for helm in helms() {
        sandbox.sh("rm -rf ../pulled").ok();
        let theirs = sandbox.sh(&format!(
            "{helm} pull {reference} --untar --untardir $(dirname $PWD)/pulled"
        ));
        assert_eq!(
            ours.code == 0,
            theirs.code == 0,
            "{what}\n{}{}",
            ours.out,
            theirs.err
        );
        if ours.code == 0 {
            assert!(
                sandbox.files("charts/app") == sandbox.files("../pulled/app"),
                "{what}"
            );
        }
    }
    ours.code == 0
}

#[test]
fn from_a_helm_repository() {
    let world = World::of(Sandbox::bare(), &odd_chart());
    let reference = format!("app --repo {} --version 1.0.0", world.server.url);
    assert!(agree(&world, &reference, "the odd chart"));
    let base = Files::new().with("app/Chart.yaml", &app("1.0.0")["Chart.yaml"].1);
    let taken = [
        "other/b",
        "/x/a",
        "../a",
        "app/./a",
        "app/x//b",
        "app/y/../d",
        "app\\t\\a",
        "app/t\\a",
        "app/s/..data",
        "app/._a",
        "app/d/",
    ];
    let refused = [
        "README",
        "app//a",
        "app/../a",
        "app/d:/a",
        "app/..data",
        "Chart.yaml/x",
        "app/Chart.yaml/x",
    ];
    for name in taken.into_iter().chain(refused) {
        let content = if name.ends_with('/') { "" } else { "x" };
        let archive = tgz("", &base.clone().with(name, content));
        world.server.publish_archive("app", "1.0.0", archive);
        assert_eq!(
            agree(&world, &reference, name),
            taken.contains(&name),
            "{name}"
        );
    }
    let mut tar = Vec::new();
    let packed = tgz("./", &odd_chart());
    GzDecoder::new(&packed[..]).read_to_end(&mut tar).unwrap();
    for (what, archive, works) in [
        (
            "two gzip members",
            [gzip(&tar[..700]), gzip(&tar[700..])].concat(),
            true,
        ),
        (
            "bytes after the end",
            [gzip(&tar), b"junk".to_vec()].concat(),
            true,
        ),
        ("no end marker", gzip(&tar[..tar.len() - 1024]), true),
        ("no gzip", tar.clone(), false),
        (
            "no name",
            tgz("app/", &app("1.0.0").with("Chart.yaml", "version: 1.0.0\n")),
            false,
        ),
    ] {
        world.server.publish_archive("app", "1.0.0", archive);
        assert_eq!(agree(&world, &reference, what), works, "{what}");
    }
}

#[test]
fn from_a_registry_that_helm_filled() {
    let sandbox = Sandbox::bare();
    let registry = Daemon::registry(&sandbox, "", "");
    let repo = format!("oci://127.0.0.1:{}/org", registry.port);
    for (helm, version) in helms().iter().zip(["1.0.0", "1.1.0+build.1"]) {
        sandbox.write(
            "app.tgz",
            tgz(
                "app/",
                &odd_chart().replacing("Chart.yaml", "1.0.0", version),
            ),
        );
        let pushed = sandbox
            .sh(&format!("{helm} push app.tgz {repo} --plain-http 2>&1"))
            .ok()
            .out;
        let (_, from_digest) = pushed.split_once("Digest: ").unwrap();
        let digest = from_digest.lines().next().unwrap();
        for (key, suffix) in [
            (
                format!("version: '{version}'"),
                format!(" --version {version}"),
            ),
            ("version: ^1".into(), " --version ^1".into()),
            (format!("digest: '{digest}'"), format!("@{digest}")),
        ] {
            sandbox.write(
                "chartpatch.yaml",
                format!("charts: [{{name: app, repo: '{repo}', {key}}}]"),
            );
            assert!(agree(
                &sandbox,
                &format!("{repo}/app{suffix} --plain-http"),
                &key
            ));
            assert!(sandbox.read("charts/app/Chart.yaml").contains(version));
        }
    }
}
