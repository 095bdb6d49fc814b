//! Judges each factor from its probes, and says so in a sentence.

use unbraid_core::number::{fixed, percent};
use unbraid_core::text::{counted, listed_up_to};

use super::erasure::Dependence;
use super::reading::Reading;
use super::span::LEAST_SHARE;
use super::{Direction, DirectionVerdict, Erasure, ProbeFigure, ProbeMeasure};
use crate::{Finding, Verdict};

/// A factor is mixed with another if erasing that one costs it this share, and surely some.
const MIXED_SHARE: f64 = 0.25;

/// A nonlinear probe's gain is mentioned from this size.
const NOTABLE_GAIN: f64 = 0.05;

/// A factor in more latents than this has no axis. Among many random directions, one is sure to lie
/// close to the factor's.
const MOST_HOLDERS: usize = 2;

/// One factor that was probed.
pub(super) struct Probed<'a> {
    pub reading: Reading,
    /// How single latents hold it.
    pub finding: &'a Finding,
    /// How it depends on the other probed factors, by their place among those.
    pub dependences: Vec<(usize, Dependence)>,
}

impl Probed<'_> {
    /// `all` are the probed factors, and `latents` are the latents' names.
    pub fn judge(&self, all: &[Probed], latents: &[String]) -> Direction {
        let (reading, name) = (&self.reading, |k: usize| all[k].finding.factor.clone());
        let is_mixed = |(_, each): &&(usize, Dependence)| {
            let is_sure = each.lost.interval.is_none_or(|[low, _]| low > 0.0);
            each.lost.value >= MIXED_SHARE && is_sure && self.source().is_none()
        };
        let mixed = Vec::from_iter(self.dependences.iter().filter(is_mixed));
        let latent = self.axis(all);

        let (verdict, claim) = if reading.dimensions == 0 && !reading.is_read_nonlinearly {
            let best = reading.linear.value.max(reading.nonlinear.value);
            let claim = match best - reading.linear.chance > 2.0 * LEAST_SHARE {
                true => "is absent, as far as so few rows or groups can tell",
                false => "is absent",
            };
            (DirectionVerdict::Absent, claim.into())
        } else if let Some(other) = self.source() {
            let claim = format!("is absent, but for its correlation with '{}'", name(other));
            (DirectionVerdict::Absent, claim)
        } else if !mixed.is_empty() {
            let others = mixed.iter().map(|(other, each)| {
                let share = percent(each.lost.value);
                format!("'{}' (erasing it loses {share})", name(*other))
            });
            let claim = format!("is mixed with {}", listed_up_to(3, others));
            (DirectionVerdict::Mixed, claim)
        } else if let Some(latent) = latent {
            let claim = format!("is separable, on its own axis {}", latents[latent]);
            (DirectionVerdict::Axis, claim)
        } else if reading.dimensions > 0 {
            let dimensions = counted(reading.dimensions, "dimension");
            let claim = format!("is separable after a rotation, in {dimensions}");
            (DirectionVerdict::Separable, claim)
        } else if self.finding.verdict == Verdict::Spread {
            let claim = "is separable, in latents of its own, but along no direction";
            (DirectionVerdict::Separable, claim.into())
        } else {
            let claim = "is mixed into the code nonlinearly, along no direction";
            (DirectionVerdict::Mixed, claim.into())
        };
        let erasure = |&(other, each): &(usize, Dependence)| Erasure {
            erased: name(other),
            share: each.lost,
        };
        Direction {
            factor: self.finding.factor.clone(),
            verdict,
            text: format!("'{}' {claim}: {}.", self.finding.factor, self.figures()),
            measure: reading.measure,
            rows: reading.rows.len(),
            linear: reading.linear,
            nonlinear: reading.nonlinear,
            gain: reading.gain,
            as_classes: reading.as_classes,
            dimensions: reading.dimensions,
            lost: self.dependences.iter().map(erasure).collect(),
            mixed_with: mixed.iter().map(|(other, _)| name(*other)).collect(),
            latent: latent.filter(|_| verdict == DirectionVerdict::Axis),
        }
    }

    /// The latent that is this factor's own axis, if there is one.
    fn axis(&self, all: &[Probed]) -> Option<usize> {
        let (reading, finding) = (&self.reading, self.finding);
        if reading.dimensions == 0 && finding.verdict == Verdict::Isolated {
            return Some(finding.carriers[0].latent);
        }
        // A latent is not shared with a factor that it tells of only through a correlation.
        let mut held = all.iter().filter(|other| other.source().is_none());
        let is_shared = held.any(|other| finding.tangled_with.contains(&other.finding.factor));
        let intrusion: f64 = self
            .dependences
            .iter()
            .map(|(_, each)| each.intrusion)
            .sum();
        // A small table shows few carriers. Among the rivals, each correlated factor may have one.
        let holders = (finding.carriers.len()).max(reading.rivals.saturating_sub(all.len() - 1));
        let is_own = !is_shared && intrusion < LEAST_SHARE && holders <= MOST_HOLDERS;
        reading.latent.filter(|_| is_own)
    }

    /// The factor through which alone this one is read, if there is one.
    fn source(&self) -> Option<usize> {
        let is_nonlinear = self.reading.gain.value >= NOTABLE_GAIN;
        let mut all = self.dependences.iter();
        let found = all.find(|(_, each)| each.is_second_hand && !is_nonlinear);
        found.map(|(other, _)| *other)
    }

    fn figures(&self) -> String {
        let (reading, number) = (&self.reading, |figure: ProbeFigure| fixed(figure.value, 2));
        let mut text = format!(
            "linear {} {}",
            reading.measure.title(),
            number(reading.linear)
        );
        if reading.gain.value >= NOTABLE_GAIN && reading.is_read_nonlinearly {
            text += &format!(", nonlinear {}", number(reading.nonlinear));
        }
        // Numbers that only name classes lie in several dimensions, and their r² understates them.
        let is_understated =
            |figure: &ProbeFigure| figure.value > reading.linear.value + NOTABLE_GAIN;
        if let Some(figure) = reading.as_classes.filter(is_understated)
            && reading.dimensions > 1
        {
            text += &format!("; as classes, balanced accuracy {}", number(figure));
        } else if reading.dimensions > 0
            && !reading.is_read_linearly
            && reading.measure == ProbeMeasure::R2
        {
            text += "; its ranges differ in the code, although a straight line fits it badly";
        }
        text
    }
}
