//! `patch drop`: removes a patch and its effect.

use super::{Edited, Revision, revise, unlist};
use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::hint::{Run, hint};
use crate::base::path::TreePath;
use crate::base::tree;
use crate::effects::workspace::Package;
use crate::engine::drift::Cause;
use crate::engine::{Context, Diagnostics};
use crate::model::series::rebase::{self, Collision};

pub(crate) fn drop_patch(
    cx: &Context,
    package: &Package,
    name: &str,
    force: bool,
    diagnostics: &mut Diagnostics,
) -> Result<Edited> {
    revise(
        cx,
        package,
        diagnostics,
        |comparison, causes, diagnostics| {
            let (old, build) = (&comparison.inputs.series, &comparison.build);
            let dropped = comparison.inputs.patch_called(package, name)?;
            let depends = |later: usize, path: &TreePath| {
                let later = &old[later].entry.file;
                let hint = hint!(
                    "drop that first with {}; or undo the change by hand and run {}",
                    Run::PatchDrop.arg(later.name()),
                    Run::PatchNew.arg("NAME")
                );
                Error::new(
                    Code::Conflict,
                    format!("{later} depends on this patch, in `{path}`"),
                    hint,
                )
                .at(&old[dropped].entry.file)
            };
            let trees = rebase::without(build, dropped)
                .map_err(|Collision { patch, path }| depends(patch, &path))?;
            let mut series = old[..dropped].to_vec();
            for later in dropped + 1..old.len() {
                let paths = build.applied[later].paths();
                match paths
                    .iter()
                    .find(|path| trees[later - 1].get(**path) != build.before(later).get(**path))
                {
                    Some(path) if trees[later] == trees[later - 1] => {
                        return Err(depends(later, path));
                    }
                    Some(_) => series.push(comparison.remade(later, &trees)?),
                    None => series.push(old[later].clone()),
                }
            }

            let tree = trees[trees.len() - 1].clone();
            let mut write = tree::differing(build.tree(), &tree);
            write.retain(|path| tree.get(path) != comparison.actual.get(path));
            if let Some(dest) = comparison
                .absent_dests()
                .into_iter()
                .find(|dest| write.iter().any(|path| path.is_within(dest)))
            {
                return Err(Error::new(
                    Code::Missing,
                    "this dest is missing",
                    hint!("bring it back with `git restore`, or with {}", Run::Update),
                )
                .at(dest));
            }
            let hint = hint!(
                "record it first with {}, or discard it by adding `--force`",
                Run::PatchNew.arg("NAME")
            );
            let endangered = write.iter().filter(|path| {
                !force
                    && (causes
                        .get(*path)
                        .is_some_and(|cause| *cause != Cause::OutOfDate)
                        || !comparison.in_focus(path)
                            && comparison.actual.get(*path) != build.tree().get(*path))
            });
            diagnostics.refuse(
                endangered
                    .map(|path| {
                        comparison
                            .describe_edit(&comparison.actual, path, Code::HandEdit, "")
                            .with_hint(hint.clone())
                    })
                    .collect(),
            )?;

            let mut editor = comparison.inputs.editor(comparison.snapshot)?;
            unlist(&mut editor, old, &series)?;
            Ok(Revision {
                series,
                manifest: Some(editor.finish()?),
                tree,
                write,
            })
        },
    )
}
