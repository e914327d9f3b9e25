//! The `untrackable` findings: files that git would ignore or alter, so that a fresh clone would
//! not have them as they are meant to be.

use std::collections::{BTreeSet, HashSet};

use super::{Snapshot, git_rules};
use crate::base::error::Result;
use crate::base::file::{Entry, File};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Hint, Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::text;
use crate::base::tree::{Files, Tree};
use crate::effects::git::{Conversion, Rewriter};
use crate::effects::workspace::Package;
use crate::model::series::SeriesPatch;

/// A plain `git add` passes over a file that has not been written since it was staged.
const STAGE_AGAIN: &str = "then stage the file again with `git add --renormalize`";

/// The expected tree and the vendored tree, with what git's rules did to the second.
pub(super) struct ComparedTrees<'a> {
    pub(super) expected: &'a Tree,
    pub(super) vendored: &'a Tree,
    /// Vendored files that git ignores and does not track.
    pub(super) ignored: &'a BTreeSet<TreePath>,
    /// Vendored files whose CRLF `git add` would turn into LF.
    pub(super) converted: &'a Files,
}

/// Findings for the files of the expected tree.
pub(super) fn expected_files(
    snapshot: &Snapshot,
    trees: &ComparedTrees<'_>,
) -> Result<Vec<Finding>> {
    let mut findings = ignored_expected_files(snapshot, trees)?;
    findings.extend(files_losing_crlf(snapshot, trees)?);
    findings.extend(rewritten_files(snapshot, trees)?);
    Ok(findings)
}

/// Findings for the patches in `series`, and for `others` such as the manifest and the lock.
pub(super) fn inputs(
    snapshot: &Snapshot,
    others: &[TreePath],
    series: &[SeriesPatch],
) -> Result<Vec<Finding>> {
    if !snapshot.is_working_tree() {
        return Ok(Vec::new());
    }
    let mut own_patches = Vec::new();
    for patch in series {
        own_patches.extend(patch.file().in_package().map(|path| (path, patch)));
    }
    let patch_files = own_patches.iter().map(|(path, _)| path);
    let ignored = snapshot.ignored(others.iter().chain(patch_files))?;
    let mut findings = ignored_findings(snapshot, &ignored)?;

    let needing_crlf = own_patches
        .iter()
        .filter(|(_, patch)| patch.patch.needs_its_crlf())
        .map(|(path, patch)| (path, patch.bytes.as_slice()));
    for path in git_rules::losing_crlf(snapshot, needing_crlf)? {
        findings.push(altered_finding(snapshot, path, Alteration::PatchLineEnds));
    }
    Ok(findings)
}

fn ignored_expected_files(snapshot: &Snapshot, trees: &ComparedTrees<'_>) -> Result<Vec<Finding>> {
    let absent = trees
        .expected
        .keys()
        .filter(|path| !trees.vendored.contains_key(*path));
    let ignored_and_absent = snapshot.ignored(absent)?;
    let ignored_and_present = trees
        .ignored
        .iter()
        .filter(|path| trees.expected.contains_key(*path));
    let ignored = ignored_and_absent.iter().chain(ignored_and_present);
    ignored_findings(snapshot, ignored)
}

fn files_losing_crlf(snapshot: &Snapshot, trees: &ComparedTrees<'_>) -> Result<Vec<Finding>> {
    let mut at_risk = Files::new();
    for (path, expected) in trees.expected {
        if let Some(file) = content_at_risk(trees, path, expected) {
            at_risk.insert(path.clone(), file);
        }
    }
    let contents = at_risk.iter().map(|(path, file)| (path, file.bytes()));
    let mut findings = Vec::new();
    for path in git_rules::losing_crlf(snapshot, contents)? {
        // A file that differs in more than its line ends is reported as drift.
        let is_only_fault = match trees.vendored.get(path) {
            Some(vendored) => is_same_but_for_line_ends(vendored, &at_risk[path]),
            None => true,
        };
        if is_only_fault {
            findings.push(altered_finding(snapshot, path, Alteration::LineEnds));
        }
    }
    Ok(findings)
}

/// The content that `path` should have, unless git is seen to keep it or it cannot be known.
fn content_at_risk(trees: &ComparedTrees<'_>, path: &TreePath, expected: &Entry) -> Option<File> {
    let Some(vendored) = trees.vendored.get(path) else {
        return expected.known().cloned();
    };
    let Some(expected_file) = expected.known() else {
        // Offline, the index's copy of a converted file may be all that there is of it.
        return restore_crlf(vendored.known()?, expected);
    };
    let is_kept = vendored.same_content(expected) && !trees.converted.contains_key(path);
    if is_kept {
        return None;
    }
    Some(expected_file.clone())
}

/// `converted` with CRLF line ends, if that gives the content of `expected`.
fn restore_crlf(converted: &File, expected: &Entry) -> Option<File> {
    let guess = File::plain(String::from_utf8_lossy(converted.bytes()).replace('\n', "\r\n"));
    if expected.digest() != Some(guess.digest()) {
        return None;
    }
    Some(guess)
}

fn is_same_but_for_line_ends(vendored: &Entry, expected: &File) -> bool {
    vendored
        .known()
        .is_some_and(|file| text::to_lf(file.bytes()) == text::to_lf(expected.bytes()))
}

fn rewritten_files(snapshot: &Snapshot, trees: &ComparedTrees<'_>) -> Result<Vec<Finding>> {
    let mut differing = Vec::new();
    for (path, expected) in trees.expected {
        if let Some(vendored) = trees.vendored.get(path)
            && !vendored.same_content(expected)
        {
            differing.push(path);
        }
    }
    let mut findings = Vec::new();
    for (path, conversion) in git_rules::conversions(snapshot, differing)? {
        let Conversion::Rewritten(rewriter) = conversion else {
            continue;
        };
        // A filter gives the working tree its true content back, so only the index's copy is in
        // doubt, and not even that with LFS. `ident` changes the file on checkout.
        let is_git_to_blame = (!snapshot.is_working_tree() && rewriter != Rewriter::Lfs)
            || (rewriter == Rewriter::Ident && has_expanded_ident(&trees.vendored[path]));
        if is_git_to_blame {
            let alteration = Alteration::Rewritten(rewriter);
            findings.push(altered_finding(snapshot, path, alteration));
        }
    }
    Ok(findings)
}

fn has_expanded_ident(entry: &Entry) -> bool {
    entry
        .known()
        .is_some_and(|file| memchr::memmem::find(file.bytes(), b"$Id:").is_some())
}

/// What git would do to a file.
#[derive(Clone, Copy)]
enum Alteration {
    LineEnds,
    PatchLineEnds,
    Rewritten(Rewriter),
}

impl Alteration {
    fn message(self) -> String {
        match self {
            Alteration::LineEnds => "git would turn this file's CRLF line ends into LF".into(),
            Alteration::PatchLineEnds => {
                "git would drop the CRs that this patch's lines need".into()
            }
            Alteration::Rewritten(rewriter) => format!(
                "git would rewrite this file, by its `{}` attribute",
                rewriter.attribute()
            ),
        }
    }

    /// The attribute that has to be unset to prevent it.
    fn attribute(self) -> &'static str {
        match self {
            Alteration::LineEnds | Alteration::PatchLineEnds => "text",
            Alteration::Rewritten(rewriter) => rewriter.attribute(),
        }
    }
}

fn altered_finding(snapshot: &Snapshot, path: &TreePath, alteration: Alteration) -> Finding {
    let package = &snapshot.package;
    let pattern = root_pattern(&package.rooted(path.as_str()));
    let line = format!("`{pattern} -{}`", alteration.attribute());
    let hint = match nearest_rule_file(package, path, ".gitattributes") {
        None => hint!(
            "add the line {} to the repository's .gitattributes, {}",
            line,
            STAGE_AGAIN
        ),
        Some(nearer) => hint!(
            "{} outranks the repository's .gitattributes; if it is upstream's, list it under \
             `remove` and run {}; or, for this clone, add the line {} to .git/info/attributes, {}",
            nearer,
            Run::Update,
            line,
            STAGE_AGAIN
        ),
    };
    Finding::new(Code::Untrackable, alteration.message())
        .at(path)
        .with_hint(hint)
}

/// A finding for each of `paths`, which git is known to ignore.
fn ignored_findings<'p>(
    snapshot: &Snapshot,
    paths: impl IntoIterator<Item = &'p TreePath>,
) -> Result<Vec<Finding>> {
    let paths: Vec<&TreePath> = paths.into_iter().collect();
    let package = &snapshot.package;
    let ignored_folders = ignored_folders(package, &paths)?;
    let mut findings = Vec::new();
    for path in paths {
        let message = "git ignores this file, so a fresh clone would lack it";
        let finding = Finding::new(Code::Untrackable, message)
            .at(path)
            .with_hint(unignore_hint(snapshot, path, &ignored_folders));
        findings.push(finding);
    }
    Ok(findings)
}

/// The rooted paths of the ignored folders on the way to any of `paths`, above the package too.
fn ignored_folders(package: &Package, paths: &[&TreePath]) -> Result<HashSet<String>> {
    let Some(repo) = package.repo() else {
        return Ok(HashSet::new());
    };
    let rooted = git_rules::rooted_paths(package, paths);
    let folders: BTreeSet<&str> = rooted.iter().flat_map(|file| path::folders(file)).collect();
    let mut questions = Vec::new();
    for folder in folders {
        // Only a slash tells git that something which is not there is a folder.
        let is_there = repo.root().join(folder).is_dir();
        let slash = if is_there { "" } else { "/" };
        questions.push(format!("{folder}{slash}"));
    }
    let ignored = repo.ignored(&git_rules::as_strs(&questions))?;
    Ok(ignored
        .iter()
        .map(|folder| folder.trim_end_matches('/').to_owned())
        .collect())
}

/// How to make git track `path`, and no other file.
fn unignore_hint(snapshot: &Snapshot, path: &TreePath, ignored_folders: &HashSet<String>) -> Hint {
    let package = &snapshot.package;
    let lines = unignore_lines(&package.rooted(path.as_str()), ignored_folders);
    let git_add = Run::Git.arg("add").arg("-f").path(path);
    let is_absent = matches!(snapshot.kind(path.as_str()), Ok(None));
    let commands = if is_absent {
        hint!("{} and {}", Run::Update, git_add)
    } else {
        Hint::from(git_add)
    };
    // A nearer .gitignore outranks the root's, and may be the chart's own.
    if nearest_rule_file(package, path, ".gitignore").is_some() {
        hint!(
            "run {}; adding {} to the end of the repository's .gitignore does it too, unless the \
             rule is in a nearer one",
            commands,
            lines
        )
    } else {
        hint!(
            "add {} to the end of the repository's .gitignore, or run {}",
            lines,
            commands
        )
    }
}

/// A `!` line cannot reach into an ignored folder, and what lies in one may have a rule of its own.
/// So each of them on the way gets a line, and then the file.
fn unignore_lines(rooted: &str, ignored_folders: &HashSet<String>) -> String {
    let file_line = format!("`!{}`", root_pattern(rooted));
    let folder_lines: Vec<String> = path::folders(rooted)
        .filter(|folder| ignored_folders.contains(*folder))
        .map(|folder| format!("`!{}/`", root_pattern(folder)))
        .collect();
    if folder_lines.is_empty() {
        return format!("the line {file_line}");
    }
    format!("the lines {} and {file_line}", folder_lines.join(", "))
}

/// The rooted path of the innermost file called `name` between the root and `path`.
fn nearest_rule_file(package: &Package, path: &TreePath, name: &str) -> Option<String> {
    let root = &package.workspace.root;
    let rooted = package.rooted(path.as_str());
    let mut files = path::folders(&rooted).map(|folder| path::join(folder, name));
    files.rfind(|file| root.join(file).exists())
}

/// A rooted path as a pattern for the root's `.gitignore` or `.gitattributes`.
fn root_pattern(rooted: &str) -> String {
    let mut pattern = String::from("/");
    for character in rooted.chars() {
        match character {
            ' ' => pattern.push_str("[[:space:]]"),
            '*' | '?' | '[' | '\\' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    pattern
}
