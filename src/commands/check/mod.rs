//! `check`: compares the vendored tree with upstream plus the patches. It writes nothing in the
//! repository.

mod memory;
mod pass;

use std::path::PathBuf;

use self::memory::Memory;
pub(crate) use self::pass::Checked;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::outcome::{self, Outcome, Warnings};
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::guard::ReadGuard;
use crate::engine::history::{self, AskedState};
use crate::engine::policy::Policy;
use crate::engine::select::Selection;
use crate::engine::{findings, open};

pub(crate) struct CheckOptions {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) state: AskedState,
    /// Check only the packages that changed since the merge base with this revision.
    pub(crate) since: Option<String>,
    pub(crate) trust: Trust,
    pub(crate) warnings: Warnings,
    pub(crate) no_packages: NoPackages,
}

/// What a check may believe without asking the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Trust {
    #[default]
    Cache,
    /// `--fresh`.
    Nothing,
}

/// What it means that a path has no package.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NoPackages {
    Error,
    /// `--allow-no-packages`.
    Pass,
}

pub(crate) fn check(cx: &Context, options: &CheckOptions) -> Result<Vec<Outcome<Checked>>> {
    let policy = policy(cx, options.trust)?;
    let at = options.state.resolve(cx)?;
    let since = match &options.since {
        Some(revision) => Some(history::fork_point(cx, revision, &at, "`--since`")?),
        None => None,
    };
    let mut selection = match Selection::to_check(cx, &options.paths, &at, since.as_deref()) {
        Err(error)
            if error.kind() == ErrorKind::NoPackages && options.no_packages == NoPackages::Pass =>
        {
            return Ok(Vec::new());
        }
        other => other?,
    };
    if let Some(base) = &since {
        history::keep_changed(cx, &mut selection, base, &at)?;
    }
    let memory = Memory::open(cx, &at);
    let mut outcomes = selection.run(cx, |package, diagnostics| {
        let check = |diagnostics: &mut _| check_package(cx, package, &at, policy, diagnostics);
        match &memory {
            Some(memory) => memory.recall_or(package, diagnostics, check),
            None => check(diagnostics),
        }
    });
    if let Some(memory) = memory {
        memory.save();
    }
    outcome::weigh_warnings(&mut outcomes, options.warnings);
    Ok(outcomes)
}

pub(crate) fn policy(cx: &Context, trust: Trust) -> Result<Policy> {
    match trust {
        Trust::Cache => Ok(Policy::Check),
        Trust::Nothing if cx.settings.offline => Err(Error::invalid(
            "`--fresh` needs the network, which `--offline` forbids",
            "leave one of them out",
        )),
        Trust::Nothing => Ok(Policy::CheckFresh),
    }
}

pub(crate) fn check_package(
    cx: &Context,
    package: &Package,
    at: &At,
    policy: Policy,
    diagnostics: &mut Diagnostics,
) -> Result<Checked> {
    let (_guard, comparison) = examine(cx, package, at, policy, diagnostics)?;
    let compared = comparison
        .expected()
        .keys()
        .filter(|path| comparison.in_focus(path));
    Ok(Checked {
        file_count: compared.count(),
        patch_count: comparison.inputs.patch_count(),
    })
}

/// Reports the package's findings, and gives the comparison that they come from.
pub(crate) fn examine<'a>(
    cx: &'a Context,
    package: &Package,
    at: &At,
    policy: Policy,
    diagnostics: &mut Diagnostics,
) -> Result<(ReadGuard, Comparison<'a>)> {
    let (guard, comparison) = open::open(cx, package, at, policy)?;
    if has_half_tried_patch(&comparison) {
        // A patch applies whole or not at all, so the other charts' files are needed after all.
        open::compare(cx, &comparison.snapshot, Policy::Review)?;
    }
    diagnostics.verified = Some(comparison.verified());
    diagnostics.findings.extend(findings::check(&comparison)?);
    Ok((guard, comparison))
}

/// Whether a patch changes both the chart that `--chart` names and a file that was not fetched.
fn has_half_tried_patch(comparison: &Comparison<'_>) -> bool {
    comparison.build.applied.iter().any(|applied| {
        let sections = &applied.sections;
        let skips_a_file = sections
            .iter()
            .any(|section| section.content_unknown && !comparison.in_focus(section.path()));
        skips_a_file && applied.paths().iter().any(|path| comparison.in_focus(path))
    })
}
