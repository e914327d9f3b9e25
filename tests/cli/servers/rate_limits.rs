//! Refusals that pass, and what servers say with them.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::support::*;

/// Six packages that each pull another tag.
fn six_packages() -> World {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    for minor in 0..6 {
        let version = format!("1.{minor}.0");
        world.server.push(&version);
        let repo = world.server.oci();
        let manifest = format!("charts:\n- {{name: app, repo: '{repo}', version: {version}}}\n");
        world.write(&format!("p{minor}/chartpatch.yaml"), manifest);
    }
    world
}

fn too_many() -> Reply {
    let body = r#"{"errors":[{"code":"TOOMANYREQUESTS","message":"Rate exceeded"}]}"#;
    Reply {
        status: 429,
        ..Reply::ok(body)
    }
}

#[test]
fn a_registry_that_allows_one_pull_a_second_serves_every_package() {
    let world = six_packages();
    let last_pull: Mutex<Option<Instant>> = Mutex::default();
    world.server.on(move |request| {
        if !request.path().contains("/manifests/") {
            return None;
        }
        let mut last_pull = last_pull.lock().unwrap();
        if last_pull.is_some_and(|time| time.elapsed() < Duration::from_secs(1)) {
            return Some(too_many());
        }
        *last_pull = Some(Instant::now());
        None
    });
    world.run("update").ok();
    world.run("check --offline --strict").ok();
}

#[test]
fn a_limit_that_lasts_is_waited_for_once_and_shown_in_the_servers_words() {
    let mut world = six_packages();
    world.set("CHARTPATCH_LIMITS", "retries=3,retry-wait=0");
    world.server.on(|_| Some(too_many()));
    let run = world.run("--plain-http update").exits(2);
    run.says("429 Too Many Requests: Rate exceeded");
    assert_eq!(world.server.requests().len(), 6 + 3);
}

#[test]
fn a_servers_words_are_shown_as_text_and_without_our_secret() {
    let mut world = World::new();
    let host = format!("127.0.0.1:{}", world.server.port);
    world.set("CHARTPATCH_AUTH_HOST", host);
    world.set("CHARTPATCH_AUTH_USERNAME", "me");
    world.set("CHARTPATCH_AUTH_PASSWORD", "hush-hush");
    world.server.on(|request| {
        let sent = request.header("authorization");
        let message = format!("Unsigned\u{1b}[2J\n::error::x {sent} hush-hush");
        let body = serde_json::json!({"errors": [{"message": message}]});
        Some(Reply {
            status: 412,
            ..Reply::ok(body.to_string())
        })
    });
    let run = world.run("update").exits(2);
    run.says("412 Precondition Failed: Unsigned [2J ::error::x Basic REDACTED REDACTED");
}

#[test]
fn threads_share_the_wait_that_a_server_asks_for() {
    let world = six_packages();
    let first_request = std::sync::OnceLock::new();
    world.server.on(move |_| {
        let is_early = first_request.get_or_init(Instant::now).elapsed() < Duration::from_secs(2);
        is_early.then(|| too_many().header("Retry-After", "2"))
    });
    let log = world.run("-v update").ok().err;
    let announced = log.lines().filter(|line| line.contains("retrying"));
    let waits = announced.filter_map(|line| line.split_once(" ms")?.0.rsplit(' ').next());
    let total: u64 = waits.map(|wait| wait.parse::<u64>().unwrap()).sum();
    assert!((1000..6000).contains(&total), "{log}");
}
