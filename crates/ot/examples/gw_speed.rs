//! Our side of `benchmarks/transport.py`: times a Gromov-Wasserstein solve on one thread, in f64.
//!
//! It reads `{"x", "y", "cost", "epsilon", "steps", "tolerance", "repeats"}` on standard input, and
//! prints the median milliseconds with dense and with factored costs, and the plan. With no `steps`,
//! it stops as training does.

use std::error::Error;
use std::time::Instant;

use ndarray::Array2;
use serde_json::{Value, json};
use unbraid_ot::{Cloud, Cost, Geometry, GromovWasserstein, uniform};

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build_global()?;
    let job: Value = serde_json::from_reader(std::io::stdin().lock())?;
    let number = |key: &str| job[key].as_f64().ok_or(format!("'{key}' must be a number"));
    let cost = job["cost"]
        .as_str()
        .and_then(|name| name.parse::<Cost>().ok())
        .ok_or("unknown cost")?;
    let cloud = |key: &str| -> Result<Cloud<f64>, Box<dyn Error>> {
        let rows: Vec<Vec<f64>> = serde_json::from_value(job[key].clone())?;
        let shape = (rows.len(), rows.first().map_or(0, Vec::len));
        Ok(Cloud::new(
            Array2::from_shape_vec(shape, rows.concat())?.view(),
            cost,
        )?)
    };
    let (x, y) = (cloud("x")?, cloud("y")?);
    let dense = |cloud: &Cloud<f64>| Geometry::new(cloud.geometry().matrix().view());
    let weights = uniform(x.geometry().points());

    let mut solver = GromovWasserstein::default();
    if let Some(steps) = job["steps"].as_u64() {
        (solver.tolerance, solver.max_steps) = (0.0, steps as usize);
    }
    solver.sinkhorn.tolerance = number("tolerance")?;
    let time = |geometries| -> Result<Value, Box<dyn Error>> {
        let solve = |epsilon| solver.solve(geometries, [&weights; 2], epsilon);
        let (epsilon, mut times) = (number("epsilon")?, Vec::new());
        let found = solve(epsilon)?;
        for _ in 0..(number("repeats")? as usize).max(1) {
            let start = Instant::now();
            std::hint::black_box(solve(epsilon)?);
            times.push(1e3 * start.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        let (steps, plan) = (found.convergence.steps, found.plan.matrix().as_slice());
        Ok(json!({"ms": times[times.len() / 2], "steps": steps, "plan": plan}))
    };
    let (whole_x, whole_y) = (dense(&x)?, dense(&y)?);
    let (factored, dense) = (
        time([x.geometry(), y.geometry()])?,
        time([&whole_x, &whole_y])?,
    );
    println!("{}", json!({"factored": factored, "dense": dense}));
    Ok(())
}
