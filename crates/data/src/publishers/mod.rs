//! The published data sets, in the layouts in which they are downloaded.

mod arrays;
mod cars3d;
mod faces;
mod matrix;
mod nvidia;
mod splits;

use serde::{Deserialize, Serialize};
use unbraid_core::text::quote;

use crate::cache::Spool;
use crate::files::Tree;
use crate::images::Manifest;
use crate::{Error, OpenOptions};
pub(crate) use arrays::{Recognised, recognise};
pub(crate) use faces::lists_beside;
pub(crate) use matrix::is_matrix;
pub(crate) use splits::same_split;

/// The side at which the benchmarks are usually trained.
const TRAINING_SIDE: usize = 64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Publisher {
    Dsprites,
    Shapes3d,
    Mpi3d,
    Cars3d,
    SmallNorb,
    Falcor3d,
    Isaac3d,
    Mnist,
    FashionMnist,
    CelebA,
    UtkFace,
}

impl Publisher {
    pub fn title(self) -> &'static str {
        match self {
            Self::Dsprites => "dSprites",
            Self::Shapes3d => "Shapes3D",
            Self::Mpi3d => "MPI3D",
            Self::Cars3d => "Cars3D",
            Self::SmallNorb => "SmallNORB",
            Self::Falcor3d => "Falcor3D",
            Self::Isaac3d => "Isaac3D",
            Self::Mnist => "MNIST",
            Self::FashionMnist => "Fashion-MNIST",
            Self::CelebA => "CelebA",
            Self::UtkFace => "UTKFace",
        }
    }

    /// Refuses a part of a data set that has none.
    fn whole(self, tree: &Tree, part: Option<&str>) -> Result<(), Error> {
        part.map_or(Ok(()), |part| {
            let detail = format!("{} has no part {}; leave it out", self.title(), quote(part));
            Err(Error::images(&tree.place, detail))
        })
    }
}

/// Converts a folder or archive if it has the layout of a published data set.
pub(crate) fn convert(
    tree: &Tree,
    part: Option<&str>,
    options: &OpenOptions,
    spool: &mut Spool,
) -> Result<Option<Manifest>, Error> {
    let readers = [
        cars3d::convert,
        nvidia::convert,
        faces::celeba,
        faces::utkface,
        splits::convert,
    ];
    let mut results = readers
        .into_iter()
        .map(|convert| convert(tree, part, options, spool));
    results.find_map(Result::transpose).transpose()
}

/// The last part of a path.
fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
