//! Reads `.netrc`. Its entries name no scheme and seldom a port, so they are applied narrowly.

use std::fs;
use std::path::PathBuf;
use std::str::Chars;

use url::Url;

use super::search::SecretLookup;
use super::{Secret, is_loopback};
use crate::base::text;
use crate::effects::settings::Env;

/// How a request came to a server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ServerRole {
    /// It is the source's own.
    Source,
    /// An index or a redirect named it.
    Other,
}

/// What messages call the file.
pub(super) fn describe(env: &Env) -> String {
    match file(env) {
        Some(file) => file.display().to_string(),
        None => ".netrc".to_owned(),
    }
}

/// The login for `url`.
///
/// A machine without a port is good for the source's own port, and otherwise only for 443. The
/// `default` entry is never used, as it would go to any host that a manifest names.
pub(super) fn secret(env: &Env, url: &Url, role: ServerRole) -> SecretLookup {
    let Some(text) = read(env) else {
        return Ok(None);
    };
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let is_https = url.scheme() == "https";
    let may_omit_port = role == ServerRole::Source || (is_https && url.port().is_none());

    let mut secret = login(&text, &format!("{host}:{port}"));
    if secret.is_none() && may_omit_port {
        secret = login(&text, host);
    }
    if secret.is_some() && !is_https && !is_loopback(url) {
        return Err("its entry is not sent over plain HTTP".into());
    }
    Ok(secret)
}

fn file(env: &Env) -> Option<PathBuf> {
    if let Some(file) = env.path("NETRC") {
        return Some(file);
    }
    if cfg!(windows)
        && let Some(file) = env.in_home("_netrc")
        && file.exists()
    {
        return Some(file);
    }
    env.in_home(".netrc")
}

fn read(env: &Env) -> Option<String> {
    let bytes = fs::read(file(env)?).ok()?;
    let text = text::decode(&bytes);
    Some(text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()))
}

/// The login in the first entry for `machine`.
fn login(text: &str, machine: &str) -> Option<Secret> {
    let mut words = words(text).into_iter();
    skip_to_entry(&mut words, machine)?;
    let mut user = None;
    let mut password = None;
    while let Some(keyword) = words.next() {
        match keyword.as_str() {
            "machine" | "default" => break,
            "login" => user = words.next(),
            "password" => password = words.next(),
            "account" => _ = words.next(),
            _ => {}
        }
    }
    Some(Secret::Password {
        user: user.unwrap_or_default(),
        password: password?,
    })
}

/// Consumes `words` up to and including the name of `machine`. `None` if it has no entry.
fn skip_to_entry(words: &mut impl Iterator<Item = String>, machine: &str) -> Option<()> {
    loop {
        let keyword = words.next()?;
        if !["machine", "login", "password", "account"].contains(&keyword.as_str()) {
            continue;
        }
        // Every value is consumed, because it may itself be spelled like a keyword.
        let value = words.next()?;
        if keyword == "machine" && value.eq_ignore_ascii_case(machine) {
            return Some(());
        }
    }
}

/// The file's words, without comments and macros.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut in_macro = false;
    for line in text.lines().map(str::trim) {
        if line.starts_with("macdef ") {
            in_macro = true;
        } else if line.is_empty() {
            in_macro = false;
        }
        if in_macro || line.starts_with('#') {
            continue;
        }
        let mut rest = line.chars();
        while let Some(word) = next_word(&mut rest) {
            words.push(word);
        }
    }
    words
}

/// Reads one word, which may stand in double quotes.
fn next_word(rest: &mut Chars<'_>) -> Option<String> {
    let first = rest.find(|c| !c.is_whitespace())?;
    let mut word = String::new();
    if first != '"' {
        word.push(first);
        word.extend(rest.take_while(|c| !c.is_whitespace()));
        return Some(word);
    }
    while let Some(c) = rest.next() {
        match c {
            '"' => break,
            '\\' => word.extend(rest.next()),
            _ => word.push(c),
        }
    }
    Some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_machine_counts() {
        let text = "# machine a login no\n\
            macdef x\nmachine a password no\n\n\
            machine b login u password machine\n\
            machine A\n login me password \"p \\\"q\"\n\
            default login d password d";
        let password = |machine| match login(text, machine) {
            Some(Secret::Password { user, password }) => format!("{user}:{password}"),
            _ => String::new(),
        };
        assert_eq!(
            [password("a"), password("b"), password("c")],
            ["me:p \"q", "u:machine", ""]
        );
    }
}
