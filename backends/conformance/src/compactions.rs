//! Compactions, against `filter`.

use std::fmt::Debug;

use granum::ops::DevicePartialEq;
use granum::prelude::*;
use granum::{Cause, ErrorKind, Result, View};

use crate::scans::{FAULTS, FAULTY, lengths};
use crate::support::{assert_elements, assert_refused, fault_of, scramble};

cases!(
    kept_values_agree_with_a_filter_around_each_boundary,
    values_of_any_size_are_kept,
    a_short_strided_output_gets_what_fits,
    a_compaction_works_again_after_each_fault,
);

/// Keeps `eighths` in 8 of `n` values, and checks that the rest of the output stays. Then drops one value in place.
fn check<T: Element + DevicePartialEq + PartialEq + Debug, S: Space>(
    space: &S,
    n: usize,
    eighths: u64,
    value: fn(usize) -> T,
) -> Result<()> {
    let values = Vec::from_iter((0..n).map(value));
    let (input, mut out) = (View::from_slice(space, "input", &values)?, View::from_slice(space, "out", &values)?);
    let kernel = kernel!(|i| if scramble(i) >> 61 < eighths { Some(input[i]) } else { None });
    let count = space.parallel_compact("keep", 0..n, &mut out, kernel)?;
    let kept = Vec::from_iter((0..n).filter(|&i| scramble(i) >> 61 < eighths));
    assert_eq!(count, kept.len(), "{n} {eighths}");
    assert_elements(&out.to_vec()?, kept.into_iter().chain(count..n).map(value), (n, eighths));
    let (mut own, first) = (input.try_clone()?, n / 5);
    let dropped = value(first + 1);
    let count =
        space.parallel_compact_in_place("in place", first..n, &mut own, kernel!(|value: T| value != dropped))?;
    let kept = values[first..].iter().filter(|&&value| value != dropped);
    assert_eq!(count, kept.clone().count(), "{n}");
    assert_elements(&own.to_vec()?, kept.chain(&values[count..]).copied(), (n, "in place"));
    Ok(())
}

fn kept_values_agree_with_a_filter_around_each_boundary<S: Space>(space: &S) -> Result<()> {
    lengths().try_for_each(|n| [0, 3, 8].into_iter().try_for_each(|eighths| check(space, n, eighths, |i| i as u32)))
}

fn values_of_any_size_are_kept<S: Space>(space: &S) -> Result<()> {
    check(space, 20_000, 4, |i| i.is_multiple_of(3))?;
    check(space, 20_000, 4, |i| i as f64)?;
    check(space, 9000, 4, |i| (i as u8, [i; 2]))?;
    check(space, 1000, 4, |i| [i; 40])
}

fn a_short_strided_output_gets_what_fits<S: Space>(space: &S) -> Result<()> {
    let mut whole = View::<usize, 1, S>::zeros(space, "whole", [12_000])?;
    let odd = kernel!(|i| if i % 2 == 1 { Some(i) } else { None });
    let launched = space.parallel_compact("odd", 10..30_010, &mut *whole.subview_mut(step(..10_000, 2))?, odd);
    assert_refused(launched, ErrorKind::Invalid, &["\"odd\" keeps 15000 values", "\"whole\" has only 5000"]);
    assert_elements(&whole.to_vec()?, (0..12_000).map(|k| if k % 2 == 0 && k < 10_000 { k + 11 } else { 0 }), "odd");
    Ok(())
}

fn a_compaction_works_again_after_each_fault<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<usize, 1, S>::zeros(space, "out", [FAULTY / 2])?;
    for (first, end) in FAULTS {
        let even = kernel!(|i| {
            assert!(i < first || i >= end, "unlucky");
            if i % 2 == 0 { Some(i) } else { None }
        });
        match space.parallel_compact("faulty", 0..FAULTY, &mut out, even) {
            Ok(count) => assert_eq!((count, end), (FAULTY / 2, 0)),
            failed => assert_eq!(fault_of(space, failed).cause, Cause::Panic("unlucky".into())),
        }
    }
    assert_elements(&out.to_vec()?, (0..FAULTY).step_by(2), "after the faults");
    Ok(())
}
