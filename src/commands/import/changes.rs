//! Turns what a recipe does after its downloads into changes that a manifest could hold.

use std::collections::BTreeMap;

use super::draft::{Change, OwnFile, PatchStep, Work};
use super::recipe::edit::{Edit, Fidelity};
use super::recipe::simulate::Mount;
use super::recipe::{
    LocatedStep, Presence, Recipe, RecipeFs, RecipeLine, RecipeStep, Untranslatable, tags,
};
use super::working_tree::{WorkingTree, input_path, path_in, virtual_path};
use crate::base::glob::Rule;
use crate::base::path::TreePath;
use crate::base::version;
use crate::effects::workspace::Package;
use crate::model::layout::Shape;
use crate::model::transform::Action;

const VERSION: &str = "{version}";
const TAG: &str = "v{version}";
const CHART_VERSION: &str = "{chartVersion}";
const APP_VERSION: &str = "{appVersion}";

/// A mount that has become a chart of a package.
pub(super) struct PlacedChart<'a> {
    pub(super) mount: &'a Mount,
    pub(super) dest: TreePath,
    pub(super) version: Option<String>,
}

/// Reads the steps of one recipe for one package.
pub(super) struct ChangeReader<'a> {
    pub(super) working_tree: WorkingTree<'a>,
    pub(super) recipe: &'a Recipe,
    pub(super) package: &'a Package,
    pub(super) charts: &'a [PlacedChart<'a>],
}

impl ChangeReader<'_> {
    /// What the step `number` does to the package's charts.
    pub(super) fn chart_changes(&self, number: usize) -> Vec<Work> {
        let mut works = Vec::new();
        for chart in self.charts {
            let dest = chart.dest.clone();
            works.extend(match &self.recipe.steps[number].step {
                RecipeStep::Edit(edit) => self.transform(chart, number, edit),
                RecipeStep::Copy(_) => self.own_files(chart, number),
                RecipeStep::DeclareLocal { folder, subcharts } if *folder == chart.mount.dest => {
                    Some(Work::DeclareLocal {
                        dest,
                        subcharts: subcharts.clone(),
                    })
                }
                _ => None,
            });
            for removal in chart.mount.remove.iter().filter(|it| it.step == number) {
                works.push(Work::Removal {
                    dest: chart.dest.clone(),
                    rule: removal.rule.clone(),
                });
            }
        }
        works
    }

    /// All changes of the recipe's own package, in order, and the lines that cannot be one.
    /// `own_edits` are the steps that edit the user's files, each with a path or glob.
    pub(super) fn all_changes(
        &self,
        own_edits: &[(usize, String)],
    ) -> (Vec<Change>, Vec<RecipeLine>) {
        let mut stamped: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for (number, pattern) in own_edits {
            stamped.entry(*number).or_default().push(pattern);
        }
        let mut changes = Vec::new();
        let mut untranslated = Vec::new();
        for (number, LocatedStep { place, step }) in self.recipe.steps.iter().enumerate() {
            let mut works = self.chart_changes(number);
            let patterns = stamped.get(&number).map_or(&[][..], Vec::as_slice);
            match self.package_change(number, step, patterns) {
                Ok(work) => works.extend(work),
                Err(Untranslatable) => untranslated.push(place.clone()),
            }
            for work in works {
                let place = place.clone();
                changes.push(Change { place, work });
            }
        }
        (changes, untranslated)
    }

    /// The patch or the stamp that the step `number` is, if any. It edits the user's `own_files`.
    fn package_change(
        &self,
        number: usize,
        step: &RecipeStep,
        own_files: &[&str],
    ) -> Result<Option<Work>, Untranslatable> {
        let work = match step {
            RecipeStep::Patch {
                file,
                strip,
                folder,
            } => self.patch(number, file, *strip, folder),
            RecipeStep::Edit(edit) if edit.change.fidelity == Fidelity::SideEffect => {
                return Ok(None);
            }
            RecipeStep::Edit(edit) if !own_files.is_empty() => self.stamp(edit, own_files),
            _ => return Ok(None),
        };
        work.map(Some).ok_or(Untranslatable)
    }

    fn patch(&self, number: usize, file: &str, strip: Option<usize>, folder: &str) -> Option<Work> {
        let is_applied_here = folder == virtual_path(&self.package.dir);
        let mut charts = Vec::new();
        for chart in self.charts {
            let applied = chart.mount.patches.iter().find(|it| it.step == number);
            if !is_applied_here && let Some(applied) = applied {
                let strip = strip.map(|strip| strip + applied.levels);
                charts.push((chart.dest.clone(), strip));
            }
        }
        let file = input_path(self.package, file)?;
        Some(Work::Patch(PatchStep {
            file,
            strip: strip.filter(|_| is_applied_here),
            charts,
        }))
    }

    fn transform(&self, chart: &PlacedChart<'_>, number: usize, edit: &Edit) -> Option<Work> {
        let mut rules = Vec::new();
        for edited in chart.mount.edits.iter().filter(|it| it.step == number) {
            let rule = Rule::parse(if edited.rule.is_empty() {
                "**"
            } else {
                &edited.rule
            })
            .ok()?;
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        let action = &edit.change.action;
        let mut variants = self.with_placeholders(action, chart);
        if lookup_in(action).is_none() {
            variants.push(action.clone());
        }
        (!rules.is_empty()).then(|| Work::Transform {
            dest: chart.dest.clone(),
            files: if chart.mount.shape == Shape::File {
                Vec::new()
            } else {
                rules
            },
            variants,
            fidelity: edit.change.fidelity,
        })
    }

    /// Only an edit that writes a chart's version is a stamp.
    fn stamp(&self, edit: &Edit, patterns: &[&str]) -> Option<Work> {
        let mut files = Vec::new();
        for pattern in patterns {
            files.push(Rule::parse(path_in(self.package, pattern)?.as_str()).ok()?);
        }
        let action = &edit.change.action;
        let lookup = lookup_in(action);
        let asked = lookup.and_then(|lookup| self.recipe.lookups.get(lookup));
        let mut charts = Vec::from_iter(self.charts);
        charts.sort_by_key(|chart| {
            let fetch = &self.recipe.fetches[chart.mount.fetch];
            let revision = fetch.revision.as_deref().unwrap_or(fetch.source.address());
            let is_named = asked.is_some_and(|text| text.contains(&format!("{}/", chart.dest)));
            !is_named && tags::lookup_in(revision) != lookup
        });
        let mut variants = Vec::new();
        for chart in charts {
            let actions = self.with_placeholders(action, chart).into_iter();
            variants.extend(actions.map(|action| (chart.dest.clone(), action)));
        }
        (!variants.is_empty()).then_some(Work::Stamp { files, variants })
    }

    /// `action` with each placeholder that may stand for a value which it looks up, or for the
    /// version of `chart` where it spells that out. The likeliest comes first.
    fn with_placeholders(&self, action: &Action, chart: &PlacedChart<'_>) -> Vec<Action> {
        if let Some(lookup) = lookup_in(action) {
            let asked = self.recipe.lookups.get(lookup).map_or("", String::as_str);
            let placeholders = if asked.contains("appVersion") {
                vec![APP_VERSION]
            } else if asked.contains("Chart.yaml") {
                vec![CHART_VERSION]
            } else if asked.contains(".yaml") || asked.contains(" values") {
                // Another value, such as an image's tag, equals the version only by chance.
                Vec::new()
            } else {
                vec![VERSION, TAG, CHART_VERSION, APP_VERSION]
            };
            let fill = |placeholder| action.map_new_texts(&|text| tags::fill(text, placeholder));
            return placeholders.into_iter().map(fill).collect();
        }
        let version = chart.version.as_deref().unwrap_or_default();
        let bare = version.trim_start_matches('v');
        let mut variants = Vec::new();
        for (spelled, placeholder) in [
            (version, VERSION),
            (bare, CHART_VERSION),
            (bare, APP_VERSION),
        ] {
            let variant = action.map_new_texts(&|text| {
                let is_mentioned = version::mentions(text)
                    .iter()
                    .any(|it| bare.starts_with(it.numbers));
                if is_mentioned {
                    text.replace(spelled, placeholder)
                } else {
                    text.to_owned()
                }
            });
            if variant.texts() != action.texts() {
                variants.push(variant);
            }
        }
        variants
    }

    fn own_files(&self, chart: &PlacedChart<'_>, number: usize) -> Option<Work> {
        let mut files = Vec::new();
        for own in chart.mount.own_files.iter().filter(|it| it.step == number) {
            if self.working_tree.presence(&own.source) != Presence::Ignored {
                files.push(OwnFile {
                    name: TreePath::parse(&own.name).ok()?,
                    source: input_path(self.package, &own.source)?,
                    file: self.working_tree.file(&own.source)?,
                });
            }
        }
        (!files.is_empty()).then(|| Work::OwnFiles {
            dest: chart.dest.clone(),
            files,
        })
    }
}

/// The first lookup whose value `action` writes.
fn lookup_in(action: &Action) -> Option<usize> {
    action.texts().into_iter().find_map(tags::lookup_in)
}
