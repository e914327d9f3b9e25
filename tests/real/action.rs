//! The GitHub action, on a stand-in for GitHub's runner, with its releases on a loopback server.

use std::collections::HashMap;

use serde_json::Value;

use crate::support::*;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const REPOSITORY: &str = "owner/chartpatch";
const DOWNLOADED: &str = "Downloaded and verified";
/// What the stand-in for cargo prints.
const BUILT: &str = "cargo was called";

pub(crate) fn archive_name(platform: &str) -> String {
    format!("chartpatch-{TAG}-{platform}.tar.gz")
}

fn release_path(name: &str) -> String {
    format!("/{REPOSITORY}/releases/download/{TAG}/{name}")
}

/// Runs the steps of `../source/action.yml`, each job on a clean machine but with one cache.
pub(crate) struct Runner<'a> {
    sandbox: &'a Sandbox,
    pub(crate) server: Server,
    steps: Vec<Value>,
    /// The values that `${{ }}` can name.
    context: HashMap<String, String>,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(sandbox: &'a Sandbox) -> Runner<'a> {
        let yq = std::env::var("YQ").expect("set YQ to the path of yq, as .ci/run does");
        let action = sandbox.sh(&format!("{yq} -o json ../source/action.yml"));
        let action = action.ok().json();
        let mut runner = Runner {
            sandbox,
            server: Server::start(),
            steps: action["runs"]["steps"].as_array().unwrap().clone(),
            context: HashMap::new(),
        };
        for (name, input) in action["inputs"].as_object().unwrap() {
            runner.set(&format!("inputs.{name}"), text(&input["default"]));
        }
        runner.set("github.action_repository", REPOSITORY);
        runner.set("runner.os", "Linux");
        runner.set("runner.arch", "X64");
        runner.set("runner.temp", &runner.absolute("job/temp"));
        runner
    }

    /// Makes a release of the source as it is now, as the release workflow does.
    pub(crate) fn publish(&self, platform: &str, archive: &str) {
        let name = archive_name(platform);
        let script = format!(
            "mkdir -p ../published
             cp {archive} ../published/{name}
             cd ../published
             bash ../source/.ci/action source-id > SOURCE_ID
             sha256sum chartpatch-*.tar.gz > SHA256SUMS"
        );
        self.sandbox.sh(&script).ok();
        for (name, (_, bytes)) in self.sandbox.files("../published") {
            // GitHub keeps the files elsewhere.
            let stored = format!("/stored/{name}");
            self.server.put(&stored, bytes);
            self.answer(&name, Reply::redirect(&stored));
        }
    }

    /// Gives the output of all steps, and the exit code of the first that failed.
    pub(crate) fn job(&mut self) -> Run {
        self.context.retain(|name, _| !name.starts_with("steps."));
        let mut job = self
            .sandbox
            .sh("rm -rf ../job && mkdir -p ../job/temp")
            .ok();
        self.sandbox.write("../job/path", "");
        for step in self.steps.clone() {
            let condition = text(&step["if"]);
            let is_reached = job.code == 0 || condition.contains("!cancelled()");
            if !is_reached || self.expand(condition) == "false" {
                continue;
            }
            let run = self.step(&step);
            job.out += &run.out;
            job.err += &run.err;
            if job.code == 0 {
                job.code = run.code;
            }
        }
        job
    }

    fn step(&mut self, step: &Value) -> Run {
        self.sandbox.write("../job/output", "");
        self.sandbox.write("../job/step.sh", self.script(step));
        let added_to_path = self.sandbox.read("../job/path").replace('\n', ":");
        let mut bash = self.sandbox.command("bash");
        bash.args(["-eo", "pipefail", "../job/step.sh"])
            .env("PATH", added_to_path + &self.sandbox.env["PATH"])
            .env("GITHUB_SERVER_URL", &self.server.url)
            .env("GITHUB_ACTION_PATH", self.absolute("source"))
            .env("GITHUB_PATH", self.absolute("job/path"))
            .env("GITHUB_OUTPUT", self.absolute("job/output"))
            .env("GITHUB_STEP_SUMMARY", self.absolute("job/summary"))
            .env("RUNNER_OS", &self.context["runner.os"])
            .env("RUNNER_ARCH", &self.context["runner.arch"])
            .env("RUNNER_TEMP", &self.context["runner.temp"])
            .env("no_proxy", self.hosts_without_proxy());
        for (name, value) in step["env"].as_object().into_iter().flatten() {
            bash.env(name, self.expand(text(value)));
        }
        let run = bash.output().unwrap().into();
        for line in self.sandbox.read("../job/output").lines() {
            let (name, value) = line.split_once('=').unwrap();
            let id = text(&step["id"]);
            self.set(&format!("steps.{id}.outputs.{name}"), value);
        }
        run
    }

    fn hosts_without_proxy(&self) -> String {
        match self.sandbox.env.get("no_proxy") {
            Some(hosts) => format!("127.0.0.1,{hosts}"),
            None => "127.0.0.1".to_owned(),
        }
    }

    /// A step's own script, or one that does what the action that it uses would.
    fn script(&self, step: &Value) -> String {
        let Some((action, _version)) = text(&step["uses"]).split_once('@') else {
            return text(&step["run"]).to_owned();
        };
        let path = self.expand(text(&step["with"]["path"]));
        let key = self.expand(text(&step["with"]["key"]));
        let entry = format!("../saved/{key}");
        match action {
            "actions/cache/save" => format!("mkdir -p ../saved && cp -RT {path} {entry}"),
            "actions/cache/restore" => format!(
                "if [ -d {entry} ]; then
                   cp -RT {entry} {path}
                   echo cache-hit=true >> $GITHUB_OUTPUT
                 fi"
            ),
            _ => panic!("there is no stand-in for {action}"),
        }
    }

    /// Evaluates a leading `${{ }}`: a name, or conditions joined by `&&`.
    fn expand(&self, template: &str) -> String {
        let Some(inside) = template.strip_prefix("${{ ") else {
            return template.to_owned();
        };
        let (expression, rest) = inside.split_once(" }}").unwrap();
        if !expression.contains(' ') {
            return format!("{}{rest}", self.context[expression]);
        }
        let mut conditions = expression.split(" && ");
        conditions.all(|one| self.holds(one)).to_string()
    }

    fn holds(&self, condition: &str) -> bool {
        if condition == "!cancelled()" {
            return true;
        }
        let (name, quoted) = condition.split_once(" != ").unwrap();
        self.context.get(name).map_or("", String::as_str) != quoted.trim_matches('\'')
    }

    fn set(&mut self, name: &str, value: &str) {
        self.context.insert(name.into(), value.into());
    }

    fn absolute(&self, name: &str) -> String {
        self.sandbox.root.join(name).display().to_string()
    }

    /// Gives this reply to every request for a file of the release.
    fn answer(&self, name: &str, reply: Reply) {
        let path = release_path(name);
        self.server
            .on(move |request| (request.path() == path).then(|| reply.clone()));
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Takes chartpatch off the PATH, and puts a cargo there that installs the program under test.
pub(crate) fn replace_cargo(sandbox: &mut Sandbox) {
    let script = format!(
        "#!/bin/sh -e
         echo {BUILT} in \"$PWD\"
         while [ \"$1\" != --root ]; do shift; done
         mkdir -p \"$2/bin\"
         ln -s '{BINARY}' \"$2/bin/chartpatch\""
    );
    sandbox.write("../bin/cargo", script);
    sandbox.sh("chmod +x ../bin/cargo").ok();
    let path = std::env::var("PATH").unwrap();
    sandbox.set("PATH", format!("{}/bin:{path}", sandbox.root.display()));
}

/// The example, beside the action's source and an archive that starts the program under test.
fn workspace() -> Sandbox {
    let mut sandbox = Sandbox::example();
    replace_cargo(&mut sandbox);
    sandbox.write(
        "../chartpatch",
        format!("#!/bin/sh\nexec '{BINARY}' \"$@\""),
    );
    let script = format!(
        "cd ..
         chmod +x chartpatch
         tar -czf release.tar.gz chartpatch
         mkdir source
         for name in action.yml .ci Cargo.toml Cargo.lock src; do
           cp -R '{SOURCE}'/$name source
         done"
    );
    sandbox.sh(&script).ok();
    sandbox
}

fn released(sandbox: &Sandbox) -> Runner<'_> {
    let runner = Runner::new(sandbox);
    runner.publish("linux-amd64", "../release.tar.gz");
    runner
}

#[test]
fn each_runner_downloads_its_own_archive() {
    let sandbox = workspace();
    let workflow = std::fs::read_to_string(format!("{SOURCE}/.github/workflows/release.yml"));
    let workflow = workflow.unwrap();
    let mut runner = Runner::new(&sandbox);
    for (os, arch, platform) in [
        ("Linux", "X64", "linux-amd64"),
        ("Linux", "ARM64", "linux-arm64"),
        ("macOS", "X64", "darwin-amd64"),
        ("macOS", "ARM64", "darwin-arm64"),
        ("Windows", "X64", "windows-amd64"),
    ] {
        assert!(workflow.contains(&format!("name: {platform}}}")));
        runner.publish(platform, "../release.tar.gz");
        runner.set("runner.os", os);
        runner.set("runner.arch", arch);
        let downloaded = format!("{DOWNLOADED} {}", archive_name(platform));
        runner.job().ok().says(&downloaded).omits(BUILT);
    }
    assert!(!sandbox.exists("../saved"));
}

#[test]
fn an_archive_that_cannot_be_verified_is_neither_unpacked_nor_replaced_by_a_build() {
    let sandbox = workspace();
    let archive = archive_name("linux-amd64");
    let wrong_sums = format!("{}  {archive}\n", "0".repeat(64));
    for (file, reply, complaint) in [
        ("SHA256SUMS", Reply::ok(wrong_sums), "SHA256SUMS has 0000"),
        ("SHA256SUMS", Reply::ok(""), "SHA256SUMS has none for it"),
        ("SHA256SUMS", Reply::status(404), "has no SHA256SUMS"),
        (&archive, Reply::ok("damaged"), "has the checksum"),
        (&archive, Reply::status(403), "the server answered 403"),
        ("SOURCE_ID", Reply::status(403), "the server answered 403"),
    ] {
        let mut runner = released(&sandbox);
        runner.answer(file, reply);
        runner.job().exits(1).says(complaint).omits(BUILT);
        assert!(sandbox.files("../job/temp/chartpatch").is_empty());
    }
}

#[test]
fn a_server_that_fails_once_is_asked_again() {
    let sandbox = workspace();
    let mut runner = released(&sandbox);
    let failure = Reply {
        body: "Try later".into(),
        ..Reply::status(503)
    };
    runner.server.queue("/stored/SOURCE_ID", vec![failure]);
    runner.job().ok().says(DOWNLOADED);
}

#[test]
fn with_no_release_to_take_it_builds_once() {
    for (name, value, reason) in [
        ("github.action_repository", "a/fork", "no public release"),
        ("github.action_repository", "", "a local folder"),
        ("runner.arch", "X86", "no archive for linux-x86"),
    ] {
        let sandbox = workspace();
        let mut runner = released(&sandbox);
        runner.set(name, value);
        let built_in_source = format!("{BUILT} in {}", runner.absolute("source"));
        runner.job().ok().says(reason).says(&built_in_source);
        runner.job().ok().says(reason).omits(BUILT);
    }
}

#[test]
fn a_revision_with_other_source_than_the_release_gets_its_own_build() {
    let sandbox = workspace();
    let mut runner = released(&sandbox);
    sandbox.write("../source/README.md", "Not source.");
    runner.job().ok().says(DOWNLOADED);
    for file in ["src/main.rs", "src/new.rs", "Cargo.lock", "Cargo.toml"] {
        sandbox.sh(&format!("echo >> ../source/{file}")).ok();
        runner.job().ok().says(BUILT).omits(DOWNLOADED);
    }
}

#[test]
fn a_chartpatch_on_the_path_is_used() {
    let sandbox = workspace();
    sandbox.sh("cp ../chartpatch ../bin").ok();
    let mut runner = released(&sandbox);
    runner.job().ok().omits(BUILT);
    assert!(runner.server.requests().is_empty());
}

#[test]
fn drift_is_annotated_and_reviewed_and_the_build_is_still_cached() {
    let sandbox = workspace();
    let mut runner = Runner::new(&sandbox);
    runner.set("inputs.paths", ". fixtures");
    runner.set("inputs.strict", "true");
    runner.set("inputs.review-base", "HEAD");
    sandbox.edit("fixtures/vendored/webhook/values.yaml", "Fail", "Ignore");
    runner
        .job()
        .exits(1)
        .says(BUILT)
        .says("::error file=fixtures/vendored/webhook/values.yaml,line=8,");
    let summary = sandbox.read("../job/summary");
    assert!(summary.contains("## chartpatch review\n\nChanged: 1 package: 1 failed"));

    sandbox.sh("git checkout -q .").ok();
    runner.job().ok().omits(BUILT);
}

#[test]
fn the_documented_base_keeps_other_peoples_changes_out_of_the_review() {
    let sandbox = workspace();
    // The base branch moves on after the event, and GitHub checks out a merge with its new head.
    let script = "git branch base-in-the-event
                  git switch -q -c pull-request
                  git commit -q --allow-empty -m mine
                  git switch -q main
                  ../chartpatch upgrade
                  git add -A
                  git commit -q -m theirs
                  git update-ref refs/remotes/origin/main main
                  git switch -q --detach
                  git merge -q --no-ff -m merge pull-request";
    sandbox.sh(script).ok();
    let page = std::fs::read_to_string(format!("{SOURCE}/docs/ci.md")).unwrap();
    let mut lines = page.lines().map(str::trim);
    let documented = lines.find_map(|line| line.strip_prefix("review-base: "));
    let base = documented
        .unwrap()
        .replace("${{ github.base_ref }}", "main");

    let mut runner = released(&sandbox);
    for (base, shows_theirs) in [("base-in-the-event", true), (&base, false)] {
        runner.set("inputs.review-base", base);
        runner.job().ok();
        let summary = sandbox.read("../job/summary");
        assert_eq!(summary.contains("1.1.0"), shows_theirs, "{summary}");
    }
}

#[test]
fn the_scripts_pass_shellcheck() {
    let sandbox = workspace();
    sandbox.sh("shellcheck ../source/.ci/action").ok();
    for step in Runner::new(&sandbox).steps {
        sandbox.write("../step.sh", text(&step["run"]));
        sandbox.sh("shellcheck -s bash ../step.sh").ok();
    }
}
