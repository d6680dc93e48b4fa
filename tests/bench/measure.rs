//! Each measurement. The pauses let a process fall idle; no result depends on their length.

use std::thread::sleep;
use std::time::Duration;

use gangway_tests::usage::{self, WakeUps};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::client::Client;
use crate::field::{Buffers, CLOSED, DOTNET, Field, PAIRS, PROXIES, SDK_NODE, SDK_PYTHON};
use crate::report::{CALL, IDLE_POLL, LARGE, MEMORY, NUMBERS, RESTART, Report, START, WAKE_UPS};

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Whether the contender takes hundreds of milliseconds to start. Such a contender gets fewer
/// turns.
fn is_slow(name: &str) -> bool {
    [SDK_NODE, SDK_PYTHON].contains(&name) || PROXIES.contains(&name)
}

/// The contenders whose app runs, and so can answer a call.
fn callable(field: &Field) -> impl Iterator<Item = &'static str> {
    field.contenders.iter().copied().filter(|name| *name != CLOSED)
}

/// The items in a new order for each round and turn, since what ran just before a contender
/// changes that contender's time.
fn shuffled<T>(items: impl IntoIterator<Item = T>, round: usize, turn: usize) -> Vec<T> {
    let mut order: Vec<_> = items.into_iter().collect();
    order.shuffle(&mut StdRng::seed_from_u64((round as u64) << 32 | turn as u64));
    order
}

/// Starts a contender, and makes `calls` small calls through it.
fn client_after(calls: usize, field: &Field, name: &str) -> Client {
    let (mut client, _) = Client::start(field.command(name, Buffers::Default));
    for _ in 0..calls {
        client.round_trip();
    }
    client
}

/// The time from the spawn to the reply to `initialize`.
pub fn start(field: &Field, report: &mut Report) {
    for (slow, turns) in [(false, 20), (true, 2)] {
        for turn in 0..turns {
            let names = field.contenders.iter().filter(|name| is_slow(name) == slow);
            for name in shuffled(names, report.round, turn) {
                sleep(Duration::from_millis(10));
                let (_, time) = Client::start(field.command(name, Buffers::Default));
                report.add(START, name, milliseconds(time));
            }
        }
    }
}

/// The resident memory of a new process after 1,000 calls.
pub fn memory(field: &Field, report: &mut Report) {
    for name in callable(field) {
        let client = client_after(1000, field, name);
        report.add(MEMORY, name, usage::resident(client.pid()) as f64 / 1024.0);
    }
}

/// Starts one client for each contender and warms it up, to be used in all rounds. Node takes some
/// 5,000 calls to reach its full speed.
pub fn warm_up(field: &Field) -> Vec<(&'static str, Client)> {
    callable(field).map(|name| (name, client_after(6000, field, name))).collect()
}

/// The round trip of a small call. The turns are short, since the way that the scheduler places
/// three processes on the cores changes by the moment.
pub fn calls(clients: &mut [(&'static str, Client)], report: &mut Report) {
    for turn in 0..20 {
        let due = clients.iter_mut().filter(|(name, _)| !is_slow(name) || turn % 5 == 2);
        for (name, client) in shuffled(due, report.round, turn) {
            // The first call of a turn finds the caches cold.
            client.round_trip();
            for _ in 0..200 {
                report.add(CALL, name, milliseconds(client.round_trip()));
            }
        }
    }
}

/// One echo of 8 MiB through a new process.
pub fn large(field: &Field, report: &mut Report) {
    let text = "x".repeat(8 << 20);
    time_once_each(field, report, LARGE, |client| client.echo(&text));
}

/// A call with an argument of 100,000 numbers, through a new process.
pub fn numbers(field: &Field, report: &mut Report) {
    let points: Vec<_> = (0..100_000).map(|n| f64::from(n) / 8.0).collect();
    let argument = format!(r#","points":{}"#, serde_json::json!(points));
    time_once_each(field, report, NUMBERS, |client| client.round_trip_with(&argument));
}

/// Times one `call` in each of several new processes of Gangway and of a wide socat.
fn time_once_each(
    field: &Field,
    report: &mut Report,
    measure: &'static str,
    call: impl Fn(&mut Client) -> Duration,
) {
    for turn in 0..7 {
        let names = PAIRS.into_iter().flat_map(|(_, gangway, socat)| [gangway, socat]);
        let names = names.filter(|name| field.contenders.contains(name));
        for name in shuffled(names, report.round, turn) {
            let (mut client, _) = Client::start(field.command(name, Buffers::Wide));
            client.round_trip();
            report.add(measure, name, milliseconds(call(&mut client)));
        }
    }
}

/// How often each of Gangway's children wakes while its client sends nothing, and what the C# app's
/// polls cost meanwhile.
pub fn idle(field: &Field, report: &mut Report) {
    if field.contenders.contains(&DOTNET) {
        report.add(IDLE_POLL, DOTNET, field.idle_poll_bytes());
    }
    let names = field.contenders.iter().filter(|name| name.starts_with("Gangway"));
    let clients: Vec<_> = names.map(|name| (name, client_after(0, field, name))).collect();
    // Wait out Tokio's blocking threads. One that has done file work stays for ten seconds, and its
    // exit would count as a wake-up.
    sleep(Duration::from_secs(12));
    let before: Vec<_> = clients.iter().map(|(_, client)| WakeUps::of(client.pid())).collect();
    sleep(Duration::from_secs(10));
    for ((name, client), before) in clients.iter().zip(before) {
        report.add(WAKE_UPS, name, WakeUps::of(client.pid()).since(&before) as f64);
    }
}

/// The share of ten calls that work after the Node app has been killed and started again. The
/// client keeps its session, as it would in a conversation.
pub fn restart(mut field: Field, report: &mut Report) {
    let names = callable(&field).filter(|name| name.ends_with("Node app"));
    let clients: Vec<_> = names.map(|name| (name, client_after(1, &field, name))).collect();
    field.restart_node_app();
    for (name, mut client) in clients {
        let working = (0..10).filter(|_| client.call_works(Duration::from_secs(10))).count();
        report.add(RESTART, name, working as f64 * 10.0);
    }
}
