//! Puts chartpatch's commands into a Makefile, in place of those that a manifest stands in for.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use super::dry_run::COMMAND_PREFIXES;
use super::{MakeRule, Origin, Target, syntax};
use crate::commands::import::recipe::{CommandId, RecipeLine, shell};

/// In a rule, the prerequisites after this only have to exist.
const ORDER_ONLY: &str = "|";

/// What becomes of a command. One that has no fate, such as `cd` or an assignment, stays as long as
/// its line has a command that does.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fate {
    Replaced,
    /// This patch has its work now, so it must not run again. It stays as a comment.
    Frozen(String),
    Kept,
    /// One part of it is replaced and another is not, as in a loop.
    Mixed,
}

/// Why a Makefile has to be edited by hand. A number is that of a line.
#[derive(Debug)]
pub(crate) enum NotRewritten {
    Unreadable,
    Drifted,
    /// The same, in a package that was imported earlier.
    Unrecorded,
    OneShell,
    InOtherFile(String),
    SharedRule(usize),
    OddRule(usize),
    MixedLine(usize),
    MixedPrerequisite(String),
    NeedsTemporaryFolder(usize),
    UnreadDownload(usize),
    NotInManifest(usize),
    SharedName(String),
}

impl fmt::Display for NotRewritten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable => write!(f, "it cannot be read as UTF-8"),
            Self::Drifted => write!(f, "the chart has drifted; add `--capture`"),
            Self::Unrecorded => write!(f, "the chart has drifted; record that with `patch new`"),
            Self::OneShell => write!(f, "its commands run in one shell, by `.ONESHELL`"),
            Self::InOtherFile(name) => write!(f, "`{name}` has a rule in another file"),
            Self::SharedRule(line) => write!(f, "the rule on line {line} is for several targets"),
            Self::OddRule(line) => write!(f, "line {line} has more than targets and prerequisites"),
            Self::MixedLine(line) => write!(f, "line {line} mixes translated and other work"),
            Self::MixedPrerequisite(name) => write!(f, "only a part of `{name}` is translated"),
            Self::NeedsTemporaryFolder(line) => {
                write!(f, "line {line} needs a temporary folder of the recipe")
            }
            Self::UnreadDownload(line) => write!(f, "the chart of line {line} is not imported"),
            Self::NotInManifest(line) => {
                write!(f, "the manifest does not do what line {line} does")
            }
            Self::SharedName(name) => {
                write!(f, "`upgrade --chart {name}` would move a pinned chart too")
            }
        }
    }
}

pub(crate) struct Rewrite<'a> {
    pub(crate) target: &'a Target,
    pub(crate) fates: BTreeMap<CommandId, Fate>,
    pub(crate) new_commands: Vec<String>,
}

/// The new lines for each logical line that changes, by the number of its first line.
type LineChanges = BTreeMap<usize, Vec<String>>;

/// What becomes of one logical line.
enum LineChange {
    Stays,
    /// With no lines, it is deleted.
    Becomes(Vec<String>),
}

/// The new `text` of the Makefile `file`.
pub(crate) fn apply(
    file: &str,
    text: &str,
    rewrites: &[Rewrite<'_>],
) -> Result<String, NotRewritten> {
    let mut changes = LineChanges::new();
    for rewrite in rewrites {
        for (line, new_lines) in rewrite.changes(file)? {
            if changes.insert(line, new_lines).is_some() {
                return Err(NotRewritten::SharedRule(line));
            }
        }
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut old_lines = text.split_inclusive('\n');
    let mut new = String::new();
    for line in syntax::logical_lines(text) {
        let length = line.text.split('\n').count();
        let old = String::from_iter(old_lines.by_ref().take(length));
        let Some(new_lines) = changes.get(&line.number) else {
            new += &old;
            continue;
        };
        for new_line in new_lines {
            new += &format!("{new_line}\n").replace('\n', line_end);
        }
    }
    Ok(new)
}

impl Rewrite<'_> {
    /// The new commands go where the first replaced one was. If that is in a prerequisite, they
    /// come first.
    fn changes(&self, file: &str) -> Result<LineChanges, NotRewritten> {
        let main_rule = self.main_rule(file)?;
        let mut changes = self.head_changes(file)?;
        let mut to_insert = Vec::from_iter(self.new_commands.iter().map(|it| format!("\t{it}")));
        let has_replaced_prerequisite = !changes.is_empty();
        for command in &main_rule.commands {
            if command.line == main_rule.head.line {
                return Err(NotRewritten::OddRule(command.line));
            }
            let LineChange::Becomes(mut remaining) = self.change_of(command)? else {
                continue;
            };
            let lines = changes.entry(command.line).or_default();
            if !has_replaced_prerequisite {
                lines.append(&mut to_insert);
            }
            lines.append(&mut remaining);
        }
        if !to_insert.is_empty() {
            let head = &main_rule.head;
            let unchanged = vec![head.text.clone()];
            let lines = changes.entry(head.line).or_insert(unchanged);
            lines.append(&mut to_insert);
        }
        Ok(changes)
    }

    /// The rule that has the target's commands.
    fn main_rule(&self, file: &str) -> Result<&MakeRule, NotRewritten> {
        if self.target.is_one_shell {
            return Err(NotRewritten::OneShell);
        }
        let rules = &self.target.rules;
        let with_commands = rules.iter().rfind(|rule| !rule.commands.is_empty());
        match with_commands.or(rules.last()) {
            Some(rule) if rule.targets.len() > 1 => Err(NotRewritten::SharedRule(rule.head.line)),
            Some(rule) if rule.head.file == file => Ok(rule),
            _ => Err(NotRewritten::InOtherFile(self.target.name.clone())),
        }
    }

    fn head_changes(&self, file: &str) -> Result<LineChanges, NotRewritten> {
        let mut changes = LineChanges::new();
        for rule in &self.target.rules {
            let LineChange::Becomes(head) = self.change_of_head(rule)? else {
                continue;
            };
            if rule.head.file != file {
                return Err(NotRewritten::InOtherFile(self.target.name.clone()));
            }
            changes.insert(rule.head.line, head);
        }
        Ok(changes)
    }

    /// The fates of all commands that `origin` leads to.
    fn fates_of(&self, origin: &Origin) -> Vec<(&CommandId, &Fate)> {
        let fates = self.fates.iter();
        fates
            .filter(|(id, _)| self.target.scripts[id.script].origin == *origin)
            .collect()
    }

    fn is_replaced(&self, prerequisite: &str) -> Result<bool, NotRewritten> {
        let fates = self.fates_of(&Origin::Prerequisite(prerequisite.to_owned()));
        let stays = |fate: &Fate| matches!(fate, Fate::Kept | Fate::Mixed);
        let is_replaced = fates.iter().any(|(_, fate)| **fate != Fate::Kept);
        if is_replaced && fates.iter().any(|(_, fate)| stays(fate)) {
            return Err(NotRewritten::MixedPrerequisite(prerequisite.to_owned()));
        }
        Ok(is_replaced)
    }

    /// The first line of `rule` loses the prerequisites that are replaced.
    fn change_of_head(&self, rule: &MakeRule) -> Result<LineChange, NotRewritten> {
        let mut are_replaced = Vec::new();
        for name in &rule.prerequisites {
            are_replaced.push(self.is_replaced(name)?);
        }
        if !are_replaced.contains(&true) {
            return Ok(LineChange::Stays);
        }
        let joined = rule.head.text.replace("\\\n", " ");
        let (code, comment) = joined.split_at(joined.find('#').unwrap_or(joined.len()));
        let Some((name, written)) = syntax::split_outside(code, ':') else {
            return Err(NotRewritten::OddRule(rule.head.line));
        };
        let mut words = Vec::from_iter(written.split_whitespace());
        let name_count = words.iter().filter(|word| **word != ORDER_ONLY).count();
        // A variable may stand for several.
        if name_count != are_replaced.len() {
            words = rule.prerequisites.iter().map(String::as_str).collect();
        }
        let mut are_replaced = are_replaced.into_iter();
        words.retain(|word| *word == ORDER_ONLY || are_replaced.next() == Some(false));
        words.pop_if(|word| *word == ORDER_ONLY);
        words.push(comment);
        let head = format!("{name}: {}", words.join(" "));
        Ok(LineChange::Becomes(vec![head.trim_end().to_owned()]))
    }

    fn change_of(&self, command: &RecipeLine) -> Result<LineChange, NotRewritten> {
        let fates = self.fates_of(&Origin::Command(command.line));
        if fates.iter().all(|(_, fate)| **fate == Fate::Kept) {
            return Ok(LineChange::Stays);
        }
        if fates.iter().all(|(_, fate)| **fate == Fate::Replaced) {
            return Ok(LineChange::Becomes(Vec::new()));
        }
        let text = command.text.trim_start_matches(COMMAND_PREFIXES);
        let prefix = command.text[..command.text.len() - text.len()].trim();
        let Some(parts) = self.parts_of(text, &fates) else {
            return Err(NotRewritten::MixedLine(command.line));
        };
        let mut lines = Vec::new();
        let mut kept = String::new();
        let mut separator = "";
        for (number, part) in parts.iter().enumerate() {
            let source = text[part.clone()].trim_end_matches([' ', '\t', '\\', '\n']);
            match fates.iter().find(|(id, _)| id.part == number) {
                Some((_, Fate::Frozen(patch))) => {
                    let one_line = source.replace("\\\n", " ");
                    lines.push(format!("# Now in {patch}: {one_line}"));
                }
                Some((_, Fate::Replaced | Fate::Mixed)) => {}
                Some((_, Fate::Kept)) | None => {
                    kept += separator;
                    kept += source;
                    let next = parts.get(number + 1).map_or(text.len(), |next| next.start);
                    separator = &text[part.start + source.len()..next];
                }
            }
        }
        if fates.iter().any(|(_, fate)| **fate == Fate::Kept) {
            lines.push(format!("\t{prefix}{}", kept.replace('\n', "\n\t")));
        }
        Ok(LineChange::Becomes(lines))
    }

    /// Where each command is in `text`, if Make turns that into one script with as many.
    fn parts_of(&self, text: &str, fates: &[(&CommandId, &Fate)]) -> Option<Vec<Range<usize>>> {
        let (first, _) = fates.first()?;
        for (id, fate) in fates {
            if id.script != first.script || **fate == Fate::Mixed {
                return None;
            }
        }
        let written = shell::parts(text)?;
        let expanded = shell::parts(&self.target.scripts[first.script].text)?;
        (written.len() == expanded.len()).then_some(written)
    }
}
