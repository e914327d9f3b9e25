//! Fails, kills and interrupts each writing command at each system call that changes the disk, with strace.

use std::collections::BTreeMap;

use crate::support::*;

/// Each call that changes a file or folder. `write` stands for creating a file too.
const CALLS: &str = "write,fsync,rename,renameat,renameat2,link,linkat,unlink,unlinkat,mkdir,mkdirat,rmdir,symlink,symlinkat,chmod,fchmodat";

/// A package that is a chart, with two patches, and a new release that is in conflict with one of them.
fn package() -> Sandbox {
    let sandbox = Sandbox::bare();
    let small = |version: &str| app(version).without("templates/deployment.yaml");
    let second = small("2")
        .without("templates/service.yaml")
        .with("crds/new.yaml", "new\n")
        .with_kind("link", 'l', "values.yaml")
        .replacing("values.yaml", "replicas: 1", "replicas: 2");
    for (version, files) in [
        ("1", small("1")),
        ("2", second.clone()),
        ("3", second.replacing("values.yaml", "info", "warn")),
    ] {
        sandbox.write(&format!("../{version}.tgz"), tgz("top/", &files));
    }
    sandbox.write("Chart.yaml", "name: parent\n");
    sandbox.write(
        "chartpatch.yaml",
        "charts: [{name: app, archive: '../{version}.tgz', version: '1'}]\n",
    );
    let script = format!(
        "chartpatch update && sed -i 's/replicas: 1/replicas: 2/' {VALUES} && chartpatch patch new b && sed -i s/info/debug/ {VALUES} && chartpatch patch new a"
    );
    sandbox.sh(&script).ok();
    sandbox
}

fn restore(sandbox: &Sandbox, files: &Files) {
    std::fs::remove_dir_all(&sandbox.work).unwrap();
    sandbox.put(".", files);
}

fn torture(setup: &str, command: &str) {
    let sandbox = package();
    sandbox.sh(setup).ok();
    let old = sandbox.files("");
    let code = sandbox
        .sh(&format!(
            "strace -o ../trace -e trace={CALLS} chartpatch {command} > /dev/null"
        ))
        .code;
    let (new, mut counts) = (sandbox.files(""), BTreeMap::<String, usize>::new());
    sandbox
        .read("../trace")
        .lines()
        .filter_map(|line| line.split_once('('))
        .for_each(|(call, _)| *counts.entry(call.into()).or_default() += 1);
    assert!(
        old != new && counts.values().sum::<usize>() > 10,
        "{command}: {counts:?}"
    );
    // Staging files may outlive a kill, where neither Helm nor git looks.
    let visible = |mut files: Files| {
        files
            .retain(|path, _| !path.starts_with("charts/.chartpatch/") || path.contains("upgrade"));
        files
    };
    let (mut steps, mut caught_halfway) = (0, 0);
    for (call, number) in counts
        .iter()
        .flat_map(|(call, count)| (1..=*count).map(move |number| (call, number)))
    {
        for fault in ["error=ENOSPC", "signal=KILL", "signal=INT"] {
            restore(&sandbox, &old);
            let story = format!("`{command}` with {fault} at {call} number {number}");
            let run = sandbox.sh(&format!("exec strace -o /dev/null -e trace={call} -e inject={call}:{fault}:when={number} chartpatch {command}"));
            let (left, is_whole) = (sandbox.files(""), |files: Files| {
                files == visible(old.clone()) || files == visible(new.clone())
            });
            assert!(
                !run.err.contains("panicked")
                    && left.keys().all(|path| old.contains_key(path)
                        || new.contains_key(path)
                        || path.starts_with("charts/.chartpatch/")),
                "{story}"
            );
            match fault {
                "signal=KILL" if !is_whole(visible(left.clone())) => {
                    caught_halfway += 1;
                    assert_eq!(
                        sandbox.json("check").exits(1).findings(),
                        ["interrupted -"],
                        "{story}"
                    );
                }
                "signal=KILL" => {}
                "signal=INT" => assert!(left == old || left == new, "{story}"),
                _ => assert!(
                    if run.code == code {
                        visible(left) == visible(new.clone())
                    } else {
                        is_whole(visible(left))
                    },
                    "{story}\n{}",
                    run.out
                ),
            }
            // A command that writes, but has nothing to do, finds the package whole and clears up.
            sandbox.run("patch drop none");
            let found = sandbox.files("");
            assert!(found == old || found == new, "{story}: {:?}", found.keys());
            steps += 1;
        }
    }
    println!("{command}: {steps} faults, {caught_halfway} kills halfway");
    assert!(caught_halfway > 0);
}

const EDIT: &str = "sed -i s/stable/edge/ charts/app/values.yaml";

#[test]
fn update() {
    torture(
        "sed -i \"s/'1'/'2'/\" chartpatch.yaml && echo 'patches: []' > x && sed -i '/^patches/,$d' chartpatch.yaml && cat x >> chartpatch.yaml",
        "update",
    );
}

#[test]
fn upgrade() {
    torture("true", "upgrade --to 2");
}

#[test]
fn upgrade_into_a_conflict() {
    torture("true", "upgrade --to 3");
}

#[test]
fn upgrade_continue() {
    torture(
        &format!("! chartpatch upgrade --to 3 && sed -i -e '/^|||/,/^>>>/d' -e '/^<<</d' {VALUES}"),
        "upgrade --continue",
    );
}

#[test]
fn upgrade_abort() {
    torture("! chartpatch upgrade --to 3", "upgrade --abort");
}

#[test]
fn patch_new() {
    torture(EDIT, "patch new c");
}

#[test]
fn patch_refresh() {
    torture(EDIT, "patch refresh b");
}

#[test]
fn patch_drop() {
    torture("echo edit >> charts/app/Chart.yaml", "patch drop b");
}

#[test]
fn an_edit_after_a_kill_survives_the_recovery_and_a_kill_of_that() {
    let sandbox = package();
    let old = sandbox.files("");
    sandbox
        .sh("strace -o /dev/null -e inject=renameat2:signal=KILL:when=6 chartpatch upgrade --to 2")
        .exits(137);
    sandbox.write("charts/app/Chart.yaml", "edited after the kill");
    sandbox
        .sh("strace -o /dev/null -e inject=renameat2:signal=KILL:when=2 chartpatch update")
        .exits(137);
    sandbox.run("update").exits(1).says("hand-edit");
    assert_eq!(
        sandbox.files(""),
        old.with("charts/app/Chart.yaml", "edited after the kill")
    );
}

#[test]
fn read_only_folders_and_a_read_only_cache() {
    let world = World::of(Sandbox::bare(), &app("1.0.0"));
    world.server.publish(
        "app",
        "2.0.0",
        &app("2.0.0").with("templates/service.yaml", "new"),
    );
    // Permissions do not bind root, so root hands the work to nobody.
    let user = "$([ $(id -u) != 0 ] || echo setpriv --reuid=65534 --regid=65534 --clear-groups) ../chartpatch";
    world
        .sh(&format!(
            "chartpatch update && cp {BINARY} .. && chmod -R a+rwX .."
        ))
        .ok();
    let old = world.files("");
    for folder in [".", "charts/app", "charts/app/templates"] {
        world
            .sh(&format!(
                "chmod a-w {folder}; trap 'chmod a+w {folder}' EXIT; {user} upgrade"
            ))
            .exits(2)
            .says("Permission denied")
            .says("nothing was written");
        assert_eq!(world.files(""), old);
    }
    world.sh(&format!("trap 'chmod -R a+w ..' EXIT; chmod -R a-w . ../cache; {user} check --strict; chmod a+w ../cache/*; rm ../cache/*/*; chmod a-w ../cache/*; {user} check --strict")).ok();
}
