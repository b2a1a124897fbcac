//! The algorithms on random strided views, against those of slices and iterators.

use granum::prelude::*;
use granum::{ErrorKind, Result, UniqueIndices, View};
use granum_algorithms::*;

use crate::support::{assert_elements, assert_refused, fault_of, scramble};

cases!(
    queries_agree_with_iterators,
    bounds_agree_with_partition_point,
    transforms_agree_with_iterators,
    rearrangements_agree_with_slices,
    selections_agree_with_vectors,
    a_long_partition_keeps_both_orders,
    runs_agree_with_chunk_by,
    long_runs_are_combined_in_order,
    runs_cross_the_parts_of_a_long_input,
    bad_arguments_are_named,
);

/// Shows `check` views of several lengths, every other one stepped and reversed, each with its elements.
fn for_each_view<S: Space>(space: &S, check: impl Fn(&mut View<i32, 1, S>, Vec<i32>) -> Result<()>) -> Result<()> {
    for (case, n) in [0, 1, 2, 33, 255, 4097, 8192, 8193, 20_000].into_iter().enumerate() {
        // Few values and short runs of them make ties.
        let elements = Vec::from_iter((0..n).map(|i| (scramble(case * n + i / 3) >> 58) as i32 - 20));
        let mut whole = View::<i32, 1, S>::zeros(space, "whole", [3 * n])?;
        let mut view = match case % 2 {
            0 => whole.subview_mut(n..2 * n)?,
            _ => whole.subview_mut(step(.., 3))?.into_reversed(0)?,
        };
        view.copy_from_slice(&elements)?;
        check(&mut view, elements)?;
        view.fill(0)?;
        assert_elements(&whole.to_vec()?, vec![0; 3 * n], "beside the view");
    }
    Ok(())
}

fn queries_agree_with_iterators<S: Space>(space: &S) -> Result<()> {
    for_each_view(space, |view, mut elements| {
        let all = || elements.iter().copied();
        assert_eq!(transform_reduce(space, view, Sum, kernel!(|x: i32| x * x))?, all().map(|x| x * x).sum::<i32>());
        for value in [-21, 7, 43] {
            assert_eq!(count(space, view, value)?, all().filter(|&x| x == value).count());
            assert_eq!(find(space, view, value)?, all().position(|x| x == value));
            assert_eq!(all_of(space, view, kernel!(|x| x > value))?, all().all(|x| x > value));
            assert_eq!(any_of(space, view, kernel!(|x| x > value))?, all().any(|x| x > value));
        }
        assert_eq!(min_element(space, view)?, all().zip(0..).min());
        assert_eq!(max_element(space, view)?, all().zip(0..).min_by_key(|&(x, i)| (-x, i)));
        assert_eq!(is_sorted(space, view)?, elements.is_sorted());
        assert!(equal(space, view, &*View::from_slice(space, "same", &elements)?)?);
        let before = elements.clone();
        elements.sort();
        let sorted = View::from_slice(space, "sorted", &elements)?;
        assert!(is_sorted(space, &sorted)?);
        assert_eq!(equal(space, view, &sorted)?, before == elements);
        assert_eq!(equal(space, &sorted, &*sorted.subview(..0)?)?, elements.is_empty());
        Ok(())
    })
}

fn bounds_agree_with_partition_point<S: Space>(space: &S) -> Result<()> {
    let wanted = Vec::from_iter(-22..46);
    let values = View::from_slice(space, "values", &wanted)?;
    for_each_view(space, |view, mut elements| {
        elements.sort();
        view.copy_from_slice(&elements)?;
        let mut positions = View::<usize, 1, S>::zeros(space, "positions", [wanted.len()])?;
        lower_bound(space, view, &values, &mut positions)?;
        assert_elements(&positions.to_vec()?, wanted.iter().map(|v| elements.partition_point(|x| x < v)), "lower");
        upper_bound(space, view, &values, &mut positions)?;
        assert_elements(&positions.to_vec()?, wanted.iter().map(|v| elements.partition_point(|x| x <= v)), "upper");
        Ok(())
    })
}

fn transforms_agree_with_iterators<S: Space>(space: &S) -> Result<()> {
    for_each_view(space, |view, elements| {
        let (n, mut out) = (elements.len(), view.try_clone()?);
        transform(space, view, &mut out, kernel!(|x: i32| 3 * x))?;
        assert_elements(&out.to_vec()?, elements.iter().map(|x| 3 * x), "transform");
        adjacent_difference(space, view, &mut out)?;
        let earlier = [0].iter().chain(&elements);
        assert_elements(&out.to_vec()?, elements.iter().zip(earlier).map(|(x, earlier)| x - earlier), "differences");
        iota(space, view, i32::MAX - 5)?;
        assert_elements(&view.to_vec()?, (0..n as i32).map(|i| i.wrapping_add(i32::MAX - 5)), "iota");
        Ok(())
    })
}

fn rearrangements_agree_with_slices<S: Space>(space: &S) -> Result<()> {
    for_each_view(space, |view, mut elements| {
        let n = elements.len();
        reverse(space, view)?;
        elements.reverse();
        for count in [0, n / 3, n / 2, n - n / 7, n] {
            rotate_left(space, view, count)?;
            elements.rotate_left(count);
            assert_elements(&view.to_vec()?, elements.clone(), (n, count));
        }
        let mut order = Vec::from_iter(0..n);
        order.sort_by_key(|&i| scramble(i));
        let (indices, mut gathered) = (View::from_slice(space, "indices", &order)?, view.try_clone()?);
        gather(space, view, &indices, &mut gathered)?;
        assert_elements(&gathered.to_vec()?, order.iter().map(|&i| elements[i]), "gather");
        view.fill(0)?;
        scatter(space, &gathered, &UniqueIndices::new(&indices, n)?, view)?;
        assert_elements(&view.to_vec()?, elements, "scatter");
        Ok(())
    })
}

fn selections_agree_with_vectors<S: Space>(space: &S) -> Result<()> {
    for_each_view(space, |view, elements| {
        let (small, large): (Vec<i32>, Vec<i32>) = elements.iter().partition(|&&x| x < 5);
        let mut out = view.try_clone()?;
        let count = copy_if(space, view, &mut out, kernel!(|x| x < 5))?;
        assert_elements(&out.to_vec()?[..count], small.clone(), "copy_if");
        assert_eq!(stable_partition(space, view, kernel!(|x| x < 5))?, small.len());
        assert_elements(&view.to_vec()?, [&small[..], &large].concat(), "stable_partition");
        view.copy_from_slice(&elements)?;
        assert_eq!(remove_if(space, view, kernel!(|x| x < 5))?, large.len());
        assert_elements(&view.to_vec()?, [&large, &elements[large.len()..]].concat(), "remove_if");
        Ok(())
    })
}

fn a_long_partition_keeps_both_orders<S: Space>(space: &S) -> Result<()> {
    let elements = Vec::from_iter((0..300_007).map(scramble));
    for limit in [u64::MAX / 5, u64::MAX / 5 * 4] {
        let (small, large): (Vec<u64>, Vec<u64>) = elements.iter().partition(|&&x| x < limit);
        let mut view = View::from_slice(space, "view", &elements)?;
        assert_eq!(stable_partition(space, &mut view, kernel!(|x| x < limit))?, small.len());
        assert_elements(&view.to_vec()?, [small, large].concat(), limit);
    }
    Ok(())
}

fn runs_agree_with_chunk_by<S: Space>(space: &S) -> Result<()> {
    for_each_view(space, |view, mut elements| {
        for sorted in [false, true] {
            if sorted {
                elements.sort();
            }
            view.copy_from_slice(&elements)?;
            let pairs = Vec::from_iter(elements.iter().copied().zip(0i64..));
            let runs = || pairs.chunk_by(|a, b| a.0 == b.0);
            let values = View::from_slice(space, "values", &Vec::from_iter(0..pairs.len() as i64))?;
            let (mut keys, mut totals) = (view.try_clone()?, values.try_clone()?);
            let count = reduce_by_key(space, view, &values, &mut keys, &mut totals, Sum)?;
            assert_elements(&keys.to_vec()?[..count], runs().map(|run| run[0].0), "keys");
            let sums = runs().map(|run| run.iter().map(|pair| pair.1).sum());
            assert_elements(&totals.to_vec()?[..count], sums, "totals");
            assert_eq!(unique(space, view)?, count);
            assert_elements(&view.to_vec()?[..count], runs().map(|run| run[0].0), "unique");
        }
        Ok(())
    })
}

/// Joins ranges, and spoils the result unless the second starts where the first ends.
#[derive(Clone, Copy, Element)]
struct Adjoin;

#[device]
impl Reducer for Adjoin {
    type Value = [u32; 2];

    fn identity(&self) -> [u32; 2] {
        [0, 0]
    }

    fn combine(&self, left: [u32; 2], right: [u32; 2]) -> [u32; 2] {
        if left[1] == 0 { right } else { [if left[1] == right[0] { left[0] } else { u32::MAX }, right[1]] }
    }
}

fn long_runs_are_combined_in_order<S: Space>(space: &S) -> Result<()> {
    let lengths = [16, 1, 15, 17, 255, 256, 4097, 2, 9000, 31];
    let keys = Vec::from_iter((0..lengths.len()).flat_map(|run| std::iter::repeat_n(run % 2 == 0, lengths[run])));
    let values = View::from_slice(space, "values", &Vec::from_iter((0..keys.len() as u32).map(|i| [i, i + 1])))?;
    let keys = View::from_slice(space, "keys", &keys)?;
    let (mut found, mut totals) = (keys.subview(..10)?.try_clone()?, values.subview(..10)?.try_clone()?);
    assert_eq!(reduce_by_key(space, &keys, &values, &mut found, &mut totals, Adjoin)?, 10);
    let start = |run: usize| lengths[..run].iter().sum::<usize>() as u32;
    assert_elements(&totals.to_vec()?, (0..10).map(|run| [start(run), start(run + 1)]), "totals");
    assert_elements(&found.to_vec()?, (0..10).map(|run| run % 2 == 0), "keys");
    let refused = reduce_by_key(space, &keys, &values, &mut found, &mut *totals.subview_mut(1..)?, Adjoin);
    assert_refused(refused, ErrorKind::Invalid, &["10 runs", "\"values\" has only 9"]);
    Ok(())
}

fn runs_cross_the_parts_of_a_long_input<S: Space>(space: &S) -> Result<()> {
    let lengths =
        Vec::from_iter([1 << 16, 3, 150_000].into_iter().chain((0..40_000).map(|k| 1 + k % 7)).chain([70_000]));
    let keys = Vec::from_iter((0..lengths.len()).flat_map(|run| std::iter::repeat_n(run as u16, lengths[run])));
    let (ones, keys) =
        (View::from_slice(space, "ones", &vec![1; keys.len()])?, View::from_slice(space, "keys", &keys)?);
    let (mut found, mut totals) = (keys.try_clone()?, ones.try_clone()?);
    let refused = reduce_by_key(space, &keys, &ones, &mut found, &mut *totals.subview_mut(..40_003)?, Sum);
    assert_refused(refused, ErrorKind::Invalid, &["40004 runs"]);
    assert_eq!(totals.to_vec()?, ones.to_vec()?, "a refusal leaves the outputs as they were");
    assert_eq!(reduce_by_key(space, &keys, &ones, &mut found, &mut totals, Sum)?, 40_004);
    assert_elements(&found.to_vec()?[..40_004], 0..40_004, "keys");
    assert_elements(&totals.to_vec()?[..40_004], lengths, "totals");
    Ok(())
}

fn bad_arguments_are_named<S: Space>(space: &S) -> Result<()> {
    let (a, mut b) = (View::from_slice(space, "a", &[0, 1, 3])?, View::from_slice(space, "b", &[0, 0])?);
    let words = ["adjacent_difference", "\"a\" [3]", "\"b\" [2]"];
    assert_refused(adjacent_difference(space, &a, &mut b), ErrorKind::Invalid, &words);
    assert_refused(rotate_left(space, &mut b, 3), ErrorKind::Invalid, &["\"b\" [2] by 3"]);
    assert_refused(unique_copy(space, &a, &mut b), ErrorKind::Invalid, &["keeps 3 values", "\"b\" has only 2"]);
    let fault = fault_of(space, gather(space, &a, &*a.subview(1..)?, &mut b));
    assert_eq!(fault.cause.to_string(), r#"index [3] is outside view "a" with extents [3]"#);
    let recorded = space.record("graph", || unique_copy(space, &a, &mut b).map(drop));
    assert_refused(recorded, ErrorKind::Invalid, &["\"unique\"", "\"graph\""]);
    Ok(())
}
