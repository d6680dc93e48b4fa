//! Tasks of the bridge's thread that another thread may run for a turn.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker, ready};
use std::{mem, thread};

use gangway_protocol::locked;
use tokio::runtime::Handle;

/// How many steps a turn has, so that a flood cannot keep the app's thread. Running a task is one,
/// as is each [`poll_step`]. A message takes four.
const STEPS: usize = 16;

thread_local! {
    static TURN: RefCell<Turn> = RefCell::default();
}

#[derive(Default)]
struct Turn {
    /// `None` between turns.
    steps_left: Option<usize>,
    woken: VecDeque<Arc<Shared>>,
}

/// Runs `act`, and then on this thread the shared tasks that it woke, and those that they wake.
/// What is left when the turn ends goes to the tasks' own thread, as does one that is running there.
pub fn take_turn<T>(act: impl FnOnce() -> T) -> T {
    TURN.with_borrow_mut(|turn| turn.steps_left = Some(STEPS));
    let result = act();
    while let Some(task) = TURN.with_borrow_mut(Turn::next_task) {
        let _runtime = task.runtime.enter();
        task.run();
    }
    TURN.take().woken.iter().for_each(|task| task.wake_owner());
    result
}

/// Asks before a step of a [`SharedTask`] that loops. It is always ready on the task's own thread.
/// A turn ends at a step that is not light, and that thread goes on from there.
pub(crate) fn poll_step(cx: &Context<'_>, is_light: impl FnOnce() -> bool) -> Poll<()> {
    if TURN.with_borrow_mut(|turn| turn.allows_step(is_light)) {
        return Poll::Ready(());
    }
    cx.waker().wake_by_ref();
    Poll::Pending
}

/// Runs a part of a [`SharedTask`] on the task's own thread alone.
pub(crate) async fn outside_turns<T>(mut part: Pin<&mut impl Future<Output = T>>) -> T {
    poll_fn(|cx| {
        ready!(poll_step(cx, || false));
        part.as_mut().poll(cx)
    })
    .await
}

impl Turn {
    fn allows_step(&mut self, is_light: impl FnOnce() -> bool) -> bool {
        let Some(steps) = &mut self.steps_left else { return true };
        let is_allowed = *steps > 0 && is_light();
        *steps = if is_allowed { *steps - 1 } else { 0 };
        is_allowed
    }

    fn next_task(&mut self) -> Option<Arc<Shared>> {
        if self.allows_step(|| true) { self.woken.pop_front() } else { None }
    }
}

/// A future, to be spawned, that a thread in its turn may poll as well. It ends, panics and is
/// dropped as the future in it would be.
pub(crate) struct SharedTask(Arc<Shared>);

struct Shared {
    /// Locked for each poll. `None` once it has ended.
    future: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
    state: Mutex<State>,
    runtime: Handle,
}

struct State {
    /// It was woken since its last poll began.
    is_due: bool,
    /// The thread that polls it looks at `is_due` afterwards, so that no other has to wait.
    is_running: bool,
    outcome: Option<thread::Result<()>>,
    /// Wakes the [`SharedTask`].
    owner: Waker,
}

impl SharedTask {
    pub(crate) fn new(future: impl Future<Output = ()> + Send + 'static) -> Self {
        let owner = Waker::noop().clone();
        Self(Arc::new(Shared {
            future: Mutex::new(Some(Box::pin(future))),
            state: Mutex::new(State { is_due: true, is_running: false, outcome: None, owner }),
            runtime: Handle::current(),
        }))
    }
}

impl Future for SharedTask {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        locked(&self.0.state).owner.clone_from(cx.waker());
        self.0.run();
        let outcome = locked(&self.0.state).outcome.take();
        match outcome {
            None => Poll::Pending,
            Some(Ok(())) => Poll::Ready(()),
            Some(Err(panic)) => resume_unwind(panic),
        }
    }
}

/// Waits for a poll on another thread, so that the future never outlives its runtime.
impl Drop for SharedTask {
    fn drop(&mut self) {
        locked(&self.0.future).take();
    }
}

impl Shared {
    /// Polls the future once, if that is due and no other thread is at it.
    fn run(self: &Arc<Self>) {
        let mut state = locked(&self.state);
        if state.is_running || !mem::take(&mut state.is_due) {
            return;
        }
        state.is_running = true;
        drop(state);
        let outcome = self.poll_future();
        let mut state = locked(&self.state);
        state.is_running = false;
        if outcome.is_some() {
            state.outcome = outcome;
            state.owner.wake_by_ref();
        } else if state.is_due {
            drop(state);
            self.schedule();
        }
    }

    /// Returns how the future ended, if it has now.
    fn poll_future(self: &Arc<Self>) -> Option<thread::Result<()>> {
        let (mut slot, waker) = (locked(&self.future), Waker::from(self.clone()));
        let future = slot.as_mut()?;
        let poll = || future.as_mut().poll(&mut Context::from_waker(&waker));
        let outcome = match catch_unwind(AssertUnwindSafe(poll)) {
            Ok(Poll::Pending) => return None,
            ended => ended.map(drop),
        };
        *slot = None;
        Some(outcome)
    }

    fn schedule(self: &Arc<Self>) {
        if TURN.with_borrow(|turn| turn.steps_left.is_some()) {
            TURN.with_borrow_mut(|turn| turn.woken.push_back(self.clone()));
        } else {
            self.wake_owner();
        }
    }

    fn wake_owner(&self) {
        locked(&self.state).owner.wake_by_ref();
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        let mut state = locked(&self.state);
        state.is_due = true;
        if !state.is_running {
            drop(state);
            self.schedule();
        }
    }
}
