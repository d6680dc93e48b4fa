//! What lines cost in memory. The one test has its process to itself.

#![cfg(target_os = "linux")]

use gangway_protocol::frame::Framer;

fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    size.trim().trim_end_matches(" kB").parse().unwrap()
}

#[test]
fn long_lines_that_are_kept_do_not_take_a_huge_page_each() {
    let line = [&[b'x'; 200 * 1024][..], b"\n"].concat();
    let (mut framer, mut kept) = (Framer::new(line.len()), Vec::new());
    let before = resident_kib();
    for piece in std::iter::repeat_n(&line, 100).flat_map(|line| line.chunks(16 * 1024)) {
        framer.buffer().extend_from_slice(piece);
        kept.extend(std::iter::from_fn(|| framer.next_frame()));
    }
    let growth = resident_kib() - before;
    assert_eq!(kept.len(), 100);
    assert!(growth < 2 * 100 * 200, "{growth} KiB");
}
