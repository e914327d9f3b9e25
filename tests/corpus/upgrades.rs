//! Real patches meeting a newer upstream.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::*;
use crate::{cases, read_json, shared};

/// One of the trees of the case in `folder`.
fn side(sandbox: &Sandbox, folder: &Path, name: &str) -> Files {
    // The cases hold only the files concerned, and an upstream needs at least one.
    sandbox
        .files(folder.join(name).to_str().unwrap())
        .with("unpatched", "same")
}

/// The case in `folder` as a package, vendored at version 1 of 2.
fn package(folder: &Path) -> Sandbox {
    let sandbox = Sandbox::bare();
    sandbox.write("1.tgz", tgz("top/", &side(&sandbox, folder, "base")));
    sandbox.write("2.tgz", tgz("top/", &side(&sandbox, folder, "new")));
    let patch = std::fs::read(folder.join("change.diff")).unwrap();
    sandbox.write("patches/change.diff", patch);
    sandbox.write(
        "chartpatch.yaml",
        "charts: [{name: app, archive: '{version}.tgz', version: '1'}]\n\
         patches: [{file: patches/change.diff, chart: app, strip: 1}]\n",
    );
    sandbox.run("update").ok();
    sandbox
}

/// How `upgrade` went, in the words that `case.json` uses where it has any.
fn outcome(sandbox: &Sandbox, folder: &Path, before: &Files, upgrade: &Run) -> &'static str {
    let fate = upgrade.package()["patches"][0]["fate"].clone();
    let tree = sandbox.files("charts/app");
    if fate == "conflict" && upgrade.code == 1 {
        let is_restored = sandbox.run("upgrade --abort").code == 0 && sandbox.files("") == *before;
        return if is_restored { "stopped" } else { "broken" };
    }
    if upgrade.code != 0 || sandbox.run("check --strict").code != 0 {
        return "broken";
    }
    let is_patch_gone = fate == "absorbed" && !sandbox.exists("patches/change.diff");
    if is_patch_gone && tree == side(sandbox, folder, "new") {
        "absorbed"
    } else if tree == side(sandbox, folder, "want") {
        "merged"
    } else {
        "wrong"
    }
}

fn is_acceptable(want: &str, outcome: &str) -> bool {
    match want {
        "conflict" => outcome == "stopped",
        "either" => outcome == "stopped" || outcome == "merged",
        _ => outcome == want,
    }
}

#[test]
fn no_upgrade_is_wrong() {
    let mut tally = BTreeMap::<String, usize>::new();
    let mut wrong = Vec::new();
    for (name, folder) in cases(shared("corpus/upgrades")) {
        let case = read_json(folder.join("case.json"));
        let want = case["want"].as_str().unwrap();
        let sandbox = package(&folder);
        let before = sandbox.files("");
        let upgrade = sandbox.json("upgrade --to 2");
        let outcome = outcome(&sandbox, &folder, &before, &upgrade);
        *tally.entry(format!("{want}: {outcome}")).or_default() += 1;
        if !is_acceptable(want, outcome) {
            let findings = &upgrade.package()["findings"];
            wrong.push(format!("{name}: {want}, but {outcome}: {findings}"));
        }
    }
    println!("{tally:#?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(tally["merged: merged"], 70);
    assert_eq!(tally["absorbed: absorbed"], 21);
    assert_eq!(tally["conflict: stopped"], 28);
    assert!(tally["either: merged"] >= 3);
}
