//! Changes to rendered objects, as lines that read like a diff.

use super::text::{Summarise, Summary};
use crate::base::file::Entry;
use crate::base::outcome::Outcome;
use crate::base::wording::{clip, count};
use crate::commands::render::object_diff::{FieldChange, ObjectChange};
use crate::commands::render::{ChartRendering, Rendering};
use crate::model::patch;

/// How many fields of one object are shown. A new CRD has thousands.
const MOST_FIELDS: usize = 25;

pub(super) fn headline<'a>(objects: impl IntoIterator<Item = &'a ObjectChange> + Clone) -> String {
    let of = |change: &str| {
        Some(
            objects
                .clone()
                .into_iter()
                .filter(|object| object.change == change)
                .count(),
        )
        .filter(|number| *number > 0)
        .map(|number| format!("{} {change}", count(number, "object")))
    };
    Some(
        ["added", "removed", "changed"]
            .into_iter()
            .filter_map(of)
            .collect::<Vec<_>>()
            .join(", "),
    )
    .filter(|said| !said.is_empty())
    .unwrap_or_else(|| "no object changes".into())
}

fn field_lines(
    FieldChange {
        field,
        before,
        after,
    }: &FieldChange,
) -> Vec<String> {
    let texts = [before, after].map(|value| {
        value
            .as_ref()
            .map(|value| Entry::plain(format!("{}\n", value.trim_end())))
    });
    if [before, after]
        .into_iter()
        .flatten()
        .any(|value| value.trim_end().contains('\n'))
        && let Some((diff, _)) = patch::excerpt(texts[0].as_ref(), texts[1].as_ref(), 20)
    {
        let indent = |line: &str| {
            line.split_at_checked(1)
                .filter(|_| !line.starts_with('@'))
                .map(|(mark, rest)| format!("{mark}     {rest}"))
        };
        return [format!("    {field}:")]
            .into_iter()
            .chain(diff.lines().filter_map(indent))
            .collect();
    }
    [('-', before), ('+', after)]
        .into_iter()
        .filter_map(|(mark, value)| {
            Some(format!(
                "{mark}   {field}: {}",
                clip(value.as_ref()?.trim_end(), 200)
            ))
        })
        .collect()
}

pub(super) fn lines(rendering: &ChartRendering) -> Vec<String> {
    let mut lines = Vec::new();
    for ObjectChange {
        object,
        change,
        fields,
    } in &rendering.objects
    {
        let mark = match *change {
            "added" => '+',
            "removed" => '-',
            _ => '@',
        };
        lines.push(format!("{mark} {object} {change}"));
        // The heading of a new object says these already.
        let telling: Vec<_> = fields
            .iter()
            .filter(|field| {
                *change != "added"
                    || !["kind", "metadata.name", "metadata.namespace"]
                        .contains(&field.field.as_str())
            })
            .collect();
        lines.extend(
            telling
                .iter()
                .take(MOST_FIELDS)
                .flat_map(|field| field_lines(field)),
        );
        lines.extend((telling.len() > MOST_FIELDS).then(|| {
            format!(
                "    … {}; `--format json` has all",
                count(telling.len() - MOST_FIELDS, "more field")
            )
        }));
    }
    lines.extend(
        rendering
            .steadied
            .iter()
            .map(|field| format!("  {field} no longer differs from run to run")),
    );
    lines
}

impl Summarise for Rendering {
    fn summarise(&self, _: &Outcome<Self>) -> Summary {
        let chart = |rendering: &ChartRendering| {
            let heading = (self.renders.len() > 1).then(|| {
                format!(
                    "chart {}: {}",
                    rendering.chart,
                    headline(&rendering.objects)
                )
            });
            heading
                .into_iter()
                .chain(lines(rendering))
                .collect::<Vec<_>>()
        };
        let headline = if self.renders.is_empty() {
            String::new()
        } else {
            headline(self.renders.iter().flat_map(|rendering| &rendering.objects))
        };
        Summary {
            headline,
            lines: self.renders.iter().flat_map(chart).collect(),
        }
    }
}
