//! Runs each chartpatch command, and holds it to the promises.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::conflicts::is_marker;
use super::fault::{Class, Fault, Verdict};
use super::history::{BroughtFile, History};
use super::releases::{DEST, Texts};
use super::report::Report;
use super::series::{self, BrokenPatch};
use super::tally::Event;
use super::tokens::Whereabouts;
use super::world::{World, join};
use crate::support::Run;

/// Runs a command line that starts with `chartpatch`.
pub(super) fn run(world: &mut World, line: &str) -> Verdict<Report> {
    let command = command_name(line);
    let files_before = world.texts(".");
    let tokens_before = Whereabouts::find(world);

    let run = world.shell(&with_json_format(line));
    let report = require_report(&command, &run)?;
    let codes = BTreeSet::from_iter(report.problems().into_iter().map(|problem| problem.code));
    if !codes.is_empty() {
        world.annotate(&Vec::from_iter(codes).join(", "));
    }

    if command.contains("--force") {
        note_discarded_tokens(world, &tokens_before);
    } else {
        require_tokens_kept(world, &command, &tokens_before, &run)?;
    }
    note_stops(world, &command, &report);
    for package in report.aborted_packages() {
        world.count(Event::Aborts);
        require_commits_kept(world, &command, &package, &files_before)?;
    }
    if command == "check" {
        for package in report.passed_packages() {
            require_true_pass(world, &package)?;
            world.count(Event::PassesVerified);
        }
    }
    Ok(report)
}

/// The subcommand and its flags, without the names and paths that differ from seed to seed.
pub(super) fn command_name(line: &str) -> String {
    const SUBCOMMANDS: [&str; 7] = [
        "check", "update", "upgrade", "patch", "new", "refresh", "drop",
    ];
    let mut words: Vec<&str> = line
        .split_whitespace()
        .filter(|word| SUBCOMMANDS.contains(word) || word.starts_with("--"))
        .collect();
    words.dedup();
    words.join(" ")
}

fn with_json_format(line: &str) -> String {
    match line.split_once(" -- ") {
        Some((options, paths)) => format!("{options} --format json -- {paths}"),
        None => format!("{line} --format json"),
    }
}

fn require_report(command: &str, run: &Run) -> Verdict<Report> {
    let output = format!("exit {}\n{}{}", run.code, run.out, run.err);
    if !(0..=2).contains(&run.code) || run.err.contains("panicked") {
        return Err(Fault::new(Class::Crash, command, output));
    }
    let json: Value = serde_json::from_str(&run.out).unwrap_or_default();
    let Some(packages) = json["packages"].as_array() else {
        let kind = format!("{command} printed no report");
        return Err(Fault::new(Class::Crash, kind, output));
    };
    Ok(Report {
        succeeded: run.code == 0,
        packages: packages.clone(),
    })
}

/// `upgrade --force` keeps the edits that it discards for as long as it can be aborted.
fn note_discarded_tokens(world: &mut World, before: &Whereabouts) {
    let is_only_in_state =
        |holders: &BTreeSet<String>| holders.iter().all(|path| path.ends_with("upgrade.tar.gz"));
    for (token, holders) in Whereabouts::find(world).in_use {
        if is_only_in_state(&holders) && !before.in_use.get(&token).is_some_and(is_only_in_state) {
            world.discarded.insert(token);
        }
    }
}

fn require_tokens_kept(
    world: &mut World,
    command: &str,
    before: &Whereabouts,
    run: &Run,
) -> Verdict {
    let after = Whereabouts::find(world);
    for (token, holders) in before.in_use.iter().chain(&before.saved) {
        let is_kept = after.in_use.contains_key(token) || after.saved.contains_key(token);
        if !is_kept && !world.discarded.contains(token) {
            let detail = format!("{token} was in {holders:?}, and is now nowhere");
            return Err(Fault::new(Class::TokenLost, command, detail));
        }
    }
    let mut relied_on_a_copy = false;
    for (token, copies) in &after.saved {
        if !before.in_use.contains_key(token) || after.in_use.contains_key(token) {
            continue;
        }
        if !copies.iter().any(|copy| names_folder_of(world, run, copy)) {
            let detail = format!("{token} is only in {copies:?}\n{}{}", run.out, run.err);
            return Err(Fault::new(Class::SavedCopyNotNamed, command, detail));
        }
        relied_on_a_copy = true;
    }
    if relied_on_a_copy {
        world.count(Event::SavedCopies);
    }
    Ok(())
}

/// Whether the output has the path of a folder of saved copies that holds `copy`. The path may
/// start where the user stands, or in a package, as after `-C`.
fn names_folder_of(world: &World, run: &Run, copy: &str) -> bool {
    let copy = world.sandbox.path(copy);
    let output = format!("{}{}", run.out, run.err);
    let words = output.split(|letter: char| letter.is_whitespace() || "\"'`,;:()".contains(letter));
    for word in words.filter(|word| word.contains("chartpatch/saved")) {
        let folder = Path::new(word.trim_end_matches('.'));
        for start in ["."].iter().chain(world.setup.packages) {
            let named = dunce::canonicalize(world.sandbox.path(start).join(folder));
            if named.is_ok_and(|named| copy.starts_with(named)) {
                return true;
            }
        }
    }
    false
}

fn note_stops(world: &mut World, command: &str, report: &Report) {
    for package in report.stopped_packages() {
        world.count(Event::Stops);
        if let Some(history) = History::open(&world.sandbox.work)
            && !command.contains("--continue")
        {
            let commits = history.commits_on_branches();
            world
                .commits_at_stop
                .insert((world.person, package), commits);
        }
    }
}

/// An abort must leave each file alone that is as a commit since the stop has brought it.
fn require_commits_kept(
    world: &mut World,
    command: &str,
    package: &str,
    before: &Texts,
) -> Verdict {
    let stop = (world.person, package.to_owned());
    let Some(old_commits) = world.commits_at_stop.get(&stop) else {
        return Ok(());
    };
    let history = History::open(&world.sandbox.work).unwrap();
    let brought = history.brought_since(old_commits);
    if !brought.is_empty() {
        world.count(Event::AbortsAfterACommit);
    }
    let after = world.texts(".");
    for BroughtFile {
        path,
        text,
        was_pulled,
    } in brought
    {
        let was_as_committed = before.get(&path) == text.as_ref();
        let is_as_committed = after.get(&path) == text.as_ref();
        if world.owner(&path) == Some(package) && was_as_committed && !is_as_committed {
            let detail = format!("{path} was as a commit since the stop made it, and is no more");
            let origin = if was_pulled {
                "a pull"
            } else {
                "the user's commit"
            };
            let kind = format!("{command} after {origin}");
            return Err(Fault::new(Class::AbortRevertedCommit, kind, detail));
        }
    }
    Ok(())
}

fn require_true_pass(world: &World, package: &str) -> Verdict {
    let expected = series::expected_tree(world, package).map_err(|BrokenPatch(patch)| {
        let detail = join(package, &patch);
        Fault::new(Class::FalsePass, "GNU patch refuses a patch", detail)
    })?;
    let vendored = world.texts(&join(package, DEST));
    if vendored != expected {
        let detail = format!("{package} has\n{vendored:?}\ninstead of\n{expected:?}");
        return Err(Fault::new(Class::FalsePass, "another tree", detail));
    }
    for patch in series::patches(world, package) {
        let path = join(package, &patch);
        let text = world.sandbox.read(&path);
        let mut added = text.lines().filter_map(|line| line.strip_prefix('+'));
        if let Some(marker) = added.find(|line| is_marker(line)) {
            let detail = format!("{path} adds `{marker}`");
            return Err(Fault::new(Class::MarkersInPatch, author_of(marker), detail));
        }
    }
    Ok(())
}

fn author_of(marker: &str) -> &'static str {
    if marker.contains("patches/") {
        "chartpatch's markers"
    } else {
        "git's markers"
    }
}
