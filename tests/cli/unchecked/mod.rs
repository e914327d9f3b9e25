//! What was not checked is named, and a narrowed check misses nothing in its scope.

mod by_chart;
mod by_path;
mod hidden;
mod random_faults;
mod removed;
mod second_copies;
mod since;

use crate::support::*;

const NOTHING: [&str; 0] = [];

/// A manifest's entry for the chart `name`, from an archive in `up/`. `to_root` leads from the
/// package to the repository's root.
fn entry(name: &str, to_root: &str, more: &str) -> String {
    format!("  - {{name: {name}, archive: {to_root}up/{name}.tgz{more}}}\n")
}

/// An empty repository, with the archives of the charts `app` and `db` in `up/`.
fn with_archives() -> Sandbox {
    let sandbox = Sandbox::in_git();
    for name in ["app", "db"] {
        sandbox.write(&format!("up/{name}.tgz"), packed(name, "1.0.0"));
    }
    sandbox
}

fn packed(name: &str, version: &str) -> Vec<u8> {
    tgz(&format!("{name}/"), &chart(name, version))
}

/// Writes a manifest that vendors `charts` in `folder`, which is not the root.
fn write_manifest(sandbox: &Sandbox, folder: &str, charts: &[&str]) {
    let to_root = "../".repeat(folder.split('/').count());
    let mut manifest = String::from("charts:\n");
    for name in charts {
        manifest += &entry(name, &to_root, "");
    }
    sandbox.write(&format!("{folder}/chartpatch.yaml"), manifest);
}

/// A repository in which each of `folders` vendors `app`, on a branch that has just left `main`.
fn packages(folders: &[&str]) -> Sandbox {
    let sandbox = with_archives();
    for folder in folders {
        write_manifest(&sandbox, folder, &["app"]);
    }
    vendor_and_branch(&sandbox);
    sandbox
}

fn vendor_and_branch(sandbox: &Sandbox) {
    sandbox.run("update").ok();
    sandbox.commit();
    sandbox.sh("git checkout -qB topic").ok();
    sandbox.sh("git branch -f main").ok();
}

/// The folders that a report is about.
fn reported(run: &Run) -> Vec<String> {
    let packages = run.packages();
    let paths = packages.iter().map(|package| &package["path"]);
    paths.map(|path| path.as_str().unwrap().into()).collect()
}
