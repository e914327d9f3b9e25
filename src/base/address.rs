//! URLs as text: how they are shown, stored and mirrored.

use std::borrow::Cow;

use url::Url;

use crate::base::error::{Error, Result};

/// A query parameter whose name contains one of these is taken for a secret.
const SECRET_WORDS: [&str; 8] = [
    "token",
    "sig",
    "key",
    "secret",
    "pass",
    "auth",
    "credential",
    "jwt",
];

/// The scheme of a URL, or `None` for a local path.
pub(crate) fn scheme(address: &str) -> Option<&str> {
    let (scheme, _) = address.split_once("://")?;
    let is_scheme_char = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    if scheme.is_empty() || !scheme.chars().all(is_scheme_char) {
        return None;
    }
    Some(scheme)
}

/// The path that `address` means, if it is not the URL of a server.
pub(crate) fn local_path(address: &str) -> Option<String> {
    match address.strip_prefix("file://") {
        // Helm's dependencies write relative paths this way.
        Some(relative) if !relative.starts_with('/') => Some(relative.to_owned()),
        Some(_) => {
            let path = Url::parse(address).ok()?.to_file_path().ok()?;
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

/// `address` without `user:password@`. An SSH user name is not a secret, so it stays.
pub(crate) fn without_login(address: &str) -> Cow<'_, str> {
    let Some(scheme) = scheme(address) else {
        return address.into();
    };
    let after_scheme = &address[scheme.len() + "://".len()..];
    let authority = match after_scheme.split_once(['/', '?', '#']) {
        Some((authority, _)) => authority,
        None => after_scheme,
    };
    let Some((login, _)) = authority.rsplit_once('@') else {
        return address.into();
    };
    let is_ssh_user = scheme == "ssh" && !login.contains(':');
    if is_ssh_user {
        return address.into();
    }
    let after_login = &after_scheme[login.len() + "@".len()..];
    format!("{scheme}://{after_login}").into()
}

/// `address` as messages and stored files have it: with no login, and with the values of query
/// parameters that look like secrets (signed URLs, tokens) left out.
pub(crate) fn redact(address: &str) -> String {
    let address = without_login(address);
    let Some((before_query, query)) = address.split_once('?') else {
        return address.into_owned();
    };
    let parameters: Vec<String> = query.split('&').map(redact_parameter).collect();
    format!("{before_query}?{}", parameters.join("&"))
}

fn redact_parameter(parameter: &str) -> String {
    match parameter.split_once('=') {
        Some((name, _)) if is_secret_name(name) => format!("{name}=REDACTED"),
        _ => parameter.to_owned(),
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// An address, or an argument that ends in one, as the log and messages about requests show it.
///
/// The query is left out, as any value in it may be a signature. So is all before the last `@`, as
/// a password that was not escaped may hold any character.
pub(crate) fn for_log(address: impl AsRef<str>) -> String {
    let address = address.as_ref();
    let Some((scheme, rest)) = address.split_once("://") else {
        return address.to_owned();
    };
    let (login, location) = rest.rsplit_once('@').unwrap_or(("", rest));
    if login.contains('?') {
        // The `@` may be in the query, and then so is all that follows it.
        return format!("{scheme}://…");
    }
    // The `@` may be in the path, and then what follows it must not pass for the host.
    let gap = if login.contains('/') { "…@" } else { "" };
    format!("{scheme}://{gap}{}", without_query(location))
}

pub(crate) fn without_query(address: &str) -> &str {
    address.split_once('?').map_or(address, |(start, _)| start)
}

/// [`redact`] for each URL in a command line or a program's message.
pub(crate) fn redact_all(text: &str) -> String {
    let words: Vec<String> = text.split(' ').map(redact_word).collect();
    words.join(" ")
}

/// Redacts a URL that may start in the middle of `word`, as in `--repo=https://…`.
fn redact_word(word: &str) -> String {
    let Some(scheme_end) = word.find("://") else {
        return word.to_owned();
    };
    let is_separator = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric();
    let url_start = match word[..scheme_end].rfind(is_separator) {
        Some(separator) => separator + 1,
        None => 0,
    };
    let (before, url) = word.split_at(url_start);
    format!("{before}{}", redact(url))
}

/// The prefix rules of `CHARTPATCH_MIRRORS`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mirrors(Vec<MirrorRule>);

impl Mirrors {
    /// Reads `FROM=TO` rules, separated by commas or white space.
    pub(crate) fn parse(text: &str) -> Result<Mirrors> {
        let rules = text
            .split(|c: char| c == ',' || c.is_whitespace())
            .filter(|rule| !rule.is_empty())
            .map(MirrorRule::parse)
            .collect::<Result<_>>()?;
        Ok(Mirrors(rules))
    }

    /// Where the longest matching rule sends `address`, if any rule matches.
    pub(crate) fn redirect(&self, address: &str) -> Option<String> {
        let address = without_login(address);
        let rule = self.rule_for(&address)?;
        let rest = &address[rule.from.len()..];
        Some(format!("{}{rest}", rule.to))
    }

    /// Undoes [`Mirrors::redirect`] for a mirror whose index names its own address, which must not
    /// reach the lock. Only the rule that matches `origin` is undone.
    pub(crate) fn undo(&self, address: &str, origin: &str) -> Option<String> {
        let rule = self.rule_for(&without_login(origin))?;
        let address = without_login(address);
        let mirror = without_login(&rule.to);
        let rest = address.strip_prefix(&*mirror)?;
        Some(format!("{}{rest}", rule.from))
    }

    fn rule_for(&self, address: &str) -> Option<&MirrorRule> {
        self.0
            .iter()
            .filter(|rule| rule.matches(address))
            .max_by_key(|rule| rule.from.len())
    }
}

/// Replaces the prefix `from` of a URL with `to`.
#[derive(Clone, Debug)]
struct MirrorRule {
    from: String,
    to: String,
}

impl MirrorRule {
    fn parse(text: &str) -> Result<MirrorRule> {
        let (from, to) = text.split_once('=').unwrap_or((text, ""));
        if from.is_empty() || to.is_empty() {
            return Err(Error::invalid(
                format!("CHARTPATCH_MIRRORS: `{}` is not FROM=TO", redact(text)),
                "write URL prefixes, as in \
                 `https://charts.example.com/=https://mirror.example.com/charts/`",
            ));
        }
        let mut to = to.to_owned();
        // A slash on one side only would run the host into the path.
        if from.ends_with('/') && !to.ends_with('/') {
            to.push('/');
        }
        Ok(MirrorRule {
            from: from.to_owned(),
            to,
        })
    }

    fn matches(&self, address: &str) -> bool {
        let Some(rest) = address.strip_prefix(&self.from) else {
            return false;
        };
        // The rest must not lengthen the mirror's host name, or the mirror's login would be sent
        // to another host.
        let starts_at_boundary = rest.is_empty() || rest.starts_with(['/', '?']);
        starts_at_boundary || !ends_in_host(&self.to)
    }
}

/// Whether `url` has a host and no path after it.
fn ends_in_host(url: &str) -> bool {
    url.split_once("://")
        .is_some_and(|(_, rest)| !rest.is_empty() && !rest.contains('/'))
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
    fn the_log_gets_neither_login_nor_query() {
        for (address, logged) in [
            ("https://me:a b#c@host/r?s=hush", "https://host/r"),
            ("https://me:ab/cd@host/r", "https://…@host/r"),
            ("https://me:ab?cd@host/r", "https://…"),
            ("https://host/r?user=a@b&s=hush", "https://…"),
            ("HEAD@{1}", "HEAD@{1}"),
        ] {
            assert_eq!(for_log(address), logged);
        }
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
        assert!(bare.redirect("https://x.test/i").is_some());
        assert_eq!(bare.redirect("https://x.test.other/i"), None);
        assert_eq!(
            mirrors
                .undo("http://a/y.test/c.tgz", "https://y.test/index.yaml")
                .unwrap(),
            "https://y.test/c.tgz"
        );
    }
}
