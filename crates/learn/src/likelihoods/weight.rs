//! The weight of the reconstruction loss. Unweighted, that loss grows with the samples' size and
//! contrast, so that no single weight of a penalty would suit all data.

use unbraid_core::schedule::{Progress, Schedule};
use unbraid_core::settings::Key;

use super::likelihood::Likelihood;
use crate::model_config::ModelConfig;

pub(crate) const WEIGH_AS: Key = Key::integer(
    "weigh_as",
    Some(0),
    [0, 4096],
    "scale the reconstruction loss as if images were N×N, so that weights suit any size; 0 for no scaling",
);
pub(crate) const MIN_SIGNAL: Key = Key::number(
    "min_signal",
    0.0,
    [0.0, 1e9],
    "raise the reconstruction weight until the data's variation is worth this many nats",
);
/// The setting `equalise`. Raising it lowers the weight of the reconstruction.
pub const EQUALISE: Key = Key::weight(
    "equalise",
    0.0,
    "how far to lower the reconstruction weight of data that varies by more than min_signal, from 0 (not at all) to 1 (to min_signal)",
);

pub(crate) struct ReconstructionWeight {
    /// The weight that `weigh_as` asks for.
    by_size: f64,
    /// The weight at which the data's variation is worth `min_signal`, if that is set.
    by_signal: Option<f64>,
    equalise: Schedule,
}

impl ReconstructionWeight {
    pub fn new(likelihood: &dyn Likelihood, config: &ModelConfig) -> Self {
        let settings = config.settings;
        let by_size = match config.form.image().zip(settings.optional_integer(WEIGH_AS)) {
            Some((image, side @ 1..)) => (side * side) as f64 / (image.height * image.width) as f64,
            _ => 1.0,
        };
        // The floor keeps the weight finite if all samples are alike.
        let by_signal = |(nats, data): (f64, _)| nats / likelihood.variation(data).max(1e-2);
        let by_signal = settings
            .positive_number(MIN_SIGNAL)
            .zip(config.data)
            .map(by_signal);
        Self {
            by_size,
            by_signal,
            equalise: match by_signal.is_some() && settings.is_changed(EQUALISE) {
                true => settings.schedule(EQUALISE),
                false => Schedule::constant(0.0),
            },
        }
    }

    /// The weight for the next step.
    pub fn at(&self, progress: Progress) -> f64 {
        match self.by_signal {
            None => self.by_size,
            Some(by_signal) if by_signal >= self.by_size => by_signal,
            Some(by_signal) => {
                self.by_size * (by_signal / self.by_size).powf(self.equalise.at(progress).min(1.0))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_data_with_more_than_the_least_signal_is_equalised() {
        let weights = |by_signal| {
            let equalise = Schedule::parse("0..2").unwrap();
            let weight = ReconstructionWeight {
                by_size: 4.0,
                by_signal,
                equalise,
            };
            [0, 1, 2, 3].map(|step| weight.at(Progress { step, steps: 4 }))
        };
        assert_eq!(weights(Some(1.0)), [4.0, 2.0, 1.0, 1.0]);
        assert_eq!(weights(Some(7.0)), [7.0; 4]);
        assert_eq!(weights(None), [4.0; 4]);
    }
}
