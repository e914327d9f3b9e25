//! `import` and `add`.

use crate::sources::{forge, release};
use crate::support::*;

/// A repository with 1.0.0 vendored by hand in `pkg`, whose source has a newer release.
fn by_hand() -> World {
    let world = World::of(
        Sandbox::in_git(),
        &app("1.0.0")
            .with("tests/t.yaml", "")
            .with("crds/c.yaml", "crd\n"),
    );
    world.server.publish("app", "1.5.0", &app("1.5.0"));
    world.sh("rm chartpatch.yaml").ok();
    world.put("pkg/charts/app", &app("1.0.0").with("crds/c.yaml", "crd\n"));
    world
}

fn recipe(world: &World, more: &str) -> String {
    format!(
        "update:\n\
         \trm -rf charts\n\
         \thelm repo add r {}\n\
         \thelm pull r/app --version ^1 --untar --untardir charts\n\
         \trm -rf charts/app/tests\n\
         {more}",
        world.server.url
    )
}

fn change(old: &str, new: &str) -> String {
    format!(
        "--- a/x/pkg/charts/app/values.yaml\n\
         +++ b/x/pkg/charts/app/values.yaml\n\
         @@ -1 +1 @@\n\
         -replicas: {old}\n\
         +replicas: {new}\n"
    )
}

#[test]
fn a_recipe_becomes_a_manifest_for_what_is_vendored() {
    let world = by_hand();
    world.write(
        "pkg/Makefile",
        recipe(
            &world,
            "\tpatch -p3 < patches/z.diff\n\
             \tpatch -p3 < patches/a.diff\n\
             \ttouch ../ran && sed -i s/a/b/ Dockerfile\n\
             \tmv charts/app/crds/c.yaml ../crds/templates/\n",
        ),
    );
    world.put(
        ".",
        &Files::new()
            .with("pkg/patches/z.diff", change("1", "2"))
            .with("pkg/patches/a.diff", change("2", "3"))
            .with("pkg/Chart.yaml", "name: p")
            .with("pkg/.helmignore", "images")
            .with("pkg/charts/own/Chart.yaml", "name: own"),
    );
    world.put(
        "crds",
        &Files::new()
            .with("Chart.yaml", "name: crds")
            .with("templates/own.yaml", ""),
    );
    world
        .sh("mv pkg/charts/app/crds/c.yaml crds/templates")
        .ok();
    world.edit("pkg/charts/app/values.yaml", "replicas: 1", "replicas: 3");
    let before = world.files("");
    world
        .run_untouched("import --dry-run")
        .ok()
        .says("nothing was written");
    world
        .run("import")
        .ok()
        .says("clean  pkg   app 1.0.0")
        .says("pkg/Makefile:8: sed -i s/a/b/ Dockerfile")
        .says("`ignore`: pkg/charts/own")
        .says("update:\n\tchartpatch update");
    let head = format!(
        "charts:\n  - name: app\n    repo: {}\n    version: \"1.0.0\"\n    track: \"^1\"\n",
        world.server.url
    );
    assert_eq!(
        world.read("pkg/chartpatch.yaml"),
        format!(
            "{head}    remove: [tests, crds/c.yaml]\n\
             patches:\n\
             \x20 - patches/z.diff\n\
             \x20 - patches/a.diff\n\
             ignore:\n\
             \x20 - charts/own\n"
        )
    );
    assert_eq!(
        world.read("crds/chartpatch.yaml"),
        "charts:\n\
         \x20 - name: app\n\
         \x20   from: \"../pkg/chartpatch.yaml\"\n\
         \x20   path: crds\n\
         \x20   only: [c.yaml]\n\
         \x20   dest: templates\n\
         ignore:\n\
         \x20 - templates/own.yaml\n"
    );
    assert_eq!(
        world.read("pkg/.helmignore"),
        "images\n/chartpatch.yaml\n/chartpatch.lock\n/patches/\n"
    );
    let after = world.files("");
    for (path, file) in &before {
        let is_unchanged = after[path] == *file;
        assert!(is_unchanged || path.ends_with(".helmignore"), "{path}");
    }
    assert!(!world.exists("ran"));
    world.run("check --strict").ok();
    world.run_untouched("update").ok();
    world
        .run_untouched("import")
        .ok()
        .says("has a manifest already");
}

#[test]
fn drift_is_reported_or_captured_and_one_failure_stops_no_other() {
    let world = by_hand();
    world.write("pkg/Makefile", recipe(&world, ""));
    world.write(
        "broken/Makefile",
        "update:\n\thelm pull unknown/app --untar\n",
    );
    world.write("tool/Makefile", "update:\n\tgo get -u ./...\n");
    world.edit("pkg/charts/app/values.yaml", "info", "debug");
    world
        .run("import")
        .exits(2)
        .says("not imported  broken")
        .says("drifted       pkg     app 1.0.0: charts/app/values.yaml")
        .omits("tool");
    world.run_untouched("update").exits(1).says("hand-edit");
    world.sh("rm pkg/chartpatch.*").ok();
    world.run("import pkg --capture").ok().says("captured");
    world.run("check --strict").ok();
    assert!(
        world
            .read("pkg/patches/captured.diff")
            .contains("+  level: debug")
    );
    world.run("import tool").exits(2).says("found no recipe");
}

#[test]
fn a_file_may_be_removed_after_it_is_patched() {
    let world = by_hand();
    world.write(
        "pkg/Makefile",
        recipe(
            &world,
            "\tpatch -p3 < patches/a.diff\n\trm charts/app/values.yaml\n",
        ),
    );
    world.write("pkg/patches/a.diff", change("1", "2"));
    world.sh("rm pkg/charts/app/values.yaml").ok();
    world
        .run("import --capture")
        .ok()
        .says("the removal of charts/app/values.yaml");
    world.run("check --strict").ok();
}

#[test]
fn a_misleading_chart_version_is_seen_through() {
    let sandbox = forge();
    let at = |n: u32| app("0.0.0+latest").with("templates/release.yaml", format!("release: {n}\n"));
    let commits: Vec<_> = (1..=4)
        .map(|n| release(&sandbox, &format!("v1.{n}.0"), &at(n)))
        .collect();
    let url = "https://forge.invalid/o/r";
    let tag = "tag=$$(git ls-remote --tags https://forge.invalid/o/r | \
               awk -F'[/^]' '/v1\\./ {t=$$3} END{print t}')";
    for (name, command, want) in [
        (
            "tags",
            format!(
                "{tag} && curl -sSL {url}/archive/refs/tags/$$tag.tar.gz | tar xz \
                 --strip 2 -C charts r-$${{tag#v}}/deploy/app"
            ),
            "tags/v{version}.tar.gz\"\n    version: \"1.2.0\"\n    track: \"1\"".to_owned(),
        ),
        (
            "branch",
            format!(
                "curl -sSL {url}/archive/refs/heads/main.tar.gz | tar xz \
                 --strip 2 -C charts r-main/deploy/app"
            ),
            format!("/archive/{}.tar.gz", commits[1]),
        ),
        (
            "clone",
            format!("git clone --branch main {url} /tmp/r && cp -r /tmp/r/deploy/app charts/app"),
            commits[1].clone(),
        ),
        (
            "clone-tag",
            format!(
                "git clone --branch v1.2.0 {url} src && mv src/deploy/app charts/app && rm -rf src"
            ),
            "version: \"v1.2.0\"".to_owned(),
        ),
    ] {
        sandbox.write(
            &format!("{name}/Makefile"),
            format!("update:\n\trm -rf charts\n\t{command}\n"),
        );
        sandbox.put(&format!("{name}/charts/app"), &at(2));
        sandbox.run(&format!("import {name}")).ok();
        let manifest = sandbox.read(&format!("{name}/chartpatch.yaml"));
        assert!(manifest.contains(&want), "{manifest}");
    }
    sandbox.run("check --strict").ok();
}

#[test]
fn dependencies_vendir_and_chart_vendor() {
    let world = World::new();
    let db = chart("db", "2.0.0");
    let url = &world.server.url;
    world.server.publish("db", "2.0.0", &db);
    world
        .server
        .put("/src.tgz", tgz("top/deploy/", &app("1.0.0")));
    world.sh("rm chartpatch.yaml").ok();
    world.write(
        "parent/Chart.yaml",
        format!(
            "name: p\n\
             dependencies:\n\
             - {{name: app, version: 1.x, repository: '{url}'}}\n\
             - {{name: packed, version: 1.0.0, repository: '{url}'}}\n"
        ),
    );
    world.put("parent/charts/app", &app("1.0.0"));

    let contents = format!(
        "  - {{path: app, helmChart: {{name: app, version: 1.0.0, \
         repository: {{url: '{url}'}}}}, excludePaths: [templates/**/*]}}\n\
         \x20 - {{path: src, http: {{url: '{url}/src.tgz'}}, includePaths: [top/deploy/*.yaml], \
         newRootPath: top/deploy}}\n"
    );
    world.write(
        "vendir/vendir.yml",
        format!("directories:\n- path: vendor\n  contents:\n{contents}"),
    );
    let flat = app("1.0.0")
        .without("templates/service.yaml")
        .without("templates/deployment.yaml");
    world.put("vendir/vendor/app", &flat);
    world.put("vendir/vendor/src", &flat);

    world.write(
        "cv/.charts.yml",
        format!(
            ".r: &r\n\
             \x20 url: {url}\n\
             charts:\n\
             - name: app\n\
             \x20 version: 1.0.0\n\
             \x20 repository: *r\n\
             \x20 dependencies: [{{name: db, version: 2.0.0, repository: '{url}'}}]\n\
             \x20 patches: {{gerrit: {{review.invalid: [1]}}}}\n"
        ),
    );
    world.write(
        "cv/charts/patches/app/0001-x.patch",
        "--- a/app/values.yaml\n\
         +++ b/charts/app/values.yaml\n\
         @@ -1 +1 @@\n\
         -replicas: 1\n\
         +replicas: 2\n",
    );
    world.put(
        "cv/charts/app",
        &app("1.0.0")
            .replacing("values.yaml", "replicas: 1", "replicas: 2")
            .with("requirements.yaml", "generated\n"),
    );
    world.put("cv/charts/app/charts/db", &db);

    world
        .run("import --capture")
        .ok()
        .says("3 packages: 2 clean, 1 captured")
        .says("Gerrit");
    world.run("check --strict").ok();
    assert!(
        !world
            .read("cv/patches/0002-captured.diff")
            .contains("replicas")
    );
}

#[test]
fn add_takes_what_helm_pull_takes() {
    let mut world = World::of(forge(), &app("1.0.0"));
    world.server.publish("app", "1.5.0", &app("1.5.0"));
    world.server.push("1.5.0");
    release(&world, "v1.5.0", &app("1.5.0"));
    world.write(
        "../repositories.yaml",
        format!(
            "repositories: [{{name: mine, url: '{}'}}]",
            world.server.url
        ),
    );
    world.set(
        "HELM_REPOSITORY_CONFIG",
        world.root.join("repositories.yaml").display().to_string(),
    );
    world.sh("rm chartpatch.yaml").ok();
    let url = &world.server.url;
    let oci = world.server.oci();
    let forge = "https://forge.invalid/o/r";
    let sources = [
        "mine/app".into(),
        format!("app --repo {url} --version ^1"),
        format!("{oci}/app:1.5.0"),
        format!("{url}/app-1.5.0.tgz"),
        forge.into(),
        format!("{forge}/archive/refs/tags/v1.5.0.tar.gz"),
    ];
    for (n, source) in sources.iter().enumerate() {
        let script = format!(
            "mkdir {n}
             cd {n}
             chartpatch add {source}
             chartpatch check --strict
             cat chartpatch.yaml"
        );
        world.sh(&script).ok().says("1.5.0\"\n");
        assert_eq!(
            world.files(&format!("{n}/charts/app")),
            app("1.5.0"),
            "{source}"
        );
    }
    world
        .run_untouched("-C 0 add mine/app")
        .exits(2)
        .says("already vendored");
    world
        .run_untouched("-C 0 add other/app")
        .exits(2)
        .says("no repository `other`");
    world
        .sh("cd 0
             echo '# Mine.' >> chartpatch.yaml
             touch Chart.yaml
             chartpatch add mine/app --version 1.0.0 --dest charts/old
             chartpatch check --strict")
        .ok();
    assert!(
        world
            .read("0/chartpatch.yaml")
            .ends_with("    dest: charts/old\n# Mine.\n")
    );
    assert!(world.read("0/.helmignore").contains("/patches/"));
    world.write("new/charts/app/values.yaml", "mine");
    world
        .run_untouched("-C new add mine/app")
        .exits(1)
        .says("already at `charts/app`");
}

#[test]
fn a_sibling_that_gets_files_has_its_own_recipe_read_too() {
    let world = by_hand();
    world.write(
        "pkg/Makefile",
        recipe(&world, "\tmv charts/app/crds/c.yaml ../other/templates/\n"),
    );
    world.write("other/Makefile", recipe(&world, ""));
    world.write("other/Chart.yaml", "name: other");
    world.sh("cp -r pkg/charts other").ok();
    world.sh("mkdir other/templates").ok();
    world
        .sh("mv pkg/charts/app/crds/c.yaml other/templates")
        .ok();
    world.run("import pkg").ok().omits("`ignore`");
    world.edit("other/charts/app/values.yaml", "info", "debug");
    world.run("check other").exits(1).says("error[modified]");
    world
        .run("import other --capture")
        .ok()
        .says("patch new captured");
}
