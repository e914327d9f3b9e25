//! The layouts of other tools.

use super::{adopt, more_replicas, published, world, world_in, write};
use crate::sources::{forge, release};
use crate::support::*;

fn download(world: &World, version: &str) {
    let name = format!("app-{version}.tgz");
    world.write(
        &format!("wrap/charts/{name}"),
        world.server.get(&format!("/{name}")).unwrap(),
    );
}

#[test]
fn a_wrapper_with_archives_takes_its_versions_from_chart_yaml() {
    let world = world();
    let items = "- {name: app, alias: old, version: ~1.0.0, repository: URL}\n\
                 - {name: app, version: 2.0.0, repository: URL}\n\
                 - {name: own, version: 1.0.0, repository: 'file://../own'}\n";
    write(
        &world,
        "wrap/Chart.yaml",
        &format!("name: wrap\ndependencies:\n{items}"),
    );
    world.server.publish("app", "1.0.5", &published("1.0.5"));
    download(&world, "1.0.0");
    download(&world, "2.0.0");
    adopt(&world, "import", "wrap/charts/app-2.0.0.tgz").says("old 1.0.0, app 2.0.0");
    let entry = |name| format!("  - name: {name}\n    from: Chart.yaml\n    packed: true\n");
    assert_eq!(
        world.read("wrap/chartpatch.yaml"),
        format!("charts:\n{}{}", entry("old"), entry("app"))
    );
}

#[test]
fn a_wrapper_gives_the_source_where_from_would_not_do() {
    let world = world();
    let named = "name: wrap\ndependencies: [{name: app, version: 1.0.0, repository: '@theirs'}]\n";
    write(&world, "wrap/Chart.yaml", named);
    write(
        &world,
        "wrap/Chart.lock",
        "dependencies: [{name: app, version: 1.0.0, repository: URL}]\n",
    );
    download(&world, "1.0.0");
    write(
        &world,
        "own/Chart.yaml",
        "name: own\ndependencies: [{name: app, version: 1.1.0-x, repository: URL}]\n",
    );
    world.put(
        "own/charts/app",
        &published("1.1.0").replacing("Chart.yaml", "1.1.0", "1.1.0-x"),
    );
    world.run("import --capture").ok();
    world.run("check --fresh").ok();
    for package in ["wrap", "own"] {
        assert!(
            world
                .read(&format!("{package}/chartpatch.yaml"))
                .contains("repo: http")
        );
    }
}

#[test]
fn dependencies_that_git_ignores_are_not_vendored() {
    let world = world();
    write(
        &world,
        "wrap/Chart.yaml",
        "name: wrap\ndependencies: [{name: app, version: 1.0.0, repository: URL}]\n",
    );
    world.write(".gitignore", "*.tgz\n");
    download(&world, "1.0.0");
    world
        .run_untouched("import")
        .exits(2)
        .says("found no recipe");
}

#[test]
fn tanka_may_have_a_chart_at_several_versions() {
    let world = world();
    world.server.publish("app", "v3.0.0", &published("v3.0.0"));
    let chartfile = "directory: vendored\nrepositories: [{name: up, url: URL}]\nrequires:\n\
                     - {chart: up/app, version: 3.0.0}\n\
                     - {chart: up/app, version: 1.0.0, directory: old}\n";
    write(&world, "lib/chartfile.yaml", chartfile);
    world.put("lib/vendored/app", &published("v3.0.0"));
    world.put("lib/vendored/old", &published("1.0.0"));
    adopt(&world, "import", "lib/vendored/old/values.yaml").says("app v3.0.0, app 1.0.0");
}

fn ranchers_patch(file: &str, old: &str, new: &str) -> String {
    format!("--- charts-original/{file}\n+++ charts/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_rancher_package_is_built_from_its_generated_changes_where_they_lie() {
    let world = world_in(forge());
    let declaring = "name: app\nversion: 1.0.0\ndependencies:\n\
                     - {name: db, version: 1.0.0, repository: elsewhere}\n";
    let commit = release(
        &world,
        "",
        &published("1.0.0").with("Chart.yaml", declaring),
    );
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    let package = format!(
        "url: https://forge.invalid/o/r.git\nsubdirectory: deploy/app\ncommit: {commit}\n\
         packageVersion: 03\nunknown: true\nadditionalCharts:\n\
         - {{workingDir: charts-crd, crdOptions: {{templateDirectory: crd-template}}}}\n\
         - {{workingDir: charts-extra, upstreamOptions: {{url: URL/app-2.0.0.tgz}}}}\n"
    );
    world.sh("ln -s r ../forge/o/r.git").ok();
    write(&world, "packages/ours/package.yaml", &package);
    let replicas = ranchers_patch("values.yaml", "replicas: 1", "replicas: 2");
    let changes = Files::new()
        .with("patch/values.yaml.patch", &*replicas)
        .with(
            "patch/templates/release.yaml.patch",
            ranchers_patch("templates/release.yaml", "release: 1.0.0", "ours: 1"),
        )
        .with("overlay/app-readme.md", "Ours.\n")
        .with("exclude/crds/a.yaml", "kind: A\n")
        .with(
            "dependencies/db/dependency.yaml",
            format!("url: {}/db-1.0.0.tgz\n", world.server.url),
        )
        .with(
            "additional-charts/charts-extra/generated-changes/patch/values.yaml.patch",
            &*replicas,
        );
    world.put("packages/ours/generated-changes", &changes);
    world.write("packages/own/package.yaml", "url: local\n");

    let run = adopt(&world, "import", "packages/ours/charts/values.yaml");
    run.says("generating the CRD chart `charts-crd`")
        .says("exported")
        .says("1 package: 1 clean");
    let built = world.files("packages/ours/charts");
    assert!(built.contains_key("app-readme.md") && built.contains_key("charts/db/Chart.yaml"));
    assert!(!built.contains_key("crds/a.yaml"));
    assert!(
        world
            .read("packages/ours/charts/Chart.yaml")
            .contains("file://./charts/db")
    );
    assert!(
        world
            .read("packages/ours/charts-extra/values.yaml")
            .starts_with("replicas: 2")
    );
    assert!(
        world
            .read("packages/ours/chartpatch.yaml")
            .contains("overlay: generated-changes/overlay")
    );
    assert_eq!(
        world.read("packages/ours/.gitignore"),
        "/charts/\n/charts-extra/\n"
    );
}

#[test]
fn a_rancher_package_that_cannot_be_built_is_not_imported() {
    let world = world();
    write(
        &world,
        "packages/a/package.yaml",
        "url: URL/app-1.0.0.tgz\n",
    );
    world.write(
        "packages/a/generated-changes/patch/values.yaml.patch",
        ranchers_patch("values.yaml", "no", "such"),
    );
    world.write("packages/b/package.yaml", "url: packages/a\n");
    world.write("packages/c/package.yaml", "url: [\n");
    world.write("packages/c/generated-changes/overlay/a.md", "");
    world
        .run_untouched("import --capture")
        .exits(2)
        .says("3 not imported");
}

const TWO_STAGES: &str = "\
directories:
- path: vendor
  contents:
  - path: up
    git: {url: 'https://forge.invalid/o/r', ref: main}
    includePaths: [deploy/app/**/*]
- path: helm/ours
  contents:
  - path: .
    directory: {path: vendor/up/deploy/app}
    excludePaths: [crds/b.yaml]
    ignorePaths: [Chart.yaml, absent.md]
";

const SYNC_SCRIPT: &str = r#"#!/usr/bin/env bash
cd "$(dirname "$0")/.."
say() {
  echo "$1"
}
rm -rf helm/ours/templates
vendir sync
./sync/patches/second/patch.sh
# ./sync/patches/off/patch.sh
./sync/patches/first/patch.sh
"#;

const PATCH_SCRIPT: &str = r#"#!/usr/bin/env bash
set -eu
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$here/../../common.sh"
cd "$top"
"#;

#[test]
fn vendir_in_two_stages_with_the_patches_of_its_sync_script() {
    let world = world_in(forge());
    let commit = release(&world, "", &published("1.0.0"));
    release(&world, "", &published("2.0.0"));
    let lock = format!(
        "directories:\n- path: vendor\n  contents: [{{path: up, git: {{sha: {commit}}}}}]\n"
    );
    let apply = r#"git apply ".${here#"$top"}/a.patch""#;
    let then_three = more_replicas("helm/ours/")
        .replace(": 2", ": 3")
        .replace(": 1", ": 2");
    let files = Files::new()
        .with(".gitignore", "/vendor/\n")
        .with("vendir.yml", TWO_STAGES)
        .with("vendir.lock.yml", lock)
        .with("Makefile", "tool:\n\tcurl -sSL https://tools.invalid/t.tgz | tar xz -C bin\n")
        .with("diffs/values.patch", "output for reviewers")
        .with("sync/sync.sh", SYNC_SCRIPT)
        .with("sync/common.sh", "top=$(git rev-parse --show-toplevel)\n")
        .with("sync/patches/second/a.patch", more_replicas("helm/ours/"))
        .with("sync/patches/second/patch.sh", format!("{PATCH_SCRIPT}{apply}\n"))
        .with("sync/patches/first/b.patch", then_three)
        .with("sync/patches/first/vpa.yaml", "kind: VPA\n")
        .with("sync/patches/first/patch.sh", format!(
            "{PATCH_SCRIPT}git apply \"$here/b.patch\"\ncp \"$here\"/*.yaml helm/ours/templates/\n\
             sed -i 's/info/warn/g' helm/ours/values.yaml\n"
        ));
    world.put(".", &files);
    let vendored = published("1.0.0")
        .without("crds/b.yaml")
        .with("Chart.yaml", "name: ours\nversion: 9.0.0\n")
        .with("templates/vpa.yaml", "kind: VPA\n")
        .replacing("values.yaml", "replicas: 1", "replicas: 3")
        .replacing("values.yaml", "info", "warn");
    world.put("helm/ours", &vendored);
    adopt(&world, "import", "helm/ours/values.yaml").says("1 clean");
    let manifest = world.read("chartpatch.yaml");
    for part in [
        &commit,
        "path: deploy/app",
        "remove: [crds/b.yaml, Chart.yaml]",
        "ignore:\n  - helm/ours/Chart.yaml\n  - helm/ours/absent.md\n",
    ] {
        assert!(manifest.contains(part), "{manifest}");
    }
    assert_eq!(manifest.matches("- name:").count(), 1);
    world.run("check --strict").ok();
}

#[test]
fn vendir_names_a_chart_in_a_registry_in_two_ways() {
    let world = world();
    world.server.push("1.0.0");
    let oci = world.server.oci();
    let (host, organisation) = oci.rsplit_once('/').unwrap();
    for (folder, chart) in [
        ("whole", format!("name: '{oci}/app', version: v1.0.0")),
        (
            "split",
            format!("name: {organisation}/app, version: 1.0.0, repository: {{url: '{host}'}}"),
        ),
    ] {
        let config = format!(
            "directories:\n- {{path: vendor, contents: [{{path: app, helmChart: {{{chart}}}}}]}}\n\
             - {{path: helm, contents: [{{path: app, directory: {{path: vendor/app}}}}]}}\n"
        );
        world.write(&format!("{folder}/vendir.yml"), config);
        world.put(&format!("{folder}/helm/app"), &app("1.0.0"));
    }
    adopt(&world, "import", "split/helm/app/values.yaml").says("2 clean");
}
