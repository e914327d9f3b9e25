//! Tests of the checker, on made-up sources: each rule can fail, and spares what it should.

use crate::circles::imports_in_circles;
use crate::project::Project;
use crate::rules::{self, Offenders};

const NONE: [&str; 0] = [];

/// What `rule` finds in `files`, each of which is a path and a text.
fn check(rule: fn(&Project) -> Offenders, files: &[(&str, &str)]) -> Vec<String> {
    let files = [("src/lib.rs", "")]
        .iter()
        .chain(files)
        .map(|(path, text)| (path.to_string(), text.to_string()))
        .collect();
    rule(&Project::new(files)).into_iter().collect()
}

#[test]
fn an_unknown_entry_in_src_is_found() {
    let files = [
        ("src/api.rs", ""),
        ("src/base/mod.rs", ""),
        ("src/fuzz.rs", ""),
        ("src/main.rs", ""),
        ("src/notes.txt", ""),
        ("src/util.rs", ""),
        ("src/basement/mod.rs", ""),
        ("tests/other.rs", ""),
    ];
    assert_eq!(
        check(rules::files_outside_the_layers, &files),
        ["src/basement/mod.rs", "src/notes.txt", "src/util.rs"]
    );
}

#[test]
fn a_later_layer_is_found_however_it_is_spelled() {
    for text in [
        "use crate::cli::Args;",
        "use crate::cli::Args as Other;",
        "use crate::{base::Tree, cli::{Args}};",
        "use super::super::cli::Args;",
        "use self::super::super::cli::Args;",
        "use crate::Args;",
        "use crate as root; fn f(_: root::cli::Args) {}",
        "fn f() { use crate::cli::Args; }",
        "fn f() { crate::cli::Args::parse(); }",
        "fn f(_: Vec<crate::cli::Args>) {}",
        "fn f() { assert!(vec![(1, crate::cli::Args::new())].is_empty()); }",
        "fn f() { vec![0..crate::cli::Args::count()]; }",
        "macro_rules! m { () => { $crate::cli::Args }; }",
        "#[arg(default = crate::cli::Args)] struct S;",
        "mod inner { use super::super::super::cli::Args; }",
        "#[cfg(test)] mod tests { use crate::cli::Args; }",
    ] {
        let files = [
            ("src/lib.rs", "mod cli; pub use cli::Args;"),
            ("src/cli/mod.rs", "pub struct Args;"),
            ("src/model/a.rs", text),
        ];
        assert_eq!(
            check(rules::uses_of_later_layers, &files),
            ["src/model/a.rs: crate::cli::Args"],
            "{text}"
        );
    }
}

#[test]
fn each_layer_may_use_exactly_those_up_to_itself() {
    let layers = [
        ("base", "src/base/mod.rs"),
        ("model", "src/model/mod.rs"),
        ("effects", "src/effects/mod.rs"),
        ("engine", "src/engine/mod.rs"),
        ("commands", "src/commands/mod.rs"),
        ("cli", "src/cli/mod.rs"),
        ("api", "src/api.rs"),
    ];
    for (user_rank, (_, file)) in layers.iter().enumerate() {
        for (used_rank, (used, _)) in layers.iter().enumerate() {
            let text = format!("fn f(_: crate::{used}::Thing) {{}}");
            let offenders = check(rules::uses_of_later_layers, &[(file, &text)]);
            assert_eq!(
                offenders.is_empty(),
                used_rank <= user_rank,
                "{file}: {text}"
            );
        }
    }
}

#[test]
fn comments_strings_and_the_files_outside_the_layers_may_name_any_layer() {
    let files = [
        ("src/fuzz.rs", "use crate::cli::Args;"),
        (
            "src/base/a.rs",
            "/// [`crate::cli`]\nconst A: &str = \"crate::cli\";",
        ),
        (
            "src/base/b.rs",
            "mod cli {} fn f(api: u8) { cli::run(api) }",
        ),
    ];
    assert_eq!(check(rules::uses_of_later_layers, &files), NONE);
}

#[test]
fn a_circle_is_found_without_what_only_leads_to_it() {
    let files = [
        ("src/model/a.rs", "use super::b::B;"),
        ("src/model/b.rs", "fn f() { crate::model::c::run() }"),
        ("src/model/c/mod.rs", "mod deep;"),
        ("src/model/c/deep.rs", "use crate::model::a::A;"),
        ("src/model/d.rs", "use super::a::A;"),
    ];
    assert_eq!(
        check(imports_in_circles, &files),
        [
            "model::a -> b: src/model/a.rs: crate::model::b::B",
            "model::b -> c: src/model/b.rs: crate::model::c::run",
            "model::c -> a: src/model/c/deep.rs: crate::model::a::A",
        ]
    );
}

#[test]
fn a_circle_is_found_through_the_parents_imports() {
    for (parent, child) in [
        ("pub use self::a::A;", "use super::A;"),
        ("mod a; use a::A;", "use crate::model::p::A;"),
        ("pub use self::a::A as Renamed;", "use super::Renamed;"),
        ("pub use self::a::*;", "use super::A;"),
        ("pub use self::a::A;", "use super::*; fn f(_: A) {}"),
    ] {
        let files = [
            ("src/model/p/mod.rs", parent),
            ("src/model/p/a.rs", "use super::b::B; pub struct A;"),
            ("src/model/p/b.rs", child),
        ];
        assert_eq!(
            check(imports_in_circles, &files),
            [
                "model::p::a -> b: src/model/p/a.rs: crate::model::p::b::B",
                "model::p::b -> a: src/model/p/b.rs: crate::model::p::a::A",
            ],
            "{parent} {child}"
        );
    }
}

#[test]
fn parents_and_tests_close_no_circle() {
    let files = [
        ("src/model/mod.rs", "use self::{a::A, b::B}; struct Shared;"),
        ("src/model/a.rs", "use super::{B, Shared};"),
        (
            "src/model/b.rs",
            "use super::Shared; #[cfg(test)] mod tests { use super::super::A; }",
        ),
    ];
    assert_eq!(check(imports_in_circles, &files), NONE);
}

#[test]
fn io_is_found_in_each_pure_folder() {
    for (text, offence) in [
        ("use std::{fmt, fs};", "std::fs"),
        ("use std::env::args as words;", "std::env::args"),
        ("fn f() { ::std::process::exit(1) }", "std::process::exit"),
        ("fn f(_: std::net::TcpStream) {}", "std::net::TcpStream"),
        ("use std::thread::*;", "std::thread"),
        (
            "fn f() { vec![std::time::UNIX_EPOCH]; }",
            "std::time::UNIX_EPOCH",
        ),
        (
            "use std::io::{self, Read}; fn f() { io::stdin(); }",
            "std::io::stdin",
        ),
        ("use std::io::stdout;", "std::io::stdout"),
        ("use std::io::stderr;", "std::io::stderr"),
        ("fn f() { println!(); }", "println!"),
        ("fn f() { vec![dbg!(1)]; }", "dbg!"),
        (
            "fn f(path: &std::path::Path) { path.exists(); }",
            ".exists()",
        ),
        (
            "use std::path::Path; fn f() { g(Path::is_dir) }",
            "std::path::Path::is_dir",
        ),
        (
            "fn f() { assert!(root().canonicalize()); }",
            ".canonicalize()",
        ),
        ("use git2::Oid;", "git2::Oid"),
        ("use reqwest::Url;", "reqwest::Url"),
        ("use tempfile::tempfile;", "tempfile::tempfile"),
        ("use walkdir::WalkDir;", "walkdir::WalkDir"),
        ("#[cfg(not(test))] use std::fs;", "std::fs"),
        ("#[cfg(any(test, unix))] use std::fs;", "std::fs"),
        ("#[cfg(test)] fn f() {} use std::fs;", "std::fs"),
    ] {
        for file in [
            "src/base/a.rs",
            "src/model/a/b.rs",
            "src/commands/import/recipe/a.rs",
        ] {
            let offenders = check(rules::io_in_pure_modules, &[(file, text)]);
            assert_eq!(offenders, [format!("{file}: {offence}")], "{text}");
        }
        let impure = [("src/commands/import/a.rs", text)];
        assert_eq!(check(rules::io_in_pure_modules, &impure), NONE, "{text}");
    }
}

#[test]
fn tests_and_look_alikes_are_not_io() {
    let files = [
        ("src/base/mod.rs", "#[cfg(test)] mod tests;"),
        ("src/base/tests/mod.rs", "use std::fs; mod more;"),
        ("src/base/tests/more.rs", "use std::fs;"),
        (
            "src/base/a.rs",
            "#[cfg(all(unix, test))] mod tests { use std::fs; }",
        ),
        (
            "src/base/b.rs",
            "impl B { #[cfg(test)] fn f() { println!(); } }",
        ),
        (
            "src/base/c.rs",
            "use std::io::Read; fn f(entry: Entry) { entry.is_dir(); }",
        ),
        (
            "src/base/d.rs",
            "fn f(print: u8) { assert!(print != (1)); env!(\"A\"); }",
        ),
    ];
    assert_eq!(check(rules::io_in_pure_modules, &files), NONE);
}

#[test]
fn variables_and_printing_are_found_outside_cli() {
    let rule = rules::variables_and_printing_outside_cli;
    for (text, offence) in [
        ("use std::env; fn f() { env::var(\"A\"); }", "std::env::var"),
        ("use std::env::vars_os;", "std::env::vars_os"),
        ("fn f() { eprintln!(); }", "eprintln!"),
        ("fn f() { writeln!(std::io::stderr()); }", "std::io::stderr"),
        ("fn f() { anstream::stdout(); }", "anstream::stdout"),
    ] {
        for file in ["src/effects/a.rs", "src/api.rs"] {
            assert_eq!(check(rule, &[(file, text)]), [format!("{file}: {offence}")]);
        }
        assert_eq!(check(rule, &[("src/cli/a.rs", text)]), NONE);
    }
    let harmless = "fn f() { std::env::split_paths(text); command.stdout(pipe); }";
    assert_eq!(check(rule, &[("src/effects/a.rs", harmless)]), NONE);
}

#[test]
fn an_impl_away_from_its_type_is_found() {
    for text in [
        "use super::A; impl A {}",
        "use super::*; impl<T> A<T> {}",
        "impl crate::model::A {}",
        "type Alias = super::A<u8>; impl Alias {}",
    ] {
        let files = [
            (
                "src/model/mod.rs",
                "struct A; impl A {} mod inner { impl super::A {} }",
            ),
            ("src/model/away.rs", text),
            ("src/model/namesake.rs", "use super::*; struct A; impl A {}"),
            ("src/model/traits.rs", "impl Clone for super::A {}"),
        ];
        assert_eq!(
            check(rules::impls_away_from_their_type, &files),
            ["src/model/away.rs: impl crate::model::A"],
            "{text}"
        );
    }
}

#[test]
fn a_walk_outside_the_walker_is_found() {
    for (text, offence) in [
        ("use walkdir::WalkDir;", "walkdir::WalkDir"),
        (
            "use std::fs; fn f() { fs::read_dir(a); }",
            "std::fs::read_dir",
        ),
        ("fn f() { folder.read_dir(); }", ".read_dir()"),
    ] {
        let in_test = format!("#[cfg(test)] mod tests {{ {text} }}");
        let files = [
            ("src/effects/disk.rs", text),
            ("src/effects/other.rs", &in_test),
            ("src/effects/walk.rs", text),
            ("tests/other.rs", text),
        ];
        assert_eq!(
            check(rules::walks_outside_the_walker, &files),
            [format!("src/effects/disk.rs: {offence}")]
        );
    }
}

#[test]
fn a_long_line_is_found_by_its_characters() {
    let fits = format!("//{}\n", "é".repeat(98));
    let too_long = format!("{fits}//{}\n", "x".repeat(99));
    let files = [
        ("benches/a.rs", too_long.as_str()),
        ("src/base/a.rs", &too_long),
        ("src/base/fits.rs", &fits),
        ("tests/a.rs", &too_long),
        ("tests/data.json", &too_long),
    ];
    assert_eq!(
        check(rules::long_lines, &files),
        [
            "benches/a.rs:2: 101 columns",
            "src/base/a.rs:2: 101 columns",
            "tests/a.rs:2: 101 columns",
        ]
    );
}
