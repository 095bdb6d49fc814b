//! Scores that no run or sweep made: files of `unbraid score --json`, and scores in memory.

use std::fs;
use std::path::{Path, PathBuf};

use unbraid_core::{Error, FORMAT, Result};
use unbraid_metrics::Scores;
use unbraid_run::folder::scores::StoredScores;

/// A larger file is surely not one of scores, and is not read to find out.
const MOST_BYTES: u64 = 1 << 26;

/// The scores of one seed of a model that was trained elsewhere, for
/// [`CompareOptions::scores`](crate::CompareOptions::scores).
#[derive(Clone, Debug)]
pub struct NamedScores {
    name: String,
    seed: u64,
    json: String,
}

impl NamedScores {
    /// Scores with one `name` form a group. `seed` is that of training, and pairs them with the
    /// runs of other groups.
    pub fn new(name: &str, seed: u64, scores: &Scores) -> Self {
        let json = serde_json::to_string(scores).expect("scores are plain data");
        Self::from_json(name.to_owned(), seed, json)
    }

    /// Like [`Self::new`], for scores that are already serialised.
    #[doc(hidden)]
    pub fn from_json(name: String, seed: u64, json: String) -> Self {
        Self { name, seed, json }
    }
}

/// One seed's scores, with the name of its group.
pub(super) struct Imported {
    /// Its file or, for scores in memory, a description.
    pub path: PathBuf,
    pub name: String,
    /// `None` if the file's path gives no seed.
    pub seed: Option<u64>,
    pub scores: Result<StoredScores>,
}

impl Imported {
    pub fn from_memory(NamedScores { name, seed, json }: &NamedScores) -> Result<Self> {
        if name.trim().is_empty() {
            return Err(Error::Setting(
                "scores need a name, which the table shows".into(),
            ));
        }
        let path = PathBuf::from(format!("<{name}, seed {seed}>"));
        Ok(Self {
            scores: parse(&path, json),
            path,
            name: name.clone(),
            seed: Some(*seed),
        })
    }

    /// The scores in the file at `path`, which was found in or below `root`. `None` if it holds
    /// something else.
    pub fn from_file(path: &Path, root: &Path) -> Option<Self> {
        let is_json = path.extension()?.eq_ignore_ascii_case("json");
        if !is_json || path.metadata().ok()?.len() > MOST_BYTES {
            return None;
        }
        let (name, seed) = name_and_seed(path, root);
        let scores = match fs::read(path) {
            Ok(bytes) => {
                // PowerShell's `>` writes UTF-16, with a byte-order mark.
                let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
                // A failed `score` leaves an empty file, and a full disk a part of one.
                let is_ours = match serde_json::from_str::<serde_json::Value>(&text) {
                    Ok(found) => KEYS.iter().all(|&key| found.get(key).is_some()),
                    Err(_) => seed.is_some(),
                };
                is_ours.then(|| parse(path, &text))?
            }
            Err(cause) => seed.map(|_| Err(Error::reading(path)(cause)))?,
        };
        Some(Self {
            path: path.to_owned(),
            name,
            seed,
            scores,
        })
    }
}

fn parse(path: &Path, json: &str) -> Result<StoredScores> {
    let path = path.to_owned();
    match serde_json::from_str::<StoredScores>(json) {
        Ok(StoredScores { format, .. }) if format > FORMAT => {
            Err(Error::NewerFormat { path, format })
        }
        Ok(scores) => Ok(scores),
        Err(_) => Err(Error::Damaged {
            path,
            detail: "it is cut off or is not a file of scores; write it again with `unbraid score --json`".into(),
        }),
    }
}

/// The keys by which a file of scores is told from other JSON.
const KEYS: [&str; 4] = ["format", "rows", "latents", "metrics"];

/// The seed that a file's path gives, and the rest of the path from `root` as its group's name.
fn name_and_seed(path: &Path, root: &Path) -> (String, Option<u64>) {
    let full = |path: &Path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default();
    let (path, root) = (full(path).with_extension(""), full(root));
    let mut parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy().into_owned()));
    parts.pop_if(|stem| stem == "scores");
    // The seed is in the file's name or else in its folder's.
    let mut places = (0..parts.len()).rev().take(2);
    let found = places.find_map(|at| Some((at, split_seed(&parts[at])?)));
    let seed = found.map(|(at, (rest, seed))| {
        parts[at] = rest;
        seed
    });
    let is_named = |part: &&String| !part.is_empty();
    let below = parts.iter().skip(root.iter().count()).filter(is_named);
    let name = match Vec::from_iter(below.cloned()).join("/") {
        name if name.is_empty() => parts.iter().rfind(is_named).cloned().unwrap_or_default(),
        name => name,
    };
    (name, seed)
}

/// Takes the seed out of a name such as `3`, `seed3` or `vae_seed-3_test`.
fn split_seed(name: &str) -> Option<(String, u64)> {
    const GAPS: [char; 6] = ['-', '_', '=', '.', ',', ' '];
    if let Ok(seed) = name.parse() {
        return Some((String::new(), seed));
    }
    let at = name.to_ascii_lowercase().rfind("seed")?;
    let number = name[at + "seed".len()..].trim_start_matches(GAPS);
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let seed = number[..number.len() - after.len()].parse().ok()?;
    let rest = format!("{}{after}", name[..at].trim_end_matches(GAPS));
    Some((rest.trim_matches(GAPS).to_owned(), seed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gives_the_name_and_the_seed() {
        for (path, root, name, seed) in [
            ("mine/seed3.json", "mine", "mine", Some(3)),
            ("mine/3.json", "mine", "mine", Some(3)),
            ("all/vae_seed-12.json", "all", "vae", Some(12)),
            (
                "all/vae/beta=0.5,Seed=1.json",
                "all",
                "vae/beta=0.5",
                Some(1),
            ),
            ("all/vae/seed4/scores.json", "all", "vae", Some(4)),
            ("all/vae/seed4/scores.json", "all/vae/seed4", "vae", Some(4)),
            ("all/vae/seed4/test.json", "all", "vae/test", Some(4)),
            ("all/beta4.json", "all", "beta4", None),
            ("all/pca/scores.json", "all", "pca", None),
        ] {
            let found = name_and_seed(Path::new(path), Path::new(root));
            assert_eq!(found, (name.to_owned(), seed), "{path}");
        }
    }
}
