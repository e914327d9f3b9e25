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
    for page in ["README.md", "docs/adding.md"] {
        Sandbox::of_a_new_user().replay(page);
    }
    for guide in [
        "patching",
        "transforms",
        "upgrading",
        "branches",
        "migrating",
    ] {
        Sandbox::of_the_guides().replay(&format!("docs/{guide}.md"));
    }
}

#[test]
fn an_edit_that_a_page_shows_is_made() {
    let page = "<!-- write: f -->\n```text\na\nb\n```\n<!-- run: echo c >> f -->\n\
                ```diff\n--- f\n a\n-b\n+B\n```\n";
    let sandbox = Sandbox::bare();
    assert_eq!(sandbox.transcribe(page), page);
    assert_eq!(sandbox.read("f"), "a\nB\nc\n");
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = std::fs::read_dir(root.join("docs")).unwrap();
    let mut pages = Vec::from_iter(docs.map(|entry| entry.unwrap().path()));
    pages.extend(["README.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    let mut broken = Vec::new();
    for page in pages
        .iter()
        .filter(|page| page.extension().unwrap() == "md")
    {
        let text = std::fs::read_to_string(page).unwrap();
        let links = text.split("](").skip(1);
        let targets = links.map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            if !leads_somewhere(page, target) {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

fn leads_somewhere(page: &std::path::Path, link: &str) -> bool {
    let (name, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = match name {
        "" => page.to_owned(),
        name => page.with_file_name(name),
    };
    let Ok(text) = std::fs::read_to_string(file) else {
        return false;
    };
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    anchor.is_empty()
        || headings.any(|heading| {
            let mut words = heading.to_lowercase();
            words.retain(|c| c.is_alphanumeric() || " -".contains(c));
            words.trim().replace(' ', "-") == anchor
        })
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
    let limits = docs_page("limits.md");
    let refusal = sandbox.sh("CHARTPATCH_LIMITS=x chartpatch check").err;
    let names = refusal.split("the names are ").nth(1).unwrap();
    for name in names.trim().split(", ") {
        assert!(limits.contains(&format!("| `{name}` |")), "{name}");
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
