//! Handles Ctrl-C and SIGTERM: saves a checkpoint first if there is work to lose, and otherwise
//! exits at once.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

#[derive(Default)]
pub struct Signals {
    received: Arc<AtomicBool>,
    exit_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub fn register(&self) -> io::Result<()> {
        self.defer(false);
        // A second signal does not force an exit: `timeout` and schedulers send theirs twice.
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            let status = crate::output::INTERRUPTED.into();
            flag::register_conditional_shutdown(signal, status, self.exit_at_once.clone())?;
            flag::register(signal, self.received.clone())?;
        }
        // With a handler, a write past `ulimit -f` fails like a full disk instead of killing us.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(())
    }

    /// While deferred, a signal does not end the process. It only sets [`Self::received`].
    pub fn defer(&self, deferred: bool) {
        self.exit_at_once.store(!deferred, Ordering::SeqCst);
    }

    pub fn received(&self) -> bool {
        self.received.load(Ordering::SeqCst)
    }
}

/// SIGHUP, so that closing the terminal saves the run too. It is not handled without a terminal,
/// because a handler would undo `nohup`.
#[cfg(unix)]
fn hang_up() -> Option<c_int> {
    io::IsTerminal::is_terminal(&io::stderr()).then_some(signal_hook::consts::SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<c_int> {
    None
}
