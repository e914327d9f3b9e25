//! An OCI registry on the test server, for what a real one will not do on request.

use serde_json::{Value, json};

use super::{Reply, Server, sha256};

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
        [tag, &digest].iter().for_each(|name| {
            self.put(
                &format!("/v2/org/app/manifests/{name}"),
                manifest.to_string(),
            )
        });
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
        self.push_as(
            tag,
            HELM_CONFIG,
            CHART_LAYER,
            &super::tgz("app/", &super::app(&tag.replace('_', "+"))),
        )
    }

    /// Lists `tags`, two to a page.
    pub fn list_tags(&self, tags: &'static [&'static str]) {
        self.on(move |request| {
            let from: usize = request
                .target
                .strip_prefix("/v2/org/app/tags/list")?
                .strip_prefix("?last=")
                .map_or(0, |last| last.parse().unwrap());
            let page = Reply::ok(
                json!({"tags": tags.iter().skip(from).take(2).collect::<Vec<_>>()}).to_string(),
            );
            Some(if from + 2 < tags.len() {
                page.header(
                    "Link",
                    &format!("</v2/org/app/tags/list?last={}>; rel=\"next\"", from + 2),
                )
            } else {
                page
            })
        });
    }

    /// Makes the registry want the bearer token `good`, from `realm`.
    pub fn demand_token(&self, realm: &str) {
        let challenge =
            format!("Bearer realm=\"{realm}\",service=\"reg\",scope=\"repository:org/app:pull\"");
        self.on(move |request| {
            (request.path().starts_with("/v2/") && request.header("authorization") != "Bearer good")
                .then(|| Reply::status(401).header("WWW-Authenticate", &challenge))
        });
    }
}
