//! Git repositories, source archives and plain files.

use std::io::Write;

use crate::support::*;

/// A package whose `https://forge.invalid/` is the folder `../forge`, with a repository at `o/r`.
pub(crate) fn forge() -> Sandbox {
    let mut sandbox = Sandbox::in_git();
    sandbox.sh("git init -q ../forge/o/r").ok();
    sandbox.set(
        "CHARTPATCH_MIRRORS",
        format!(
            "https://forge.invalid/=file://{}/forge/",
            sandbox.root.display()
        ),
    );
    sandbox
}

/// Commits `files` as `deploy/app`, with a tag if one is given, and the archives that a git host
/// would serve. Gives the commit's id.
pub(crate) fn release(sandbox: &Sandbox, tag: &str, files: &Files) -> String {
    sandbox.sh("rm -rf ../forge/o/r/deploy").ok();
    sandbox.put("../forge/o/r/deploy/app", files);
    let script = format!(
        "cd ../forge/o/r
         git add . ':!archive'
         git commit -qm r --allow-empty
         id=$(git rev-parse HEAD)
         names=\"$id refs/heads/main\"
         if [ -n '{tag}' ]; then
             git tag -a -m t '{tag}'
             names=\"$names refs/tags/{tag}\"
         fi
         mkdir -p archive/refs/tags archive/refs/heads
         for name in $names; do
             git archive --prefix=r-${{name##*/}}/ -o archive/$name.tar.gz HEAD
         done
         echo $id"
    );
    sandbox.sh(&script).ok().out.trim().to_owned()
}

fn ask(sandbox: &Sandbox, keys: &str) -> Run {
    sandbox.write(
        "chartpatch.yaml",
        format!("charts:\n- {{name: app, path: deploy/app, {keys}}}\n"),
    );
    sandbox.sh("rm -rf charts chartpatch.lock
                chartpatch update
                chartpatch check --strict --fresh
                cat charts/app/Chart.yaml")
}

const GIT: &str = "git: 'https://forge.invalid/o/r'";

#[test]
fn git_by_tag_range_prefix_branch_and_commit() {
    let sandbox = forge();
    let files = app("1.0.0")
        .with_kind("run.sh", 'x', "x\r\n")
        .with_kind("link", 'l', "run.sh")
        .with(".gitattributes", "values.yaml export-ignore\n");
    let first = release(&sandbox, "v1.0.0", &files);
    for (tag, version) in [
        ("v1.4.0", "1.4.0"),
        ("app-3.0.0", "3.0.0"),
        ("app-3.1.0", "3.1.0"),
        ("7.1", "7.1.0"),
        ("stable", "8.0.0"),
        ("", "9.0.0"),
    ] {
        release(&sandbox, tag, &app(version));
    }
    for (keys, version) in [
        ("version: ^1", "1.4.0"),
        ("version: app-^3", "3.1.0"),
        ("version: 7.1", "7.1.0"),
        ("version: stable", "8.0.0"),
        ("ref: main", "9.0.0"),
        (&format!("ref: '{first}'"), "1.0.0"),
        ("version: 1.0.0", "1.0.0"),
    ] {
        ask(&sandbox, &format!("{GIT}, {keys}"))
            .ok()
            .says(&format!("version: {version}"));
    }
    assert_eq!(sandbox.files("charts/app"), files);
    assert!(sandbox.read("chartpatch.lock").contains(&first));
    assert!(sandbox.files("../tmp").is_empty());
    ask(&sandbox, &format!("{GIT}, version: app-3.0.0")).ok();
    sandbox.run("upgrade").ok();
    sandbox.sh("grep -q app-3.1.0 chartpatch.yaml").ok();
    sandbox.run("upgrade --to 3.0.0").ok();
    sandbox.run("check --strict").ok();
    ask(&sandbox, &format!("{GIT}, version: 1.2.0"))
        .exits(2)
        .says("nearest versions are")
        .says("v1.4.0");
    ask(&sandbox, &format!("{GIT}, ref: mian"))
        .exits(2)
        .says("did you mean `main`");
}

#[test]
fn a_branch_stays_at_its_locked_commit_which_must_be_on_it() {
    let sandbox = forge();
    let first = release(&sandbox, "", &app("1.0.0"));
    ask(&sandbox, &format!("{GIT}, ref: main")).ok();
    let second = release(&sandbox, "", &app("2.0.0"));
    sandbox.forget_cache();
    sandbox.run_untouched("update").ok();
    sandbox
        .run("outdated --exit-code")
        .exits(1)
        .says(&second[..12]);
    sandbox.run("upgrade").ok().says(&second[..12]);
    sandbox.run("check --strict --fresh").ok();
    sandbox.sh("git -C ../forge/o/r branch fork").ok();
    sandbox
        .sh(&format!("git -C ../forge/o/r reset -q --hard {first}"))
        .ok();
    sandbox
        .run("check --fresh")
        .exits(1)
        .says("is not on `main`");
}

#[test]
fn one_relative_path_can_mean_two_repositories() {
    let sandbox = Sandbox::bare();
    for name in ["x", "y"] {
        sandbox.write(&format!("{name}/up/file"), name);
        sandbox.write(
            &format!("{name}/p/chartpatch.yaml"),
            "charts: [{name: app, git: ../up, version: 1.0.0}]",
        );
        for command in ["init -q", "add .", "commit -qm a", "tag 1.0.0"] {
            sandbox.sh(&format!("git -C {name}/up {command}")).ok();
        }
        sandbox.run(&format!("update {name}/p")).ok();
        assert_eq!(sandbox.read(&format!("{name}/p/charts/app/file")), name);
    }
}

#[test]
fn a_plain_web_server_cannot_put_a_commit_on_a_branch() {
    let mut sandbox = forge();
    let server = Server::start();
    let first = release(&sandbox, "", &app("1.0.0"));
    release(&sandbox, "", &app("2.0.0"));
    let folder = sandbox.root.join("forge/o/r/.git");
    server.on(move |request| {
        std::fs::read(folder.join(&request.path()[1..]))
            .ok()
            .map(Reply::ok)
    });
    sandbox.set(
        "CHARTPATCH_MIRRORS",
        format!("https://forge.invalid/o/r={}", server.url),
    );
    sandbox.sh("git -C ../forge/o/r gc -q").ok();
    ask(&sandbox, &format!("{GIT}, ref: main")).ok();
    sandbox
        .sh(&format!(
            "cd ../forge/o/r
             git branch side
             git reset -q --hard {first}
             git update-server-info"
        ))
        .ok();
    sandbox
        .run("check --fresh")
        .exits(1)
        .says("is not on `main`");
}

#[test]
fn a_manifest_cannot_make_git_run_anything() {
    let sandbox = forge();
    release(&sandbox, "v1.0.0", &app("1.0.0"));
    sandbox.sh("git config --global protocol.allow always").ok();
    let mark = sandbox.root.join("ran").display().to_string();
    for keys in [
        format!("git: 'ext::touch {mark}'"),
        format!("git: '--upload-pack=touch {mark};:'"),
        format!("git: 'ssh://-oProxyCommand=touch {mark}/x'"),
        "git: 'helper://x/y'".into(),
        format!("git: '{}/forge/o/r'", sandbox.root.display()),
        format!("{GIT}, ref: '--upload-pack=touch {mark}'"),
        format!("{GIT}, version: '--upload-pack=touch {mark}'"),
    ] {
        ask(&sandbox, &keys).exits(2);
        assert!(!sandbox.exists("../ran"), "{keys}");
    }
}

#[test]
fn a_forge_archive_is_upgraded_from_the_tags() {
    let sandbox = forge();
    for version in ["1.9", "1.10", "2.0-rc1"] {
        release(&sandbox, &format!("v{version}"), &app(version));
    }
    ask(
        &sandbox,
        "archive: 'https://forge.invalid/o/r/archive/refs/tags/v{version}.tar.gz', version: 1.9",
    )
    .ok();
    sandbox.run("upgrade").ok().says("1.9 -> 1.10");
    sandbox.run("check --strict").ok();
    assert!(
        sandbox
            .read("chartpatch.yaml")
            .contains("version: \"1.10\"")
    );
}

#[test]
fn a_zip_keeps_modes() {
    let sandbox = Sandbox::bare();
    let files = app("1.0.0").with_kind("run.sh", 'x', "x");
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, (kind, bytes)) in &files {
        let options = zip::write::SimpleFileOptions::default().unix_permissions(mode_of(*kind));
        zip.start_file(format!("top/deploy/app/{name}"), options)
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    sandbox.write("a.zip", zip.finish().unwrap().into_inner());
    ask(&sandbox, "archive: a.zip").ok();
    assert_eq!(sandbox.files("charts/app"), files);
}

#[test]
fn a_plain_file_is_patched_and_upgraded() {
    let world = World::new();
    world.server.put("/1/crds.yaml", "a\nb\nc\n");
    world.server.put("/2/crds.yaml", "new\na\nb\nc\n");
    world.write(
        "chartpatch.yaml",
        format!(
            "charts:\n\
             - name: crds\n\
             \x20 file: {}/{{version}}/crds.yaml\n\
             \x20 version: 1\n\
             \x20 dest: templates/crds.yaml\n",
            world.server.url
        ),
    );
    world.write("templates/own.yaml", "ours");
    world.run("update").ok();
    world.record("p", "templates/crds.yaml", "c", "d");
    world
        .run_untouched("upgrade")
        .ok()
        .says("does not list its versions");
    world.run("upgrade --to 2").ok();
    world.sh("rm -r ../cache").ok();
    world.run("check --strict --offline").ok();
    assert_eq!(
        world.files("templates"),
        Files::new()
            .with("crds.yaml", "new\na\nb\nd\n")
            .with("own.yaml", "ours")
    );
}

#[test]
fn add_lists_the_tags_of_a_repository_whose_tags_all_have_a_prefix() {
    let sandbox = forge();
    release(&sandbox, "app-1.0.0", &app("1.0.0"));
    let add = "add https://forge.invalid/o/r --path deploy/app";
    let refusal = sandbox.run_untouched(add).exits(2);
    refusal.says("app-1.0.0; choose one of them with `--version`");
    sandbox.run(&format!("{add} --version app-1.0.0")).ok();
}
