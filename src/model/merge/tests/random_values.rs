//! Merges random edits of generated values files. What finishes has to be the three-way merge of
//! the data, which is worked out here on trees that have no text.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::base::limits::Limits;
use crate::base::yaml::{self, Node, Value};

const CASES: u64 = 4000;

#[derive(Clone, Debug, PartialEq)]
enum Data {
    Scalar(String),
    /// A registry and a version.
    Image(String, String),
    List(Vec<String>),
    Map(BTreeMap<String, Data>),
}

/// A key as it is written.
#[derive(Clone)]
struct Key {
    name: String,
    comment: Option<String>,
    value: Written,
}

#[derive(Clone)]
enum Written {
    Leaf(Data),
    Map(Vec<Key>),
}

/// A new image names its author, so that it cannot pass for a renamed key.
fn random_key(random: &mut Rng, depth: usize, author: &str) -> Key {
    let number = random.usize(..4);
    let value = match random.u8(..8) {
        0..3 if depth < 3 => Written::Map(random_keys(random, depth + 1, author)),
        3 => Written::Leaf(Data::Image(
            format!("new-{author}"),
            format!("1.{number}.0"),
        )),
        4 => Written::Leaf(Data::List(vec![format!("item{number}")])),
        _ => Written::Leaf(Data::Scalar(format!("v{number}"))),
    };
    Key {
        name: format!("k{}", random.usize(..12)),
        comment: (random.u8(..3) == 0).then(|| format!("note {}", random.u16(..))),
        value,
    }
}

fn random_keys(random: &mut Rng, depth: usize, author: &str) -> Vec<Key> {
    let mut keys = Vec::new();
    for _ in 0..random.usize(..6) {
        insert(&mut keys, random, depth, author);
    }
    keys
}

fn insert(keys: &mut Vec<Key>, random: &mut Rng, depth: usize, author: &str) {
    let key = random_key(random, depth, author);
    if keys.iter().all(|other| other.name != key.name) {
        keys.insert(random.usize(..=keys.len()), key);
    }
}

/// Makes one edit. Only upstream moves versions, and only the patch swaps registries.
fn edit(keys: &mut Vec<Key>, random: &mut Rng, author: &str) {
    if keys.is_empty() || random.u8(..5) == 0 {
        return insert(keys, random, 2, author);
    }
    let index = random.usize(..keys.len());
    let word = format!("{author}{}", random.u8(..3));
    match (random.u8(..10), &mut keys[index].value) {
        (0 | 1, _) => _ = keys.remove(index),
        (2, _) => keys[index].comment = Some(word),
        (3, _) => keys.swap(index, 0),
        (_, Written::Map(inner)) => edit(inner, random, author),
        (_, Written::Leaf(Data::Image(registry, _))) if author == "ours" => *registry = word,
        (_, Written::Leaf(Data::Image(_, version))) => *version = "2.0.0".into(),
        (_, Written::Leaf(Data::List(items))) => *items = vec![word],
        (_, leaf) => *leaf = Written::Leaf(Data::Scalar(word)),
    }
}

fn write(keys: &[Key], indent: &str, step: &str) -> String {
    let mut text = String::new();
    for Key {
        name,
        comment,
        value,
    } in keys
    {
        if let Some(comment) = comment {
            text += &format!("\n{indent}# {comment}\n");
        }
        let value = match value {
            Written::Map(inner) if inner.is_empty() => " {}\n".into(),
            Written::Map(inner) => format!("\n{}", write(inner, &format!("{indent}{step}"), step)),
            Written::Leaf(Data::Scalar(value)) => format!(" {value}\n"),
            Written::Leaf(Data::Image(registry, version)) => format!(" {registry}/{version}\n"),
            Written::Leaf(Data::List(items)) => format!("\n{indent}- {}\n", items[0]),
            Written::Leaf(Data::Map(_)) => unreachable!(),
        };
        text += &format!("{indent}{name}:{value}");
    }
    text
}

/// The data of a text. No key may occur twice.
fn parse(text: &str) -> Data {
    let root = yaml::parse(text, &Limits::default()).unwrap();
    if root.is_null() {
        return Data::Map(BTreeMap::new());
    }
    data_of(&root)
}

fn data_of(node: &Node) -> Data {
    match &node.value {
        Value::Scalar(text) => match text.split_once('/') {
            Some((registry, version)) => Data::Image(registry.into(), version.into()),
            None => Data::Scalar(text.to_string()),
        },
        Value::List(items) => Data::List(items.iter().map(|item| item.spelling().into()).collect()),
        Value::Map(pairs) => {
            let fields = pairs
                .iter()
                .map(|(key, value)| (key.spelling().into(), data_of(value)));
            let map: BTreeMap<String, Data> = fields.collect();
            assert_eq!(map.len(), pairs.len(), "a key occurs twice");
            Data::Map(map)
        }
    }
}

struct Clash;

fn merge_data([base, ours, theirs]: [Option<&Data>; 3]) -> Result<Option<Data>, Clash> {
    use Data::{Image, Map};
    match (base, ours, theirs) {
        _ if ours == base || ours == theirs => Ok(theirs.cloned()),
        _ if theirs == base => Ok(ours.cloned()),
        (_, None, _) => Ok(None),
        (Some(Image(_, old)), Some(Image(registry, held)), Some(Image(_, new)))
            if held == old && new != old =>
        {
            Ok(Some(Image(registry.clone(), new.clone())))
        }
        (_, Some(Map(our_map)), Some(Map(their_map))) => {
            let mut merged = BTreeMap::new();
            for name in BTreeSet::from_iter(our_map.keys().chain(their_map.keys())) {
                let old = match base {
                    Some(Map(base_map)) => base_map.get(name),
                    _ => None,
                };
                let value = merge_data([old, our_map.get(name), their_map.get(name)])?;
                merged.extend(value.map(|value| (name.clone(), value)));
            }
            Ok(Some(Map(merged)))
        }
        _ => Err(Clash),
    }
}

#[test]
fn what_finishes_is_the_merge_of_the_data() {
    let mut mergeable = 0;
    let mut finished = 0;
    let mut by_key = 0;
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let base = random_keys(&mut random, 0, "base");
        let [ours, theirs] = ["ours", "theirs"].map(|author| {
            let mut keys = base.clone();
            for _ in 0..random.usize(1..5) {
                edit(&mut keys, &mut random, author);
            }
            keys
        });
        let their_step = if random.u8(..10) == 0 { "    " } else { "  " };
        let texts = [
            write(&base, "", "  "),
            write(&ours, "", "  "),
            write(&theirs, "", their_step),
        ];
        let merged = merge_named("values.yaml", &texts[0], &texts[1], &texts[2]);
        let result = text(&merged);
        let story = format!("seed {seed}:\n{}---\n{result}", texts.join("---\n"));
        let data = texts.each_ref().map(|text| parse(text));
        let expected = merge_data(data.each_ref().map(Some));
        mergeable += usize::from(expected.is_ok());
        if !merged.conflicts.is_empty() {
            continue;
        }
        finished += 1;
        let mut kinds = merged.doubts.iter().map(|doubt| doubt.kind);
        by_key += usize::from(kinds.any(|kind| kind == DoubtKind::ByKey));
        let Ok(Some(expected)) = expected else {
            panic!("a clash was merged, with {story}");
        };
        assert_eq!(parse(result), expected, "{story}");
    }
    assert!(
        finished * 100 >= mergeable * 90,
        "{finished} of {mergeable}"
    );
    assert!(by_key * 5 >= finished, "{by_key} of {finished}");
}
