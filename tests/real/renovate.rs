//! The preset, with the real Renovate, and the commands that finish its bumps.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const PRESET: &str = include_str!("../../default.json");
const RELEASES: &[&str] = &["1.0.0", "1.0.1", "1.1.0", "1.10.0", "2.0.0"];
const REGISTRY_TAGS: &[&str] = &["1.0.0", "1.0.1", "1.1.0", "1.10.0", "2.0.0", "1.0", "1.1"];
const GIT_TAGS: &[&str] = &["v1.0.0", "v1.2.0", "app-1.0.0", "app-1.3.0", "4.9", "4.10"];

/// A package with one entry for `app`, and the versions that Renovate is to propose for it.
struct Case {
    folder: &'static str,
    entry: String,
    proposed: &'static [&'static str],
}

/// An update that Renovate proposes.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Bump {
    file: String,
    version: String,
    digest: Option<String>,
}

impl Bump {
    fn new(file: &str, version: &str) -> Bump {
        Bump {
            file: file.into(),
            version: version.into(),
            digest: None,
        }
    }
}

/// A server that is a Helm repository, a registry and a git host for `app`.
fn upstream() -> Server {
    let server = Server::start();
    for version in RELEASES {
        server.publish("app", version, &app(version));
    }
    server.put("/v2/", "{}");
    for tag in REGISTRY_TAGS {
        server.push(tag);
    }
    server.list_tags(REGISTRY_TAGS);
    answer_with_digests(&server);
    let commit = "1".repeat(40);
    let mut refs = String::new();
    for tag in GIT_TAGS {
        refs += &format!("{commit}\trefs/tags/{tag}\n");
    }
    server.put("/org/app/info/refs", refs);
    server
}

/// Renovate asks for a tag's digest with HEAD, and reads it from a header.
fn answer_with_digests(server: &Server) {
    let registry = server.clone();
    server.on(move |request| {
        if request.method != "HEAD" {
            return None;
        }
        let manifest = registry.get(request.path())?;
        let digest = format!("sha256:{}", sha256(&manifest));
        Some(Reply::ok("").header("Docker-Content-Digest", &digest))
    });
}

fn digest_at(server: &Server, path: &str) -> String {
    format!("sha256:{}", sha256(&server.get(path).unwrap()))
}

fn archive_digest(server: &Server, version: &str) -> String {
    digest_at(server, &format!("/app-{version}.tgz"))
}

fn registry_digest(server: &Server, tag: &str) -> String {
    digest_at(server, &format!("/v2/org/app/manifests/{tag}"))
}

/// The entry for `app` with `source` and `more`, as a manifest's line.
fn entry(source: &str, more: &str) -> String {
    format!("  - {{name: app, {source}, {more}}}\n")
}

fn cases(server: &Server) -> Vec<Case> {
    let url = &server.url;
    let repo = format!("repo: '{url}'");
    let repo_slash = format!("repo: '{url}/'");
    let repo_pin = format!("{repo}, digest: '{}'", archive_digest(server, "1.10.0"));
    let oci = format!("repo: '{}'", server.oci());
    let oci_slash = format!("repo: '{}/'", server.oci());
    let oci_pin = format!("{oci}, digest: '{}'", registry_digest(server, "1.10.0"));
    let git = format!("git: '{url}/org/app'");
    let archive = format!("archive: '{url}/org/app/archive/refs/tags/{{version}}.tar.gz'");
    let file = format!("file: '{url}/org/app/releases/download/v{{version}}/a.yaml', dest: a.yaml");
    let unlisted = format!("archive: '{url}/app-{{version}}.tgz'");
    let case = |folder, source: &str, more: &str, proposed| Case {
        folder,
        entry: entry(source, more),
        proposed,
    };
    vec![
        case("exact", &repo, "version: 1.0.0", &["1.10.0", "2.0.0"]),
        case("range", &repo, "version: ^1.0.0", &["^2.0.0"]),
        case("short", &repo, "version: '1.10'", &["2.0"]),
        case("slash", &repo_slash, "version: 1.10.0", &["2.0.0"]),
        case("digest", &repo_pin, "version: 1.10.0", &["2.0.0"]),
        case("major", &repo, "version: 1.0.0, track: '1'", &["1.10.0"]),
        case("minor", &repo, "version: 1.0.0, track: '1.1'", &["1.1.0"]),
        case("glob", &repo, "version: 1.0.0, track: '*-edge'", &[]),
        case("number", &repo, "version: 1.0.0, track: 1.10", &[]),
        case("any", &repo, "dest: charts/any", &[]),
        case("folder", "repo: site", "version: 1.0.0", &[]),
        case("follower", "from: ../exact/chartpatch.yaml", "", &[]),
        case("charts/ours", &repo, "version: 1.10.0", &["2.0.0"]),
        case("oci", &oci, "version: 1.0.0", &["1.10.0", "2.0.0"]),
        case("oci-range", &oci, "version: ~1.10.0", &["~2.0.0"]),
        case("oci-short", &oci, "version: '1.0'", &["1.1"]),
        case("oci-slash", &oci_slash, "version: 1.10.0", &["2.0.0"]),
        case(
            "oci-track",
            &oci,
            "version: 1.0.0, track: '1.0'",
            &["1.0.1"],
        ),
        // Its bump has a digest too, so the test adds that one.
        case("oci-digest", &oci_pin, "version: 1.10.0", &[]),
        case("oci-digest-range", &oci_pin, "version: ^1.0.0", &[]),
        case("git", &git, "version: v1.0.0", &["1.2.0"]),
        case("git-prefix", &git, "version: app-1.0.0", &["1.3.0"]),
        case("git-range", &git, "version: app-~1.0.0", &[]),
        case("git-track", &git, "version: v1.0.0, track: '1.0'", &[]),
        case("git-ref", &git, "ref: main", &[]),
        case("archive", &archive, "version: '4.9'", &["4.10"]),
        case("file", &file, "version: 1.0.0", &["1.2.0"]),
        case("unlisted", &unlisted, "version: 1.0.0", &[]),
    ]
}

/// Writes files in which the managers helmv3, helm-values and dockerfile each find 1.10.0.
fn write_outdated_chart(sandbox: &Sandbox, server: &Server, folder: &str) {
    let image = format!("127.0.0.1:{}/org/app", server.port);
    let chart = format!(
        "apiVersion: v2\n\
         name: chart\n\
         version: 1.0.0\n\
         dependencies: [{{name: app, version: 1.10.0, repository: '{}'}}]\n",
        server.url
    );
    let values = format!("image: {{repository: '{image}', tag: 1.10.0}}\n");
    let dockerfile = format!("FROM {image}:1.10.0\n");
    sandbox.write(&format!("{folder}/Chart.yaml"), chart);
    sandbox.write(&format!("{folder}/values.yaml"), values);
    sandbox.write(&format!("{folder}/Dockerfile"), dockerfile);
}

/// Runs one of Renovate's programs, and requires that it asks no host but 127.0.0.1.
fn run_renovate(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> Run {
    let [node, renovate] = ["NODE", "RENOVATE"]
        .map(|name| std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as .ci/run does")));
    let proxy = Server::start();
    let mut command = sandbox.command(node);
    command.arg(Path::new(&renovate).with_file_name(program));
    command.args(arguments);
    command.env("RENOVATE_X_IGNORE_RE2", "1");
    command.env("RENOVATE_USE_CLOUD_METADATA_SERVICES", "false");
    command.env("HTTP_PROXY", &proxy.url);
    command.env("HTTPS_PROXY", &proxy.url);
    command.env("NO_PROXY", "127.0.0.1");
    let run = Run::from(command.output().unwrap());
    assert_eq!(proxy.paths(), Vec::<String>::new());
    run
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// What Renovate proposes for the last commit. No lookup may fail.
fn proposed_bumps(sandbox: &Sandbox) -> BTreeSet<Bump> {
    let arguments = [
        "--platform=local",
        "--dry-run=lookup",
        "--report-type=file",
        "--report-path=../report.json",
    ];
    let run = run_renovate(sandbox, "renovate", &arguments);
    run.ok().omits("WARN").omits("ERROR");
    let report: Value = serde_json::from_str(&sandbox.read("../report.json")).unwrap();
    let by_manager = &report["repositories"]["local"]["packageFiles"];
    let mut bumps = BTreeSet::new();
    for file in by_manager.as_object().unwrap().values().flat_map(items) {
        for dependency in items(&file["deps"]) {
            assert!(dependency["warnings"][0].is_null(), "{dependency}");
            let has_digest = dependency["currentDigest"].is_string();
            for update in items(&dependency["updates"]) {
                let digest = update["newDigest"].as_str().filter(|_| has_digest);
                bumps.insert(Bump {
                    file: file["packageFile"].as_str().unwrap().into(),
                    version: update["newValue"].as_str().unwrap().into(),
                    digest: digest.map(String::from),
                });
            }
        }
    }
    bumps
}

#[test]
fn the_preset_is_valid() {
    let sandbox = Sandbox::bare();
    sandbox.write("default.json", PRESET);
    let arguments = ["--strict", "--no-global", "default.json"];
    let run = run_renovate(&sandbox, "renovate-config-validator", &arguments);
    run.ok().says("validated successfully");
}

#[test]
fn renovate_bumps_manifests_and_our_own_files_and_nothing_vendored() {
    let server = upstream();
    let mut sandbox = Sandbox::in_git();
    let mut expected = BTreeSet::new();
    for case in cases(&server) {
        let file = format!("{}/chartpatch.yaml", case.folder);
        sandbox.write(&file, format!("charts:\n{}", case.entry));
        for version in case.proposed {
            expected.insert(Bump::new(&file, version));
        }
    }
    expected.insert(Bump {
        digest: Some(registry_digest(&server, "2.0.0")),
        ..Bump::new("oci-digest/chartpatch.yaml", "2.0.0")
    });

    // Renovate reads an unquoted 1.10 as 1.1. That entry is skipped, and the next one is not.
    let repo = format!("repo: '{}'", server.url);
    let unquoted = entry(&repo, "version: 1.10");
    let next = entry(&repo, "version: 1.10.0, dest: third-party/app");
    sandbox.write("chartpatch.yaml", format!("charts:\n{unquoted}{next}"));
    expected.insert(Bump::new("chartpatch.yaml", "2.0.0"));

    let from_parent = entry("from: Chart.yaml", "");
    sandbox.write("parent/chartpatch.yaml", format!("charts:\n{from_parent}"));
    for ours in ["parent", "charts/ours"] {
        write_outdated_chart(&sandbox, &server, ours);
        for name in ["Chart.yaml", "values.yaml", "Dockerfile"] {
            expected.insert(Bump::new(&format!("{ours}/{name}"), "2.0.0"));
        }
    }
    for vendored in [
        "charts/app",
        "charts/app/charts/inner",
        "charts/ours/charts/app",
        "parent/charts/app",
        "third-party/app",
    ] {
        write_outdated_chart(&sandbox, &server, vendored);
    }

    // The rules are those of docs/renovate.md. The second preset brings its own `ignorePaths`.
    server.put("/default.json", PRESET);
    let preset_url = format!("{}/default.json", server.url);
    let config = json!({
        "extends": [preset_url, "config:recommended"],
        "packageRules": [
            {"matchFileNames": ["third-party/**"], "enabled": false},
            {"matchFileNames": ["charts/ours/*"], "enabled": true},
        ],
    });
    sandbox.write("renovate.json", config.to_string());
    sandbox.commit();
    let host_rules = json!([
        {"matchHost": "127.0.0.1", "insecureRegistry": true},
        {"matchHost": server.url, "allowInternal": true},
    ]);
    sandbox.set("RENOVATE_HOST_RULES", host_rules);
    assert_eq!(proposed_bumps(&sandbox), expected);
}

/// A patched package at 1.0.0 with a `digest`, after a commit that changes only its `version`.
fn bumped_beside(repo: &str, digest: &str) -> Sandbox {
    let sandbox = Sandbox::in_git();
    let source = format!("repo: '{repo}', digest: '{digest}'");
    let entry = entry(&source, "version: 1.0.0");
    sandbox.write("chartpatch.yaml", format!("charts:\n{entry}"));
    sandbox.run("update").ok();
    sandbox.edit(VALUES, "replicas: 1", "replicas: 2");
    sandbox.run("patch new scale -m 'Run two'").ok();
    sandbox.commit();
    sandbox.edit("chartpatch.yaml", "version: 1.0.0", "version: 2.0.0");
    sandbox.commit();
    sandbox
}

/// Runs `command`, and after each failure the first command that it hints at, until one succeeds.
fn follow_hints(sandbox: &Sandbox, command: &str) {
    const MOST_STEPS: usize = 3;
    let mut command = command.to_owned();
    for _ in 0..MOST_STEPS {
        let run = sandbox.sh(&command);
        println!("$ {command}\n{}{}", run.out, run.err);
        if run.code == 0 {
            return;
        }
        command = run.hinted("chartpatch ");
    }
    panic!("the hints lead nowhere");
}

/// Requires that the hints of `command` finish a bump, from a repository and from a registry.
fn finishes_a_bump_beside_a_digest(command: &str) {
    let server = upstream();
    let in_repository = ["1.0.0", "2.0.0"].map(|version| archive_digest(&server, version));
    let in_registry = ["1.0.0", "2.0.0"].map(|tag| registry_digest(&server, tag));
    for (repo, [old, new]) in [(&server.url, in_repository), (&server.oci(), in_registry)] {
        let sandbox = bumped_beside(repo, &old);
        follow_hints(&sandbox, command);
        sandbox.run("check --fresh --strict").ok();
        let chart = sandbox.read("charts/app/Chart.yaml");
        assert!(chart.contains("version: 2.0.0"));
        assert!(sandbox.read("chartpatch.yaml").contains(&new));
        assert!(sandbox.read(VALUES).contains("replicas: 2"));
    }
}

#[test]
fn check_leads_on_from_a_bump_beside_a_digest() {
    finishes_a_bump_beside_a_digest("chartpatch check");
}

#[test]
fn update_leads_on_from_a_bump_beside_a_digest() {
    finishes_a_bump_beside_a_digest("chartpatch update");
}

#[test]
fn upgrade_pending_leads_on_from_a_bump_beside_a_digest() {
    finishes_a_bump_beside_a_digest("chartpatch upgrade --pending");
}

#[test]
fn update_finishes_a_bump_of_a_tag_and_its_digest() {
    let server = upstream();
    let old = registry_digest(&server, "1.0.0");
    let new = registry_digest(&server, "2.0.0");
    let sandbox = bumped_beside(&server.oci(), &old);
    sandbox.edit("chartpatch.yaml", &old, &new);
    sandbox.run("check").exits(1).says("lock-stale");
    sandbox.run("update").ok();
    sandbox.run("check --fresh --strict").ok();
}
