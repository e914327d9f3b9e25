//! One side of a comparison. It is rendered twice, to find the fields that change by themselves.

use std::collections::{BTreeMap, BTreeSet};

use super::fields::{self, Fields};
use super::rendered::{Rendered, RenderedObject};
use super::secrets::SecretValues;

/// What two runs with the same input gave.
#[derive(Default)]
pub(crate) struct Side {
    /// The objects of the first run, by a label that is unique and the same in every run.
    objects: BTreeMap<String, Fields>,
    /// The label and the field of each value that differed between the runs.
    pub(crate) unstable: BTreeSet<(String, String)>,
    secrets: SecretValues,
}

impl Side {
    pub(crate) fn new(first: &Rendered, second: &Rendered) -> Side {
        let mut side = Side::default();
        side.secrets.add_from(first);
        side.secrets.add_from(second);
        let mut unmatched: Vec<&RenderedObject> = second.objects.iter().collect();
        for object in &first.objects {
            let counterpart = take_counterpart(object, first, &mut unmatched);
            side.add(object, counterpart);
        }
        side
    }

    /// Adds an object of the first run. `counterpart` is the same object in the second run.
    fn add(&mut self, object: &RenderedObject, counterpart: Option<&RenderedObject>) {
        let label = match counterpart {
            Some(other) if other.label != object.label => {
                wildcard_label(&object.label, &other.label)
            }
            _ => object.label.clone(),
        };
        let label = self.numbered_if_taken(label);
        let no_fields = Fields::new();
        let second_fields = counterpart.map_or(&no_fields, |other| &other.fields);
        for field in fields::differing(&object.fields, second_fields) {
            self.unstable.insert((label.clone(), field.to_owned()));
        }
        self.objects.insert(label, object.fields.clone());
    }

    /// `label` for the first object that has it, then `label (2)`, and so on.
    fn numbered_if_taken(&self, label: String) -> String {
        let earlier = self
            .objects
            .range(label.clone()..)
            .map_while(|(taken, _)| taken.strip_prefix(&label))
            .filter(|suffix| suffix.is_empty() || suffix.starts_with(" ("))
            .count();
        if earlier == 0 {
            return label;
        }
        format!("{label} ({})", earlier + 1)
    }

    pub(super) fn labels(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(String::as_str)
    }

    pub(super) fn fields(&self, label: &str) -> Option<&Fields> {
        self.objects.get(label)
    }

    pub(super) fn is_unstable(&self, label: &str, field: &str) -> bool {
        self.unstable
            .contains(&(label.to_owned(), field.to_owned()))
    }

    /// `text` without the values of this side's Secrets.
    pub(crate) fn hide_secrets(&self, text: &str) -> String {
        self.secrets.hide(text)
    }
}

/// Takes from the second run's `unmatched` objects the one that stands for `object` of the `first`
/// run. An object with a random name is matched to one of its kind whose name is also in only one
/// of the runs.
fn take_counterpart<'a>(
    object: &RenderedObject,
    first: &Rendered,
    unmatched: &mut Vec<&'a RenderedObject>,
) -> Option<&'a RenderedObject> {
    let same_label = unmatched
        .iter()
        .position(|other| other.label == object.label);
    let index = same_label.or_else(|| {
        unmatched
            .iter()
            .position(|other| other.kind() == object.kind() && !first.has_label(&other.label))
    })?;
    Some(unmatched.remove(index))
}

/// The start that two labels share, then `*`. The last word is dropped whole, because random names
/// may share its first letters by chance.
fn wildcard_label(a: &str, b: &str) -> String {
    let shared: String = a
        .chars()
        .zip(b.chars())
        .take_while(|(in_a, in_b)| in_a == in_b)
        .map(|(c, _)| c)
        .collect();
    format!("{}*", shared.trim_end_matches(char::is_alphanumeric))
}
