//! Remembers the passes of `check --staged --offline`, so that the hook proves only what changed.
//!
//! A pass is kept with a list of all that its check read, and a fingerprint of what was there. It
//! counts for as long as that list gives the same fingerprint. A check that read anything which
//! [`read_log`] cannot list, such as the working tree or git's attributes, is not remembered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::pass::{Checked, Pass};
use crate::base::digest::{Digest, Fingerprint};
use crate::base::error::Result;
use crate::base::{path, tree};
use crate::effects::git::GitFiles;
use crate::effects::parallel;
use crate::effects::read_log::{self, Read};
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::source::cache::Cache;
use crate::effects::workspace::{Package, Workspace};
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::model::manifest::MANIFEST;

/// The last pass of each package of one repository.
pub(super) struct Memory {
    cache: Cache,
    /// The key of the note that holds it.
    key: String,
    workspace: Arc<Workspace>,
    index: Arc<GitFiles>,
    /// All that every verdict depends on.
    program_and_settings: Digest,
    known: Passes,
    learnt: Mutex<Passes>,
}

/// By the package's folder.
type Passes = BTreeMap<String, RememberedPass>;

#[derive(Serialize, Deserialize)]
struct RememberedPass {
    /// Apart from the package's own entries in the index, which always count.
    reads: BTreeSet<Read>,
    fingerprint: Digest,
    pass: Pass,
}

impl Memory {
    /// That of the repository around the current folder, if the check of `at` may have one.
    pub(super) fn open(cx: &Context, at: &At) -> Option<Memory> {
        if *at != At::Index || !cx.settings.offline {
            return None;
        }
        let workspace = cx.workspace().ok()?;
        let cache = Cache::new(Some(cx.settings.cache_dir.clone()?));
        let key = format!("passes of {}", workspace.root.display());
        Some(Memory {
            index: workspace.repo.as_ref()?.index().ok()?,
            program_and_settings: program_and_settings(cx)?,
            known: cache.note(&key).unwrap_or_default(),
            learnt: Mutex::default(),
            cache,
            key,
            workspace,
        })
    }

    /// What `check` gave for `package` before, if it would give that again. Otherwise it is run.
    pub(super) fn recall_or(
        &self,
        package: &Package,
        diagnostics: &mut Diagnostics,
        check: impl FnOnce(&mut Diagnostics) -> Result<Checked>,
    ) -> Result<Checked> {
        if package.workspace.root != self.workspace.root {
            return check(diagnostics);
        }
        if let Some(known) = self.known.get(&package.dir)
            && self.fingerprint(package, &known.reads) == Some(known.fingerprint)
        {
            tracing::info!("nothing has changed since it passed");
            return Ok(known.pass.repeat(diagnostics));
        }
        let (result, reads) = read_log::keep(|| check(diagnostics));
        let checked = result?;
        if let Some(pass) = Pass::of(checked, diagnostics)
            && let Some(reads) = reads
        {
            self.learn(package, reads, pass);
        }
        Ok(checked)
    }

    fn learn(&self, package: &Package, mut reads: BTreeSet<Read>, pass: Pass) {
        reads.retain(|read| match read {
            Read::Staged(place) | Read::StagedKind(place) => !path::is_within(place, &package.dir),
            Read::StagedNamed(_) | Read::CacheEntry { .. } => true,
        });
        if let Some(fingerprint) = self.fingerprint(package, &reads) {
            let remembered = RememberedPass {
                reads,
                fingerprint,
                pass,
            };
            parallel::lock(&self.learnt).insert(package.dir.clone(), remembered);
        }
    }

    /// Stores what this run has learnt, and forgets the packages that are gone.
    pub(super) fn save(mut self) {
        let mut learnt = parallel::lock(&self.learnt);
        if learnt.is_empty() {
            return;
        }
        self.known.append(&mut learnt);
        self.known
            .retain(|dir, _| self.index.contains_key(&path::join(dir, MANIFEST)));
        self.cache.put_note(&self.key, &self.known);
    }

    /// `None` if one of `reads` cannot be repeated, or is known to end otherwise.
    fn fingerprint(&self, package: &Package, reads: &BTreeSet<Read>) -> Option<Digest> {
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(self.program_and_settings);
        fingerprint.add(Vec::from_iter(tree::inside(&self.index, &package.dir)));
        for read in reads {
            match read {
                Read::Staged(place) => {
                    fingerprint.add(self.index.get(place));
                    fingerprint.add(Vec::from_iter(tree::inside(&self.index, place)));
                }
                Read::StagedKind(place) => {
                    let snapshot = Snapshot::new(package, At::Index).ok()?;
                    fingerprint.add(snapshot.rooted_kind(place).ok()?);
                }
                Read::StagedNamed(name) => {
                    let entries = self.index.iter();
                    let named = entries.filter(|(file, _)| path::name(file) == name);
                    fingerprint.add(Vec::from_iter(named));
                }
                Read::CacheEntry { file, was_there } => {
                    let stamp = self.cache.stamp(file);
                    if stamp.is_some() != *was_there {
                        return None;
                    }
                    fingerprint.add(stamp);
                }
            }
        }
        Some(fingerprint.digest())
    }
}

fn program_and_settings(cx: &Context) -> Option<Digest> {
    let mut fingerprint = Fingerprint::default();
    fingerprint.add(env!("CARGO_PKG_VERSION"));
    // The builds between two releases have one version.
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    fingerprint.add((program.len(), program.modified().ok()?));
    fingerprint.add(format!("{:?}", cx.settings.limits));
    fingerprint.add(format!("{:?}", cx.settings.mirrors));
    fingerprint.add(cx.focus.chart_name());
    Some(fingerprint.digest())
}
