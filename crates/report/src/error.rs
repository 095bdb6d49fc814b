//! What can go wrong while drawing.

/// Why a figure or a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A figure was asked for with no latents or pictures in it.
    #[error("there is nothing to draw")]
    NoTraversals,
    /// A picture's bytes do not fit its shape.
    #[error(
        "cannot draw {bytes} bytes as a {height}×{width}×{channels} picture: \
         it needs at least one pixel, 1 to 4 channels and one byte for each value"
    )]
    BadPicture {
        /// The stated height.
        height: usize,
        /// The stated width.
        width: usize,
        /// The stated number of channels.
        channels: usize,
        /// The number of bytes given.
        bytes: usize,
    },
    /// A traversal is empty, or does not line up with the first one.
    #[error(
        "cannot draw the traversal of z{latent}: every latent needs the same number of \
         base samples and steps, at least one of each, and pictures of one shape"
    )]
    UnevenTraversal {
        /// The latent's index.
        latent: usize,
    },
    /// The same for the film of this name.
    #[error("cannot draw the film '{0}': it is empty, or does not line up with the others")]
    UnevenFilm(String),
    /// A matrix lacks a value, or has one too many.
    #[error("a matrix does not have a value for each of {rows} rows and {columns} columns")]
    UnevenMatrix {
        /// The number of rows.
        rows: usize,
        /// The number of headings.
        columns: usize,
    },
    /// An image encoder refused its input.
    #[error("cannot encode a {format} image: {reason}")]
    Encoding {
        /// `PNG`, `JPEG` or `GIF`.
        format: &'static str,
        /// The encoder's message.
        reason: String,
    },
}

impl Error {
    pub(crate) fn encoding(format: &'static str, reason: impl ToString) -> Self {
        let reason = reason.to_string();
        Self::Encoding { format, reason }
    }
}

impl From<Error> for unbraid_core::Error {
    fn from(error: Error) -> Self {
        Self::Drawing(error.to_string())
    }
}
