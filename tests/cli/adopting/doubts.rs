//! Steps that look like more, or less, than they did to the vendored files.

use super::{adopt, published, world, write};
use crate::support::*;

/// A package whose recipe pulls `app` 1.0.0 and then has `steps`, none of which has run.
fn package(steps: &str) -> World {
    let world = world();
    let pull = "helm pull app --repo URL --version 1.0.0 --untar --untardir charts";
    write(&world, "Makefile", &format!("update:\n\t{pull}\n{steps}"));
    world.put("charts/app", &published("1.0.0"));
    world
}

#[test]
fn a_step_that_left_no_trace_is_not_translated_and_stays_in_the_makefile() {
    for step in [
        "if [ -n \"$$SLIM\" ]; then rm -rf charts/app/crds; fi",
        "if [ -n \"$$MIRROR\" ]; then sed -i s/not-yet/there/g charts/app/values.yaml; fi",
        "find charts/app/templates -type l -delete",
        "find charts/app -type d -name crds -delete",
    ] {
        let world = package(&format!("\t{step}\n"));
        let run = world.run("import --capture --rewrite").ok();
        run.says("not translated: Makefile:3").says("1 clean");
        assert!(world.read("chartpatch.yaml").ends_with("\"1.0.0\"\n"));
        assert!(world.read("Makefile").contains(step));
    }
}

#[test]
fn a_value_that_equals_the_version_by_chance_is_no_stamp() {
    let world =
        package("\tsed -i \"s/tag=.*/tag=$$(yq .image.tag charts/app/values.yaml)/\" images.txt\n");
    world.write("images.txt", "tag=1.0.0\n");
    world.run("import").ok().says("not translated: Makefile:3");
    assert!(!world.read("chartpatch.yaml").contains("stamps"));

    let world = package("\tsed -i 's/info/1.0.0/g' charts/app/values.yaml\n");
    world.edit(VALUES, "info", "1.0.0");
    let run = world.run("import").ok();
    run.says("the 1.0.0 on line 3 is assumed to be the chart's");
}

#[test]
fn a_command_that_may_only_read_a_chart_is_not_frozen() {
    let step = "\treadme-generator -v charts/app/values.yaml\n";
    let world = package(step);
    world.edit(VALUES, "info", "debug");
    let run = world.run("import --capture --rewrite").ok();
    run.omits("frozen").says("still runs `readme-generator");
    assert!(world.read("Makefile").contains(step));
    let patch = world.read("patches/captured.diff");
    assert!(patch.contains("That may be line 3 of Makefile"), "{patch}");
}

#[test]
fn a_command_that_edits_a_chart_and_own_files_keeps_the_makefile_as_it_is() {
    for editor in ["sed -i s/info/info2/g", "perl -pi -e s/info/info2/g"] {
        let world = package(&format!("\t{editor} {VALUES} own.yaml\n"));
        world.write("own.yaml", "info2\n");
        world.edit(VALUES, "info", "info2");
        let run = world.run("import --capture --rewrite").ok();
        run.says("was not rewritten: line 3 mixes");
    }
}

#[test]
fn a_later_rewrite_takes_out_no_step_that_the_manifest_lacks() {
    let world = package("\tsed -i s/info/debug/g charts/app/values.yaml\n");
    world.edit(VALUES, "info", "debug");
    let add = format!("add app --repo {} --capture", world.server.url);
    world.run(&add).ok();
    let run = world.run_untouched("import --rewrite").ok();
    run.says("the manifest does not do what line 3 does");
}

#[test]
fn any_edit_of_chart_yaml_does_not_excuse_a_release_that_is_gone() {
    let world = package("\tsed -i s/theirs/ours/ charts/app/Chart.yaml\n");
    world.edit("Makefile", "--version 1.0.0", "");
    world.put("charts/app", &published("1.0.5"));
    let run = world.run_untouched("import --capture").exits(2);
    run.says("the copy says 1.0.5");
}

#[test]
fn a_recipe_that_asks_for_another_release_than_it_has_is_named() {
    let world = package("");
    world.put("charts/app", &published("1.1.0"));
    let run = world.run("import").ok();
    run.says("asks for 1.0.0, but the vendored files are those of 1.1.0");
}

#[test]
fn a_chart_from_an_unknown_repository_is_neither_ignored_nor_passed_over() {
    let world = package("\thelm pull theirs/db --untar --untardir charts\n");
    world.write("Chart.yaml", "name: wrapper\n");
    world.server.publish("db", "1.0.0", &chart("db", "1.0.0"));
    world.put("charts/db", &chart("db", "1.0.0"));
    let run = world.run("import --capture --rewrite").exits(1);
    run.says("will not cover").says("was not rewritten");
    world.run("check").exits(1).says("charts/db");

    let makefile = world.read("Makefile") + "repos:\n\thelm repo add theirs URL\n";
    write(&world, "Makefile", &makefile);
    world.sh("rm chartpatch.*").ok();
    adopt(&world, "import", "charts/db/values.yaml");
}

#[test]
fn a_file_that_cannot_be_downloaded_is_never_frozen() {
    let world = package("\tcurl -o charts/app/crds/c.yaml URL/gone.yaml\n");
    world.write("charts/app/crds/c.yaml", "kind: C\n");
    world.run_untouched("import --capture").exits(2).says("404");

    let world = package("\tcurl -o board.json URL/gone.json\n");
    world.write("board.json", "{}\n");
    let run = world.run("import --capture").ok();
    run.says("warning[not-checked]").says("404");
}

#[test]
fn kustomize_is_listed_wherever_its_base_and_its_output_are_named() {
    for command in [
        "kubectl kustomize https://forge.invalid/o/r -o crds.yaml",
        "kustomize build base > crds.yaml",
    ] {
        let world = package("");
        world.write("other/Makefile", format!("crds:\n\t{command}\n"));
        let base = "resources:\n- https://forge.invalid/o/r\n";
        world.write("other/base/kustomization.yaml", base);
        world.run("import").exits(2).says("cannot express");
    }
}

#[test]
fn add_refuses_a_copy_that_is_no_copy() {
    let world = world();
    let add = format!("add app --repo {} --capture --dest", world.server.url);
    world.write(
        "charts/app.tgz",
        world.server.get("/app-1.0.0.tgz").unwrap(),
    );
    let run = world.run_untouched(&format!("{add} charts/app.tgz"));
    run.exits(2).says("rename it to charts/app-VERSION.tgz");

    let other = Files::new()
        .with("Chart.yaml", "name: other\nversion: 7.0.0\n")
        .with("templates/own.yaml", "a: 1\nb: 2\nc: 3\nd: 4\n");
    world.put("other", &other);
    let run = world.run_untouched(&format!("{add} other"));
    run.exits(2).says("little in common");
    world.run(&format!("{add} other --version 1.0.0")).ok();
}

#[test]
fn a_file_that_was_moved_away_does_not_take_its_folder_along() {
    let world = package("\tmv charts/app/crds/*.yaml charts/app/templates\n");
    world.sh("cd charts/app && mv crds/* templates").ok();
    world.sh("rmdir charts/app/crds").ok();
    adopt(&world, "import --capture", VALUES).says("frozen");
    let manifest = world.read("chartpatch.yaml");
    assert!(
        manifest.contains("[crds/a.yaml, crds/b.yaml]"),
        "{manifest}"
    );
}
