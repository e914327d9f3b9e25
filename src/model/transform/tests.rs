use fastrand::Rng;

use super::*;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::{tree, yaml};
use crate::model::manifest::Manifest;

fn run(item: &str, text: &str) -> Result<String, Error> {
    let limits = Limits::default();
    let manifest = format!("charts: [{{name: a, file: f, dest: f, transforms: [{item}]}}]");
    let manifest = Manifest::parse(manifest.as_bytes(), &limits)?;
    let placeholders = Placeholders {
        version: None,
        of_chart: ChartVersions::default(),
    };
    let mut files = tree::of(&[("f", text)]);
    let transforms = &manifest.charts[0].layout.transforms;
    run_on_chart(
        transforms,
        &TreePath::fixed("f"),
        &mut files,
        &placeholders,
        &limits,
    )?;
    Ok(String::from_utf8(files["f"].known().unwrap().bytes().to_vec()).unwrap())
}

#[test]
fn line_ends_characters_and_headers_survive() {
    for (item, before, after) in [
        (
            r"{regex: '(?m)^.*b.*\n', with: ''}",
            "a\r\nb\r\nc\r\n",
            "a\r\nc\r\n",
        ),
        (
            r#"{replace: "a\nb", with: "x\ny"}"#,
            "a\r\nb\r\n",
            "x\r\ny\r\n",
        ),
        (r"{regex: '\r', with: ''}", "a\r\nb\r\n", "a\nb\n"),
        ("{regex: 'x*', with: '-'}", "é", "-é-"),
        (
            "{where: {k: '7d'}, drop: true}",
            "# Licence\nk: 7d\n---\nk: b\n",
            "# Licence\n---\nk: b\n",
        ),
    ] {
        assert_eq!(run(item, before).unwrap(), after, "{item}");
    }
}

#[test]
fn a_template_is_known_by_its_actions_wherever_it_lies() {
    let error = run("{set: {a.b: x}}", "a: {{ toJson .Values.a }}\n").unwrap_err();
    assert!(error.to_string().contains("is a template"), "{error}");
    assert_eq!(
        run("{set: {b: x}}", "a: '{{ x }}'\n").unwrap(),
        "a: '{{ x }}'\nb: x\n"
    );
}

#[test]
fn drop_takes_the_selected_documents_and_leaves_every_byte_of_the_others() {
    let limits = Limits::default();
    let bodies = [
        "",
        "a: |\n  ---\n  k: x\n",
        "# k: x\nb: {k: x}\n",
        "c:\n- ...\n\n",
    ];
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let line_end = if random.bool() { "\n" } else { "\r\n" };
        let mut before = String::new();
        let mut expected = String::new();
        let mut kinds = Vec::new();
        for number in 0..random.usize(1..6) {
            let needs_marker = number > 0 && !before.trim_end().ends_with("\n...");
            let start = if needs_marker || random.bool() {
                "--- # c\n"
            } else {
                ""
            };
            let kind = if random.bool() {
                "x".to_owned()
            } else {
                format!("y{number}")
            };
            let body = bodies[random.usize(..bodies.len())];
            let end = if random.u8(..4) == 0 { "...\n" } else { "" };
            let document = format!("{start}k: {kind}\n{body}{end}").replace('\n', line_end);
            before += &document;
            if kind != "x" {
                expected += &document;
                kinds.push(kind);
            }
        }
        let after = run("{where: {k: x}, drop: true, optional: true}", &before).unwrap();
        let story = format!("seed {seed}:\n{before}");
        // A document that began after a dropped `...` gets a marker of its own.
        assert_eq!(
            after.replace(&format!("---{line_end}k"), "k"),
            expected.replace(&format!("---{line_end}k"), "k"),
            "{story}"
        );
        let documents = yaml::documents(&after, usize::MAX, &limits).unwrap();
        let found = documents.iter().filter_map(|root| root.field_text("k"));
        assert_eq!(Vec::from_iter(found), kinds, "{story}");
    }
}
