//! Holds hunk placement, and the patches that we write, to GNU patch.

use fastrand::Rng;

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
    let block = |_| {
        if random.u8(..6) == 0 {
            format!("key{}: 1\n", random.u8(..20))
        } else {
            BLOCKS[random.usize(..5)].to_owned()
        }
    };
    (0..count)
        .map(block)
        .collect::<String>()
        .split_inclusive('\n')
        .map(String::from)
        .collect()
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

#[test]
fn hunks_land_where_gnu_patch_puts_them() {
    let number = |name: &str, default: u64| {
        std::env::var(name).map_or(default, |value| value.parse().unwrap())
    };
    let (mut random, sandbox, cases) = (
        Rng::with_seed(number("SEED", 1)),
        Sandbox::bare(),
        number("CASES", 1500),
    );
    let mut script = String::new();
    for case in 0..cases {
        let (size, edits, shifts) = (random.usize(1..30), random.usize(1..5), random.usize(..4));
        let base = lines(&mut random, size);
        let (ours, theirs) = (
            mutate(&mut random, &base, edits, "ours"),
            mutate(&mut random, &base, shifts, "theirs"),
        );
        for (name, text) in [("a/f", &base.concat()), ("b/f", &ours), ("gnu/f", &theirs)] {
            sandbox.write(&format!("{case:05}/{name}"), text);
        }
        sandbox.write(
            &format!("{case:05}/up.tgz"),
            tgz("top/", &Files::new().with("f", &theirs)),
        );
        sandbox.write(
            &format!("{case:05}/chartpatch.yaml"),
            "charts: [{name: app, archive: up.tgz}]\npatches: [p.diff]\n",
        );
        let style = [
            "-U3", "-U3", "-U3", "-U2", "-U1", "-U0", "-U5", "-C3", "-C1",
        ][random.usize(..9)];
        script += &format!(
            "cd {case:05}; diff {style} a/f b/f > p.diff || {{ patch -d gnu -p1 --batch --forward < p.diff > said 2>&1 && touch applied; }} || true; cd ..\n"
        );
    }
    sandbox.write("all.sh", script);
    sandbox.sh("sh all.sh").ok();
    let (report, mut inexact, mut refused_as_double) = (sandbox.json("update").json(), 0, 0);
    for package in report["packages"].as_array().unwrap() {
        let case = package["path"].as_str().unwrap();
        let read = |name: &str| {
            std::fs::read_to_string(sandbox.path(&format!("{case}/{name}"))).unwrap_or_default()
        };
        let (applied, said) = (sandbox.exists(&format!("{case}/applied")), read("said"));
        let story = format!(
            "{case}\n{said}{}\n{}\nin\n{}",
            package["findings"],
            read("p.diff"),
            read("gnu/f.orig")
        );
        // Where GNU patch fuzzes a later hunk in beside its own lines, we refuse.
        if applied
            && said.contains("fuzz")
            && package["findings"].to_string().contains("already applied")
        {
            refused_as_double += 1;
            continue;
        }
        assert_eq!(package["status"] == "ok", applied, "{story}");
        if applied {
            assert_eq!(read("charts/app/f"), read("gnu/f"), "{story}");
            assert_eq!(
                package["findings"].as_array().unwrap().len(),
                said.matches("with fuzz").count(),
                "{story}"
            );
            inexact += u64::from(said.contains("succeeded"));
        }
    }
    println!(
        "{cases} cases, {inexact} with an offset or fuzz, {refused_as_double} refused as a double"
    );
    assert!(inexact > cases / 5 && refused_as_double <= cases / 200);

    // Whatever applied can be proved from the lock, however ambiguous its hunks are.
    sandbox.sh("for lock in */chartpatch.lock; do echo $lock ${lock%.lock}.yaml; done | xargs sed -i 's|up.tgz|https://gone.invalid/up.tgz|'").ok();
    for package in sandbox.json("check --offline */chartpatch.lock").json()["packages"]
        .as_array()
        .unwrap()
    {
        let read =
            |name: &str| sandbox.read(&format!("{}/{name}", package["path"].as_str().unwrap()));
        // Where fuzz joined a line to an open last one, the joint is lost, and the answer is `unverified`.
        let is_joined = read("gnu/f").lines().any(|line| {
            line.matches(": ").count() > 1 || line.contains("env: ") || line.contains(":-")
        });
        assert_eq!(
            package["status"],
            if is_joined && package["status"] != "ok" {
                "error"
            } else {
                "ok"
            },
            "{}\n{}\n{}",
            read("p.diff"),
            read("said"),
            read("gnu/f")
        );
    }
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
    world.sh("chartpatch patch new all && rm -r charts && git checkout -q charts && patch -p1 --no-backup-if-mismatch < patches/all.diff").ok();
    assert_eq!(world.files("charts/app"), edited);
}
