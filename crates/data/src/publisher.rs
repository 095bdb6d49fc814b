//! The published data sets whose layouts are recognised.

use serde::{Deserialize, Serialize};

/// The side at which the benchmarks are usually trained.
pub(crate) const TRAINING_SIDE: usize = 64;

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
}
