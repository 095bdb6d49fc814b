//! Which columns become latents and factors, of which kind, and how flags overrule that.

use ndarray::array;
use unbraid_core::FactorKind;
use unbraid_table::read_table;

use crate::common::{Scratch, npy};
use crate::{factors, options, read_files, read_sources};

const CODES: &str = "z\n0.5\n1.5\n2.5\n3.5\n";
const TABLE: &str = "age,dose,weight,name,site,kind\n31,5,0.5,a,x,u\n47,10,1.5,b,x,v\n52,5,2.5,c,x,u\n29,10,,d,x,v.\n";

#[test]
fn each_column_is_judged_and_reported() {
    let outcome = read_files(CODES, TABLE, "");
    assert_eq!(
        factors(outcome.read()),
        ["dose=5 10 5 10", "weight~0.5 1.5 2.5 _", "kind=u v u v"]
    );
    assert_eq!(outcome.read().factors[0].labels, ["5", "10"]);
    for phrase in [
        "age (an id",
        "name (an id",
        "site (constant)",
        "weight (continuous, 1 missing)",
        "'v.' is read as a commoner label",
    ] {
        outcome.noted(phrase);
    }
}

#[test]
fn flags_overrule_each_decision() {
    let outcome = read_files(
        CODES,
        TABLE,
        "--continuous age,do* --discrete weight --discrete name,site",
    );
    let expected = [
        "age~31 47 52 29",
        "dose~5 10 5 10",
        "weight=0.5 1.5 2.5 _",
        "name=a b c d",
        "site=x x x x",
    ];
    assert_eq!(factors(outcome.read())[..5], expected);
    read_files(CODES, TABLE, "--continuous kind").refused(&["'u' in row 0"]);
    read_files(CODES, TABLE, "--continuous dose --discrete dose")
        .refused(&["both --discrete and --continuous"]);
    read_files(CODES, TABLE, "--discrete dos").refused(&["no column 'dos'", "'dose'"]);
    read_files(CODES, "name\na\nb\nc\nd\n", "").refused(&["no factors", "--discrete"]);
    let unnamed = read_files(
        CODES,
        npy(&array![[0, 1], [1, 1], [0, 2], [1, 2]]),
        "--continuous factor_1",
    );
    assert_eq!(
        factors(unnamed.read()),
        ["factor_0=0 1 0 1", "factor_1~1 1 2 2"]
    );
}

#[test]
fn a_word_among_measurements_is_not_made_a_class() {
    let table = "weight\n0.5\nabout 2\n2.5\n3.25\n";
    read_files(CODES, table, "").refused(&["'weight'", "'about 2' in row 1", "--discrete"]);
    assert_eq!(
        factors(read_files(CODES, table, "--discrete weight").read()),
        ["weight=0.5 about 2 2.5 3.25"]
    );
    read_files(CODES, "weight\n0.5\ninf\n2.5\n3.25\n", "").refused(&["'weight'", "inf in row 1"]);
}

#[test]
fn a_factor_never_slips_into_the_codes() {
    let rows = "0.5,1.5,0\n1.5,0.5,1\n2.5,3.5,0\n3.5,2.5,1\n";
    let labels = "label\n0\n1\n0\n1\n";
    let names = |header: &str| read_files(format!("{header}\n{rows}"), labels, "");
    assert_eq!(
        names("z0,z1,label")
            .noted("not used as latents: 'label'")
            .codes
            .values
            .dim(),
        (4, 2)
    );
    assert_eq!(names("u,v,w").read().codes.values.dim(), (4, 3));
    names("u,v,label").refused(&["'label' are among the factors"]);
    names("z0,z1,target").refused(&[":z*'", "'target'"]);
    let unnamed_in_r = read_files(
        format!("V1,V2,V3\n{rows}"),
        "V1,V2\n0,1\n1,1\n0,2\n1,2\n",
        "",
    );
    assert_eq!(
        (
            unnamed_in_r.read().codes.values.dim(),
            unnamed_in_r.read().factors.len()
        ),
        ((4, 3), 2)
    );
    let headerless = read_files("17,0.5\n4,1.5\n9,2.5\n30,3.5\n", labels, "");
    assert_eq!(
        headerless.read().codes.ids.as_ref().unwrap(),
        &["17", "4", "9", "30"]
    );
    assert_eq!(headerless.read().codes.values.dim(), (4, 1));
}

#[test]
fn one_table_may_be_wider_than_it_is_long() {
    let scratch = Scratch::new();
    let path = scratch.write(
        "x.csv",
        format!(
            "z0,z1,z2,z3,z4,y\n{}",
            "0.5,1,2,3,4,0\n1.5,1,2,3,4,1\n".repeat(2)
        ),
    );
    let outcome = read_sources(&path, &format!("{path}:y"), "");
    assert_eq!(
        (outcome.read().codes.values.dim(), factors(outcome.read())),
        ((4, 5), vec!["y=0 1 0 1".to_owned()])
    );
}

#[test]
fn a_code_that_is_not_finite_is_located() {
    let codes = array![
        [0.5f32, 1.0],
        [1.5, 2.0],
        [2.5, f32::NEG_INFINITY],
        [3.5, f32::NAN]
    ];
    read_files(npy(&codes), TABLE, "").refused(&["-inf in row 2", "column '1'"]);
}

#[test]
fn a_general_table_has_every_column() {
    let scratch = Scratch::new();
    let path = scratch.write("t.csv", ",p,p,y\nr1,0.5,1,a\nr2,0.25,2,\n");
    let table = read_table(&path, &options(""), &mut Vec::new()).unwrap();
    let columns = table.columns.iter().chain(&table.index);
    let columns = columns.map(|column| format!("{}={}", column.name, column.cells().join("|")));
    assert_eq!(
        Vec::from_iter(columns),
        ["p=0.5|0.25", "p.2=1|2", "y=a|", "index=r1|r2"]
    );
}

#[test]
fn codes_with_leading_zeros_are_never_measurements() {
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((0..900).map(line));
    let codes = lines(&|row| format!("{}.5\n", row % 7));
    let table = lines(&|row| format!("{:02},{:05}\n", 1 + row % 12, 101 * (row % 300)));
    let read = |flags| {
        let outcome = read_files(format!("z\n{codes}"), format!("month,zip\n{table}"), flags);
        outcome.read().factors.clone()
    };
    let found = read("");
    assert_eq!(found[0].kind, FactorKind::Discrete);
    assert_eq!((&*found[0].labels[8], found[0].values[8]), ("09", 9.0));
    assert_eq!(found[1].kind, FactorKind::Nominal);
    assert_eq!(
        (&*found[1].labels[1], found[1].labels.len()),
        ("00101", 300)
    );
    assert_eq!(read("--continuous zip")[1].values[1], 101.0);
}
