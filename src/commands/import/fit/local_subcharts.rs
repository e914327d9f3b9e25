//! What Rancher's `prepare` does to a Chart.yaml before it applies the patches.

use super::state::Fit;
use crate::base::error::{Error, Result};
use crate::base::file::{Entry, File};
use crate::base::glob::Rule;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, CHART_FILE};
use crate::base::yaml::{self, KeyPath, NewValue};
use crate::commands::import::proposal::{Item, Proposal};
use crate::model::chart::chart_file::{self, DependencyOrder};
use crate::model::dependency::{ChartInfo, Dependency};
use crate::model::manifest::PATCHES;
use crate::model::patch::{self, Style};
use crate::model::series::SeriesEntry;
use crate::model::transform::{Action, KeyChange, Transform};

const MESSAGE: &str = "Write Chart.yaml as Helm does\n\n\
    The other patches were made for that form, which `make prepare` gave it.\n\n";

/// Some releases of Rancher's tool take the version off a dependency.
#[derive(Clone, Copy, PartialEq)]
enum DeclaredVersion {
    Stays,
    Goes,
}

/// Makes the chart at `dest` declare `subcharts` as lying in its `charts/`. Gives the other forms
/// of that for which its patches may have been written.
pub(super) fn declare<'p>(
    fit: &mut Fit<'_, 'p>,
    dest: &TreePath,
    subcharts: &[String],
) -> Result<Vec<Proposal<'p>>> {
    let mut forms = vec![declaring(fit, dest, subcharts, DeclaredVersion::Stays)?];
    let mut order = DependencyOrder::AsWritten;
    if !subcharts.is_empty() {
        forms.push(declaring(fit, dest, subcharts, DeclaredVersion::Goes)?);
        order = DependencyOrder::ByName;
    }
    let rewritten = Vec::from_iter(
        forms
            .iter()
            .filter_map(|form| in_helms_form(fit, form, dest, order)),
    );
    let first = forms.remove(0);
    let trial = fit.try_out(&first)?;
    fit.take(first, trial);
    forms.extend(rewritten);
    Ok(forms)
}

fn declaring<'p>(
    fit: &Fit<'_, 'p>,
    dest: &TreePath,
    subcharts: &[String],
    version: DeclaredVersion,
) -> Result<Proposal<'p>> {
    let comparison = &fit.trial.comparison;
    let info = ChartInfo::read(comparison.expected(), dest.as_str(), comparison.limits())?;
    let file = info
        .as_ref()
        .map_or(CHART_FILE, |info| info.declared.path.name());
    let files = vec![Rule::parse(file).map_err(|why| Error::invalid(why, "please report it"))?];
    let declared: &[Dependency] = info.as_ref().map_or(&[], |info| &info.declared.items);
    let text = |text: &str| NewValue::Text(text.to_owned());
    let list = KeyPath::default().key("dependencies");

    let mut proposal = fit.proposal.clone();
    let mut add = |selector, change| {
        let transform = Transform::new(files.clone(), Action::Keys { selector, change });
        proposal = proposal.with_item(dest, Item::Transform(transform), None);
    };
    let mut undeclared = Vec::new();
    for name in subcharts {
        let repository = text(&format!("file://./charts/{name}"));
        let Some(index) = declared.iter().position(|item| item.name == *name) else {
            let fields = [
                ("condition", text(&format!("{name}.enabled"))),
                ("name", text(name)),
                ("repository", repository),
            ];
            let item = NewValue::Map(fields.map(|(key, value)| (key.to_owned(), value)).into());
            let assignment = match declared.len() + undeclared.len() {
                0 => (list.clone(), NewValue::List(vec![item])),
                end => (list.item(end), item),
            };
            add(Vec::new(), KeyChange::Set(vec![assignment]));
            undeclared.push(name);
            continue;
        };
        // If a later release has another order, the transform fails and does not go astray.
        let item = list.item(index);
        let selector = vec![(item.key("name"), text(name))];
        add(
            selector.clone(),
            KeyChange::Set(vec![(item.key("repository"), repository)]),
        );
        if version == DeclaredVersion::Goes && declared[index].version.is_some() {
            add(selector, KeyChange::Delete(vec![item.key("version")]));
        }
    }
    Ok(proposal)
}

/// `proposal`, with a patch that rewrites the Chart.yaml at `dest`. `None` if it needs none.
fn in_helms_form<'p>(
    fit: &Fit<'_, 'p>,
    proposal: &Proposal<'p>,
    dest: &TreePath,
    order: DependencyOrder,
) -> Option<Proposal<'p>> {
    let trial = fit.try_out(proposal).ok()?;
    let path = dest.join(&TreePath::fixed(CHART_FILE));
    let old = trial.comparison.expected().get(&path)?;
    let root = yaml::parse(
        &text::decode(old.known()?.bytes()).ok()?,
        fit.snapshot.limits(),
    )
    .ok()?;
    let new = Entry::new(chart_file::in_helms_form(&root, order), old.mode());
    let trees = [old, &new].map(|entry| tree::single(&path, Some(entry)));
    let diff = patch::diff(&trees[0], &trees[1], &Style::git("", None)).ok()?;
    let file = TreePath::parse(&format!("{PATCHES}/{}-chart-yaml.diff", dest.name())).ok()?;
    if diff.is_empty() || fit.snapshot.kind(file.as_str()).ok()?.is_some() {
        return None;
    }
    let mut proposal = proposal.with_patch(SeriesEntry {
        strip: Some(1),
        ..SeriesEntry::plain(file.clone().into())
    });
    proposal
        .generated
        .insert(file, File::plain([MESSAGE.as_bytes(), &diff].concat()));
    Some(proposal)
}
