//! The result of `import`: what needs a look in each package, then one table.

use super::summary::local;
use super::{escape, text};
use crate::base::outcome::Outcome;
use crate::base::wording::{clip, count, list_some};
use crate::commands::diff::DRIFT;
use crate::commands::import::{ImportResult, Imported};

fn word(verdict: ImportResult) -> &'static str {
    match verdict {
        ImportResult::Clean => "clean",
        ImportResult::Drifted => "drifted",
        ImportResult::Captured => "captured",
        ImportResult::Skipped => "skipped",
        ImportResult::NotImported => "not imported",
    }
}

fn row(outcome: &Outcome<Imported>, imported: &Imported) -> Vec<String> {
    let mut charts: Vec<_> = imported
        .charts
        .iter()
        .map(|chart| format!("{} {}", chart.name, chart.version))
        .collect();
    charts.dedup();
    let detail = match imported.result {
        ImportResult::Skipped => "it has a manifest already".into(),
        ImportResult::NotImported => outcome
            .findings
            .first()
            .map(|finding| clip(&finding.message, 120))
            .unwrap_or_default(),
        ImportResult::Clean => charts.join(", "),
        ImportResult::Drifted | ImportResult::Captured => format!(
            "{}: {}",
            charts.join(", "),
            list_some(imported.drifted.iter().map(|path| local(outcome, path)), 8)
        ),
    };
    vec![word(imported.result).into(), outcome.path.clone(), detail]
}

pub(crate) fn render(outcomes: &[Outcome<Imported>]) -> String {
    let all = || {
        outcomes
            .iter()
            .filter_map(|outcome| Some((outcome, outcome.details.as_ref()?)))
    };
    let mut out: String = outcomes
        .iter()
        .map(|outcome| {
            text::findings(
                outcome
                    .findings
                    .iter()
                    .filter(|finding| !DRIFT.contains(&finding.code)),
            )
        })
        .collect();
    let mut lines = Vec::new();
    for (outcome, imported) in all() {
        lines.extend(imported.untranslated.iter().map(|line| {
            format!(
                "not translated: {}:{}: {}",
                line.path,
                line.line,
                clip(&line.text, 200)
            )
        }));
        lines.extend(
            imported
                .ignored
                .iter()
                .map(|path| format!("put under `ignore`: {path}")),
        );
        lines.extend(
            outcome
                .notes
                .iter()
                .map(|note| format!("note: {}: {note}", outcome.path)),
        );
    }
    lines.extend((!lines.is_empty() || !out.is_empty()).then(String::new));
    lines.extend(text::table(
        &all()
            .map(|(outcome, imported)| row(outcome, imported))
            .collect::<Vec<_>>(),
    ));

    let number = |verdict: ImportResult| {
        all()
            .filter(|(_, imported)| imported.result == verdict)
            .count()
    };
    let verdicts = [
        ImportResult::Clean,
        ImportResult::Captured,
        ImportResult::Drifted,
        ImportResult::NotImported,
        ImportResult::Skipped,
    ]
    .into_iter()
    .filter(|verdict| number(*verdict) > 0);
    let (tally, is_dry) = (
        verdicts
            .map(|verdict| format!("{} {}", number(verdict), word(verdict)))
            .collect::<Vec<_>>(),
        all().any(|(_, imported)| imported.written.dry_run),
    );
    lines.push(match outcomes.len() {
        0 => "nothing is left to import".into(),
        packages => format!(
            "\n{}: {}{}",
            count(packages, "package"),
            tally.join(", "),
            if is_dry { "; nothing was written" } else { "" }
        ),
    });
    if number(ImportResult::Drifted) > 0 {
        lines.push(match is_dry {
            true => "With `--capture`, what differs is recorded as a patch.".into(),
            false => "See what differs with `chartpatch diff`, and keep it with `chartpatch -C PACKAGE patch new NAME`.".into(),
        });
    }
    let target = all().find_map(|(_, imported)| imported.target.as_ref());
    lines.push(target.map(|target| format!("\nUse this target from now on, with any untranslated lines that change files outside the charts:\n\n{target}")).unwrap_or_default());
    // Only the lines that are built here from fixed text have line ends of their own.
    out.extend(
        lines
            .iter()
            .map(|line| if line.starts_with('\n') { escape::lines(line) } else { escape::line(line) } + "\n"),
    );
    out.trim_end().to_owned() + "\n"
}
