//! What an edit acts on.

use crate::base::yaml::node::Node;

/// A key with its value, or an item of a list, in the collection `parent`.
#[derive(Clone, Copy)]
pub(crate) struct Member<'n> {
    pub(crate) parent: &'n Node,
    /// `None` for an item.
    pub(crate) key: Option<&'n Node>,
    pub(crate) value: &'n Node,
}

impl<'n> Member<'n> {
    pub(crate) fn pair(parent: &'n Node, (key, value): &'n (Node, Node)) -> Member<'n> {
        Member {
            parent,
            key: Some(key),
            value,
        }
    }

    pub(crate) fn item(parent: &'n Node, value: &'n Node) -> Member<'n> {
        Member {
            parent,
            key: None,
            value,
        }
    }

    pub(super) fn first_node(self) -> &'n Node {
        self.key.unwrap_or(self.value)
    }

    /// Whether it is written in its parent, and has not come by an alias or a `<<` merge.
    pub(crate) fn is_own(self) -> bool {
        let start = self.first_node().span.start;
        self.parent.span.start <= start && start <= self.parent.span.end
    }

    /// The members that are written in `parent`.
    pub(super) fn all_of(parent: &'n Node) -> Vec<Member<'n>> {
        let pairs = parent.pairs().iter().map(|pair| Member::pair(parent, pair));
        let items = parent.items().iter().map(|item| Member::item(parent, item));
        pairs
            .chain(items)
            .filter(|member| member.is_own())
            .collect()
    }
}
