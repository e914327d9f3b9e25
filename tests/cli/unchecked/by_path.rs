//! `check PATH`, where packages are nested.

use super::*;

const VALUES_OF_A: &str = "a/charts/app/values.yaml";

#[test]
fn a_folder_stands_for_each_package_with_files_in_it() {
    let sandbox = packages(&["a", "a/charts/nested", "a/tools"]);
    sandbox.edit(VALUES_OF_A, "stable", "evil");
    sandbox.sh("git add -A").ok();
    for arguments in [
        "check a/charts",
        "check --staged a/charts",
        "-C a/charts check",
        "diff a/charts",
    ] {
        let run = sandbox.json(arguments).exits(1);
        assert_eq!(reported(&run), ["a", "a/charts/nested"], "{arguments}");
        assert_eq!(run.findings(), [format!("modified {VALUES_OF_A}")]);
    }
    for folder in ["a/charts/nested", "a/tools"] {
        assert_eq!(
            reported(&sandbox.json(&format!("check {folder}")).ok()),
            [folder]
        );
    }
    sandbox.run("check a/charts/typo").exits(2);
    sandbox.run_untouched("update --force a/charts").ok();
}

#[test]
fn a_file_stands_for_the_package_whose_dest_it_is_in() {
    let sandbox = packages(&["a/inner"]);
    let manifest = format!("charts:\n{}", entry("db", "../", ", dest: inner/db"));
    sandbox.write("a/chartpatch.yaml", manifest);
    sandbox.run("update").ok();
    sandbox.edit("a/inner/db/values.yaml", "stable", "evil");
    for path in ["a/inner", "a/inner/db", "a/inner/db/values.yaml"] {
        assert_eq!(
            sandbox.json(&format!("check {path}")).exits(1).findings(),
            ["modified a/inner/db/values.yaml"]
        );
    }
}

#[test]
fn an_outer_package_is_checked_if_its_manifest_cannot_say_where_its_files_are() {
    let sandbox = packages(&["a", "a/inner"]);
    sandbox.write("a/chartpatch.yaml", "charts: [");
    assert_eq!(
        reported(&sandbox.json("check a/inner").exits(2)),
        ["a", "a/inner"]
    );
}

#[test]
fn a_package_among_the_subcharts_of_another_is_judged_by_both() {
    let sandbox = packages(&["a", "a/charts/nested"]);
    sandbox.write("a/Chart.yaml", "name: parent\n");
    let check = "check a/charts/nested";
    assert_eq!(
        sandbox.json(check).exits(1).findings(),
        ["unmanaged a/charts/nested"]
    );
    sandbox
        .sh("echo 'ignore: [charts/nested]' >> a/chartpatch.yaml")
        .ok();
    assert_eq!(reported(&sandbox.json(check).ok()), ["a/charts/nested"]);
}
