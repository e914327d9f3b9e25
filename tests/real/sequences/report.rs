//! Reads what a command printed with `--format json`.

use serde_json::Value;

pub(super) struct Report {
    pub(super) succeeded: bool,
    pub(super) packages: Vec<Value>,
}

/// A finding that is no mere warning.
#[derive(Clone)]
pub(super) struct Problem {
    pub(super) package: String,
    pub(super) code: String,
    pub(super) path: String,
    pub(super) message: String,
    pub(super) hint: String,
}

impl Report {
    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for package in &self.packages {
            for finding in items(&package["findings"]) {
                if finding["severity"] == "error" {
                    problems.push(Problem {
                        package: text(&package["path"]),
                        code: text(&finding["code"]),
                        path: text(&finding["path"]),
                        message: text(&finding["message"]),
                        hint: text(&finding["hint"]),
                    });
                }
            }
        }
        problems
    }

    pub(super) fn passed_packages(&self) -> Vec<String> {
        self.packages_where(|package| package["status"] == "ok")
    }

    pub(super) fn aborted_packages(&self) -> Vec<String> {
        self.packages_where(|package| package["aborted"] == true)
    }

    /// The packages whose upgrade has come to a new conflict.
    pub(super) fn stopped_packages(&self) -> Vec<String> {
        self.packages_where(|package| {
            let patches = items(&package["patches"]);
            patches.iter().any(|patch| patch["fate"] == "conflict")
        })
    }

    fn packages_where(&self, is_wanted: impl Fn(&Value) -> bool) -> Vec<String> {
        let wanted = self.packages.iter().filter(|package| is_wanted(package));
        wanted.map(|package| text(&package["path"])).collect()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
