//! Launches over column-major views, which backends run in another order than they number.

use std::ops::Range;

use granum::prelude::*;
use granum::{OwnedView, Reducer, Result, View};

use crate::reducers::Fingerprint;
use crate::support::{assert_elements, fault_of, in_documented_order, indices, position, scramble};

cases!(
    a_reduction_keeps_its_order,
    a_reduction_in_free_order_meets_each_index,
    a_stencil_keeps_its_guards,
    private_copies_stay_row_major,
    a_fault_in_a_reduction_names_its_index
);

/// Slabs that are short, odd, whole leaves, and too many for one band. The last two fill a GPU.
const SHAPES: [[usize; 3]; 6] = [[5, 4, 3], [9, 31, 35], [11, 8, 256], [521, 3, 343], [33, 130, 256], [67, 127, 125]];

type Inside = [Range<usize>; 3];

/// A column-major view with a border of one element, whose inside has `scramble` of each row-major position.
fn scrambled<S: Space>(space: &S, extents: [usize; 3]) -> Result<(OwnedView<u64, 3, S>, Inside)> {
    let mut view = View::<u64, 3, S>::with_layout(space, "field", extents.map(|n| n + 2), Layout::ColumnMajor)?;
    let (inside, [_, m, n]) = (extents.map(|n| 1..n + 1), extents);
    let fill = kernel!(|[i, j, k]| view[[i, j, k]] = scramble(((i - 1) * m + (j - 1)) * n + (k - 1)));
    space.parallel_for("fill", inside.clone(), fill)?;
    Ok((view, inside))
}

fn a_reduction_keeps_its_order<S: Space>(space: &S) -> Result<()> {
    let reducer = Fingerprint { factor: 0x2545_f491_4f6c_dd1d };
    for extents in SHAPES {
        let ((field, inside), len) = (scrambled(space, extents)?, extents.iter().product());
        let mut visits = View::<u8, 3, S>::with_layout(space, "visits", field.extents(), Layout::ColumnMajor)?;
        let visit = kernel!(|at: [usize; 3]| {
            visits[at] += 1;
            field[at]
        });
        let found = space.parallel_reduce("fingerprint", inside.clone(), reducer, visit)?;
        assert_eq!(found, in_documented_order(len, 1, |a, b| reducer.combine(a, b), scramble), "of {extents:?}");
        assert_elements(&visits.subview(inside.clone())?.to_vec()?, vec![1; len], extents);

        let least =
            space.parallel_reduce("least", inside.clone(), MinLoc, kernel!(|at: [usize; 3]| field[at] >> 57))?;
        let expected = indices(inside).enumerate().map(|(k, at)| (scramble(k) >> 57, at)).min();
        assert_eq!(least, expected, "of {extents:?}");
    }
    Ok(())
}

fn a_reduction_in_free_order_meets_each_index<S: Space>(space: &S) -> Result<()> {
    for extents in [[5, 4, 3], [300, 7, 3]] {
        let (field, inside) = scrambled(space, extents)?;
        let terms = indices(inside.clone()).enumerate().map(|(k, [i, _, _])| scramble(k) / i as u64);
        let sum = space.parallel_reduce("part", inside, Sum, kernel!(|[i, j, k]| field[[i, j, k]] / i as u64))?;
        assert_eq!(sum, terms.fold(0, u64::wrapping_add), "of {extents:?}");
        let all = field.extents().map(|n| 0..n);
        let most = space.parallel_reduce("whole", all, Max, kernel!(|at: [usize; 3]| field[at]))?;
        assert_eq!(Some(most), (0..extents.iter().product()).map(scramble).max(), "of {extents:?}");
    }
    Ok(())
}

fn a_stencil_keeps_its_guards<S: Space>(space: &S) -> Result<()> {
    let (field, _) = scrambled(space, [70, 5, 3])?;
    let (extents @ [l, _, n], old) = (field.extents(), field.to_vec()?);
    let (all, mut new) = (|| extents.map(|n| 0..n), field.try_clone()?);
    let weights = View::<u64, 1, S>::from_slice(space, "weights", &Vec::from_iter(0..l as u64))?;
    let step = kernel!(|[i, j, k]| {
        let (west, up) =
            (if i > 0 { field[[i - 1, j, k]] } else { 1 }, if k + 1 < n { field[[i, j, k + 1]] } else { 2 });
        new[[i, j, k]] = west ^ up ^ weights[i];
    });
    space.parallel_for("stencil", all(), step)?;
    let at = |index| old[position(index, extents)];
    let cell = |[i, j, k]: [usize; 3]| {
        (if i > 0 { at([i - 1, j, k]) } else { 1 }) ^ (if k + 1 < n { at([i, j, k + 1]) } else { 2 }) ^ i as u64
    };
    assert_elements(&new.to_vec()?, indices(all()).map(cell), "stencil");
    Ok(())
}

fn private_copies_stay_row_major<S: Space>(space: &S) -> Result<()> {
    let (field, inside) = scrambled(space, [300, 40, 9])?;
    let mut counts = View::<u32, 2, S>::with_layout(space, "counts", [4, 4], Layout::ColumnMajor)?;
    counts.scatter_add(|counts| {
        let count = kernel!(counts = counts, |at: [usize; 3]| {
            counts.add([(field[at] >> 62) as usize, (field[at] >> 60) as usize % 4], 1);
        });
        space.parallel_for("count", inside, count)
    })?;
    let expected = (0..16).map(|bin| (0..300 * 40 * 9).filter(|&k| scramble(k) >> 60 == bin).count() as u32);
    assert_elements(&counts.to_vec()?, expected, "counts");
    Ok(())
}

fn a_fault_in_a_reduction_names_its_index<S: Space>(space: &S) -> Result<()> {
    let (field, inside) = scrambled(space, [67, 127, 125])?;
    let sum = |bad: u64| {
        let term = kernel!(|[i, j, k]| field[[i, j, if field[[i, j, k]] == bad { 1000 } else { k }]] as f64);
        space.parallel_reduce("sum", inside.clone(), Sum, term)
    };
    let before = sum(0)?;
    let fault = fault_of(space, sum(scramble(position([40, 60, 7], [67, 127, 125]))));
    assert_eq!(fault.cause.to_string(), r#"index [41, 61, 1000] is outside view "field" with extents [69, 129, 127]"#);
    assert_eq!(sum(0)?, before);
    Ok(())
}
