//! Edits a chart's list of dependencies and its Chart.lock, with comments and layout intact.

use super::declared::{DEPENDENCIES, DependencyFile};
use super::{ChartInfo, Dependency, Identity, Repository, digest};
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::text::{self, Encoding};
use crate::base::version;
use crate::base::yaml::edit::{KeyEditor, KeyError};
use crate::base::yaml::{KeyPath, NewValue};

pub(crate) enum DeclarationChange {
    /// The dependency at this index has to be met by this chart.
    Follow(usize, Identity),
    Remove(usize),
    Add {
        chart: Identity,
        repository: String,
    },
}

/// The new `bytes` of the file that declares the dependencies. `changes` are in the list's order.
pub(crate) fn edit_declarations(
    info: &ChartInfo,
    bytes: &[u8],
    changes: &[DeclarationChange],
    limits: &Limits,
) -> Result<Vec<u8>> {
    let mut editor = ListEditor::open(&info.declared, bytes, limits)?;
    for change in changes.iter().rev() {
        match change {
            DeclarationChange::Follow(index, chart) => {
                let dependency = &info.declared.items[*index];
                editor.set(*index, "name", &chart.name)?;
                if !dependency.allows(&chart.version) {
                    editor.set(*index, "version", &new_range(dependency, &chart.version))?;
                }
            }
            DeclarationChange::Remove(index) => editor.remove(*index)?,
            DeclarationChange::Add { chart, repository } => {
                let mut fields = vec![("name", &*chart.name), ("version", &*chart.version)];
                if !repository.is_empty() {
                    fields.push(("repository", repository));
                }
                editor.push(&fields)?;
            }
        }
    }
    Ok(editor.finish())
}

/// `version`, with the operator that a simple range had.
fn new_range(dependency: &Dependency, version: &str) -> String {
    let old = dependency.version.as_deref().unwrap_or_default();
    match old.split_at_checked(1) {
        Some((operator @ ("^" | "~"), rest)) if version::Version::parse(rest).is_some() => {
            format!("{operator}{version}")
        }
        _ => version.to_owned(),
    }
}

/// What a Chart.lock is brought into line with.
pub(crate) struct HelmLockEdit<'a> {
    /// With the declarations as they are to be.
    pub(crate) info: &'a ChartInfo,
    /// For each of those, the version that is vendored, if any.
    pub(crate) vendored: &'a [Option<String>],
    /// The URL of a repository that Helm knows by a name.
    pub(crate) url_of: &'a dyn Fn(&str) -> Option<String>,
}

/// The new `bytes` of the lock, and the dependencies that only Helm can put into it. If there are
/// any, its digest stays wrong, so that Helm still notices.
pub(crate) fn edit_helm_lock(
    edit: &HelmLockEdit<'_>,
    bytes: &[u8],
    limits: &Limits,
) -> Result<(Vec<u8>, Vec<String>)> {
    let ChartInfo {
        declared,
        locked,
        lock_indexes: indexes,
        ..
    } = edit.info;
    let Some(lock) = locked else {
        return Ok((bytes.to_vec(), Vec::new()));
    };
    let mut editor = ListEditor::open(lock, bytes, limits)?;
    let mut with_urls = declared.items.clone();
    let mut unknown = Vec::new();
    for (index, dependency) in with_urls.iter_mut().enumerate() {
        let Some((repository, version)) = edit.repository(index).zip(edit.version(index)) else {
            unknown.push(dependency.name.clone());
            continue;
        };
        let fields = [
            ("name", dependency.name.as_str()),
            ("repository", &repository),
            ("version", version),
        ];
        match indexes[index] {
            Some(at) => {
                for (key, value) in fields {
                    editor.set(at, key, value)?;
                }
            }
            None => editor.push(&fields)?,
        }
        dependency.repository = repository;
    }
    for at in (0..lock.items.len()).rev() {
        if !indexes.contains(&Some(at)) {
            editor.remove(at)?;
        }
    }
    let items = editor.items();
    let has_old_digest =
        lock.root.field_text("digest") == Some(&digest::of_helm_2(&declared.items));
    if unknown.is_empty() && !has_old_digest {
        editor.set_digest(&digest::of(&with_urls, &items))?;
    }
    Ok((editor.finish(), unknown))
}

impl HelmLockEdit<'_> {
    /// Whether `helm dependency build` would call the lock, as it is, out of sync.
    pub(crate) fn has_stale_digest(&self) -> bool {
        let ChartInfo {
            declared, locked, ..
        } = self.info;
        let Some(lock) = locked else {
            return false;
        };
        let mut with_urls = declared.items.clone();
        for (index, dependency) in with_urls.iter_mut().enumerate() {
            dependency.repository = self.repository(index).unwrap_or_default();
        }
        let accepted = [
            digest::of(&with_urls, &lock.items),
            digest::of_helm_2(&declared.items),
        ];
        let stated = lock.root.field_text("digest");
        !accepted.iter().any(|digest| stated == Some(digest))
    }

    fn repository(&self, index: usize) -> Option<String> {
        let dependency = &self.info.declared.items[index];
        match dependency.repository() {
            Repository::Named(name) => {
                let locked = self.info.lock_item(index);
                (self.url_of)(name).or(locked.map(|item| item.repository.clone()))
            }
            _ => Some(dependency.repository.clone()),
        }
    }

    fn version(&self, index: usize) -> Option<&str> {
        let dependency = &self.info.declared.items[index];
        if dependency.repository() == Repository::None {
            return Some(dependency.version.as_deref().unwrap_or_default());
        }
        // What one repository had says nothing of another.
        let repository = self.repository(index);
        let item = self.info.lock_item(index);
        let item = item.filter(|item| Some(&item.repository) == repository.as_ref());
        let locked = item.and_then(|item| item.version.as_deref());
        let locked = locked.filter(|version| dependency.allows(version));
        let vendored = self.vendored[index].as_deref();
        vendored.or(locked).or(dependency.exact_version())
    }
}

/// Edits the list of one file.
struct ListEditor<'a> {
    file: &'a DependencyFile,
    editor: KeyEditor<'a>,
    encoding: Encoding,
}

impl<'a> ListEditor<'a> {
    fn open(file: &'a DependencyFile, bytes: &[u8], limits: &'a Limits) -> Result<ListEditor<'a>> {
        let editor = text::decode(bytes).and_then(|text| KeyEditor::open(&text, limits));
        Ok(ListEditor {
            file,
            editor: editor.map_err(|error| error.at(&file.path))?,
            encoding: Encoding::of(bytes),
        })
    }

    fn items(&self) -> Vec<Dependency> {
        let file = DependencyFile::of(self.file.path.clone(), self.editor.root().clone());
        file.map(|file| file.items).unwrap_or_default()
    }

    fn set(&mut self, index: usize, key: &str, text: &str) -> Result<()> {
        let path = item_path(index).key(key);
        let old = path.find_in(self.editor.root());
        if old.and_then(|old| old.text()).unwrap_or_default() == text {
            return Ok(());
        }
        self.put(&path, &NewValue::Text(text.to_owned()))
    }

    fn set_digest(&mut self, digest: &str) -> Result<()> {
        let path = KeyPath::default().key("digest");
        self.put(&path, &NewValue::Text(digest.to_owned()))
    }

    fn push(&mut self, fields: &[(&str, &str)]) -> Result<()> {
        let field =
            |(key, text): &(&str, &str)| (key.to_string(), NewValue::Text(text.to_string()));
        let item = NewValue::Map(fields.iter().map(field).collect());
        self.put(&item_path(self.items().len()), &item)
    }

    fn put(&mut self, path: &KeyPath, value: &NewValue) -> Result<()> {
        let outcome = self.editor.set(path, value);
        outcome.map_err(|why| self.refused(path, &why))?;
        Ok(())
    }

    fn remove(&mut self, index: usize) -> Result<()> {
        let path = item_path(index);
        let outcome = self.editor.delete(&path);
        outcome.map_err(|why| self.refused(&path, &why))?;
        Ok(())
    }

    fn refused(&self, path: &KeyPath, why: &KeyError) -> Error {
        let hint = "write the list out without anchors and aliases, and run the command again";
        Error::invalid(format!("cannot change `{path}`: {why}"), hint).at(&self.file.path)
    }

    fn finish(self) -> Vec<u8> {
        self.encoding.encode(&self.editor.finish())
    }
}

fn item_path(index: usize) -> KeyPath {
    KeyPath::default().key(DEPENDENCIES).item(index)
}
