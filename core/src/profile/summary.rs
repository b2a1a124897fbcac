//! Counts and times, added up by label within each region.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::event::Printable;
use super::{Event, Kind, Queue, Subscriber, lock};

/// Beyond this many rows, new labels share one row for each kind, so that labels with a counter cannot fill memory.
const MAX_ROWS: usize = 4096;

/// The subscriber behind `GRANUM_PROFILE=summary`. It displays as a table, and its memory is bounded.
pub struct Summary {
    origin: Instant,
    table: Mutex<Table>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    parent: Option<usize>,
    kind: Kind,
    label: Arc<str>,
    space: Arc<str>,
}

#[derive(Default)]
struct Table {
    /// A parent comes before its children.
    rows: Vec<(Key, Totals)>,
    places: HashMap<Key, usize>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    count: u64,
    size: u128,
    /// The sums of all starts and of all ends, in nanoseconds since the origin, and how many ends are missing.
    starts: u128,
    ends: u128,
    open: u64,
    device: Option<Duration>,
}

impl Table {
    fn place(&mut self, event: &Event) -> usize {
        let parent = event.parent.as_ref().map(|parent| self.place(parent));
        let mut key =
            Key { parent, kind: event.kind, label: Arc::clone(&event.label), space: Arc::clone(&event.space) };
        if self.rows.len() >= MAX_ROWS && !self.places.contains_key(&key) {
            key = Key { parent: None, kind: event.kind, label: "(others)".into(), space: "".into() };
        }
        *self.places.entry(key).or_insert_with_key(|key| {
            self.rows.push((key.clone(), Totals::default()));
            self.rows.len() - 1
        })
    }
}

impl Default for Summary {
    fn default() -> Self {
        Self { origin: Instant::now(), table: Mutex::default() }
    }
}

impl Summary {
    fn update(&self, event: &Event, change: impl FnOnce(&mut Totals)) {
        let mut table = lock(&self.table);
        let place = table.place(event);
        change(&mut table.rows[place].1);
    }

    fn clock(&self, at: Instant) -> u128 {
        (at - self.origin).as_nanos()
    }

    fn count(&self, event: &Event, totals: &mut Totals) {
        totals.count += 1;
        totals.open += 1;
        totals.size += event.size as u128;
        totals.starts += self.clock(event.start);
    }
}

/// A region is counted as it begins, since it may never end. An operation is spared that second look-up, which would
/// be part of its time.
impl Subscriber for Summary {
    fn begin(&self, event: &Event) {
        if event.kind == Kind::Region {
            self.update(event, |totals| self.count(event, totals));
        }
    }

    fn end(&self, event: &Event, at: Instant) {
        self.update(event, |totals| {
            if event.kind != Kind::Region {
                self.count(event, totals);
            }
            totals.open -= 1;
            totals.ends += self.clock(at);
        });
    }

    fn times_devices(&self) -> bool {
        true
    }

    fn device(&self, event: &Event, _: &Queue, time: Range<Instant>) {
        self.update(event, |totals| *totals.device.get_or_insert_default() += time.end - time.start);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = lock(&self.table).rows.clone();
        let now = self.clock(Instant::now());
        let host = |totals: &Totals| {
            Duration::from_nanos_u128((totals.ends + u128::from(totals.open) * now).saturating_sub(totals.starts))
        };
        // The device time of a row includes that of the rows inside it, as its host time does.
        let (mut children, mut roots) = (vec![Vec::new(); rows.len()], Vec::new());
        for place in (0..rows.len()).rev() {
            let (parent, device) = (rows[place].0.parent, rows[place].1.device);
            parent.map_or(&mut roots, |parent| &mut children[parent]).push(place);
            if let (Some(parent), Some(device)) = (parent, device) {
                *rows[parent].1.device.get_or_insert_default() += device;
            }
        }
        let longest_first = |places: &[usize], depth: usize| {
            let mut places = Vec::from_iter(places.iter().map(|&place| (place, depth)));
            places
                .sort_by_key(|&(place, _)| Reverse(host(&rows[place].1).max(rows[place].1.device.unwrap_or_default())));
            places.into_iter()
        };
        let width = rows.iter().map(|(key, _)| key.space.chars().count()).fold("space".len(), usize::max);
        let mut line = |[count, host, device, mean, size]: [&str; 5], kind: &str, space: &str, label: &str| {
            let line =
                format!("{count:>9} {host:>11} {device:>11} {mean:>11} {size:>14}  {kind:10}  {space:width$}  {label}");
            writeln!(f, "{}", line.trim_end())
        };
        line(["count", "host ms", "device ms", "mean us", "size"], "kind", "space", "label")?;
        let mut stack = Vec::from_iter(longest_first(&roots, 0).rev());
        while let Some((place, depth)) = stack.pop() {
            let (Key { kind, label, space, .. }, totals) = &rows[place];
            let figure = |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.3}"));
            let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
            let typical = totals.device.filter(|_| *kind != Kind::Region).unwrap_or(host(totals));
            let columns = [
                totals.count.to_string(),
                figure(Some(milliseconds(host(totals)))),
                figure(totals.device.map(milliseconds)),
                figure((totals.count > 0).then(|| milliseconds(typical) * 1e3 / totals.count as f64)),
                kind.unit().map_or("-".to_owned(), |_| totals.size.to_string()),
            ];
            let label = format!("{}{}", "  ".repeat(depth), Printable(label));
            line(columns.each_ref().map(String::as_str), kind.name(), space, &label)?;
            stack.extend(longest_first(&children[place], depth + 1).rev());
        }
        Ok(())
    }
}
