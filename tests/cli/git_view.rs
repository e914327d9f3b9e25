//! What counts is what git tracks or would track.

use crate::support::*;

#[test]
fn converted_line_ends_are_no_drift() {
    for setting in [
        "git config core.autocrlf true",
        "echo '* text=auto eol=crlf' > .gitattributes",
    ] {
        let world = World::patched();
        world.sh(setting).ok();
        world.sh("rm -r chart* patches").ok();
        world.sh("git checkout -q .").ok();
        assert!(world.read(VALUES).contains("\r\n"));
        assert!(world.read("patches/1-scale.diff").contains("\r\n"));
        world.run_untouched("update").ok();
        world.forget_cache();
        world.run("check --strict --offline").ok();
        world.run("check --strict").ok();
        world.record("log", VALUES, "info", "debug");
        assert!(world.read("patches/3-log.diff").contains(
            "@@\n resources: {}\n \n log:\n-  level: info\n+  level: debug\n   format: text\n"
        ));
        world.sh("git add -A").ok();
        world.run("check --strict --staged").ok();
    }
    let world = World::vendored();
    world.write(VALUES, world.read(VALUES).replace('\n', "\r\n"));
    world.run("check").exits(1);
}

#[test]
fn a_file_that_git_would_normalise_is_untrackable() {
    let world = World::of(
        Sandbox::in_git(),
        &app("1.0.0").with("my notes.txt", "a\r\n"),
    );
    world.sh("git config core.autocrlf input").ok();
    world.run("update").ok().says("will report");
    let finding = ["untrackable charts/app/my notes.txt"];
    assert_eq!(world.json("check").exits(1).findings(), finding);
    world.sh("git add -A").ok();
    assert_eq!(world.json("check --staged").exits(1).findings(), finding);
    world.forget_cache();
    assert_eq!(
        world.json("check --staged --offline").exits(1).findings(),
        finding
    );
    world.write(".gitattributes", world.run("check").hinted("/charts"));
    world.sh("git add --renormalize .").ok();
    world.run("check --strict").ok();
    world.run("check --strict --staged").ok();
}

#[test]
fn a_file_that_git_would_ignore_is_untrackable() {
    for rule in ["service.yaml", "templates/", "*.lock"] {
        let world = World::new();
        world.write(".gitignore", format!("{rule}\n"));
        world.run("update").ok();
        let run = world.run("check").exits(1).says("untrackable");
        world.sh("git add -A").ok();
        world
            .run("check --staged --strict")
            .exits(1)
            .omits("missing");
        world.write(".gitignore", format!("{rule}\n{}\n", run.hinted("!/")));
        world.run("check --strict").ok();
        world.sh("git add -A").ok();
        world.run("check --strict --staged").ok();
    }
}

#[test]
fn an_ignored_stray_file_only_warns_and_survives() {
    let world = World::vendored();
    world.sh("echo '*.swp' > .gitignore").ok();
    world.sh("echo mine > charts/app/.values.yaml.swp").ok();
    assert_eq!(
        world.json("check").ok().findings(),
        ["stray charts/app/.values.yaml.swp"]
    );
    world.run_untouched("update --force").ok();
    world.sh("git add -f charts").ok();
    world.run("check").exits(1).says("extra");
}

#[test]
fn a_nearer_rule_can_take_a_file_back_from_being_ignored() {
    let world = World::of(
        Sandbox::in_git(),
        &app("1.0.0").with(".gitignore", "!values.yaml\n"),
    );
    world.sh("echo 'values.*' > .gitignore").ok();
    world.run("update").ok();
    world.run("check --strict").ok();
}

#[test]
#[cfg_attr(windows, ignore = "needs file modes")]
fn where_git_ignores_modes_its_index_decides() {
    let world = World::vendored();
    world.sh("git config core.fileMode false").ok();
    world.sh("chmod -R +x charts").ok();
    world.run("check --strict").ok();
    world.run_untouched("update").ok();
    world
        .sh(&format!("git update-index --chmod=+x {VALUES}"))
        .ok();
    let hint = world.run("check").exits(1).hinted("git update-index");
    world.sh(&hint).ok();
    world.run("check").ok();
    world
        .sh("git -c core.fileMode=true -c 'alias.x=!chartpatch check' x")
        .exits(1)
        .says("error[mode]");
}

#[test]
fn git_is_asked_about_rules_only_if_a_config_variable_changes_them() {
    let mut world = World::vendored();
    world.edit(VALUES, "\n", "\r\n");
    world.set("GIT_CONFIG_PARAMETERS", "'safe.directory=*'");
    world.run("-v check").exits(1).omits("check-attr");

    world.write("../attributes", "* text\n");
    let file = world.path("../attributes");
    let setting = format!("'core.attributesFile={}'", file.display());
    world.set("GIT_CONFIG_PARAMETERS", setting);
    world.run("-v check").ok().says("check-attr");
}
