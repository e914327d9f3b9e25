//! `--chart`, in every command.

use super::*;

/// The package `a`, which is a chart and vendors `app` and `db`.
fn two_charts() -> Sandbox {
    let sandbox = with_archives();
    write_manifest(&sandbox, "a", &["app", "db"]);
    sandbox.write("a/Chart.yaml", "name: parent\n");
    vendor_and_branch(&sandbox);
    sandbox
}

#[test]
fn a_chart_that_left_the_manifest_is_still_in_scope() {
    let sandbox = two_charts();
    write_manifest(&sandbox, "a", &["app"]);
    let run = sandbox.json("check --chart db").exits(1);
    assert_eq!(
        run.findings(),
        ["lock-stale a/chartpatch.lock", "unmanaged a/charts/db"]
    );
    sandbox.run("check --strict --chart app").ok();
    sandbox.sh(&run.hinted("chartpatch ")).ok();
    sandbox.run("check --strict").ok();
    sandbox
        .run("review --base main --chart db")
        .ok()
        .says("`db`: **removed**");
}

#[test]
fn files_left_at_an_old_dest_are_in_scope() {
    let sandbox = packages(&["a"]);
    sandbox.edit("a/chartpatch.yaml", ".tgz", ".tgz, dest: vendor/app");
    sandbox
        .sh("mkdir a/vendor\ncp -r a/charts/app a/vendor")
        .ok();
    assert_eq!(
        sandbox.json("check --chart app").exits(1).findings(),
        ["lock-stale a/chartpatch.lock"]
    );
}

#[test]
fn what_may_be_a_copy_of_the_chart_is_in_scope() {
    let sandbox = two_charts();
    sandbox
        .sh("cp -r a/charts/app a/charts/old\ncp up/db.tgz a/charts/x.tgz\ntouch a/charts/junk")
        .ok();
    for (name, copy) in [("app", "old"), ("db", "x.tgz")] {
        assert_eq!(
            sandbox
                .json(&format!("check --chart {name}"))
                .exits(1)
                .findings(),
            [
                "unmanaged a/charts/junk".to_owned(),
                format!("unmanaged a/charts/{copy}")
            ]
        );
    }
}

#[test]
fn a_patch_that_touches_the_chart_has_to_apply_whole() {
    let sandbox = two_charts();
    for name in ["app", "db"] {
        sandbox.edit(&format!("a/charts/{name}/values.yaml"), "stable", name);
    }
    sandbox.run("patch new both").ok();
    sandbox.run("check --strict --chart app").ok();
    sandbox.edit(
        "a/patches/both.diff",
        "-  tag: stable\n+  tag: db",
        "-  tag: other\n+  tag: db",
    );
    for arguments in ["check", "check --chart app", "check --fresh --chart app"] {
        assert_eq!(
            sandbox.json(arguments).exits(1).findings(),
            ["patch-failed a/patches/both.diff"]
        );
    }
}

#[test]
fn a_package_that_cannot_be_loaded_may_have_the_chart() {
    for file in ["b/chartpatch.yaml", "b/chartpatch.lock"] {
        let sandbox = two_charts();
        write_manifest(&sandbox, "b", &["app"]);
        sandbox.write(file, "[");
        assert_eq!(
            sandbox.json("check --chart db").exits(2).findings(),
            [format!("invalid {file}")]
        );
    }
}

#[test]
fn every_command_refuses_a_name_that_no_chart_has() {
    let sandbox = two_charts();
    sandbox.edit("a/charts/app/values.yaml", "stable", "edge");
    sandbox.run("patch new edge").ok();
    for command in [
        "check",
        "check --since main",
        "diff",
        "update",
        "list",
        "upgrade",
        "upgrade --to 2.0.0",
        "upgrade --continue",
        "upgrade --abort",
        "outdated",
        "render",
        "review --base main",
        "patch new x",
        "patch refresh",
        "patch drop edge",
        "patch export edge",
        "import",
        "add ../up/app.tgz --name third",
    ] {
        sandbox
            .run_untouched(&format!("-C a {command} --chart typo"))
            .exits(2)
            .says("`typo`");
    }
    sandbox.run("hook install --chart app").exits(2);
}

#[test]
fn add_takes_no_chart_but_the_new_one() {
    let sandbox = packages(&["a"]);
    sandbox
        .run_untouched("-C a add ../up/db.tgz --chart app")
        .exits(2)
        .says("the chart to add is `db`");
    sandbox.run("-C a add ../up/db.tgz --chart db").ok();
    sandbox.run("check --strict").ok().says("8 files match");
}

#[test]
fn import_takes_whole_packages_that_have_the_chart() {
    let sandbox = Sandbox::in_git();
    let server = Server::start();
    for (folder, names) in [("both", &["app", "db"][..]), ("other", &["db"])] {
        let mut makefile = String::from("update:\n");
        for name in names {
            server.publish(name, "1.0.0", &chart(name, "1.0.0"));
            sandbox.put(&format!("{folder}/charts/{name}"), &chart(name, "1.0.0"));
            makefile += &format!(
                "\thelm pull {name} --repo {} --untar --untardir charts\n",
                server.url
            );
        }
        sandbox.write(&format!("{folder}/Makefile"), makefile);
    }
    sandbox.edit("both/charts/db/values.yaml", "stable", "edited");
    sandbox
        .run_untouched("import --chart typo")
        .exits(2)
        .says("the charts are app, db");

    let run = sandbox.json("import --chart app");
    assert_eq!(reported(&run), ["both"]);
    assert_eq!(run.package()["result"], "drifted");
    assert_eq!(run.findings(), ["modified both/charts/db/values.yaml"]);
}
