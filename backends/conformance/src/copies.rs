//! `deep_copy` within a space and to and from the host.

use std::fmt::Debug;

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{OwnedView, Result, View};

use crate::support::{assert_elements, assert_refused, indices, position, scramble};
use crate::views::numbered;

cases!(
    every_pair_of_layouts_is_copied,
    elements_of_every_size_are_transposed,
    three_axes_are_transposed_in_every_order,
    a_transposition_keeps_to_its_subviews,
    slices_are_copied_in_row_major_order,
    pinned_views_are_host_views,
);

/// A view of `space` in each kind of layout.
fn layouts<S: Space>(space: &S, [m, n]: [usize; 2]) -> Result<[OwnedView<u64, 2, S>; 4]> {
    Ok([
        View::<u64, 2, S>::zeros(space, "rows", [m, n])?,
        View::<u64, 2, S>::with_layout(space, "columns", [m, n], Layout::ColumnMajor)?,
        View::<u64, 2, S>::with_strides(space, "padded rows", [m, n], [n + 3, 1])?,
        View::<u64, 2, S>::with_strides(space, "spaced columns", [m, n], [2, 2 * m + 1])?,
    ])
}

fn copies_layouts<A: Space, B: Space>(to: &A, from: &B, extents: [usize; 2]) -> Result<()> {
    let mut round = 0;
    for mut to in layouts(to, extents)? {
        for mut from in layouts(from, extents)? {
            for backwards in [false, true] {
                round += 10_000;
                let elements = Vec::from_iter((0..to.len() as u64).map(|k| round + k));
                let mut from = if backwards { from.reversed_mut(1)? } else { from.as_view_mut() };
                from.copy_from_slice(&elements)?;
                deep_copy(&mut to, &from)?;
                assert_elements(&to.to_vec()?, elements, (&to, &from));
            }
        }
    }
    Ok(())
}

fn pinned_views_are_host_views<S: Space>(space: &S) -> Result<()> {
    let pinned = Pinned::new(space);
    copies_layouts(space, &pinned, [37, 70])?;
    copies_layouts(&pinned, space, [37, 70])?;
    let mut stage = View::from_slice(&pinned, "stage", &[1u64, 2, 3])?;
    stage.resize([5])?;
    stage[4] = 9;
    assert_eq!(stage.as_slice(), Some(&[1, 2, 3, 0, 9][..]));
    assert_eq!(pinned.parallel_reduce("sum", 0..5, Sum, kernel!(|i| stage[i]))?, 15);
    stage.resize([0])?;
    assert_eq!(stage.try_clone()?.to_vec()?, []);
    Ok(())
}

fn every_pair_of_layouts_is_copied<S: Space>(space: &S) -> Result<()> {
    for extents in [[1, 1], [3, 2], [1, 9], [37, 70]] {
        copies_layouts(space, space, extents)?;
        copies_layouts(space, &Host, extents)?;
        copies_layouts(&Host, space, extents)?;
    }
    Ok(())
}

/// Checks by plain indexing on the host, so that two wrong transpositions cannot cancel.
fn transposes<T: Element + PartialEq + Debug, S: Space>(space: &S, element: fn(u64) -> T) -> Result<()> {
    for [m, n] in [[8, 9], [45, 131]] {
        let elements = Vec::from_iter((0..m * n).map(|k| element(scramble(k))));
        let expected = Vec::from_iter(indices([0..n, 0..m]).map(|[j, i]| elements[i * n + j]));
        let (here, host) = (
            View::<T, 2, S>::from_shape(space, "here", [m, n], &elements)?,
            View::<T, 2, S>::from_shape(&Host, "host", [m, n], &elements)?,
        );
        let mut to = [View::<T, 2, S>::zeros(space, "a", [n, m])?, View::<T, 2, S>::zeros(space, "b", [n, m])?];
        deep_copy(&mut to[0], &*here.permuted([1, 0])?)?;
        deep_copy(&mut to[1], &*host.permuted([1, 0])?)?;
        for actual in [to[0].to_vec()?, to[1].to_vec()?, here.permuted([1, 0])?.to_vec()?] {
            assert_elements(&actual, expected.iter().copied(), (std::any::type_name::<T>(), m, n));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Padded {
    mass: f64,
    kind: u8,
    cell: [u32; 3],
}

fn elements_of_every_size_are_transposed<S: Space>(space: &S) -> Result<()> {
    transposes(space, |bits| bits as u8)?;
    transposes(space, |bits| bits as u16)?;
    transposes(space, |bits| [bits as u8, (bits >> 8) as u8, (bits >> 16) as u8])?;
    transposes(space, |bits| bits as u32)?;
    transposes(space, |bits| bits)?;
    transposes(space, |bits| u128::from(bits) * u128::from(bits))?;
    transposes(space, |bits| Padded { mass: bits as f64, kind: bits as u8, cell: [1, bits as u32, 3] })
}

fn three_axes_are_transposed_in_every_order<S: Space>(space: &S) -> Result<()> {
    let extents = [9, 35, 41];
    let from = numbered(space, extents)?;
    for axes in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut to = View::<u64, 3, S>::zeros(space, "to", axes.map(|axis| extents[axis]))?;
        deep_copy(&mut to, &*from.permuted(axes)?)?;
        let expected = indices(to.extents().map(|extent| 0..extent)).map(|index| {
            let mut source = [0; 3];
            (0..3).for_each(|k| source[axes[k]] = index[k]);
            position(source, extents) as u64
        });
        assert_elements(&to.to_vec()?, expected, axes);
    }
    Ok(())
}

fn a_transposition_keeps_to_its_subviews<S: Space>(space: &S) -> Result<()> {
    let from = numbered(space, [100, 50])?;
    let mut to = View::<u64, 2, S>::zeros(space, "to", [40, 60])?;
    let part = from.subview((step(1..91, 2), 5..38))?.permuted([1, 0])?.reversed(0)?;
    deep_copy(&mut *to.subview_mut((3..36, 7..52))?.into_reversed(1)?, &part)?;
    let expected = indices([0..40, 0..60]).map(|[i, j]| match (i, j) {
        (3..36, 7..52) => ((1 + 2 * (51 - j)) * 50 + 40 - i) as u64,
        _ => 0,
    });
    assert_elements(&to.to_vec()?, expected, "subviews");
    Ok(())
}

fn slices_are_copied_in_row_major_order<S: Space>(space: &S) -> Result<()> {
    let mut view = View::<u64, 2, S>::with_layout(space, "v", [2, 2], Layout::ColumnMajor)?;
    view.copy_from_slice(&[1, 2, 3, 4])?;
    assert_refused(view.copy_from_slice(&[0; 5]), Invalid, &["\"v\"", "5 elements", "[2, 2]"]);
    assert_refused(view.copy_to_slice(&mut [0; 3]), Invalid, &["\"v\"", "3 elements", "[2, 2]"]);
    let mut elements = [0; 4];
    view.copy_to_slice(&mut elements)?;
    assert_eq!((elements, view.read()?[[0, 1]]), ([1, 2, 3, 4], 2));
    Ok(())
}
