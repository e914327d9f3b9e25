//! The starting points. Each is made once by a shell script, and copied for every seed.

use std::fs;
use std::os::unix::fs::symlink;

use super::releases::{self, VERSIONS};
use crate::support::Sandbox;

pub(super) struct Setup {
    /// The packages' folders, outermost first. The user always stands above them all.
    pub(super) packages: &'static [&'static str],
    pub(super) is_in_git: bool,
    /// How often it is chosen, relative to the others.
    pub(super) weight: u32,
    /// Makes the setup in an empty folder, and ends in `work`.
    pub(super) script: String,
    pub(super) original: Sandbox,
}

enum Tracking {
    Git,
    None,
}

impl Setup {
    pub(super) fn all() -> Vec<Setup> {
        let mut all = Vec::new();
        for format in [1, 2] {
            all.extend([
                Setup::new(&["."], Tracking::Git, format, 8),
                Setup::new(&["apps/web"], Tracking::Git, format, 6),
                Setup::new(&[".", "inner"], Tracking::Git, format, 2),
                Setup::new(&["app", "app/inner"], Tracking::Git, format, 2),
                Setup::new(&["."], Tracking::None, format, 2),
            ]);
        }
        all
    }

    fn new(
        packages: &'static [&'static str],
        tracking: Tracking,
        format: u8,
        weight: u32,
    ) -> Setup {
        let is_in_git = matches!(tracking, Tracking::Git);
        let mut script = String::from("mkdir -p work/repo && cd work\n");
        script += &publish_releases();
        if is_in_git {
            script += "git init -q -b main --template=\n";
        }
        for package in packages {
            script += &add_chart(package);
            // With no patches yet, the locks of the two formats differ only in this line.
            script +=
                &format!("sed -i 's/^format: .*/format: {format}/' {package}/chartpatch.lock\n");
        }
        if is_in_git {
            script += "git add -A && git commit -qm start\n\
                       git clone -q --bare --template= . ../remote.git\n\
                       git remote add origin ../remote.git\n";
        }
        let original = sandbox();
        original.sh(&format!("cd ..\n{script}")).ok();
        Setup {
            packages,
            is_in_git,
            weight,
            script,
            original,
        }
    }
}

/// An empty sandbox, in which `chartpatch` is the binary under test.
pub(super) fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::bare();
    // Otherwise each commit starts one more process.
    sandbox.set("GIT_CONFIG_COUNT", 1);
    sandbox.set("GIT_CONFIG_KEY_0", "maintenance.auto");
    sandbox.set("GIT_CONFIG_VALUE_0", false);
    if let Some(binary) = std::env::var_os("SEQUENCES_BINARY") {
        let folder = sandbox.root.join("bin");
        fs::create_dir(&folder).unwrap();
        symlink(
            dunce::canonicalize(binary).unwrap(),
            folder.join("chartpatch"),
        )
        .unwrap();
        let path = format!("{}:{}", folder.display(), sandbox.env["PATH"]);
        sandbox.set("PATH", path);
    }
    sandbox
}

fn publish_releases() -> String {
    let mut script =
        String::from("printf 'apiVersion: v1\\nentries:\\n  demo:\\n' > repo/index.yaml\n");
    for version in VERSIONS {
        script += "mkdir -p demo/templates\n";
        for (path, text) in releases::files(version) {
            script += &format!("printf '{}' > demo/{path}\n", text.replace('\n', "\\n"));
        }
        let archive = format!("demo-{version}.tgz");
        script += &format!(
            "tar czf repo/{archive} demo && rm -r demo\n\
             echo '  - {{name: demo, version: {version}, urls: [{archive}]}}' >> repo/index.yaml\n"
        );
    }
    script
}

fn add_chart(package: &str) -> String {
    let depth = package.split('/').filter(|part| *part != ".").count();
    let repo = format!("./{}repo", "../".repeat(depth));
    // The manifest is written first, as `add` would join the package around this folder.
    format!(
        "mkdir -p {package}\n\
         printf 'charts:\\n  - name: demo\\n    repo: {repo}\\n    version: \"{}\"\\n' \
         > {package}/chartpatch.yaml\n\
         chartpatch -C {package} update > /dev/null\n",
        VERSIONS[0]
    )
}
