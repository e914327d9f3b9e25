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
    let mut sandbox = Sandbox::example();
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
