//! Detects common training failures, and suggests a setting to change for each.

use ndarray::{ArrayView3, Axis};
use unbraid_core::Result;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::text::typed;
use unbraid_data::Dataset;
use unbraid_learn::{Family, Samples, SettingHint};

use super::reconstruction::Groups;
use super::sample::EncodedSample;
use crate::config::Config;
use crate::folder::log::{self, Line};
use crate::folder::{self};
use crate::model::Run;

/// A shorter run is too short, because networks spend their first hundreds of steps learning the
/// mean image.
const FEWEST_STEPS: u64 = 1000;

/// A run has settled if its KL grows by at most this factor in its last third.
const SETTLED: f64 = 1.1;

const COLOURS: [&str; 3] = ["red", "green", "blue"];

/// The most images on which the colours' reconstructions are compared.
const COLOUR_SAMPLES: usize = 128;

/// One thing that went wrong in training.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// Its name in `scores.json`.
    pub name: &'static str,
    /// The symptom and the remedy.
    pub text: String,
}

impl Run {
    /// Checks whether training blew up, got stuck or was too short, and whether all latents or none
    /// have collapsed.
    pub(crate) fn diagnose(
        &self,
        config: &Config,
        data: &dyn Dataset,
        encoded: &EncodedSample,
    ) -> Result<Vec<Diagnosis>> {
        let latents = encoded.latents(None);
        let active = latents.iter().filter(|latent| latent.active).count();
        let hint = config.method.setting_hint;
        let log = log::read(&self.path, self.step())?;
        if let Some((step, [before, after])) = burst(&log) {
            let clip = match config.settings.table().get("clip_ratio") == Some(&0.0.into()) {
                true => "--set clip_ratio=2, or ",
                false => "",
            };
            let text = format!(
                "training blew up near step {step} and did not recover: the reconstruction loss was \
                 {before:.1} before, and ends at {after:.1}; train anew with {clip}a lower lr"
            );
            return Ok(vec![Diagnosis {
                name: "blew_up",
                text,
            }]);
        }
        let mut diagnoses = Vec::new();
        if active == 0 && !config.method.family.starts_linear() {
            let loosen = match hint {
                Some(SettingHint {
                    key,
                    is_capacity: true,
                }) => format!("raise {key}"),
                Some(SettingHint { key, .. }) => format!("lower {key}"),
                None => "lower the weights".into(),
            };
            let advice = match self.form().image() {
                Some(_) if self.model.method.generative().is_some() => {
                    "or try another seed or rate".into()
                }
                Some(_) if config.settings.table().get("init") == Some(&"he".into()) => {
                    format!("{loosen}, or try another seed")
                }
                Some(_) => format!("{loosen}, or try another seed or --set init=he"),
                None => format!("raise column_weight, or {loosen}"),
            };
            let text = format!(
                "no latent is active, so all samples decode alike; train for longer, {advice}"
            );
            diagnoses.push(Diagnosis {
                name: "collapsed",
                text,
            });
        }
        if config.method.family == Family::Autoencoder
            && active > 0
            && self.step() == config.steps()
        {
            diagnoses.extend((self.too_short(config, &log)).or_else(|| self.stuck(data, encoded)));
        }
        // Only methods with a setting hint are meant to prune latents. Pruning takes time, so a run
        // that was too short gets no such advice.
        if let Some(hint) = hint.filter(|_| active == latents.len() && diagnoses.is_empty()) {
            let text = format!(
                "no latent is pruned: all {active} are active, so factors may have to share them; \
                 train anew with --set latents={}, or a {} {}",
                2 * active,
                if hint.is_capacity { "lower" } else { "higher" },
                hint.key
            );
            diagnoses.push(Diagnosis {
                name: "unpruned",
                text,
            });
        }
        // A model that may be overfitting is not told to train for longer, nor that of a table to grow.
        let is_table = data.table().is_some();
        let asks_for_more =
            |each: &Diagnosis| each.name == "too_short" || is_table && each.name == "unpruned";
        if diagnoses.iter().any(asks_for_more)
            && let Ok(loader) = config.loader(data)
        {
            let losses = self.reconstruction(data, &Groups::new(loader.sampler(), data.len()));
            if losses.overfitting(config).is_some() || is_table && losses.has_parted() {
                diagnoses.retain(|each| !asks_for_more(each));
            }
        }
        Ok(diagnoses)
    }

    fn stuck(&self, data: &dyn Dataset, encoded: &EncodedSample) -> Option<Diagnosis> {
        let channels = self.form().image()?.channels;
        if channels < COLOURS.len() {
            return None;
        }
        let count = encoded.rows.len().min(COLOUR_SAMPLES);
        let samples = Samples::gather(data, &encoded.rows[..count]);
        let codes = self.model.method.encode(&samples).mean;
        let shape = (count, self.form().values() / channels, channels);
        let images = ArrayView3::from_shape(shape, samples.values()).ok()?;
        let predicted = self.predict(codes.view());
        lost_colour(images, predicted.to_shape(shape).ok()?.view())
    }

    fn too_short(&self, config: &Config, log: &[Line]) -> Option<Diagnosis> {
        let steps = self.step();
        let has_capacity = config
            .method
            .setting_hint
            .is_some_and(|hint| hint.is_capacity);
        let weights = || config.schedules().filter(|(name, _)| *name != "lr");
        // A capacity, or a weight that falls late in the run, raises the KL by design.
        let falls = |(_, schedule): (_, Schedule)| {
            let [before, after] =
                [steps / 2, steps].map(|step| schedule.at(Progress { step, steps }));
            after < before
        };
        let is_eased = has_capacity || weights().any(falls);
        let is_steered = has_capacity || weights().any(|(_, schedule)| schedule.moves());
        let growth = kl_growth(log).filter(|_| !is_eased);
        let sign = match growth {
            _ if steps < FEWEST_STEPS => format!("{steps} steps seldom find the factors"),
            Some(growth) if growth > SETTLED => {
                format!(
                    "the code's information grew by {:.0}% in its last third",
                    100.0 * (growth - 1.0)
                )
            }
            _ => return None,
        };
        let longer = (4 * steps).max(10 * FEWEST_STEPS);
        let advice = match is_steered {
            _ if folder::manifest::sweep_of(&self.path).is_some() => {
                format!("sweep anew with `steps` at {longer} or more")
            }
            true => format!("train anew with --steps {longer} or more"),
            false => format!(
                "go on with: unbraid train --resume {} --steps {longer}",
                typed(&self.path)
            ),
        };
        let text = format!("training was too short: {sign}; {advice}");
        Some(Diagnosis {
            name: "too_short",
            text,
        })
    }
}

/// Detects a model that reconstructs one colour well and another badly. Some runs merge two colours
/// in their first steps and never part them. The axes are images, pixels and channels.
fn lost_colour(images: ArrayView3<f32>, predicted: ArrayView3<f32>) -> Option<Diagnosis> {
    const WELL: f32 = 0.8;
    const BADLY: f32 = 0.5;
    /// A colour that varies by less than this share of another may be left out on purpose.
    const FAINT: f32 = 0.3;
    let mut colours = [0, 1, 2].map(|k| {
        let [x, y] = [&images, &predicted].map(|all| all.index_axis(Axis(2), k));
        let variance = x.var_axis(Axis(0), 0.0).sum();
        let error = (&x - &y).pow2().sum() / x.nrows() as f32;
        (
            COLOURS[k],
            1.0 - error / variance.max(f32::EPSILON),
            variance,
        )
    });
    colours.sort_by(|a, b| a.1.total_cmp(&b.1));
    let [others @ .., (good, best, most)] = colours;
    let is_lost = |&(_, r2, variance): &_| r2 < BADLY && variance > FAINT * most;
    let (bad, worst, _) = others.into_iter().find(is_lost).filter(|_| best > WELL)?;
    let text = format!(
        "training seems stuck: the model reconstructs {good} well (R² {best:.2}) but {bad} badly \
         (R² {worst:.2}); try another seed, or more starts"
    );
    Some(Diagnosis {
        name: "stuck",
        text,
    })
}

/// Detects a blow-up: the KL jumped, and the reconstruction loss never recovered. Returns the step,
/// and the reconstruction loss before it and at the end.
fn burst(lines: &[Line]) -> Option<(u64, [f64; 2])> {
    const SPAN: usize = 20;
    const LEAP: f64 = 100.0;
    const WORSE: f64 = 1.05;
    let mean = |lines: &[Line], name| {
        let terms = lines.iter().map(|line| line.losses.get(name));
        Some(terms.sum::<Option<f64>>()? / lines.len() as f64)
    };
    let after = mean(lines.last_chunk::<SPAN>()?, "reconstruction")?;
    lines.windows(SPAN + 1).find_map(|lines| {
        let (line, earlier) = lines.split_last()?;
        let has_leapt = line.losses.get("kl")? > LEAP * mean(earlier, "kl")?.max(1.0);
        let before = mean(&earlier[..SPAN / 2], "reconstruction")?;
        (has_leapt && after > WORSE * before).then_some((line.step, [before, after]))
    })
}

/// The mean KL in the last tenth of the log, divided by that in the tenth that ends two thirds of
/// the way through.
fn kl_growth(lines: &[Line]) -> Option<f64> {
    let tenth_before = |end: usize| {
        let lines = &lines[end - lines.len() / 10..end];
        lines
            .iter()
            .map(|line| line.losses.get("kl"))
            .sum::<Option<f64>>()
    };
    Some(tenth_before(lines.len())? / tenth_before(lines.len() * 2 / 3)?)
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, s};

    use super::*;

    #[test]
    fn a_model_that_merges_two_colours_is_stuck() {
        let colour =
            |(image, _, k): (usize, usize, usize)| ((image / 4usize.pow(k as u32)) % 4) as f32;
        let images = Array3::from_shape_fn((64, 5, 3), colour);
        let found = |images: &Array3<f32>, predicted: &Array3<f32>| {
            lost_colour(images.view(), predicted.view()).map(|diagnosis| diagnosis.text)
        };
        let mut merged = images.clone();
        (merged.slice_mut(s![.., .., 1])).assign(&images.slice(s![.., .., 2]));
        assert!(found(&images, &merged).unwrap().contains("but green badly"));

        assert_eq!(found(&images, &images), None);
        // Every colour is reconstructed badly, as in photographs under a strong penalty.
        assert_eq!(found(&images, &Array3::from_elem(images.dim(), 1.5)), None);
        let [mut faint, mut flat] = [images.clone(), images];
        faint.slice_mut(s![.., .., 1]).map_inplace(|x| *x /= 10.0);
        flat.slice_mut(s![.., .., 1]).fill(0.15);
        assert_eq!(found(&faint, &flat), None);
    }
}
