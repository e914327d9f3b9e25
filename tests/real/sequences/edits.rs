//! What a person does in an editor. No edit takes away a token.

use super::conflicts::is_marker;
use super::releases::{DEST, LATE_FILE};
use super::tokens::{has_token, new_token, tokens_in};
use super::world::{World, join};

struct VendoredFile {
    /// From where the user stands.
    path: String,
    text: String,
}

pub(super) fn edit_by_hand(world: &mut World, package: &str) {
    let files = editable_files(world, package);
    let Some(file) = world.pick(files) else {
        return add_file(world, package);
    };
    match world.random.u8(..10) {
        0..2 => append_line(world, &file),
        2..4 => insert_line(world, &file),
        4..8 => change_upstream_line(world, &file),
        _ => add_file(world, package),
    }
}

pub(super) fn delete_untouched_file(world: &mut World, package: &str) {
    let mut files = editable_files(world, package);
    files.retain(|file| !has_token(&file.text));
    if let Some(file) = world.pick(files) {
        world.shell(&format!("rm {}", file.path)).ok();
    }
}

/// Adds a token to a line that a patch adds. Later patches that have the line as context get it
/// too, or they would no longer apply.
pub(super) fn edit_patch_file(world: &mut World, package: &str) {
    let folder = join(package, "patches");
    let mut added_tokens = Vec::new();
    for text in world.texts(&folder).values() {
        let added_lines = text.lines().filter(|line| line.starts_with('+'));
        added_tokens.extend(added_lines.flat_map(tokens_in));
    }
    let Some(old) = world.pick(added_tokens) else {
        return;
    };
    let new = new_token(world);
    let line = format!("sed -i 's/{old}/& {new}/' {folder}/*.diff");
    world.shell(&line).ok();
}

/// Chart.yaml is left out, as a chart with a broken one is refused for that alone.
fn editable_files(world: &World, package: &str) -> Vec<VendoredFile> {
    let dest = join(package, DEST);
    let mut files = Vec::new();
    for (name, text) in world.texts(&dest) {
        if name != "Chart.yaml" && !text.is_empty() {
            let path = format!("{dest}/{name}");
            files.push(VendoredFile { path, text });
        }
    }
    files
}

fn new_line(world: &mut World) -> String {
    format!("{}: true", new_token(world))
}

fn append_line(world: &mut World, file: &VendoredFile) {
    let line = format!("echo '{}' >> {}", new_line(world), file.path);
    world.shell(&line).ok();
}

fn insert_line(world: &mut World, file: &VendoredFile) {
    let number = world.random.usize(1..=file.text.lines().count());
    let line = format!("sed -i '{number}i {}' {}", new_line(world), file.path);
    world.shell(&line).ok();
}

fn change_upstream_line(world: &mut World, file: &VendoredFile) {
    let lines = (1..).zip(file.text.lines());
    let upstream_lines = lines.filter(|(_, line)| !has_token(line) && !is_marker(line));
    let Some((number, _)) = world.pick(upstream_lines) else {
        return append_line(world, file);
    };
    let token = new_token(world);
    let line = format!("sed -i '{number}s/: .*/: {token}/' {}", file.path);
    world.shell(&line).ok();
}

fn add_file(world: &mut World, package: &str) {
    let dest = join(package, DEST);
    let mut path = format!("{dest}/{LATE_FILE}");
    if world.sandbox.exists(&path) || !world.one_in(3) {
        path = format!("{dest}/templates/own{}.yaml", world.unique_number());
    }
    if !world.sandbox.exists(&format!("{dest}/templates")) {
        world.shell(&format!("mkdir -p {dest}/templates")).ok();
    }
    let line = format!("echo '{}' > {path}", new_line(world));
    world.shell(&line).ok();
}
