//! Prepares the columns of an embedding that would lose their values as plain `f32` numbers.

use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbraid_learn::onnx::{Type, Value, beside};
use unbraid_table::{Sentinel, sentinel};

/// A column is converted if its mean is more than this many deviations from zero, since `f32` would
/// lose its variation.
const LARGEST_OFFSET: f64 = 100.0;
/// A column is converted if its values exceed this, since `f32` would lose the digits of whole
/// numbers.
const LARGEST_WHOLE: f64 = (1 << 24) as f64;
/// A column is converted if its deviation is below this, since its squares would underflow in
/// `f32`.
const LEAST_DEVIATION: f64 = 1e-15;

/// One column becomes `(value - origin) / unit` in `f64`, and only then `f32`.
#[derive(Clone, Serialize, Deserialize)]
struct Conversion {
    column: usize,
    origin: f64,
    unit: f64,
    /// The value that means "missing", such as -9999. It is replaced by 0, and flagged in an
    /// indicator column that is appended.
    sentinel: Option<Sentinel>,
    /// Whether some training rows have no value. They get an indicator column too.
    #[serde(default)]
    has_missing: bool,
}

/// The rows that an indicator column marks: those with a sentinel, or with `None` those with no
/// value.
type Marked = Option<Sentinel>;

fn is_marked(marked: Marked, value: f64) -> bool {
    marked.map_or(value.is_nan(), |sentinel| sentinel.contains(value))
}

/// The conversions of an embedding's columns. Most embeddings need none.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Conversions(Vec<Conversion>);

impl Conversions {
    /// Chooses the conversions from the training `rows` alone.
    pub fn fit(values: ArrayView2<f64>, rows: &[usize]) -> Self {
        let conversion = |column: usize| {
            let mut cells = Vec::from_iter(rows.iter().map(|&row| values[(row, column)]));
            cells.retain(|cell| !cell.is_nan());
            let has_missing = cells.len() < rows.len();
            let sentinel = sentinel(cells.iter().copied());
            cells.retain(|&cell| sentinel.is_none_or(|codes| !codes.contains(cell)));
            let mean = |term: &dyn Fn(f64) -> f64| {
                cells.iter().map(|&cell| term(cell)).sum::<f64>() / cells.len() as f64
            };
            let first = *cells.first()?;
            let origin = first + mean(&|cell| cell - first);
            let unit = mean(&|cell| (cell - origin).powi(2)).sqrt();
            let is_needed = sentinel.is_some()
                || origin.abs() > LARGEST_OFFSET * unit
                || origin.abs() + unit > LARGEST_WHOLE
                || unit < LEAST_DEVIATION;
            (has_missing || (is_needed && unit.is_normal())).then_some(Conversion {
                column,
                origin,
                unit: if unit.is_normal() { unit } else { 1.0 },
                sentinel,
                has_missing,
            })
        };
        let columns = (0..values.ncols()).into_par_iter();
        Self(columns.filter_map(conversion).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each column that has a sentinel, and that sentinel.
    pub fn sentinels(&self) -> impl Iterator<Item = (usize, Sentinel)> {
        (self.0.iter()).filter_map(|each| Some((each.column, each.sentinel?)))
    }

    /// For each indicator column, the column that it describes and the rows that it marks.
    pub fn indicators(&self) -> impl Iterator<Item = (usize, Marked)> {
        let missing = self.0.iter().filter(|each| each.has_missing);
        (self.sentinels().map(|(column, code)| (column, Some(code))))
            .chain(missing.map(|each| (each.column, None)))
    }

    /// Whether the conversions are consistent with converted rows of this width.
    pub fn fit_within(&self, converted: usize) -> bool {
        let indicators = self.indicators().count();
        (self.0.iter()).all(|each| each.column.saturating_add(indicators) < converted)
    }

    /// NaN stays NaN.
    pub fn apply(&self, values: ArrayView2<f64>) -> Array2<f32> {
        let (rows, width) = values.dim();
        let mut converted = Array2::zeros((rows, width + self.indicators().count()));
        (converted.slice_mut(s![.., ..width])).zip_mut_with(&values, |to, &x| *to = x as f32);
        for each in &self.0 {
            let convert = |x| match each.sentinel {
                Some(sentinel) if sentinel.contains(x) => 0.0,
                _ => ((x - each.origin) / each.unit) as f32,
            };
            (converted.column_mut(each.column)).assign(&values.column(each.column).mapv(convert));
        }
        for (place, (column, marked)) in (width..).zip(self.indicators()) {
            let is_missing = |x| f32::from(is_marked(marked, x));
            (converted.column_mut(place)).assign(&values.column(column).mapv(is_missing));
        }
        converted
    }

    /// [`Self::apply`] in an ONNX graph, for `values` of this `width` in `f64`.
    pub fn export<'g>(&self, values: Value<'g>, width: usize) -> Value<'g> {
        let each = |kind, plain: f64, own: fn(&Conversion) -> Option<f64>| {
            let mut all = vec![plain; width];
            (self.0.iter()).for_each(|each| all[each.column] = own(each).unwrap_or(plain));
            values.graph.numbers(kind, &[width], all)
        };
        let centred = values - each(Type::F64, 0.0, |each| Some(each.origin));
        let converted = (centred / each(Type::F64, 1.0, |each| Some(each.unit))).cast(Type::F32);
        let singles = values.cast(Type::F32);
        let least = each(Type::F32, f64::NAN, |each| Some(each.sentinel?.0));
        let most = each(Type::F32, f64::NAN, |each| Some(each.sentinel?.1));
        let are_sentinels = (singles.test("GreaterOrEqual", &[least]))
            .test("And", &[singles.test("LessOrEqual", &[most])]);
        let mut parts = vec![are_sentinels.choose(converted.scalar(0.0), converted)];
        parts.extend(self.indicators().map(|(column, marked)| {
            let all = marked.map_or_else(|| singles.test("IsNaN", &[]), |_| are_sentinels);
            all.cast(Type::F32).narrow(1, column, 1)
        }));
        beside(&parts)
    }

    /// Undoes [`Self::apply`]. Without `sentinels`, a missing value stays imputed instead of
    /// becoming its sentinel again.
    pub fn undo(&self, converted: ArrayView2<f32>, sentinels: bool) -> Array2<f64> {
        let width = converted.ncols() - self.indicators().count();
        let mut values = converted.slice(s![.., ..width]).mapv(f64::from);
        for each in &self.0 {
            (values.column_mut(each.column)).mapv_inplace(|x| each.origin + each.unit * x);
        }
        for (place, (column, marked)) in (width..).zip(self.indicators()).filter(|_| sentinels) {
            let code = marked.map_or(f64::NAN, |sentinel| sentinel.0);
            let restore = |x: &mut f64, &flag: &f32| *x = if flag > 0.5 { code } else { *x };
            (values.column_mut(column)).zip_mut_with(&converted.column(place), restore);
        }
        values
    }
}
