//! Reads `WWW-Authenticate`, by which a registry says how to log in.

use std::iter::Peekable;
use std::str::Chars;

use crate::effects::http::Response;

/// The ways to log in, the preferred one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AuthScheme {
    Bearer,
    Basic,
    Unsupported,
}

#[derive(Debug)]
pub(super) struct Challenge {
    pub(super) scheme: AuthScheme,
    /// Names, in lower case, and their values.
    parameters: Vec<(String, String)>,
}

impl Challenge {
    /// The challenge to answer in a 401: Bearer if it is offered, or else Basic.
    pub(super) fn of(response: &Response) -> Option<Challenge> {
        if response.status != 401 {
            return None;
        }
        response
            .headers("www-authenticate")
            .flat_map(parse)
            .filter(|challenge| challenge.scheme != AuthScheme::Unsupported)
            .min_by_key(|challenge| challenge.scheme)
    }

    fn new(lower_case_scheme: &str) -> Challenge {
        let scheme = match lower_case_scheme {
            "bearer" => AuthScheme::Bearer,
            "basic" => AuthScheme::Basic,
            _ => AuthScheme::Unsupported,
        };
        Challenge {
            scheme,
            parameters: Vec::new(),
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.parameters
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }
}

type Input<'a> = Peekable<Chars<'a>>;

/// Commas part both challenges and parameters. A name is a parameter's if `=` follows it.
fn parse(header: &str) -> Vec<Challenge> {
    let mut challenges: Vec<Challenge> = Vec::new();
    let mut input = header.chars().peekable();
    loop {
        skip_any_of(&mut input, " ,\t");
        if input.peek().is_none() {
            return challenges;
        }
        let name = read_until_any_of(&mut input, " ,=\t").to_lowercase();
        skip_any_of(&mut input, " ");
        if input.next_if_eq(&'=').is_none() {
            challenges.push(Challenge::new(&name));
            continue;
        }
        skip_any_of(&mut input, " ");
        let value = read_value(&mut input);
        if let Some(challenge) = challenges.last_mut() {
            challenge.parameters.push((name, value));
        }
    }
}

fn skip_any_of(input: &mut Input<'_>, skipped: &str) {
    while input.next_if(|c| skipped.contains(*c)).is_some() {}
}

fn read_until_any_of(input: &mut Input<'_>, ends: &str) -> String {
    std::iter::from_fn(|| input.next_if(|c| !ends.contains(*c))).collect()
}

/// Reads a value, which may stand in double quotes.
fn read_value(input: &mut Input<'_>) -> String {
    if input.next_if_eq(&'"').is_none() {
        return read_until_any_of(input, " ,");
    }
    let mut value = String::new();
    while let Some(c) = input.next() {
        match c {
            '"' => break,
            '\\' => value.extend(input.next()),
            _ => value.push(c),
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_challenges_and_quoted_commas_are_read() {
        let challenges = parse(concat!(
            r#"Basic realm="x", "#,
            r#"Bearer Realm="https://t/?a=b", service=r, scope="repository:a:pull,push""#,
        ));
        assert_eq!(challenges.len(), 2);
        assert_eq!(
            ["realm", "service", "scope"].map(|name| challenges[1].get(name).unwrap()),
            ["https://t/?a=b", "r", "repository:a:pull,push"]
        );
    }
}
