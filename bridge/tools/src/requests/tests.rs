//! A request is either taken by the app or ended in the queue, and never both.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use tokio::sync::oneshot::error::TryRecvError;

use super::*;
use crate::backlog::MAX_BACKLOG;
use crate::reply::ReplyKind;
use crate::report::{MAX_MESSAGE, Progress};

const DONE: Reply<'_> = Reply { kind: ReplyKind::Text, data: b"Done.", mime_type: None };

fn open() -> Arc<Requests> {
    let requests = Arc::new(Requests::new(Box::new(|| {})));
    requests.open();
    requests
}

fn tool(name: &str) -> Arc<Offer> {
    Arc::new(Offer::read(List::Tools, &format!(r#"{{"name": "{name}"}}"#)).unwrap())
}

fn add(requests: &Arc<Requests>, name: &str) -> Ticket {
    requests.add(tool(name), &requests.new_backlog(), "{}".into(), |_| true).unwrap()
}

/// The words with which the request was refused, or `None` if it has no outcome yet.
fn refusal(ticket: &mut Ticket) -> Option<String> {
    match ticket.outcome.try_recv() {
        Ok(Err(refusal)) => Some(refusal.words("tool", "App")),
        Err(TryRecvError::Empty) => None,
        _ => panic!("the request has an answer, or was lost"),
    }
}

#[test]
fn the_app_takes_requests_in_order_and_answers_them_in_any() {
    let requests = open();
    let (mut first, mut second) = (add(&requests, "first"), add(&requests, "second"));
    let taken: Vec<_> = std::iter::from_fn(|| requests.take()).map(|it| (it.id, it.name)).collect();
    assert_eq!(taken, [(first.id, "first".into()), (second.id, "second".into())]);
    requests.reply(second.id, Ok(DONE)).unwrap();
    assert!(matches!(second.outcome.try_recv(), Ok(Ok(Answer::Tool(_)))));
    assert_eq!(refusal(&mut first), None);
    drop(second);
    assert_eq!(requests.next_cancelled(), None);
}

#[test]
fn a_request_that_is_taken_as_it_ends_is_one_or_the_other() {
    let enders: [fn(&Ticket); 2] = [|it| it.expire(), |it| it.requests.close()];
    let offer = tool("tool");
    for end in enders.into_iter().cycle().take(2000) {
        let (requests, start) = (open(), Barrier::new(2));
        let has_begun = Arc::new(AtomicBool::new(false));
        let begun = has_begun.clone();
        let take_pass = move |_| {
            begun.store(true, Ordering::SeqCst);
            // This widens the gap in which an end could slip between the check and the taking.
            thread::yield_now();
            true
        };
        let mut ticket =
            requests.add(offer.clone(), &requests.new_backlog(), String::new(), take_pass).unwrap();
        let was_taken = thread::scope(|scope| {
            let app = scope.spawn(|| {
                start.wait();
                requests.take().is_some()
            });
            start.wait();
            end(&ticket);
            app.join().unwrap()
        });
        assert_ne!(was_taken, refusal(&mut ticket).is_some());
        assert_eq!(was_taken, has_begun.load(Ordering::SeqCst));
    }
}

#[test]
fn only_a_waiting_request_expires_and_it_names_what_runs() {
    let requests = open();
    let mut idle = add(&requests, "idle");
    idle.expire();
    assert!(refusal(&mut idle).unwrap().contains("it is not taking calls"));
    let (mut running, mut waiting) = (add(&requests, "render"), add(&requests, "other"));
    requests.take().unwrap();
    running.expire();
    assert_eq!(refusal(&mut running), None);
    // The app has not heard of this cancel, so it is still at that work.
    drop(running);
    waiting.expire();
    assert!(refusal(&mut waiting).unwrap().contains(r#"it is running "render""#));
    assert!(requests.take().is_none());
}

#[test]
fn the_app_hears_of_a_cancel_once_and_only_if_it_has_taken_the_request() {
    let wakes = Arc::new(AtomicUsize::new(0));
    let counted = wakes.clone();
    let requests =
        Arc::new(Requests::new(Box::new(move || _ = counted.fetch_add(1, Ordering::SeqCst))));
    requests.open();
    let (taken, waiting) = (add(&requests, "taken"), add(&requests, "waiting"));
    let id = requests.take().unwrap().id;
    drop(waiting);
    assert!(requests.take().is_none() && !requests.is_cancelled(id));
    assert_eq!(wakes.load(Ordering::SeqCst), 2);
    drop(taken);
    assert!(requests.is_cancelled(id));
    assert_eq!(wakes.load(Ordering::SeqCst), 3);
    assert_eq!([requests.next_cancelled(), requests.next_cancelled()], [Some(id), None]);
    assert_eq!(requests.reply(id, Ok(DONE)), Ok(()));
}

#[test]
fn the_pass_is_asked_as_the_app_takes_a_request_and_not_before() {
    let (requests, has_right) = (open(), Arc::new(AtomicBool::new(true)));
    let right = has_right.clone();
    let take_pass = move |_| right.load(Ordering::SeqCst);
    let mut revoked =
        requests.add(tool("revoked"), &requests.new_backlog(), String::new(), take_pass).unwrap();
    let _next = add(&requests, "next");
    has_right.store(false, Ordering::SeqCst);
    assert_eq!(requests.take().unwrap().name, "next");
    assert!(refusal(&mut revoked).unwrap().contains("access has ended"));
}

#[test]
fn a_request_for_a_withdrawn_offer_is_refused_without_taking_its_pass() {
    let (requests, offer) = (open(), tool("tool"));
    let mut ticket = requests
        .add(offer.clone(), &requests.new_backlog(), String::new(), |_| panic!("it began"))
        .unwrap();
    offer.withdraw();
    assert!(requests.take().is_none());
    assert!(refusal(&mut ticket).unwrap().contains("removed or changed"));
}

#[test]
fn closing_refuses_what_waits_and_lets_what_runs_finish() {
    let requests = open();
    let (mut running, mut waiting) = (add(&requests, "running"), add(&requests, "waiting"));
    requests.take().unwrap();
    requests.close();
    assert!(refusal(&mut waiting).unwrap().contains(CLOSED));
    assert!(requests.add(tool("late"), &requests.new_backlog(), String::new(), |_| true).is_err());
    requests.reply(running.id, Ok(DONE)).unwrap();
    assert!(matches!(running.outcome.try_recv(), Ok(Ok(Answer::Tool(_)))));
    requests.open();
    assert!(add(&requests, "again").id > waiting.id);
}

#[test]
fn a_full_queue_refuses_and_has_room_again_once_a_request_leaves() {
    let (requests, offer) = (open(), tool("tool"));
    let add = |text: String| requests.add(offer.clone(), &requests.new_backlog(), text, |_| true);
    let mut tickets: Vec<_> = (0..MAX_WAITING).map(|_| add("{}".into()).unwrap()).collect();
    assert!(add(String::new()).is_err());
    tickets.clear();
    let large = add(String::from_utf8(vec![0; MAX_WAITING_BYTES]).unwrap()).unwrap();
    assert!(add(String::new()).is_err());
    drop(large);
    assert!(add(String::new()).is_ok());
    assert_eq!(locked(&requests.table).waiting_bytes, 0);
}

#[test]
fn an_unusable_reply_is_an_error_for_both_the_app_and_the_client() {
    let requests = open();
    let mut ticket = add(&requests, "tool");
    let id = requests.take().unwrap().id;
    let broken = Reply { kind: ReplyKind::Json, data: b"{", mime_type: None };
    assert!(matches!(requests.reply(id, Ok(broken)), Err(Error::Reply(_))));
    assert!(matches!(ticket.outcome.try_recv(), Ok(Ok(Answer::Unusable(_)))));
    // The app learns of its fault also when the request has ended.
    assert!(matches!(requests.reply(id, Ok(broken)), Err(Error::Reply(_))));
}

#[test]
fn progress_is_finite_and_bounded() {
    assert_eq!(Progress::new(f64::NAN, None, None).err(), Some(Error::Progress));
    assert_eq!(Progress::new(0.0, Some(f64::INFINITY), None).err(), Some(Error::Progress));
    let requests = open();
    let mut ticket = add(&requests, "tool");
    let (id, long) = (requests.take().unwrap().id, "é".repeat(MAX_MESSAGE + 1));
    for _ in 0..=MAX_REPORTS {
        requests.report(id, Report::Progress(Progress::new(1.0, None, Some(&long)).unwrap()));
    }
    assert_eq!(ticket.reports.len(), MAX_REPORTS);
    let Ok(Report::Progress(progress)) = ticket.reports.try_recv() else { panic!("no progress") };
    assert_eq!(progress.message.unwrap().chars().count(), MAX_MESSAGE);
}

#[test]
fn a_link_whose_replies_wait_gets_no_turn_and_holds_up_no_other() {
    let wakes = Arc::new(AtomicUsize::new(0));
    let counted = wakes.clone();
    let requests =
        Arc::new(Requests::new(Box::new(move || _ = counted.fetch_add(1, Ordering::SeqCst))));
    requests.open();
    let backlog = requests.new_backlog();
    let [large, next, mut late] = ["large", "next", "late"]
        .map(|name| requests.add(tool(name), &backlog, String::new(), |_| true).unwrap());
    let other = add(&requests, "other");
    let data = vec![b'x'; MAX_BACKLOG + 1];
    requests.reply(requests.take().unwrap().id, Ok(Reply { data: &data, ..DONE })).unwrap();
    assert_eq!(requests.take().unwrap().id, other.id);
    assert!(requests.take().is_none());
    late.expire();
    assert!(refusal(&mut late).unwrap().contains("has not read its earlier results"));
    let before = wakes.load(Ordering::SeqCst);
    drop(large);
    assert_eq!(wakes.load(Ordering::SeqCst), before + 1);
    assert_eq!(requests.take().unwrap().id, next.id);
}

#[test]
fn a_request_has_a_bounded_number_of_open_questions() {
    let requests = open();
    let ticket = add(&requests, "tool");
    let id = requests.take().unwrap().id;
    let ask = || requests.ask(id, Question::read_all(r#"{"k": {"method": "roots/list"}}"#)?);
    assert!((0..MAX_QUESTIONS).all(|_| ask().is_ok()) && ask().is_err());
    ticket.respond(r#"{"k":{"result":{"roots":[]}}}"#.into());
    assert!(requests.take().is_some_and(|it| it.is_response && it.id == id));
    assert_eq!(ask(), Ok(()));
    drop(ticket);
    assert_eq!(ask(), Err("its request has ended".into()));
}
