//! The 21 packages of a real monorepo, with their upstreams on loopback.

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
    /// The manifests and patches, and with `tracked` the trees that the repository has.
    pub(crate) fn new(tracked: bool) -> Monorepo {
        let mut sandbox = Sandbox::in_git();
        sandbox.use_helm(&helms()[1]);
        let (site, registry) = (
            Daemon::nginx(
                &sandbox,
                &format!("; root {};", shared("corpus/site").display()),
            ),
            Daemon::registry(&sandbox, "", ""),
        );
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
            if tracked {
                sandbox
                    .sh(&format!(
                        "tar -xzf {}/tracked.tar.gz -C {name}",
                        folder.display()
                    ))
                    .ok();
            }
        }
        Monorepo {
            sandbox,
            _servers: [site, registry],
        }
    }

    pub(crate) fn assert_expected(&self, name: &str) {
        let listed =
            std::fs::read_to_string(shared(&format!("corpus/packages/{name}/expected.sha256")))
                .unwrap();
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
    let drift = |(name, folder): (String, std::path::PathBuf)| {
        std::fs::read_to_string(folder.join("drift.txt"))
            .unwrap_or_default()
            .lines()
            .map(|path| format!("modified {name}/{path}"))
            .collect::<Vec<_>>()
    };
    cases(shared("corpus/packages"))
        .into_iter()
        .flat_map(drift)
        .collect()
}

#[test]
fn update_gives_the_expected_trees_and_the_lock_proves_them_offline() {
    let repo = Monorepo::new(false);
    let inputs = repo.files("");
    repo.run("update").ok().says("21 packages: 21 ok");
    cases(shared("corpus/packages"))
        .iter()
        .for_each(|(name, _)| repo.assert_expected(name));
    let after = repo.files("");
    assert!(inputs.iter().all(|(path, file)| after[path] == *file));
    assert!(
        after
            .iter()
            .all(|(path, (_, bytes))| !path.ends_with(".lock")
                || !String::from_utf8_lossy(bytes).contains("127.0.0.1"))
    );
    repo.run_untouched("update").ok();
    repo.run_untouched("check --fresh").ok();

    let Monorepo {
        sandbox,
        _servers: servers,
    } = repo;
    drop(servers);
    sandbox.forget_cache();
    let report = sandbox.json("check --offline").ok().json();
    assert_eq!(
        report["packages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|package| package["verified"] == "lock")
            .count(),
        21
    );
    sandbox
        .sh("git add -A && chartpatch check --staged --offline && git reset -q")
        .ok();

    let (mut random, files): (_, Vec<_>) = (
        fastrand::Rng::with_seed(5),
        after
            .iter()
            .filter(|(path, _)| path.contains("/charts/"))
            .collect(),
    );
    let patched: Vec<_> = files
        .iter()
        .filter(|(path, _)| {
            inputs.iter().any(|(patch, (_, text))| {
                patch.split('/').next() == path.split('/').next()
                    && String::from_utf8_lossy(text).contains(path.split_once('/').unwrap().1)
            })
        })
        .copied()
        .collect();
    for round in 0..240 {
        let (path, file) = *random
            .choice(if round % 2 == 0 { &patched } else { &files })
            .unwrap();
        let (package, mut bytes) = (path.split('/').next().unwrap(), file.1.clone());
        let victim = if round % 8 == 7 {
            format!("{path}.orig")
        } else {
            path.clone()
        };
        if round % 8 >= 5 && victim == *path || bytes.is_empty() && victim == *path {
            std::fs::remove_file(sandbox.path(path)).unwrap();
        } else {
            let at = random.usize(..bytes.len().max(1));
            bytes
                .iter_mut()
                .skip(at)
                .take(1)
                .for_each(|byte| *byte ^= random.u8(1..));
            sandbox.write(&victim, bytes);
        }
        let findings = sandbox
            .json(&format!("check --offline {package}"))
            .exits(1)
            .findings();
        assert!(
            findings.iter().any(|finding| finding.ends_with(&victim)),
            "{victim}: {findings:?}"
        );
        _ = std::fs::remove_file(sandbox.path(&victim));
        sandbox.put(".", &Files::from([(path.clone(), file.clone())]));
    }
}

#[test]
fn check_names_the_drift_and_patch_new_records_it() {
    let repo = Monorepo::new(true);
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

    repo.sh(
        "for package in hami opensearch-operator; do chartpatch -C $package patch new found; done",
    )
    .ok();
    repo.run("check seaweedfs kubeovn").ok().says("patch-fuzz");
    repo.sh("for package in seaweedfs kubeovn; do chartpatch -C $package patch refresh; done")
        .ok();
    repo.run("check seaweedfs kubeovn").ok().omits("patch-fuzz");
    repo.run("check").ok();
    repo.sh(
        "git diff --exit-code -- '*/charts/*' && test -z \"$(git ls-files --others '*/charts/*')\"",
    )
    .ok();
    // The recipe's old line still takes the refreshed patch, and exactly.
    repo.sh("cd kubeovn && patch -R -p4 < patches/mtu.diff && patch -p4 < patches/mtu.diff && chartpatch check --strict").ok().omits("fuzz").omits("offset");
}
