//! Bounds on what an image or an option may ask for. `docs/data.md` lists them.

use unbraid_core::{Error, Result};

/// The shortest side of a served image.
pub(crate) const MIN_SIDE: usize = 8;
/// The longest side of a served image.
pub(crate) const MAX_SIDE: usize = 1024;
/// The longest side of a stored image, which is resized on loading.
pub(crate) const MAX_STORED_SIDE: usize = 8192;
/// The longest side of a picture file.
pub(crate) const MAX_PICTURE_SIDE: u32 = 16_384;
/// The most bytes in a file that is read whole, and in one decoded picture.
pub(crate) const MAX_PICTURE_BYTES: u64 = 1 << 29;

/// The most frames in a sequence. Every frame is decoded in each step, so more is likely a mistake.
pub const MAX_FRAMES: usize = 65;

/// The most transformations. A model has two networks for each of them.
pub const MAX_TRANSFORMATIONS: usize = 64;

/// Refuses to serve images outside [`MIN_SIDE`] to [`MAX_SIDE`].
pub(crate) fn check_size(place: &str, height: usize, width: usize) -> Result<()> {
    let sides = MIN_SIDE..=MAX_SIDE;
    if sides.contains(&height) && sides.contains(&width) {
        return Ok(());
    }
    Err(Error::Data(format!(
        "cannot serve '{place}' at {height}×{width} pixels; \
         set an image size from {MIN_SIDE} to {MAX_SIDE}"
    )))
}
