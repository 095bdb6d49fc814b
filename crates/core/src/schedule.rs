//! A weight that changes over a run, written like `30..4@80%` or `cos:0..1e-3@500..0`.

use std::f64::consts::PI;

/// Where a run stands.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Steps taken.
    pub step: u64,
    /// Steps in all.
    pub steps: u64,
}

/// How a value moves between two points.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Linear,
    Geometric,
    Cosine,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Time {
    Step(f64),
    Share(f64),
}

impl Time {
    /// Reads a step, or a percentage of the run.
    fn parse(text: &str) -> Option<Self> {
        match text.trim().strip_suffix('%') {
            Some(share) => Some(Self::Share(number(share).filter(|&x| x <= 100.0)? / 100.0)),
            None => Some(Self::Step(number(text).filter(|x| x.fract() == 0.0)?)),
        }
    }

    fn step_of(self, steps: u64) -> f64 {
        match self {
            Self::Step(step) => step,
            Self::Share(share) => share * steps as f64,
        }
    }
}

fn number(text: &str) -> Option<f64> {
    let number = text.trim().replace('_', "").parse::<f64>().ok();
    number.filter(|x| x.is_finite() && *x >= 0.0)
}

/// The moments of a run at which something is done, written like `10%,20%,5000` or `never`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times(Vec<Time>);

impl Times {
    /// How no times are written.
    pub const NEVER: &str = "never";

    /// Reads steps and percentages, with commas between them.
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim() {
            Self::NEVER => Some(Self::default()),
            _ => Option::from_iter(text.split(',').map(Time::parse)).map(Self),
        }
    }

    /// Whether any of them is a share of the run.
    pub fn is_relative(&self) -> bool {
        self.0.iter().any(|time| matches!(time, Time::Share(_)))
    }

    /// Whether the run has just reached one of them. Its start and its end do not count.
    pub fn is_due(&self, Progress { step, steps }: Progress) -> bool {
        let is_now = |time: &Time| time.step_of(steps).round() as u64 == step;
        (1..steps).contains(&step) && self.0.iter().any(is_now)
    }
}

/// Values at some times. It is constant before the first and after the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    shape: Shape,
    points: Vec<(f64, Time)>,
}

impl Schedule {
    /// One value throughout.
    pub fn constant(value: f64) -> Self {
        Self {
            shape: Shape::Linear,
            points: vec![(value, Time::Step(0.0))],
        }
    }

    /// Reads `[log:|cos:]VALUE[@TIME]..VALUE[@TIME]..`, where a time is a step or a percentage.
    /// The first is by default the start, and the last the end. Values are not negative.
    pub fn parse(text: &str) -> Option<Self> {
        let (shape, text) = match text.split_once(':') {
            None => (Shape::Linear, text),
            Some(("log", rest)) => (Shape::Geometric, rest),
            Some(("cos", rest)) => (Shape::Cosine, rest),
            Some(_) => return None,
        };
        let last = text.matches("..").count();
        let point = |(index, text): (usize, &str)| {
            let (value, time) = match text.split_once('@') {
                None if index == 0 => (text, Time::Step(0.0)),
                None if index == last => (text, Time::Share(1.0)),
                None => return None,
                Some((value, time)) => (value, Time::parse(time)?),
            };
            Some((
                number(value).filter(|&x| x > 0.0 || shape != Shape::Geometric)?,
                time,
            ))
        };
        let points: Vec<_> = text
            .split("..")
            .enumerate()
            .map(point)
            .collect::<Option<_>>()?;
        let goes_back = |pair: &[(f64, Time)]| match (pair[0].1, pair[1].1) {
            (Time::Step(a), Time::Step(b)) | (Time::Share(a), Time::Share(b)) => a > b,
            _ => false,
        };
        // `0...5` could be read in two ways.
        let is_clear = last > 0 && !text.contains("...") && !points.windows(2).any(goes_back);
        is_clear.then_some(Self { shape, points })
    }

    /// The value for the next step.
    pub fn at(&self, progress: Progress) -> f64 {
        let step_of = |time: Time| time.step_of(progress.steps);
        let now = progress.step as f64;
        let passed = self
            .points
            .iter()
            .take_while(|(_, time)| step_of(*time) <= now)
            .count();
        let (from, start) = self.points[passed.saturating_sub(1)];
        let Some(&(to, end)) = self.points.get(passed).filter(|_| passed > 0) else {
            return from;
        };
        let t = (now - step_of(start)) / (step_of(end) - step_of(start));
        match self.shape {
            Shape::Linear => from + (to - from) * t,
            Shape::Geometric => from * (to / from).powf(t),
            Shape::Cosine => from + (to - from) * (1.0 - (PI * t).cos()) / 2.0,
        }
    }

    /// The largest value.
    pub fn peak(&self) -> f64 {
        self.points
            .iter()
            .fold(0.0, |peak, point| point.0.max(peak))
    }

    /// The latest step that it names, if it names any.
    pub fn last_step(&self) -> Option<u64> {
        let step = |&(_, time): &(f64, Time)| match time {
            Time::Step(step) => Some(step as u64),
            Time::Share(_) => None,
        };
        self.points.iter().filter_map(step).max()
    }

    /// Whether it moves when the number of steps does.
    pub fn is_relative(&self) -> bool {
        self.points
            .iter()
            .any(|(_, time)| matches!(time, Time::Share(_)))
    }

    /// Whether it is more than one value.
    pub fn moves(&self) -> bool {
        self.points.len() > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_passes_through_its_points() {
        for (text, expected) in [
            ("0..8", [0.0, 2.0, 4.0, 6.0, 8.0]),
            ("30 .. 4.5 @ 50%", [30.0, 17.25, 4.5, 4.5, 4.5]),
            ("log:16..1", [16.0, 8.0, 4.0, 2.0, 1.0]),
            ("cos:0..2@50..0", [0.0, 1.0, 2.0, 1.0, 0.0]),
            ("0@50..5@50", [0.0, 0.0, 5.0, 5.0, 5.0]),
            ("1@25..3@75%", [1.0, 1.0, 2.0, 3.0, 3.0]),
            ("0..8@2e2..0", [0.0, 1.0, 2.0, 3.0, 4.0]),
        ] {
            let schedule = Schedule::parse(text).unwrap();
            for (step, expected) in (0..).step_by(25).zip(expected) {
                let value = schedule.at(Progress { step, steps: 100 });
                assert!(
                    (value - expected).abs() < 1e-12,
                    "{text} at {step}: {value}"
                );
            }
        }
    }

    #[test]
    fn times_are_steps_or_shares_within_the_run() {
        let due = |text: &str| {
            let times = Times::parse(text)?;
            Some(Vec::from_iter(
                (0..=30).filter(|&step| times.is_due(Progress { step, steps: 30 })),
            ))
        };
        assert_eq!(due("7, 10%,25%"), Some(vec![3, 7, 8]));
        assert_eq!(due("0,100%,99"), due("never"));
        assert_eq!(["", "0.1", "120%", "5,"].map(due), [None, None, None, None]);
    }

    #[test]
    fn unclear_text_is_refused() {
        let unclear =
            "5 1@5 1.. 1..2..3 0...5 -1..2 log:0..1 exp:1..2 1@9..2@3 1..2@120% 1..2@0.8 1..inf";
        for text in unclear.split(' ') {
            assert_eq!(Schedule::parse(text), None, "{text}");
        }
    }
}
