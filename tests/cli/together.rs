//! Several processes on one package or one cache, and edits made while a command runs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::*;

#[test]
fn processes_share_a_package_and_a_cache() {
    let world = World::new();
    for n in 1..=3 {
        world.write(&format!("{n}/chartpatch.yaml"), world.manifest(""));
    }
    world.sh("rm chartpatch.yaml").ok();
    let script = r#"
        for n in 1 2 3 4 5 6; do
            chartpatch update &
            ids="$ids $!"
        done
        for id in $ids; do
            wait $id
        done
    "#;
    let updates = world.sh(script).ok();
    assert_eq!(updates.out.matches("changed 5 files").count(), 3);
    world.run("check --strict").ok();
}

#[test]
fn a_command_waits_for_the_one_that_holds_the_package() {
    let world = World::vendored();
    for command in ["update", "check"] {
        let holder = std::fs::File::open(&world.work).unwrap();
        holder.lock().unwrap();
        let mut child = world
            .command(BINARY)
            .arg(command)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        let first_line = stderr.lines().next().unwrap().unwrap();
        assert!(first_line.contains("waiting for another chartpatch"));
        assert!(child.try_wait().unwrap().is_none());
        holder.unlock().unwrap();
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_file_edited_while_a_command_runs_is_not_overwritten() {
    let world = World::vendored();
    world.server.publish(
        "app",
        "2.0.0",
        &app("2.0.0").replacing("values.yaml", "info", "warn"),
    );
    let mut want = world.files("");
    let file = world.path(VALUES);
    // `upgrade` has read the tree by the time that it asks for the new release.
    world.server.on(move |request| {
        if request.path() == "/app-2.0.0.tgz" {
            std::fs::write(&file, "just saved").unwrap();
        }
        None
    });
    assert_eq!(
        world.json("upgrade").exits(1).findings(),
        [format!("hand-edit {VALUES}")]
    );
    want = want.with(VALUES, "just saved");
    assert_eq!(world.files(""), want);
}

#[test]
fn a_damaged_or_unusable_cache_costs_only_a_download() {
    let world = World::vendored();
    for damage in [
        "for f in ../cache/blobs*/*; do echo x >> $f; done",
        "sed -i.bak s/1.0.0/6.6.6/ ../cache/notes*/*",
        "rm -r ../cache
         touch ../cache",
    ] {
        world.server.requests();
        world.sh(damage).ok();
        world.run("check --strict").ok();
        assert_eq!(world.server.paths(), ["/app-1.0.0.tgz"], "{damage}");
    }
}
