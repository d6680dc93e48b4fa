//! What makes `serve` stop.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;

use gangway_protocol::link::goodbye::{Goodbye, Reason};
use tokio::sync::oneshot;

#[cfg(unix)]
use self::unix::stop_signal;
#[cfg(windows)]
use self::windows::stop_signal;

/// Resolves on a signal, or with `with_stdin` at the end of stdin too. It listens from this call on,
/// and gives what to tell the children.
pub fn requested(with_stdin: bool) -> io::Result<impl Future<Output = Goodbye>> {
    let signal = stop_signal()?;
    let (ended, stdin_end) = oneshot::channel();
    if with_stdin {
        // A read on the runtime's own pool would keep the process from exiting on a signal.
        std::thread::spawn(move || {
            // The app may have made the pipe non-blocking, and an empty one has not ended.
            while io::copy(&mut io::stdin(), &mut io::sink())
                .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
            {
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
            let _ = ended.send(());
        });
    }
    Ok(async move {
        tokio::select! {
            () = signal => {
                tracing::info!("stopping on a signal");
                Goodbye::quit(None)
            }
            // A pipe ends in the same way whether its holder quits or is killed.
            Ok(()) = stdin_end => {
                tracing::info!("stopping, since stdin has ended");
                Goodbye::new(Reason::Other, "the app has ended, in order or by a crash")
            }
        }
    })
}
