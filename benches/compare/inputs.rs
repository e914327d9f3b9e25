//! Generated charts, indexes and packages. The same bytes on every run.

use std::path::Path;

use crate::support::{Editable, Files, Sandbox, app, sha256, tgz};

/// A chart of 50 files and about 200 KB.
pub(crate) fn chart(name: &str) -> Files {
    let mut random = fastrand::Rng::with_seed(name.bytes().map(u64::from).sum());
    (0..46).fold(
        app("1.0.0").replacing("Chart.yaml", "name: app", &format!("name: {name}")),
        |files, number| {
            let line = |_| {
                format!(
                    "  key{}: {{{{ .Values.section{}.item{} | quote }}}}\n",
                    random.u16(..),
                    random.u8(..20),
                    random.u8(..)
                )
            };
            files.with(
                &format!("templates/part{number}.yaml"),
                format!(
                    "kind: ConfigMap\ndata:\n{}",
                    (0..90).map(line).collect::<String>()
                ),
            )
        },
    )
}

fn entry(name: &str, version: &str, digest: &str, base: &str) -> String {
    let about = "scalable storage for streaming workloads, with dashboards and alerting";
    format!(
        "  - annotations:\n      category: Database\n      images: |\n        - name: {name}\n          image: registry.example/{name}:{version}\n      licenses: Apache-2.0\n\
         \x20   apiVersion: v2\n    appVersion: {version}\n    created: \"2025-06-01T00:00:00Z\"\n    dependencies:\n    - name: common\n      repository: oci://registry.example/charts\n\
         \x20     tags:\n      - common\n      version: 2.x.x\n    description: {about}\n      and {about}\n    digest: \"{digest}\"\n    home: https://charts.example\n\
         \x20   icon: https://charts.example/assets/{name}/logo.png\n    keywords:\n    - storage\n    - metrics\n    - cluster\n    maintainers:\n    - name: Example\n      url: https://git.example/charts\n\
         \x20   name: {name}\n    sources:\n    - https://git.example/charts/tree/main/{name}\n    urls:\n    - {base}/{name}-{version}.tgz\n    version: {version}\n"
    )
}

/// Writes a repository with the chart `name` to `../site/<folder>`. Other charts pad its index to `size` bytes.
pub(crate) fn repository(sandbox: &Sandbox, url: &str, folder: &str, name: &str, size: usize) {
    let (archive, base) = (
        tgz(&format!("{name}/"), &chart(name)),
        format!("{url}/{folder}"),
    );
    let mut index = format!(
        "apiVersion: v1\nentries:\n  {name}:\n{}",
        entry(name, "1.0.0", &sha256(&archive), &base)
    );
    for number in 0.. {
        if index.len() >= size {
            break;
        }
        let other = format!("other{:04}", number / 150);
        index.extend((number % 150 == 0).then(|| format!("  {other}:\n")));
        index += &entry(
            &other,
            &format!("1.{}.0", 150 - number % 150),
            &sha256(&usize::to_le_bytes(number)),
            &base,
        );
    }
    sandbox.write(
        &format!("../site/{folder}/index.yaml"),
        index + "generated: \"2025-06-01T00:00:00Z\"\n",
    );
    sandbox.write(&format!("../site/{folder}/{name}-1.0.0.tgz"), archive);
}

/// Writes a package with one patch, and the same for helm with patch (`recipe.sh`) and for chart-vendor.
pub(crate) fn package(sandbox: &Sandbox, dir: &str, repo: &str, name: &str) {
    let patch = format!(
        "--- a/{name}/values.yaml\n+++ b/{name}/values.yaml\n@@ -1,4 +1,4 @@\n-replicas: 1\n+replicas: 2\n \n image:\n   name: app\n"
    );
    let recipe = format!(
        "rm -rf charts\nhelm repo add {name} {repo}\nhelm repo update {name}\nhelm pull {name}/{name} --version 1.0.0 --untar --untardir charts\npatch -p1 -d charts < patches/p.diff\n"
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
