//! Fails, kills and interrupts each writing command at each system call that changes the disk, with
//! strace.

use std::collections::BTreeMap;

use crate::support::*;

/// Each call that changes a file or folder. `write` stands for creating a file too.
const CALLS: &str = concat!(
    "write,fsync,rename,renameat,renameat2,link,linkat,unlink,unlinkat,",
    "mkdir,mkdirat,rmdir,symlink,symlinkat,chmod,fchmodat"
);

/// Where a command stages its files, when the package is a chart.
const STATE_FOLDER: &str = "charts/.chartpatch/";

#[derive(Clone, Copy)]
enum Fault {
    DiskFull,
    Kill,
    Interrupt,
}

impl Fault {
    /// As strace's `inject` takes it.
    fn injection(self) -> &'static str {
        match self {
            Fault::DiskFull => "error=ENOSPC",
            Fault::Kill => "signal=KILL",
            Fault::Interrupt => "signal=INT",
        }
    }
}

/// A package that is a chart, with two patches, and a new release that is in conflict with one of
/// them.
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
    sandbox.run("update").ok();
    sandbox.edit(VALUES, "replicas: 1", "replicas: 2");
    sandbox.run("patch new b").ok();
    sandbox.edit(VALUES, "info", "debug");
    sandbox.run("patch new a").ok();
    sandbox
}

fn restore(sandbox: &Sandbox, files: &Files) {
    std::fs::remove_dir_all(&sandbox.work).unwrap();
    sandbox.put(".", files);
}

/// Leaves out staging files. They may outlive a kill, where neither Helm nor git looks.
fn visible(files: &Files) -> Files {
    let mut files = files.clone();
    files.retain(|path, _| !path.starts_with(STATE_FOLDER) || path.contains("upgrade"));
    files
}

/// Copies are saved before a write begins, and the local record after it has ended.
fn files_of_the_write(sandbox: &Sandbox) -> Files {
    let mut files = sandbox.files("");
    files.retain(|path, _| {
        let mut names = ["saved/", "written.json", ".gitignore"].into_iter();
        !names.any(|name| path.contains(&format!(".chartpatch/{name}")))
    });
    files
}

/// What a command does when nothing goes wrong.
struct Baseline {
    old: Files,
    new: Files,
    code: i32,
    /// How often it makes each of [`CALLS`].
    counts: BTreeMap<String, usize>,
}

impl Baseline {
    fn record(sandbox: &Sandbox, command: &str) -> Baseline {
        let old = files_of_the_write(sandbox);
        let traced = format!("strace -o ../trace -e trace={CALLS} chartpatch {command}");
        let code = sandbox.sh(&format!("{traced} > /dev/null")).code;
        let new = files_of_the_write(sandbox);
        let mut counts = BTreeMap::<String, usize>::new();
        for line in sandbox.read("../trace").lines() {
            if let Some((call, _)) = line.split_once('(') {
                *counts.entry(call.into()).or_default() += 1;
            }
        }
        assert!(old != new, "{command} changed nothing");
        assert!(counts.values().sum::<usize>() > 10, "{command}: {counts:?}");
        Baseline {
            old,
            new,
            code,
            counts,
        }
    }

    fn is_old_or_new(&self, files: &Files) -> bool {
        *files == self.old || *files == self.new
    }

    fn looks_old_or_new(&self, files: &Files) -> bool {
        let files = visible(files);
        files == visible(&self.old) || files == visible(&self.new)
    }

    fn may_leave(&self, path: &str) -> bool {
        self.old.contains_key(path) || self.new.contains_key(path) || path.starts_with(STATE_FOLDER)
    }

    /// Judges what `run` left when `fault` hit it. Says whether it was killed halfway.
    fn judge(&self, sandbox: &Sandbox, run: &Run, fault: Fault, story: &str) -> bool {
        let left = files_of_the_write(sandbox);
        assert!(!run.err.contains("panicked"), "{story}");
        for path in left.keys() {
            assert!(self.may_leave(path), "{story} left {path}");
        }
        match fault {
            Fault::Kill if self.looks_old_or_new(&left) => {}
            Fault::Kill => {
                let findings = sandbox.json("check").exits(1).findings();
                assert_eq!(findings, ["interrupted -"], "{story}");
                return true;
            }
            Fault::Interrupt => assert!(self.is_old_or_new(&left), "{story}"),
            Fault::DiskFull if run.code == self.code => {
                assert!(visible(&left) == visible(&self.new), "{story}\n{}", run.out);
            }
            Fault::DiskFull => assert!(self.looks_old_or_new(&left), "{story}\n{}", run.out),
        }
        false
    }
}

/// After the shell commands in `setup`, runs `command` with each fault at each of its calls.
fn torture(setup: &[&str], command: &str) {
    let sandbox = package();
    for step in setup {
        sandbox.sh(step).ok();
    }
    // With the local record, without which files that are out of date count as hand edits.
    let start = sandbox.files("");
    let baseline = Baseline::record(&sandbox, command);
    let mut faults = 0;
    let mut killed_halfway = 0;
    for (call, count) in &baseline.counts {
        for number in 1..=*count {
            for fault in [Fault::DiskFull, Fault::Kill, Fault::Interrupt] {
                restore(&sandbox, &start);
                let injection = fault.injection();
                let story = format!("`{command}` with {injection} at {call} number {number}");
                let run = sandbox.sh(&format!(
                    "exec strace -o /dev/null -e trace={call} \
                     -e inject={call}:{injection}:when={number} chartpatch {command}"
                ));
                if baseline.judge(&sandbox, &run, fault, &story) {
                    killed_halfway += 1;
                }
                // A command that writes, but has nothing to do, finds the package whole and clears
                // up.
                sandbox.run("patch drop none");
                let found = files_of_the_write(&sandbox);
                assert!(
                    baseline.is_old_or_new(&found),
                    "{story}: {:?}",
                    found.keys()
                );
                faults += 1;
            }
        }
    }
    println!("{command}: {faults} faults, {killed_halfway} kills halfway");
    assert!(killed_halfway > 0);
}

const EDIT: &str = "sed -i s/stable/edge/ charts/app/values.yaml";

#[test]
fn update() {
    let setup = [
        "sed -i \"s/'1'/'2'/\" chartpatch.yaml",
        "echo 'patches: []' > x",
        "sed -i '/^patches/,$d' chartpatch.yaml",
        "cat x >> chartpatch.yaml",
    ];
    torture(&setup, "update");
}

#[test]
fn upgrade() {
    torture(&[], "upgrade --to 2");
}

#[test]
fn upgrade_into_a_conflict() {
    torture(&[], "upgrade --to 3");
}

#[test]
fn upgrade_continue() {
    let resolve = format!("sed -i -e '/^|||/,/^>>>/d' -e '/^<<</d' {VALUES}");
    torture(
        &["! chartpatch upgrade --to 3", &resolve],
        "upgrade --continue",
    );
}

#[test]
fn upgrade_abort() {
    torture(&["! chartpatch upgrade --to 3"], "upgrade --abort");
}

#[test]
fn patch_new() {
    // A write of the patch alone is one rename, which no kill can leave half done.
    let list = "echo 'patches: [patches/a.diff, patches/b.diff]' >> chartpatch.yaml";
    torture(&[list, EDIT], "patch new c");
}

#[test]
fn patch_refresh() {
    torture(&[EDIT], "patch refresh b");
}

#[test]
fn patch_drop() {
    torture(&["echo edit >> charts/app/Chart.yaml"], "patch drop b");
}

#[test]
fn an_edit_after_a_kill_survives_the_recovery_and_a_kill_of_that() {
    let sandbox = package();
    let old = files_of_the_write(&sandbox);
    sandbox
        .sh("strace -o /dev/null -e inject=renameat2:signal=KILL:when=6 chartpatch upgrade --to 2")
        .exits(137);
    sandbox.write("charts/app/Chart.yaml", "edited after the kill");
    sandbox
        .sh("strace -o /dev/null -e inject=renameat2:signal=KILL:when=2 chartpatch update")
        .exits(137);
    sandbox.run("update").exits(1).says("hand-edit");
    assert_eq!(
        files_of_the_write(&sandbox),
        old.with("charts/app/Chart.yaml", "edited after the kill")
    );
}

/// The calls of `command` that wait for the disk or move a file, with the paths that they act on.
fn syncs_and_moves(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let calls = "fsync,fdatasync,rename,renameat,renameat2";
    sandbox
        .sh(&format!(
            "strace -f -y -o ../trace -e trace={calls} chartpatch {command}"
        ))
        .ok();
    sandbox.read("../trace").lines().map(String::from).collect()
}

#[test]
fn the_journal_and_its_folders_reach_the_disk_before_anything_moves() {
    let sandbox = package();
    let calls = syncs_and_moves(&sandbox, "upgrade --to 2");
    let first_move = calls
        .iter()
        .position(|call| call.contains("/old-"))
        .unwrap();
    for synced in [
        "/draft>",
        "/staging>",
        "/.chartpatch>",
        "/charts>",
        "/work>",
    ] {
        let is_sync = |call: &String| call.contains("fsync(") && call.contains(synced);
        assert!(
            calls[..first_move].iter().any(is_sync),
            "{synced}: {calls:#?}"
        );
    }

    // A write that only adds files has nothing to lose.
    sandbox.sh("rm -r charts chartpatch.lock").ok();
    let calls = syncs_and_moves(&sandbox, "update");
    assert!(
        !calls.iter().any(|call| call.contains("sync(")),
        "{calls:#?}"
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
    let user = "$([ $(id -u) != 0 ] || echo setpriv --reuid=65534 --regid=65534 \
                --clear-groups) ../chartpatch";
    world.run("update").ok();
    world.sh(&format!("cp {BINARY} ..")).ok();
    world.sh("chmod -R a+rwX ..").ok();
    let old = world.files("");
    for folder in [".", "charts/app", "charts/app/templates"] {
        world
            .sh(&format!(
                "chmod a-w {folder}
                 trap 'chmod a+w {folder}' EXIT
                 {user} upgrade"
            ))
            .exits(2)
            .says("Permission denied")
            .says("nothing was written");
        assert_eq!(world.files(""), old);
    }
    let script = format!(
        "trap 'chmod -R a+w ..' EXIT
         chmod -R a-w . ../cache
         {user} check --strict
         chmod a+w ../cache/*
         rm ../cache/*/*
         chmod a-w ../cache/*
         {user} check --strict"
    );
    world.sh(&script).ok();
}
