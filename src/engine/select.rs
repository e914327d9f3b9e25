//! From the paths on the command line to packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::hint::{Run, hint};
use crate::base::path::{self, TreePath};
use crate::base::{address, tree, wording};
use crate::effects::git::IndexState;
use crate::effects::parallel;
use crate::effects::snapshot::{self, At, DEEPEN, EntryKind, Snapshot};
use crate::effects::workspace::{Package, Workspace, real_path};
use crate::engine::Context;
use crate::engine::inputs::read_manifest;
use crate::model::manifest::{LOCK, MANIFEST, Manifest};

impl Context {
    /// The workspace around a path that the user gave, and that path from its root.
    pub(crate) fn locate(&self, given: &Path) -> Result<(Arc<Workspace>, String)> {
        let place = real_path(&self.cwd.join(given));
        let mut known = parallel::lock(&self.workspaces);
        let nearest_git = place
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        let workspace = match known
            .iter()
            .find(|known| known.repo.as_ref().map(|_| known.root.as_path()) == nearest_git)
        {
            Some(workspace) => workspace.clone(),
            None => Arc::new(Workspace::around(&place, &self.cwd, &self.settings)?),
        };
        known.push(workspace.clone());
        let rooted = workspace.inside(&place).ok_or_else(|| {
            Error::invalid(
                format!(
                    "{} is outside the working tree, or is not UTF-8",
                    place.display()
                ),
                "give another path",
            )
        })?;
        Ok((workspace, rooted))
    }

    /// The packages that `paths` stand for, in the state `at`. Finding none for a path is an error.
    pub(crate) fn packages(&self, paths: &[PathBuf], at: &At) -> Result<Vec<Package>> {
        let mut packages = Vec::new();
        for given in or_here(paths) {
            let found = self.packages_at(given, at)?;
            if found.is_empty() {
                return Err(no_package(given, at));
            }
            packages.extend(found);
        }
        self.narrow(packages, at)
    }

    /// Sorts, and keeps each package once, and only those with the chart that was asked for.
    pub(crate) fn narrow(&self, mut packages: Vec<Package>, at: &At) -> Result<Vec<Package>> {
        packages.sort_by_key(Package::on_disk);
        packages.dedup_by_key(|package| package.on_disk());
        let Some(name) = &self.chart else {
            return Ok(packages);
        };
        let mut names = BTreeSet::new();
        packages.retain(|package| {
            manifest_of(package, at).is_none_or(|manifest| {
                names.extend(
                    manifest
                        .charts
                        .iter()
                        .map(|chart| chart.request.name.clone()),
                );
                manifest
                    .charts
                    .iter()
                    .any(|chart| chart.request.name == *name)
            })
        });
        let missing = || {
            Error::invalid(
                format!("no manifest here has a chart `{name}`"),
                format!("the charts are {}", wording::list_some(&names, 20)),
            )
        };
        if packages.is_empty() {
            Err(missing())
        } else {
            Ok(packages)
        }
    }

    pub(crate) fn packages_at(&self, given: &Path, at: &At) -> Result<Vec<Package>> {
        let (workspace, rooted) = self.locate(given)?;
        let package = |dir: &str| Package {
            workspace: workspace.clone(),
            dir: dir.to_owned(),
        };
        let root = package("");
        let snapshot = Snapshot::new(&root, at.clone())?;
        let kind = if rooted.is_empty() {
            Some(EntryKind::Folder)
        } else {
            snapshot.kind(&rooted)?
        };
        let is_package = |dir: &&str| {
            [MANIFEST, LOCK].iter().any(|name| {
                snapshot
                    .kind(&path::join(dir, name))
                    .is_ok_and(|kind| kind.is_some())
            })
        };
        let is_vendored = |dir: &str| is_vendored(&package(dir), at);
        let below = if kind == Some(EntryKind::Folder) {
            snapshot::find_named(&workspace, at, &rooted, &[MANIFEST, LOCK])?
        } else {
            BTreeSet::new()
        };
        let below: Vec<Package> = below
            .iter()
            .filter(|dir| !is_vendored(dir))
            .map(|dir| package(dir))
            .collect();
        if !below.is_empty() {
            return Ok(below);
        }
        let around = path::folders(&rooted)
            .rev()
            .chain([""])
            .filter(is_package)
            .find(|dir| !is_vendored(dir))
            .map(package);
        // A deleted file still stands for its package, but a mistyped path must not.
        let was_there = |package: &Package| {
            let in_git = |files: &crate::effects::git::GitFiles| {
                files.contains_key(&rooted) || tree::inside(files, &rooted).next().is_some()
            };
            let head = workspace
                .repo
                .as_ref()
                .and_then(|repo| repo.files_at(&repo.resolve("HEAD").ok()??).ok());
            workspace.root.join(&rooted).exists()
                || head.is_some_and(|files| in_git(&files))
                || manifest_of(package, at).is_some_and(|manifest| {
                    manages(
                        &manifest,
                        path::below(&rooted, &package.dir).unwrap_or_default(),
                    )
                })
        };
        Ok(around
            .filter(|package| kind.is_some() || was_there(package))
            .into_iter()
            .collect())
    }

    /// The one package that a command about a single patch is for.
    pub(crate) fn sole_package(&self, paths: &[PathBuf]) -> Result<Package> {
        let mut packages = self.packages(paths, &At::Disk)?;
        if let Some(here) = packages
            .iter()
            .position(|package| paths.is_empty() && package.on_disk() == self.cwd)
        {
            return Ok(packages.swap_remove(here));
        }
        if packages.len() > 1 {
            let message = format!(
                "this is for one package, and there are {}",
                wording::list_some(packages.iter().map(|package| package.shown("")), 4)
            );
            return Err(Error::invalid(
                message,
                "run it in the package's folder, or name that with `-C DIR`",
            ));
        }
        Ok(packages.remove(0))
    }

    /// The state that `check` is asked to read.
    pub(crate) fn state(&self, staged: bool, revision: Option<&str>) -> Result<At> {
        match revision {
            Some(revision) => At::revision(&self.locate(Path::new("."))?.0, revision, "`--rev`"),
            None => Ok(if staged { At::Index } else { At::Disk }),
        }
    }

    /// The commit at which the state `at` parted from `revision`.
    pub(crate) fn fork_point(&self, revision: &str, at: &At, flag: &str) -> Result<String> {
        let workspace = self.locate(Path::new("."))?.0;
        let (repo, tip) = (
            workspace.require_repo(flag)?,
            if let At::Commit(commit) = at {
                commit
            } else {
                "HEAD"
            },
        );
        let (At::Commit(other), At::Commit(tip)) = (
            At::revision(&workspace, revision, flag)?,
            At::revision(&workspace, tip, flag)?,
        ) else {
            return Ok(String::new());
        };
        repo.merge_base(&other, &tip)?
            .ok_or_else(|| match repo.is_shallow() {
                true => Error::unavailable(
                    format!(
                        "the history is too shallow to find where this branch left `{revision}`"
                    ),
                    DEEPEN,
                ),
                false => Error::invalid(
                    format!("`{revision}` shares no history with this branch"),
                    "name the branch that this one will be merged into",
                ),
            })
    }

    /// Those of `packages` whose files or local sources differ between `base` and the state `at`.
    pub(crate) fn changed_since(
        &self,
        packages: Vec<Package>,
        base: &str,
        at: &At,
    ) -> Result<Vec<Package>> {
        let workspace = self.locate(Path::new("."))?.0;
        let repo = workspace.require_repo("`--since`")?;
        let changed: Vec<String> = match at {
            At::Disk => repo.changed_since(base)?,
            _ => {
                let (old, new) = (
                    repo.files_at(base)?,
                    if let At::Commit(commit) = at {
                        repo.files_at(commit)?
                    } else {
                        repo.index()?
                    },
                );
                let content = |files: &crate::effects::git::GitFiles, path: &String| {
                    files
                        .get(path)
                        .filter(|blob| blob.state != IndexState::Intended)
                        .map(|blob| (blob.id.clone(), blob.mode))
                };
                old.keys()
                    .chain(new.keys())
                    .filter(|path| content(&old, path) != content(&new, path))
                    .cloned()
                    .collect()
            }
        };
        let is_changed = |package: &Package| {
            let charts = manifest_of(package, at)
                .map(|manifest| manifest.charts)
                .unwrap_or_default();
            let named = charts
                .iter()
                .flat_map(|chart| {
                    [
                        Some(chart.request.filled_address()),
                        chart.request.keyring.clone(),
                    ]
                })
                .flatten();
            let local = named
                .filter(|address| address::scheme(address).is_none_or(|scheme| scheme == "file"));
            let inputs: Vec<String> = local
                .filter_map(|address| {
                    Some(
                        Snapshot::new(package, at.clone())
                            .ok()?
                            .follow(address.trim_start_matches("file://"))
                            .ok()?
                            .0,
                    )
                })
                .collect();
            // Git's rules for a package may stand in any folder above it.
            let is_rule = |file: &str| {
                matches!(path::name(file), ".gitignore" | ".gitattributes")
                    && path::is_within(&package.dir, path::parent(file))
            };
            package.workspace.root != workspace.root
                || changed.iter().any(|file| {
                    is_rule(file)
                        || inputs
                            .iter()
                            .chain([&package.dir])
                            .any(|input| path::is_within(file, input))
                })
        };
        Ok(packages.into_iter().filter(is_changed).collect())
    }
}

pub(crate) fn or_here(paths: &[PathBuf]) -> Vec<&Path> {
    if paths.is_empty() {
        vec![Path::new(".")]
    } else {
        paths.iter().map(PathBuf::as_path).collect()
    }
}

/// Whether the folder lies in another package's dest, where a manifest or Makefile is just a vendored file.
pub(crate) fn is_vendored(package: &Package, at: &At) -> bool {
    let dir = package.dir.as_str();
    [""].into_iter()
        .chain(path::folders(dir))
        .filter(|_| !dir.is_empty())
        .any(|outer| {
            let manifest = manifest_of(
                &Package {
                    dir: outer.to_owned(),
                    ..package.clone()
                },
                at,
            );
            manifest.is_some_and(|manifest| {
                manages(
                    &manifest,
                    &path::join(path::below(dir, outer).unwrap_or(dir), MANIFEST),
                )
            })
        })
}

fn manifest_of(package: &Package, at: &At) -> Option<Manifest> {
    Some(
        read_manifest(&Snapshot::new(package, at.clone()).ok()?)
            .ok()?
            .1,
    )
}

fn manages(manifest: &Manifest, path: &str) -> bool {
    TreePath::parse(path).is_ok_and(|path| manifest.manages(&path))
}

pub(crate) fn no_package(given: &Path, at: &At) -> Error {
    let place = if given == Path::new(".") {
        "the current folder".to_owned()
    } else {
        format!("`{}`", given.display())
    };
    match at {
        At::Disk => Error::invalid(
            format!("found no {MANIFEST} in, below or around {place}"),
            hint!(
                "check the path; start a package with {}, or convert Makefiles with {}",
                Run::Add.arg("SOURCE"),
                Run::Import
            ),
        ),
        At::Index => Error::invalid(
            format!("git's index has no {MANIFEST} in, below or around {place}"),
            "`git add` the package; if it is gone for good, remove the hook",
        ),
        At::Commit(_) => Error::invalid(
            format!("that commit has no {MANIFEST} in, below or around {place}"),
            "check the path and the revision",
        ),
    }
}
