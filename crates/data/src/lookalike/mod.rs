//! Rendered data: stand-ins for two benchmarks, with the originals' full factor grids, and discs.

mod discs;
mod grid;
mod room;
mod scene;
mod solid;
mod sprite;
mod vector;

use crate::Dataset;
use discs::{DiscFactors, Discs};
use grid::{NATIVE_SIDE, RenderedGrid};
use room::Room;
use sprite::Sprite;

pub(crate) use sprite::FACTORS as DSPRITES_FACTORS;

/// A data set that is rendered, and so has no files.
pub(crate) struct Lookalike {
    /// What users type.
    pub name: &'static str,
    /// What it holds, in a few words.
    pub title: &'static str,
    subject: Subject,
}

enum Subject {
    Sprites,
    Rooms,
    Discs(DiscFactors),
}

pub(crate) static LOOKALIKES: [Lookalike; 7] = [
    Lookalike {
        name: "dsprites-lookalike",
        title: "a rendered imitation of dsprites",
        subject: Subject::Sprites,
    },
    Lookalike {
        name: "shapes3d-lookalike",
        title: "a rendered imitation of shapes3d",
        subject: Subject::Rooms,
    },
    Lookalike {
        name: "soft-discs",
        title: "discs of any place and radius, at 16×16",
        subject: Subject::Discs(DiscFactors::Independent),
    },
    Lookalike {
        name: "soft-discs-split",
        title: "those discs, with x the mean of two factors",
        subject: Subject::Discs(DiscFactors::Split),
    },
    Lookalike {
        name: "soft-discs-loose",
        title: "those discs, with x and radius loosely correlated",
        subject: Subject::Discs(DiscFactors::Tied(0.4)),
    },
    Lookalike {
        name: "soft-discs-tight",
        title: "those discs, with x and radius tightly correlated",
        subject: Subject::Discs(DiscFactors::Tied(0.2)),
    },
    Lookalike {
        name: "soft-discs-tied",
        title: "those discs, with x and radius equal",
        subject: Subject::Discs(DiscFactors::Tied(0.0)),
    },
];

impl Lookalike {
    pub fn named(name: &str) -> Option<&'static Self> {
        LOOKALIKES.iter().find(|each| each.name == name)
    }

    pub fn dataset(&self, size: Option<(usize, usize)>) -> Box<dyn Dataset> {
        let (height, width) = size.unwrap_or((NATIVE_SIDE, NATIVE_SIDE));
        match self.subject {
            Subject::Sprites => Box::new(RenderedGrid::new(self.name, Sprite::new(height, width))),
            Subject::Rooms => Box::new(RenderedGrid::new(self.name, Room::new(height, width))),
            Subject::Discs(law) => {
                let (height, width) = size.unwrap_or((discs::SIDE, discs::SIDE));
                Box::new(Discs::new(self.name, law, height, width))
            }
        }
    }
}
