//! The section `[slurm]`: what each task asks for.

use toml::{Table, Value};
use unbraid_core::settings::{Key, Settings};
use unbraid_core::suggest::unknown;

const CPUS: Key = Key::integer("cpus", Some(1), [1, 1024], "");
const GPUS: Key = Key::integer("gpus", Some(0), [0, 1024], "");
const MAX_RUNNING: Key = Key::integer("max_running", None, [1, 1 << 30], "");
const GRACE: Key = Key::integer("grace", Some(120), [1, 65_535], "");
const REQUEUES: Key = Key::integer("requeues", Some(20), [0, 10_000], "");
const NUMBERS: [Key; 5] = [CPUS, GPUS, MAX_RUNNING, GRACE, REQUEUES];

/// The keys that are passed to `sbatch` unchanged, each with its option.
const TEXTS: [(&str, &str); 4] = [
    ("partition", "--partition"),
    ("account", "--account"),
    ("time", "--time"),
    ("memory", "--mem"),
];

pub(super) struct Resources {
    /// The options for `sbatch`.
    pub options: Vec<String>,
    /// Shell lines to execute before each run.
    pub setup: Vec<String>,
    pub gpus: u64,
    pub max_running: Option<u64>,
    /// How many times a task may requeue itself when it reaches its time limit or is pre-empted.
    pub requeues: u64,
    /// The total core time that a task gets over all its requeues, if its time is limited.
    pub core_seconds: Option<f64>,
}

impl Resources {
    pub fn new(values: Table) -> Result<Self, String> {
        let names = || {
            let (texts, numbers) = (TEXTS.map(|(name, _)| name), NUMBERS.map(|key| key.name));
            texts.into_iter().chain(numbers).chain(["options", "setup"])
        };
        if let Some(name) = values
            .keys()
            .find(|name| names().all(|known| known != *name))
        {
            return Err(unknown("key", name, names()));
        }
        let numbers = Settings::new(&NUMBERS, &values).map_err(|error| error.to_string())?;
        let list = |name: &str| match values.get(name).cloned() {
            None => Ok(Vec::new()),
            Some(Value::String(line)) => Ok(vec![line]),
            Some(lines) => lines
                .try_into()
                .map_err(|_| format!("'{name}' must be a list of texts")),
        };
        let mut options = vec![
            format!("--cpus-per-task={}", numbers.integer(CPUS)),
            format!("--signal=B:USR1@{}", numbers.integer(GRACE)),
        ];
        let requeues = numbers.integer(REQUEUES);
        options.push(
            if requeues > 0 {
                "--requeue"
            } else {
                "--no-requeue"
            }
            .into(),
        );
        for (name, option) in TEXTS {
            match values.get(name) {
                None => {}
                Some(Value::String(text)) => options.push(format!("{option}={text}")),
                // TOML reads a bare 02:00:00 as a time of day.
                Some(Value::Datetime(time)) if name == "time" => {
                    options.push(format!("{option}={time}"))
                }
                Some(other) => {
                    return Err(format!(
                        "'{name}' must be text, as in time = \"2:00:00\" and memory = \"4G\", not {other}"
                    ));
                }
            }
        }
        let given = |option: &str| (options.iter()).find_map(|text| text.strip_prefix(option));
        given("--mem=").map(check_memory).transpose()?;
        let turns = numbers.integer(CPUS) * (requeues + 1);
        let limit = given("--time=").map(seconds).transpose()?.flatten();
        for option in list("options")? {
            let words = shlex::split(&option).filter(|_| option.starts_with('-'));
            options.extend(
                words.ok_or_else(|| format!("'{option}' is not an option such as --qos=long"))?,
            );
        }
        Ok(Self {
            options,
            setup: list("setup")?,
            gpus: numbers.integer(GPUS),
            max_running: numbers.optional_integer(MAX_RUNNING),
            requeues,
            core_seconds: limit.map(|limit| limit * turns as f64),
        })
    }
}

/// Parses a time limit as `sbatch` does. `None` means unlimited.
fn seconds(time: &str) -> Result<Option<f64>, String> {
    if ["unlimited", "infinite", "-1"].contains(&&*time.to_lowercase()) {
        return Ok(None);
    }
    let parts = time.split(['-', ':']).map(|part| part.parse::<u32>().ok());
    let parts: Vec<u32> = parts.collect::<Option<_>>().unwrap_or_default();
    let units: &[f64] = match (time.contains('-'), parts.len()) {
        (false, 1 | 2) => &[60.0, 1.0],
        (false, 3) => &[3600.0, 60.0, 1.0],
        (true, 2..=4) => &[86_400.0, 3600.0, 60.0, 1.0],
        _ => {
            return Err(format!(
                "'time' must be minutes, H:MM:SS or DAYS-H:MM:SS, such as \"24:00:00\", not '{time}'"
            ));
        }
    };
    let seconds = parts
        .iter()
        .zip(units)
        .map(|(&n, unit)| f64::from(n) * unit);
    Ok(Some(seconds.sum()).filter(|&seconds| seconds > 0.0))
}

fn check_memory(memory: &str) -> Result<(), String> {
    let unit = memory.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_unit = ["", "K", "M", "G", "T"].contains(&unit.to_uppercase().trim_end_matches('B'));
    match unit.len() < memory.len() && is_unit {
        true => Ok(()),
        false => Err(format!(
            "'memory' must be a whole number with K, M, G or T, such as \"8G\", not '{memory}'"
        )),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_is_read_as_sbatch_reads_it() {
        let times = [
            "90",
            "30:15",
            "2:00:00",
            "1-12",
            "1-0:0:5",
            "0",
            "UNLIMITED",
        ];
        let expected = [5400.0, 1815.0, 7200.0, 129_600.0, 86_405.0, 0.0, 0.0];
        assert_eq!(
            times.map(|time| super::seconds(time).unwrap().unwrap_or(0.0)),
            expected
        );
        assert!(
            ["24h", "1:2:3:4", ""]
                .iter()
                .all(|time| super::seconds(time).is_err())
        );
    }
}
