//! The preprocessing and postprocessing in a table model's ONNX graph: standardising and one-hot
//! encoding, and their inverses.

use unbraid_data::{Number, Schema, TOTAL_UNIT};
use unbraid_learn::onnx::{BATCH, Graph, Type, Value, beside};
use unbraid_table::Sentinel;

/// Declares `numbers` and `categories`, and returns the rows as the data set would write them, with
/// NaN for a missing number.
pub(super) fn input<'g>(graph: &'g Graph, schema: &Schema) -> Value<'g> {
    let (mut parts, mut sentinels, mut total_slot) = (Vec::new(), Vec::new(), None);
    if let count @ 1.. = schema.numbers().count() {
        let numbers = graph.input("numbers", number_type(schema), &[BATCH, Ok(count)]);
        let mut values = numbers.cast(Type::F64);
        if let Some(typical) = schema.typical_total {
            let is_missing = numbers.cast(Type::F32).test("IsNaN", &[]);
            let known = is_missing.choose(values.scalar(0.0), values);
            let total = known.op("ReduceSum", &[graph.indices([1])]);
            // A row of zeros stays one.
            let shares = values / total.op("Max", &[total.scalar(f64::MIN_POSITIVE)]);
            values = (shares * typical + 1.0).op("Log", &[]);
            total_slot = Some((total * TOTAL_UNIT).cast(Type::F32));
        }
        let centred = values - each(graph, schema, |number| number.mean);
        let mut standard = (centred / each(graph, schema, |number| number.scale)).cast(Type::F32);
        if schema
            .numbers()
            .any(|(_, number)| number.sentinel.is_some())
        {
            let end = |end: fn(Sentinel) -> f64| {
                each(graph, schema, |number| {
                    number.sentinel.map_or(f64::NAN, end)
                })
                .cast(Type::F32)
            };
            let singles = numbers.cast(Type::F32);
            let are_sentinels = (singles.test("GreaterOrEqual", &[end(|codes| codes.0)])).test(
                "And",
                &[singles.test("LessOrEqual", &[end(|codes| codes.1)])],
            );
            standard = are_sentinels.choose(standard.scalar(f64::NAN), standard);
            for (slot, _) in schema
                .numbers()
                .enumerate()
                .filter(|(_, (_, number))| number.sentinel.is_some())
            {
                let is_sentinel = are_sentinels.cast(Type::F32).narrow(1, slot, 1);
                sentinels.extend([is_sentinel.scalar(1.0) - is_sentinel, is_sentinel]);
            }
        }
        parts.push(standard);
    }
    parts.extend(one_hot(graph, schema));
    parts.extend(sentinels);
    parts.extend(total_slot);
    beside(&parts)
}

/// Declares `categories` and returns their one-hot blocks, if the schema has any.
pub fn one_hot<'g>(graph: &'g Graph, schema: &Schema) -> Option<Value<'g>> {
    let count = Some(schema.categories().count()).filter(|&count| count > 0)?;
    let cells = graph.input("categories", Type::Text, &[BATCH, Ok(count)]);
    let blocks = (0..).zip(schema.categories());
    let columns = blocks.flat_map(|(column, (_, category))| vec![column; category.labels.len()]);
    let by_slot = cells.along("Gather", &[graph.indices(columns)], 1);
    Some(
        by_slot
            .test("Equal", &[labels(graph, schema)])
            .cast(Type::F32),
    )
}

/// The metadata that names the columns of `numbers` and `categories`.
pub fn describe(schema: &Schema) -> serde_json::Value {
    serde_json::json!({
        "format": unbraid_core::FORMAT,
        "numbers": Vec::from_iter(schema.numbers().map(|(name, _)| name)),
        "categories": Vec::from_iter(schema.categories().map(|(name, _)| name)),
        "labels": Vec::from_iter(schema.categories().map(|(_, category)| &category.labels)),
    })
}

/// Declares `reconstruction`, `labels` and `probabilities`.
pub(super) fn output(outputs: Value, schema: &Schema) {
    let (graph, numbers) = (outputs.graph, schema.numbers().count());
    if numbers > 0 {
        let slots = outputs.narrow(1, 0, numbers).cast(Type::F64);
        let values = match schema.typical_total {
            Some(typical) => slots * typical,
            None => slots * each(graph, schema, |n| n.scale) + each(graph, schema, |n| n.mean),
        };
        let [least, most] = [0, 1].map(|end| each(graph, schema, |number| number.bounds()[end]));
        let values = values.op("Max", &[least]).op("Min", &[most]);
        graph.output(
            "reconstruction",
            values.cast(number_type(schema)),
            &[BATCH, Ok(numbers)],
        );
    }
    let (mut probabilities, mut likeliest, mut start) = (Vec::new(), Vec::new(), 0);
    for (_, category) in schema.categories() {
        let logits = outputs.narrow(1, numbers + start, category.labels.len());
        probabilities.push(logits.along("Softmax", &[], 1));
        likeliest.push(logits.best("ArgMax", 1) + start as f64);
        start += category.labels.len();
    }
    if start > 0 {
        let labels = labels(graph, schema).along("Gather", &[beside(&likeliest)], 0);
        graph.output("labels", labels, &[BATCH, Ok(likeliest.len())]);
        graph.output("probabilities", beside(&probabilities), &[BATCH, Ok(start)]);
    }
}

/// The type of the numbers: single precision, unless some column, such as a time, varies only in
/// its later digits.
fn number_type(schema: &Schema) -> Type {
    let is_fine = |(_, number): (_, &Number)| number.mean.abs() > 100.0 * number.scale;
    if schema.numbers().any(is_fine) {
        Type::F64
    } else {
        Type::F32
    }
}

fn each<'g>(graph: &'g Graph, schema: &Schema, value: impl Fn(&Number) -> f64) -> Value<'g> {
    let values = schema.numbers().map(|(_, number)| value(number));
    graph.numbers(Type::F64, &[schema.numbers().count()], values)
}

fn labels<'g>(graph: &'g Graph, schema: &Schema) -> Value<'g> {
    let all = schema
        .categories()
        .flat_map(|(_, category)| category.labels.clone());
    graph.texts(all.collect())
}
