//! What the name of a column or a file says about its contents.

/// The extensions of the picture files that can be decoded.
pub const PICTURE_EXTENSIONS: &str = "png jpg jpeg webp tif tiff bmp";
const IDS: [&str; 4] = ["id", "ids", "uuid", "guid"];

const PEOPLE: &str = "person patient customer client employee student user subject participant \
                      member applicant author doctor";

/// The words of a name in lower case. `PatientID` and `patient_id` have the same two.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_lower) = (String::new(), false);
    for character in name.chars() {
        if follows_lower && character.is_uppercase() {
            spaced.push(' ');
        }
        follows_lower = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    Vec::from_iter(words.filter(|word| !word.is_empty()).map(String::from))
}

/// Whether `word` is one of the words in `list`, which has spaces between them.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

/// Whether a column has a usual name for postal codes, such as `ZIP` or `home_postcode`.
pub fn is_postal(name: &str) -> bool {
    match Vec::from_iter(words(name).iter().map(String::as_str))[..] {
        [.., "zip" | "post" | "postal", "code"] => true,
        [.., last] => {
            is_among(last, "zipcode postcode postalcode plz") || name.eq_ignore_ascii_case("zip")
        }
        [] => false,
    }
}

/// Whether a column has a usual name for ids, such as `id_student`, `PatientId` or `userid`.
pub(crate) fn is_id(name: &str) -> bool {
    let words = words(name);
    let is_owner = |stem: &str| is_among(stem, PEOPLE) || is_among(stem, "sample cell image row");
    let is_id =
        |word: &String| IDS.contains(&&**word) || word.strip_suffix("id").is_some_and(is_owner);
    words.first().is_some_and(is_id)
        || words.last().is_some_and(is_id)
        || matches!(&words[..], [only] if is_among(only, "index idx row"))
}

/// Whether a column has a usual name for dates.
pub(crate) fn is_date(name: &str) -> bool {
    let words = words(name);
    words.iter().any(|word| is_among(word, "date dob day"))
}

/// Whether a column of text names people, judged by its heading and its distinct `labels`.
///
/// `rows` counts the cells that are filled.
pub fn is_of_people(name: &str, labels: &[String], rows: usize) -> bool {
    /// A column called `name` with no more labels than this is a category, such as a species.
    const FEW: usize = 12;
    let heading = words(name).concat();
    let owner = heading
        .strip_suffix("name")
        .or(heading.strip_suffix("names"));
    let is_personal = |stem: &str| {
        is_among(stem, PEOPLE)
            || is_among(stem, "first last full given family middle sur fore nick")
    };
    let is_full_name = |label: &&String| {
        let is_capitalised = |word: &str| word.starts_with(char::is_uppercase);
        (2..=4).contains(&label.split(' ').count()) && label.split(' ').all(is_capitalised)
    };
    let is_address = |label: &&String| label.contains('@') && label.contains('.');
    let mostly = |count: usize| 10 * count >= 9 * labels.len();
    let is_number = |end: &str| {
        heading
            .strip_suffix(end)
            .is_some_and(|stem| is_among(stem, PEOPLE))
    };
    let is_meant = owner == Some("")
        || is_among(&heading, PEOPLE)
        || ["no", "nr", "number", "code", "key"]
            .into_iter()
            .any(is_number);
    owner.is_some_and(is_personal)
        || (labels.len() > FEW
            && is_among(&heading, "ssn mrn passport iban phone telephone address"))
        || (labels.len() > FEW
            && (is_meant
                || mostly(labels.iter().filter(is_address).count())
                || (rows <= 10 * labels.len()
                    && mostly(labels.iter().filter(is_full_name).count()))))
}

/// Whether a file's name ends in one of the `extensions`, in any letter case.
pub fn has_extension(name: &str, extensions: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| is_among(&end.to_lowercase(), extensions))
}

/// A path's folder with its final `/`, and the name in that folder.
pub fn split_path(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}
