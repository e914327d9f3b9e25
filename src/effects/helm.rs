//! Runs the user's `helm template` on files in a temporary folder, with no cluster to talk to.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::error::{Error, Result};
use crate::base::file::File;
use crate::base::tree::Files;
use crate::base::wording;
use crate::effects::interrupt::Scratch;
use crate::effects::settings::Settings;
use crate::effects::{disk, process};
use crate::model::manifest::{AssignedValue, Assignment};

const INSTALL_HINT: &str = "rendering needs Helm 3 or 4: put `helm` on the PATH, or set HELM_BIN";

/// How much of Helm's error a message quotes.
const MAX_ERROR_CHARS: usize = 1500;

/// What the command line passes on to helm.
#[derive(Default)]
pub(crate) struct Values {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) set: Vec<String>,
    pub(crate) release: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) kube_version: Option<String>,
    pub(crate) api_versions: Vec<String>,
}

/// What a package's manifest passes on to helm, with the content of its values files.
#[derive(Clone, Default)]
pub(crate) struct PackageValues {
    pub(crate) files: Vec<File>,
    pub(crate) set: Vec<Assignment>,
    pub(crate) release: Option<String>,
    pub(crate) namespace: Option<String>,
}

/// A temporary copy of a package and its values for helm to read.
pub(crate) struct HelmSandbox {
    scratch: Scratch,
    own_values: PackageValues,
}

impl HelmSandbox {
    pub(crate) fn new(files: &Files, own_values: PackageValues) -> Result<HelmSandbox> {
        let sandbox = HelmSandbox {
            scratch: Scratch::new()?,
            own_values,
        };
        let package = sandbox.package();
        for (path, file) in files {
            disk::create_all(&package.join(path.as_str()), file)
                .map_err(|error| Error::io("copy this file for helm", &error).at(path))?;
        }
        for (index, file) in sandbox.own_values.files.iter().enumerate() {
            disk::create_all(&sandbox.values_file(index), file)
                .map_err(|error| Error::io("copy a values file for helm", &error))?;
        }
        Ok(sandbox)
    }

    /// Helm's messages name the file by its place in `render.values`.
    fn values_file(&self, index: usize) -> PathBuf {
        self.scratch.path().join(format!("render.values[{index}]"))
    }

    /// The options for the package's values, then those for the `given` ones, which win. Each
    /// value is joined to its option or follows it, so that none can pass for another option.
    fn pass_values(&self, given: &Values, helm: &mut Command) {
        let own = &self.own_values;
        for index in 0..own.files.len() {
            helm.arg("--values").arg(self.values_file(index));
        }
        for file in &given.files {
            helm.arg("--values").arg(file);
        }
        for assignment in &own.set {
            let option = match assignment.value {
                AssignedValue::Guessed(_) => process::HELM_SET,
                // Helm applies `--set-string` after every `--set`, and `--set-json` before.
                AssignedValue::Text(_) => process::HELM_SET_JSON,
            };
            helm.arg(format!("{option}{}", assignment.spelled()));
        }
        for assignment in &given.set {
            helm.arg(format!("{}{assignment}", process::HELM_SET));
        }
        if let Some(namespace) = given.namespace.as_ref().or(own.namespace.as_ref()) {
            helm.arg(format!("--namespace={namespace}"));
        }
        if let Some(version) = &given.kube_version {
            helm.arg(format!("--kube-version={version}"));
        }
        for version in &given.api_versions {
            helm.arg(format!("--api-versions={version}"));
        }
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
        self.pass_values(values, &mut helm);
        helm.arg("--");
        helm.args(values.release.as_ref().or(self.own_values.release.as_ref()));
        helm.arg(package.join(folder));
        helm.env("KUBECONFIG", self.scratch.path().join("no-cluster"));
        helm.env_remove("HELM_KUBEAPISERVER");
        // With HELM_DEBUG, a failure prints what was rendered, including Secrets.
        helm.env_remove("HELM_DEBUG");

        let output = process::run(&mut helm, b"", INSTALL_HINT)?;
        if output.status.success() {
            Ok(Ok(String::from_utf8_lossy(&output.stdout).into_owned()))
        } else {
            Ok(Err(error_message(
                &output.stderr,
                &package,
                self.scratch.path(),
            )))
        }
    }
}

/// Helm's error on one line, with paths that start at the temporary `package`, or else at the
/// `scratch` folder around it.
fn error_message(stderr: &[u8], package: &Path, scratch: &Path) -> String {
    let stderr = String::from_utf8_lossy(stderr);
    // Warnings come first, and may quote values.
    let start = stderr.find("Error:").unwrap_or(0);
    let message = stderr[start..]
        .replace("Use --debug flag to render out invalid YAML", "")
        .replace(&format!("{}/", package.display()), "")
        .replace(&format!("{}/", scratch.display()), "");
    wording::clip(&process::one_line(&message), MAX_ERROR_CHARS)
}
