//! Dates and times as text. An instant is a count of nanoseconds since 1970, in UTC.

use chrono::{
    DateTime, Datelike, Month, Months, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Weekday,
};

/// Nanoseconds in a second.
pub const SECOND: i128 = 1_000_000_000;
/// Nanoseconds in a day.
pub const DAY: i128 = 86_400 * SECOND;

/// The instant that `text` gives. `None` if it is not a date, or is ambiguous.
pub fn parse(text: &str) -> Option<i128> {
    match readings(text)? {
        [Some(one), Some(other)] if one != other => None,
        [one, other] => one.or(other),
    }
}

/// The instant in ISO 8601, without the time if that is midnight.
pub fn format(instant: i128) -> String {
    let seconds = i64::try_from(instant.div_euclid(SECOND)).unwrap_or(i64::MAX);
    match DateTime::from_timestamp(seconds, instant.rem_euclid(SECOND) as u32) {
        Some(moment) if instant % DAY == 0 => moment.date_naive().to_string(),
        Some(moment) => moment.naive_utc().to_string(),
        None => instant.to_string(),
    }
}

/// The instant in days since 1970, which is how a date serves as a number.
pub fn to_days(instant: i128) -> f64 {
    instant.div_euclid(DAY) as f64 + instant.rem_euclid(DAY) as f64 / DAY as f64
}

/// Corrects the century of the `dates` whose `cells` have a two-digit year.
///
/// Years from 69 on are in the 1900s. If the column has any, so are all years above the widest
/// stretch that has no date. If it has none and all its years are 30 or more, the century is
/// ambiguous, and the error is one such cell.
pub(crate) fn settle_century<'a>(
    cells: &[&'a str],
    dates: &mut [Option<i128>],
) -> Result<(), &'a str> {
    let moment = |at: i128| {
        DateTime::from_timestamp(at.div_euclid(SECOND) as i64, at.rem_euclid(SECOND) as u32)
    };
    let is_short = |cell: &str| {
        !cell
            .split(|c: char| !c.is_ascii_digit())
            .any(|run| run.len() >= 4)
    };
    let year = |at: usize| {
        Some((
            moment(dates[at].filter(|_| is_short(cells[at]))?)?.year(),
            at,
        ))
    };
    let mut years = Vec::from_iter((0..cells.len()).filter_map(year));
    years.sort_unstable();
    let ours = &years[years.partition_point(|&(year, _)| year < 2000)..];
    if ours.len() == years.len() {
        return years
            .first()
            .filter(|&&(year, _)| year >= 2030)
            .map_or(Ok(()), |&(_, at)| Err(cells[at]));
    }
    let bounds = Vec::from_iter(
        [1999]
            .into_iter()
            .chain(ours.iter().map(|&(year, _)| year))
            .chain([years[0].0 + 100]),
    );
    let widest = (0..=ours.len()).max_by_key(|&at| bounds[at + 1] - bounds[at]);
    for &(_, at) in &ours[widest.unwrap_or(0)..] {
        let days_back =
            |now: DateTime<_>| Some((now - now.checked_sub_months(Months::new(1200))?).num_days());
        dates[at] =
            dates[at].and_then(|now| Some(now - DAY * i128::from(days_back(moment(now)?)?)));
    }
    Ok(())
}

/// Parses a date both with the day first and with the month first.
///
/// The two are equal unless the date is written like `01/02/2024`.
pub(crate) fn readings(text: &str) -> Option<[Option<i128>; 2]> {
    let is_digit = |c: char| c.is_ascii_digit();
    if text.len() > 64 || !text.contains(is_digit) {
        return None;
    }
    // C's `ctime` puts the year after the time, and ISO 8601's basic form has no separators.
    let words = Vec::from_iter(text.split_whitespace());
    if let [_, month, day, time, year] = words[..]
        && time.contains(':')
        && year.len() == 4
        && year.chars().all(is_digit)
    {
        return readings(&format!("{day} {month} {year} {time}"));
    } else if let Ok(moment) =
        NaiveDateTime::parse_from_str(text.trim_end_matches('Z'), "%Y%m%dT%H%M%S")
    {
        return readings(&moment.to_string());
    }
    let (day, time) = match text.split_once(':') {
        Some((before, _)) => {
            let day = before.trim_end_matches(is_digit);
            (day.trim_end_matches('T'), time_of_day(&text[day.len()..])?)
        }
        None => (text, 0),
    };
    let instant = |date: NaiveDate| (i128::from(date.num_days_from_ce()) - 719_163) * DAY + time;
    let found = calendar_dates(day)?.map(|date| date.map(instant));
    (found != [None, None]).then_some(found)
}

/// Nanoseconds from midnight in UTC. A time without an offset is taken to be in UTC.
fn time_of_day(text: &str) -> Option<i128> {
    let text = text.to_uppercase();
    let (clock, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let zones = ["Z", "UTC", "GMT"].iter();
    let clock = zones.fold(clock.trim(), |clock, zone| {
        clock.trim_end_matches(zone).trim()
    });
    let pattern = match (clock.matches(':').count(), clock.ends_with('M')) {
        (1, false) => "%H:%M",
        (1, true) => "%I:%M %p",
        (_, false) => "%H:%M:%S%.f",
        (_, true) => "%I:%M:%S%.f %p",
    };
    let time = NaiveTime::parse_from_str(clock, pattern).ok()?;
    let offset = offset.replace(':', "");
    let minutes = match (offset.len(), offset.parse::<i128>()) {
        (0, _) => 0,
        (2 | 3, Ok(hours)) => 60 * hours,
        (5, Ok(both)) => 60 * (both / 100) + both % 100,
        _ => return None,
    };
    let seconds = i128::from(time.num_seconds_from_midnight()) - 60 * minutes;
    Some(seconds * SECOND + i128::from(time.nanosecond()))
}

/// A run of digits with its length, or the number of a month that was named.
#[derive(Clone, Copy)]
enum Part {
    Digits(u32, usize),
    Month(u32),
}

fn calendar_dates(text: &str) -> Option<[Option<NaiveDate>; 2]> {
    use Part::{Digits, Month};
    let date = |year: u32, month, day| {
        let century = [2000, 1900][usize::from(year >= 69)] * u32::from(year < 100);
        let year = Some(year + century).filter(|year| (1000..3000).contains(year))?;
        NaiveDate::from_ymd_opt(year as i32, month, day)
    };
    let is_spaced = text.trim().contains(' ') && !text.contains(['.', '/', '-']);
    Some(match parts(text)?[..] {
        [Digits(year, 4), Month(month), Digits(day, 1 | 2)]
        | [Digits(day, 1 | 2), Month(month), Digits(year, 2 | 4)]
        | [Month(month), Digits(day, 1 | 2), Digits(year, 2 | 4)] => [date(year, month, day); 2],
        [Month(month), Digits(year, 4)] => [date(year, month, 1); 2],
        _ if is_spaced && text.is_ascii() => return None,
        [Digits(year, 4), Digits(month, 1 | 2), Digits(day, 1 | 2)] => [date(year, month, day); 2],
        [Digits(year, 4), Digits(month, 2)] | [Digits(month, 2), Digits(year, 4)]
            if !text.contains('.') =>
        {
            [date(year, month, 1); 2]
        }
        // With short parts, `1.2.10` is more likely a version than a date.
        [
            Digits(a, first @ (1 | 2)),
            Digits(b, second @ (1 | 2)),
            Digits(year, digits @ (2 | 4)),
        ] if digits == 4 || text.contains('/') || first + second == 4 => {
            let day_first = date(year, b, a);
            let month_first = date(year, a, b).filter(|_| !text.contains('.'));
            [day_first, month_first]
        }
        _ => return None,
    })
}

fn parts(text: &str) -> Option<Vec<Part>> {
    let (mut parts, mut rest) = (Vec::with_capacity(3), text);
    loop {
        rest = rest.trim_start_matches([' ', '-', '/', '.', ',', '年', '月', '日']);
        let Some(first) = rest.chars().next() else {
            return Some(parts);
        };
        let is_unlike =
            |c: char| !c.is_ascii_alphanumeric() || c.is_numeric() != first.is_numeric();
        let (run, after) = rest.split_at(rest.find(is_unlike).unwrap_or(rest.len()));
        rest = after;
        match run {
            _ if first.is_ascii_digit() => parts.push(Part::Digits(run.parse().ok()?, run.len())),
            "st" | "nd" | "rd" | "th" | "of" | "at" => {}
            "Sept" => parts.push(Part::Month(9)),
            _ if run.parse::<Weekday>().is_ok() => {}
            _ => parts.push(Part::Month(run.parse::<Month>().ok()?.number_from_month())),
        }
    }
}
