//! How a person resolves a conflict, whether chartpatch or git made it.

use std::collections::BTreeSet;

use super::fault::Verdict;
use super::oracle;
use super::releases::DEST;
use super::report::Report;
use super::tokens::tokens_in;
use super::world::{World, chartpatch_in, join};

/// The part of a file that a line is in.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Merged,
    Ours,
    Base,
    Theirs,
}

/// The section that starts after a marker.
fn section_after(line: &str) -> Option<Section> {
    match line.get(..7)? {
        "<<<<<<<" => Some(Section::Ours),
        "|||||||" => Some(Section::Base),
        "=======" => Some(Section::Theirs),
        ">>>>>>>" => Some(Section::Merged),
        _ => None,
    }
}

pub(super) fn is_marker(line: &str) -> bool {
    section_after(line).is_some()
}

/// Takes one side in each vendored file, and every line with a token that this side lacks.
pub(super) fn remove_markers(world: &mut World, package: &str) {
    let dest = join(package, DEST);
    for (name, text) in world.texts(&dest) {
        if !text.lines().any(is_marker) {
            continue;
        }
        let side = world.pick([Section::Ours, Section::Theirs]).unwrap();
        let unwanted = unwanted_lines(&text, side);
        let deletions: Vec<String> = unwanted.iter().map(|line| format!("{line}d")).collect();
        let line = format!("sed -i '{}' {dest}/{name}", deletions.join(";"));
        world.shell(&line).ok();
        world.annotate("remove the markers");
    }
}

/// The numbers of the lines to delete, from 1.
fn unwanted_lines(text: &str, side: Section) -> BTreeSet<usize> {
    let mut unwanted = BTreeSet::new();
    let mut kept_tokens = BTreeSet::new();
    let mut other_sides = Vec::new();
    let mut section = Section::Merged;
    for (number, line) in (1..).zip(text.lines()) {
        if let Some(next) = section_after(line) {
            section = next;
            unwanted.insert(number);
        } else if section == Section::Merged || section == side {
            kept_tokens.extend(tokens_in(line));
        } else {
            other_sides.push((number, tokens_in(line)));
        }
    }
    for (number, tokens) in other_sides {
        if tokens.is_subset(&kept_tokens) {
            unwanted.insert(number);
        }
        kept_tokens.extend(tokens);
    }
    unwanted
}

/// Removes the markers and continues. Where that asks for a choice, it makes one for each file.
pub(super) fn resolve_and_continue(world: &mut World, package: &str) -> Verdict<Report> {
    remove_markers(world, package);
    let command = chartpatch_in(package, "upgrade chartpatch.yaml --continue");
    let report = oracle::run(world, &command)?;
    let mut choices = String::new();
    for problem in report.problems() {
        if problem.hint.contains("--use-upstream") {
            let flag = world.pick(["--use-upstream", "--use-patched"]).unwrap();
            let path = problem.path.trim_start_matches(&join(package, ""));
            choices += &format!(" {flag} {path}");
        }
    }
    if choices.is_empty() {
        return Ok(report);
    }
    oracle::run(world, &(command + &choices))
}
