//! Text as people save it gives the clean file's result, or a refusal that names the cause.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::common::Scratch;
use crate::{Outcome, factors, numbers, read_files, read_sources};

const HEADER: &str = "z0,z1,shape,size\n";
const BODY: &str = "0.5,-1.25,säge,1\n1.5,2.5,axt,2\n-0.25,3,säge,2\n2,0.125,axt,1\n4.5,1e-3,säge,1\n7.75,-8.5,axt,2\n";
const CODES: &str = "z\n0.5\n1.5\n2.5\n3.5\n4.5\n5.5\n";

fn read_both(bytes: impl AsRef<[u8]>) -> Outcome {
    let scratch = Scratch::new();
    let path = scratch.write("both", bytes);
    read_sources(&path, &path, "")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn separators_encodings_titles_and_blank_rows_combine() {
    let clean = format!("{HEADER}{BODY}");
    let expected = read_both(&clean).result.unwrap();
    assert_eq!(
        factors(&expected),
        ["shape=säge axt säge axt säge axt", "size=1 2 2 1 1 2"]
    );
    assert_eq!(numbers(&expected)[..4], [0.5, -1.25, 1.5, 2.5]);
    let layouts = [
        clean.clone(),
        format!("Results of run 7\n\n{clean}\n\n"),
        format!("Results,,,\n,,,\n{clean},,,\n,,,\n"),
        format!("Exported by,Kim\nRows,6\n{clean}"),
        format!("Exported by,Kim,,\nRows,6,,\n{clean}"),
        format!("# seed 3\n# {clean}# the end\n"),
        format!("Codes,,Labels,\n{clean}"),
        format!("{HEADER}(mm),(mm),,(cm)\n{BODY}"),
        format!("{HEADER}-,-,-,-\n{BODY}"),
        format!("```csv\n{clean}```\n"),
        clean.replace("2,0.125", &format!("\n   \n{HEADER}2,0.125")),
        clean.replace('\n', ",\n"),
        clean.trim_end().to_owned(),
    ];
    let separators: [fn(&str) -> String; 7] = [
        |text| text.to_owned(),
        |text| text.replace(',', " , "),
        |text| text.replace(',', "\t"),
        |text| text.replace(',', "|"),
        |text| text.replace(',', ";").replace('.', ","),
        |text| text.replace(',', "\t").replace('.', ","),
        |text| format!("sep=;\n{}", text.replace(',', ";")),
    ];
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").replace('ä', "a\u{308}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| gzip(text.as_bytes()),
    ];
    for text in layouts
        .iter()
        .flat_map(|layout| separators.map(|separate| separate(layout)))
    {
        for (index, encode) in encodings.iter().enumerate() {
            let outcome = read_both(encode(&text));
            assert_eq!(
                outcome.result.as_ref().map_err(ToString::to_string),
                Ok(&expected),
                "encoding {index} of:\n{text}"
            );
        }
    }
    for text in [
        clean.replace(',', "   "),
        format!("Run 7\n{}", clean.replace(',', " ").replace('.', ",")),
    ] {
        assert_eq!(read_both(&text).read(), &expected, "{text}");
    }
}

#[test]
fn what_was_inferred_is_noted() {
    let text = format!("Run 7\n{HEADER}{}", BODY.replace("2,0.125", ",,,\n2,0.125"))
        .replace(',', ";")
        .replace('.', ",");
    let outcome = read_both(text);
    for phrase in [
        "separated by ';'",
        "decimal commas",
        "('Run 7')",
        "line 2 is the header",
        "1 blank row",
    ] {
        outcome.noted(phrase);
    }
}

#[test]
fn an_encoding_is_named_and_never_guessed() {
    let (scratch, clean) = (Scratch::new(), format!("{HEADER}{BODY}"));
    let expected = read_both(&clean).result.unwrap();
    let latin = Vec::from_iter(clean.chars().map(|character| character as u8));
    let wide = Vec::from_iter(clean.encode_utf16().flat_map(u16::to_be_bytes));
    read_both(&latin).refused(&["line 2", "not valid UTF-8", "--encoding"]);
    read_both(&wide).refused(&["--encoding"]);
    for (bytes, name) in [
        (&latin, "windows-1252"),
        (&latin, "latin-1"),
        (&wide, "utf-16be"),
    ] {
        let path = scratch.write("both", bytes);
        let outcome = read_sources(&path, &path, &format!("--encoding {name}"));
        assert_eq!(outcome.read(), &expected, "{name}");
    }
    let path = scratch.write(
        "both",
        [clean.replace('ä', "a").as_bytes(), b"1,2,\x81,1\n"].concat(),
    );
    read_sources(&path, &path, "--encoding shift_jis").refused(&["line 8", "not valid Shift_JIS"]);
}

#[test]
fn a_hash_below_the_header_is_data() {
    let ranks = "# saved today\nrank,n\n# 1,1\n# 2,2\n# 1,1\nlast,2\n# 2,1\n# 1,2\n";
    let outcome = read_files(CODES, ranks, "");
    assert_eq!(factors(outcome.read())[0], "rank=# 1 # 2 # 1 last # 2 # 1");
}

#[test]
fn endless_blank_lines_are_refused_at_a_limit() {
    let mut bytes = gzip(b"z0,z1\n1,2\n");
    bytes.extend(gzip(&vec![b'\n'; 1 << 24]).repeat(256));
    read_files(bytes, CODES, "").refused(&["blank lines", "limit of 2,097,152"]);
}

#[test]
fn a_row_of_totals_is_no_sample() {
    let rows = (0..30).map(|row| format!("{},{}.5,{}\n", ["a", "b"][row % 2], row, row % 3));
    let clean = format!("city,z0,y\n{}", String::from_iter(rows));
    let read = |text: &str| {
        let scratch = Scratch::new();
        let path = scratch.write("t.csv", text);
        read_sources(&format!("{path}:z0"), &format!("{path}:city,y"), "")
    };
    for foot in ["Total,450,30\n", ",450,30\n", "Sum:,450,\nAverage,15,1\n"] {
        let outcome = read(&format!("{clean}{foot}"));
        assert_eq!(
            outcome.noted("sums up the others"),
            read(&clean).read(),
            "{foot}"
        );
    }
    let company = read(&format!("{clean}Total,7.5,1\n"));
    assert_eq!(company.read().codes.values.dim().0, 31);
    let mut array = ndarray::Array2::from_shape_fn((31, 2), |(row, _)| row as f64 + 0.5);
    array.row_mut(30).fill(450.0);
    read_files(crate::common::npy(&array), &clean, "").refused(&["row of totals"]);
}

#[test]
fn factors_alone_keep_every_row() {
    for (text, expected) in [
        ("a\nb\na\nb\na\nb\n", &["factors=a b a b a b"][..]),
        ("kind\na\nb\na\nb\na\nb\n", &["kind=a b a b a b"]),
        ("kind\na\n\na\nb\n\"\"\nb\n", &["kind=a _ a b _ b"]),
        (
            "kind\nclass 1\nclass 2\nclass 1\nclass 2\nclass 1\nclass 2\n",
            &["kind=class 1 class 2 class 1 class 2 class 1 class 2"],
        ),
        (
            "x\n0,5\n1,5\n0,5\n1,5\n0,5\n1,5\n",
            &["x=0.5 1.5 0.5 1.5 0.5 1.5"],
        ),
        (
            "text\na red box\na big cat\na red box\na big cat\na red box\na big cat\n",
            &["text=a red box a big cat a red box a big cat a red box a big cat"],
        ),
        (
            "a,b\nx 1 2,u\nx 1 3,u\nx 1 2,v\nx 1 3,v\nx 1 2,u\nx 1 3,u\n",
            &["a=x 1 2 x 1 3 x 1 2 x 1 3 x 1 2 x 1 3", "b=u u v v u u"],
        ),
        ("k\na b\na\u{a0}b\nc\nc\nc\nc\n", &["k=a b a b c c c c"]),
        (
            "0,1\nx,0.5\ny,0.5\nx,1.5\ny,1.5\nx,0.5\ny,0.5\n",
            &["factor_0=x y x y x y", "factor_1=0.5 0.5 1.5 1.5 0.5 0.5"],
        ),
        ("My labels\nn\n1\n2\n1\n2\n1\n2\n", &["n=1 2 1 2 1 2"]),
        (
            "x,\ny,u\nx,v\ny,v\nx,u\ny,u\n",
            &["factor_0=x y x y x y", "factor_1=_ u v v u u"],
        ),
        (
            "-0,5\n1,5\n-0,5\n1,5\n-0,5\n1,5\n",
            &["factors=-0.5 1.5 -0.5 1.5 -0.5 1.5"],
        ),
        ("n\n3+\n1\n1\n3+\n1\n1\n", &["n=3+ 1 1 3+ 1 1"]),
        (
            "PAR1,b\nNone,NA\nx,1\nx,-\nNone,2\nx,2\nNA,1\n",
            &["PAR1=None x x None x _", "b=_ 1 _ 2 2 1"],
        ),
        (
            "a,b\n1,x\n,\n2,y\n2,y\n1,x\n,\n",
            &["a=1 _ 2 2 1 _", "b=x _ y y x _"],
        ),
        (
            "c,n\n#f00,1\n#0f0,1\n#f00,2\n#0f0,2\n#f00,1\n#0f0,1\n",
            &["c=#f00 #0f0 #f00 #0f0 #f00 #0f0", "n=1 1 2 2 1 1"],
        ),
        (
            "a,b\nx;y,u\nx;z,u\nx;y,v\nx;z,v\nx;y,u\nx;z,u\n",
            &["a=x;y x;z x;y x;z x;y x;z", "b=u u v v u u"],
        ),
        (
            "1,,\n2,1,5\n1,2,5\n2,1,6\n1,2,6\n2,1,5\n",
            &[
                "factor_0=1 2 1 2 1 2",
                "factor_1=_ 1 2 1 2 1",
                "factor_2=_ 5 5 6 6 5",
            ],
        ),
        (
            "Rows,6\n\nkind,n\na,1\nb,1\na,2\nb,2\na,1\nb,1\n",
            &["kind=a b a b a b", "n=1 1 2 2 1 1"],
        ),
        (
            "\"s\"\n\"1\" \"5\\\" x\"\n\"2\" \"y\"\n\"3\" \"y\"\n\"4\" \"y\"\n\"5\" \"5\\\" x\"\n\"6\" \"y\"\n",
            &["s=5\" x y y y 5\" x y"],
        ),
        (
            "a, b\n1, \"x, y\"\n1, \"p\nq\"\n2, \"x, y\"\n2, 5\"\n1, 5\"\n2, 5\"\n",
            &["a=1 1 2 2 1 2", "b=x, y p\nq x, y 5\" 5\" 5\""],
        ),
    ] {
        let outcome = read_files(CODES, text, "");
        assert_eq!(
            outcome
                .result
                .as_ref()
                .map(factors)
                .map_err(ToString::to_string),
            Ok(Vec::from_iter(expected.iter().map(|&text| text.to_owned()))),
            "{text}"
        );
    }
}

#[test]
fn a_title_as_wide_as_the_table_is_not_the_header() {
    for (header, body) in [
        ("shape size", "1 2\n2 1\n1 1\n2 2\n1 2\n2 1\n"),
        ("shape size", "a 2\nb 1\na 1\nb 2\na 2\nb 1\n"),
        ("shape size", "a big\nb tiny\na tiny\nb big\na big\nb big\n"),
    ] {
        let expected = read_files(CODES, format!("{header}\n{body}"), "");
        assert!(factors(expected.read())[1].starts_with("size="));
        for above in ["My labels\n", "Run 7\n\n", "My labels\nSecond try\n"] {
            let outcome = read_files(CODES, format!("{above}{header}\n{body}"), "");
            assert_eq!(outcome.noted("above the data"), expected.read(), "{above}");
        }
        let commas = format!("{header}\n{body}").replace(' ', ",");
        let outcome = read_files(CODES, format!("Labels, run 7\n{commas}"), "");
        assert_eq!(outcome.read(), expected.read(), "{commas}");
    }
    let codes = "My codes\nid z\nc1 0.5\nc2 1.5\nc3 2.5\nc4 3.5\n";
    let outcome = read_files(codes, "k\na\nb\na\nb\n", "");
    assert_eq!(numbers(outcome.read()), [0.5, 1.5, 2.5, 3.5]);
}

#[test]
fn units_and_rare_classes_below_the_header_are_not_names() {
    let body = "1 2\n2 1\n1 1\n2 2\n1 2\n2 1\n";
    for units in ["mm kg", "(mm) (stone)"] {
        let outcome = read_files(CODES, format!("length mass\n{units}\n{body}"), "");
        assert_eq!(factors(outcome.read())[0], "length=1 2 1 2 1 2");
    }
    let rare = "shape size\nstar huge\nb tiny\na tiny\nb big\nb big\nb big\n";
    assert_eq!(
        factors(read_files(CODES, rare, "").read())[0],
        "shape=star b a b b b"
    );
}

#[test]
fn one_comma_in_each_line_may_mark_decimals() {
    for text in [
        "1,25\n0,5\n2,75\n1,25\n0,5\n2,75\n",
        "1,50\n0,25\n2,75\n1,50\n0,25\n2,00\n",
        "0,1\n2\n0,2\n1,1\n1,2\n0,1\n",
    ] {
        read_files(CODES, text, "").refused(&["two whole numbers", "decimal comma"]);
        assert_eq!(
            read_files(CODES, format!("x\n{text}"), "")
                .read()
                .factors
                .len(),
            1
        );
    }
    let labels = read_files(CODES, "1,0\n0,2\n1,1\n0,0\n1,2\n0,1\n", "");
    assert_eq!(labels.noted("read as two columns").factors.len(), 2);
    let angles = read_files(CODES, "1,0\n0,90\n1,180\n0,0\n1,90\n0,180\n", "");
    assert_eq!(factors(angles.read())[1], "factor_1=0 90 180 0 90 180");
}

#[test]
fn a_first_row_that_counts_is_settled_by_the_other_table() {
    let body = "1,1\n0,0\n1,0\n0,1\n1,1\n";
    assert_eq!(
        factors(read_files(CODES, format!("0,1\n{body}"), "").read())[0],
        "factor_0=0 1 0 1 0 1"
    );
    assert_eq!(
        factors(read_files(CODES, format!("0,1\n{body}1,0\n"), "").read())[0],
        "factor_0=1 0 1 0 1 1"
    );
    assert_eq!(
        numbers(read_files(format!("0,1\n{body}"), CODES, "").read())[..4],
        [0.0, 1.0, 1.0, 1.0]
    );
    read_files(format!("0,1\n{body}"), format!("0,1\n{body}"), "").refused(&[
        "two ways",
        "leaves 5 rows",
        "makes 6",
    ]);
}

#[test]
fn flaws_are_refused_with_their_line() {
    let spoilt =
        |from: &str, to: &str| read_both(format!("{HEADER}{}", BODY.replacen(from, to, 1)));
    spoilt("-0.25,3", "-0.25").refused(&["line 4", "3 cells where the table has 4"]);
    spoilt("axt,1", "axt, old,1").refused(&["line 5", "5 cells"]);
    spoilt("axt", "\"axt").refused(&["line 3", "quote is never closed"]);
    spoilt("2.5", "NaN").refused(&["'NaN' in row 1", "line 3", "column 'z1'"]);
    spoilt("2.5", "").refused(&["no value in row 1"]);
    spoilt("-0.25", "-inf").refused(&["'-inf' in row 2", "column 'z0'"]);
    spoilt("-0.25", "~0.25").refused(&["'~0.25' in row 2"]);
    spoilt("-0.25", "\"-0,25\"").refused(&["'0.5' on line 2", "'-0,25' on line 4"]);
    read_files("a\tb\n1,234\t2,500\n7,000\t12\n", "k\nx\ny\n", "")
        .refused(&["'1,234' on line 2", "decimals or thousands"]);
    read_files(
        "0.5,1.5\n1.5,2.5,3.5\n2.5,2.5,3.5\n3.5,2.5,3.5\n",
        CODES,
        "",
    )
    .refused(&["line 1", "2 cells"]);
    read_both(HEADER).refused(&["is empty"]);
    let packed = gzip(format!("{HEADER}{BODY}").as_bytes());
    read_both(&packed[..packed.len() - 12]).refused(&["cut off"]);
}

#[test]
fn a_wrong_file_is_named_for_what_it_is() {
    for (bytes, phrase) in [
        (&b""[..], "an empty file"),
        (b"<!DOCTYPE html>", "a web page"),
        (
            b"version https://git-lfs.github.com/spec/v1\n",
            "git lfs pull",
        ),
        (b"\x80\x04\x95", "a Python pickle"),
        (b"[[0.5, 1.5],\n [2.5, 3.5]]", "JSON"),
        (b"%%MatrixMarket matrix\n2 2 1\n1 1 5\n", "Matrix Market"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx"),
        (b"ARROW1\0\0", "Feather"),
        (b"PAR1\x15\x04\x15\x20\x15\x24", "cut off"),
        (&gzip(b"\x93NUMPY\x01\0"), "unpack it"),
    ] {
        read_files(bytes, CODES, "").refused(&[phrase]);
    }
}
