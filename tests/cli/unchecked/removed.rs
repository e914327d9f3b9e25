//! A manifest goes, and its files stay.

use super::*;

const WARNING: [&str; 1] = ["package-removed a/chartpatch.yaml"];

fn drop_manifest_and_edit(sandbox: &Sandbox) {
    sandbox.sh("rm a/chartpatch.yaml a/chartpatch.lock").ok();
    sandbox.edit("a/charts/app/values.yaml", "stable", "evil");
}

#[test]
fn it_is_named_wherever_there_is_a_base() {
    for folders in [&["a", "b"][..], &["a"]] {
        let sandbox = packages(folders);
        let warns = |arguments: &str| {
            assert_eq!(
                sandbox.json(arguments).ok().findings(),
                WARNING,
                "{arguments}"
            );
            if arguments.starts_with("check") {
                sandbox.run(&format!("{arguments} --strict")).exits(1);
            }
        };
        drop_manifest_and_edit(&sandbox);
        warns("check --since main");
        sandbox.sh("git add -A").ok();
        warns("check --staged --offline");
        sandbox.commit();
        for narrowing in ["", "a", "a/charts/app/values.yaml", "--chart app"] {
            warns(&format!("check --since main {narrowing}"));
            warns(&format!("check --since main --staged {narrowing}"));
            warns(&format!("review --base main {narrowing}"));
        }
        let review = sandbox.json("review --base main").package();
        assert_eq!(review["change"], "removed");
        sandbox.run("check --since main --chart typo").exits(2);
        sandbox.sh("git checkout -q main").ok();
        warns("check --rev topic --since main");
    }
}

#[test]
fn the_index_is_the_base_of_a_plain_check() {
    let sandbox = packages(&["a", "b"]);
    drop_manifest_and_edit(&sandbox);
    assert_eq!(sandbox.json("check").ok().findings(), WARNING);
    sandbox.run("check --strict b").ok();
    sandbox.run("check a").exits(2);
}

#[test]
fn a_package_that_moved_or_took_its_files_along_is_no_warning() {
    let taken_over = format!("charts:\n{}", entry("app", "", ", dest: a/charts/app"));
    for change in [
        "git mv a moved".to_owned(),
        "git rm -qr a".to_owned(),
        "git rm -qr a/chartpatch.* a/charts\nmkdir a\necho ours > a/README".to_owned(),
        format!(
            "git rm -q a/chartpatch.*\necho '{taken_over}' > chartpatch.yaml\nchartpatch update"
        ),
    ] {
        let sandbox = packages(&["a"]);
        sandbox.sh(&change).ok();
        sandbox.sh("git add -A").ok();
        for arguments in ["check --staged", "check --since main", "review --base main"] {
            assert_eq!(sandbox.json(arguments).ok().findings(), NOTHING, "{change}");
        }
    }
}

#[test]
fn a_manifest_that_was_broken_at_the_base_is_missed_too() {
    let sandbox = packages(&["a"]);
    sandbox
        .sh("echo '[' | tee a/chartpatch.yaml a/chartpatch.lock")
        .ok();
    sandbox.commit();
    sandbox.sh("git rm -q a/chartpatch.*").ok();
    assert_eq!(sandbox.json("check --staged").ok().findings(), WARNING);
}

#[test]
fn the_hint_restores_the_inputs_from_any_folder() {
    for (step, mode) in [
        ("true", ""),
        ("git add -A", "--staged"),
        ("git commit -qam gone", "--since main"),
    ] {
        let sandbox = packages(&["a", "b"]);
        sandbox.edit("a/charts/app/values.yaml", "stable", "edge");
        sandbox.run("-C a patch new edge").ok();
        vendor_and_branch(&sandbox);
        let before = sandbox.files(".");
        sandbox.sh("rm -r a/chartpatch.* a/patches").ok();
        sandbox.sh(step).ok();
        let check = format!("cd b/charts\nchartpatch check --strict {mode} ../..");
        let hint = sandbox.sh(&check).exits(1).hinted("git ");
        sandbox.sh(&format!("cd b/charts\n{hint}")).ok();
        sandbox.sh(&check).ok();
        assert!(sandbox.files(".") == before, "{hint}");
    }
}

#[test]
fn the_hint_spares_a_manifest_that_only_left_the_index() {
    let sandbox = packages(&["a"]);
    sandbox.sh("git rm -q --cached a/chartpatch.*").ok();
    sandbox.sh("echo '# mine' >> a/chartpatch.yaml").ok();
    sandbox
        .sh(&sandbox.run("check --staged").hinted("git "))
        .ok();
    sandbox.run("check --staged --strict").ok();
    assert!(sandbox.read("a/chartpatch.yaml").contains("# mine"));
}

#[test]
fn the_hook_warns_of_the_last_package_and_is_then_quiet() {
    let sandbox = packages(&["a"]);
    sandbox.run("hook install").ok();
    drop_manifest_and_edit(&sandbox);
    sandbox
        .sh("git commit -qam gone")
        .ok()
        .says("package-removed");
    sandbox
        .sh("git commit -q --allow-empty -m next")
        .ok()
        .omits("chartpatch");
}

#[test]
fn the_hook_runs_under_literal_pathspecs() {
    let sandbox = packages(&["a"]);
    sandbox.run("hook install").ok();
    sandbox.edit("a/charts/app/values.yaml", "stable", "evil");
    sandbox
        .sh("git --literal-pathspecs commit -qam edit")
        .exits(1)
        .says("modified");
}

#[test]
fn the_hook_of_an_earlier_release_is_renewed() {
    let sandbox = packages(&["a"]);
    let hook = concat!(
        "#!/bin/sh\n",
        "# Stops a commit in which a vendored chart is not upstream plus its patches.\n",
        "[ -n \"$(git ls-files -- ':(top,glob)**/chartpatch.yaml' ",
        "':(top,glob)**/chartpatch.lock')\" ] || exit 0\n",
        "exec chartpatch check --staged --offline\n",
    );
    sandbox.put(
        ".git/hooks",
        &Files::new().with_kind("pre-commit", 'x', hook),
    );
    sandbox.run("hook install").ok().says("installed");
    drop_manifest_and_edit(&sandbox);
    sandbox
        .sh("git commit -qam gone")
        .ok()
        .says("package-removed");
}
