//! L-BFGS for convex objectives, with the memory and stopping rules that scikit-learn gives SciPy.
//!
//! The objective yields its value and gradient together, because they share nearly all their work.

use std::collections::VecDeque;

use ndarray::Array1;

use crate::input::Defined;

const MEMORY: usize = 10;
const MAX_ITERATIONS: usize = 100;
const GRADIENT_TOLERANCE: f64 = 1e-4;
const VALUE_TOLERANCE: f64 = 64.0 * f64::EPSILON;
const MAX_TRIALS: usize = 50;
const SUFFICIENT_DECREASE: f64 = 1e-3;
const CURVATURE: f64 = 0.9;

type Vector = Array1<f64>;

struct Point {
    x: Vector,
    value: f64,
    gradient: Vector,
}

pub(crate) fn minimise(
    start: Vector,
    mut objective: impl FnMut(&Vector) -> Defined<(f64, Vector)>,
) -> Defined<Vector> {
    let mut evaluate = |x: Vector| {
        let (value, gradient) = objective(&x)?;
        Ok(Point { x, value, gradient })
    };
    let mut point = evaluate(start)?;
    let mut history = VecDeque::new();
    for _ in 0..MAX_ITERATIONS {
        if point.gradient.iter().all(|g| g.abs() <= GRADIENT_TOLERANCE) {
            break;
        }
        let direction = -inverse_hessian_times(&point.gradient, &history);
        let Some(next) = line_search(&point, &direction, &mut evaluate)? else {
            break;
        };
        let (s, y) = (&next.x - &point.x, &next.gradient - &point.gradient);
        if s.dot(&y) > 0.0 {
            history.truncate(MEMORY - 1);
            history.push_front((s, y));
        }
        let stalled = point.value - next.value <= VALUE_TOLERANCE * point.value.max(1.0);
        point = next;
        if stalled {
            break;
        }
    }
    Ok(point.x)
}

/// The two-loop recursion over steps s and gradient changes y, newest first.
fn inverse_hessian_times(gradient: &Vector, history: &VecDeque<(Vector, Vector)>) -> Vector {
    let mut q = gradient.clone();
    let mut alphas = Vec::with_capacity(history.len());
    for (s, y) in history {
        let alpha = s.dot(&q) / s.dot(y);
        q.scaled_add(-alpha, y);
        alphas.push(alpha);
    }
    q *= match history.front() {
        Some((s, y)) => s.dot(y) / y.dot(y),
        None => gradient.dot(gradient).sqrt().recip(),
    };
    for ((s, y), alpha) in history.iter().zip(alphas).rev() {
        let beta = y.dot(&q) / s.dot(y);
        q.scaled_add(alpha - beta, s);
    }
    q
}

/// A point that meets the strong Wolfe conditions or, failing that, the best one that is lower.
fn line_search(
    from: &Point,
    direction: &Vector,
    evaluate: &mut impl FnMut(Vector) -> Defined<Point>,
) -> Defined<Option<Point>> {
    let descent = from.gradient.dot(direction);
    let (mut short, mut long) = (Trial::at(0.0, from, direction), None);
    let (mut step, mut best) = (1.0, None::<Point>);
    for _ in 0..MAX_TRIALS {
        let point = evaluate(&from.x + &(direction * step))?;
        let trial = Trial::at(step, &point, direction);
        let decreases = point.value <= from.value + SUFFICIENT_DECREASE * step * descent;
        if decreases && trial.slope.abs() <= CURVATURE * descent.abs() {
            return Ok(Some(point));
        }
        if point.value < best.as_ref().unwrap_or(from).value {
            best = Some(point);
        }
        if decreases && trial.slope < 0.0 {
            short = trial;
        } else {
            long = Some(trial);
        }
        step = long.map_or(5.0 * step, |long| short.cubic_minimum(long));
    }
    Ok(best)
}

#[derive(Clone, Copy)]
struct Trial {
    step: f64,
    value: f64,
    slope: f64,
}

impl Trial {
    fn at(step: f64, point: &Point, direction: &Vector) -> Self {
        Self {
            step,
            value: point.value,
            slope: point.gradient.dot(direction),
        }
    }

    /// Nocedal and Wright's equation 3.59, kept away from both ends.
    fn cubic_minimum(self, long: Self) -> f64 {
        let width = long.step - self.step;
        let d1 = self.slope + long.slope - 3.0 * (long.value - self.value) / width;
        let d2 = (d1 * d1 - self.slope * long.slope).sqrt();
        let share = 1.0 - (long.slope + d2 - d1) / (long.slope - self.slope + 2.0 * d2);
        self.step
            + width
                * if share.is_nan() {
                    0.1
                } else {
                    share.clamp(0.01, 0.9)
                }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn finds_the_bottom_of_a_badly_scaled_bowl() {
        let (scales, bottom) = (array![1.0, 30.0, 1000.0], array![40.0, -2.0, 0.5]);
        let bowl = |x: &Vector| {
            let gradient = (x - &bottom) * &scales;
            Ok((gradient.dot(&(x - &bottom)) / 2.0, gradient))
        };
        let found = minimise(Vector::zeros(3), bowl).unwrap();
        assert!((found - &bottom).iter().all(|error| error.abs() < 1e-4));
    }
}
