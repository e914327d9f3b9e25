//! `import` and `render` on the monorepo. The Makefiles are our own, made from its manifests.

use crate::packages::{Monorepo, known_drift};
use crate::support::programs::helms;
use crate::{cases, shared};

/// The value of the first `key:` line in an entry of a manifest, or nothing.
fn value<'a>(entry: &'a str, key: &str) -> &'a str {
    let start = format!("{key}: ");
    for line in entry.lines() {
        if let Some(value) = line.trim_start_matches([' ', '-']).strip_prefix(&start) {
            return value.trim_matches(['"', '[', ']']);
        }
    }
    ""
}

/// A recipe for one entry of a manifest, in the `shape`th of several spellings.
fn commands(entry: &str, shape: usize) -> String {
    let name = value(entry, "name");
    let fetch = if value(entry, "repo").is_empty() {
        download_archive(entry, shape)
    } else {
        pull_chart(entry, shape)
    };
    let mut commands = format!("\t{fetch}\n");
    for path in value(entry, "remove").split_terminator(", ") {
        commands += &format!("\trm -rf charts/{name}/{path}\n");
    }
    commands
}

fn pull_chart(entry: &str, shape: usize) -> String {
    let name = value(entry, "name");
    let repo = value(entry, "repo");
    let version = value(entry, "version");
    if repo.starts_with("oci://") {
        return format!("helm pull {repo}/{name} --version {version} --untar --untardir charts");
    }
    match shape % 4 {
        0 => format!(
            "helm repo add up {repo}\n\
             \thelm repo update up\n\
             \thelm pull up/{name} --untar --untardir charts"
        ),
        1 => format!(
            "@helm fetch --repo={repo} {name} \\\n\
             \t\t--version ^{version} --untar --destination charts"
        ),
        2 => format!("$(MAKE) {name}-update URL={repo} VERSION={version}"),
        _ => format!(
            "tmp=$$(mktemp -d) && helm pull {name} --repo {repo} --untar -d $$tmp && \
             mv $$tmp/{name} charts/"
        ),
    }
}

fn download_archive(entry: &str, shape: usize) -> String {
    let name = value(entry, "name");
    let version = value(entry, "version");
    let path = value(entry, "path");
    let url = value(entry, "archive")
        .replace("v{version}", "{version}")
        .replace("{version}", "$${tag}");
    let destination = if value(entry, "dest") == "charts" {
        "--strip 1 -C .".to_owned()
    } else {
        format!("--strip {} -C charts", path.split('/').count())
    };
    // This chart says 0.0.0+latest, and the stand-in site has no tags to list.
    let tag = if version.ends_with("-edge") {
        format!("tag={version}")
    } else {
        let repository = url.split("/archive").next().unwrap();
        format!(
            "tag=$$(git ls-remote --tags --sort=v:refname {repository} | \
             awk -F'[/^]' 'END{{print $$3}}')"
        )
    };
    let download = ["curl -sSL", "wget -qO-"][shape % 2];
    format!(
        "{tag} && \\\n\
         \t{download} {url} | \\\n\
         \ttar xzvf - {destination} {name}-$${{tag#*v}}/{path}"
    )
}

/// A Makefile that does what the manifest of the package `name` says.
fn makefile(repo: &Monorepo, name: &str, shape: usize) -> String {
    let manifest = repo.read(&format!("{name}/chartpatch.yaml"));
    let (charts, listed) = manifest.split_once("patches:\n").unwrap_or((&manifest, ""));
    let mut text = format!("export NAME={name}\ninclude ../common.mk\n\nupdate: clean\n");
    for entry in charts.split("  - ").skip(1) {
        text += &commands(entry, shape);
    }
    for line in listed.lines() {
        let patch = &line["  - ".len()..];
        text += &format!("\tpatch --no-backup-if-mismatch -p4 < {patch}\n");
    }
    if listed.is_empty() && repo.exists(&format!("{name}/patches")) {
        text += "\tfor p in patches/*; do patch -p 1 -i $$p; done\n";
    }
    text + "\t#patch < patches/none.diff\n"
}

#[test]
fn makefiles_import_to_the_same_trees() {
    let repo = Monorepo::vendored();
    repo.write(
        "common.mk",
        "clean:\n\
         \trm -rf charts && mkdir -p charts\n\
         %-update:\n\
         \thelm repo add up $(URL)\n\
         \thelm pull up/$* --untar --untardir charts --version \"$(VERSION)\"\n",
    );
    let packages = cases(shared("corpus/packages"));
    for (shape, (name, _)) in packages.iter().enumerate() {
        repo.write(&format!("{name}/Makefile"), makefile(&repo, name, shape));
        repo.sh(&format!("rm {name}/chartpatch.yaml")).ok();
    }
    let before = repo.files("");
    let run = repo.json("import").exits(1);
    let mut findings = run.findings();
    findings.retain(|finding| !finding.starts_with("patch-fuzz"));
    findings.retain(|finding| !finding.starts_with("patch-unlisted"));
    // One package removes a folder that its chart does not have.
    let mut expected = known_drift();
    expected.push("rule-unused postgres-operator/chartpatch.yaml".into());
    assert_eq!(findings, expected);
    for package in run.packages() {
        assert_eq!(package["untranslated"], serde_json::json!([]));
    }
    let after = repo.files("");
    for (path, file) in &before {
        assert!(after[path] == *file, "{path}");
    }
    assert_eq!(after.len(), before.len() + 42);
    repo.sh("rm -r */charts").ok();
    repo.run("update").ok();
    for (name, _) in &packages {
        repo.assert_expected(name);
    }
}

#[test]
fn render_finds_what_restarted_the_autoscalers_pods() {
    let mut repo = Monorepo::new();
    for helm in helms() {
        repo.sandbox.use_helm(&helm);
        let arguments = "render vertical-pod-autoscaler --strict \
                         --set admissionController.tls.certManagerEnabled=true";
        let out = repo.run(arguments).ok().omits("unstable").out;
        assert!(out.contains("+ Issuer/"), "{out}");
        assert!(out.contains("+ Certificate/"), "{out}");

        let without_patches = "cd vertical-pod-autoscaler
                               mv patches off
                               trap 'mv off patches' EXIT
                               chartpatch render";
        let out = repo.sh(without_patches).ok().out;
        for words in [
            ": Secret/",
            "[checksum/tls-secret] differs between identical runs; it is in a pod template",
        ] {
            let mut warnings = out
                .lines()
                .filter(|line| line.starts_with("warning[render-unstable]"));
            assert!(warnings.any(|line| line.contains(words)), "{out}");
        }
    }
}
