//! An OCI registry on the test server, for what a real one will not do on request.

use serde_json::{Value, json};

use super::{Reply, Server, app, sha256, tgz};

pub const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
pub const HELM_CONFIG: &str = "application/vnd.cncf.helm.config.v1+json";

impl Server {
    pub fn oci(&self) -> String {
        format!("oci://127.0.0.1:{}/org", self.port)
    }

    fn blob(&self, kind: &str, bytes: &[u8]) -> Value {
        let digest = format!("sha256:{}", sha256(bytes));
        self.put(&format!("/v2/org/app/blobs/{digest}"), bytes);
        json!({"mediaType": kind, "digest": digest, "size": bytes.len()})
    }

    /// Stores a manifest of `org/app`, and gives its digest.
    pub fn push_manifest(&self, tag: &str, manifest: &Value) -> String {
        let digest = format!("sha256:{}", sha256(manifest.to_string().as_bytes()));
        for name in [tag, &digest] {
            self.put(
                &format!("/v2/org/app/manifests/{name}"),
                manifest.to_string(),
            );
        }
        digest
    }

    pub fn push_as(&self, tag: &str, config: &str, layer: &str, archive: &[u8]) -> String {
        let layers = [
            self.blob("application/x-other", b"not the chart"),
            self.blob(layer, archive),
        ];
        self.push_manifest(
            tag,
            &json!({"schemaVersion": 2, "config": self.blob(config, b"{}"), "layers": layers}),
        )
    }

    /// Pushes `app` at the version that `tag` stands for.
    pub fn push(&self, tag: &str) -> String {
        let archive = tgz("app/", &app(&tag.replace('_', "+")));
        self.push_as(tag, HELM_CONFIG, CHART_LAYER, &archive)
    }

    /// Lists `tags`, two to a page.
    pub fn list_tags(&self, tags: &'static [&'static str]) {
        const PATH: &str = "/v2/org/app/tags/list";
        const PAGE_SIZE: usize = 2;
        self.on(move |request| {
            let query = request.target.strip_prefix(PATH)?;
            let start = match query.strip_prefix("?last=") {
                Some(last) => last.parse().unwrap(),
                None => 0,
            };
            let listed: Vec<_> = tags.iter().skip(start).take(PAGE_SIZE).collect();
            let page = Reply::ok(json!({"tags": listed}).to_string());
            let next = start + PAGE_SIZE;
            if next >= tags.len() {
                return Some(page);
            }
            Some(page.header("Link", &format!("<{PATH}?last={next}>; rel=\"next\"")))
        });
    }

    /// Makes the registry want the bearer token `good`, from `realm`.
    pub fn demand_token(&self, realm: &str) {
        let challenge =
            format!("Bearer realm=\"{realm}\",service=\"reg\",scope=\"repository:org/app:pull\"");
        self.on(move |request| {
            let needs_token = request.path().starts_with("/v2/");
            let has_token = request.header("authorization") == "Bearer good";
            (needs_token && !has_token)
                .then(|| Reply::status(401).header("WWW-Authenticate", &challenge))
        });
    }
}
