//! Works out which vendored files a patch's paths mean.
//!
//! A reading strips some leading parts and starts at the package or at a dest. The reading that strips
//! least and fits the whole patch wins; failing that, each file is read by itself. Only paths are looked
//! at, never content, so the answer is the same offline.

use std::collections::HashMap;

use super::{Action, Patch, Section};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::path::{self, TreePath};
use crate::base::tree::{self, Tree};

/// A chart's place in the package.
#[derive(Clone, Debug)]
pub(crate) struct Dest {
    pub(crate) chart: String,
    pub(crate) path: TreePath,
}

/// Where a patch may reach, and what the manifest says about reading it.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) dests: &'a [Dest],
    pub(crate) chart: Option<&'a str>,
    pub(crate) strip: Option<usize>,
}

/// The files that one section reads and writes, and the reading that found them.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) from: Option<TreePath>,
    pub(super) to: Option<TreePath>,
    pub(super) strip: usize,
    pub(super) base: Option<TreePath>,
}

impl Target {
    pub(super) fn paths(&self) -> impl Iterator<Item = &TreePath> + Clone {
        self.from
            .iter()
            .chain(self.to.iter().filter(|to| self.from.as_ref() != Some(to)))
    }
}

/// Which files exist, as the sections read so far leave them.
#[derive(Clone)]
struct ExistingFiles<'a> {
    tree: &'a Tree,
    changed: HashMap<TreePath, bool>,
}

impl ExistingFiles<'_> {
    fn has(&self, path: &TreePath) -> bool {
        self.changed
            .get(path)
            .copied()
            .unwrap_or_else(|| self.tree.contains_key(path))
    }

    fn has_folder(&self, folder: &str) -> bool {
        tree::inside(self.tree, folder).next().is_some()
    }

    fn record(&mut self, section: &Section, target: &Target) {
        if section.action != Action::Copy {
            self.changed
                .extend(target.from.clone().map(|path| (path, false)));
        }
        self.changed
            .extend(target.to.clone().map(|path| (path, true)));
    }
}

/// `name` without its first `count` parts, as `patch -p` counts them.
pub(super) fn stripped(name: &str, count: usize) -> Option<&str> {
    (0..count).try_fold(name, |rest, _| {
        rest.split_once('/')
            .map(|(_, rest)| rest.trim_start_matches('/'))
    })
}

impl Scope<'_> {
    fn allowed(&self) -> impl Iterator<Item = &Dest> {
        self.dests
            .iter()
            .filter(|dest| self.chart.is_none_or(|chart| dest.chart == chart))
    }

    fn inside_a_dest(&self, path: &str) -> bool {
        self.allowed()
            .any(|dest| path::is_within(path, dest.path.as_str()))
    }

    /// Where a reading may start; `None` is the package.
    fn bases(&self) -> Vec<Option<&TreePath>> {
        let dests = self.allowed().map(|dest| Some(&dest.path));
        match (self.strip, self.chart) {
            (Some(_), None) => vec![None],
            (Some(_), Some(_)) => dests.collect(),
            (None, _) => [None].into_iter().chain(dests).collect(),
        }
    }

    /// The part of `name` that has to be a safe path: all of it, unless the manifest says what to strip.
    fn vet(&self, name: &str) -> Result<(), String> {
        stripped(name, self.strip.unwrap_or(0))
            .map_or(Ok(()), |rest| TreePath::parse(rest).map(drop))
    }

    fn read(&self, name: &str, strip: usize, base: Option<&TreePath>) -> Option<TreePath> {
        self.vet(name).ok()?;
        let rest = TreePath::parse(stripped(name, strip)?).ok()?;
        let Some(base) = base else {
            return self.inside_a_dest(rest.as_str()).then_some(rest);
        };
        // A path that spells out a dest, or its templates, means the file there and no namesake further up.
        let spelled_out = |less: &str| self.inside_a_dest(less) || less.starts_with("templates/");
        let passed = self.strip.is_none()
            && (0..strip)
                .filter_map(|less| stripped(name, less))
                .any(spelled_out);
        (!passed).then(|| base.join(&rest))
    }

    fn fit(
        &self,
        section: &Section,
        strip: usize,
        base: Option<&TreePath>,
        files: &ExistingFiles<'_>,
    ) -> Option<Target> {
        let read = |name: &Option<String>| self.read(name.as_deref()?, strip, base);
        let (old, new) = (read(&section.old_name), read(&section.new_name));
        // Of two names that both exist, GNU patch takes the shorter.
        let existing = old.iter().chain(&new).filter(|path| files.has(path));
        let existing = existing
            .min_by_key(|path| {
                (
                    path.folders().count(),
                    path.name().len(),
                    path.as_str().len(),
                )
            })
            .cloned();
        let (from, to) = match section.action {
            Action::Rename | Action::Copy => (
                Some(old.filter(|old| files.has(old) || files.tree.contains_key(old))?),
                Some(new?),
            ),
            Action::Delete => (Some(existing?), None),
            Action::Change if existing.is_some() => (existing.clone(), existing),
            Action::Change if !section.starts_empty() => return None,
            Action::Change | Action::Create => (None, Some(new.or(old)?)),
        };
        Some(Target {
            from,
            to,
            strip,
            base: base.cloned(),
        })
    }

    /// The least-stripping reading that fits all of `sections` and that `accept` takes.
    fn search(
        &self,
        sections: &[Section],
        files: &ExistingFiles<'_>,
        accept: impl Fn(&[Target]) -> bool,
    ) -> Result<Option<Vec<Target>>> {
        let deepest = sections[0]
            .names()
            .map(|name| name.matches('/').count())
            .max()
            .unwrap_or(0)
            .min(64);
        for strip in self.strip.map_or(0..=deepest, |strip| strip..=strip) {
            let mut fits = self.bases().into_iter().filter_map(|base| {
                let mut files = if sections.len() > 1 {
                    std::borrow::Cow::Owned(files.clone())
                } else {
                    std::borrow::Cow::Borrowed(files)
                };
                let fit = |section: &Section| {
                    let target = self.fit(section, strip, base, &files)?;
                    if sections.len() > 1 {
                        files.to_mut().record(section, &target);
                    }
                    Some(target)
                };
                sections
                    .iter()
                    .map(fit)
                    .collect::<Option<Vec<_>>>()
                    .filter(|targets| accept(targets))
            });
            let Some(first) = fits.next() else { continue };
            for other in fits {
                let pairs = first
                    .iter()
                    .flat_map(Target::paths)
                    .zip(other.iter().flat_map(Target::paths));
                if let Some((a, b)) = pairs.into_iter().find(|(a, b)| a != b) {
                    let hint = "say which in the manifest's `patches` list: `{file: …, chart: NAME}`, or `{file: …, strip: N}` as in `patch -pN`";
                    return Err(Error::invalid(
                        format!("the paths could mean `{a}` or `{b}`"),
                        hint,
                    )
                    .on_line(sections[0].line));
                }
            }
            return Ok(Some(first));
        }
        Ok(None)
    }

    /// Reads one section by itself. A new file fits almost any reading, so evidence is tried in order.
    fn read_alone(&self, section: &Section, files: &ExistingFiles<'_>) -> Result<Option<Target>> {
        let name = section.names().last().unwrap_or_default();
        let parts: Vec<&str> = name.split('/').filter(|part| !part.is_empty()).collect();
        let known = |part: &str, base: &TreePath| {
            base.name() == part
                || self
                    .allowed()
                    .any(|dest| dest.path == *base && dest.chart == part)
        };
        let made = |target: &Target| target.to.as_ref().map_or("", TreePath::as_str).to_owned();
        let passes_another_chart = |target: &Target, base: &TreePath| {
            parts[..target.strip.min(parts.len())]
                .windows(2)
                .rfind(|pair| pair[0] == "charts")
                .is_some_and(|pair| !known(pair[1], base))
        };
        let evidence: [&dyn Fn(&Target) -> bool; 6] = [
            &|target| target.from.is_some() || self.strip.is_some(),
            &|target| target.base.is_none() && files.has_folder(path::parent(&made(target))),
            &|target| target.base.is_none(),
            // It lands in a folder that the chart has; or follows the chart's name; or follows `b/`.
            &|target| {
                let top = |base: &TreePath| {
                    path::join(base.as_str(), parts.get(target.strip).unwrap_or(&""))
                };
                target.base.as_ref().is_some_and(|base| {
                    files.has_folder(&top(base)) && !passes_another_chart(target, base)
                })
            },
            &|target| {
                target
                    .base
                    .as_ref()
                    .zip(target.strip.checked_sub(1))
                    .is_some_and(|(base, last)| {
                        parts.get(last).is_some_and(|part| known(part, base))
                    })
            },
            &|target| target.strip == usize::from(parts.len() > 1),
        ];
        for accept in evidence {
            if let Some(mut targets) =
                self.search(std::slice::from_ref(section), files, |targets| {
                    accept(&targets[0])
                })?
            {
                return Ok(targets.pop());
            }
        }
        Ok(None)
    }

    fn no_reading(&self, section: &Section) -> Error {
        let name = section.names().next().unwrap_or_default();
        let dests = crate::base::wording::list_some(self.allowed().map(|dest| &dest.path), 4);
        let error = match section.names().find_map(|name| self.vet(name).err()) {
            Some(why) => Error::invalid(
                why,
                format!(
                    "a patch may change files only inside a dest ({dests}); correct the path, or set `strip`"
                ),
            ),
            None => Error::new(
                Code::PatchFailed,
                format!("`{name}` matches no vendored file"),
                format!(
                    "a patch may change files only inside a dest ({dests}); check the path, `strip`, `only` and `remove`"
                ),
            ),
        };
        error.on_line(section.line)
    }
}

/// The target of each section of `patch`.
pub(super) fn resolve(patch: &Patch, scope: &Scope<'_>, tree: &Tree) -> Result<Vec<Target>> {
    let mut files = ExistingFiles {
        tree,
        changed: HashMap::new(),
    };
    let anchored = |targets: &[Target]| {
        targets.iter().any(|target| {
            target
                .from
                .as_ref()
                .is_some_and(|from| tree.contains_key(from))
        })
    };
    if let Some(targets) = scope.search(&patch.sections, &files, anchored)? {
        return Ok(targets);
    }
    let read = |section: &Section| {
        let target = scope
            .read_alone(section, &files)?
            .ok_or_else(|| scope.no_reading(section))?;
        files.record(section, &target);
        Ok(target)
    };
    patch.sections.iter().map(read).collect()
}
