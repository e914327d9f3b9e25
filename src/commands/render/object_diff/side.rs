//! One side of a comparison. It is rendered twice, to find the fields that change by themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::fields::{self, Fields};
use super::rendered::{Rendered, RenderedObject};

/// One field of one rendered object.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectField {
    /// The object's label.
    object: String,
    field: String,
}

impl ObjectField {
    pub(super) fn new(object: &str, field: &str) -> ObjectField {
        ObjectField {
            object: object.to_owned(),
            field: field.to_owned(),
        }
    }

    /// Whether a change to it makes a workload replace its pods.
    pub(crate) fn restarts_pods(&self) -> bool {
        let is_job = self.object.starts_with("Job/") || self.object.starts_with("CronJob/");
        !is_job && self.field.starts_with("spec.template.")
    }
}

impl fmt::Display for ObjectField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.object, self.field)
    }
}

/// What two runs with the same input gave.
#[derive(Default)]
pub(crate) struct RenderedSide {
    /// The objects of the first run, by a label that is unique and the same in every run.
    objects: BTreeMap<String, Fields>,
    /// The fields that differed between the runs.
    pub(crate) unstable: BTreeSet<ObjectField>,
}

impl RenderedSide {
    pub(crate) fn new(first: &Rendered, second: &Rendered) -> RenderedSide {
        let mut side = RenderedSide::default();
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
            self.unstable.insert(ObjectField::new(&label, field));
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
        self.unstable.contains(&ObjectField::new(label, field))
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
