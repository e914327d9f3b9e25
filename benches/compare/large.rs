//! Large files, long series and many packages.

use crate::inputs;
use crate::measure::{Cost, measure, scale_row};
use crate::support::{BINARY, Editable, Sandbox, app, tgz};

const CRDS: &str = "charts/app/crds/all.yaml";

/// Puts the files back as they were committed, with our record of them.
const RESET: &str = "git reset -q --hard && git clean -qfd && rm -rf .git/chartpatch";

/// A package whose chart has a large file, with a release 1.0.0 of `old` and a 2.0.0 of `new`.
fn package_with_crds(old: &str, new: &str) -> Sandbox {
    let sandbox = Sandbox::in_git();
    for (version, crds) in [("1.0.0", old), ("2.0.0", new)] {
        let archive = tgz("app/", &app(version).with("crds/all.yaml", crds));
        sandbox.write(&format!("app-{version}.tgz"), archive);
    }
    let entry = "{name: app, archive: 'app-{version}.tgz', version: 1.0.0}";
    sandbox.write("chartpatch.yaml", format!("charts: [{entry}]"));
    sandbox.run("update").ok();
    sandbox
}

/// Records `count` patches, each of which adds a line to another CRD.
fn add_patches(sandbox: &Sandbox, count: usize) {
    for number in 0..count {
        let mut crds = sandbox.read(CRDS);
        let places = Vec::from_iter(crds.match_indices("    field7:\n"));
        let (place, _) = places[number * places.len() / count];
        crds.insert_str(place, &format!("    own{number}: patched\n"));
        sandbox.write(CRDS, crds);
        sandbox.run(&format!("patch new p{number:02}")).ok();
    }
    sandbox.commit();
}

pub(crate) fn refresh() {
    let crds = inputs::crd_bundle(5_000_000);
    let edits = [("the first", "own0"), ("each", "own[0-9]*")];
    let [few, many] = [3, 30].map(|count| {
        let sandbox = package_with_crds(&crds, &crds);
        add_patches(&sandbox, count);
        edits.map(|(_, key)| {
            let edit = format!("{RESET}\nsed -i '/{key}:/s/patched/edited/' {CRDS}");
            measure(&sandbox, 5, &edit, &format!("{BINARY} patch refresh"))
        })
    });
    for (index, (which, _)) in edits.iter().enumerate() {
        let work = format!("`patch refresh` of 30 patches on a 5 MB file, with an edit to {which}");
        scale_row(&work, many[index], "the same with 3", few[index]);
    }
}

pub(crate) fn upgrade() {
    let old = inputs::crd_bundle(50_000_000);
    let new = old.replace(
        "field300:\n      type: string",
        "field300:\n      type: integer",
    );
    let added = "---\nkind: Namespace\nmetadata:\n  name: ours\n";
    let (namespace, crds) = old.split_once("---\n").expect("there are several");
    let edits = [
        (
            "changes a CRD",
            old.replacen("field7:", "field7:\n      own: true", 1),
        ),
        ("adds an object", old.clone() + added),
        ("moves an object", format!("{crds}---\n{namespace}")),
    ];
    for (edit, patched) in edits {
        let sandbox = package_with_crds(&old, &new);
        sandbox.write(CRDS, patched);
        sandbox.run("patch new edit").ok();
        sandbox.commit();
        let ours = measure(&sandbox, 1, RESET, &format!("{BINARY} upgrade --to 2.0.0"));

        sandbox.write("../old.yaml", &old);
        sandbox.write("../new.yaml", &new);
        let merge = format!("git merge-file {CRDS} ../old.yaml ../new.yaml");
        let theirs = measure(&sandbox, 1, RESET, &merge);
        let work = format!("`upgrade` of a 50 MB file of CRDs, whose patch {edit}");
        scale_row(&work, ours, "git merge-file", theirs);
    }
}

pub(crate) fn drifted() {
    let mut sandbox = Sandbox::in_git();
    sandbox.write("app.tgz", tgz("app/", &app("1.0.0")));
    for number in 0..3000 {
        let manifest = "charts: [{name: app, archive: ../app.tgz}]";
        sandbox.write(&format!("p{number}/chartpatch.yaml"), manifest);
    }
    sandbox.run("update").ok();
    sandbox.commit();
    sandbox
        .sh("sed -i s/info/debug/ p*/charts/app/values.yaml")
        .ok();
    sandbox.write("../check.sh", format!("{BINARY} check\ntest $? = 1"));
    let check = |sandbox: &Sandbox| -> Cost { measure(sandbox, 3, "", "sh ../check.sh") };

    let without = check(&sandbox);
    sandbox.set("GIT_CONFIG_PARAMETERS", "'safe.directory=*'");
    let work = "`check` of 3,000 drifted packages, with a `GIT_CONFIG*` variable";
    scale_row(work, check(&sandbox), "the same without", without);
}
