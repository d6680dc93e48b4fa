//! A runtime on one thread runs only inside `block_on`. Whatever happens outside that was done in
//! a turn.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinHandle, yield_now};

use super::task::{SharedTask, outside_turns, poll_step, take_turn};

#[cfg(target_os = "linux")]
mod link;

const DEADLINE: Duration = Duration::from_secs(20);

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

fn run<T>(runtime: &Runtime, future: impl Future<Output = T>) -> T {
    runtime.block_on(async { tokio::time::timeout(DEADLINE, future).await.unwrap() })
}

/// Spawns a task that has had its first poll, and goes on to `rest` once it is told to.
fn waiting(
    runtime: &Runtime,
    rest: impl Future<Output = ()> + Send + 'static,
) -> (oneshot::Sender<()>, JoinHandle<()>) {
    let ((go, told), (started, has_started)) = (oneshot::channel(), oneshot::channel());
    let _entered = runtime.enter();
    let task = tokio::spawn(SharedTask::new(async {
        started.send(()).unwrap();
        told.await.unwrap();
        rest.await;
    }));
    run(runtime, has_started).unwrap();
    (go, task)
}

#[test]
fn a_turn_runs_what_it_wakes_and_what_that_wakes_with_the_runtime_at_hand() {
    let (runtime, (done, mut is_done)) = (runtime(), oneshot::channel());
    let (second, last) = waiting(&runtime, async { done.send(tokio::spawn(async {})).unwrap() });
    let (first, _) = waiting(&runtime, async { second.send(()).unwrap() });
    take_turn(|| first.send(())).unwrap();
    run(&runtime, is_done.try_recv().unwrap()).unwrap();
    run(&runtime, last).unwrap();
}

#[test]
fn a_turn_ends_after_some_steps_or_at_a_heavy_one_and_the_owner_does_the_rest() {
    for (heavy, expected) in [(usize::MAX, 1..100), (2, 2..3)] {
        let (runtime, steps) = (runtime(), Arc::new(AtomicUsize::new(0)));
        let counter = steps.clone();
        let (go, task) = waiting(&runtime, async move {
            for step in 0..100 {
                poll_fn(|cx| poll_step(cx, || step != heavy)).await;
                counter.fetch_add(1, Ordering::Relaxed);
            }
        });
        take_turn(|| go.send(())).unwrap();
        assert!(expected.contains(&steps.load(Ordering::Relaxed)), "{steps:?}");
        run(&runtime, task).unwrap();
        assert_eq!(steps.load(Ordering::Relaxed), 100);
    }
}

#[test]
fn a_part_outside_turns_goes_on_only_on_its_own_thread_however_often_it_is_woken() {
    let (runtime, (sender, mut received)) = (runtime(), mpsc::unbounded_channel());
    let (echo, mut echoed) = mpsc::unbounded_channel();
    let (go, _) = waiting(&runtime, async move {
        let part = pin!(async {
            while let Some(number) = received.recv().await {
                echo.send(number).unwrap();
            }
        });
        outside_turns(part).await;
    });
    go.send(()).unwrap();
    for number in 0..3 {
        take_turn(|| sender.send(number)).unwrap();
        assert!(echoed.is_empty());
        assert_eq!(run(&runtime, echoed.recv()), Some(number));
    }
}

#[test]
fn a_task_that_keeps_waking_itself_does_not_keep_the_turn() {
    let runtime = runtime();
    let (go, task) = waiting(&runtime, async {
        loop {
            yield_now().await;
        }
    });
    take_turn(|| go.send(())).unwrap();
    task.abort();
    assert!(run(&runtime, task).unwrap_err().is_cancelled());
}

#[test]
fn a_panic_in_a_turn_is_the_tasks_and_not_the_apps() {
    let runtime = runtime();
    let (go, task) = waiting(&runtime, async { panic!("a bug") });
    take_turn(|| go.send(())).unwrap();
    assert!(run(&runtime, task).unwrap_err().is_panic());
}

#[test]
fn a_task_ends_with_its_runtime_although_its_waker_lives_on() {
    let (runtime, (kept, mut is_kept)) = (runtime(), oneshot::channel());
    let (go, _) = waiting(&runtime, async { kept.send(()).unwrap() });
    drop(runtime);
    assert_eq!(is_kept.try_recv(), Err(oneshot::error::TryRecvError::Closed));
    assert!(take_turn(|| go.send(())).is_err());
}

#[test]
fn no_wake_up_is_lost_while_two_threads_take_turns_and_the_owner_runs() {
    const ROUNDS: usize = 5000;
    let runtime = runtime();
    let (sender, mut receiver) = mpsc::unbounded_channel::<std::sync::mpsc::Sender<()>>();
    let (go, task) = waiting(&runtime, async move {
        while let Some(answer) = receiver.recv().await {
            answer.send(()).unwrap();
        }
    });
    go.send(()).unwrap();
    let askers = [sender.clone(), sender].map(|sender| {
        thread::spawn(move || {
            let (answer, answered) = std::sync::mpsc::channel();
            let ask = |_: &usize| {
                take_turn(|| sender.send(answer.clone())).unwrap();
                answered.recv_timeout(DEADLINE).is_ok()
            };
            (0..ROUNDS).take_while(ask).count()
        })
    });
    run(&runtime, task).unwrap();
    assert_eq!(askers.map(|asker| asker.join().unwrap()), [ROUNDS; 2]);
}
