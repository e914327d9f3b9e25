//! Runs the user's `helm template` on files in a temporary folder, with no cluster to talk to.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::error::{Error, Result};
use crate::base::tree::Files;
use crate::base::wording;
use crate::effects::interrupt::Scratch;
use crate::effects::settings::Settings;
use crate::effects::{disk, process};

const INSTALL_HINT: &str = "rendering needs Helm 3 or 4: put `helm` on the PATH, or set HELM_BIN";

/// How much of Helm's error a message quotes.
const MAX_ERROR_CHARS: usize = 1500;

/// What is passed on to helm.
#[derive(Default)]
pub(crate) struct Values {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) set: Vec<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) kube_version: Option<String>,
    pub(crate) api_versions: Vec<String>,
}

impl Values {
    fn pass_to(&self, helm: &mut Command) {
        for file in &self.files {
            helm.arg("--values").arg(file);
        }
        for assignment in &self.set {
            helm.arg(format!("{}{assignment}", process::HELM_SET));
        }
        if let Some(namespace) = &self.namespace {
            helm.arg(format!("--namespace={namespace}"));
        }
        if let Some(version) = &self.kube_version {
            helm.arg(format!("--kube-version={version}"));
        }
        for version in &self.api_versions {
            helm.arg(format!("--api-versions={version}"));
        }
    }
}

/// A temporary copy of a package for helm to read.
pub(crate) struct HelmSandbox {
    scratch: Scratch,
}

impl HelmSandbox {
    pub(crate) fn new(files: &Files) -> Result<HelmSandbox> {
        let sandbox = HelmSandbox {
            scratch: Scratch::new()?,
        };
        let package = sandbox.package();
        for (path, file) in files {
            disk::create_all(&package.join(path.as_str()), file)
                .map_err(|error| Error::io("copy this file for helm", &error).at(path))?;
        }
        Ok(sandbox)
    }

    fn package(&self) -> PathBuf {
        self.scratch.path().join("package")
    }

    /// The manifests of the chart in `folder`, or else what Helm said.
    pub(crate) fn template(
        &self,
        folder: &str,
        values: &Values,
        settings: &Settings,
    ) -> Result<Result<String, String>> {
        let package = self.package();
        let mut helm = Command::new(settings.env.get("HELM_BIN").unwrap_or("helm"));
        helm.args(["template", "--include-crds"]);
        helm.arg(package.join(folder));
        values.pass_to(&mut helm);
        helm.env("KUBECONFIG", self.scratch.path().join("no-cluster"));
        helm.env_remove("HELM_KUBEAPISERVER");
        // With HELM_DEBUG, a failure prints what was rendered, including Secrets.
        helm.env_remove("HELM_DEBUG");

        let output = process::run(&mut helm, b"", INSTALL_HINT)?;
        if output.status.success() {
            Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned()))
        } else {
            Ok(Err(error_message(&output.stderr, &package)))
        }
    }
}

/// Helm's error on one line, with paths that start at the temporary `package`.
fn error_message(stderr: &[u8], package: &Path) -> String {
    let stderr = String::from_utf8_lossy(stderr);
    // Warnings come first, and may quote values.
    let start = stderr.find("Error:").unwrap_or(0);
    let message = stderr[start..]
        .replace("Use --debug flag to render out invalid YAML", "")
        .replace(&format!("{}/", package.display()), "");
    wording::clip(&process::one_line(&message), MAX_ERROR_CHARS)
}
