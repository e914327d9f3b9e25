//! Has Helm render one chart before and after a change, and reports what differs or fails.

use serde::Serialize;

use super::CHART_FILE;
use super::object_diff::{self, ObjectChange, ObjectField, Rendered, RenderedSide, SecretValues};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::path;
use crate::base::tree::Files;
use crate::effects::helm::{HelmSandbox, PackageValues, Values};
use crate::effects::parallel;
use crate::effects::settings::Settings;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::diagnostics::Diagnostics;

#[derive(Debug, Serialize)]
pub(crate) struct ChartRendering {
    /// The chart's folder.
    pub(crate) chart: String,
    pub(crate) objects: Vec<ObjectChange>,
    /// The fields that differed from run to run before the change, and no longer do.
    pub(crate) steadied: Vec<String>,
}

/// What came of asking Helm to render a chart. Not being able to run Helm is an `Error` instead.
enum Attempt<T> {
    Rendered(T),
    /// What Helm said, or why its output cannot be read. It may quote a Secret.
    Failed(String),
}

pub(super) struct BeforeAndAfter<T> {
    pub(super) before: T,
    pub(super) after: T,
}

/// What Helm made of one chart. It holds secrets.
struct RenderedChart<'a> {
    folder: &'a str,
    attempts: BeforeAndAfter<Attempt<RenderedSide>>,
}

/// Renders the charts of one package.
pub(super) struct ChartRenderer<'a> {
    package: &'a Package,
    settings: &'a Settings,
    values: &'a Values,
    files_before: &'a Files,
    sandboxes: BeforeAndAfter<HelmSandbox>,
}

impl<'a> ChartRenderer<'a> {
    pub(super) fn new(
        comparison: &'a Comparison<'_>,
        before: &'a Files,
        after: &Files,
        own_values: BeforeAndAfter<PackageValues>,
        values: &'a Values,
    ) -> Result<ChartRenderer<'a>> {
        Ok(ChartRenderer {
            package: comparison.package(),
            settings: &comparison.cx.settings,
            values,
            files_before: before,
            sandboxes: BeforeAndAfter {
                before: HelmSandbox::new(before, own_values.before)?,
                after: HelmSandbox::new(after, own_values.after)?,
            },
        })
    }

    /// How the objects of the charts in `folders` change. All are rendered before any is described,
    /// since the secret of one chart, side or run may turn up in another.
    pub(super) fn render_charts(
        &self,
        folders: &[&str],
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<ChartRendering>> {
        let mut secrets = SecretValues::default();
        let mut charts = Vec::new();
        for folder in folders {
            let attempts = self.render_both_sides(folder, &mut secrets)?;
            charts.push(RenderedChart { folder, attempts });
        }
        Ok(charts
            .into_iter()
            .filter_map(|chart| self.describe(chart, &secrets, diagnostics))
            .collect())
    }

    /// If the chart does not render after the change, there is a finding instead.
    fn describe(
        &self,
        chart: RenderedChart<'_>,
        secrets: &SecretValues,
        diagnostics: &mut Diagnostics,
    ) -> Option<ChartRendering> {
        let RenderedChart { folder, attempts } = chart;
        let chart_file = path::join(folder, CHART_FILE);
        let shown_folder = self.package.shown(folder);

        let after = match attempts.after {
            Attempt::Rendered(after) => after,
            Attempt::Failed(reason) => {
                let reason = secrets.hide_in_error(&reason);
                let finding = match attempts.before {
                    Attempt::Rendered(_) if self.existed_before(folder) => broken_by_change(reason),
                    _ => never_rendered(reason),
                };
                diagnostics.report(finding.at(chart_file));
                return None;
            }
        };
        let before = match attempts.before {
            Attempt::Rendered(before) => before,
            Attempt::Failed(reason) => {
                diagnostics.note(format!(
                    "{shown_folder} did not render before the change, so every object is new: {}",
                    secrets.hide_in_error(&reason)
                ));
                RenderedSide::default()
            }
        };

        for field in &after.unstable {
            diagnostics.report(unstable(field, secrets).at(&chart_file));
        }
        let steadied = before.unstable.difference(&after.unstable);
        Some(ChartRendering {
            chart: shown_folder,
            objects: object_diff::compare(&before, &after, secrets),
            steadied: steadied
                .map(|field| secrets.hide(&field.to_string()))
                .collect(),
        })
    }

    fn existed_before(&self, folder: &str) -> bool {
        self.files_before
            .contains_key(path::join(folder, CHART_FILE).as_str())
    }

    /// Renders each side twice. Both second runs come after both first ones, so that a clock that
    /// ticks between the sides shows as instability and not as a change.
    fn render_both_sides(
        &self,
        folder: &str,
        secrets: &mut SecretValues,
    ) -> Result<BeforeAndAfter<Attempt<RenderedSide>>> {
        let first = self.run_on_both_sides(folder);
        let second = self.run_on_both_sides(folder);
        for run in [&first.before, &first.after, &second.before, &second.after] {
            if let Ok(Attempt::Rendered(rendered)) = run {
                secrets.add_from(rendered);
            }
        }
        Ok(BeforeAndAfter {
            before: combine_runs(first.before?, second.before),
            after: combine_runs(first.after?, second.after),
        })
    }

    fn run_on_both_sides(&self, folder: &str) -> BeforeAndAfter<Result<Attempt<Rendered>>> {
        if !self.existed_before(folder) {
            return BeforeAndAfter {
                before: Ok(Attempt::Rendered(Rendered::default())),
                after: self.run_helm(&self.sandboxes.after, folder),
            };
        }
        let sandboxes = [&self.sandboxes.before, &self.sandboxes.after];
        let runs = parallel::map(&sandboxes, sandboxes.len(), |sandbox| {
            self.run_helm(sandbox, folder)
        });
        let Ok([before, after]) = <[_; 2]>::try_from(runs) else {
            unreachable!("there is one run for each sandbox");
        };
        BeforeAndAfter { before, after }
    }

    fn run_helm(&self, sandbox: &HelmSandbox, folder: &str) -> Result<Attempt<Rendered>> {
        let output = match sandbox.template(folder, self.values, self.settings)? {
            Ok(output) => output,
            Err(message) => return Ok(Attempt::Failed(message)),
        };
        Ok(match Rendered::parse(&output, &self.settings.limits) {
            Ok(rendered) => Attempt::Rendered(rendered),
            Err(error) => Attempt::Failed(error.to_string()),
        })
    }
}

/// A side renders only if both of its runs do.
fn combine_runs(
    first: Attempt<Rendered>,
    second: Result<Attempt<Rendered>>,
) -> Attempt<RenderedSide> {
    let first = match first {
        Attempt::Rendered(first) => first,
        Attempt::Failed(reason) => return Attempt::Failed(reason),
    };
    match second {
        Ok(Attempt::Rendered(second)) => Attempt::Rendered(RenderedSide::new(&first, &second)),
        Ok(Attempt::Failed(reason)) => Attempt::Failed(reason),
        Err(error) => Attempt::Failed(error.to_string()),
    }
}

fn broken_by_change(reason: String) -> Finding {
    let message = "this chart rendered before the change, and no longer does";
    let hint = hint!("fix the vendored file, then run {}", Run::PatchRefresh);
    Finding::new(Code::PatchFailed, message)
        .with_cause(reason)
        .with_hint(hint)
}

fn never_rendered(reason: String) -> Finding {
    let message = "this chart does not render with these values, with or without the change";
    let hint = "give it the values that it needs under `render` in chartpatch.yaml, or pass `-f`, \
                `--set`, `--kube-version` or `--api-versions`";
    Finding::new(Code::Invalid, message)
        .with_cause(reason)
        .with_hint(hint)
}

fn unstable(field: &ObjectField, secrets: &SecretValues) -> Finding {
    let shown = secrets.hide(&field.to_string());
    let mut message = format!("{shown} differs between identical runs");
    if field.restarts_pods() {
        message.push_str("; it is in a pod template, so every deploy restarts the pods");
    }
    Finding::new(Code::RenderUnstable, message)
        .with_hint("give it a fixed value, or patch the template that generates it")
}
