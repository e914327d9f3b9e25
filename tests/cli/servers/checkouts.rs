//! The user's own checkout, cache and hooks.

use super::pointer_to;
use crate::support::*;

/// Puts a pointer in place of `file`, and gives what that was.
fn leave_pointer(world: &World, file: &str) -> Vec<u8> {
    let content = std::fs::read(world.path(file)).unwrap();
    world.write(file, pointer_to(&content));
    content
}

#[test]
fn an_lfs_pointer_is_judged_by_its_hash() {
    let world = World::patched();
    leave_pointer(&world, VALUES);
    leave_pointer(&world, DEPLOYMENT);
    world.run("check").exits(1);
    world.write(".gitattributes", "charts/** filter=lfs -text\n");
    world.commit();
    for mode in ["", "--fresh", "--staged", "--rev HEAD"] {
        world.run(&format!("check --strict {mode}")).ok();
    }
    world.run_untouched("update").ok();

    world.forget_cache();
    let run = world.json("check --offline").exits(2);
    assert_eq!(run.findings(), [format!("unverified {VALUES}")]);

    world.write(DEPLOYMENT, pointer_to(b"evil"));
    let run = world.json("check").exits(1);
    assert_eq!(run.findings(), [format!("modified {DEPLOYMENT}")]);
    world.run_untouched("patch new evil").exits(2);
}

#[test]
fn an_archive_in_lfs_is_checked_once_it_is_fetched() {
    let world = World::new();
    world.write("chartpatch.yaml", world.manifest("    packed: true\n"));
    world.run("update").ok();
    world.write(".gitattributes", "*.tgz filter=lfs -text\n");
    let archive = leave_pointer(&world, "charts/app-1.0.0.tgz");
    world.commit();
    let run = world.run("check").exits(2);
    run.says("unverified").says("git lfs pull");

    let hash = sha256(&archive);
    let object = format!(".git/lfs/objects/{}/{}/{hash}", &hash[..2], &hash[2..4]);
    world.write(&object, archive);
    world.run("check --staged --offline --strict").ok();
}

#[test]
fn both_ways_round_a_charts_own_attributes_work() {
    let files = app("1.0.0")
        .with(".gitattributes", "* text=auto\n")
        .with("notes.txt", "a\r\nb\r\n");
    for is_removed in [true, false] {
        let world = World::of(Sandbox::in_git(), &files);
        world.run("update");
        let run = world.run("check").exits(1);
        let run = run.says("charts/app/.gitattributes outranks");
        if is_removed {
            let manifest = world.manifest("    remove: [.gitattributes]\n");
            world.write("chartpatch.yaml", manifest);
            world.sh(&run.hinted("chartpatch update")).ok();
        } else {
            world.write(".git/info/attributes", run.hinted("/charts") + "\n");
        }
        world.commit();
        world.sh("git clone -q . ../clone").ok();
        world.run("-C ../clone check --strict").ok();
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn the_umask_decides_who_can_read_the_cache() {
    for (umask, mode) in [("002", "664"), ("077", "600")] {
        let world = World::new();
        world
            .sh(&format!("umask {umask} && chartpatch update"))
            .ok();
        let count = |test: &str| {
            let found = world.sh(&format!("find ../cache -type f {test}")).ok();
            found.out.lines().count()
        };
        assert!(count("") > 1);
        assert_eq!(count(&format!("-perm {mode}")), count(""));
    }
}

#[track_caller]
fn assert_hook_runs(world: &World) {
    world.sh("git commit -q --allow-empty -m clean").ok();
    world.edit(VALUES, "info", "debug");
    world.sh("git commit -qam edit").exits(1).says("modified");
    world.sh("git checkout -q .").ok();
}

#[test]
fn a_hook_finds_a_program_that_is_not_on_the_path() {
    let mut world = World::vendored();
    world.run("hook install").ok();
    let plugin = format!("../my plugins/chartpatch{}", std::env::consts::EXE_SUFFIX);
    world.sh("mkdir '../my plugins'").ok();
    world
        .command("cp")
        .args([BINARY, &plugin])
        .status()
        .unwrap();
    let folders = std::env::split_paths(&world.env["PATH"]);
    let program = format!("chartpatch{}", std::env::consts::EXE_SUFFIX);
    let others = folders.filter(|folder| !folder.join(&program).exists());
    let path = std::env::join_paths(others).unwrap();
    world.set("PATH", path.to_str().unwrap());

    world.sh(&format!("'{plugin}' hook install")).ok();
    assert_hook_runs(&world);

    world.write(".git/hooks/pre-commit", "#!/bin/sh\n");
    let run = world.sh(&format!("'{plugin}' hook install")).exits(1);
    let hook = format!("#!/bin/sh\n{}\n", run.hinted("PATH="));
    world.write(".git/hooks/pre-commit", hook);
    assert_hook_runs(&world);

    let check = "chartpatch check --staged";
    world.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{check}\n"));
    let run = world.sh(&format!("'{plugin}' hook install")).exits(1);
    let hook = format!("#!/bin/sh\n{}\n{check}\n", run.hinted("PATH="));
    world.write(".git/hooks/pre-commit", hook);
    world.sh(&format!("'{plugin}' hook install")).ok();
    assert_hook_runs(&world);
}

#[test]
fn a_line_that_the_user_added_to_the_hook_stays() {
    let world = World::vendored();
    world.run("hook install").ok();
    let hook = ".git/hooks/pre-commit";
    world.edit(hook, "exec ", "PATH=\"$PATH\":/opt/bin\nexec ");
    world.run("hook install").ok();
    assert!(world.read(hook).contains("/opt/bin"));
}

#[test]
fn a_local_source_in_lfs_that_is_not_fetched_is_unverified() {
    let world = World::new();
    world.write("app.tgz", tgz("app/", &app("1.0.0")));
    world.write("chartpatch.yaml", "charts: [{name: app, archive: app.tgz}]");
    world.run("update").ok();
    world.write(".gitattributes", "*.tgz filter=lfs -text\n");
    leave_pointer(&world, "app.tgz");
    let run = world.run("check").exits(2);
    run.says("unverified").says("git lfs pull");
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn a_hook_that_is_not_executable_is_made_to_run() {
    let world = World::vendored();
    let own = "#!/bin/sh\nchartpatch check --staged\n";
    world.write(".git/hooks/pre-commit", own);
    world.run("hook install").ok().omits("already");
    assert_eq!(world.read(".git/hooks/pre-commit"), own);
    assert_hook_runs(&world);
    world.run("hook install").ok().says("already");
}
