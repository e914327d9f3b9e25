//! New items for the manifest's lists, spelled as YAML.

use super::keys::{ChartKey, KeyValue};
use super::{Chart, default_dest};
use crate::base::yaml::{self, NewValue};

pub(crate) struct ListItem(pub(super) NewValue);

impl ListItem {
    pub(crate) fn text(text: &str) -> ListItem {
        ListItem(NewValue::Literal(yaml::scalar(text)))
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
        ListItem(NewValue::Literal(map_of(fields).inline()))
    }

    /// An item of `charts`, without the keys that have their default.
    pub(crate) fn chart(chart: &Chart) -> ListItem {
        let has_default_dest = chart.layout.dest.as_str() == default_dest(&chart.request.name);
        let mut fields = Vec::new();
        for key in ChartKey::ALL {
            let is_leaders = key == ChartKey::Digest && chart.leader().is_some();
            let is_implied = is_leaders || (chart.from.is_some() && key.is_given_by_from());
            if is_implied || (key == ChartKey::Dest && has_default_dest) {
                continue;
            }
            let value = match chart.value(key) {
                Some(KeyValue::Maps(maps)) => {
                    NewValue::List(maps.into_iter().map(NewValue::Literal).collect())
                }
                Some(other) => NewValue::Literal(other.to_yaml()),
                None => continue,
            };
            fields.push((key.spelling(&chart.request.source).to_owned(), value));
        }
        ListItem(NewValue::Map(fields))
    }
}

/// The values are spelled as YAML already.
fn map_of(fields: Vec<(&str, String)>) -> NewValue {
    let fields = fields.into_iter();
    NewValue::Map(
        fields
            .map(|(key, value)| (key.into(), NewValue::Literal(value)))
            .collect(),
    )
}
