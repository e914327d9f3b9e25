//! The rules that judge one name, file or line at a time. Each gives what breaks it.

use std::collections::BTreeSet;

use crate::parse::Role;
use crate::project::{Project, Reference};

/// One line for each offence, with its file and path.
pub(crate) type Offenders = BTreeSet<String>;

/// Each may use itself and those before it. All are folders but the last.
const LAYERS: [&str; 7] = [
    "base", "model", "effects", "engine", "commands", "cli", "api",
];
const FILES_OUTSIDE_THE_LAYERS: [&str; 3] = ["src/lib.rs", "src/main.rs", "src/fuzz.rs"];
const PURE_FOLDERS: [&str; 3] = ["src/base/", "src/model/", "src/commands/import/recipe/"];
const WALKER: &str = "src/effects/walk.rs";
const MAX_COLUMNS: usize = 100;

const IO_PATHS: &[&str] = &[
    "std::env",
    "std::fs",
    "std::io::stdin",
    "std::net",
    "std::os",
    "std::path::absolute",
    "std::process",
    "std::thread",
    "std::time",
    "git2",
    "reqwest",
    "tempfile",
    "walkdir",
];
const VARIABLE_PATHS: &[&str] = &[
    "std::env::home_dir",
    "std::env::var",
    "std::env::var_os",
    "std::env::vars",
    "std::env::vars_os",
];
const PRINTING_PATHS: &[&str] = &["std::io::stderr", "std::io::stdout", "anstream"];
const PRINTING_MACROS: &[&str] = &["dbg", "eprint", "eprintln", "print", "println"];

/// Methods of `Path` that touch the disk, and whose names give them away.
const DISK_METHODS: &[&str] = &[
    "canonicalize",
    "read_dir",
    "read_link",
    "symlink_metadata",
    "try_exists",
];
/// The others. Archive entries and trees have methods with these names too, so they count only in
/// a file that names `std::path`.
const AMBIGUOUS_DISK_METHODS: &[&str] = &["exists", "is_dir", "is_file", "is_symlink", "metadata"];

pub(crate) fn files_outside_the_layers(project: &Project) -> Offenders {
    let mut offenders = Offenders::new();
    for file in project.files.keys() {
        let is_placed =
            layer_of_file(file).is_some() || FILES_OUTSIDE_THE_LAYERS.contains(&file.as_str());
        if file.starts_with("src/") && !is_placed {
            offenders.insert(file.clone());
        }
    }
    offenders
}

pub(crate) fn uses_of_later_layers(project: &Project) -> Offenders {
    let mut offenders = Offenders::new();
    for reference in project.references() {
        let Some(own_layer) = layer_of_file(&reference.from.file) else {
            continue;
        };
        let too_late = reference.route.iter().find(|path| {
            let is_later = layer_of_path(path).is_some_and(|layer| layer > own_layer);
            is_later || is_within(path, "crate::fuzz")
        });
        if let Some(path) = too_late {
            let name = project.item_name(path);
            offenders.insert(format!("{}: {name}", reference.from.file));
        }
    }
    offenders
}

pub(crate) fn io_in_pure_modules(project: &Project) -> Offenders {
    let files_with_disk_paths: BTreeSet<&String> = project
        .references()
        .filter(|reference| !reference.is_in_test && refers_to(reference, &["std::path"]))
        .map(|reference| &reference.from.file)
        .collect();
    outside_tests(project, |reference| {
        let file = &reference.from.file;
        let is_pure = PURE_FOLDERS.iter().any(|folder| file.starts_with(folder));
        let may_be_on_a_path = files_with_disk_paths.contains(file);
        let touches_disk = calls_method(reference, DISK_METHODS)
            || (may_be_on_a_path && calls_method(reference, AMBIGUOUS_DISK_METHODS));
        is_pure && (touches_disk || refers_to(reference, IO_PATHS) || prints(reference))
    })
}

pub(crate) fn variables_and_printing_outside_cli(project: &Project) -> Offenders {
    outside_tests(project, |reference| {
        let is_in_cli = reference.from.file.starts_with("src/cli/");
        !is_in_cli && (refers_to(reference, VARIABLE_PATHS) || prints(reference))
    })
}

pub(crate) fn impls_away_from_their_type(project: &Project) -> Offenders {
    let mut offenders = Offenders::new();
    for reference in project.references() {
        if reference.role == Role::InherentImpl
            && let Some(home) = project.module_of(reference.target())
            && home.file != reference.from.file
        {
            offenders.insert(describe(&reference));
        }
    }
    offenders
}

pub(crate) fn walks_outside_the_walker(project: &Project) -> Offenders {
    outside_tests(project, |reference| {
        let walks = refers_to(reference, &["walkdir", "std::fs::read_dir"])
            || calls_method(reference, &["read_dir"]);
        walks && reference.from.file != WALKER
    })
}

pub(crate) fn long_lines(project: &Project) -> Offenders {
    let mut offenders = Offenders::new();
    for (file, text) in &project.files {
        if !file.ends_with(".rs") {
            continue;
        }
        for (number, line) in (1..).zip(text.lines()) {
            let columns = line.chars().count();
            if columns > MAX_COLUMNS {
                offenders.insert(format!("{file}:{number}: {columns} columns"));
            }
        }
    }
    offenders
}

fn outside_tests(project: &Project, offends: impl Fn(&Reference) -> bool) -> Offenders {
    project
        .references()
        .filter(|reference| !reference.is_in_test && offends(reference))
        .map(|reference| describe(&reference))
        .collect()
}

fn describe(reference: &Reference) -> String {
    let file = &reference.from.file;
    let path = reference.target().join("::");
    match reference.role {
        Role::Path => format!("{file}: {path}"),
        Role::MacroCall => format!("{file}: {path}!"),
        Role::MethodCall => format!("{file}: .{path}()"),
        Role::InherentImpl => format!("{file}: impl {path}"),
    }
}

fn layer_of_file(file: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| match *layer {
        "api" => file == "src/api.rs",
        folder => file.starts_with(&format!("src/{folder}/")),
    })
}

fn layer_of_path(path: &[String]) -> Option<usize> {
    match path {
        [root, name, ..] if root == "crate" => LAYERS.iter().position(|layer| layer == name),
        _ => None,
    }
}

/// Whether `path` is `prefix` or something inside it.
fn is_within(path: &[String], prefix: &str) -> bool {
    let mut segments = path.iter();
    prefix
        .split("::")
        .all(|expected| segments.next().is_some_and(|segment| segment == expected))
}

fn refers_to(reference: &Reference, prefixes: &[&str]) -> bool {
    let target = reference.target();
    reference.role != Role::MethodCall && prefixes.iter().any(|prefix| is_within(target, prefix))
}

/// Whether it is `.name()` or `Path::name`, for one of `names`.
fn calls_method(reference: &Reference, names: &[&str]) -> bool {
    let is_method = reference.role == Role::MethodCall || refers_to(reference, &["std::path"]);
    is_method && ends_in(reference, names)
}

fn prints(reference: &Reference) -> bool {
    let is_print_macro = reference.role == Role::MacroCall && ends_in(reference, PRINTING_MACROS);
    is_print_macro || refers_to(reference, PRINTING_PATHS)
}

fn ends_in(reference: &Reference, names: &[&str]) -> bool {
    names.contains(&reference.target().last().unwrap().as_str())
}
