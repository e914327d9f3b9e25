//! Unpacking archives that are built here, entry by entry.

use super::*;
use crate::base::file::Mode;
use crate::base::limits::Limits;

/// Entries as (name, type flag, mode, body or link target). Names are written as they are.
fn tgz(entries: &[(&str, u8, u32, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, kind, mode, body) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(tar::EntryType::new(*kind));
        header.set_mode(*mode);
        let is_link = matches!(kind, b'1' | b'2');
        if is_link {
            header.set_link_name_literal(body).unwrap();
        }
        let body = if is_link { "" } else { body };
        header.set_size(body.len() as u64);
        header.set_cksum();
        builder.append(&header, body.as_bytes()).unwrap();
    }
    gzip(&builder.into_inner().unwrap())
}

const CHART: (&str, u8, u32, &str) = ("c/Chart.yaml", b'0', 0o644, "name: c\n");

#[test]
fn a_chart_loses_modes_marks_and_links() {
    let bytes = tgz(&[
        CHART,
        ("other/y/../run.sh", b'0', 0o755, "\u{feff}x"),
        ("c\\t\\link", b'2', 0o777, "../run.sh"),
    ]);
    let UnpackedChart { files, emptied, .. } = unpack_chart(&bytes, &Limits::default()).unwrap();
    assert_eq!(
        files,
        tree::files_of(&[("Chart.yaml", "name: c\n"), ("run.sh", "x"), ("t/link", "")])
    );
    assert_eq!(emptied, [TreePath::fixed("t/link")]);
}

#[test]
fn ways_out_are_refused() {
    for name in [
        "c/../a",
        "c//a",
        "README",
        "c/d:/a",
        "c/..data",
        "c/Chart.yaml/x",
    ] {
        assert!(
            unpack_chart(&tgz(&[CHART, (name, b'0', 0o644, "")]), &Limits::default()).is_err(),
            "{name}"
        );
    }
    for name in ["c/../../a", "/etc/a", "c/link/x"] {
        let bytes = tgz(&[
            CHART,
            ("c/link", b'2', 0o777, ".."),
            (name, b'0', 0o644, ""),
        ]);
        assert!(unpack(&bytes, None, &Limits::default()).is_err(), "{name}");
    }
}

#[test]
fn the_gzip_checksum_is_verified_and_trailing_bytes_are_not_read() {
    let good = tgz(&[CHART]);
    let limits = Limits::default();
    let mut bad = good.clone();
    bad[good.len() - 6] ^= 1;
    assert!(
        unpack_chart(&bad, &limits)
            .unwrap_err()
            .to_string()
            .contains("corrupt")
    );
    assert!(unpack_chart(&good[..good.len() - 8], &limits).is_err());
    assert!(unpack_chart(&[&good[..], b"\0\0junk"].concat(), &limits).is_ok());
}

#[test]
fn a_source_archive_keeps_modes_and_links() {
    let bytes = tgz(&[
        ("./top/LICENSE", b'0', 0o644, "terms"),
        ("./top/c/run.sh", b'0', 0o755, "\u{feff}x"),
        ("./top/c/link", b'2', 0o777, "run.sh"),
        ("./top/c/LICENSE", b'1', 0o644, "./top/LICENSE"),
    ]);
    let files = unpack(&bytes, Some(&TreePath::fixed("c")), &Limits::default()).unwrap();
    let seen: Vec<_> = files
        .iter()
        .map(|(path, entry)| (path.as_str(), entry.mode, entry.bytes()))
        .collect();
    assert_eq!(
        seen,
        [
            ("LICENSE", Mode::File, &b"terms"[..]),
            ("link", Mode::Symlink, b"run.sh"),
            ("run.sh", Mode::Executable, b"\xef\xbb\xbfx")
        ]
    );
}

#[test]
fn without_a_single_top_folder_nothing_is_dropped() {
    let bytes = tgz(&[("a/x", b'0', 0o644, "1"), ("b/a/x", b'0', 0o644, "2")]);
    assert_eq!(
        unpack(&bytes, Some(&TreePath::fixed("a")), &Limits::default()).unwrap(),
        tree::files_of(&[("x", "1")])
    );
}

#[test]
fn each_limit_is_named() {
    let bytes = tgz(&[CHART, ("c/a/b/c/d", b'0', 0o644, "0123456789")]);
    for limit in ["entries=1", "depth=3", "unpacked=12"] {
        let error = unpack_chart(&bytes, &Limits::parse(limit).unwrap()).unwrap_err();
        assert!(
            error.to_string().contains(limit.split('=').next().unwrap()),
            "{error}"
        );
    }
    let error = unpack(
        &bytes,
        Some(&TreePath::fixed("z")),
        &Limits::parse("skipped=5").unwrap(),
    )
    .unwrap_err();
    assert!(error.to_string().contains("`skipped`"));
}

#[test]
fn a_huge_long_name_is_refused_before_it_is_held() {
    let name = "x".repeat(5 << 20);
    let error = unpack(
        &tgz(&[("././@LongLink", b'L', 0o644, &name), CHART]),
        None,
        &Limits::default(),
    )
    .unwrap_err();
    assert!(error.to_string().contains("outside any file"), "{error}");
}
