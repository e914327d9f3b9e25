//! The command substitutions whose output is known only when the recipe runs, such as the newest
//! tag, and the filters that they apply.

use super::Call;
use crate::commands::import::recipe::track::track_of;
use crate::commands::import::recipe::{Fetch, tags};

/// A longer word with one dash is a pattern, such as `-edge$`, and not a group of options.
const MAX_OPTION_GROUP_LENGTH: usize = 4;

/// Stands in for `\/` while an awk program is split at its slashes.
const ESCAPED_SLASH: &str = "\u{0}";

#[derive(Default)]
pub(super) struct Lookups {
    /// For each lookup, the `track` that its filter amounts to.
    tracks: Vec<Option<String>>,
    /// For each lookup, its programs and their arguments.
    pub(super) texts: Vec<String>,
}

impl Lookups {
    /// Records the lookup that `pipeline` makes, and returns the mark for its output.
    pub(super) fn add(&mut self, pipeline: &[Call]) -> char {
        let track = pipeline
            .iter()
            .flat_map(filter_patterns)
            .find_map(|pattern| track_of(&pattern));
        self.tracks.push(track);
        let arguments = pipeline
            .iter()
            .map(|call| format!("{} {}", call.program, call.arguments.join(" ")));
        self.texts.push(Vec::from_iter(arguments).join(" "));
        tags::mark(self.tracks.len() - 1)
    }

    /// The `track` of the lookup that `fetch` depends on.
    pub(super) fn track_for(&self, fetch: &Fetch) -> Option<String> {
        let in_address = tags::lookup_in(fetch.source.address());
        let in_revision = fetch.revision.as_deref().and_then(tags::lookup_in);
        let lookup = in_address.or(in_revision)?;
        self.tracks.get(lookup)?.clone()
    }
}

/// The patterns by which a command lets only some tags through.
fn filter_patterns(call: &Call) -> Vec<String> {
    let operands = call.arguments.iter().filter(|word| !is_option(word));
    match call.program.as_str() {
        // `tag_name` picks a field of a release's JSON, not a tag.
        "grep" | "egrep" if !inverts_match(call) => operands
            .take(1)
            .filter(|pattern| !pattern.contains("tag_name"))
            .cloned()
            .collect(),
        // The patterns of `git ls-remote` follow the URL.
        "git" => operands
            .skip_while(|operand| !operand.contains("://"))
            .skip(1)
            .cloned()
            .collect(),
        "awk" | "gawk" => operands
            .filter(|operand| is_awk_program(operand))
            .filter_map(|program| awk_pattern(program))
            .collect(),
        _ => Vec::new(),
    }
}

fn is_option(word: &str) -> bool {
    word.starts_with("--") || is_option_group(word)
}

fn is_option_group(word: &str) -> bool {
    word.starts_with('-') && word.len() <= MAX_OPTION_GROUP_LENGTH
}

fn inverts_match(grep: &Call) -> bool {
    grep.arguments
        .iter()
        .any(|word| is_option_group(word) && word.contains('v'))
}

fn is_awk_program(operand: &str) -> bool {
    operand.contains('{') || operand.starts_with('/')
}

/// The first `/regex/` of `program`, unless it is negated or comes after the start of an action.
fn awk_pattern(program: &str) -> Option<String> {
    let program = program.replace("\\/", ESCAPED_SLASH);
    let mut pieces = program.split('/');
    let before = pieces.next()?;
    let regex = pieces.next()?;
    if before.contains(['!', '{']) {
        return None;
    }
    Some(regex.replace(ESCAPED_SLASH, "/"))
}
