//! Rendered Kubernetes objects, compared field by field. No secret's value gets into a result.

mod fields;
mod rendered;
mod secrets;
mod side;

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use self::fields::Fields;
pub(crate) use self::rendered::Rendered;
pub(crate) use self::side::{ObjectField, RenderedSide};

#[derive(Debug, Serialize)]
pub(crate) struct ObjectChange {
    /// `Kind/name`, or `Kind/namespace/name`.
    pub(crate) object: String,
    pub(crate) change: ObjectChangeKind,
    /// Empty for an object that was removed.
    pub(crate) fields: Vec<FieldChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ObjectChangeKind {
    Added,
    Removed,
    Changed,
}

impl ObjectChangeKind {
    pub(crate) const ALL: [ObjectChangeKind; 3] = [
        ObjectChangeKind::Added,
        ObjectChangeKind::Removed,
        ObjectChangeKind::Changed,
    ];
}

impl fmt::Display for ObjectChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ObjectChangeKind::Added => "added",
            ObjectChangeKind::Removed => "removed",
            ObjectChangeKind::Changed => "changed",
        })
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct FieldChange {
    pub(crate) field: String,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

/// What differs, leaving out each field that either side renders differently each time.
pub(crate) fn compare(before: &RenderedSide, after: &RenderedSide) -> Vec<ObjectChange> {
    let sides = BothSides { before, after };
    let objects: BTreeSet<&str> = before.labels().chain(after.labels()).collect();
    objects
        .into_iter()
        .filter_map(|object| sides.object_change(object))
        .collect()
}

struct BothSides<'a> {
    before: &'a RenderedSide,
    after: &'a RenderedSide,
}

impl BothSides<'_> {
    fn object_change(&self, object: &str) -> Option<ObjectChange> {
        let old = self.before.fields(object);
        let new = self.after.fields(object);
        let change = match (old, new) {
            (None, _) => ObjectChangeKind::Added,
            (Some(_), None) => ObjectChangeKind::Removed,
            (Some(_), Some(_)) => ObjectChangeKind::Changed,
        };
        let fields = match new {
            Some(new) => self.field_changes(object, old.unwrap_or(&Fields::new()), new),
            None => Vec::new(),
        };
        if change == ObjectChangeKind::Changed && fields.is_empty() {
            return None;
        }
        Some(ObjectChange {
            object: object.to_owned(),
            change,
            fields,
        })
    }

    fn field_changes(&self, object: &str, old: &Fields, new: &Fields) -> Vec<FieldChange> {
        let mut changes = Vec::new();
        for field in fields::differing(old, new) {
            if self.before.is_unstable(object, field) || self.after.is_unstable(object, field) {
                continue;
            }
            changes.push(FieldChange {
                field: field.to_owned(),
                before: self.shown_value(object, field, old),
                after: self.shown_value(object, field, new),
            });
        }
        changes
    }

    /// The value of `field`, without the secrets of either side.
    fn shown_value(&self, object: &str, field: &str, fields: &Fields) -> Option<String> {
        let value = fields.get(field)?;
        if secrets::is_secret_field(object, field) {
            return Some(secrets::HIDDEN.to_owned());
        }
        Some(self.before.hide_secrets(&self.after.hide_secrets(value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits::Limits;

    fn side(first: &str, second: &str) -> RenderedSide {
        let first = Rendered::parse(first, &Limits::default()).unwrap();
        let second = Rendered::parse(second, &Limits::default()).unwrap();
        RenderedSide::new(&first, &second)
    }

    fn lines(before: &RenderedSide, after: &RenderedSide) -> Vec<String> {
        let mut lines = Vec::new();
        for object in compare(before, after) {
            for change in &object.fields {
                lines.push(format!(
                    "{} {} {:?} {:?}",
                    object.object, change.field, change.before, change.after
                ));
            }
        }
        lines
    }

    fn with_password(password: &str) -> RenderedSide {
        let output = format!(
            "kind: Secret\nstringData: {{p: {password}}}\n---\n\
             kind: ConfigMap\ndata: {{url: 'db://u:{password}@h'}}"
        );
        side(&output, &output)
    }

    fn pod(suffix: &str) -> String {
        format!("kind: Pod\nmetadata: {{name: test-{suffix}}}")
    }

    #[test]
    fn named_items_do_not_shift_and_types_count() {
        let old = "kind: Pod\nenv: [{name: B, value: 1}]";
        let new = "kind: Pod\nenv: [{name: A}, {name: B, value: '1'}]";
        assert_eq!(
            lines(&side(old, old), &side(new, new)),
            [
                r#"Pod env[name=A].name None Some("A")"#,
                r#"Pod env[name=B].value Some("1") Some("\"1\"")"#
            ]
        );
    }

    #[test]
    fn a_secret_is_hidden_wherever_it_turns_up() {
        let changes = lines(&with_password("hunter2"), &with_password("swordfish")).join("\n");
        assert!(changes.contains("stringData.p"));
        assert!(changes.contains("db://u:(secret)@h"));
        assert!(!changes.contains("hunter2"));
        assert!(!changes.contains("swordfish"));
    }

    #[test]
    fn a_random_name_is_unstable_and_no_change() {
        let before = side(&pod("ab1"), &pod("ax2"));
        let after = side(&pod("qq3"), &pod("zz4"));
        assert!(compare(&before, &after).is_empty());
        assert_eq!(
            after.unstable,
            BTreeSet::from([ObjectField::new("Pod/test-*", "metadata.name")])
        );
    }

    #[test]
    fn json_and_text_use_the_same_word_for_a_change() {
        for kind in ObjectChangeKind::ALL {
            assert_eq!(serde_json::to_value(kind).unwrap(), kind.to_string());
        }
    }
}
