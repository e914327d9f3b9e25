//! Carries out a page of the docs, so that what it shows is real.
//!
//! | In the page | What happens |
//! |---|---|
//! | A `console` block | Each `$ ` line is run, and its output is put below it. |
//! | A `diff` block that starts with `--- FILE` | That edit is made. |
//! | `<!-- write: FILE -->` | The next block is written to the file. |
//! | `<!-- run: COMMAND -->` | The command is run out of sight. |

use std::{env, fs};

use super::Sandbox;
use super::example::ROOT;

/// The command with which a transcript shows the exit code of the one before it.
const SHOW_EXIT_CODE: &str = "echo $?";

impl Sandbox {
    /// Runs the commands in a page's `console` blocks, and requires the output that the page shows.
    /// A command that fails has to be followed by `$ echo $?` and its exit code. With `BLESS=1`,
    /// the output and the exit codes are written into the page instead.
    pub fn replay(&self, page: &str) {
        let file = format!("{ROOT}/{page}");
        let text = fs::read_to_string(&file).unwrap();
        let real = self.transcribe(&text);
        assert!(real.contains("\n$ "), "{page} has no transcript");
        if env::var_os("BLESS").is_some() {
            fs::write(&file, &real).unwrap();
            return;
        }
        assert!(
            real == text,
            "{page} is stale; `BLESS=1` writes this into it:\n{real}"
        );
    }

    /// A Markdown text, with the real output and exit codes in its `console` blocks.
    pub fn transcribe(&self, text: &str) -> String {
        let mut real = String::new();
        let mut file_to_write = None;
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            real += &format!("{line}\n");
            if let Some(command) = instruction(line, "run") {
                self.sh(command).ok();
            }
            file_to_write = instruction(line, "write").or(file_to_write);
            if !line.starts_with("```") {
                continue;
            }
            let language = line.trim_start_matches('`');
            let fence = &line[..line.len() - language.len()];
            let block = Vec::from_iter(lines.by_ref().take_while(|line| *line != fence));
            let mut content = String::from_iter(block.iter().map(|line| format!("{line}\n")));
            if let Some(file) = file_to_write.take() {
                self.write(file, &content);
            } else if language == "diff" {
                self.make_edit(&block);
            } else if language == "console" {
                let commands = block.iter().filter_map(|line| line.strip_prefix("$ "));
                content = self.transcribe_block(&Vec::from_iter(commands));
            }
            real += &format!("{content}{fence}\n");
        }
        real
    }

    fn make_edit(&self, diff: &[&str]) {
        let file = diff[0].strip_prefix("--- ").expect("a diff names its file");
        let side_without = |sign: char| {
            let lines = diff[1..].iter().filter(|line| !line.starts_with(sign));
            String::from_iter(lines.map(|line| format!("{}\n", line.get(1..).unwrap_or(""))))
        };
        let old = side_without('+');
        let count = self.read(file).matches(&old).count();
        assert_eq!(count, 1, "{file} has to have this once:\n{old}");
        self.edit(file, &old, &side_without('-'));
    }

    fn transcribe_block(&self, commands: &[&str]) -> String {
        let mut real = String::new();
        let mut commands = commands.iter().copied().peekable();
        while let Some(command) = commands.next() {
            let run = self.sh(&format!("exec 2>&1; {command}"));
            real += &format!("$ {command}\n");
            for line in run.out.lines() {
                real += &format!("{}\n", line.trim_end());
            }
            // Each command has a shell of its own, so no later one could answer this.
            let page_shows_code = commands.next_if_eq(&SHOW_EXIT_CODE).is_some();
            if page_shows_code || run.code != 0 {
                real += &format!("$ {SHOW_EXIT_CODE}\n{}\n", run.code);
            }
        }
        real
    }
}

/// What follows the `verb` in a line `<!-- VERB: … -->`.
fn instruction<'a>(line: &'a str, verb: &str) -> Option<&'a str> {
    line.strip_prefix(&format!("<!-- {verb}: "))?
        .strip_suffix(" -->")
}
