//! Runs the user's `helm template` on a tree, in a temporary folder and with no cluster to talk to.

use std::path::PathBuf;
use std::process::Command;

use crate::base::error::{Error, Result};
use crate::base::tree::Files;
use crate::effects::interrupt::Scratch;
use crate::effects::settings::Settings;
use crate::effects::{disk, process};

/// What is passed on to helm.
#[derive(Default)]
pub(crate) struct Values {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) set: Vec<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) kube_version: Option<String>,
    pub(crate) api_versions: Vec<String>,
}

pub(crate) struct HelmSandbox(Scratch);

impl HelmSandbox {
    pub(crate) fn new(files: &Files) -> Result<HelmSandbox> {
        let scratch = Scratch::new()?;
        for (path, file) in files {
            disk::create_all(&scratch.path().join("package").join(path.as_str()), file)
                .map_err(|error| Error::io("copy this file for helm", &error).at(path))?;
        }
        Ok(HelmSandbox(scratch))
    }

    /// The manifests of the chart in `folder`, or else what Helm said.
    pub(crate) fn template(
        &self,
        folder: &str,
        values: &Values,
        settings: &Settings,
    ) -> Result<Result<String, String>> {
        let (mut helm, package) = (
            Command::new(settings.env.get("HELM_BIN").unwrap_or("helm")),
            self.0.path().join("package"),
        );
        helm.args(["template", "--include-crds"])
            .arg(package.join(folder))
            .env("KUBECONFIG", self.0.path().join("no-cluster"));
        // With HELM_DEBUG, a failure prints what was rendered, Secrets and all.
        helm.env_remove("HELM_DEBUG")
            .env_remove("HELM_KUBEAPISERVER");
        values
            .files
            .iter()
            .for_each(|file| _ = helm.arg("--values").arg(file));
        let lists = [
            ("set", values.set.as_slice()),
            ("namespace", values.namespace.as_slice()),
            ("kube-version", values.kube_version.as_slice()),
            ("api-versions", &values.api_versions),
        ];
        helm.args(
            lists
                .iter()
                .flat_map(|(flag, list)| list.iter().map(move |value| format!("--{flag}={value}"))),
        );
        let output = process::run(
            &mut helm,
            b"",
            "rendering needs Helm 3 or 4: put `helm` on the PATH, or set HELM_BIN",
        )?;
        if output.status.success() {
            return Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned()));
        }
        // Warnings come first, and may quote values.
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said[said.find("Error:").unwrap_or(0)..]
            .replace("Use --debug flag to render out invalid YAML", "")
            .replace(&format!("{}/", package.display()), "");
        Ok(Err(crate::base::wording::clip(
            &said.split_whitespace().collect::<Vec<_>>().join(" "),
            1500,
        )))
    }
}
