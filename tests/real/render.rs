//! `render`, with real Helm 3 and 4.

use crate::support::programs::helms;
use crate::support::*;

fn objects(run: &Run) -> Vec<String> {
    let package = run.package();
    package["renders"][0]["objects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|object| format!("{} {}", object["change"], object["object"]).replace('"', ""))
        .collect()
}

#[test]
fn the_example_is_unstable_until_it_is_patched() {
    for helm in helms() {
        let mut sandbox = Sandbox::example();
        sandbox.use_helm(&helm);
        let run = sandbox.run_untouched("render --strict --format json").ok();
        assert!(run.findings().is_empty());
        for change in [
            "added Issuer/release-name-webhook",
            "added Certificate/release-name-webhook",
        ] {
            assert!(objects(&run).contains(&change.to_owned()), "{change}");
        }
        sandbox.sh("rm patches/*").ok();
        sandbox
            .run("render --strict")
            .exits(1)
            .says("Secret/release-name-webhook-tls data[tls.key] differs")
            .says(
                "annotations[checksum/tls-secret] differs between identical runs; \
                 it is in a pod template",
            )
            .says("no object changes");
        sandbox.run("render").ok().omits("LS0tLS1");
        assert!(sandbox.files("../tmp").is_empty());
    }
}

#[test]
fn the_reviewers_guide_is_real_output() {
    let mut sandbox = Sandbox::of_the_guides();
    sandbox.use_helm(&helms()[1]);
    sandbox.replay("docs/reviewing.md");
}

/// A parent chart in `pkg`, with its own values and a symlinked library.
fn parent() -> World {
    let secret = concat!(
        "kind: Secret\n",
        "apiVersion: v1\n",
        "metadata:\n",
        "  name: s\n",
        "stringData:\n",
        "  password: {{ .Values.password }}\n"
    );
    let upstream = app("1.0.0").with("templates/secret.yaml", secret);
    let mut world = World::of(Sandbox::in_git(), &upstream);
    world.set("HELM_BIN", &helms()[0]);
    world.put(
        "library",
        &Files::new()
            .with(
                "Chart.yaml",
                "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n",
            )
            .with(
                "templates/_l.tpl",
                "{{ define \"lib.name\" }}shared{{ end }}",
            ),
    );
    world.put(
        "pkg",
        &Files::new()
            .with(
                "Chart.yaml",
                "apiVersion: v2\nname: parent\nversion: 1.0.0\n",
            )
            .with("values.yaml", "app:\n  replicas: 3\n  password: hunter22\n")
            .with_kind("charts/lib", 'l', "../../library"),
    );
    world.sh("mv chartpatch.yaml pkg").ok();
    world.run("update").ok();
    world.commit();
    world
}

#[test]
fn a_package_that_is_a_chart_is_rendered_with_its_own_values_and_libraries() {
    let world = parent();
    world.edit(
        &format!("pkg/{DEPLOYMENT}"),
        "{{ .Values.replicas }}",
        "{{ add .Values.replicas 1 }}",
    );
    world.edit(
        "pkg/charts/app/templates/secret.yaml",
        "password }}",
        "password }}-swordfish",
    );
    world.record(
        "p",
        "pkg/charts/app/templates/service.yaml",
        "name: app",
        "name: {{ include \"lib.name\" . }}",
    );
    let run = world
        .json("render")
        .ok()
        .omits("hunter22")
        .omits("swordfish");
    assert_eq!(
        objects(&run),
        [
            "changed Deployment/app",
            "changed Secret/s",
            "removed Service/app",
            "added Service/shared"
        ]
    );
    world
        .run("render")
        .says("-   spec.replicas: 3\n  +   spec.replicas: 4")
        .says("stringData.password: (secret)");
    world.write("more.yaml", "app: {replicas: 5}");
    world
        .run("render -f more.yaml")
        .ok()
        .says("spec.replicas: 6");
    world
        .run("render -f more.yaml --set app.replicas=8")
        .ok()
        .says("spec.replicas: 9");
    world
        .run("review --base HEAD --render")
        .ok()
        .says("+   spec.replicas: 4")
        .omits("hunter22");

    world.commit();
    world.edit("pkg/values.yaml", "3", "7");
    assert_eq!(
        objects(&world.json("render --base HEAD").ok()),
        ["changed Deployment/app"]
    );
}

#[test]
fn a_patch_that_breaks_rendering_fails_with_helms_message() {
    let world = parent();
    world.record(
        "p",
        &format!("pkg/{DEPLOYMENT}"),
        "Recreate",
        "{{ fail (print \"no way \" .Values.password) }}",
    );
    world
        .run("render")
        .exits(1)
        .says("no longer does")
        .says("no way (secret)")
        .says("deployment.yaml:8");
}

#[test]
fn no_part_of_a_secret_is_shown_in_any_form() {
    let secret = concat!(
        "kind: Secret\napiVersion: v1\nmetadata: {name: s}\n",
        "stringData: {user: mariadb}\n",
        "data: {password: {{ .Values.word | b64enc }}}\n",
    );
    let config = concat!(
        "kind: ConfigMap\napiVersion: v1\nmetadata: {name: c}\ndata:\n",
        "  plain: {{ .Values.word }}\n",
        "  basic: {{ print \"me:x\" .Values.word | b64enc }}\n",
        "  query: {{ .Values.word | urlquery }}\n",
        "  json: {{ .Values.word | toJson | squote }}\n",
    );
    for helm in helms() {
        let upstream = app("1.0.0").with("templates/secret.yaml", secret);
        let mut world = World::vendoring(&upstream);
        world.set("HELM_BIN", helm);
        let render = "render --set 'word=mariadb-Qz9<Wv'";
        world.write("charts/app/templates/config.yaml", config);
        world
            .run(render)
            .ok()
            .says("data.plain: (secret)\n")
            .says("data.basic: (secret)\n")
            .says("data.query: (secret)\n")
            .says("data.json: \"(secret)\"\n");

        // The error is cut short in the middle of the secret.
        let failure = "{{ fail (repeat 200 .Values.word) }}";
        world.write("charts/app/templates/config.yaml", failure);
        world.run(render).exits(1).says("): (secret)…");
    }
}

/// A package in `pkg` whose chart needs the value `host`, with a hand edit that shows all values.
fn needing_values(helm: impl ToString, render_key: &str) -> World {
    let config = concat!(
        "kind: ConfigMap\napiVersion: v1\nmetadata: {name: c}\n",
        "data: {host: {{ required \"a host is needed\" .Values.host }} }\n",
    );
    let probe = concat!(
        "kind: ConfigMap\napiVersion: v1\n",
        "metadata: {name: {{ .Release.Name }}-in-{{ .Release.Namespace }} }\n",
        "data: {seen: {{ .Values.seen | toJson | squote }} }\n",
    );
    let upstream = app("1.0.0").with("templates/config.yaml", config);
    let mut world = World::of(Sandbox::in_git(), &upstream);
    world.set("HELM_BIN", helm);
    world.sh("rm chartpatch.yaml").ok();
    world.write("pkg/chartpatch.yaml", world.manifest(render_key));
    world.write("ci/values.yaml", "host: old\nseen: {file: manifest}\n");
    world.run("update").ok();
    world.write("pkg/charts/app/templates/probe.yaml", probe);
    world.run("-C pkg patch new probe").ok();
    world.commit();
    world
}

#[test]
fn the_manifest_gives_values_and_the_command_line_wins() {
    let key = concat!(
        "render:\n",
        "  values: [../ci/values.yaml]\n",
        "  set: ['seen.a=1,seen.list={x,y}', seen.b=manifest, --debug=true]\n",
        "  release: ours\n",
        "  namespace: web\n",
    );
    for helm in helms() {
        let world = needing_values(helm, key);
        world
            .run("render")
            .ok()
            .says("ConfigMap/ours-in-web added")
            .says(r#"{"a":1,"b":"manifest","file":"manifest","list":["x","y"]}"#);
        world.write("mine.yaml", "seen: {file: mine, a: mine}\n");
        world
            .run("render -f mine.yaml --set seen.b=mine --release mine -n other")
            .ok()
            .says("ConfigMap/mine-in-other added")
            .says(r#"{"a":"mine","b":"mine","file":"mine","list":["x","y"]}"#);
        world.write("ci/values.yaml", "host: [\n");
        world.run("render").exits(2).says("parse render.values[0]");
    }
}

#[test]
fn a_map_of_values_is_taken_as_it_is_written() {
    let key = concat!(
        "render:\n",
        "  set:\n",
        "    host: h\n",
        "    seen.a: 'x,y'\n",
        "    seen: {b.c: '{z}', flag: true, text: 'true', lost: '7', v: 1.10}\n",
    );
    for helm in helms() {
        needing_values(helm, key)
            .run("render --set seen.lost=8")
            .ok()
            .says(r#"{"a":"x,y","b.c":"{z}","flag":true,"lost":8,"text":"true","v":"1.10"}"#);
    }
}

#[test]
fn each_side_of_a_review_has_its_own_values() {
    let world = needing_values(&helms()[0], "");
    world.run("render").exits(2).says("under `render`");

    // The base has no key yet, and borrows this one.
    let key = "render: {values: [../ci/values.yaml]}\n";
    world.write("pkg/chartpatch.yaml", world.manifest(key));
    let review = "review --base HEAD --render";
    world.run(review).ok().says("no object changes");
    world.commit();

    world.edit("ci/values.yaml", "old", "new");
    for command in [review, "render --base HEAD"] {
        let run = world.run(command).ok();
        run.says("-   data.host: old").says("+   data.host: new");
    }
    world.commit();

    world.sh("git mv pkg moved").ok();
    let run = world.run(review).ok().says("**Moved** from `pkg`");
    run.says("no object changes");
}

#[cfg(target_os = "linux")]
#[test]
fn progress_shows_on_a_terminal_unless_it_is_quiet() {
    let mut world = needing_values(&helms()[0], "render: {set: [host=h]}\n");
    world.set("TERM", "xterm");
    world.edit("pkg/chartpatch.yaml", "host=h", "host=i");
    for command in ["render", "review --base HEAD --render"] {
        let on_terminal = |flags: &str| {
            world.sh(&format!(
                "script -qec 'chartpatch {command} {flags}' /dev/null"
            ))
        };
        on_terminal("").ok().says("0/1 packages");
        on_terminal("-q").ok().omits("0/1 packages");
        assert_eq!(world.run(command).ok().err, "");
    }
}

#[test]
fn transforms_and_overlays_count_as_changes_to_upstream() {
    let mut world = World::vendored();
    world.sandbox.use_helm(&helms()[0]);
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: own\n";
    world.write("overlay/templates/own.yaml", map);
    let keys = "    transforms: [{files: values.yaml, set: {replicas: 3}}]\n    overlay: overlay\n";
    world.write("chartpatch.yaml", world.manifest(keys));
    world.run("update").ok();
    let mut found = objects(&world.json("render").ok());
    found.sort();
    assert_eq!(found, ["added ConfigMap/own", "changed Deployment/app"]);
}
