//! Private, proxied and signed charts, set up with Helm's own commands.

use std::collections::BTreeSet;

use crate::support::programs::{Daemon, helms};
use crate::support::*;

/// A package for `app`, a repository in `../site`, a private CA with its certificates, and a
/// password file.
fn private() -> Sandbox {
    let mut sandbox = Sandbox::bare();
    sandbox.use_helm(&helms()[1]);
    sandbox.put("../app", &app("1.0.0"));
    let script = r#"
        cd ..
        helm package app -d site
        helm repo index site
        htpasswd -Bbc htpasswd me s3cret
        new() {
            name=$1
            shift
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                -subj /CN=$name -keyout $name.key -out $name.pem "$@"
        }
        names=subjectAltName=IP:127.0.0.1,DNS:charts.invalid,DNS:tokens.invalid
        new ca
        new self -addext $names
        new server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext $names
        openssl req -newkey rsa:2048 -nodes -subj /CN=client -keyout client.key |
            openssl x509 -req -CA ca.pem -CAkey ca.key -out client.pem
    "#;
    sandbox.sh(script).ok();
    sandbox
}

fn tls(name: &str, more: &str) -> String {
    format!("ssl; ssl_certificate {name}.pem; ssl_certificate_key {name}.key; root site; {more}")
}

fn ask_for(sandbox: &Sandbox, repo: &str, more: &str) {
    sandbox.write(
        "chartpatch.yaml",
        format!("charts: [{{name: app, repo: '{repo}', version: 1.0.0{more}}}]"),
    );
}

#[test]
fn nginx_with_a_private_ca_a_password_and_a_client_certificate() {
    let mut sandbox = private();
    let nginx = Daemon::nginx(
        &sandbox,
        &tls(
            "server",
            "ssl_client_certificate ca.pem; ssl_verify_client on; auth_basic r; \
             auth_basic_user_file htpasswd; gzip on; gzip_types *;",
        ),
    );
    let url = format!("https://127.0.0.1:{}", nginx.port);
    ask_for(&sandbox, &url, "");
    sandbox
        .run("update")
        .exits(2)
        .says("certificate")
        .says("SSL_CERT_FILE");
    sandbox.set(
        "SSL_CERT_FILE",
        sandbox.root.join("ca.pem").display().to_string(),
    );
    sandbox.run("update").exits(2).says("client certificate");
    sandbox.env.remove("SSL_CERT_FILE");
    let root = sandbox.root.display();
    let login = format!(
        "helm repo add mine {url}/ --username me --password s3cret --ca-file {root}/ca.pem \
         --cert-file {root}/client.pem --key-file {root}/client.key"
    );
    sandbox.sh(&login).ok();
    sandbox.run("update").ok();
    sandbox.run("outdated").ok();
    sandbox.run("outdated").ok();
    sandbox.sh("mkdir b").ok();
    sandbox.run("-C b add mine/app").ok();
    sandbox.sh("! grep -r s3cret . ../cache").ok();
    assert!(
        sandbox
            .read("../access.log")
            .contains("/index.yaml HTTP/1.1\" 304")
    );
}

#[test]
fn a_self_signed_certificate_is_trusted_only_as_itself_and_for_its_names() {
    let mut sandbox = private();
    let signed = Daemon::nginx(&sandbox, &tls("server", ""));
    ask_for(&sandbox, &format!("https://127.0.0.1:{}", signed.port), "");
    sandbox
        .sh("SSL_CERT_FILE=../server.pem chartpatch update --dry-run")
        .ok();
    sandbox.sh("rm -r ../cache").ok();
    let nginx = Daemon::nginx(&sandbox, &tls("self", ""));
    for (trusted, host, code) in [
        ("ca", "127.0.0.1", 2),
        ("self", "localhost", 2),
        ("self", "127.0.0.1", 0),
    ] {
        sandbox.set(
            "SSL_CERT_FILE",
            format!("{}/{trusted}.pem", sandbox.root.display()),
        );
        ask_for(&sandbox, &format!("https://{host}:{}", nginx.port), "");
        sandbox.run("update").exits(code);
    }
}

#[test]
fn a_registry_after_helm_registry_login() {
    for (helm, use_tls) in helms().iter().zip([true, false]) {
        let mut sandbox = private();
        let at = |name: &str| sandbox.root.join(name).display().to_string();
        let http = if use_tls {
            format!(
                "  tls:\n    certificate: {}\n    key: {}\n",
                at("server.pem"),
                at("server.key")
            )
        } else {
            String::new()
        };
        let registry = Daemon::registry(
            &sandbox,
            &http,
            &format!(
                "auth:\n  htpasswd:\n    realm: r\n    path: {}\n",
                at("htpasswd")
            ),
        );
        let host = format!("127.0.0.1:{}", registry.port);
        let flag = if use_tls { "" } else { "--plain-http" };
        ask_for(&sandbox, &format!("oci://{host}/org"), "");
        if use_tls {
            sandbox.run("update").exits(2).says("certificate");
        }
        sandbox.set("SSL_CERT_FILE", at("ca.pem"));
        sandbox
            .run("update")
            .exits(2)
            .says("401")
            .says("helm/registry/config.json");
        sandbox
            .sh(&format!(
                "{helm} registry login {host} -u me -p s3cret {flag}"
            ))
            .ok();
        sandbox
            .sh(&format!(
                "{helm} push ../site/app-1.0.0.tgz oci://{host}/org {flag}"
            ))
            .ok();
        sandbox.run("update").ok();
        sandbox.run("check --fresh --strict").ok();
        sandbox.sh("! grep -r s3cret . ../cache").ok();
    }
}

#[test]
fn index_token_and_blob_requests_obey_the_proxy_and_the_ca_together() {
    let mut sandbox = private();
    let backend = Server::start();
    let proxy = Server::start();
    backend.publish("app", "1.0.0", &app("1.0.0"));
    backend.push("1.0.0");
    backend.put("/token", r#"{"token": "good"}"#);
    backend.demand_token("https://tokens.invalid/token");
    let nginx = Daemon::nginx(
        &sandbox,
        &tls(
            "server",
            &format!("location / {{ proxy_pass {}; }}", backend.url),
        ),
    );
    let port = nginx.port;
    proxy.on(move |request| {
        (request.method == "CONNECT").then(|| Reply {
            tunnel: Some(port),
            ..Reply::default()
        })
    });
    sandbox.set("HTTPS_PROXY", &proxy.url);
    sandbox.write(
        "chartpatch.yaml",
        "charts:\n\
         - {name: app, repo: 'https://charts.invalid'}\n\
         - {name: app, repo: 'oci://charts.invalid/org', version: 1.0.0, dest: second}\n",
    );
    sandbox.run("update").exits(2).says("certificate");
    sandbox.set(
        "SSL_CERT_FILE",
        sandbox.root.join("ca.pem").display().to_string(),
    );
    sandbox.run("update").ok();
    let tunnelled: BTreeSet<_> = proxy.paths().into_iter().collect();
    assert_eq!(
        tunnelled,
        ["charts.invalid:443".into(), "tokens.invalid:443".into()].into()
    );
    let mut served = backend.paths();
    served.retain(|path| path == "/index.yaml" || path == "/token" || path.contains("/blobs/"));
    assert_eq!(served.len(), 3);
}

/// Makes keyrings, and publishes the chart in `../site` and at `oci`: signed, unsigned, swapped for
/// another after signing, and swapped with its provenance file forged to match.
fn publish_with_provenance(sandbox: &Sandbox, oci: &str) {
    let keys = "for who in publisher stranger; do
                    gpg --batch --passphrase '' --quick-generate-key $who rsa2048 sign never
                    gpg --export $who > $who.gpg
                done
                gpg --armor --export publisher > publisher.asc
                gpg --export-secret-keys > ../secret.gpg
                gpgconf --kill all";
    let unsigned = "cp -r ../site ../unsigned
                    mv ../unsigned ../site";
    let signed = "cd ..
                  helm package app -d site/signed --sign --key publisher --keyring secret.gpg
                  helm repo index site/signed";
    let swapped = "echo '# changed' >> ../app/values.yaml
                   helm package ../app -d ../site/swapped
                   helm repo index ../site/swapped
                   cp ../site/signed/*.prov ../site/swapped";
    let forged = "cp -r ../site/swapped ../site/forged
                  digest=$(sha256sum < ../site/forged/app-1.0.0.tgz | cut -c-64)
                  sed -i \"s/sha256:.*/sha256:$digest/\" ../site/forged/*.prov";
    sandbox.sh(keys).ok();
    for (folder, script) in [
        ("unsigned", unsigned),
        ("signed", signed),
        ("swapped", swapped),
        ("forged", forged),
    ] {
        sandbox.sh(script).ok();
        let push = format!("helm push ../site/{folder}/app-1.0.0.tgz {oci}/{folder} --plain-http");
        sandbox.sh(&push).ok();
    }
}

#[test]
fn provenance_from_helm_package_sign() {
    let sandbox = private();
    let registry = Daemon::registry(&sandbox, "", "");
    let nginx = Daemon::nginx(&sandbox, "; root site;");
    let oci = format!("oci://127.0.0.1:{}", registry.port);
    publish_with_provenance(&sandbox, &oci);
    for base in [format!("http://127.0.0.1:{}", nginx.port), oci] {
        for (folder, keyring, code, words) in [
            ("signed", "publisher.gpg", 0, "ok: 4 files match"),
            ("signed", "publisher.asc", 0, "ok: 4 files match"),
            ("signed", "stranger.gpg", 2, "no good signature"),
            ("unsigned", "publisher.gpg", 2, "is missing"),
            ("swapped", "publisher.gpg", 2, "but the download is"),
            ("forged", "publisher.gpg", 2, "no good signature"),
        ] {
            // The cache has the chart already, but not as verified.
            ask_for(&sandbox, &format!("{base}/{folder}"), "");
            sandbox.run("update").ok();
            ask_for(
                &sandbox,
                &format!("{base}/{folder}"),
                &format!(", keyring: {keyring}"),
            );
            sandbox.run("check").exits(code).says(words);
        }
    }
    sandbox
        .sh(
            "cd ../registry/docker/registry/v2/repositories/signed/app/_manifests/tags
             cp -r 1.0.0 2.0.0",
        )
        .ok();
    ask_for(
        &sandbox,
        &format!("oci://127.0.0.1:{}/signed", registry.port),
        ", keyring: publisher.gpg",
    );
    sandbox.sh("sed -i s/1.0.0/2.0.0/ chartpatch.yaml").ok();
    sandbox.run("update").exits(2).says("is for another file");
}
