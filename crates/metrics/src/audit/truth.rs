//! What a synthetic code is known to be, and which definitions of "disentangled" that meets.

use crate::definition::Definition;

/// How a code's latents depend on the factors, by construction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    /// Each factor has one latent to itself.
    OneToOne,
    /// Each factor has several latents to itself.
    Split,
    /// Some factors have a latent to themselves, and the rest move none.
    Partial,
    /// Some latent responds to several factors, each of which moves several latents.
    Mixed,
    /// No latent responds to any factor.
    Empty,
}

impl Truth {
    /// Whether such a code is disentangled in this sense.
    pub fn meets(self, definition: Definition) -> bool {
        match self {
            Self::OneToOne => true,
            Self::Split => definition != Definition::Compact,
            Self::Partial => definition == Definition::Modular,
            Self::Mixed | Self::Empty => false,
        }
    }
}
