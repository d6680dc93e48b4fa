//! Wherever other output lands in a reply or beside it, its request does not hang.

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
            let (mut sifter, now, mut is_lost) = (Sifter::new(4096), Instant::now(), false);
            let take = &mut |sifted: Sifted<'_>| {
                let is_ours =
                    |bad: &BadLine| bad.skim.id.as_ref().is_none_or(|id| *id == Id::Int(2));
                is_lost |= matches!(sifted, Sifted::Lost(bad) if is_ours(&bad));
            };
            sifter.buffer().extend_from_slice(output.as_bytes());
            sifter.sift(now, take);
            sifter.forget_answered(|id| *id == Id::Int(2));
            sifter.on_time(true, now + labelled::PATIENCE, take);
            assert!(is_lost, "{output}");
        }
    }
}

/// The ids of the replies in `output`, read in pieces of this size, each with whether it was whole.
fn replies_in(output: &str, piece: usize, max_message: usize) -> Vec<(Id, bool)> {
    let (mut sifter, mut replies) = (Sifter::new(max_message), Vec::new());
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
