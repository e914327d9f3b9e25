//! A temporary home, cache and working folder, in which programs run with no other environment.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::SystemTime;

use serde_json::Value;

use super::platform::{self, symlink};

pub const BINARY: &str = env!("CARGO_BIN_EXE_chartpatch");

/// The last two undo what git's installers set on Windows and macOS.
const GIT_CONFIG: &str = "\
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[core]
autocrlf = false
[credential]
helper =
";

/// Files by path: `f`, `x` or `l` for the kind, and the content or target.
pub type Files = BTreeMap<String, (char, Vec<u8>)>;

pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub work: PathBuf,
    pub env: BTreeMap<String, String>,
}

pub struct Run {
    pub code: i32,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
            bytes: output.stdout,
        }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        let output = self.output();
        assert!(
            self.code == code,
            "exit {} instead of {code}\n{output}",
            self.code
        );
        assert!(!self.err.contains("panicked"), "a panic in\n{output}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Run {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Run {
        assert!(self.mentions(words), "no {words:?} in\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn omits(self, words: &str) -> Run {
        assert!(!self.mentions(words), "{words:?} in\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON:\n{}", self.output()))
    }

    #[track_caller]
    pub fn package(&self) -> Value {
        self.json()["packages"][0].clone()
    }

    /// The report on each package.
    #[track_caller]
    pub fn packages(&self) -> Vec<Value> {
        self.json()["packages"].as_array().unwrap().clone()
    }

    /// Each finding as `code path`.
    #[track_caller]
    pub fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        for package in self.packages() {
            for finding in package["findings"].as_array().unwrap() {
                let code = finding["code"].as_str().unwrap();
                let path = finding["path"].as_str().unwrap_or("-");
                findings.push(format!("{code} {path}"));
            }
        }
        findings
    }

    /// The command in the output that starts with `start`, as a hint gives it.
    #[track_caller]
    pub fn hinted(&self, start: &str) -> String {
        let output = self.output();
        let Some(command) = output.split('`').find(|part| part.starts_with(start)) else {
            panic!("no hint `{start}…` in\n{output}");
        };
        command.to_owned()
    }

    fn mentions(&self, words: &str) -> bool {
        self.out.contains(words) || self.err.contains(words)
    }

    fn output(&self) -> String {
        format!("{}{}", self.out, self.err)
    }
}

impl Sandbox {
    /// A working folder that is not in a git repository.
    pub fn bare() -> Sandbox {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        for name in ["work", "home", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let at = |name: &str| root.join(name).display().to_string();
        let programs = Path::new(BINARY).parent().unwrap();
        let path = platform::prepend_to_path(programs, &std::env::var("PATH").unwrap());
        let mut env = vec![
            ("PATH", path),
            ("HOME", at("home")),
            ("TMPDIR", at("tmp")),
            ("CHARTPATCH_CACHE_DIR", at("cache")),
            ("GIT_CEILING_DIRECTORIES", at("")),
        ];
        if cfg!(windows) {
            env.extend([("USERPROFILE", at("home")), ("TMP", at("tmp"))]);
            env.extend(platform::SYSTEM_VARIABLES.map(|name| (name, std::env::var(name).unwrap())));
        }
        Sandbox {
            _folder: folder,
            work: root.join("work"),
            env: env
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .collect(),
            root,
        }
    }

    pub fn in_git() -> Sandbox {
        let sandbox = Sandbox::bare();
        sandbox.sh("git init -q").ok();
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.work).env_clear().envs(&self.env);
        command
    }

    /// Runs a shell script, in which `chartpatch` is the one under test. It stops at the first line
    /// that fails, unless that line starts with `!`.
    pub fn sh(&self, script: &str) -> Run {
        self.command("sh")
            .args(["-ec", script])
            .output()
            .unwrap()
            .into()
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.sh(&format!("exec chartpatch {arguments}"))
    }

    pub fn json(&self, arguments: &str) -> Run {
        self.run(&format!("{arguments} --format json"))
    }

    pub fn commit(&self) {
        self.sh("git add -A").ok();
        self.sh("git commit -q --allow-empty -m change").ok();
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.work.join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let is_in_sandbox = self.path(path).starts_with(&self.root);
        assert!(is_in_sandbox, "{path} is outside the sandbox");
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Replaces the first `old` in a file, which must have one.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}:\n{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn forget_cache(&self) {
        _ = fs::remove_dir_all(self.root.join("cache"));
    }

    /// Everything in a folder but `.git`.
    pub fn files(&self, folder: &str) -> Files {
        let mut files = Files::new();
        walk(&self.path(folder), "", &mut |name, path| {
            files.insert(name.to_owned(), read_file(path));
        });
        files
    }

    pub fn put(&self, folder: &str, files: &Files) {
        for (name, (kind, bytes)) in files {
            let name = format!("{folder}/{name}");
            let path = self.path(&name);
            self.write(&name, bytes);
            platform::set_mode(&path, mode_of(*kind));
            if *kind == 'l' {
                fs::remove_file(&path).unwrap();
                symlink(String::from_utf8_lossy(bytes).as_ref(), &path).unwrap();
            }
        }
    }

    /// Runs chartpatch, and requires that it neither changed nor rewrote any file.
    #[track_caller]
    pub fn run_untouched(&self, arguments: &str) -> Run {
        let before = self.identities();
        let run = self.run(arguments);
        assert!(
            before == self.identities(),
            "`{arguments}` touched a file\n{}",
            run.output()
        );
        run
    }

    fn identities(&self) -> BTreeMap<String, FileIdentity> {
        let mut identities = BTreeMap::new();
        walk(&self.work, "", &mut |name, path| {
            identities.insert(name.to_owned(), FileIdentity::of(path));
        });
        identities
    }
}

/// What changes when a file is written or replaced, even with the same bytes.
#[derive(PartialEq)]
struct FileIdentity {
    id: u64,
    modified: SystemTime,
    size: u64,
    mode: u32,
}

impl FileIdentity {
    fn of(path: &Path) -> FileIdentity {
        let metadata = path.symlink_metadata().unwrap();
        FileIdentity {
            id: platform::file_id(&metadata),
            modified: metadata.modified().unwrap(),
            size: metadata.len(),
            mode: platform::mode(&metadata),
        }
    }
}

/// The permissions of a file of this kind. See [`Files`].
pub(crate) fn mode_of(kind: char) -> u32 {
    if kind == 'x' { 0o755 } else { 0o644 }
}

fn read_file(path: &Path) -> (char, Vec<u8>) {
    const OWNER_MAY_EXECUTE: u32 = 0o100;
    if let Ok(target) = fs::read_link(path) {
        return ('l', target.into_os_string().into_encoded_bytes());
    }
    let is_executable = platform::mode(&path.metadata().unwrap()) & OWNER_MAY_EXECUTE != 0;
    let kind = if is_executable { 'x' } else { 'f' };
    (kind, fs::read(path).unwrap())
}

/// Visits each file outside `.git`. A missing folder has none.
fn walk(folder: &Path, prefix: &str, visit: &mut dyn FnMut(&str, &Path)) {
    let Ok(entries) = fs::read_dir(folder) else {
        return;
    };
    for entry in entries {
        let entry = entry.unwrap();
        if entry.file_name() == ".git" {
            continue;
        }
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type().unwrap().is_dir() {
            walk(&entry.path(), &format!("{name}/"), visit);
        } else {
            visit(&name, &entry.path());
        }
    }
}
