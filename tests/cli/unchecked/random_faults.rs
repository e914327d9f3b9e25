//! Injects random faults, and compares each narrowed check with the full one.
//!
//! `CHARTPATCH_SEEDS=N` tries N seeds.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const DEFAULT_SEEDS: u64 = 12;
const PACKAGES: [&str; 3] = ["a", "a/charts/nested", "b"];
const CHARTS: [&str; 2] = ["app", "db"];
const PATHS: [&str; 6] = [
    "a",
    "a/charts",
    "a/charts/app",
    "a/charts/nested",
    "b/charts/db",
    "b/patches",
];

/// Scripts that spoil the chart `$c` of the package in the current folder. `$top` is the root.
const FAULTS: [&str; 17] = [
    "echo x >> charts/$c/Chart.yaml",
    "rm charts/$c/templates/service.yaml",
    "touch charts/$c/extra",
    "chmod +x charts/$c/Chart.yaml",
    "touch charts/$c/x.orig",
    "git update-index --assume-unchanged charts/$c/Chart.yaml; echo x >> charts/$c/Chart.yaml",
    "cp -r charts/$c charts/$c.copy",
    "cp $top/up/$c.tgz charts/$c-1.0.0.tgz",
    "cp $top/../$c-evil.tgz $top/up/$c.tgz",
    "sed -i.orig \"/name: $c,/d\" chartpatch.yaml",
    "sed -i.orig \"s,/$c.tgz,/$c.tgz\\, dest: vendor/$c,\" chartpatch.yaml",
    "sed -i.orig \"s,/$c.tgz,/$c.tgz\\, remove: [none-$c],\" chartpatch.yaml",
    "sed -i.orig \"s/^+  tag: $c/+  tag: other/\" patches/both.diff",
    "sed -i.orig \"s/^+  tag: $c/-  tag: $c/\" patches/both.diff",
    "echo '[' >> chartpatch.yaml",
    "echo '[' >> chartpatch.lock",
    "rm chartpatch.yaml chartpatch.lock",
];

/// Three packages with two charts and a patch to both. `b` is itself a chart.
fn clean_repository() -> Sandbox {
    let sandbox = with_archives();
    sandbox.write(".gitignore", "*.orig\n*-1.0.0.tgz\n");
    sandbox.write("b/Chart.yaml", "name: parent\n");
    for name in CHARTS {
        sandbox.write(&format!("../{name}-evil.tgz"), packed(name, "6.6.6"));
    }
    for package in PACKAGES {
        write_manifest(&sandbox, package, &CHARTS);
        sandbox.run(&format!("update {package}")).ok();
        for name in CHARTS {
            sandbox.edit(
                &format!("{package}/charts/{name}/values.yaml"),
                "stable",
                name,
            );
        }
        sandbox.run(&format!("-C {package} patch new both")).ok();
    }
    vendor_and_branch(&sandbox);
    sandbox.run("check --strict").ok();
    sandbox
}

/// Gives the script that it ran. A fault may fail, as an earlier one took its file away.
fn inject_faults(sandbox: &Sandbox, rng: &mut Rng) -> String {
    let mut script = String::from("top=$PWD\n");
    for _ in 0..rng.usize(1..=3) {
        let package = rng.choice(PACKAGES).unwrap();
        let name = rng.choice(CHARTS).unwrap();
        let fault = rng.choice(FAULTS).unwrap();
        script += &format!("(cd {package}; c={name}; {fault}) || true\n");
        script += rng.choice(["", "git add -A\n"]).unwrap();
    }
    sandbox.sh(&script).ok();
    script
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Reported {
    package: String,
    code: String,
    path: String,
    message: String,
}

impl Reported {
    fn is_at_or_below(&self, folder: &str) -> bool {
        format!("{}/", self.path).starts_with(&format!("{folder}/"))
    }

    /// Whether it is about the chart `name`, or about all of its package's charts.
    fn concerns(&self, name: &str) -> bool {
        let local = self.path.strip_prefix(&self.package).unwrap_or(&self.path);
        let words = format!("{local} {}", self.message);
        let mentions = |name| {
            words
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word == name)
        };
        mentions(name) || !CHARTS.into_iter().any(mentions)
    }
}

fn check(sandbox: &Sandbox, arguments: &str) -> BTreeSet<Reported> {
    let mut all = BTreeSet::new();
    let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    for package in sandbox.json(&format!("check {arguments}")).packages() {
        for finding in package["findings"].as_array().unwrap() {
            all.insert(Reported {
                package: text(&package["path"]),
                code: text(&finding["code"]),
                path: text(&finding["path"]),
                message: text(&finding["message"]),
            });
        }
    }
    all
}

/// The narrowed checks that miss a finding in their scope, each with that finding.
fn misses(sandbox: &Sandbox, state: &str, full: &BTreeSet<Reported>) -> Vec<String> {
    let mut misses = Vec::new();
    let mut compare = |narrowing: String, is_in_scope: &dyn Fn(&Reported) -> bool| {
        let narrowed = check(sandbox, &format!("{state} {narrowing}"));
        // A command with no package left to check fails as a whole.
        let is_refused = narrowed.iter().any(|found| found.package == ".");
        for missed in full.difference(&narrowed) {
            let is_excused = is_refused && missed.code == "package-removed";
            if is_in_scope(missed) && !is_excused {
                misses.push(format!("check {state} {narrowing}: {missed:?}"));
            }
        }
    };
    compare("--since main".into(), &|_| true);
    for path in PATHS {
        compare(path.into(), &|found| found.is_at_or_below(path));
    }
    for name in CHARTS {
        compare(format!("--chart {name}"), &|found| found.concerns(name));
    }
    misses
}

#[test]
fn a_narrowed_check_finds_all_that_the_full_one_finds_in_its_scope() {
    let seeds = std::env::var("CHARTPATCH_SEEDS").map_or(DEFAULT_SEEDS, |n| n.parse().unwrap());
    let sandbox = clean_repository();
    sandbox.sh("cp -a . ../clean").ok();
    let mut codes = BTreeSet::new();
    for seed in 0..seeds {
        sandbox
            .sh("find . -mindepth 1 -delete\ncp -a ../clean/. .")
            .ok();
        let script = inject_faults(&sandbox, &mut Rng::with_seed(seed));
        for state in ["", "--staged"] {
            let full = check(&sandbox, state);
            let misses = misses(&sandbox, state, &full);
            assert!(misses.is_empty(), "seed {seed}:\n{script}{misses:#?}");
            codes.extend(full.into_iter().map(|found| found.code));
        }
    }
    assert!(codes.len() >= 5, "the faults gave only {codes:?}");
}
