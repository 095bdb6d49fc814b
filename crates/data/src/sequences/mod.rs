//! Sequences of images, each of which shows one transformation.
//!
//! They are made by warping any images, by walking along a factor of a grid, or they are recorded.
//! [`Sequences`] is also a [`Dataset`] of single frames, so that any method and score can use it.

mod recorded;
mod set;
mod source;
mod split;
mod walk;
mod warp;
mod warped;

use unbraid_core::Result;
use unbraid_core::text::list;

use crate::error::bad_sequences;
use crate::images::Alteration;
use crate::{Dataset, Opened};

pub use crate::limits::{MAX_FRAMES, MAX_TRANSFORMATIONS};
pub use crate::sequence_options::{SequenceKind, SequenceOptions};
pub use set::Sequences;
pub use source::{Move, Sequence};
pub use split::Split;

/// Turns the opened images into sequences. `clips` are there if they were stored as such.
pub(crate) fn apply(source: &str, mut opened: Opened, options: &SequenceOptions) -> Result<Opened> {
    let (inner, notes) = (&*opened.dataset, &mut opened.notes);
    if inner.form().image().is_none() {
        let detail = "it is a table, and sequences need images; give pictures or an image array";
        return Err(bad_sequences(source, detail));
    }
    let spec = match (options.kind, opened.clips.take()) {
        (None | Some(SequenceKind::Recorded), Some(clips)) => {
            recorded::spec(source, inner, clips, options, notes)?
        }
        (Some(SequenceKind::Recorded), None) => {
            let detail = "it holds single images; give an N×T×H×W×C array (or a grey one with \
                          --set axes=NTHW) or a folder for each sequence, or warp these with \
                          --set sequences=images";
            return Err(bad_sequences(source, detail));
        }
        (Some(SequenceKind::Factors), _) => walk::spec(source, inner, options)?,
        (None, None) if walk::suits(inner, options) => walk::spec(source, inner, options)?,
        (None | Some(SequenceKind::Images), _) => warped::spec(inner, options)?,
    };
    let how = match spec.kind {
        SequenceKind::Images => "are made by warping the images",
        SequenceKind::Factors => "walk along the factors",
        SequenceKind::Recorded => "are as recorded",
    };
    notes.push(format!(
        "sequences of {} frames {how}: {}",
        spec.steps + 1,
        list(&spec.names)
    ));
    if spec.turns_hue && looks_grey(inner) {
        opened.preparation.red = true;
        opened.dataset = Alteration::Red.apply(opened.dataset);
    }
    opened.dataset = Box::new(Sequences::new(opened.dataset, spec));
    Ok(opened)
}

/// Whether the images are grey, judged by a sample from all over the set.
fn looks_grey(data: &dyn Dataset) -> bool {
    const LOOKED_AT: usize = 64;
    let channels = data.form().image().map_or(1, |shape| shape.channels);
    let mut image = vec![0.0; data.form().values()];
    let mut rows = (0..data.len()).step_by(data.len().div_ceil(LOOKED_AT));
    rows.all(|row| {
        data.write_sample(row, &mut image);
        (image.chunks(channels)).all(|pixel| pixel.iter().all(|&level| level == pixel[0]))
    })
}
