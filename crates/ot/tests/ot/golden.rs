//! Every case of `tests/golden/ot.json`.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis};
use serde_json::Value;
use unbraid_ot::{
    Cloud, Cost, GapSolver, GromovWasserstein, Pair, Problem, Relaxation, Sinkhorn, Stat,
    squared_distances,
};

use crate::{clouds, exact};

fn flatten(value: &Value) -> Vec<f64> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(flatten).collect(),
        None => vec![value.as_f64().unwrap()],
    }
}

struct Inputs<'a>(&'a Value);

impl Inputs<'_> {
    fn number(&self, name: &str) -> Option<f64> {
        self.0[name].as_f64()
    }

    fn matrix(&self, name: &str) -> Array2<f64> {
        let (values, rows) = (
            flatten(&self.0[name]),
            self.0[name].as_array().unwrap().len(),
        );
        Array2::from_shape_vec((rows, values.len() / rows), values).unwrap()
    }

    fn points(&self) -> [Array2<f64>; 2] {
        ["x", "y"].map(|name| self.matrix(name))
    }

    fn weights(&self) -> [Vec<f64>; 2] {
        ["a", "b"].map(|name| flatten(&self.0[name]))
    }

    fn cost(&self) -> Cost {
        self.0["cost"].as_str().unwrap().parse::<Cost>().unwrap()
    }
}

#[derive(Default)]
struct Found(BTreeMap<&'static str, Vec<f64>>);

impl Found {
    fn with<'a>(mut self, name: &'static str, values: impl IntoIterator<Item = &'a f64>) -> Self {
        self.0.insert(name, values.into_iter().copied().collect());
        self
    }
}

fn costs(inputs: &Inputs) -> Found {
    Cost::NAMES.iter().fold(Found::default(), |found, name| {
        let cloud = Cloud::new(inputs.matrix("x").view(), name.parse::<Cost>().unwrap()).unwrap();
        found.with(name, cloud.geometry().matrix())
    })
}

fn sinkhorn(inputs: &Inputs) -> Found {
    let cost = match inputs.0.get("cost") {
        Some(_) => inputs.matrix("cost"),
        None => squared_distances(inputs.matrix("x").view(), inputs.matrix("y").view()).unwrap(),
    };
    let mut solver = GromovWasserstein::uncapped(1e-11).sinkhorn;
    if let Some(omega) = inputs.number("omega") {
        solver.relaxation = Relaxation::Fixed(omega);
        solver.max_sweeps = inputs.number("iterations").unwrap() as usize;
    }
    let ([a, b], epsilon) = (inputs.weights(), inputs.number("epsilon").unwrap());
    let problem = Problem {
        cost: cost.view(),
        weights: [&a, &b],
        epsilon,
        rho: inputs.number("rho"),
    };
    let found = solver.solve(problem, None).unwrap();
    assert_eq!(found.converged, inputs.number("omega").is_none());
    let plan = found.plan;
    let regularised = plan.cost(&cost) + epsilon * plan.relative_entropy(&a, &b);
    Found::default()
        .with("plan", plan.matrix())
        .with("mass", &[plan.mass()])
        .with("entropy", &[plan.entropy()])
        .with("transport_cost", &[plan.cost(&cost)])
        .with("regularised_cost", &[regularised])
}

fn divergence(inputs: &Inputs) -> Found {
    let solver: Sinkhorn = GromovWasserstein::uncapped(1e-11).sinkhorn;
    let ([x, y], epsilon) = (inputs.points(), inputs.number("epsilon").unwrap());
    let found = solver.divergence(x.view(), y.view(), epsilon).unwrap();
    let values = Found::default().with("value", &[found.value]);
    values.with("grad_x", &found.gradient)
}

fn gromov(inputs: &Inputs) -> Found {
    let [x, y] = clouds::<f64>(&inputs.points(), inputs.cost());
    let ([a, b], epsilon) = (inputs.weights(), inputs.number("epsilon").unwrap());
    let geometries = [x.geometry(), y.geometry()];
    let after = |max_steps| {
        let solver = GromovWasserstein {
            max_steps,
            ..GromovWasserstein::uncapped(1e-11)
        };
        let found = match inputs.number("rho") {
            Some(rho) => solver.solve_unbalanced(geometries, [&a, &b], epsilon, rho),
            None => solver.solve(geometries, [&a, &b], epsilon),
        };
        let found = found.unwrap();
        assert_eq!(found.convergence.converged, max_steps > 2);
        found.plan
    };
    let plan = after(usize::MAX);
    let rho = inputs.number("rho").unwrap_or(0.0);
    // E(P) + ρK(p, a) + ρK(q, b) + εK(P, abᵀ), where K(u, v) = KL(u⊗u ‖ v⊗v).
    let (m, [p, q]) = (plan.mass(), plan.marginals());
    let k = |relative: f64, reference: f64| 2.0 * m * relative - m * m + reference * reference;
    let relative = |u: &[f64], v: &[f64]| -> f64 {
        let used = u.iter().zip(v).filter(|&(&u, _)| u > 0.0);
        used.map(|(u, v)| u * (u / v).ln()).sum()
    };
    let [mass_a, mass_b] = [&a, &b].map(|weights| weights.iter().sum::<f64>());
    let objective = plan.energy(geometries)
        + rho * k(relative(&p, &a), mass_a)
        + rho * k(relative(&q, &b), mass_b)
        + epsilon * k(plan.relative_entropy(&a, &b), mass_a * mass_b);
    Found::default()
        .with("plan", plan.matrix())
        .with("plan_after_1", after(1).matrix())
        .with("plan_after_2", after(2).matrix())
        .with("energy", &[plan.energy(geometries)])
        .with("entropy", &[plan.entropy()])
        .with("mass", &[plan.mass()])
        .with("row_marginal", &plan.marginals()[0])
        .with("col_marginal", &plan.marginals()[1])
        .with("objective", &[objective])
}

fn gap(inputs: &Inputs) -> Found {
    let points = inputs.points();
    let [x, y] = clouds::<f64>(&points, inputs.cost());
    let solver = GapSolver {
        stat: Some(inputs.0["stat"].as_str().unwrap().parse::<Stat>().unwrap()),
        rho: inputs.number("rho"),
        ..exact(inputs.number("epsilon0").unwrap())
    };
    let gap = solver.solve(Pair::new(&x, &y).unwrap()).unwrap();
    let distortion = gap.pair.distortion_gradient_y();
    Found::default()
        .with("weights", gap.pair.weights())
        .with("epsilon", &[gap.epsilon])
        .with("dst", &[gap.dst])
        .with("gw_energy", &[gap.gw_energy])
        .with("plan_entropy", &[gap.plan_entropy])
        .with("gmg", &[gap.gmg])
        .with("gmg_entropic", &[gap.gmg_entropic])
        .with("plan", gap.plan.matrix())
        .with("dst_grad_x", &x.mixing(&-&distortion).dot(&points[0]))
        .with("dst_grad_y", &y.mixing(&distortion).dot(&points[1]))
        .with("gmg_grad_x", &x.mixing(&gap.gradient_x()).dot(&points[0]))
        .with("gmg_grad_y", &y.mixing(&gap.gradient_y()).dot(&points[1]))
}

fn permutations(count: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |shorter, item| {
        let longer = shorter
            .iter()
            .flat_map(|order| (0..=item).map(|at| [&order[..at], &[item], &order[at..]].concat()));
        longer.collect()
    })
}

/// The definition without entropy, by trying every pairing.
fn enumerated_gap(inputs: &Inputs) -> Found {
    let [x, y] = inputs.points();
    let distortion = |order: &[usize]| {
        let [x, y] = clouds::<f64>(&[x.clone(), y.select(Axis(0), order)], inputs.cost());
        Pair::new(&x, &y).unwrap().distortion()
    };
    let orders = permutations(x.nrows()).into_iter();
    let best = orders
        .min_by(|p, q| distortion(p).total_cmp(&distortion(q)))
        .unwrap();
    let (dst, least) = (distortion(&Vec::from_iter(0..x.nrows())), distortion(&best));
    Found::default()
        .with("dst", &[dst])
        .with("least_distortion", &[least])
        .with("gmg", &[dst - least])
        .with(
            "permutation",
            &Vec::from_iter(best.iter().map(|&row| row as f64)),
        )
}

#[test]
fn every_case_matches_the_reference_libraries() {
    let golden: Value = serde_json::from_str(include_str!("../golden/ot.json")).unwrap();
    let cases = golden["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 29);
    for case in cases {
        let run = match case["kind"].as_str().unwrap() {
            "costs" => costs,
            "sinkhorn" | "sinkhorn_steps" | "unbalanced_sinkhorn" => sinkhorn,
            "sinkhorn_divergence" => divergence,
            "gw" | "ugw" => gromov,
            "gmg" | "robust_gmg" => gap,
            "exact_gmg" => enumerated_gap,
            other => panic!("no such kind: {other}"),
        };
        let Found(found) = run(&Inputs(&case["inputs"]));
        let [atol, rtol] = ["atol", "rtol"].map(|key| case["tolerance"][key].as_f64().unwrap());
        for (name, expected) in case["expected"].as_object().unwrap() {
            let (got, expected) = (&found[name.as_str()], flatten(expected));
            assert_eq!(got.len(), expected.len(), "{} {name}", case["name"]);
            for (got, expected) in got.iter().zip(expected) {
                let close = (got - expected).abs() <= atol + rtol * expected.abs();
                assert!(close, "{} {name}: {got}, not {expected}", case["name"]);
            }
        }
    }
}
