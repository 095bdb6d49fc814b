//! The flags that several commands share, and the parsers of their values.

use unbraid::{Context, Device};

/// The flag `--device`, for the commands that train.
#[derive(clap::Args)]
pub struct DeviceFlag {
    /// The device to train on
    #[arg(long, value_name = "cpu|gpu", default_value = "cpu")]
    device: Device,
}

impl DeviceFlag {
    pub fn context(&self, context: &Context) -> Context {
        let mut context = context.clone();
        context.device = self.device;
        context
    }
}

/// The flag `--show-rows`, for the commands that write a run's report.
#[derive(clap::Args)]
pub struct Privacy {
    /// Let the report show single rows of a table, and the ids or file names of samples
    #[arg(long)]
    pub show_rows: bool,
}

/// How a table of factors is read, by any command.
#[derive(clap::Args)]
pub struct Labelling {
    #[command(flatten)]
    pub join: Join,

    /// Read these factors as classes
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub discrete: Vec<String>,

    /// Read these factors as measurements
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub continuous: Vec<String>,
}

impl Labelling {
    pub fn settings(&self) -> Vec<(String, String)> {
        let kinds = [
            ("discrete", &self.discrete),
            ("continuous", &self.continuous),
        ];
        let kinds = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        let kinds = kinds.map(|(key, names)| (key.to_owned(), names.join(",")));
        kinds.chain(self.join.settings()).collect()
    }
}

/// How the rows of two tables are paired.
#[derive(clap::Args)]
pub struct Join {
    /// Join the two tables on these columns; 'none' pairs rows by position
    #[arg(long, value_name = "COLUMNS")]
    pub id: Option<String>,

    /// If the tables share only some ids, 'allow' uses the rows that both have [default: refuse]
    #[arg(long, value_name = "refuse|allow", value_parser = ["refuse", "allow"], hide_possible_values = true)]
    unmatched: Option<String>,
}

impl Join {
    pub fn allows_unmatched(&self) -> bool {
        self.unmatched.as_deref() == Some("allow")
    }

    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        given([
            ("id", self.id.clone()),
            ("unmatched", self.unmatched.clone()),
        ])
    }
}

/// Parses the value of `--set`.
pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write it as KEY=VALUE, such as beta=6")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// Parses a number of steps. It accepts `300_000` and `3e5` too.
pub fn steps(text: &str) -> Result<u64, &'static str> {
    let number = text.replace('_', "").parse::<f64>().ok();
    let whole = number.filter(|n| n.fract() == 0.0 && (1.0..1e15).contains(n));
    whole
        .map(|n| n as u64)
        .ok_or("give a whole number, 1 or more")
}

/// The settings of those `flags` that were given.
pub fn given<const N: usize>(
    flags: [(&str, Option<String>); N],
) -> impl Iterator<Item = (String, String)> {
    flags
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
}
