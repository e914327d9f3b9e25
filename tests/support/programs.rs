//! Real programs, which `.ci/run` installs.

use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::{Sandbox, free_port, platform};

/// The paths of Helm 3 and Helm 4.
pub fn helms() -> [String; 2] {
    ["HELM3", "HELM4"].map(|name| {
        std::env::var(name).unwrap_or_else(|_| panic!("set {name} to that helm, as .ci/run does"))
    })
}

impl Sandbox {
    /// Puts `program` first on the PATH as `helm`.
    pub fn use_helm(&mut self, program: &str) {
        let folder = self.root.join("bin");
        _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir(&folder).unwrap();
        platform::symlink(program, folder.join("helm")).unwrap();
        self.set(
            "PATH",
            platform::prepend_to_path(&folder, &self.env["PATH"]),
        );
    }
}

/// A server that ends with its test.
pub struct Daemon {
    child: Child,
    pub port: u16,
}

impl Daemon {
    /// Starts what `command` makes for a port. Another test may take the port first, so it tries
    /// again.
    pub fn start(command: impl Fn(u16) -> Command) -> Daemon {
        const ATTEMPTS: usize = 5;
        for _ in 0..ATTEMPTS {
            let port = free_port();
            let child = command(port)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let mut daemon = Daemon { child, port };
            if daemon.comes_up() {
                return daemon;
            }
        }
        panic!("{:?} did not start", command(0));
    }

    /// Waits until the server listens, has ended, or has taken too long.
    fn comes_up(&mut self) -> bool {
        const POLLS: usize = 1000;
        const PAUSE: Duration = Duration::from_millis(20);
        for _ in 0..POLLS {
            std::thread::sleep(PAUSE);
            if self.child.try_wait().unwrap().is_some() {
                return false;
            }
            if TcpStream::connect(("127.0.0.1", self.port)).is_ok() {
                return true;
            }
        }
        false
    }

    /// Debian's docker-registry. `http` and `more` go into its configuration.
    pub fn registry(sandbox: &Sandbox, http: &str, more: &str) -> Daemon {
        Daemon::start(|port| {
            let file = sandbox.root.join(format!("registry-{port}.yml"));
            let data = sandbox.root.join("registry");
            let config = format!(
                "version: 0.1\n\
                 storage:\n\
                 \x20 filesystem:\n\
                 \x20   rootdirectory: {}\n\
                 http:\n\
                 \x20 addr: 127.0.0.1:{port}\n\
                 {http}{more}",
                data.display()
            );
            std::fs::write(&file, config).unwrap();
            let mut command = sandbox.command("docker-registry");
            command.arg("serve").arg(file);
            command
        })
    }

    /// nginx, with one `server` block whose body follows its `listen` address.
    pub fn nginx(sandbox: &Sandbox, server: &str) -> Daemon {
        Daemon::start(|port| {
            let file = sandbox.root.join(format!("nginx-{port}.conf"));
            let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
                .iter()
                .map(|kind| format!("{kind}_temp_path tmp;"))
                .collect();
            let config = format!(
                "daemon off; master_process off; pid nginx-{port}.pid; \
                 events {{}} http {{ access_log access.log; \
                 {temporary} server {{ listen 127.0.0.1:{port} {server} }} }}"
            );
            std::fs::write(&file, config).unwrap();
            let mut command = sandbox.command("nginx");
            command
                .args(["-e", "stderr", "-p"])
                .arg(&sandbox.root)
                .arg("-c")
                .arg(file);
            command
        })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
