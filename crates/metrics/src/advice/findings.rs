//! Which latents carry which factor.

use unbraid_core::number::percent;
use unbraid_core::text::agreeing;

use super::{Evidence, Review, list};
use crate::stats::{argmax, max, ratio};
use crate::{Carrier, Finding, Verdict};

/// A carrier holds at least this share of the factor's entropy, after correcting for bias.
pub(super) const LEAST_SHARE: f64 = 0.05;
/// A carrier also holds at least this share of what the strongest carrier holds.
const LEAST_SHARE_OF_STRONGEST: f64 = 0.25;
/// A lone carrier with less than this share of the entropy may well stand for something else.
const FAINT_SHARE: f64 = 0.15;

impl Review<'_> {
    pub fn findings(&self) -> Vec<Finding> {
        let factors = 0..self.whole.factors.len();
        let carriers: Vec<_> = factors.clone().map(|k| self.carriers(k)).collect();
        let finding = |factor: usize| {
            let own = &carriers[factor];
            let shares_a_latent = |&other: &usize| {
                let carries_other =
                    |c: &Carrier| carriers[other].iter().any(|d| d.latent == c.latent);
                other != factor && own.iter().any(carries_other)
            };
            let tangled_with: Vec<usize> = factors.clone().filter(shares_a_latent).collect();
            let is_shared = |c: &Carrier| {
                let carries = |&other: &usize| carriers[other].iter().any(|d| d.latent == c.latent);
                tangled_with.iter().any(carries)
            };
            let (shared, clean): (Vec<Carrier>, Vec<Carrier>) =
                own.iter().copied().partition(is_shared);
            let verdict = match (own.len(), tangled_with.len()) {
                (0, _) => Verdict::Missing,
                (1, 0) if own[0].information < FAINT_SHARE => Verdict::Faint,
                (1, 0) => Verdict::Isolated,
                (_, 0) => Verdict::Spread,
                _ => Verdict::Tangled,
            };
            let name = |&k: &usize| self.whole.factors[k].name.clone();
            Finding {
                index: factor,
                factor: name(&factor),
                accuracy: None,
                verdict,
                text: self.describe(factor, verdict, &clean, &shared, &tangled_with),
                carriers: own.clone(),
                tangled_with: tangled_with.iter().map(name).collect(),
            }
        };
        factors.clone().map(finding).collect()
    }

    fn carriers(&self, factor: usize) -> Vec<Carrier> {
        let Evidence {
            carried: excess,
            overlap,
            ..
        } = self.evidence;
        let entropy = self.evidence.entropy[factor];
        let strongest = max(excess.column(factor).iter().copied());
        let least = (LEAST_SHARE * entropy).max(LEAST_SHARE_OF_STRONGEST * strongest);
        let mut latents: Vec<usize> = (0..excess.nrows())
            .filter(|&j| excess[[j, factor]] >= least)
            .collect();

        // A latent that follows one factor also has information about a correlated factor, though
        // never more than the two share. That is no flaw of the code, so such a latent is a carrier
        // only if no latent carries the factor directly.
        let is_direct = |&j: &usize| {
            let main = argmax(excess.row(j).iter().copied());
            excess[[j, factor]] - overlap[[main, factor]] >= LEAST_SHARE * entropy
        };
        if latents.iter().any(is_direct) {
            latents.retain(is_direct);
        }
        let carrier = |latent| Carrier {
            latent,
            information: ratio(self.evidence.counted[[latent, factor]].mutual, entropy).min(1.0),
        };
        let mut carriers: Vec<Carrier> = latents.into_iter().map(carrier).collect();
        carriers.sort_by(|a, b| b.information.total_cmp(&a.information));
        carriers
    }

    /// Whether a factor without carriers would have one, were the rows independent.
    fn is_explained_by_groups(&self, factor: usize) -> bool {
        let least = LEAST_SHARE * self.evidence.entropy[factor];
        let pairs = self.evidence.counted.column(factor);
        (pairs.iter()).any(|pair| pair.excess_among(self.evidence.tries) >= least)
    }

    /// The finding as a sentence. `shared` carriers also carry another factor. `clean` ones do not,
    /// though they may hold a little of one.
    fn describe(
        &self,
        factor: usize,
        verdict: Verdict,
        clean: &[Carrier],
        shared: &[Carrier],
        tangled_with: &[usize],
    ) -> String {
        let name = self.factor_name(factor);
        let with_share = |c: &Carrier| {
            format!(
                "{} ({})",
                self.latent_name(c.latent),
                percent(c.information)
            )
        };
        let latents = list(clean.iter().map(with_share));
        match verdict {
            Verdict::Missing if self.is_explained_by_groups(factor) => format!(
                "{name} is carried by no single latent, beyond what telling the groups apart gives by luck."
            ),
            Verdict::Missing | Verdict::Rotated => {
                format!("{name} is carried by no single latent.")
            }
            Verdict::Isolated => format!("{name} is carried by {latents} alone."),
            Verdict::Faint => format!("{name} is faint: no latent holds more than {latents}."),
            Verdict::Spread => format!("{name} is spread over {latents}."),
            Verdict::Tangled => {
                let others = list(tangled_with.iter().map(|&k| self.factor_name(k)));
                let culprits = list(shared.iter().map(with_share));
                let carry = agreeing(shared.len(), "carries", "carry");
                let tangle = format!("{name} is tangled: {culprits} also {carry} {others}");
                match clean {
                    [] => format!("{tangle}."),
                    _ => format!("{tangle}; it is in {latents} too."),
                }
            }
        }
    }
}
