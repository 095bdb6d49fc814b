//! Detects common training failures, and suggests a setting to change for each.

use unbraid_core::Result;
use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::text::typed;
use unbraid_learn::{Family, SettingHint};
use unbraid_report::Latent;

use crate::config::Config;
use crate::folder::log::{self, Line};
use crate::folder::{self};
use crate::model::Run;

/// A shorter run is too short, because networks spend their first hundreds of steps learning the
/// mean image.
const FEWEST_STEPS: u64 = 1000;

/// A run has settled if its KL grows by at most this factor in its last third.
const SETTLED: f64 = 1.1;

/// One thing that went wrong in training.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// Its name in `scores.json`.
    pub name: &'static str,
    /// The symptom and the remedy.
    pub text: String,
}

impl Run {
    /// Checks whether training blew up or was too short, and whether all latents or none have
    /// collapsed.
    pub(crate) fn diagnose(&self, config: &Config, latents: &[Latent]) -> Result<Vec<Diagnosis>> {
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
        if active == 0 {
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
                "no latent is active, so every sample decodes to the same; train for longer, {advice}"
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
            diagnoses.extend(self.too_short(config, &log));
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
        Ok(diagnoses)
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
