//! What a released version stored has to open in every later one. The fixtures in `formats/` were
//! written by the release that brought each format, and are never changed.

use crate::support::*;

/// A fixture as a package. Its special files are stored under other names, so that no command takes
/// it for one.
fn stored(name: &str) -> Sandbox {
    let sandbox = Sandbox::bare();
    let folder = format!("{}/tests/cli/formats/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut files = Files::new();
    for (path, file) in sandbox.files(&folder) {
        let path = path
            .replace("stored.", "chartpatch.")
            .replace("state/", ".chartpatch/");
        files.insert(path, file);
    }
    sandbox.put(".", &files);
    sandbox
}

#[test]
fn a_manifest_a_lock_and_a_patch_of_format_1() {
    let sandbox = stored("1/clean");
    sandbox
        .run("check --offline --strict")
        .ok()
        .says("3 files match the lock's upstream plus 1 patch");
    sandbox.sh("git init -q").ok();
    sandbox.commit();
    sandbox.edit("patches/tag.diff", "ours", "new");
    sandbox.run("update --offline").ok();
    assert!(sandbox.read(VALUES).contains("tag: new"));
}

#[test]
fn an_unfinished_upgrade_of_format_1() {
    let sandbox = stored("1/upgrading");
    sandbox.run("upgrade --abort").ok();
    assert_eq!(sandbox.files(""), stored("1/clean").files(""));

    let sandbox = stored("1/upgrading");
    sandbox.run("check").exits(1).says("upgrade-unfinished");
    sandbox.write(VALUES, "# Values.\nreplicas: 1\ntag: both\nport: 80\n");
    sandbox
        .run("upgrade --continue")
        .ok()
        .says("1.0.0 -> 2.0.0");
    sandbox.run("check --offline --strict").ok();
    assert!(
        sandbox
            .read("patches/tag.diff")
            .contains("-tag: v2\n+tag: both\n")
    );
}

#[test]
fn a_journal_of_format_1() {
    let sandbox = stored("1/killed");
    sandbox.run("check").exits(1).says("interrupted");
    sandbox.run("patch drop none --offline").exits(2);
    assert_eq!(
        sandbox.files(""),
        stored("1/clean")
            .files("")
            .replacing("patches/tag.diff", "ours", "new")
    );
}

#[test]
fn a_lock_and_a_local_record_of_format_2() {
    let sandbox = stored("2/clean");
    sandbox
        .run("check --offline --strict")
        .ok()
        .says("3 files match the lock's upstream plus 1 patch");
    // Outside git, only the record can show that this file is no hand edit.
    sandbox.edit("patches/tag.diff", " port: 80", " port: 80\n+new: 1");
    sandbox.edit("patches/tag.diff", "@@ -1,3 +1,3 @@", "@@ -1,3 +1,4 @@");
    sandbox
        .run("check --offline")
        .exits(1)
        .says("is out of date after a change");
}

#[test]
fn format_1_migrates_to_format_2() {
    let sandbox = stored("1/clean");
    sandbox.run("update --migrate --offline").ok();
    let migrated = sandbox.files("").without(".chartpatch/.gitignore");
    assert_eq!(migrated, stored("2/clean").files(""));
}
