//! `patch export`: one patch, rebased on pristine upstream, as a mail that `git am` takes.

use base64::Engine as _;
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::finding::Code;
use crate::base::path::{self, TreePath};
use crate::base::{text, tree};
use crate::commands::check;
use crate::effects::snapshot::{At, Snapshot};
use crate::effects::workspace::Package;
use crate::engine::{Context, Diagnostics};
use crate::model::layout;
use crate::model::patch::{self, About, Style};
use crate::model::series::rebase::{self, Collision};

#[derive(Debug, Serialize)]
pub(crate) struct Exported {
    #[serde(serialize_with = "crate::commands::diff::lossy")]
    pub(crate) patch: Vec<u8>,
}

/// `prefix` is the chart's folder in upstream's repository; the default is the chart's `path`.
pub(crate) fn export(
    cx: &Context,
    package: &Package,
    name: &str,
    prefix: Option<&str>,
    diagnostics: &mut Diagnostics,
) -> Result<Exported> {
    let _guard = check::hold_still(package, &At::Disk)?;
    let snapshot = Snapshot::new(package, At::Disk)?;
    let comparison = super::comparison(cx, &snapshot, diagnostics)?;
    let (series, charts, base) = (
        &comparison.inputs.series,
        &comparison.inputs.manifest.charts,
        &comparison.build.base,
    );
    let index = comparison.inputs.patch_called(package, name)?;
    let file = &series[index].entry.file;
    let patched =
        rebase::alone(&comparison.build, index).map_err(|Collision { patch, path }| {
            let message = format!(
                "this patch depends on {}, in `{path}`, so it does not fit pristine upstream",
                series[patch].entry.file
            );
            Error::new(
                Code::Conflict,
                message,
                "send that patch upstream first, or merge the two",
            )
            .at(file)
        })?;

    let changed: Vec<_> = tree::differing(base, &patched)
        .into_iter()
        .filter(|path| comparison.in_focus(path))
        .collect();
    let owner = |path: &TreePath| {
        charts.iter().find(|chart| {
            Some(&chart.layout.dest)
                == layout::owner(charts.iter().map(|chart| &chart.layout.dest), path)
        })
    };
    let owners: Vec<_> = changed.iter().filter_map(owner).collect();
    if owners.is_empty() {
        return Err(Error::invalid(
            "this patch changes nothing in pristine upstream",
            "it only undoes an earlier patch, or is for another chart",
        )
        .at(file));
    }
    if owners
        .iter()
        .any(|chart| !chart.request.moves_with(&owners[0].request))
    {
        return Err(Error::invalid(
            "this patch changes the charts of several upstreams",
            "choose one with `--chart NAME`",
        )
        .at(file));
    }
    let prefix = prefix
        .map(|prefix| {
            path::resolve("", prefix).ok_or_else(|| {
                Error::invalid(
                    "`--prefix` leaves the repository",
                    "give the chart's folder in upstream's repository",
                )
            })
        })
        .transpose()?;
    let section = |(path, chart): (&TreePath, &&crate::model::manifest::Chart)| {
        let layout = &chart.layout;
        let folder = prefix
            .as_deref()
            .or(layout.path.as_ref().map(TreePath::as_str))
            .unwrap_or_default();
        let upstream_name = || {
            TreePath::parse(path::name(
                chart
                    .request
                    .filled_address()
                    .split('?')
                    .next()
                    .unwrap_or_default(),
            ))
            .ok()
        };
        let inner = path
            .below(&layout.dest)
            .or_else(upstream_name)
            .unwrap_or_else(|| path.clone());
        patch::diff_file(
            &inner,
            base.get(path),
            patched.get(path),
            &Style::git(folder, None),
        )
        .unwrap_or_default()
    };
    let diff: Vec<u8> = changed.iter().zip(&owners).flat_map(section).collect();
    let author = || package.repo().and_then(|repo| repo.author());
    Ok(Exported {
        patch: mail(series[index].patch.about(), file, author, &diff),
    })
}

fn mail(
    about: About,
    file: &TreePath,
    user: impl FnOnce() -> Option<String>,
    diff: &[u8],
) -> Vec<u8> {
    let author = about
        .author
        .filter(|author| author.contains('@'))
        .or_else(user)
        .unwrap_or_else(|| "chartpatch <chartpatch@localhost>".into());
    let subject = about.subject.unwrap_or_else(|| {
        file.name()
            .rsplit_once('.')
            .map_or(file.name(), |(stem, _)| stem)
            .to_owned()
    });
    // Only a date that came from a mail is sure to be in a form that git reads.
    let date = about
        .date
        .filter(|date| date.contains(':'))
        .map(|date| format!("Date: {date}\n"))
        .unwrap_or_default();
    let description = if about.body.is_empty() {
        String::new()
    } else {
        format!("{}\n", about.body)
    };
    let body = [description.as_bytes(), b"---\n", diff].concat();
    // `git am` strips CRs from a mail unless they are encoded.
    let (encoding, body) = match text::has_crlf(&body) {
        true => (
            "base64",
            body.chunks(57)
                .flat_map(|line| {
                    (base64::prelude::BASE64_STANDARD.encode(line) + "\n").into_bytes()
                })
                .collect(),
        ),
        false => ("8bit", body),
    };
    let head = format!(
        "From {} Mon Sep 17 00:00:00 2001\nFrom: {author}\n{date}Subject: [PATCH] {subject}\nMIME-Version: 1.0\n\
         Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: {encoding}\n\n",
        "0".repeat(40)
    );
    [head.into_bytes(), body].concat()
}
