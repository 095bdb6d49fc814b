//! What to draw of a run: its latents, or some of its flows.

use std::path::PathBuf;

/// What [`Run::traverse`](crate::Run::traverse) is to draw.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraverseOptions {
    /// Flows to follow. Each is one film, such as `scale:4,rotation+hue`: a comma switches to other
    /// flows, a plus adds them, and a colon gives the steps.
    pub flows: Vec<String>,
    /// A picture to start from, or any source of images; by default some of the run's own.
    pub image: Option<String>,
    /// How to read `image`, as in [`EncodeOptions::settings`](crate::EncodeOptions::settings).
    pub settings: Vec<(String, String)>,
    /// A `.png`, or a `.gif` for images and a `.csv` for a table; by default both, in the run folder.
    pub out: Option<PathBuf>,
}
