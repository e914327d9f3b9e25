//! The edits that two real recipes make with sed and yq, restated as transforms.

use crate::packages::Monorepo;

/// Puts `transforms` in place of the patch that has the package's sed and yq edits.
fn restate(repo: &Monorepo, package: &str, transforms: &str) {
    let manifest = format!("{package}/chartpatch.yaml");
    let with_transforms = format!("{}    transforms:\n{transforms}", repo.read(&manifest));
    repo.write(&manifest, with_transforms);
    repo.sh(&format!("rm {package}/patches/recipe-edits.diff"))
        .ok();
    repo.run(&format!("update {package}")).ok();
}

#[test]
fn cilium_gets_the_very_same_tree() {
    let repo = Monorepo::new();
    let transforms = r#"
      - {files: values.yaml, regex: '(?m)^ *#.*\n *- SYS_MODULE\n', with: ""}
      - files: templates/cilium-agent/daemonset.yaml
        regex: '(?m)^.*if not .*privileged.*\n.*"<1\.30\.0"(?s:.*?)(^.*- end .*\n){3}'
        with: ""
"#;
    restate(&repo, "cilium", transforms);
    repo.assert_expected("cilium");
    repo.forget_cache();
    repo.run("check --strict --offline cilium").ok();
}

/// yq also rewrites the layout of the two files that it touches, which a transform leaves alone.
#[test]
fn hami_gets_the_same_data_in_upstreams_layout() {
    let repo = Monorepo::new();
    repo.run("update hami").ok();
    repo.assert_expected("hami");
    repo.sh("cp -r hami/charts by-yq && git add -A").ok();
    repo.commit();
    let transforms = r#"
      - {files: Chart.yaml, delete: ["dependencies[0]"]}
      - {files: values.yaml, delete: [hami-dra]}
"#;
    restate(&repo, "hami", transforms);

    let by_yq = repo.files("by-yq");
    let mut differing = repo.files("hami/charts");
    assert!(differing.keys().eq(by_yq.keys()));
    differing.retain(|path, file| by_yq[path] != *file);
    assert_eq!(
        Vec::from_iter(differing.keys()),
        ["hami/Chart.yaml", "hami/values.yaml"]
    );
    for path in differing.keys() {
        let load = |folder: &str| format!("yaml.safe_load(open(\"{folder}/{path}\"))");
        let script = format!(
            "import yaml; assert {} == {}",
            load("by-yq"),
            load("hami/charts")
        );
        repo.sh(&format!("/usr/bin/python3 -c '{script}'")).ok();
    }
}
