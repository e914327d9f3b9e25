use super::*;
use crate::base::limits::Limits;
use crate::base::path::TreePath;
use crate::base::tree;

fn info(dependencies: &str) -> ChartInfo {
    let files = tree::of(&[("Chart.yaml", &format!("dependencies: {dependencies}"))]);
    ChartInfo::read(&files, "", &Limits::default())
        .unwrap()
        .unwrap()
}

fn identity(version: &str) -> Identity {
    Identity {
        name: "a".into(),
        version: version.into(),
    }
}

/// Each of `charts` is its dest, its earlier version and its present one.
fn owners(dependencies: &str, charts: &[[&'static str; 3]]) -> Vec<String> {
    let subchart = |[dest, earlier, now]: &[&'static str; 3]| VendoredSubchart {
        dest: TreePath::fixed(dest),
        entry_name: "a".into(),
        identity: identity(now),
        earlier: identity(earlier),
    };
    let subcharts = Vec::from_iter(charts.iter().map(subchart));
    let all = info(dependencies).declared.items;
    let owners = all.iter().map(|item| owner(item, &all, &subcharts));
    Vec::from_iter(owners.map(|it| it.map_or("-".into(), |chart| chart.dest.to_string())))
}

#[test]
fn each_declaration_finds_its_chart() {
    let twice = "[{name: a, alias: x, version: 1.0.0}, {name: a, alias: y, version: 2.0.0}]";
    let by_alias = [["y", "2.0.0", "1.0.0"], ["x", "1.0.0", "2.0.0"]];
    assert_eq!(owners(twice, &by_alias), ["x", "y"]);
    let by_version = [["new", "2.0.0", "2.1.0"], ["old", "1.0.0", "1.0.0"]];
    assert_eq!(owners(twice, &by_version), ["old", "new"]);
    let elsewhere =
        "[{name: a, version: 1.0.0}, {name: a, version: 2.0.0, repository: r}, {name: b}]";
    assert_eq!(
        owners(elsewhere, &[["a", "1.0.0", "1.0.0"]]),
        ["a", "-", "-"]
    );
}

#[test]
fn a_range_stays_while_it_is_met_and_then_keeps_its_operator() {
    for (declared, version, expected) in [
        ("'^1.0'", "1.5.0", "'^1.0'"),
        ("'^1.0'", "2.0.0", "'^2.0.0'"),
        ("1.x", "2.0.0", "2.0.0"),
        ("v1.0.0", "1.0.0", "v1.0.0"),
    ] {
        let list = |version| format!("[{{name: a, version: {version}}}]");
        let text = |version| format!("dependencies: {}", list(version)).into_bytes();
        let change = DeclarationChange::Follow(0, identity(version));
        let info = info(&list(declared));
        let edited = edit_declarations(&info, &text(declared), &[change], &Limits::default());
        assert_eq!(edited.unwrap(), text(expected));
    }
}
