//! Parses and runs a `--flow` program, such as `scale+hue:4,rotation`.

use std::collections::BTreeMap;

use ndarray::Array2;
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};
use unbraid_learn::Flows;

/// A longer film would be too wide to read.
const MAX_STEPS: usize = 64;

/// A list of consecutive legs. Each leg has the flows that act together, and its number of steps.
pub(super) struct Program(pub Vec<(Vec<usize>, usize)>);

impl Program {
    pub fn single(flow: usize, steps: usize) -> Self {
        Self(vec![(vec![flow], steps)])
    }

    /// Parses `text`. `names` pairs each flow's name with its index, and `steps` is the default
    /// length of a leg.
    pub fn parse(text: &str, names: &[(String, usize)], steps: usize) -> Result<Self> {
        let refuse = |advice| Error::Setting(format!("cannot follow --flow '{text}': {advice}"));
        let find = |name: &str| names.iter().find(|known| known.0 == name.trim());
        let flow = |name: &str| match find(name) {
            Some(&(_, flow)) => Ok(flow),
            None if name.contains(':') => Err(refuse(
                "flows that are added share their steps, as in a+b:3".into(),
            )),
            None => Err(refuse(unknown(
                "flow",
                name.trim(),
                names.iter().map(|known| &*known.0),
            ))),
        };
        let leg = |leg: &str| {
            let (flows, steps) = match leg.rsplit_once(':') {
                Some((flows, steps)) => (flows, steps.trim().parse().ok()),
                None => (leg, Some(steps)),
            };
            let steps = steps.filter(|steps| (1..=MAX_STEPS).contains(steps));
            let steps = steps.ok_or_else(|| {
                refuse(format!(
                    "after a colon comes a number of steps, from 1 to {MAX_STEPS}"
                ))
            })?;
            Ok((flows.split('+').map(flow).collect::<Result<_>>()?, steps))
        };
        // A flow's name may itself contain `,`, `+` or `:`, so try the whole text as a name first.
        let program = match find(text) {
            Some(&(_, flow)) => Self::single(flow, steps),
            None => Self(text.split(',').map(leg).collect::<Result<_>>()?),
        };
        match program.steps() {
            0..=MAX_STEPS => Ok(program),
            all => Err(refuse(format!(
                "it takes {all} steps; take at most {MAX_STEPS}"
            ))),
        }
    }

    pub fn steps(&self) -> usize {
        self.0.iter().map(|leg| leg.1).sum()
    }

    /// The total number of steps that each flow takes.
    pub fn clocks(&self) -> BTreeMap<usize, usize> {
        let mut clocks = BTreeMap::new();
        for (flows, steps) in &self.0 {
            (flows.iter()).for_each(|&k| *clocks.entry(k).or_default() += steps);
        }
        clocks
    }

    /// `z_0` and the codes after each step. Each flow counts its own time `t`.
    pub fn follow(&self, flows: &dyn Flows, start: Array2<f32>) -> Vec<Array2<f32>> {
        let (mut path, mut clocks) = (vec![start], BTreeMap::<usize, usize>::new());
        let steps = (self.0.iter()).flat_map(|(leg, steps)| std::iter::repeat_n(leg, *steps));
        for leg in steps {
            let z = &path[path.len() - 1];
            let step = |next: Array2<f32>, &k: &usize| {
                let t = clocks.entry(k).and_modify(|t| *t += 1).or_insert(1);
                next + flows.displacement(k, z.view(), *t)
            };
            let next = leg.iter().fold(z.clone(), step);
            path.push(next);
        }
        path
    }

    /// The codes after the last step.
    pub fn end(&self, flows: &dyn Flows, start: Array2<f32>) -> Array2<f32> {
        self.follow(flows, start).pop().expect("a start")
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayView2, array};
    use unbraid_learn::{Prior, Samples, VolumeChange};

    use super::*;

    /// Flow `k` adds its time to coordinate `k`.
    struct Clocks;

    impl Flows for Clocks {
        fn displacement(&self, k: usize, z: ArrayView2<f32>, t: usize) -> Array2<f32> {
            Array2::from_shape_fn(z.dim(), |(_, j)| if j == k { t as f32 } else { 0.0 })
        }
        fn volume_change(&self, _: usize, _: ArrayView2<f32>, _: usize) -> Vec<VolumeChange> {
            unreachable!()
        }
        fn prior(&self, _: usize, _: usize) -> Prior {
            unreachable!()
        }
        fn assign(&self, _: &Samples) -> Option<Vec<usize>> {
            unreachable!()
        }
    }

    #[test]
    fn each_flow_keeps_its_own_clock() {
        let names = [("a".to_owned(), 0), ("b".to_owned(), 1)];
        let program = Program::parse("a:1, a + b:1,b", &names, 2).unwrap();
        let path = program.follow(&Clocks, array![[0.0, 0.0]]);
        let path = Vec::from_iter(path.iter().map(|z| [z[(0, 0)], z[(0, 1)]]));
        assert_eq!(path, [[0., 0.], [1., 0.], [3., 1.], [3., 3.], [3., 6.]]);
        assert_eq!(program.clocks(), [(0, 2), (1, 3)].into());
    }
}
