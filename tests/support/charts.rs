//! Small charts, and a package that vendors one from a repository on loopback.

use std::io::Write;
use std::ops::{Deref, DerefMut};

use sha2::{Digest, Sha256};

use super::{Files, Sandbox, Server, mode_of};

pub const VALUES: &str = "charts/app/values.yaml";
pub const DEPLOYMENT: &str = "charts/app/templates/deployment.yaml";

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A tar.gz with `files` under `top`. Names are written as they are, however bad.
pub fn tgz(top: &str, files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, (kind, bytes)) in files {
        let name = format!("{top}{name}");
        let mut header = tar::Header::new_gnu();
        let body: &[u8] = if *kind == 'l' {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name_literal(bytes).unwrap();
            &[]
        } else {
            header.set_entry_type(tar::EntryType::Regular);
            bytes
        };
        header.set_mode(mode_of(*kind));
        header.set_size(body.len() as u64);
        let fits_in_header = name.len() <= header.as_old().name.len();
        if !fits_in_header {
            builder.append_data(&mut header, name, body).unwrap();
        } else {
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_cksum();
            builder.append(&header, body).unwrap();
        }
    }
    gzip(&builder.into_inner().unwrap())
}

pub trait Editable: Sized {
    fn with_kind(self, path: &str, kind: char, bytes: impl AsRef<[u8]>) -> Self;
    fn without(self, path: &str) -> Self;
    fn replacing(self, path: &str, old: &str, new: &str) -> Self;

    fn with(self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.with_kind(path, 'f', bytes)
    }
}

impl Editable for Files {
    fn with_kind(mut self, path: &str, kind: char, bytes: impl AsRef<[u8]>) -> Files {
        self.insert(path.into(), (kind, bytes.as_ref().to_vec()));
        self
    }

    fn without(mut self, path: &str) -> Files {
        self.remove(path).unwrap();
        self
    }

    fn replacing(self, path: &str, old: &str, new: &str) -> Files {
        let text = String::from_utf8(self[path].1.clone()).unwrap();
        assert!(text.contains(old), "no {old:?} in {path}");
        self.with(path, text.replacen(old, new, 1))
    }
}

pub fn chart(name: &str, version: &str) -> Files {
    let deployment = concat!(
        "apiVersion: apps/v1\n",
        "kind: Deployment\n",
        "metadata:\n",
        "  name: app\n",
        "spec:\n",
        "  replicas: {{ .Values.replicas }}\n",
        "  strategy:\n",
        "    type: Recreate\n",
        "  template:\n",
        "    spec:\n",
        "      containers:\n",
        "        - name: app\n",
        "          image: {{ .Values.image.name }}\n",
        "          args:\n",
        "            - --listen=:80\n",
        "          ports:\n",
        "            - containerPort: 80\n",
        "      restartPolicy: Always\n"
    );
    let values = concat!(
        "replicas: 1\n\n",
        "image:\n",
        "  name: app\n",
        "  tag: stable\n",
        "  pullPolicy: Always\n\n",
        "service:\n",
        "  type: ClusterIP\n",
        "  port: 80\n\n",
        "resources: {}\n\n",
        "log:\n",
        "  level: info\n",
        "  format: text\n"
    );
    Files::new()
        .with(
            "Chart.yaml",
            format!("apiVersion: v2\nname: {name}\nversion: {version}\n"),
        )
        .with("values.yaml", values)
        .with("templates/deployment.yaml", deployment)
        .with(
            "templates/service.yaml",
            "apiVersion: v1\nkind: Service\nmetadata:\n  name: app\n",
        )
}

pub fn app(version: &str) -> Files {
    chart("app", version)
}

impl Server {
    /// Adds a release to the Helm repository at the server's root, or replaces it.
    pub fn publish_archive(&self, name: &str, version: &str, archive: Vec<u8>) {
        let listed = String::from_utf8(self.get("releases").unwrap_or_default()).unwrap();
        let mut releases: Vec<String> = listed.lines().map(String::from).collect();
        releases.retain(|release| !release.starts_with(&format!("{name} {version} ")));
        releases.push(format!("{name} {version} {}", sha256(&archive)));
        releases.sort();
        self.put("releases", releases.join("\n"));
        self.put("/index.yaml", index_of(&releases));
        self.put(&format!("/{name}-{version}.tgz"), archive);
    }

    pub fn publish(&self, name: &str, version: &str, files: &Files) {
        self.publish_archive(name, version, tgz(&format!("{name}/"), files));
    }
}

/// The `index.yaml` for sorted releases, each of which is `name version digest`.
fn index_of(releases: &[String]) -> String {
    let mut index = String::from("apiVersion: v1\nentries:\n");
    let mut previous_name = "";
    for release in releases {
        let [name, version, digest] = release.split(' ').collect::<Vec<_>>()[..] else {
            unreachable!()
        };
        if name != previous_name {
            index += &format!("  {name}:\n");
            previous_name = name;
        }
        index += &format!(
            "  - name: {name}\n\
             \x20   version: \"{version}\"\n\
             \x20   digest: \"{digest}\"\n\
             \x20   urls:\n\
             \x20   - {name}-{version}.tgz\n"
        );
    }
    index
}

/// A git repository whose root is a package with the chart `app` 1.0.0, and the server that has it.
pub struct World {
    pub sandbox: Sandbox,
    pub server: Server,
}

impl Deref for World {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.sandbox
    }
}

impl World {
    /// With a manifest, and nothing vendored yet.
    pub fn new() -> World {
        World::of(Sandbox::in_git(), &app("1.0.0"))
    }

    pub fn of(sandbox: Sandbox, files: &Files) -> World {
        let world = World {
            sandbox,
            server: Server::start(),
        };
        world.server.publish("app", "1.0.0", files);
        world.write("chartpatch.yaml", world.manifest(""));
        world
    }

    /// Vendored and committed.
    pub fn vendored() -> World {
        World::vendoring(&app("1.0.0"))
    }

    pub fn vendoring(files: &Files) -> World {
        let world = World::of(Sandbox::in_git(), files);
        world.run("update").ok();
        world.commit();
        world
    }

    /// Vendored and committed, with a lock of format 1.
    pub fn in_format_1() -> World {
        let world = World::vendored();
        world.edit("chartpatch.lock", "format: 2", "format: 1");
        world.commit();
        world
    }

    /// With two committed patches to values.yaml, of which the second changes a line of the first.
    pub fn patched() -> World {
        World::with_patches(World::vendored())
    }

    pub fn with_patches(world: World) -> World {
        world.record(
            "1-scale",
            VALUES,
            "replicas: 1",
            "replicas: 2\nspread: zone",
        );
        world.record("2-spread", VALUES, "spread: zone", "spread: node");
        world.commit();
        world
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.sandbox.set(name, value);
    }

    /// The manifest, with `more` at its end.
    pub fn manifest(&self, more: &str) -> String {
        format!(
            "# Ours.\n\
             charts:\n\
             \x20 - name: app\n\
             \x20   repo: {}\n\
             \x20   version: \"1.0.0\" # pinned\n\
             {more}",
            self.server.url
        )
    }

    /// Edits a vendored file, and records that as a patch.
    pub fn record(&self, name: &str, path: &str, old: &str, new: &str) {
        self.edit(path, old, new);
        self.run(&format!("patch new {name} -m 'Why {name}'")).ok();
    }
}
