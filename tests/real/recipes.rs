//! Recipes run by the real make, helm, sed, awk and yq, beside what `import` makes of them.

use crate::support::programs::helms;
use crate::support::*;

fn world_with_tools(first: &Files) -> World {
    let mut world = World::of(Sandbox::in_git(), first);
    world.use_helm(&helms()[0]);
    world.set("YQ", std::env::var("YQ").expect("YQ names the yq program"));
    world.sh("rm chartpatch.yaml").ok();
    world
}

/// Runs `makefile` in `pkg`, and imports that with no patch. After `publish`, the rewritten
/// Makefile has to give what the old one gives.
fn assert_same_over_an_upgrade(world: &World, makefile: &str, publish: impl Fn()) {
    world.write("pkg/Makefile", makefile.replace("URL", &world.server.url));
    world.sh("make -C pkg update").ok();
    world.commit();
    world.sh("cp -r pkg ../by-make").ok();
    let run = world.run("import --capture --rewrite").ok();
    run.says("1 clean")
        .omits("not translated")
        .omits("not rewritten");
    world.run("check --strict --fresh").ok();

    publish();
    world
        .sh("make -C ../by-make update && make -C pkg update")
        .ok();
    // `helm pull --repo --untar` leaves an empty folder that is named like the archive.
    world
        .sh("diff -r -x Makefile -x 'chartpatch.*' -x overlay -x '*.tgz' ../by-make pkg")
        .ok();
    assert!(!world.read("pkg/Makefile").contains("charts/app"));
    world.run("check --strict").ok();
}

const BUNDLE: &str = "---\nkind: Namespace\nmetadata:\n  name: up\n---\nkind: Role\nmetadata:\n  \
                      namespace: up\n";
const LIST: &str =
    "capabilities:\n  - NET_ADMIN\n  - SYS_MODULE\n# begin\nold: 1\n# end\nkept: up up\n";

fn release(version: &str, more: &str) -> Files {
    let chart =
        format!("apiVersion: v2\nappVersion: {version}-app\nname: app\nversion: {version}\n");
    let bundle = format!("{BUNDLE}{more}");
    app(version)
        .with("Chart.yaml", chart)
        .with("templates/bundle.yaml", &*bundle)
        .with("crds/bundle.yaml", bundle)
        .with("files/list.yaml", LIST.repeat(1 + more.len().min(1)))
}

const MORE: &str = "---\nkind: Namespace\nmetadata:\n  name: second\n---\nkind: Job\nmetadata:\n  \
                    namespace: up\n";

#[test]
fn the_usual_edits_are_translated_and_stay_right_over_an_upgrade() {
    let world = world_with_tools(&release("1.0.0", ""));
    world.write(
        "pkg/images/Dockerfile",
        "ARG VERSION=v0\nARG APP=0\nFROM scratch\n",
    );
    world.write("pkg/own/pdb.yaml", "kind: PodDisruptionBudget\n");
    world.write("pkg/pins.yaml", "app:\n  tag: none\n");
    let makefile = r#"export NAMESPACE=ours
YQ ?= yq
SED_INPLACE := sed -i
update:
	rm -rf charts
	helm pull app --repo URL --untar --untardir charts
	sed -i 's/namespace: up/namespace: $(NAMESPACE)/g' charts/app/templates/*.yaml
	gawk -i inplace -v RS="---" '!/kind: Namespace/{printf "%s", $$0 RS}' \
		charts/app/templates/bundle.yaml
	$(YQ) -i 'select(.kind != "Namespace")' charts/app/crds/bundle.yaml
	$(YQ) -i '.image.tag = "ours" | del(.log.format)' charts/app/values.yaml
	$(SED_INPLACE) -e '/SYS_MODULE/d' -e '/# begin/,/# end/d' -e 's/up/down/' \
		charts/app/files/list.yaml
	find charts/app/templates -name 'service*' -exec sed -i -E 's|^(kind): (.*)$$|\1: My\2|' {} +
	cp own/pdb.yaml charts/app/templates/
	version=$$(awk '$$1 == "version:" {print $$2}' charts/app/Chart.yaml) && \
	sed -i "s/ARG VERSION=.*/ARG VERSION=v$${version}/" images/Dockerfile && \
	$(YQ) -i ".app.tag = \"$${version}\"" pins.yaml
	app=$$($(YQ) .appVersion charts/app/Chart.yaml) && \
	sed -i "/ARG APP/ s|=.*|=$${app}|g" images/Dockerfile
"#;
    let publish = || {
        world
            .server
            .publish("app", "2.0.0", &release("2.0.0", MORE))
    };
    assert_same_over_an_upgrade(&world, makefile, publish);
    assert!(
        world
            .read("pkg/images/Dockerfile")
            .starts_with("ARG VERSION=v2.0.0\nARG APP=2.0.0-app\n")
    );
    assert!(
        !world
            .read("pkg/charts/app/crds/bundle.yaml")
            .contains("second")
    );
}

#[test]
fn each_sed_script_that_is_translated_does_what_sed_does() {
    let text = "a.b a.b\n  key: value # note\naxb\n\n[x]+ {{ y }}\n\tkey: (two) a-b\nlast a.b";
    let scripts = [
        r"s/a.b/X/",
        r"s/a\.b/X/g",
        r"s/^ *key: \(.*\)$/k=\1/",
        r"-E 's/(a|key)(.)/\2\1/g'",
        r"s/[[:space:]]*#.*//",
        r"s/[^a]b/&&/",
        r"s/\[x]+/y/",
        r"s/{{ y }}/{{ \&z }}/g",
        r"s|a-b$|a\|b|",
        r"s/\s\+key/K/",
        r"/^$/d",
        r"/key/d",
        r"/axb/,+1d",
        r"1d",
        r"/axb/a new",
        r"/axb/i\  new",
        r"/axb/c changed",
        r"1i top",
        r"/key/s/:.*/: x/",
        r"s/value/one\ntwo/",
        r"s/\bkey\b/k/;s/two/2/",
        r"s/a\{1,2\}x/y/",
        r"s/[a-]b/_/g",
        r"s/[^-a]b/_/g",
    ];
    let world = world_with_tools(&app("1.0.0").with("notes.txt", format!("{text}\n")));
    for (number, script) in scripts.iter().enumerate() {
        let quoted = if script.contains('\'') {
            (*script).to_owned()
        } else {
            format!("'{script}'")
        };
        let pull = format!(
            "helm pull app --repo {} --untar --untardir charts",
            world.server.url
        );
        let edit = format!("sed -i {} charts/app/notes.txt", quoted.replace('$', "$$"));
        world.write(
            &format!("{number}/Makefile"),
            format!("update:\n\t{pull}\n\t{edit}\n"),
        );
        world.sh(&format!("make -C {number} update")).ok();
        assert_ne!(
            world.read(&format!("{number}/charts/app/notes.txt")),
            format!("{text}\n"),
            "{script}"
        );
    }
    world.run("import").ok().omits("not translated");
}

/// Rancher's patches were made for a Chart.yaml that Helm has written.
#[test]
fn a_chart_file_is_rewritten_just_as_helm_does_it() {
    let raw = format!(
        "# Ours.\nname: app\nversion: 1.0.0\napiVersion: v2\nunknown: 1\nappVersion: 1.10\n\
         description: \"{}\"\nkubeVersion: \">= 1.20\"\nkeywords: [a, 'b: c']\ndeprecated: false\n\
         maintainers:\n  - name: Someone\n    email: a@example.com\n\
         annotations:\n  z/flag: \"true\"\n  a/text: |\n    one\n\n    two\n",
        "A long description, which Helm breaks into lines. "
            .repeat(4)
            .trim()
    )
    .replace("1.10", "\"1.10\"");
    for helm in helms() {
        let mut world = World::new();
        world.use_helm(&helm);
        let source = app("1.0.0").with("Chart.yaml", &*raw);
        world.server.put("/src.tgz", tgz("app/", &source));
        world.put("../app", &source);
        let script = "rm chartpatch.yaml && mkdir -p packages/app/generated-changes/patch && \
                      cd .. && helm package app && tar -xzOf app-1.0.0.tgz app/Chart.yaml > old && \
                      sed 's/^name: .*/name: ours/' old > new";
        world.sh(script).ok();
        let diff = world.sh(
            "diff -U99 --label charts-original/Chart.yaml --label charts/Chart.yaml ../old ../new",
        );
        world.write(
            "packages/app/generated-changes/patch/Chart.yaml.patch",
            diff.out,
        );
        world.write(
            "packages/app/package.yaml",
            format!("url: {}/src.tgz\n", world.server.url),
        );
        world.run("import").ok();
        world.run("update").ok();
        world.run("check --strict").ok();
        assert_eq!(
            world.read("packages/app/charts/Chart.yaml"),
            world.read("../new")
        );
    }
}
