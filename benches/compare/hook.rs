//! The installed pre-commit hook, beside `git status`.

use crate::measure::{measure, scale_row};
use crate::support::Sandbox;

const RUNS: usize = 40;

/// `sandbox` has 21 committed packages, and their charts in its cache.
pub(crate) fn beside_git_status(sandbox: &Sandbox) {
    sandbox.run("hook install").ok();
    let no_package = "README";
    commit_touching(
        sandbox,
        no_package,
        "21 packages, when the commit touches none",
    );

    let tenfold = "packages=$(git ls-tree -d --name-only HEAD)
                   for copy in 1 2 3 4 5 6 7 8 9; do
                     mkdir copy$copy
                     cp -R $packages copy$copy
                   done
                   git add -A
                   git commit -qm copies";
    sandbox.sh(tenfold).ok();
    commit_touching(
        sandbox,
        no_package,
        "210 packages, when the commit touches none",
    );
    for (which, rank) in [("median", 11), ("largest", 21)] {
        let manifest = format!("{}/chartpatch.yaml", package_by_size(sandbox, rank));
        let case = format!("210 packages, when it touches the {which} one");
        commit_touching(sandbox, &manifest, &case);
    }
}

/// Before each run there is a new commit, and a change to `file` is staged for the next.
fn commit_touching(sandbox: &Sandbox, file: &str, case: &str) {
    // Git reads a file again if it is as new as the index, which would flatter the hook.
    sandbox.sh("sleep 2 && git status").ok();
    let prepare = format!(
        "git commit -q --no-verify --allow-empty -m step\necho '#' >> {file}\ngit add {file}"
    );
    let ours = measure(sandbox, RUNS, &prepare, ".git/hooks/pre-commit");
    let theirs = measure(sandbox, RUNS, &prepare, "git status");
    scale_row(&format!("The hook of {case}"), ours, "git status", theirs);
}

/// The smallest has the `rank` 1.
fn package_by_size(sandbox: &Sandbox, rank: usize) -> String {
    let script = format!("cd copy1 && du -sb * | sort -n | sed -n {rank}p | cut -f 2");
    sandbox.sh(&script).ok().out.trim().to_owned()
}
