//! Changes to rendered objects, as lines that read like a diff.

use super::text::{Summarise, Summary};
use crate::base::file::Entry;
use crate::base::outcome::Outcome;
use crate::base::wording::{clip, count};
use crate::commands::render::object_diff::{FieldChange, ObjectChange, ObjectChangeKind};
use crate::commands::render::{ChartRendering, Rendering};
use crate::engine::written::Written;
use crate::model::patch;

/// How many fields of one object are shown. A new CRD has thousands.
const MAX_FIELDS: usize = 25;

/// How many lines of the diff of a multi-line value are shown.
const MAX_DIFF_LINES: usize = 20;

/// How many characters of any other value are shown.
const MAX_VALUE_CHARS: usize = 200;

/// The fields that an object's heading gives already.
const HEADING_FIELDS: [&str; 3] = ["kind", "metadata.name", "metadata.namespace"];

/// How many objects were added, removed and changed.
pub(super) fn headline<'a>(objects: impl IntoIterator<Item = &'a ObjectChange>) -> String {
    let changes: Vec<ObjectChangeKind> = objects.into_iter().map(|object| object.change).collect();
    if changes.is_empty() {
        return "no object changes".to_owned();
    }
    let mut parts = Vec::new();
    for kind in ObjectChangeKind::ALL {
        let number = changes.iter().filter(|&&change| change == kind).count();
        if number > 0 {
            parts.push(format!("{} {kind}", count(number, "object")));
        }
    }
    parts.join(", ")
}

/// The changes to one chart's objects. Nothing in them is escaped yet.
pub(super) fn lines(rendering: &ChartRendering) -> Vec<String> {
    let mut lines: Vec<String> = rendering.objects.iter().flat_map(object_lines).collect();
    for field in &rendering.steadied {
        lines.push(format!("  {field} no longer differs from run to run"));
    }
    lines
}

fn object_lines(object: &ObjectChange) -> Vec<String> {
    let mark = match object.change {
        ObjectChangeKind::Added => '+',
        ObjectChangeKind::Removed => '-',
        ObjectChangeKind::Changed => '@',
    };
    let mut lines = vec![format!("{mark} {} {}", object.object, object.change)];
    let mut fields: Vec<&FieldChange> = object.fields.iter().collect();
    if object.change == ObjectChangeKind::Added {
        fields.retain(|change| !HEADING_FIELDS.contains(&change.field.as_str()));
    }
    for field in fields.iter().take(MAX_FIELDS) {
        lines.extend(field_lines(field));
    }
    if fields.len() > MAX_FIELDS {
        let more = count(fields.len() - MAX_FIELDS, "more field");
        lines.push(format!("    … {more}; `--format json` has all"));
    }
    lines
}

fn field_lines(change: &FieldChange) -> Vec<String> {
    let field = &change.field;
    let before = change.before.as_deref().map(str::trim_end);
    let after = change.after.as_deref().map(str::trim_end);
    if let Some(diff) = multi_line_diff(before, after) {
        let mut lines = vec![format!("    {field}:")];
        lines.extend(diff.lines().filter_map(indented_diff_line));
        return lines;
    }
    let mut lines = Vec::new();
    if let Some(value) = before {
        lines.push(format!("-   {field}: {}", clip(value, MAX_VALUE_CHARS)));
    }
    if let Some(value) = after {
        lines.push(format!("+   {field}: {}", clip(value, MAX_VALUE_CHARS)));
    }
    lines
}

/// The diff between two values, if one of them has several lines.
fn multi_line_diff(before: Option<&str>, after: Option<&str>) -> Option<String> {
    if !before.is_some_and(is_multi_line) && !after.is_some_and(is_multi_line) {
        return None;
    }
    let old = before.map(as_file);
    let new = after.map(as_file);
    let excerpt = patch::excerpt(old.as_ref(), new.as_ref(), MAX_DIFF_LINES)?;
    Some(excerpt.diff)
}

fn is_multi_line(value: &str) -> bool {
    value.contains('\n')
}

fn as_file(value: &str) -> Entry {
    Entry::plain(format!("{value}\n"))
}

/// A line of a diff, indented below its field with the mark still in front. `None` for a hunk's
/// header.
fn indented_diff_line(line: &str) -> Option<String> {
    if line.starts_with('@') {
        return None;
    }
    let (mark, text) = line.split_at_checked(1)?;
    Some(format!("{mark}     {text}"))
}

impl Summarise for Rendering {
    fn written(&self) -> Option<&Written> {
        None
    }

    fn summarise(&self, _: &Outcome<Self>) -> Summary {
        if self.renders.is_empty() {
            return Summary::default();
        }
        let has_several_charts = self.renders.len() > 1;
        let mut all_lines = Vec::new();
        for rendering in &self.renders {
            if has_several_charts {
                let changes = headline(&rendering.objects);
                all_lines.push(format!("chart {}: {changes}", rendering.chart));
            }
            all_lines.extend(lines(rendering));
        }
        let all_objects = self.renders.iter().flat_map(|rendering| &rendering.objects);
        Summary {
            headline: headline(all_objects),
            lines: all_lines,
        }
    }
}
