//! Rendered data: stand-ins for two benchmarks, with the originals' full factor grids, and discs.

mod discs;
mod grid;
mod room;
mod scene;
mod solid;
mod sprite;
mod vector;

use crate::Dataset;
use discs::{Discs, Law};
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
    Discs(&'static str, Law),
}

impl Lookalike {
    pub const DISCS: [Self; 5] = [
        Self::Discs("soft-discs", Law::Independent),
        Self::Discs("soft-discs-split", Law::Split),
        Self::Discs("soft-discs-loose", Law::Tied(0.4)),
        Self::Discs("soft-discs-tight", Law::Tied(0.2)),
        Self::Discs("soft-discs-tied", Law::Tied(0.0)),
    ];

    pub fn named(name: &str) -> Option<Self> {
        [Self::Dsprites, Self::Shapes3d]
            .into_iter()
            .chain(Self::DISCS)
            .find(|each| each.name() == name)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Dsprites => "dsprites-lookalike",
            Self::Shapes3d => "shapes3d-lookalike",
            Self::Discs(name, _) => name,
        }
    }

    pub fn dataset(self, size: Option<(usize, usize)>) -> Box<dyn Dataset> {
        let (height, width) = size.unwrap_or((NATIVE_SIDE, NATIVE_SIDE));
        match self {
            Self::Dsprites => Box::new(Grid::new(self.name(), Sprite::new(height, width))),
            Self::Shapes3d => Box::new(Grid::new(self.name(), Room::new(height, width))),
            Self::Discs(name, law) => {
                let (height, width) = size.unwrap_or((discs::SIDE, discs::SIDE));
                Box::new(Discs::new(name, law, height, width))
            }
        }
    }
}
