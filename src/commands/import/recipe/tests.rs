//! Reads whole Makefiles, and compares an outline of the result.

use std::collections::BTreeSet;

use super::simulate::{DownloadContents, Mount, play};
use super::*;
use crate::base::path;

/// The files around the Makefile, from the workspace's root.
const OTHER_FILES: &[(&str, &str)] = &[
    (
        "hack/common.mk",
        concat!(
            "HELM ?= helm\n",
            "clean:\n",
            "\trm -rf charts/\n",
            "%-update:\n",
            "\t$(HELM) repo add $(ALIAS) $(URL)\n",
            "\t@$(HELM) pull $(ALIAS)/$* --untar --untardir charts --version \"$(VERSION)\"\n",
        ),
    ),
    ("pkg/patches/1.diff", ""),
    ("pkg/patches/2.diff", ""),
    ("pkg/VERSION", "v3.0.0\n"),
    ("pkg-crds/templates/old.yaml", ""),
];

const CHART_FILES: [&str; 5] = [
    "Chart.yaml",
    "crds/a.yaml",
    "crds/b.yaml",
    "templates/t.yaml",
    "tests/t.yaml",
];

/// A workspace with [`OTHER_FILES`] and `pkg/Makefile`.
struct FakeFs<'a> {
    makefile: &'a str,
}

impl FakeFs<'_> {
    fn recipe(&self) -> Recipe {
        read_makefile(&format!("{ROOT}/pkg/Makefile"), "update", 1, self)
    }
}

impl RecipeFs for FakeFs<'_> {
    fn read(&self, file: &str) -> Option<String> {
        let file = path::below(file, ROOT)?;
        if file == "pkg/Makefile" {
            return Some(self.makefile.to_owned());
        }
        let (_, text) = OTHER_FILES.iter().find(|(name, _)| *name == file)?;
        Some((*text).to_owned())
    }

    fn names(&self, folder: &str) -> Option<Vec<String>> {
        let mut names = BTreeSet::new();
        for (file, _) in OTHER_FILES {
            if let Some(rest) = path::below(&format!("{ROOT}/{file}"), folder) {
                names.insert(paths::first_part(rest).to_owned());
            }
        }
        (!names.is_empty()).then(|| Vec::from_iter(names))
    }

    fn presence(&self, _: &str) -> Presence {
        Presence::Tracked
    }

    fn alias(&self, name: &str) -> Option<String> {
        (name == "mine").then(|| "https://mine.test".into())
    }
}

/// A packaged chart if `fetch` names one, and otherwise a source tree with one in `deploy/app`.
fn contents_of(fetch: &Fetch) -> Option<DownloadContents> {
    let is_packaged = !fetch.name.is_empty();
    let top = if is_packaged {
        &fetch.name
    } else {
        "app-1.2.0"
    };
    let folder = if is_packaged { "" } else { "deploy/app" };
    Some(DownloadContents {
        files: CHART_FILES.map(|file| path::join(folder, file)).into(),
        top: Some(top.into()),
        revision: "v1.2.0".into(),
    })
}

fn from_package(path: &str) -> String {
    path::relative(&format!("{ROOT}/pkg"), path)
}

fn describe_mount(mount: &Mount, fetch: &Fetch) -> String {
    let address = tags::template(fetch.source.address()).address;
    let mut words = vec![
        address,
        fetch.name.clone(),
        tags::fill(fetch.revision.as_deref().unwrap_or(""), "?"),
        fetch.track.clone().unwrap_or_default(),
        mount.path.clone(),
    ];
    words.retain(|word| !word.is_empty());
    words.extend(mount.only.iter().map(|rule| format!("+{rule}")));
    words.extend(mount.remove.iter().map(|it| format!("-{}", it.rule)));
    format!("{} -> {}", words.join(" "), from_package(&mount.dest))
}

/// One line for each mount, patch and untranslated command of a Makefile.
fn outline(makefile: &str) -> Vec<String> {
    let fs = FakeFs { makefile };
    let recipe = fs.recipe();
    let contents: Vec<_> = recipe.fetches.iter().map(contents_of).collect();
    let played = play(&recipe, &contents, &fs);

    let mut lines = Vec::new();
    for mount in &played.mounts {
        lines.push(describe_mount(mount, &recipe.fetches[mount.fetch]));
    }
    for LocatedStep { step, .. } in &recipe.steps {
        if let RecipeStep::Patch {
            file,
            strip,
            folder,
        } = step
        {
            let file = from_package(file);
            let folder = from_package(folder);
            lines.push(format!("patch {file} {strip:?} {folder}"));
        }
    }
    for place in recipe.untranslated.iter().chain(&played.untranslated) {
        lines.push(format!("{}: {}", place.line, place.text));
    }
    lines
}

#[test]
fn helm_pull_in_its_spellings() {
    for command in [
        "helm repo add r https://r.test/ && helm repo update r\n\
         \thelm pull r/app --untar --untardir charts --version 1.0.0",
        "@helm fetch --repo=https://r.test app --version=1.0.0 \\\n\t  --untar -d charts/ # why",
        "cd charts; helm pull --untar --repo https://r.test --version '1.0.0' app >/dev/null \
         2>&1 || true",
        "helm pull app --repo https://r.test --version 1.0.0 -d /tmp/x\n\
         \ttar xzf /tmp/x/app-*.tgz -C charts",
        "t=$$(mktemp -d) && trap 'rm -rf $$t' EXIT; for c in app; \
         do helm pull $$c --repo https://r.test --version 1.0.0 --untar --untardir \"$$t\"; \
         done; mkdir -p charts; mv $$t/app charts/",
    ] {
        assert_eq!(
            outline(&format!("update:\n\trm -rf charts\n\t{command}\n")),
            ["https://r.test app 1.0.0 -> charts/app"],
            "{command}"
        );
    }
    assert_eq!(
        outline(
            "update:\n\thelm pull oci://r.test/org/app:v2 --untar --untardir charts\n\
             \thelm pull mine/db --untar --untardir charts"
        ),
        [
            "oci://r.test/org app v2 -> charts/app",
            "https://mine.test db -> charts/db"
        ]
    );
}

#[test]
fn make_is_followed() {
    let makefile = concat!(
        "export NAME := app\n",
        "ALIAS = r\n",
        "URL ?= https://$(ALIAS).test\n",
        "ifeq ($(NAME),app)\n",
        "VERSION = ^1.2 # range\n",
        "else\n",
        "VERSION = 9\n",
        "endif\n",
        "include ../hack/*.mk\n",
        ".PHONY: update\n",
        "update: clean $(NAME)-update\n",
        "\trm -rf charts/$$NAME/{tests,none}\n",
        "\t#patch -p1 < patches/0.diff\n",
        "\t$(MAKE) more\n",
        "more: VERSION := $(patsubst v%,%,$(shell cat VERSION))\n",
        "more: db-update\n",
        "other:\n",
        "\trm -rf charts\n",
    );
    assert_eq!(
        outline(makefile),
        [
            "https://r.test app ^1.2 -tests -none -> charts/app",
            "https://r.test db 3.0.0 -> charts/db"
        ]
    );
}

#[test]
fn source_archives_and_tag_filters() {
    let tag = "tag=$$(git ls-remote --tags --sort=\"v:refname\" https://h.test/o/app | \
        awk -F'[/^]' '{print $$3}' | grep '^v1\\.2\\.' | tail -n1) && \\\n\t";
    let url = "https://h.test/o/app/archive/refs/tags/$${tag}.tar.gz";
    let expected =
        "https://h.test/o/app/archive/refs/tags/{version}.tar.gz 1.2 deploy/app -> charts/app";
    for command in [
        format!(
            "curl -sSL {url} | \\\n\ttar xzvf - --strip 2 -C charts app-$${{tag#*v}}/deploy/app"
        ),
        format!(
            "wget -qO- {url} | tar -xz --strip-components=3 --directory charts/app --wildcards \
             '*/deploy/app'"
        ),
        format!(
            "curl -fsSLo a.tgz \"{url}\" && tar -xf a.tgz && \
             mv app-$${{tag#v}}/deploy/app charts/app && rm -rf a.tgz app-*"
        ),
    ] {
        assert_eq!(
            outline(&format!("update:\n\t{tag}{command}\n")),
            [expected],
            "{command}"
        );
    }
    assert_eq!(
        outline(
            "update:\n\tgit clone --depth 1 -b main https://h.test/app.git _src\n\
             \tcp -r _src/deploy/app/. charts/app\n\trm -rf _src"
        ),
        ["https://h.test/app.git main deploy/app -> charts/app"]
    );
    for (pattern, track) in [
        ("-edge$", Some("*-edge")),
        ("refs/tags/[0-9]", None),
        ("v1.15.*", Some("1.15")),
        ("^v[0-9]+\\.[0-9]+", None),
        ("edge", Some("*edge*")),
    ] {
        assert_eq!(track::track_of(pattern).as_deref(), track, "{pattern}");
    }
}

#[test]
fn moves_become_remove_and_only() {
    let pull = "update:\n\thelm pull oci://r.test/app --untar --untardir charts\n\t";
    assert_eq!(
        outline(&format!(
            "{pull}mv charts/app/crds/a.yaml ../pkg-crds/templates/"
        )),
        [
            "oci://r.test app -crds/a.yaml -> charts/app",
            "oci://r.test app crds +a.yaml -> ../pkg-crds/templates"
        ]
    );
    assert_eq!(
        outline(&format!(
            "{pull}mkdir -p templates/crds && cp charts/app/crds/*.yaml templates/crds/ && \
             rm -r charts/app/crds"
        )),
        [
            "oci://r.test app -crds -> charts/app",
            "oci://r.test app crds +*.yaml -> templates/crds"
        ]
    );
    // A manifest can neither rename a file nor mix two folders.
    for command in [
        "mv charts/app/crds/a.yaml charts/app/crds/z.yaml",
        "mv charts/app/crds/*.yaml charts/app/templates",
    ] {
        assert_eq!(
            outline(&format!("{pull}{command}")),
            [
                "oci://r.test app -> charts/app".to_owned(),
                format!("3: {command}")
            ]
        );
    }
}

#[test]
fn patches_keep_their_order_and_the_rest_is_reported() {
    let makefile = concat!(
        "update:\n",
        "\tpatch --no-backup-if-mismatch -p 4 < patches/2.diff\n",
        "\tpatch -d charts/app -sp1 -i ../../patches/1.diff && sed -i 's/a/b/' x\n",
        "\tfor p in patches/*.diff; do git apply $$p || exit 1; done\n",
        "\tyq -i '.a = 1' y\n",
        "\techo 'open\n",
    );
    let expected = [
        "patch patches/2.diff Some(4) .",
        "patch patches/1.diff Some(1) charts/app",
        "patch patches/1.diff Some(1) .",
        "patch patches/2.diff Some(1) .",
        "6: echo 'open",
        "3: sed -i 's/a/b/' x",
        "5: yq -i '.a = 1' y",
    ];
    assert_eq!(outline(makefile), expected);
}

#[test]
fn runaway_makefiles_end() {
    let doubling: String = (1..60)
        .map(|n| format!("A{n} = $(A{0})$(A{0})\n", n - 1))
        .collect();
    for makefile in [
        format!("A0 = x\n{doubling}update:\n\techo $(A59)"),
        "A = $(A) $(A)\ninclude Makefile\nupdate: update\n\t$(MAKE) update update\n\techo $(A)"
            .into(),
        format!("update:\n\t{}", "(".repeat(50_000)),
    ] {
        assert!(outline(&makefile).iter().all(|line| !line.contains("->")));
    }
}

#[test]
fn eval_sets_a_variable_and_what_cannot_be_known_is_reported() {
    let pull = "helm pull app --repo https://r.test --untar --untardir";
    let makefile = format!(
        "update:\n\t$(eval T := $(shell mktemp -d))\n\t{pull} $(T)\n\
         \tmkdir -p charts; mv $(T)/app charts/\n\ttest -d x || rm -rf charts/app/crds\n\
         \t{pull} /tmp/2; cp -r /tmp/2/app/tests/. charts/app/crds\n"
    );
    let expected = [
        "https://r.test app -> charts/app",
        "5: rm -rf charts/app/crds",
        "6: cp -r /tmp/2/app/tests/. charts/app/crds",
    ];
    assert_eq!(outline(&makefile), expected);
}

#[test]
fn one_url_is_one_download() {
    let get = "curl -sSL https://h.test/$$tag.tgz | tar xz --strip 3";
    let makefile = format!(
        "update:\n\ttag=$$(git ls-remote --tags https://h.test/o/r) && \
         {get} -C a r/deploy/app/crds && {get} -C b r/deploy/app/tests\n"
    );
    let fs = FakeFs {
        makefile: &makefile,
    };
    let mounts = play(&fs.recipe(), &[None, None], &fs).mounts;
    assert_eq!(
        mounts.iter().map(|mount| mount.fetch).collect::<Vec<_>>(),
        [0, 0]
    );
}
