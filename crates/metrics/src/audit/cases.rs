//! The cases that get a verdict, and the graded families that give curves.

use ndarray::{Array2, array};

use super::codes::Code;
use super::codes::Code::*;
use super::factors::Source;
use super::factors::Source::*;
use super::truth::Truth;
use super::truth::Truth::{Empty, Mixed, OneToOne, Partial, Split};

/// How to make a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaseSpec {
    pub(super) factors: Source,
    pub(super) code: Code,
}

/// What a case gives the metrics.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Codes and factors.
    Table(CaseSpec),
    /// A matrix of importances (latents, factors), which only DCI's formula can score.
    Importance(fn() -> Array2<f64>),
}

/// A synthetic code that is known to be disentangled, or not.
pub struct Case {
    /// Its name in options and JSON.
    pub name: &'static str,
    /// Who proposed it.
    pub origin: &'static str,
    /// What it is, as a clause.
    pub text: &'static str,
    /// How its latents depend on the factors.
    pub truth: Truth,
    /// What is scored.
    pub subject: Subject,
}

/// A series of codes that differ in one parameter.
pub struct Family {
    /// Its name in options and JSON.
    pub name: &'static str,
    /// What the parameter means.
    pub parameter: &'static str,
    /// The parameter's values. The first is the undisturbed reference.
    pub levels: &'static [f64],
    /// The table at one value of the parameter.
    pub spec: fn(f64) -> CaseSpec,
}

const PAPER: &str = "Sepliarskaia et al.";
const SURVEY: &str = "Carbonneau et al.";
const OURS: &str = "unbraid";

const fn on(factors: Source, code: Code) -> CaseSpec {
    CaseSpec { factors, code }
}

const fn case(
    name: &'static str,
    origin: &'static str,
    truth: Truth,
    spec: CaseSpec,
    text: &'static str,
) -> Case {
    let subject = Subject::Table(spec);
    Case {
        name,
        origin,
        text,
        truth,
        subject,
    }
}

/// Every case, in the order of display.
#[rustfmt::skip]
pub static CASES: &[Case] = &[
    case("identity", SURVEY, OneToOne, on(Tens(3), Identity),
        "each latent copies one factor"),
    case("slight-noise", OURS, OneToOne, on(Tens(3), Noise(0.1)),
        "each latent is 0.9 of one factor and 0.1 of noise"),
    case("much-noise", SURVEY, OneToOne, on(Tens(3), Noise(0.4)),
        "each latent is 0.6 of one factor and 0.4 of noise"),
    case("mild-warp", OURS, OneToOne, on(Uniform(3), Warp(0.25)),
        "each latent is a gently curved monotone function of one factor"),
    case("steep-warp", SURVEY, OneToOne, on(Uniform(3), Warp(0.75)),
        "each latent is a monotone function of one factor that is steep at its ends"),
    case("fifteenth-power", PAPER, OneToOne, on(Uniform(2), Power),
        "each latent is the 15th power of one factor"),
    case("one-outlier", OURS, OneToOne, on(Tens(3), Outlier(100.0)),
        "each latent copies one factor, but is 100 in a single row"),
    case("forty-levels", OURS, OneToOne, on(Levels(40), Identity),
        "each latent copies one factor of 40 levels"),
    case("rare-classes", OURS, OneToOne, on(Rare, Noise(0.1)),
        "each latent is one binary factor with slight noise, and only 1% of the rows are positive"),
    case("hidden-factors", SURVEY, OneToOne, on(Tens(3), Hidden(3)),
        "each latent copies one factor, but three of the factors have no labels"),
    case("dead-latents", OURS, OneToOne, on(Tens(3), Dead(7)),
        "each factor has its latent, and seven more latents are faint noise"),
    case("collapsed-latents", OURS, OneToOne, on(Tens(3), Collapsed),
        "each factor has its latent, and three more hold mixtures at a thousandth of the scale"),
    case("tiny-leak", OURS, OneToOne, on(Levels(2), Rotation(0.01)),
        "each latent is 0.99 of one binary factor and 0.01 of another"),
    case("correlated-factors", OURS, OneToOne, on(Copying(3, 0.8), Identity),
        "each latent copies one factor, and the second factor copies the first in 80% of the rows"),
    case("equal-factors", OURS, OneToOne, on(Copying(2, 1.0), Identity),
        "each latent copies one of two factors that are always equal"),
    case("few-rows", OURS, OneToOne, on(Few(100), Noise(0.1)),
        "each latent is one factor with slight noise, on 100 rows"),
    Case {
        name: "faint-leaks", origin: PAPER, truth: OneToOne,
        subject: Subject::Importance(|| Array2::eye(11) * 0.78 + 0.02),
        text: "each of 11 latents has importance 0.8 for one factor and 0.02 for the others",
    },
    case("duplicated", SURVEY, Split, on(Tens(3), Copies(2)),
        "two latents copy each factor"),
    case("two-pieces", OURS, Split, on(Tens(3), Pieces(2)),
        "one latent follows the lower half of each factor's range, and another the upper"),
    case("angle", SURVEY, Split, on(Uniform(3), Angle),
        "each factor is held as a cosine and a sine"),
    case("one-factor-kept", PAPER, Partial, on(Tens(3), FirstOnly),
        "one latent copies the first factor, and the others are noise"),
    case("small-factor-lost", OURS, Partial, on(Unequal, FirstOnly),
        "a factor of 16 levels is copied, and a binary one is lost"),
    case("pure-noise", SURVEY, Empty, on(Tens(3), Noise(1.0)),
        "every latent is noise"),
    case("few-rows-of-noise", OURS, Empty, on(Few(100), Noise(1.0)),
        "every latent is noise, on 100 rows"),
    case("partly-rotated", OURS, Mixed, on(Tens(3), Rotation(0.35)),
        "each latent is 0.65 of one factor and 0.35 of another"),
    case("rotated", SURVEY, Mixed, on(Tens(3), Rotation(0.5)),
        "each latent is the mean of two factors"),
    case("few-rows-rotated", OURS, Mixed, on(Few(100), Rotation(0.5)),
        "each latent is the mean of two factors, on 100 rows"),
    case("correlated-rotated", OURS, Mixed, on(Copying(3, 0.8), Rotation(0.5)),
        "each latent is the mean of two factors, of which the second mostly copies the first"),
    case("coin-flips", PAPER, Mixed, on(Uniform(3), CoinFlips),
        "a coin decides in each row which of two factors a latent copies"),
    case("near-equal-weights", PAPER, Mixed, on(Normal, NearEqual),
        "every latent adds up all three factors, with weights from 0.4 to 0.6"),
    case("rare-mixture", PAPER, Mixed, on(Uniform(2), RareMixture),
        "each factor has its latent, and another latent adds the 25th powers of two factors"),
    case("mixed-extras", OURS, Mixed, on(Tens(2), MixedExtras),
        "each factor has its latent, and as many more hold sums and differences of factors"),
    Case {
        name: "one-heavy-latent", origin: PAPER, truth: Mixed,
        subject: Subject::Importance(|| array![[1.0, 0.0], [0.01, 0.09]]),
        text: "one latent has importances 1 and 0, and the other, which mixes the factors, 0.01 and 0.09",
    },
];

/// Every family, in the order of display.
pub static FAMILIES: &[Family] = &[
    Family {
        name: "noise",
        parameter: "weight of the noise",
        levels: &[0.0, 0.1, 0.2, 0.4, 0.7, 1.0],
        spec: |weight| on(Tens(3), Noise(weight)),
    },
    Family {
        name: "rotation",
        parameter: "weight of a second factor",
        levels: &[0.0, 0.12, 0.22, 0.35, 0.5],
        spec: |weight| on(Tens(3), Rotation(weight)),
    },
    Family {
        name: "warp",
        parameter: "steepness",
        levels: &[0.0, 0.25, 0.5, 0.75, 1.0],
        spec: |power| on(Uniform(3), Warp(power)),
    },
    Family {
        name: "copies",
        parameter: "copies of each latent",
        levels: &[1.0, 2.0, 3.0],
        spec: |times| on(Tens(3), Copies(times as usize)),
    },
    Family {
        name: "pieces",
        parameter: "latents that share a factor's range",
        levels: &[1.0, 2.0, 3.0],
        spec: |pieces| on(Tens(3), Pieces(pieces as usize)),
    },
    Family {
        name: "hidden",
        parameter: "factors without labels",
        levels: &[0.0, 1.0, 3.0, 6.0],
        spec: |more| on(Tens(3), Hidden(more as usize)),
    },
    Family {
        name: "dead",
        parameter: "dead latents",
        levels: &[0.0, 2.0, 7.0],
        spec: |more| on(Tens(3), Dead(more as usize)),
    },
    Family {
        name: "outliers",
        parameter: "value in one row",
        levels: &[1.0, 3.0, 10.0, 100.0],
        spec: |value| on(Tens(3), Outlier(value)),
    },
    Family {
        name: "correlation",
        parameter: "chance that a factor copies another",
        levels: &[0.0, 0.4, 0.8, 0.95],
        spec: |chance| on(Copying(3, chance), Identity),
    },
    Family {
        name: "levels",
        parameter: "levels of each factor",
        levels: &[10.0, 25.0, 40.0],
        spec: |levels| on(Levels(levels as usize), Identity),
    },
    Family {
        name: "rows",
        parameter: "rows, with slight noise",
        levels: &[1000.0, 300.0, 100.0, 40.0],
        spec: |rows| on(Few(rows as usize), Noise(0.1)),
    },
];
