//! Rendered Kubernetes objects, compared field by field. No secret's value gets into a result.

mod fields;
mod rendered;
mod secrets;
mod side;
mod spellings;

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use self::fields::Fields;
pub(crate) use self::rendered::Rendered;
pub(crate) use self::secrets::SecretValues;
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
pub(crate) fn compare(
    before: &RenderedSide,
    after: &RenderedSide,
    secrets: &SecretValues,
) -> Vec<ObjectChange> {
    let sides = BothSides {
        before,
        after,
        secrets,
    };
    let objects: BTreeSet<&str> = before.labels().chain(after.labels()).collect();
    objects
        .into_iter()
        .filter_map(|object| sides.object_change(object))
        .collect()
}

struct BothSides<'a> {
    before: &'a RenderedSide,
    after: &'a RenderedSide,
    secrets: &'a SecretValues,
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
            object: self.secrets.hide(object),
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
                field: self.secrets.hide(field),
                before: self.shown_value(field, old),
                after: self.shown_value(field, new),
            });
        }
        changes
    }

    /// The value of `field`, without the secrets of either side.
    fn shown_value(&self, field: &str, fields: &Fields) -> Option<String> {
        let value = fields.get(field)?;
        if secrets::is_secret_field(fields, field) {
            return Some(secrets::HIDDEN.to_owned());
        }
        Some(self.secrets.hide(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits::Limits;

    fn rendered(output: &str) -> Rendered {
        Rendered::parse(output, &Limits::default()).unwrap()
    }

    fn side(first: &str, second: &str) -> RenderedSide {
        RenderedSide::new(&rendered(first), &rendered(second))
    }

    fn lines(old: &str, new: &str) -> Vec<String> {
        let mut secrets = SecretValues::default();
        secrets.add_from(&rendered(old));
        secrets.add_from(&rendered(new));
        let mut lines = Vec::new();
        for object in compare(&side(old, old), &side(new, new), &secrets) {
            for change in &object.fields {
                lines.push(format!(
                    "{} {} {:?} {:?}",
                    object.object, change.field, change.before, change.after
                ));
            }
        }
        lines
    }

    fn with_password(password: &str) -> String {
        format!(
            "kind: Secret\nstringData: {{p: {password}}}\n---\n\
             kind: ConfigMap\ndata: {{url: 'db://u:{password}@h'}}"
        )
    }

    fn pod(suffix: &str) -> String {
        format!("kind: Pod\nmetadata: {{name: test-{suffix}}}")
    }

    #[test]
    fn named_items_do_not_shift_and_types_count() {
        let old = "kind: Pod\nenv: [{name: B, value: 1}]";
        let new = "kind: Pod\nenv: [{name: A}, {name: B, value: '1'}]";
        assert_eq!(
            lines(old, new),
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
    fn a_secret_is_found_in_any_object_and_hidden_in_names() {
        for holder in [
            "kind: Template\nobjects: [{kind: Secret, stringData: {p: hunter22}}]",
            "kind: SecretList\nitems: [{stringData: {p: hunter22}}]",
        ] {
            let user = "kind: Pod\nmetadata: {name: a-hunter22}\nenv: [{name: hunter22}]";
            let changes = lines("", &format!("{holder}\n---\n{user}")).join("\n");
            assert!(changes.contains("Pod/a-(secret) env[name=(secret)].name"));
            assert!(!changes.contains("hunter22"), "{changes}");
        }
    }

    #[test]
    fn a_random_name_is_unstable_and_no_change() {
        let before = side(&pod("ab1"), &pod("ax2"));
        let after = side(&pod("qq3"), &pod("zz4"));
        assert!(compare(&before, &after, &SecretValues::default()).is_empty());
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
