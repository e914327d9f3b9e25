//! What a program can do with the library.

use chartpatch::{ChangeKind, Code, Options, Package, Status, Verified};

use crate::support::*;

const VALUES: &str = "fixtures/vendored/webhook/values.yaml";

#[test]
fn packages_are_found_in_order() {
    let sandbox = Sandbox::in_git();
    sandbox.write("b/chartpatch.yaml", "charts: []\n");
    sandbox.write("a/chartpatch.yaml", "charts: []\n");
    sandbox.sh("git add b").ok();
    let found = |options: Options| -> Vec<_> {
        let packages = Package::find(&sandbox.work, &options).unwrap();
        packages
            .iter()
            .map(|package| package.path().to_owned())
            .collect()
    };
    assert_eq!(
        found(Options::new()),
        [sandbox.path("a"), sandbox.path("b")]
    );
    assert_eq!(found(Options::new().staged(true)), [sandbox.path("b")]);
}

#[test]
fn a_staged_check_does_not_see_the_working_tree() {
    let sandbox = Sandbox::example();
    sandbox.edit(VALUES, "replicas: 1", "replicas: 2");
    let staged = Package::open_with(&sandbox.work, &Options::new().staged(true)).unwrap();
    assert_eq!(staged.check().status(), Status::Ok);
    sandbox.sh("git add -A").ok();
    let report = staged.check();
    assert_eq!(report.status(), Status::Failed);
    assert!(
        report.findings()[0]
            .diff()
            .unwrap()
            .contains("+replicas: 2\n")
    );
}

#[test]
fn an_update_says_what_it_changed() {
    let sandbox = Sandbox::example();
    let package = Package::open(&sandbox.work).unwrap();
    assert!(package.update().changes().is_empty());
    sandbox.sh("rm patches/02*").ok();
    let report = package.update();
    let changes: Vec<_> = report
        .changes()
        .iter()
        .map(|change| (change.path(), change.kind()))
        .collect();
    let deployment = "fixtures/vendored/webhook/templates/deployment.yaml";
    assert_eq!(changes, [(deployment, ChangeKind::Modified)]);
}

#[test]
fn a_finding_has_its_cause() {
    let sandbox = Sandbox::example();
    let patch = "--- a/values.yaml\n+++ b/values.yaml\n@@ -1 +1 @@\n-replicas: 7\n+replicas: 8\n";
    sandbox.write("patches/03-x.diff", patch);
    let report = Package::open(&sandbox.work).unwrap().check();
    assert_eq!(report.findings()[0].code(), Code::PatchFailed);
    assert!(
        report.findings()[0]
            .cause()
            .unwrap()
            .contains("replicas: 7")
    );
}

#[test]
fn the_host_keeps_its_own_libgit2_checks() {
    let sandbox = Sandbox::example();
    Package::open(&sandbox.work).unwrap().check();

    // An object under another's name is caught only while libgit2 verifies hashes.
    let repo = git2::Repository::open(&sandbox.work).unwrap();
    let file = |id: git2::Oid| {
        let id = id.to_string();
        format!(".git/objects/{}/{}", &id[..2], &id[2..])
    };
    let real = repo.blob(b"real").unwrap();
    let other = repo.blob(b"other").unwrap();
    sandbox
        .sh(&format!("mv -f {} {}", file(other), file(real)))
        .ok();
    assert!(
        git2::Repository::open(&sandbox.work)
            .unwrap()
            .find_blob(real)
            .is_err()
    );
}

#[test]
fn options_choose_the_cache_and_how_far_to_go() {
    let world = World::new();
    let options = Options::new().cache_dir(world.root.join("own-cache"));
    let open = |options: Options| Package::open_with(&world.work, &options).unwrap();
    assert_eq!(open(options.clone()).update().status(), Status::Ok);
    assert!(world.exists("../own-cache"));
    world.server.requests();

    let cached = open(options.clone().offline(true)).check();
    assert_eq!(cached.verified(), Some(Verified::Upstream));
    let empty = Options::new()
        .cache_dir(world.root.join("empty"))
        .offline(true);
    assert_eq!(open(empty).check().verified(), Some(Verified::Lock));
    assert!(world.server.requests().is_empty());

    assert_eq!(
        open(options.clone().fresh(true)).check().status(),
        Status::Ok
    );
    assert_eq!(world.server.requests().len(), 2);
    assert_eq!(
        open(options.fresh(true).offline(true)).check().status(),
        Status::Error
    );
}
