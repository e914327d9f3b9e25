//! Holds hunk placement, and the patches that we write, to GNU patch.

use fastrand::Rng;
use serde_json::Value;

use crate::support::*;

/// Few distinct lines, in blocks that repeat, so that a hunk fits in many places.
fn lines(random: &mut Rng, count: usize) -> Vec<String> {
    const BLOCKS: [&str; 5] = [
        "- name: a\n  env:\n  - name: LOG\n    value: info\n",
        "  ports: []\n",
        "\n",
        "  args: []\n  tty: no\n",
        "  ports: []\n  ports: []\n",
    ];
    let mut text = String::new();
    for _ in 0..count {
        if random.u8(..6) == 0 {
            text += &format!("key{}: 1\n", random.u8(..20));
        } else {
            text += BLOCKS[random.usize(..BLOCKS.len())];
        }
    }
    text.split_inclusive('\n').map(String::from).collect()
}

fn mutate(random: &mut Rng, text: &[String], edits: usize, word: &str) -> String {
    let mut text = text.to_vec();
    for _ in 0..edits {
        let at = random.usize(..=text.len());
        let end = (at + random.usize(..3)).min(text.len());
        let new = match random.u8(..3) {
            0 => Vec::new(),
            1 => vec![format!("{word}: {}\n", random.u8(..))],
            _ => lines(random, 2),
        };
        text.splice(at..end, new);
    }
    let text = text.concat();
    if random.u8(..12) == 0 {
        text.trim_end().to_owned()
    } else {
        text
    }
}

fn number_from_environment(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Writes a package in the folder `case`. Gives the script that makes its patch, and has GNU patch
/// apply that to a copy of its upstream.
fn write_case(sandbox: &Sandbox, random: &mut Rng, case: &str) -> String {
    const STYLES: [&str; 9] = [
        "-U3", "-U3", "-U3", "-U2", "-U1", "-U0", "-U5", "-C3", "-C1",
    ];
    let size = random.usize(1..30);
    let edits = random.usize(1..5);
    let shifts = random.usize(..4);
    let base = lines(random, size);
    let ours = mutate(random, &base, edits, "ours");
    let theirs = mutate(random, &base, shifts, "theirs");
    for (name, text) in [("a/f", &base.concat()), ("b/f", &ours), ("gnu/f", &theirs)] {
        sandbox.write(&format!("{case}/{name}"), text);
    }
    let upstream = Files::new().with("f", &theirs);
    sandbox.write(&format!("{case}/up.tgz"), tgz("top/", &upstream));
    sandbox.write(
        &format!("{case}/chartpatch.yaml"),
        "charts: [{name: app, archive: up.tgz}]\npatches: [p.diff]\n",
    );
    let style = STYLES[random.usize(..STYLES.len())];
    format!(
        "cd {case}
         if ! diff {style} a/f b/f > p.diff; then
             if patch -d gnu -p1 --batch --forward < p.diff > said 2>&1; then
                 touch applied
             fi
         fi
         cd ..\n"
    )
}

enum Agreement {
    /// Both applied the patch where it says, or both refused it.
    Plain,
    /// Both applied it with an offset or fuzz.
    Inexact,
    /// Where GNU patch fuzzes a later hunk in beside its own lines, we refuse.
    RefusedAsDouble,
}

/// Requires that our report on a package agrees with what GNU patch did.
fn compare(sandbox: &Sandbox, package: &Value) -> Agreement {
    let case = package["path"].as_str().unwrap();
    let read = |name: &str| {
        std::fs::read_to_string(sandbox.path(&format!("{case}/{name}"))).unwrap_or_default()
    };
    let applied = sandbox.exists(&format!("{case}/applied"));
    let said = read("said");
    let findings = &package["findings"];
    let story = format!(
        "{case}\n{said}{findings}\n{}\nin\n{}",
        read("p.diff"),
        read("gnu/f.orig")
    );
    let applied_with_fuzz = applied && said.contains("fuzz");
    if applied_with_fuzz && findings.to_string().contains("already applied") {
        return Agreement::RefusedAsDouble;
    }
    assert_eq!(package["status"] == "ok", applied, "{story}");
    if !applied {
        return Agreement::Plain;
    }
    assert_eq!(read("charts/app/f"), read("gnu/f"), "{story}");
    let fuzzed_hunks = said.matches("with fuzz").count();
    assert_eq!(findings.as_array().unwrap().len(), fuzzed_hunks, "{story}");
    if said.contains("succeeded") {
        Agreement::Inexact
    } else {
        Agreement::Plain
    }
}

/// Whatever applied can be proved from the lock, however ambiguous its hunks are.
fn prove_from_the_locks(sandbox: &Sandbox) {
    let take_upstreams_away = "for lock in */chartpatch.lock; do
                                   echo $lock ${lock%.lock}.yaml
                               done | xargs sed -i 's|up.tgz|https://gone.invalid/up.tgz|'";
    sandbox.sh(take_upstreams_away).ok();
    for package in sandbox.json("check --offline */chartpatch.lock").packages() {
        let case = package["path"].as_str().unwrap();
        let read = |name: &str| sandbox.read(&format!("{case}/{name}"));
        let patched = read("gnu/f");
        // Where fuzz joined a line to an open last one, the joint is lost, and the answer is
        // `unverified`.
        if patched.lines().any(is_joined) && package["status"] == "error" {
            continue;
        }
        assert_eq!(
            package["status"],
            "ok",
            "{}\n{}\n{patched}",
            read("p.diff"),
            read("said")
        );
    }
}

/// Whether `line` is two of the generated lines, with no line end between them.
fn is_joined(line: &str) -> bool {
    line.matches(": ").count() > 1 || line.contains("env: ") || line.contains(":-")
}

#[test]
fn hunks_land_where_gnu_patch_puts_them() {
    let mut random = Rng::with_seed(number_from_environment("SEED", 1));
    let cases = number_from_environment("CASES", 1500);
    let sandbox = Sandbox::bare();
    let mut script = String::new();
    for case in 0..cases {
        script += &write_case(&sandbox, &mut random, &format!("{case:05}"));
    }
    sandbox.write("all.sh", script);
    sandbox.sh("sh all.sh").ok();
    let mut inexact = 0;
    let mut refused_as_double = 0;
    for package in sandbox.json("update").packages() {
        match compare(&sandbox, &package) {
            Agreement::Plain => {}
            Agreement::Inexact => inexact += 1,
            Agreement::RefusedAsDouble => refused_as_double += 1,
        }
    }
    println!(
        "{cases} cases, {inexact} with an offset or fuzz, {refused_as_double} refused as a double"
    );
    assert!(inexact > cases / 5);
    assert!(refused_as_double <= cases / 200);
    prove_from_the_locks(&sandbox);
}

#[test]
fn gnu_patch_replays_the_text_patches_that_we_write() {
    let upstream = app("1.0.0")
        .with("dos.txt", "a\r\nb\r\n")
        .with("open", "no end")
        .with("latin", b"caf\xe9\n")
        .with("my notes", "x\n");
    let world = World::vendoring(&upstream);
    let edited = upstream
        .with("dos.txt", "a\r\nc\r\n")
        .with("open", "still none")
        .with("latin", b"th\xe9\n")
        .with("my notes", "y\n");
    let edited = edited
        .without("templates/service.yaml")
        .with("crds/new.yaml", "new\n")
        .with("empty", "")
        .with_kind("run.sh", 'x', "true\n")
        .with_kind("link", 'l', "open");
    world.sh("rm -r charts").ok();
    world.put("charts/app", &edited);
    world.run("patch new all").ok();
    world.sh("rm -r charts").ok();
    world.sh("git checkout -q charts").ok();
    world
        .sh("patch -p1 --no-backup-if-mismatch < patches/all.diff")
        .ok();
    assert_eq!(world.files("charts/app"), edited);
}

#[test]
fn loose_headers_and_prose_are_read_as_by_gnu_patch() {
    let hunk = "@@ -1 +1 @@\n-old\n+new\n";
    let diff = format!("--- a/f\n+++ b/f\n{hunk}");
    let git = "diff --git a/f b/f\n";
    let renaming = "diff --git a/f b/g\nrename from f\nrename to g\n";
    for patch in [
        format!("{git}\n{diff}"),
        format!("{git}old mode 100644\nnew mode 100755\n\n{diff}"),
        format!("{renaming}\n--- a/f\n+++ b/g\n{hunk}"),
        format!("--- a/f\n+++ b/f\n\n{hunk}"),
        format!("Subject: Undo\n\n@@ -1 +1 @@\n-x\n+y\n---\n{git}{diff}"),
        format!("Only in a: x\nBinary files a/y and b/y differ\n{diff}"),
    ] {
        let sandbox = Sandbox::bare();
        let upstream = Files::new().with("f", "old\n");
        sandbox.put("gnu", &upstream);
        sandbox.write("up.tgz", tgz("top/", &upstream));
        sandbox.write(
            "chartpatch.yaml",
            "charts: [{name: app, archive: up.tgz}]\n",
        );
        sandbox.write("patches/p.diff", &patch);
        sandbox.sh("patch -d gnu -p1 --batch < patches/p.diff").ok();
        sandbox.run("update").ok();
        assert_eq!(sandbox.files("charts/app"), sandbox.files("gnu"), "{patch}");
    }
}
