//! The example at the project's root, and the repositories in which the docs' transcripts run.

use super::Sandbox;

pub(super) const ROOT: &str = env!("CARGO_MANIFEST_DIR");

impl Sandbox {
    /// A git repository with a copy of the example.
    pub fn example() -> Sandbox {
        let sandbox = Sandbox::in_git();
        for name in ["chartpatch.yaml", "chartpatch.lock", "patches", "fixtures"] {
            sandbox.sh(&format!("cp -R '{ROOT}/{name}' .")).ok();
        }
        sandbox.commit();
        sandbox
    }

    /// An empty git repository, for which the example's charts are at the address in the docs.
    pub fn of_a_new_user() -> Sandbox {
        let mut sandbox = Sandbox::in_git();
        sandbox.sh(&format!("cp -R '{ROOT}/fixtures/repo' ..")).ok();
        let folder = url::Url::from_directory_path(sandbox.root.join("repo")).unwrap();
        let mirror = format!("https://charts.example.com/={folder}");
        sandbox.set("CHARTPATCH_MIRRORS", mirror);
        sandbox
    }

    /// The same, with the example's chart and patches committed in the usual layout.
    pub fn of_the_guides() -> Sandbox {
        let sandbox = Sandbox::of_a_new_user();
        sandbox.sh(&format!("cp -R '{ROOT}/patches' .")).ok();
        for name in sandbox.files("patches").keys() {
            let file = format!("patches/{name}");
            let patch = sandbox.read(&file).replace("fixtures/vendored", "charts");
            sandbox.write(&file, patch);
        }
        let add = "add webhook --repo https://charts.example.com --version 1.0.0";
        sandbox.run(add).ok();
        sandbox.commit();
        sandbox
    }
}
