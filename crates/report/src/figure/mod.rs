//! Raster figures that carry their own labels.

mod animation;
mod canvas;
mod column_map;
mod contact_sheet;
mod palette;
mod picture_grid;
mod sheet;
mod text;

pub use animation::traversals_gif;
pub use column_map::column_map_png;
pub use contact_sheet::pictures_png;
pub use picture_grid::PictureGrid;
pub use sheet::traversals_png;
