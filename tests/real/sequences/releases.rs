//! The upstream chart, in releases that change lines, add files and delete files.

use std::collections::BTreeMap;

/// The text of each file, by its path.
pub(super) type Texts = BTreeMap<String, String>;

pub(super) const VERSIONS: [&str; 4] = ["1.0.0", "2.0.0", "3.0.0", "4.0.0"];

/// Where a package has the chart.
pub(super) const DEST: &str = "charts/demo";

/// A file that only the later releases have, so that a user can add it first.
pub(super) const LATE_FILE: &str = "templates/metrics.yaml";

pub(super) fn files(version: &str) -> Texts {
    let release = VERSIONS.iter().position(|known| *known == version).unwrap() + 1;
    let mut files = Texts::new();
    let chart = format!("apiVersion: v2\nname: demo\nversion: {version}\n");
    files.insert("Chart.yaml".into(), chart);
    files.insert("values.yaml".into(), settings("value", 9, release));
    files.insert("templates/app.yaml".into(), settings("app", 5, release));
    if release <= 2 {
        files.insert("templates/legacy.yaml".into(), settings("legacy", 3, 1));
    }
    if release >= 3 {
        files.insert(LATE_FILE.into(), settings("metric", 3, release));
    }
    files
}

/// Every odd line differs between releases, and each release adds a line at the end.
fn settings(key: &str, lines: usize, release: usize) -> String {
    let mut text = String::new();
    for line in 1..lines + release {
        let value = match line % 4 {
            1 => release,
            3 => release / 2,
            _ => 0,
        };
        text += &format!("{key}{line}: {value}\n");
    }
    text
}
