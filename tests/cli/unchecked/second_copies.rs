//! Git-ignored charts beside a dest, where the package is itself a chart.

use super::*;

fn parent_chart() -> Sandbox {
    let sandbox = with_archives();
    write_manifest(&sandbox, "a", &["app"]);
    sandbox.write("a/Chart.yaml", "name: parent\n");
    sandbox.write("a/.gitignore", "*.tgz\n*.bak\n");
    vendor_and_branch(&sandbox);
    sandbox
}

#[test]
fn an_ignored_copy_of_a_vendored_chart_is_a_stray() {
    for (make, copy) in [
        ("cp up/app.tgz", "app-1.0.0.tgz"),
        ("cp up/app.tgz", "x.tgz"),
        ("cp -r a/charts/app", "old.bak"),
        ("echo cut short >", "app-1.0.0-rc.1.tgz"),
    ] {
        let sandbox = parent_chart();
        sandbox.sh(&format!("{make} a/charts/{copy}")).ok();
        for narrowing in ["", "--since main", "--chart app", "a/charts"] {
            let run = sandbox.json(&format!("check --strict {narrowing}"));
            assert_eq!(run.exits(1).findings(), [format!("stray a/charts/{copy}")]);
        }
        sandbox.run("check --strict --staged").ok();
        sandbox.run_untouched("update --force").ok();
        sandbox
            .sh(&format!(
                "echo 'ignore: [charts/{copy}]' >> a/chartpatch.yaml"
            ))
            .ok();
        sandbox.run("check --strict").ok();
    }
}

#[test]
fn what_helm_would_not_take_for_the_vendored_chart_is_fine() {
    let sandbox = parent_chart();
    sandbox.write("a/charts/db-1.0.0.tgz", packed("db", "1.0.0"));
    sandbox.write(
        "a/charts/app-extras-1.0.0.tgz",
        packed("app-extras", "1.0.0"),
    );
    sandbox.write("a/charts/_app-1.0.0.tgz", packed("app", "1.0.0"));
    sandbox.run("check --strict").ok();

    // A `file://vendor/app` dependency is packed into charts/ from the patched copy.
    sandbox.edit("a/chartpatch.yaml", ".tgz", ".tgz, dest: vendor/app");
    sandbox.run("update").ok();
    sandbox.write("a/charts/app-1.0.0.tgz", packed("app", "1.0.0"));
    sandbox.run("check --strict").ok();
}
