//! Gives each hand edit to the patch that wrote the lines that it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use crate::base::file::{Entry, File, Mode};
use crate::base::line_diff::{self, Edit};
use crate::base::path::TreePath;
use crate::base::text;
use crate::base::tree::{self, Tree};
use crate::model::series::build::Build;

/// The index of the patch that something belongs to. `None` if it belongs to no patch.
type Owner = Option<usize>;

/// How many lines around an edit count as near it.
const NEARBY_LINES: usize = 3;

/// The hand edits of some files, each with the patch that it belongs to.
pub(crate) struct Blamed<'a> {
    expected: &'a Tree,
    files: BTreeMap<&'a TreePath, BlamedFile<'a>>,
}

enum BlamedFile<'a> {
    /// The file was added or deleted, or is not text, so the edit cannot be divided.
    Whole {
        edited: Option<&'a Entry>,
        owner: Owner,
    },
    Text(BlamedText<'a>),
}

struct BlamedText<'a> {
    expected: &'a File,
    edited: &'a File,
    edits: Vec<BlamedEdit>,
    mode_owner: Owner,
}

struct BlamedEdit {
    edit: Edit,
    owner: Owner,
    nearby_owners: BTreeSet<usize>,
}

/// One edit, for a caller that knows more about where it belongs.
pub(crate) struct BlamedChange<'a> {
    pub(crate) path: &'a TreePath,
    pub(crate) removed: &'a [&'a [u8]],
    pub(crate) added: &'a [&'a [u8]],
    pub(crate) owner: Owner,
    /// The patches that wrote its lines, or those that a hunk would have as their context.
    pub(crate) nearby_owners: BTreeSet<usize>,
}

/// Gives each edit between the expected tree and `vendored`, at `paths`, to the patch that wrote
/// those lines. An edit to a text whose content is not known goes to no patch.
pub(crate) fn blame<'a>(
    build: &'a Build,
    vendored: &'a Tree,
    paths: &'a BTreeSet<TreePath>,
) -> Blamed<'a> {
    let mut files = BTreeMap::new();
    for path in paths {
        if let Some(file) = blame_file(build, path, vendored.get(path)) {
            files.insert(path, file);
        }
    }
    Blamed {
        expected: build.tree(),
        files,
    }
}

impl Blamed<'_> {
    /// Whether any edit belongs to a patch.
    pub(crate) fn has_owned_edit(&self) -> bool {
        self.up_to(usize::MAX) != *self.expected
    }

    /// Gives each edit to the patch that `choose` names for it.
    pub(crate) fn reassign(&mut self, choose: impl Fn(&BlamedChange<'_>) -> Owner) {
        for (&path, file) in &mut self.files {
            match file {
                BlamedFile::Whole { edited, owner } => {
                    *owner = choose(&BlamedChange {
                        path,
                        removed: &lines_of(self.expected.get(path)),
                        added: &lines_of(*edited),
                        owner: *owner,
                        nearby_owners: owner.iter().copied().collect(),
                    });
                }
                BlamedFile::Text(text) => text.reassign(path, &choose),
            }
        }
    }

    /// Gives the edits at `path` that belong to a patch before number `index` to that one.
    pub(crate) fn move_up_to(&mut self, path: &TreePath, index: usize) {
        let mut owners = Vec::new();
        match self.files.get_mut(path) {
            Some(BlamedFile::Whole { owner, .. }) => owners.push(owner),
            Some(BlamedFile::Text(text)) => {
                owners.extend(text.edits.iter_mut().map(|edit| &mut edit.owner));
                owners.push(&mut text.mode_owner);
            }
            None => {}
        }
        for owner in owners.into_iter().flatten() {
            *owner = index.max(*owner);
        }
    }

    /// The expected tree with the edits that belong to patch number `index` or an earlier one.
    pub(crate) fn up_to(&self, index: usize) -> Tree {
        let mut tree = self.expected.clone();
        for (&path, file) in &self.files {
            match file {
                BlamedFile::Whole { edited, owner } => {
                    if is_up_to(*owner, index) {
                        tree::set(&mut tree, path, edited.cloned());
                    }
                }
                BlamedFile::Text(text) => {
                    tree.insert(path.clone(), text.up_to(index));
                }
            }
        }
        tree
    }
}

fn lines_of(entry: Option<&Entry>) -> Vec<&[u8]> {
    let file = entry.and_then(Entry::known);
    file.map_or(Vec::new(), |file| text::lines(file.bytes()))
}

impl BlamedText<'_> {
    fn reassign(&mut self, path: &TreePath, choose: impl Fn(&BlamedChange<'_>) -> Owner) {
        let expected_lines = text::lines(self.expected.bytes());
        let edited_lines = text::lines(self.edited.bytes());
        for blamed in &mut self.edits {
            blamed.owner = choose(&BlamedChange {
                path,
                removed: &expected_lines[blamed.edit.old.clone()],
                added: &edited_lines[blamed.edit.new.clone()],
                owner: blamed.owner,
                nearby_owners: blamed.nearby_owners.clone(),
            });
        }
    }

    fn up_to(&self, index: usize) -> Entry {
        let expected_lines = text::lines(self.expected.bytes());
        let edited_lines = text::lines(self.edited.bytes());
        let mut lines: Vec<&[u8]> = Vec::new();
        let mut copied = 0;
        for BlamedEdit { edit, owner, .. } in &self.edits {
            if is_up_to(*owner, index) {
                lines.extend(&expected_lines[copied..edit.old.start]);
                lines.extend(&edited_lines[edit.new.clone()]);
                copied = edit.old.end;
            }
        }
        lines.extend(&expected_lines[copied..]);
        let mode = if is_up_to(self.mode_owner, index) {
            self.edited.mode
        } else {
            self.expected.mode
        };
        Entry::new(lines.concat(), mode)
    }
}

fn is_up_to(owner: Owner, index: usize) -> bool {
    owner.is_some_and(|owner| owner <= index)
}

/// `None` if the file's lines would have to be compared, and are not known.
fn blame_file<'a>(
    build: &'a Build,
    path: &TreePath,
    edited: Option<&'a Entry>,
) -> Option<BlamedFile<'a>> {
    let history = FileHistory {
        build,
        path,
        patches: build.touching(path),
    };
    let Some((old, new)) = build.tree().get(path).zip(edited) else {
        let owner = history.last_to_change_mode();
        return Some(BlamedFile::Whole { edited, owner });
    };
    if is_link_or_binary(old) || is_link_or_binary(new) {
        let owner = history.patches.last().copied();
        return Some(BlamedFile::Whole { edited, owner });
    }
    let text = blame_text(&history, old.known()?, new.known()?);
    Some(BlamedFile::Text(text))
}

fn is_link_or_binary(entry: &Entry) -> bool {
    entry.mode() == Mode::Symlink || entry.known().is_some_and(File::is_binary)
}

fn blame_text<'a>(
    history: &FileHistory<'_>,
    expected: &'a File,
    edited: &'a File,
) -> BlamedText<'a> {
    let mode_owner = history.last_to_change_mode();
    let line_owners = history.line_owners();
    let expected_lines = text::lines(expected.bytes());
    let edited_lines = text::lines(edited.bytes());
    let mut edits = Vec::new();
    for edit in line_diff::between(&expected_lines, &edited_lines) {
        let mut owner = line_owners.owner_of(&edit);
        if expected_lines.is_empty() {
            // With no lines to go by, the edit belongs to the patch that made the file.
            owner = owner.or(mode_owner);
        }
        edits.push(BlamedEdit {
            nearby_owners: line_owners.near(&edit),
            edit,
            owner,
        });
    }
    BlamedText {
        expected,
        edited,
        edits,
        mode_owner,
    }
}

/// What the series did to one file.
struct FileHistory<'a> {
    build: &'a Build,
    path: &'a TreePath,
    /// The indexes of the patches that touch it.
    patches: Vec<usize>,
}

impl FileHistory<'_> {
    /// Making or deleting the file counts as changing its mode.
    fn last_to_change_mode(&self) -> Owner {
        self.patches.iter().copied().rfind(|&index| {
            self.mode_in(self.build.before(index)) != self.mode_in(self.build.after(index))
        })
    }

    fn mode_in(&self, tree: &Tree) -> Option<Mode> {
        tree.get(self.path).map(Entry::mode)
    }

    /// Who wrote each part of the expected file, whose content must be known.
    fn line_owners(&self) -> LineOwners {
        let mut owners = match self.lines_in(&self.build.base) {
            Some(lines) => LineOwners::all(None, lines.len()),
            // The first patch that gives known content replaces this.
            None => LineOwners::all(None, 0),
        };
        for &index in &self.patches {
            let Some(after) = self.lines_in(self.build.after(index)) else {
                continue;
            };
            owners = match self.lines_in(self.build.before(index)) {
                Some(before) => owners.edited_by(index, &line_diff::between(&before, &after)),
                // A patch that needed nothing of the old content wrote all of the new.
                None => LineOwners::all(Some(index), after.len()),
            };
        }
        owners
    }

    /// A file that is absent has no lines. `None` if its content is not known.
    fn lines_in<'t>(&self, tree: &'t Tree) -> Option<Vec<&'t [u8]>> {
        match tree.get(self.path) {
            Some(entry) => Some(text::lines(entry.known()?.bytes())),
            None => Some(Vec::new()),
        }
    }
}

/// The owner of each line of a file, and of each gap before, between and after the lines. A gap
/// belongs to the patch that deleted or wrote lines there.
///
/// Gaps and lines alternate, with a gap first and last.
struct LineOwners(Vec<Owner>);

/// The position in `LineOwners` of the gap before the line with this index.
fn gap_before(line: usize) -> usize {
    line * 2
}

/// How many positions in `LineOwners` some lines take, with the gaps on both sides.
fn positions_for(line_count: usize) -> usize {
    gap_before(line_count) + 1
}

impl LineOwners {
    fn all(owner: Owner, line_count: usize) -> LineOwners {
        LineOwners(vec![owner; positions_for(line_count)])
    }

    /// The owners once patch number `patch` has made `edits`.
    fn edited_by(&self, patch: usize, edits: &[Edit]) -> LineOwners {
        let mut owners = Vec::new();
        let mut copied = 0;
        for edit in edits {
            owners.extend(&self.0[copied..gap_before(edit.old.start)]);
            owners.extend(iter::repeat_n(Some(patch), positions_for(edit.new.len())));
            copied = gap_before(edit.old.end) + 1;
        }
        owners.extend(&self.0[copied..]);
        LineOwners(owners)
    }

    fn near(&self, edit: &Edit) -> BTreeSet<usize> {
        let first = gap_before(edit.old.start.saturating_sub(NEARBY_LINES));
        let last = gap_before(edit.old.end + NEARBY_LINES).min(self.0.len() - 1);
        self.0[first..=last].iter().flatten().copied().collect()
    }

    /// An insertion belongs with the lines around it; any other edit, with the lines that it
    /// replaces. Of several patches, the last one gets it.
    fn owner_of(&self, edit: &Edit) -> Owner {
        let first_gap = gap_before(edit.old.start);
        let last_gap = gap_before(edit.old.end);
        let positions = if edit.old.is_empty() {
            let line_above = first_gap.saturating_sub(1);
            let line_below = (last_gap + 1).min(self.0.len() - 1);
            line_above..=line_below
        } else {
            first_gap + 1..=last_gap - 1
        };
        self.0[positions].iter().flatten().copied().max()
    }
}
