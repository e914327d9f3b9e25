//! The formats that CI systems read: GitHub's annotations, SARIF, and GitLab's code quality report.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::escape;
use super::text::totals;
use crate::base::digest::Digest;
use crate::base::finding::{Code, Finding, Severity};
use crate::base::outcome::Outcome;
use crate::model::manifest::MANIFEST;

/// The characters that a path has to escape to be a URI.
const ESCAPED_IN_URIS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// A finding with what these formats insist on.
struct Located<'a> {
    finding: &'a Finding,
    /// For a finding about a whole package, its manifest.
    path: String,
    line: usize,
    /// Unique in the report, and the same in the next one while the fault lasts.
    fingerprint: String,
}

fn locate<D>(outcomes: &[Outcome<D>]) -> Vec<Located<'_>> {
    let mut located = Vec::new();
    let mut times_seen: HashMap<String, usize> = HashMap::new();
    for outcome in outcomes {
        let manifest = format!("{}/{MANIFEST}", outcome.path);
        for finding in &outcome.findings {
            let path = finding.path().unwrap_or(manifest.trim_start_matches("./"));
            let key = format!("{}\n{path}", finding.code.name());
            let repeat = times_seen.entry(key.clone()).or_default();
            located.push(Located {
                finding,
                path: path.to_owned(),
                line: finding.line.unwrap_or(1),
                fingerprint: Digest::of(format!("{key}\n{repeat}").as_bytes()).hex(),
            });
            *repeat += 1;
        }
    }
    located
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// The message, the cause and the hint.
fn full_text(finding: &Finding, separator: &str) -> String {
    let mut text = finding.message.clone();
    if let Some(cause) = finding.cause() {
        text += &format!("{separator}Cause: {cause}");
    }
    if let Some(hint) = finding.hint() {
        text += &format!("{separator}Hint: {hint}");
    }
    text
}

/// One annotation for each finding. GitHub shows ten of a level in a step; the log and the step
/// summary have all.
pub(crate) fn github<D>(outcomes: &[Outcome<D>]) -> String {
    let annotations: String = locate(outcomes).iter().map(github_annotation).collect();
    format!("{annotations}{}\n", totals(outcomes))
}

fn github_annotation(located: &Located<'_>) -> String {
    let Located {
        finding,
        path,
        line,
        ..
    } = located;
    let mut body = format!("{path}: {}", full_text(finding, "\n"));
    if let Some(diff) = finding.diff() {
        body += &format!("\n{}", diff.trim_end());
    }
    let level = level(finding.severity);
    let file = escape::command_property(path);
    let title = escape::command_property(&format!("chartpatch: {}", finding.code.name()));
    let body = escape::command_data(&body);
    format!("::{level} file={file},line={line},title={title}::{body}\n")
}

pub(crate) fn sarif<D>(outcomes: &[Outcome<D>]) -> String {
    let rules: Vec<Value> = Code::ALL.iter().copied().map(sarif_rule).collect();
    let results: Vec<Value> = locate(outcomes).iter().map(sarif_result).collect();
    let driver = json!({
        "name": "chartpatch",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules,
    });
    escape::json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            // GitHub refuses a report that says otherwise. Each error is among the results.
            "invocations": [{ "executionSuccessful": true }],
            "results": results,
        }],
    }))
}

fn sarif_rule(code: Code) -> Value {
    let meaning = code.meaning();
    let consequence = match code.severity() {
        Severity::Error => "This fails `chartpatch check`.",
        Severity::Warning => "This fails `chartpatch check` only under `--strict`.",
    };
    let help =
        format!("{meaning} The alert's hint says what to do; `chartpatch check` repeats it.");
    json!({
        "id": code.name(),
        "shortDescription": { "text": meaning },
        "fullDescription": { "text": format!("{meaning} {consequence}") },
        "help": { "text": help },
        "defaultConfiguration": { "level": level(code.severity()) },
    })
}

fn sarif_result(located: &Located<'_>) -> Value {
    let code = located.finding.code;
    let uri = utf8_percent_encode(&located.path, ESCAPED_IN_URIS).to_string();
    // In a SARIF message, brackets make a link and braces a placeholder.
    let text = escape::lines(&full_text(located.finding, "\n"))
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({
        "ruleId": code.name(),
        "ruleIndex": Code::ALL.iter().position(|other| *other == code),
        "level": level(located.finding.severity),
        "message": { "text": text },
        "locations": [{
            "physicalLocation": {
                "artifactLocation": { "uri": uri },
                "region": { "startLine": located.line },
            },
        }],
        "partialFingerprints": { "chartpatch/v1": located.fingerprint },
    })
}

pub(crate) fn gitlab<D>(outcomes: &[Outcome<D>]) -> String {
    let issues: Vec<Value> = locate(outcomes).iter().map(gitlab_issue).collect();
    escape::json(&issues)
}

fn gitlab_issue(located: &Located<'_>) -> Value {
    let code = located.finding.code;
    let severity = match located.finding.severity {
        Severity::Error => "major",
        Severity::Warning => "minor",
    };
    json!({
        "description": escape::line(&full_text(located.finding, ". ")),
        "check_name": code.name(),
        "fingerprint": located.fingerprint,
        "severity": severity,
        "location": { "path": located.path, "lines": { "begin": located.line } },
    })
}
