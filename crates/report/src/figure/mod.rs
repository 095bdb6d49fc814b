//! Raster figures that carry their own labels.

mod animation;
mod canvas;
mod palette;
mod sheet;
mod text;

pub use animation::traversals_gif;
pub use sheet::traversals_png;
