//! Whether the code's axes look arbitrary, and what that means for the findings on single latents.

use unbraid_core::number::fixed;

use super::{Direction, DirectionVerdict};
use crate::{Finding, Verdict};

/// Whether the axes hide more factors than they follow.
pub(crate) fn look_arbitrary(directions: &[Direction], findings: &[Finding]) -> bool {
    let (mut hidden, mut followed) = (0, 0);
    for finding in findings {
        let Some(direction) = direction_of(finding, directions) else {
            continue;
        };
        // A one-hot code or an angle needs a few latents.
        let has_own_latents = finding.verdict == Verdict::Spread
            && finding.carriers.len() <= direction.dimensions.max(1) + 1;
        let is_missing = finding.verdict == Verdict::Missing && direction.dimensions > 0;
        match direction.verdict {
            DirectionVerdict::Axis => followed += 1,
            DirectionVerdict::Separable if has_own_latents => followed += 1,
            DirectionVerdict::Separable => hidden += 1,
            DirectionVerdict::Mixed if is_missing => hidden += 1,
            _ => {}
        }
    }
    hidden > followed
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
