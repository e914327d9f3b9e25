//! Real patches meeting a newer upstream.

use std::collections::BTreeMap;

use crate::support::*;
use crate::{cases, read_json, shared};

#[test]
fn no_upgrade_is_wrong() {
    let (mut tally, mut wrong) = (BTreeMap::<String, usize>::new(), Vec::new());
    for (name, folder) in cases(shared("corpus/upgrades")) {
        let (sandbox, case) = (Sandbox::bare(), read_json(folder.join("case.json")));
        // The cases hold only the files concerned, and an upstream needs at least one.
        let side = |name: &str| {
            sandbox
                .files(folder.join(name).to_str().unwrap())
                .with("unpatched", "same")
        };
        sandbox.write("1.tgz", tgz("top/", &side("base")));
        sandbox.write("2.tgz", tgz("top/", &side("new")));
        sandbox.write(
            "patches/change.diff",
            std::fs::read(folder.join("change.diff")).unwrap(),
        );
        sandbox.write("chartpatch.yaml", "charts: [{name: app, archive: '{version}.tgz', version: '1'}]\npatches: [{file: patches/change.diff, chart: app, strip: 1}]\n");
        sandbox.run("update").ok();
        let (before, run) = (sandbox.files(""), sandbox.json("upgrade --to 2"));
        let (want, fate, tree) = (
            case["want"].as_str().unwrap(),
            run.package()["patches"][0]["fate"].clone(),
            sandbox.files("charts/app"),
        );
        let outcome = match fate.as_str() {
            Some("conflict")
                if run.code == 1
                    && sandbox.run("upgrade --abort").code == 0
                    && sandbox.files("") == before =>
            {
                "stopped"
            }
            _ if run.code != 0 || sandbox.run("check --strict").code != 0 => "broken",
            Some("absorbed") if tree == side("new") && !sandbox.exists("patches/change.diff") => {
                "absorbed"
            }
            _ if tree == side("want") => "merged",
            _ => "wrong",
        };
        *tally.entry(format!("{want}: {outcome}")).or_default() += 1;
        if !(want == outcome
            || matches!(
                (want, outcome),
                ("conflict" | "either", "stopped") | ("either", "merged")
            ))
        {
            wrong.push(format!(
                "{name}: {want}, but {outcome}: {}",
                run.package()["findings"]
            ));
        }
    }
    println!("{tally:#?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(
        [
            tally["merged: merged"],
            tally["absorbed: absorbed"],
            tally["conflict: stopped"]
        ],
        [70, 21, 28]
    );
    assert!(tally["either: merged"] >= 3);
}
