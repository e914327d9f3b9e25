//! Passes and reports that would prove nothing.

use serde_json::json;

use crate::support::*;

const MANIFEST: &str = "chartpatch.yaml";

/// A package at `version`, whose repository has the builds `+one` and `+two` of 2.0.0.
fn with_builds(version: &str) -> World {
    let world = World::new();
    for build in ["2.0.0+one", "2.0.0+two"] {
        world.server.publish("app", build, &app(build));
    }
    world.edit(MANIFEST, "1.0.0", version);
    world.run("update").ok();
    world.commit();
    world
}

#[track_caller]
fn assert_vendored(sandbox: &Sandbox, version: &str) {
    let chart = sandbox.read("charts/app/Chart.yaml");
    assert!(chart.ends_with(&format!("version: {version}\n")), "{chart}");
}

#[test]
fn another_build_is_another_release() {
    for mend in ["update", "upgrade", "upgrade --pending"] {
        let world = with_builds("2.0.0+one");
        world.edit(MANIFEST, "+one", "+two");
        for mode in ["", "--fresh", "--offline"] {
            let findings = world.json(&format!("check {mode}")).exits(1).findings();
            assert_eq!(findings, ["lock-stale chartpatch.yaml"]);
        }
        let outdated = world.json("outdated").ok().package();
        assert_eq!(outdated["charts"][0]["allowed"], "2.0.0+two");
        world.run(mend).ok();
        assert_vendored(&world, "2.0.0+two");
        world.run("check --fresh --strict").ok();
    }
}

#[test]
fn a_substituted_build_warns_and_leaves_the_lock_fit() {
    let world = with_builds("2.0.0+late");
    assert_vendored(&world, "2.0.0+one");
    for command in ["check", "check --fresh", "check --offline", "update"] {
        world.forget_cache();
        let run = world.run_untouched(&format!("{command} --format json"));
        assert_eq!(run.ok().findings(), ["build-substituted chartpatch.yaml"]);
    }
    world.run_untouched("upgrade").ok();
    world.run("check --strict").exits(1);

    world.edit(MANIFEST, "+late", "+two");
    world.run("check --offline").exits(1).says("lock-stale");
    world.edit(MANIFEST, "+two", "+one");
    world.run("check --strict").ok();
    world.edit(MANIFEST, "+one", "+late");

    world
        .server
        .publish("app", "2.0.0+late", &app("2.0.0+late"));
    let run = world.run("check --fresh").exits(1).says("lock-stale");
    world.sh(&run.hinted("chartpatch upgrade")).ok();
    assert_vendored(&world, "2.0.0+late");
    world.run("check --fresh --strict").ok();

    let add = format!(
        "add app --repo {} --version 2.0.0+none --dest b",
        world.server.url
    );
    assert_eq!(
        world.json(&add).ok().findings(),
        ["build-substituted chartpatch.yaml"]
    );
    world.run("check --strict").ok();
}

#[test]
fn the_hinted_limit_is_high_enough() {
    let mut world = World::vendored();
    world.write("charts/app/big", vec![b'x'; 50_000]);
    world.set("CHARTPATCH_LIMITS", "unpacked=5000");
    let report = world.json("check").exits(2).package();
    let hint = report["findings"][0]["hint"].as_str().unwrap();
    let (_, setting) = hint.split_once(": ").unwrap();
    world
        .sh(&format!("{setting} chartpatch check"))
        .exits(1)
        .says("extra");
}

#[test]
fn an_upgrade_to_a_build_writes_it_into_the_manifest() {
    for start in ["2.0.0+one", "2.0.0"] {
        let world = with_builds(start);
        world.run("upgrade --to 2.0.0+two").ok();
        assert!(world.read(MANIFEST).contains("\"2.0.0+two\""));
        world.run("check --fresh --strict").ok();

        let findings = world.json("upgrade --to 2.0.0+none").ok().findings();
        assert_eq!(findings, ["build-substituted chartpatch.yaml"]);
        assert!(world.read(MANIFEST).contains("\"2.0.0+one\""));
        world.run("check --fresh --strict").ok();
    }
}

#[test]
fn a_version_without_a_build_keeps_its_build_until_the_source_has_the_bare_one() {
    let world = with_builds("2.0.0");
    world.run("check --fresh --strict").ok();
    world.server.publish("app", "2.0.0", &app("2.0.0"));
    let run = world.run("check --fresh").exits(1).says("lock-stale");
    world.sh(&run.hinted("chartpatch upgrade")).ok();
    assert_vendored(&world, "2.0.0");
    world.run("check --fresh --strict").ok();
}

#[test]
fn neither_the_cache_nor_a_locked_url_stands_in_for_a_build() {
    let world = with_builds("2.0.0+late");
    assert_vendored(&world, "2.0.0+one");
    world
        .server
        .publish("app", "2.0.0+late", &app("2.0.0+late"));
    world.sh("rm -r charts chartpatch.lock").ok();
    world.run("update").ok();
    assert_vendored(&world, "2.0.0+late");

    let world = with_builds("2.0.0+one");
    world.edit(MANIFEST, "+one", "+two");
    world.edit("chartpatch.lock", "+one\"", "+two\"");
    world.forget_cache();
    world.run("check").exits(1).says("upstream-changed");
}

#[test]
fn builds_count_in_git_tags_and_in_a_registry() {
    let world = World::new();
    world
        .sh("git init -q upstream; echo /upstream > .gitignore")
        .ok();
    for build in ["2.0.0+one", "2.0.0+two"] {
        world.server.push(&build.replace('+', "_"));
        world.put("upstream", &app(build));
        let tag = format!("git add -A; git commit -qm x; git tag app-{build}");
        world.sh(&format!("cd upstream; {tag}")).ok();
    }
    for keys in [
        "git: upstream, version: app-2.0.0+one".to_owned(),
        format!("repo: '{}', version: 2.0.0_one", world.server.oci()),
    ] {
        world.write(MANIFEST, format!("charts: [{{name: app, {keys}}}]"));
        world.run("update").ok();
        assert_vendored(&world, "2.0.0+one");
        world.edit(MANIFEST, "one}", "two}");
        world.run("check --offline").exits(1).says("lock-stale");
        world.run("update").ok();
        assert_vendored(&world, "2.0.0+two");
    }
}

/// What `review` says of the manifest, each change as `key: before > after`.
fn reviewed(world: &World) -> Vec<String> {
    let package = world.json("review --base HEAD").package();
    let mut changes = Vec::new();
    for change in package["charts"].as_array().unwrap() {
        let text = |field: &str| change[field].as_str().unwrap_or("none");
        changes.push(format!(
            "{}: {} > {}",
            text("key"),
            text("before"),
            text("after")
        ));
    }
    changes
}

#[test]
fn review_shows_each_key_as_the_manifest_has_it() {
    let world = World::vendored();
    let archive = world.server.get("/app-1.0.0.tgz").unwrap();
    let digest = format!("sha256:{}", sha256(&archive));
    let keys = format!("    digest: {digest}\n    track: '1.x'\n");
    world.write(MANIFEST, world.manifest(&keys));
    world.commit();
    world.write(MANIFEST, world.manifest("ignore: [charts/app/x]\n"));
    world.edit(MANIFEST, "1.0.0", ">=1");
    assert_eq!(
        reviewed(&world),
        [
            "requested-version: 1.0.0 > >=1",
            "track: 1.x > none",
            &format!("digest: {digest} > none"),
            "ignore: none > [charts/app/x]",
        ]
    );
    world.run("review --base HEAD").ok().says("**digest**");
}

#[test]
fn review_shows_a_removed_keyring_although_the_base_cannot_be_built() {
    let world = World::vendored();
    world.write(MANIFEST, world.manifest("    keyring: gone.asc\n"));
    world.sh("rm chartpatch.lock").ok();
    world.commit();
    world.write(MANIFEST, world.manifest(""));
    assert!(reviewed(&world).contains(&"keyring: gone.asc > none".to_owned()));
}

#[test]
fn review_shows_that_a_login_changed_but_not_the_login() {
    let world = World::vendored();
    world.edit(MANIFEST, "://", "://me:first-word@");
    assert_eq!(reviewed(&world), ["credentials: none > (secret)"]);
    world.commit();
    world.edit(MANIFEST, "first-word", "other-word");
    assert_eq!(
        reviewed(&world),
        ["credentials: (secret) > (another secret)"]
    );
    world.run("review --base HEAD").ok().omits("-word");
}

#[test]
fn review_shows_the_order_and_options_of_patches() {
    let world = World::vendored();
    world.record("1-a", VALUES, "info", "debug");
    world.record("2-b", DEPLOYMENT, "Recreate", "RollingUpdate");
    let list = "patches: [patches/1-a.diff, patches/2-b.diff]\n";
    world.write(MANIFEST, world.manifest(list));
    world.commit();
    let list = "patches: [{file: patches/2-b.diff, chart: app}, patches/1-a.diff]\n";
    world.write(MANIFEST, world.manifest(list));
    assert_eq!(
        reviewed(&world),
        ["patches: [patches/1-a.diff, patches/2-b.diff] > \
          [patches/2-b.diff (chart: app), patches/1-a.diff]"]
    );
}

#[test]
fn review_shows_the_keys_of_a_new_chart_and_the_end_of_a_long_list() {
    let world = World::vendored();
    let rules: String = (0..40).map(|n| format!("charts/app/own-{n}, ")).collect();
    world.write(MANIFEST, world.manifest(&format!("ignore: [{rules}]\n")));
    world.commit();
    let url = &world.server.url;
    let chart =
        format!("{{name: app, repo: '{url}', version: 1.0.0, dest: b, remove: [values.yaml]}}");
    let more = format!("  - {chart}\nignore: [{rules}charts/app/last]\n");
    world.write(MANIFEST, world.manifest(&more));
    world.run("update").ok();
    world
        .run("review --base HEAD")
        .says("**remove** none → `[values.yaml]`")
        .says("\n+charts/app/last\n");
}

/// Appends to .gitignore the lines that the hints in `run` give.
fn add_hinted_lines(sandbox: &Sandbox, run: &Run) {
    let mut rules = sandbox.read(".gitignore");
    for line in run.out.split('`').filter(|part| part.starts_with("!/")) {
        rules += &format!("{line}\n");
    }
    sandbox.write(".gitignore", rules);
}

#[test]
fn no_rule_takes_a_file_back_from_an_ignored_folder() {
    for (rules, package, file) in [
        ("*private*\n!*.yaml\n", ".", "private/a.yaml"),
        ("*private*\n!*.yaml\n", ".", "private/x/private/private.txt"),
        ("keys/\n!*.yaml\n", "sub", "keys/a.yaml"),
        ("*private*\n!*.yaml\n!*.lock\n", "private-app", "a.yaml"),
    ] {
        let world = World::of(Sandbox::in_git(), &app("1.0.0").with(file, "a: 1\n"));
        world
            .sh(&format!(
                "mkdir -p {package}; mv {MANIFEST} x; mv x {package}/{MANIFEST}"
            ))
            .ok();
        world.write(".gitignore", rules);
        world.run(&format!("update {package}")).ok();
        let check = format!("check --strict {package}");
        let path = format!("{package}/charts/app/{file}").replace("./", "");
        let findings = world.json(&check).exits(1).findings();
        assert!(
            findings.contains(&format!("untrackable {path}")),
            "{findings:?}"
        );

        add_hinted_lines(&world, &world.json(&check));
        world.run(&check).ok();
        world.commit();
        world.sh("git clean -qfdx").ok();
        world.run(&check).ok();
    }
}

#[test]
fn the_hints_for_an_ignored_folder_work_in_a_clone_and_add_nothing_else() {
    let world = World::of(Sandbox::in_git(), &app("1.0.0").with("keys/a.yaml", "a"));
    world.write(".gitignore", "keys/\n!*.yaml\n");
    world.run("update").ok();
    world.commit();
    world.write("charts/app/keys/mine.pem", "mine");
    world
        .sh(&world.run("check").exits(1).hinted("git add"))
        .ok();
    let staged = world.sh("git diff --cached --name-only").out;
    assert_eq!(staged, "charts/app/keys/a.yaml\n");

    world.sh("git reset -q; git clean -qfdx").ok();
    add_hinted_lines(&world, &world.run("check").exits(1));
    world.run("update --force").ok();
    world.run("check --strict").ok();
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn git_reads_the_rules_that_libgit2_would_get_wrong() {
    let world = World::new();
    world.run("update").ok();
    world.write("rules", "values.yaml\n");
    world.sh("git config core.excludesFile rules").ok();
    world.run("-C charts check").exits(1).says("untrackable");

    world.write("back", "!*.yaml\n");
    world
        .sh("git config core.excludesFile $PWD/rules; ln -s back .gitignore")
        .ok();
    world.run("check").exits(1).says("untrackable");
}

#[test]
fn a_package_is_found_in_a_folder_that_a_nearer_rule_takes_back() {
    let world = World::vendored();
    world.write(".gitignore", "build/\ntarget/\n!keep.txt\n");
    world.write("target/x", "");
    world.run("check -vv").ok().omits("check-ignore");

    world.write("team/.gitignore", "!build/\n");
    world.write("team/build/chartpatch.yaml", world.manifest(""));
    let packages = world.json("check").exits(1).packages();
    assert_eq!(packages[1]["path"], "team/build");
}

#[test]
fn a_limit_names_the_largest_file_wherever_it_is_read_from() {
    for git_setup in ["true", "git update-index --split-index"] {
        let mut world = World::vendored();
        world.write("charts/app/big", vec![b'x'; 9_900]);
        world.commit();
        world.sh(git_setup).ok();
        for mode in ["", "--staged", "--rev HEAD"] {
            let check = format!("check {mode}");
            for limit in ["unpacked=5000", "unpacked=10000"] {
                world.set("CHARTPATCH_LIMITS", limit);
                let findings = world.json(&check).exits(2).findings();
                assert_eq!(findings, ["invalid charts/app/big"], "{mode} {limit}");
            }
            world.set("CHARTPATCH_LIMITS", "entries=4");
            assert_eq!(
                world.json(&check).exits(2).findings(),
                ["invalid charts/app"]
            );
        }
    }
}

#[test]
fn a_blob_past_a_limit_is_not_read() {
    for init in ["git init -q", "git init -q --object-format=sha256"] {
        let mut world = World::of(Sandbox::bare(), &app("1.0.0"));
        world.sh(init).ok();
        world.run("update").ok();
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
        world.write("charts/app/big", noise);
        world.commit();
        // With its end cut off, the blob can be measured, but reading it would fail.
        let id = world.sh("git rev-parse HEAD:charts/app/big").out;
        let object = format!(".git/objects/{}/{}", &id[..2], id[2..].trim());
        let bytes = std::fs::read(world.path(&object)).unwrap();
        std::fs::remove_file(world.path(&object)).unwrap();
        world.write(&object, &bytes[..bytes.len() / 2]);
        world.set("CHARTPATCH_LIMITS", "unpacked=100K");
        for mode in ["--staged", "--rev HEAD"] {
            world
                .run(&format!("check {mode}"))
                .exits(2)
                .says("charts/app/big, with 200000 bytes, exceeds the `unpacked` limit");
        }
    }
}

const JOURNAL: &str = ".chartpatch/staging/journal.json";
const PATCH: &str = "patches/1-scale.diff";

/// A package in which a write has moved a patch aside, and left `journal`.
fn cut_off(journal: &[u8]) -> World {
    let world = World::patched();
    world.write(JOURNAL, journal);
    world.write(".chartpatch/.gitignore", "");
    world
        .sh(&format!("mv {PATCH} .chartpatch/staging/old-3"))
        .ok();
    world
}

#[test]
fn a_damaged_journal_loses_no_file_that_was_moved_aside() {
    for journal in [
        &b""[..],
        &[0; 64],
        b"{\"format\":1,\"items\":[{",
        b"{\"format\":1}",
    ] {
        let world = cut_off(journal);
        world.write(".chartpatch/recovered-1/old-3", "from last time");
        let run = world.run_untouched("check").exits(1).says("damaged");
        let run = world.sh(&run.hinted("chartpatch update")).exits(1);
        let run = run.says(".chartpatch/recovered-2").says("1 file");
        world
            .sh(&format!("cp .chartpatch/recovered-2/old-3 {PATCH}"))
            .ok();
        world.sh(&run.hinted("chartpatch update")).ok();
        world.run("check --strict").ok();
        assert_eq!(world.sh("git status --short").out, "");
        assert_eq!(
            world.read(".chartpatch/recovered-1/old-3"),
            "from last time"
        );
    }
}

#[test]
fn a_damaged_journal_with_nothing_aside_stops_nothing() {
    let world = World::vendored();
    world.write(JOURNAL, "");
    world.write(".chartpatch/staging/new-0", "");
    world.run("update").ok();
    assert!(!world.exists(".chartpatch"));
}

#[test]
fn a_newer_journal_is_refused_with_a_way_out() {
    let world = cut_off(b"{\"format\":2,\"steps\":{}}");
    world.run_untouched("check").exits(1).says("format 2");
    let run = world.run_untouched("update --force").exits(2);
    world.sh(&format!("cd charts; {}", run.hinted("mv "))).ok();
    world
        .sh(&format!("cp .chartpatch/recovered-1/old-3 {PATCH}"))
        .ok();
    world.run("update").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_new_file_that_never_reached_the_disk_gives_way_to_the_old_one() {
    for blank in [&[][..], &[0; 16]] {
        let world = cut_off(b"");
        let old = world.read(".chartpatch/staging/old-3");
        world.sh("cd .chartpatch/staging; mv old-3 old-0").ok();
        let item =
            json!({"path": PATCH, "before": sha256(old.as_bytes()), "after": sha256(b"new")});
        world.write(JOURNAL, json!({"format": 1, "items": [item]}).to_string());
        world.write(PATCH, blank);
        world.run("update").ok();
        assert_eq!(world.read(PATCH), old);
    }
}
