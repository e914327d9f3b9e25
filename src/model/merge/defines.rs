//! Keeps both sides where they add different `define`s at one place of a template.

use std::collections::BTreeMap;

use super::regions::{Region, RegionOutcome, TextVersions};
use crate::base::{text, wording};
use crate::model::chart::template::Template;

/// The text of each define, by its name.
type Defines = BTreeMap<Vec<u8>, Vec<u8>>;

/// Settles each conflict among `regions` in which the sides do nothing but add defines.
pub(super) fn keep_both<'a>(regions: &mut [Region<'a>], versions: &TextVersions<'a>) {
    for region in regions {
        if matches!(region.outcome, RegionOutcome::Conflict(_))
            && let Some(outcome) = both_kept(region, &versions.base)
        {
            region.outcome = outcome;
        }
    }
}

/// A diff may start an insertion anywhere among lines that repeat, such as `{{- end }}`. So the new
/// lines are judged by what they make of the whole file.
fn both_kept<'a>(region: &Region<'a>, base: &[&'a [u8]]) -> Option<RegionOutcome<'a>> {
    let replaced = &base[region.base.clone()];
    let our_addition = after_prefix(region.ours, replaced)?;
    after_prefix(region.theirs, replaced)?;
    let with = |lines: &[&[u8]]| {
        let before = &base[..region.base.start];
        let after = &base[region.base.end..];
        TemplateParts::read(&[before, lines, after].concat())
    };
    let original = with(replaced)?;
    let ours = with(region.ours)?.added_to(&original)?;
    let theirs = with(region.theirs)?.added_to(&original)?;
    let both = with(&[region.theirs, our_addition].concat())?.added_to(&original)?;

    let is_shared = ours.keys().any(|name| theirs.contains_key(name));
    let names = ours.keys().map(|name| wording::quote_line(name));
    let quoted = Vec::from_iter(names).join(", ");
    let expected: Defines = ours.into_iter().chain(theirs).collect();
    (!is_shared && both == expected).then_some(RegionOutcome::BothDefine {
        our_addition,
        quoted,
    })
}

/// The rest of `lines`, if they start with `prefix`. A file's last line gains a line end when more
/// is added, and that is no change.
fn after_prefix<'l, 'a>(lines: &'l [&'a [u8]], prefix: &[&[u8]]) -> Option<&'l [&'a [u8]]> {
    let (start, rest) = lines.split_at_checked(prefix.len())?;
    let mut pairs = start.iter().zip(prefix);
    let is_same = pairs.all(|(line, other)| text::chomp(line) == text::chomp(other));
    is_same.then_some(rest)
}

struct TemplateParts {
    defines: Defines,
    outside: Vec<u8>,
}

impl TemplateParts {
    /// `None` if the blocks do not balance, or a name occurs twice.
    fn read(lines: &[&[u8]]) -> Option<TemplateParts> {
        let chomped: Vec<&[u8]> = lines.iter().map(|line| text::chomp(line)).collect();
        let text = chomped.join(&b'\n');
        let template = Template::parse(&text).ok()?;
        let mut defines = Defines::new();
        for define in &template.defines {
            defines.insert(define.name.to_vec(), template.text_of(define).to_vec());
        }
        (defines.len() == template.defines.len()).then(|| TemplateParts {
            defines,
            outside: template.outside_defines(),
        })
    }

    /// The defines that `original` lacks. `None` if there are none, or anything else differs.
    fn added_to(mut self, original: &TemplateParts) -> Option<Defines> {
        for (name, text) in &original.defines {
            if self.defines.remove(name).as_ref() != Some(text) {
                return None;
            }
        }
        let only_adds = !self.defines.is_empty() && self.outside == original.outside;
        only_adds.then_some(self.defines)
    }
}
