//! Sequences of pictures, and the trait through which figures draw them.

use crate::Picture;

/// Pictures that follow each other in time.
#[derive(Clone, Debug)]
pub struct Film {
    /// What happens in it.
    pub name: String,
    /// A word beneath the name.
    pub note: String,
    /// Pictures by `[base sample][step]`.
    pub frames: Vec<Vec<Picture>>,
}

/// A labelled row of a still figure, or column of an animated one.
pub trait Reel {
    /// The most steps that a still figure shows.
    const STILLS: usize;
    /// Hundredths of a second for which an animation shows a step.
    const DELAY: u16;

    /// Pictures by `[base sample][step]`.
    fn frames(&self) -> &[Vec<Picture>];

    /// Whether to draw it normally. An inactive one is faded.
    fn is_active(&self) -> bool;

    /// The lines above its column.
    fn heading(&self) -> [String; 3];

    /// The lines beside its row.
    fn caption(&self) -> [String; 2];
}

impl Film {
    /// Pads the films to one length by repeating each one's last frame.
    pub fn held(films: &[Self]) -> Vec<Self> {
        Self::padded(films, |_| ())
    }

    /// Pads the films to one length with white frames. In a still figure, repeated frames would
    /// look as if the motion had stalled.
    pub fn ended(films: &[Self]) -> Vec<Self> {
        Self::padded(films, |last| last.pixels.fill(u8::MAX))
    }

    fn padded(films: &[Self], change: fn(&mut Picture)) -> Vec<Self> {
        let reels = || films.iter().flat_map(|film| &film.frames);
        let steps = reels().map(Vec::len).max().unwrap_or(0);
        let mut films = films.to_vec();
        for frames in films.iter_mut().flat_map(|film| &mut film.frames) {
            let mut last = frames.last().cloned();
            last.iter_mut().for_each(change);
            frames.extend(last.into_iter().cycle().take(steps - frames.len()));
        }
        films
    }

    /// Splits the films into one for each base sample, since a still figure shows only a film's
    /// first.
    pub fn by_base(films: &[Self]) -> Vec<Self> {
        let bases = films
            .iter()
            .map(|film| film.frames.len())
            .min()
            .unwrap_or(0);
        let of_base = |base: usize| {
            films.iter().map(move |film| Self {
                name: film.name.clone(),
                note: film.note.clone(),
                frames: vec![film.frames[base].clone()],
            })
        };
        (0..bases).flat_map(of_base).collect()
    }
}

impl Reel for Film {
    const STILLS: usize = 17;
    const DELAY: u16 = 20;

    fn frames(&self) -> &[Vec<Picture>] {
        &self.frames
    }

    fn is_active(&self) -> bool {
        true
    }

    fn heading(&self) -> [String; 3] {
        [String::new(), self.name.clone(), self.note.clone()]
    }

    fn caption(&self) -> [String; 2] {
        [self.name.clone(), self.note.clone()]
    }
}
