//! `import --rewrite`.

use super::{published, world, world_in, write};
use crate::sources::{forge, release};
use crate::support::*;

/// The Makefile after `commands`, in a package with `app` 1.0.0 and one more line in a file.
fn rewritten(makefile: &str, commands: &[&str]) -> (String, Run) {
    let world = world();
    write(&world, "Makefile", makefile);
    world.write("common.mk", "clean:\n\trm -rf charts\n");
    world.put(
        "charts/app",
        &published("1.0.0").with("crds/a.yaml", "kind: A\nmore\n"),
    );
    let runs = commands.iter().map(|command| world.run(command).ok());
    let last = Vec::from_iter(runs).pop().unwrap();
    world.run("check").ok();
    (
        world.read("Makefile").replace(&world.server.url, "URL"),
        last,
    )
}

const BEFORE: &str = "\
include common.mk
# Ours.
update: clean docs ## Pull it
\thelm repo add up URL
\t@helm pull up/app --untar \\
\t\t--untardir charts && \\
\t./notify.sh $$USER
\techo more >> charts/app/crds/a.yaml
\t# A comment.
\trm -rf build
docs:
\t./docs.sh
";

const AFTER: &str = "\
include common.mk
# Ours.
update: docs ## Pull it
\tchartpatch upgrade
\t@./notify.sh $$USER
# Now in patches/captured.diff: echo more >> charts/app/crds/a.yaml
\t# A comment.
\trm -rf build
docs:
\t./docs.sh
";

#[test]
fn the_translated_lines_give_way_and_the_others_stay() {
    assert_eq!(rewritten(BEFORE, &["import --capture --rewrite"]).0, AFTER);
    let with_crlf = |text: &str| text.replace('\n', "\r\n");
    assert_eq!(
        rewritten(&with_crlf(BEFORE), &["import --capture --rewrite"]).0,
        with_crlf(AFTER)
    );
    let commands = [
        "import --capture --rewrite --dry-run",
        "import --capture",
        "import --rewrite",
        "import --rewrite",
    ];
    assert_eq!(
        rewritten(BEFORE, &commands).0,
        AFTER.replace("captured.diff", "")
    );
}

#[test]
fn a_fixed_version_gets_update_and_each_of_several_targets_its_chart() {
    let world = world();
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    let pull = "helm pull --repo URL --untar --untardir charts";
    write(
        &world,
        "Makefile",
        &format!("all: a b\na:\n\t{pull} app --version 1.0.0\nb:\n\t{pull} db"),
    );
    world.put("charts/app", &published("1.0.0"));
    world.put("charts/db", &chart("db", "1.0.0"));
    world
        .run("import --rewrite")
        .ok()
        .says("rewritten: Makefile");
    let expected =
        "all: a b\na:\n\tchartpatch update --chart app\nb:\n\tchartpatch upgrade --chart db\n";
    assert_eq!(world.read("Makefile"), expected);
}

#[test]
fn a_makefile_that_cannot_be_edited_safely_stays_as_it_is() {
    let pull = "helm pull app --repo URL --untar --untardir";
    for (makefile, why) in [
        (
            format!(".ONESHELL:\nupdate:\n\t{pull} charts\n"),
            "one shell",
        ),
        (
            format!("update:\n\tfor c in a; do {pull} charts; ./x.sh; done\n"),
            "mixes translated",
        ),
        (
            format!("update: get\nget:\n\t{pull} charts\n\t./x.sh\n"),
            "only a part",
        ),
        (
            format!(
                "update:\n\t{pull} /tmp/x\n\tcp -r /tmp/x/app charts/app\n\t./x.sh /tmp/x/app\n"
            ),
            "temporary",
        ),
    ] {
        let (text, run) = rewritten(&makefile, &["import --capture --rewrite"]);
        assert_eq!(text, makefile);
        run.says("was not rewritten").says(why);
    }
}

#[test]
fn a_version_that_is_worked_out_from_another_stays_fixed() {
    let makefile = "\
FULL ?= 1.0.0-1
clean:
\trm -rf charts
tools:
\t./tools.sh
update: | clean tools
\thelm pull app --repo URL --version $(shell echo $(FULL) | cut -d- -f1) --untar -d charts
";
    let (text, run) = rewritten(makefile, &["import --capture --rewrite"]);
    assert!(
        text.ends_with("update: | tools\n\tchartpatch update\n"),
        "{text}"
    );
    run.says("line 1 of Makefile no longer chooses the release");
}

#[test]
fn a_pinned_copy_is_not_upgraded_with_its_namesake() {
    let world = world();
    let pull = "helm pull app --repo URL --untar -d";
    let makefile = format!("new:\n\t{pull} a\nold:\n\t{pull} b --version 1.0.0\n");
    write(&world, "Makefile", &makefile);
    world.put("a/app", &published("1.0.0"));
    world.put("b/app", &published("1.0.0"));
    let run = world.run("import --rewrite").ok();
    run.says("would move a pinned chart too");
}

#[test]
fn a_recipe_that_cloned_a_branch_goes_on_to_its_tip() {
    let world = world_in(forge());
    release(&world, "", &published("1.0.0"));
    let makefile = "update:\n\tgit clone -b main https://forge.invalid/o/r /tmp/r\n\
                    \tcp -r /tmp/r/deploy/app app\n";
    world.write("Makefile", makefile);
    world.put("app", &published("1.0.0"));
    world.run("import --rewrite").ok();
    let command = "upgrade --to main";
    assert!(world.read("Makefile").contains(command));
    for version in ["2.0.0", "3.0.0"] {
        release(&world, "", &published(version));
        world.run(command).ok();
        assert_eq!(world.files("app"), published(version));
    }
}

#[test]
fn a_step_is_not_taken_out_later_while_no_patch_has_its_work() {
    let world = World::new();
    world.sh("rm chartpatch.yaml").ok();
    world.put(
        "charts/app",
        &app("1.0.0").replacing("values.yaml", "info", "debug"),
    );
    let pull = format!("helm pull app --repo {} --version 1.0.0", world.server.url);
    let edit = format!("perl -pi -e s/info/debug/ {VALUES}");
    let makefile = format!("update:\n\t{pull} --untar --untardir charts\n\t{edit}\n");
    world.write("Makefile", &makefile);
    world.run("import").exits(1);
    world.run("import --capture --rewrite").says("patch new");
    assert_eq!(world.read("Makefile"), makefile);

    world.run("patch new captured").ok();
    world.run("import --rewrite").ok();
    assert!(world.read("Makefile").contains("chartpatch update"));
}
