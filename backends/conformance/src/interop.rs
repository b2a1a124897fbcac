//! Vectors, borrowed slices, addresses and foreign memory.

use granum::ErrorKind::Invalid;
use granum::backend::Backend;
use granum::prelude::*;
use granum::{Complex, ForeignView, Result, SubView, SubViewMut, View};

use crate::support::assert_refused;

cases![
    a_vector_becomes_a_view_and_back,
    a_permuted_owner_keeps_its_order_of_axes,
    a_graph_keeps_a_vector_alive,
    a_borrowed_slice_joins_a_host_space,
    an_address_does_not_hide_a_fault,
    kernels_and_copies_reach_foreign_memory,
    bad_foreign_memory_is_refused,
    a_graph_refuses_foreign_memory_and_addresses,
];

fn is_host(space: &impl Space) -> bool {
    matches!(space.backend(), Backend::Host(_))
}

fn add<S: Space>(space: &S, y: &mut View<i32, 1, S>, x: &View<i32, 1, S>) -> Result<()> {
    space.parallel_for("add", 0..y.len(), kernel!(|i| y[i] += x[i]))
}

fn a_vector_becomes_a_view_and_back<S: Space>(space: &S) -> Result<()> {
    let elements = vec![1, 2, 3, 4, 5, 6];
    let address = elements.as_ptr();
    let mut view = View::from_vec(space, "v", [2, 3], elements)?;
    assert_eq!(view.as_ptr()? == address, is_host(space));
    add(space, &mut *view.subview_mut((1, ..))?, &View::from_vec(space, "x", [3], vec![10, 20, 30])?)?;
    let elements = view.into_vec()?;
    assert_eq!(elements, [1, 2, 3, 14, 25, 36]);
    assert!(!is_host(space) || elements.as_ptr() == address);

    assert_eq!(View::from_vec(space, "none", [0, 3], Vec::<u8>::new())?.into_vec()?, []);
    assert_eq!(View::from_slice(space, "copied", &[7, 8])?.into_vec()?, [7, 8]);
    assert_refused(View::from_vec(space, "short", [2, 2], vec![1; 3]), Invalid, &["\"short\"", "3 elements", "[2, 2]"]);
    Ok(())
}

fn a_permuted_owner_keeps_its_order_of_axes<S: Space>(space: &S) -> Result<()> {
    let columns = View::from_vec(space, "columns", [3, 2], vec![1, 4, 2, 5, 3, 6])?.into_permuted([1, 0])?;
    assert_eq!((columns.extents(), columns.strides()), ([2, 3], [1, 2]));
    assert!(columns.is_contiguous() && !columns.subview((0, ..))?.is_contiguous());
    assert!(!columns.reversed(0)?.is_contiguous());
    assert_eq!(columns.into_vec()?, [1, 2, 3, 4, 5, 6]);

    let mut cube = View::from_vec(space, "cube", [2, 1, 2], vec![1, 2, 3, 4])?.into_permuted([2, 0, 1])?;
    cube.resize([2, 2, 3])?;
    assert_eq!(cube.strides(), [1, 6, 2]);
    assert_eq!(cube.subview((.., .., 0))?.to_vec()?, [1, 3, 2, 4]);
    assert_refused(cube.into_permuted([0, 0, 1]), Invalid, &["\"cube\"", "[0, 0, 1]"]);
    Ok(())
}

fn a_graph_keeps_a_vector_alive<S: Space>(space: &S) -> Result<()> {
    let (x, mut y) = (View::from_vec(space, "x", [2], vec![1, 2])?, View::from_vec(space, "y", [2], vec![0, 0])?);
    let mut graph = space.record("add", || add(space, &mut y, &x))?;
    assert_refused(graph.replay((&mut y, &*x.subview(..1)?)), Invalid, &["\"x\""]);
    graph.replay((&mut *y, &*x))?;
    let mut taken = x.into_vec()?;
    assert_eq!(taken, [1, 2]);
    taken.fill(100);
    graph.replay(&mut y)?;
    assert_eq!(y.into_vec()?, [2, 4]);
    Ok(())
}

fn a_borrowed_slice_joins_a_host_space<S: Space>(space: &S) -> Result<()> {
    let (x, mut y) = ([1, 2], [10, 20]);
    let (x, target) = (SubView::from_slice(&x, [2])?.in_space(space), SubViewMut::from_slice(&mut y, [2])?);
    let own = View::from_slice(space, "own", &[5])?;
    assert_eq!(own.in_space(space)?.to_vec()?, [5]);
    if is_host(space) {
        add(space, &mut *target.into_space(space)?, &*x?)?;
        assert_eq!((y, own.in_space(&Host)?[0]), ([11, 22], 5));
    } else {
        assert_refused(x, Invalid, &["\"slice\"", space.name(), "deep_copy"]);
        assert_refused(target.into_space(space), Invalid, &["\"slice\"", space.name()]);
        assert_refused(own.in_space(&Host), Invalid, &["\"own\"", space.name()]);
    }
    Ok(())
}

fn an_address_does_not_hide_a_fault<S: Space>(space: &S) -> Result<()> {
    let (short, mut y) = (View::from_slice(space, "short", &[1])?, View::from_slice(space, "y", &[0, 0])?);
    let shared = add(space, &mut y, &short).and_then(|()| y.as_ptr().map(drop));
    let exclusive = add(space, &mut y, &short).and_then(|()| y.as_mut_ptr().map(drop));
    for result in [shared, exclusive] {
        assert_refused(result, granum::ErrorKind::Fault, &["\"add\"", "\"short\""]);
    }
    assert_eq!(y.reversed(0)?.as_ptr()?, y.as_ptr()?.wrapping_add(1));
    assert!(!View::<u8, 1, S>::zeros(space, "empty", [0])?.as_ptr()?.is_null());
    Ok(())
}

fn kernels_and_copies_reach_foreign_memory<S: Space>(space: &S) -> Result<()> {
    let mut owner = View::from_slice(space, "owner", &[1, 2, 3, 4, 5, 6])?;
    let last = owner.as_mut_ptr()?.wrapping_add(5);
    // SAFETY: the elements are those at 5, 3, 2 and 0, and their owner rests until the view is dropped.
    let mut view = unsafe { ForeignView::from_raw_parts(space, "foreign", last, [2, 2], [-3, -2]) }?;
    assert_eq!(view.to_vec()?, [6, 4, 3, 1]);
    space.parallel_for("scale", [0..2, 0..2], kernel!(|[i, j]| view[[i, j]] *= 10))?;
    view.subview_mut((1, ..))?.copy_from_slice(&[7, 8])?;
    let overrun = space.parallel_reduce("overrun", 0..3, Sum, kernel!(|i| view[[i, 0]]));
    assert_refused(overrun, granum::ErrorKind::Fault, &["\"foreign\"", "[2, 0]"]);
    drop(view);
    assert_eq!(owner.to_vec()?, [8, 2, 7, 40, 5, 60]);
    Ok(())
}

fn bad_foreign_memory_is_refused<S: Space>(space: &S) -> Result<()> {
    let mut owner = View::<f64, 1, S>::zeros(space, "owner", [16])?;
    let (start, null) = (owner.as_mut_ptr()?, std::ptr::null_mut());
    // SAFETY: each view is refused, empty, or within the owner, which rests.
    unsafe {
        let view = |data: *mut f64, extents, strides| ForeignView::from_raw_parts(space, "bad", data, extents, strides);
        assert_eq!(view(null, [0, 3], [3, 1])?.to_vec()?, []);
        assert_refused(view(null, [1, 1], [1, 1]), Invalid, &["\"bad\"", "null"]);
        assert_refused(ForeignView::from_raw_parts(space, "scalar", null, [], []), Invalid, &["null"]);
        assert_refused(view(start.wrapping_byte_add(4), [1, 1], [1, 1]), Invalid, &["\"bad\"", "8 bytes"]);
        assert_refused(view(start, [2, 3], [2, 1]), Invalid, &["\"bad\"", "overlap"]);
        assert_refused(view(start, [2, 3], [0, 1]), Invalid, &["\"bad\"", "overlap"]);
        assert_refused(view(start, [3, 1], [isize::MIN, 1]), granum::ErrorKind::OutOfMemory, &["address space"]);

        let pairs = ForeignView::from_raw_parts(space, "pairs", start.wrapping_add(1).cast::<Complex<f64>>(), [2], [1]);
        if is_host(space) {
            assert_eq!(pairs?.to_vec()?, [Complex::new(0.0, 0.0); 2]);
        } else {
            assert_refused(pairs, Invalid, &["\"pairs\"", "16 bytes"]);
        }
    }
    Ok(())
}

fn a_graph_refuses_foreign_memory_and_addresses<S: Space>(space: &S) -> Result<()> {
    let (mut owner, mut y) = (View::from_slice(space, "owner", &[1, 2])?, View::from_slice(space, "y", &[0, 0])?);
    // SAFETY: the owner rests, and outlives the view.
    let x = unsafe { ForeignView::from_raw_parts(space, "x", owner.as_mut_ptr()?, [2], [1]) }?;
    assert_refused(space.record("g", || add(space, &mut y, &x)), Invalid, &["borrowed memory", "\"add\""]);
    assert_refused(space.record("g", || deep_copy(&mut y, &x)), Invalid, &["copy \"x\""]);
    assert_refused(space.record("g", || y.as_ptr().map(drop)), Invalid, &["address", "\"y\""]);
    Ok(())
}
