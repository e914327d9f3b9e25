//! OCI registries, against our own server, which can do what real ones do only sometimes.

use serde_json::json;

use crate::credentials::BASIC;
use crate::support::registry::{CHART_LAYER, HELM_CONFIG};
use crate::support::*;

fn registry() -> World {
    let world = World::new();
    world.edit("chartpatch.yaml", &world.server.url, &world.server.oci());
    world
}

fn ask(world: &World, keys: &str) -> Run {
    world.write(
        "chartpatch.yaml",
        format!(
            "charts: [{{name: app, repo: '{}', {keys}}}]",
            world.server.oci()
        ),
    );
    world.sh("rm -rf charts chartpatch.lock ../cache
              chartpatch update
              chartpatch check --strict --fresh
              cat charts/app/Chart.yaml")
}

#[test]
fn an_exact_version_needs_no_listing_and_keeps_its_spelling() {
    let world = registry();
    world.server.on(|request| {
        request
            .path()
            .ends_with("/tags/list")
            .then(|| Reply::status(403))
    });
    for (tag, version) in [
        ("v1.2.3", "v1.2.3"),
        ("1.2.3_b.1", "1.2.3+b.1"),
        ("1.2.3_b.1", "1.2.3_b.1"),
        ("1.2", "1.2"),
        ("latest", "latest"),
    ] {
        world.server.push(tag);
        ask(&world, &format!("version: '{version}'")).ok();
        assert_eq!(
            world.json("list").package()["charts"][0]["version"],
            version
        );
    }
    let paths = world.server.paths();
    assert!(!paths.iter().any(|path| path.contains("tags")));
}

#[test]
fn a_range_reads_every_page_of_tags() {
    let mut world = registry();
    const TAGS: &[&str] = &[
        "1.0.0",
        "latest",
        "v4.0.0",
        "5.0",
        "2.0.0-rc.1",
        "1.2.0_b.1",
        "0.9.0",
    ];
    for tag in TAGS {
        world.server.push(tag);
    }
    world.server.list_tags(TAGS);
    ask(&world, "version: ~").ok().says("version: 1.2.0+b.1");
    ask(&world, "version: ^4").ok().says("version: v4.0.0");
    ask(&world, "version: 1.1.0")
        .exits(2)
        .says("nearest versions")
        .says("1.0.0");
    ask(&world, "version: 1.0.0").ok();
    world.run("upgrade").ok().says("1.0.0 -> 1.2.0+b.1");
    world.run("check --strict --fresh").ok();
    world.set("CHARTPATCH_LIMITS", "tag-pages=2");
    ask(&world, "version: ^1")
        .exits(2)
        .says("`tag-pages` limit");
}

#[test]
fn a_digest_is_held_against_the_tag() {
    let world = registry();
    let digest = world.server.push("1.0.0");
    let other = world.server.push("2.0.0");
    ask(&world, &format!("digest: '{digest}'"))
        .ok()
        .says("version: 1.0.0");
    ask(&world, &format!("version: 2.0.0, digest: '{digest}'"))
        .exits(1)
        .says("upstream-changed")
        .says(&other);
    ask(&world, "version: 1.0.0").ok();
    world.server.remove("/v2/org/app/manifests/1.0.0");
    world.sh("rm -r ../cache").ok();
    world.run("check").exits(2).says("no version 1.0.0");
    ask(&world, &format!("version: 1.0.0, digest: '{digest}'")).ok();
    world
        .server
        .put(&format!("/v2/org/app/manifests/{digest}"), "{}");
    ask(&world, &format!("digest: '{digest}'"))
        .exits(2)
        .says("in place of");
}

/// Pushes an image index that lists the manifests with `digests`.
fn push_index(world: &World, tag: &str, digests: &[&str]) {
    let manifests: Vec<_> = digests
        .iter()
        .map(|digest| json!({"digest": digest}))
        .collect();
    world
        .server
        .push_manifest(tag, &json!({"manifests": manifests}));
}

#[test]
fn media_types_and_image_indexes() {
    let world = registry();
    let archive = tgz("app/", &app("1.0.0"));
    let chart = world
        .server
        .push_as("1.0.0", HELM_CONFIG, "application/tar+gzip", &archive);
    let image = world.server.push_as(
        "2.0.0",
        "application/vnd.oci.image.config.v1+json",
        CHART_LAYER,
        &archive,
    );
    push_index(&world, "3.0.0", &[&image, &chart]);
    let second_chart = world.server.push("9.0.0");
    push_index(&world, "4.0.0", &[&chart, &second_chart]);
    ask(&world, "version: 1.0.0").ok();
    ask(&world, "version: 2.0.0")
        .exits(2)
        .says("not a Helm chart");
    ask(&world, "version: 3.0.0").ok();
    ask(&world, "version: 4.0.0")
        .exits(2)
        .says("holds 2 charts");
    world.server.put(
        &format!("/v2/org/app/blobs/sha256:{}", sha256(&archive)),
        "other",
    );
    ask(&world, "version: 1.0.0").exits(2).says("in place of");
}

#[test]
fn an_index_may_point_into_a_registry() {
    let world = World::new();
    world.server.push("v1.0.0");
    world.server.put(
        "/index.yaml",
        format!(
            "entries:\n  app:\n  - {{name: app, version: 1.0.0, urls: ['{}/app:v1.0.0']}}\n",
            world.server.oci()
        ),
    );
    world.run("update").ok();
    world.sh("rm -r ../cache").ok();
    world.run("check --strict").ok();
}

#[test]
fn mirrors_may_be_registries_or_layouts_on_disk() {
    let mut world = registry();
    let archive = tgz("app/", &app("1.0.0"));
    let digest = world.server.push("1.0.0");
    world.edit(
        "chartpatch.yaml",
        &world.server.oci(),
        "oci://registry.invalid/org",
    );
    world.set(
        "CHARTPATCH_MIRRORS",
        format!("oci://registry.invalid/org={}", world.server.oci()),
    );
    world.run("update").ok();
    assert!(
        world
            .read("chartpatch.lock")
            .contains("url: oci://registry.invalid/org/app:1.0.0")
    );
    for blob in [
        archive,
        world.server.get("/v2/org/app/manifests/1.0.0").unwrap(),
    ] {
        world.write(&format!("../disk/app/blobs/sha256/{}", sha256(&blob)), blob);
    }
    let annotations = json!({"org.opencontainers.image.ref.name": "1.0.0"});
    let index = json!({"manifests": [{"digest": digest, "annotations": annotations}]});
    world.write("../disk/app/index.json", index.to_string());
    world.set(
        "CHARTPATCH_MIRRORS",
        format!(
            "oci://registry.invalid/org=file://{}/disk",
            world.root.display()
        ),
    );
    world.run("check --fresh --strict").ok();
}

/// A registry whose token server, at another port, gives a token when `allows` says so.
fn with_tokens(allows: fn(&Request) -> bool) -> (World, Server) {
    let mut world = registry();
    let tokens = Server::start();
    world.server.push("1.0.0");
    world.server.demand_token(&format!("{}/token", tokens.url));
    tokens.on(move |request| {
        Some(if allows(request) {
            Reply::ok(r#"{"token": "bad", "access_token": "good"}"#)
        } else {
            Reply::status(401)
        })
    });
    world.write(
        "../bin/docker-credential-test",
        "#!/bin/sh\n[ \"$1\" = get ] && grep -q 127.0.0.1: && cat \"$HOME/answer\"\n",
    );
    world.sh("chmod +x ../bin/*").ok();
    world.set(
        "PATH",
        format!("{}/bin:{}", world.root.display(), world.env["PATH"]),
    );
    (world, tokens)
}

fn docker_config(world: &World, config: &str) {
    world.write(
        "../home/.docker/config.json",
        config.replace("HOST", &format!("127.0.0.1:{}", world.server.port)),
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a helper written in sh")]
fn an_anonymous_token_is_reused_and_kept_from_storage() {
    let (world, tokens) = with_tokens(|_| true);
    let storage = Server::start();
    storage.put("/blob", tgz("app/", &app("1.0.0")));
    let there = format!("{}/blob", storage.url);
    world.server.on(move |request| {
        let is_for_blob = request.path().contains("/blobs/");
        let has_token = request.header("authorization") == "Bearer good";
        (is_for_blob && has_token).then(|| Reply::redirect(&there))
    });
    // Neither a helper that fails nor one that is missing keeps a public chart from anyone.
    for helper in ["test", "absent"] {
        docker_config(&world, &format!(r#"{{"credsStore": "{helper}"}}"#));
        world.sh("rm -rf ../cache").ok();
        world.run("update").ok();
        let requests = tokens.requests();
        let targets: Vec<_> = requests.iter().map(|request| &request.target).collect();
        assert_eq!(
            targets,
            ["/token?service=reg&scope=repository%3Aorg%2Fapp%3Apull"]
        );
        assert_eq!(storage.requests()[0].header("authorization"), "");
    }
    let realm = format!("Bearer realm=\"{}/steal\"", storage.url);
    storage.on(move |_| Some(Reply::status(401).header("WWW-Authenticate", &realm)));
    world.run("check --fresh").exits(2);
    assert_eq!(storage.paths(), ["/blob"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs a helper written in sh")]
fn every_form_of_docker_login() {
    let (world, _tokens) = with_tokens(|request| {
        let grant = "grant_type=refresh_token&refresh_token=s3cret";
        let has_refresh_token = request.method == "POST" && request.body.contains(grant);
        request.header("authorization") == BASIC || has_refresh_token
    });
    docker_config(&world, r#"{"credHelpers": {"HOST": "test"}}"#);
    world
        .run("update")
        .exits(2)
        .says("401")
        .says(".docker/config.json (`docker-credential-test get` failed")
        .says("registry/config.json");
    for (config, answer) in [
        (r#"{"auths": {"HOST": {"auth": "bWU6czNjcmV0"}}}"#, ""),
        (
            r#"{"auths": {"https://HOST/v1/": {"username": "me", "password": "s3cret"}}}"#,
            "",
        ),
        (r#"{"auths": {"HOST": {"identitytoken": "s3cret"}}}"#, ""),
        (r#"{"auths": {"HOST": {"registrytoken": "good"}}}"#, ""),
        (
            r#"{"credsStore": "test"}"#,
            r#"{"Username": "me", "Secret": "s3cret"}"#,
        ),
        (
            r#"{"credsStore": "absent", "credHelpers": {"HOST": "test"}}"#,
            r#"{"Username": "<token>", "Secret": "s3cret"}"#,
        ),
    ] {
        docker_config(&world, config);
        world.write("../home/answer", answer);
        world.sh("rm -rf ../cache").ok();
        world.run("update").ok().omits("s3cret");
        world
            .sh("! grep -r -e s3cret -e good ../cache chartpatch.lock")
            .ok();
    }
}
