//! No command without `--force` destroys bytes that exist nowhere else.

use crate::support::*;

/// The content of `path` in the folder of saved copies that `run`, in JSON, names.
#[track_caller]
pub(crate) fn saved(world: &World, run: &Run, path: &str) -> String {
    let package = run.package();
    let folder = package["saved"]["folder"].as_str();
    let folder = folder.unwrap_or_else(|| panic!("nothing was saved:\n{}", run.out));
    world.read(&format!("{folder}/{path}"))
}

#[test]
fn a_cleaned_patch_leaves_a_hand_edit() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "only-here");
    world.sh("git clean -qfd").ok();
    world.run("check").exits(1).says("edited by hand");
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    world.run_untouched("upgrade").exits(1).says("hand-edit");
    let refusal = world.run_untouched("update").exits(1).says("hand-edit");
    world.sh(&refusal.hinted("chartpatch patch new")).ok();
    world.run("check --strict").ok();
    assert!(world.read(VALUES).contains("only-here"));
}

#[test]
fn a_commit_that_missed_its_patch_has_a_hand_edit_in_a_clone() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "only-here");
    world.sh("git commit -qam edit").ok();
    world.sh("git clone -q . ../clone").ok();
    world
        .run("-C ../clone update")
        .exits(1)
        .says("edited by hand");
    assert!(
        world
            .read(&format!("../clone/{VALUES}"))
            .contains("only-here")
    );
}

#[test]
fn rewriting_the_lock_does_not_forget_that_a_patch_was_lost() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "only-here");
    world.sh("git clean -qfd").ok();
    world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
    world.run(&format!("patch new other {DEPLOYMENT}")).ok();
    world.run_untouched("update").exits(1).says("hand-edit");
}

#[test]
fn a_patch_that_git_has_may_go() {
    let world = World::patched();
    world.sh("git rm -q patches/2-spread.diff").ok();
    world.commit();
    world.commit();
    world.run("update").ok().omits("saved");
    world.run("check --strict").ok();
}

#[test]
fn an_edited_or_renamed_patch_is_simply_applied() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "first");
    world.edit("patches/mine.diff", "first", "second");
    world.run("update").ok().omits("saved");
    world.sh("mv patches/mine.diff patches/renamed.diff").ok();
    world.run("update").ok().omits("saved");
    assert!(world.read(VALUES).contains("second"));
}

#[test]
fn going_back_to_a_committed_patch_saves_what_the_newer_one_gave() {
    for command in ["update", "patch new other"] {
        let world = World::patched();
        world.edit(VALUES, "info", "only-here");
        world.run("patch refresh spread").ok();
        world.sh("git checkout patches").ok();
        if command != "update" {
            world.edit(DEPLOYMENT, "Recreate", "RollingUpdate");
        }
        let run = world.json(command).ok();
        assert!(saved(&world, &run, VALUES).contains("only-here"));
    }
}

#[test]
fn drop_saves_a_patch_that_is_not_committed() {
    let world = World::patched();
    world.record("mine", DEPLOYMENT, "Recreate", "only-here");
    let patch = world.read("patches/3-mine.diff");
    world
        .run("patch drop mine")
        .ok()
        .says("saved a copy of patches/3-mine.diff in .git/chartpatch/saved/1");
    assert_eq!(
        world.read(".git/chartpatch/saved/1/patches/3-mine.diff"),
        patch
    );
    world.run("patch drop spread").ok().omits("saved");
}

#[test]
fn outside_git_the_copies_are_with_our_state() {
    let world = World::of(Sandbox::bare(), &app("1.0.0"));
    world.run("update").ok();
    world.record("mine", VALUES, "info", "only-here");
    world.sh("rm patches/mine.diff").ok();
    let run = world.json("update").ok();
    assert_eq!(run.package()["saved"]["folder"], ".chartpatch/saved/1");
    assert!(saved(&world, &run, VALUES).contains("only-here"));
    world.run("check --strict").ok();
    world
        .run("upgrade --abort")
        .exits(2)
        .says("no upgrade is waiting");
}

#[test]
fn nothing_is_written_if_the_copy_cannot_be_saved() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "only-here");
    world.write(".git/chartpatch/saved", "a file, where the folder belongs");
    world
        .run_untouched("patch drop mine")
        .exits(2)
        .says("cannot save a copy");
}

#[test]
fn an_absorbed_patch_that_is_not_committed_is_saved() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "debug");
    let new = app("2.0.0").replacing("values.yaml", "info", "debug");
    world.server.publish("app", "2.0.0", &new);
    world.run_untouched("upgrade --dry-run").ok().omits("saved");
    let run = world.json("upgrade").ok();
    assert!(saved(&world, &run, "patches/mine.diff").contains("Why mine"));
}

#[test]
fn an_uncommitted_version_is_saved_when_git_brings_any_other() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "first");
    for (old, new) in [("first", "second"), ("second", "only-here")] {
        world.commit();
        world.edit(VALUES, old, new);
        world.run("patch refresh").ok();
    }
    world.sh("git restore --source HEAD~ patches").ok();
    let run = world.json("update").ok();
    assert!(saved(&world, &run, VALUES).contains("only-here"));
}

#[test]
fn copies_outlast_a_linked_working_tree() {
    let world = World::vendored();
    let script = format!(
        "git worktree add -q ../linked
         cd ../linked
         sed -i.bak s/info/only-here/ {VALUES}
         rm {VALUES}.bak
         chartpatch patch new mine
         chartpatch patch drop mine"
    );
    world.sh(&script).ok().says("saved a copy");
    world.sh("git worktree remove ../linked").ok();
    let copy = world.read(".git/chartpatch/saved/1/patches/mine.diff");
    assert!(copy.contains("only-here"));
}

#[test]
fn a_refresh_that_takes_lines_out_of_an_uncommitted_patch_saves_it() {
    let world = World::vendored();
    world.record("mine", VALUES, "info", "only-here");
    world.sh("git reset -q --hard").ok();
    world.edit(VALUES, "stable", "other");
    let run = world.json("patch refresh").ok();
    assert!(saved(&world, &run, "patches/mine.diff").contains("only-here"));
}
