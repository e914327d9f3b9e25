//! `.netrc`. Its entries name no scheme and seldom a port, so they are read narrowly.

use std::path::PathBuf;

use url::Url;

use super::Secret;
use crate::effects::settings::Env;

fn file(env: &Env) -> Option<PathBuf> {
    let windows_name = || {
        env.in_home("_netrc")
            .filter(|file| cfg!(windows) && file.exists())
    };
    env.path("NETRC")
        .or_else(windows_name)
        .or_else(|| env.in_home(".netrc"))
}

pub(super) fn describe(env: &Env) -> String {
    file(env).map_or(".netrc".into(), |file| file.display().to_string())
}

/// A machine without a port is good for the source's own port, and otherwise only for 443. The `default`
/// entry is never used, as it would go to any host that a manifest names.
pub(super) fn find(env: &Env, url: &Url, at_home: bool) -> Result<Option<Secret>, String> {
    let Some(bytes) = file(env).and_then(|file| std::fs::read(file).ok()) else {
        return Ok(None);
    };
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let bare_fits = at_home || url.scheme() == "https" && url.port().is_none();
    let text = crate::base::text::decode(&bytes)
        .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    let secret = login(&text, &with_port).or_else(|| login(&text, host).filter(|_| bare_fits));
    if secret.is_some() && url.scheme() != "https" && !super::is_loopback(url) {
        return Err("its entry is not sent over plain HTTP".into());
    }
    Ok(secret)
}

fn login(text: &str, machine: &str) -> Option<Secret> {
    let (mut words, mut is_ours, mut user, mut password) =
        (words(text).into_iter(), false, None, None);
    while let Some(word) = words.next() {
        match word.as_str() {
            "machine" | "default" if is_ours => break,
            "machine" => is_ours = words.next()?.eq_ignore_ascii_case(machine),
            "login" => user = words.next().filter(|_| is_ours),
            "password" => password = words.next().filter(|_| is_ours),
            "account" => _ = words.next(),
            _ => {}
        }
    }
    Some(Secret::Password {
        user: user.unwrap_or_default(),
        password: password?,
    })
}

/// The file's words, without comments and macros. A word may stand in double quotes.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut in_macro) = (Vec::new(), false);
    for line in text.lines().map(str::trim) {
        in_macro = (in_macro || line.starts_with("macdef ")) && !line.is_empty();
        let mut rest = line
            .chars()
            .filter(|_| !in_macro && !line.starts_with('#'))
            .peekable();
        while let Some(first) = rest.find(|c| !c.is_whitespace()) {
            let mut word = String::from_iter((first != '"').then_some(first));
            while let Some(c) = rest.next().filter(|c| {
                if first == '"' {
                    *c != '"'
                } else {
                    !c.is_whitespace()
                }
            }) {
                word.extend(if c == '\\' && first == '"' {
                    rest.next()
                } else {
                    Some(c)
                });
            }
            words.push(word);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_machine_counts() {
        let text = "# machine a login no\nmacdef x\nmachine a password no\n\nmachine b login u password machine\nmachine A\n login me password \"p \\\"q\"\ndefault login d password d";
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
