//! The framer and the envelope reader against plain models and serde_json.

use gangway_protocol::wire::envelope::{Envelope, Kind, Unreadable};
use gangway_protocol::wire::frame::{Frame, Framer};
use gangway_protocol::wire::outbox::Outbox;
use gangway_protocol::wire::skim::Skim;
use gangway_protocol::wire::{Hazard, Id, JsonError};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn text() -> impl Strategy<Value = String> {
    let pieces = select(
        &["id", "method", "é", "😀", "\"", "\\", "{", "}", ",", ":", "\n", "0123456789abcdefg"][..],
    );
    prop::collection::vec(pieces, 0..4).prop_map(|pieces| pieces.concat())
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1000..1000).prop_map(|n| Value::from(f64::from(n) / 8.0)),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// A request in any key order, with or without white space and escaped keys.
fn request() -> impl Strategy<Value = String> {
    let id = prop_oneof![any::<i32>().prop_map(Value::from), text().prop_map(Value::from)];
    let members = (id, text(), text(), value()).prop_flat_map(|(id, method, name, arguments)| {
        let params = json!({"name": name, "arguments": arguments, "_meta": {"progressToken": id}});
        let members =
            [("jsonrpc", json!("2.0")), ("id", id), ("method", json!(method)), ("params", params)];
        Just(members.to_vec()).prop_shuffle()
    });
    (members, select(&["", " ", "\t "][..]), any::<bool>()).prop_map(|(members, gap, escaped)| {
        let member = |(key, value): &(&str, Value)| match escaped {
            true => format!("\"\\u{:04x}{}\"{gap}:{gap}{value}", key.as_bytes()[0], &key[1..]),
            false => format!("\"{key}\"{gap}:{gap}{value}"),
        };
        let members: Vec<_> = members.iter().map(member).collect();
        format!("{gap}{{{gap}{}{gap}}}{gap}", members.join(&format!("{gap},{gap}")))
    })
}

fn frames(input: &[u8], max_message: usize, chunk: usize) -> Vec<Frame> {
    let (mut framer, mut frames) = (Framer::new(max_message), Vec::new());
    for piece in input.chunks(chunk) {
        framer.buffer().extend_from_slice(piece);
        // Copy each line, so that no frame keeps a part of the framer's buffer alive.
        frames.extend(std::iter::from_fn(|| framer.next_frame()).map(|frame| match frame {
            Frame::Line(line) => Frame::Line(line.to_vec().into()),
            other => other,
        }));
    }
    frames
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_framer_gives_the_same_lines_however_the_stream_is_cut(
        lines in prop::collection::vec((request(), select(&["\n", "\r\n", "\n\n", "\r\n \r\n"][..]), any::<bool>()), 0..6),
        chunk in 1..200_usize,
        limit in 100..250_usize,
    ) {
        let spell = |(line, end, bom): &(String, &str, bool)| format!("{}{line}{end}", if *bom { "\u{feff}" } else { "" });
        let input = lines.iter().map(spell).collect::<String>() + "{\"cut\":";
        let found = frames(input.as_bytes(), limit, chunk);
        prop_assert_eq!(found.len(), lines.len());
        for (frame, (line, ..)) in found.iter().zip(&lines) {
            match frame {
                Frame::Line(bytes) => prop_assert!(line.len() <= limit && *bytes == line.clone() + "\n"),
                Frame::Oversized(skim) => {
                    let parsed: Value = serde_json::from_str(line).unwrap();
                    prop_assert!(line.len() > limit);
                    prop_assert_eq!(&skim.id, &Id::from_json(&parsed["id"].to_string()));
                    prop_assert_eq!(skim.method.as_deref(), parsed["method"].as_str());
                }
            }
        }
    }

    #[test]
    fn the_envelope_holds_what_serde_json_reads(line in request()) {
        let (parsed, envelope): (Value, _) = (serde_json::from_str(&line).unwrap(), Envelope::read(line.as_bytes()).unwrap());
        let id = Id::from_json(&parsed["id"].to_string()).unwrap();
        prop_assert_eq!(&envelope.kind, &Kind::Request(id, parsed["method"].as_str().unwrap().into()));
        let field = |raw: Option<&str>| serde_json::from_str::<Value>(raw.unwrap()).unwrap();
        prop_assert_eq!(&field(envelope.fields.name), &parsed["params"]["name"]);
        prop_assert_eq!(&field(envelope.fields.arguments), &parsed["params"]["arguments"]);
        prop_assert_eq!(&field(envelope.fields.progress_token), &parsed["id"]);

        let changed = envelope.with_ids(&[(envelope.fields.id.unwrap(), &Id::Int(7))]);
        let mut expected = parsed;
        expected["id"] = 7.into();
        prop_assert_eq!(serde_json::from_slice::<Value>(&changed).unwrap(), expected);
    }

    #[test]
    fn the_reader_and_serde_json_agree_on_damaged_lines(
        line in request(),
        edits in prop::collection::vec((any::<Index>(), select(&b"\"\\{}[],:-+.eE01ud8 \x00\x1f\xff"[..]), 0..3), 1..4),
    ) {
        let mut bytes = line.into_bytes();
        for (at, byte, how) in edits {
            let at = at.index(bytes.len());
            match how {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => drop(bytes.remove(at)),
            }
        }
        let is_json = str::from_utf8(&bytes).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
        let read = Envelope::read(&bytes);
        prop_assert_eq!(!matches!(read, Err(Unreadable::Json(_))), is_json);
        if let Ok(envelope) = read {
            prop_assert_eq!(envelope.hazard.is_none(), serde_json::from_slice::<Value>(&bytes).is_ok());
        }
        Skim::of(&bytes);
    }

    #[test]
    fn the_outbox_writes_each_byte_once(lines in prop::collection::vec(request(), 1..8), step in 1..300_usize) {
        let (mut outbox, mut written) = (Outbox::default(), Vec::new());
        lines.iter().for_each(|line| outbox.push(line.clone().into()));
        while !outbox.is_empty() {
            let batch: Vec<u8> = outbox.with_batch(|batch| batch.iter().flat_map(|s| s.to_vec()).take(step).collect());
            outbox.advance(batch.len());
            written.extend(batch);
        }
        prop_assert_eq!((written, outbox.bytes()), (lines.concat().into_bytes(), 0));
    }
}

#[test]
fn hazards_are_exactly_what_serde_json_refuses() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth - 2), "]".repeat(depth - 2));
    let cases = [
        (r#""\ud83d\ude00""#.to_owned(), None),
        (r#""\ud83d""#.to_owned(), Some(Hazard::LoneSurrogate)),
        (r#""\ude00\ud83d""#.to_owned(), Some(Hazard::LoneSurrogate)),
        ("1e308".to_owned(), None),
        ("1e309".to_owned(), Some(Hazard::HugeNumber)),
        ("9".repeat(400), Some(Hazard::HugeNumber)),
        (nested(127), None),
        (nested(128), Some(Hazard::Deep)),
    ];
    for (value, hazard) in cases {
        let line = format!(r#"{{"jsonrpc":"2.0","method":"m","params":{{"x":{value}}}}}"#);
        assert_eq!(Envelope::read(line.as_bytes()).unwrap().hazard, hazard, "{value}");
        assert_eq!(serde_json::from_str::<Value>(&line).is_ok(), hazard.is_none(), "{value}");
    }
    assert_eq!(Envelope::read(nested(100_000).as_bytes()).unwrap_err(), JsonError::TooDeep.into());
}

#[test]
fn an_endless_line_is_reported_once_and_never_held() {
    let mut framer = Framer::new(1024);
    framer.buffer().extend_from_slice(br#"{"id":5,"method":"ping","params":{"x":""#);
    let mut found = Vec::new();
    for _ in 0..2000 {
        framer.buffer().extend_from_slice(&[b'x'; 4096]);
        found.extend(std::iter::from_fn(|| framer.next_frame()));
        assert!(framer.buffer().capacity() < 64 * 1024);
    }
    assert!(matches!(&found[..], [Frame::Oversized(skim)] if skim.id == Some(Id::Int(5))));
    assert_eq!(framer.finish(), None);
}

#[test]
fn a_long_line_keeps_its_bytes_and_its_neighbours_whatever_memory_holds_it() {
    const MIB: usize = 1 << 20;
    let short = r#"{"id":1}"#;
    for length in [MIB / 8 - 1, MIB / 8, MIB / 4, MIB, 2 * MIB - 1, 2 * MIB, 5 * MIB] {
        let text = "0123456789ABC".repeat(length / 13);
        let long = format!(r#"{{"x":"{}","id":7}}"#, &text[..length - 15]);
        let input = format!("{short}\n{long}\n\u{feff}{long}\r\n{short}\n{long}");
        let line = |text: &str| Frame::Line(format!("{text}\n").into());
        for chunk in [4099, MIB / 16, 3 * MIB] {
            let found = frames(input.as_bytes(), length, chunk);
            assert!(found == [short, &long, &long, short].map(line), "{length} by {chunk}");

            let lost = || Frame::Oversized(Skim::of(long.as_bytes()));
            for limit in [length - 1, length - 5000] {
                let found = frames(format!("{input}\n").as_bytes(), limit, chunk);
                assert!(found == [line(short), lost(), lost(), line(short), lost()], "{limit}");
            }
        }
    }
}
