//! What `import` must not call a success.

use super::{adopt, published, world, world_in, write};
use crate::sources::{forge, release};
use crate::support::*;

/// As `helm package` leaves a chart that has a subchart.
fn with_subchart(world: &World) -> Files {
    let declared = format!(
        "dependencies:\n- name: db\n  repository: {}\n  version: 1.0.0\nname: app",
        world.server.url
    );
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    let mut files = published("3.0.0").replacing("Chart.yaml", "name: app", &declared);
    files.extend(
        chart("db", "1.0.0")
            .into_iter()
            .map(|(path, file)| (format!("charts/db/{path}"), file)),
    );
    world.server.publish("app", "3.0.0", &files);
    files
}

#[test]
fn a_vendored_chart_with_subcharts_is_no_wrapper() {
    let world = world();
    world.put("third-party/app", &with_subchart(&world));
    world.write(
        "hack/vendor.sh",
        "for c in $(cat charts.txt); do pull \"$c\"; done\n",
    );
    let run = world
        .run_untouched("import --capture")
        .exits(2)
        .says("not like a wrapper");
    world
        .run_untouched("import third-party/app --dry-run")
        .ok()
        .says("db 1.0.0");
    let line = "add app --repo URL --dest third-party/app --capture";
    run.says(&format!("chartpatch {line}\n"));
    adopt(
        &world,
        &line.replace("URL", &world.server.url),
        "third-party/app/values.yaml",
    );
    world.run("import").ok().omits("No recipe was found");
}

#[test]
fn nor_is_one_that_a_recipe_elsewhere_puts_there() {
    let world = world();
    world.put("deploy/app", &with_subchart(&world));
    write(
        &world,
        "hack/Makefile",
        "fetch:\n\thelm pull app --repo URL --untar --untardir ../deploy\n",
    );
    adopt(&world, "import", "deploy/app/values.yaml").says("1 package: 1 clean");
}

#[test]
fn where_a_script_is_too_free_the_charts_are_named_with_their_commands() {
    let world = world();
    world.write("Makefile", "update:\n\t./hack/update.sh\n");
    world.write("wrap/Chart.yaml", "name: wrap\n");
    world.put("wrap/charts/app", &published("1.0.0"));
    world.write(
        "wrap/charts/db-1.0.0.tgz",
        tgz("db/", &chart("db", "1.0.0")),
    );
    let run = world
        .run_untouched("import")
        .exits(2)
        .says("found no recipe");
    run.says("chartpatch -C wrap add app --repo URL --dest charts/app --capture")
        .says("chartpatch -C wrap add db --repo URL --dest charts/db --capture");
}

#[test]
fn a_parent_that_declares_another_version_is_reported_and_stays_as_it_is() {
    for command in ["import --capture", "add app --repo URL --capture"] {
        let world = world();
        write(
            &world,
            "Chart.yaml",
            "name: wrap\ndependencies: [{name: app, version: 2.0.0, repository: URL}]\n",
        );
        let parent = world.read("Chart.yaml");
        world.put("charts/app", &published("1.0.0"));
        world
            .run(&command.replace("URL", &world.server.url))
            .exits(1)
            .says("dependency-mismatch");
        assert_eq!(world.read("Chart.yaml"), parent);
        assert!(!world.exists("patches"));
    }
}

#[test]
fn a_release_that_cannot_be_had_is_not_made_up_from_another() {
    let world = world();
    write(
        &world,
        "Makefile",
        "update:\n\thelm pull app --repo URL --untar --untardir charts\n",
    );
    world.put("charts/app", &published("1.1.0"));
    world.server.remove("/app-1.1.0.tgz");
    let add = format!("add app --repo {} --capture", world.server.url);
    for command in ["import --capture", &add] {
        world.run_untouched(command).exits(2).says("app-1.1.0.tgz");
    }
    world.put("charts/app", &published("1.2.0"));
    world.server.publish("app", "1.1.0", &published("1.1.0"));
    world
        .run_untouched("import --capture")
        .exits(2)
        .says("the copy says 1.2.0");
}

#[test]
fn a_recipe_that_no_manifest_can_express_is_listed() {
    let world = world();
    world.write(
        "a/Makefile",
        "update:\n\tkubectl kustomize github.com/o/r/config > templates/all.yaml\n",
    );
    world.write(
        "b/Makefile",
        "update:\n\ttimoni bundle build -f b.cue > templates/all.yaml\n",
    );
    world.write(
        "c/Makefile",
        "crds:\n\tkustomize build https://h.invalid/o/r > crds.yaml\nall: crds\n",
    );
    world
        .run_untouched("import")
        .exits(2)
        .says("3 not imported")
        .says("cannot express this: timoni");
}

#[test]
fn an_address_that_moves_is_pinned_or_gets_a_warning() {
    let world = world_in(forge());
    for version in ["1.0.0", "2.0.0"] {
        release(&world, &format!("v{version}"), &app(version));
        for folder in [format!("download/v{version}"), "latest/download".to_owned()] {
            world.write(&format!("../forge/o/r/releases/{folder}/all.yaml"), version);
        }
    }
    world.write(
        "a/Makefile",
        "update:\n\twget https://forge.invalid/o/r/releases/latest/download/all.yaml\n",
    );
    world.write("a/all.yaml", "1.0.0");
    world.server.put("/stable/all.yaml", "now");
    write(
        &world,
        "b/Makefile",
        "update:\n\twget URL/stable/all.yaml\n",
    );
    world.write("b/all.yaml", "now");
    let run = world.json("import").ok();
    assert_eq!(run.findings().len(), 1);
    assert!(run.findings()[0].starts_with("moving-source"));
    assert!(
        world
            .read("a/chartpatch.yaml")
            .contains("download/v{version}/all.yaml\"\n    version: \"1.0.0\"")
    );
}
