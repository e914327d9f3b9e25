//! The manifest's `render` key, as far as it needs no helm.

use crate::support::*;

#[test]
fn a_bad_key_is_named_with_its_line() {
    let world = World::vendored();
    for (key, message) in [
        ("value: [a.yaml]", "did you mean `values`"),
        ("values: a.yaml", "expected a list"),
        ("values: [/etc/values.yaml]", "not a path from the package"),
        (
            "values: ['https://example.com/v']",
            "not a path from the package",
        ),
        ("set: a=b", "neither a list nor a map"),
        ("set: [--debug]", "not of the form KEY=VALUE"),
        ("set: ['a=1,2']", "not of the form KEY=VALUE"),
        ("set: [{a: b}]", "not of the form KEY=VALUE"),
        ("set: {a: [1]}", "gives `a` a list"),
        ("set: {a: 1, a: 2}", "duplicate key `a`"),
        ("set: {a=1}", "not the key of a value"),
        ("release: --debug", "cannot be the name of a release"),
        ("namespace: Not_This", "cannot be the name of a namespace"),
    ] {
        let manifest = world.manifest(&format!("render:\n  {key}\n"));
        world.write("chartpatch.yaml", manifest);
        let run = world.run("check").exits(2).says(message);
        run.says("chartpatch.yaml:7").says("hint: ");
    }
}

#[test]
fn a_bad_release_on_the_command_line_is_refused() {
    let world = World::vendored();
    for command in ["render", "review --base HEAD --render"] {
        let run = world.run(&format!("{command} --release=-x")).exits(2);
        run.says("cannot be the name of a release");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symlinks")]
fn a_values_file_has_to_be_in_the_repository() {
    let world = World::vendored();
    world.write("../home/mine.yaml", "private: yes\n");
    world.sh("ln -s ../home/mine.yaml link.yaml").ok();
    world.sh("ln -s ../home folder").ok();
    for (path, message) in [
        ("../home/mine.yaml", "outside the repository"),
        ("link.yaml", "outside the repository"),
        ("folder/mine.yaml", "outside the repository"),
        (".git/config", "outside the repository"),
        ("none.yaml", "there is no values file `none.yaml`"),
        ("charts", "there is no values file `charts`"),
    ] {
        let manifest = world.manifest(&format!("render:\n  values: [{path}]\n"));
        world.write("chartpatch.yaml", manifest);
        for command in ["render", "review --base HEAD --render"] {
            let run = world.run(command).exits(2).says(message);
            run.says("chartpatch.yaml:7");
        }
    }
}

#[test]
fn review_shows_each_change_to_the_key() {
    let world = World::vendored();
    let before = "render: {values: [a.yaml], set: [a=1], release: same}\n";
    world.write("chartpatch.yaml", world.manifest(before));
    world.commit();
    let after = "render: {set: {a: 2, b: {c: x}}, release: same, namespace: web}\n";
    world.write("chartpatch.yaml", world.manifest(after));
    world
        .run("review --base HEAD")
        .ok()
        .says("**render.values** `[a.yaml]` → none")
        .says("**render.set** `[a=1]` → `[a=2, b.c=x]`")
        .says("**render.namespace** none → `web`")
        .omits("render.release");
}
