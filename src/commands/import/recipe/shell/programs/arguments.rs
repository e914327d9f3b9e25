//! Sorts a program's arguments into options and operands, as getopt does.
//!
//! Options are named without their dashes. A list of names holds the spellings of one option, or
//! several options that are treated alike.

pub(super) struct Arguments<'a> {
    options: Vec<GivenOption<'a>>,
    pub(super) operands: Vec<&'a str>,
}

struct GivenOption<'a> {
    name: &'a str,
    value: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `with_value` names the options that take a value.
    pub(super) fn parse(words: &'a [String], with_value: &[&str]) -> Arguments<'a> {
        let mut arguments = Arguments {
            options: Vec::new(),
            operands: Vec::new(),
        };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.operands.extend(&mut words);
            } else if let Some(option) = word.strip_prefix("--") {
                arguments.add_long(option, with_value, &mut words);
            } else if let Some(letters) = word.strip_prefix('-')
                && !letters.is_empty()
            {
                arguments.add_short(letters, with_value, &mut words);
            } else {
                arguments.operands.push(word);
            }
        }
        arguments
    }

    /// Adds `--name`, `--name=value` or `--name value`.
    fn add_long(
        &mut self,
        option: &'a str,
        with_value: &[&str],
        later_words: &mut impl Iterator<Item = &'a str>,
    ) {
        match option.split_once('=') {
            Some((name, value)) => self.add(name, Some(value)),
            None if with_value.contains(&option) => self.add(option, later_words.next()),
            None => self.add(option, None),
        }
    }

    /// Adds a group such as `-xzf`. A letter that takes a value ends the group, and gets the rest
    /// of it or else the next word.
    fn add_short(
        &mut self,
        letters: &'a str,
        with_value: &[&str],
        later_words: &mut impl Iterator<Item = &'a str>,
    ) {
        for (at, letter) in letters.char_indices() {
            let (name, rest) = letters[at..].split_at(letter.len_utf8());
            if !with_value.contains(&name) {
                self.add(name, None);
                continue;
            }
            if rest.is_empty() {
                self.add(name, later_words.next());
            } else {
                self.add(name, Some(rest));
            }
            return;
        }
    }

    fn add(&mut self, name: &'a str, value: Option<&'a str>) {
        self.options.push(GivenOption { name, value });
    }

    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.last(names).is_some()
    }

    /// The value of the last option with one of these names.
    pub(super) fn value(&self, names: &[&str]) -> Option<&'a str> {
        self.last(names)?.value
    }

    /// The folder that an option names, which is `.` if it is not given.
    pub(super) fn folder(&self, names: &[&str]) -> &'a str {
        self.value(names).unwrap_or(".")
    }

    /// The values of an option that may be repeated.
    pub(super) fn all_values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.options
            .iter()
            .filter(move |option| option.name == name)
            .filter_map(|option| option.value)
    }

    fn last(&self, names: &[&str]) -> Option<&GivenOption<'a>> {
        self.options
            .iter()
            .rfind(|option| names.contains(&option.name))
    }
}
