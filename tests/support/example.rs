//! The example at the project's root, and the docs' transcripts of it.

use super::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

impl Sandbox {
    /// A git repository with a copy of the example.
    pub fn example() -> Sandbox {
        let sandbox = Sandbox::in_git();
        sandbox.sh(&format!("for name in chartpatch.yaml chartpatch.lock patches fixtures; do cp -R '{ROOT}'/$name .; done")).ok();
        sandbox.commit();
        sandbox
    }

    /// Runs the commands in a page's `console` blocks, and requires the output that the page shows. With
    /// `BLESS=1` it writes the output into the page instead.
    pub fn replay(&self, page: &str) {
        let (file, mut real, mut fence) = (format!("{ROOT}/{page}"), String::new(), None);
        let text = std::fs::read_to_string(&file).unwrap();
        for line in text.lines() {
            let closes = fence == Some(line);
            if fence.is_none() || closes || line.starts_with("$ ") {
                real += &format!("{line}\n");
            }
            if let Some(command) = line.strip_prefix("$ ").filter(|_| fence.is_some()) {
                real.extend(
                    self.sh(&format!("exec 2>&1; {command}"))
                        .out
                        .lines()
                        .map(|line| format!("{}\n", line.trim_end())),
                );
            }
            fence = if closes {
                None
            } else {
                fence.or(line
                    .strip_suffix("console")
                    .filter(|fence| fence.starts_with("```")))
            };
        }
        assert!(real.contains("\n$ "), "{page} has no transcript");
        if std::env::var_os("BLESS").is_some() {
            std::fs::write(&file, &real).unwrap();
        } else {
            assert!(
                real == text,
                "{page} is stale; `BLESS=1` writes this into it:\n{real}"
            );
        }
    }
}
