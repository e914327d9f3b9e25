//! The SARIF report, against the standard's schema and what GitHub asks for besides.

use crate::support::*;

#[test]
fn a_report_with_drift_and_an_error_is_valid_and_can_be_uploaded() {
    let world = World::vendored();
    world.edit(VALUES, "info", "debug");
    world.write("broken/chartpatch.yaml", "charts: [{name: a, '{0}': b}]\n");
    let run = world.run("check --format sarif").exits(2);
    world.write("../report.json", &run.out);
    world.write("../wrong.json", run.out.replace("\"error\"", "\"grave\""));
    let schema = std::env::var("SARIF_SCHEMA").expect("set SARIF_SCHEMA, as .ci/run does");
    let validate = |file| world.sh(&format!("/usr/bin/jsonschema -i {file} '{schema}'"));
    validate("../report.json").ok();
    validate("../wrong.json").exits(1).says("grave");

    let report = &run.json()["runs"][0];
    assert_eq!(report["invocations"][0]["executionSuccessful"], true);
    for rule in report["tool"]["driver"]["rules"].as_array().unwrap() {
        for key in ["shortDescription", "fullDescription", "help"] {
            let text = rule[key]["text"].as_str().unwrap();
            assert!((1..=1024).contains(&text.len()), "{rule}");
        }
    }
    let message = report["results"][1]["message"]["text"].as_str().unwrap();
    assert!(message.contains("`{{0}}`"), "{message}");
}
