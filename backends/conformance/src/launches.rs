//! `parallel_for`: ranges, outputs, and the sizes at which backends change strategy.

use std::ops::Range;

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{Result, View};

use crate::support::{MILLION, assert_elements, assert_refused, indices, position};
use crate::views::numbered;

cases!(
    a_light_body_visits_each_index_once,
    a_heavy_body_visits_each_index_once,
    small_boxes_are_visited_once,
    big_boxes_of_two_axes_are_visited_once,
    big_boxes_of_more_axes_are_visited_once,
    a_heavy_body_visits_a_big_box_once,
    one_kernel_fills_boxes_of_either_layout,
    ranges_may_be_inclusive_or_far_from_zero,
    a_launch_has_many_outputs,
    named_outputs_give_elements_rows_columns_and_chunks,
    indexed_outputs_give_rows_columns_and_chunks,
    a_range_beyond_its_pieces_is_refused,
    a_reduction_writes,
    guarded_accesses_at_the_fringe_do_not_fault,
    one_kernel_takes_strided_and_reversed_views,
    launches_run_in_order_with_their_own_captures,
    threads_share_a_space,
);

const LENGTHS: [usize; 10] = [1, 31, 33, 255, 256, 257, 1025, MILLION - 1, MILLION, MILLION + 1027];

fn a_light_body_visits_each_index_once<S: Space>(space: &S) -> Result<()> {
    for len in LENGTHS {
        let (mut marks, range) = (View::<u32, 1, S>::zeros(space, "marks", [len + 1100])?, 3..len + 3);
        space.parallel_for("light", range.clone(), kernel!(|i| marks[i] += i as u32))?;
        let expected = (0..len + 1100).map(|i| if range.contains(&i) { i as u32 } else { 0 });
        assert_elements(&marks.to_vec()?, expected, len);
    }
    Ok(())
}

/// A loop whose length is known only at run time.
#[device]
fn churn(seed: usize) -> u32 {
    let (mut value, mut left) = (seed as u32 | 1, seed % 3);
    while left > 0 {
        value = value.wrapping_mul(31);
        left -= 1;
    }
    value
}

fn a_heavy_body_visits_each_index_once<S: Space>(space: &S) -> Result<()> {
    for len in [1, 257, MILLION - 1, MILLION + 259] {
        let (mut marks, range) = (View::<u32, 1, S>::zeros(space, "marks", [len + 300])?, 3..len + 3);
        space.parallel_for("heavy", range.clone(), kernel!(|i| marks[i] += churn(i)))?;
        let expected = (0..len + 300).map(|i| if range.contains(&i) { churn(i) } else { 0 });
        assert_elements(&marks.to_vec()?, expected, len);
    }
    Ok(())
}

/// Checks that a launch visits each index of a box once, and none in a margin around it.
pub(crate) fn visits<const R: usize, S: Space>(space: &S, ranges: [Range<usize>; R]) -> Result<()> {
    let extents = ranges.each_ref().map(|range| range.end + 1);
    let mut visits = View::<u8, R, S>::zeros(space, "visits", extents)?;
    space.parallel_for("visit", ranges.clone(), kernel!(|i: [usize; R]| visits[i] += 1))?;
    // Whole rows at a time keep debug builds quick.
    let (mut expected, mut rows) = (vec![0; visits.len()], ranges.clone());
    rows[R - 1].end = rows[R - 1].start + 1;
    indices(rows).for_each(|first| expected[position(first, extents)..][..ranges[R - 1].len()].fill(1));
    assert_elements(&visits.to_vec()?, expected, ranges);
    Ok(())
}

fn small_boxes_are_visited_once<S: Space>(space: &S) -> Result<()> {
    [[0..1, 0..1], [2..9, 5..42], [1..300, 3..4], [4..4, 0..9]]
        .into_iter()
        .try_for_each(|shape| visits(space, shape))?;
    visits(space, [1..6, 2..9, 3..36])?;
    visits(space, [1..3, 0..5, 2..5, 1..8])
}

/// The widths suit each shape of tile, or none.
fn big_boxes_of_two_axes_are_visited_once<S: Space>(space: &S) -> Result<()> {
    let shapes = [
        [0..1023, 0..1025],
        [1..1030, 2..1023],
        [3..6, 1..350_000],
        [0..17_003, 1..63],
        [1..34_001, 0..31],
        [0..210_001, 2..7],
    ];
    shapes.into_iter().try_for_each(|shape| visits(space, shape))
}

fn big_boxes_of_more_axes_are_visited_once<S: Space>(space: &S) -> Result<()> {
    visits(space, [1..69, 2..127, 1..126])?;
    visits(space, [0..103, 1..102, 0..101])?;
    visits(space, [1..8, 2..21, 1..64, 3..130])?;
    visits(space, [0..33, 1..34, 0..35, 1..29])
}

fn a_heavy_body_visits_a_big_box_once<S: Space>(space: &S) -> Result<()> {
    let mut marks = View::<u32, 2, S>::zeros(space, "marks", [1033, 1025])?;
    space.parallel_for("heavy", [1..1032, 2..1023], kernel!(|[i, j]| marks[[i, j]] += churn(2000 * i + j)))?;
    let mark = |i: usize, j| if (1..1032).contains(&i) && (2..1023).contains(&j) { churn(2000 * i + j) } else { 0 };
    assert_elements(&marks.to_vec()?, (0..1033 * 1025).map(|k| mark(k / 1025, k % 1025)), "heavy");
    Ok(())
}

fn one_kernel_fills_boxes_of_either_layout<S: Space>(space: &S) -> Result<()> {
    for extents in [[5, 3, 4], [258, 71, 66]] {
        for layout in [Layout::RowMajor, Layout::ColumnMajor] {
            let mut marks = View::<u32, 3, S>::with_layout(space, "marks", extents, layout)?;
            let ranges = [2..extents[0], 1..extents[1], 0..extents[2] - 1];
            space.parallel_for(
                "mark",
                ranges.clone(),
                kernel!(|[i, j, k]| marks[[i, j, k]] += (10_000 * i + 100 * j + k) as u32),
            )?;
            let expected = indices(extents.map(|extent| 0..extent)).map(|index @ [i, j, k]| {
                let inside = ranges.iter().zip(index).all(|(range, at)| range.contains(&at));
                if inside { (10_000 * i + 100 * j + k) as u32 } else { 0 }
            });
            assert_elements(&marks.to_vec()?, expected, (extents, layout));
        }
    }
    Ok(())
}

fn ranges_may_be_inclusive_or_far_from_zero<S: Space>(space: &S) -> Result<()> {
    for start in [7, (1 << 32) - 5, usize::MAX - 300] {
        let found = space.parallel_reduce("line", start..=start + 299, (Min, Max, Sum), kernel!(|i| (i, i, 1u32)))?;
        assert_eq!(found, (start, start + 299, 300));
        let ranges = [start..start + 3, start + 10..start + 300];
        let found = space.parallel_reduce("box", ranges, MaxLoc, kernel!(|[i, j]| (i - start) + (j - start)))?;
        assert_eq!(found, Some((301, [start + 2, start + 299])));
    }
    assert_refused(space.parallel_for("endless", [0..1 << 40, 0..1 << 40], kernel!(|_| {})), Invalid, &["endless"]);
    for start in [0, usize::MAX - 1] {
        assert_refused(space.parallel_for("last", start..=usize::MAX, kernel!(|_| {})), Invalid, &["usize::MAX"]);
    }
    Ok(())
}

fn a_launch_has_many_outputs<S: Space>(space: &S) -> Result<()> {
    let (mut a, mut b, mut c) = (numbered(space, [3])?, numbered(space, [3])?, numbered(space, [3, 2])?);
    let (mut d, mut e) = (View::<bool, 1, S>::zeros(space, "d", [3])?, View::<f32, 1, S>::zeros(space, "e", [3])?);
    let (mut f, mut g, mut h) = (numbered(space, [2, 3])?, numbered(space, [6])?, numbered(space, [3])?);
    let body = kernel!(named = a.elements(), row = c.rows(), |i| {
        *named += 10;
        b[i] += *named;
        row[1] = b[i];
        d[i] = i == 1;
        e[i] = i as f32 / 2.0;
        f[[1, i]] = 0;
        g[2 * i + 1] = 9;
        h[i] *= 3;
    });
    space.parallel_for("many", 0..3, body)?;
    assert_eq!([a.to_vec()?, b.to_vec()?, h.to_vec()?], [[10, 11, 12], [10, 12, 14], [0, 3, 6]]);
    assert_eq!(
        [c.to_vec()?, f.to_vec()?, g.to_vec()?],
        [[0, 10, 2, 12, 4, 14], [0, 1, 2, 0, 0, 0], [0, 9, 2, 9, 4, 9]]
    );
    assert_eq!((d.to_vec()?, e.to_vec()?), (vec![false, true, false], vec![0.0, 0.5, 1.0]));
    Ok(())
}

#[device]
fn accumulate<S: Space>(line: &mut View<u64, 1, S>) {
    for k in 1..line.len() {
        line[k] += line[k - 1];
    }
}

fn named_outputs_give_elements_rows_columns_and_chunks<S: Space>(space: &S) -> Result<()> {
    let mut grid = numbered(space, [2, 3])?;
    space.parallel_for("elements", [0..2, 1..3], kernel!(cell = grid.elements(), |[i, _]| *cell += 10 * i as u64))?;
    assert_eq!(grid.to_vec()?, [0, 1, 2, 3, 14, 15]);
    space.parallel_for("rows", 0..2, kernel!(row = grid.rows(), |_| accumulate(row)))?;
    assert_eq!(grid.to_vec()?, [0, 1, 3, 3, 17, 32]);
    space.parallel_for("columns", 1..3, kernel!(column = grid.columns(), |_| accumulate(column)))?;
    assert_eq!(grid.to_vec()?, [0, 1, 3, 3, 18, 35]);
    let mut line = numbered(space, [8])?;
    space.parallel_for("chunks", 0..3, kernel!(chunk = line.chunks(3), |_| accumulate(chunk)))?;
    assert_eq!(line.to_vec()?, [0, 1, 3, 3, 7, 12, 6, 13]);
    let mut cube = numbered(space, [2, 2, 2])?;
    space.parallel_for("pencils", [0..2, 0..2], kernel!(pencil = cube.columns(), |_| accumulate(pencil)))?;
    assert_eq!(cube.to_vec()?, [0, 1, 2, 3, 4, 6, 8, 10]);
    Ok(())
}

fn indexed_outputs_give_rows_columns_and_chunks<S: Space>(space: &S) -> Result<()> {
    let (mut grid, mut line, size) = (numbered(space, [2, 3])?, numbered(space, [7])?, 3);
    space.parallel_for(
        "rows",
        0..2,
        kernel!(|i| for k in 1..3 {
            grid[[i, k]] += grid[[i, k - 1]]
        }),
    )?;
    assert_eq!(grid.to_vec()?, [0, 1, 3, 3, 7, 12]);
    space.parallel_for(
        "columns",
        1..3,
        kernel!(|j| for k in 1..2 {
            grid[[k, j]] += grid[[k - 1, j]]
        }),
    )?;
    assert_eq!(grid.to_vec()?, [0, 1, 3, 3, 8, 15]);
    space.parallel_for(
        "chunks",
        0..2,
        kernel!(|i| for k in 1..size {
            line[size * i + k] += line[size * i]
        }),
    )?;
    assert_eq!(line.to_vec()?, [0, 1, 2, 3, 7, 8, 6]);
    Ok(())
}

fn a_range_beyond_its_pieces_is_refused<S: Space>(space: &S) -> Result<()> {
    let (mut grid, mut line) = (numbered(space, [2, 3])?, numbered(space, [7])?);
    let launched = space.parallel_for("long", 0..3, kernel!(row = grid.rows(), |_| row[0] = 9));
    assert_refused(launched, Invalid, &["long", "numbers", "[2, 3]", "rows"]);
    let launched = space.parallel_for("long", 0..8, kernel!(cell = line.elements(), |_| *cell = 9));
    assert_refused(launched, Invalid, &["long", "[8]", "[7]"]);
    for size in [0, 4] {
        let launched = space.parallel_for("long", 0..3, kernel!(chunk = line.chunks(size), |_| chunk[0] = 9));
        assert_refused(launched, Invalid, &["long", "chunks"]);
    }
    assert_eq!((grid.to_vec()?, line.to_vec()?), ((0..6).collect(), (0..7).collect()));
    Ok(())
}

fn a_reduction_writes<S: Space>(space: &S) -> Result<()> {
    for len in [5, 2049, MILLION + 77] {
        let mut x = numbered(space, [len])?;
        let sum = space.parallel_reduce(
            "update",
            0..len,
            Sum,
            kernel!(|i| {
                x[i] += 1;
                x[i]
            }),
        )?;
        assert_eq!(sum as usize, len * (len + 1) / 2);
        assert_elements(&x.to_vec()?, 1..=len as u64, len);
    }
    Ok(())
}

fn guarded_accesses_at_the_fringe_do_not_fault<S: Space>(space: &S) -> Result<()> {
    for [m, n] in [[1, 1], [2, 3], [40, 67]] {
        let (u, mut v) = (numbered(space, [m, n])?, numbered(space, [m, n])?);
        let stencil = kernel!(|[i, j]| {
            let up = if i > 0 { u[[i - 1, j]] } else { 0 };
            v[[i, j]] = if j + 2 < n { up + u[[i, j + 2]] } else { up };
        });
        space.parallel_for("fringe", [0..m, 0..n], stencil)?;
        let expected = (0..m * n).map(|k| (k.saturating_sub(n) + if k % n + 2 < n { k + 2 } else { 0 }) as u64);
        assert_elements(&v.to_vec()?, expected, [m, n]);
        let mut line = numbered(space, [n])?;
        space.parallel_for(
            "overhang",
            0..n + 300,
            kernel!(|i| if i < n {
                line[i] += 1
            }),
        )?;
        assert_elements(&line.to_vec()?, 1..=n as u64, n);
    }
    Ok(())
}

fn one_kernel_takes_strided_and_reversed_views<S: Space>(space: &S) -> Result<()> {
    let add = |to: &mut View<u64, 1, S>, from: &View<u64, 1, S>| {
        space.parallel_for("add", 0..to.len(), kernel!(|i| to[i] += from[i]))
    };
    let (from, mut to) = (numbered(space, [600])?, View::<u64, 1, S>::zeros(space, "to", [600])?);
    add(&mut to, &from)?;
    let backwards = from.reversed(0)?;
    add(&mut to, &backwards)?;
    assert_eq!(to.to_vec()?, [599; 600]);
    let (mut thirds, evens) = (to.subview_mut(step(1.., 3))?.into_reversed(0)?, from.subview(step(.., 2))?);
    add(&mut thirds, &evens)?;
    assert_elements(&to.to_vec()?, (0..600).map(|i| 599 + if i % 3 == 1 { 2 * (199 - i / 3) } else { 0 }), "strided");
    Ok(())
}

fn launches_run_in_order_with_their_own_captures<S: Space>(space: &S) -> Result<()> {
    let (mut x, mut expected) = (View::<u64, 1, S>::zeros(space, "x", [3])?, 0u64);
    for round in 0..9000 {
        space.parallel_for("step", 0..3, kernel!(|i| x[i] = x[i].wrapping_mul(3).wrapping_add(round)))?;
        expected = expected.wrapping_mul(3).wrapping_add(round);
    }
    assert_eq!(x.to_vec()?, [expected; 3]);
    Ok(())
}

fn threads_share_a_space<S: Space>(space: &S) -> Result<()> {
    let shared = numbered(space, [5000])?;
    let work = |thread: u64| {
        let mut own = View::<u64, 1, S>::zeros(space, "own", [5000])?;
        for round in 1..=10 {
            space.parallel_for("add", 0..5000, kernel!(|i| own[i] += thread * shared[i]))?;
            assert_eq!(space.parallel_reduce("sum", 0..5000, Sum, kernel!(|i| own[i]))?, round * thread * 12_497_500);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((1..=8).map(|thread| scope.spawn(move || work(thread))));
        threads.into_iter().try_for_each(|thread| thread.join().expect("the thread's sums are right"))
    })
}
