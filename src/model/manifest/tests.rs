use super::edit::Editor;
use super::*;
use crate::base::text::Encoding;
use crate::base::version::Version;
use crate::model::source::SourceKind;

const PLAIN: &str = concat!(
    "# Ours.\n",
    "charts:\n",
    "  - name: app   # the one\n",
    "    repo: https://charts.test/\n",
    "    version: 1.10 # why\n"
);

fn refusal(text: &str) -> (usize, String) {
    let error = Manifest::parse(text.as_bytes(), &Limits::default()).unwrap_err();
    (
        error.finding().line().unwrap_or(0),
        format!("{error} / {}", error.finding().hint().unwrap()),
    )
}

fn edited(text: &str, edit: impl Fn(&mut Editor) -> Result<()>) -> String {
    let limits = Limits::default();
    let mut editor = Editor::new(text.as_bytes(), &limits).unwrap();
    edit(&mut editor).unwrap();
    String::from_utf8(editor.finish().unwrap().bytes).unwrap()
}

#[test]
fn a_version_is_text_and_a_trailing_slash_is_nothing() {
    let manifest = Manifest::parse(PLAIN.as_bytes(), &Limits::default()).unwrap();
    let request = &manifest.charts[0].request;
    assert_eq!(
        (request.version.as_deref(), request.source.address()),
        (Some("1.10"), "https://charts.test")
    );
}

#[test]
fn mistakes_get_their_line_cause_and_cure() {
    for (addition, line, words) in [
        ("    verison: 1\n", 6, "did you mean `version`?"),
        (
            "    version: 2.0.0\n",
            6,
            "duplicate key `version`, first given on line 5",
        ),
        ("\tdest: x\n", 6, "indented with a tab"),
        (
            "    dest:\u{a0}x\n    path: y\n",
            6,
            "no-break space follows",
        ),
        ("```\n", 6, "Markdown fence"),
        ("<<<<<<< HEAD\n", 6, "conflict markers"),
        ("    git: https://x\n", 3, "exactly one of"),
        ("    dest: ../x\n", 6, "leaves its folder"),
        ("    dest: patches/x\n", 6, "its own files"),
        ("    dest: .\n", 6, "names no file"),
        ("    remove: tests\n", 6, "expected a list"),
        ("    ref: main\n", 6, "does not go with `repo`"),
        (
            "  - {name: app, repo: x}\n",
            6,
            "has the dest `charts/app` too",
        ),
        (
            "  - {name: b, repo: x, version: latest}\n",
            6,
            "neither a version nor",
        ),
        (
            "patches:\n  - {file: a, chrat: app}\n",
            7,
            "did you mean `chart`?",
        ),
        (
            "patches:\n  - {file: a, chart: other}\n",
            7,
            "names no chart",
        ),
        ("patches: [/etc/passwd]\n", 6, "is absolute"),
        ("---\ncharts: []\n", 7, "second YAML document"),
    ] {
        let (at, said) = refusal(&format!("{PLAIN}{addition}"));
        assert!(
            at == line && said.contains(words),
            "{addition}: {at}: {said}"
        );
    }
}

#[test]
fn keys_and_version_are_checked_before_track_and_layout() {
    for (keys, words) in [
        ("file: f, path: .", "`path` does not go with `file`"),
        ("file: f, path: ../x", "`path` does not go with `file`"),
        ("repo: r, version: latest", "neither a version nor"),
    ] {
        let entry = format!("name: a, {keys}, track: nonsense, dest: ../x");
        let (_, said) = refusal(&format!("charts: [{{{entry}}}]"));
        assert!(said.contains(words), "{keys}: {said}");
    }
}

#[test]
fn an_edit_keeps_comments_encoding_and_line_ends() {
    let limits = Limits::default();
    let want = PLAIN.replace("1.10", "2.0.0") + "patches:\n  - a.diff\n";
    for encoding in [
        Encoding::Utf8,
        Encoding::Utf8Bom,
        Encoding::Utf16 {
            big_endian: false,
            bom: true,
        },
    ] {
        for end in ["\n", "\r\n"] {
            let mut editor = Editor::new(
                &encoding.encode(&format!("---\n{PLAIN}").replace('\n', end)),
                &limits,
            )
            .unwrap();
            editor.set("version", &[(0, "2.0.0".into())]).unwrap();
            editor.push("patches", &ListItem::text("a.diff")).unwrap();
            assert_eq!(
                editor.finish().unwrap().bytes,
                encoding.encode(&format!("---\n{want}").replace('\n', end))
            );
        }
    }
}

#[test]
fn a_chart_that_shares_a_version_by_anchor_keeps_it() {
    let text = concat!(
        "charts:\n",
        "- &c\n",
        "  name: \u{e9}\n",
        "  repo: r\n",
        "  version: &v '1.0.0'\n",
        "- {name: b, repo: r, version: *v}\n",
        "- <<: *c\n",
        "  name: c\n"
    );
    let want = concat!(
        "charts:\n",
        "- &c\n",
        "  name: \u{e9}\n",
        "  repo: r\n",
        "  version: &v '2.0.0'\n",
        "- {name: b, repo: r, version: 1.0.0}\n",
        "- <<: *c\n",
        "  name: c\n",
        "  version: \"1.0.0\"\n"
    );
    assert_eq!(
        edited(text, |editor| editor.set("version", &[(0, "2.0.0".into())])),
        want
    );
    let all: Vec<_> = (0..3).map(|index| (index, "2.0.0".to_owned())).collect();
    assert_eq!(
        edited(text, |editor| editor.set("version", &all)),
        text.replace("1.0.0", "2.0.0")
    );
}

#[test]
fn lists_grow_and_shrink_in_their_own_style() {
    for (before, grown) in [
        ("patches: [a, b] # c\n", "patches: [a, b, z] # c\n"),
        (
            "patches:\n- a\n-   file: b\n    strip: 1\n# end\n",
            "patches:\n- a\n-   file: b\n    strip: 1\n-   z\n# end\n",
        ),
        ("patches: [] # none\n", "patches: # none\n  - z\n"),
    ] {
        let (before, grown) = (format!("{PLAIN}{before}"), format!("{PLAIN}{grown}"));
        assert_eq!(
            edited(&before, |editor| editor
                .push("patches", &ListItem::text("z"))),
            grown
        );
        let last = Manifest::parse(grown.as_bytes(), &Limits::default())
            .unwrap()
            .patches
            .unwrap()
            .len()
            - 1;
        assert_eq!(
            edited(&grown, |editor| editor.remove("patches", last)),
            before
        );
    }
    let json = r#"{"charts": [{"name": "a", "repo": "r"}]}"#;
    assert!(
        edited(json, |editor| editor.push("patches", &ListItem::text("z")))
            .ends_with(r#"}], "patches": [z]}"#)
    );
    assert!(
        edited(&format!("{PLAIN}patches:"), |editor| editor
            .push("patches", &ListItem::text("z")))
        .ends_with("patches:\n  - z")
    );
}

#[test]
fn track_is_a_range_or_a_glob() {
    let allows = |track: &str, tag: &str| {
        Track::parse(track)
            .unwrap()
            .allows(tag, &Version::parse(tag).unwrap())
    };
    assert!(allows("1.15", "v1.15.3") && !allows("1.15", "1.16.0"));
    assert!(allows("*-edge", "26.3.5-edge") && !allows("*-edge", "27.0.0"));
    assert!(allows("v1.2.*", "1.2.3") && !allows("v1.2.*", "1.2.4-rc.1"));
}

#[test]
fn the_list_of_chart_keys_is_that_of_the_schema() {
    let schema: serde_json::Value = serde_json::from_str(&schema()).unwrap();
    let properties = schema["definitions"]["Chart"]["properties"]
        .as_object()
        .unwrap();
    let mut listed = Vec::new();
    for key in ChartKey::ALL {
        match key {
            ChartKey::Source => listed.extend(SourceKind::ALL.map(SourceKind::key)),
            key => listed.push(key.name()),
        }
    }
    assert_eq!(listed, properties.keys().collect::<Vec<_>>());
}
