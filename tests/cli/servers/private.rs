//! Private files and registries, and the ways to reach them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::asking_for;
use crate::support::*;

const PAGE: &str = "\n<!DOCTYPE html>\n<html><title>Sign in</title></html>\n";

fn page() -> Reply {
    Reply::ok(PAGE).header("Content-Type", "text/html; charset=utf-8")
}

fn set_token(world: &mut World) {
    let host = format!("127.0.0.1:{}", world.server.port);
    world.set("CHARTPATCH_AUTH_HOST", host);
    world.set("CHARTPATCH_AUTH_TOKEN", "ghp_secret");
}

#[test]
fn a_sign_in_page_is_never_vendored() {
    for keys in [
        "file: 'URL/o/r/-/raw/v1/crds.yaml', dest: crds.yaml",
        "file: 'URL/o/r/-/raw/v1/index.html', dest: index.html",
        "archive: 'URL/o/r/-/archive/v1/r.tar.gz'",
        "repo: 'URL/o/r'",
    ] {
        let world = asking_for(&format!("name: app, {keys}"));
        world.server.on(|request| match request.path() {
            "/users/sign_in" => Some(page()),
            _ => Some(Reply::redirect("/users/sign_in")),
        });
        let run = world.run_untouched("update").exits(2);
        run.says("gives a web page").says("found no credentials");
    }
}

#[test]
fn a_page_that_is_asked_for_is_vendored() {
    let digest = format!("digest: 'sha256:{}'", sha256(PAGE.as_bytes()));
    for (keys, reply) in [
        ("file: 'URL/404.html'".to_owned(), page()),
        (format!("file: 'URL/error', {digest}"), page()),
        (
            "file: 'URL/mail.tpl'".to_owned(),
            Reply::ok(PAGE).header("Content-Type", "text/plain"),
        ),
    ] {
        let world = asking_for(&format!("name: page, dest: page, {keys}"));
        world.server.on(move |_| Some(reply.clone()));
        world.run("update").ok();
        assert_eq!(world.read("page"), PAGE);
    }
}

const DESCRIPTION: &str = r#"{"id": 7, "content_type": "a/b", "browser_download_url": "u"}"#;

#[test]
fn a_private_release_asset_is_the_file_and_not_its_description() {
    let mut world = asking_for("name: a, dest: a, file: 'URL/repos/o/r/releases/assets/7'");
    world.server.on(|request| {
        Some(match request.header("accept") {
            _ if request.header("authorization").is_empty() => Reply::status(404),
            "application/octet-stream" => Reply::ok("kind: A\n"),
            _ => Reply::ok(DESCRIPTION),
        })
    });
    let run = world.run_untouched("update").exits(2);
    run.says("a private file").says("CHARTPATCH_AUTH_TOKEN");
    set_token(&mut world);
    world.run("update").ok();
    assert_eq!(world.read("a"), "kind: A\n");

    let world = asking_for("name: a, dest: a, file: 'URL/asset'");
    world.server.put("/asset", DESCRIPTION);
    world.run_untouched("update").exits(2).says("description");
}

/// GHCR refuses a personal token as it is, and trades it for its own if it comes as a password.
fn ghcr(is_public: bool) -> World {
    let world = World::new();
    world.edit("chartpatch.yaml", &world.server.url, &world.server.oci());
    world.server.push("1.0.0");
    world
        .server
        .demand_token(&format!("{}/token", world.server.url));
    world.server.on(move |request| {
        let sent = request.header("authorization");
        if request.path() != "/token" {
            return sent.contains("ghp_").then(|| Reply::status(403));
        }
        let login = BASE64_STANDARD.decode(sent.trim_start_matches("Basic "));
        let is_known = login.is_ok_and(|login| login.ends_with(b":ghp_secret"));
        if is_known || (is_public && sent.is_empty()) {
            return Some(Reply::ok(r#"{"token": "good"}"#));
        }
        Some(Reply::status(403))
    });
    world
}

#[test]
fn a_personal_token_works_for_ghcr_and_a_wrong_one_keeps_no_public_chart_away() {
    let mut world = ghcr(false);
    set_token(&mut world);
    world.run("update").ok();
    for (is_public, code) in [(true, 0), (false, 2)] {
        let mut world = ghcr(is_public);
        set_token(&mut world);
        world.set("CHARTPATCH_AUTH_TOKEN", "ghp_expired");
        world.run("update").exits(code).omits("ghp_");
    }
}

#[test]
fn a_variable_that_is_missing_is_named() {
    let mut world = ghcr(false);
    world.set("CHARTPATCH_AUTH_X_PASSWORD", "ghp_secret");
    let run = world.run("update").exits(2);
    run.says("but CHARTPATCH_AUTH_X_HOST is not");
    let host = format!("127.0.0.1:{}", world.server.port);
    world.set("CHARTPATCH_AUTH_X_HOST", host);
    let run = world.run("update").exits(2);
    run.says("but CHARTPATCH_AUTH_X_USERNAME is not");
}

/// Lets a SOCKS5 client through to `port`, if it asks for `charts.invalid` by that name.
fn socks_to(port: u16, mut client: TcpStream) -> std::io::Result<()> {
    const NO_LOGIN: [u8; 2] = [5, 0];
    const CONNECT_BY_NAME: &[u8] = b"\x05\x01\x00\x03\x0echarts.invalid\x00\x50";
    const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    client.read_exact(&mut [0; 3])?;
    client.write_all(&NO_LOGIN)?;
    let mut request = [0; CONNECT_BY_NAME.len()];
    client.read_exact(&mut request)?;
    assert_eq!(request, CONNECT_BY_NAME);
    client.write_all(&CONNECTED)?;
    join(client, port)
}

#[test]
fn a_socks_proxy_looks_names_up_itself() {
    let mut world = asking_for("name: app, repo: 'http://charts.invalid'");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap();
    world.set("HTTP_PROXY", format!("socks5://{address}"));
    let port = world.server.port;
    std::thread::spawn(move || {
        for client in proxy.incoming().flatten() {
            std::thread::spawn(move || socks_to(port, client));
        }
    });
    world.run("update").ok();
    assert_eq!(world.files("charts/app"), app("1.0.0"));
}

#[test]
fn add_takes_an_asset_by_its_number() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    let assets = format!("{}/repos/o/r/releases/assets", world.server.url);
    world
        .server
        .put("/repos/o/r/releases/assets/7", "kind: A\n");
    let archive = tgz("app/", &app("1.0.0"));
    world.server.put("/repos/o/r/releases/assets/8", archive);
    world.run(&format!("add {assets}/7 --dest a.yaml")).ok();
    world.run(&format!("add {assets}/8")).ok();
    assert_eq!(world.read("a.yaml"), "kind: A\n");
    assert_eq!(world.files("charts/app"), app("1.0.0"));
}
