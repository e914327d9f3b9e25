//! A stopped upgrade, and what ordinary git does to it.

use crate::lost_work::saved;
use crate::support::*;

const ADDED: &str = "charts/app/added.yaml";
const SERVICE: &str = "charts/app/templates/service.yaml";

/// Two committed patches that both collide with 2.0.0, which also adds a file.
fn colliding() -> World {
    let world = World::vendored();
    world.record("1-tag", VALUES, "tag: stable", "tag: ours");
    world.record("2-roll", DEPLOYMENT, "Recreate", "Ours");
    world.commit();
    let new = app("2.0.0")
        .replacing("values.yaml", "tag: stable", "tag: theirs")
        .replacing("templates/deployment.yaml", "Recreate", "Theirs")
        .with("added.yaml", "new: upstream\n");
    world.server.publish("app", "2.0.0", &new);
    world
}

fn stopped() -> World {
    let world = colliding();
    world.run("upgrade").exits(1);
    world
}

/// Resolves the conflict in `path` by keeping the patch's side.
fn keep_ours(world: &World, path: &str) {
    let text = world.read(path);
    let (before, rest) = text.split_once("<<<<<<<").unwrap();
    let (_, rest) = rest.split_once('\n').unwrap();
    let (ours, rest) = rest.split_once("|||||||").unwrap();
    let (_, rest) = rest.split_once(">>>>>>>").unwrap();
    let (_, after) = rest.split_once('\n').unwrap();
    world.write(path, format!("{before}{ours}{after}"));
}

fn finish(world: &World) {
    keep_ours(world, VALUES);
    world.run("upgrade --continue").exits(1);
    keep_ours(world, DEPLOYMENT);
    world.run("upgrade --continue").ok();
    world.run("check --strict").ok();
}

#[test]
fn after_a_reset_an_edit_is_an_ordinary_one_and_abort_leaves_it() {
    let world = stopped();
    world.sh("git reset -q --hard").ok();
    world.edit(VALUES, "info", "only-here");
    world
        .run("check")
        .exits(1)
        .says("edited by hand")
        .omits("upgrade-unfinished");
    world
        .run_untouched("upgrade --continue")
        .exits(1)
        .says("are gone");
    world.run("upgrade --abort").ok();
    assert!(world.read(VALUES).contains("only-here"));
    assert!(!world.exists(ADDED));
    assert_eq!(
        world.json("check").exits(1).findings(),
        [format!("modified {VALUES}")]
    );
}

#[test]
fn after_a_reset_update_tidies_up_and_the_upgrade_can_start_again() {
    let world = stopped();
    world.sh("git reset -q --hard").ok();
    let report = world.run("check").exits(1).omits("by hand");
    world.sh(&report.hinted("chartpatch update")).ok();
    world.run("check --strict").ok();
    world.run("upgrade").exits(1).says("stopped at a conflict");
    finish(&world);
}

#[test]
fn a_stash_sets_the_upgrade_aside_and_brings_it_back() {
    let world = stopped();
    world.sh("git stash -qu").ok();
    world.run("check --strict").ok();
    world.sh("git stash pop -q").ok();
    world.run("check").exits(1).says("upgrade-unfinished");
    finish(&world);
}

#[test]
fn the_upgrade_goes_on_in_a_new_branch() {
    let world = stopped();
    world.sh("git checkout -qb upgrade").ok();
    world.run("check").exits(1).says("upgrade-unfinished");
    world
        .run_untouched("patch new x")
        .exits(1)
        .says("upgrade-unfinished");
    finish(&world);
}

#[test]
fn our_markers_are_never_recorded_even_with_no_state() {
    let world = stopped();
    world.sh("git clean -qfdx").ok();
    for command in ["patch new x", "patch new x --force", "patch refresh"] {
        world
            .run_untouched(command)
            .exits(1)
            .says("conflict markers");
    }
    let report = world.run("check").exits(1).says("conflict markers");
    world.sh(&report.hinted("chartpatch update --force")).ok();
    world.run("check --strict").ok();
}

#[test]
fn with_no_state_the_first_hint_does_not_record_the_new_release_as_a_patch() {
    let world = colliding();
    let before = world.files("charts/app");
    world.run("upgrade").exits(1);
    world.sh("git clean -qfdx").ok();
    let report = world.run("check").exits(1).says("charts/app/Chart.yaml");
    world.sh(&report.hinted("chartpatch ")).ok();
    assert_eq!(world.files("charts/app"), before);
}

#[test]
fn files_that_git_clean_took_are_not_recorded_as_deleted() {
    let world = stopped();
    world.sh("git clean -qfd").ok();
    assert!(!world.exists(ADDED));
    finish(&world);
    assert_eq!(world.read(ADDED), "new: upstream\n");
}

#[test]
fn abort_saves_the_work_on_this_conflict_and_on_earlier_ones() {
    let world = stopped();
    keep_ours(&world, VALUES);
    world.edit(VALUES, "info", "first");
    world.write("charts/app/mine.yaml", "added: by hand\n");
    world.run("upgrade --continue").exits(1);
    world.edit(DEPLOYMENT, "Ours", "second");
    let run = world.json("upgrade --abort").ok();
    assert!(saved(&world, &run, VALUES).contains("first"));
    assert!(saved(&world, &run, DEPLOYMENT).contains("second"));
    assert_eq!(
        saved(&world, &run, "charts/app/mine.yaml"),
        "added: by hand\n"
    );
    world.sh("git status --porcelain").ok().omits("charts");
}

#[test]
fn abort_saves_nothing_if_the_user_did_nothing() {
    stopped().run("upgrade --abort").ok().omits("saved");
}

#[test]
fn a_new_upgrade_saves_the_resolutions_of_one_that_was_reset() {
    let world = stopped();
    keep_ours(&world, VALUES);
    world.edit(VALUES, "info", "first");
    world.run("upgrade --continue").exits(1);
    world.sh("git reset -q --hard").ok();
    let run = world.json("upgrade").exits(1);
    assert!(saved(&world, &run, VALUES).contains("first"));
}

#[test]
fn abort_leaves_what_a_pull_brought() {
    for is_popped in [false, true] {
        let world = stopped();
        world.sh("git stash -qu").ok();
        world.record("port", SERVICE, "kind: Service", "kind: Pulled");
        world.commit();
        if is_popped {
            world.sh("git stash pop -q").ok();
        }
        world.run("upgrade --abort").ok();
        world.sh("git diff --exit-code").ok();
        world.run("check --strict").ok();
    }
}

#[test]
fn the_same_upgrade_from_a_teammate_ends_ours() {
    let world = colliding();
    world.sh("git checkout -qb theirs").ok();
    world.run("upgrade").exits(1);
    finish(&world);
    world.commit();
    world.sh("git checkout -q main").ok();
    world.run("upgrade").exits(1);
    world.sh("git stash -qu").ok();
    world.sh("git merge -q theirs").ok();
    world.run("check --strict").ok();
    world.run("upgrade --abort").ok();
    world.sh("git diff --exit-code").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_committed_resolution_can_be_continued_and_is_never_reverted() {
    for command in ["--continue", "--abort"] {
        let world = stopped();
        keep_ours(&world, VALUES);
        world.commit();
        let run = world.run(&format!("upgrade {command}"));
        if command == "--abort" {
            run.ok().says("not restored");
            world.sh("git diff --exit-code").ok();
        } else {
            run.exits(1).says("2-roll.diff is in conflict");
        }
    }
}

#[test]
fn abort_leaves_what_a_revert_brought() {
    let world = colliding();
    world.record("3-restart", DEPLOYMENT, "Always", "Uncommitted");
    world.run("upgrade").exits(1);
    world.commit();
    world.sh("git revert --no-edit HEAD").ok();
    // This brings the conflict back, so that there is an upgrade to take back.
    world
        .sh(&format!("git show HEAD~:{VALUES} > {VALUES}"))
        .ok();
    let run = world.run("upgrade --abort --format json").ok();
    assert!(saved(&world, &run, DEPLOYMENT).contains("Uncommitted"));
    world.sh("git diff --exit-code HEAD").ok();
    world.run("check --strict").ok();
}

#[test]
fn abort_restores_an_uncommitted_patch_after_a_pull_of_a_change_and_its_revert() {
    let world = colliding();
    world.sh("git checkout -qb theirs").ok();
    world.record("port", SERVICE, "kind: Service", "kind: Pulled");
    world.commit();
    world.sh("git revert --no-edit HEAD").ok();
    world.sh("git checkout -q main").ok();
    world.record("3-port", SERVICE, "kind: Service", "kind: Uncommitted");
    let before = world.files("charts/app");
    world.run("upgrade").exits(1);
    world.sh("git merge -q theirs").ok();
    world.run("upgrade --abort").ok();
    assert_eq!(world.files("charts/app"), before);
    world.run("check --strict").ok();
}

#[test]
fn abort_leaves_the_files_of_an_older_commit_only_if_git_put_them_there() {
    for (git, is_patched) in [
        ("git switch -qc old HEAD~", false),
        ("git reset -q --keep HEAD~", false),
        ("git reset -q --soft HEAD~", true),
        ("git reset -q HEAD~", true),
        ("git reset -q HEAD~; git commit -qm c --allow-empty", true),
    ] {
        let world = colliding();
        world.write("charts/app/ours.yaml", "added: by a patch\n");
        world.record("0-port", SERVICE, "kind: Service", "kind: Ours");
        world.write("charts/app/waiting.yaml", "added: by a later patch\n");
        world.run("patch new 3-add").ok();
        world.commit();
        world.run("upgrade").exits(1);
        world.sh(git).ok();
        world.run("upgrade --abort").ok().omits("conflict itself");
        assert_eq!(world.read(SERVICE).contains("Ours"), is_patched, "{git}");
        assert_eq!(world.exists("charts/app/ours.yaml"), is_patched, "{git}");
        world.run("check --strict").ok();
    }
}

#[test]
fn abort_leaves_what_an_unfinished_merge_brought() {
    for merge in [
        "merge --no-ff --no-commit",
        "merge --squash",
        "cherry-pick -n",
    ] {
        let world = colliding();
        world.write("charts/app/ours.yaml", "added: by a patch\n");
        world.run("patch new 0-add").ok();
        world.commit();
        world.sh("git checkout -qb theirs").ok();
        world.run("patch drop 0-add").ok();
        world.record("3-port", SERVICE, "kind: Service", "kind: Pulled");
        world.commit();
        let theirs = world.files("charts/app");
        world.sh("git checkout -q main").ok();
        world.run("upgrade").exits(1);
        world.sh(&format!("git {merge} theirs")).ok();
        let run = world.run("upgrade --abort").ok();
        run.says("not restored").omits("conflict itself");
        assert_eq!(world.files("charts/app"), theirs, "{merge}");
        world.run("check --strict").ok();
    }
}

#[test]
fn abort_does_not_bring_back_a_waiting_patchs_file_that_a_merge_removes() {
    let world = colliding();
    world.write("charts/app/waiting.yaml", "added: by a later patch\n");
    world.run("patch new 3-add").ok();
    world.commit();
    world.sh("git checkout -qb theirs").ok();
    world.run("patch drop 3-add").ok();
    world.commit();
    world.sh("git checkout -q main").ok();
    world.run("upgrade").exits(1);
    world.sh("git merge -q --no-ff --no-commit theirs").ok();
    world.run("upgrade --abort").ok();
    world.run("check --strict").ok();
}

#[test]
fn an_edit_during_an_unrelated_merge_is_not_taken_for_gits_work() {
    let world = colliding();
    world.sh("git checkout -qb theirs; touch notes").ok();
    world.commit();
    world.sh("git checkout -q main").ok();
    world.record("0-port", SERVICE, "kind: Service", "kind: Ours");
    world.commit();
    world.run("upgrade").exits(1);
    world.sh("git merge -q --no-commit theirs").ok();
    world.edit(SERVICE, "Ours", "Edited");
    let refusal = world.run_untouched("upgrade --abort").exits(1);
    refusal.says("has been edited since");
}

#[test]
fn abort_does_not_take_a_reworded_commit_for_a_new_one() {
    let world = colliding();
    world.record("3-restart", DEPLOYMENT, "Always", "Uncommitted");
    let before = world.files("charts/app");
    world.sh("git commit -q --amend -m first").ok();
    world.run("upgrade").exits(1);
    world.sh("git commit -q --amend -m second").ok();
    world.sh(&format!("git checkout -- {DEPLOYMENT}")).ok();
    let refusal = world.run_untouched("upgrade --abort").exits(1);
    world.sh(&refusal.hinted("chartpatch ")).ok();
    assert_eq!(world.files("charts/app"), before);
}

#[test]
fn abort_says_what_is_next_if_the_conflict_was_committed() {
    let world = stopped();
    world.commit();
    world.run("upgrade --abort").ok().says("conflict itself");
    let report = world.run("check").exits(1);
    world.sh(&report.hinted("chartpatch ")).ok();
    world.run("check --strict").ok();
}

#[test]
fn a_patch_that_is_pulled_during_the_stop_is_carried_by_a_new_upgrade() {
    let world = colliding();
    world.sh("git checkout -qb theirs").ok();
    world.record("3-port", SERVICE, "kind: Service", "kind: Pulled");
    world.commit();
    world.sh("git checkout -q main").ok();
    world.run("upgrade").exits(1);
    world.sh("git merge -q theirs").ok();
    let refusal = world.run_untouched("upgrade --continue").exits(1);
    let refusal = refusal.says("patches/3-port.diff: this file is new");
    world.sh(&refusal.hinted("chartpatch ")).ok();
    world.run("upgrade").exits(1);
    finish(&world);
    assert!(world.read(SERVICE).contains("Pulled"));
}

#[test]
fn a_stopped_upgrade_does_not_block_a_commit() {
    let world = stopped();
    world.run("check --staged --strict").ok();
    world.sh("git add charts").ok();
    world
        .run("check --staged")
        .exits(1)
        .says("conflict markers");
}

#[test]
fn two_files_that_upstream_deleted_are_given_up_in_turn() {
    let world = World::vendoring(&app("1.0.0").with("a", "a\n").with("b", "b\n"));
    world.record("1-a", "charts/app/a", "a", "ours");
    world.record("2-b", "charts/app/b", "b", "ours");
    world.commit();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    let first = world.run("upgrade").exits(1);
    world.write("charts/app/a", "only-here\n");
    let choice = first.hinted("chartpatch upgrade --continue --use-upstream");
    let second = world.sh(&format!("{choice} --format json")).exits(1);
    assert_eq!(saved(&world, &second, "charts/app/a"), "only-here\n");
    world
        .run("upgrade --continue --use-upstream charts/app/b")
        .ok();
    assert_eq!(world.files("charts/app"), app("2.0.0"));
    world.run("check --strict").ok();
}

#[test]
fn the_state_may_be_larger_than_one_tree_may() {
    let crds = |tag: &str| format!("tag: {tag}\n{}", "# A long description.\n".repeat(5000));
    let mut world = World::vendoring(&app("1.0.0").with("crds.yaml", crds("old")));
    // Room for the file once, and not for its four versions.
    world.set("CHARTPATCH_LIMITS", "unpacked=200K");
    world.record("tag", "charts/app/crds.yaml", "old", "ours");
    world.server.publish(
        "app",
        "2.0.0",
        &app("2.0.0").with("crds.yaml", crds("theirs")),
    );
    world.run("upgrade").exits(1);
    keep_ours(&world, "charts/app/crds.yaml");
    world.run("upgrade --continue").ok();
    assert_eq!(world.read("charts/app/crds.yaml"), crds("ours"));
}

#[test]
fn a_later_edit_that_matches_the_upgrade_does_not_bring_it_back() {
    let world = stopped();
    world.sh("git reset -q --hard\ngit clean -qfd").ok();
    world.edit("charts/app/Chart.yaml", "1.0.0", "2.0.0");
    world.run("upgrade --continue").exits(1).says("are gone");
    world.run("patch new version").ok();
}

#[test]
fn a_file_that_git_took_back_to_the_old_release_is_upgraded_again() {
    let world = stopped();
    world.sh(&format!("git checkout -- {DEPLOYMENT}")).ok();
    world.edit(VALUES, "tag: ours", "tag: both");
    finish(&world);
    assert!(!world.read("patches/1-tag.diff").contains("deployment"));
}

#[test]
fn a_checked_out_file_is_upgraded_again_even_if_its_patch_is_not_committed() {
    let world = colliding();
    world.record("3-restart", DEPLOYMENT, "Always", "Uncommitted");
    world.run("upgrade").exits(1);
    world.sh(&format!("git checkout -- {DEPLOYMENT}")).ok();
    world.edit(VALUES, "tag: ours", "tag: both");
    finish(&world);
    assert!(!world.read("patches/1-tag.diff").contains("deployment"));
    assert!(world.read(DEPLOYMENT).contains("Uncommitted"));
}

#[test]
fn an_ignored_file_in_the_way_is_named() {
    let world = colliding();
    world.write(ADDED, "mine");
    world.write(".git/info/exclude", "added.yaml");
    world
        .run("upgrade")
        .exits(1)
        .says(ADDED)
        .says("move it away");
    assert_eq!(world.read(ADDED), "mine");
}

#[test]
fn the_hint_chooses_for_every_deleted_file_at_once() {
    let world = World::vendoring(&app("1.0.0").with("a", "a\n").with("b", "b\n"));
    world.write("charts/app/a", "ours\n");
    world.record("both", "charts/app/b", "b", "ours");
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    let all = "--use-upstream charts/app/a --use-upstream charts/app/b";
    world.run("upgrade").exits(1).says(all);
    let refusal = world.run("upgrade --continue --use-patched charts/app/b");
    world.sh(&refusal.exits(1).hinted("chartpatch ")).ok();
    assert_eq!(world.files("charts/app"), app("2.0.0").with("b", "ours\n"));
}

#[test]
fn abort_saves_what_a_patch_did_that_git_has_since_taken_back() {
    let world = colliding();
    world.edit("patches/1-tag.diff", "+  tag: ours", "+  tag: only here");
    world.run("upgrade").exits(1);
    world.sh("git reset -q --hard").ok();
    world.run("upgrade --abort").ok().says("saved a copy");
    let copy = world.read(&format!(".git/chartpatch/saved/1/{VALUES}"));
    assert!(copy.contains("tag: only here"));
}
