//! Flaky servers, large indexes, mirrors and proxies.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::support::*;

fn ten_packages(world: &World) {
    let manifest = world.read("chartpatch.yaml");
    for n in 0..10 {
        world.write(&format!("{n}/chartpatch.yaml"), &manifest);
    }
    world.sh("rm chartpatch.yaml").ok();
}

#[test]
fn what_a_retry_can_cure_is_retried() {
    let mut world = World::new();
    world.set("CHARTPATCH_LIMITS", "retry-wait=0");
    let archive = world.server.get("/app-1.0.0.tgz").unwrap();
    world.server.queue(
        "/index.yaml",
        vec![
            Reply::status(429).header("Retry-After", "99999"),
            Reply::status(503),
            Reply::status(0),
        ],
    );
    world.server.queue(
        "/app-1.0.0.tgz",
        vec![Reply {
            cut: Some(10),
            ..Reply::ok(archive)
        }],
    );
    world.run("update").ok();
    assert_eq!(world.server.requests().len(), 6);
    for (status, tries) in [(502, 5), (404, 1)] {
        world.server.on(move |_| Some(Reply::status(status)));
        world
            .run("check --fresh")
            .exits(2)
            .says(&format!("answered {status}"));
        assert_eq!(world.server.requests().len(), tries);
    }
}

#[test]
fn retry_after_is_obeyed() {
    let world = World::new();
    world.server.queue(
        "/index.yaml",
        vec![Reply::status(429).header("Retry-After", "2")],
    );
    world.run("update").ok().says("again in 2 s");
}

#[test]
fn only_a_stall_times_out() {
    let mut world = World::new();
    world.set("CHARTPATCH_LIMITS", "stall=2 retries=0");
    let slowly = |seconds: f32| Reply {
        pause: Duration::from_secs_f32(seconds),
        ..Reply::ok(world.server.get("/index.yaml").unwrap())
    };
    world
        .server
        .queue("/index.yaml", vec![slowly(60.0), slowly(0.6)]);
    world.run("update").exits(2).says("nothing came for 2 s");
    world.run("update").ok();
}

#[test]
fn a_large_index_with_a_broken_entry_is_fetched_once_for_all() {
    let world = World::new();
    let filler: String = (0..30_000)
        .map(|n| {
            format!(
                "  z{n}:\n  - name: z{n}\n    version: 1.0.0\n    description: {}\n",
                "word ".repeat(190)
            )
        })
        .collect();
    world.server.put(
        "/index.yaml",
        [
            world.server.get("/index.yaml").unwrap(),
            b"  broken:\n  - version: [\x01\n".into(),
            filler.into(),
        ]
        .concat(),
    );
    ten_packages(&world);
    assert_eq!(world.run("update").ok().omits("warning").err, "");
    assert_eq!(world.server.paths(), ["/index.yaml", "/app-1.0.0.tgz"]);
}

#[test]
fn an_index_comes_compressed_and_only_if_it_changed() {
    let world = World::new();
    let archive = tgz("app/", &app("1.0.0"));
    let index = gzip(&world.server.get("/index.yaml").unwrap());
    world.server.on(move |request| {
        let encoding = request.header("accept-encoding");
        let cached_etag = request.header("if-none-match");
        match (request.path(), encoding, cached_etag) {
            ("/index.yaml", "gzip", "\"v1\"") => Some(Reply::status(304)),
            ("/index.yaml", "gzip", _) => Some(
                Reply::ok(index.clone())
                    .header("Content-Encoding", "gzip")
                    .header("ETag", "\"v1\""),
            ),
            // Servers mislabel archives so, and they must not be inflated for it.
            ("/app-1.0.0.tgz", "", _) => {
                Some(Reply::ok(archive.clone()).header("Content-Encoding", "gzip"))
            }
            _ => Some(Reply::status(400)),
        }
    });
    world.run("update").ok();
    world.run("outdated").ok();
    world.run("check --fresh").ok();
    let asked: Vec<_> = world
        .server
        .requests()
        .iter()
        .filter(|request| request.path() == "/index.yaml")
        .map(|request| request.header("if-none-match").to_owned())
        .collect();
    assert_eq!(asked, ["", "\"v1\"", ""]);
}

#[test]
fn requests_to_one_host_are_bounded() {
    let mut world = World::new();
    world.set("CHARTPATCH_LIMITS", "host-requests=2");
    world.sh("rm chartpatch.yaml").ok();
    for n in 0..8 {
        world.write(
            &format!("{n}/chartpatch.yaml"),
            format!("charts: [{{name: f, file: '{}/{n}'}}]", world.server.url),
        );
    }
    let now = AtomicUsize::new(0);
    let most = Arc::new(AtomicUsize::new(0));
    let seen = most.clone();
    world.server.on(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(50));
        now.fetch_sub(1, SeqCst);
        Some(Reply::ok("x"))
    });
    world.run("update").ok();
    assert!(most.load(SeqCst) <= 2);
}

#[test]
fn mirrors_leave_no_trace_in_the_lock() {
    let mut world = World::new();
    world.edit(
        "chartpatch.yaml",
        &world.server.url,
        "https://charts.invalid/stable",
    );
    // As repository managers do, this mirror's index names the mirror.
    let index = String::from_utf8(world.server.get("/index.yaml").unwrap()).unwrap();
    world.server.put(
        "/index.yaml",
        index.replace("- app-", &format!("- {}/app-", world.server.url)),
    );
    world.set(
        "CHARTPATCH_MIRRORS",
        format!(
            "https://=http://127.0.0.1:{}/,https://charts.invalid/stable={}",
            free_port(),
            world.server.url
        ),
    );
    world.run("update").ok();
    assert!(
        world
            .read("chartpatch.lock")
            .contains("url: https://charts.invalid/stable/app-1.0.0.tgz")
    );
    assert!(!world.read("chartpatch.lock").contains("127.0.0.1"));
    world.write("../disk/stable/index.yaml", index);
    world.write(
        "../disk/stable/app-1.0.0.tgz",
        world.server.get("/app-1.0.0.tgz").unwrap(),
    );
    world.set(
        "CHARTPATCH_MIRRORS",
        format!(
            "https://charts.invalid/=file://{}/disk/",
            world.root.display()
        ),
    );
    world.run("check --fresh --strict").ok();
}

#[test]
fn a_proxy_is_used_except_on_loopback() {
    let mut world = World::new();
    let proxy = Server::start();
    let origin = world.server.clone();
    proxy.on(move |request| {
        origin
            .get(request.target.strip_prefix("http://charts.invalid")?)
            .map(Reply::ok)
    });
    world.set("http_proxy", format!("me:pw@127.0.0.1:{}", proxy.port));
    world.run("update --dry-run").ok();
    assert!(proxy.requests().is_empty());
    world.edit(
        "chartpatch.yaml",
        &world.server.url,
        "http://charts.invalid",
    );
    world.run("update").ok();
    let requests = proxy.requests();
    let logins: Vec<_> = requests
        .iter()
        .map(|request| request.header("proxy-authorization"))
        .collect();
    assert_eq!(logins, ["Basic bWU6cHc="; 2]);
}
