//! A patch lands only where its author meant it.

use crate::support::*;

const PATCH: &str = "patches/p.diff";
const APP: &str = "{name: app, archive: app.tgz}";
/// The same chart, taken from a folder of its repository.
const APP_IN_REPOSITORY: &str = "{name: app, archive: repository.tgz, path: deploy/chart}";

/// A chart in which every file but Chart.yaml fits [`change`].
fn upstream(name: &str) -> Files {
    Files::new()
        .with("Chart.yaml", format!("name: {name}\nversion: 1.0.0\n"))
        .with("README.md", "old\n")
        .with("values.yaml", "old\n")
        .with("templates/a.yaml", "old\n")
        .with("examples/small.yaml", "old\n")
}

fn change(path: &str) -> String {
    format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-old\n+new\n")
}

fn create(path: &str) -> String {
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+new\n")
}

fn delete(path: &str) -> String {
    format!("--- a/{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n")
}

fn rename(from: &str, to: &str) -> String {
    format!("diff --git a/{from} b/{to}\nrename from {from}\nrename to {to}\n")
}

fn without_prefixes(patch: &str) -> String {
    patch.replace(" a/", " ").replace(" b/", " ")
}

fn package(charts: &str, patch: &str) -> Sandbox {
    let sandbox = Sandbox::bare();
    sandbox.write("app.tgz", tgz("app/", &upstream("app")));
    let mut repository = Files::new().with("README.md", "old\n");
    for (path, file) in upstream("app") {
        repository.insert(format!("deploy/chart/{path}"), file);
    }
    sandbox.write("repository.tgz", tgz("top/", &repository));
    sandbox.write("chartpatch.yaml", format!("charts: [{charts}]\n"));
    sandbox.write(PATCH, patch);
    sandbox
}

/// Requires that `patch` leaves `want` at `charts/app`, with no warning.
#[track_caller]
fn lands(charts: &str, patch: &str, want: &Files) {
    let sandbox = package(charts, patch);
    sandbox.run("update").ok();
    assert_eq!(sandbox.files("charts/app"), *want, "{patch}");
    sandbox.run("check --strict").ok();
}

fn with_new(paths: &[&str]) -> Files {
    paths
        .iter()
        .fold(upstream("app"), |files, path| files.with(path, "new\n"))
}

#[track_caller]
fn refusal(sandbox: &Sandbox) -> Run {
    let run = sandbox.run_untouched("update").exits(2).says(PATCH);
    sandbox.run("check").exits(2);
    run
}

/// Lists the patch in the manifest as the hint of `refusal` says to.
#[track_caller]
fn confirm(sandbox: &Sandbox, refusal: &Run) {
    let output = format!("{}{}", refusal.out, refusal.err);
    let (_, rest) = output.split_once("`{file: …").unwrap();
    let (options, _) = rest.split_once('`').unwrap();
    let manifest = sandbox.read("chartpatch.yaml");
    sandbox.write(
        "chartpatch.yaml",
        format!("{manifest}patches: [{{file: {PATCH}{options}]\n"),
    );
    sandbox.run("update").ok();
    sandbox.run("check --strict").ok();
}

fn chart_at(name: &str, dest: &str) -> String {
    format!("{{name: {name}, archive: app.tgz, dest: {dest}}}")
}

#[test]
fn a_patch_for_a_chart_that_is_gone_goes_into_no_other() {
    for (folder, prefix) in [
        ("charts", ""),
        ("charts", "packages/system/x/"),
        ("vendor", ""),
        ("third_party/helm", "apps/x/"),
    ] {
        let one = format!("{prefix}{folder}/one");
        let two = chart_at("two", &format!("{folder}/two"));
        for patch in [
            change(&format!("{one}/templates/a.yaml")),
            without_prefixes(&change(&format!("{one}/values.yaml"))),
            create(&format!("{one}/templates/new.yaml")),
            create(&format!("{one}/extra/new.yaml")),
            delete(&format!("{one}/README.md")),
            rename(&format!("{one}/README.md"), &format!("{one}/NOTES.md")),
        ] {
            let sandbox = package(&two, &patch);
            let refusal = refusal(&sandbox).says("is gone");
            confirm(&sandbox, &refusal);
        }
    }
}

#[test]
fn deleting_the_patch_of_a_chart_that_is_gone_is_a_way_out() {
    let two = chart_at("two", "charts/two");
    let both = format!("{}, {two}", chart_at("one", "charts/one"));
    let sandbox = package(&both, &change("charts/one/templates/a.yaml"));
    sandbox.run("update").ok();
    sandbox.write("chartpatch.yaml", format!("charts: [{two}]\n"));
    refusal(&sandbox).says("delete the patch");
    sandbox.sh("rm patches/p.diff").ok();
    sandbox.run("update").ok();
    assert_eq!(sandbox.files("charts/two"), upstream("app"));
    assert!(!sandbox.exists("charts/one"));
}

#[test]
fn the_lock_shows_that_any_other_folder_was_a_dest() {
    for (name, dest, prefix) in [
        ("one", "vendor/one", ""),
        ("one", "one", "packages/x/"),
        ("two", "legacy/two", ""),
        ("app", "charts/app", ""),
    ] {
        let two = chart_at("two", "charts/two");
        let both = format!("{}, {two}", chart_at(name, dest));
        let sandbox = package(&both, &change(&format!("{prefix}{dest}/values.yaml")));
        sandbox.run("update").ok();
        sandbox.write("chartpatch.yaml", format!("charts: [{two}]\n"));
        let refusal = refusal(&sandbox).says("a chart that is gone");
        confirm(&sandbox, &refusal);
        assert_eq!(sandbox.read("charts/two/values.yaml"), "new\n");
    }
}

#[test]
fn a_patch_follows_its_chart_to_a_new_dest() {
    let sandbox = package(APP, &change("charts/app/values.yaml"));
    sandbox.run("update").ok();
    let moved = chart_at("app", "vendor/ours");
    sandbox.write("chartpatch.yaml", format!("charts: [{moved}]\n"));
    sandbox.run("update").ok();
    assert_eq!(sandbox.read("vendor/ours/values.yaml"), "new\n");
}

#[test]
fn a_file_that_one_chart_lacks_is_not_sought_in_another() {
    let charts = format!("{{name: one, archive: app.tgz, remove: [README.md]}}, {APP}");
    refusal(&package(&charts, &change("one/README.md"))).says("another chart");
}

#[test]
fn a_file_beside_the_chart_is_refused_by_name() {
    let inside = change("deploy/chart/values.yaml");
    for charts in [APP, APP_IN_REPOSITORY] {
        for (name, outside) in [
            ("README.md", change("README.md")),
            ("README.md", delete("README.md")),
            ("CHANGELOG.md", create("CHANGELOG.md")),
            ("README.md", rename("README.md", "INTRO.md")),
            ("docs/site/README.md", change("docs/site/README.md")),
            ("docs/site/new.md", create("docs/site/new.md")),
        ] {
            for patch in [
                format!("{inside}{outside}"),
                format!("{outside}\n{inside}"),
                without_prefixes(&format!("{inside}{outside}")),
            ] {
                refusal(&package(charts, &patch))
                    .says(&format!("{name}` seems to be outside the chart `app`"))
                    .says("take this file's diff out");
            }
        }
        lands(charts, &inside, &with_new(&["values.yaml"]));
    }
}

#[test]
fn where_either_file_may_be_the_outside_one_both_are_named() {
    for (one, other) in [
        ("deploy/chart/values.yaml", "test/e2e/values.yaml"),
        ("values.yaml", "docs/README.md"),
    ] {
        refusal(&package(APP, &(change(one) + &change(other))))
            .says("either")
            .says(&format!("`b/{one}`"))
            .says(&format!("`b/{other}`"));
    }
}

#[test]
fn what_shows_the_chart_may_be_its_dest_a_new_file_or_a_rename() {
    let readme = change("README.md");
    for (charts, patch) in [
        (APP, change("charts/app/values.yaml") + &readme),
        (APP, create("charts/app/crds/n.yaml") + &readme),
        (
            APP,
            change("charts/app/values.yaml") + &change("docs/app/README.md"),
        ),
        (
            APP,
            change("charts/app/values.yaml") + &create("templates/own.yaml"),
        ),
        (
            APP_IN_REPOSITORY,
            create("deploy/chart/crds/n.yaml") + &readme,
        ),
        (
            APP_IN_REPOSITORY,
            change("deploy/chart/README.md") + &change("values.yaml"),
        ),
        (
            APP_IN_REPOSITORY,
            rename("deploy/chart/README.md", "docs/site/README.md2"),
        ),
    ] {
        refusal(&package(charts, &patch));
    }
}

#[test]
fn a_lone_file_outside_the_chart_needs_a_word_in_the_manifest() {
    for (charts, patch, path) in [
        (APP_IN_REPOSITORY, change("docs/README.md"), "README.md"),
        (
            APP_IN_REPOSITORY,
            change("deploy/other/values.yaml"),
            "values.yaml",
        ),
        (
            APP_IN_REPOSITORY,
            create("test/templates/n.yaml"),
            "templates/n.yaml",
        ),
        (APP, change("ci/values.yaml"), "values.yaml"),
        (APP, change("examples/values.yaml"), "values.yaml"),
    ] {
        let sandbox = package(charts, &patch);
        confirm(&sandbox, &refusal(&sandbox));
        assert_eq!(sandbox.files("charts/app"), with_new(&[path]));
    }
}

#[test]
fn a_new_file_below_the_path_lands_below_the_dest() {
    for file in ["crds/n.yaml", "n.yaml", "files/templates/n.yaml"] {
        let patch = create(&format!("deploy/chart/{file}"));
        for patch in [without_prefixes(&patch), patch] {
            lands(APP_IN_REPOSITORY, &patch, &with_new(&[file]));
        }
    }
    let patch = rename("deploy/chart/README.md", "deploy/chart/docs/README.md")
        + &delete("deploy/chart/values.yaml");
    let want = upstream("app")
        .without("README.md")
        .without("values.yaml")
        .with("docs/README.md", "old\n");
    lands(APP_IN_REPOSITORY, &patch, &want);
    let charts = format!("{}, {APP_IN_REPOSITORY}", chart_at("other", "charts/other"));
    let patch = create("deploy/chart/templates/n.yaml");
    lands(&charts, &patch, &with_new(&["templates/n.yaml"]));
}

#[test]
fn a_file_below_the_path_never_falls_back_on_a_namesake() {
    package(APP_IN_REPOSITORY, &change("deploy/chart/docs/README.md"))
        .run_untouched("update")
        .exits(1)
        .says("matches no vendored file");
}

#[test]
fn without_a_path_the_place_of_such_a_file_is_asked_for() {
    let sandbox = package(APP, &create("deploy/chart/crds/n.yaml"));
    confirm(&sandbox, &refusal(&sandbox).says("give the `strip`"));
    assert!(sandbox.exists("charts/app/deploy/chart/crds/n.yaml"));
    sandbox.edit("chartpatch.yaml", "strip: 1", "strip: 3");
    sandbox.run("update").ok();
    assert_eq!(sandbox.files("charts/app"), with_new(&["crds/n.yaml"]));
}

#[test]
fn paths_that_leave_no_doubt_need_no_options() {
    let both = with_new(&["values.yaml", "README.md"]);
    for charts in [APP, APP_IN_REPOSITORY] {
        for root in [
            "",
            "app/",
            "app-1.0.0/",
            "chart/",
            "x/charts/app/",
            "deploy/chart/",
        ] {
            let patch =
                change(&format!("{root}values.yaml")) + &change(&format!("{root}README.md"));
            lands(charts, &patch, &both);
            lands(charts, &without_prefixes(&patch), &both);
        }
        for file in ["crds/n.yaml", "docs/deep/n.md", "files/crds/n.yaml"] {
            lands(charts, &create(file), &with_new(&[file]));
        }
        let subchart = ["charts/sub/Chart.yaml", "charts/sub/templates/n.yaml"];
        lands(charts, &subchart.map(create).concat(), &with_new(&subchart));

        let joined = change("charts/app/README.md") + &change("values.yaml");
        lands(charts, &joined, &both);
        let copies = (change("X/values.yaml") + &delete("X/README.md") + &create("X/n.yaml"))
            .replace("a/X", "a/before")
            .replace("b/X", "b/after");
        let want = with_new(&["values.yaml", "n.yaml"]).without("README.md");
        lands(charts, &copies, &want);
    }
}

#[test]
fn a_chart_is_known_by_its_own_name_even_offline() {
    let charts = chart_at("ours", "charts/ours");
    let sandbox = package(&charts, &change("charts/app/values.yaml"));
    sandbox.run("update").ok();
    assert_eq!(sandbox.read("charts/ours/values.yaml"), "new\n");
    for file in ["chartpatch.yaml", "chartpatch.lock"] {
        let text = sandbox.read(file);
        sandbox.write(
            file,
            text.replace("app.tgz", "https://gone.invalid/app.tgz"),
        );
    }
    sandbox.forget_cache();
    sandbox.run("check --offline").ok();
}

const NOTICES: [&str; 14] = [
    "Only in b/templates: new.yaml\n",
    "Binary files a/logo.png and b/logo.png differ\n",
    "Files a/logo.png and b/logo.png differ\n",
    "Symbolic links a/link and b/link differ\n",
    "File a/x is a directory while file b/x is a regular file\n",
    "diff -r 0123456789ab logo.png\nBinary file logo.png has changed\n",
    "Index: logo.png\n=====\nCannot display: file marked as a binary type.\n",
    "Property changes on: run.sh\n_____\nAdded: svn:executable\n",
    "Submodule lib 1234567..89abcde:\n",
    "Submodule lib contains modified content\n",
    "diff --cc run.sh\nmode 100644,100755..100755\n",
    "diff -r a/README.md b/README.md\n1c1\n< old\n---\n> new\n",
    "Index: empty\n=====\nIndex: values.yaml\n",
    "diff --git a/README.md b/README.md\nold mode 100755\nnew mode 100644\nindex 12..34\n\n",
];

/// Each notice before and after a change to values.yaml, in both formats.
fn incomplete_patches() -> Vec<String> {
    let context = "*** a/values.yaml\n--- b/values.yaml\n***************\n\
                   *** 1 ****\n! old\n--- 1 ----\n! new\n";
    let mut patches = Vec::new();
    for notice in NOTICES {
        patches.push(format!("{notice}{}", change("values.yaml")));
        patches.push(format!("{}{notice}", change("values.yaml")));
        patches.push(format!("{context}{notice}"));
    }
    patches
}

#[test]
fn a_change_that_is_only_mentioned_is_a_warning() {
    for patch in incomplete_patches() {
        let sandbox = package(APP, &patch);
        let want = [format!("patch-incomplete {PATCH}")];
        assert_eq!(sandbox.json("update").ok().findings(), want, "{patch}");
        assert_eq!(sandbox.files("charts/app"), with_new(&["values.yaml"]));
        assert_eq!(sandbox.json("check --strict").exits(1).findings(), want);
    }
}

#[test]
fn the_hint_for_a_mentioned_change_works() {
    let notice = "Only in b: n.yaml\n";
    let sandbox = package(APP, &(change("values.yaml") + notice));
    let update = sandbox.run("update").ok().says("delete this line");
    sandbox.edit(PATCH, notice, "");
    sandbox.write("charts/app/n.yaml", "new\n");
    sandbox.sh(&update.hinted("chartpatch patch new")).ok();
    sandbox.run("check --strict").ok();
}

#[test]
fn a_change_that_cannot_be_left_out_is_refused() {
    let new_binary = "diff --git a/logo.png b/logo.png\nnew file mode 100644\n";
    for (part, code, words) in [
        (
            format!("{new_binary}Binary file logo.png has changed\n"),
            1,
            "does not contain",
        ),
        (
            format!("{new_binary}Files /dev/null and b/logo.png differ\n"),
            1,
            "does not contain",
        ),
        (
            "diff --cc f\n--- a/f\n+++ b/f\n@@@ -1 -1 +1 @@@\n--a\n++b\n".into(),
            2,
            "combined diff",
        ),
        (
            "diff --git a/lib b/lib\nnew file mode 160000\n".into(),
            2,
            "this mode",
        ),
        (
            change("lib").replace("-old", "-Subproject commit 1"),
            1,
            "`a/lib` matches no",
        ),
        (
            "Index: README.md\n@@ -1 +1 @@\n-old\n+new\n".into(),
            2,
            "no `---`",
        ),
    ] {
        for patch in [
            change("values.yaml") + &part,
            part.clone() + &change("values.yaml"),
        ] {
            let sandbox = package(APP, &patch);
            sandbox.run_untouched("update").exits(code).says(words);
        }
    }
}

#[test]
fn blank_lines_in_a_header_are_passed() {
    let git = "diff --git a/values.yaml b/values.yaml\n";
    let diff = change("values.yaml");
    for patch in [
        format!("{git}\n{diff}"),
        format!("{git}\n{diff}").replace('\n', "\r\n"),
        format!("{git}\nindex 12..34 100644\n \n\n{diff}"),
        diff.replace("@@ -", "\n@@ -"),
    ] {
        lands(APP, &patch, &with_new(&["values.yaml"]));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn a_git_header_does_not_take_the_hunks_of_another_file() {
    let mode = "diff --git a/README.md b/README.md\nold mode 100644\nnew mode 100755\n";
    let want = with_new(&["values.yaml"]).with_kind("README.md", 'x', "old\n");
    lands(APP, &format!("{mode}\n{}", change("values.yaml")), &want);
    lands(APP, &format!("{mode}{}", change("values.yaml")), &want);
    let stale = "diff --git a/x.yaml b/x.yaml\nnew file mode 100644\n";
    lands(
        APP,
        &format!("{stale}{}", create("n.yaml")),
        &with_new(&["n.yaml"]),
    );
    let patch = format!(
        "diff --git a/README.md b/README.md\n\n{}",
        change("values.yaml")
    );
    refusal(&package(APP, &patch)).says("is not followed by");
}

#[test]
fn what_a_commit_message_quotes_is_no_change() {
    let message = "Subject: [PATCH] Undo\n\nUpstream did this:\n\n@@ -1 +1 @@\n-x\n+y\n\n\
                   \x20   @@ -2 +2 @@\n\nBinary files a/x and b/x differ\n---\n";
    let mail = |path| {
        format!(
            "From 0 Mon Sep 17 00:00:00 2001\n{message}{}-- \n",
            change(path)
        )
    };
    let want = with_new(&["values.yaml", "README.md"]);
    lands(APP, &(mail("values.yaml") + &mail("README.md")), &want);

    let git = "diff --git a/values.yaml b/values.yaml\n";
    let patch = format!(
        "Only in production: be new\n\n{git}{}",
        change("values.yaml")
    );
    lands(APP, &patch, &with_new(&["values.yaml"]));
}

#[test]
fn a_hunk_in_a_description_does_not_stop_the_patch() {
    let patch = format!(
        "Undo this:\n@@ -1 +1 @@\n-x\n+y\n\n{}",
        change("values.yaml")
    );
    let sandbox = package(APP, &patch);
    sandbox.run("update").ok();
    assert_eq!(sandbox.files("charts/app"), with_new(&["values.yaml"]));
}

#[test]
fn a_new_file_whose_folders_may_mean_two_places_is_asked_about() {
    for (name, other_place) in [
        ("dashboards/app/x.json", "dashboards/app/x.json"),
        ("helm/values-prod.yaml", "values-prod.yaml"),
        ("deploy/chart/x.yaml", "x.yaml"),
        ("helm/crds/a.yaml", "crds/a.yaml"),
        ("k8s/app/files/templates/a.tpl", "files/templates/a.tpl"),
    ] {
        let sandbox = package(APP, &create(name));
        let refusal = refusal(&sandbox).says(&format!("to get `{other_place}`"));
        let strip = refusal.out.split("give the `strip` ").nth(1).unwrap();
        let item = format!("{{file: {PATCH}, chart: app, strip: {}}}", &strip[..1]);
        let manifest = format!("charts: [{APP}]\npatches: [{item}]\n");
        sandbox.write("chartpatch.yaml", manifest);
        sandbox.run("update").ok();
        assert_eq!(sandbox.files("charts/app"), with_new(&[other_place]));
    }
    let sandbox = package(&chart_at("app", "ours"), &create("templates/ours/x.yaml"));
    confirm(&sandbox, &refusal(&sandbox));
    assert!(sandbox.exists("ours/x.yaml"));
}

#[test]
fn a_new_file_needs_no_options_where_its_folders_are_plain() {
    for (patch, file) in [
        (without_prefixes(&create("crds/a.yaml")), "crds/a.yaml"),
        (create("crds/a.yaml").replace(" b/", " ./b/"), "crds/a.yaml"),
        (create("top.yaml").replace(" b/", " ./b/"), "top.yaml"),
        (create("examples/app/x.yaml"), "examples/app/x.yaml"),
        (create("deploy/helm/app/x.yaml"), "x.yaml"),
        (change("deploy/charts/app-chart/values.yaml"), "values.yaml"),
        (change("charts/helm-chart/values.yaml"), "values.yaml"),
    ] {
        lands(APP, &patch, &with_new(&[file]));
    }
    let charts = format!("{}, {APP}", chart_at("other", "charts/other"));
    let patch = change("deploy/helm/app/values.yaml");
    lands(&charts, &patch, &with_new(&["values.yaml"]));
}

#[test]
fn a_namesake_further_up_is_not_taken_for_a_file_that_is_not_vendored() {
    for name in [
        "deploy/helm/app/ci/values.yaml",
        "x/app/examples/values.yaml",
    ] {
        refusal(&package(APP, &change(name))).says("not vendored");
    }
}

#[test]
fn a_gone_chart_is_known_by_its_name_and_through_a_series_file() {
    for (file, line, name) in [
        ("p.diff", "p.diff", "deploy/helm/one/values.yaml"),
        ("p.diff", "p.diff -p3", "charts/one/values.yaml"),
        ("one/p.diff", "one/p.diff", "values.yaml"),
    ] {
        let two = chart_at("two", "charts/two");
        let sandbox = package(&format!("{}, {two}", chart_at("one", "charts/one")), "");
        sandbox.sh("rm patches/p.diff").ok();
        sandbox.write(&format!("patches/{file}"), change(name));
        sandbox.write("patches/series", line);
        sandbox.run("update").ok();
        assert_eq!(sandbox.read("charts/one/values.yaml"), "new\n");
        sandbox.write("chartpatch.yaml", format!("charts: [{two}]\n"));
        sandbox.run_untouched("update").exits(2).says("is gone");
    }
}

#[test]
fn a_diff_of_the_package_s_own_files_goes_into_no_chart() {
    for patch in [
        change("pk/web/values.yaml"),
        create("pk/web/templates/n.yaml"),
    ] {
        let sandbox = package(APP, &patch);
        let script = "git init -q\nmkdir -p pk/web\nmv chartpatch.yaml app.tgz patches pk/web";
        sandbox.sh(script).ok();
        refusal(&sandbox).says("the package itself");
    }
}

#[test]
fn a_hunk_below_a_mail_s_message_is_no_quotation() {
    let stray = "Subject: x\n\nWhy.\n---\n x | 2 +-\n\n@@ -1 +1 @@\n-a\n+b\n";
    package(APP, &format!("{stray}{}", change("values.yaml")))
        .run("update")
        .says("patch-incomplete");
}
