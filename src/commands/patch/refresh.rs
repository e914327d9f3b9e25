//! `patch refresh`: folds hand edits into existing patches, and makes every patch apply exactly.

use std::collections::BTreeSet;

use super::{Edited, Revision, revise};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::hint::{Run, hint};
use crate::base::tree;
use crate::effects::workspace::Package;
use crate::engine::drift::{code_for, with_excerpt};
use crate::engine::{Context, Diagnostics};
use crate::model::series::rebase::{self, Collision};

pub(crate) fn refresh(
    cx: &Context,
    package: &Package,
    name: Option<&str>,
    force: bool,
    diagnostics: &mut Diagnostics,
) -> Result<Edited> {
    revise(
        cx,
        package,
        diagnostics,
        |comparison, causes, diagnostics| {
            let (series, build) = (&comparison.inputs.series, &comparison.build);
            let named = name
                .map(|name| comparison.inputs.patch_called(package, name))
                .transpose()?;
            let edits = comparison.edits(causes, |_| true, force, diagnostics)?;
            let (edited, blamed) = (
                comparison.with_edits(&edits),
                rebase::blame(build, &comparison.actual, &edits),
            );
            let trees = rebase::fold(build, |index| {
                match named.or((series.len() == 1).then_some(0)) {
                    Some(owner) => if index >= owner {
                        &edited
                    } else {
                        build.tree()
                    }
                    .clone(),
                    None => blamed.up_to(index),
                }
            });
            let trees = trees.map_err(|Collision { patch, path }| {
                let later = &series[patch].entry.file;
                let hint = hint!(
                    "fold it into that patch with {}, or record it with {}",
                    Run::PatchRefresh.arg(later.name()),
                    Run::PatchNew.arg("NAME")
                );
                Error::new(
                    Code::Conflict,
                    format!(
                        "an edit here collides with the later patch {later}, so nothing was saved"
                    ),
                    hint,
                )
                .at(path)
            })?;
            if let Some(emptied) = (0..series.len()).find(|&index| {
                trees[index]
                    == *index
                        .checked_sub(1)
                        .map_or(&build.base, |last| &trees[last])
                    && trees[index] != build.applied[index].tree
            }) {
                let file = &series[emptied].entry.file;
                let hint = hint!("if that is meant, run {}", Run::PatchDrop.arg(file.name()));
                return Err(Error::new(
                    Code::Conflict,
                    "the edits undo all of this patch, so nothing was saved",
                    hint,
                )
                .at(file));
            }
            let tree = trees.last().unwrap_or(&build.base).clone();
            let series = (0..series.len())
                .map(|index| comparison.remade(index, &trees))
                .collect::<Result<_>>()?;
            for path in tree::differing(&tree, &edited) {
                let hint = hint!(
                    "record it with {}, or choose its patch with {}",
                    Run::PatchNew.arg("NAME"),
                    Run::PatchRefresh.arg("NAME")
                );
                let code = code_for(tree.get(&path), edited.get(&path));
                let finding = Finding::new(
                    code,
                    "an edit here belongs to no patch, and was left in place",
                )
                .at(&path)
                .with_hint(hint);
                diagnostics.findings.push(with_excerpt(
                    finding,
                    tree.get(&path),
                    edited.get(&path),
                ));
            }
            Ok(Revision {
                series,
                manifest: None,
                tree,
                write: BTreeSet::new(),
            })
        },
    )
}
