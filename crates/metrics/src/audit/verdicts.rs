//! From scores to verdicts and advice.

use unbraid_core::text::listed;

use super::cases::Case;
use super::{AuditOptions, AuditedCase, AuditedMetric, CaseScore, Counterexample, Property};
use crate::definition::Definition;

/// The basic cases. A metric that fails one of them cannot be trusted on these factors.
const BASIC: [(&str, &str); 3] = [
    ("identity", "a perfect code"),
    ("rotated", "a fully mixed code"),
    ("pure-noise", "pure noise"),
];

/// A built-in or custom metric under audit.
pub(super) struct Candidate {
    pub key: String,
    pub title: String,
    pub definition: Option<Definition>,
}

pub(super) fn judge_case<'a>(
    case: &Case,
    values: impl Iterator<Item = (&'a Candidate, Option<f64>)>,
    options: &AuditOptions,
) -> AuditedCase {
    let meets = |definition: &Definition| case.truth.meets(*definition);
    let score = |(candidate, value): (&Candidate, Option<f64>)| {
        let should_be_high = candidate.definition.as_ref().map(meets);
        let is_right = |(value, is_high): (f64, bool)| match is_high {
            true => value >= options.high,
            false => value <= options.low,
        };
        CaseScore {
            metric: candidate.key.clone(),
            value,
            should_be_high,
            kept: value.zip(should_be_high).map(is_right),
        }
    };
    AuditedCase {
        name: case.name,
        origin: case.origin,
        text: case.text,
        disentangled_under: Definition::ALL.into_iter().filter(meets).collect(),
        scores: values.map(score).collect(),
    }
}

pub(super) fn judge_metric(
    candidate: &Candidate,
    cases: &[AuditedCase],
    limits: [f64; 2],
    can_mix: bool,
) -> AuditedMetric {
    let scores = || {
        cases
            .iter()
            .filter_map(|case| Some((case, case.score(&candidate.key)?)))
    };
    let property = |is_high: bool| {
        let tests = || scores().filter(|(_, score)| score.should_be_high == Some(is_high));
        let counterexample = |(case, score): (&AuditedCase, &CaseScore)| {
            let value = score.value.filter(|_| score.kept == Some(false))?;
            let text = sentence(case, is_high, &[(&candidate.title, value)], limits);
            Some(Counterexample {
                case: case.name,
                value,
                text,
            })
        };
        Property {
            cases: tests().count(),
            kept: tests()
                .filter(|(_, score)| score.kept == Some(true))
                .count(),
            counterexamples: tests().filter_map(counterexample).collect(),
        }
    };
    let [high, low] = [true, false].map(property);
    let basic = BASIC.map(|(name, _)| scores().find(|(case, _)| case.name == name));
    let is_sound = |found: Option<(_, &CaseScore)>| {
        let score = found?.1;
        // An undefined score on an entangled code does not mislead.
        Some(score.kept.unwrap_or(!score.should_be_high?))
    };
    // It may be impossible to build the mixed case on a user's factors.
    let basic = basic
        .into_iter()
        .zip(BASIC)
        .filter(|(_, (name, _))| can_mix || *name != "rotated");
    let sound = Option::<Vec<bool>>::from_iter(basic.map(|(found, _)| is_sound(found)));
    AuditedMetric {
        key: candidate.key.clone(),
        title: candidate.title.clone(),
        definition: candidate.definition,
        kept: high.kept + low.kept,
        high_when_disentangled: high,
        low_when_entangled: low,
        trusted: sound.map(|all| !all.contains(&false)),
    }
}

/// A sentence that says how the `failing` metrics score this case.
pub(super) fn sentence(
    case: &AuditedCase,
    should_be_high: bool,
    failing: &[(&str, f64)],
    limits: [f64; 2],
) -> String {
    let shown = failing
        .iter()
        .map(|&(title, value)| format!("{title} is {}", rounded(value, limits)));
    let meets = |definition: &Definition| case.disentangled_under.contains(definition);
    let senses = Definition::ALL
        .into_iter()
        .filter(|own| meets(own) == should_be_high);
    let senses = Vec::from_iter(senses.map(Definition::name));
    let truth = match (should_be_high, senses.len() == Definition::ALL.len()) {
        (true, true) => "disentangled".into(),
        (false, true) => "not disentangled".into(),
        (true, false) => senses.join(" and "),
        (false, false) => format!("not {}", senses.join(" or ")),
    };
    format!(
        "When {}, the code is {truth}, but {}.",
        case.text,
        listed(shown)
    )
}

/// Formats a score with two decimals, or three if two would make it look equal to a threshold.
fn rounded(value: f64, limits: [f64; 2]) -> String {
    let is_near = limits.iter().any(|limit| (value - limit).abs() < 0.005);
    format!("{value:.*}", 2 + usize::from(is_near))
}

pub(super) fn advice(metrics: &[AuditedMetric], limits: [f64; 2], can_mix: bool) -> Vec<String> {
    let with = |trusted| {
        metrics
            .iter()
            .filter(move |metric| metric.trusted == Some(trusted))
    };
    let mut trusted = Vec::from_iter(with(true));
    trusted.sort_by_key(|metric| std::cmp::Reverse(metric.kept));
    let mut advice = Vec::new();
    if let Some(best) = trusted.first() {
        let names = trusted
            .iter()
            .map(|metric| format!("{} ({})", metric.title, metric.kept));
        advice.push(format!(
            "These metrics tell a perfect code from {}noise, \
             best first by the cases that they get right: {}.",
            if can_mix { "a mixed one and from " } else { "" },
            listed(names)
        ));
        let failed = listed(best.counterexamples().map(|example| example.case));
        advice.extend((!failed.is_empty()).then(|| {
            format!(
                "Even {} misleads in {failed}, so read a second metric beside it.",
                best.title
            )
        }));
    } else if with(false).next().is_some() {
        advice.push("None of these metrics can be trusted here as it stands.".into());
    }
    advice.extend(with(false).map(|metric| {
        let faults = BASIC.iter().filter_map(|(name, code)| {
            let example = metric
                .counterexamples()
                .find(|example| example.case == *name)?;
            Some(format!("{code} scores {}", rounded(example.value, limits)))
        });
        let faults = Some(listed(faults)).filter(|text| !text.is_empty());
        let faults = faults.unwrap_or("it is undefined for a perfect code".into());
        format!("Do not trust {} as it stands: {faults}.", metric.title)
    }));
    advice.extend(with(false).next().map(|_| {
        "If you must report one of those, give the chance and ideal levels of `unbraid score` with it.".into()
    }));
    advice
}
