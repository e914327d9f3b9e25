//! Writes a lock's text: sorted, one file a line, and the same for the same lock.

use std::fmt::{self, Write};

use super::{Lock, LockedChart, LockedSubchart};
use crate::base::tree::HashTree;
use crate::base::yaml;
use crate::model::manifest::{ChartKey, KeyValue};
use crate::model::record::PatchNote;
use crate::model::transform::ChartVersions;

const HEADER: &str = "# Written by chartpatch. Commit it, and leave it to `chartpatch update`.";

pub(super) fn lock(lock: &Lock) -> String {
    let mut text = String::new();
    write_lock(&mut text, lock).expect("a string takes every write");
    text
}

fn write_lock(out: &mut String, lock: &Lock) -> fmt::Result {
    writeln!(out, "{HEADER}")?;
    writeln!(out, "format: {}", lock.format.number())?;
    let no_charts = if lock.charts.is_empty() { " []" } else { "" };
    writeln!(out, "charts:{no_charts}")?;
    for chart in &lock.charts {
        write_chart(out, chart)?;
    }
    if !lock.patches.is_empty() {
        writeln!(out, "patches:")?;
    }
    for note in &lock.patches {
        write_note(out, note)?;
    }
    if !lock.written_changes.is_empty() {
        writeln!(out, "written:")?;
    }
    for (path, hash) in &lock.written_changes {
        let path = yaml::scalar(path.as_str());
        match hash {
            Some(hash) => writeln!(out, "  {path}: {hash}")?,
            None => writeln!(out, "  {path}: null")?,
        }
    }
    Ok(())
}

fn write_chart(out: &mut String, locked: &LockedChart) -> fmt::Result {
    let chart = locked.as_chart();
    let mut lead = "  - ";
    for key in ChartKey::ALL
        .into_iter()
        .filter(|key| key.is_copied_to_lock())
    {
        let name = key.spelling(&locked.source);
        match chart.value(key) {
            Some(KeyValue::Maps(maps)) => {
                writeln!(out, "{lead}{name}:")?;
                for map in maps {
                    writeln!(out, "      - {map}")?;
                }
            }
            Some(value) => writeln!(out, "{lead}{name}: {}", value.to_yaml())?,
            None => continue,
        }
        lead = "    ";
    }
    if let Some(name) = &locked.upstream_name {
        writeln!(out, "    chart: {}", yaml::scalar(name))?;
    }
    let pin = &locked.pin;
    if let Some(version) = &pin.version {
        writeln!(out, "    version: {}", yaml::quoted(version))?;
    }
    if let Some(requested) = &locked.stands_in_for {
        writeln!(out, "    for: {}", yaml::quoted(requested))?;
    }
    writeln!(out, "    url: {}", yaml::scalar(&pin.url))?;
    if let Some(digest) = pin.digest {
        writeln!(out, "    digest: {digest}")?;
    }
    if let Some(commit) = &pin.commit {
        writeln!(out, "    commit: {}", yaml::quoted(commit))?;
    }
    let ChartVersions { chart, app } = &locked.versions;
    if chart.is_some() || app.is_some() {
        writeln!(out, "    versions:")?;
    }
    for (name, version) in [("chartVersion", chart), ("appVersion", app)] {
        if let Some(version) = version {
            writeln!(out, "      {name}: {}", yaml::quoted(version))?;
        }
    }
    if !locked.subcharts.is_empty() {
        writeln!(out, "    dependencies:")?;
    }
    for LockedSubchart { folder, repo, pin } in &locked.subcharts {
        writeln!(out, "      - folder: {}", yaml::scalar(folder.as_str()))?;
        writeln!(out, "        repo: {}", yaml::scalar(repo))?;
        writeln!(out, "        version: {}", yaml::quoted(&pin.label()))?;
        writeln!(out, "        url: {}", yaml::scalar(&pin.url))?;
        writeln!(out, "        digest: {}", pin.id())?;
    }
    write_hashes(out, "files", &locked.files)?;
    write_hashes(out, "transformed", &locked.transformed)
}

fn write_hashes(out: &mut String, key: &str, hashes: &HashTree) -> fmt::Result {
    if !hashes.is_empty() {
        writeln!(out, "    {key}:")?;
    }
    for (path, hash) in hashes {
        writeln!(out, "      {}: {hash}", yaml::scalar(path.as_str()))?;
    }
    Ok(())
}

fn write_note(out: &mut String, note: &PatchNote) -> fmt::Result {
    let file = yaml::scalar(note.file.as_str());
    write!(out, "  - {{file: {file}, digest: {}", note.digest.hex())?;
    if !note.offsets.is_empty() {
        let offsets: Vec<String> = note.offsets.iter().map(i64::to_string).collect();
        write!(out, ", offsets: [{}]", offsets.join(", "))?;
    }
    writeln!(out, "}}")
}
