//! Scans, against running folds and against their documented order.

use granum::prelude::*;
use granum::{Cause, ErrorKind, Result, View};

use crate::support::{assert_elements, assert_refused, fault_of, scramble, uneven};

cases!(
    sums_agree_with_a_running_sum_around_each_boundary,
    floats_follow_the_documented_order,
    earlier_values_stay_on_the_left,
    small_integers_wrap,
    a_scan_in_place_returns_its_total,
    only_the_range_of_a_strided_output_is_written,
    each_item_is_evaluated_once,
    tuples_and_locations_can_be_scanned,
    a_short_output_is_refused,
    a_scan_works_again_after_each_fault,
    a_fault_in_the_reducer_is_reported,
    threads_scan_through_one_space,
);

/// Lengths around the sizes of a run, a group, a warp's share and a tile, and one of many tiles.
pub(crate) fn lengths() -> impl Iterator<Item = usize> {
    [1, 16, 32, 256, 512, 1024, 4096, 8192, 16384].into_iter().flat_map(|len| len - 1..=len + 1).chain([150_001])
}

const KINDS: [Scan; 2] = [Scan::Inclusive, Scan::Exclusive];

/// The results and the total of a plain loop.
fn running<T: Copy>(kind: Scan, items: impl Iterator<Item = T>, mut total: T, add: impl Fn(T, T) -> T) -> (Vec<T>, T) {
    let mut step = |item| {
        let before = total;
        total = add(total, item);
        if kind == Scan::Inclusive { total } else { before }
    };
    (items.map(&mut step).collect(), total)
}

/// The same for a sum in the order that `backend::Prefixes` documents, where `part` items are one part.
fn in_documented_order(kind: Scan, items: &[f64], part: usize) -> (Vec<f64>, f64) {
    if part == 1 {
        return running(kind, items.iter().copied(), 0.0, |a, b| a + b);
    }
    let (mut results, mut total) = (Vec::new(), 0.0);
    for items in items.chunks(part) {
        let (inner, own) = in_documented_order(kind, items, part / 16);
        results.extend(inner.iter().map(|inner| total + inner));
        total += own;
    }
    (results, total)
}

fn sums_agree_with_a_running_sum_around_each_boundary<S: Space>(space: &S) -> Result<()> {
    for (n, kind) in lengths().flat_map(|n| KINDS.map(|kind| (n, kind))) {
        let mut out = View::<u32, 1, S>::zeros(space, "out", [n])?;
        let total = space.parallel_scan("sums", 0..n, Sum, kind, &mut out, kernel!(|i| scramble(i) as u32))?;
        let (expected, sum) = running(kind, (0..n).map(|i| scramble(i) as u32), 0, u32::wrapping_add);
        assert_elements(&out.to_vec()?, expected, (n, kind));
        assert_eq!(total, sum, "{n} {kind:?}");
    }
    Ok(())
}

fn floats_follow_the_documented_order<S: Space>(space: &S) -> Result<()> {
    // On a GPU, the last length has more tiles than run at once.
    let longest = if space.name().starts_with("cuda") { 5_000_000 } else { 20_000 };
    for (n, kind) in lengths().chain([longest]).flat_map(|n| KINDS.map(|kind| (n, kind))) {
        let items = Vec::from_iter((0..n).map(uneven));
        let mut view = View::from_slice(space, "items", &items)?;
        let total = space.parallel_scan_in_place("floats", Sum, kind, &mut view)?;
        let (expected, sum) = in_documented_order(kind, &items, 4096);
        assert_elements(&view.to_vec()?, expected, (n, kind));
        assert_eq!(total, sum, "{n} {kind:?}");
    }
    Ok(())
}

/// The composition of maps `x -> a * x + b`, which does not commute.
#[derive(Clone, Copy, Element)]
struct Compose;

#[device]
impl Reducer for Compose {
    type Value = [u64; 2];

    fn identity(&self) -> [u64; 2] {
        [1, 0]
    }

    fn combine(&self, [a, b]: [u64; 2], [c, d]: [u64; 2]) -> [u64; 2] {
        [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
    }
}

fn earlier_values_stay_on_the_left<S: Space>(space: &S) -> Result<()> {
    for n in [5, 4097, 70_000] {
        let mut out = View::<[u64; 2], 1, S>::zeros(space, "out", [n])?;
        let maps = kernel!(|i| [scramble(i) | 1, i as u64]);
        let total = space.parallel_scan("compose", 0..n, Compose, Scan::Exclusive, &mut out, maps)?;
        let maps = (0..n).map(|i| [scramble(i) | 1, i as u64]);
        let (expected, last) = running(Scan::Exclusive, maps, [1, 0], |a, b| Reducer::combine(&Compose, a, b));
        assert_elements(&out.to_vec()?, expected, n);
        assert_eq!(total, last);
    }
    Ok(())
}

fn small_integers_wrap<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<u8, 1, S>::zeros(space, "out", [100_000])?;
    assert_eq!(space.parallel_scan("ones", 0..100_000, Sum, Scan::Inclusive, &mut out, kernel!(|_| 1u8))?, 160);
    assert_elements(&out.to_vec()?, (1..=100_000).map(|count| count as u8), "ones");
    Ok(())
}

fn a_scan_in_place_returns_its_total<S: Space>(space: &S) -> Result<()> {
    let mut view = View::from_slice(space, "view", &[3, 1, 4])?;
    assert_eq!(space.parallel_scan_in_place("offsets", Sum, Scan::Exclusive, &mut view)?, 8);
    assert_eq!(view.to_vec()?, [0, 3, 4]);
    Ok(())
}

fn only_the_range_of_a_strided_output_is_written<S: Space>(space: &S) -> Result<()> {
    let n = 9000;
    let mut whole = View::<i64, 1, S>::zeros(space, "whole", [2 * n])?;
    let mut stepped = whole.subview_mut(step(.., 2))?;
    let mut out = stepped.reversed_mut(0)?;
    let total = space.parallel_scan("largest", 7..n - 5, Max, Scan::Inclusive, &mut out, kernel!(|i| i as i64 / 3))?;
    assert_eq!(total, (n as i64 - 6) / 3);
    let written = |k: usize| Some(n - 1 - k / 2).filter(|i| k.is_multiple_of(2) && (7..n - 5).contains(i));
    assert_elements(&whole.to_vec()?, (0..2 * n).map(|k| written(k).map_or(0, |i| i as i64 / 3)), "strided");
    Ok(())
}

fn each_item_is_evaluated_once<S: Space>(space: &S) -> Result<()> {
    let n = 20_000;
    let (mut visits, mut out) =
        (View::<u32, 1, S>::zeros(space, "visits", [n])?, View::<u32, 1, S>::zeros(space, "out", [n])?);
    let kernel = kernel!(|i| {
        visits[i] += 1;
        visits[i]
    });
    assert_eq!(space.parallel_scan("visit", 0..n, Sum, Scan::Inclusive, &mut out, kernel)?, n as u32);
    assert_elements(&visits.to_vec()?, vec![1; n], "visits");
    Ok(())
}

fn tuples_and_locations_can_be_scanned<S: Space>(space: &S) -> Result<()> {
    let n = 10_000;
    let mut out = View::<(f64, (u64, usize)), 1, S>::zeros(space, "out", [n])?;
    let items = kernel!(|i| (uneven(i), scramble(i)));
    let total = space.parallel_scan("survey", 0..n, (Sum, MinLoc), Scan::Inclusive, &mut out, items)?;
    let (sums, sum) = in_documented_order(Scan::Inclusive, &Vec::from_iter((0..n).map(uneven)), 4096);
    let (minima, least) = running(Scan::Inclusive, (0..n).map(|i| (scramble(i), i)), (u64::MAX, 0), Ord::min);
    assert_elements(&out.to_vec()?, sums.into_iter().zip(minima), "survey");
    assert_eq!(total, (sum, Some(least)));
    Ok(())
}

fn a_short_output_is_refused<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<u8, 1, S>::zeros(space, "out", [4])?;
    let launched = space.parallel_scan("long", 0..5, Sum, Scan::Inclusive, &mut out, kernel!(|_| 1u8));
    assert_refused(launched, ErrorKind::Invalid, &["\"long\"", "ends at 5", "\"out\" has 4 elements"]);
    assert_eq!(space.parallel_scan("empty", 9..9, Min, Scan::Inclusive, &mut out, kernel!(|_| 1u8))?, u8::MAX);
    Ok(())
}

/// The iterations that fail among [`FAULTY`]: first, last, part of a warp, whole tiles, and none.
pub(crate) const FAULTS: [(usize, usize); 6] =
    [(0, 1), (99_999, 100_000), (8197, 8213), (16_384, 40_000), (0, 100_000), (0, 0)];
pub(crate) const FAULTY: usize = 100_000;

fn a_scan_works_again_after_each_fault<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<usize, 1, S>::zeros(space, "out", [FAULTY])?;
    for (first, end) in FAULTS {
        let kernel = kernel!(|i| {
            assert!(i < first || i >= end, "unlucky");
            1usize
        });
        match space.parallel_scan("faulty", 0..FAULTY, Sum, Scan::Exclusive, &mut out, kernel) {
            Ok(total) => assert_eq!((total, end), (FAULTY, 0)),
            failed => assert_eq!(fault_of(space, failed).cause, Cause::Panic("unlucky".into())),
        }
    }
    assert_elements(&out.to_vec()?, 0..FAULTY, "after the faults");
    Ok(())
}

/// A sum that must not reach a certain value.
#[derive(Clone, Copy, Element)]
struct Avoiding(u32);

#[device]
impl Reducer for Avoiding {
    type Value = u32;

    fn identity(&self) -> u32 {
        0
    }

    fn combine(&self, left: u32, right: u32) -> u32 {
        assert!(left.wrapping_add(right) != self.0, "reached");
        left.wrapping_add(right)
    }
}

fn a_fault_in_the_reducer_is_reported<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<u32, 1, S>::zeros(space, "out", [FAULTY])?;
    let mut count = |avoided| {
        space.parallel_scan("count", 0..FAULTY, Avoiding(avoided), Scan::Inclusive, &mut out, kernel!(|_| 1u32))
    };
    // These are first met in a run, a group, a tile, between tiles, and in one result.
    for avoided in [3, 48, 768, 3 * 4096, 5001] {
        assert_eq!(fault_of(space, count(avoided)).cause, Cause::Panic("reached".into()));
    }
    assert_eq!(count(u32::MAX)?, FAULTY as u32);
    Ok(())
}

fn threads_scan_through_one_space<S: Space>(space: &S) -> Result<()> {
    let scan = |each: usize| -> Result<()> {
        let mut out = View::<usize, 1, S>::zeros(space, "out", [40_000])?;
        for _ in 0..3 {
            let total = space.parallel_scan("steps", 0..40_000, Sum, Scan::Inclusive, &mut out, kernel!(|_| each))?;
            assert_eq!(total, 40_000 * each);
        }
        assert_elements(&out.to_vec()?, (1..=40_000).map(|count| count * each), each);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((1..=8).map(|each| scope.spawn(move || scan(each))));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
