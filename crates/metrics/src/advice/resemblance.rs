//! Warnings for codes that resemble a case of the audit in which a reported metric misleads.

use unbraid_core::text::agreeing;

use super::findings::LEAST_SHARE;
use super::{Review, list};
use crate::prepared::LATENT_BINS;
use crate::stats::{argmax, mean, sorted};
use crate::{Carrier, Finding, Verdict};

/// A resemblance to one case of the audit.
struct Likeness {
    case: &'static str,
    /// A description of the resemblance, or `None` if there is none.
    seen: Option<String>,
    /// The keys of the metrics that mislead in that case.
    misled: &'static [&'static str],
    is_too_high: bool,
}

impl Review<'_> {
    pub(super) fn resemblances(&self, findings: &[Finding]) -> Vec<String> {
        if findings.len() < 2 {
            return Vec::new();
        }
        let low = |case, seen, misled| Likeness {
            case,
            seen,
            misled,
            is_too_high: false,
        };
        let high = |case, seen, misled| Likeness {
            case,
            seen,
            misled,
            is_too_high: true,
        };
        let all = [
            low(
                "duplicated",
                self.split(findings),
                &[
                    "mig",
                    "jemmig",
                    "sap_discrete",
                    "sap_continuous",
                    "dci_completeness",
                    "infoc",
                ],
            ),
            low(
                "much-noise",
                self.noisy(findings),
                &[
                    "dci_disentanglement",
                    "dci_completeness",
                    "mig",
                    "3charm",
                    "3charm_robust",
                    "jemmig",
                ],
            ),
            low(
                "steep-warp",
                self.warped(findings),
                &[
                    "mig",
                    "mig_sup",
                    "3charm",
                    "jemmig",
                    "sap_continuous",
                    "mcc_pearson",
                ],
            ),
            low(
                "forty-levels",
                self.many_levels(findings),
                &["mig", "mig_sup", "3charm"],
            ),
            low(
                "hidden-factors",
                self.idle(),
                &["modularity", "mig_sup", "irs"],
            ),
            high(
                "mixed-extras",
                self.mixed_extras(findings),
                &[
                    "dci_disentanglement",
                    "3charm",
                    "mcc_pearson",
                    "mcc_spearman",
                ],
            ),
            high(
                "small-factor-lost",
                self.small_factor_lost(findings),
                &["3charm"],
            ),
            high("coin-flips", self.all_tangled(findings), &["beta_vae"]),
            high(
                "near-equal-weights",
                self.all_tangled(findings),
                &["factor_vae"],
            ),
        ];
        let warning = |Likeness {
                           case,
                           seen,
                           misled,
                           is_too_high,
                       }| {
            let titles = self.titles(|metric| misled.contains(&metric.key));
            let seen = seen.filter(|_| !titles.is_empty())?;
            let fault = match is_too_high {
                true => "overlook this",
                false => "be low although nothing is mixed",
            };
            Some(format!(
                "{seen}. {} can then {fault}, so rely on the other scores. `unbraid audit --cases {case}` shows why.",
                list(titles)
            ))
        };
        all.into_iter().filter_map(warning).collect()
    }

    /// The names of the factors whose finding passes `test`, if there are any.
    fn factors_where(
        &self,
        findings: &[Finding],
        test: impl Fn(&Finding) -> bool,
    ) -> Option<String> {
        let found = findings.iter().filter(|finding| test(finding));
        let names = Vec::from_iter(found.map(|finding| self.factor_name(finding.index)));
        (!names.is_empty()).then(|| list(names))
    }

    fn split(&self, findings: &[Finding]) -> Option<String> {
        let is_split = |finding: &Finding| {
            finding.verdict == Verdict::Spread
                && finding.carriers[1].information > 0.5 * finding.carriers[0].information
        };
        let names = self.factors_where(findings, is_split)?;
        Some(format!("Several latents hold {names} and little else"))
    }

    fn noisy(&self, findings: &[Finding]) -> Option<String> {
        let are_isolated =
            (findings.iter()).all(|f| matches!(f.verdict, Verdict::Isolated | Verdict::Faint));
        let is_faint = || mean(findings.iter().map(|f| f.carriers[0].information)) < 0.5;
        (are_isolated && is_faint() && self.warped(findings).is_none()).then(|| {
            "Each factor has a latent to itself, which holds it noisily or bends it steeply".into()
        })
    }

    fn warped(&self, findings: &[Finding]) -> Option<String> {
        let is_crowded = |latent: usize| {
            let counts = &self.information.histograms[latent];
            let fullest = counts.windows(2).map(|two| two[0] + two[1]).max();
            // Tied values share a bin under any binning, so they do not count as crowding.
            let has_few_ties = || {
                let values = sorted(self.limited.column(latent));
                let ties = values.chunk_by(|a, b| a.0 == b.0);
                ties.map(<[_]>::len).max() < Some(values.len() / 4)
            };
            fullest > Some(3 * self.whole.rows() / 4) && !self.is_squeezed(latent) && has_few_ties()
        };
        let has_crowded = |f: &Finding| {
            // If the factor's own values are as crowded, the latent's bins lose nothing.
            let is_spread = self.information.factor_entropy[f.index] > 1.0;
            is_spread && f.carriers.first().is_some_and(|c| is_crowded(c.latent))
        };
        let names = self.factors_where(findings, has_crowded)?;
        Some(format!(
            "The best latent for {names} has most rows in two of its {LATENT_BINS} bins"
        ))
    }

    fn many_levels(&self, findings: &[Finding]) -> Option<String> {
        let is_capped = |finding: &Finding| {
            let most = (LATENT_BINS as f64).ln() / self.information.factor_entropy[finding.index];
            let best = finding.carriers.first();
            most < 0.9 && best.is_some_and(|carrier| carrier.information > 0.75 * most)
        };
        let names = self.factors_where(findings, is_capped)?;
        Some(format!(
            "A latent's {LATENT_BINS} bins cannot hold all the levels of {names}"
        ))
    }

    fn idle(&self) -> Option<String> {
        let entropy = &self.evidence.entropy;
        let carries = |j: &usize| {
            let mut told = self.evidence.carried.row(*j).into_iter().zip(entropy);
            told.any(|(told, entropy)| *told >= LEAST_SHARE * entropy)
        };
        let latents = self.whole.latents();
        let idle = (0..latents).filter(|j| !carries(j)).count();
        let carry = agreeing(idle, "carries", "carry");
        (3 * idle >= latents && idle < latents)
            .then(|| format!("{idle} of the {latents} latents {carry} none of these factors"))
    }

    fn mixed_extras(&self, findings: &[Finding]) -> Option<String> {
        let has_extras = |finding: &Finding| {
            let is_shared = |carrier: &Carrier| {
                let shares = self.evidence.carried.row(carrier.latent);
                let main = argmax(shares.iter().copied());
                let mut others = shares.iter().enumerate().filter(|&(k, _)| k != main);
                others
                    .any(|(k, &told)| told - self.evidence.overlap[[main, k]] > 0.5 * shares[main])
            };
            let Some(best) = finding.carriers.first() else {
                return false;
            };
            // All latents are checked, because a weak one is not listed as a carrier when there is
            // a strong one.
            let entropy = self.evidence.entropy[finding.index];
            let told = self.evidence.carried.column(finding.index);
            let mut others = told.iter().enumerate().map(|(latent, told)| Carrier {
                latent,
                information: told / entropy,
            });
            best.information > 0.7
                && !is_shared(best)
                && others.any(|other| other.information > 0.05 && is_shared(&other))
        };
        let names = self.factors_where(findings, has_extras)?;
        Some(format!(
            "Beside a strong latent for {names}, others mix several factors"
        ))
    }

    fn small_factor_lost(&self, findings: &[Finding]) -> Option<String> {
        let entropy = &self.information.factor_entropy;
        let usual = mean(entropy.iter().copied());
        let is_lost = |f: &Finding| f.verdict == Verdict::Missing && entropy[f.index] < 0.5 * usual;
        let names = self.factors_where(findings, is_lost)?;
        let holds_others = findings
            .iter()
            .flat_map(|f| &f.carriers)
            .any(|c| c.information > 0.7);
        holds_others.then(|| format!("No latent carries {names}, whose entropy is small"))
    }

    fn all_tangled(&self, findings: &[Finding]) -> Option<String> {
        let tangled = findings.iter().filter(|f| f.verdict == Verdict::Tangled);
        (2 * tangled.count() > findings.len()).then(|| "Most factors are tangled".into())
    }
}
