//! The one use of `awk` that is understood: leaving the documents of one kind out of a YAML file.

use regex::Regex;

use super::arguments::Arguments;
use crate::base::yaml::{KeyPath, NewValue};
use crate::commands::import::recipe::edit::EditAction;
use crate::model::transform::KeyChange;

/// The separator of records follows each document, so it is missing before the first and is the
/// last thing in the file.
const SIDE_EFFECTS: [(&str, &str); 2] = [(r"\A---", ""), (r"\z", "---")];

/// Gives the changes, and the files that they are made to in place.
pub(super) fn read(words: &[String]) -> Option<(Vec<EditAction>, Vec<String>)> {
    let arguments = Arguments::parse(words, &["i", "v"]);
    let (program, files) = arguments.operands.split_first()?;
    let mut variables = arguments.all_values("v");
    if !variables.any(|assignment| assignment.starts_with("RS=") && assignment.contains("---")) {
        return None;
    }
    let is_in_place = arguments.value(&["i"]) == Some("inplace");
    if !is_in_place && !files.is_empty() {
        return None;
    }
    let form = Regex::new(r"^\s*!/kind: *(\w+)/\s*(\{\s*print[^;}]*\})?\s*$").ok()?;
    let kind = NewValue::Text(form.captures(program)?[1].to_owned());
    let selector = vec![(KeyPath::default().key("kind"), kind)];
    let mut changes = vec![EditAction::of_keys(selector, KeyChange::Drop)];
    changes.extend(EditAction::side_effects(&SIDE_EFFECTS));
    Some((
        changes,
        files.iter().map(|file| (*file).to_owned()).collect(),
    ))
}
