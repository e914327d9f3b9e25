//! The passes that `check --staged --offline` remembers.

use crate::support::*;

const HOOK: &str = "chartpatch $flags check --staged --offline --format json";
const RECALLED: &str = "nothing has changed since it passed";

/// Each changes one input, and with it what the hook says. `../env` is read before each check.
const CHANGES: [&str; 22] = [
    // A package's own entries in the index.
    "echo x >> a/charts/app/values.yaml && git add a",
    "git update-index --chmod=+x a/charts/app/values.yaml",
    "git rm -q --cached a/charts/app/Chart.yaml",
    "echo x > a/charts/app/new && git add a",
    "replace a/chartpatch.lock 1.0.0 1.0.1",
    // Its inputs elsewhere.
    "replace common/scale.diff 'replicas: 2' 'replicas: 3'",
    "cp common/scale.diff common/again.diff && git add common",
    "git rm -qr --cached common",
    "git rm -qr --cached a",
    "echo x > downloads/app.tgz && git add downloads",
    "git update-index --cacheinfo 120000,$(printf none | git hash-object -w --stdin),link",
    "replace a/chartpatch.yaml '../common/\\*.diff' '../common/*.diff, ../local/patches/spare'",
    // What is not in the index.
    "echo '*.txt -filter' > .git/info/attributes",
    "rm -rf ../home/.config/helm",
    "echo 'export CHARTPATCH_LIMITS=entries=2' >> ../env",
    "echo 'flags=\"--chart logo\"' >> ../env",
    "echo 'export CHARTPATCH_MIRRORS=https://um.test/=file://'$PWD/../elsewhere/ >> ../env",
    "rm -f ../mirror/app.tgz",
    // The cache.
    "rm -rf ../cache/blobs-v1",
    "for blob in $(find ../cache -path '*blobs*' -type f); do echo x >> $blob; done",
    "find ../cache -type f | xargs grep -l '\"pin\"' | xargs rm -f",
    // Not an input of the verdict, but of how its hints are spelled.
    "echo 'cd fuzzy' >> ../env",
];

const REPLACE: &str = r#"replace() { sed -i.bak "s|$2|$3|" $1 && rm $1.bak && git add $1; }"#;

const SCALE: &str = "--- a/values.yaml\n+++ b/values.yaml\n@@ -1,2 +1,2 @@\n\
                     -replicas: 1\n+replicas: 2\n \n";
const FUZZY: &str = "--- a/values.yaml\n+++ b/values.yaml\n@@ -4,3 +4,3 @@\n\
                     \x20  name: other\n-  tag: stable\n+  tag: edge\n   pullPolicy: Always\n";

/// Packages that between them have every kind of input. All pass, some with warnings.
fn monorepo() -> World {
    let world = World::new();
    let url = &world.server.url;
    let package = |name: &str, entry: &str, rest: &str| {
        let manifest = format!("charts: [{{{entry}}}]\n{rest}");
        world.write(&format!("{name}/chartpatch.yaml"), manifest);
    };
    let archive = tgz("app/", &app("1.0.0"));
    let from_repo = format!("name: app, repo: '{url}', version: 1.0.0");
    world.sh("rm chartpatch.yaml").ok();

    package("a", &from_repo, "patches: [../common/*.diff]\n");
    world.write("common/scale.diff", SCALE);
    package("follower", "name: app, from: ../a/chartpatch.yaml", "");
    package("fuzzy", &from_repo, "");
    world.write("fuzzy/patches/tag.diff", FUZZY);

    package("local", "name: app, archive: ../link/app.tgz", "");
    world.write("local/patches/spare", SCALE);
    world.write("downloads/app.tgz", &archive);
    world.sh("ln -s downloads link").ok();

    package(
        "mirrored",
        "name: app, archive: 'https://m.test/app.tgz'",
        "",
    );
    world.write("../mirror/app.tgz", tgz("app/", &app("2.0.0")));
    let mirror = format!("https://m.test/=file://{}/mirror/", world.root.display());
    world.write("../env", format!("export CHARTPATCH_MIRRORS={mirror}\n"));

    package(
        "uncached",
        "name: app, archive: 'https://um.test/app.tgz'",
        "",
    );
    world.write("../elsewhere/app.tgz", tgz("app/", &app("3.0.0")));
    let elsewhere = format!(
        "https://um.test/=file://{}/elsewhere/",
        world.root.display()
    );
    let update = format!("CHARTPATCH_MIRRORS={elsewhere} chartpatch update uncached");
    world.sh(&update).ok();

    package("named", "name: app, from: Chart.yaml", "");
    let dependency = "{name: app, version: 1.0.0, repository: '@ours'}";
    let parent = format!("apiVersion: v2\nname: p\nversion: 0.1.0\ndependencies: [{dependency}]\n");
    world.write("named/Chart.yaml", parent);
    let repositories = format!("repositories: [{{name: ours, url: '{url}'}}]\n");
    world.write("../home/.config/helm/repositories.yaml", repositories);

    package("pointer", "name: logo, file: logo, dest: logo.txt", "");
    world.write("pointer/logo", "logo");
    world.sh(". ../env && chartpatch update").ok();
    world.write("pointer/logo.txt", crate::servers::pointer_to(b"logo"));
    world.write(".gitattributes", "*.txt filter=lfs\n");

    // The cache is to have neither of the two mirrors' charts, and every pass that it can hold.
    let script = format!(
        "git add -A && git commit -qm all
         grep -rl m.test ../cache | xargs rm
         . ../env && {HOOK}
         grep -rl m.test ../cache | xargs rm
         mkdir ../start && cp -Rp ../cache ../home ../mirror ../env ../start"
    );
    world.sh(&script).ok();
    world
}

fn go_back_to_start(world: &World) {
    let script = "git reset -q --hard && git clean -qfd && rm -f .git/info/attributes
                  rm -r ../cache ../home && cp -Rp ../start/* ..";
    world.sh(script).ok();
}

/// What the hook says, which has to be what it says with the same cache and no memory.
#[track_caller]
fn verdict(world: &World, after: &[&str]) -> Run {
    let forget = "rm -rf ../forgetful && cp -Rp ../cache ../forgetful
                  grep -rl fingerprint ../forgetful | xargs rm -f
                  export CHARTPATCH_CACHE_DIR=$PWD/../forgetful";
    let anew = world.sh(&format!("{forget}\n. ../env\n{HOOK}"));
    let remembered = world.sh(&format!(". ../env\n{HOOK} -v"));
    assert_eq!(remembered.out, anew.out, "after {after:#?}");
    assert_eq!(remembered.code, anew.code, "after {after:#?}");
    remembered
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn each_change_to_an_input_is_seen() {
    let world = monorepo();
    let at_start = verdict(&world, &[]).out;
    assert!(at_start.contains("patch-fuzz"), "{at_start}");
    for change in CHANGES {
        go_back_to_start(&world);
        world.sh(&format!("{REPLACE}\n{change}")).ok();
        assert_ne!(verdict(&world, &[change]).out, at_start, "{change}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn no_random_change_survives_the_memory() {
    let world = monorepo();
    let other_steps = [
        "git reset -q --hard",
        "git commit -qm step",
        "git reset -q --hard $(git rev-list --max-parents=0 HEAD)",
        "cp -Rp ../start/env ../start/mirror ..",
        "chartpatch check",
        "echo charts > .gitignore",
        "echo '* text=auto' >> .gitattributes",
        "git config core.autocrlf true && git config core.ignoreCase true",
        "rm -f .gitignore && git config core.autocrlf false",
    ];
    let mut random = fastrand::Rng::with_seed(21);
    let mut steps = Vec::new();
    let mut recalled = 0;
    for number in 0..80 {
        if number % 10 == 0 {
            world
                .sh("git reset -q --hard $(git rev-list --max-parents=0 HEAD)")
                .ok();
            go_back_to_start(&world);
        }
        let choices = if random.bool() {
            &CHANGES[..]
        } else {
            &other_steps
        };
        let step = choices[random.usize(..choices.len())];
        steps.push(step);
        // A step may fail, as when its file is gone.
        world.sh(&format!("{REPLACE}\n{step}"));
        recalled += verdict(&world, &steps).err.matches(RECALLED).count();
    }
    assert!(recalled > 100, "only {recalled} passes were remembered");
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn only_the_packages_that_changed_are_proved_again() {
    let world = monorepo();
    go_back_to_start(&world);
    let recalled = |arguments: &str| {
        let log = world
            .sh(&format!(". ../env && chartpatch -v {arguments}"))
            .err;
        log.matches(RECALLED).count()
    };
    let hook = "check --staged --offline";
    // The packages `mirrored`, `named` and `pointer` have read what the memory cannot list.
    assert_eq!(recalled(hook), 5);
    assert_eq!(recalled(hook), 5);
    assert_eq!(recalled(hook), 6, "the mirror's chart is now in the cache");
    world.sh("echo x > README && git add README").ok();
    assert_eq!(recalled(hook), 6);
    world.sh("echo x > fuzzy/README && git add fuzzy").ok();
    assert_eq!(recalled(hook), 5);
    for other_mode in [
        "check --offline",
        "check --staged",
        "check --offline --rev HEAD",
    ] {
        assert_eq!(recalled(other_mode), 0, "{other_mode}");
    }
    world
        .run("check --staged --offline --strict fuzzy")
        .exits(1);
}

#[test]
fn another_build_of_the_program_remembers_nothing() {
    let world = World::vendored();
    let hook = "-v check --staged --offline";
    world.run(hook).ok();
    world.run(hook).ok().says(RECALLED);
    let other = format!("../other{}", std::env::consts::EXE_SUFFIX);
    let script = format!("cp '{BINARY}' {other} && {other} {hook}");
    world.sh(&script).ok().omits(RECALLED);
}

#[test]
fn the_hook_passes_where_there_is_no_package() {
    let sandbox = Sandbox::in_git();
    sandbox.run("check --staged").exits(2);
    sandbox.run("check --staged --allow-no-packages").ok();
    let with_path = sandbox.run("check --allow-no-packages typo");
    with_path.exits(2).says("cannot be used with");

    sandbox.run("hook install").ok();
    let without_chartpatch = "PATH=${PATH#*:} git commit -q --allow-empty -m none";
    sandbox.sh(without_chartpatch).ok();
}

#[test]
fn a_pass_that_needed_the_local_record_is_not_remembered() {
    let world = World::new();
    let moved = FUZZY
        .replace("other", "app")
        .replace("-4,3 +4,3", "-7,3 +7,3");
    world.write("patches/tag.diff", moved);
    world.sh("chartpatch update && git add -A").ok();
    world.forget_cache();
    let hook = "-v check --staged --offline";
    world.run(hook).ok();
    world.run(hook).ok().omits(RECALLED);
    world.commit();
    world.run(hook).ok();
    world.run(hook).ok().says(RECALLED);
}
