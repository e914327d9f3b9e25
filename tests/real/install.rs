//! The ways in which chartpatch reaches its users: cargo, pre-commit, a Helm plugin and a GitHub action.
//!
//! These build the committed source, as a user's machine would, one after another in one target folder.

use crate::support::programs::helms;
use crate::support::*;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// The example, with cargo at hand and no chartpatch on the PATH.
fn outside() -> Sandbox {
    let mut sandbox = Sandbox::example();
    let home = std::env::var("HOME").unwrap();
    sandbox.env.extend(
        [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")]
            .map(|(name, folder)| (name.into(), format!("{home}/{folder}"))),
    );
    sandbox.env.extend(std::env::vars().filter(|(name, _)| {
        ["PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].contains(&name.as_str())
            || name.contains("SSL")
            || name.to_lowercase().ends_with("proxy")
    }));
    // Optimising would take minutes for each way, and proves nothing more.
    for (name, value) in [("OPT_LEVEL", "0"), ("LTO", "off"), ("CODEGEN_UNITS", "16")] {
        sandbox.set(&format!("CARGO_PROFILE_RELEASE_{name}"), value);
    }
    sandbox.set(
        "CARGO_TARGET_DIR",
        format!("{}/install", env!("CARGO_TARGET_TMPDIR")),
    );
    sandbox
        .sh(&format!(
            "git clone -q {SOURCE} ../source && ! command -v chartpatch"
        ))
        .ok();
    sandbox
}

fn runs_the_main_job(sandbox: &Sandbox, program: &str) {
    sandbox
        .sh(&format!(
            "rm -r fixtures/vendored && {program} update && {program} check --strict && git diff --exit-code"
        ))
        .ok();
}

#[test]
fn every_way_to_install() {
    let sandbox = outside();
    sandbox.sh("cd ../source && cargo package --locked --no-verify && tar -xzf $CARGO_TARGET_DIR/package/chartpatch-*.crate -C .. && cargo install --locked --path ../chartpatch-* --root ../from-crate").ok();
    runs_the_main_job(&sandbox, "../from-crate/bin/chartpatch");
    sandbox
        .sh("cargo install --locked --git file://$PWD/../source --root ../from-git")
        .ok();
    runs_the_main_job(&sandbox, "../from-git/bin/chartpatch");

    // Each Helm gets a checkout, which it has to build, and a release archive.
    sandbox
        .sh("cd ../source && bash .ci/pack ../release.tar.gz && tar -xzf ../release.tar.gz -C ..")
        .ok();
    for (helm, plugin) in helms()
        .iter()
        .flat_map(|helm| [(helm, "source"), (helm, "chartpatch")])
    {
        sandbox
            .sh(&format!("{helm} plugin install ../{plugin}"))
            .ok();
        runs_the_main_job(&sandbox, &format!("{helm} chartpatch"));
        sandbox
            .sh(&format!(
                "{helm} chartpatch render && {helm} plugin uninstall chartpatch"
            ))
            .ok()
            .says("Certificate");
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
    sandbox
        .sh("pre-commit install && git add -A && git commit -m clean")
        .ok()
        .says("Passed");
    sandbox
        .sh("echo x >> fixtures/vendored/webhook/values.yaml && git commit -am edit")
        .exits(1)
        .says("error[modified]");
    sandbox.sh("git reset -q --hard && git rm -q fixtures/vendored/webhook/values.yaml && git commit -m deletion").exits(1).says("error[missing]");
}

/// Runs each `run:` block of action.yml as GitHub's runner would.
fn the_action_runs(sandbox: &Sandbox) {
    let action = sandbox.read("../source/action.yml");
    let blocks = action.split("      run: |\n").skip(1).map(|rest| {
        rest.lines()
            .map_while(|line| line.strip_prefix("        "))
            .collect::<Vec<_>>()
            .join("\n")
    });
    blocks
        .enumerate()
        .for_each(|(step, script)| sandbox.write(&format!("../step-{step}.sh"), script));
    let run = |step: usize| {
        let runner = "GITHUB_ACTION_PATH=$PWD/../source RUNNER_TEMP=$TMPDIR GITHUB_PATH=$PWD/../path GITHUB_STEP_SUMMARY=$PWD/../summary PATH=\"$(cat ../path):$PATH\"";
        sandbox.sh(&format!("touch ../path; shellcheck -s bash ../step-{step}.sh; {runner} PATHS='. fixtures' STRICT=true BASE=HEAD RENDER=false bash -eo pipefail ../step-{step}.sh"))
    };
    (0..3).for_each(|step| _ = run(step).ok());
    sandbox.edit("fixtures/vendored/webhook/values.yaml", "Fail", "Ignore");
    run(1)
        .exits(1)
        .says("::error file=fixtures/vendored/webhook/values.yaml,line=8,");
    run(2).exits(1);
    assert!(
        sandbox
            .read("../summary")
            .contains("## chartpatch review\n\nChanged: 1 package: 1 failed")
    );
    sandbox.sh("git checkout -q .").ok();
}
