//! What the text before a patch says about it: mail headers, DEP-3 fields, or plain prose.

use base64::Engine as _;

use super::Patch;

#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    pub(crate) subject: Option<String>,
    /// The rest of the description, without the fields below and without a diffstat.
    pub(crate) body: String,
    pub(crate) author: Option<String>,
    pub(crate) date: Option<String>,
    pub(crate) forwarded: Option<String>,
    pub(crate) bug: Option<String>,
}

/// Fields that are no part of a description.
const OTHER_FIELDS: [&str; 12] = [
    "origin",
    "last-update",
    "applied-upstream",
    "reviewed-by",
    "acked-by",
    "mime-version",
    "content-type",
    "content-transfer-encoding",
    "message-id",
    "to",
    "cc",
    "index",
];

impl Patch {
    pub(crate) fn about(&self) -> About {
        let header = String::from_utf8_lossy(self.header());
        let uncommented = header.lines().map(|line| {
            line.strip_prefix("# ")
                .or(line.strip_prefix('#'))
                .unwrap_or(line)
                .trim_end()
        });
        let mut lines = uncommented.take_while(|line| *line != "---").peekable();
        lines.next_if(|line| line.starts_with("From ") && line.ends_with(" 2001"));
        let (mut about, mut prose) = (About::default(), Vec::new());
        while let Some(line) = lines.next() {
            let (key, value) = line
                .split_once(':')
                .map_or((String::new(), ""), |(key, value)| {
                    (key.to_lowercase(), value.trim())
                });
            let field = match key.as_str() {
                "subject" | "description" => &mut about.subject,
                "from" | "author" => &mut about.author,
                "date" => &mut about.date,
                "forwarded" => &mut about.forwarded,
                "bug" => &mut about.bug,
                key if OTHER_FIELDS.contains(&key) || key.starts_with("bug-") => continue,
                _ => {
                    prose.extend(Some(line.to_owned()).filter(|line| !line.starts_with("=====")));
                    continue;
                }
            };
            // A mail's subject is folded; a DEP-3 description goes on with its long part.
            let mut value = decode_words(value);
            while let Some(more) = lines.next_if(|line| line.starts_with([' ', '\t'])) {
                match key.as_str() {
                    "description" => {
                        prose.push(if more == " ." { "" } else { &more[1..] }.to_owned())
                    }
                    _ if more.trim().starts_with("=?") => value += &decode_words(more.trim()),
                    _ => value = format!("{value} {}", more.trim()),
                }
            }
            let tagged = value
                .strip_prefix("[PATCH")
                .and_then(|rest| rest.split_once(']'));
            let value = tagged.map_or(&*value, |(_, subject)| subject).trim();
            *field = field
                .take()
                .or((!value.is_empty()).then(|| value.to_owned()));
        }
        let mut prose = prose.into_iter().skip_while(|line| line.trim().is_empty());
        about.subject = about
            .subject
            .or_else(|| prose.next().map(|line| line.trim().to_owned()));
        about.body = prose
            .collect::<Vec<_>>()
            .join("\n")
            .trim_matches('\n')
            .to_owned();
        about
    }
}

/// Decodes the `=?UTF-8?q?…?=` words in which mail headers carry text that is not ASCII.
fn decode_words(text: &str) -> String {
    let decode = |word: &str| {
        let ["=", _, encoding, data, "="] = word.split('?').collect::<Vec<_>>()[..] else {
            return None;
        };
        let bytes = match encoding {
            "b" | "B" => base64::prelude::BASE64_STANDARD.decode(data).ok()?,
            _ => percent_encoding::percent_decode_str(
                &data.replace('%', "=25").replace('_', " ").replace('=', "%"),
            )
            .collect(),
        };
        String::from_utf8(bytes).ok()
    };
    text.split(' ')
        .map(|word| decode(word).unwrap_or_else(|| word.to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}
