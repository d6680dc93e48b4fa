//! Each measurement. The pauses let a process fall idle; no result depends on their length.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use gangway_tests::usage::{self, WakeUps};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::client::Client;
use crate::direct::Direct;
use crate::field::*;
use crate::report::*;

const SETTLE: Duration = Duration::from_millis(30);

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn mebibytes(kibibytes: u64) -> f64 {
    kibibytes as f64 / 1024.0
}

fn among<'a>(field: &'a Field, names: &'a [&str]) -> impl Iterator<Item = &'static str> + 'a {
    field.contenders.iter().copied().filter(|name| names.contains(name))
}

fn is_slow(name: &str) -> bool {
    name == NODE_CHILD || PROXIES.contains(&name)
}

/// The numbers below `count`, in an order of this round's and turn's own. What ran just before a
/// contender changes its time by more than two builds differ.
fn shuffled(count: usize, round: usize, turn: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.shuffle(&mut StdRng::seed_from_u64((round as u64) << 32 | turn as u64));
    order
}

/// The time to start, and the memory of a new process after 1,000 calls.
pub fn start(field: &Field, report: &mut Report) {
    let contenders = || field.contenders.iter().filter(|name| !WIDE.contains(name));
    let (slow, quick): (Vec<_>, Vec<_>) = contenders().partition(|name| is_slow(name));
    for (names, turns) in [(quick, 20), (slow, 3)] {
        for turn in 0..turns {
            let mut times = vec![Duration::ZERO; names.len()];
            for index in shuffled(names.len(), report.round, turn) {
                sleep(SETTLE / 3);
                times[index] = Client::start(field.command(names[index])).1;
            }
            for (name, time) in names.iter().zip(times) {
                report.add(START, name, milliseconds(time));
            }
        }
    }
    for name in contenders().filter(|name| ![CLOSED, RELEASE_CLOSED].contains(name)) {
        let (mut client, _) = Client::start(field.command(name));
        (0..1000).for_each(|_| _ = client.round_trip());
        report.add(MEMORY, name, mebibytes(usage::resident(client.pid())));
    }
}

/// One client for each contender, for all rounds. Node takes some 5,000 calls to reach its speed.
pub fn warm_up(field: &Field) -> Vec<(&'static str, Client)> {
    let warm = |name: &'static str| {
        let (mut client, _) = Client::start(field.command(name));
        (0..8000).for_each(|_| _ = client.round_trip());
        (name, client)
    };
    let contenders = field.contenders.iter().copied();
    contenders
        .filter(|name| ![CLOSED, RELEASE_CLOSED].contains(name) && !WIDE.contains(name))
        .map(warm)
        .collect()
}

/// Round trips and throughput.
pub fn calls(
    clients: &mut [(&'static str, Client)],
    mut direct: Option<&mut Direct>,
    report: &mut Report,
) {
    let mut direct_times = Vec::new();
    let mut times = vec![Vec::new(); clients.len()];
    // Short turns, since how the scheduler places three processes on two cores changes by the moment.
    for turn in 0..25 {
        for index in shuffled(clients.len(), report.round, turn) {
            let ((name, client), times) = (&mut clients[index], &mut times[index]);
            if let Some(direct) = direct.as_mut().filter(|_| *name == GANGWAY_URL && turn % 5 == 2)
            {
                direct.round_trip();
                direct_times.extend((0..200).map(|_| direct.round_trip()));
            }
            if !(is_slow(name) || *name == GANGWAY_URL) || turn % 5 == 2 {
                // The first call of a turn finds the caches cold.
                client.round_trip();
                times.extend((0..200).map(|_| client.round_trip()));
            }
        }
    }
    for ((name, client), times) in clients.iter_mut().zip(times) {
        report.add_round_trips(name, times);
        report.add(RATE, name, client.flood(64, Duration::from_millis(600)));
    }
    if direct.is_some() {
        report.add_round_trips(DIRECT, direct_times);
    }
}

/// Starts a contender and echoes `size` MiB. Returns it with the time of that call, in ms.
fn echo_once(command: Command, size: usize) -> (Client, f64) {
    let (mut client, _) = Client::start(command);
    client.round_trip();
    let time = client.echo(&"x".repeat(size << 20), || {});
    (client, milliseconds(time))
}

/// Large messages. The TypeScript SDK takes none over 10 MiB, so the Node app has only two sizes.
pub fn large(field: &Field, report: &mut Report) {
    let echo = |name, size| echo_once(field.command(name), size);
    let all = [WIDE_SOCAT, GANGWAY, WIDE_TWO_SOCATS, HOSTED, WIDE_SOCAT_NODE, GANGWAY_NODE];
    let all: Vec<_> = among(field, &all).collect();
    for (measure, size, times) in [(ECHO_1, 1, 25), (ECHO_8, 8, 9)] {
        for turn in 0..times {
            for name in shuffled(all.len(), report.round, turn).into_iter().map(|index| all[index])
            {
                report.add(measure, name, echo(name, size).1);
            }
        }
    }
    for name in among(field, &[WIDE_SOCAT, GANGWAY]) {
        // Each echo has a new app. One that has run before reuses freed memory at 6 MiB, but glibc
        // maps fresh pages for every buffer over 32 MiB, so the two sizes would do different work.
        for _ in 0..3 {
            for (size, time, peak) in [(6, ECHO_6, PEAK[0]), (60, ECHO_60, PEAK[1])] {
                let (_app, command) = field.new_app(name);
                let (client, elapsed) = echo_once(command, size);
                report.add(time, name, elapsed);
                report.add(peak, name, mebibytes(usage::peak(client.pid())));
            }
        }
        // An allocator may keep more once it has seen several sizes.
        let (mut client, _) = echo(name, 8);
        client.echo(&"x".repeat(32 << 20), || {});
        client.echo(&"x".repeat(2 << 20), || {});
        client.round_trip();
        report.add(AFTER_LARGE, name, mebibytes(usage::resident(client.pid())));
    }
}

/// From the order to publish the record to the answer of a call that waited for it.
pub fn reconnect(field: &mut Field, report: &mut Report) {
    let (mut client, _) = Client::start(field.command(GANGWAY));
    let app = &mut field.apps().current.rust;
    for _ in 0..10 {
        client.round_trip();
        app.send("off");
        sleep(SETTLE);
        let mut published = Instant::now();
        client.echo("waiting", || {
            sleep(SETTLE);
            published = Instant::now();
            app.send("on");
        });
        report.add(RECONNECT, GANGWAY, milliseconds(published.elapsed()));
    }
}

pub fn idle(field: &Field, report: &mut Report) {
    let names = field.contenders.iter().filter(|name| !WIDE.contains(name));
    let clients: Vec<_> = names.map(|name| (name, Client::start(field.command(name)).0)).collect();
    // Node goes on collecting garbage for a while after its start.
    sleep(Duration::from_secs(30));
    let before: Vec<_> = clients.iter().map(|(_, client)| WakeUps::of(client.pid())).collect();
    sleep(Duration::from_secs(10));
    for ((name, client), before) in clients.iter().zip(before) {
        report.add(WAKE_UPS, name, WakeUps::of(client.pid()).since(&before) as f64);
    }
}

/// A thousand children on a fresh app. With socat, the figure is what rmcp needs by itself.
pub fn crowd(field: &mut Field, report: &mut Report) {
    for name in among(field, &[SOCAT, GANGWAY, HOSTED]).collect::<Vec<_>>() {
        field.start_apps();
        let pid = if name == HOSTED {
            field.apps().current.host.pid()
        } else {
            field.apps().current.rust.pid()
        };
        let before = usage::resident(pid);
        let mut clients: Vec<_> = (0..1000).map(|_| Client::start(field.command(name)).0).collect();
        clients.iter_mut().for_each(|client| _ = client.round_trip());
        report.add(CROWD, name, (usage::resident(pid) - before) as f64 / 1000.0);
    }
}
