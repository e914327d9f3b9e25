//! The example at the project's root, and the docs' transcripts of it.

use std::{env, fs};

use super::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The command with which a transcript shows the exit code of the one before it.
const SHOW_EXIT_CODE: &str = "echo $?";

impl Sandbox {
    /// A git repository with a copy of the example.
    pub fn example() -> Sandbox {
        let sandbox = Sandbox::in_git();
        for name in ["chartpatch.yaml", "chartpatch.lock", "patches", "fixtures"] {
            sandbox.sh(&format!("cp -R '{ROOT}/{name}' .")).ok();
        }
        sandbox.commit();
        sandbox
    }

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
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            real += &format!("{line}\n");
            let Some(fence) = console_fence(line) else {
                continue;
            };
            let commands: Vec<&str> = lines
                .by_ref()
                .take_while(|line| *line != fence)
                .filter_map(|line| line.strip_prefix("$ "))
                .collect();
            real += &self.transcribe_block(&commands);
            real += &format!("{fence}\n");
        }
        real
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

/// The backticks of a line that opens a `console` block.
fn console_fence(line: &str) -> Option<&str> {
    line.strip_suffix("console")
        .filter(|fence| fence.starts_with("```"))
}
