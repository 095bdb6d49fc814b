//! Chooses the number of latents, and of sources, from the data.

use ndarray::{Array1, Axis, s};
use unbraid_core::text::counted;
use unbraid_core::{Context, Result, Stage};
use unbraid_data::Dataset;
use unbraid_learn::{Family, Isa, LATENTS, MOST_LATENTS, SOURCES};

use super::basis::Basis;
use super::ica::IcaOptions;
use super::pca::Pca;
use super::rows::{Folds, Rows};
use super::sources::Sources;
use crate::config::Config;

/// The latents explain this share of what PCA's best size does. The promise is 90%, and the rest
/// allows for the error of the estimate.
const SHARE: f64 = 0.93;

/// Folds are kept back in turn until so many rows have been tested.
const TESTED_ROWS: usize = 1000;

/// Sets `latents` and `sources`, unless they were given. They depend on the run's seed only through the labels that it draws.
pub(crate) fn choose_size(
    config: &mut Config,
    data: &dyn Dataset,
    isa: Isa,
    context: &Context,
) -> Result<()> {
    let given = config
        .settings
        .optional_integer(SOURCES)
        .map(|count| count as usize);
    let lacks_sources = config.method.family == Family::NonlinearIca && given.is_none();
    if !config.lacks_latents() && !lacks_sources {
        return Ok(());
    }
    let (named, sources, enough) = context.stage(Stage::Decomposing, 0, 0, || {
        let loader = config.loader(data)?;
        let named = loader.labelled_factors();
        let most = config.settings.count(LATENTS) - named;
        let (sources, needed) = match given {
            Some(count) => (count, None),
            None => {
                let basis = Basis::new(data, &loader, &Rows::of(data, &loader), most + 1);
                let found = Sources::of(
                    &basis,
                    most,
                    IcaOptions {
                        starts: 0,
                        seed: 0,
                        isa,
                        context,
                    },
                )?;
                (found.count, found.latents())
            }
        };
        let enough = match needed.filter(|_| lacks_sources) {
            _ if !config.lacks_latents() => 0,
            Some(needed) => needed,
            None => enough(config, data, &Folds::new(data, &loader), context)?,
        };
        Result::<_>::Ok((named, sources, enough))
    })?;
    if config.lacks_latents() {
        let latents = (named + enough.max(sources))
            .min(MOST_LATENTS)
            .min(data.form().values().max(named));
        config.set_latents(latents)?;
        context.monitor.note(&format!(
            "keeping {}, as the data suggests; --set latents=N sets another number",
            counted(latents, "latent")
        ));
    }
    if lacks_sources {
        config.set(SOURCES, sources.to_string())?;
    }
    Ok(())
}

/// The fewest principal components that explain [`SHARE`] of what PCA's best size does on held-out rows.
fn enough(config: &Config, data: &dyn Dataset, folds: &Folds, context: &Context) -> Result<usize> {
    let (mut explained, mut total) = (Array1::<f64>::zeros(MOST_LATENTS), 0.0);
    let (mut tested, mut rank) = (0, 1);
    for fold in &folds.0 {
        context.check_interrupt()?;
        let rows = Rows::of(data, &config.loader_without(data, fold)?);
        let pca = Pca::of(&rows, MOST_LATENTS);
        let held_out = Rows::around(data, fold.clone(), rows.mean.clone());
        let squares = held_out
            .times(&pca.axes)
            .mapv(f64::from)
            .pow2()
            .sum_axis(Axis(0));
        explained
            .slice_mut(s![..squares.len()])
            .scaled_add(1.0, &squares);
        total += held_out.variance() * fold.len() as f64;
        (tested, rank) = (tested + fold.len(), rank.max(squares.len()));
        if tested >= TESTED_ROWS {
            break;
        }
    }
    let explained = &explained.to_vec()[..rank];
    let width = data.form().values();
    let best =
        elbow(explained, total, width).or_else(|| best_size(explained, total, width, tested));
    let best = best.unwrap_or(rank);
    let up_to = |count: usize| explained[..count].iter().sum::<f64>();
    Ok((1..best)
        .find(|&count| up_to(count) >= SHARE * up_to(best))
        .unwrap_or(best))
}

/// The size after which the held-out variances drop to a floor of noise, if they clearly do and
/// that floor is the smaller part of the `total`.
fn elbow(explained: &[f64], total: f64, width: usize) -> Option<usize> {
    /// The drop is by this factor at least, and the floor's top is within it of the floor's mean.
    const CLEAR: f64 = 3.0;
    const SHORTEST_FLOOR: usize = 8;
    (1..explained.len()).rfind(|&count| {
        let left = total - explained[..count].iter().sum::<f64>();
        let floor = left / (width - count) as f64;
        let top = explained[count..].iter().copied().fold(0.0, f64::max);
        left < total / 2.0
            && width - count >= SHORTEST_FLOOR
            && explained[count - 1] >= CLEAR * top
            && top <= CLEAR * floor
    })
}

/// The size at which probabilistic PCA gives the held-out rows the highest likelihood. Further
/// components explain no more than a random direction does.
///
/// It is `None` for a narrow table or a flat spectrum, where noise cannot be told from signal.
fn best_size(explained: &[f64], total: f64, width: usize, rows: usize) -> Option<usize> {
    let penalty = 0.002 + 2.0 / rows as f64;
    let cost = |count: usize| {
        let (kept, others) = (&explained[..count], (width - count) as f64);
        let ln = |squares: f64| squares.max(1e-7 * total / width as f64).ln();
        let left = total - kept.iter().sum::<f64>();
        kept.iter()
            .map(|&squares| ln(squares) + penalty)
            .sum::<f64>()
            + others * ln(left / others)
    };
    // Each further component may add too little to count, while together they are clearly above chance.
    let is_flat_after = |count: usize| {
        let (kept, others) = explained.split_at(count);
        let chance = (total - kept.iter().sum::<f64>()) / (width - count) as f64;
        others.iter().sum::<f64>() <= 1.05 * chance * others.len() as f64
    };
    let sizes = (0..=explained.len()).filter(|_| width > MOST_LATENTS);
    sizes
        .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))
        .filter(|&best| best > 0 && is_flat_after(best))
}

#[cfg(test)]
mod tests {
    use super::{best_size, elbow};

    #[test]
    fn the_best_size_ends_where_the_spectrum_turns_flat() {
        let mut explained = vec![1.0; 32];
        assert_eq!(best_size(&explained, 100.0, 100, 1000), None);
        explained[..3].copy_from_slice(&[20.0, 8.0, 2.0]);
        assert_eq!(best_size(&explained, 127.0, 100, 1000), Some(3));
        assert_eq!(elbow(&explained, 127.0, 100), None);
        assert_eq!(elbow(&explained[..20], 47.0, 20), Some(2));
    }
}
