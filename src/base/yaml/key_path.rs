//! The place of a value in a YAML document, spelled as in `helm --set`.

use std::fmt;

use super::node::Node;

/// The default is the document itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct KeyPath(Vec<KeyStep>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum KeyStep {
    Key(String),
    Item(usize),
}

impl KeyStep {
    pub(super) fn take<'n>(&self, node: &'n Node) -> Option<&'n Node> {
        match self {
            KeyStep::Key(name) => node.spelled_pair(name).map(|(_, value)| value),
            KeyStep::Item(index) => node.items().get(*index),
        }
    }
}

impl KeyPath {
    /// Reads dots, `[0]`, and a backslash before a character that is meant as it is.
    pub(crate) fn parse(text: &str) -> Result<KeyPath, String> {
        let mut steps = Vec::new();
        let mut rest = text;
        loop {
            let name = take_name(&mut rest);
            if name.is_empty() {
                return Err(format!("`{text}` is not a valid key: one of them is empty"));
            }
            steps.push(KeyStep::Key(name));
            while let Some(inside) = rest.strip_prefix('[') {
                let (digits, after) = inside.split_once(']').unwrap_or_default();
                let Ok(index) = digits.parse() else {
                    return Err(format!(
                        "`{text}` is not a valid key: `[` needs a number and `]`"
                    ));
                };
                steps.push(KeyStep::Item(index));
                rest = after;
            }
            match rest.strip_prefix('.') {
                Some(after) => rest = after,
                None if rest.is_empty() => return Ok(KeyPath(steps)),
                None => {
                    return Err(format!(
                        "`{text}` is not a valid key: `]` needs a dot after it"
                    ));
                }
            }
        }
    }

    pub(super) fn steps(&self) -> &[KeyStep] {
        &self.0
    }

    /// The path of the first `count` steps.
    pub(super) fn first(&self, count: usize) -> KeyPath {
        KeyPath(self.0[..count].to_vec())
    }

    /// The value at this path in the document `root`.
    pub(crate) fn find_in<'n>(&self, root: &'n Node) -> Option<&'n Node> {
        self.0.iter().try_fold(root, |node, step| step.take(node))
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path of the key `name` in the map at this path.
    pub(crate) fn key(&self, name: &str) -> KeyPath {
        self.with(KeyStep::Key(name.to_owned()))
    }

    /// The path of an item in the list at this path.
    pub(crate) fn item(&self, index: usize) -> KeyPath {
        self.with(KeyStep::Item(index))
    }

    pub(crate) fn is_within(&self, outer: &KeyPath) -> bool {
        self.0.starts_with(&outer.0)
    }

    /// The root is its own parent.
    pub(crate) fn parent(&self) -> KeyPath {
        let mut steps = self.0.clone();
        steps.pop();
        KeyPath(steps)
    }

    /// The keys alone, which stay the same when a list gains an item.
    pub(crate) fn without_items(&self) -> KeyPath {
        let mut steps = self.0.clone();
        steps.retain(|step| matches!(step, KeyStep::Key(_)));
        KeyPath(steps)
    }

    fn with(&self, step: KeyStep) -> KeyPath {
        let mut steps = self.0.clone();
        steps.push(step);
        KeyPath(steps)
    }
}

/// Takes one key off the start of `rest`.
fn take_name(rest: &mut &str) -> String {
    let mut name = String::new();
    while !rest.is_empty() && !rest.starts_with(['.', '[']) {
        let mut chars = rest.strip_prefix('\\').unwrap_or(rest).chars();
        name.extend(chars.next());
        *rest = chars.as_str();
    }
    name
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                KeyStep::Item(index) => write!(f, "[{index}]")?,
                KeyStep::Key(name) => {
                    if position > 0 {
                        f.write_str(".")?;
                    }
                    for c in name.chars() {
                        let escape = if ['.', '[', '\\'].contains(&c) {
                            "\\"
                        } else {
                            ""
                        };
                        write!(f, "{escape}{c}")?;
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_spelled_as_helm_reads_it() {
        let path = KeyPath::default().key("pods").item(2).key("helm.sh/hook");
        assert_eq!(path.to_string(), r"pods[2].helm\.sh/hook");
        assert_eq!(KeyPath::parse(&path.to_string()), Ok(path));
        for bad in ["", "a..b", "a.", "[0]", "a[", "a[x]", "a[0]b"] {
            assert!(KeyPath::parse(bad).is_err(), "{bad}");
        }
    }
}
