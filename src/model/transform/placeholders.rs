//! The three placeholders, and what they stand for.

use serde::Deserialize;

use super::Transform;
use crate::base::file::Entry;
use crate::base::limits::Limits;
use crate::base::tree::Tree;
use crate::base::{text, yaml};

const VERSION: &str = "{version}";
pub(super) const CHART_VERSION: &str = "{chartVersion}";
pub(super) const APP_VERSION: &str = "{appVersion}";

/// What upstream's own Chart.yaml says.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub(crate) struct ChartVersions {
    #[serde(rename = "chartVersion")]
    pub(crate) chart: Option<String>,
    #[serde(rename = "appVersion")]
    pub(crate) app: Option<String>,
}

impl ChartVersions {
    /// From the `files` of an upstream. Both are `None` if it has no Chart.yaml that can be read.
    pub(crate) fn of(files: &Tree, limits: &Limits) -> ChartVersions {
        let file = files.get("Chart.yaml").and_then(Entry::known);
        let text = file.and_then(|file| text::decode(file.bytes()).ok());
        let Some(root) = text.and_then(|text| yaml::parse(&text, limits).ok()) else {
            return ChartVersions::default();
        };
        ChartVersions {
            chart: root.field_text("version").map(str::to_owned),
            app: root.field_text("appVersion").map(str::to_owned),
        }
    }

    /// Only those for which one of `stamps` has a placeholder.
    pub(crate) fn used_by(self, stamps: &[Transform]) -> ChartVersions {
        ChartVersions {
            chart: self
                .chart
                .filter(|_| has_placeholder(stamps, CHART_VERSION)),
            app: self.app.filter(|_| has_placeholder(stamps, APP_VERSION)),
        }
    }

    /// Whether it has a value for each placeholder of these two in `stamps`.
    pub(crate) fn suffice_for(&self, stamps: &[Transform]) -> bool {
        let needs = [(&self.chart, CHART_VERSION), (&self.app, APP_VERSION)];
        needs
            .iter()
            .all(|(value, name)| value.is_some() || !has_placeholder(stamps, name))
    }
}

fn has_placeholder(stamps: &[Transform], name: &str) -> bool {
    let mut texts = stamps.iter().flat_map(|stamp| stamp.action.texts());
    texts.any(|text| text.contains(name))
}

#[derive(Clone)]
pub(crate) struct Placeholders {
    /// The locked version or tag.
    pub(crate) version: Option<String>,
    pub(crate) of_chart: ChartVersions,
}

impl Placeholders {
    /// `text` with each placeholder filled. The error says which has no value, and why.
    pub(super) fn fill(&self, text: &str) -> Result<String, String> {
        let known = [
            (
                VERSION,
                &self.version,
                "this source is locked to no version or tag",
            ),
            (
                CHART_VERSION,
                &self.of_chart.chart,
                "upstream has no Chart.yaml with a `version`",
            ),
            (
                APP_VERSION,
                &self.of_chart.app,
                "upstream has no Chart.yaml with an `appVersion`",
            ),
        ];
        let mut filled = text.to_owned();
        for (placeholder, value, why) in known {
            match value {
                Some(value) => filled = filled.replace(placeholder, value),
                None if text.contains(placeholder) => {
                    return Err(format!("nothing fills `{placeholder}`: {why}"));
                }
                None => {}
            }
        }
        Ok(filled)
    }
}
