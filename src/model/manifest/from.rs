//! `from`: where a chart's source and version are written, if not in its entry.

use super::MANIFEST;
use crate::base::input_path::InputPath;
use crate::base::tree::CHART_FILE;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum VersionFrom {
    /// The dependencies of the package's own chart.
    Parent,
    /// The manifest of another package.
    Package(InputPath),
}

impl VersionFrom {
    pub(super) fn parse(text: &str) -> Option<VersionFrom> {
        let path = InputPath::try_from(text.to_owned()).ok()?;
        if [CHART_FILE, "requirements.yaml"].contains(&path.as_str()) {
            return Some(VersionFrom::Parent);
        }
        (path.name() == MANIFEST).then_some(VersionFrom::Package(path))
    }

    pub(crate) fn as_str(&self) -> &str {
        match self {
            VersionFrom::Parent => CHART_FILE,
            VersionFrom::Package(manifest) => manifest.as_str(),
        }
    }
}
