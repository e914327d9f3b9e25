//! The ways in which chartpatch reaches its users: cargo, pre-commit, a Helm plugin and a GitHub
//! action.
//!
//! These build the committed source, as a user's machine would, one after another in one target
//! folder.

use crate::support::programs::helms;
use crate::support::*;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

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

    // Each Helm gets a checkout, which it has to build, and a release archive.
    sandbox
        .sh("cd ../source
             bash .ci/pack ../release.tar.gz
             tar -xzf ../release.tar.gz -C ..")
        .ok();
    for helm in helms() {
        for plugin in ["source", "chartpatch"] {
            sandbox
                .sh(&format!("{helm} plugin install ../{plugin}"))
                .ok();
            runs_the_main_job(&sandbox, &format!("{helm} chartpatch"));
            sandbox
                .sh(&format!("{helm} chartpatch render"))
                .ok()
                .says("Certificate");
            sandbox
                .sh(&format!("{helm} plugin uninstall chartpatch"))
                .ok();
        }
    }
    the_action_runs(&sandbox);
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

/// Runs each `run:` block of action.yml as GitHub's runner would.
fn the_action_runs(sandbox: &Sandbox) {
    let action = sandbox.read("../source/action.yml");
    for (step, from_block) in action.split("      run: |\n").skip(1).enumerate() {
        let script: Vec<_> = from_block
            .lines()
            .map_while(|line| line.strip_prefix("        "))
            .collect();
        sandbox.write(&format!("../step-{step}.sh"), script.join("\n"));
    }
    for step in 0..3 {
        run_step(sandbox, step).ok();
    }
    sandbox.edit("fixtures/vendored/webhook/values.yaml", "Fail", "Ignore");
    run_step(sandbox, 1)
        .exits(1)
        .says("::error file=fixtures/vendored/webhook/values.yaml,line=8,");
    run_step(sandbox, 2).exits(1);
    assert!(
        sandbox
            .read("../summary")
            .contains("## chartpatch review\n\nChanged: 1 package: 1 failed")
    );
    sandbox.sh("git checkout -q .").ok();
}

fn run_step(sandbox: &Sandbox, step: usize) -> Run {
    sandbox
        .sh(&format!("shellcheck -s bash ../step-{step}.sh"))
        .ok();
    let script = format!(
        "touch ../path
         export GITHUB_ACTION_PATH=$PWD/../source RUNNER_TEMP=$TMPDIR
         export GITHUB_PATH=$PWD/../path GITHUB_STEP_SUMMARY=$PWD/../summary
         export PATH=\"$(cat ../path):$PATH\"
         export PATHS='. fixtures' STRICT=true BASE=HEAD RENDER=false
         bash -eo pipefail ../step-{step}.sh"
    );
    sandbox.sh(&script)
}
