//! Rendered stand-ins for two benchmarks, with the originals' full factor grids.

mod grid;
mod room;
mod scene;
mod solid;
mod sprite;
mod vector;

use crate::Dataset;
use grid::Grid;
use room::Room;
pub(crate) use sprite::FACTORS as DSPRITES_FACTORS;
use sprite::Sprite;

/// The height and width of both originals.
const NATIVE_SIDE: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Lookalike {
    Dsprites,
    Shapes3d,
}

impl Lookalike {
    pub const ALL: [Self; 2] = [Self::Dsprites, Self::Shapes3d];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|each| each.name() == name)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Dsprites => "dsprites-lookalike",
            Self::Shapes3d => "shapes3d-lookalike",
        }
    }

    pub fn dataset(self, size: Option<(usize, usize)>) -> Box<dyn Dataset> {
        let (height, width) = size.unwrap_or((NATIVE_SIDE, NATIVE_SIDE));
        match self {
            Self::Dsprites => Box::new(Grid::new(self.name(), Sprite::new(height, width))),
            Self::Shapes3d => Box::new(Grid::new(self.name(), Room::new(height, width))),
        }
    }
}
