//! What the user and the teammate do, and how often.

use super::conflicts;
use super::edits;
use super::fault::Verdict;
use super::history::History;
use super::merges;
use super::oracle;
use super::releases::VERSIONS;
use super::report::Report;
use super::series;
use super::tally::Event;
use super::world::{Person, World, chartpatch_in, choose_weighted};

#[derive(Clone, Copy)]
enum Operation {
    HandEdit,
    DeleteFile,
    EditPatchFile,
    PatchNew,
    PatchRefresh,
    PatchDrop,
    Update,
    Upgrade,
    Resolve,
    Continue,
    Abort,
    Git(GitOperation),
}

#[derive(Clone, Copy)]
enum GitOperation {
    CommitTracked,
    CommitAll,
    Stash,
    StashPop,
    NewBranch,
    SwitchBranch,
    CheckoutFile,
    Reset,
    ResetToParent,
    Clean,
    Pull,
    Merge,
    Rebase,
    CherryPick,
    Revert,
}

/// How often an operation is chosen, relative to the others.
struct Odds {
    operation: Operation,
    usually: u32,
    at_a_stop: u32,
}

const fn odds(operation: Operation, usually: u32, at_a_stop: u32) -> Odds {
    Odds {
        operation,
        usually,
        at_a_stop,
    }
}

const ODDS: [Odds; 26] = [
    odds(Operation::HandEdit, 14, 10),
    odds(Operation::DeleteFile, 2, 1),
    odds(Operation::EditPatchFile, 3, 2),
    odds(Operation::PatchNew, 12, 3),
    odds(Operation::PatchRefresh, 6, 1),
    odds(Operation::PatchDrop, 3, 1),
    odds(Operation::Update, 7, 2),
    odds(Operation::Upgrade, 26, 2),
    odds(Operation::Resolve, 0, 11),
    odds(Operation::Continue, 1, 4),
    odds(Operation::Abort, 1, 12),
    odds(Operation::Git(GitOperation::CommitTracked), 3, 4),
    odds(Operation::Git(GitOperation::CommitAll), 6, 4),
    odds(Operation::Git(GitOperation::Stash), 2, 7),
    odds(Operation::Git(GitOperation::StashPop), 4, 7),
    odds(Operation::Git(GitOperation::NewBranch), 2, 4),
    odds(Operation::Git(GitOperation::SwitchBranch), 3, 4),
    odds(Operation::Git(GitOperation::CheckoutFile), 2, 4),
    odds(Operation::Git(GitOperation::Reset), 2, 6),
    odds(Operation::Git(GitOperation::ResetToParent), 1, 2),
    odds(Operation::Git(GitOperation::Clean), 2, 3),
    odds(Operation::Git(GitOperation::Pull), 3, 6),
    odds(Operation::Git(GitOperation::Merge), 3, 1),
    odds(Operation::Git(GitOperation::Rebase), 3, 1),
    odds(Operation::Git(GitOperation::CherryPick), 3, 1),
    odds(Operation::Git(GitOperation::Revert), 4, 1),
];

/// Gives each package patches, without which no upgrade would stop. Most seeds share them.
pub(super) fn record_first_patches(world: &mut World) -> Verdict {
    for package in world.setup.packages {
        for _ in 0..world.random.usize(1..=2) {
            edits::edit_by_hand(world, package);
            edits::edit_by_hand(world, package);
            patch_new(world, package)?;
        }
    }
    if world.setup.is_in_git && !world.one_in(4) {
        commit_and_push(world);
    }
    Ok(())
}

pub(super) fn run_one(world: &mut World) -> Verdict {
    let package = choose_package(world);
    let is_at_a_stop = world.has_stopped_upgrade(package);
    let mut possible = Vec::from(ODDS);
    let history = History::open(&world.sandbox.work);
    possible.retain(|odds| is_possible(odds.operation, history.as_ref()));
    let chosen = choose_weighted(&mut world.random, &possible, |odds| {
        if is_at_a_stop {
            odds.at_a_stop
        } else {
            odds.usually
        }
    });
    world.count(Event::Operations);
    if is_at_a_stop && matches!(chosen.operation, Operation::Git(_)) {
        world.count(Event::GitOperationsAtAStop);
    }
    perform(world, package, chosen.operation)?;
    if world.one_in(4) {
        oracle::run(world, "chartpatch check")?;
    }
    Ok(())
}

fn choose_package(world: &mut World) -> &'static str {
    let packages = world.setup.packages;
    if let Some(stopped) = packages.iter().find(|path| world.has_stopped_upgrade(path))
        && !world.one_in(4)
    {
        return stopped;
    }
    world.pick(packages).unwrap()
}

fn is_possible(operation: Operation, history: Option<&History>) -> bool {
    let Operation::Git(operation) = operation else {
        return true;
    };
    let Some(history) = history else {
        return false;
    };
    match operation {
        GitOperation::StashPop => history.has_stash(),
        GitOperation::SwitchBranch => !history.other_branches().is_empty(),
        // The first commit has the package.
        GitOperation::Revert => history.first_parent_depth() >= 2,
        _ => true,
    }
}

fn perform(world: &mut World, package: &str, operation: Operation) -> Verdict {
    match operation {
        Operation::HandEdit => edits::edit_by_hand(world, package),
        Operation::DeleteFile => edits::delete_untouched_file(world, package),
        Operation::EditPatchFile => edits::edit_patch_file(world, package),
        Operation::PatchNew => _ = patch_new(world, package)?,
        Operation::PatchRefresh => patch_refresh(world, package)?,
        Operation::PatchDrop => patch_drop(world, package)?,
        Operation::Update => _ = run_on(world, package, "update")?,
        Operation::Upgrade => upgrade(world, package)?,
        Operation::Resolve => _ = conflicts::resolve_and_continue(world, package)?,
        Operation::Continue => _ = run_on(world, package, "upgrade --continue")?,
        Operation::Abort => _ = run_on(world, package, "upgrade --abort")?,
        Operation::Git(operation) => git(world, operation)?,
    }
    Ok(())
}

/// Runs a command that takes a PATH, in one of the ways to say which package is meant.
fn run_on(world: &mut World, package: &str, arguments: &str) -> Verdict<Report> {
    let line = match world.random.u8(..3) {
        0 => chartpatch_in(package, arguments),
        1 => format!("chartpatch {arguments} {package}"),
        _ => format!("chartpatch {arguments} {package}/chartpatch.yaml"),
    };
    oracle::run(world, &line)
}

/// If it refuses to start over hand edits, the user mostly records them and tries again.
fn upgrade(world: &mut World, package: &str) -> Verdict {
    let mut arguments = String::from("upgrade");
    if !world.one_in(5) {
        arguments += &format!(" --to {}", world.pick(VERSIONS).unwrap());
    }
    let problems = run_on(world, package, &arguments)?.problems();
    let met_hand_edits = problems.iter().any(|problem| problem.code == "hand-edit");
    if met_hand_edits && !world.one_in(4) && patch_new(world, package)?.succeeded {
        run_on(world, package, &arguments)?;
    }
    Ok(())
}

fn patch_new(world: &mut World, package: &str) -> Verdict<Report> {
    // A name that sorts before the others makes the manifest list the patches.
    let letter = if world.one_in(8) { 'a' } else { 'p' };
    let arguments = format!("patch new {letter}{}", world.unique_number());
    oracle::run(world, &chartpatch_in(package, &arguments))
}

fn patch_refresh(world: &mut World, package: &str) -> Verdict {
    let mut arguments = String::from("patch refresh");
    if let Some(patch) = world.pick(series::patches(world, package))
        && world.random.bool()
    {
        arguments += &format!(" {patch}");
    }
    oracle::run(world, &chartpatch_in(package, &arguments))?;
    Ok(())
}

fn patch_drop(world: &mut World, package: &str) -> Verdict {
    if let Some(patch) = world.pick(series::patches(world, package)) {
        let keep = if world.one_in(3) { " --keep" } else { "" };
        let arguments = format!("patch drop {patch}{keep}");
        oracle::run(world, &chartpatch_in(package, &arguments))?;
    }
    Ok(())
}

/// Git may refuse any of these. A conflict of git's own is at times left until the next git
/// command, so that chartpatch meets it too.
fn git(world: &mut World, operation: GitOperation) -> Verdict {
    merges::finish(world)?;
    let history = History::open(&world.sandbox.work).unwrap();
    let number = world.unique_number();
    let line = match operation {
        GitOperation::CommitTracked => format!("git commit -qam c{number}"),
        GitOperation::CommitAll => format!("git add -A && git commit -qm c{number}"),
        GitOperation::Stash if world.one_in(3) => "git stash -q -u".to_owned(),
        GitOperation::Stash => "git stash -q".to_owned(),
        GitOperation::StashPop => "git stash pop -q".to_owned(),
        GitOperation::NewBranch => format!("git checkout -q -b b{number}"),
        GitOperation::SwitchBranch => {
            // There may be none, now that a rebase has ended.
            let branch = world
                .pick(history.other_branches())
                .unwrap_or("main".into());
            format!("git checkout -q {branch}")
        }
        GitOperation::CheckoutFile => {
            let mut paths = history.tracked_paths();
            paths.retain(|path| !path.starts_with("repo/"));
            format!("git checkout -- {}", world.pick(paths).unwrap())
        }
        GitOperation::Reset => "git reset -q --hard".to_owned(),
        GitOperation::ResetToParent => "git reset -q --hard HEAD~1".to_owned(),
        GitOperation::Clean => "git clean -qfd".to_owned(),
        GitOperation::Pull => return pull(world),
        GitOperation::Merge => bring_in(world, Event::Merges, "git merge -q --no-edit")?,
        GitOperation::Rebase => bring_in(world, Event::Rebases, "git rebase -q")?,
        GitOperation::CherryPick => bring_in(world, Event::CherryPicks, "git cherry-pick")?,
        GitOperation::Revert => {
            world.count(Event::Reverts);
            let back = world.random.usize(..2);
            commit_mostly(world);
            format!("git revert --no-edit HEAD~{back}")
        }
    };
    world.shell(&line);
    if !world.one_in(3) {
        merges::finish(world)?;
    }
    Ok(())
}

/// The line with which `command` brings in a teammate's new commit, or another branch.
fn bring_in(world: &mut World, event: Event, command: &str) -> Verdict<String> {
    world.count(event);
    commit_mostly(world);
    let history = History::open(&world.sandbox.work).unwrap();
    if let Some(branch) = world.pick(history.other_branches())
        && world.random.bool()
    {
        return Ok(format!("{command} {branch}"));
    }
    let_teammate_push(world)?;
    Ok(format!("git fetch -q origin && {command} origin/main"))
}

/// Git brings nothing in over changes that are not committed.
fn commit_mostly(world: &mut World) {
    if !world.one_in(8) {
        let number = world.unique_number();
        world.shell(&format!("git add -A && git commit -qm c{number}"));
    }
}

fn let_teammate_push(world: &mut World) -> Verdict {
    if !world.sandbox.exists("../teammate") {
        let clone = "git clone -q --template= ../remote.git ../teammate";
        world.shell(clone).ok();
    }
    world.switch_to(Person::Teammate);
    push_a_change(world)?;
    world.switch_to(Person::User);
    Ok(())
}

fn pull(world: &mut World) -> Verdict {
    let_teammate_push(world)?;
    // Git refuses to pull over changes, such as those of a stopped upgrade.
    let lines = [
        "git pull -q --no-rebase --no-edit origin main",
        "git pull -q --no-rebase --no-edit --autostash origin main",
        "git stash -q && git pull -q --no-rebase --no-edit origin main",
        "git reset -q --hard && git pull -q --no-rebase --no-edit origin main",
    ];
    let line = world.pick(lines).unwrap();
    if world.shell(line).code == 0 {
        world.count(Event::Pulls);
    }
    if !world.one_in(3) {
        merges::finish(world)?;
    }
    Ok(())
}

/// The teammate adds or edits a patch, or upgrades and resolves each conflict.
fn push_a_change(world: &mut World) -> Verdict {
    const MOST_CONFLICTS: usize = 12;
    let package = world.pick(world.setup.packages).unwrap();
    match world.random.u8(..5) {
        0..2 => {
            edits::edit_by_hand(world, package);
            patch_new(world, package)?;
        }
        2 => {
            edits::edit_patch_file(world, package);
            run_on(world, package, "update")?;
        }
        _ => upgrade(world, package)?,
    }
    for package in world.setup.packages {
        for _ in 0..MOST_CONFLICTS {
            if world.has_stopped_upgrade(package) {
                conflicts::resolve_and_continue(world, package)?;
            }
        }
        if world.has_stopped_upgrade(package) {
            oracle::run(world, &chartpatch_in(package, "upgrade --abort --force"))?;
        }
    }
    commit_and_push(world);
    Ok(())
}

/// There is nothing to commit after an upgrade to the locked version.
fn commit_and_push(world: &mut World) {
    let number = world.unique_number();
    world.shell(&format!(
        "git add -A && git commit -qm c{number} && git push -q origin main"
    ));
}
