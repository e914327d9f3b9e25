//! Works out which vendored files a patch's paths mean.
//!
//! A [`Reading`] strips some leading parts and starts at the package or at a dest. The reading that
//! strips least and fits the whole patch wins; failing that, each file is read by itself. Only
//! paths decide, never content, so the answer is the same offline.
//!
//! Each kind of rule has one place:
//!
//! - which readings the manifest allows: [`scope`]
//! - what a reading makes of a section, and when it does not fit: [`reading`]
//! - what speaks for a reading of one file alone: [`evidence`]
//! - how one is chosen from those that fit: [`least_stripping`] and [`refuse_tie`]
//! - when the one that was chosen cannot be trusted: [`doubt`], from each file's [`spelling`], and
//!   [`elsewhere`]
//! - what a patch that does not apply may mean: [`guess`]

pub(super) mod doubt;
mod elsewhere;
mod evidence;
mod guess;
mod reading;
mod scope;
mod spelling;

use std::fmt;

pub(crate) use self::elsewhere::Elsewhere;
use self::evidence::Evidence;
pub(crate) use self::guess::guess_files;
use self::reading::ExistingFiles;
pub(super) use self::reading::{Reading, SectionPaths};
pub(crate) use self::scope::{Dest, Scope};
use super::section::Section;
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::path::TreePath;
use crate::base::tree::Tree;
use crate::base::wording;

/// How many dests or files a message names.
const MAX_LISTED: usize = 4;

/// A section, with the files that it means.
pub(super) struct Resolved<'a> {
    pub(super) section: &'a Section,
    pub(super) paths: SectionPaths,
    reason: ReadingReason,
}

/// Why a reading was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ReadingReason {
    /// The manifest gives the patch a `strip`.
    Manifest,
    /// It strips least of those that fit the whole patch.
    WholePatch,
    /// The file was read by itself.
    Alone(Evidence),
}

impl fmt::Display for ReadingReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ReadingReason::Manifest => f.write_str("the manifest says so"),
            ReadingReason::WholePatch => {
                f.write_str("it is the least stripping that fits the whole patch")
            }
            ReadingReason::Alone(evidence) => write!(f, "read alone, {evidence}"),
        }
    }
}

/// Finds the files in `tree` that each of a patch's `sections` means.
pub(super) fn resolve<'a>(
    sections: &'a [Section],
    scope: &Scope<'_>,
    tree: &Tree,
) -> Result<Vec<Resolved<'a>>> {
    let together = least_stripping(scope, &sections[0], |reading| {
        fit_whole_patch(reading, sections, scope, tree)
    })?;
    if let Some(resolved) = together {
        return Ok(resolved);
    }
    let mut files = ExistingFiles::new(tree);
    let mut all = Vec::new();
    for section in sections {
        let resolved = read_alone(section, scope, &files)?;
        files.record(section, &resolved.paths);
        all.push(resolved);
    }
    Ok(all)
}

/// What `reading` makes of `sections`, if it fits them all and finds a file of `tree`. New files
/// alone fit almost any reading, so they do not decide.
fn fit_whole_patch<'a>(
    reading: &Reading,
    sections: &'a [Section],
    scope: &Scope<'_>,
    tree: &Tree,
) -> Option<Vec<Resolved<'a>>> {
    let mut files = ExistingFiles::new(tree);
    let mut all = Vec::new();
    let mut finds_a_file = false;
    for section in sections {
        let paths = reading.fit(section, scope, &files)?;
        files.record(section, &paths);
        finds_a_file |= paths
            .from
            .as_ref()
            .is_some_and(|from| tree.contains_key(from));
        all.push(Resolved {
            section,
            paths,
            reason: match scope.strip {
                Some(_) => ReadingReason::Manifest,
                None => ReadingReason::WholePatch,
            },
        });
    }
    finds_a_file.then_some(all)
}

/// Reads one section by itself, on the strongest grounds that any reading has.
fn read_alone<'a>(
    section: &'a Section,
    scope: &Scope<'_>,
    files: &ExistingFiles<'_>,
) -> Result<Resolved<'a>> {
    let reasons = match scope.strip {
        Some(_) => vec![ReadingReason::Manifest],
        None => Evidence::STRONGEST_FIRST.map(ReadingReason::Alone).to_vec(),
    };
    for reason in reasons {
        let chosen = least_stripping(scope, section, |reading| {
            let paths = reading.fit(section, scope, files)?;
            if let ReadingReason::Alone(evidence) = reason
                && !evidence.holds(section, &paths, scope, files)
            {
                return None;
            }
            Some(vec![Resolved {
                section,
                paths,
                reason,
            }])
        })?;
        if let Some(resolved) = chosen.and_then(|mut only| only.pop()) {
            return Ok(resolved);
        }
    }
    Err(no_reading(section, scope))
}

/// What `fit` makes of the reading that strips least among those that it accepts. `first` is the
/// first of the sections that it reads.
fn least_stripping<'a>(
    scope: &Scope<'_>,
    first: &Section,
    fit: impl Fn(&Reading) -> Option<Vec<Resolved<'a>>>,
) -> Result<Option<Vec<Resolved<'a>>>> {
    for strip in scope.strip_levels(first) {
        let mut fits: Vec<Vec<Resolved<'a>>> = scope
            .starts()
            .into_iter()
            .filter_map(|start| fit(&Reading { strip, start }))
            .collect();
        if fits.iter().any(|fit| names_its_chart(fit, scope)) {
            fits.retain(|fit| names_its_chart(fit, scope));
        }
        let mut fits = fits.into_iter();
        let Some(chosen) = fits.next() else {
            continue;
        };
        for rival in fits {
            refuse_tie(&chosen, &rival).map_err(|error| error.on_line(first.line))?;
        }
        return Ok(Some(chosen));
    }
    Ok(None)
}

/// Whether what is stripped from each name ends in the name of the chart at which the rest starts.
fn names_its_chart(fit: &[Resolved<'_>], scope: &Scope<'_>) -> bool {
    fit.iter().all(|Resolved { section, paths, .. }| {
        let name = section.names().last().unwrap_or_default();
        let prefix = spelling::parts(paths.reading.prefix(name).unwrap_or_default());
        match (prefix.last(), &paths.reading.start) {
            // One letter is how git marks a side.
            (Some(last), Some(dest)) => last.len() > 1 && scope.is_name_of_dest(last, dest),
            _ => false,
        }
    })
}

/// Fails if two readings that are as good as each other lead to different files.
fn refuse_tie(chosen: &[Resolved<'_>], rival: &[Resolved<'_>]) -> Result<()> {
    let chosen = chosen.iter().flat_map(|resolved| resolved.paths.iter());
    let rival = rival.iter().flat_map(|resolved| resolved.paths.iter());
    match chosen.zip(rival).find(|(one, other)| one != other) {
        None => Ok(()),
        Some((one, other)) => Err(Error::invalid(
            format!("the paths could mean `{one}` or `{other}`"),
            "say which in the manifest's `patches` list: `{file: …, chart: NAME}`, or \
             `{file: …, strip: N}` as in `patch -pN`; or start the patch's paths with the dest",
        )),
    }
}

fn no_reading(section: &Section, scope: &Scope<'_>) -> Error {
    let dests = wording::list_some(scope.allowed_dests().map(|dest| &dest.path), MAX_LISTED);
    let rule = format!("a patch may change files only inside a dest ({dests})");
    if let Some(why) = section
        .names()
        .find_map(|name| scope.check_name(name).err())
    {
        let hint = format!("{rule}; correct the path, or set `strip`");
        return Error::invalid(why, hint).on_line(section.line);
    }
    let name = section.names().next().unwrap_or_default();
    let message = format!("`{name}` matches no vendored file");
    let hint = format!(
        "{rule}; check the path, `strip`, `only` and `remove`, or take this file's diff out of \
         the patch"
    );
    Error::new(Code::PatchFailed, message, hint).on_line(section.line)
}

/// Says, for the log, which readings were chosen and why. If they differ, it names their files.
pub(super) fn describe(sections: &[Resolved<'_>]) -> String {
    let mut choices: Vec<(String, Vec<&TreePath>)> = Vec::new();
    for Resolved { paths, reason, .. } in sections {
        let choice = format!("{}: {reason}", paths.reading);
        match choices.iter_mut().find(|(known, _)| *known == choice) {
            Some((_, files)) => files.push(paths.last()),
            None => choices.push((choice, vec![paths.last()])),
        }
    }
    if let [(choice, _)] = choices.as_slice() {
        return choice.clone();
    }
    let parts: Vec<String> = choices
        .iter()
        .map(|(choice, files)| format!("{choice} ({})", wording::list_some(files, MAX_LISTED)))
        .collect();
    parts.join("; ")
}

/// `name` without its first `count` parts, as `patch -p` counts them.
fn stripped(name: &str, count: usize) -> Option<&str> {
    let mut rest = name;
    for _ in 0..count {
        let (_, after) = rest.split_once('/')?;
        rest = after.trim_start_matches('/');
    }
    Some(rest)
}
