//! `--since`, for the inputs that lie outside a package or that git does not list.

use super::*;

/// Requires that `--since` skips the packages before `change`, and afterwards finds what the full
/// check finds.
#[track_caller]
fn notices(sandbox: &Sandbox, change: &str, finding: &str) {
    sandbox
        .run("check --strict --since main")
        .ok()
        .says("0 packages");
    agrees_after(sandbox, change, finding);
}

#[track_caller]
fn agrees_after(sandbox: &Sandbox, change: &str, finding: &str) {
    sandbox.sh(change).ok();
    assert_eq!(sandbox.json("check").findings(), [finding], "{change}");
    assert_eq!(
        sandbox.json("check --since main").findings(),
        [finding],
        "{change}"
    );
}

const UPSTREAM_CHANGED: &str = "upstream-changed a/chartpatch.yaml";

/// The package `a`, with `app` from `source`. `../evil.tgz` has other files under its version.
fn with_source(setup: &str, source: &str) -> Sandbox {
    let sandbox = with_archives();
    sandbox.write("../evil.tgz", tgz("app/", &app("1.0.0").with("evil", "")));
    sandbox.sh(setup).ok();
    sandbox.write(
        "a/chartpatch.yaml",
        format!("charts: [{{name: app, {source}}}]\n"),
    );
    vendor_and_branch(&sandbox);
    sandbox
}

#[test]
fn the_archive_that_a_local_index_points_to() {
    for url in ["../up/app.tgz", "../up/%61pp.tgz", "file://$PWD/up/app.tgz"] {
        let setup = format!(
            "mkdir repo
             release=\"{{name: app, version: 1.0.0, urls: ['{url}']}}\"
             echo \"entries: {{app: [$release]}}\" > repo/index.yaml"
        );
        let sandbox = with_source(&setup, "repo: ../repo, version: 1.0.0");
        notices(&sandbox, "cp ../evil.tgz up/app.tgz", UPSTREAM_CHANGED);
        sandbox.commit();
        for state in ["--staged", "--rev HEAD"] {
            let run = sandbox.json(&format!("check --since main {state}"));
            assert_eq!(run.findings(), [UPSTREAM_CHANGED]);
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_link_on_the_way_to_a_source() {
    let setup = "mkdir other\ncp ../evil.tgz other/app.tgz\nln -s up current";
    let sandbox = with_source(setup, "archive: ../current/app.tgz");
    notices(&sandbox, "ln -sfn other current", UPSTREAM_CHANGED);
    let sandbox = with_source(setup, "archive: ../current/app.tgz");
    notices(
        &sandbox,
        "ln -sfn /nowhere current",
        "invalid a/chartpatch.yaml",
    );
}

#[test]
fn a_source_that_git_does_not_look_at() {
    let sandbox = with_source("echo /up > .gitignore", "archive: ../up/app.tgz");
    sandbox
        .run("review --base main")
        .ok()
        .says("No package changed");
    agrees_after(&sandbox, "cp ../evil.tgz up/app.tgz", UPSTREAM_CHANGED);

    let change = "git update-index --assume-unchanged up/app.tgz\ncp ../evil.tgz up/app.tgz";
    let sandbox = with_source("true", "archive: ../up/app.tgz");
    notices(&sandbox, change, UPSTREAM_CHANGED);
}

#[test]
fn a_local_git_repository_is_always_checked() {
    let setup = "echo /src > .gitignore
                 git init -q src
                 tar xzf up/app.tgz -C src --strip-components 1
                 git -C src add -A
                 git -C src commit -qm one
                 git -C src tag v1.0.0";
    let sandbox = with_source(setup, "git: ../src, version: v1.0.0");
    assert_eq!(reported(&sandbox.json("check --since main").ok()), ["a"]);
    sandbox
        .run("review --base main")
        .ok()
        .says("No package changed");
}

#[test]
fn a_mirror_inside_the_repository_is_always_checked() {
    let mut sandbox = with_archives();
    let mirror = format!(
        "https://charts.invalid/=file://{}/",
        sandbox.path("up").display()
    );
    sandbox.set("CHARTPATCH_MIRRORS", mirror);
    let manifest = "charts: [{name: app, archive: 'https://charts.invalid/app.tgz'}]";
    sandbox.write("a/chartpatch.yaml", manifest);
    vendor_and_branch(&sandbox);
    assert_eq!(reported(&sandbox.json("check --since main").ok()), ["a"]);
}

#[test]
fn files_of_the_package_that_git_does_not_list() {
    let values = "a/charts/app/values.yaml";
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let change = format!("git update-index {flag} {values}\necho x >> {values}");
        notices(
            &packages(&["a", "b"]),
            &change,
            &format!("modified {values}"),
        );
    }
    let change = "echo '*.orig' > .git/info/exclude\ntouch a/charts/app/x.orig";
    notices(&packages(&["a"]), change, "stray a/charts/app/x.orig");

    let change = "echo patches > .git/info/exclude\nmkdir a/patches\necho junk > a/patches/x.diff";
    notices(&packages(&["a"]), change, "invalid a/patches/x.diff");
}

#[test]
fn rules_that_are_in_no_commit() {
    for change in [
        "echo '*.txt text' > .git/info/attributes",
        "echo '*.txt text' > ../attributes\ngit config core.attributesFile $PWD/../attributes",
        "echo .gitattributes > .git/info/exclude\necho '*.txt text' > .gitattributes",
    ] {
        let sandbox = with_archives();
        sandbox.write(
            "up/app.tgz",
            tgz("app/", &app("1.0.0").with("a.txt", "a\r\n")),
        );
        write_manifest(&sandbox, "a", &["app"]);
        vendor_and_branch(&sandbox);
        // Git reads a file again only if it is as new as the index.
        sandbox
            .sh("touch -t 200001010000 a/charts/app/a.txt\ngit status")
            .ok();
        notices(&sandbox, change, "untrackable a/charts/app/a.txt");
    }
}

#[test]
fn converted_line_ends_are_no_change() {
    let sandbox = packages(&["a"]);
    sandbox
        .sh("git config core.autocrlf true\nrm -r a\ngit checkout -q .")
        .ok();
    sandbox.run("check --since main").ok().says("0 packages");
}

#[test]
fn a_folder_that_is_a_package_since_the_dest_around_it_went() {
    let sandbox = with_archives();
    let manifest = "charts: [{name: x, archive: x.tgz}]";
    sandbox.write(
        "up/app.tgz",
        tgz("app/", &app("1.0.0").with("ci/chartpatch.yaml", manifest)),
    );
    write_manifest(&sandbox, "a", &["app"]);
    vendor_and_branch(&sandbox);
    notices(
        &sandbox,
        "echo 'charts: []' > a/chartpatch.yaml
         rm a/chartpatch.lock
         chartpatch update a/chartpatch.yaml",
        "unavailable a/charts/app/ci/chartpatch.yaml",
    );
}
