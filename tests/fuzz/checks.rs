//! What has to hold of the protocol crate for any input. The tests run it on the seeds.

use std::collections::HashMap;

use gangway_protocol::lenient::Repair;
use gangway_protocol::link::goodbye::Goodbye;
use gangway_protocol::link::handshake::{Hello, Nonce, Role, read_welcome};
use gangway_protocol::link::workspace::WorkspaceClaim;
use gangway_protocol::link::{Token, state};
use gangway_protocol::mcp::{Fingerprint, List, Pager, ToolPatterns};
use gangway_protocol::wire::envelope::{Envelope, Kind, Unreadable};
use gangway_protocol::wire::frame::{Frame, Framer};
use gangway_protocol::wire::skim::Skim;
use gangway_protocol::wire::{Hazard, Id, JsonError, text};
use serde_json::Value;
use serde_json::value::RawValue;

pub fn all(input: &[u8]) {
    framer(input);
    envelope(input);
    handshake(input);
    altered_handshake(input);
    repair(input);
    patterns(input);
    if let Ok(json) = serde_json::from_slice::<&RawValue>(input) {
        parts(json.get());
    }
}

/// Checks that repeated repairs of a frame come to an end, and that each gives whole lines.
fn repair(input: &[u8]) {
    let mut framer = Framer::new(4096);
    framer.buffer().extend_from_slice(input);
    let mut frames: Vec<_> = framer.finish().into_iter().collect();
    while let Some(frame) = frames.pop() {
        if let Frame::Line(line) = &frame {
            assert_eq!(line.iter().position(|byte| *byte == b'\n'), Some(line.len() - 1));
            if Envelope::read(line).is_ok() {
                continue;
            }
        }
        frames.extend(Repair::of(&frame, 4096).into_iter().flat_map(|repair| repair.frames));
    }
}

/// Takes the first line as a name and a pattern, and compares allow-lists with a plain matcher.
fn patterns(input: &[u8]) {
    fn matches(pattern: &str, name: &str) -> bool {
        let name: Vec<_> = name.chars().collect();
        // Whether the pattern so far matches the start of the name, for each length of that start.
        let mut fits: Vec<_> = (0..=name.len()).map(|length| length == 0).collect();
        for sign in pattern.chars() {
            let step = |length: usize| match sign {
                '*' => fits[..=length].contains(&true),
                _ => length > 0 && fits[length - 1] && (sign == '?' || sign == name[length - 1]),
            };
            fits = (0..=name.len()).map(step).collect();
        }
        fits[name.len()]
    }
    let line = String::from_utf8_lossy(&input[..input.len().min(40)]);
    let Some((name, pattern)) = line.lines().next().and_then(|it| it.split_once(' ')) else {
        return;
    };
    let allows = ToolPatterns::new([pattern]).allows(name);
    match pattern.strip_prefix('!') {
        None => assert_eq!(allows, matches(pattern, name)),
        Some(rest) if line.is_ascii() => {
            assert_eq!(allows, !matches(&rest.to_lowercase(), &name.to_lowercase()));
        }
        Some(rest) => assert!(!allows || !matches(rest, name)),
    }
}

/// Checks that the readers of a message's parts find the same as serde_json.
fn parts(json: &str) {
    let value = text::to_value(json);
    Fingerprint::of_call("tool", Some(json)).with_state(json);
    drop(Pager::new(List::Tools, 4096).read(json));
    drop((Goodbye::from_params(Some(json)), WorkspaceClaim::from_params(Some(json))));
    drop((state::read_busy(Some(json)), state::read_approval(Some(json))));
    let whole = text::with_whole_characters(json);
    assert!(whole.len() == json.len() && text::hazard(&whole) != Some(Hazard::LoneSurrogate));
    let Ok(parsed) = serde_json::from_str::<Value>(json) else { return };
    assert_eq!(whole, json);
    let [plain, spread, wrapped] =
        [parsed.to_string(), format!("{parsed:#}"), format!("[{parsed}]")]
            .map(|arguments| Fingerprint::of_call("tool", Some(&arguments)));
    assert!(plain == spread && plain != wrapped);
    if json.matches(['[', '{']).count() < 100 {
        assert_eq!(value, parsed);
    }
    assert_eq!(text::items(json).map(|items| items.len()), parsed.as_array().map(Vec::len));
    if let Value::Object(mut members) = parsed {
        members.insert("id".into(), 7.into());
        let changed = serde_json::from_str::<Value>(&text::with_member(json, "id", "7"));
        assert_eq!(changed.unwrap(), Value::Object(members));
    }
}

/// Checks that the sizes of a stream's chunks change neither its lines nor how many are too large.
fn framer(input: &[u8]) {
    let lines = |chunk: usize| {
        let (mut framer, mut frames) = (Framer::new(48), Vec::new());
        for piece in input.chunks(chunk) {
            framer.buffer().extend_from_slice(piece);
            frames.extend(std::iter::from_fn(|| framer.next_frame()));
        }
        frames.extend(framer.finish());
        let line = |frame| if let Frame::Line(line) = frame { Some(line) } else { None };
        frames.into_iter().map(line).collect::<Vec<_>>()
    };
    let whole = lines(usize::MAX);
    assert!(whole.iter().flatten().all(|line| line.len() <= 49 && line.ends_with(b"\n")));
    assert_eq!(whole, lines(1 + input.len() % 7));
}

/// Checks that the envelope reader accepts the same JSON as serde_json, and finds the same id and
/// method.
fn envelope(input: &[u8]) {
    let (read, skim) = (Envelope::read(input), Skim::of(input));
    let is_json =
        str::from_utf8(input).is_ok_and(|text| serde_json::from_str::<&RawValue>(text).is_ok());
    match &read {
        Err(Unreadable::Json(JsonError::TooDeep)) => {}
        Err(Unreadable::Json(_)) => assert!(!is_json),
        _ => assert!(is_json),
    }
    let Ok(envelope) = read else { return };
    let parsed = serde_json::from_slice::<Value>(input);
    assert!(envelope.hazard.is_none() || parsed.is_err());
    if let (Kind::Request(id, method), Ok(parsed)) = (&envelope.kind, parsed) {
        assert_eq!((parsed["method"].as_str(), skim.id.as_ref()), (Some(&**method), Some(id)));
        if let Some(text) = parsed["id"].as_str() {
            assert_eq!(*id, Id::from(text.to_owned()));
        }
    }
}

/// Checks that no input passes for a proof without the token.
fn handshake(input: &[u8]) {
    let nonce = || Nonce::try_from("ab".repeat(32)).unwrap();
    let token = Token::from("unknown to the fuzzer".to_owned());
    let ours = Hello::new(&token, Role::External, nonce());
    assert!(ours.answer(&token, 1, input).is_err());
    if let (_, Ok(check)) = Hello::read(input).unwrap_or(ours).challenge(&token, 1, nonce()) {
        assert!(check.verify(input).is_err());
    }
    if read_welcome(input).is_ok() {
        assert_eq!(member(input, &["method"]).as_deref(), Some("gangway/welcome"));
    }
}

/// Replaces a part of a true challenge and of a true proof with the input. An altered line that is
/// still accepted must hold the same proof as the original.
fn altered_handshake(input: &[u8]) {
    let [at, length, patch @ ..] = input else { return };
    let alter = |line: &[u8]| {
        let start = usize::from(*at).min(line.len());
        let end = (start + usize::from(*length % 8)).min(line.len());
        [&line[..start], patch, &line[end..]].concat()
    };
    let same_proof = |a: &[u8], b: &[u8]| {
        let [a, b] = [a, b].map(|line| member(line, &["params", "proof"]).unwrap());
        assert!(a.eq_ignore_ascii_case(&b), "{b} passed for {a}");
    };
    let nonce = |digit: &str| Nonce::try_from(digit.repeat(64)).unwrap();
    let token = Token::from("known to both ends".to_owned());
    let hello = Hello::new(&token, Role::External, nonce("a"));
    let (challenge, check) = hello.challenge(&token, 1, nonce("b"));
    let proof = hello.answer(&token, 1, &challenge).unwrap();
    if let Ok(answer) = hello.answer(&token, 1, &alter(&challenge)) {
        assert_eq!(answer, proof);
        same_proof(&challenge, &alter(&challenge));
    }
    if check.unwrap().verify(&alter(&proof)).is_ok() {
        same_proof(&proof, &alter(&proof));
    }
}

/// The string at `path`, as serde_json reads it.
fn member(line: &[u8], path: &[&str]) -> Option<String> {
    let step = |raw: Box<RawValue>, key: &&str| {
        serde_json::from_str::<HashMap<String, Box<RawValue>>>(raw.get()).ok()?.remove(*key)
    };
    let found = path.iter().try_fold(serde_json::from_slice(line).ok()?, step)?;
    serde_json::from_str(found.get()).ok()
}
