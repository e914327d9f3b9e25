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

/// The lines of these cases collide, but their data does not. They have no result to compare with.
fn may_merge_by_key(name: &str) -> bool {
    name.ends_with("tune-uwsgi-config") || name.contains("use-wsgi-module")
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
        if want == "conflict" && may_merge_by_key(&name) && upgrade.code == 0 {
            upgrade.says("merged-by-key");
            sandbox.run("check --strict").ok();
            *tally.entry("conflict: merged by key".into()).or_default() += 1;
            continue;
        }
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
    assert!(tally["conflict: stopped"] >= 22);
    assert_eq!(tally["either: merged"], 6);
}

/// The judge's counts for the line that starts with `subject`, by outcome.
fn judged(report: &str, subject: &str) -> BTreeMap<String, usize> {
    let line = report.lines().find(|line| line.starts_with(subject));
    let (_, counts) = line.unwrap().split_once(": ").unwrap();
    let pairs = counts
        .split(", ")
        .map(|count| count.split_once(' ').unwrap());
    pairs
        .map(|(number, outcome)| (outcome.to_owned(), number.parse().unwrap()))
        .collect()
}

#[test]
fn six_in_ten_upgrades_of_a_real_history_finish_and_none_is_malformed() {
    let judge = shared("tools/judge-upgrades.py");
    let binary = env!("CARGO_BIN_EXE_chartpatch");
    // Debian's Python, which has PyYAML from `.ci/run`.
    let script = format!("/usr/bin/python3 '{}' '{binary}'", judge.display());
    let report = Sandbox::bare().sh(&script).ok().out;
    println!("{report}");
    let upgrades = judged(&report, "upgrades");
    assert!(upgrades["agree"] + upgrades["differ"] >= 130, "{report}");
    assert!(upgrades["agree"] >= 78, "{report}");
    assert!(judged(&report, "files")["differ"] <= 245, "{report}");
}
