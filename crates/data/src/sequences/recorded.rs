//! Sequences that are stored as such, with or without labels for their transformations.

use rand::RngExt;
use unbraid_core::Result;
use unbraid_core::text::{list, quote};
use xxhash_rust::xxh3::Xxh3;

use super::set::Sequences;
use super::source::{Frame, FrameSource, Move, Sequence, SequenceSpec};
use crate::Dataset;
use crate::clips::Clips;
use crate::error::bad_sequences;
use crate::limits::{MAX_FRAMES, MAX_TRANSFORMATIONS};
use crate::sequence_options::{SequenceKind, SequenceOptions};

/// The name of the factor that labels the transformations, if there are several factors.
const LABEL: &str = "transformation";

impl Clips {
    fn name(&self, at: usize) -> String {
        let numbered = || format!("sequence {at} (counting from 0)");
        self.names.get(at).map_or_else(numbered, |name| quote(name))
    }

    /// The number of frames to use from each clip.
    fn frames(&self, wanted: Option<usize>) -> Result<usize, String> {
        let lengths = || self.rows.iter().map(Vec::len).zip(0..);
        let (least, shortest) = lengths().min().expect("there is an image");
        let (most, longest) = lengths().max().expect("there is an image");
        let (shortest, longest) = (self.name(shortest), self.name(longest));
        let fault = match wanted {
            _ if least == 1 => format!(
                "{shortest} has one frame, and a sequence needs two or more to show a change; \
                 add frames, or leave it out"
            ),
            Some(frames) if frames <= least => return Ok(frames),
            Some(frames) => {
                format!("{shortest} has {least} frames, not the {frames} that 'frames' asks for")
            }
            None if least < most => format!(
                "they differ in length: {shortest} has {least} frames and {longest} has {most}; \
                 make them equal, or take the first of each with --set frames={}",
                least.min(MAX_FRAMES)
            ),
            None if most > MAX_FRAMES => format!(
                "they have {most} frames, and at most {MAX_FRAMES} can be learned at once; \
                 take some of each with --set frames=9, and add --set start=random to use them all"
            ),
            None => return Ok(most),
        };
        Err(fault + ". If they are not sequences, warp each image with --set sequences=images")
    }
}

struct Recorded {
    clips: Vec<Vec<usize>>,
    labels: Vec<Option<usize>>,
    /// The clip of each row.
    owners: Vec<usize>,
    /// Each row's transformation and step, unless it has no label or lies beyond the first `T`
    /// steps.
    progress: Vec<Option<Move>>,
    steps: usize,
    random_start: bool,
}

/// The transformations' names, and that of each clip.
type Labels = (Vec<String>, Vec<Option<usize>>);

pub(super) fn spec(
    source: &str,
    data: &dyn Dataset,
    clips: Clips,
    options: &SequenceOptions,
    notes: &mut Vec<String>,
) -> Result<SequenceSpec> {
    let refuse = |detail| bad_sequences(source, detail);
    let steps = clips.frames(options.frames).map_err(refuse)? - 1;
    let count = (options.transformations.as_ref()).and_then(|text| text.trim().parse().ok());
    let label = label_factor(data, count.is_some()).map_err(refuse)?;
    let (names, labels) = match (label, count) {
        (Some(factor), _) => {
            let name = quote(&data.factors()[factor].name);
            notes.push(format!("each sequence's transformation is its {name}"));
            let labels = read_labels(data, factor, &clips, notes);
            notes.extend(lone_labels(&labels));
            chosen_labels(labels, count, &clips, options)?
        }
        (None, Some(count @ 1..=MAX_TRANSFORMATIONS)) => {
            if let [factor] = data.factors() {
                notes.push(format!(
                    "{} is only scored; if it names the transformations, \
                     leave out the setting 'transformations'",
                    quote(&factor.name)
                ));
            }
            let label = (count == 1).then_some(0);
            (Sequences::numbered(count), vec![label; clips.rows.len()])
        }
        (None, _) => {
            return Err(refuse(format!(
                "no labels tell their transformations apart; give a column '{LABEL}' with \
                 --factors, or say how many there are, from 1 to {MAX_TRANSFORMATIONS}, as in \
                 --set transformations=3"
            )));
        }
    };
    let (mut progress, mut owners) = (vec![None; data.len()], vec![0; data.len()]);
    let mut hasher = Xxh3::new();
    for (clip, (rows, label)) in clips.rows.iter().zip(&labels).enumerate() {
        for (t, &row) in rows.iter().enumerate() {
            owners[row] = clip;
            progress[row] = label.filter(|_| t <= steps).map(|k| (k, t));
            hasher.update(&[row, t].map(|n| (n as u64).to_le_bytes()).concat());
        }
    }
    Ok(SequenceSpec {
        kind: SequenceKind::Recorded,
        recipe: format!("{}of{:08x}", names.len(), hasher.digest() as u32) + options.start(),
        names,
        steps,
        moved: Vec::new(),
        label,
        is_labelled: labels.iter().any(Option::is_some),
        turns_hue: false,
        source: Box::new(Recorded {
            clips: clips.rows,
            labels,
            owners,
            progress,
            steps,
            random_start: options.random_start,
        }),
    })
}

/// The factor that labels the transformations. If they are counted, only [`LABEL`] can be it.
fn label_factor(data: &dyn Dataset, is_counted: bool) -> Result<Option<usize>, String> {
    let factors = data.factors();
    let named = (factors.iter()).position(|factor| factor.name.eq_ignore_ascii_case(LABEL));
    let found = match (named, factors.len()) {
        (Some(at), _) => at,
        (None, count) if count == 0 || is_counted => return Ok(None),
        (None, 1) => 0,
        (None, _) => {
            let names = Vec::from_iter(factors.iter().map(|factor| quote(&factor.name)));
            return Err(format!(
                "it is unclear which of {} names the transformation; call that column '{LABEL}', \
                 or if none does, say how many there are, as in --set transformations=3",
                list(&names)
            ));
        }
    };
    match factors[found].classes {
        Some(classes) if classes <= MAX_TRANSFORMATIONS => Ok(Some(found)),
        _ => Err(format!(
            "{} is a measurement or has over {MAX_TRANSFORMATIONS} classes, so it cannot name \
             the transformations; give each a name, or a whole number that several sequences share",
            quote(&factors[found].name)
        )),
    }
}

fn read_labels(data: &dyn Dataset, at: usize, clips: &Clips, notes: &mut Vec<String>) -> Labels {
    let factor = &data.factors()[at];
    let mut names = match factor.labels.is_empty() {
        true => factor.levels.iter().map(f64::to_string).collect(),
        false => factor.labels.clone(),
    };
    let unknown = names.iter().position(|name| name == "-1");
    if let Some(unknown) = unknown {
        names.remove(unknown);
        notes.push("the label -1 marks a sequence whose transformation is not known".into());
    }
    let label = |rows: &Vec<usize>| {
        let class = Some(data.factor_value(rows[0], at)).filter(|class| !class.is_nan())? as usize;
        (unknown != Some(class))
            .then(|| class - usize::from(unknown.is_some_and(|unknown| unknown < class)))
    };
    (names, clips.rows.iter().map(label).collect())
}

/// A note on labels that only one of many sequences has, since those are probably mistyped.
fn lone_labels((names, labels): &Labels) -> Option<String> {
    const MANY: usize = 20;
    let is_lone = |&k: &usize| labels.iter().filter(|&&label| label == Some(k)).count() == 1;
    let lone = Vec::from_iter((0..names.len()).filter(is_lone).map(|k| quote(&names[k])));
    (labels.len() >= MANY && !lone.is_empty()).then(|| {
        format!(
            "only one sequence has the label {}, which gets a flow of its own; is it mistyped?",
            list(&lone)
        )
    })
}

/// Checks the labels against the `transformations` setting, and puts them in its order.
fn chosen_labels(
    (names, labels): Labels,
    count: Option<usize>,
    clips: &Clips,
    options: &SequenceOptions,
) -> Result<Labels> {
    if let Some(count) = count {
        let (found, all) = (names.len(), list(&names));
        return match count == found {
            true => Ok((names, labels)),
            false => Err(options.refuse(format!("the labels name {found}: {all}; leave it out"))),
        };
    }
    let Some(chosen) = options.choose(&names, "the sequences are labelled")? else {
        return Ok((names, labels));
    };
    if chosen.iter().any(|(_, stride)| stride.is_some()) {
        return Err(options.refuse("recorded sequences have no stride; give the names alone"));
    }
    let place = |(clip, label): (usize, &Option<usize>)| {
        let place = label.map(|label| {
            let unknown = || {
                let (clip, label) = (clips.name(clip), quote(&names[label]));
                options.refuse(format!(
                    "{clip} has the unknown transformation {label}; correct its label, \
                     leave it empty, or add it here"
                ))
            };
            (chosen.iter().position(|&(at, _)| at == label)).ok_or_else(unknown)
        });
        place.transpose()
    };
    let labels = labels.iter().enumerate().map(place);
    let labels = labels.collect::<Result<_, _>>()?;
    let names = chosen.iter().map(|&(at, _)| names[at].clone());
    Ok((names.collect(), labels))
}

impl FrameSource for Recorded {
    /// One pool, so that what training draws does not depend on the labels.
    fn pools(&self, _: &dyn Dataset) -> Vec<Vec<Sequence>> {
        let all = self.labels.iter().enumerate();
        vec![all.map(|(at, &label)| Sequence::new(at, label)).collect()]
    }

    /// At a random start, a sequence begins at any frame that leaves room for its steps.
    fn frame(&self, _: &dyn Dataset, sequence: Sequence, moves: &[Move]) -> Frame {
        let rows = &self.clips[sequence.subject];
        let spare = usize::from(self.random_start) * (rows.len() - 1 - self.steps);
        let start = sequence.rng().random_range(0..=spare as u64) as usize;
        let [(_, t)] = moves else {
            unreachable!("a recording shows one transformation");
        };
        Frame::plain(rows[start + t])
    }

    fn progress(&self, row: usize) -> Option<Move> {
        self.progress[row]
    }

    fn recording(&self, row: usize) -> usize {
        self.owners[row]
    }

    fn own_rows(&self, sequence: Sequence) -> Vec<usize> {
        self.clips[sequence.subject].clone()
    }
}
