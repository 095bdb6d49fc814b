//! Whether the code's axes look arbitrary, and what that means for the findings on single latents.

use unbraid_core::number::fixed;

use super::{Direction, DirectionVerdict};
use crate::{Finding, Verdict};

/// Whether more factors are hidden by the axes than lie on one.
pub(crate) fn look_arbitrary(directions: &[Direction], findings: &[Finding]) -> bool {
    let is_hidden = |finding: &&Finding| {
        direction_of(finding, directions).is_some_and(|direction| match direction.verdict {
            // A one-hot code or an angle needs a few latents.
            DirectionVerdict::Separable => {
                finding.verdict != Verdict::Spread
                    || finding.carriers.len() > direction.dimensions.max(1) + 1
            }
            DirectionVerdict::Mixed => {
                finding.verdict == Verdict::Missing && direction.dimensions > 0
            }
            _ => false,
        })
    };
    let on_axes = directions.iter().filter(|each| each.latent.is_some());
    findings.iter().filter(is_hidden).count() > on_axes.count()
}

/// Corrects the findings that would suggest that a factor is lost or mixed when it is not.
pub(crate) fn qualify(findings: &mut [Finding], directions: &[Direction], is_arbitrary: bool) {
    for finding in findings {
        let is_alarming = matches!(finding.verdict, Verdict::Missing | Verdict::Tangled);
        let Some(direction) = direction_of(finding, directions).filter(|_| is_alarming) else {
            continue;
        };
        let (measure, value) = (direction.measure.title(), fixed(direction.linear.value, 2));
        match direction.verdict {
            DirectionVerdict::Separable if is_arbitrary => {
                finding.verdict = Verdict::Rotated;
                finding.text = format!(
                    "'{}' has no latent to itself, but is separable after a rotation (linear {measure} {value}).",
                    finding.factor
                );
            }
            DirectionVerdict::Separable => finding.text += " A rotation would separate it.",
            DirectionVerdict::Mixed if finding.verdict == Verdict::Missing => {
                finding.text += " Several together do hold it.";
            }
            DirectionVerdict::Axis if finding.verdict == Verdict::Missing => {
                finding.text += " But a linear probe finds it on an axis of its own.";
            }
            _ => {}
        }
    }
}

fn direction_of<'a>(finding: &Finding, directions: &'a [Direction]) -> Option<&'a Direction> {
    directions.iter().find(|each| each.factor == finding.factor)
}
