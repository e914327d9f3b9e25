//! The formats that CI systems read: GitHub's annotations, SARIF, and GitLab's code quality report.

use std::collections::HashMap;

use serde_json::json;

use super::escape;
use super::text::totals;
use crate::base::digest::Digest;
use crate::base::finding::{Code, Finding, Severity, Status};
use crate::base::outcome::Outcome;
use crate::model::manifest::MANIFEST;

/// A finding with what these formats insist on.
struct Located<'a> {
    finding: &'a Finding,
    /// For a finding about a whole package, its manifest.
    path: String,
    line: usize,
    /// Unique in the report, and the same in the next one while the fault lasts.
    fingerprint: String,
}

fn located<D>(outcomes: &[Outcome<D>]) -> Vec<Located<'_>> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let all = outcomes.iter().flat_map(|outcome| {
        outcome
            .findings
            .iter()
            .map(move |finding| (outcome, finding))
    });
    let locate = |(outcome, finding): (&Outcome<D>, _)| {
        let finding: &Finding = finding;
        let path = finding.path.clone().unwrap_or_else(|| {
            format!("{}/{MANIFEST}", outcome.path)
                .trim_start_matches("./")
                .to_owned()
        });
        let key = format!("{}\n{path}", finding.code.name());
        let repeat = *seen
            .entry(key.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        (
            finding,
            path,
            Digest::of(format!("{key}\n{repeat}").as_bytes()).hex(),
        )
    };
    all.map(locate)
        .map(|(finding, path, fingerprint)| Located {
            finding,
            path,
            line: finding.line.unwrap_or(1),
            fingerprint,
        })
        .collect()
}

fn level(code: Code) -> &'static str {
    if code.severity() == Severity::Error {
        "error"
    } else {
        "warning"
    }
}

fn full_text(finding: &Finding, separator: &str) -> String {
    let labelled = |label: &str, text: Option<&str>| text.map(|text| format!("{label}: {text}"));
    [
        Some(finding.message.clone()),
        labelled("Cause", finding.cause()),
        labelled("Hint", finding.hint()),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join(separator)
}

/// One annotation for each finding. GitHub shows ten of a level in a step; the log and the step summary have all.
pub(crate) fn github<D>(outcomes: &[Outcome<D>]) -> String {
    let annotation = |Located {
                          finding,
                          path,
                          line,
                          ..
                      }: Located<'_>| {
        let body = format!(
            "{}{}",
            full_text(finding, "\n"),
            finding
                .diff
                .as_ref()
                .map(|diff| format!("\n{}", diff.trim_end()))
                .unwrap_or_default()
        );
        let title = escape::command_property(&format!("chartpatch: {}", finding.code.name()));
        format!(
            "::{} file={},line={line},title={title}::{}\n",
            level(finding.code),
            escape::command_property(&path),
            escape::command_data(&format!("{path}: {body}"))
        )
    };
    located(outcomes)
        .into_iter()
        .map(annotation)
        .collect::<String>()
        + &totals(outcomes)
        + "\n"
}

pub(crate) fn sarif<D>(outcomes: &[Outcome<D>]) -> String {
    const IN_PATHS: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let rule = |code: &Code| json!({ "id": code.name(), "shortDescription": { "text": code.meaning() }, "defaultConfiguration": { "level": level(*code) } });
    let result = |Located {
                      finding,
                      path,
                      line,
                      fingerprint,
                  }: Located<'_>| {
        let uri = percent_encoding::utf8_percent_encode(&path, IN_PATHS).to_string();
        // In a SARIF message, brackets make a link.
        let text = escape::lines(&full_text(finding, "\n"))
            .replace('[', "\\[")
            .replace(']', "\\]");
        json!({
            "ruleId": finding.code.name(),
            "ruleIndex": Code::ALL.iter().position(|code| *code == finding.code),
            "level": level(finding.code),
            "message": { "text": text },
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line } } }],
            "partialFingerprints": { "chartpatch/v1": fingerprint },
        })
    };
    escape::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "chartpatch", "version": env!("CARGO_PKG_VERSION"), "rules": Code::ALL.iter().map(rule).collect::<Vec<_>>() } },
            "invocations": [{ "executionSuccessful": crate::base::outcome::worst(outcomes) != Status::Error }],
            "results": located(outcomes).into_iter().map(result).collect::<Vec<_>>(),
        }],
    }))
}

pub(crate) fn gitlab<D>(outcomes: &[Outcome<D>]) -> String {
    let issue = |Located {
                     finding,
                     path,
                     line,
                     fingerprint,
                 }: Located<'_>| {
        json!({
            "description": escape::line(&full_text(finding, ". ")),
            "check_name": finding.code.name(),
            "fingerprint": fingerprint,
            "severity": if finding.code.severity() == Severity::Error { "major" } else { "minor" },
            "location": { "path": path, "lines": { "begin": line } },
        })
    };
    escape::json(&located(outcomes).into_iter().map(issue).collect::<Vec<_>>())
}
