//! URLs as text: how they are shown, stored and mirrored.

use std::borrow::Cow;

use crate::base::error::{Error, Result};

/// The scheme of a URL, or `None` for a local path.
pub(crate) fn scheme(address: &str) -> Option<&str> {
    let (scheme, _) = address.split_once("://")?;
    (!scheme.is_empty()
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)))
    .then_some(scheme)
}

/// The path that `address` means, if it is not the URL of a server.
pub(crate) fn local_path(address: &str) -> Option<String> {
    match address.strip_prefix("file://") {
        // Helm's dependencies write relative paths this way.
        Some(rest) if !rest.starts_with('/') => Some(rest.to_owned()),
        Some(_) => {
            let path = url::Url::parse(address).ok()?.to_file_path().ok()?;
            path.to_str().map(str::to_owned)
        }
        None if scheme(address).is_none() => Some(address.to_owned()),
        None => None,
    }
}

/// Whether git would read `address` as `host:path`.
pub(crate) fn is_scp_like(address: &str) -> bool {
    let Some((host, _)) = address.split_once(':') else {
        return false;
    };
    // One letter is a Windows drive.
    scheme(address).is_none() && host.len() > 1 && !host.contains('/')
}

/// `address` without `user:password@`. An SSH user name is no secret, and stays.
pub(crate) fn without_login(address: &str) -> Cow<'_, str> {
    let Some(scheme) = scheme(address) else {
        return address.into();
    };
    let rest = &address[scheme.len() + 3..];
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    match authority.rsplit_once('@') {
        Some((login, _)) if scheme != "ssh" || login.contains(':') => {
            format!("{scheme}://{}", &rest[login.len() + 1..]).into()
        }
        _ => address.into(),
    }
}

/// `address` as messages and stored files have it: with no login, and with the values of query
/// parameters that look like secrets (signed URLs, tokens) left out.
pub(crate) fn redact(address: &str) -> String {
    let address = without_login(address);
    let Some((base, query)) = address.split_once('?') else {
        return address.into_owned();
    };
    let secret = |key: &str| {
        let key = key.to_ascii_lowercase();
        [
            "token",
            "sig",
            "key",
            "secret",
            "pass",
            "auth",
            "credential",
            "jwt",
        ]
        .iter()
        .any(|word| key.contains(word))
    };
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        Some((key, _)) if secret(key) => format!("{key}=REDACTED"),
        _ => pair.to_owned(),
    });
    format!("{base}?{}", pairs.collect::<Vec<_>>().join("&"))
}

/// [`redact`] for each URL in a command line or a program's message.
pub(crate) fn redact_all(text: &str) -> String {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && c.is_ascii();
    let word = |word: &str| match word.find("://") {
        Some(at) => {
            let start = word[..at].rfind(is_gap).map_or(0, |gap| gap + 1);
            format!("{}{}", &word[..start], redact(&word[start..]))
        }
        None => word.to_owned(),
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// The prefix rules of `CHARTPATCH_MIRRORS`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mirrors(Vec<(String, String)>);

impl Mirrors {
    pub(crate) fn parse(text: &str) -> Result<Mirrors> {
        let rules = text
            .split(|c: char| c == ',' || c.is_whitespace())
            .filter(|rule| !rule.is_empty());
        let rules = rules.map(|rule| match rule.split_once('=') {
            Some((from, to)) if !from.is_empty() && !to.is_empty() => {
                // A slash on one side only would run the host into the path.
                let slash = if from.ends_with('/') && !to.ends_with('/') { "/" } else { "" };
                Ok((from.to_owned(), format!("{to}{slash}")))
            }
            _ => Err(Error::invalid(
                format!("CHARTPATCH_MIRRORS: `{}` is not FROM=TO", redact(rule)),
                "write URL prefixes, as in `https://charts.example.com/=https://mirror.example.com/charts/`",
            )),
        });
        rules.collect::<Result<_>>().map(Mirrors)
    }

    /// Where the longest matching rule sends `address`, if any rule does.
    pub(crate) fn redirect(&self, address: &str) -> Option<String> {
        let address = without_login(address);
        self.rule_for(&address)
            .map(|(from, to)| format!("{to}{}", &address[from.len()..]))
    }

    fn rule_for(&self, address: &str) -> Option<&(String, String)> {
        // If `TO` ends in its host, the rest must not lengthen that, or the mirror's login would go elsewhere.
        let fits = |(from, to): &&(String, String)| {
            let ends_in_host = to
                .split_once("://")
                .is_some_and(|(_, rest)| !rest.is_empty() && !rest.contains('/'));
            address.strip_prefix(from).is_some_and(|rest| {
                !ends_in_host || rest.is_empty() || rest.starts_with(['/', '?'])
            })
        };
        self.0
            .iter()
            .filter(fits)
            .max_by_key(|(from, _)| from.len())
    }

    /// Undoes [`Mirrors::redirect`] for a mirror whose index names its own address, which must not
    /// reach the lock. Only the rule that `origin` takes is undone.
    pub(crate) fn undo(&self, address: &str, origin: &str) -> Option<String> {
        let (from, to) = self.rule_for(&without_login(origin))?;
        without_login(address)
            .strip_prefix(&*without_login(to))
            .map(|rest| format!("{from}{rest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_left_out() {
        assert_eq!(
            redact("https://me:p@ss@host/a@b?ref=main&private_token=x"),
            "https://host/a@b?ref=main&private_token=REDACTED"
        );
        assert_eq!(redact("ssh://git@host/repo"), "ssh://git@host/repo");
        assert_eq!(redact("../repo"), "../repo");
    }

    #[test]
    fn the_longest_prefix_wins() {
        let mirrors = Mirrors::parse("https://=http://a/, https://x.test/=file:///m/").unwrap();
        assert_eq!(
            mirrors.redirect("https://y.test/i").unwrap(),
            "http://a/y.test/i"
        );
        assert_eq!(
            mirrors.redirect("https://u:p@x.test/i").unwrap(),
            "file:///m/i"
        );
        assert_eq!(mirrors.redirect("oci://x.test/i"), None);
        let bare = Mirrors::parse("https://x.test=https://u:p@m.test").unwrap();
        assert_eq!(
            (
                bare.redirect("https://x.test/i").is_some(),
                bare.redirect("https://x.test.other/i")
            ),
            (true, None)
        );
        assert_eq!(
            mirrors
                .undo("http://a/y.test/c.tgz", "https://y.test/index.yaml")
                .unwrap(),
            "https://y.test/c.tgz"
        );
    }
}
