//! Tests on other people's charts, patches and upgrade histories, which are read from `../shared`.

mod adoption;
mod conformance;
mod packages;
#[path = "../support/mod.rs"]
mod support;
mod upgrades;

use std::path::PathBuf;

fn shared(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path)
        .canonicalize()
        .expect("these tests need ../shared")
}

/// The folders in `folder`, by name.
fn cases(folder: PathBuf) -> Vec<(String, PathBuf)> {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let mut cases: Vec<_> = entries
        .map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
        .collect();
    cases.sort();
    cases
}

fn read_json(file: PathBuf) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}
