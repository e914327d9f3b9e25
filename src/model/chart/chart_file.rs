//! A Chart.yaml in the form that Helm gives it when it packages a chart: with only the keys that it
//! knows, sorted, and with no comments.

use crate::base::yaml::{self, Node};

/// Go's YAML library breaks a line at the first space after this column.
const WIDTH: usize = 80;
const INDENT: usize = 2;

const KEYS: [&str; 17] = [
    "annotations",
    "apiVersion",
    "appVersion",
    "condition",
    "dependencies",
    "deprecated",
    "description",
    "home",
    "icon",
    "keywords",
    "kubeVersion",
    "maintainers",
    "name",
    "sources",
    "tags",
    "type",
    "version",
];
/// The keys whose values are not text.
const SWITCHES: [&str; 2] = ["deprecated", "enabled"];

/// Whether `text`, which is `root`, looks as if Helm had written it.
pub(crate) fn is_in_helms_form(text: &str, root: &Node) -> bool {
    let keys = root.pairs().iter().map(|(key, _)| key.spelling());
    let has_own_layout = text.lines().any(|line| line.starts_with('#'));
    !has_own_layout && root.is_map() && keys.is_sorted()
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DependencyOrder {
    AsWritten,
    ByName,
}

pub(crate) fn in_helms_form(root: &Node, order: DependencyOrder) -> String {
    let mut text = String::new();
    for (key, value) in sorted_pairs(root) {
        if key == "dependencies" && order == DependencyOrder::ByName {
            let mut items = value.items().to_vec();
            items.sort_by(|a, b| a.field_text("name").cmp(&b.field_text("name")));
            text += "dependencies:\n";
            write_items(&mut text, &items, 0);
        } else if KEYS.contains(&key) {
            write_pairs(&mut text, &[(key, value)], 0);
        }
    }
    text
}

/// Without the empty values, which Helm leaves out but for a dependency's repository.
fn sorted_pairs(map: &Node) -> Vec<(&str, &Node)> {
    let mut pairs = Vec::from_iter(
        map.pairs()
            .iter()
            .map(|(key, value)| (key.spelling(), value)),
    );
    pairs.retain(|(key, value)| {
        let is_off = SWITCHES.contains(key) && value.text() == Some("false");
        let has_content = value.text().is_some_and(|text| !text.is_empty())
            || !value.items().is_empty()
            || !value.pairs().is_empty();
        *key == "repository" || (has_content && !is_off)
    });
    pairs.sort_by_key(|(key, _)| *key);
    pairs
}

/// The first goes on the line that `text` has begun, if it has begun one.
fn write_pairs(text: &mut String, pairs: &[(&str, &Node)], indent: usize) {
    for (key, value) in pairs {
        *text += &" ".repeat(indent.saturating_sub(column(text)));
        *text += &format!("{key}:");
        if value.is_map() {
            text.push('\n');
            write_pairs(text, &sorted_pairs(value), indent + INDENT);
        } else if !value.items().is_empty() {
            text.push('\n');
            write_items(text, value.items(), indent);
        } else if SWITCHES.contains(key) {
            *text += " true\n";
        } else {
            text.push(' ');
            write_text(text, value.text().unwrap_or_default(), indent + INDENT);
        }
    }
}

fn write_items(text: &mut String, items: &[Node], indent: usize) {
    for item in items {
        *text += &format!("{}- ", " ".repeat(indent));
        if item.is_map() {
            write_pairs(text, &sorted_pairs(item), indent + INDENT);
        } else {
            write_text(text, item.text().unwrap_or_default(), indent + INDENT);
        }
    }
}

fn write_text(text: &mut String, value: &str, indent: usize) {
    if value.contains('\n') {
        *text += if value.ends_with('\n') { "|\n" } else { "|-\n" };
        for line in value.lines() {
            let indent = if line.is_empty() { 0 } else { indent };
            *text += &format!("{}{line}\n", " ".repeat(indent));
        }
        return;
    }
    let spelled = if value.is_empty() || yaml::may_have_other_type(value) {
        yaml::quoted(value)
    } else if needs_quotes(value) {
        format!("'{}'", value.replace('\'', "''"))
    } else {
        value.to_owned()
    };
    for (index, word) in spelled.split(' ').enumerate() {
        if index > 0 && column(text) > WIDTH && !word.is_empty() && !text.ends_with(' ') {
            *text += &format!("\n{}", " ".repeat(indent));
        } else if index > 0 {
            text.push(' ');
        }
        *text += word;
    }
    text.push('\n');
}

fn needs_quotes(value: &str) -> bool {
    let starts_with_indicator = value.starts_with(|c| "#,[]{}&*!|>'\"%@` ".contains(c))
        || ["- ", "? ", "---"]
            .iter()
            .any(|start| value.starts_with(start));
    starts_with_indicator
        || value.contains(": ")
        || value.contains(" #")
        || value.ends_with([':', ' '])
}

fn column(text: &str) -> usize {
    text.rsplit('\n').next().unwrap_or_default().chars().count()
}
