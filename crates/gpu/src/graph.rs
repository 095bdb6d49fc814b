//! The launches of a step, recorded once and replayed many times.
#![allow(unsafe_code)]

use cubecl::prelude::Client;
use unbraid_core::panics;

use crate::counts::Counts;
use crate::failure::Failure;

/// Recorded launches. A replay reads and writes the very memory that the recording used.
pub struct Graph {
    graph: cubecl::client::Graph,
    launches: u64,
}

/// Runs `work` so that its allocations are the same each time, since a recording may allocate nothing new.
///
/// Usually the card's own thread allocates, and finds a buffer free or not depending on how far the
/// caller has run ahead. So `work` runs on that thread. It draws on the pool of exact sizes, because
/// the usual pool hands out any buffer that is large enough.
pub(crate) fn with_repeatable_memory<T: Send + 'static>(
    client: &Client,
    work: impl FnOnce() -> T + Send,
) -> Result<T, Failure> {
    let counts = Counts::so_far();
    let (outcome, counts) = client.exclusive(|| {
        Counts::change(|own| *own = counts);
        // The batches of queued launches then end at the same places too.
        let flushed = client.flush();
        let outcome = client.memory_persistent_allocation(work, panics::catch);
        (flushed.map(|()| outcome), Counts::so_far())
    })?;
    Counts::change(|own| *own = counts);
    Ok(outcome?.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

impl Graph {
    /// See [`Card::record`](crate::Card::record).
    pub(crate) fn record<T>(
        client: &Client,
        work: impl FnOnce() -> T,
    ) -> Result<(Self, T), Failure> {
        client.graph_prepare()?;
        client.start_capture()?;
        let before = Counts::so_far();
        // A recording that is left open would swallow all later work on this card.
        let outcome = panics::catch(work);
        let launches = (Counts::so_far() - before).launches;
        Counts::change(|counts| *counts = before);
        let graph = client.stop_capture();
        let result = outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((
            Self {
                graph: graph?,
                launches,
            },
            result,
        ))
    }

    /// Queues the recorded launches.
    pub fn replay(&self) -> Result<(), Failure> {
        Counts::change(|counts| counts.launches += self.launches);
        // SAFETY: CubeCL keeps every page that the recording touched from being moved or reused
        // while the graph lives, and all work on a card is queued on one stream.
        Ok(unsafe { self.graph.replay() }?)
    }
}
