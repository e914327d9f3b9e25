//! Documents that are generated from the command line's definition.

use clap::CommandFactory;

use super::args::Cli;

pub(super) fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "chartpatch", &mut script);
    script
}

/// Each command that does something, with the words that call it, and its help without the global options.
fn commands() -> Vec<(String, String)> {
    fn collect(command: &clap::Command, words: &str, found: &mut Vec<(String, String)>) {
        let words = format!("{words} {}", command.get_name());
        command
            .get_subcommands()
            .for_each(|inner| collect(inner, &words, found));
        if !command.has_subcommands() {
            found.push((
                words.clone(),
                command
                    .clone()
                    .bin_name(words)
                    .disable_help_flag(true)
                    .term_width(100)
                    .render_help()
                    .to_string(),
            ));
        }
    }
    let mut found = Vec::new();
    Cli::command()
        .get_subcommands()
        .for_each(|command| collect(command, "chartpatch", &mut found));
    found
}

/// One page for all commands.
pub(super) fn man_page() -> Vec<u8> {
    let (man, mut page) = (clap_mangen::Man::new(Cli::command()), Vec::new());
    let sections = [
        clap_mangen::Man::render_title,
        clap_mangen::Man::render_name_section,
        clap_mangen::Man::render_synopsis_section,
        clap_mangen::Man::render_options_section,
    ];
    sections
        .iter()
        .try_for_each(|render| render(&man, &mut page))
        .expect("memory takes every write");
    page.extend(b".SH COMMANDS\n");
    for (words, help) in commands() {
        let lines: String = help
            .lines()
            .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")))
            .collect();
        page.extend(format!(".SS {words}\n.nf\n{lines}.fi\n").bytes());
    }
    man.render_extra_section(&mut page)
        .expect("memory takes every write");
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reference() -> String {
        let block = |help: &str| {
            format!(
                "```text\n{}\n```\n",
                help.trim_end()
                    .lines()
                    .map(str::trim_end)
                    .collect::<Vec<_>>()
                    .join("\n")
            )
        };
        let top = block(&Cli::command().term_width(100).render_help().to_string());
        let all: String = commands()
            .iter()
            .map(|(words, help)| format!("\n## {words}\n\n{}", block(help)))
            .collect();
        format!(
            "# Commands\n\nThis page is generated from the program: `BLESS=1 cargo test` writes it again.\n\n{top}{all}"
        )
    }

    #[test]
    fn the_generated_docs_are_current() {
        for (name, text) in [
            ("commands.md", reference()),
            ("chartpatch.schema.json", crate::model::manifest::schema()),
        ] {
            let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("docs")
                .join(name);
            if std::env::var_os("BLESS").is_some() {
                std::fs::write(&file, &text).unwrap();
            }
            assert_eq!(
                std::fs::read_to_string(&file)
                    .unwrap()
                    .replace("\r\n", "\n"),
                text,
                "docs/{name} is stale; run `BLESS=1 cargo test`"
            );
        }
    }
}
