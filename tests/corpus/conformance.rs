//! What GNU patch, git and Helm made of given inputs.

use std::fs;

use crate::support::*;
use crate::{cases, read_json, shared};

/// A patch, and what it should do to a tree.
struct PatchCase {
    name: String,
    patch: Vec<u8>,
    strip: String,
    want: String,
    before: Files,
    after: Files,
}

impl PatchCase {
    fn generate_all() -> Vec<PatchCase> {
        let sandbox = Sandbox::bare();
        let generator = shared("tools/make-patch-cases.py");
        sandbox
            .sh(&format!("/usr/bin/python3 {} cases", generator.display()))
            .ok();
        let mut all = Vec::new();
        for (name, folder) in cases(sandbox.path("cases")) {
            let case = read_json(folder.join("case.json"));
            all.push(PatchCase {
                patch: fs::read(folder.join("change.diff")).unwrap(),
                strip: case["strip"].to_string(),
                want: case["want"].as_str().unwrap().to_owned(),
                before: sandbox.files(&format!("cases/{name}/before")),
                after: sandbox.files(&format!("cases/{name}/after")),
                name,
            });
        }
        all
    }

    /// A package with the patch, whose entry in the manifest ends with `options`.
    fn package(&self, options: &str) -> Sandbox {
        let sandbox = Sandbox::bare();
        sandbox.write("app.tgz", tgz("top/", &self.before));
        sandbox.write("p.diff", &self.patch);
        let manifest = format!(
            "charts: [{{name: app, archive: app.tgz}}]\npatches: [{{file: p.diff{options}}}]\n"
        );
        sandbox.write("chartpatch.yaml", manifest);
        sandbox
    }

    fn agrees_with(&self, sandbox: &Sandbox, update: &Run) -> bool {
        let wrote_nothing = !sandbox.exists("charts");
        match (self.name.as_str(), self.want.as_str()) {
            ("crlf-both", _) => update.code == 0 && sandbox.read(VALUES).contains("tag: edge\r\n"),
            ("empty-patch", _) | (_, "malformed" | "unsafe") => update.code == 2 && wrote_nothing,
            (_, "fails" | "already-applied") => update.code == 1 && wrote_nothing,
            (_, want) => {
                let is_fuzz_right = update.out.contains("patch-fuzz") == (want == "applies-fuzz");
                update.code == 0 && sandbox.files("charts/app") == self.after && is_fuzz_right
            }
        }
    }
}

/// Whether `check` passes when the upstream is out of reach.
fn is_provable_from_the_lock(sandbox: &Sandbox) -> bool {
    for file in ["chartpatch.yaml", "chartpatch.lock"] {
        let text = sandbox.read(file);
        sandbox.write(
            file,
            text.replace("app.tgz", "https://gone.invalid/app.tgz"),
        );
    }
    sandbox.run("check --offline").code == 0
}

#[test]
fn every_patch_case_agrees() {
    let cases = PatchCase::generate_all();
    assert_eq!(cases.len(), 79);
    let mut wrong = Vec::new();
    for case in cases {
        // Once as the case says to read its paths, and once leaving that to chartpatch.
        for options in [&format!(", chart: app, strip: {}", case.strip), ""] {
            let sandbox = case.package(options);
            let update = sandbox.json("update");
            let agrees = case.agrees_with(&sandbox, &update);
            // What applied can also be proved from the lock alone.
            let provable = update.code != 0 || is_provable_from_the_lock(&sandbox);
            if !agrees || !provable {
                wrong.push(format!(
                    "{}{options} ({}, provable: {provable}): {}",
                    case.name, case.want, update.out
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A row of `versions.tsv`.
#[derive(Debug)]
struct VersionCase<'a> {
    /// With commas between them.
    published: &'a str,
    request: &'a str,
    /// `NONE` if Helm found none.
    picked: &'a str,
}

impl VersionCase<'_> {
    fn parse(row: &str) -> VersionCase<'_> {
        let cells: Vec<&str> = row.split('\t').collect();
        let request = match cells[1] {
            "--devel" => ">0.0.0-0",
            range => range,
        };
        VersionCase {
            published: cells[0],
            request,
            picked: cells[2],
        }
    }

    fn write_package(&self, sandbox: &Sandbox, folder: &str) {
        let mut index = String::from("apiVersion: v1\nentries:\n  app:\n");
        for version in self.published.split(',') {
            index += &format!("  - {{name: app, version: \"{version}\", urls: [../../app.tgz]}}\n");
        }
        sandbox.write(&format!("{folder}/repo/index.yaml"), index);
        let request = self.request;
        let manifest = format!("charts: [{{name: app, repo: repo, version: \"{request}\"}}]");
        sandbox.write(&format!("{folder}/chartpatch.yaml"), manifest);
    }
}

#[test]
fn every_version_request_picks_what_helm_picked() {
    let table = fs::read_to_string(shared("versions.tsv")).unwrap();
    let cases: Vec<_> = table.lines().skip(1).map(VersionCase::parse).collect();
    assert_eq!(cases.len(), 138);
    let sandbox = Sandbox::bare();
    let mut with_a_pick = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let folder = format!("{number:03}");
        case.write_package(&sandbox, &folder);
        if case.picked != "NONE" {
            with_a_pick.push(folder);
        }
    }
    sandbox.write("app.tgz", tgz("app/", &app("1.0.0")));
    for (case, package) in cases.iter().zip(sandbox.json("update").packages()) {
        let picked = package["charts"][0]["version"].as_str().unwrap_or("NONE");
        assert_eq!(picked, case.picked, "{case:?}");
    }
    // Each pick is also one that the lock's reader takes for an answer to its request.
    let check = sandbox.json(&format!("check {}", with_a_pick.join(" ")));
    assert_eq!(
        check.ok().findings(),
        [
            "build-substituted 087/chartpatch.yaml",
            "build-substituted 106/chartpatch.yaml"
        ]
    );
}
