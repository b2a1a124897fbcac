//! Creating, rearranging and accessing views.

use std::fmt::Debug;

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{OwnedView, Result, View};

use crate::support::{assert_elements, assert_refused, indices, position};

cases!(
    a_new_view_has_its_label_shape_and_zeros,
    every_element_type_is_stored,
    every_rank_is_indexed,
    layouts_set_the_strides,
    strides_may_leave_gaps_but_not_overlap,
    subviews_take_ranges_steps_and_indices,
    bad_rearrangements_are_refused,
    the_halves_of_a_split_are_written_together,
    permutation_reversal_and_reshaping_share_the_elements,
    resizing_keeps_the_common_part,
    a_clone_is_independent,
    guards_index_and_write_back,
    guards_give_a_slice_only_of_row_major_views,
);

/// A row-major view that holds the position of each element.
pub(crate) fn numbered<const R: usize, S: Space>(space: &S, extents: [usize; R]) -> Result<OwnedView<u64, R, S>> {
    let numbers = Vec::from_iter(0..extents.iter().product::<usize>() as u64);
    View::<u64, R, S>::from_shape(space, "numbers", extents, &numbers)
}

fn a_new_view_has_its_label_shape_and_zeros<S: Space>(space: &S) -> Result<()> {
    // Memory that is used again must be cleared again.
    for _ in 0..3 {
        let mut view = View::<u64, 2, S>::zeros(space, "field", [30, 40])?;
        assert_eq!((view.label(), view.extents(), view.extent(1), view.len()), ("field", [30, 40], 40, 1200));
        assert_eq!(view.to_vec()?, [0; 1200]);
        view.copy_from_slice(&[u64::MAX; 1200])?;
    }
    let mut empty = View::<u64, 2, S>::zeros(space, "empty", [3, 0])?;
    empty.fill(1)?;
    assert!(empty.is_empty() && empty.to_vec()?.is_empty() && empty.try_clone()?.read()?.is_empty());
    assert_refused(View::<u8, 2, S>::from_shape(space, "short", [2, 2], &[1, 2, 3]), Invalid, &["short", "[2, 2]"]);
    Ok(())
}

fn stores<T: Element + Default + PartialEq + Debug, S: Space>(space: &S, [a, b]: [T; 2]) -> Result<()> {
    let from = View::<T, 1, S>::from_slice(space, "from", &[a, b, b])?;
    let mut to = View::<T, 1, S>::zeros(space, "to", [5])?;
    space.parallel_for("store", 0..4, kernel!(|i| to[i] = if i < 3 { from[2 - i] } else { a }))?;
    assert_eq!(to.to_vec()?, [b, b, a, a, T::default()]);
    Ok(())
}

fn every_element_type_is_stored<S: Space>(space: &S) -> Result<()> {
    macro_rules! extremes {
        ($($ty:ident)*) => { $(stores(space, [$ty::MAX, $ty::MIN + 1 as $ty])?;)* };
    }
    extremes!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
    stores(space, [true, false])
}

fn indexes<const R: usize, S: Space>(space: &S, extents: [usize; R]) -> Result<()> {
    let from = numbered(space, extents)?;
    let mut to = View::<u64, R, S>::with_layout(space, "to", extents, Layout::ColumnMajor)?;
    space.parallel_for("rank", extents.map(|extent| 0..extent), kernel!(|i: [usize; R]| to[i] = from[i] + 1))?;
    let to = to.read()?;
    for index in indices(extents.map(|extent| 0..extent)) {
        assert_eq!(to[index], position(index, extents) as u64 + 1, "at {index:?}");
    }
    Ok(())
}

fn every_rank_is_indexed<S: Space>(space: &S) -> Result<()> {
    let mut scalar = View::<u64, 0, S>::zeros(space, "scalar", [])?;
    assert_eq!((scalar.len(), scalar.to_vec()?), (1, vec![0]));
    scalar.fill(6)?;
    scalar.write()?[[]] += 1;
    assert_eq!(space.parallel_reduce("scalar", 0..3, Sum, kernel!(|_| scalar[[]]))?, 21);
    indexes(space, [7])?;
    indexes(space, [3, 5])?;
    indexes(space, [4, 3, 5])?;
    indexes(space, [2, 3, 1, 5])?;
    indexes(space, [2, 3, 4, 3, 2])?;
    indexes(space, [3, 2, 2, 3, 2, 5])
}

fn layouts_set_the_strides<S: Space>(space: &S) -> Result<()> {
    let strides = |layout| View::<u8, 3, S>::with_layout(space, "v", [2, 3, 4], layout).map(|view| view.strides());
    assert_eq!(View::<u8, 3, S>::zeros(space, "v", [2, 3, 4])?.strides(), [12, 4, 1]);
    assert_eq!(strides(Layout::RowMajor)?, [12, 4, 1]);
    assert_eq!(strides(Layout::ColumnMajor)?, [1, 2, 6]);
    let preferred = match space.backend() {
        granum::backend::Backend::Host(_) => Layout::RowMajor,
        granum::backend::Backend::Device(device) => device.preferred_layout(),
    };
    assert_eq!(strides(Layout::Preferred)?, strides(preferred)?);
    Ok(())
}

fn strides_may_leave_gaps_but_not_overlap<S: Space>(space: &S) -> Result<()> {
    let mut padded = View::<u64, 2, S>::with_strides(space, "padded", [2, 3], [8, 2])?;
    assert_eq!((padded.strides(), padded.to_vec()?), ([8, 2], vec![0; 6]));
    padded.copy_from_slice(&[1, 2, 3, 4, 5, 6])?;
    assert_eq!(padded.subview((1, ..))?.to_vec()?, [4, 5, 6]);
    for strides in [[2, 1], [0, 1], [1, 1], [3, 0]] {
        assert_refused(View::<u64, 2, S>::with_strides(space, "v", [2, 3], strides), Invalid, &["\"v\"", "overlap"]);
    }
    Ok(())
}

fn subviews_take_ranges_steps_and_indices<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [4, 5])?;
    assert_eq!(view.subview((1..3, 3..))?.to_vec()?, [8, 9, 13, 14]);
    assert_eq!(view.subview((step(.., 3), ..=1))?.to_vec()?, [0, 1, 15, 16]);
    assert_eq!(view.subview((.., 2))?.subview(step(1.., 2))?.to_vec()?, [7, 17]);
    assert_eq!(view.subview((3, 4))?.read()?[[]], 19);
    assert_eq!(view.subview((4.., 5..5))?.extents(), [0, 0]);
    assert_eq!(view.subview((step(1.., usize::MAX), 0))?.to_vec()?, [5]);
    assert_eq!(view.subview((0, ..))?.label(), "numbers");
    view.subview_mut((1.., step(1.., 2)))?.fill(99)?;
    assert_elements(&view.to_vec()?, (0..20).map(|k| if k >= 5 && k % 5 % 2 == 1 { 99 } else { k }), "fill");
    Ok(())
}

#[expect(clippy::reversed_empty_ranges, reason = "one of the mistakes")]
fn bad_rearrangements_are_refused<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [4, 5])?;
    assert_refused(view.subview((4, ..)), Invalid, &["numbers", "[4, 5]", "index 4", "axis 0"]);
    assert_refused(view.subview((.., 2..6)), Invalid, &["2..6", "axis 1"]);
    assert_refused(view.subview((3..2, ..)), Invalid, &["3..2"]);
    assert_refused(view.subview((..=usize::MAX, ..)), Invalid, &["axis 0"]);
    assert_refused(view.subview((step(.., 0), ..)), Invalid, &["step 0"]);
    assert_refused(view.permuted([1, 1]), Invalid, &["[1, 1]"]);
    assert_refused(view.reversed(2), Invalid, &["axis 2"]);
    assert_refused(view.reshaped([3, 7]), Invalid, &["[4, 5]", "[3, 7]"]);
    assert_refused(view.reshaped([(1 << 63) + 10, 2]), Invalid, &["differ"]);
    assert_refused(view.permuted([1, 0])?.reshaped([20]), Invalid, &["row-major"]);
    assert_refused(view.split_at_mut(0, 5), Invalid, &["axis 0"]);
    assert_refused(view.split_at_mut(2, 0), Invalid, &["axis 2"]);
    Ok(())
}

fn the_halves_of_a_split_are_written_together<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [2, 4])?;
    let (mut left, mut right) = view.split_at_mut(1, 2)?;
    let exchange = kernel!(|[i, j]| {
        let kept = left[[i, j]];
        left[[i, j]] = right[[i, j]] + 10;
        right[[i, j]] = kept;
    });
    space.parallel_for("exchange", [0..2, 0..2], exchange)?;
    assert_eq!(view.to_vec()?, [12, 13, 0, 1, 16, 17, 4, 5]);
    let (mut top, bottom) = view.split_at_mut(0, 1)?;
    deep_copy(&mut top, &bottom)?;
    assert_eq!(view.to_vec()?, [16, 17, 4, 5, 16, 17, 4, 5]);
    Ok(())
}

fn permutation_reversal_and_reshaping_share_the_elements<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [2, 3])?;
    assert_eq!(view.permuted([1, 0])?.to_vec()?, [0, 3, 1, 4, 2, 5]);
    assert_eq!(view.reversed(1)?.to_vec()?, [2, 1, 0, 5, 4, 3]);
    assert_eq!(view.reshaped([3, 1, 2])?.subview((1, 0, ..))?.to_vec()?, [2, 3]);
    view.permuted_mut([1, 0])?.into_reversed(0)?.into_subview((0, ..))?.copy_from_slice(&[20, 50])?;
    view.reshaped_mut([6])?.into_subview(..2)?.fill(9)?;
    assert_eq!(view.to_vec()?, [9, 9, 20, 3, 4, 50]);
    Ok(())
}

fn resizing_keeps_the_common_part<S: Space>(space: &S) -> Result<()> {
    let mut view = View::<u64, 2, S>::with_layout(space, "v", [2, 3], Layout::ColumnMajor)?;
    view.copy_from_slice(&[1, 2, 3, 4, 5, 6])?;
    view.resize([3, 2])?;
    assert_eq!((view.label(), view.to_vec()?), ("v", vec![1, 2, 4, 5, 0, 0]));
    assert_refused(view.resize([usize::MAX, 2]), granum::ErrorKind::OutOfMemory, &["\"v\""]);
    assert_eq!(view.to_vec()?, [1, 2, 4, 5, 0, 0]);
    view.resize([0, 1])?;
    view.resize([2, 2])?;
    assert_eq!((view.strides(), view.to_vec()?), ([1, 2], vec![0; 4]));
    Ok(())
}

fn a_clone_is_independent<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [2, 3])?;
    let (whole, part) = (view.try_clone()?, view.subview((.., step(.., 2)))?.permuted([1, 0])?.try_clone()?);
    view.fill(7)?;
    assert_eq!((whole.label(), whole.to_vec()?), ("numbers", vec![0, 1, 2, 3, 4, 5]));
    assert_eq!((part.strides(), part.to_vec()?), ([1, 2], vec![0, 3, 2, 5]));
    Ok(())
}

fn guards_index_and_write_back<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [2, 3])?;
    view.write()?[[1, 0]] += 30;
    let mut column = view.subview_mut((.., 2))?;
    let mut guard = column.write()?;
    (guard[0], guard[1]) = (guard[1], guard[0]);
    guard.commit()?;
    assert_eq!(view.to_vec()?, [0, 1, 5, 33, 4, 2]);
    let guard = view.read()?;
    assert_eq!((guard.label(), guard.get([1, 0]), guard.get([0, 3])), ("numbers", Some(&33), None));
    Ok(())
}

fn guards_give_a_slice_only_of_row_major_views<S: Space>(space: &S) -> Result<()> {
    let mut view = numbered(space, [2, 3])?;
    view.write()?.as_mut_slice().expect("the view is row-major").reverse();
    assert_eq!(view.read()?.as_slice(), Some(&[5, 4, 3, 2, 1, 0][..]));
    assert_eq!(view.subview((1, ..))?.read()?.as_slice(), Some(&[2, 1, 0][..]));
    for other in [view.subview((.., 1..))?, view.permuted([1, 0])?, view.reversed(0)?] {
        assert_eq!(other.read()?.as_slice(), None, "{other:?}");
    }
    Ok(())
}
