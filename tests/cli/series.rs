//! The order of the series, and commands that keep its inputs loadable.

use crate::support::*;

const SERIES: &str = "patches/series";
const LOCK: &str = "chartpatch.lock";
const MANIFEST: &str = "chartpatch.yaml";
const FORMAT_1: &str = "format: 1\n";
const FORMAT_2: &str = "format: 2\n";

/// A patch to the first line of the values file at `path`.
fn scale(path: &str, old: u32, new: u32) -> String {
    format!("--- {path}\n+++ {path}\n@@ -1 +1 @@\n-replicas: {old}\n+replicas: {new}\n")
}

fn create(path: &str) -> String {
    format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+new\n")
}

#[track_caller]
fn order(world: &World) -> Vec<String> {
    let patches = world.json("list").ok().package()["patches"].clone();
    let patches = patches.as_array().unwrap().iter();
    patches
        .map(|patch| patch["path"].as_str().unwrap().replace("patches/", ""))
        .collect()
}

#[track_caller]
fn assert_replicas(world: &World, count: u32) {
    let values = world.read(VALUES);
    assert_eq!(values.lines().next().unwrap(), format!("replicas: {count}"));
}

/// Writes `z.diff` and `sub/a`, which apply only in that order, and `off.diff`.
fn write_patches(world: &World, folder: &str) {
    let patches = Files::new()
        .with("patches/z.diff", scale("a/values.yaml", 1, 2))
        .with("patches/sub/a", scale(VALUES, 2, 3))
        .with("patches/off.diff", create("b/charts/app/off"));
    world.put(folder, &patches);
}

const QUILTED: &str = "# Ours.\n\nz.diff # first\n#off.diff -p1\n  sub/a\t-p0\n";

fn quilted(series: impl AsRef<[u8]>) -> World {
    let world = World::new();
    write_patches(&world, ".");
    world.write(SERIES, series);
    world.run("update").ok();
    world.commit();
    world
}

/// With `a.diff` and `b.diff` applied, under a lock as the previous release wrote it.
fn with_old_lock() -> World {
    let world = World::in_format_1();
    world.write("patches/a.diff", scale("a/values.yaml", 1, 2));
    world.write("patches/b.diff", create("b/charts/app/extra"));
    world.run("update").ok();
    world.commit();
    world
}

fn publish_with_replicas(world: &World, count: u32) {
    let files = app("2.0.0").replacing("values.yaml", "replicas: 1", &format!("replicas: {count}"));
    world.server.publish("app", "2.0.0", &files);
}

#[test]
fn the_series_file_is_the_series() {
    let world = quilted(QUILTED);
    assert_eq!(order(&world), ["z.diff", "sub/a"]);
    assert_replicas(&world, 3);
    assert!(!world.exists("charts/app/off"));
    world.run("check --strict").ok();
    world.forget_cache();
    world.run("check --strict --offline").ok();

    world.write("patches/forgotten.diff", create("b/charts/app/x"));
    let run = world.json("check").ok().says("add it to patches/series");
    assert_eq!(run.findings(), ["patch-unlisted patches/forgotten.diff"]);
}

#[test]
fn a_list_or_ignore_overrules_the_series_file() {
    let world = quilted(QUILTED);
    world.write(SERIES, "missing.diff -R\n");
    world.sh("rm -r patches/sub patches/off.diff").ok();
    for more in ["patches: [patches/z.diff]\n", "ignore: [patches/series]\n"] {
        world.write(MANIFEST, world.manifest(more));
        world.run("update").ok();
        assert_replicas(&world, 2);
        world.run("check --strict").ok();
    }
}

#[test]
fn a_strip_level_starts_at_the_package_or_at_the_dest() {
    for (path, option, lands) in [
        ("b/crds/n.yaml", "-p1", "crds/n.yaml"),
        ("crds/n.yaml", "-p0", "crds/n.yaml"),
        ("b/deploy/chart/crds/n.yaml", "-p3", "crds/n.yaml"),
        ("b/deploy/chart/crds/n.yaml", "-p 2", "chart/crds/n.yaml"),
        ("b/charts/app/crds/n.yaml", "-p1", "crds/n.yaml"),
        ("./charts/app/crds/n.yaml", "-p0", "crds/n.yaml"),
        ("b/charts/app/crds/n.yaml", "-p3", "crds/n.yaml"),
        ("b/charts/sub/n.yaml", "-p1", "charts/sub/n.yaml"),
    ] {
        let world = World::new();
        world.write("patches/n.diff", create(path));
        world.write(SERIES, format!("n.diff {option}\n"));
        world.run("update").ok();
        assert!(
            world.files("charts/app") == app("1.0.0").with(lands, "new\n"),
            "{path} {option}"
        );
    }
}

#[test]
fn a_wrong_strip_level_is_not_corrected() {
    let world = quilted(QUILTED);
    world.edit(SERIES, "z.diff", "z.diff -p0");
    world
        .run_untouched("update")
        .exits(1)
        .says("matches no vendored file");
}

#[test]
fn among_several_charts_a_folder_or_the_files_choose() {
    let world = World::new();
    world.server.publish(
        "db",
        "1.0.0",
        &chart("db", "1.0.0").with("own.yaml", "replicas: 1\n"),
    );
    let db = format!("  - {{name: db, repo: '{}'}}\n", world.server.url);
    world.write(MANIFEST, world.manifest(&db));
    world.write("patches/app/v.diff", scale("a/values.yaml", 1, 2));
    world.write("patches/own.diff", scale("a/own.yaml", 1, 5));
    world.write("patches/new.diff", create("b/charts/db/new"));
    world.write(SERIES, "app/v.diff -p1\nown.diff -p1\nnew.diff -p1\n");
    world.run("update").ok();
    assert_replicas(&world, 2);
    assert_eq!(world.read("charts/db/own.yaml"), "replicas: 5\n");
    assert_eq!(world.read("charts/db/new"), "new\n");

    world.sh("cp patches/app/v.diff patches/either.diff").ok();
    world.write(SERIES, "either.diff -p1\n");
    world.run_untouched("update").exits(2).says("could mean");

    // A patch for a chart that is gone does not land in the other one.
    world.write(MANIFEST, world.manifest(""));
    world.write(SERIES, "new.diff -p1\n");
    assert_ne!(world.run_untouched("update").code, 0);
}

#[test]
fn a_line_that_cannot_be_followed_is_refused_by_its_number() {
    let world = quilted(QUILTED);
    for (line, words) in [
        ("off.diff -p1 -R", "never does that"),
        ("off.diff --fuzz=0", "`--fuzz=0` is not supported"),
        ("off.diff -pab", "`-pab` is not a strip level"),
        ("off.diff -p", "not a strip level"),
        ("off.diff -p0 -p1", "two strip levels"),
        ("my patch.diff", "`patch.diff` follows"),
        ("of.diff", "the nearest is `patches/off.diff`"),
        ("z.diff", "listed twice"),
        ("../z.diff", "leaves its folder"),
        ("<<<<<<< HEAD", "conflict markers"),
    ] {
        world.write(SERIES, format!("{QUILTED}{line}\n"));
        world
            .run_untouched("update")
            .exits(2)
            .says("patches/series:6")
            .says(words);
    }
}

#[test]
fn commands_keep_the_comments_the_encoding_and_the_line_ends() {
    let spellings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| [b"# caf\xe9\n", text.as_bytes()].concat(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for spell in spellings {
        let world = quilted(spell(QUILTED.trim_end()));
        let saved = || world.files("patches")["series"].1.clone();
        world.record("b", VALUES, "info", "debug");
        assert_eq!(saved(), spell(&format!("{QUILTED}b.diff\n")));
        assert_eq!(order(&world), ["z.diff", "sub/a", "b.diff"]);

        world.run("patch drop a").ok();
        assert_eq!(
            saved(),
            spell("# Ours.\n\nz.diff # first\n#off.diff -p1\nb.diff\n")
        );
        assert_eq!(world.read(MANIFEST), world.manifest(""));
        assert_replicas(&world, 2);
        world.run("check --strict").ok();
    }
}

#[test]
fn a_new_patch_needs_a_name_that_the_series_file_can_hold() {
    let world = quilted(QUILTED);
    world.edit(VALUES, "info", "debug");
    for name in ["'two words'", "'#1'"] {
        world
            .run_untouched(&format!("patch new {name}"))
            .exits(2)
            .says("no way to name");
    }
    world
        .run_untouched("patch new off")
        .exits(2)
        .omits("patch refresh");
    world.run("patch new series").ok();
    assert_eq!(order(&world), ["z.diff", "sub/a", "series.diff"]);
}

#[test]
fn refresh_and_upgrade_keep_a_strip_level_and_an_absorbed_patch_loses_its_line() {
    let world = World::new();
    world.write("patches/up.diff", scale("a/deploy/chart/values.yaml", 1, 2));
    world.write(SERIES, "# Sent upstream.\nup.diff -p3\n");
    world.run("update").ok();
    world.edit(VALUES, "replicas: 2", "replicas: 4");
    world.run("patch refresh").ok();
    assert!(
        world
            .read("patches/up.diff")
            .contains("+++ a/deploy/chart/values.yaml")
    );
    world.record("log", VALUES, "info", "debug");
    world.commit();

    publish_with_replicas(&world, 4);
    world.run("upgrade").ok().says("absorbed");
    assert_eq!(world.read(SERIES), "# Sent upstream.\nlog.diff\n");
    assert!(world.read(LOCK).contains(FORMAT_2));
    world.run("patch drop log").ok();
    assert_eq!(world.read(SERIES), "# Sent upstream.\n");
    world.run("check --strict").ok();
}

#[test]
fn the_series_file_is_read_from_the_state_that_is_checked() {
    let world = quilted(QUILTED);
    world.edit(SERIES, "#off", "off");
    world.run("check").exits(1);
    world.run("check --since HEAD").exits(1);
    world.run("check --staged --strict").ok();
    world.sh("git add -A").ok();
    world.run("check --staged").exits(1);
    world.run("check --rev HEAD --strict").ok();
    world.run("update").ok();
    assert!(world.exists("charts/app/off"));
}

#[test]
fn a_series_file_that_git_ignores_is_untrackable() {
    let world = quilted(QUILTED);
    world
        .sh("echo series > .gitignore; git rm -q --cached patches/series")
        .ok();
    assert_eq!(
        world.json("check").exits(1).findings(),
        ["untrackable patches/series"]
    );
    world
        .run("update")
        .ok()
        .says("patches/series as untrackable");
}

#[test]
fn a_stopped_upgrade_notices_a_changed_series_file() {
    let world = quilted("z.diff\n");
    publish_with_replicas(&world, 7);
    world.run("upgrade").exits(1);
    world.write(
        VALUES,
        &app("1.0.0").replacing("values.yaml", ": 1", ": 8")["values.yaml"].1,
    );
    world.write(SERIES, "z.diff -p1\n");
    world
        .run("upgrade --continue")
        .exits(1)
        .says("patches/series: this file has changed");
    world.write(SERIES, "z.diff\n");
    world.run("upgrade --continue").ok();
    assert_eq!(order(&world), ["z.diff"]);
}

#[test]
fn add_follows_the_series_file() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    write_patches(&world, ".");
    world.write(SERIES, QUILTED);
    world
        .run(&format!("add app --repo {}", world.server.url))
        .ok();
    assert_replicas(&world, 3);
    world.run("check --strict").ok();
}

/// A package in `pkg` that a Makefile has vendored, ending with `steps`.
fn with_recipe(steps: &str, replicas: &str) -> World {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    let url = &world.server.url;
    world.write(
        "pkg/Makefile",
        format!("update:\n\thelm pull app --repo {url} --untar --untardir charts\n\t{steps}\n"),
    );
    write_patches(&world, "pkg");
    world.write("pkg/patches/series", QUILTED);
    let vendored = app("1.0.0").replacing("values.yaml", "replicas: 1", replicas);
    world.put("pkg/charts/app", &vendored);
    world
}

#[test]
fn import_follows_the_series_file_and_adds_a_captured_patch_to_it() {
    let world = with_recipe("quilt push -a", "replicas: 3");
    world.edit("pkg/charts/app/values.yaml", "info", "debug");
    world.run("import --capture").ok();
    assert!(!world.read("pkg/chartpatch.yaml").contains("patches"));
    assert_eq!(
        world.read("pkg/patches/series"),
        format!("{QUILTED}captured.diff\n")
    );
    world.run("check --strict").ok();
}

#[test]
fn import_lists_the_patches_of_a_recipe_that_does_not_follow_the_series_file() {
    let world = with_recipe("patch -d charts/app -p1 < patches/z.diff", "replicas: 2");
    world.run("import").ok();
    assert_eq!(order(&world), ["pkg/z.diff"]);
    world.run("check").ok();
}

#[test]
fn an_old_lock_keeps_its_order_and_the_hint_writes_that_down() {
    let world = with_old_lock();
    world.write(SERIES, "b.diff\n# a.diff\n");
    world.run_untouched("update").ok().says("series-ignored");
    assert_eq!(
        world.json("check").ok().findings(),
        ["series-ignored patches/series"]
    );

    // Neither a hand edit nor a package inside this one is touched.
    world.edit(VALUES, "info", "debug");
    world
        .sh("mkdir inner; cp -R chartpatch.* patches charts inner")
        .ok();
    let inner = world.files("inner");
    let vendored = world.files("charts");
    let lock = world.read(LOCK);
    let run = world.sh("cd ..; chartpatch check work/chartpatch.yaml");
    let hint = run.hinted("chartpatch -C work update --migrate");
    world
        .run_untouched("update --migrate --dry-run")
        .ok()
        .says("would change 2 files");
    world.sh(&format!("cd ..; {hint}")).ok();
    assert_eq!(world.files("inner"), inner);
    assert_eq!(world.files("charts"), vendored);
    let list = "patches:\n  - patches/a.diff\n  - patches/b.diff\n";
    assert_eq!(world.read(MANIFEST), world.manifest(list));
    let (pins, _record) = lock.split_once("patches:").unwrap();
    assert_eq!(world.read(LOCK), pins.replace(FORMAT_1, FORMAT_2));

    world.sh("rm -r inner; git checkout -q charts").ok();
    world.run_untouched("update --migrate").ok();
    world.run("check --strict").ok();
    world.write(MANIFEST, world.manifest(""));
    world.run("update").ok();
    assert_replicas(&world, 1);
}

#[test]
fn a_series_file_that_changes_nothing_needs_no_warning_and_no_list() {
    let world = with_old_lock();
    world.write(SERIES, "# All.\na.diff\nb.diff\n");
    world.run("check --strict").ok();
    world.run_untouched("update").ok();
    world.run("update --migrate --offline").ok();
    assert_eq!(world.read(MANIFEST), world.manifest(""));
    assert!(world.read(LOCK).contains(FORMAT_2));
}

#[test]
fn no_other_command_migrates_an_old_lock_or_reads_its_series_file() {
    let world = with_old_lock();
    world.write(SERIES, "a.diff -R\n");
    world.record("c", VALUES, "info", "debug");
    world.run("patch drop b").ok();
    world.commit();
    publish_with_replicas(&world, 2);
    world.run("upgrade").ok();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    world
        .run(&format!("add db --repo {}", world.server.url))
        .ok();
    assert_eq!(world.read(SERIES), "a.diff -R\n");
    assert!(!world.read(LOCK).contains(FORMAT_2));
    assert_eq!(order(&world), ["c.diff"]);
}

#[test]
fn an_ignored_series_file_is_named_when_a_patch_fails_without_it() {
    let world = with_old_lock();
    world.write("patches/0.diff", scale("a/values.yaml", 2, 3));
    world.write(SERIES, "a.diff\n0.diff\nb.diff\n");
    let run = world.run("update").exits(1).says("series-ignored");
    world.sh(&run.hinted("chartpatch update --migrate")).ok();
    world.write(MANIFEST, world.manifest(""));
    world.run("update").ok();
    assert_replicas(&world, 3);
}

#[test]
fn migrating_keeps_an_empty_series_empty() {
    let world = World::in_format_1();
    world.write("patches/scale", scale("a/values.yaml", 1, 2));
    world.write(SERIES, "scale\n");
    world.run("update --migrate").ok();
    assert_eq!(world.read(MANIFEST), world.manifest("patches: []\n"));
    world.run_untouched("update").ok();
}

#[test]
fn a_lock_in_conflict_keeps_the_later_format() {
    let world = World::vendored();
    let new = world.read(LOCK);
    let old = new.replace(FORMAT_2, FORMAT_1);
    for (ours, theirs, repaired) in [(&old, &new, &new), (&new, &old, &new), (&old, &old, &old)] {
        world.write(
            LOCK,
            format!("<<<<<<< a\n{ours}=======\n{theirs}>>>>>>> b\n"),
        );
        world.run("update").ok();
        assert_eq!(world.read(LOCK), *repaired);
    }
}

/// With `a.diff`, which sets two replicas, and these lines at the manifest's end.
fn listing(more: &str) -> World {
    let world = World::new();
    world.write(MANIFEST, world.manifest(more));
    world.write("patches/a.diff", scale("a/values.yaml", 1, 2));
    world.run("update").ok();
    world.commit();
    world
}

#[test]
fn a_glob_leaves_the_list_with_its_last_match() {
    for list in [
        "[patches/a.diff, 'patches/*.diff']",
        "['patches/*.diff', patches/a.diff]",
        "['patches/a*', 'patches/*.diff', '**/a.diff']",
    ] {
        for command in ["patch drop a", "upgrade"] {
            let world = listing(&format!("patches: {list}\n"));
            publish_with_replicas(&world, 2);
            world.run(command).ok();
            assert!(
                world.read(MANIFEST).ends_with("patches: []\n"),
                "{list} {command}"
            );
            world.run("check --strict").ok();
        }
    }
}

#[test]
fn a_glob_stays_while_it_matches_and_ignored_files_are_no_match() {
    let more = "patches: [patches/a.diff, 'patches/*.diff']\nignore: [patches/mine.diff]\n";
    let world = listing(more);
    world.write("patches/mine.diff", "");
    world.record("b", VALUES, "info", "debug");
    world.run("patch drop b").ok();
    assert_eq!(world.read(MANIFEST), world.manifest(more));
    world.run("patch drop a").ok();
    world.run("check --strict").ok();
}

#[test]
fn a_dropped_name_does_not_stay_behind_as_a_glob() {
    let world = listing("");
    world.write("patches/[a].diff", create("b/charts/app/extra"));
    world.write(
        MANIFEST,
        world.manifest("patches: ['patches/[a].diff', patches/a.diff]\n"),
    );
    world.run("update").ok();
    world.run("patch drop '[a]'").ok();
    assert_eq!(
        world.read(MANIFEST),
        world.manifest("patches: [patches/a.diff]\n")
    );
}

#[test]
fn a_new_patch_is_last_whatever_would_pick_it_up_or_hide_it() {
    for (more, name) in [
        ("patches: ['patches/*.diff']\n", "0"),
        ("patches: ['patches/*.diff', patches/a.diff]\n", "b"),
        (
            "patches: [{file: 'patches/*', chart: app, strip: 1}]\n",
            "b",
        ),
        ("patches: ['patches/*.diff']\nignore: ['patches/b*']\n", "b"),
        ("ignore: ['patches/b*']\n", "b"),
    ] {
        let world = listing(more);
        world.record(name, VALUES, "replicas: 2", "replicas: 3");
        assert_eq!(
            order(&world),
            ["a.diff".into(), format!("{name}.diff")],
            "{more}"
        );
        world.run("check --strict").ok();
        world.run(&format!("patch drop {name}.diff")).ok();
        assert_eq!(order(&world), ["a.diff"], "{more}");
    }

    let world = listing("");
    world
        .sh("mkdir patches/app; mv patches/a.diff patches/app")
        .ok();
    world.record("b", VALUES, "replicas: 2", "replicas: 3");
    assert_eq!(order(&world), ["app/a.diff", "b.diff"]);
    world.run("check --strict").ok();
}

#[test]
fn nothing_is_saved_if_the_series_would_load_otherwise() {
    // The edit to `app` would make the patch spell out a dest, and so move where its `-p1` starts.
    let world = World::new();
    world.server.publish(
        "db",
        "1.0.0",
        &chart("db", "1.0.0").with("own.yaml", "replicas: 1\n"),
    );
    let db = format!("  - {{name: db, repo: '{}'}}\n", world.server.url);
    world.write(MANIFEST, world.manifest(&db));
    world.write("patches/own.diff", scale("a/own.yaml", 1, 5));
    world.write(SERIES, "own.diff -p1\n");
    world.run("update").ok();
    world.edit(VALUES, "info", "debug");
    world
        .run_untouched("patch refresh")
        .exits(2)
        .says("nothing was saved")
        .says("list each patch");
    world.write(
        MANIFEST,
        world.manifest(&format!("{db}patches: [patches/own.diff]\n")),
    );
    world.run("patch refresh").ok();
    world.run("check --strict").ok();
}
