//! The README's first command, which has to compile everything.

use std::process::Command;

/// The usual way to make a debug build run faster.
const OPTIMISED: [&str; 2] = ["--config", r#"profile.dev.package."*".opt-level=1"#];

pub(crate) fn beside_optimised_dependencies() {
    let ours = cpu_seconds(&[]);
    let theirs = cpu_seconds(&OPTIMISED);
    println!(
        "| `cargo run -- update` in a fresh checkout | {ours:.0} s of CPU | the same with \
         optimised dependencies | {theirs:.0} s of CPU | {:.2} of its time |",
        ours / theirs
    );
}

fn cpu_seconds(options: &[&str]) -> f64 {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let report = folder.path().join("times");
    let status = Command::new("/usr/bin/time")
        .args(["-f", "%U %S", "-o"])
        .arg(&report)
        .args([env!("CARGO"), "run", "--quiet"])
        .args(options)
        .args(["--", "update", "--quiet"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("CARGO_TARGET_DIR", folder.path().join("target"))
        .status();
    assert!(status.expect("benches/run installs time").success());
    let times = std::fs::read_to_string(report).expect("time writes its report");
    let number = |text: &str| text.parse::<f64>().expect("time writes numbers");
    times.split_whitespace().map(number).sum()
}
