//! Small inputs to ranges, reductions and views that are easy to get wrong.

use granum::ErrorKind::{Invalid, OutOfMemory};
use granum::prelude::*;
use granum::{Cause, Result, SubView, View};

use crate::launches::visits;
use crate::support::{assert_refused, fault_of, in_documented_order};

cases!(
    an_empty_reduction_gives_the_identity,
    a_backward_range_has_no_iterations,
    long_thin_boxes_are_visited_once,
    impossible_extents_are_refused,
    min_and_max_start_from_infinity,
    min_and_max_ignore_nan,
    negative_zero_is_below_zero,
    locations_skip_nan,
    a_cancelling_sum_has_fixed_bits,
    rows_arrive_in_a_column_major_view,
    copies_need_equal_extents,
    labels_and_names_stay_text,
);

fn an_empty_reduction_gives_the_identity<S: Space>(space: &S) -> Result<()> {
    for (len, expected) in [(3, (6.0, 8.0)), (0, (0.0, 1.0))] {
        assert_eq!(space.parallel_reduce("line", 0..len, (Sum, Product), kernel!(|_| (2.0, 2.0)))?, expected);
    }
    for empty in [[0..0, 0..5], [0..5, 0..0], [0..usize::MAX, 0..0]] {
        assert_eq!(space.parallel_reduce("box", empty, (Sum, Product), kernel!(|_| (2, 2)))?, (0, 1));
    }
    let found = space.parallel_reduce(
        "others",
        0..0,
        (Min, Max, All, Any, BitAnd),
        kernel!(|_| (0u8, 0f32, false, true, 0u8)),
    )?;
    assert_eq!(found, (u8::MAX, f32::NEG_INFINITY, true, false, u8::MAX));
    Ok(())
}

#[expect(clippy::reversed_empty_ranges, reason = "the subject of the test")]
fn a_backward_range_has_no_iterations<S: Space>(space: &S) -> Result<()> {
    let mut x = View::<u8, 1, S>::zeros(space, "x", [2])?;
    space.parallel_for("line", 5..3, kernel!(cell = x.elements(), |_| *cell = 1))?;
    assert_eq!(x.to_vec()?, [0, 0]);
    assert_eq!(space.parallel_reduce("inclusive", 5..=4, Sum, kernel!(|_| 1))?, 0);
    assert_eq!(space.parallel_reduce("box", [5..3, 5..3], Sum, kernel!(|_| 1))?, 0);
    Ok(())
}

fn long_thin_boxes_are_visited_once<S: Space>(space: &S) -> Result<()> {
    visits(space, [0..3, 0..200_000])?;
    visits(space, [0..200_000, 0..3])?;
    visits(space, [0..70_000, 0..2, 0..2, 0..2])
}

fn impossible_extents_are_refused<S: Space>(space: &S) -> Result<()> {
    let zeros = |extents| View::<f64, 2, S>::zeros(space, "vast", extents);
    assert_refused(zeros([1 << 32, 1 << 32]), OutOfMemory, &["vast", "[4294967296, 4294967296]"]);
    assert_refused(zeros([1 << 61, 1]), OutOfMemory, &["vast", "2305843009213693952"]);
    assert_refused(zeros([1 << 27, 1 << 27]), OutOfMemory, &["vast", "144115188075855872"]);
    assert_refused(View::<u8, 1, S>::with_strides(space, "vast", [3], [usize::MAX]), OutOfMemory, &["vast"]);
    let hollow = View::<f64, 3, S>::zeros(space, "hollow", [usize::MAX, usize::MAX, 0])?;
    assert!(hollow.to_vec()?.is_empty());
    assert_eq!(zeros([1, 2])?.to_vec()?, [0.0; 2]);
    Ok(())
}

/// The least and the greatest value, alone and with their index.
type Extremes = (f64, f64, Option<(f64, usize)>, Option<(f64, usize)>);

fn extremes<S: Space>(space: &S, values: &[f64]) -> Result<Extremes> {
    let x = View::<f64, 1, S>::from_slice(space, "x", values)?;
    space.parallel_reduce("extremes", 0..x.len(), (Min, Max, MinLoc, MaxLoc), kernel!(|i| (x[i], x[i], x[i], x[i])))
}

fn min_and_max_start_from_infinity<S: Space>(space: &S) -> Result<()> {
    for x in [f64::INFINITY, f64::NEG_INFINITY] {
        assert_eq!(extremes(space, &[x, x])?, (x, x, Some((x, 0)), Some((x, 0))));
    }
    assert_eq!(extremes(space, &[-7.0, -2.0])?, (-7.0, -2.0, Some((-7.0, 0)), Some((-2.0, 1))));
    assert_eq!(space.parallel_reduce("integers", 0..2, Max, kernel!(|i| [-7, -2][i]))?, -2);
    Ok(())
}

fn min_and_max_ignore_nan<S: Space>(space: &S) -> Result<()> {
    for nan in [f64::NAN, -f64::NAN] {
        for (zero, one) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (700, 32)] {
            let mut values = vec![nan; zero.max(2) + 1];
            (values[zero], values[one]) = (0.0, 1.0);
            assert_eq!(extremes(space, &values)?, (0.0, 1.0, Some((0.0, zero)), Some((1.0, one))));
        }
    }
    Ok(())
}

fn negative_zero_is_below_zero<S: Space>(space: &S) -> Result<()> {
    for (len, odd, zero) in [(2, 0, 0.0), (2, 1, 0.0), (700, 300, 0.0), (700, 699, -0.0)] {
        let mut values: Vec<f64> = vec![zero; len];
        values[odd] = -zero;
        let first = |negative| values.iter().position(|value| value.is_sign_negative() == negative);
        let expected: Extremes = (-0.0, 0.0, first(true).map(|k| (-0.0, k)), first(false).map(|k| (0.0, k)));
        // Unlike `==`, the text tells the zeros apart.
        assert_eq!(format!("{:?}", extremes(space, &values)?), format!("{expected:?}"));
    }
    Ok(())
}

fn locations_skip_nan<S: Space>(space: &S) -> Result<()> {
    assert_eq!(extremes(space, &[4.0, 1.0, 9.0, 1.0])?.2, Some((1.0, 1)));
    assert_eq!(extremes(space, &[f64::NAN, 2.0])?.2, Some((2.0, 1)));
    assert_eq!(extremes(space, &[f64::NAN, f64::INFINITY])?.2, Some((f64::INFINITY, 1)));
    for nothing in [&[][..], &[f64::NAN], &[f64::NAN; 600]] {
        assert_eq!(extremes(space, nothing)?, (f64::INFINITY, f64::NEG_INFINITY, None, None));
    }
    Ok(())
}

fn a_cancelling_sum_has_fixed_bits<S: Space>(space: &S) -> Result<()> {
    let terms = [1e16, 1.0, -1e16, 1.0f64];
    for len in [4, 1000, 400_004] {
        let sum = space.parallel_reduce("cancel", 0..len, Sum, kernel!(|i| terms[i % 4]))?;
        assert_eq!(sum.to_bits(), in_documented_order(len, 0.0, |a, b| a + b, |i| terms[i % 4]).to_bits());
    }
    Ok(())
}

fn rows_arrive_in_a_column_major_view<S: Space>(space: &S) -> Result<()> {
    let mut view = View::<u64, 2, S>::with_layout(space, "columns", [2, 3], Layout::ColumnMajor)?;
    deep_copy(&mut view, &*SubView::from_slice(&[1, 2, 3, 4, 5, 6], [2, 3])?)?;
    assert_eq!(view.permuted([1, 0])?.reshaped([6])?.to_vec()?, [1, 4, 2, 5, 3, 6]);
    assert_eq!(view.subview((.., 1))?.to_vec()?, [2, 5]);
    Ok(())
}

fn copies_need_equal_extents<S: Space>(space: &S) -> Result<()> {
    let mut empty = View::<u8, 2, S>::zeros(space, "empty", [0, 3])?;
    deep_copy(&mut empty, &*View::<u8, 2, S>::zeros(&Host, "host", [0, 3])?)?;
    assert_refused(deep_copy(&mut empty, &*View::<u8, 2, S>::zeros(space, "other", [3, 0])?), Invalid, &["[3, 0]"]);
    let (a, mut b) = (View::<u8, 1, S>::zeros(space, "a", [4])?, View::<u8, 1, S>::from_slice(space, "b", &[1, 2, 3])?);
    assert_refused(deep_copy(&mut b, &a), Invalid, &[r#"cannot copy "a" [4] into "b" [3]: extents differ"#]);
    assert_eq!(b.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn labels_and_names_stay_text<S: Space>(space: &S) -> Result<()> {
    for label in ["\"quoted\" */ \\\n#error größe 温度 \0 %s {}", ""] {
        let (int, größe) = (View::<u8, 1, S>::from_slice(space, label, &[1, 2])?, 10);
        let sum = |len| space.parallel_reduce(label, 0..len, Sum, kernel!(|class| int[class] * größe));
        assert_eq!(sum(2)?, 30);
        let fault = fault_of(space, sum(3));
        assert_eq!(fault.kernel, label);
        assert_eq!(fault.cause, Cause::OutsideView { view: label.into(), index: vec![2], extents: vec![2] });
    }
    Ok(())
}

/// Unlike the other tests, owns its space.
pub(crate) fn a_view_outlives_its_space<S: Space>(space: S) -> Result<()> {
    let mut view = View::<u64, 1, S>::zeros(&space, "survivor", [1000])?;
    view.fill(7)?;
    drop(space);
    let clone = view.try_clone()?;
    drop(view);
    assert_eq!(clone.to_vec()?, [7; 1000]);
    Ok(())
}
