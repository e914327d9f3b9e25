//! What GNU patch, git and Helm made of given inputs.

use crate::support::*;
use crate::{cases, read_json, shared};

#[test]
fn every_patch_case_agrees() {
    let all = Sandbox::bare();
    all.sh(&format!(
        "/usr/bin/python3 {} cases",
        shared("tools/make-patch-cases.py").display()
    ))
    .ok();
    let (cases, mut wrong) = (cases(all.path("cases")), Vec::new());
    assert_eq!(cases.len(), 79);
    for (name, folder) in cases {
        let (case, before) = (
            read_json(folder.join("case.json")),
            all.files(&format!("cases/{name}/before")),
        );
        let want = case["want"].as_str().unwrap();
        // Once as the case says to read its paths, and once leaving that to chartpatch.
        for options in [
            format!(", chart: app, strip: {}", case["strip"]),
            String::new(),
        ] {
            let sandbox = Sandbox::bare();
            sandbox.write("app.tgz", tgz("top/", &before));
            sandbox.write("p.diff", std::fs::read(folder.join("change.diff")).unwrap());
            sandbox.write(
                "chartpatch.yaml",
                format!("charts: [{{name: app, archive: app.tgz}}]\npatches: [{{file: p.diff{options}}}]\n"),
            );
            let (run, after) = (
                sandbox.json("update"),
                all.files(&format!("cases/{name}/after")),
            );
            let agrees = match (name.as_str(), want) {
                ("crlf-both", _) => run.code == 0 && sandbox.read(VALUES).contains("tag: edge\r\n"),
                ("empty-patch", _) | (_, "malformed" | "unsafe") => {
                    run.code == 2 && !sandbox.exists("charts")
                }
                (_, "fails" | "already-applied") => run.code == 1 && !sandbox.exists("charts"),
                _ => {
                    run.code == 0
                        && sandbox.files("charts/app") == after
                        && run.out.contains("patch-fuzz") == (want == "applies-fuzz")
                }
            };
            // What applied can also be proved from the lock alone.
            sandbox.write(
                "chartpatch.yaml",
                sandbox
                    .read("chartpatch.yaml")
                    .replace("app.tgz", "https://gone.invalid/app.tgz"),
            );
            let provable = run.code != 0 || {
                sandbox.write(
                    "chartpatch.lock",
                    sandbox
                        .read("chartpatch.lock")
                        .replace("app.tgz", "https://gone.invalid/app.tgz"),
                );
                sandbox.run("check --offline").code == 0
            };
            wrong.extend((!agrees || !provable).then(|| {
                format!(
                    "{name}{options} ({want}, provable: {provable}): {}",
                    run.out
                )
            }));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_version_request_picks_what_helm_picked() {
    let (table, sandbox) = (
        std::fs::read_to_string(shared("versions.tsv")).unwrap(),
        Sandbox::bare(),
    );
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert_eq!(rows.len(), 138);
    for (number, row) in rows.iter().enumerate() {
        let entries: String = row[0]
            .split(',')
            .map(|version| {
                format!("  - {{name: app, version: \"{version}\", urls: [../../app.tgz]}}\n")
            })
            .collect();
        let request = if row[1] == "--devel" {
            ">0.0.0-0"
        } else {
            row[1]
        };
        sandbox.write(
            &format!("{number:03}/repo/index.yaml"),
            format!("apiVersion: v1\nentries:\n  app:\n{entries}"),
        );
        sandbox.write(
            &format!("{number:03}/chartpatch.yaml"),
            format!("charts: [{{name: app, repo: repo, version: \"{request}\"}}]"),
        );
    }
    sandbox.write("app.tgz", tgz("app/", &app("1.0.0")));
    let report = sandbox.json("update").json();
    for (row, package) in rows.iter().zip(report["packages"].as_array().unwrap()) {
        assert_eq!(
            package["charts"][0]["version"].as_str().unwrap_or("NONE"),
            row[2],
            "{row:?}"
        );
    }
    // Each pick is also one that the lock's reader takes for an answer to its request.
    let picked: Vec<_> = rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row[2] != "NONE")
        .map(|(number, _)| format!("{number:03}"))
        .collect();
    sandbox
        .run(&format!("check --strict {}", picked.join(" ")))
        .ok();
}
