//! Turns the names and amounts that a user gives into moves of latents.

use ndarray::{Array2, Axis};
use serde::Serialize;
use unbraid_core::text::{list, quote, quoted};
use unbraid_core::{Context, Error, Result};

use super::factors::{FactorAxes, Line};
use crate::Run;

/// The largest move of a latent. It is far beyond any real one, and cannot overflow the decoder.
const LARGEST: f64 = 1e6;

/// A latent that explains less of its factor's variance gets a warning.
const WEAK_R2: f64 = 0.7;

/// A latent is idle if its squared effect on the decoding is below this share of the largest one.
const IDLE: f32 = 1e-3;

/// Models with more latents are not searched for idle ones.
const MOST_SEARCHED: usize = 256;

/// With fewer labels than this, an r² on the labels that training saw says little.
const FEW_LABELS: usize = 100;

/// One move, and what it does to the code.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LatentMove {
    /// The latent or the factor that was named.
    pub name: String,
    /// The amount that was asked for, in its units.
    pub amount: f64,
    /// The latent that is moved.
    pub latent: usize,
    /// What is added to that latent.
    pub by: f64,
}

impl Run {
    pub(super) fn latent_moves(
        &self,
        moves: &[(String, f64)],
        context: &Context,
    ) -> Result<Vec<LatentMove>> {
        if moves.is_empty() {
            return Err(Error::Setting(
                "give at least one move, such as z0=+1".into(),
            ));
        }
        let (mut axes, mut found) = (self.stored_axes(), Vec::new());
        for (name, amount) in moves {
            let (latent, by) = match self.latent_named(name, axes.as_ref())? {
                Some(latent) => {
                    context.warnings(self.idleness(latent));
                    (latent, *amount)
                }
                None => {
                    let known = axes.take().map_or_else(|| self.factor_axes(context), Ok)?;
                    let factor = name.strip_prefix("factor:").unwrap_or(name);
                    let line = self.line_of(factor, axes.insert(known))?;
                    tell_of(factor, *amount, line, context);
                    (line.latent, amount / line.slope)
                }
            };
            if by.is_nan() || by.abs() > LARGEST {
                return Err(Error::Setting(format!(
                    "{name}={amount:e} would move z{latent} by {by:e}; codes mostly lie between -3 and 3"
                )));
            }
            found.push(LatentMove {
                name: name.clone(),
                amount: *amount,
                latent,
                by,
            });
        }
        Ok(found)
    }

    /// A warning if the decoder all but ignores `latent`.
    fn idleness(&self, latent: usize) -> Option<String> {
        let steps = Array2::eye(Some(self.latents()).filter(|&count| count <= MOST_SEARCHED)?);
        let changes = self.predict(steps.view()) - self.predict((-steps).view());
        let effects = changes.pow2().sum_axis(Axis(1));
        let least = IDLE * effects.fold(0.0, |most, &effect| effect.max(most));
        let used = (0..effects.len()).filter(|&k| effects[k] >= least);
        (effects[latent] < least).then(|| {
            format!(
                "the model hardly uses z{latent}, so the edit changes almost nothing; it uses {}",
                list(&Vec::from_iter(used.map(|k| format!("z{k}"))))
            )
        })
    }

    /// The latent that `name` stands for, if it is one.
    fn latent_named(&self, name: &str, axes: Option<&FactorAxes>) -> Result<Option<usize>> {
        let bare = name.strip_prefix("latent:").unwrap_or(name);
        let latent = (0..self.latents()).find(|latent| bare == format!("z{latent}"));
        let is_factor = axes.is_some_and(|axes| axes.factors.iter().any(|f| f.name == name));
        if latent.is_some() && is_factor {
            return Err(Error::Setting(format!(
                "'{name}' is both a latent and a factor; write latent:{name} or factor:{name}"
            )));
        }
        Ok(latent)
    }

    fn line_of(&self, name: &str, axes: &FactorAxes) -> Result<Line> {
        let followed = axes.factors.iter().filter(|factor| factor.line.is_some());
        let followed = Vec::from_iter(followed.map(|factor| &factor.name));
        let mut choices = format!("the latents z0 to z{}", self.latents() - 1);
        if !followed.is_empty() {
            choices += &format!(", or {}", quoted(followed));
        }
        let factor = axes.factors.iter().find(|factor| factor.name == name);
        let name = quote(name);
        factor.and_then(|factor| factor.line).ok_or_else(|| {
            Error::Setting(match factor {
                None => format!("the run has no latent or factor {name}; you can move {choices}"),
                Some(factor) if factor.is_unordered => format!(
                    "the classes of {name} have no order, so an amount of it means nothing; \
                     you can move {choices}"
                ),
                Some(_) => format!(
                    "no latent follows {name}; --reg labels gives it one if the data holds it and enough rows are labelled, \
                     or move {choices}"
                ),
            })
        })
    }
}

fn tell_of(
    factor: &str,
    amount: f64,
    Line {
        latent,
        slope,
        r2,
        seen_labels,
    }: Line,
    context: &Context,
) {
    let (factor, by) = (quote(factor), amount / slope);
    (context.monitor).note(&format!(
        "z{latent} follows {factor} with an r² of {r2:.2}, and is moved by {by:+.3}"
    ));
    if let Some(count) = seen_labels.filter(|&count| count < FEW_LABELS) {
        context.monitor.warning(&format!(
            "that r² is of only {count} labelled rows, most of which training saw, so on new rows \
             it may be far lower and the edit may change other things too; label more rows"
        ));
    } else if r2 < WEAK_R2 {
        context.monitor.warning(&format!(
            "z{latent} explains only {:.0}% of {factor}, so the edit may change other things too; \
             train with --reg labels to give the factor a latent of its own",
            100.0 * r2
        ));
    }
}
