//! Generated charts, indexes and packages. The same bytes on every run.

use std::path::Path;

use crate::support::{Editable, Files, Sandbox, app, sha256, tgz};

const RELEASES_PER_CHART: usize = 150;

/// A chart of 50 files and about 200 KB.
pub(crate) fn chart(name: &str) -> Files {
    let mut random = fastrand::Rng::with_seed(name.bytes().map(u64::from).sum());
    let mut files = app("1.0.0").replacing("Chart.yaml", "name: app", &format!("name: {name}"));
    for number in 0..46 {
        let mut template = String::from("kind: ConfigMap\ndata:\n");
        for _ in 0..90 {
            let key = random.u16(..);
            let section = random.u8(..20);
            let item = random.u8(..);
            template +=
                &format!("  key{key}: {{{{ .Values.section{section}.item{item} | quote }}}}\n");
        }
        files = files.with(&format!("templates/part{number}.yaml"), template);
    }
    files
}

/// One release in an index, with as much about it as large public repositories have.
fn entry(name: &str, version: &str, digest: &str, base: &str) -> String {
    let about = "scalable storage for streaming workloads, with dashboards and alerting";
    format!(
        r#"  - annotations:
      category: Database
      images: |
        - name: {name}
          image: registry.example/{name}:{version}
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: {version}
    created: "2025-06-01T00:00:00Z"
    dependencies:
    - name: common
      repository: oci://registry.example/charts
      tags:
      - common
      version: 2.x.x
    description: {about}
      and {about}
    digest: "{digest}"
    home: https://charts.example
    icon: https://charts.example/assets/{name}/logo.png
    keywords:
    - storage
    - metrics
    - cluster
    maintainers:
    - name: Example
      url: https://git.example/charts
    name: {name}
    sources:
    - https://git.example/charts/tree/main/{name}
    urls:
    - {base}/{name}-{version}.tgz
    version: {version}
"#
    )
}

/// Writes a repository with the chart `name` to `../site/<folder>`. Other charts pad its index to
/// `size` bytes.
pub(crate) fn repository(sandbox: &Sandbox, url: &str, folder: &str, name: &str, size: usize) {
    let archive = tgz(&format!("{name}/"), &chart(name));
    let base = format!("{url}/{folder}");
    let mut index = format!(
        "apiVersion: v1\nentries:\n  {name}:\n{}",
        entry(name, "1.0.0", &sha256(&archive), &base)
    );
    for number in 0_usize.. {
        if index.len() >= size {
            break;
        }
        let other = format!("other{:04}", number / RELEASES_PER_CHART);
        let release = number % RELEASES_PER_CHART;
        if release == 0 {
            index += &format!("  {other}:\n");
        }
        let version = format!("1.{}.0", RELEASES_PER_CHART - release);
        index += &entry(&other, &version, &sha256(&number.to_le_bytes()), &base);
    }
    sandbox.write(
        &format!("../site/{folder}/index.yaml"),
        index + "generated: \"2025-06-01T00:00:00Z\"\n",
    );
    sandbox.write(&format!("../site/{folder}/{name}-1.0.0.tgz"), archive);
}

/// Writes a package with one patch, and the same for helm with patch (`recipe.sh`) and for
/// chart-vendor.
pub(crate) fn package(sandbox: &Sandbox, dir: &str, repo: &str, name: &str) {
    let patch = format!(
        "--- a/{name}/values.yaml\n\
         +++ b/{name}/values.yaml\n\
         @@ -1,4 +1,4 @@\n\
         -replicas: 1\n\
         +replicas: 2\n\
         \x20\n\
         \x20image:\n\
         \x20  name: app\n"
    );
    let recipe = format!(
        "rm -rf charts\n\
         helm repo add {name} {repo}\n\
         helm repo update {name}\n\
         helm pull {name}/{name} --version 1.0.0 --untar --untardir charts\n\
         patch -p1 -d charts < patches/p.diff\n"
    );
    let files = Files::new()
        .with(
            "chartpatch.yaml",
            format!("charts: [{{name: {name}, repo: '{repo}', version: 1.0.0}}]\n"),
        )
        .with("patches/p.diff", &patch)
        .with("recipe.sh", recipe)
        .with(
            ".charts.yml",
            format!("charts: [{{name: {name}, version: 1.0.0, repository: {{url: '{repo}'}}}}]\n"),
        )
        .with(&format!("vendor/patches/{name}/p.patch"), patch);
    sandbox.put(dir, &files);
}

/// Copies the manifests and patches of the real packages in `corpus`.
pub(crate) fn real_packages(sandbox: &Sandbox, corpus: &Path) {
    let mut files = sandbox.files(&corpus.join("packages").to_string_lossy());
    files.retain(|path, _| path.ends_with("/chartpatch.yaml") || path.contains("/patches/"));
    sandbox.put(".", &files);
}

/// A namespace, and then CRDs of 500 fields each until there are `size` bytes.
pub(crate) fn crd_bundle(size: usize) -> String {
    let mut bundle = String::from("kind: Namespace\nmetadata:\n  name: operator\n");
    while bundle.len() < size {
        bundle += "---\nkind: CustomResourceDefinition\nmetadata:\n";
        bundle += &format!("  name: crd{}\nspec:\n  properties:\n", bundle.len());
        for field in 0..500 {
            bundle += &format!("    field{field}:\n      type: string\n");
            bundle += "      description: What this field of the resource is there for.\n";
        }
    }
    bundle
}
