//! `--staged`, `--rev`, `--since` and the hook, in every shape of repository.

use crate::support::*;

/// Makes the index and the working tree disagree both ways, in the folder `at`.
fn tells_index_from_tree(world: &World, at: &str) {
    let sh = |command: &str| world.sh(&format!("cd {at}\n{command}"));
    let check = |arguments: &str| world.json(&format!("-C {at} check --offline {arguments}"));
    check("--staged").ok();
    check("--rev HEAD").ok();
    sh(&format!("echo x >> {VALUES}")).ok();
    check("").exits(1);
    check("--staged").ok();
    sh(&format!("git add {VALUES}")).ok();
    sh(&format!("git restore --source HEAD {VALUES}")).ok();
    check("").ok();
    assert_eq!(
        check("--staged").exits(1).findings(),
        [format!("modified {VALUES}")]
    );
    sh("git commit -qm bad").ok();
    sh("touch charts/app/later").ok();
    sh("git add -N charts/app/later").ok();
    assert_eq!(check("--staged").exits(1).findings().len(), 1);
    check("--rev HEAD").exits(1);
    check("--rev HEAD~").ok();
}

#[test]
fn every_repository_format() {
    // Git before 2.45 has no reftable.
    let has_reftable = Sandbox::bare().sh("git init -q --ref-format=reftable").code == 0;
    let mut setups = vec![
        "git init -q",
        "git init -q --object-format=sha256",
        "git init -q
         git config core.splitIndex true",
        "git init -q
         git config feature.manyFiles true",
    ];
    if has_reftable {
        setups.push("git init -q --ref-format=reftable");
    }
    for setup in setups {
        let world = World::of(Sandbox::bare(), &app("1.0.0"));
        world.sh(setup).ok();
        world.run("update").ok();
        world.record("p", VALUES, "info", "debug");
        world.forget_cache();
        world
            .run("check --staged")
            .exits(2)
            .says("git's index has no chartpatch.yaml");
        world.sh("git add -A").ok();
        world.run("check --staged --offline").ok();
        world.commit();
        tells_index_from_tree(&world, ".");
    }
}

#[test]
fn worktrees_and_shallow_and_partial_clones() {
    let world = World::patched();
    world.sh("git config uploadpack.allowFilter true").ok();
    world.sh("git worktree add -q ../linked").ok();
    world
        .sh("git clone -q --depth 1 file://$PWD ../shallow")
        .ok();
    world
        .sh("git clone -q --filter=blob:none file://$PWD ../partial")
        .ok();
    world.run("-C ../partial check --rev HEAD~").ok();
    world.forget_cache();
    world
        .run("-C ../shallow check --since HEAD~")
        .exits(2)
        .says("shallow")
        .says("--unshallow");
    for at in ["../linked", "../shallow", "../partial"] {
        tells_index_from_tree(&world, at);
    }
}

#[test]
fn sparse_checkouts() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let world = World::patched();
        world
            .sh(&format!("git sparse-checkout set --cone {index} patches"))
            .ok();
        assert!(!world.exists("charts"));
        world.run("check --staged --strict").ok();
        world.run("check --strict").ok();
        world.edit("patches/2-spread.diff", "node", "rack");
        world.sh("git add patches").ok();
        world.run("check --staged").exits(1).says(VALUES);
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
    world.sh("git config core.hooksPath ../hooks").ok();
    world.run("hook install").ok();
    world.run("hook install").ok().says("already runs");
    world.sh("git config core.hooksPath $PWD/../hooks").ok();
    world.sh("git worktree add -q ../linked").ok();
    world.forget_cache();
    for at in [".", "../linked"] {
        let sh = |command: &str| world.sh(&format!("cd {at}\n{command}"));
        sh(&format!("echo x >> {VALUES}")).ok();
        sh("touch other").ok();
        sh("git add other").ok();
        sh("git commit -qm fine").ok();

        sh("git commit -qam all").exits(1).says(VALUES);
        sh("cd charts\ngit commit -qm one app/values.yaml")
            .exits(1)
            .says(VALUES);

        sh(&format!("git add {VALUES}")).ok();
        sh("echo y > other").ok();
        sh("git commit -qm only other").ok();
        sh("git commit -qm staged").exits(1);

        sh("git reset -q --hard").ok();
        sh("git rm -qr .").ok();
        sh("git commit -qm 'no packages'").ok();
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
    for package in ["a", "b", "c"] {
        world.write(&format!("{package}/chartpatch.yaml"), world.manifest(""));
    }
    world.sh("rm chartpatch.yaml").ok();
    world.run("update").ok();
    world.commit();
    world.sh("git branch topic").ok();
    world.sh("touch a/on-main").ok();
    world.sh("git add -A").ok();
    world.sh("git commit -qm main").ok();
    world.sh("git checkout -q topic").ok();
    world.run("check --since main").ok().says("0 packages");
    world.sh("echo x >> b/charts/app/values.yaml").ok();
    world.sh("git commit -qam topic").ok();
    world.sh("touch c/charts/app/untracked").ok();
    for (arguments, expected) in [
        ("check --since main", &["b", "c"][..]),
        ("check --since main --staged", &["b"]),
        ("check --since main --rev HEAD", &["b"]),
    ] {
        let packages = world.json(arguments).exits(1).packages();
        let paths: Vec<_> = packages.iter().map(|package| &package["path"]).collect();
        assert_eq!(paths, expected, "{arguments}");
    }
    world
        .sh("git clone -q --depth 1 --no-single-branch file://$PWD ../shallow")
        .ok();
    world
        .run("-C ../shallow check --since origin/main")
        .exits(2)
        .says("too shallow");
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
    world.sh("git add -u").ok();
    world
        .run("check --staged")
        .exits(1)
        .says("run `git add patches/z.diff`");
    world.commit();
    world.edit(VALUES, "level: debug", "level: trace");
    world.run("patch refresh").ok();
    world.sh("git add charts chartpatch.lock").ok();
    world
        .run("check --staged")
        .exits(1)
        .says("run `git add patches/z.diff`");
    world.sh("git add patches/z.diff").ok();
    world.run("check --staged").ok();
}
