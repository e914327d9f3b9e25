//! Times a command, and prints a row of the table.

use crate::support::{Run, Sandbox};

/// The median time of a command, and the most memory that any of its processes held.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) milliseconds: f64,
    pub(crate) mebibytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let decimals = if self.milliseconds < 100.0 { 1 } else { 0 };
        write!(
            f,
            "{:.decimals$} ms, {:.0} MiB",
            self.milliseconds, self.mebibytes
        )
    }
}

/// Runs `command` with no shell around it, each time after `prepare`. It has to succeed.
pub(crate) fn measure(sandbox: &Sandbox, runs: usize, prepare: &str, command: &str) -> Cost {
    sandbox.write("../prepare.sh", prepare);
    let prepare = format!("sh {}/prepare.sh", sandbox.root.display());
    // This run is the warm-up too, or the only one of a command that takes very long.
    sandbox.sh(&prepare).ok();
    let first = measure_once(sandbox, command);
    if runs == 1 {
        return first;
    }
    let mut hyperfine = sandbox.command("hyperfine");
    hyperfine
        .arg("-N")
        .args(["--runs", &runs.to_string()])
        .args(["--prepare", &prepare])
        .args(["--export-json", "../times.json"])
        .arg(command);
    Run::from(hyperfine.output().expect("benches/run installs hyperfine")).ok();
    let times: serde_json::Value =
        serde_json::from_str(&sandbox.read("../times.json")).expect("hyperfine writes JSON");
    let seconds = times["results"][0]["median"].as_f64();
    Cost {
        milliseconds: seconds.expect("there is a median") * 1000.0,
        ..first
    }
}

fn measure_once(sandbox: &Sandbox, command: &str) -> Cost {
    sandbox
        .sh(&format!("/usr/bin/time -f '%M %e' -o ../memory {command}"))
        .ok();
    let report = sandbox.read("../memory");
    let (kibibytes, seconds) = report
        .trim()
        .split_once(' ')
        .expect("time writes two numbers");
    let number = |text: &str| text.parse::<f64>().expect("time writes numbers");
    Cost {
        milliseconds: number(seconds) * 1000.0,
        mebibytes: number(kibibytes) / 1024.0,
    }
}

pub(crate) fn row(work: &str, ours: Cost, peer: &str, theirs: Cost) {
    let ratio = theirs.milliseconds / ours.milliseconds;
    let verdict = if ratio >= 2.0 {
        format!("{ratio:.0} times as fast")
    } else {
        format!("{:.2} of its time", 1.0 / ratio)
    };
    println!("| {work} | {ours} | {peer} | {theirs} | {verdict} |");
}

pub(crate) fn scale_row(work: &str, ours: Cost, peer: &str, theirs: Cost) {
    let ratio = ours.milliseconds / theirs.milliseconds;
    println!("| {work} | {ours} | {peer} | {theirs} | {ratio:.2} times the time |");
}
