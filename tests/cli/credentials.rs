//! A credential is found where it already is, and goes only where it belongs.

use crate::support::*;

/// `me:s3cret`.
pub(crate) const BASIC: &str = "Basic bWU6czNjcmV0";

fn private() -> World {
    let world = World::new();
    world
        .server
        .on(|request| (request.header("authorization") != BASIC).then(|| Reply::status(401)));
    world
}

fn store_in_helm(world: &World, url: &str, more: &str) {
    world.write(
        "../home/helm/repositories.yaml",
        format!(
            "repositories:\n\
             - {{name: mine, url: '{url}/', username: me, password: s3cret, caFile: ''{more}}}\n"
        ),
    );
}

#[test]
fn each_place_works_and_nothing_leaks() {
    let ways: [fn(&mut World); 5] = [
        |world| store_in_helm(world, &world.server.url, ""),
        |world| {
            world.write(
                "../home/.netrc",
                "machine 127.0.0.1 login me password s3cret",
            )
        },
        |world| world.edit("chartpatch.yaml", "http://", "http://me:s3cret@"),
        |world| {
            let host = format!("127.0.0.1:{}", world.server.port);
            world.set("CHARTPATCH_AUTH_CI_HOST", host);
            world.set("CHARTPATCH_AUTH_CI_USERNAME", "me");
            world.set("CHARTPATCH_AUTH_CI_PASSWORD", "s3cret");
        },
        |world| {
            world.edit(
                "chartpatch.yaml",
                &world.server.url,
                "https://origin:wrong@charts.invalid",
            );
            world.set(
                "CHARTPATCH_MIRRORS",
                format!("https://charts.invalid={}", world.server.url),
            );
            store_in_helm(world, &world.server.url, "");
        },
    ];
    for way in ways {
        let mut world = private();
        world.set(
            "HELM_CONFIG_HOME",
            world.root.join("home/helm").display().to_string(),
        );
        world
            .run("update")
            .exits(2)
            .says("401")
            .says("helm/repositories.yaml")
            .says(".netrc")
            .says("CHARTPATCH_AUTH");
        way(&mut world);
        world.run("update").ok().omits("s3cret");
        world.run("check --fresh").ok().omits("s3cret");
        world.run("list").ok().omits("s3cret");
        world.run("list --format json").ok().omits("s3cret");
        world
            .sh("grep -rl -e s3cret -e bWU6czNjcmV0 chartpatch.lock ../cache")
            .exits(1);
        world.server.on(|_| Some(Reply::status(401)));
        world
            .run("check --fresh")
            .exits(2)
            .says("were refused")
            .omits("s3cret");
    }
}

#[test]
fn another_port_gets_none_by_redirect_or_by_index() {
    for (by_redirect, pass_all) in [(true, false), (true, true), (false, false), (false, true)] {
        let mut world = private();
        let storage = Server::start();
        world.set(
            "HELM_CONFIG_HOME",
            world.root.join("home/helm").display().to_string(),
        );
        store_in_helm(
            &world,
            &world.server.url,
            &format!(", pass_credentials_all: {pass_all}"),
        );
        world.write(
            "../home/.netrc",
            "machine 127.0.0.1 login me password s3cret\ndefault login me password s3cret",
        );
        storage.publish("app", "1.0.0", &app("1.0.0"));
        let there = format!("{}/app-1.0.0.tgz", storage.url);
        let index = String::from_utf8(world.server.get("/index.yaml").unwrap()).unwrap();
        if by_redirect {
            world.server.queue(
                "/app-1.0.0.tgz",
                vec![Reply::redirect(&format!("{there}?signature=s3cret"))],
            );
        } else {
            let index = index.replace(
                "app-1.0.0.tgz",
                &format!("{there}?code=s3cret&token=s3cret"),
            );
            world
                .server
                .queue("/index.yaml", vec![Reply::ok(index).header("ETag", "x")]);
        }
        world.run("update").ok();
        let expected = if pass_all && !by_redirect { BASIC } else { "" };
        assert_eq!(storage.requests()[0].header("authorization"), expected);
        world.sh("grep -r s3cret chartpatch.lock ../cache").exits(1);
    }
}

#[test]
fn credentials_for_another_host_or_path_are_not_sent() {
    let mut world = private();
    world.set(
        "HELM_CONFIG_HOME",
        world.root.join("home/helm").display().to_string(),
    );
    store_in_helm(&world, &format!("{}/other", world.server.url), "");
    world.set("CHARTPATCH_AUTH_HOST", "127.0.0.1");
    world.set("CHARTPATCH_AUTH_TOKEN", "s3cret");
    world.run("update").exits(2).says("found no credentials");
    assert_eq!(world.server.requests()[0].header("authorization"), "");
}

#[test]
fn variables_for_the_host_without_its_port_are_named_and_not_used() {
    let mut world = private();
    world.set("CHARTPATCH_AUTH_HOST", "127.0.0.1");
    world.set("CHARTPATCH_AUTH_USERNAME", "me");
    world.set("CHARTPATCH_AUTH_PASSWORD", "s3cret");
    let cause = format!("AUTH_HOST lacks the port or scheme of {}", world.server.url);
    world.run("update").exits(2).says(&cause);
}

#[test]
fn add_says_that_it_does_not_keep_a_login() {
    let world = private();
    world.sh("rm chartpatch.yaml").ok();
    let url = world.server.url.replace("://", "://me:s3cret@");
    let run = world.run(&format!("add app --repo {url}")).ok();
    run.says("login stays out").omits("s3cret");
    assert!(!world.read("chartpatch.yaml").contains("s3cret"));
}
