//! Times chartpatch beside helm with patch, chart-vendor and sha256sum, and prints a Markdown table.
//! `benches/run` installs what it needs. Arguments choose groups: `one`, `check`, `scale`, `latency`.

mod inputs;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::time::Duration;

use support::corpus::outside_data;
use support::programs::Daemon;
use support::{BINARY, Reply, Sandbox, Server};

/// The median time of a command, and the most memory that any of its processes held.
#[derive(Clone, Copy)]
struct Cost {
    milliseconds: f64,
    mebibytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:.*} ms, {:.0} MiB",
            usize::from(self.milliseconds < 100.0),
            self.milliseconds,
            self.mebibytes
        )
    }
}

/// Runs `command` with no shell around it, each time after `prepare`. It has to succeed.
fn measure(sandbox: &Sandbox, runs: usize, prepare: &str, command: &str) -> Cost {
    sandbox.write("../prepare.sh", prepare);
    let (prepare, results) = (
        format!("sh {}/prepare.sh", sandbox.root.display()),
        sandbox.root.join("times.json"),
    );
    // This run is the warm-up too, or the only one of a command that takes very long.
    sandbox
        .sh(&format!(
            "{prepare}; /usr/bin/time -f '%M %e' -o ../memory {command}"
        ))
        .ok();
    let first: Vec<f64> = sandbox
        .read("../memory")
        .split_whitespace()
        .map(|number| number.parse().expect("time writes numbers"))
        .collect();
    let (mebibytes, seconds) = (first[0] / 1024.0, first[1]);
    if runs == 1 {
        return Cost {
            milliseconds: seconds * 1000.0,
            mebibytes,
        };
    }
    let mut hyperfine = sandbox.command("hyperfine");
    hyperfine
        .args([
            "-N",
            "--runs",
            &runs.to_string(),
            "--prepare",
            &prepare,
            "--export-json",
        ])
        .arg(&results)
        .arg(command);
    support::Run::from(hyperfine.output().expect("benches/run installs hyperfine")).ok();
    let times: serde_json::Value =
        serde_json::from_str(&sandbox.read("../times.json")).expect("hyperfine writes JSON");

    Cost {
        milliseconds: times["results"][0]["median"]
            .as_f64()
            .expect("there is a median")
            * 1000.0,
        mebibytes,
    }
}

fn row(work: &str, ours: Cost, peer: &str, theirs: Cost) {
    let ratio = theirs.milliseconds / ours.milliseconds;
    let verdict = if ratio >= 2.0 {
        format!("{ratio:.0} times as fast")
    } else {
        format!("{:.2} of its time", 1.0 / ratio)
    };
    println!("| {work} | {ours} | {peer} | {theirs} | {verdict} |");
}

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

const EMPTY: &str = "rm -rf charts */charts chartpatch.lock */chartpatch.lock vendor/app ../cache ../home/.cache ../home/.config";

fn one_chart() {
    for (index, size, runs) in [("small index", 2_000, 20), ("25 MB index", 25_000_000, 3)] {
        let (sandbox, _nginx, url) = bench("site");
        inputs::repository(&sandbox, &url, "r", "app", size);
        inputs::package(&sandbox, ".", &format!("{url}/r"), "app");
        let (work, ours) = (
            format!("`update` of one 50-file chart, {index}"),
            measure(&sandbox, 20, EMPTY, &format!("{BINARY} update")),
        );
        let tree = sandbox.files("charts/app");
        row(
            &work,
            ours,
            "helm and patch",
            measure(&sandbox, runs, EMPTY, "sh -e recipe.sh"),
        );
        assert!(
            sandbox.files("charts/app") == tree,
            "helm and patch did other work"
        );
        let vendor = format!("{} --charts-root vendor", program("CHART_VENDOR"));
        row(
            &work,
            ours,
            "chart-vendor",
            measure(&sandbox, runs / 3, EMPTY, &vendor),
        );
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

fn check() {
    let corpus = outside_data().map(|folder| folder.join("corpus"));
    let (mut sandbox, _nginx, url) = bench(&corpus.as_ref().map_or("site".into(), |corpus| {
        corpus.join("site").display().to_string()
    }));
    let registry = Daemon::registry(&sandbox, "", "");
    match &corpus {
        Some(corpus) => {
            inputs::real_packages(&sandbox, corpus);
            sandbox
                .sh(&format!(
                    "helm push {}/oci/*.tgz oci://127.0.0.1:{}/intreecom/charts --plain-http",
                    corpus.display(),
                    registry.port
                ))
                .ok();
            sandbox.set(
                "CHARTPATCH_MIRRORS",
                format!(
                    "https://={url}/ oci://ghcr.io/=oci://127.0.0.1:{}/",
                    registry.port
                ),
            );
        }
        None => many(&sandbox, &url, 21),
    }
    sandbox.run("update").ok();
    sandbox.commit();
    let files: Vec<_> = sandbox
        .files("")
        .into_iter()
        .filter(|(path, _)| path.contains("/charts/"))
        .collect();
    let size = files
        .iter()
        .map(|(_, (_, bytes))| bytes.len())
        .sum::<usize>() as f64
        / 1e6;
    let packages = format!(
        "21 {} packages ({} files, {size:.1} MB)",
        if corpus.is_some() {
            "real"
        } else {
            "generated"
        },
        files.len()
    );
    let hashing = measure(
        &sandbox,
        40,
        "",
        &format!(
            "sha256sum {}",
            files
                .iter()
                .map(|(path, _)| format!("'{path}'"))
                .collect::<Vec<_>>()
                .join(" ")
        ),
    );
    row(
        &format!("`check` of {packages}, warm cache"),
        measure(&sandbox, 40, "", &format!("{BINARY} check")),
        "sha256sum",
        hashing,
    );
    let hook = format!("{BINARY} check --staged --offline");
    row(
        "`check --staged --offline` of the same, empty cache",
        measure(&sandbox, 40, "rm -rf ../cache", &hook),
        "sha256sum",
        hashing,
    );
    sandbox.sh("git gc -q").ok();
    row(
        "The same after `git gc`",
        measure(&sandbox, 40, "rm -rf ../cache", &hook),
        "sha256sum",
        hashing,
    );
}

fn scale() {
    let costs = [50, 500].map(|count| {
        let (sandbox, _nginx, url) = bench("site");
        many(&sandbox, &url, count);
        let update = measure(&sandbox, 3, EMPTY, &format!("{BINARY} update"));
        sandbox.commit();
        [update, measure(&sandbox, 7, "", &format!("{BINARY} check"))]
    });
    for (work, (few, many)) in [
        "`update` of 500 packages, empty cache",
        "`check` of 500 packages, warm cache",
    ]
    .iter()
    .zip(costs[0].iter().zip(costs[1]))
    {
        println!(
            "| {work} | {many} | the same of 50 | {few} | {:.1} times the time |",
            many.milliseconds / few.milliseconds
        );
    }
}

/// nginx cannot delay an answer, so the tests' own server stands in.
fn latency() {
    let ((sandbox, _nginx, _), server) = (bench("site"), Server::start());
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
        "for package in app*; do (cd $package && sh -e recipe.sh); done",
    );
    let ours = measure(&sandbox, 7, EMPTY, &format!("{BINARY} update"));
    row(
        "`update` of 50 packages, 50 ms added to each request",
        ours,
        "the helm recipes in turn",
        measure(&sandbox, 1, EMPTY, "sh -e all.sh"),
    );
}

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    println!("| Work | chartpatch | Beside | Its cost | Result |\n|---|---|---|---|---|");
    let groups: [(&str, fn()); 4] = [
        ("one", one_chart),
        ("check", check),
        ("scale", scale),
        ("latency", latency),
    ];
    groups
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|choice| choice == name))
        .for_each(|(_, run)| run());
}
