//! The section `[slurm]`: what each task asks for.

use toml::{Table, Value};
use unbraid_core::settings::{Key, Settings};
use unbraid_core::suggest::unknown;

const CPUS: Key = Key::integer("cpus", Some(1), [1, 1024], "");
const GPUS: Key = Key::integer("gpus", Some(0), [0, 1024], "");
const MAX_RUNNING: Key = Key::integer("max_running", None, [1, 1 << 30], "");
const MAX_TASKS: Key = Key::integer("max_tasks", None, [1, 1 << 30], "");
const GRACE: Key = Key::integer("grace", Some(120), [1, 65_535], "");
const REQUEUES: Key = Key::integer("requeues", Some(20), [0, 10_000], "");
const NUMBERS: [Key; 6] = [CPUS, GPUS, MAX_RUNNING, MAX_TASKS, GRACE, REQUEUES];

/// The keys that are passed to `sbatch` unchanged, each with its option.
const TEXTS: [(&str, &str); 5] = [
    ("clusters", "--clusters"),
    ("partition", "--partition"),
    ("account", "--account"),
    ("time", "--time"),
    ("memory", "--mem"),
];

/// The spellings of an option of `sbatch`, and the variables that set it if no option does.
type Spellings = (&'static [&'static str], &'static [&'static str]);

const CLUSTERS: Spellings = (
    &["--clusters", "--cluster", "-M"],
    &["SBATCH_CLUSTERS", "SLURM_CLUSTERS"],
);
const GRES: Spellings = (&["--gres"], &["SBATCH_GRES"]);
/// The options that ask for cores. Slurm refuses `--cpus-per-task` beside `--cpus-per-gpu`.
const CORES: Spellings = (
    &["--cpus-per-task", "-c", "--cpus-per-gpu"],
    &["SBATCH_CPUS_PER_GPU"],
);
/// The options that ask for GPUs in place of `--gres`, and conflict with it.
const CARDS: Spellings = (
    &[
        "--gpus",
        "-G",
        "--gpus-per-node",
        "--gpus-per-task",
        "--gpus-per-socket",
    ],
    &[
        "SBATCH_GPUS",
        "SBATCH_GPUS_PER_NODE",
        "SBATCH_GPUS_PER_TASK",
        "SBATCH_GPUS_PER_SOCKET",
    ],
);

pub(in crate::sweep) struct Resources {
    /// The options for `sbatch`, apart from those for `cpus` and `gpus`.
    options: Vec<String>,
    cpus: u64,
    /// Shell lines to execute before each run.
    pub setup: Vec<String>,
    gpus: u64,
    pub max_tasks: Option<usize>,
    pub max_running: Option<u64>,
    /// How many times a task may requeue itself for each of its runs, when it reaches its time limit or is pre-empted.
    pub requeues: u64,
    /// The total core time that a run gets over all its requeues, if its time is limited.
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
        let mut options = vec![format!("--signal=B:USR1@{}", numbers.integer(GRACE))];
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
        let in_options = |(names, _): Spellings| last_option(&options, names);
        let asks_for_cards = in_options(CARDS).is_some() || in_options(GRES).is_some_and(has_gpus);
        for (key, is_in_options) in [(CPUS, in_options(CORES).is_some()), (GPUS, asks_for_cards)] {
            if is_in_options && values.contains_key(key.name) {
                return Err(format!(
                    "'{0}' and one of the options both ask for {0}; leave out one of them",
                    key.name
                ));
            }
        }
        Ok(Self {
            options,
            cpus: numbers.integer(CPUS),
            max_tasks: numbers
                .optional_integer(MAX_TASKS)
                .map(|most| most as usize),
            setup: list("setup")?,
            gpus: numbers.integer(GPUS),
            max_running: numbers.optional_integer(MAX_RUNNING),
            requeues,
            core_seconds: limit.map(|limit| limit * turns as f64),
        })
    }

    /// The options for `sbatch`. Cores and GPUs are asked for only if the user's options do not.
    pub fn options(&self, needs_gpu: bool) -> Vec<String> {
        let mut options = self.options.clone();
        if self.value(CORES).is_none() {
            options.push(format!("--cpus-per-task={}", self.cpus));
        }
        let (gpus, gres) = (self.gpus.max(needs_gpu.into()), self.value(GRES));
        if gpus > 0 && self.value(CARDS).is_none() && !gres.as_deref().is_some_and(has_gpus) {
            // Only the last `--gres` counts, so it must repeat the user's other resources.
            let others = gres.map_or(String::new(), |others| others + ",");
            options.push(format!("--gres={others}gpu:{gpus}"));
        }
        options
    }

    /// The clusters to submit to, if the options or the environment name any.
    pub fn clusters(&self) -> Option<String> {
        self.value(CLUSTERS)
    }

    /// The value that `sbatch` would take for an option.
    fn value(&self, (names, variables): Spellings) -> Option<String> {
        let from_environment = || variables.iter().find_map(|name| std::env::var(name).ok());
        let given = last_option(&self.options, names).map(String::from);
        given
            .or_else(from_environment)
            .filter(|value| !value.is_empty())
    }
}

/// The value of the last of the `options` with one of these `names`, written as `--name=VALUE`,
/// `--name VALUE`, `-n VALUE` or `-nVALUE`.
fn last_option<'a>(options: &'a [String], names: &[&str]) -> Option<&'a str> {
    let value = |at: usize, name: &str| match options[at].strip_prefix(name)? {
        "" => options.get(at + 1).map(String::as_str),
        rest if name.starts_with("--") => rest.strip_prefix('='),
        rest => Some(rest),
    };
    (0..options.len())
        .rev()
        .find_map(|at| names.iter().find_map(|name| value(at, name)))
}

/// Whether a value of `--gres` asks for GPUs.
fn has_gpus(gres: &str) -> bool {
    let is_gpu = |item: &str| item.split([':', '/']).find(|part| *part != "gres") == Some("gpu");
    gres.split(',').any(is_gpu)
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
    fn cores_and_gpus_are_asked_for_once() {
        let options = |text: &str| {
            let resources = super::Resources::new(text.parse().unwrap())?;
            Ok::<_, String>(resources.options(true)[2..].join(" "))
        };
        for (text, expected) in [
            ("cpus = 4", "--cpus-per-task=4 --gres=gpu:1"),
            (
                "options = ['-G 2', '--cpus-per-gpu=3']",
                "-G 2 --cpus-per-gpu=3",
            ),
            (
                "options = ['--gpus-per-node=a100:1', '-c8']",
                "--gpus-per-node=a100:1 -c8",
            ),
            (
                "options = '--gres=gpu:h100:1'",
                "--gres=gpu:h100:1 --cpus-per-task=1",
            ),
            (
                "options = '--gres tmp:9G'",
                "--gres tmp:9G --cpus-per-task=1 --gres=tmp:9G,gpu:1",
            ),
        ] {
            assert_eq!(options(text).unwrap(), expected);
        }
        for text in [
            "cpus = 2\noptions = '--cpus-per-gpu 2'",
            "gpus = 1\noptions = '--gpus=1'",
        ] {
            assert!(options(text).unwrap_err().contains("both ask"));
        }
    }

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
