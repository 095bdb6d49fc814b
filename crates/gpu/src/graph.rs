//! The launches of a step, recorded once and replayed many times.
#![allow(unsafe_code)]

use cubecl::prelude::Client;

use crate::counts::Counts;
use crate::failure::Failure;

/// Recorded launches. A replay reads and writes the very memory that the recording used.
pub struct Graph {
    graph: cubecl::client::Graph,
    launches: u64,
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
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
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
