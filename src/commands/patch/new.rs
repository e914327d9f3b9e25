//! `patch new`: records hand edits as the last patch of the series.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Edited, Revision, revise};
use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::{Context, Diagnostics};
use crate::model::manifest::edit::{Editor, Item};
use crate::model::patch::{self, Style};
use crate::model::series::{self, FOLDER, SeriesEntry, SeriesPatch};

pub(crate) struct NewPatch<'a> {
    pub(crate) name: &'a str,
    pub(crate) message: Option<&'a str>,
    /// From the current folder. None means all.
    pub(crate) files: &'a [PathBuf],
    pub(crate) force: bool,
}

pub(crate) fn new_patch(
    cx: &Context,
    package: &Package,
    options: &NewPatch<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Edited> {
    let name = options.name;
    if name.starts_with(['.', '-'])
        || name.trim() != name
        || name.contains(|c: char| c.is_control() || "/\\*?[]{}:<>|\"".contains(c))
        || TreePath::parse(name).is_err()
    {
        return Err(Error::invalid(
            format!("`{name}` is not a plain file name"),
            "choose a name such as `fix-probes`; the patch goes into patches/",
        ));
    }
    revise(
        cx,
        package,
        diagnostics,
        |comparison, causes, diagnostics| {
            let named: Vec<_> = options
                .files
                .iter()
                .map(|file| (file, package.locate(file)))
                .collect();
            let is_named = |path: &TreePath| {
                named.is_empty()
                    || named.iter().any(|(_, place)| {
                        place
                            .as_ref()
                            .is_some_and(|place| path::is_within(path.as_str(), place))
                    })
            };
            let edits = comparison.edits(causes, is_named, options.force, diagnostics)?;
            let idle = named.iter().find(|(_, place)| {
                place.as_ref().is_none_or(|place| {
                    !edits
                        .iter()
                        .any(|path| path::is_within(path.as_str(), place))
                })
            });
            if edits.is_empty() || idle.is_some() {
                let place = idle
                    .map(|(file, _)| format!(" in `{}`", file.display()))
                    .unwrap_or_default();
                let hint = match causes
                    .keys()
                    .any(|path| is_named(path) && !edits.contains(path))
                {
                    true => {
                        hint!(
                            "what differs is only behind a change to the patches or the manifest; run {}",
                            Run::Update
                        )
                    }
                    false => {
                        "edit the vendored files first; files that git or the manifest ignores do not count".into()
                    }
                };
                return Err(Error::invalid(
                    format!("there is no hand edit to record{place}"),
                    hint,
                ));
            }
            append(
                comparison,
                comparison.inputs.editor(comparison.snapshot)?,
                name,
                options.message,
                &edits,
            )
        },
    )
}

/// The package with one more patch, which records the tracked files at `edits`.
pub(crate) fn append(
    comparison: &Comparison<'_>,
    mut editor: Editor<'_>,
    name: &str,
    message: Option<&str>,
    edits: &BTreeSet<TreePath>,
) -> Result<Revision> {
    let (inputs, tree) = (&comparison.inputs, comparison.with_edits(edits));
    let file = file_for(name, &inputs.series, &inputs.patch_files)?;
    let header = message
        .map(str::trim)
        .filter(|message| !message.is_empty())
        .map(|message| format!("{message}\n\n"))
        .unwrap_or_default();
    let bytes = [
        header.into_bytes(),
        patch::diff(comparison.expected(), &tree, &Style::git("", None))?,
    ]
    .concat();

    let mut files = inputs.patch_files.clone();
    files.insert(file.clone());
    let falls_in_place = series::order(&inputs.manifest, &files)?
        .last()
        .is_some_and(|last| last.file == file && last.chart.is_none() && last.strip.is_none());
    let parse = |strip: Option<usize>| {
        SeriesPatch::parse(
            SeriesEntry {
                file: file.clone(),
                chart: None,
                strip,
                rule: None,
            },
            bytes.clone(),
            comparison.snapshot.limits(),
        )
        .map_err(|error| {
            error
                .without_line()
                .with_hint("if the message holds lines of a diff, take them out")
        })
    };
    // A dest that repeats within a path can be misread, and then the manifest has to say how.
    let (member, dests) = (parse(None)?, inputs.manifest.dests());
    let is_clear = patch::apply(&member.patch, &member.scope(&dests), comparison.expected())
        .is_ok_and(|applied| applied.tree == tree);
    let member = if is_clear { member } else { parse(Some(1))? };
    let mut manifest = None;
    if !falls_in_place || !is_clear {
        for entry in inputs
            .series
            .iter()
            .map(|member| &member.entry)
            .filter(|_| inputs.manifest.patches.is_none())
        {
            editor.push(
                "patches",
                &Item::patch(entry.file.as_str(), entry.chart.as_deref(), None),
            )?;
        }
        editor.push(
            "patches",
            &Item::patch(file.as_str(), None, member.entry.strip),
        )?;
        manifest = Some(editor.finish()?);
    }
    Ok(Revision {
        series: inputs.series.iter().cloned().chain([member]).collect(),
        manifest,
        tree,
        write: BTreeSet::new(),
    })
}

/// The digits that lead a numbered name, and the mark after them.
fn numbering(name: &str) -> Option<(&str, char)> {
    let rest = name.trim_start_matches(|c: char| c.is_ascii_digit());
    let mark = rest
        .chars()
        .next()
        .filter(|mark| "-_.".contains(*mark) && rest.len() < name.len())?;
    Some((
        &name[..name.len() - rest.len()],
        if mark == '.' { '-' } else { mark },
    ))
}

fn file_for(name: &str, series: &[SeriesPatch], existing: &BTreeSet<TreePath>) -> Result<TreePath> {
    let name = if series::has_patch_extension(name) {
        name.to_owned()
    } else {
        format!("{name}.diff")
    };
    let numbered: Vec<_> = series
        .iter()
        .filter_map(|member| numbering(member.entry.file.name()))
        .collect();
    let next = numbered
        .iter()
        .filter_map(|(digits, _)| digits.parse::<u64>().ok()?.checked_add(1))
        .max();
    let file = match numbered.last().zip(next) {
        Some(((digits, mark), next))
            if numbering(&name).is_none() && numbered.len() * 2 > series.len() =>
        {
            format!("{next:0width$}{mark}{name}", width = digits.len())
        }
        _ => name.clone(),
    };
    let stem = |name: &str| {
        name.rsplit_once('.')
            .map_or(name, |(stem, _)| stem)
            .to_lowercase()
    };
    let unnumbered =
        |name: &str| stem(numbering(name).map_or(name, |(digits, _)| &name[digits.len() + 1..]));
    let is_taken = |other: &&TreePath| {
        path::parent(other.as_str()) == FOLDER
            && [stem(other.name()), unnumbered(other.name())]
                .iter()
                .any(|taken| *taken == stem(&name) || *taken == stem(&file))
    };
    if let Some(taken) = existing.iter().find(is_taken) {
        let hint = hint!(
            "choose another name, or fold the edits into it with {}",
            Run::PatchRefresh.arg(taken.name())
        );
        return Err(Error::invalid("a patch of that name exists", hint).at(taken));
    }
    TreePath::parse(&path::join(FOLDER, &file))
        .map_err(|why| Error::invalid(why, "choose another name"))
}
