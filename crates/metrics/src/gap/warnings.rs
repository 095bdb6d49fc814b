//! Reasons to distrust a gap, each with what to try.

use unbraid_ot::Cost;

use super::BatchGap;
use super::options::{MAX_STEPS, MAX_SWEEPS};
use crate::{Embedding, GapOptions};

pub(super) const SLOW: &str = "still solving: --tolerance lifts the caps, and a small --epsilon0 \
     can take very long; raise either, or leave out --tolerance";

const USE_DISTANCES: &str = "--cost scaled_sqeuclidean compares distances instead.";

pub(super) fn all(
    embedding: &Embedding,
    options: &GapOptions,
    batches: &[BatchGap],
    size: usize,
) -> Vec<String> {
    let count = |test: &dyn Fn(&BatchGap) -> bool| batches.iter().filter(|b| test(b)).count();
    let among = |some: usize| match batches.len() {
        1 => String::new(),
        all => format!(" in {some} of {all} batches"),
    };
    let is_cosine = options.cost == Cost::Cosine;
    let mut warnings = Vec::new();
    if batches.iter().all(|batch| batch.same) {
        warnings.push(
            "X and Y hold the same numbers. If one file has both, name each as FILE:PART.".into(),
        );
    }
    for (side, (name, codes)) in embedding.sides().into_iter().enumerate() {
        let blanks: usize = batches.iter().map(|batch| batch.blanks[side]).sum();
        if is_cosine && blanks > 0 {
            warnings.push(format!(
                "{name} is blank (shorter than 1e-8) in {blanks} of the {} rows used. A blank row \
                 has no direction, and counts as at a right angle to every row. Drop such rows; \
                 {USE_DISTANCES}",
                size * batches.len()
            ));
        }
        let flat = count(&|batch| batch.flat[side]);
        if is_cosine && codes.latents() == 1 {
            warnings.push(format!(
                "{name} has one column, of which the cosine sees only the sign; {USE_DISTANCES}"
            ));
        } else if flat > 0 {
            let alike = if is_cosine {
                "are constant or point one way"
            } else {
                "are constant"
            };
            warnings.push(format!(
                "The rows of {name} {alike}{}. Every pairing is then as good as another, so the \
                 gap is 0 and says nothing. Check that {name} is the table you meant.",
                among(flat)
            ));
        }
    }
    let kept = batches.iter().map(|batch| batch.weight_entropy.exp());
    let kept = kept.fold(f64::INFINITY, f64::min);
    if 2.0 * kept < size as f64 {
        warnings.push(format!(
            "The robust weights keep only about {kept:.0} of {size} rows, and every measure is of \
             those alone. Raise --rho to keep more."
        ));
    }
    let unsettled = count(&|batch| !batch.convergence.converged);
    if unsettled > 0 {
        let advice = match options.tolerance {
            Some(_) => "Raise --epsilon0.".to_owned(),
            None => format!(
                "Raise --epsilon0, or lift the caps ({MAX_STEPS} steps of {MAX_SWEEPS} sweeps) \
                 with --tolerance 1e-4."
            ),
        };
        warnings.push(format!(
            "The plan has not converged{}, so the energy and the gap are approximate. {advice}",
            among(unsettled)
        ));
    }
    warnings
}
