//! `-v`, and the offending line in errors.

use crate::support::*;

#[test]
fn a_manifests_error_shows_its_line() {
    let sandbox = Sandbox::example();
    sandbox.edit("chartpatch.yaml", "version:", "verison:");
    sandbox
        .run("check")
        .exits(2)
        .says("chartpatch.yaml:5: unknown key `verison`")
        .says("5 |     verison: \"1.0.0\"\n")
        .says("  |     ^^^^^^^^^^^^^^^^\n");
}

#[test]
fn a_listed_patch_that_is_missing_shows_its_line() {
    let sandbox = Sandbox::example();
    sandbox
        .sh("echo 'patches: [patches/gone.diff]' >> chartpatch.yaml")
        .ok();
    sandbox
        .run("check")
        .exits(2)
        .says("7 | patches: [patches/gone.diff]\n");
}

#[test]
fn a_patchs_error_shows_its_line() {
    let sandbox = Sandbox::example();
    let header = "--- a/values.yaml\n+++ b/values.yaml\n";
    sandbox.write(
        "patches/03-x.diff",
        format!("{header}@@ -1 +1 @@ here\n-not there\n+x\n"),
    );
    sandbox.run("check").exits(1).says("3 | @@ -1 +1 @@ here\n");
    sandbox.write(
        "patches/03-x.diff",
        format!("{header}@@ -1 +one @@\n-a\n+b\n"),
    );
    sandbox.run("check").exits(2).says("3 | @@ -1 +one @@\n");
}

#[test]
fn a_line_that_may_hold_a_secret_is_withheld() {
    let sandbox = Sandbox::bare();
    for keys in [
        "repo: 'https://me:hunter2@r.invalid'",
        "repo: 'https://me:a/b#c hunter2@r.invalid'",
        "repo: 'https://r.invalid?s=hunter2'",
        "password: hunter2",
        "\"apiToken\": hunter2",
        "client_secret : hunter2",
    ] {
        let manifest = format!("charts: [{{oops: 1, name: a, {keys}}}]\n");
        sandbox.write("chartpatch.yaml", manifest);
        sandbox
            .run("check --offline")
            .exits(2)
            .says("chartpatch.yaml:1: unknown key `oops`")
            .omits("1 | ")
            .omits("hunter2");
    }
}

#[test]
fn any_other_line_is_shown_as_it_is_but_for_escape_sequences() {
    let sandbox = Sandbox::bare();
    let start = "charts: [{name: secret, repo: 'https://r.invalid', oops: ";
    sandbox.write("chartpatch.yaml", format!("{start}\"\u{202e}\"}}]\n"));
    sandbox
        .run("check --offline")
        .exits(2)
        .says(&format!("1 | {start}"))
        .omits("\u{202e}");
}

#[test]
fn verbose_logs_to_stderr_and_leaves_the_report_alone() {
    let sandbox = Sandbox::example();
    let quiet = sandbox.json("check").ok();
    let verbose = sandbox.json("check -v").ok();
    assert_eq!(quiet.err, "");
    assert_eq!(verbose.out, quiet.out);
    assert!(
        verbose.err.contains("patches/01-cert-manager.diff"),
        "{}",
        verbose.err
    );
    assert!(
        verbose.err.contains("strip 1, starting at the package"),
        "{}",
        verbose.err
    );
}

#[test]
fn twice_verbose_adds_detail() {
    let sandbox = Sandbox::example();
    sandbox.sh("rm -r fixtures/vendored").ok();
    sandbox.run("update -v").ok().omits("DEBUG");
    sandbox.sh("rm -r fixtures/vendored").ok();
    sandbox.run("update -vv").ok().says(&format!(
        "wrote {}",
        sandbox
            .path("fixtures/vendored/webhook/values.yaml")
            .display()
    ));
}

#[test]
fn verbose_names_git_commands() {
    let sandbox = Sandbox::example();
    sandbox
        .run("check --since HEAD -v")
        .ok()
        .says("running git diff");
}

#[test]
fn verbose_tells_the_way_to_upstream_and_no_secret() {
    let mut world = World::new();
    let origin = "https://charts.invalid";
    world.edit("chartpatch.yaml", &world.server.url, origin);
    world.set(
        "CHARTPATCH_MIRRORS",
        format!("{origin}={}", world.server.url),
    );
    world.write(
        "../home/.netrc",
        "machine 127.0.0.1 login me password s3cret",
    );
    world.server.queue("/index.yaml", vec![Reply::status(503)]);
    world
        .run("update -vv")
        .ok()
        .says(&format!(
            "mirror: {origin}/index.yaml -> {}/index.yaml",
            world.server.url
        ))
        .says(&format!("GET {}/index.yaml: 200", world.server.url))
        .says("retrying")
        .says("using credentials from")
        .says(".netrc")
        .omits("s3cret")
        .omits("bWU6czNjcmV0");
    world.run("check -v").ok().says("cache hit").omits("GET");
}

#[test]
fn a_download_of_this_run_is_not_called_a_cache_hit() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    world
        .run(&format!("add app --repo {} -v", world.server.url))
        .ok()
        .says("app 1.0.0 was downloaded earlier in this run")
        .omits("cache hit");
}
