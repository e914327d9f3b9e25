//! Times chartpatch beside its peers, and prints a Markdown table. `benches/run` installs what it
//! needs. Arguments choose among the groups that `main` lists.

mod first_build;
mod hook;
mod inputs;
mod large;
mod measure;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::Duration;

use measure::{Cost, measure, row, scale_row};
use support::corpus::outside_data;
use support::programs::Daemon;
use support::{BINARY, Reply, Sandbox, Server};

fn program(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}, as benches/run does"))
}

/// A git repository with helm at hand, and nginx serving `root`.
fn bench(root: &str) -> (Sandbox, Daemon, String) {
    let mut sandbox = Sandbox::in_git();
    sandbox.use_helm(&program("HELM4"));
    let nginx = Daemon::nginx(&sandbox, &format!("; root {root}; sendfile on;"));
    let url = format!("http://127.0.0.1:{}", nginx.port);
    (sandbox, nginx, url)
}

/// Removes what an earlier run vendored or cached.
const EMPTY: &str = "rm -rf charts */charts chartpatch.lock */chartpatch.lock vendor/app \
                     ../cache ../home/.cache ../home/.config";

fn one_chart() {
    for (index, size, runs) in [("small index", 2_000, 20), ("25 MB index", 25_000_000, 3)] {
        let (sandbox, _nginx, url) = bench("site");
        inputs::repository(&sandbox, &url, "r", "app", size);
        inputs::package(&sandbox, ".", &format!("{url}/r"), "app");
        let work = format!("`update` of one 50-file chart, {index}");
        let ours = measure(&sandbox, 20, EMPTY, &format!("{BINARY} update"));
        let tree = sandbox.files("charts/app");
        let theirs = measure(&sandbox, runs, EMPTY, "sh -e recipe.sh");
        row(&work, ours, "helm and patch", theirs);
        assert!(
            sandbox.files("charts/app") == tree,
            "helm and patch did other work"
        );
        let vendor = format!("{} --charts-root vendor", program("CHART_VENDOR"));
        let theirs = measure(&sandbox, runs / 3, EMPTY, &vendor);
        row(&work, ours, "chart-vendor", theirs);
        assert!(
            sandbox.files("vendor/app") == tree,
            "chart-vendor did other work"
        );
    }
}

fn many(sandbox: &Sandbox, url: &str, count: usize) {
    for name in (0..count).map(|number| format!("app{number}")) {
        inputs::repository(sandbox, url, &name, &name, 2_000);
        inputs::package(sandbox, &name, &format!("{url}/{name}"), &name);
    }
}

/// Adds the real packages, with their sources mirrored by the site at `url` and by `registry`.
fn real_packages(sandbox: &mut Sandbox, corpus: &Path, url: &str, registry: &Daemon) {
    inputs::real_packages(sandbox, corpus);
    let oci = format!("oci://127.0.0.1:{}", registry.port);
    let corpus = corpus.display();
    let push = format!("helm push {corpus}/oci/*.tgz {oci}/intreecom/charts --plain-http");
    sandbox.sh(&push).ok();
    let mirrors = format!("https://={url}/ oci://ghcr.io/={oci}/");
    sandbox.set("CHARTPATCH_MIRRORS", mirrors);
}

fn check() {
    let corpus = outside_data().map(|folder| folder.join("corpus"));
    let site = match &corpus {
        Some(corpus) => corpus.join("site").display().to_string(),
        None => "site".to_owned(),
    };
    let (mut sandbox, _nginx, url) = bench(&site);
    let registry = Daemon::registry(&sandbox, "", "");
    let kind = if let Some(corpus) = &corpus {
        real_packages(&mut sandbox, corpus, &url, &registry);
        "real"
    } else {
        many(&sandbox, &url, 21);
        "generated"
    };
    sandbox.run("update").ok();
    sandbox.commit();
    check_beside_hashing(&sandbox, kind);
    hook::beside_git_status(&sandbox);
}

fn check_beside_hashing(sandbox: &Sandbox, kind: &str) {
    const RUNS: usize = 40;
    let mut files = sandbox.files("");
    files.retain(|path, _| path.contains("/charts/"));
    let size: usize = files.values().map(|(_, bytes)| bytes.len()).sum();
    let megabytes = size as f64 / 1e6;
    let packages = format!(
        "21 {kind} packages ({} files, {megabytes:.1} MB)",
        files.len()
    );
    let quoted: Vec<_> = files.keys().map(|path| format!("'{path}'")).collect();
    let hashing = measure(
        sandbox,
        RUNS,
        "",
        &format!("sha256sum {}", quoted.join(" ")),
    );

    let work = format!("`check` of {packages}, warm cache");
    let ours = measure(sandbox, RUNS, "", &format!("{BINARY} check"));
    row(&work, ours, "sha256sum", hashing);
    let openssl = format!("openssl dgst -sha256 {}", quoted.join(" "));
    let openssl = measure(sandbox, RUNS, "", &openssl);
    row("The same", ours, "openssl dgst -sha256", openssl);

    sandbox.sh("cp -Rp ../cache ../warm-cache").ok();
    let hook = format!("{BINARY} check --staged --offline");
    let work = "`check --staged --offline` of the same, empty cache";
    let ours = measure(sandbox, RUNS, "rm -rf ../cache", &hook);
    row(work, ours, "sha256sum", hashing);

    sandbox.sh("git gc -q").ok();
    let ours = measure(sandbox, RUNS, "rm -rf ../cache", &hook);
    row("The same after `git gc`", ours, "sha256sum", hashing);
    sandbox
        .sh("rm -rf ../cache && mv ../warm-cache ../cache")
        .ok();
}

struct CommandCosts {
    update: Cost,
    check: Cost,
}

fn costs_for_packages(count: usize) -> CommandCosts {
    let (sandbox, _nginx, url) = bench("site");
    many(&sandbox, &url, count);
    let update = measure(&sandbox, 3, EMPTY, &format!("{BINARY} update"));
    sandbox.commit();
    let check = measure(&sandbox, 7, "", &format!("{BINARY} check"));
    CommandCosts { update, check }
}

fn scale() {
    let few = costs_for_packages(50);
    let many = costs_for_packages(500);
    scale_row(
        "`update` of 500 packages, empty cache",
        many.update,
        "the same of 50",
        few.update,
    );
    scale_row(
        "`check` of 500 packages, warm cache",
        many.check,
        "the same of 50",
        few.check,
    );
}

/// nginx cannot delay an answer, so the tests' own server stands in.
fn latency() {
    let (sandbox, _nginx, _) = bench("site");
    let server = Server::start();
    many(&sandbox, &server.url, 50);
    let site = sandbox.root.join("site");
    server.on(move |request| {
        std::thread::sleep(Duration::from_millis(50));
        std::fs::read(site.join(&request.path()[1..]))
            .ok()
            .map(Reply::ok)
    });
    sandbox.write(
        "all.sh",
        "for package in app*; do (cd $package; sh -e recipe.sh); done",
    );
    let ours = measure(&sandbox, 7, EMPTY, &format!("{BINARY} update"));
    let theirs = measure(&sandbox, 1, EMPTY, "sh -e all.sh");
    let work = "`update` of 50 packages, 50 ms added to each request";
    row(work, ours, "the helm recipes in turn", theirs);
}

fn transforms() {
    let sandbox = Sandbox::in_git();
    sandbox.write("bundle.yaml", inputs::crd_bundle(5_000_000));
    let update_with = |transforms: &str| {
        let entry = format!("{{name: crds, file: bundle.yaml, transforms: [{transforms}]}}");
        sandbox.write("chartpatch.yaml", format!("charts: [{entry}]"));
        measure(&sandbox, 7, EMPTY, &format!("{BINARY} update"))
    };
    let plain = update_with("");
    let ours = update_with(
        "{where: {kind: Namespace}, drop: true}, {set: {metadata.annotations.policy: keep}}",
    );
    let work = "`update` of a 5 MB file of CRDs, with a `drop` and a `set`";
    scale_row(work, ours, "the same with neither", plain);
}

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("| Work | chartpatch | Beside | Its cost | Result |\n|---|---|---|---|---|");
    let groups: [(&str, fn()); 9] = [
        ("one", one_chart),
        ("check", check),
        ("scale", scale),
        ("latency", latency),
        ("transforms", transforms),
        ("refresh", large::refresh),
        ("upgrade", large::upgrade),
        ("drifted", large::drifted),
        ("build", first_build::beside_optimised_dependencies),
    ];
    for (name, run) in groups {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            run();
        }
    }
}
