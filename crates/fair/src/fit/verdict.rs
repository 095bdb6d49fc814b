//! Says in words what a fit chose, and how far the test rows confirm it.

use super::rule::{Rule, Standing};
use crate::measure::Criterion;
use crate::{Fairness, Fit, MethodResult};

/// A warning if the winner, which has this `standing`, is useless or not within the bound.
pub(super) fn shortfall(standing: &Standing, rule: Rule, max_gap: f64) -> Option<String> {
    if !rule.is_useful(standing) {
        let warning = "no model is clearly more accurate than a constant answer, which always looks \
                       fair; add rows or features, or for a rare class use --criterion \
                       worst-group-accuracy";
        return Some(warning.into());
    }
    (!rule.is_within(standing)).then(|| {
        format!(
            "no useful model has a gap within {max_gap}, so the winner is the one with the least, \
             {:.3}; add rows or methods, merge groups, or raise --max-gap",
            standing.gap
        )
    })
}

/// A warning if the winner's gap on the `test` rows is beyond the bound by more than chance allows.
pub(super) fn overshoot(test: &Fairness, criterion: Criterion, max_gap: f64) -> Option<String> {
    let key = criterion.measure().key();
    let (gap, [low, _]) = test.value(key).zip(test.interval(key))?;
    (criterion != Criterion::WorstGroupAccuracy && low > max_gap).then(|| {
        format!(
            "on the test rows the winner's {key} is {gap:.3}, which is clearly beyond the bound of \
             {max_gap} that it kept on the validation rows; add rows, or lower --max-gap"
        )
    })
}

/// `has_met_rule` is whether the winner is useful and within the bound.
pub(super) fn verdict(fit: &Fit, criterion: Criterion, has_met_rule: bool) -> String {
    let (name, key, bound) = (fit.winner, criterion.measure().key(), fit.max_gap);
    let mut text = match criterion {
        _ if fit.methods.len() == 1 => format!("Only {name} was fitted."),
        _ if !has_met_rule => format!(
            "{name} won, but on the validation rows no method is both within the bound and \
             clearly better than a constant answer."
        ),
        Criterion::WorstGroupAccuracy => format!(
            "{name} won: on the validation rows, it is the most accurate of the methods whose \
             worst-group accuracy is within {bound} of the best and no worse than a plain model's."
        ),
        _ => format!(
            "{name} won: on the validation rows, it is the most accurate of the methods whose \
             {key} is within {bound} and no worse than a plain model's, allowing for sampling error."
        ),
    };
    let tested = |method: &MethodResult| {
        let accuracy = method.test.value("accuracy").unwrap_or(f64::NAN);
        let value = match method.test.value(key).zip(method.test.interval(key)) {
            Some((value, [low, high])) => format!("{value:.3} ({low:.3} to {high:.3})"),
            None => "undefined".into(),
        };
        format!("its accuracy is {accuracy:.3} and its {key} is {value}")
    };
    let winner = fit.method(name).expect("one of the methods");
    text += &format!(" On the test rows, {}.", tested(winner));
    let measured = winner.test.value(key).zip(winner.test.interval(key));
    match measured.filter(|_| has_met_rule && criterion != Criterion::WorstGroupAccuracy) {
        Some((_, [low, _])) if low > bound => {
            text += " That is clearly beyond the bound, so the validation rows misled.";
        }
        Some((value, _)) if value > bound => {
            text += " That is over the bound, but the rows are too few to tell it from chance.";
        }
        _ => {}
    }
    if let Some(plain) = fit
        .plain
        .filter(|plain| *plain != name)
        .and_then(|own| fit.method(own))
    {
        let (name, tested) = (plain.name, tested(plain));
        text += &format!(" The best model that ignores fairness is {name}: {tested}.");
    }
    if let Some(embedder) = fit.embedder.and_then(|own| fit.method(own)) {
        text += &format!(
            " Embeddings come from {}, in which a probe tells the groups apart with an accuracy of \
             {:.2}, where chance is {:.2}.",
            embedder.name,
            embedder.leakage.largest(),
            embedder.leakage.chance
        );
    }
    text
}
