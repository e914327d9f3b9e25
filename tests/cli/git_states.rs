//! `--staged`, `--rev`, `--since` and the hook, in every shape of repository.

use crate::support::*;

/// Makes the index and the working tree disagree both ways, in the folder `at`.
fn tells_index_from_tree(world: &World, at: &str) {
    let check = |arguments: &str| world.json(&format!("-C {at} check --offline {arguments}"));
    check("--staged").ok();
    check("--rev HEAD").ok();
    world.sh(&format!("cd {at} && echo x >> {VALUES}")).ok();
    check("").exits(1);
    check("--staged").ok();
    world
        .sh(&format!(
            "cd {at} && git add {VALUES} && git restore --source HEAD {VALUES}"
        ))
        .ok();
    check("").ok();
    assert_eq!(
        check("--staged").exits(1).findings(),
        [format!("modified {VALUES}")]
    );
    world
        .sh(&format!(
            "cd {at} && git commit -qm bad && touch charts/app/later && git add -N charts/app/later"
        ))
        .ok();
    assert_eq!(check("--staged").exits(1).findings().len(), 1);
    check("--rev HEAD").exits(1);
    check("--rev HEAD~").ok();
}

#[test]
fn every_repository_format() {
    // Git before 2.45 has no reftable.
    let has_reftable = Sandbox::bare().sh("git init -q --ref-format=reftable").code == 0;
    for init in [
        "",
        "--object-format=sha256",
        "&& git config core.splitIndex true",
        "&& git config feature.manyFiles true",
    ]
    .into_iter()
    .chain(has_reftable.then_some("--ref-format=reftable"))
    {
        let world = World::of(Sandbox::bare(), &app("1.0.0"));
        world
            .sh(&format!("git init -q {init} && chartpatch update"))
            .ok();
        world.record("p", VALUES, "info", "debug");
        world.forget_cache();
        world
            .run("check --staged")
            .exits(2)
            .says("git's index has no chartpatch.yaml");
        world
            .sh("git add -A && chartpatch check --staged --offline")
            .ok();
        world.commit();
        tells_index_from_tree(&world, ".");
    }
}

#[test]
fn worktrees_and_shallow_and_partial_clones() {
    let world = World::patched();
    world.sh("git config uploadpack.allowFilter true && git worktree add -q ../linked && git clone -q --depth 1 file://$PWD ../shallow && git clone -q --filter=blob:none file://$PWD ../partial").ok();
    world.run("-C ../partial check --rev HEAD~").ok();
    world.forget_cache();
    world
        .run("-C ../shallow check --since HEAD~")
        .exits(2)
        .says("shallow")
        .says("--unshallow");
    ["../linked", "../shallow", "../partial"]
        .iter()
        .for_each(|at| tells_index_from_tree(&world, at));
}

#[test]
fn sparse_checkouts() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let world = World::patched();
        world
            .sh(&format!("git sparse-checkout set --cone {index} patches"))
            .ok();
        assert!(!world.exists("charts"));
        world
            .sh("chartpatch check --staged --strict && chartpatch check --strict")
            .ok();
        world.edit("patches/2-spread.diff", "node", "rack");
        world
            .sh("git add patches && chartpatch check --staged")
            .exits(1)
            .says(VALUES);
    }
}

#[test]
fn a_local_source_is_read_from_the_same_state() {
    let sandbox = Sandbox::in_git();
    sandbox.write("up.tgz", tgz("top/", &app("1.0.0")));
    sandbox.write(
        "pkg/chartpatch.yaml",
        "charts: [{name: app, archive: ../up.tgz}]",
    );
    sandbox.run("update").ok();
    sandbox.commit();
    sandbox.write("up.tgz", tgz("top/", &app("6.6.6")));
    sandbox.run("check --staged").ok();
    sandbox
        .run("check --since HEAD")
        .exits(1)
        .says("upstream-changed");
}

#[test]
fn the_hook_judges_what_is_being_committed() {
    let world = World::patched();
    world.sh("git config core.hooksPath ../hooks && chartpatch hook install && chartpatch hook install && git config core.hooksPath $PWD/../hooks && git worktree add -q ../linked").ok().says("already runs");
    world.forget_cache();
    for at in [".", "../linked"] {
        let git = |script: &str| world.sh(&format!("cd {at} && {script}"));
        git(&format!(
            "echo x >> {VALUES} && touch other && git add other && git commit -qm fine"
        ))
        .ok();
        git("git commit -qam all").exits(1).says(VALUES);
        git("cd charts && git commit -qm one app/values.yaml")
            .exits(1)
            .says(VALUES);
        git(&format!(
            "git add {VALUES} && echo y > other && git commit -qm only other"
        ))
        .ok();
        git("git commit -qm staged").exits(1);
        git("git reset -q --hard && git rm -qr . && git commit -qm 'no packages'").ok();
    }
}

#[test]
fn another_hook_is_never_overwritten() {
    let world = World::new();
    world.write(".git/hooks/pre-commit", "#!/bin/sh\nmake lint\n");
    world
        .run("hook install")
        .exits(1)
        .says("add this line to it: `chartpatch check --staged --offline");
    assert_eq!(
        world.read(".git/hooks/pre-commit"),
        "#!/bin/sh\nmake lint\n"
    );
    Sandbox::bare()
        .run("hook install")
        .exits(2)
        .says("needs a git repository");
}

#[test]
fn since_narrows_to_what_changed_on_this_branch() {
    let world = World::new();
    world
        .sh("for p in a b c; do mkdir $p; cp chartpatch.yaml $p; done; rm chartpatch.yaml; chartpatch update")
        .ok();
    world.commit();
    world.sh("git branch topic && touch a/on-main && git add -A && git commit -qm main && git checkout -q topic").ok();
    world.run("check --since main").ok().says("0 packages");
    world
        .sh("echo x >> b/charts/app/values.yaml && git commit -qam topic && touch c/charts/app/untracked")
        .ok();
    let paths = |arguments: &str| {
        world.json(arguments).exits(1).json()["packages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|package| package["path"].as_str().unwrap().to_owned())
            .collect::<String>()
    };
    assert_eq!(
        [
            paths("check --since main"),
            paths("check --since main --staged"),
            paths("check --since main --rev HEAD")
        ],
        ["bc", "b", "b"]
    );
    world.sh("git clone -q --depth 1 --no-single-branch file://$PWD ../shallow && chartpatch -C ../shallow check --since origin/main").exits(2).says("too shallow");
    world
        .run("check --since nope")
        .exits(2)
        .says("names no commit");
}

#[test]
fn a_patch_that_was_left_unstaged_is_named() {
    let world = World::vendored();
    world.commit();
    world.record("z", VALUES, "level: info", "level: debug");
    world
        .sh("git add -u && chartpatch check --staged")
        .exits(1)
        .says("run `git add patches/z.diff`");
    world.commit();
    world.edit(VALUES, "level: debug", "level: trace");
    world
        .sh("chartpatch patch refresh && git add charts chartpatch.lock && chartpatch check --staged")
        .exits(1)
        .says("run `git add patches/z.diff`");
    world
        .sh("git add patches/z.diff && chartpatch check --staged")
        .ok();
}
