//! What an upgrade decides by itself in a chart, and the ways to settle what it leaves to the user.

use crate::support::*;
use crate::upgrade::fates;

const PATCH: &str = "patches/change.diff";

/// One patch turns `old` into `ours` in the chart's file `name`, and 2.0.0 has `theirs` for it.
fn world_with(name: &str, old: &str, ours: &str, theirs: &str) -> World {
    let world = World::vendored();
    world.record("change", &format!("charts/app/{name}"), old, ours);
    world.commit();
    let release = app("2.0.0").replacing(name, old, theirs);
    world.server.publish("app", "2.0.0", &release);
    world
}

fn keys_at_one_place() -> World {
    let port = "  port: 80\n";
    let ours = format!("{port}  ours: 1\n");
    world_with("values.yaml", port, &ours, &format!("{port}  theirs: 1\n"))
}

/// Both sides set the tag. Each also changes a line that the other leaves alone.
fn stopped_at_tag() -> World {
    let world = World::vendored();
    world.edit(VALUES, "replicas: 1", "replicas: 2");
    world.record("change", VALUES, "tag: stable", "tag: ours");
    world.commit();
    let release = app("2.0.0")
        .replacing("values.yaml", "tag: stable", "tag: theirs")
        .replacing("values.yaml", "Always", "Never");
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").exits(1).says(
        "for `image.tag` upstream had `stable` and now has `theirs`, and the patch sets `ours`",
    );
    world
}

#[track_caller]
fn assert_finished_with_tag(world: &World, tag: &str) {
    let values = world.read(VALUES);
    assert!(values.contains(&format!("tag: {tag}\n  pullPolicy: Never")));
    assert!(values.contains("replicas: 2"));
    world.run("check --strict").ok();
}

fn moved_removal() -> World {
    let line = "      restartPolicy: Always\n";
    let world = World::vendored();
    world.record("change", DEPLOYMENT, line, "");
    world.commit();
    let helper = format!("{{{{- define \"pod\" }}}}\n{line}{{{{- end }}}}\n");
    let release = app("2.0.0")
        .replacing("templates/deployment.yaml", line, "")
        .with("templates/_pod.tpl", helper);
    world.server.publish("app", "2.0.0", &release);
    world
}

#[test]
fn a_merge_by_key_is_a_warning_that_names_the_key() {
    let world = keys_at_one_place();
    let run = world.json("upgrade").ok().says("`service.ours`");
    assert_eq!(run.findings(), [format!("merged-by-key {VALUES}")]);
    assert!(world.read(VALUES).contains("  theirs: 1\n  ours: 1\n"));
    world.run("check --strict").ok();
}

#[test]
fn strict_stops_at_each_warning_and_continue_repeats_it() {
    let world = keys_at_one_place();
    world.record(
        "later",
        VALUES,
        "format: text",
        "format: text\n  from: 1.0.0",
    );
    let run = world.json("upgrade --strict").exits(1);
    assert_eq!(fates(&run), ["conflict", "waiting"]);
    assert!(!world.read(VALUES).contains("<<<<<<<"));
    world
        .run("status")
        .ok()
        .says("unresolved")
        .says("+  theirs: 1");

    let run = world.json("upgrade --continue").exits(1);
    assert_eq!(fates(&run), ["refreshed", "conflict"]);
    run.says("upstream has moved from 1.0.0 to 2.0.0");
    let run = world.json("upgrade --continue").ok();
    let warnings = ["merged-by-key", "stale-version"].map(|code| format!("{code} {VALUES}"));
    assert_eq!(run.findings(), warnings);
    world.run("check --strict").ok();
}

#[test]
fn a_stop_without_markers_is_accepted_with_its_reason_as_a_warning() {
    let world = moved_removal();
    let reason = "upstream has moved it here";
    world.run("outdated").ok().says("conflict");
    world
        .run("upgrade")
        .exits(1)
        .says(reason)
        .says("no markers");
    let helper = "charts/app/templates/_pod.tpl";
    world.edit(helper, "      restartPolicy: Always\n", "");
    let run = world.json("upgrade --continue").ok().says(reason);
    assert_eq!(run.findings(), [format!("conflict-accepted {helper}")]);
    assert!(world.read(PATCH).contains("_pod.tpl"));
    world.run("check --strict").ok();
}

#[test]
fn a_patch_that_the_user_gives_up_is_dropped_and_not_absorbed() {
    let tag = || world_with("values.yaml", "stable", "ours", "theirs");
    for (world, command) in [
        (tag(), format!("upgrade --continue --use-upstream {VALUES}")),
        (tag(), "upgrade --skip".into()),
        (moved_removal(), "upgrade --continue".into()),
    ] {
        world.write(PATCH, format!("Not committed\n{}", world.read(PATCH)));
        world.run("upgrade").exits(1);
        assert_eq!(fates(&world.json(&command).ok()), ["dropped"]);
        assert!(!world.exists(PATCH));
        assert!(world.exists(&format!(".git/chartpatch/saved/1/{PATCH}")));
        world.run("check --strict").ok();
        let review = world.json("review --base HEAD").ok();
        assert_eq!(review.package()["patches"][0]["change"], "dropped");
    }
}

#[test]
fn skip_saves_the_work_on_the_conflict_and_lasts_past_the_next_stop() {
    let world = world_with("values.yaml", "stable", "ours", "theirs");
    world.record("later", "charts/app/Chart.yaml", "1.0.0", "1.5.0");
    world.run("upgrade").exits(1);
    world.edit(VALUES, "tag: ours", "tag: half done");
    let run = world.json("upgrade --skip").exits(1);
    assert_eq!(fates(&run), ["dropped", "conflict"]);
    let saved = world.read(&format!(".git/chartpatch/saved/1/{VALUES}"));
    assert!(saved.contains("half done"));
    let run = world.json("upgrade --continue --use-patched charts/app/Chart.yaml");
    assert_eq!(fates(&run.ok()), ["dropped", "refreshed"]);
    assert!(world.read(VALUES).contains("tag: theirs"));
}

#[test]
fn a_side_is_taken_for_the_conflicts_and_not_for_the_whole_file() {
    for (flag, tag) in [("--use-patched", "ours"), ("--use-upstream", "theirs")] {
        let world = stopped_at_tag();
        world.edit(VALUES, "info", "debug");
        world
            .run(&format!("upgrade --continue {flag} {VALUES}"))
            .ok();
        assert_finished_with_tag(&world, tag);
        assert!(world.read(PATCH).contains("+  level: debug"));
    }
    let both = format!("upgrade --continue --use-patched {VALUES} --use-upstream {VALUES}");
    stopped_at_tag()
        .run_untouched(&both)
        .exits(2)
        .says("both sides");
}

#[test]
fn a_resolution_that_is_malformed_gets_a_warning() {
    let world = stopped_at_tag();
    let unmark = format!("sed -i.bak '/^[<|=>]/d' {VALUES} && rm {VALUES}.bak");
    world.sh(&unmark).ok();
    let run = world.run("upgrade --continue").ok();
    run.says("conflict-accepted")
        .says("the key `image.tag` twice");
}

fn set_tool(world: &World, command: &str) {
    let script = format!(
        "git config merge.tool mine && git config mergetool.mine.trustExitCode true && \
         git config mergetool.mine.cmd '{command}'"
    );
    world.sh(&script).ok();
}

#[test]
fn the_merge_tool_gets_the_three_sides_and_leaves_the_index_alone() {
    let world = stopped_at_tag();
    world.run("upgrade --tool").exits(2).says("merge.tool");
    set_tool(&world, "false");
    world.run_untouched("upgrade --tool").exits(1);
    set_tool(&world, "true");
    world
        .run("upgrade --tool")
        .exits(1)
        .says("marker is still here");

    set_tool(
        &world,
        r#"grep -h tag: "$BASE" "$LOCAL" "$REMOTE" && cp "$LOCAL" "$MERGED""#,
    );
    let run = world.json("upgrade --tool").ok();
    assert_eq!(run.package()["opened_in_tool"][0], VALUES);
    run.says("  tag: stable\n  tag: ours\n  tag: theirs\n");
    world.sh("git diff --cached --exit-code").ok();
    world
        .run("upgrade --continue")
        .ok()
        .omits("not in conflict");
    assert_finished_with_tag(&world, "ours");
}

#[test]
fn the_merge_tool_and_continue_go_together_outside_git_too() {
    let world = stopped_at_tag();
    set_tool(&world, r#"cp "$REMOTE" "$MERGED""#);
    let globally = "git config --global include.path \"$HOME/tool\"";
    let script = format!("mv .git/config \"$HOME/tool\" && rm -rf .git && {globally}");
    world.sh(&script).ok();
    world.run("upgrade --tool --continue").ok();
    assert_finished_with_tag(&world, "theirs");
}

#[test]
fn a_side_is_refused_where_it_would_not_do_what_it_says() {
    let world = moved_removal();
    world.run("upgrade").exits(1);
    let choice = "upgrade --continue --use-patched charts/app/templates/_pod.tpl";
    world.run_untouched(choice).exits(2).says("no markers");

    let world = World::vendored();
    world.edit(
        DEPLOYMENT,
        "apiVersion: apps/v1",
        "{{ if .on }}\napiVersion: apps/v2",
    );
    world.record("wrap", DEPLOYMENT, "Always\n", "Always\n{{ end }}\n");
    let release = app("2.0.0").replacing("templates/deployment.yaml", "apps/v1", "apps/v3");
    world.server.publish("app", "2.0.0", &release);
    world.run("upgrade").exits(1);
    let choice = format!("upgrade --continue --use-upstream {DEPLOYMENT}");
    world
        .run_untouched(&choice)
        .exits(1)
        .says("no longer balance");
}

#[test]
fn a_conflict_that_comes_from_a_skipped_patch_names_it() {
    let world = world_with("values.yaml", "stable", "ours", "theirs");
    world.record("later", VALUES, "ours", "again");
    world.run("upgrade").exits(1);
    world
        .run("upgrade --skip")
        .exits(1)
        .says("the loss of patches/change.diff");
}
