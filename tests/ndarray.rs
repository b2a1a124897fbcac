//! Views of arrays and arrays of views.

use granum::ErrorKind::Invalid;
use granum::Result;
use granum::prelude::*;
use granum_conformance::assert_refused;
use ndarray::{
    Array, Array2, Array3, ArrayView, ArrayViewMut2, Axis, Dim, Dimension, Ix2, RawArrayView, ShapeBuilder, arr0,
    array, s,
};

fn cube() -> Array3<i32> {
    Array::from_shape_fn((9, 10, 33), |(i, j, k)| (10_000 * i + 100 * j + k) as i32)
}

/// Checks that a view of `array` has its elements for copies, for kernels and as an array again.
fn check<const R: usize>(array: ArrayView<'_, i32, Dim<[usize; R]>>) -> Result<()>
where
    Dim<[usize; R]>: Dimension,
{
    let (view, expected) = (SubView::from_ndarray(array.view()), Vec::from_iter(array.iter().copied()));
    assert_eq!(view.to_vec()?, expected);
    assert_eq!(view.as_ndarray()?, array);
    assert!(array.is_empty() || view.as_ndarray()?.as_ptr() == array.as_ptr());
    assert_eq!(view.try_clone()?.into_ndarray()?, array);

    let mut copy = View::<i32, R>::zeros(&AnySpace::from_env()?, "copy", view.extents())?;
    deep_copy(&mut copy, &view)?;
    assert_eq!(copy.read()?.as_ndarray()?, array);
    copy.fill(0)?;
    let written = &mut *copy.write()?;
    let range = view.extents().map(|extent| 0..extent);
    Serial::new().parallel_for("copy", range, kernel!(|i: [usize; R]| written[i] = view[i]))?;
    assert_eq!(written.to_vec()?, expected);
    Ok(())
}

#[test]
fn any_strides_are_read_in_place() -> Result<()> {
    let cube = cube();
    check(cube.view())?;
    check(cube.t())?;
    check(cube.slice(s![..;-1, 1..;3, ..;-2]))?;
    check(cube.slice(s![2..3;-1, 4, ..;-1]).reversed_axes())?;
    check(cube.slice(s![..;-1, 3..3, ..]))?;
    check(cube.slice(s![1, 2, ..;-1]).broadcast((40, 33)).unwrap())?;
    check(cube.slice(s![1, .., 2..3]).broadcast((9, 10, 40)).unwrap())?;
    check(arr0(7).broadcast(100).unwrap())?;
    assert_eq!(SubView::from_ndarray(arr0(7).view()).as_ndarray()?, arr0(7));
    Ok(())
}

#[test]
fn writes_reach_the_other_side() -> Result<()> {
    let mut array = Array2::zeros((2, 4));
    let mut view = SubViewMut::from_ndarray(array.slice_mut(s![..;-1, ..;-2]))?;
    Serial::new().parallel_for("number", [0..2, 0..2], kernel!(|[i, j]| view[[i, j]] = 1 + 2 * i + j))?;
    view.as_ndarray_mut()?[[0, 0]] = 9;
    assert_eq!(array, array![[0, 4, 0, 3], [0, 2, 0, 9]]);

    let mut padded = View::<u8, 3>::with_strides(&AnySpace::from_env()?, "padded", [2, 1, 2], [1, usize::MAX, 5])?;
    padded.write()?.as_ndarray_mut()?.assign(&array![[[1, 2]], [[3, 4]]]);
    assert_eq!(padded.to_vec()?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_mutable_array_that_overlaps_is_refused() {
    let mut elements = [0; 4];
    let raw = ndarray::aview_mut1(&mut elements).raw_view_mut();
    // SAFETY: the strides stay within the elements, none of which is reached. ndarray offers no other way to such an
    // array, and a raw view has the same fields.
    let overlapping = unsafe {
        let raw = RawArrayView::from_shape_ptr((2, 2).strides((1, 1)), raw.as_ptr());
        std::mem::transmute::<RawArrayView<i32, Ix2>, ArrayViewMut2<'_, i32>>(raw)
    };
    assert_refused(SubViewMut::from_ndarray(overlapping), Invalid, &["[2, 2]", "[1, 1]", "overlap"]);
}

#[test]
fn an_owned_array_moves_in_and_out_without_a_copy() -> Result<()> {
    for axes in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        let array = cube().permuted_axes(axes);
        let (address, strides) = (array.as_ptr(), array.strides().to_vec());
        let view = OwnedView::from_ndarray(&Serial::new(), "cube", array)?;
        assert_eq!((view.as_ptr()?, &view.strides()[..]), (address, &strides[..]));
        let array = view.into_ndarray()?;
        assert_eq!((array.as_ptr(), array), (address, cube().permuted_axes(axes)));
    }
    Ok(())
}

#[test]
fn an_owned_array_with_any_strides_reaches_any_space() -> Result<()> {
    let mut inverted = cube().reversed_axes();
    inverted.invert_axis(Axis(1));
    let slices = [s![1.., .., ..], s![..1, .., ..], s![.., ..;2, ..;-3], s![.., ..0, ..]];
    for array in slices.map(|slice| cube().slice_move(slice)).into_iter().chain([cube(), inverted]) {
        let expected = array.to_owned();
        assert_eq!(OwnedView::from_ndarray(&AnySpace::from_env()?, "cube", array)?.into_ndarray()?, expected);
    }
    Ok(())
}

#[test]
fn extents_beyond_those_of_an_array_are_refused() -> Result<()> {
    let empty = View::<u8, 2>::zeros(&Host, "empty", [0, usize::MAX])?;
    assert_refused(empty.as_ndarray(), Invalid, &["\"empty\"", "too large"]);
    assert_refused(empty.into_ndarray(), Invalid, &["\"empty\"", "too large"]);
    Ok(())
}

#[test]
fn a_graph_refuses_a_borrowed_array() -> Result<()> {
    let (space, array) = (Serial::new(), array![1, 2]);
    let (x, mut y) = (SubView::from_ndarray(array.view()), View::<i32, 1>::zeros(&space, "y", [2])?);
    let recorded = space.record("g", || space.parallel_for("copy", 0..2, kernel!(|i| y[i] = x[i])));
    assert_refused(recorded, Invalid, &["borrowed memory"]);
    Ok(())
}
