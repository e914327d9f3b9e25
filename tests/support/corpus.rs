//! Where the test data is that other people wrote, and that this repository does not hold.

use std::env;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "CHARTPATCH_CORPUS";
const DEFAULT_FOLDER: &str = "../shared";

/// The folder that has `corpus/` in it: the one that `CHARTPATCH_CORPUS` names, or else `../shared`
/// if it is there. Both are relative to the project's root.
///
/// Panics if the variable names a folder with no corpus, so that a typo does not pass unnoticed.
pub fn outside_data() -> Option<PathBuf> {
    let Some(named) = env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return if_it_has_corpus(Path::new(DEFAULT_FOLDER));
    };
    let folder = if_it_has_corpus(Path::new(&named));
    assert!(
        folder.is_some(),
        "{VARIABLE} is {named:?}, which has no folder `corpus`"
    );
    folder
}

fn if_it_has_corpus(folder: &Path) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let folder = dunce::canonicalize(folder).ok()?;
    folder.join("corpus").is_dir().then_some(folder)
}
