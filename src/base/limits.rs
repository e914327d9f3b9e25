//! Bounds on untrusted input. Each has a name, by which `CHARTPATCH_LIMITS` changes it.

use std::io::{self, Read};

use crate::base::error::{Error, ErrorKind, Result};

const MIB: u64 = 1 << 20;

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

/// Name, default and unit, in the order of [`Limit`].
pub(crate) const TABLE: [(&str, u64, &str); 16] = [
    ("download", 256 * MIB, "bytes"),
    ("unpacked", 128 * MIB, "bytes"),
    ("skipped", 2048 * MIB, "bytes"),
    ("entries", 100_000, "entries"),
    ("depth", 64, "path parts"),
    ("index", 256 * MIB, "bytes"),
    ("patch", 32 * MIB, "bytes"),
    ("yaml-depth", 100, "levels"),
    ("yaml-aliases", 200_000, "values copied by aliases"),
    ("yaml-nodes", 4_000_000, "values"),
    ("redirects", 10, "redirects"),
    ("tag-pages", 500, "pages"),
    ("retries", 4, "retries"),
    ("retry-wait", 30, "seconds"),
    ("stall", 30, "seconds"),
    ("host-requests", 16, "requests"),
];

#[derive(Clone, Debug)]
pub(crate) struct Limits([u64; TABLE.len()]);

impl Default for Limits {
    fn default() -> Limits {
        Limits(TABLE.map(|(_, default, _)| default))
    }
}

impl Limits {
    /// Reads `NAME=NUMBER` pairs, separated by spaces or commas. A number may end in K, M or G.
    pub(crate) fn parse(text: &str) -> Result<Limits> {
        let mut limits = Limits::default();
        for pair in text.split([' ', ',']).filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let slot = TABLE.iter().position(|row| row.0 == name);
            let Some((slot, value)) = slot.zip(parse_size(value)) else {
                let names = TABLE.map(|row| row.0).join(", ");
                return Err(Error::invalid(
                    format!("CHARTPATCH_LIMITS: `{pair}` is not NAME=NUMBER"),
                    format!("write it as in `download=1G`; the names are {names}"),
                ));
            };
            limits.0[slot] = value;
        }
        Ok(limits)
    }

    pub(crate) fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    /// Fails if `amount` is past the limit. `what` names the thing measured.
    pub(crate) fn check(&self, limit: Limit, amount: u64, what: &str) -> Result<()> {
        if amount > self.get(limit) {
            Err(self.exceeded(limit, what))
        } else {
            Ok(())
        }
    }

    pub(crate) fn exceeded(&self, limit: Limit, what: &str) -> Error {
        let ((name, _, unit), value) = (TABLE[limit as usize], self.get(limit));
        let (now, raised) = match unit {
            "bytes" if value >= MIB => (
                format!("{} MiB", value / MIB),
                format!("{}M", value / MIB * 2),
            ),
            _ => (
                format!("{value} {unit}"),
                value.saturating_mul(2).max(1).to_string(),
            ),
        };
        Error::invalid(
            format!("{what} is past the `{name}` limit of {now}"),
            format!("if you trust it, raise the limit: CHARTPATCH_LIMITS={name}={raised}"),
        )
        .with_kind(ErrorKind::LimitExceeded)
    }
}

fn parse_size(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let shift = match text[digits.len()..]
        .to_ascii_uppercase()
        .trim_end_matches(['I', 'B'])
    {
        "" => 0,
        "K" => 10,
        "M" => 20,
        "G" => 30,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

/// Reads to the end, or gives `None` on passing `most` bytes. `expected` only sizes the buffer.
pub(crate) fn read_at_most(
    reader: impl Read,
    most: u64,
    expected: u64,
) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(expected.min(most).min(64 * MIB) as usize + 1);
    reader
        .take(most.saturating_add(1))
        .read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= most).then_some(bytes))
}
