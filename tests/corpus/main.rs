//! Tests on other people's charts, patches and upgrade histories. They are read from the folder
//! that `CHARTPATCH_CORPUS` names, which is `../shared` by default.

mod adoption;
mod conformance;
mod packages;
#[path = "../support/mod.rs"]
mod support;
mod transforms;
mod upgrades;

use std::path::PathBuf;

use support::corpus::outside_data;

/// A file or folder of the outside test data.
fn shared(path: &str) -> PathBuf {
    let folder = outside_data().expect("these tests need CHARTPATCH_CORPUS, or ../shared");
    let path = folder.join(path);
    dunce::canonicalize(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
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
