//! Evaluates the generator of a GAN. Its encoder was trained on generated images, or to tell them
//! from real ones, so its codes of real images are only as good as the generator.

mod document;
mod record;
mod statistics;

use ndarray::{Array2, Axis, concatenate, s};
use serde_json::json;
use unbraid_core::run_files::GENERATOR;
use unbraid_core::{Context, Error, FORMAT, Result, files};
use unbraid_data::Dataset;
use unbraid_learn::{Generative, Samples};
use unbraid_metrics::{predictability, purity};

use super::family::{Evaluation, FamilyEvaluation, Subject};
use crate::evaluation::figures::Figures;
use crate::evaluation::sample::{EncodedSample, own_options};
use crate::folder::log;
use crate::model::Run;
use record::MEASURES;
pub use record::{GeneratorAxis, GeneratorScores};
use statistics::{compactness, kolmogorov_smirnov};

/// The number of real and of generated images that are measured.
const COUNT: usize = 1000;

/// A Kolmogorov-Smirnov distance above this gets a warning. Two samples of one distribution give
/// about 0.03.
const WIDE_SHIFT: f64 = 0.3;

/// An axis gets a purity only if it predicts some factor with a higher R² than this.
const TELLING: f64 = 0.1;

pub(super) const EVALUATION: FamilyEvaluation = FamilyEvaluation {
    name: "generator",
    file: GENERATOR,
    measures: MEASURES,
    usual: &["real_error"],
    evaluate,
};

/// Applies to a method with a generator. Without the data, a page still shows generated images.
fn evaluate(subject: Subject, _: &Context) -> Result<Option<Evaluation>> {
    let Subject {
        run, data, encoded, ..
    } = subject;
    if run.model.method.generative().is_none() {
        return Ok(None);
    }
    let scores = data
        .zip(encoded)
        .map(|(data, encoded)| run.write_generator(data, encoded));
    let scores = scores.transpose()?.flatten();
    let sections = (subject.is_for_page).then(|| run.generator_sections(scores.as_ref()));
    let measured = scores.map_or_else(Evaluation::default, |scores| {
        let (document, json) = (
            scores.document(),
            json!({"generator_metrics": scores.metrics.by_key()}),
        );
        Evaluation::new(scores, document, json)
    });
    Ok(Some(Evaluation {
        sections: sections.transpose()?.unwrap_or_default(),
        repeated_warnings: run.flags()?,
        ..measured
    }))
}

impl Run {
    /// Measures the generator against the training data, and writes `generator.json` in the folder.
    ///
    /// # Errors
    ///
    /// If the method has no generator, or the data cannot be read.
    pub fn generator(&self, context: &Context) -> Result<GeneratorScores> {
        self.warn_if_unfinished(context);
        crate::pool::install(context, || {
            let data = self.training_data(context)?.dataset;
            let encoded = EncodedSample::new(self, &*data, &own_options(&self.config()?), context)?;
            self.write_generator(&*data, &encoded)?.ok_or_else(|| {
                Error::Setting(format!(
                    "'{}' has no generator; train with --method did or infogan-cr",
                    self.path.display()
                ))
            })
        })
    }

    /// Like [`Self::generator`], but returns `None` if the model has no generator.
    fn write_generator(
        &self,
        data: &dyn Dataset,
        encoded: &EncodedSample,
    ) -> Result<Option<GeneratorScores>> {
        let Some(generator) = self.model.method.generative() else {
            return Ok(None);
        };
        let mut metrics = Figures::new(MEASURES);
        let shifts = self.against_real(generator, data, encoded, &mut metrics);
        let differences = Option::<Vec<_>>::from_iter(
            self.batches()
                .map(|(count, seed)| generator.differences(count, seed)),
        );
        let compact = differences.map_or_else(Vec::new, |all| {
            let all = concatenate(Axis(0), &Vec::from_iter(all.iter().map(|v| v.view())));
            compactness(all.expect("batches of one model").view())
        });
        let widest = compact.iter().map(|axis| axis[0]).fold(f64::NAN, f64::max);
        metrics.set(
            "spread_ratio",
            widest / compact.iter().map(|axis| axis[1]).fold(f64::NAN, f64::min),
        );

        let rows = &encoded.rows;
        let factors = Array2::from_shape_fn((rows.len(), data.factors().len()), |(at, k)| {
            data.factor_level(rows[at], k)
        });
        let codes = encoded.mean.view().mapv(f64::from);
        // The rows are in random order, so reversing them shuffles.
        let [matrix, shuffled] = [factors.view(), factors.slice(s![..;-1, ..])]
            .map(|factors| predictability(codes.view(), factors, 2 * rows.len() / 3));
        let chance = shuffled.iter().copied().fold(0.0, f64::max);
        let predicts = |j: usize| {
            matrix
                .row(j)
                .iter()
                .any(|&share| share > chance.max(TELLING))
        };
        let axis = |(j, shift): (usize, f64)| GeneratorAxis {
            shift,
            spread: compact.get(j).map(|axis| axis[0]),
            distance: compact.get(j).map(|axis| axis[1]),
            predictability: matrix.row(j).to_vec(),
            purity: purity(matrix.slice(s![j..=j, ..])).filter(|_| predicts(j)),
        };
        let mut warnings = self.flags()?;
        let shift = metrics
            .get("code_shift")
            .filter(|&shift| shift > WIDE_SHIFT && rows.len() >= 100);
        warnings.extend(shift.map(|shift| {
            format!(
                "real and generated images get different codes (a Kolmogorov-Smirnov distance of {shift:.2}), \
                 so the generator misses the data and the codes of real images mean little; \
                 if training was steady, train for longer"
            )
        }));
        let scores = GeneratorScores {
            format: FORMAT,
            metrics,
            factors: data
                .factors()
                .iter()
                .map(|factor| factor.name.clone())
                .collect(),
            chance,
            axes: shifts.into_iter().enumerate().map(axis).collect(),
            warnings,
        };
        files::write_json(&self.path.join(GENERATOR), &scores)?;
        Ok(Some(scores))
    }

    /// The sizes and seeds of batches that make up [`COUNT`].
    fn batches(&self) -> impl Iterator<Item = (usize, u64)> {
        let size = self.batch_size();
        (0..COUNT.div_ceil(size) as u64).map(move |seed| (size, seed))
    }

    /// Compares generated images with real ones and fills in `metrics`. Returns each latent's
    /// Kolmogorov-Smirnov distance.
    fn against_real(
        &self,
        generator: &dyn Generative,
        data: &dyn Dataset,
        encoded: &EncodedSample,
        metrics: &mut Figures,
    ) -> Vec<f64> {
        let method = &self.model.method;
        let (mut drawn, mut read) = (
            Array2::zeros((0, self.latents())),
            Array2::zeros((0, self.latents())),
        );
        let mut errors = Vec::new();
        for (count, seed) in self.batches() {
            let (codes, images) = generator.generate(count, seed);
            drawn
                .append(Axis(0), codes.view())
                .expect("codes of one model");
            read.append(Axis(0), method.encode(&images).mean.view())
                .expect("codes of one model");
            errors.extend(method.reconstruction(&images));
        }
        let rows = encoded.rows[..COUNT.min(encoded.rows.len())].chunks(self.batch_size());
        let real = ndarray::Array1::from_iter(
            rows.flat_map(|rows| method.reconstruction(&Samples::gather(data, rows))),
        );
        metrics.set("real_error", real.mean());
        metrics.set("generated_error", ndarray::aview1(&errors).mean());
        metrics.set(
            "code_error",
            (drawn - &read)
                .mapv(f64::from)
                .pow2()
                .sum_axis(Axis(1))
                .mean(),
        );
        let codes = encoded.mean.view();
        metrics.set(
            "outside_share",
            codes.mapv(|c| f64::from(c.abs() > 1.0)).mean(),
        );
        let shifts = Vec::from_iter(
            (0..self.latents()).map(|j| kolmogorov_smirnov(codes.column(j), read.column(j))),
        );
        metrics.set("code_shift", shifts.iter().copied().reduce(f64::max));
        shifts
    }

    /// The warnings that training gave about loss terms that exceeded their bounds.
    fn flags(&self) -> Result<Vec<String>> {
        // Read the whole log, because a run that diverged logged steps beyond its saved model.
        let lines = log::read(&self.path, u64::MAX)?;
        let bounds = self
            .model
            .method
            .bounds()
            .into_iter()
            .filter(|bound| !bound.is_fatal);
        let flags = bounds.filter_map(|bound| {
            let is_over = |line: &&log::Line| {
                line.losses
                    .get(bound.term)
                    .is_some_and(|value| value > bound.most)
            };
            lines.iter().find(is_over).map(|_| bound.flag(None))
        });
        Ok(flags.collect())
    }
}
