//! Documents that are generated from the command line's definition.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::args::Cli;

const PROGRAM: &str = "chartpatch";

/// Help is wrapped at a fixed width, so that it does not depend on the terminal.
const HELP_WIDTH: usize = 100;

pub(super) fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), PROGRAM, &mut script);
    script
}

struct CommandHelp {
    /// The words that call the command, starting with the program's name.
    invocation: String,
    /// Without the global options.
    help: String,
}

/// The help of each command that does something, and is not just a group of others.
fn commands() -> Vec<CommandHelp> {
    let mut commands = Vec::new();
    add_subcommands(&Cli::command(), PROGRAM, &mut commands);
    commands
}

fn add_subcommands(group: &Command, group_invocation: &str, commands: &mut Vec<CommandHelp>) {
    for command in group.get_subcommands() {
        let invocation = format!("{group_invocation} {}", command.get_name());
        if command.has_subcommands() {
            add_subcommands(command, &invocation, commands);
            continue;
        }
        let help = command
            .clone()
            .bin_name(&invocation)
            .disable_help_flag(true)
            .term_width(HELP_WIDTH)
            .render_help()
            .to_string();
        commands.push(CommandHelp { invocation, help });
    }
}

/// One page for all commands.
pub(super) fn man_page() -> Vec<u8> {
    let mut page = Vec::new();
    write_man_page(&mut page).expect("memory takes every write");
    page
}

fn write_man_page(page: &mut impl Write) -> io::Result<()> {
    let man = Man::new(Cli::command());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_options_section(page)?;
    writeln!(page, ".SH COMMANDS")?;
    for command in commands() {
        writeln!(page, ".SS {}", command.invocation)?;
        // Between `.nf` and `.fi`, roff keeps the lines as they are.
        writeln!(page, ".nf")?;
        for line in command.help.lines() {
            writeln!(page, "{}", roff_line(line))?;
        }
        writeln!(page, ".fi")?;
    }
    man.render_extra_section(page)
}

/// `line` as literal text in roff. `\&` keeps a leading dot from starting a request.
fn roff_line(line: &str) -> String {
    let escaped = line.replace('\\', "\\e").replace('-', "\\-");
    format!("\\&{escaped}")
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::{env, fs};

    use super::*;
    use crate::model::manifest;

    fn text_block(help: &str) -> String {
        let lines: Vec<&str> = help.trim_end().lines().map(str::trim_end).collect();
        format!("```text\n{}\n```\n", lines.join("\n"))
    }

    fn command_reference() -> String {
        let mut page = String::from(
            "# Commands\n\n\
             This page is generated from the program: `BLESS=1 cargo test` writes it again.\n\n",
        );
        let overview = Cli::command().term_width(HELP_WIDTH).render_help();
        page += &text_block(&overview.to_string());
        for command in commands() {
            page += &format!("\n## {}\n\n", command.invocation);
            page += &text_block(&command.help);
        }
        page
    }

    #[test]
    fn the_generated_docs_are_current() {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
        for (name, generated) in [
            ("commands.md", command_reference()),
            ("chartpatch.schema.json", manifest::schema()),
        ] {
            let file = docs.join(name);
            if env::var_os("BLESS").is_some() {
                fs::write(&file, &generated).unwrap();
            }
            let stored = fs::read_to_string(&file).unwrap().replace("\r\n", "\n");
            assert_eq!(
                stored, generated,
                "docs/{name} is stale; run `BLESS=1 cargo test`"
            );
        }
    }
}
