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

/// Starts to listen for a signal to stop, and with `with_stdin` also for the end of stdin. The
/// future resolves at the first of those, with the goodbye to send the children.
pub fn requested(with_stdin: bool) -> io::Result<impl Future<Output = Goodbye>> {
    let signal = stop_signal()?;
    let (ended, stdin_end) = oneshot::channel();
    if with_stdin {
        // Stdin gets a plain thread, since a read in the runtime's own pool would keep the process
        // from exiting on a signal.
        std::thread::spawn(move || {
            // The app may have made the pipe non-blocking. `WouldBlock` then means that the pipe is
            // empty, and not that it has ended.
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
