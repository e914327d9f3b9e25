//! The place of a value in a YAML document, spelled as in `helm --set`.

use std::fmt;

/// The default is the document itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct KeyPath(Vec<KeyStep>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum KeyStep {
    Key(String),
    Item(usize),
}

impl KeyPath {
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

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                KeyStep::Item(index) => write!(f, "[{index}]")?,
                KeyStep::Key(name) => {
                    if position > 0 {
                        f.write_str(".")?;
                    }
                    f.write_str(&name.replace('.', r"\."))?;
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
    }
}
