//! Output formats, and what must not get through them.

use crate::support::*;

/// A package with a file whose name and content try to break out.
fn hostile() -> World {
    let world = World::vendored();
    world.edit(
        VALUES,
        "level: info",
        "level: \u{1b}[2J\n::error::x\n```\n</details>##[group]\r::warning::y",
    );
    world.write("charts/app/a,b\n::notice::`<img>`\u{1b}.yaml", "x");
    world
}

#[test]
fn names_and_contents_stay_text() {
    let world = hostile();
    for format in ["text", "json", "github", "sarif", "gitlab", "markdown"] {
        let out = world
            .run(&format!("check --format {format}"))
            .exits(1)
            .omits("\u{1b}")
            .omits("\r")
            .omits("##[")
            .out;
        let commands = out
            .lines()
            .filter(|line| line.trim_start().starts_with("::"))
            .count();
        let expected = if format == "github" { 2 } else { 0 };
        assert_eq!(commands, expected, "{out}");
    }
    world
        .run("check --format markdown")
        .says("````diff\n")
        .says("`` charts/app/a,b\\n::notice::`<img>`");
    world.run("diff --color always").omits("\u{1b}[2J");
    world.run("diff").says("\u{1b}[2J");
}

#[test]
fn github_gets_annotations_and_a_summary() {
    let mut world = hostile();
    world.set(
        "GITHUB_STEP_SUMMARY",
        world.root.join("summary").display().to_string(),
    );
    world.write("../summary", "earlier\n");
    world
        .run("check --format github")
        .exits(1)
        .says("::error file=charts/app/values.yaml,line=15,title=chartpatch%3A modified::")
        .says("file=charts/app/a%2Cb%0A%3A%3Anotice");
    assert!(
        world
            .read("../summary")
            .starts_with("earlier\n## chartpatch check\n\n1 package: 1 failed\n")
    );
}

#[test]
fn sarif_and_gitlab_have_stable_ids() {
    let world = hostile();
    let sarif = world.run("check --format sarif").json();
    let run = &sarif["runs"][0];
    let result = &run["results"][1];
    let rule_index = result["ruleIndex"].as_u64().unwrap() as usize;
    let rule = &run["tool"]["driver"]["rules"][rule_index];
    assert_eq!(sarif["version"], "2.1.0");
    assert_eq!(result["ruleId"], rule["id"]);
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        serde_json::json!({"artifactLocation": {"uri": VALUES}, "region": {"startLine": 15}})
    );
    let gitlab = world.run("check --format gitlab").json();
    assert_ne!(gitlab[0]["fingerprint"], gitlab[1]["fingerprint"]);
    world.edit(VALUES, "replicas: 1", "replicas: 2");
    let again = world.run("check --format gitlab").json();
    assert_eq!(again[1]["fingerprint"], gitlab[1]["fingerprint"]);
    assert_eq!(again[1]["location"]["lines"]["begin"], 1);
}

#[test]
fn a_long_diff_is_cut_and_a_closed_pipe_keeps_the_verdict() {
    let world = World::vendored();
    world.write(VALUES, "line\n".repeat(100_000));
    let run = world.run("check").exits(1).says("more");
    assert!(run.out.lines().count() < 30);
    world
        .sh("(chartpatch diff || echo exit $? >&2) | head -1")
        .says("exit 1");
    if cfg!(target_os = "linux") {
        world
            .run("diff > /dev/full")
            .exits(2)
            .says("cannot write the output");
    }
}

#[test]
fn housekeeping() {
    let world = World::vendored();
    assert_eq!(
        world.run("cache dir").ok().out.trim(),
        world.env["CHARTPATCH_CACHE_DIR"]
    );
    world.run("cache prune").ok().says("removed 0 files");
    world.sh("touch ../cache/mine").ok();
    world.sh("touch -t 200001010000 ../cache/*/*").ok();
    world.run("check").ok();
    world.run("cache prune").ok().says("removed 1 file");
    world.run("cache prune --all").ok().says("removed 2 files");
    assert_eq!(world.files("../cache").len(), 1);
    world.sh("chartpatch completions bash | bash -n").ok();
    world
        .run("completions zsh")
        .ok()
        .says("#compdef chartpatch");
    world.run("man").ok().says(".SS chartpatch patch new");
    assert_eq!(world.run("schema").json()["required"][0], "charts");
}
