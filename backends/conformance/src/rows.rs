//! Kernels in which an iteration works through its own row, which a device may keep in a copy, and those that only
//! look so.

use granum::prelude::*;
use granum::{OwnedView, Result, View};

use crate::support::{assert_elements, fault_of};

cases!(
    rows_of_any_length_are_read_and_written,
    what_is_not_stored_stays,
    other_rows_of_an_input_can_be_read,
    a_kernel_may_use_most_of_another_view_each_time,
    rows_follow_several_axes_of_a_subview,
    a_fault_leaves_valid_rows
);

/// Enough rows for a GPU to copy them, in no whole number of warps.
const ROWS: usize = 9001;

/// A view whose elements are their row-major positions.
fn numbered<const R: usize, S: Space>(space: &S, extents: [usize; R]) -> Result<OwnedView<usize, R, S>> {
    View::<usize, R, S>::from_vec(space, "numbers", extents, Vec::from_iter(0..extents.iter().product()))
}

/// Checks each element of a view against a function of its row, its place and its position.
#[track_caller]
fn expect<S: Space>(view: &View<usize, 2, S>, what: &str, value: impl Fn(usize, usize, usize) -> usize) -> Result<()> {
    let width = view.extent(1);
    assert_elements(&view.to_vec()?, (0..view.len()).map(|k| value(k / width, k % width, k)), (what, width));
    Ok(())
}

fn rows_of_any_length_are_read_and_written<S: Space>(space: &S) -> Result<()> {
    for width in [3, 16, 19, 60, 100] {
        let (terms, mut sums) = (numbered(space, [ROWS, width])?, numbered(space, [ROWS, width])?);
        let add_up = kernel!(|i| {
            let mut sum = 0;
            for j in 0..terms.extent(1) {
                sum += terms[[i, j]];
                sums[[i, j]] = sum;
            }
        });
        space.parallel_for("sums", 0..ROWS, add_up)?;
        expect(&sums, "sums", |i, j, _| (j + 1) * (2 * i * width + j) / 2)?;
    }
    Ok(())
}

fn what_is_not_stored_stays<S: Space>(space: &S) -> Result<()> {
    let width = 19;
    macro_rules! check {
        ($($a:ident, $kernel:expr => |$i:pat_param, $j:pat_param| $is_stored:expr;)*) => {$(
            let mut $a = numbered(space, [ROWS, width])?;
            space.parallel_for("part", 5..ROWS - 2, $kernel)?;
            let is_stored = |$i: usize, $j: usize| $is_stored;
            expect(&$a, stringify!($kernel), |i, j, k| if (5..ROWS - 2).contains(&i) && is_stored(i, j) { 7 } else { k })?;
        )*};
    }
    check! {
        a, kernel!(|i| for j in 0..width { a[[i, j]] = 7; }) => |_, _| true;
        a, kernel!(|i| for j in 0..18 { a[[i, j]] = 7; }) => |_, j| j < 18;
        a, kernel!(|i| for j in 1..width { a[[i, j]] = 7; }) => |_, j| j > 0;
        a, kernel!(|i| for j in 0..width { if j != 4 { a[[i, j]] = 7; } }) => |_, j| j != 4;
        a, kernel!(|i| for j in 0..width { if j > i % 20 { break; } a[[i, j]] = 7; }) => |i, j| j <= i % 20;
        a, kernel!(|i| for j in 0..width { let j = j / 2; a[[i, j]] = 7; }) => |_, j| j < 10;
        a, kernel!(|i| for j in 0..width { a[[i, j]] = a[[i, j]] + 7 - (width * i + j); }) => |_, _| true;
        a, kernel!(|i| if i % 3 == 0 { for j in 0..width { a[[i, j]] = 7; } }) => |i, _| i.is_multiple_of(3);
        a, kernel!(row = a.rows(), |i| row[i % 19] = 7) => |i, j| j == i % 19;
    }
    Ok(())
}

fn other_rows_of_an_input_can_be_read<S: Space>(space: &S) -> Result<()> {
    let (a, mut b) = (numbered(space, [ROWS, 19])?, numbered(space, [ROWS, 19])?);
    let shift = kernel!(|i| {
        for j in 0..19 {
            b[[i, j]] = a[[i, j]] + a[[(i + 1) % ROWS, j]];
        }
    });
    space.parallel_for("shift", 0..ROWS, shift)?;
    expect(&b, "shift", |_, _, k| k + (k + 19) % (19 * ROWS))?;
    let a = &*a;
    let owning = kernel!(row = b.rows(), move |i| {
        for j in 0..19 {
            row[j] = a[[i, j]] - a[[0, j]];
        }
    });
    space.parallel_for("owning", 0..ROWS, owning)?;
    expect(&b, "owning", |i, _, _| 19 * i)
}

fn a_kernel_may_use_most_of_another_view_each_time<S: Space>(space: &S) -> Result<()> {
    for [m, n] in [[19, 300], [300, 19]] {
        let (a, b, mut sums) = (numbered(space, [ROWS, m])?, numbered(space, [ROWS, n])?, numbered(space, [ROWS])?);
        let add_up = kernel!(|i| {
            sums[i] = 0;
            for j in 0..19 {
                sums[i] += a[[i, j]] + 2 * b[[i, j]];
            }
        });
        space.parallel_for("sums", 0..ROWS, add_up)?;
        assert_elements(&sums.to_vec()?, (0..ROWS).map(|i| 19 * i * (m + 2 * n) + 3 * 171), [m, n]);
    }
    Ok(())
}

fn rows_follow_several_axes_of_a_subview<S: Space>(space: &S) -> Result<()> {
    let mut whole = numbered(space, [130, 131, 12])?;
    let mut part = whole.subview_mut((.., 1.., 2..11))?.into_reversed(0)?;
    let mark = kernel!(|[i, j]| {
        for k in 0..9 {
            part[[i, j, k]] += (i + 1) << 32;
        }
    });
    space.parallel_for("mark", [0..130, 0..129], mark)?;
    let is_marked = |k: usize| (1..130).contains(&(k / 12 % 131)) && (2..11).contains(&(k % 12));
    let expected = (0..whole.len()).map(|k| k + if is_marked(k) { (130 - k / 12 / 131) << 32 } else { 0 });
    assert_elements(&whole.to_vec()?, expected, "mark");
    Ok(())
}

fn a_fault_leaves_valid_rows<S: Space>(space: &S) -> Result<()> {
    let (a, mut b) = (numbered(space, [ROWS, 19])?, numbered(space, [ROWS, 19])?);
    let copy = kernel!(|i| {
        for j in 0..19 {
            b[[i, j]] = a[[i, if i == 4000 { j + 1 } else { j }]] - usize::from(i == 4000);
        }
    });
    let fault = fault_of(space, space.parallel_for("copy", 0..ROWS, copy));
    assert_eq!(fault.cause.to_string(), r#"index [4000, 19] is outside view "numbers" with extents [9001, 19]"#);
    expect(&b, "copy", |_, _, k| k)
}
