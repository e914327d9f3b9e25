//! Which files a pipeline may change, even if it cannot be translated.

use super::{HARMLESS, READERS};
use crate::commands::import::recipe::shell::Call;
use crate::commands::import::recipe::{Reach, tags};

/// Programs that change no file but those in their arguments.
const WRITERS: [&str; 22] = [
    "sed", "gsed", "awk", "gawk", "yq", "cp", "mv", "rm", "rsync", "touch", "ln", "chmod", "mkdir",
    "install", "dos2unix", "tee", "truncate", "find", "tar", "unzip", "curl", "wget",
];

/// The commands of helm that write nothing into a chart.
const HELMS_READERS: [&str; 6] = ["template", "lint", "show", "package", "push", "repo"];

pub(super) fn of(pipeline: &[Call]) -> Reach {
    let names_its_files = |call: &Call| {
        let is_looked_up = call.arguments.iter().any(|word| tags::is_mark(word));
        only_prints(call) || (is_writer(call) && !is_looked_up)
    };
    if pipeline.iter().all(names_its_files) {
        Reach::NamedPaths
    } else {
        Reach::Unknown
    }
}

/// The paths that `call` may change, and the temporary ones that it reads.
pub(super) fn named_paths(call: &Call) -> Vec<String> {
    let mut words = call.arguments.clone();
    words.retain(|word| may_be_path(word));
    if builds_dependencies(call) {
        let chart = words.get(2).map_or(".", String::as_str);
        return vec![format!("{chart}/charts"), format!("{chart}/Chart.lock")];
    }
    let last = words.last().cloned();
    words.retain(|word| {
        let is_copied = call.program == "cp" && Some(word) != last.as_ref();
        word.starts_with("/tmp/") || !(only_prints(call) || is_copied)
    });
    words.extend(call.output.clone());
    words
}

fn may_be_path(word: &str) -> bool {
    !word.starts_with('-') && !word.contains([' ', ':', '=']) && !["", "."].contains(&word)
}

/// Its output may still go to a file.
fn only_prints(call: &Call) -> bool {
    let is_helms_reader = call.program == "helm" && call.has_any_argument(&HELMS_READERS);
    call.runs_any(&HARMLESS) || call.runs_any(&READERS) || is_helms_reader || call.output.is_some()
}

fn is_writer(call: &Call) -> bool {
    let is_in_place = |word: &String| word.starts_with('-') && word.contains('i');
    let is_perl_edit = call.program == "perl" && call.arguments.iter().any(is_in_place);
    call.runs_any(&WRITERS) || is_perl_edit || builds_dependencies(call)
}

fn builds_dependencies(call: &Call) -> bool {
    call.program == "helm" && call.has_any_argument(&["dependency", "dependencies", "dep"])
}
