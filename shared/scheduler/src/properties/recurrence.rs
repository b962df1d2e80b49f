//! Schedules against chrono, which shares neither code nor zone data with jiff and croner.

use super::cases::for_all;
use crate::plan::Recurrence;
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, Timelike, Utc};
use chrono_tz::{Africa, America, Antarctica, Asia, Atlantic, Australia, Europe, Pacific, Tz};
use jsc_base::Time;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::{iter::successors, ops::RangeInclusive};

const MINUTE: TimeDelta = TimeDelta::minutes(1);
const DAY: TimeDelta = TimeDelta::days(1);

/// Past years, on which any two editions of the zone database agree.
const ZONES: [(Tz, RangeInclusive<i32>); 14] = [
    (Europe::Berlin, 2020..=2024),
    (Europe::Dublin, 2020..=2024),
    (America::New_York, 2020..=2024),
    (America::St_Johns, 2010..=2011),    // at one past midnight
    (America::Santiago, 2020..=2024),    // at midnight
    (America::Havana, 2020..=2024),      // midnight comes twice
    (America::Nuuk, 2024..=2024),        // a day loses its last hour
    (Atlantic::Azores, 2020..=2024),     // to and from UTC
    (Africa::Casablanca, 2020..=2024),   // back for a month
    (Australia::Lord_Howe, 2020..=2024), // by half an hour
    (Pacific::Chatham, 2020..=2024),     // at 02:45
    (Antarctica::Troll, 2020..=2024),    // by two hours
    (Pacific::Apia, 2011..=2011),        // by a whole day
    (Asia::Pyongyang, 2015..=2018),      // by half an hour, for good
];

type Moment = DateTime<Utc>;

fn steps(from: Moment, step: TimeDelta) -> impl Iterator<Item = Moment> {
    successors(Some(from), move |moment| Some(*moment + step))
}

fn wall(moment: Moment, zone: Tz) -> NaiveDateTime {
    moment.with_timezone(&zone).naive_local()
}

fn ours(moment: Moment) -> Time {
    Time::from_epoch(moment.timestamp()).unwrap()
}

/// The first minute after each change of a zone's clocks.
fn changes(zone: Tz, years: RangeInclusive<i32>) -> Vec<Moment> {
    let offset = |moment: Moment| moment.with_timezone(&zone).offset().fix();
    let first = NaiveDate::from_ymd_opt(*years.start(), 1, 1).unwrap();
    steps(NaiveDateTime::from(first).and_utc(), DAY)
        .take_while(|day| years.contains(&day.year()))
        .filter(|day| offset(*day) != offset(*day + DAY))
        .filter_map(|day| steps(day, MINUTE).find(|minute| offset(*minute) != offset(day)))
        .collect()
}

/// A zone, and a moment shortly before or after a change of its clocks.
fn near_a_change() -> impl Strategy<Value = (Tz, Moment)> {
    let zones = ZONES.map(|(zone, years)| (zone, changes(zone, years)));
    let seconds = prop_oneof![-90_000..0_i64, -7200..7200_i64, (-8..8_i64).prop_map(|n| n * 900)];
    (select(zones.to_vec()), any::<Index>(), seconds).prop_map(
        |((zone, changes), which, seconds)| {
            (zone, *which.get(&changes) + TimeDelta::seconds(seconds))
        },
    )
}

/// A cron field, and the values that it stands for.
#[derive(Clone, Debug)]
struct Field {
    text: String,
    values: Vec<u32>,
}

impl Field {
    fn of(text: String, values: RangeInclusive<u32>, step: usize) -> Field {
        Field { text, values: values.step_by(step).collect() }
    }

    fn has_star(&self) -> bool {
        self.text.starts_with('*')
    }
}

/// A field over `all`, with a star in one case of `1 + lists`. `names` spell the first values.
fn field(all: RangeInclusive<u32>, names: &'static str, lists: u32) -> BoxedStrategy<Field> {
    let (first, last) = all.clone().into_inner();
    let value = prop_oneof![all.clone(), first..first + 4, Just(last)].boxed();
    let part = (value.clone(), value, 0..4, 1..13_usize, any::<bool>()).prop_map(
        move |(a, b, form, step, named)| {
            let spell = |value: u32| {
                let name = names.split_terminator(' ').nth((value - first) as usize);
                name.filter(|_| named).map_or(value.to_string(), String::from)
            };
            let (low, high) = (a.min(b), a.max(b));
            match form {
                0 | 1 => Field::of(spell(a), a..=a, 1),
                2 => Field::of(format!("{}-{}", spell(low), spell(high)), low..=high, 1),
                _ => Field::of(format!("{}-{}/{step}", spell(low), spell(high)), low..=high, step),
            }
        },
    );
    let list = prop::collection::vec(part, 1..4).prop_map(|parts| Field {
        text: Vec::from_iter(parts.iter().map(|part| &*part.text)).join(","),
        values: parts.into_iter().flat_map(|part| part.values).collect(),
    });
    let star = prop_oneof![Just(1), 2..=last as usize].prop_map(move |step| {
        Field::of(if step == 1 { "*".into() } else { format!("*/{step}") }, all.clone(), step)
    });
    prop_oneof![1 => star, lists => list].boxed()
}

/// The day, month and weekday of a cron expression.
#[derive(Clone, Debug)]
struct Dates([Field; 3]);

impl Dates {
    fn any() -> impl Strategy<Value = Dates> {
        let months = field(1..=12, "jan feb MAR Apr may jun jul aug sep oct nov dec", 1);
        [field(1..=31, "", 1), months, field(0..=7, "sun mon TUE Wed thu fri sat", 1)]
            .prop_map(Dates)
    }

    fn weekly() -> impl Strategy<Value = Dates> {
        let star = |all| Field::of("*".into(), all, 1);
        prop_oneof![Just(star(0..=7)), field(0..=7, "", 3)]
            .prop_map(move |weekdays| Dates([star(1..=31), star(1..=12), weekdays]))
    }

    fn text(&self) -> String {
        self.0.each_ref().map(|field| &*field.text).join(" ")
    }

    /// As in crontab(5), either of day and weekday will do unless one of them has a star.
    fn include(&self, date: NaiveDate) -> bool {
        let [days, months, weekdays] = &self.0;
        let day = days.values.contains(&date.day());
        let weekday =
            weekdays.values.iter().any(|value| value % 7 == date.weekday().num_days_from_sunday());
        months.values.contains(&date.month())
            && if days.has_star() || weekdays.has_star() { day && weekday } else { day || weekday }
    }
}

/// The minutes from `from` on, each with whether it fires for a clock that is read every minute.
/// A time with a star fires whenever the clock shows it; a fixed time, when the clock first shows or
/// passes it.
fn firings(
    [minutes, hours]: &[Field; 2],
    dates: &Dates,
    zone: Tz,
    from: Moment,
) -> impl Iterator<Item = (Moment, bool)> {
    let matches = |time: NaiveDateTime| {
        minutes.values.contains(&time.minute())
            && hours.values.contains(&time.hour())
            && dates.include(time.date())
    };
    let mut latest = wall(from, zone);
    steps(from, MINUTE).map(move |moment| {
        let (shown, mut passed) = (wall(moment, zone), false);
        while latest < shown {
            latest += MINUTE;
            passed |= matches(latest);
        }
        (moment, if minutes.has_star() || hours.has_star() { matches(shown) } else { passed })
    })
}

fn cron(text: String, zone: Tz) -> Recurrence {
    Recurrence::Cron { text, zone: Some(zone.name().into()) }
}

#[test]
fn cron_times_agree_with_a_clock_that_is_read_every_minute() {
    let inputs = ([field(0..=59, "", 4), field(0..=23, "", 4)], Dates::weekly(), near_a_change());
    for_all(500, inputs, |(times, dates, (zone, after))| {
        let recurrence =
            cron(format!("{} {} {}", times[0].text, times[1].text, dates.text()), zone);
        // From before any stretch that is being repeated.
        let from = after.with_second(0).unwrap() - TimeDelta::hours(3);
        let end = after + TimeDelta::hours(30);
        let want: Vec<_> = firings(&times, &dates, zone, from)
            .take_while(|(moment, _)| *moment <= end)
            .filter(|(moment, fires)| *fires && *moment > after)
            .map(|(moment, _)| ours(moment))
            .take(30)
            .collect();
        let end = *want.get(29).unwrap_or(&ours(end));
        let first = recurrence.next(Some(ours(after)), ours(from)).unwrap().unwrap();
        assert_eq!(recurrence.ahead(first, end, |time| time), want, "{recurrence:?} after {after}");
    });
}

#[test]
fn cron_dates_agree_with_a_walk_through_the_calendar() {
    let zones = select(vec![Tz::UTC, Tz::Etc__GMTMinus14, Tz::Etc__GMTPlus12, Asia::Kathmandu]);
    let moments = 1_600_000_000..4_200_000_000_i64;
    for_all(500, (Dates::any(), zones, moments), |(dates, zone, switched_on)| {
        let switched_on = Moment::from_timestamp(switched_on, 0).unwrap();
        // The rarest date, 29 February on a given weekday, comes within 40 years.
        let days = wall(switched_on, zone).date().iter_days().skip(1).take(41 * 366);
        let want = days.into_iter().find(|date| dates.include(*date));
        let want = want.map(|date| NaiveDateTime::from(date).and_local_timezone(zone).unwrap());
        let recurrence = cron(format!("0 0 {}", dates.text()), zone);
        let next = recurrence.next(None, ours(switched_on)).ok().flatten();
        assert_eq!(
            next,
            want.map(|want| ours(want.to_utc())),
            "{recurrence:?} after {switched_on}"
        );
    });
}

#[test]
fn an_interval_is_elapsed_time() {
    let units = [("m", MINUTE), ("h", MINUTE * 60), ("d", DAY), ("w", DAY * 7), ("mo", DAY * 30)];
    let inputs = (prop_oneof![1..4, 1..=9999], select(units.to_vec()), near_a_change());
    for_all(200, inputs, |(count, (unit, length), (zone, start))| {
        let recurrence = Recurrence::Every(format!("{count}{unit}").parse().unwrap());
        let later = |times| ours((start.with_timezone(&zone) + length * count * times).to_utc());
        let first = recurrence.next(Some(ours(start)), ours(start - DAY)).unwrap().unwrap();
        assert_eq!(recurrence.ahead(first, later(3), |time| time), [1, 2, 3].map(later));
    });
}
