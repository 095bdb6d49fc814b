//! What opening a source gives.

use unbraid_table::Factor;

use crate::cache::Converted;
use crate::clips::Clips;
use crate::factors::FactorTable;
use crate::images::ImageSet;
use crate::publisher::Publisher;
use crate::{Dataset, Preparation, Skipped};

/// A data set, and what was inferred in opening it.
pub struct Opened {
    /// The samples and their factors.
    pub dataset: Box<dyn Dataset>,
    /// One line for each inference, meant for standard error.
    pub notes: Vec<String>,
    /// The files of a folder or archive that gave no image, in order of path.
    pub skipped: Vec<Skipped>,
    /// How the images were prepared. A trained model applies the same to new images.
    pub preparation: Preparation,
    /// The share of the images' values that lay outside their range.
    pub clipped: f64,
    /// The name of the published data set whose layout was recognised.
    pub title: Option<&'static str>,
    /// The rows that belong together, if they are stored as sequences.
    pub(crate) clips: Option<Clips>,
}

impl Opened {
    pub(crate) fn new(dataset: Box<dyn Dataset>, notes: Vec<String>) -> Self {
        Self {
            dataset,
            notes,
            skipped: Vec::new(),
            preparation: Preparation::default(),
            clipped: 0.0,
            title: None,
            clips: None,
        }
    }

    /// Serves converted images with these factors.
    pub(crate) fn converted(
        (manifest, pixels): Converted,
        factors: Vec<Factor>,
        notes: Vec<String>,
    ) -> Self {
        let images = ImageSet {
            shape: manifest.shape,
            pixels,
            ids: manifest.ids,
            factors: FactorTable::new(factors),
        };
        Self {
            skipped: manifest.skipped,
            preparation: manifest.preparation,
            clipped: manifest.clipped,
            title: manifest.publisher.map(Publisher::title),
            ..Self::new(Box::new(images), notes)
        }
    }
}
