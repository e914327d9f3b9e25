//! Holds the choice of a version from a repository's index to Helm 3 and Helm 4.
//!
//! Registries are not covered. There chartpatch differs on purpose: if no strict SemVer tag is in
//! range, it tries the tags with a `v`, which Helm never does.

use std::collections::BTreeSet;
use std::thread;

use fastrand::Rng;
use serde_json::json;

use crate::support::programs::helms;
use crate::support::*;

/// The versions in the index, in no order. Helm cannot read the last four, and passes over them.
const INDEX: &str = "\
    1.2.2 0.0.2 2.1.0 1.0.0-beta 0.3 1.3.0-rc.10 0.0.0 v1.1.3 1.0.0-10 3.0.0-rc.1 0.1.4 1.10.1 \
    1.2 0.0.3-rc.1 2.03.1 1.0.0 0.2.0-alpha 1.1.0+build.7 1.0.0-2 0.1.0 2.0.0-rc.1 1.3.0-rc.2 \
    edge 4.0.0.1 V5.0.0 6.0.0-rc.01";

/// The outcome of a request that is malformed, or that no version satisfies.
const REFUSED: &str = "refused";

/// Requests, each with the version that it must get.
const TRICKY: &[(&str, &str)] = &[
    // With no request, the highest release wins. Numbers compare as numbers.
    ("", "2.03.1"),
    ("1.x", "1.10.1"),
    // An entry that is spelled like the request wins. Otherwise two numbers are a range.
    ("1.2", "1.2"),
    ("=1.2", "1.2.2"),
    ("01.02", "1.2.2"),
    // Neither a `v`, a build part nor a missing number makes another version.
    ("1.1.3", "v1.1.3"),
    ("v0.1.4", "0.1.4"),
    ("1.1.0+other", "1.1.0+build.7"),
    ("0.3.0", "0.3"),
    // What follows a wildcard is ignored.
    ("1.X.2", "1.10.1"),
    // `^` stops at the first number that is not 0, and `~` at the minor.
    ("^0", "0.3"),
    ("^0.0", "0.0.2"),
    ("^0.1.1", "0.1.4"),
    ("^0.0.1", REFUSED),
    ("~1", "1.10.1"),
    ("~>1.1.1", "v1.1.3"),
    // A short bound stands for all the versions that start with it, but not after `<`.
    ("<=1.2", "1.2.2"),
    ("<1.2.x", "v1.1.3"),
    (">1.2 <1.10", REFUSED),
    (">2", REFUSED),
    ("!=2", "1.10.1"),
    ("!=2.3", "2.1.0"),
    ("0.1 - 1.2", "1.2.2"),
    // Helm's oddities.
    ("~0.0.0", "2.03.1"),
    ("^*", "0.0.0"),
    ("<=*", "0.0.2"),
    ("!=*", "2.03.1"),
    ("!=1.3.x-rc.10 <1.10", "1.3.0-rc.2"),
    // One pre-release in a group lets all pre-releases match, in that group alone.
    ("3", REFUSED),
    (">0.0.0-0", "3.0.0-rc.1"),
    (">=1.0.0-0 <2.0.0", "2.0.0-rc.1"),
    ("0.2.0-alpha || >=3", "0.2.0-alpha"),
    // In a pre-release, numbers compare as numbers, and come before text.
    ("~1.3.0-rc.1", "1.3.0-rc.10"),
    ("<1.0.0-a", "1.0.0-10"),
    // Other spellings.
    ("=> 0.1 , =< 1.0", "1.0.0"),
    (">1.0.0\t<2", "1.10.1"),
    ("9||0.1", "0.1.4"),
    ("1 - 2,!=2.3.1", "2.1.0"),
    // Helm rewrites `A - B` as text, which can damage what stands before it.
    ("0||1.0 - 1.1", "2.03.1"),
    ("~0||1.0 - 1.1", REFUSED),
    ("0.1.4||1.0 - 1.1", REFUSED),
    ("<2 1.0 - 1.1", REFUSED),
    ("0 || 1.0 - 1.1", "v1.1.3"),
    ("<2, 1.0 - 1.1", "v1.1.3"),
    ("0 - 2 1.0 - 1.1", "v1.1.3"),
    ("0 - 2<1.2", "v1.1.3"),
    // Malformed requests, even if an entry is spelled just so.
    ("edge", REFUSED),
    ("V5.0.0", REFUSED),
    ("4.0.0.1", REFUSED),
    (">=1.0.0-02", REFUSED),
    ("==1.2.2", REFUSED),
    (">1<3", REFUSED),
    (">1,,<3", REFUSED),
    ("1.2 ||", REFUSED),
    ("1 -2", REFUSED),
    (">=1 - 2", REFUSED),
    ("1.1.0+", REFUSED),
    ("<99999999999999999999", REFUSED),
];

/// A repository with `INDEX`. Each chart's description is the index's spelling of its version.
fn repository() -> Server {
    let server = Server::start();
    let mut index = String::from("apiVersion: v1\nentries:\n  app:\n");
    for (number, version) in INDEX.split_whitespace().enumerate() {
        let metadata =
            format!("apiVersion: v2\nname: app\nversion: 1.0.0\ndescription: is {version}\n");
        let chart = Files::new().with("Chart.yaml", metadata);
        server.put(&format!("/{number}.tgz"), tgz("app/", &chart));
        index += &format!("  - {{name: app, version: \"{version}\", urls: [{number}.tgz]}}\n");
    }
    server.put("/index.yaml", index);
    server
}

/// The outcome of each request with one Helm.
fn helm_picks(helm: &str, server: &Server, requests: &[String]) -> Vec<String> {
    let sandbox = Sandbox::bare();
    let mut picks = Vec::new();
    for request in requests {
        let mut command = sandbox.command(helm);
        command.args(["show", "chart", "app", "--repo", &server.url]);
        command.arg(format!("--version={request}"));
        let run = Run::from(command.output().unwrap());
        if run.code == 0 {
            let mut lines = run.out.lines();
            let version = lines.find_map(|line| line.strip_prefix("description: is "));
            picks.push(version.unwrap().to_owned());
        } else {
            // Any other failure would say nothing about the request.
            run.says("not found in");
            picks.push(REFUSED.to_owned());
        }
    }
    picks
}

/// The outcome of each request with chartpatch, from one run over a package for each.
fn our_picks(server: &Server, requests: &[String]) -> Vec<String> {
    let sandbox = Sandbox::bare();
    for (number, request) in requests.iter().enumerate() {
        let manifest = json!({"charts": [{"name": "app", "repo": server.url, "version": request}]});
        sandbox.write(
            &format!("{number:04}/chartpatch.yaml"),
            manifest.to_string(),
        );
    }
    let report = sandbox.json("update").json();
    let mut picks = Vec::new();
    for package in report["packages"].as_array().unwrap() {
        if let Some(version) = package["charts"][0]["version"].as_str() {
            picks.push(version.to_owned());
        } else {
            let code = package["findings"][0]["code"].as_str().unwrap();
            assert!(matches!(code, "invalid" | "unavailable"), "{package}");
            picks.push(REFUSED.to_owned());
        }
    }
    assert_eq!(picks.len(), requests.len());
    picks
}

/// What each program makes of the same requests, in their order.
struct Picks {
    helm3: Vec<String>,
    helm4: Vec<String>,
    ours: Vec<String>,
}

impl Picks {
    fn of(requests: &[String]) -> Picks {
        let server = repository();
        let [helm3, helm4] = helms();
        thread::scope(|scope| {
            let helm3 = scope.spawn(|| helm_picks(&helm3, &server, requests));
            let helm4 = scope.spawn(|| helm_picks(&helm4, &server, requests));
            Picks {
                ours: our_picks(&server, requests),
                helm3: helm3.join().unwrap(),
                helm4: helm4.join().unwrap(),
            }
        })
    }

    #[track_caller]
    fn assert_agreement(&self, requests: &[String]) {
        for (index, request) in requests.iter().enumerate() {
            let ours = &self.ours[index];
            assert_eq!(ours, &self.helm3[index], "Helm 3 differs on {request:?}");
            assert_eq!(ours, &self.helm4[index], "Helm 4 differs on {request:?}");
        }
    }
}

#[test]
fn tricky_requests_get_what_helm_picks() {
    let requests: Vec<String> = TRICKY
        .iter()
        .map(|(request, _)| request.to_string())
        .collect();
    let picks = Picks::of(&requests);
    picks.assert_agreement(&requests);
    for ((request, expected), picked) in TRICKY.iter().zip(&picks.ours) {
        assert_eq!(picked, expected, "{request:?}");
    }
}

fn one_of(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

/// A version near those in the index, which may be short or have a wildcard.
fn random_bound(random: &mut Rng) -> String {
    let mut bound = one_of(random, &["0", "0", "1", "1", "1", "v1", "2", "3"]).to_owned();
    for _ in 0..random.usize(..=2) {
        bound += one_of(random, &[".0", ".0", ".1", ".1", ".2", ".3", ".x", ".*"]);
    }
    if random.u8(..4) == 0 {
        bound += one_of(random, &["-0", "-5", "-beta", "-rc.2", "+build"]);
    }
    bound
}

fn random_term(random: &mut Rng) -> String {
    const OPERATORS: [&str; 12] = [
        "", "=", "!=", ">", ">=", "<", "< ", "<=", "~", "~>", "^", "^ ",
    ];
    let operator = one_of(random, &OPERATORS);
    format!("{operator}{}", random_bound(random))
}

fn random_term_or_hyphen_range(random: &mut Rng) -> String {
    if random.u8(..6) == 0 {
        return format!("{} - {}", random_bound(random), random_bound(random));
    }
    random_term(random)
}

fn random_group(random: &mut Rng) -> String {
    let mut group = random_term_or_hyphen_range(random);
    if random.bool() {
        group += one_of(random, &[" ", ",", ", "]);
        group += &random_term_or_hyphen_range(random);
    }
    group
}

fn random_request(random: &mut Rng) -> String {
    let mut request = random_group(random);
    if random.u8(..3) == 0 {
        request += one_of(random, &[" || ", "||"]);
        request += &random_group(random);
    }
    request
}

#[test]
fn random_requests_get_what_helm_picks() {
    const CASES: usize = 60;
    let mut random = Rng::with_seed(1);
    let requests: Vec<String> = (0..CASES).map(|_| random_request(&mut random)).collect();
    let picks = Picks::of(&requests);
    picks.assert_agreement(&requests);

    // Agreement would prove little if most requests had the same outcome.
    let refused = picks.ours.iter().filter(|pick| *pick == REFUSED).count();
    let outcomes: BTreeSet<&String> = picks.ours.iter().collect();
    println!("{refused} refused, {} outcomes", outcomes.len());
    assert!((5..CASES / 2).contains(&refused), "{refused} refused");
    assert!(outcomes.len() >= 10, "{outcomes:?}");
}

/// Helm 4.2 refuses a range of more than 32 groups or 512 bytes. Helm 3.19 has no such limits, and
/// neither has chartpatch. A later Helm 3 may take them over, so it is allowed either answer.
#[test]
fn unlike_helm_4_we_take_a_very_long_range() {
    let many_groups = "9 || ".repeat(32) + "1";
    let many_bytes = ">=1.0.0 ".repeat(64) + "<2";
    let picks = Picks::of(&[many_groups, many_bytes]);
    assert_eq!(picks.ours, ["1.10.1"; 2]);
    assert_eq!(picks.helm4, [REFUSED; 2]);
    assert!(picks.helm3 == picks.ours || picks.helm3 == picks.helm4);
}
