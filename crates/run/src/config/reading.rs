//! The settings that say how data is read.

use std::str::FromStr;

use unbraid_core::settings::{Key, Layer, Settings};
use unbraid_core::{Context, Error, Result};
use unbraid_data::sequences::{MAX_FRAMES, SequenceKind, SequenceOptions};
use unbraid_data::{Alpha, AspectFit, CountRule, OpenOptions, RangeRule, RowOptions};
use unbraid_table::ReadOptions;

/// The source of the factors.
pub const FACTORS: Key = Key::text("factors", "their factors, to score the result; or none");
const IMAGE_SIZE: Key = Key::size(
    "image_size",
    [8, 1024],
    "N or HxW, to which images are resized",
);
const CHANNELS: Key = Key::integer(
    "channels",
    None,
    [1, 4],
    "1 for grey images or 3 for colour; one more keeps an extra band",
);
const FIT: Key = Key::choice(
    "fit",
    &["crop", "stretch"],
    "how an image meets another aspect ratio",
);
const PIXEL_RANGE: Key = Key::text("pixel_range", "the values of black and white, such as -1,1");
const RANGE_RULE: Key = Key::choice(
    "range_rule",
    &["robust", "extremes"],
    "how the pixel range is chosen if it is not given",
);
const EXTRA_BAND: Key = Key::choice(
    "extra_band",
    &["auto", "white", "grey", "channel"],
    "what becomes of transparency or an extra band",
);
const AXES: Key = Key::text("axes", "the order of an image array's axes, such as HWCN");
const FACTOR_SIZES: Key = Key::text(
    "factor_sizes",
    "classes of each factor, for images in grid order, such as 3,6,40",
);
const NOISE: Key = Key::number(
    "noise",
    0.0,
    [0.0, 1.0],
    "standard deviation of noise added to the images, anew at each draw",
);
pub(super) const SEQUENCES: Key = Key::text(
    "sequences",
    "train on sequences: auto, images (warped), factors (of a grid) or recorded",
);
const TRANSFORMATIONS: Key = Key::text(
    "transformations",
    "those that the sequences show, as NAME or NAME:STRIDE; without labels, their number",
)
.needing("sequences", None);
const FRAMES: Key = Key::integer(
    "frames",
    None,
    [2, MAX_FRAMES as u64],
    "frames in a sequence, the first included",
)
.needing("sequences", None);
const START: Key =
    Key::text("start", "where a sequence begins: first, or random").needing("sequences", None);
/// The columns of a table whose numbers are labels.
pub const CATEGORICAL: Key = Key::text("categorical", "a table's columns whose numbers are labels");
/// The columns of a table to leave out.
pub const IGNORE: Key = Key::text("ignore", "a table's columns to leave out");
const SCALING: Key = Key::choice(
    "scaling",
    &["column", "shared"],
    "whether each numeric column has a scale of its own",
);
const COLUMN_RULE: Key = Key::choice(
    "column_rule",
    &["robust", "plain"],
    "robust finds codes such as -9999, and keeps names, rare labels and extremes out of the model",
);
const COUNTS: Key = Key::choice(
    "counts",
    &["auto", "yes", "no"],
    "whether a table's numbers are counts, such as of genes or words; auto recognises wide, sparse ones",
);
/// The encoding of text files.
pub const ENCODING: Key = Key::text("encoding", "that of text files, if it is not UTF-8");

const DISCRETE: Key = Key::text("discrete", "factors to read as classes");
const CONTINUOUS: Key = Key::text("continuous", "factors to read as measurements");
pub(crate) const ID: Key = Key::text(
    "id",
    "the columns that join data and its factors; none pairs rows by position",
);
/// Whether two tables may share only some of their ids.
pub const UNMATCHED: Key = Key::text(
    "unmatched",
    "allow, to go on where a table and its labels share only some ids",
);
/// Whether rows may pair by position although ids are out of order.
pub const PAIRING: Key = Key::text(
    "pairing",
    "loose, to pair rows by position even if one table's ids are out of order",
);

pub(super) const KINDS: [Key; 2] = [DISCRETE, CONTINUOUS];

/// Those that say how the factors are read, and so may change whenever the factors may.
pub const FACTOR_KEYS: &[Key] = &[DISCRETE, CONTINUOUS, ID, UNMATCHED, PAIRING];

/// Those that only images heed.
pub const IMAGE_KEYS: &[Key] = &[
    IMAGE_SIZE,
    CHANNELS,
    FIT,
    PIXEL_RANGE,
    RANGE_RULE,
    EXTRA_BAND,
    AXES,
    FACTOR_SIZES,
    NOISE,
    SEQUENCES,
    TRANSFORMATIONS,
    FRAMES,
    START,
];

/// The settings with which images are read as a run of format 1 read them.
pub(super) const IMAGES_IN_FORMAT_1: &[(&str, &str)] =
    &[(RANGE_RULE.name, "extremes"), (EXTRA_BAND.name, "white")];

/// Those that say how a table's own columns are read.
pub const TABLE_KEYS: &[Key] = &[CATEGORICAL, IGNORE, SCALING, COLUMN_RULE, COUNTS];

/// The settings with which a table is read as a run of format 1 read it.
pub(super) const TABLES_IN_FORMAT_1: &[(&str, &str)] =
    &[(COLUMN_RULE.name, "plain"), (PAIRING.name, "loose")];

/// The setting with which a table is read as it was before counts had a model of their own.
pub(super) const WITHOUT_COUNTS: (&str, &str) = (COUNTS.name, "no");

/// Those that only tables heed.
pub(crate) const NOT_FOR_IMAGES: &[Key] =
    &[CATEGORICAL, IGNORE, SCALING, COLUMN_RULE, COUNTS, UNMATCHED];

/// Those that new data for a trained model may need.
pub(crate) const FILE_KEYS: &[Key] = &[FIT, PIXEL_RANGE, AXES, FACTOR_SIZES];

/// Checks settings that are given outside a run. Only those that are given are set.
pub(crate) fn given(keys: &[Key], pairs: &[(String, String)]) -> Result<Settings> {
    let mut settings = Settings::resolve(keys, &[Layer::given(pairs)])?;
    let is_given = |key: &&Key| pairs.iter().any(|(name, _)| name == key.name);
    (keys.iter().filter(|key| !is_given(key))).for_each(|&key| settings.unset(key));
    Ok(settings)
}

/// The setting that stores the context's encoding, if it names one.
pub fn encoding_setting(context: &Context) -> Vec<(String, String)> {
    Vec::from_iter(
        context
            .encoding
            .clone()
            .map(|name| (ENCODING.name.into(), name)),
    )
}

/// How data is to be opened.
pub(crate) fn open_options(settings: &Settings) -> Result<OpenOptions> {
    let text = |key| settings.text(key).filter(|text| !text.trim().is_empty());
    let owned = |key| text(key).map(str::to_owned);
    let range = text(PIXEL_RANGE).map(|text| {
        let ends = numbers(text).and_then(|ends| <[f64; 2]>::try_from(ends).ok());
        ends.ok_or_else(|| malformed(PIXEL_RANGE, "two numbers such as -1,1", text))
    });
    let sizes = text(FACTOR_SIZES).map(|text| {
        numbers(text).ok_or_else(|| malformed(FACTOR_SIZES, "whole numbers such as 3,6,40", text))
    });
    let fit = |word| {
        if word == "crop" {
            AspectFit::Crop
        } else {
            AspectFit::Stretch
        }
    };
    Ok(OpenOptions {
        size: settings.size(IMAGE_SIZE),
        factors: owned(FACTORS),
        labelling: labelling(settings)?,
        channels: settings.optional_integer(CHANNELS).map(|n| n as usize),
        fit: text(FIT).map(fit),
        range: range.transpose()?,
        range_rule: match text(RANGE_RULE) {
            Some("extremes") => RangeRule::Extremes,
            _ => RangeRule::Robust,
        },
        alpha: match text(EXTRA_BAND) {
            Some("white") => Alpha::White,
            Some("grey") => Alpha::Grey,
            Some("channel") => Alpha::Channel,
            _ => Alpha::Auto,
        },
        noise: settings.positive_number(NOISE).unwrap_or(0.0) as f32,
        sequences: sequence_options(settings)?,
        axes: owned(AXES),
        factor_sizes: sizes.transpose()?,
        rows: Some(RowOptions {
            categorical: owned(CATEGORICAL),
            ignore: owned(IGNORE),
            shared_scale: text(SCALING) == Some("shared"),
            counts: match text(COUNTS) {
                Some("auto") => CountRule::Auto,
                Some("yes") => CountRule::Yes,
                _ => CountRule::No,
            },
            is_plain: text(COLUMN_RULE) == Some("plain"),
            ..RowOptions::default()
        }),
        ..OpenOptions::default()
    })
}

/// How a table of factors is to be read.
fn labelling(settings: &Settings) -> Result<ReadOptions> {
    let text = |key| settings.text(key).filter(|text| !text.trim().is_empty());
    let mut options = joining(settings)?;
    options.discrete.extend(text(DISCRETE).map(str::to_owned));
    options
        .continuous
        .extend(text(CONTINUOUS).map(str::to_owned));
    Ok(options)
}

/// How two tables are decoded and joined, in a run or in a fair fit.
pub fn joining(settings: &Settings) -> Result<ReadOptions> {
    let text = |key| {
        settings
            .text(key)
            .map(str::trim)
            .filter(|text| !text.is_empty())
    };
    let is_second = |key, [first, second]: [&str; 2]| match text(key) {
        Some(word) if word != first && word != second => {
            Err(malformed(key, &format!("{first} or {second}"), word))
        }
        word => Ok(word == Some(second)),
    };
    let mut options = ReadOptions::default();
    options.id = text(ID).map(str::to_owned);
    options.allow_unmatched = is_second(UNMATCHED, ["refuse", "allow"])?;
    options.trusts_order = is_second(PAIRING, ["strict", "loose"])?;
    options.encoding = unbraid_table::Encoding::named(text(ENCODING))?;
    Ok(options)
}

fn sequence_options(settings: &Settings) -> Result<Option<SequenceOptions>> {
    let word = |key| settings.text(key).map(str::trim);
    let kind = match word(SEQUENCES) {
        None => return Ok(None),
        Some("auto") => None,
        Some("images") => Some(SequenceKind::Images),
        Some("factors") => Some(SequenceKind::Factors),
        Some("recorded") => Some(SequenceKind::Recorded),
        Some(other) => {
            return Err(malformed(
                SEQUENCES,
                "auto, images, factors or recorded",
                other,
            ));
        }
    };
    Ok(Some(SequenceOptions {
        kind,
        transformations: word(TRANSFORMATIONS).map(str::to_owned),
        frames: settings.optional_integer(FRAMES).map(|n| n as usize),
        random_start: match word(START) {
            None | Some("first") => false,
            Some("random") => true,
            Some(other) => return Err(malformed(START, "first or random", other)),
        },
    }))
}

fn numbers<T: FromStr>(text: &str) -> Option<Vec<T>> {
    let items = text.trim().trim_matches(['[', ']']).split(',');
    items.map(|item| item.trim().parse().ok()).collect()
}

fn malformed(key: Key, expects: &str, text: &str) -> Error {
    Error::Setting(format!("'{}' must be {expects}, not '{text}'", key.name))
}
