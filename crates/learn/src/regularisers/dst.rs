//! Distortion (Uscidda et al., 2025): `mean (A_ij − B_ij)²` over the costs before and after a map.

use unbraid_core::settings::Key;

use super::batch::{Batch, Term};
use super::map::{self, Map};
use super::regulariser::{AutoWeight, Regulariser, RegulariserInfo};

const WEIGHT: Key = Key::auto_weight("dst.weight", "1..1", "weight of the distortion, λ");
const MAP: [Key; 3] = map::keys(["dst.on", "dst.cost", "dst.gradient"]);

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    auto: Some(AutoWeight {
        per_nat: 0.0025,
        logged: "dst_weight",
    }),
    per_pair: 50,
    ..RegulariserInfo::new(
        "dst",
        "all distortion of angles or distances (Uscidda et al., 2025)",
        &[WEIGHT, MAP[0], MAP[1], MAP[2]],
        "dst_gradient_ratio",
        |config| Box::new(Distortion(Map::new(config.settings, MAP))),
    )
};

struct Distortion(Map);

impl Regulariser for Distortion {
    fn evaluate(&self, batch: &Batch) -> Term {
        #[cfg(feature = "gpu")]
        if batch
            .rows_on_gpu()
            .is_some_and(|rows| self.stays_on_gpu(rows))
        {
            return (self.0.term_on_gpu(
                batch,
                unbraid_gpu::Measure::Distortion,
                unbraid_gpu::Statistic::Mean,
            ))
            .0;
        }
        self.0.term(batch, |pair, back| {
            let gradient = pair.distortion_gradient_y();
            Ok(Term::new(
                pair.distortion(),
                back.gradients(|| -&gradient, &gradient),
            ))
        })
    }

    fn stays_on_gpu(&self, rows: usize) -> bool {
        Map::fits_gpu(rows)
    }
}
