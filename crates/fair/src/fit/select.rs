//! Chooses each method's setting, the winner and the embedder, without looking at the test rows.

use rayon::prelude::*;
use unbraid_learn::Isa;
use unbraid_metrics::linear::Probe;
use unbraid_metrics::stats::max;

use super::config::FitConfig;
use super::evaluate::leakage;
use super::input::Problem;
use super::rule::{Rule, Standing, first_best};
use super::tries::Attempt;
use crate::Fairness;
use crate::model::{Classifier, Fitted, Kind, Representation};
use crate::record::{MethodResult, Trial};

/// The most training rows that the embedders' leaks are learned from.
const LEAK_ROWS: usize = 8000;
/// A leak within this of the least counts as equally small.
const SAME_LEAK: f64 = 0.05;

/// One method at its chosen setting.
pub(super) struct Chosen<'a> {
    pub attempt: &'a mut Attempt,
    pub standing: Standing,
    pub result: MethodResult,
}

/// Chooses among each method's complete `tries`, and calibrates and measures the choice. A method
/// whose tries all diverged is left out.
pub(super) fn settings<'a>(
    tries: &'a mut [Attempt],
    problem: &Problem,
    config: &FitConfig,
    isa: Isa,
) -> (Vec<Chosen<'a>>, Rule) {
    let (validation, test) = (&problem.validation, &problem.test);
    let standing = |each: &Attempt| {
        let predicted = each.fitted(problem, isa)?.predict(validation.rows.view());
        Some(Standing::new(
            &validation.cells,
            &predicted,
            config.criterion(),
        ))
    };
    let judged = tries.par_iter_mut().map(|each| (standing(each), each));
    let judged: Vec<_> = judged.collect();
    let all = Vec::from_iter(judged.iter().filter_map(|(standing, _)| *standing));
    let rule = Rule::new(config.criterion(), config.max_gap(), &all);
    let mut by_method = Vec::from_iter(config.methods.iter().map(|_| Vec::new()));
    for each in judged {
        let at = config
            .methods
            .iter()
            .position(|method| method.name == each.1.method.name);
        by_method[at.expect("one of the methods")].push(each);
    }
    // The methods that only predict all see the input, and so share its leak.
    let unchanged = (config.methods.iter().any(|method| !method.kind.embeds())).then(|| {
        leakage(
            &Representation::Unchanged,
            [validation, test],
            config.seed(),
            isa,
        )
    });
    let choose = |own: Vec<(Option<Standing>, &'a mut Attempt)>| {
        let trial = |(standing, each): &(Option<Standing>, &mut Attempt)| Trial {
            value: each.value,
            validation_accuracy: standing.map(|found| found.accuracy),
            validation_gap: standing.map(|found| found.gap),
            validation_wga: standing.map(|found| found.wga),
        };
        let (trials, kind) = (own.iter().map(trial).collect(), own[0].1.method.kind);
        let candidates = own
            .into_iter()
            .filter_map(|(found, each)| Some(((each, found?), found?)));
        // A plain model shows what no care would give, so it is tuned for accuracy alone.
        let (attempt, standing) = match kind.is_plain() {
            true => first_best(candidates, |found| found.accuracy)?,
            false => rule.choose(candidates)?,
        };
        let fitted = attempt.fitted(problem, isa)?;
        let scores = fitted.scores(validation.rows.view());
        let calibration = Classifier::calibrate(&scores, &validation.cells.classes);
        attempt.arrays.as_mut()?.extend(calibration);
        let result = MethodResult {
            name: attempt.method.name,
            test: Fairness::new(
                &problem.design,
                &test.cells,
                &fitted.predict(test.rows.view()),
            ),
            leakage: match kind.embeds() {
                true => leakage(
                    &fitted.representation,
                    [validation, test],
                    config.seed(),
                    isa,
                ),
                false => unchanged.expect("measured above"),
            },
            setting: attempt.key.name,
            chosen: attempt.value,
            validation_accuracy: standing.accuracy,
            validation_gap: standing.gap,
            validation_wga: standing.wga,
            tries: trials,
        };
        Some(Chosen {
            attempt,
            standing,
            result,
        })
    };
    (by_method.into_par_iter().filter_map(choose).collect(), rule)
}

/// The indices and standings of the methods of a kind, the simplest first.
fn contestants(all: &[Chosen], is_meant: fn(Kind) -> bool) -> Vec<(usize, Standing)> {
    let kind = |at: usize| all[at].attempt.method.kind;
    let mut meant = Vec::from_iter((0..all.len()).filter(|&at| is_meant(kind(at))));
    meant.sort_by_key(|&at| kind(at) == Kind::Latent);
    meant.into_iter().map(|at| (at, all[at].standing)).collect()
}

/// The most accurate of the methods that ignore the groups.
pub(super) fn plain(all: &[Chosen]) -> Option<usize> {
    first_best(contestants(all, Kind::is_plain), |found| found.accuracy)
}

/// The rule's choice among the methods that are no less fair than the plain one.
pub(super) fn winner(all: &[Chosen], rule: Rule) -> Option<usize> {
    let plain = plain(all).map(|at| all[at].standing);
    // A plain model that gives nearly all rows one class is fair only by being useless.
    let most_gap = plain
        .filter(|found| rule.is_useful(found))
        .map(|found| found.gap);
    let mut candidates = contestants(all, |_| true);
    candidates.retain(|(_, found)| most_gap.is_none_or(|most| found.gap <= most));
    rule.choose(candidates)
}

/// The method whose embedding is the default.
///
/// Users train their own models on it, so each embedding is judged by a plain logistic regression.
/// That must be useful, and no less fair than on the input. The embeddings with the least leak
/// then compete under the rule. A test that none passes is skipped.
pub(super) fn embedder(
    all: &[Chosen],
    problem: &Problem,
    config: &FitConfig,
    isa: Isa,
) -> Option<usize> {
    let embedders = contestants(all, Kind::embeds);
    if embedders.len() < 2 {
        return embedders.first().map(|&(at, _)| at);
    }
    let (train, validation) = (&problem.train, &problem.validation);
    let downstream = |representation: &Representation| {
        let [seen, unseen] = [train, validation].map(|part| representation.of(part.rows.view()));
        let targets = (&train.cells.classes[..], train.cells.shape[0]);
        let probe = Probe::fit(seen.view(), targets, &vec![1.0; seen.nrows()], 1.0);
        let predicted = Probe::choose(probe.logits(unseen.view()).view());
        Standing::new(&validation.cells, &predicted, config.criterion())
    };
    let (input, sample) = (
        downstream(&Representation::Unchanged),
        train.sample(LEAK_ROWS),
    );
    let judge = |(at, _): (usize, Standing)| {
        let Fitted { representation, .. } = all[at].attempt.fitted(problem, isa)?;
        let leak = leakage(&representation, [&sample, validation], config.seed(), isa);
        Some((at, downstream(&representation), leak.largest()))
    };
    let mut judged: Vec<_> = embedders.into_par_iter().filter_map(judge).collect();
    let standings = Vec::from_iter(judged.iter().map(|each| each.1).chain([input]));
    let rule = Rule::new(config.criterion(), config.max_gap(), &standings);
    keep_if_any(&mut judged, |each| rule.is_useful(&each.1));
    keep_if_any(&mut judged, |each| each.1.gap <= input.gap);
    let least = -max(judged.iter().map(|each| -each.2));
    keep_if_any(&mut judged, |each| each.2 <= least + SAME_LEAK);
    rule.choose(judged.into_iter().map(|(at, standing, _)| (at, standing)))
}

fn keep_if_any<T>(items: &mut Vec<T>, passes: impl Fn(&T) -> bool) {
    if items.iter().any(&passes) {
        items.retain(passes);
    }
}
