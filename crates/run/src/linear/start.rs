//! Fits the linear encoder and decoder that are a model's initial weights.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use unbraid_core::{Context, Result, Stage};
use unbraid_data::{Dataset, Form};
use unbraid_learn::{
    Arrays, COMPONENTS, ICA_STARTS, Isa, LATENTS, LinearMaps, LinearStart, Loader, ModelConfig,
    SOURCES,
};

use super::basis::Basis;
use super::ica::{Ica, IcaOptions};
use super::pca::{Pca, covariance};
use super::rotation;
use super::rows::Rows;
use crate::config::Config;

/// A column of counts gets half its slopes if the training rows hold so many of its counts.
const PRIOR_COUNTS: f64 = 20.0;

/// The weights of the linear model of the rows that `loader` trains on.
///
/// Its latents are the probes of any labelled factors, then the sources, and then the other
/// components. Each has variance 1. Latents beyond the table's rank are 0.
pub(crate) fn initial_weights(
    config: &Config,
    data: &dyn Dataset,
    loader: &Loader,
    isa: Isa,
    context: &Context,
) -> Result<Arrays> {
    let options = IcaOptions {
        starts: config.settings.count(ICA_STARTS),
        seed: config.seed(),
        isa,
        context,
    };
    let start = context.stage(Stage::Decomposing, 0, 0, || {
        fit(config, data, loader, options)
    })?;
    let untrained =
        (config.method.build)(&ModelConfig::for_training(&config.settings, loader, isa));
    Ok(start.over(untrained.weights()))
}

fn fit(
    config: &Config,
    data: &dyn Dataset,
    loader: &Loader,
    options: IcaOptions,
) -> Result<LinearStart> {
    let (settings, rows) = (&config.settings, Rows::of(data, loader));
    let optional = |key| settings.optional_integer(key).map(|count| count as usize);
    let (latents, named) = (settings.count(LATENTS), loader.labelled_factors());
    let seen = optional(COMPONENTS).map_or(0, |count| count.min(rows.width()));
    let basis = Basis::new(data, loader, &rows, latents.max(seen));
    let kept = (latents - named).min(basis.rank());
    let sources = optional(SOURCES).map_or(kept, |count| count.min(kept));

    let ica = Ica::of(basis.white.slice(s![.., ..sources]), options)?;
    let first = sources + rotation::distinct(&basis.pca.variances.to_vec()[sources..kept]);
    let others = Ica::of(basis.white.slice(s![.., first..kept]), options)?;
    let others = rotation::of_axes(basis.pca.axes.slice(s![.., first..kept]), &others);
    let deviations = basis.pca.variances.sqrt();
    let directions = &basis.weights.slice(s![.., first..kept]) * &deviations.slice(s![first..kept]);
    let mut encoder = concatenate![
        Axis(1),
        basis.probes,
        basis.weights.slice(s![.., ..sources]).dot(&ica.rotation),
        basis.weights.slice(s![.., sources..first]),
        directions.dot(&others),
        Array2::zeros((rows.width(), latents - named - kept))
    ];
    let mut codes = rows.times(&encoder);
    let scales = codes.mapv(f64::from).std_axis(Axis(0), 0.0);
    let scales = scales.mapv(|deviation| {
        if deviation > 0.0 {
            1.0 / deviation
        } else {
            0.0
        }
    });
    encoder *= &scales;
    codes *= &scales.mapv(|scale| scale as f32);
    let mut with_values = rows.covariance_with(&codes);

    // The unnamed latents get a sign and an order that do not depend on ICA's start.
    for k in named..latents {
        if with_values.row(k).powi(3).sum() < 0.0 {
            with_values.row_mut(k).mapv_inplace(|x| -x);
            encoder.column_mut(k).mapv_inplace(|x| -x);
            codes.column_mut(k).mapv_inplace(|x| -x);
        }
    }
    let (strengths, mut order) = (
        with_values.pow2().sum_axis(Axis(1)),
        Vec::from_iter(0..latents),
    );
    for part in [named..named + sources, named + sources..latents] {
        order[part].sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
    }
    let (encoder, with_values) = (
        encoder.select(Axis(1), &order),
        with_values.select(Axis(0), &order),
    );
    let inverse = Pca::of_covariance(&covariance(codes.select(Axis(1), &order).view())).power(-1.0);
    let (mut loadings, mean) = (inverse.dot(&with_values), rows.mean.mapv(f64::from));
    let left = rows.variance() - (&loadings * &with_values).sum();
    let noise = left.max(0.0) / rows.width().saturating_sub(latents).max(1) as f64;
    let loadings_bias = to_logits(&data.form(), &mut loadings, &with_values, &mean, rows.len());

    // The MLP sees the weak components no larger than they are, since they are mostly noise.
    let (mut components, shown) = (Array2::zeros((rows.width(), seen)), seen.min(basis.rank()));
    let weakest = deviations
        .get(kept.saturating_sub(1))
        .copied()
        .unwrap_or(1.0);
    let gains = deviations
        .slice(s![..shown])
        .mapv(|deviation| (deviation / weakest).min(1.0));
    (components.slice_mut(s![.., ..shown]))
        .assign(&(&basis.weights.slice(s![.., ..shown]) * &gains));
    let projection = concatenate![Axis(1), encoder, components];
    let stability = [vec![0.0; named], ica.stability, vec![0.0; latents]].concat();
    let noise_of = |squares: f64| if squares > 0.0 { noise * squares } else { 1.0 };
    Ok(LinearStart {
        noise: encoder
            .pow2()
            .sum_axis(Axis(0))
            .into_iter()
            .map(noise_of)
            .collect(),
        stability: order.iter().map(|&k| stability[k]).collect(),
        maps: LinearMaps {
            projection_bias: -mean.dot(&projection),
            projection,
            loadings,
            loadings_bias,
            named,
        },
    })
}

/// Changes the `loadings` of a category's labels from shares to logits, as in linear discriminant
/// analysis, and those of counts likewise. `with_values` is the latents' covariance with the values. Returns the decoder's bias.
fn to_logits(
    form: &Form,
    loadings: &mut Array2<f64>,
    with_values: &Array2<f64>,
    mean: &Array1<f64>,
    rows: usize,
) -> Array1<f64> {
    let (mut bias, Form::Row(schema)) = (mean.clone(), form) else {
        unreachable!("the loader refuses images for these methods")
    };
    for slot in schema.blocks().into_iter().flatten() {
        let (share, mut slopes) = (mean[slot].max(1e-6), loadings.column_mut(slot));
        slopes /= share;
        bias[slot] = share.ln() - slopes.dot(&with_values.column(slot)) / share / 2.0;
    }
    let counts = schema
        .numbers()
        .enumerate()
        .filter(|(_, (_, number))| number.count_share.is_some());
    for (slot, (_, number)) in counts {
        // A slot holds u = ln(1 + μ), so d ln μ = du / (1 − e⁻ᵘ). The last term shrinks the slopes of rare columns.
        let mut slopes = loadings.column_mut(slot);
        slopes *= number.scale / (PRIOR_COUNTS / rows as f64 - (-number.mean).exp_m1());
        // Two deviations away, the mean count should be what the line gives, not its exponential.
        let reach = 2.0 * slopes.dot(&slopes).sqrt() + 1e-9;
        slopes *= reach.ln_1p() / reach;
        bias[slot] = -slopes.dot(&slopes) / 2.0;
    }
    bias
}
