//! `import` and `render` on the monorepo. The Makefiles are our own, made from its manifests.

use crate::packages::{Monorepo, known_drift};
use crate::{cases, shared};

/// The value of each `key:` line of a manifest.
fn values<'a>(manifest: &'a str, key: &str) -> Vec<&'a str> {
    manifest
        .lines()
        .filter_map(|line| {
            line.trim_start_matches([' ', '-'])
                .strip_prefix(key)?
                .strip_prefix(": ")
        })
        .map(|value| value.trim_matches(['"', '[', ']']))
        .collect()
}

/// A recipe for one entry of a manifest, in the `shape`th of several spellings.
fn commands(entry: &str, shape: usize) -> String {
    let value = |key: &str| values(entry, key).first().copied().unwrap_or_default();
    let (name, repo, version) = (value("name"), value("repo"), value("version"));
    let fetch = if repo.starts_with("oci://") {
        format!("helm pull {repo}/{name} --version {version} --untar --untardir charts")
    } else if !repo.is_empty() {
        [
            format!("helm repo add up {repo}\n\thelm repo update up\n\thelm pull up/{name} --untar --untardir charts"),
            format!("@helm fetch --repo={repo} {name} \\\n\t\t--version ^{version} --untar --destination charts"),
            format!("$(MAKE) {name}-update URL={repo} VERSION={version}"),
            format!("tmp=$$(mktemp -d) && helm pull {name} --repo {repo} --untar -d $$tmp && mv $$tmp/{name} charts/"),
        ][shape % 4]
            .clone()
    } else {
        let (url, path) = (
            value("archive")
                .replace("v{version}", "{version}")
                .replace("{version}", "$${tag}"),
            value("path"),
        );
        let (strip, into) = if value("dest") == "charts" {
            (1, ".")
        } else {
            (path.split('/').count(), "charts")
        };
        let tag = format!(
            "tag=$$(git ls-remote --tags --sort=v:refname {} | awk -F'[/^]' 'END{{print $$3}}')",
            url.split("/archive").next().unwrap()
        );
        // This chart says 0.0.0+latest, and the stand-in site has no tags to list.
        let tag = if version.ends_with("-edge") {
            format!("tag={version}")
        } else {
            tag
        };
        format!(
            "{tag} && \\\n\t{} {url} | \\\n\ttar xzvf - --strip {strip} -C {into} {name}-$${{tag#*v}}/{path}",
            ["curl -sSL", "wget -qO-"][shape % 2]
        )
    };
    let removals: String = value("remove")
        .split_terminator(", ")
        .map(|path| format!("\trm -rf charts/{name}/{path}\n"))
        .collect();
    format!("\t{fetch}\n{removals}")
}

#[test]
fn makefiles_import_to_the_same_trees() {
    let repo = Monorepo::new(true);
    repo.write("common.mk", "clean:\n\trm -rf charts && mkdir -p charts\n%-update:\n\thelm repo add up $(URL)\n\thelm pull up/$* --untar --untardir charts --version \"$(VERSION)\"\n");
    let packages = cases(shared("corpus/packages"));
    for (shape, (name, _)) in packages.iter().enumerate() {
        let manifest = repo.read(&format!("{name}/chartpatch.yaml"));
        let (charts, listed) = manifest.split_once("patches:\n").unwrap_or((&manifest, ""));
        let fetches: String = charts
            .split("  - ")
            .skip(1)
            .map(|entry| commands(entry, shape))
            .collect();
        let patches: String = listed
            .lines()
            .map(|line| format!("\tpatch --no-backup-if-mismatch -p4 < {}\n", &line[4..]))
            .collect();
        let all = if listed.is_empty() && repo.exists(&format!("{name}/patches")) {
            "\tfor p in patches/*; do patch -p 1 -i $$p; done\n"
        } else {
            ""
        };
        repo.write(&format!("{name}/Makefile"), format!("export NAME={name}\ninclude ../common.mk\n\nupdate: clean\n{fetches}{patches}{all}\t#patch < patches/none.diff\n"));
        repo.sh(&format!("rm {name}/chartpatch.yaml")).ok();
    }
    let before = repo.files("");
    let run = repo.json("import").exits(1);
    assert_eq!(
        run.findings()
            .into_iter()
            .filter(|finding| !finding.starts_with("patch-fuzz")
                && !finding.starts_with("patch-unlisted"))
            .collect::<Vec<_>>(),
        known_drift()
    );
    assert!(
        run.json()["packages"]
            .as_array()
            .unwrap()
            .iter()
            .all(|package| package["untranslated"] == serde_json::json!([]))
    );
    let after = repo.files("");
    assert!(
        before.iter().all(|(path, file)| after[path] == *file) && after.len() == before.len() + 42
    );
    repo.sh("rm -r */charts && chartpatch update").ok();
    packages
        .iter()
        .for_each(|(name, _)| repo.assert_expected(name));
}

#[test]
fn render_finds_what_restarted_the_autoscalers_pods() {
    let mut repo = Monorepo::new(false);
    for helm in crate::support::programs::helms() {
        repo.sandbox.use_helm(&helm);
        let run = repo.run("render vertical-pod-autoscaler --strict --set admissionController.tls.certManagerEnabled=true").ok().omits("unstable");
        assert!(
            ["+ Issuer/", "+ Certificate/"]
                .iter()
                .all(|added| run.out.contains(added)),
            "{}",
            run.out
        );
        let run = repo.sh("cd vertical-pod-autoscaler && mv patches off && trap 'mv off patches' EXIT && chartpatch render").ok();
        let warned = |words: &str| {
            run.out
                .lines()
                .any(|line| line.starts_with("warning[render-unstable]") && line.contains(words))
        };
        assert!(
            warned(": Secret/")
                && warned(
                    "[checksum/tls-secret] differs between identical runs; it is in a pod template"
                ),
            "{}",
            run.out
        );
    }
}
