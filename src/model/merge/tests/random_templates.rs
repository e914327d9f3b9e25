//! Merges random edits of generated templates. What finishes has to balance, define each name once,
//! and keep each new line under the key that it was written for.

use std::collections::BTreeSet;

use super::*;

const CASES: u64 = 4000;
const END: &str = "{{- end }}";

/// Some defines, and then keys with lines that name the key they belong under.
fn random_template(random: &mut Rng) -> Vec<String> {
    let mut lines = Vec::new();
    for number in 0..random.usize(..3) {
        lines.extend(define(&format!("base{number}")));
    }
    for parent in 0..random.usize(1..4) {
        lines.push(format!("p{parent}:"));
        for child in 0..random.usize(1..4) {
            lines.push(format!("  p{parent}_c{child}: {{{{ .v }}}}"));
        }
    }
    lines
}

fn define(name: &str) -> [String; 3] {
    let start = format!("{{{{- define \"{name}\" }}}}");
    [start, format!("{name} text"), END.into()]
}

fn depth_change(line: &str) -> i32 {
    let opens = line.starts_with("{{- if") || line.starts_with("{{- define");
    i32::from(opens) - i32::from(line == END)
}

fn parent_above(lines: &[String]) -> Option<&str> {
    lines.iter().rev().find_map(|line| line.strip_suffix(':'))
}

/// Makes one edit, which leaves the template well formed.
fn edit(lines: &mut Vec<String>, random: &mut Rng, author: &str) {
    let first_key = lines.iter().position(|line| line == "p0:").unwrap();
    let at = random.usize(first_key + 1..=lines.len());
    let word = format!("{author}{}", random.u16(..));
    match random.u8(..5) {
        0 => {
            let name = format!("new{}", random.u8(..3));
            if !lines.contains(&define(&name)[0]) {
                let place = if random.bool() { 0 } else { first_key };
                lines.splice(place..place, define(&name));
            }
        }
        1 => {
            let end = random.usize(at..=lines.len());
            if lines[at..end].iter().all(|line| depth_change(line) == 0) {
                lines.insert(end, END.into());
                lines.insert(at, format!("{{{{- if .{word} }}}}"));
            }
        }
        2 => {
            let parent = parent_above(&lines[..at]).unwrap().to_owned();
            lines.insert(at, format!("  {parent}_{word}: 1"));
        }
        3 if lines.get(at).is_none_or(|next| next.ends_with(':')) => {
            lines[at - 1] = lines[at - 1].replace(".v", ".changed");
            lines.splice(at..at, [format!("{word}:"), format!("  {word}_c: 1")]);
        }
        _ => lines[at - 1] = lines[at - 1].replace(".v", &format!(".{word}")),
    }
}

fn fault(text: &str) -> Option<&'static str> {
    let lines: Vec<String> = text.lines().map(String::from).collect();
    let mut depth = 0;
    let mut defines = BTreeSet::new();
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with("{{- define") && (depth > 0 || !defines.insert(line)) {
            return Some("a define is nested or repeated");
        }
        depth += depth_change(line);
        if depth < 0 {
            return Some("an end closes nothing");
        }
        if let Some((parent, _)) = line.trim_start().split_once('_')
            && parent_above(&lines[..index]) != Some(parent)
        {
            return Some("a line is under another key");
        }
    }
    (depth > 0).then_some("a block is open")
}

#[test]
fn what_finishes_is_well_formed() {
    let mut finished = 0;
    let mut caught = 0;
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let base = random_template(&mut random);
        let [ours, theirs] = ["ours", "theirs"].map(|author| {
            let mut lines = base.clone();
            for _ in 0..random.usize(1..4) {
                edit(&mut lines, &mut random, author);
            }
            lines
        });
        let texts = [base, ours, theirs].map(|lines| lines.join("\n") + "\n");
        assert_eq!(texts.iter().find_map(|text| fault(text)), None, "{seed}");
        let merged = merge_named("templates/a.yaml", &texts[0], &texts[1], &texts[2]);
        let result = text(&merged);
        if merged.conflicts.is_empty() {
            finished += 1;
            let story = format!("seed {seed}:\n{}---\n{result}", texts.join("---\n"));
            assert_eq!(fault(result), None, "{story}");
        } else if !result.contains("<<<<<<<") && fault(result).is_some() {
            caught += 1;
        }
    }
    assert!(finished >= CASES / 2, "{finished}");
    assert!(caught >= 50, "{caught}");
}
