//! The settings for reaching servers that git has only in the user's repository: its own, and those
//! under `includeIf "gitdir:…"`. A source is fetched in a temporary repository, which lacks them.

use std::path::Path;
use std::process::Command;

use super::command;
use crate::effects::interrupt::Scratch;
use crate::effects::settings::Env;

const KEYS: &str = r"^(credential|http|url|ssh)\.|^core\.(sshcommand|askpass|gitproxy)$";

/// It has no `Debug`, as a value may be a secret.
#[derive(Default)]
pub(crate) struct AccessSettings(Vec<(String, String)>);

impl AccessSettings {
    /// What git sees in `folder` and not elsewhere. The rest must not come twice, as some keys add
    /// up.
    pub(crate) fn of(folder: &Path) -> AccessSettings {
        let mut own = settings_in(command::git(folder));
        // actions/checkout leaves its token in such a header. It opens only that one repository,
        // and would go in place of the credentials that open the source.
        own.retain(|(key, _)| !key.ends_with(".extraheader"));
        if own.is_empty() {
            return AccessSettings::default();
        }
        let Ok(scratch) = Scratch::new() else {
            return AccessSettings::default();
        };
        let mut elsewhere = command::git(scratch.path());
        elsewhere.arg("--git-dir=.");
        for general in settings_in(elsewhere) {
            if let Some(index) = own.iter().position(|setting| *setting == general) {
                own.remove(index);
            }
        }
        AccessSettings(own)
    }

    /// They go by the environment, where no list of processes shows them, and after any in `env`.
    pub(super) fn hand_to(&self, git: &mut Command, env: &Env) {
        let given = env.get("GIT_CONFIG_COUNT").and_then(|it| it.parse().ok());
        let mut count: usize = given.unwrap_or(0);
        for (key, value) in &self.0 {
            git.env(format!("GIT_CONFIG_KEY_{count}"), key);
            git.env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
            git.env("GIT_CONFIG_COUNT", count.to_string());
        }
    }
}

fn settings_in(mut git: Command) -> Vec<(String, String)> {
    git.args(["config", "-z", "--get-regexp", KEYS]);
    let output = command::output(&mut git, b"").unwrap_or_default();
    command::config_entries(&output).collect()
}
