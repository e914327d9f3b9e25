//! Finds what a server says of a refusal, in any of the forms that servers use.

use serde_json::Value;

use crate::base::{address, wording};

const MAX_CHARS: usize = 400;

/// The keys under which an API's JSON has its words, the most telling first.
const MESSAGE_KEYS: [&str; 5] = ["message", "error_description", "details", "detail", "error"];

/// The words of an error's `body`, as one line of plain text. A server may quote the `secrets` that
/// it was sent.
pub(super) fn in_body(body: &[u8], secrets: &[String]) -> Option<String> {
    let text = str::from_utf8(body).ok()?.trim();
    let mut words = if let Ok(json) = serde_json::from_str::<Value>(text) {
        in_json(&json)?
    } else if text.starts_with('<') {
        // S3 and its likes have the first, and a web page the second.
        element(text, "Message").or(element(text, "title"))?
    } else {
        text.to_owned()
    };
    for secret in secrets {
        words = words.replace(secret, "REDACTED");
    }
    let is_gap = |c: char| c.is_whitespace() || c.is_control();
    let parts = Vec::from_iter(words.split(is_gap).filter(|part| !part.is_empty()));
    let line = address::redact_all(&parts.join(" "));
    (!line.is_empty()).then(|| wording::clip(&line, MAX_CHARS))
}

/// A registry has a list of `errors`.
fn in_json(json: &Value) -> Option<String> {
    if let Some(text) = json.as_str() {
        return Some(text.to_owned());
    }
    if let Some(errors) = json["errors"].as_array() {
        let messages = Vec::from_iter(errors.iter().filter_map(in_json));
        if !messages.is_empty() {
            return Some(messages.join("; "));
        }
    }
    let mut keys = MESSAGE_KEYS.into_iter().chain(["code"]);
    keys.find_map(|key| in_json(json.get(key)?))
}

fn element(text: &str, name: &str) -> Option<String> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    let (content, _) = rest.split_once('<')?;
    Some(content.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_usual_form_gives_its_words() {
        for (body, words) in [
            (
                r#"{"errors":[{"code":"X","message":"a"},{"code":"B"}]}"#,
                Some("a; B"),
            ),
            (r#"{"error":"denied","error_description":"a"}"#, Some("a")),
            (r#"{"error":{"code":403,"message":"a"}}"#, Some("a")),
            ("<Error><Message>a</Message><Key>k</Key></Error>", Some("a")),
            ("<html><title>a</title><body>b</body></html>", Some("a")),
            ("a\r\n\x1b b\n", Some("a b")),
            ("<p>a</p>", None),
            ("{}", None),
            ("", None),
        ] {
            assert_eq!(in_body(body.as_bytes(), &[]).as_deref(), words, "{body}");
        }
    }
}
