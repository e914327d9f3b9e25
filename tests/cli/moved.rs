//! `review` of packages whose folder moved.

use serde_json::json;

use crate::support::*;

/// On `main`, each of `folders` vendors the same local archive with the same patch.
fn packages(folders: &[&str]) -> Sandbox {
    let sandbox = Sandbox::in_git();
    sandbox.write("up/app.tgz", tgz("app/", &app("1.0.0")));
    for folder in folders {
        let manifest = "charts:\n  - {name: app, archive: ../up/app.tgz}\n";
        sandbox.write(&format!("{folder}/chartpatch.yaml"), manifest);
        sandbox.run(&format!("update {folder}")).ok();
        sandbox.edit(&format!("{folder}/{VALUES}"), "info", "debug");
        sandbox.run(&format!("-C {folder} patch new level")).ok();
    }
    sandbox.commit();
    sandbox.sh("git checkout -qb topic").ok();
    sandbox
}

/// Each package as `change path`, and where it came from.
fn changes(sandbox: &Sandbox, paths: &str) -> Vec<String> {
    let run = sandbox.json(&format!("review --base main {paths}")).ok();
    let mut changes = Vec::new();
    for package in run.packages() {
        let mut words = vec![&package["change"], &package["path"]];
        words.extend(package.get("moved_from"));
        let words: Vec<&str> = words.iter().map(|word| word.as_str().unwrap()).collect();
        changes.push(words.join(" "));
    }
    changes
}

#[test]
fn a_package_that_only_moved_is_reported_once() {
    let sandbox = packages(&["a", "stays"]);
    sandbox.sh("git mv a b").ok();
    assert_eq!(changes(&sandbox, ""), ["moved b a"]);
    sandbox.commit();
    for paths in ["", "a", "b", "a b", "--chart app"] {
        assert_eq!(changes(&sandbox, paths), ["moved b a"], "{paths}");
    }
    assert_eq!(
        sandbox.run("review --base main").ok().out,
        "## chartpatch review\n\nChanged: 1 package: 1 ok\n\n### `b`: ok\n\n\
         **Moved** from `a`.\n\nNo version, source or patch changed.\n"
    );
}

#[test]
fn each_is_compared_with_its_old_self_though_the_path_to_its_source_changed() {
    let sandbox = packages(&["a", "b"]);
    sandbox.sh("mkdir deep; git mv a b deep").ok();
    for folder in ["deep/a", "deep/b"] {
        sandbox.edit(&format!("{folder}/chartpatch.yaml"), "../", "../../");
    }
    sandbox.run("update").ok();
    sandbox.edit(&format!("deep/a/{VALUES}"), "debug", "trace");
    sandbox.run("-C deep/a patch refresh").ok();
    sandbox.commit();

    assert_eq!(changes(&sandbox, ""), ["moved deep/a a", "moved deep/b b"]);
    let packages = sandbox.json("review --base main").ok().packages();
    let source = json!([
        {"name": "app", "key": "source", "before": "../up/app.tgz", "after": "../../up/app.tgz"}
    ]);
    assert_eq!(packages[0]["patches"][0]["change"], "changed");
    assert_eq!(packages[1]["charts"], source);
    assert_eq!(packages[1]["patches"], json!([]));
    assert_eq!(packages[1]["upstream"], json!([]));
}

#[test]
fn another_chart_in_a_new_folder_is_no_move() {
    let sandbox = packages(&["a"]);
    sandbox.sh("git rm -qr a").ok();
    sandbox.write("up/db.tgz", tgz("db/", &chart("db", "1.0.0")));
    let manifest = "charts:\n  - {name: db, archive: ../up/db.tgz}\n";
    sandbox.write("b/chartpatch.yaml", manifest);
    sandbox.run("update").ok();
    sandbox.commit();
    assert_eq!(changes(&sandbox, ""), ["removed a", "added b"]);
}

#[test]
fn vendored_files_that_stay_behind_are_still_a_warning() {
    let sandbox = packages(&["a"]);
    sandbox.sh("cp -R a b; git rm -q a/chartpatch.*").ok();
    sandbox.commit();
    assert_eq!(changes(&sandbox, ""), ["removed a", "added b"]);
    sandbox.run("review --base main").says("package-removed");
}
