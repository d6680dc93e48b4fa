//! Tests that a request does not hang, wherever other output lands in its reply or beside it, and
//! that text which only looks like a reply is not delivered.

use std::time::Duration;

use serde_json::{Value, json};

use super::*;

#[test]
fn a_reply_that_is_cut_anywhere_is_reported_as_lost() {
    let replies = [
        r#"{"jsonrpc":"2.0","id":2,"result":{"content":[{"type":"text","text":"ok"}]}}"#,
        r#"{"result":{"content":[{"type":"text","text":"ok"}]},"jsonrpc":"2.0","id":2}"#,
        r#"{"id": 2, "jsonrpc": "2.0", "result": {"content": [{"type": "text", "text": "ok"}]}}"#,
    ];
    let forms = [("", "\n"), ("Solving...", "\n"), ("", "step done\n"), ("Solving...", "a {b\n")];
    for reply in replies {
        for (at, (before, between)) in (1..reply.len()).flat_map(|at| forms.map(|it| (at, it))) {
            let output = format!("{before}{}{between}{}\n", &reply[..at], &reply[at..]);
            let (mut sifter, now, mut is_lost) =
                (Sifter::new(4096, Shown::default()), Instant::now(), false);
            let take = &mut |sifted: Sifted<'_>| {
                let is_ours =
                    |bad: &BadLine| bad.skim.id.as_ref().is_none_or(|id| *id == Id::Int(2));
                is_lost |= matches!(sifted, Sifted::Lost(bad) if is_ours(&bad));
            };
            sifter.buffer().extend_from_slice(output.as_bytes());
            sifter.sift(now, take);
            sifter.forget_answered(|id| *id == Id::Int(2));
            sifter.on_time(true, now + PATIENCE, take);
            assert!(is_lost, "{output}");
        }
    }
}

/// The ids of the replies in `output`, read in pieces of this size, each with whether it was whole.
fn replies_in(output: &str, piece: usize, max_message: usize) -> Vec<(Id, bool)> {
    let (mut sifter, mut replies) = (Sifter::new(max_message, Shown::default()), Vec::new());
    for piece in output.as_bytes().chunks(piece) {
        sifter.buffer().extend_from_slice(piece);
        sifter.sift(Instant::now(), &mut |sifted| match sifted {
            Sifted::Message(Envelope { kind: Kind::Response(Some(id)), .. }, _) => {
                replies.push((id.clone(), true));
            }
            Sifted::Lost(bad) => replies.push((bad.skim.id.unwrap(), false)),
            _ => {}
        });
    }
    replies
}

#[test]
fn a_reply_without_a_line_ending_costs_the_next_one_nothing() {
    const MAX: usize = 1024;
    let reply = |id: i64, size: usize, is_id_first: bool| {
        let members = [format!(r#""id":{id}"#), r#""result":{"text":"\"}@"}"#.into()];
        let [first, last] = if is_id_first { [0, 1] } else { [1, 0] }.map(|at| &members[at]);
        let short = format!(r#"{{"jsonrpc":"2.0",{first},{last}}}"#);
        short.replace('@', &"x".repeat(size + 1 - short.len()))
    };
    let announced = |body: String| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    for size in [100, MAX - 10, MAX, MAX + 1, MAX + 4, MAX + 5, MAX + 30, 5 * MAX] {
        for is_id_first in [true, false] {
            let first = announced(reply(1, size, is_id_first));
            for next in [announced(reply(2, 100, true)), reply(2, 100, true) + "\n"] {
                let output = format!("{first}{next}");
                for piece in [1, 7, 100, MAX, MAX + 40, output.len()] {
                    let expected = [(Id::Int(1), size <= MAX), (Id::Int(2), true)];
                    assert_eq!(replies_in(&output, piece, MAX), expected, "{piece}: {output}");
                }
            }
        }
    }
}

/// A sifter on a clock of its own, with the messages that it has passed on.
struct Link {
    sifter: Sifter,
    now: Instant,
    passed: Vec<Value>,
}

impl Link {
    fn new() -> Self {
        Self { sifter: Sifter::new(4096, Shown::default()), now: Instant::now(), passed: vec![] }
    }

    /// Gives the sifter a message from the client. The client's requests with ids below 100 count
    /// as open.
    fn input(&mut self, message: &Value) {
        let line = message.to_string();
        let is_open = |id: &Id| id.as_integer() < Some(100);
        self.sifter.note_input(&Envelope::read(line.as_bytes()).unwrap(), is_open);
    }

    fn output(&mut self, line: impl std::fmt::Display) {
        self.sifter.buffer().extend_from_slice(format!("{line}\n").as_bytes());
        self.sifter.sift(self.now, &mut |sifted| keep(&mut self.passed, &sifted));
    }

    fn wait(&mut self, seconds: u64, is_read: bool) {
        self.now += Duration::from_secs(seconds);
        self.sifter.on_time(is_read, self.now, &mut |sifted| keep(&mut self.passed, &sifted));
    }

    fn take(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.passed)
    }
}

fn keep(passed: &mut Vec<Value>, sifted: &Sifted<'_>) {
    if let Sifted::Message(message, _) = sifted {
        passed.push(serde_json::from_str(message.text).unwrap());
    }
}

fn request(id: i64, method: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method})
}

fn result(id: i64, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn said(id: i64, text: &str) -> Value {
    result(id, json!({"content": [{"type": "text", "text": text}]}))
}

fn error(id: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -1, "message": message}})
}

#[test]
fn a_copy_of_an_answer_that_no_call_returns_is_dropped_however_late_the_reply_is() {
    let rows = [
        (json!({"roots": []}), json!({"roots": [], "_meta": {}})),
        (json!({"action": "accept", "content": {}, "x": 1}), json!({"action": "accept"})),
        (json!({"model": "m", "content": {}}), json!({"model": "m", "content": {}})),
    ];
    for (answer, copy) in rows {
        let mut link = Link::new();
        link.input(&result(1, answer));
        link.output(result(1, copy));
        link.wait(600, true);
        link.output(said(1, "true"));
        assert_eq!(link.take(), [said(1, "true")]);
    }
}

#[test]
fn a_copy_of_an_error_is_dropped_once_the_server_has_printed_any_input() {
    let proofs: [fn(&mut Link); 3] = [
        |link| link.output(request(0, "initialize")),
        |link| {
            link.input(&result(100, json!({})));
            link.output(result(100, json!({})));
        },
        |link| {
            link.input(&error(0, "no"));
            link.output(error(0, "no"));
            link.wait(5, true);
            link.output(said(0, "too late"));
        },
    ];
    for prove in proofs {
        let mut link = Link::new();
        prove(&mut link);
        link.take();
        link.input(&error(1, "no"));
        link.output(error(1, "no"));
        link.wait(600, true);
        assert_eq!(link.take(), [Value::Null; 0]);
        link.output(error(1, "no"));
        assert_eq!(link.take(), [error(1, "no")]);
    }
}

#[test]
fn a_tidy_servers_message_that_resembles_its_input_does_not_wait() {
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/x"});
    let tools = result(1, json!({"roots": [], "content": []}));
    let rows = [
        (vec![error(1, "no")], error(1, "the client said no")),
        (vec![result(1, json!({"roots": []}))], tools),
        (vec![result(100, json!({})), request(100, "ping")], result(100, json!({}))),
        (vec![request(1, "ping")], request(1, "ping")),
        (vec![notice.clone()], notice),
    ];
    for (input, output) in rows {
        let mut link = Link::new();
        input.iter().for_each(|message| link.input(message));
        link.output(&output);
        assert_eq!(link.take(), [output]);
    }
}

#[test]
fn a_server_whose_draft_was_delivered_has_no_other_delivered() {
    for form in ["draft: @", "draft@", "@ (draft)"] {
        let mut link = Link::new();
        for id in [1, 2] {
            link.take();
            link.output(form.replace('@', &said(id, "draft").to_string()));
            link.wait(600, true);
            link.output(said(id, "true"));
        }
        assert_eq!(link.take(), [said(2, "true")], "{form}");
    }
}

#[test]
fn a_draft_gives_way_to_a_reply_that_has_text_before_it_or_is_still_unread() {
    for before in ["", "Solving...", "result: "] {
        let mut link = Link::new();
        link.output(format!("draft: {}", said(1, "draft")));
        link.wait(600, false);
        link.output(format!("{before}{}", said(1, "true")));
        link.wait(600, true);
        assert_eq!(link.take(), [said(1, "true")], "{before}");
    }
}

#[test]
fn replies_behind_a_label_wait_less_once_none_has_proved_a_draft() {
    let mut link = Link::new();
    for (id, seconds) in [(1, 5), (2, 1)] {
        link.output(format!("Solving: {}", said(id, "true")));
        link.wait(seconds - 1, true);
        assert_eq!(link.take(), [Value::Null; 0]);
        link.wait(1, true);
        assert_eq!(link.take(), [said(id, "true")]);
        link.wait(60, true);
    }
}

#[test]
fn no_reply_behind_a_label_counts_once_the_server_has_logged_a_request() {
    let mut link = Link::new();
    link.output(format!("to upstream: {}", request(1, "tools/call")));
    link.output(format!("from upstream: {}", said(1, "upstream")));
    link.wait(600, true);
    link.output(said(1, "true"));
    assert_eq!(link.take(), [said(1, "true")]);
}

#[test]
fn a_banner_costs_no_opening_on_the_next_link_to_a_server_that_logs() {
    let shown = Shown::default();
    shown.add(shown::Logs::BehindLabels);
    shown.add(shown::Logs::DraftsBesideText);
    let opening = result(0, json!({"capabilities": {}}));
    for text in ["ready> ", "loading..."] {
        for (first, counts) in [(opening.clone(), true), (said(0, "draft"), false)] {
            let mut link = Link { sifter: Sifter::new(4096, shown.clone()), ..Link::new() };
            link.output(format!("{text}{first}"));
            link.wait(5, true);
            assert_eq!(link.take(), Vec::from_iter(counts.then_some(first)));
        }
    }
}
