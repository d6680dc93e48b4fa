//! What lines cost in memory, in a process that keeps a spare block.

#![cfg(target_os = "linux")]

use std::sync::{Mutex, MutexGuard};

use bytes::Bytes;
use gangway_protocol::locked;
use gangway_protocol::wire::frame::{Frame, Framer};
use gangway_protocol::wire::keep_spare_block;
use gangway_tests::usage;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Gives a test the process to itself, with a spare block of the smallest size.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = locked(&TURN);
    keep_spare_block();
    read(&mut Framer::new(MIB), b'-', MIB);
    turn
}

fn resident() -> usize {
    usage::resident(std::process::id()) as usize * KIB
}

/// Passes a line of `length` times `filler` through the framer, in pieces.
fn read(framer: &mut Framer, filler: u8, length: usize) -> Bytes {
    let piece = [filler; 8 * KIB];
    for _ in 0..length / piece.len() {
        framer.buffer().extend_from_slice(&piece);
        assert_eq!(framer.next_frame(), None);
    }
    let Some(Frame::Line(line)) = framer.finish() else { panic!("no line") };
    assert_eq!(line.len(), length + 1);
    assert!(line[..length].chunks(piece.len()).all(|chunk| chunk == piece));
    line
}

#[test]
fn long_lines_that_are_kept_do_not_take_a_huge_page_each() {
    let _alone = alone();
    let (mut framer, before) = (Framer::new(MIB), resident());
    let _kept: Vec<_> = (0..100).map(|_| read(&mut framer, b'x', 200 * KIB)).collect();
    let growth = resident().saturating_sub(before);
    assert!(growth < 2 * 100 * 200 * KIB, "{growth} bytes");
}

#[test]
fn a_line_takes_the_last_ones_memory_and_gives_back_what_it_does_not_need() {
    let _alone = alone();
    let mut framer = Framer::new(64 * MIB);
    read(&mut framer, b'a', 12 * MIB);
    let with_spare = resident();
    let line = read(&mut framer, b'b', 12 * MIB);
    assert!(resident() < with_spare + 4 * MIB);
    drop(line);
    let _short = read(&mut framer, b'c', 200 * KIB);
    assert!(resident() + 8 * MIB < with_spare);
}

#[test]
fn the_memory_of_a_very_long_line_is_not_kept() {
    let _alone = alone();
    let before = resident();
    read(&mut Framer::new(64 * MIB), b'x', 16 * MIB);
    assert!(resident() < before + 4 * MIB);
}
