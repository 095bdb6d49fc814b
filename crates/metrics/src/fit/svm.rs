//! scikit-learn's `LinearSVC(C=0.01, class_weight="balanced")` on a single latent.
//!
//! In one dimension, the rows inside the margin are a prefix or a suffix of the sorted order. With
//! running sums, a Newton step therefore costs a few binary searches, however many rows there are.

use crate::stats::{argmax, mean};

const C: f64 = 0.01;
const MAX_STEPS: usize = 100;

pub(crate) struct Svm {
    centre: f64,
    lines: Vec<(usize, Line)>,
}

/// The score w·u + a of a centred value u = z − centre. The penalised intercept is a − w·centre.
#[derive(Clone, Copy, Default, PartialEq)]
struct Line {
    w: f64,
    a: f64,
}

impl Svm {
    /// Fits at least one `(value, class)`, given in ascending order, with classes below `count`.
    pub fn fit(examples: &[(f64, usize)], count: usize) -> Self {
        let centre = mean(examples.iter().map(|example| example.0));
        let (mut all, mut by_class) = (Sorted::new(), vec![Sorted::new(); count]);
        for &(z, class) in examples {
            all.push(z - centre);
            by_class[class].push(z - centre);
        }
        let present: Vec<_> = by_class
            .iter()
            .enumerate()
            .filter(|(_, rows)| rows.len() > 0.0)
            .collect();
        let balanced = |rows: f64| C * all.len() / (present.len() as f64 * rows);
        let line = |place: usize, positives: &Sorted| {
            let problem = |negative_weight| Problem {
                all: &all,
                positives,
                positive_weight: balanced(positives.len()),
                negative_weight,
                centre,
            };
            match (present.len(), place) {
                (1 | 2, 0) => Line::default(),
                (2, _) => problem(balanced(all.len() - positives.len())).solve(),
                _ => problem(C).solve(),
            }
        };
        let lines = present.iter().enumerate();
        let lines = lines.map(|(place, &(class, rows))| (class, line(place, rows)));
        Self {
            centre,
            lines: lines.collect(),
        }
    }

    pub fn predict(&self, z: f64) -> usize {
        let u = z - self.centre;
        self.lines[argmax(self.lines.iter().map(|(_, line)| line.w * u + line.a))].0
    }
}

/// Ascending values u, with the running count, sum and sum of squares.
#[derive(Clone)]
struct Sorted {
    values: Vec<f64>,
    running: Vec<[f64; 3]>,
}

impl Sorted {
    fn new() -> Self {
        Self {
            values: Vec::new(),
            running: vec![[0.0; 3]],
        }
    }

    fn len(&self) -> f64 {
        self.values.len() as f64
    }

    fn push(&mut self, u: f64) {
        let [n, sum, square] = self.running[self.values.len()];
        self.running.push([n + 1.0, sum + u, square + u * u]);
        self.values.push(u);
    }

    /// The sums over the values that would have a loss if their target were `t`.
    fn inside_margin(&self, line: Line, t: f64) -> [f64; 3] {
        let inside = |u: &f64| t * (line.w * u + line.a) < 1.0;
        if t * line.w >= 0.0 {
            return self.running[self.values.partition_point(inside)];
        }
        let outside = self.values.partition_point(|u| !inside(u));
        minus(self.running[self.values.len()], self.running[outside])
    }
}

fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    std::array::from_fn(|i| a[i] - b[i])
}

/// One class against the rest.
struct Problem<'a> {
    all: &'a Sorted,
    positives: &'a Sorted,
    positive_weight: f64,
    negative_weight: f64,
    centre: f64,
}

impl Problem<'_> {
    /// For each side: its target, and its weighted sums inside the margin.
    fn active(&self, line: Line) -> [(f64, [f64; 3]); 2] {
        let positives = self.positives.inside_margin(line, 1.0);
        let negatives = minus(
            self.all.inside_margin(line, -1.0),
            self.positives.inside_margin(line, -1.0),
        );
        [
            (1.0, positives.map(|sum| self.positive_weight * sum)),
            (-1.0, negatives.map(|sum| self.negative_weight * sum)),
        ]
    }

    fn objective(&self, line: Line) -> f64 {
        let Line { w, a } = line;
        let loss = |(t, [n, sum, square]): (f64, [f64; 3])| {
            n * (t - a).powi(2) - 2.0 * (t - a) * w * sum + w * w * square
        };
        let penalty = (w * w + (a - w * self.centre).powi(2)) / 2.0;
        penalty + self.active(line).into_iter().map(loss).sum::<f64>()
    }

    /// The minimum if the rows inside the margin stayed the same.
    fn newton_target(&self, line: Line) -> Line {
        let (mut ww, mut wa, mut aa) = (1.0 + self.centre.powi(2), -self.centre, 1.0);
        let (mut pull_w, mut pull_a) = (0.0, 0.0);
        for (t, [n, sum, square]) in self.active(line) {
            ww += 2.0 * square;
            wa += 2.0 * sum;
            aa += 2.0 * n;
            pull_w += 2.0 * t * sum;
            pull_a += 2.0 * t * n;
        }
        let determinant = ww * aa - wa * wa;
        Line {
            w: (aa * pull_w - wa * pull_a) / determinant,
            a: (ww * pull_a - wa * pull_w) / determinant,
        }
    }

    fn solve(&self) -> Line {
        let mut line = Line::default();
        for _ in 0..MAX_STEPS {
            let (target, value) = (self.newton_target(line), self.objective(line));
            let mut trials = (0..30).map(|halvings| {
                let rest = 1.0 - 0.5_f64.powi(halvings);
                Line {
                    w: target.w + rest * (line.w - target.w),
                    a: target.a + rest * (line.a - target.a),
                }
            });
            if target == line {
                break;
            }
            match trials.find(|&trial| self.objective(trial) < value) {
                Some(better) => line = better,
                None => break,
            }
        }
        line
    }
}
