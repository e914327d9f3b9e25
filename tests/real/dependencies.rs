//! Helm 3 and 4 judge what our commands make of a wrapper chart.

use crate::support::programs::helms;
use crate::support::*;

/// A chart whose one object shows which chart it is, under which alias, and with which value.
fn visible(name: &str, version: &str) -> Files {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\n\
                    data:\n  version: {{ .Chart.Version }}\n  colour: {{ .Values.colour }}\n";
    let files = chart(name, version).without("templates/deployment.yaml");
    let files = files.without("templates/service.yaml");
    files
        .with("templates/map.yaml", template)
        .with("values.yaml", "colour: red\n")
}

/// It has all that goes into the digest of a Chart.lock, and what Go escapes there.
const WRAPPER: &str = "\
apiVersion: v2
name: wrapper
version: 0.1.0
dependencies:
  # Twice.
  - {name: app, alias: shown, version: 1.0.0, repository: URL, condition: shown.enabled}
  - name: app
    alias: hidden
    version: 1.0.0
    repository: '@ours'
    condition: hidden.enabled
    enabled: true
    tags: [a&b, é]
  - name: db
    version: '>=1.0.0 <2.0.0'
    repository: URL
    import-values: [data, {parent: p, child: c}]
";

const PATCH: &str =
    "--- a/values.yaml\n+++ b/values.yaml\n@@ -1 +1 @@\n-colour: red\n+colour: blue\n";

fn wrapper(helm: &str) -> World {
    let mut world = World::of(Sandbox::in_git(), &visible("app", "1.0.0"));
    world.use_helm(helm);
    for name in ["db", "extra"] {
        world.server.publish(name, "1.0.0", &visible(name, "1.0.0"));
    }
    let url = &world.server.url;
    world.write("Chart.yaml", WRAPPER.replace("URL", url));
    world.write(
        "values.yaml",
        "shown: {enabled: true}\nhidden: {enabled: false}\n",
    );
    world.write("../app.diff", PATCH);
    world.write("patches/app/colour.diff", PATCH);
    world.sh(&format!("helm repo add ours {url}")).ok();
    world
        .sh("helm dependency update && rm -r charts chartpatch.yaml")
        .ok();
    world
}

/// Gives what the wrapper renders.
#[track_caller]
fn judge(world: &World, step: &str) -> String {
    world.run("check --strict").ok();
    let listed = world.sh("helm dependency list").ok();
    listed
        .omits("wrong version")
        .omits("missing")
        .omits("WARNING");
    let ours = world.sh("helm template .").ok().out;

    let copy =
        "rm -rf ../theirs && mkdir ../theirs && cp Chart.* values.yaml ../theirs && cd ../theirs";
    world.sh(&format!("{copy} && helm dependency build")).ok();
    let patch = "for archive in charts/app-*.tgz; do if [ -f $archive ]; then\n\
                 tar -C charts -xzf $archive; rm $archive; patch -d charts/app -p1 < ../app.diff\n\
                 fi; done";
    world
        .sh(&format!("{copy} && helm dependency update && {patch}"))
        .ok();
    assert_eq!(
        world.read("../theirs/Chart.lock"),
        world.read("Chart.lock"),
        "{step}"
    );
    assert_eq!(
        ours,
        world.sh("cd ../theirs && helm template .").ok().out,
        "{step}"
    );
    ours
}

fn story(helm: &str, flag: &str) {
    let world = wrapper(helm);
    let add = |name: &str| world.run(&format!("add ours/{name} {flag}")).ok();
    add("app");
    add("db");
    assert!(judge(&world, "add").contains("name: shown\ndata:\n  version: 1.0.0\n  colour: blue"));
    add("extra");
    assert!(judge(&world, "add one that is not declared").contains("name: extra"));

    world
        .server
        .publish("app", "1.1.0", &visible("app", "1.1.0"));
    world.edit("chartpatch.yaml", "1.0.0", "1.1.0");
    world.run("update").ok();
    judge(&world, "update");

    world
        .server
        .publish("app", "2.0.0", &visible("app", "2.0.0"));
    world.server.publish("db", "1.5.0", &visible("db", "1.5.0"));
    world.run("upgrade").ok();
    let rendered = judge(&world, "upgrade");
    assert_eq!(rendered.matches("version: 2.0.0").count(), 1);
    let extra = format!(
        "  - name: extra\n    version: 1.0.0\n    repository: {}\n",
        world.server.url
    );
    let declared = WRAPPER
        .replace("URL", &world.server.url)
        .replace("version: 1.0.0", "version: 2.0.0");
    assert_eq!(world.read("Chart.yaml"), declared + &extra);
    world.run("render").ok().says("blue");

    world.run("remove app").ok();
    assert!(!judge(&world, "remove").contains("shown"));
}

#[test]
fn helm_agrees_after_each_command_on_folders() {
    for helm in helms() {
        story(&helm, "");
    }
}

#[test]
fn helm_agrees_after_each_command_on_archives() {
    for helm in helms() {
        story(&helm, "--packed");
    }
}

#[test]
fn helm_agrees_where_each_alias_takes_its_own_version_from_the_wrapper() {
    for (helm, packed) in helms()
        .iter()
        .flat_map(|helm| [(helm, true), (helm, false)])
    {
        let world = wrapper(helm);
        world
            .server
            .publish("app", "2.0.0", &visible("app", "2.0.0"));
        world.edit(
            "Chart.yaml",
            "shown, version: 1.0.0",
            "shown, version: 2.0.0",
        );
        world.sh("rm -r patches && helm dependency update").ok();
        let theirs = world.sh("helm template .").ok().says("version: 2.0.0").out;
        if !packed {
            world.sh("rm -r charts").ok();
        }
        let entry = |name| format!("- {{name: {name}, from: Chart.yaml, packed: {packed}}}\n");
        let entries = ["shown", "hidden", "db"].map(entry).concat();
        world.write("chartpatch.yaml", format!("charts:\n{entries}"));
        for command in ["update", "upgrade"] {
            world.run(command).ok();
            world.run("check --strict").ok();
            assert_eq!(world.sh("helm template .").ok().out, theirs);
        }
        assert_eq!(
            world.read("Chart.yaml").matches("version: 2.0.0").count(),
            2
        );
        world.sh("helm dependency build").ok();
    }
}

#[test]
fn a_git_chart_renders_as_it_does_after_helms_own_dependency_update() {
    for helm in helms() {
        let mut world = World::new();
        world.use_helm(&helm);
        world.server.publish("db", "1.2.0", &visible("db", "1.2.0"));
        let dependencies = format!(
            "dependencies:\n- {{name: db, alias: store, version: 1.x, repository: '{}'}}\n\
             - {{name: lib, version: 0.1.0, repository: 'file://../lib'}}\napiVersion",
            world.server.url
        );
        let operator = visible("op", "1.0.0").replacing("Chart.yaml", "apiVersion", &dependencies);
        world.put("../up/op", &operator.with_kind("crds", 'l', "../config"));
        world.put("../up/lib", &visible("lib", "0.1.0"));
        world.write("../up/config/crd.yaml", "kind: CustomResourceDefinition\n");
        world
            .sh("cd ../up && git init -q && git add -A && git commit -qm a && git tag v1.0.0")
            .ok();
        let mirror = format!("https://forge.invalid/=file://{}/", world.root.display());
        world.set("CHARTPATCH_MIRRORS", mirror);
        world.run("add https://forge.invalid/up --path op").ok();
        world.run("check --strict").ok();

        world.sh("helm dependency update ../up/op").ok();
        let render = |chart: &str| {
            world
                .sh(&format!("helm template --include-crds {chart}"))
                .ok()
        };
        let ours = render("charts/op")
            .says("name: store")
            .says("CustomResourceDefinition");
        assert_eq!(ours.out, render("../up/op").out);
    }
}
