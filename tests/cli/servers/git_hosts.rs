//! Git sources over the network.

use std::net::TcpListener;

use super::{asking_for, pointer_to};
use crate::support::*;

/// A package whose source is a repository on the web server, with `files` at the tag `v1.0.0`.
fn hosted(files: &Files) -> World {
    let world = asking_for("name: app, git: 'URL/r.git', version: v1.0.0");
    world.put("../r", files);
    let script = "cd ../r && git init -q && git add . && git commit -qm r && git tag v1.0.0
                  git clone -q --bare . ../r.git && git -C ../r.git update-server-info";
    world.sh(script).ok();
    for (name, (_, bytes)) in world.files("../r.git") {
        world.server.put(&format!("/r.git/{name}"), bytes);
    }
    world
}

#[test]
fn a_host_that_is_busy_for_a_moment_is_asked_again_and_one_that_refuses_is_not() {
    let world = hosted(&app("1.0.0"));
    let replies = vec![Reply::status(503), Reply::status(429)];
    world.server.queue("/r.git/info/refs", replies);
    world.run("update").ok();

    world.server.on(|_| Some(Reply::status(403)));
    world.server.requests();
    world.run("check --fresh").exits(2).says("403");
    assert_eq!(world.server.requests().len(), 1);
}

#[test]
fn a_host_that_stalls_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let mut world = asking_for(&format!(
        "name: app, git: 'git://{address}/r', version: v1.0.0"
    ));
    world.set("CHARTPATCH_LIMITS", "stall=1");
    world.run("update").exits(2).says("nothing came for 1 s");
}

#[test]
fn settings_that_git_has_only_in_this_repository_are_used_and_none_comes_twice() {
    let world = hosted(&app("1.0.0"));
    world.server.on(|request| {
        let is_known = request.header("authorization") == "Basic bWU6aHVzaA==";
        (!is_known).then(|| Reply::status(401).header("WWW-Authenticate", "Basic realm=\"r\""))
    });
    world.run("update").exits(2);
    let script = "git config -f ~/work.inc credential.helper \
                      '!f() { echo username=me; echo password=hush; }; f'
                  git config --global 'includeIf.gitdir:work/.path' work.inc
                  git config --global credential.helper '!f() { echo $1 >> ~/asked; }; f'";
    world.sh(script).ok();
    world.run("-vv update").ok().omits("hush");
    let asked = world.read("../home/asked");
    assert!(asked.starts_with("get\nstore\n"), "{asked}");
    assert_eq!(asked.replace("get\nstore\n", ""), "", "once for each login");
}

#[test]
fn a_pointer_in_upstream_is_reported() {
    let world = hosted(&app("1.0.0").with("files/big.bin", pointer_to(b"big")));
    let run = world.json("update").ok();
    assert_eq!(run.findings(), ["lfs-pointer charts/app/files/big.bin"]);
    world.run("check --strict").exits(1).says("Git LFS");
    world.edit("chartpatch.yaml", "}", ", remove: [files]}");
    world.run("update").ok();
    world.run("check --strict").ok();

    world.write("own/files/big.bin", "big");
    world.edit("chartpatch.yaml", "remove: [files]", "overlay: own");
    world.run("update").ok();
    world.run("check --strict").ok();
}

#[test]
fn the_token_of_a_checkout_does_not_go_to_sources() {
    let world = hosted(&app("1.0.0"));
    world.server.on(|request| {
        let has_token = !request.header("authorization").is_empty();
        has_token.then(|| Reply::status(404))
    });
    let key = format!("http.{}/.extraheader", world.server.url);
    let script = format!("git config {key} 'Authorization: Basic eDp5'");
    world.sh(&script).ok();
    world.run("update").ok();
}
