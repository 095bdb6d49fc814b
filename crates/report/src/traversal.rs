//! Traversals: what the decoder draws as one latent moves and the others stay fixed.

use image::RgbImage;
use unbraid_core::{Error, number};

use crate::{Picture, Reel};

/// One dimension of the code.
#[derive(Clone, Debug)]
pub struct Latent {
    /// Its place in the code; 3 is shown as `z3`.
    pub index: usize,
    /// Its mean KL divergence from the prior, in nats, if the model has a prior.
    pub kl: Option<f64>,
    /// Whether the model uses it.
    pub active: bool,
    /// The name of the factor that it follows, if any.
    pub follows: Option<String>,
}

impl Latent {
    /// Its name, such as `z3`.
    pub fn name(&self) -> String {
        format!("z{}", self.index)
    }

    /// The text after the name in a label: the factor that it follows, or "inactive".
    pub fn role(&self) -> &str {
        match &self.follows {
            _ if !self.active => "inactive",
            Some(factor) => factor,
            None => "",
        }
    }

    pub(crate) fn kl_label(&self) -> String {
        self.kl
            .map_or_else(String::new, |kl| format!("KL {}", number::fixed(kl, 2)))
    }
}

/// The pictures decoded along one latent.
#[derive(Clone, Debug)]
pub struct Traversal {
    /// The latent that moves.
    pub latent: Latent,
    /// Its value at the first and the last step.
    pub range: (f64, f64),
    /// Pictures by `[base sample][step]`, with evenly spaced steps.
    pub frames: Vec<Vec<Picture>>,
}

impl Reel for Traversal {
    /// The number is odd, so that one still shows the middle of the range.
    const STILLS: usize = 9;
    const DELAY: u16 = 7;

    fn frames(&self) -> &[Vec<Picture>] {
        &self.frames
    }

    fn is_active(&self) -> bool {
        self.latent.active
    }

    fn heading(&self) -> [String; 3] {
        let latent = &self.latent;
        [latent.name(), latent.role().into(), latent.kl_label()]
    }

    fn caption(&self) -> [String; 2] {
        let [name, role, kl] = self.heading();
        let [from, to] = [self.range.0, self.range.1].map(|end| number::fixed(end, 1));
        let kl = if kl.is_empty() { kl } else { kl + "  ·  " };
        [format!("{name}  {role}"), format!("{kl}{from} to {to}")]
    }
}

/// The dimensions that a set of traversals shares. None is zero.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub bases: usize,
    pub steps: usize,
    /// The width of a picture's tile.
    pub width: u32,
    /// The height of a picture's tile.
    pub height: u32,
}

impl Extent {
    /// Checks that the rows line up, so that drawing code may index them freely.
    pub fn of(rows: &[impl Reel]) -> Result<Self, Error> {
        let first = rows.first().ok_or_else(crate::picture::nothing_to_draw)?;
        let picture = first.frames().first().and_then(|film| film.first());
        let picture = picture.ok_or_else(|| uneven(first))?;
        let (bases, steps) = (first.frames().len(), first.frames()[0].len());
        let fits = |film: &Vec<Picture>| {
            film.len() == steps && film.iter().all(|p| p.shape() == picture.shape())
        };
        for row in rows {
            if row.frames().len() != bases || !row.frames().iter().all(fits) {
                return Err(uneven(row));
            }
        }
        let (width, height) = picture.tile()?.dimensions();
        Ok(Self {
            bases,
            steps,
            width,
            height,
        })
    }

    /// The steps of a still figure: evenly picked, with both ends.
    pub fn still_steps<R: Reel>(&self) -> Vec<usize> {
        if self.steps <= R::STILLS {
            return (0..self.steps).collect();
        }
        let gaps = R::STILLS - 1;
        (0..=gaps)
            .map(|i| (i * (self.steps - 1) + gaps / 2) / gaps)
            .collect()
    }

    /// The tiles of a row's first base sample at [`Self::still_steps`].
    pub fn stills<R: Reel>(&self, row: &R) -> Result<Vec<RgbImage>, Error> {
        let steps = self.still_steps::<R>().into_iter();
        steps.map(|step| row.frames()[0][step].tile()).collect()
    }

    /// How many base samples an animation of `latents` latents can show within `pixels`; at least
    /// one.
    pub fn bases_within(&self, pixels: usize, latents: usize) -> usize {
        let per_base = latents * self.steps * (self.width * self.height) as usize;
        (pixels / per_base.max(1)).clamp(1, self.bases)
    }
}

fn uneven(row: &impl Reel) -> Error {
    Error::Drawing(format!(
        "cannot draw '{}': every row needs the same number of base samples and steps, at least one \
         of each, and pictures of one shape",
        row.caption()[0].trim()
    ))
}
