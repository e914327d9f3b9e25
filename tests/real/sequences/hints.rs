//! A user who does what the hints say until `check` passes.

use std::collections::BTreeSet;

use super::conflicts;
use super::fault::{Class, Fault, Verdict};
use super::merges;
use super::oracle;
use super::releases::Texts;
use super::report::Problem;
use super::series::{self, BrokenPatch};
use super::tally::Event;
use super::world::{World, join};

/// Enough for a conflict in every patch of two packages, with unlucky choices between.
const MOST_ROUNDS: usize = 40;

/// One of the things that a hint offers, between one "or" and the next.
#[derive(Default)]
struct Alternative {
    prose: String,
    commands: Vec<String>,
}

impl Alternative {
    /// "Resolve it and continue" leaves the markers to the reader.
    fn asks_to_remove_markers(&self) -> bool {
        let continues = self.commands.iter().any(|line| line.contains("--continue"));
        continues || self.prose.contains("marker")
    }

    fn is_actionable(&self) -> bool {
        !self.commands.is_empty() || self.asks_to_remove_markers()
    }
}

pub(super) fn follow_to_a_clean_check(world: &mut World) -> Verdict {
    merges::finish(world)?;
    let mut refusal = None;
    let mut followed = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let Some(problem) = next_problem(world, refusal)? else {
            world.count(Event::CleanEndings);
            return Ok(());
        };
        let remark = format!("# {}: {}", problem.message, problem.hint);
        world.transcript.push(remark.replace('\n', " "));
        refusal = follow(world, &problem)?;
        followed.push(problem.code);
    }
    let circle = BTreeSet::from_iter(followed.split_off(MOST_ROUNDS / 2));
    let kind = Vec::from_iter(circle).join(", ");
    let detail = format!("no clean check after {MOST_ROUNDS} hints");
    Err(Fault::new(Class::HintsGoInCircles, kind, detail))
}

/// The refusal of the last hint's command, or else a finding of `check`. `None` if that passes.
fn next_problem(world: &mut World, refusal: Option<Problem>) -> Verdict<Option<Problem>> {
    if refusal.is_some() {
        return Ok(refusal);
    }
    let report = oracle::run(world, "chartpatch check")?;
    if report.succeeded {
        return Ok(None);
    }
    match world.pick(report.problems()) {
        Some(problem) => Ok(Some(problem)),
        None => Err(Fault::new(Class::DeadEnd, "check", "it names no error")),
    }
}

/// Follows one alternative of the hint. Gives the refusal, if a command refused.
fn follow(world: &mut World, problem: &Problem) -> Verdict<Option<Problem>> {
    let mut alternatives = alternatives(&problem.hint);
    alternatives.retain(Alternative::is_actionable);
    if let Some(patch) = patch_to_mend(world, problem) {
        // "If a version changed" does not hold: the patch does not fit the locked one.
        alternatives.retain(|alternative| !alternative.prose.contains("if a version changed"));
        if world.random.usize(..=alternatives.len()) == 0 {
            give_up_patch(world, &problem.package, &patch);
            return Ok(None);
        }
    }
    let Some(alternative) = world.pick(alternatives) else {
        let kind = format!("nothing to run for {}", problem.code);
        return Err(Fault::new(Class::DeadEnd, kind, &problem.hint));
    };

    world.count(Event::HintsFollowed);
    if alternative.asks_to_remove_markers() {
        conflicts::remove_markers(world, &problem.package);
    }
    for command in &alternative.commands {
        let before = files_of_other_packages(world, &problem.package);
        let refusal = run_command(world, &problem.package, command)?;
        if files_of_other_packages(world, &problem.package) != before {
            let kind = oracle::command_name(command);
            let detail = format!("the hint was about the package {}", problem.package);
            return Err(Fault::new(Class::HintChangedOtherPackage, kind, detail));
        }
        if refusal.is_some() {
            return Ok(refusal);
        }
    }
    Ok(None)
}

fn alternatives(hint: &str) -> Vec<Alternative> {
    let mut finished = Vec::new();
    let mut current = Alternative::default();
    for (index, part) in hint.split('`').enumerate() {
        let is_in_backticks = index % 2 == 1;
        if is_in_backticks {
            if part.starts_with("chartpatch ") || part.starts_with("git ") {
                current.commands.push(part.to_owned());
            }
            continue;
        }
        for word in part.split_whitespace() {
            if word.eq_ignore_ascii_case("or") {
                finished.push(std::mem::take(&mut current));
            } else {
                current.prose += &format!("{word} ");
            }
        }
    }
    finished.push(current);
    finished
}

/// Gives one of the reasons for which the command failed in `package`.
fn run_command(world: &mut World, package: &str, command: &str) -> Verdict<Option<Problem>> {
    if command.starts_with("git ") {
        let run = world.shell(command);
        if run.code != 0 {
            return Err(Fault::new(Class::DeadEnd, "git refuses", run.err));
        }
        // As after `git stash pop`.
        merges::finish(world)?;
        return Ok(None);
    }
    let command = with_patch_chosen(world, package, command);
    let report = oracle::run(world, &command)?;
    let mut problems = report.problems();
    if report.packages.len() > 1 {
        problems.retain(|problem| problem.package == package);
    }
    let refusal = world.pick(problems).map(|problem| Problem {
        // An error that comes before any package is found has the path `.`.
        package: package.to_owned(),
        ..problem
    });
    Ok(refusal)
}

/// A hint leaves it to the user which patch is to take an edit.
fn with_patch_chosen(world: &mut World, package: &str, command: &str) -> String {
    match command.strip_suffix("refresh NAME") {
        Some(start) => {
            let patch = world.pick(series::patches(world, package)).unwrap();
            format!("{start}refresh {patch}")
        }
        None => command.to_owned(),
    }
}

/// Git can part a patch from the release or the patches that it was made for. That is the user's
/// to mend, but only if GNU patch agrees that it is broken.
fn patch_to_mend(world: &World, problem: &Problem) -> Option<String> {
    if !matches!(problem.code.as_str(), "patch-failed" | "invalid") {
        return None;
    }
    // GNU patch drops what lies past a hunk's counts, where git's merge has spoiled those. With
    // `--force` it also applies a hunk a second time.
    let faults = ["past the end of its hunk", "already applied"];
    if faults.iter().any(|fault| problem.message.contains(fault)) {
        let prefix = join(&problem.package, "");
        return Some(problem.path.trim_start_matches(&prefix).to_owned());
    }
    let BrokenPatch(patch) = series::expected_tree(world, &problem.package).err()?;
    Some(patch)
}

fn give_up_patch(world: &mut World, package: &str, patch: &str) {
    world.count(Event::PatchesGivenUpByHand);
    let manifest = join(package, "chartpatch.yaml");
    let mut script = format!("\\|{patch}|d");
    if series::patches(world, package) == [patch] {
        script += ";/^patches:/d";
    }
    let file = join(package, patch);
    let line = format!("rm -f {file} && sed -i '{script}' {manifest}");
    world.shell(&line).ok();
}

fn files_of_other_packages(world: &World, package: &str) -> Texts {
    let mut files = world.texts(".");
    files.retain(|path, _| world.owner(path).is_some_and(|owner| owner != package));
    files
}
