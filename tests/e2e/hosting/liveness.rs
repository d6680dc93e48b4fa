//! The verdict on whether a server's processes are alive, in each case, through the public API.

use std::pin::{Pin, pin};
use std::process::{Command, Stdio};
use std::time::Duration;

use gangway_bridge::liveness::{Tracked, Tree, Verdict};
use gangway_tests::sdk::within;
use gangway_tests::{Process, wire};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::{await_gone, pid_from, runs, unruly};

fn start(flags: &[&str]) -> Process {
    let mut process = Process::start(Command::new(unruly()).args(flags));
    pid_from(&mut process, "pid");
    process
}

fn track(processes: &[&Process]) -> Tracked {
    let mut tracked = Tracked::new();
    processes.iter().for_each(|process| tracked.track(process.pid()).unwrap());
    tracked
}

/// Asserts that a future stays pending. No event can show that, so the future gets 100 ms in which
/// to resolve wrongly.
async fn assert_pending(watcher: Pin<&mut impl Future<Output = ()>>) {
    assert!(tokio::time::timeout(Duration::from_millis(100), watcher).await.is_err());
}

fn spawn_tree(flags: &[&str]) -> Tree {
    let mut command = Command::new(unruly());
    command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    Tree::spawn(command).unwrap()
}

async fn ask_pid(tree: &mut Tree, tool: &str) -> u32 {
    let request = format!("{}\n", wire::call(1, tool, json!({})));
    tree.stdin.as_mut().unwrap().write_all(request.as_bytes()).await.unwrap();
    let mut lines = BufReader::new(tree.stdout.as_mut().unwrap()).lines();
    let line = within(lines.next_line()).await.unwrap().unwrap().unwrap();
    wire::text(&serde_json::from_str(&line).unwrap()).parse().unwrap()
}

#[tokio::test]
async fn all_alive_then_mixed_then_all_dead() {
    let [mut first, mut second, mut third] = [(); 3].map(|()| start(&[]));
    let tracked = track(&[&first, &second, &third]);
    let mut watcher = pin!(tracked.exited());
    for process in [&mut first, &mut third, &mut second] {
        assert_eq!(tracked.verdict(), Verdict::Alive);
        assert_pending(watcher.as_mut()).await;
        process.kill();
    }
    within(watcher).await.unwrap();
    assert_eq!(tracked.verdict(), Verdict::Dead);
}

#[tokio::test]
async fn none_tracked_is_unknown() {
    assert_eq!(Tracked::new().verdict(), Verdict::Unknown);
    assert_pending(pin!(Tracked::new().exited())).await;
}

#[tokio::test]
async fn a_zombie_is_dead() {
    let mut process = start(&[]);
    let tracked = track(&[&process]);
    drop(process.take_writer());
    within(tracked.exited()).await.unwrap();
    #[cfg(unix)]
    assert_eq!(crate::state(process.pid()), Some('Z'));
    assert_eq!(tracked.verdict(), Verdict::Dead);
}

#[cfg(unix)]
#[tokio::test]
async fn a_stopped_process_is_alive() {
    let process = start(&[]);
    let tracked = track(&[&process]);
    process.stop();
    assert_eq!(tracked.verdict(), Verdict::Alive);
    assert_pending(pin!(tracked.exited())).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_zombie_main_thread_with_a_living_thread_is_alive() {
    let mut process = start(&["--headless"]);
    let tracked = track(&[&process]);
    gangway_tests::eventually("the main thread ends", || crate::state(process.pid()) == Some('Z'));
    assert_eq!(tracked.verdict(), Verdict::Alive);
    let mut watcher = pin!(tracked.exited());
    assert_pending(watcher.as_mut()).await;
    drop(process.take_writer());
    within(watcher).await.unwrap();
}

/// The test uses up all descriptors, so that `/proc` cannot be read. That would fail other tests,
/// so it runs itself again in a process of its own.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_failing_probe_is_unknown() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    if std::env::var_os("ALONE").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output = again.arg("a_failing_probe_is_unknown").env("ALONE", "1").output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
            "{output:?}"
        );
    }
    let mut process = start(&[]);
    let (tracked, tree) = (track(&[&process]), spawn_tree(&[]));
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: Some(0), ..limit }).unwrap();
    assert_eq!((tracked.verdict(), tree.verdict().await), (Verdict::Unknown, Verdict::Unknown));
    assert!(Tracked::new().track(process.pid()).is_err());
    let mut watcher = pin!(tracked.exited());
    assert_pending(watcher.as_mut()).await;
    assert_pending(pin!(tree.exited())).await;
    setrlimit(Resource::Nofile, limit).unwrap();
    assert_eq!(tracked.verdict(), Verdict::Alive);
    process.kill();
    within(watcher).await.unwrap();
}

#[tokio::test]
async fn a_tree_outlives_its_launcher() {
    let mut tree = spawn_tree(&["--launch"]);
    let server = ask_pid(&mut tree, "pid").await;
    await_gone(&[tree.id()]);
    let stdin = tree.stdin.take();
    assert_eq!(tree.verdict().await, Verdict::Alive);
    assert!(tree.status().unwrap().success());
    let mut watcher = pin!(tree.exited());
    assert_pending(watcher.as_mut()).await;
    drop(stdin);
    within(watcher).await.unwrap();
    assert_eq!(tree.verdict().await, Verdict::Dead);
    assert!(!runs(server));
}

#[tokio::test]
async fn a_helper_keeps_a_tree_alive_until_it_is_stopped() {
    let mut tree = spawn_tree(&[]);
    let helper = ask_pid(&mut tree, "helper").await;
    tree.stdin = None;
    await_gone(&[tree.id()]);
    assert_eq!(tree.verdict().await, Verdict::Alive);
    assert_pending(pin!(tree.exited())).await;
    assert!(tree.stop(Duration::from_millis(10)).await.unwrap().success());
    assert!(!runs(helper));
}

#[tokio::test]
async fn dropping_a_tree_kills_it() {
    let mut tree = spawn_tree(&["--stay"]);
    let pids = [tree.id(), ask_pid(&mut tree, "helper").await];
    drop(tree);
    await_gone(&pids);
}
