//! Chooses the file for a new patch.

use crate::base::error::{Error, Result};
use crate::base::hint::{Hint, Run, hint};
use crate::base::input_path::InputPath;
use crate::base::path::{self, TreePath};
use crate::engine::inputs::Inputs;
use crate::model::manifest::PATCHES;
use crate::model::series::{self, SERIES_FILE, SeriesFile, SeriesPatch};

/// These mean something in a path or a glob, or some file system refuses them.
const SPECIAL_CHARACTERS: &str = "/\\*?[]{}:<>|\"";

/// Fails unless `name` can be a file's name as it is.
pub(super) fn require_plain(name: &str) -> Result<()> {
    let has_special = name.contains(|c: char| c.is_control() || SPECIAL_CHARACTERS.contains(c));
    let has_odd_end = name.starts_with(['.', '-']) || name.trim() != name;
    if has_special || has_odd_end || TreePath::parse(name).is_err() {
        return Err(Error::invalid(
            format!("`{name}` is not a plain file name"),
            "choose a name such as `fix-probes`; the patch goes into patches/",
        ));
    }
    Ok(())
}

/// The path for a new patch called `name`. It gets an extension if it has none, and the next
/// number if most of the series is numbered.
pub(super) fn choose(name: &str, inputs: &Inputs) -> Result<InputPath> {
    let mut name = name.to_owned();
    if !series::has_patch_extension(&name) {
        name.push_str(".diff");
    }
    let mut file_name = name.clone();
    if NumberedName::parse(&name).is_none()
        && let Some(prefix) = next_prefix(&inputs.series)
    {
        file_name.insert_str(0, &prefix);
    }
    if inputs.series_file.is_some() && !SeriesFile::can_name(&file_name) {
        let message = format!("{SERIES_FILE} has no way to name `{file_name}`");
        let hint = "choose a name that has no space and does not start with `#`";
        return Err(Error::invalid(message, hint));
    }
    for existing in &inputs.patch_files {
        if goes_by(existing, &name) || goes_by(existing, &file_name) {
            let hint = taken_name_hint(existing, &inputs.series);
            return Err(Error::invalid("a patch of that name exists", hint).at(existing));
        }
    }
    TreePath::parse(&path::join(PATCHES, &file_name))
        .map(InputPath::from)
        .map_err(|why| Error::invalid(why, "choose another name"))
}

/// Only a patch of the series can be refreshed.
fn taken_name_hint(existing: &InputPath, series: &[SeriesPatch]) -> Hint {
    if !series.iter().any(|patch| patch.file() == existing) {
        return "choose another name, or delete that file, which is not in the series".into();
    }
    hint!(
        "choose another name, or fold the edits into it with {}",
        Run::PatchRefresh.arg(existing.name()),
    )
}

/// A file name such as `03-fix-probes.diff`.
struct NumberedName<'a> {
    digits: &'a str,
    separator: char,
    rest: &'a str,
}

impl NumberedName<'_> {
    fn parse(name: &str) -> Option<NumberedName<'_>> {
        let digit_count = name.bytes().take_while(u8::is_ascii_digit).count();
        if digit_count == 0 {
            return None;
        }
        let (digits, after_digits) = name.split_at(digit_count);
        let rest = after_digits.strip_prefix(['-', '_', '.'])?;
        // A dot may only be the start of the extension, so it is not copied to other names.
        let separator = if after_digits.starts_with('_') {
            '_'
        } else {
            '-'
        };
        Some(NumberedName {
            digits,
            separator,
            rest,
        })
    }

    fn next_number(&self) -> Option<u64> {
        self.digits.parse::<u64>().ok()?.checked_add(1)
    }
}

/// The next number and a separator, written as in the last numbered patch. `None` unless most of
/// `series` is numbered.
fn next_prefix(series: &[SeriesPatch]) -> Option<String> {
    let numbered: Vec<NumberedName<'_>> = series
        .iter()
        .filter_map(|patch| NumberedName::parse(patch.file().name()))
        .collect();
    if numbered.len() * 2 <= series.len() {
        return None;
    }
    let next = numbered
        .iter()
        .filter_map(NumberedName::next_number)
        .max()?;
    let last = numbered.last()?;
    let width = last.digits.len();
    Some(format!("{next:0width$}{}", last.separator))
}

/// Whether `existing` is a patch in `patches/` that is called `name`, with or without its number.
fn goes_by(existing: &InputPath, name: &str) -> bool {
    if path::parent(existing.as_str()) != PATCHES || existing.as_str() == SERIES_FILE {
        return false;
    }
    if is_same_stem(existing.name(), name) {
        return true;
    }
    NumberedName::parse(existing.name()).is_some_and(|numbered| is_same_stem(numbered.rest, name))
}

/// Case is ignored, as some file systems ignore it.
fn is_same_stem(one: &str, other: &str) -> bool {
    series::stem(one).to_lowercase() == series::stem(other).to_lowercase()
}
