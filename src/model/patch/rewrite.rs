//! Rewrites a patch to make a given change exactly, keeping all that can be kept: its header, its prose,
//! its path prefix, and the bytes of each section that is still right.

use std::collections::{BTreeSet, HashMap};

use super::apply::{self, Step};
use super::strip::{self, Scope};
use super::write::{self, Style};
use super::{Action, Patch, Section};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};

/// New text for `patch`, whose sections did `steps`, so that it turns `before` into `after` with no
/// offset or fuzz. `None` if it does so as it is.
pub(crate) fn rewrite(
    patch: &Patch,
    steps: &[Step],
    scope: &Scope<'_>,
    before: &Tree,
    after: &Tree,
    limits: &Limits,
) -> Result<Option<Vec<u8>>> {
    let does_it = |patch: &Patch| {
        apply::apply(patch, scope, before)
            .is_ok_and(|applied| applied.is_exact() && applied.tree == *after)
    };
    if does_it(patch) {
        return Ok(None);
    }
    // The old prefix may have no way to name a file, such as one in another chart.
    let respelled = || {
        [
            patch.header(),
            &write::diff(before, after, &Style::git("", None)),
        ]
        .concat()
    };
    let works = |text: &Vec<u8>| Patch::parse(text, limits).is_ok_and(|patch| does_it(&patch));
    let text = Some(in_place(patch, steps, before, after))
        .filter(works)
        .or_else(|| Some(respelled()).filter(works));
    text.map(Some).ok_or_else(|| {
        let hint = hint!("its `chart` or `strip` in the manifest keeps it from reaching the files; record them with {}", Run::PatchNew);
        Error::invalid("the patch cannot be rewritten to make this change", hint)
    })
}

fn in_place(patch: &Patch, steps: &[Step], before: &Tree, after: &Tree) -> Vec<u8> {
    let mut todo: BTreeSet<TreePath> = tree::differing(before, after);
    let mut uses: HashMap<&TreePath, usize> = HashMap::new();
    steps
        .iter()
        .flat_map(|step| step.target.paths())
        .for_each(|path| *uses.entry(path).or_default() += 1);
    // New sections have LF line ends, and a file with both kinds would not survive git's conversions.
    let was_crlf = patch.sections.iter().any(|section| section.was_crlf);
    let prose = |text: &[u8]| {
        if was_crlf {
            text::to_lf(text)
        } else {
            text.to_vec()
        }
    };
    let (mut out, mut copied) = (Vec::new(), 0);
    for (section, step) in patch.sections.iter().zip(steps) {
        out.extend(prose(&patch.text[copied..section.span.start]));
        copied = section.span.end;
        let (style, target) = (style_of(section, step), &step.target);
        let (old, new) = (
            target
                .from
                .as_ref()
                .and_then(|from| before.get_key_value(from)),
            target.to.as_ref().and_then(|to| after.get_key_value(to)),
        );
        let whole = section.action != Action::Copy
            && target
                .paths()
                .all(|path| todo.contains(path) && uses[path] == 1)
            && target
                .paths()
                .all(|path| before.contains_key(path) == (target.from.as_ref() == Some(path)))
            && target
                .paths()
                .all(|path| after.contains_key(path) == (target.to.as_ref() == Some(path)));
        let is_right = || {
            apply::change(section, step.path(), old.map(|(_, file)| file)).is_ok_and(
                |(file, placements)| {
                    file.as_ref() == new.map(|(_, file)| file)
                        && placements
                            .iter()
                            .all(|placement| placement.offset == 0 && placement.fuzz == 0)
                },
            )
        };
        if whole && !was_crlf && !section.ragged && is_right() {
            out.extend(&patch.text[section.span.clone()]);
        } else if whole {
            out.extend(write::section(old, new, &style));
        } else {
            let paths = target.paths().filter(|path| todo.contains(*path));
            out.extend(paths.flat_map(|path| {
                write::diff_file(path, before.get(path), after.get(path), &style)
            }));
        }
        target.paths().for_each(|path| _ = todo.remove(path));
    }
    if let Some((section, step)) = patch.sections.iter().zip(steps).next() {
        let style = style_of(section, step);
        out.extend(
            todo.iter()
                .flat_map(|path| write::diff_file(path, before.get(path), after.get(path), &style)),
        );
    }
    // Context that a miscounted last hunk left behind would read as the end of the new one.
    let rest = text::lines(&patch.text[copied..]);
    out.extend(prose(
        &rest
            .into_iter()
            .skip_while(|line| line.starts_with(b" "))
            .collect::<Vec<_>>()
            .concat(),
    ));
    out
}

/// The prefixes that a section's paths have.
fn style_of(section: &Section, step: &Step) -> Style {
    let target = &step.target;
    let prefix = |name: &Option<String>| {
        let (name, base) = (name.as_deref()?, target.base.as_ref());
        let rest = strip::stripped(name, target.strip)?;
        let read = TreePath::parse(rest)
            .ok()
            .map(|rest| base.map_or(rest.clone(), |base| base.join(&rest)))?;
        target
            .paths()
            .any(|path| *path == read)
            .then(|| name[..name.len() - rest.len()].to_owned())
    };
    let other_side = |prefix: &Option<String>, from: &str, to: &str| {
        prefix.as_ref().map(|prefix| {
            prefix
                .strip_prefix(from)
                .map_or(prefix.clone(), |rest| format!("{to}{rest}"))
        })
    };
    let (old, new) = (prefix(&section.old_name), prefix(&section.new_name));
    Style {
        old_prefix: old
            .clone()
            .or(other_side(&new, "b/", "a/"))
            .unwrap_or_default(),
        new_prefix: new.or(other_side(&old, "a/", "b/")).unwrap_or_default(),
        base: target.base.clone(),
        plain: !section.is_git,
    }
}
