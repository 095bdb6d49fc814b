//! Names that people mistype.

const MOST_LISTED: usize = 50;

/// Says that `typed` is none of `names`, and which of them is nearest.
pub fn unknown<'a>(what: &str, typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    let mut distinct = Vec::new();
    for name in names {
        if !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    let lower = typed.to_lowercase();
    // Initials catch `learning_rate`, which no edit distance would.
    let initials: String = lower
        .split(['_', '-', ' '])
        .flat_map(|word| word.chars().next())
        .collect();
    let likeness = |name: &str| match name == initials {
        true => 2.0,
        false if strsim::osa_distance(&lower, name) == 1 && name.len() > 2 => {
            1.0 + strsim::jaro_winkler(&lower, name)
        }
        false => strsim::jaro_winkler(&lower, name) + f64::from(name.ends_with(&lower)),
    };
    let nearest = distinct
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let all = match distinct.len() {
        ..=MOST_LISTED => format!("all: {}", distinct.join(", ")),
        _ => "--help lists them all".into(),
    };
    let nearest = nearest.unwrap_or(&"");
    format!("there is no {what} '{typed}'; the nearest is '{nearest}' ({all})")
}
