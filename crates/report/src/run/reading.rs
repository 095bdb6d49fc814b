//! The results in plain words.

use super::record::{Information, RunReport};
use crate::number;

/// A latent carries a factor if it holds at least this share of the factor's information.
pub(super) const CARRIES: f64 = 0.1;
/// A second carrier counts if it holds at least this much of what the first does.
const RIVAL: f64 = 0.5;

/// One statement: a claim, and the numbers behind it.
pub(super) struct Finding {
    pub claim: String,
    pub detail: String,
}

pub(super) fn findings(report: &RunReport) -> Vec<Finding> {
    let mut findings = Vec::from_iter(activity(report));
    if let Some(information) = &report.information {
        findings.extend(factors(information));
        findings.extend(mixing(information));
    }
    findings
}

fn activity(report: &RunReport) -> Option<Finding> {
    let latents = report.traversals.iter().map(|row| &row.latent);
    let idle: Vec<_> = latents.filter(|l| !l.active).map(|l| l.name()).collect();
    let total = report.traversals.len();
    let claim = match (total - idle.len(), total) {
        (_, 0) => return None,
        (0, _) => "No latent is active.".into(),
        (_, 1) => "The only latent is active.".into(),
        (1, _) => format!("1 of {total} latents is active."),
        (active, _) if active == total => format!("All {total} latents are active."),
        (active, _) => format!("{active} of {total} latents are active."),
    };
    let detail = match idle.len() {
        0 => String::new(),
        1..=8 => format!("The model makes little or no use of {}.", list(&idle)),
        count => format!("The model makes little or no use of {count} latents."),
    };
    Some(Finding { claim, detail })
}

/// Sorts the factors by how many latents carry them.
fn factors(information: &Information) -> impl Iterator<Item = Finding> {
    let (mut single, mut spread, mut missed) = (Vec::new(), Vec::new(), Vec::new());
    for (k, factor) in information.factors.iter().enumerate() {
        let ranked = ranked(information.values.iter().map(|row| row[k]));
        let Some(&(_, best)) = ranked.first() else {
            continue;
        };
        let holder = |&(j, share): &(usize, f64)| format!("z{j} ({})", number::fixed(share, 2));
        match leaders(&ranked) {
            [] => missed.push(format!("{factor} (at most {})", number::fixed(best, 2))),
            [only] => single.push(format!("{factor} by {}", holder(only))),
            several => {
                let holders: Vec<_> = several.iter().map(holder).collect();
                spread.push(format!("{factor} over {}", list(&holders)));
            }
        }
    }
    let subject = ["factor is", "factors are"];
    [
        counted(&single, subject, "carried mainly by one latent", ", "),
        counted(&spread, subject, "spread over several latents", "; "),
        counted(&missed, subject, "barely carried by any one latent", ", "),
    ]
    .into_iter()
    .flatten()
}

fn mixing(information: &Information) -> Option<Finding> {
    let mut mixed = Vec::new();
    for (j, row) in information.values.iter().enumerate() {
        let ranked = ranked(row.iter().copied());
        let name = |&(k, _): &(usize, f64)| information.factors[k].clone();
        let carried = leaders(&ranked).iter().filter(|s| s.1 >= CARRIES);
        let names: Vec<_> = carried.map(name).collect();
        if names.len() > 1 {
            mixed.push(format!("z{j} has {}", list(&names)));
        }
    }
    let subject = ["latent carries", "latents carry"];
    counted(&mixed, subject, "more than one factor", "; ")
}

/// The finite shares with their positions, largest first.
fn ranked(shares: impl Iterator<Item = f64>) -> Vec<(usize, f64)> {
    let mut ranked: Vec<_> = shares.enumerate().filter(|s| s.1.is_finite()).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

/// The largest share and its rivals, or nothing if even the largest is slight.
fn leaders(ranked: &[(usize, f64)]) -> &[(usize, f64)] {
    match ranked.first() {
        Some(&(_, best)) if best >= CARRIES => {
            &ranked[..ranked.partition_point(|s| s.1 >= best * RIVAL)]
        }
        _ => &[],
    }
}

/// A finding about some items, with its subject in the singular and the plural.
fn counted(items: &[String], subject: [&str; 2], rest: &str, separator: &str) -> Option<Finding> {
    let subject = subject[usize::from(items.len() > 1)];
    (!items.is_empty()).then(|| Finding {
        claim: format!("{} {subject} {rest}:", items.len()),
        detail: items.join(separator) + ".",
    })
}

/// "a, b and c", with a long tail counted instead of named.
fn list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > 8 => format!("{} and {} more", items[..4].join(", "), items.len() - 4),
        [rest @ .., last] => format!("{} and {last}", rest.join(", ")),
    }
}
