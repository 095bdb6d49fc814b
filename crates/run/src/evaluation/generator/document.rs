//! The generator on a run's page.

use unbraid_core::Result;
use unbraid_core::number::brief;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Curve, Document, HeatMap, PictureGrid, Section};

use super::{GeneratorAxis, GeneratorScores};
use crate::data::images::picture;
use crate::folder::log::{self, curves};
use crate::model::Run;

const COLUMNS: usize = 10;
const ROWS: usize = 4;

impl Run {
    /// The page's sections on the generator, or none if the model has no generator. Without
    /// `scores`, only generated images are shown.
    pub(crate) fn generator_sections(
        &self,
        scores: Option<&GeneratorScores>,
    ) -> Result<Vec<Section>> {
        let Some((generator, shape)) = self.model.method.generative().zip(self.form().image())
        else {
            return Ok(Vec::new());
        };
        let (_, images) = generator.generate(ROWS * COLUMNS, 0);
        let samples = Section::new("Generated images", "From random codes. The scores are of real images, and can be trusted only as far as these look like them.", [Block::Pictures(PictureGrid {
                title: "Samples".into(),
                captions: vec![String::new(); COLUMNS],
                pictures: images.values().chunks(shape.values()).map(|pixels| picture(shape, pixels)).collect(),
            })]).with(scores.map(|scores| Block::Table(scores.metrics.table(|_| true))));
        let curves = curves(&log::read(&self.path, self.step())?);
        let others = scores
            .into_iter()
            .flat_map(|scores| [differences(scores, curves.clone()), Some(axes(scores))]);
        Ok([samples].into_iter().chain(others.flatten()).collect())
    }
}

impl GeneratorScores {
    /// The summary figures.
    pub fn document(&self) -> Document {
        let facts = self
            .values()
            .map(|(key, value)| Block::fact(key, brief(value)));
        Document::brief("generator", "The generator", facts).warning_of(&self.warnings)
    }
}

fn cell(value: Option<f64>) -> String {
    match value {
        Some(value) if value.abs() >= 1e4 => format!("{value:.2e}"),
        Some(value) => format!("{value:.2}"),
        None => "undefined".into(),
    }
}

fn named(scores: &GeneratorScores) -> impl Iterator<Item = (String, &GeneratorAxis)> {
    (0..).map(|j| format!("z{j}")).zip(&scores.axes)
}

fn differences(scores: &GeneratorScores, mut curves: Vec<Curve>) -> Option<Section> {
    let row = |(name, axis): (String, &GeneratorAxis)| {
        let (spread, distance) = axis.spread.zip(axis.distance)?;
        let ratio = Some(spread / distance).filter(|ratio| ratio.is_finite());
        Some(vec![
            name,
            cell(axis.spread),
            cell(axis.distance),
            cell(ratio),
        ])
    };
    let rows = Vec::from_iter(named(scores).filter_map(row));
    curves.retain(|curve| {
        ["difference_norm", "difference_distance", "norm_growth"].contains(&&*curve.name)
    });
    (!rows.is_empty()).then(|| Section::new("Differences", "The Difference Encoder gives a vector for a step along an axis. The axis is compact if those vectors \
               spread much less than they lie from another axis's; that does not make it disentangled. The norm's \
               growth is counted from early in training.", [Block::Curves(curves), Block::table([("Axis", Left), ("Spread within", Right), ("Distance to the nearest", Right), ("Ratio", Right)], rows)]))
}

fn axes(scores: &GeneratorScores) -> Section {
    let rows =
        named(scores).map(|(name, axis)| vec![name, cell(axis.purity), cell(Some(axis.shift))]);
    let entries = named(scores).map(|(name, axis)| (name, axis.predictability.clone()));
    let has_factors = !scores.factors.is_empty();
    let purity = match has_factors {
        true => format!(
            "The matrix has the share of each factor's variance that one axis predicts on held-out real images; \
             shuffled factors give {:.2} at most. Purity is a row's best entry over its sum, and is {:.2} if all are equal.",
            scores.chance,
            (scores.factors.len() as f64).recip()
        ),
        false => "Purity needs factors, and the data has none.".into(),
    };
    Section::new("Each axis", format!(
            "{purity} The shift is the Kolmogorov-Smirnov distance between the codes of real and of generated images."
        ), has_factors.then(|| Block::HeatMap(HeatMap::new(scores.factors.clone(), entries)))).with([Block::table([("Axis", Left), ("Purity", Right), ("Shift", Right)], rows)])
}
