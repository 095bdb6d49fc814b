//! Distortion (Uscidda et al., 2025): `mean (A_ij − B_ij)²` over the costs before and after a map.

use unbraid_core::settings::Key;

use super::map::{self, Map};
use super::{Batch, Regulariser, RegulariserInfo, Term};

const WEIGHT: Key = Key::weight("dst.weight", 10.0, "λ");
const MAP: [Key; 3] = map::keys(["dst.on", "dst.cost", "dst.gradient"]);

pub(super) const INFO: RegulariserInfo = RegulariserInfo {
    name: "dst",
    summary: "all distortion of angles or distances (Uscidda et al., 2025)",
    keys: &[WEIGHT, MAP[0], MAP[1], MAP[2]],
    ratio: "dst_gradient_ratio",
    min_batch: 2,
    per_pair: 50,
    build: |settings| Box::new(Distortion(Map::new(settings, MAP))),
};

struct Distortion(Map);

impl Regulariser for Distortion {
    fn evaluate(&self, batch: &Batch) -> Term {
        self.0.term(batch, |pair, back| {
            let gradient = pair.distortion_gradient_y();
            Ok(Term {
                value: pair.distortion(),
                details: Vec::new(),
                gradients: back.gradients(|| -&gradient, &gradient),
            })
        })
    }
}
