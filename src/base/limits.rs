//! Bounds on untrusted input. Each has a name, by which `CHARTPATCH_LIMITS` changes it.

use std::io::{self, Read};

use crate::base::error::{Error, ErrorKind, Result};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// The most memory that is reserved for a size that the input only claims to have.
const MAX_PREALLOCATION: u64 = 64 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Download,
    Unpacked,
    Skipped,
    Entries,
    Depth,
    Index,
    Patch,
    YamlDepth,
    YamlAliases,
    YamlNodes,
    Redirects,
    TagPages,
    Retries,
    RetryWait,
    Stall,
    HostRequests,
}

impl Limit {
    /// The limits that `CHARTPATCH_LIMITS` can name.
    const ALL: [Limit; 16] = [
        Limit::Download,
        Limit::Unpacked,
        Limit::Skipped,
        Limit::Entries,
        Limit::Depth,
        Limit::Index,
        Limit::Patch,
        Limit::YamlDepth,
        Limit::YamlAliases,
        Limit::YamlNodes,
        Limit::Redirects,
        Limit::TagPages,
        Limit::Retries,
        Limit::RetryWait,
        Limit::Stall,
        Limit::HostRequests,
    ];

    fn definition(self) -> LimitDefinition {
        match self {
            Limit::Download => LimitDefinition::bytes("download", 256 * MIB),
            Limit::Unpacked => LimitDefinition::bytes("unpacked", 128 * MIB),
            Limit::Skipped => LimitDefinition::bytes("skipped", 2 * GIB),
            Limit::Entries => LimitDefinition::count("entries", 100_000, "entries"),
            Limit::Depth => LimitDefinition::count("depth", 64, "path parts"),
            Limit::Index => LimitDefinition::bytes("index", 256 * MIB),
            Limit::Patch => LimitDefinition::bytes("patch", 32 * MIB),
            Limit::YamlDepth => LimitDefinition::count("yaml-depth", 100, "levels"),
            Limit::YamlAliases => {
                LimitDefinition::count("yaml-aliases", 200_000, "values copied by aliases")
            }
            Limit::YamlNodes => LimitDefinition::count("yaml-nodes", 4_000_000, "values"),
            Limit::Redirects => LimitDefinition::count("redirects", 10, "redirects"),
            Limit::TagPages => LimitDefinition::count("tag-pages", 500, "pages"),
            Limit::Retries => LimitDefinition::count("retries", 4, "retries"),
            Limit::RetryWait => LimitDefinition::count("retry-wait", 30, "seconds"),
            Limit::Stall => LimitDefinition::count("stall", 30, "seconds"),
            Limit::HostRequests => LimitDefinition::count("host-requests", 16, "requests"),
        }
    }

    fn name(self) -> &'static str {
        self.definition().name
    }

    fn from_name(name: &str) -> Option<Limit> {
        Limit::ALL.into_iter().find(|limit| limit.name() == name)
    }
}

struct LimitDefinition {
    name: &'static str,
    default: u64,
    unit: Unit,
}

impl LimitDefinition {
    fn bytes(name: &'static str, default: u64) -> LimitDefinition {
        LimitDefinition {
            name,
            default,
            unit: Unit::Bytes,
        }
    }

    fn count(name: &'static str, default: u64, noun: &'static str) -> LimitDefinition {
        LimitDefinition {
            name,
            default,
            unit: Unit::Count { noun },
        }
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Bytes,
    /// A number of things, which messages call by this plural noun.
    Count {
        noun: &'static str,
    },
}

impl Unit {
    /// `value` as a message gives it.
    fn describe(self, value: u64) -> String {
        match self {
            Unit::Bytes if value >= MIB => format!("{} MiB", value / MIB),
            Unit::Bytes => format!("{value} bytes"),
            Unit::Count { noun } => format!("{value} {noun}"),
        }
    }

    /// Twice `value`, as `CHARTPATCH_LIMITS` takes it.
    fn doubled(self, value: u64) -> String {
        match self {
            Unit::Bytes if value >= MIB => format!("{}M", value / MIB * 2),
            Unit::Bytes | Unit::Count { .. } => value.saturating_mul(2).max(1).to_string(),
        }
    }
}

/// The value of every limit.
#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    /// In the order given. If a limit is given twice, the last value counts.
    overrides: Vec<LimitOverride>,
}

#[derive(Clone, Debug)]
struct LimitOverride {
    limit: Limit,
    value: u64,
}

impl Limits {
    /// Reads `NAME=NUMBER` pairs, separated by spaces or commas. A number may end in K, M or G.
    pub(crate) fn parse(text: &str) -> Result<Limits> {
        let overrides = text
            .split([' ', ','])
            .filter(|pair| !pair.is_empty())
            .map(|pair| parse_override(pair).ok_or_else(|| invalid_override(pair)))
            .collect::<Result<_>>()?;
        Ok(Limits { overrides })
    }

    /// These limits, with room for the files of `count` trees in one archive.
    pub(crate) fn for_trees(&self, count: u64) -> Limits {
        let mut limits = self.clone();
        for limit in [Limit::Unpacked, Limit::Entries, Limit::Skipped] {
            let value = self.get(limit).saturating_mul(count);
            limits.overrides.push(LimitOverride { limit, value });
        }
        limits
    }

    pub(crate) fn get(&self, limit: Limit) -> u64 {
        match self.overrides.iter().rfind(|given| given.limit == limit) {
            Some(given) => given.value,
            None => limit.definition().default,
        }
    }

    /// Fails if `amount` is past the limit. `what` names the thing measured.
    pub(crate) fn check(&self, limit: Limit, amount: u64, what: &str) -> Result<()> {
        if amount > self.get(limit) {
            return Err(self.exceeded_with(limit, amount, what));
        }
        Ok(())
    }

    /// The error that says `what` is past the limit, and how to raise it.
    pub(crate) fn exceeded(&self, limit: Limit, what: &str) -> Error {
        self.exceeded_with(limit, self.get(limit), what)
    }

    /// The same, with a hint that leaves room for `amount`.
    fn exceeded_with(&self, limit: Limit, amount: u64, what: &str) -> Error {
        let LimitDefinition { name, unit, .. } = limit.definition();
        let value = self.get(limit);
        let current = unit.describe(value);
        let raised = unit.doubled(amount);
        Error::invalid(
            format!("{what} exceeds the `{name}` limit of {current}"),
            format!("if you trust it, raise the limit: CHARTPATCH_LIMITS={name}={raised}"),
        )
        .with_kind(ErrorKind::LimitExceeded)
    }
}

fn parse_override(pair: &str) -> Option<LimitOverride> {
    let (name, value) = pair.split_once('=')?;
    Some(LimitOverride {
        limit: Limit::from_name(name)?,
        value: parse_size(value)?,
    })
}

fn invalid_override(pair: &str) -> Error {
    let names = Limit::ALL.map(Limit::name).join(", ");
    Error::invalid(
        format!("CHARTPATCH_LIMITS: `{pair}` is not NAME=NUMBER"),
        format!("write it as in `download=1G`; the names are {names}"),
    )
}

/// Reads a number with an optional suffix. `1M`, `1MB` and `1MiB` are all the same.
fn parse_size(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = text[digits.len()..].to_ascii_uppercase();
    let factor = match suffix.trim_end_matches(['I', 'B']) {
        "" => 1,
        "K" => KIB,
        "M" => MIB,
        "G" => GIB,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(factor)
}

/// Reads to the end, or gives `None` on passing `most` bytes. `expected` only sizes the buffer.
pub(crate) fn read_at_most(
    reader: impl Read,
    most: u64,
    expected: u64,
) -> io::Result<Option<Vec<u8>>> {
    // One byte more than `most` is enough to tell that there is too much.
    let capacity = expected.min(most).min(MAX_PREALLOCATION) as usize + 1;
    let mut bytes = Vec::with_capacity(capacity);
    reader
        .take(most.saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most {
        return Ok(None);
    }
    Ok(Some(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_given_for_a_limit_counts() {
        let limits = Limits::parse("download=1k,entries=7 download=2MiB").unwrap();
        assert_eq!(limits.get(Limit::Download), 2 * MIB);
        assert_eq!(limits.get(Limit::Entries), 7);
        assert_eq!(limits.get(Limit::Depth), 64);
    }

    #[test]
    fn unknown_names_and_bad_numbers_are_refused() {
        for text in ["download", "download=", "download=1T", "size=1"] {
            assert!(Limits::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_error_gives_the_limit_in_its_unit() {
        let limits = Limits::parse("patch=99").unwrap();
        for (limit, message) in [
            (Limit::Index, "it exceeds the `index` limit of 256 MiB"),
            (Limit::Patch, "it exceeds the `patch` limit of 99 bytes"),
            (Limit::Stall, "it exceeds the `stall` limit of 30 seconds"),
        ] {
            assert_eq!(limits.exceeded(limit, "it").to_string(), message);
        }
    }
}
