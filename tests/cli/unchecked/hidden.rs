//! Folders that the search for packages does not enter.

use super::*;

#[test]
fn a_package_outside_a_sparse_checkout_is_named() {
    for patterns in [
        "--cone a up",
        "--cone --sparse-index a up",
        "--no-cone /a /up",
    ] {
        let sandbox = packages(&["a", "deep/b"]);
        sandbox
            .sh(&format!("git sparse-checkout set {patterns}"))
            .ok();
        for arguments in ["check", "check deep", "check --chart app", "diff"] {
            assert_eq!(
                sandbox.json(arguments).ok().findings(),
                ["not-checked deep/b"]
            );
        }
        for arguments in ["a", "--staged", "--since main"] {
            sandbox.run(&format!("check --strict {arguments}")).ok();
        }
        for command in ["update", "upgrade", "outdated", "list"] {
            sandbox.run_untouched(command).ok().says("not-checked");
        }
        sandbox
            .run_untouched("update deep/b")
            .exits(2)
            .says("sparse");

        let check = "cd a/charts\nchartpatch check --strict ../..";
        let run = sandbox.sh(check).exits(1);
        let in_index = format!("cd a/charts\n{}", run.hinted("chartpatch "));
        sandbox.sh(&in_index).ok().says("ok deep/b: 4 files match");
        sandbox
            .sh(&format!("cd a/charts\n{}", run.hinted("git ")))
            .ok();
        sandbox.sh(check).ok().says("ok deep/b: 4 files match");
    }
}

#[test]
fn a_changed_package_outside_a_sparse_checkout_is_named_and_reviewed() {
    let sandbox = packages(&["a", "b"]);
    sandbox.edit("b/charts/app/values.yaml", "stable", "evil");
    sandbox.commit();
    sandbox.sh("git sparse-checkout set a up").ok();
    assert_eq!(
        sandbox.json("check --since main").ok().findings(),
        ["not-checked b"]
    );
    assert_eq!(
        sandbox.json("review --base main").exits(1).findings(),
        ["modified b/charts/app/values.yaml"]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_matters_only_if_it_holds_a_package() {
    let sandbox = packages(&["a"]);
    let sh = |script: &str| {
        sandbox
            .sh(&format!("odd=$(printf 'caf\\351')\n{script}"))
            .ok()
    };
    sh("mkdir -p $odd/docs\ntouch $odd/docs/$odd");
    sandbox.run("check --strict").ok();
    sh("cp -r a $odd/b");
    for _untracked_then_tracked in 0..2 {
        assert_eq!(
            sandbox.json("check --strict").exits(1).findings(),
            ["not-checked caf\u{fffd}/b"]
        );
        sandbox.run("update").ok();
        sandbox.commit();
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn what_is_no_part_of_the_repository_is_passed_over_quietly() {
    let sandbox = packages(&["a"]);
    sandbox
        .sh("git clone -q . ../other
             git -c protocol.file.allow=always submodule add -q ../other module
             git clone -q . nested
             echo '/build\n/nested' > .gitignore
             mkdir build
             cp -r a build
             ln -s ../other outside
             ln -s a inside")
        .ok();
    sandbox.commit();
    for arguments in ["check --strict", "check --strict --staged"] {
        assert_eq!(reported(&sandbox.json(arguments).ok()), ["a"]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_tracked_package_behind_a_link_is_named() {
    let sandbox = packages(&["a", "b"]);
    sandbox.sh("mv b c\nln -s c b").ok();
    assert_eq!(reported(&sandbox.json("check --strict").ok()), ["a", "c"]);
    sandbox.sh("mv c ..\nln -sfn ../c b").ok();
    assert_eq!(sandbox.json("check").ok().findings(), ["not-checked b"]);
}

/// What to put before a command so that permissions bind it. `None` if nothing will do.
fn without_privileges(sandbox: &Sandbox) -> Option<&'static str> {
    sandbox.sh("mkdir -m 0 ../probe").ok();
    // Root keeps its files, and loses only the right to read what their modes forbid.
    let prefixes = ["", "setpriv --bounding-set -dac_override,-dac_read_search"];
    let prefix = prefixes.into_iter().find(|prefix| {
        let script = format!("{prefix} true\n! {prefix} ls ../probe");
        sandbox.sh(&script).code == 0
    });
    sandbox.sh("rmdir ../probe").ok();
    prefix
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn an_unreadable_folder_is_named_and_stops_nothing() {
    let sandbox = packages(&["a", "b"]);
    let Some(prefix) = without_privileges(&sandbox) else {
        eprintln!("skipped: this user can read every folder, and setpriv is of no help");
        return;
    };
    let run = |arguments: &str| sandbox.sh(&format!("{prefix} chartpatch {arguments}"));
    let json = |arguments: &str| run(&format!("{arguments} --format json"));
    sandbox
        .sh("echo /data > .git/info/exclude\nmkdir -m 0 data")
        .ok();
    run("check --strict").ok();

    sandbox.sh("chmod 0 b").ok();
    for arguments in [
        "check",
        "check --since main",
        "review --base main",
        "import",
    ] {
        assert_eq!(
            json(arguments).ok().findings(),
            ["not-checked b"],
            "{arguments}"
        );
    }
    run("check --strict").exits(1).says("Permission denied");
    run("check --strict a").ok();
    run("check b").exits(2);
    run("check --chart typo").exits(2);
    run("update").ok();

    sandbox
        .sh("chmod 755 b\nchmod 0 b/charts/app/templates")
        .ok();
    assert_eq!(
        json("check").exits(2).findings(),
        ["unavailable b/charts/app/templates"]
    );
    sandbox.sh("chmod 755 data b/charts/app/templates").ok();
}
