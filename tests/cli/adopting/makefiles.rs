//! Make targets, and the steps after a download.

use super::{adopt, more_replicas, published, world, write};
use crate::support::*;

const PULL: &str = "helm pull app --repo URL --version 1.0.0 --untar --untardir";

fn with_replicas() -> Files {
    published("1.0.0").replacing("values.yaml", "replicas: 1", "replicas: 2")
}

const TARGETS: &str = "\
HELM = $(CURDIR)/bin/helm-v3.14.0
FROM = \"URL\"
all: fetch-app fetch-old
$(HELM):
\tcurl -sSL https://tools.invalid/helm.tgz | tar xz --strip 1 -C bin
fetch-app: $(HELM) ## Download it
\t@$(HELM) repo add up $(FROM) >/dev/null || { echo no; exit 1; }
\t@test -d helm/app || { mkdir -p helm/app; } && { find helm/app -delete; }
\t@$(HELM) pull up/app --version 2.0.0 --untar --untardir helm
fetch-old:
\t$(HELM) pull app --repo $(FROM) --version 1.0.0 -d packed
e2e:
\t$(HELM) pull app --repo $(FROM) -d bin
deploy:
\tkustomize build config | kubectl apply -f -
";

#[test]
fn every_target_that_vendors_a_chart_is_read_or_the_one_that_is_named() {
    let world = world();
    write(&world, "Makefile", TARGETS);
    world.write(".gitignore", "/bin/\n");
    world.put("helm/app", &published("2.0.0"));
    world.write(
        "packed/app-1.0.0.tgz",
        world.server.get("/app-1.0.0.tgz").unwrap(),
    );
    world
        .run_untouched("import --dry-run --target fetch-old")
        .ok()
        .says("app 1.0.0")
        .omits("2.0.0");
    world
        .run_untouched("import --target typo")
        .exits(2)
        .says("target `typo`");
    adopt(&world, "import", "helm/app/values.yaml")
        .says("app 2.0.0, app 1.0.0")
        .omits("kustomize");
}

#[test]
fn a_tree_that_git_ignores_is_imported_as_untracked() {
    for is_built in [true, false] {
        let world = world();
        let makefile = format!("chart:\n\t{PULL} build\n\tpatch -d build/app -p1 < fix.diff\n");
        write(&world, "Makefile", &makefile);
        world.write("fix.diff", more_replicas(""));
        world.write(".gitignore", "build/\n");
        if is_built {
            world.put("build/app", &with_replicas());
        }
        adopt(&world, "import", "build/app/values.yaml");
        assert!(
            world
                .read("chartpatch.yaml")
                .starts_with("tracked: false\n")
        );
        assert_eq!(world.files("build/app"), with_replicas());
    }
}

#[test]
fn a_patch_in_a_subshell_or_a_temporary_folder_stays_in_the_series() {
    for steps in [
        format!("{PULL} charts\n\t(cd charts/app && patch -p1) < patches/a.diff"),
        format!("{PULL} charts\n\tcat patches/a.diff | (cd charts/app; patch -p1)"),
        format!(
            "t=$$(mktemp -d); {PULL} $$t; \
             (cd $$t/app && patch -p1 < $(CURDIR)/patches/a.diff); mv $$t/app charts/app"
        ),
        format!(
            "{PULL} /tmp/x && git -C /tmp/x/app apply $$PWD/patches/a.diff && \
             cp -r /tmp/x/app charts/"
        ),
    ] {
        let world = world();
        world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
        let other = PULL.replace("app", "db");
        write(
            &world,
            "pkg/Makefile",
            &format!("update:\n\trm -rf charts/app\n\t{other} other\n\t{steps}\n"),
        );
        world.write("pkg/patches/a.diff", more_replicas(""));
        world.put("pkg/other/db", &chart("db", "1.0.0"));
        world.put("pkg/charts/app", &with_replicas());
        adopt(&world, "import", "pkg/charts/app/values.yaml").omits("not translated");
    }
}

#[test]
fn own_files_become_an_overlay_where_they_lie_or_in_a_new_folder() {
    for (copy, overlay) in [
        ("cp -r mine/. charts/app", "mine"),
        ("cp mine/templates/*.yaml charts/app/crds", "overlay"),
    ] {
        let world = world();
        write(
            &world,
            "Makefile",
            &format!("update:\n\t{PULL} charts\n\t{copy}\n"),
        );
        world.write("mine/templates/pdb.yaml", "kind: PDB\n");
        world.put("charts/app", &published("1.0.0"));
        world.sh(copy).ok();
        adopt(&world, "import", VALUES);
        assert!(
            world
                .read("chartpatch.yaml")
                .ends_with(&format!("overlay: {overlay}\n"))
        );
    }
}

#[test]
fn a_translation_is_kept_only_if_the_tree_shows_it_and_what_is_frozen_is_named() {
    let world = world();
    let steps = "\tsed -i 's/info/never-run/g' charts/app/values.yaml\n\
                 \tsed -i 's/not-yet/there/g' charts/app/values.yaml\n\
                 \tpatch -p1 < patches/a.diff\n\
                 \tsed -i 's/replicas: 2/replicas: 5/g' charts/app/values.yaml\n\
                 \techo more >> charts/app/crds/a.yaml\n\
                 \trm -rf charts/app/tests charts/app/*.orig\n";
    write(
        &world,
        "Makefile",
        &format!("update:\n\t{PULL} charts\n{steps}"),
    );
    world.write("patches/a.diff", more_replicas("charts/app/"));
    let vendored = published("1.0.0").replacing("values.yaml", "replicas: 1", "replicas: 5");
    world.put(
        "charts/app",
        &vendored
            .with("crds/a.yaml", "kind: A\nmore\n")
            .with("hand.md", "\n"),
    );
    let run = adopt(&world, "import --capture", VALUES);
    run.says("Makefile:7: echo more >> charts/app/crds/a.yaml\n  frozen: its result");
    let manifest = world.read("chartpatch.yaml");
    assert!(manifest.contains("remove: [tests]"), "{manifest}");
    assert!(
        manifest.contains("with: there, optional: true"),
        "{manifest}"
    );
    assert_eq!(manifest.matches("replace:").count(), 1, "{manifest}");
    let patch = world.read("patches/captured.diff");
    assert!(
        patch.contains("line 7 of Makefile:\n    $ echo more"),
        "{patch}"
    );
    assert!(
        patch.contains("In charts/app/hand.md, it has hand edits"),
        "{patch}"
    );
}

#[test]
fn crds_that_go_to_a_sibling_follow_their_chart_with_their_edits() {
    let world = world();
    let steps =
        "\tsed -i 's/kind/Kind/g' charts/app/crds/*.yaml\n\tmv charts/app/crds ../crds/templates\n";
    write(
        &world,
        "op/Makefile",
        &format!("update:\n\t{PULL} charts\n\trm -rf ../crds/templates\n{steps}"),
    );
    world.put(
        "op/charts/app",
        &published("1.0.0")
            .without("crds/a.yaml")
            .without("crds/b.yaml"),
    );
    world.put(
        "crds",
        &Files::new()
            .with("Chart.yaml", "name: crds\n")
            .with("templates/a.yaml", "Kind: A\n")
            .with("templates/b.yaml", "Kind: B\n"),
    );
    adopt(&world, "import", "crds/templates/a.yaml").says("2 clean");
    assert!(
        world
            .read("crds/chartpatch.yaml")
            .contains("op/chartpatch.yaml")
    );
    world.server.publish(
        "app",
        "3.0.0",
        &published("3.0.0").with("crds/c.yaml", "kind: C\n"),
    );
    world.run("upgrade").ok();
    assert_eq!(world.read("crds/templates/c.yaml"), "Kind: C\n");
}

#[test]
fn a_patch_that_the_recipe_does_not_name_joins_the_series_if_the_copy_has_it() {
    let world = world();
    let recipe = format!("update:\n\t{PULL} charts\n\tpatch -p1 < patches/named.diff\n");
    write(&world, "Makefile", &recipe);
    world.write("patches/named.diff", more_replicas("charts/app/"));
    for (name, file, kind) in [("applied", "a", "A"), ("unused", "b", "B")] {
        let path = format!("charts/app/crds/{file}.yaml");
        let patch = format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-kind: {kind}\n+kind: C\n");
        world.write(&format!("patches/{name}.diff"), patch);
    }
    world.put(
        "charts/app",
        &with_replicas().with("crds/a.yaml", "kind: C\n"),
    );
    adopt(&world, "import --capture", VALUES).says("1 clean");
    assert_eq!(
        world.json("check").ok().findings(),
        ["patch-unlisted patches/unused.diff"]
    );
}
