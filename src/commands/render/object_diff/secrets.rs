//! Collects the values of rendered Secrets, so that they can be hidden wherever else they turn up.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::rendered::Rendered;

/// What is shown in place of a secret.
pub(super) const HIDDEN: &str = "(secret)";

/// Shorter text would match all over the output, and is too short to be much of a secret.
const MIN_SECRET_BYTES: usize = 6;

/// Whether `field` of the object with this label holds a Secret's value.
pub(super) fn is_secret_field(label: &str, field: &str) -> bool {
    // A space comes before the number of a repeated label.
    let kind = label.split(['/', ' ']).next();
    let top_key = field.split(['.', '[']).next();
    kind == Some("Secret") && matches!(top_key, Some("data" | "stringData"))
}

/// Each value of a Secret as it was rendered, encoded as base64, and decoded from it.
#[derive(Default)]
pub(super) struct SecretValues(BTreeSet<String>);

impl SecretValues {
    pub(super) fn add_from(&mut self, rendered: &Rendered) {
        for object in &rendered.objects {
            for (field, value) in &object.fields {
                if is_secret_field(&object.label, field) {
                    self.add_value(value.trim_matches('"').trim());
                }
            }
        }
    }

    fn add_value(&mut self, value: &str) {
        if value.len() < MIN_SECRET_BYTES {
            return;
        }
        self.add_spelling(value);
        self.add_spelling(&BASE64_STANDARD.encode(value));
        if let Ok(bytes) = BASE64_STANDARD.decode(value)
            && let Ok(decoded) = str::from_utf8(&bytes)
        {
            self.add_spelling(decoded.trim());
        }
    }

    fn add_spelling(&mut self, spelling: &str) {
        if spelling.len() >= MIN_SECRET_BYTES {
            self.0.insert(spelling.to_owned());
        }
    }

    /// `text` with [`HIDDEN`] in place of each secret.
    pub(super) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, HIDDEN);
        }
        text
    }
}
