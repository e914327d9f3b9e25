//! `check`: compares the vendored tree with upstream plus the patches. It writes nothing in the
//! repository.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::outcome::{self, Outcome, Warnings};
use crate::effects::snapshot::At;
use crate::effects::workspace::Package;
use crate::engine::context::Context;
use crate::engine::diagnostics::Diagnostics;
use crate::engine::history::{self, AskedState};
use crate::engine::open::open;
use crate::engine::policy::Policy;
use crate::engine::{findings, select};

pub(crate) struct CheckOptions {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) state: AskedState,
    /// Check only the packages that changed since the merge base with this revision.
    pub(crate) since: Option<String>,
    pub(crate) trust: Trust,
    pub(crate) warnings: Warnings,
}

/// What a check may believe without asking the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Trust {
    #[default]
    Cache,
    /// `--fresh`.
    Nothing,
}

#[derive(Debug, Serialize)]
pub(crate) struct Checked {
    /// How many files were compared.
    pub(crate) file_count: usize,
    pub(crate) patch_count: usize,
}

pub(crate) fn check(cx: &Context, options: &CheckOptions) -> Result<Vec<Outcome<Checked>>> {
    let policy = policy(cx, options.trust)?;
    let at = options.state.resolve(cx)?;
    let mut packages = select::packages(cx, &options.paths, &at)?;
    if let Some(since) = &options.since {
        let base = history::fork_point(cx, since, &at, "`--since`")?;
        packages = history::changed_since(cx, packages, &base, &at)?;
    }
    let mut outcomes = cx.run_packages(&packages, |package, diagnostics| {
        check_package(cx, package, &at, policy, diagnostics)
    });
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
    let (_guard, comparison) = open(cx, package, at, policy)?;
    diagnostics.verified = Some(comparison.verified());
    diagnostics.findings.extend(findings::check(&comparison)?);
    let compared = comparison
        .expected()
        .keys()
        .filter(|path| comparison.in_focus(path));
    Ok(Checked {
        file_count: compared.count(),
        patch_count: comparison.inputs.series.len(),
    })
}
