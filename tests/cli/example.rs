//! The example at the project's root, the docs that run on it, and the library.

use chartpatch::{Code, Package, Status, Verified};

use crate::support::*;

#[test]
fn the_example_is_clean_and_up_to_date() {
    let sandbox = Sandbox::example();
    sandbox.run_untouched("update --offline").ok();
    sandbox.run("check --strict --offline").ok();
}

#[test]
fn the_transcripts_are_real_output() {
    for page in [
        "README.md",
        "docs/patching.md",
        "docs/transforms.md",
        "docs/upgrading.md",
        "docs/branches.md",
        "docs/migrating.md",
    ] {
        Sandbox::example().replay(page);
    }
}

#[test]
fn a_transcript_has_to_show_each_failure_and_the_true_exit_code() {
    let block = |lines: &str| format!("Text.\n```console\n{lines}```\n");
    for (shown, real) in [
        ("$ true\n", "$ true\n"),
        ("$ exit 3\n", "$ exit 3\n$ echo $?\n3\n"),
        ("$ exit 3\n$ true\n", "$ exit 3\n$ echo $?\n3\n$ true\n"),
        ("$ exit 3\n$ echo $?\n3\n", "$ exit 3\n$ echo $?\n3\n"),
        ("$ exit 3\n$ echo $?\n1\n", "$ exit 3\n$ echo $?\n3\n"),
        ("$ echo a\n$ echo $?\n1\n", "$ echo a\na\n$ echo $?\n0\n"),
    ] {
        assert_eq!(Sandbox::bare().transcribe(&block(shown)), block(real));
    }
}

#[test]
fn the_docs_list_every_finding_and_limit() {
    let sandbox = Sandbox::example();
    let results = docs_page("results.md");
    let sarif = sandbox.run("check --format sarif").json();
    let rules = &sarif["runs"][0]["tool"]["driver"]["rules"];
    for rule in rules.as_array().unwrap() {
        let code = rule["id"].as_str().unwrap();
        let meaning = rule["shortDescription"]["text"].as_str().unwrap();
        let start = format!("| `{code}` |");
        let mut rows = results.lines().filter(|row| row.starts_with(&start));
        assert!(rows.any(|row| row.contains(meaning)), "{code}");
    }
    let promises = docs_page("promises.md");
    let refusal = sandbox.sh("CHARTPATCH_LIMITS=x chartpatch check").err;
    let names = refusal.split("the names are ").nth(1).unwrap();
    for name in names.trim().split(", ") {
        assert!(promises.contains(&format!("| `{name}` |")), "{name}");
    }
}

fn docs_page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn the_library_checks_and_updates() {
    let sandbox = Sandbox::example();
    let package = Package::open(sandbox.path("patches")).unwrap();
    sandbox.sh("rm patches/02*").ok();
    let report = package.check();
    assert_eq!(report.status(), Status::Failed);
    assert_eq!(report.verified(), Some(Verified::Upstream));
    assert_eq!(report.findings()[0].code(), Code::Modified);
    assert_eq!(
        report.findings()[0].path(),
        Some("fixtures/vendored/webhook/templates/deployment.yaml")
    );
    assert_eq!(package.update().status(), Status::Ok);
    assert_eq!(package.check().status(), Status::Ok);
    let error = Package::open(sandbox.path("../home")).err().unwrap();
    assert_eq!(error.finding().code(), Code::Invalid);
}
