//! Cuts one chart's block out of a YAML index by indentation, without parsing the rest.
//!
//! YAML requires all that belongs to a value, the later lines of a quoted string too, to be
//! indented further than its key. So a line at the depth of the keys is a key. Parsers forgive a
//! string that breaks this rule; if its lines also look like keys, the scan takes them for keys.

use super::{IndexLookup, releases};
use crate::base::limits::Limits;
use crate::base::{text, yaml};

/// `None` if the scan cannot be sure of the layout. The full parse then has the answer.
pub(crate) fn scan(index: &[u8], name: &str, limits: &Limits) -> Option<IndexLookup> {
    // A bare CR ends a line in YAML, and would hide one from this scan.
    if has_bare_cr(index) {
        return None;
    }
    let mut scanner = IndexScanner::new(name);
    let mut start = 0;
    let line_ends = memchr::memchr_iter(b'\n', index).map(|newline| newline + 1);
    for end in line_ends.chain([index.len()]) {
        scanner.read_line(&index[start..end], start)?;
        start = end;
    }
    let block = match scanner.block {
        ChartBlock::Open { start } => &index[start..],
        ChartBlock::Closed { start, end } => &index[start..end],
        ChartBlock::NotSeen if scanner.chart_names.is_empty() => return None,
        ChartBlock::NotSeen => {
            let names = scanner.chart_names.into_iter().map(str::to_owned);
            return Some(IndexLookup::OtherCharts(names.collect()));
        }
    };
    // This fails if the block uses an anchor from elsewhere.
    let root = yaml::parse(str::from_utf8(block).ok()?, limits).ok()?;
    Some(IndexLookup::Releases(releases(root.get(name)?, name)))
}

fn has_bare_cr(index: &[u8]) -> bool {
    memchr::memchr_iter(b'\r', index).any(|cr| index.get(cr + 1) != Some(&b'\n'))
}

/// The part of the index that the scan is in.
#[derive(Clone, Copy, PartialEq)]
enum IndexSection {
    /// Before the first top-level key.
    Preamble,
    /// Below `entries:`, before the first chart.
    EntriesStart,
    /// Below `entries:`, where the charts' names have this indentation.
    Charts { indent: usize },
    /// Below any other top-level key.
    OtherKey,
}

/// What a line means to the scan.
enum LineClass<'a> {
    /// A blank line, a comment, the opening `---`, or a part of the last key's value.
    Skipped,
    /// The top-level `entries:`.
    EntriesKey,
    /// Another top-level key.
    OtherKey,
    /// The key that opens a chart's block.
    ChartKey { name: &'a str, indent: usize },
    /// Something that only a parser can make sense of.
    Unclear,
}

/// Where the block of the chart that is looked for lies, in bytes.
enum ChartBlock {
    NotSeen,
    Open { start: usize },
    Closed { start: usize, end: usize },
}

struct IndexScanner<'a> {
    /// The chart that is looked for.
    name: &'a str,
    section: IndexSection,
    has_seen_entries: bool,
    block: ChartBlock,
    chart_names: Vec<&'a str>,
}

impl<'a> IndexScanner<'a> {
    fn new(name: &'a str) -> IndexScanner<'a> {
        IndexScanner {
            name,
            section: IndexSection::Preamble,
            has_seen_entries: false,
            block: ChartBlock::NotSeen,
            chart_names: Vec::new(),
        }
    }

    /// Takes the line that starts at byte `offset`. `None` if the scan has to give up.
    fn read_line(&mut self, line: &'a [u8], offset: usize) -> Option<()> {
        match classify(line, self.section) {
            LineClass::Skipped => {}
            LineClass::Unclear => return None,
            LineClass::EntriesKey if self.has_seen_entries => return None,
            LineClass::EntriesKey => {
                self.has_seen_entries = true;
                self.section = IndexSection::EntriesStart;
            }
            LineClass::OtherKey => {
                self.close_block(offset);
                self.section = IndexSection::OtherKey;
            }
            LineClass::ChartKey { name, indent } => {
                self.close_block(offset);
                self.section = IndexSection::Charts { indent };
                self.chart_names.push(name);
                // Of repeated keys the last counts, as in the full parse.
                if name == self.name {
                    self.block = ChartBlock::Open { start: offset };
                }
            }
        }
        Some(())
    }

    fn close_block(&mut self, end: usize) {
        if let ChartBlock::Open { start } = self.block {
            self.block = ChartBlock::Closed { start, end };
        }
    }
}

fn classify(line: &[u8], section: IndexSection) -> LineClass<'_> {
    let indent = line.iter().take_while(|&&byte| byte == b' ').count();
    // Nearly every line lies inside a release, so this test comes first.
    if matches!(section, IndexSection::Charts { indent: key_indent } if indent > key_indent) {
        return LineClass::Skipped;
    }
    let content = &line[indent..];
    if is_blank_or_comment(content) {
        return LineClass::Skipped;
    }
    if indent == 0 {
        return classify_top_level(content, section);
    }
    match section {
        IndexSection::Preamble => LineClass::Unclear,
        IndexSection::OtherKey => LineClass::Skipped,
        IndexSection::Charts { indent: key_indent } if indent < key_indent => LineClass::Unclear,
        // A list may be indented as far as its key.
        IndexSection::Charts { .. } if starts_list_item(content) => LineClass::Skipped,
        IndexSection::EntriesStart | IndexSection::Charts { .. } => match chart_key(content) {
            Some(name) => LineClass::ChartKey { name, indent },
            None => LineClass::Unclear,
        },
    }
}

fn classify_top_level(line: &[u8], section: IndexSection) -> LineClass<'_> {
    if section == IndexSection::Preamble && text::chomp(line) == b"---" {
        return LineClass::Skipped;
    }
    let key_length = line
        .iter()
        .take_while(|byte| byte.is_ascii_alphabetic())
        .count();
    let (key, after_key) = line.split_at(key_length);
    let Some(value) = after_key.strip_prefix(b":") else {
        return LineClass::Unclear;
    };
    if key.is_empty() || !is_empty_or_starts_with_space(value) {
        return LineClass::Unclear;
    }
    if !key.eq_ignore_ascii_case(b"entries") {
        return LineClass::OtherKey;
    }
    let has_inline_value = !text::chomp(value).is_empty();
    if has_inline_value {
        return LineClass::Unclear;
    }
    LineClass::EntriesKey
}

fn is_blank_or_comment(content: &[u8]) -> bool {
    matches!(content.trim_ascii_start(), [] | [b'#', ..])
}

fn starts_list_item(content: &[u8]) -> bool {
    content
        .strip_prefix(b"-")
        .is_some_and(is_empty_or_starts_with_space)
}

fn is_empty_or_starts_with_space(bytes: &[u8]) -> bool {
    bytes.first().is_none_or(u8::is_ascii_whitespace)
}

/// The name in `name:` or `"name":`, with nothing after it but an empty list or null.
fn chart_key(content: &[u8]) -> Option<&str> {
    let content = str::from_utf8(content).ok()?;
    let content = content.trim_end_matches([' ', '\r', '\n']);
    let key = [": []", ": null", ":"]
        .iter()
        .find_map(|ending| content.strip_suffix(ending))?;
    Some(without_quotes(key)).filter(|name| is_simple_name(name))
}

fn without_quotes(key: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| key.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(key)
}

/// Whether a parser is sure to read `name` as this very text.
fn is_simple_name(name: &str) -> bool {
    let has_only_simple_chars = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
    has_only_simple_chars
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !name.eq_ignore_ascii_case("null")
}
