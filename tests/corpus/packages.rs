//! The 21 packages of a real monorepo, with their upstreams on loopback.

use std::fs;
use std::ops::Deref;

use crate::support::programs::{Daemon, helms};
use crate::support::*;
use crate::{cases, shared};

pub(crate) struct Monorepo {
    pub(crate) sandbox: Sandbox,
    _servers: [Daemon; 2],
}

impl Deref for Monorepo {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Monorepo {
    /// The manifests and patches, with nothing vendored.
    pub(crate) fn new() -> Monorepo {
        let mut sandbox = Sandbox::in_git();
        sandbox.use_helm(&helms()[1]);
        let site = Daemon::nginx(
            &sandbox,
            &format!("; root {};", shared("corpus/site").display()),
        );
        let registry = Daemon::registry(&sandbox, "", "");
        sandbox
            .sh(&format!(
                "helm push {} oci://127.0.0.1:{}/intreecom/charts --plain-http",
                shared("corpus/oci/robotlb-0.1.3.tgz").display(),
                registry.port
            ))
            .ok();
        sandbox.set(
            "CHARTPATCH_MIRRORS",
            format!(
                "https://=http://127.0.0.1:{}/ oci://ghcr.io/=oci://127.0.0.1:{}/",
                site.port, registry.port
            ),
        );
        for (name, folder) in cases(shared("corpus/packages")) {
            let mut files = sandbox.files(folder.to_str().unwrap());
            files.retain(|path, _| path == "chartpatch.yaml" || path.starts_with("patches/"));
            sandbox.put(&name, &files);
        }
        Monorepo {
            sandbox,
            _servers: [site, registry],
        }
    }

    /// Also with the vendored trees that the repository has.
    pub(crate) fn vendored() -> Monorepo {
        let repo = Monorepo::new();
        for (name, folder) in cases(shared("corpus/packages")) {
            let archive = folder.join("tracked.tar.gz");
            repo.sh(&format!("tar -xzf {} -C {name}", archive.display()))
                .ok();
        }
        repo
    }

    pub(crate) fn assert_expected(&self, name: &str) {
        let file = shared(&format!("corpus/packages/{name}/expected.sha256"));
        let listed = fs::read_to_string(file).unwrap();
        let mut expected: Vec<_> = listed.lines().collect();
        let mut found: Vec<_> = self
            .files(&format!("{name}/charts"))
            .iter()
            .map(|(path, (_, bytes))| format!("{}  charts/{path}", sha256(bytes)))
            .collect();
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "{name}");
    }
}

/// The findings that `drift.txt` calls for.
pub(crate) fn known_drift() -> Vec<String> {
    let mut findings = Vec::new();
    for (name, folder) in cases(shared("corpus/packages")) {
        let drifted = fs::read_to_string(folder.join("drift.txt")).unwrap_or_default();
        for path in drifted.lines() {
            findings.push(format!("modified {name}/{path}"));
        }
    }
    findings
}

#[test]
fn update_gives_the_expected_trees_and_the_lock_proves_them_offline() {
    let repo = Monorepo::new();
    let inputs = repo.files("");
    repo.run("update").ok().says("21 packages: 21 ok");
    for (name, _) in cases(shared("corpus/packages")) {
        repo.assert_expected(&name);
    }
    let after = repo.files("");
    for (path, file) in &inputs {
        assert!(after[path] == *file, "{path}");
    }
    for lock in after.keys().filter(|path| path.ends_with(".lock")) {
        assert!(!repo.read(lock).contains("127.0.0.1"), "{lock}");
    }
    repo.run_untouched("update").ok();
    repo.run_untouched("check --fresh").ok();

    let Monorepo {
        sandbox,
        _servers: servers,
    } = repo;
    drop(servers);
    sandbox.forget_cache();
    let mut packages = sandbox.json("check --offline").ok().packages();
    packages.retain(|package| package["verified"] == "lock");
    assert_eq!(packages.len(), 21);
    sandbox.sh("git add -A").ok();
    sandbox.run("check --staged --offline").ok();
    sandbox.sh("git reset -q").ok();
    random_damage_is_named_offline(&sandbox, &inputs, &after);
}

/// Damages one vendored file at a time. Every second one is a file that a patch changes.
fn random_damage_is_named_offline(sandbox: &Sandbox, inputs: &Files, clean: &Files) {
    let mut random = fastrand::Rng::with_seed(5);
    let vendored: Vec<_> = clean
        .keys()
        .filter(|path| path.contains("/charts/"))
        .collect();
    let mut patched = vendored.clone();
    patched.retain(|path| is_named_by_an_input(path, inputs));
    for round in 0..240 {
        let candidates = if round % 2 == 0 { &patched } else { &vendored };
        let path = *random.choice(candidates).unwrap();
        let (_, bytes) = &clean[path];
        let damage = match round % 8 {
            7 => Damage::AddBackup,
            5 | 6 => Damage::Remove,
            _ if bytes.is_empty() => Damage::Remove,
            _ => Damage::ChangeByte,
        };
        let victim = match damage {
            Damage::AddBackup => format!("{path}.orig"),
            Damage::Remove | Damage::ChangeByte => path.clone(),
        };
        match damage {
            Damage::Remove => fs::remove_file(sandbox.path(&victim)).unwrap(),
            Damage::AddBackup | Damage::ChangeByte => {
                sandbox.write(&victim, with_one_byte_changed(bytes, &mut random));
            }
        }
        let (package, _) = path.split_once('/').unwrap();
        let run = sandbox.json(&format!("check --offline {package}")).exits(1);
        let findings = run.findings();
        assert!(
            findings.iter().any(|finding| finding.ends_with(&victim)),
            "{victim}: {findings:?}"
        );
        _ = fs::remove_file(sandbox.path(&victim));
        sandbox.put(".", &Files::from([(path.clone(), clean[path].clone())]));
    }
}

enum Damage {
    ChangeByte,
    Remove,
    AddBackup,
}

/// Whether the manifest or a patch of its own package mentions the file at `path`.
fn is_named_by_an_input(path: &str, inputs: &Files) -> bool {
    let (package, within_package) = path.split_once('/').unwrap();
    inputs
        .iter()
        .filter(|(input, _)| input.split('/').next() == Some(package))
        .any(|(_, (_, text))| String::from_utf8_lossy(text).contains(within_package))
}

fn with_one_byte_changed(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let at = random.usize(..bytes.len().max(1));
    if let Some(byte) = bytes.get_mut(at) {
        *byte ^= random.u8(1..);
    }
    bytes
}

#[test]
fn check_names_the_drift_and_patch_new_records_it() {
    let repo = Monorepo::vendored();
    repo.commit();
    let mut errors = repo
        .run_untouched("check --format json")
        .exits(1)
        .findings();
    errors.retain(|finding| {
        !["unlocked", "patch-fuzz", "patch-unlisted", "rule-unused"]
            .iter()
            .any(|code| finding.starts_with(code))
    });
    assert_eq!(errors, known_drift());
    repo.run("check").says("21 packages: 19 ok, 2 failed");
    repo.run_untouched("update hami opensearch-operator")
        .exits(1)
        .says("hand-edit");

    repo.run("-C hami patch new found").ok();
    repo.run("-C opensearch-operator patch new found").ok();
    repo.run("check seaweedfs kubeovn").ok().says("patch-fuzz");
    repo.run("-C seaweedfs patch refresh").ok();
    repo.run("-C kubeovn patch refresh").ok();
    repo.run("check seaweedfs kubeovn").ok().omits("patch-fuzz");
    repo.run("check").ok();
    repo.sh("git diff --exit-code -- '*/charts/*'").ok();
    let untracked = repo.sh("git ls-files --others '*/charts/*'").ok().out;
    assert_eq!(untracked, "");
    // The recipe's old line still takes the refreshed patch, and exactly.
    repo.sh("cd kubeovn
             patch -R -p4 < patches/mtu.diff
             patch -p4 < patches/mtu.diff
             chartpatch check --strict")
        .ok()
        .omits("fuzz")
        .omits("offset");
}
