//! The fairness measures of anyone's predictions.

use serde::Serialize;
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, FORMAT, Result};
use unbraid_table::{ReadOptions, read_columns};

use super::Fairness;
use super::columns::{Column, MissingValues, condition, same_label, spellings};
use super::labels::Labels;

/// Where [`check`] finds its columns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The true classes.
    pub target: String,
    /// The predicted classes. For a condition such as `score>=0.5`, rows that meet it are predicted
    /// as the second of two classes.
    pub predicted: String,
    /// The sensitive attributes, whose combinations are the groups.
    pub sensitive: Vec<String>,
    /// A second table, for the columns that the first lacks.
    pub labels: Option<String>,
    /// The column to join the two on, or `none` to pair rows by position.
    pub id: Option<String>,
    /// Whether to use only the rows that both tables have, if their ids differ. Otherwise that is
    /// an error.
    pub allow_unmatched: bool,
}

impl CheckOptions {
    /// For columns of one table.
    pub fn new(target: &str, predicted: &str, sensitive: &[impl AsRef<str>]) -> Self {
        Self {
            target: target.into(),
            predicted: predicted.into(),
            sensitive: sensitive.iter().map(|name| name.as_ref().into()).collect(),
            labels: None,
            id: None,
            allow_unmatched: false,
        }
    }
}

/// What [`check`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    format: u64,
    /// The number of rows that were measured.
    pub rows: usize,
    /// The target's name.
    pub target: String,
    /// The attributes' names.
    pub sensitive: Vec<String>,
    /// The measures.
    #[serde(flatten)]
    pub fairness: Fairness,
    /// Reasons to doubt them.
    pub warnings: Vec<String>,
}

/// Measures the predictions in the table at `source`.
///
/// Rows without a target are left out, with a warning. Rows without an attribute form a group of
/// their own.
pub fn check(source: &str, options: &CheckOptions, context: &Context) -> Result<Check> {
    let names = [&options.predicted, &options.target];
    let mut reading = ReadOptions::of(context)?;
    (reading.id, reading.allow_unmatched) = (options.id.clone(), options.allow_unmatched);
    let wanted = Vec::from_iter(
        names
            .into_iter()
            .chain(&options.sensitive)
            .map(|text| spellings(text)),
    );
    let read =
        |notes: &mut _| read_columns(source, options.labels.as_deref(), &wanted, &reading, notes);
    let table = context.install(|| unbraid_table::read_noting(context, &mut Vec::new(), read))?;
    let mut warnings = Vec::new();

    let column = |text: &str, missing| Column::named(text, &table, missing, context);
    let target = column(names[1], MissingValues::Unknown)?;
    let predicted = cut_alike(names, &target, &table, context)?;
    let predicted = predicted.map_or_else(|| column(names[0], MissingValues::OnlyEmpty), Ok)?;
    if predicted.variable.name == target.variable.name {
        return Err(Error::Setting(format!(
            "--target and --predicted both name '{}', so every row would be right; \
             the two need columns of different names",
            target.variable.name
        )));
    }
    let attributes = options
        .sensitive
        .iter()
        .map(|text| column(text, MissingValues::OwnClass))
        .collect::<Result<_>>()?;
    let is_condition = target.is_condition;
    let labels = Labels::new(target, attributes, &mut warnings)?;
    let classes = classes(&predicted, &labels, is_condition, &mut warnings, context)?;
    let guess =
        |&row: &usize| {
            predicted.values[row].map(|own| classes[own]).ok_or_else(|| {
            Error::Data(format!(
                "'{}' is empty in row {row} (counting from 0); leaving out the rows without a \
                 prediction could hide a gap, so give each one a class or remove it yourself",
                predicted.variable.name
            ))
        })
        };
    let guesses = labels.rows.iter().map(guess).collect::<Result<Vec<_>>>()?;
    let Labels { design, cells, .. } = &labels;
    warnings.extend(design.doubts(cells, "rows"));
    let right = guesses.iter().zip(&cells.classes).filter(|(a, b)| a == b);
    if predicted.is_condition && 3 * right.count() < guesses.len() {
        warnings.push(format!(
            "most predictions are wrong; '{}' is read as predicting '{}', so it may be the \
             wrong way round",
            names[0], design.target.labels[classes[1]]
        ));
    }
    let fairness = Fairness::new(design, cells, &guesses);
    warnings.extend(fairness.guesswork("the predictions"));
    context.warnings(&warnings);
    Ok(Check {
        format: FORMAT,
        rows: guesses.len(),
        target: design.target.name.clone(),
        sensitive: design.sensitive(),
        fairness,
        warnings,
    })
}

/// If the target is a condition such as `age>=35` and the predictions are raw values of that
/// column, applies the same condition to the predictions.
fn cut_alike(
    [predicted, named]: [&String; 2],
    target: &Column,
    table: &[unbraid_table::Column],
    context: &Context,
) -> Result<Option<Column>> {
    let Some([name, sign, value]) = condition(named).filter(|_| target.is_condition) else {
        return Ok(None);
    };
    let plain = |text| Column::named(text, table, MissingValues::Unknown, &context.silent()).ok();
    let Some((own, whole)) = plain(predicted)
        .filter(|own| !own.is_condition)
        .zip(plain(name))
    else {
        return Ok(None);
    };
    let side = |label: &String| {
        let class = same_label(&whole.variable.labels, label)?;
        target.values[whole
            .values
            .iter()
            .position(|&value| value == Some(class))?]
    };
    let Some(sides) = own
        .variable
        .labels
        .iter()
        .map(side)
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(None);
    };
    let answer = |label: &String| same_label(&["0".into(), "1".into()], label);
    let answers = own
        .variable
        .labels
        .iter()
        .map(answer)
        .collect::<Option<Vec<_>>>();
    if whole.variable.labels.len() > 2 && answers.is_some_and(|answers| answers != sides) {
        return Err(Error::Data(format!(
            "'{predicted}' holds only 0 and 1, which may be values of '{name}' or answers to '{named}'; \
             give --predicted '{predicted}{sign}{value}' for values, or '{predicted}=1' for answers"
        )));
    }
    let note = format!("read the predictions as '{predicted}{sign}{value}', like the target");
    context.monitor.note(&note);
    let mut column = target.clone();
    column.variable.name = own.variable.name;
    column.values = own
        .values
        .iter()
        .map(|&class| Some(sides[class?]))
        .collect();
    Ok(Some(column))
}

/// Maps each predicted class to a class of the target. A label that the target lacks gets an index
/// past its classes.
fn classes(
    predicted: &Column,
    labels: &Labels,
    target_is_condition: bool,
    warnings: &mut Vec<String>,
    context: &Context,
) -> Result<Vec<usize>> {
    let (own, target) = (&predicted.variable, &labels.design.target);
    let among = |names: &[String]| Vec::from_iter(own.labels.iter().map(|l| same_label(names, l)));
    let all = |places: Vec<Option<usize>>| places.into_iter().collect::<Option<Vec<_>>>();
    let by_label = among(&target.labels);
    if let Some(classes) = all(by_label.clone()) {
        return Ok(classes);
    }
    let count = target.labels.len();
    let as_answers = match predicted.is_condition {
        true if by_label[1] == Some(0) => Some(vec![1, 0]),
        true => Some(vec![0, 1]),
        false => all(among(&["0".into(), "1".into()])).filter(|_| target_is_condition),
    };
    if let Some(classes) = as_answers.filter(|_| count == 2) {
        let meaning = own.labels.iter().zip(&classes);
        let meaning =
            meaning.map(|(label, &class)| format!("{label} as '{}'", target.labels[class]));
        let meaning = Vec::from_iter(meaning).join(" and ");
        context
            .monitor
            .note(&format!("read {} {meaning}", own.name));
        return Ok(classes);
    }
    let strays = own
        .labels
        .iter()
        .zip(&by_label)
        .filter(|(_, class)| class.is_none());
    let strays = Vec::from_iter(strays.map(|(label, _)| label));
    let finding = format!(
        "'{}' predicts {}, but '{}' has only {}",
        own.name,
        quoted(&strays),
        target.name,
        quoted(&target.labels)
    );
    if count == 2 || 2 * strays.len() >= own.labels.len() {
        return Err(Error::Data(format!(
            "{finding}; use the same labels in both or, for two classes, say what stands for \
             the second, as in --predicted '{0}>=0.5' or '{0}={1}'",
            own.name,
            own.labels[own.labels.len() - 1]
        )));
    }
    warnings.push(format!("{finding}; those rows count as wrong"));
    Ok(by_label
        .into_iter()
        .map(|class| class.unwrap_or(count))
        .collect())
}
