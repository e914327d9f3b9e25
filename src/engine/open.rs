//! The one way into a package: guard it, take a snapshot, load its inputs, and compare.

use crate::base::error::Result;
use crate::effects::snapshot::Snapshot;
use crate::effects::source::FetchMode;
use crate::effects::workspace::Package;
use crate::engine::comparison::Comparison;
use crate::engine::context::Context;
use crate::engine::guard::Access;
use crate::engine::inputs::Inputs;
use crate::engine::policy::Policy;
use crate::engine::{as_built, repair};

/// Opens `package`. The guard has to be kept for as long as the command works on it.
pub(crate) fn open<'a, A: Access>(
    cx: &'a Context,
    package: &Package,
    access: &A,
    policy: Policy,
) -> Result<(A::Guard, Comparison<'a>)> {
    let (guard, snapshot) = snapshot(package, access)?;
    let comparison = compare(cx, &snapshot, policy)?;
    Ok((guard, comparison))
}

/// The first half of [`open`], for a command that has to look at the package before it loads it.
pub(crate) fn snapshot<A: Access>(package: &Package, access: &A) -> Result<(A::Guard, Snapshot)> {
    let guard = access.guard(package)?;
    Ok((guard, Snapshot::new(package, access.state())?))
}

/// The second half of [`open`].
pub(crate) fn compare<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    policy: Policy,
) -> Result<Comparison<'a>> {
    let compared = Inputs::load(snapshot, policy.conflicted_lock()).and_then(|inputs| {
        if policy.starts_from_lock() {
            as_built::compare(cx, snapshot, &inputs, policy, policy.fetch_mode(cx))
        } else {
            compare_inputs(cx, snapshot, inputs, policy)
        }
    });
    compared.map_err(|error| repair::explain(cx, snapshot, error))
}

/// Like [`compare`], for inputs that the command has loaded or made itself.
pub(crate) fn compare_inputs<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    inputs: Inputs,
    policy: Policy,
) -> Result<Comparison<'a>> {
    Comparison::new(cx, snapshot, inputs, policy, policy.fetch_mode(cx))
}

/// Like [`compare_inputs`], but never uses the network.
pub(crate) fn compare_offline<'a>(
    cx: &'a Context,
    snapshot: &Snapshot,
    inputs: Inputs,
    policy: Policy,
) -> Result<Comparison<'a>> {
    Comparison::new(cx, snapshot, inputs, policy, FetchMode::Offline)
}
