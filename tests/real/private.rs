//! Private, proxied and signed charts, set up with Helm's own commands.

use crate::support::programs::{Daemon, helms};
use crate::support::*;

/// A package for `app`, a repository in `../site`, a private CA with its certificates, and a password file.
fn private() -> Sandbox {
    let mut sandbox = Sandbox::bare();
    sandbox.use_helm(&helms()[1]);
    sandbox.put("../app", &app("1.0.0"));
    let script = "cd .. && helm package app -d site && helm repo index site && htpasswd -Bbc htpasswd me s3cret
        new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=$name -keyout $name.key -out $name.pem \"$@\"; }
        names=subjectAltName=IP:127.0.0.1,DNS:charts.invalid,DNS:tokens.invalid
        new ca; new self -addext $names
        new server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext $names
        openssl req -newkey rsa:2048 -nodes -subj /CN=client -keyout client.key | openssl x509 -req -CA ca.pem -CAkey ca.key -out client.pem";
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
            "ssl_client_certificate ca.pem; ssl_verify_client on; auth_basic r; auth_basic_user_file htpasswd; gzip on; gzip_types *;",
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
    sandbox.sh(&format!("cd .. && helm repo add mine {url}/ --username me --password s3cret --ca-file $PWD/ca.pem --cert-file $PWD/client.pem --key-file $PWD/client.key")).ok();
    sandbox.sh("chartpatch update && chartpatch outdated && chartpatch outdated && mkdir b && chartpatch -C b add mine/app && ! grep -r s3cret . ../cache").ok();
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
        .sh("SSL_CERT_FILE=../server.pem chartpatch update --dry-run && rm -r ../cache")
        .ok();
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
        let (host, flag) = (
            format!("127.0.0.1:{}", registry.port),
            if use_tls { "" } else { "--plain-http" },
        );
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
        sandbox.sh(&format!("{helm} registry login {host} -u me -p s3cret {flag} && {helm} push ../site/app-1.0.0.tgz oci://{host}/org {flag}")).ok();
        sandbox
            .sh("chartpatch update && chartpatch check --fresh --strict && ! grep -r s3cret . ../cache")
            .ok();
    }
}

#[test]
fn index_token_and_blob_requests_obey_the_proxy_and_the_ca_together() {
    let (mut sandbox, backend, proxy) = (private(), Server::start(), Server::start());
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
    sandbox.write("chartpatch.yaml", "charts:\n- {name: app, repo: 'https://charts.invalid'}\n- {name: app, repo: 'oci://charts.invalid/org', version: 1.0.0, dest: second}\n");
    sandbox.run("update").exits(2).says("certificate");
    sandbox.set(
        "SSL_CERT_FILE",
        sandbox.root.join("ca.pem").display().to_string(),
    );
    sandbox.run("update").ok();
    assert_eq!(
        proxy
            .paths()
            .into_iter()
            .collect::<std::collections::BTreeSet<_>>(),
        ["charts.invalid:443".into(), "tokens.invalid:443".into()].into()
    );
    assert_eq!(
        backend
            .paths()
            .iter()
            .filter(|path| ["/index.yaml", "/token"].contains(&path.as_str())
                || path.contains("/blobs/"))
            .count(),
        3
    );
}

#[test]
fn provenance_from_helm_package_sign() {
    let sandbox = private();
    let registry = Daemon::registry(&sandbox, "", "");
    let (nginx, oci) = (
        Daemon::nginx(&sandbox, "; root site;"),
        format!("oci://127.0.0.1:{}", registry.port),
    );
    let script = format!(
        "for who in publisher stranger; do gpg --batch --passphrase '' --quick-generate-key $who rsa2048 sign never; gpg --export $who > $who.gpg; done
         gpg --armor --export publisher > publisher.asc && gpg --export-secret-keys > ../secret.gpg && gpgconf --kill all
         helm push ../site/app-1.0.0.tgz {oci}/unsigned --plain-http && cp -r ../site ../unsigned && mv ../unsigned ../site
         helm package ../app -d ../site/signed --sign --key publisher --keyring ../secret.gpg && helm repo index ../site/signed
         helm push ../site/signed/app-1.0.0.tgz {oci}/signed --plain-http
         echo '# changed' >> ../app/values.yaml && helm package ../app -d ../site/swapped && helm repo index ../site/swapped
         cp ../site/signed/*.prov ../site/swapped && helm push ../site/swapped/app-1.0.0.tgz {oci}/swapped --plain-http
         cp -r ../site/swapped ../site/forged && sed -i \"s/sha256:.*/sha256:$(sha256sum < ../site/forged/app-1.0.0.tgz | cut -c-64)/\" ../site/forged/*.prov
         helm push ../site/forged/app-1.0.0.tgz {oci}/forged --plain-http"
    );
    sandbox.sh(&script).ok();
    for base in [format!("http://127.0.0.1:{}", nginx.port), oci] {
        for (folder, keyring, words) in [
            ("signed", "publisher.gpg", "ok ."),
            ("signed", "publisher.asc", "ok ."),
            ("signed", "stranger.gpg", "no good signature"),
            ("unsigned", "publisher.gpg", "is missing"),
            ("swapped", "publisher.gpg", "but the download is"),
            ("forged", "publisher.gpg", "no good signature"),
        ] {
            // The cache has the chart already, but not as verified.
            ask_for(&sandbox, &format!("{base}/{folder}"), "");
            sandbox.run("update").ok();
            ask_for(
                &sandbox,
                &format!("{base}/{folder}"),
                &format!(", keyring: {keyring}"),
            );
            sandbox
                .run("check")
                .exits(if words == "ok ." { 0 } else { 2 })
                .says(words);
        }
    }
    sandbox
        .sh("cd ../registry/docker/registry/v2/repositories/signed/app/_manifests/tags && cp -r 1.0.0 2.0.0")
        .ok();
    ask_for(
        &sandbox,
        &format!("oci://127.0.0.1:{}/signed", registry.port),
        ", keyring: publisher.gpg",
    );
    sandbox
        .sh("sed -i s/1.0.0/2.0.0/ chartpatch.yaml && chartpatch update")
        .exits(2)
        .says("is for another file");
}
