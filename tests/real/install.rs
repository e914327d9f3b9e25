//! The ways in which chartpatch reaches its users: cargo, a release archive, pre-commit, a Helm
//! plugin and a GitHub action.
//!
//! These build the committed source, as a user's machine would, one after another in one target
//! folder.

use crate::action::{Runner, archive_name, replace_cargo};
use crate::support::programs::helms;
use crate::support::*;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// The content type of every file of a GitHub release.
const AS_ON_GITHUB: &str = "application/octet-stream";

/// Whether cargo needs this variable to find its toolchain or to reach its registry.
fn cargo_needs(name: &str) -> bool {
    ["PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].contains(&name)
        || name.contains("SSL")
        || name.to_lowercase().ends_with("proxy")
}

/// The example, with cargo at hand and no chartpatch on the PATH.
fn outside() -> Sandbox {
    let mut sandbox = Sandbox::example();
    let home = std::env::var("HOME").unwrap();
    sandbox.set("CARGO_HOME", format!("{home}/.cargo"));
    sandbox.set("RUSTUP_HOME", format!("{home}/.rustup"));
    for (name, value) in std::env::vars() {
        if cargo_needs(&name) {
            sandbox.set(&name, value);
        }
    }
    // Optimising would take minutes for each way, and proves nothing more.
    for (name, value) in [("OPT_LEVEL", "0"), ("LTO", "off"), ("CODEGEN_UNITS", "16")] {
        sandbox.set(&format!("CARGO_PROFILE_RELEASE_{name}"), value);
    }
    // A static glibc stands in for musl, which few toolchains have. Every way gets these settings,
    // so that the dependencies are compiled once.
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    sandbox.set("CARGO_BUILD_TARGET", target);
    sandbox.set("RUSTFLAGS", "-C target-feature=+crt-static");
    sandbox.set("LIBZ_SYS_STATIC", 1);
    sandbox.set(
        "CARGO_TARGET_DIR",
        format!("{}/install", env!("CARGO_TARGET_TMPDIR")),
    );
    sandbox.sh(&format!("git clone -q {SOURCE} ../source")).ok();
    sandbox.sh("! command -v chartpatch").ok();
    sandbox
}

fn runs_the_main_job(sandbox: &Sandbox, program: &str) {
    sandbox.sh("rm -r fixtures/vendored").ok();
    sandbox.sh(&format!("{program} update")).ok();
    sandbox.sh(&format!("{program} check --strict")).ok();
    sandbox.sh("git diff --exit-code").ok();
}

#[test]
fn every_way_to_install() {
    let sandbox = outside();
    sandbox
        .sh("cd ../source
             cargo package --locked --no-verify
             tar -xzf $CARGO_TARGET_DIR/package/chartpatch-*.crate -C ..
             cargo install --locked --path ../chartpatch-* --root ../from-crate")
        .ok();
    runs_the_main_job(&sandbox, "../from-crate/bin/chartpatch");
    sandbox
        .sh("cargo install --locked --git file://$PWD/../source --root ../from-git")
        .ok();
    runs_the_main_job(&sandbox, "../from-git/bin/chartpatch");

    sandbox
        .sh("cd ../source
             bash .ci/pack ../release.tar.gz")
        .ok();
    let archive = std::fs::read(sandbox.path("../release.tar.gz")).unwrap();
    the_release_runs_by_itself(&archive);
    the_release_is_a_plugin(&archive);

    for helm in helms() {
        sandbox.sh(&format!("{helm} plugin install ../source")).ok();
        runs_as_a_plugin_and_uninstalls(&sandbox, &helm);
    }
    the_action_downloads_or_builds(&sandbox);
    pre_commit_blocks_drift(&sandbox);
}

fn pre_commit_blocks_drift(sandbox: &Sandbox) {
    let revision = sandbox.sh("git -C ../source rev-parse HEAD").ok().out;
    sandbox.write(
        ".pre-commit-config.yaml",
        format!(
            "repos:\n- repo: file://{}/source\n  rev: \"{}\"\n  hooks: [{{id: chartpatch}}]\n",
            sandbox.root.display(),
            revision.trim()
        ),
    );
    sandbox.sh("pre-commit install").ok();
    sandbox.sh("git add -A").ok();
    sandbox.sh("git commit -m clean").ok().says("Passed");
    sandbox
        .sh("echo x >> fixtures/vendored/webhook/values.yaml")
        .ok();
    sandbox
        .sh("git commit -am edit")
        .exits(1)
        .says("error[modified]");
    sandbox.sh("git reset -q --hard").ok();
    sandbox
        .sh("git rm -q fixtures/vendored/webhook/values.yaml")
        .ok();
    sandbox
        .sh("git commit -m deletion")
        .exits(1)
        .says("error[missing]");
}

/// The action downloads the archive that was packed, and builds where there is no release.
fn the_action_downloads_or_builds(sandbox: &Sandbox) {
    let mut runner = Runner::new(sandbox);
    runner.publish("linux-amd64", "../release.tar.gz");
    runner.job().ok().says("Downloaded and verified");

    runner.server.on(|_| Some(Reply::status(404)));
    runner.job().ok().says("Installing chartpatch");
    runner.job().ok().omits("Installing chartpatch");
}

/// Runs the `sh` block that follows `heading` in the page on installing.
fn run_documented(sandbox: &Sandbox, heading: &str) -> Run {
    let page = std::fs::read_to_string(format!("{SOURCE}/docs/installing.md")).unwrap();
    let (_, section) = page.split_once(&format!("# {heading}\n")).unwrap();
    let (_, from_block) = section.split_once("```sh\n").unwrap();
    let (block, _) = from_block.split_once("```").unwrap();
    sandbox.sh(block)
}

/// The example, with no chartpatch on the PATH, and with `ARCHIVE_URL` behind a redirect, as it is
/// on GitHub.
fn with_release(archive: &[u8], content_type: &str) -> Sandbox {
    let server = Server::start();
    let reply = Reply::ok(archive).header("Content-Type", content_type);
    server.on(move |request| match request.path() {
        "/stored" => Some(reply.clone()),
        path if path.ends_with(".tar.gz") => Some(Reply::redirect("/stored")),
        _ => None,
    });
    let mut sandbox = Sandbox::example();
    sandbox.set("PATH", std::env::var("PATH").unwrap());
    let name = archive_name("linux-amd64");
    sandbox.set("ARCHIVE_URL", format!("{}/{name}", server.url));
    sandbox
}

fn the_release_runs_by_itself(archive: &[u8]) {
    let sandbox = with_release(archive, AS_ON_GITHUB);
    run_documented(&sandbox, "A release").ok();
    runs_the_main_job(&sandbox, "~/.local/bin/chartpatch");

    // A static program has to look up host names too.
    let server = Server::start();
    let repository = format!("http://localhost:{}", server.port);
    sandbox
        .sh(&format!(
            "~/.local/bin/chartpatch add app --repo {repository}"
        ))
        .says("404");
    assert!(server.paths().contains(&"/index.yaml".to_owned()));
}

fn the_release_is_a_plugin(archive: &[u8]) {
    let [helm3, helm4] = helms();
    for (helm, heading, content_type) in [
        (&helm4, "Helm 4", AS_ON_GITHUB),
        (&helm3, "Helm 3", AS_ON_GITHUB),
        (&helm3, "Helm 3, from your own server", "application/gzip"),
    ] {
        let mut sandbox = with_release(archive, content_type);
        sandbox.use_helm(helm);
        // The second time, Helm has the archive in its cache.
        for _ in 0..2 {
            run_documented(&sandbox, heading).ok();
            runs_as_a_plugin_and_uninstalls(&sandbox, "helm");
        }
    }

    // This is why Helm 3 has two commands.
    let mut sandbox = with_release(archive, AS_ON_GITHUB);
    sandbox.use_helm(&helm3);
    run_documented(&sandbox, "Helm 3, from your own server")
        .exits(1)
        .says("Cannot detect VCS");
}

fn runs_as_a_plugin_and_uninstalls(sandbox: &Sandbox, helm: &str) {
    runs_the_main_job(sandbox, &format!("{helm} chartpatch"));
    sandbox
        .sh(&format!("{helm} chartpatch render"))
        .ok()
        .says("Certificate");
    sandbox
        .sh(&format!("{helm} plugin uninstall chartpatch"))
        .ok();
}

#[test]
fn a_program_that_is_not_static_is_not_packed() {
    let mut sandbox = Sandbox::example();
    replace_cargo(&mut sandbox);
    sandbox
        .sh(&format!("bash '{SOURCE}/.ci/pack' ../release.tar.gz"))
        .exits(1)
        .says("has to be static");
    assert!(!sandbox.exists("../release.tar.gz"));
}
