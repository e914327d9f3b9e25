//! New items for the manifest's lists, spelled as YAML.

use super::keys::ChartKey;
use super::{Chart, default_dest};
use crate::base::yaml;

/// A scalar, or a map's keys with their values. All are spelled as YAML already.
pub(crate) enum ListItem {
    Scalar(String),
    Map(Vec<(&'static str, String)>),
}

impl ListItem {
    pub(crate) fn text(text: &str) -> ListItem {
        ListItem::Scalar(yaml::scalar(text))
    }

    /// An item of `patches`: the bare path, or with options a map on one line.
    pub(crate) fn patch(file: &str, charts: &[&str], strip: Option<usize>) -> ListItem {
        if charts.is_empty() && strip.is_none() {
            return ListItem::text(file);
        }
        let mut fields = vec![("file", yaml::scalar(file))];
        let names: Vec<String> = charts.iter().map(|chart| yaml::scalar(chart)).collect();
        match &names[..] {
            [] => {}
            [name] => fields.push(("chart", name.clone())),
            names => fields.push(("chart", format!("[{}]", names.join(", ")))),
        }
        if let Some(strip) = strip {
            fields.push(("strip", strip.to_string()));
        }
        ListItem::Scalar(ListItem::Map(fields).inline())
    }

    /// An item of `charts`, without the keys that have their default.
    pub(crate) fn chart(chart: &Chart) -> ListItem {
        let has_default_dest = chart.layout.dest.as_str() == default_dest(&chart.request.name);
        let mut fields = Vec::new();
        for key in ChartKey::ALL {
            if key == ChartKey::Dest && has_default_dest {
                continue;
            }
            if let Some(value) = chart.value(key) {
                fields.push((key.spelling(&chart.request.source), value.to_yaml()));
            }
        }
        ListItem::Map(fields)
    }

    /// On one line, for a list in brackets.
    pub(super) fn inline(&self) -> String {
        match self {
            ListItem::Scalar(text) => text.clone(),
            ListItem::Map(fields) => format!("{{{}}}", join_fields(fields, ", ")),
        }
    }

    /// As lines, the first of which starts with `lead`, such as `  - `.
    pub(super) fn block(&self, lead: &str) -> String {
        match self {
            ListItem::Scalar(text) => format!("{lead}{text}\n"),
            ListItem::Map(fields) => {
                let next_line = format!("\n{}", " ".repeat(lead.len()));
                format!("{lead}{}\n", join_fields(fields, &next_line))
            }
        }
    }
}

fn join_fields(fields: &[(&str, String)], separator: &str) -> String {
    let fields: Vec<String> = fields
        .iter()
        .map(|(key, value)| format!("{key}: {value}"))
        .collect();
    fields.join(separator)
}
