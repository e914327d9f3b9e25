//! Holds the source to its layout: who may use whom, who may do I/O, and where things are written.
//!
//! The checker reads the syntax and follows imports. It knows no types and expands no macros.

mod circles;
mod examples;
mod parse;
mod project;
mod rules;

use std::sync::LazyLock;

use project::Project;
use rules::Offenders;

static PROJECT: LazyLock<Project> = LazyLock::new(|| Project::read(env!("CARGO_MANIFEST_DIR")));

#[track_caller]
fn require_none(rule: &str, offenders: Offenders) {
    let lines: Vec<String> = offenders.into_iter().collect();
    assert!(lines.is_empty(), "{rule}:\n  {}\n", lines.join("\n  "));
}

#[test]
fn everything_in_src_is_in_a_layer() {
    require_none(
        "src/ holds only the layers, lib.rs, main.rs and fuzz.rs. Move these into a layer",
        rules::files_outside_the_layers(&PROJECT),
    );
}

#[test]
fn a_layer_uses_only_itself_and_earlier_ones() {
    require_none(
        "The order is base, model, effects, engine, commands, cli, api. These use a later layer",
        rules::uses_of_later_layers(&PROJECT),
    );
}

#[test]
fn sibling_modules_form_no_import_circle() {
    require_none(
        "These imports form circles. Move what both sides need to the parent or to a new module",
        circles::imports_in_circles(&PROJECT),
    );
}

#[test]
fn the_pure_modules_do_no_io() {
    require_none(
        "base, model and commands/import/recipe take values and return values. These do I/O",
        rules::io_in_pure_modules(&PROJECT),
    );
}

#[test]
fn only_cli_reads_variables_or_prints() {
    require_none(
        "The environment and the terminal belong to cli. These use them from elsewhere",
        rules::variables_and_printing_outside_cli(&PROJECT),
    );
}

#[test]
fn methods_are_in_the_file_that_defines_their_type() {
    require_none(
        "These inherent `impl` blocks are for a type that another file defines",
        rules::impls_away_from_their_type(&PROJECT),
    );
}

#[test]
fn folders_are_walked_in_one_place() {
    require_none(
        "Only src/effects/walk.rs lists folders. These do it themselves",
        rules::walks_outside_the_walker(&PROJECT),
    );
}

#[test]
fn no_line_is_longer_than_100_columns() {
    require_none(
        "These lines are too long, and rustfmt may silently skip the statements around them",
        rules::long_lines(&PROJECT),
    );
}
