//! Atomic views: each operation on each type, under contention, and in teams.

use granum::prelude::*;
use granum::{AtomicNumber, Cause, Result, View};

use crate::support::{assert_elements, fault_of, scramble};
use crate::teams::leagues;

cases!(
    integer_operations_agree_with_plain_ones,
    float_operations_keep_subnormals_and_ignore_nan,
    contended_updates_are_all_applied,
    extremes_of_a_cell_that_holds_nan_terminate,
    a_team_operates_once,
    lanes_share_scratch,
    an_index_outside_is_a_fault,
);

/// For each pair of numbers, applies each operation to a cell that holds the first. Gives the results and the cells.
fn outcomes<T: AtomicNumber, S: Space>(space: &S, pairs: &[(T, T)]) -> Result<(Vec<[T; 8]>, Vec<T>)> {
    let len = pairs.len();
    let firsts = Vec::from_iter(pairs.iter().flat_map(|pair| [pair.0; 8]));
    let (mut cells, pairs) =
        (View::from_shape(space, "cells", [len, 8], &firsts)?, View::from_slice(space, "pairs", pairs)?);
    let mut found = View::<[T; 8], 1, S>::zeros(space, "found", [len])?;
    let operate = kernel!(cells = cells.atomic(), |i| {
        let (old, value) = pairs[i];
        cells.store([i, 0], value);
        found[i] = [
            cells.load([i, 0]),
            cells.swap([i, 1], value),
            cells.fetch_add([i, 2], value),
            cells.fetch_sub([i, 3], value),
            cells.fetch_min([i, 4], value),
            cells.fetch_max([i, 5], value),
            cells.compare_exchange([i, 6], old, value).unwrap_or(T::ONE),
            match cells.compare_exchange([i, 7], value, T::ONE) {
                Ok(_) => T::ZERO,
                Err(other) => other,
            },
        ];
    });
    space.parallel_for("operate", 0..len, operate)?;
    Ok((found.to_vec()?, cells.to_vec()?))
}

/// What `outcomes` gives for a pair, from its sum, difference, least and greatest.
fn expected<T: Number>((old, value): (T, T), same: bool, [sum, difference, least, greatest]: [T; 4]) -> [[T; 8]; 2] {
    let (failed, left) = if same { (T::ZERO, T::ONE) } else { (old, old) };
    [[value, old, old, old, old, old, old, failed], [value, value, sum, difference, least, greatest, value, left]]
}

fn all_pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect()
}

fn integers<T: AtomicNumber + Int, S: Space>(space: &S) -> Result<()> {
    let random = (0..5).map(|seed| scramble(seed).cast::<T>());
    let pairs =
        all_pairs(&Vec::from_iter([T::ZERO, T::ONE, !T::ZERO, T::LEAST, T::GREATEST].into_iter().chain(random)));
    let model = |&(a, b): &(T, T)| {
        let wrapped = [a.cast::<i128>() + b.cast::<i128>(), a.cast::<i128>() - b.cast::<i128>()].map(Number::cast);
        expected((a, b), a == b, [wrapped[0], wrapped[1], Ord::min(a, b), Ord::max(a, b)])
    };
    let (found, cells) = outcomes(space, &pairs)?;
    assert_elements(&found, pairs.iter().map(|pair| model(pair)[0]), std::any::type_name::<T>());
    assert_elements(&cells, pairs.iter().flat_map(|pair| model(pair)[1]), std::any::type_name::<T>());

    let firsts = Vec::from_iter(pairs.iter().flat_map(|pair| [pair.0; 3]));
    let (mut cells, operands) = (View::from_slice(space, "cells", &firsts)?, View::from_slice(space, "pairs", &pairs)?);
    let operate = kernel!(cells = cells.atomic(), |i| {
        let (old, value) = operands[i];
        let found =
            [cells.fetch_and(3 * i, value), cells.fetch_or(3 * i + 1, value), cells.fetch_xor(3 * i + 2, value)];
        found[0] == old && found[1] == old && found[2] == old
    });
    assert!(space.parallel_reduce("bits", 0..pairs.len(), All, operate)?);
    assert_elements(
        &cells.to_vec()?,
        pairs.iter().flat_map(|&(a, b)| [a & b, a | b, a ^ b]),
        std::any::type_name::<T>(),
    );
    Ok(())
}

fn integer_operations_agree_with_plain_ones<S: Space>(space: &S) -> Result<()> {
    let types = [integers::<u8, S>, integers::<i8, S>, integers::<u16, S>, integers::<i16, S>];
    let words = [integers::<u32, S>, integers::<i32, S>, integers::<usize, S>, integers::<i64, S>];
    [types, words].concat().iter().try_for_each(|test| test(space))
}

fn floats<T: AtomicNumber + Real, S: Space>(space: &S) -> Result<()> {
    let (normal, two) = (T::min_positive_value(), T::of(2.0));
    let tiny =
        [normal * T::epsilon(), normal * T::of(0.75), normal, normal * T::of(1.5), two.powi(-102), two.powi(-101)];
    let magnitudes = [T::ZERO, T::ONE, T::of(0.1), T::max_value(), T::infinity()].into_iter().chain(tiny);
    let pairs = all_pairs(&Vec::from_iter(magnitudes.flat_map(|x| [x, -x]).chain([T::nan()])));
    let model = |&(a, b): &(T, T)| {
        let zeros = if a.is_sign_negative() { [a, b] } else { [b, a] };
        let [least, greatest] = if a == b { zeros } else { [a.min(b), a.max(b)] };
        expected((a, b), Real::to_bits(a) == Real::to_bits(b), [a + b, a - b, least, greatest])
    };
    let bits = |x: T| (!x.is_nan()).then(|| Real::to_bits(x));
    let (found, cells) = outcomes(space, &pairs)?;
    for (k, actual) in [found.concat(), cells].into_iter().enumerate() {
        let wanted = pairs.iter().flat_map(|pair| model(pair)[k]).map(bits);
        assert_elements(&Vec::from_iter(actual.into_iter().map(bits)), wanted, (std::any::type_name::<T>(), k));
    }
    Ok(())
}

fn float_operations_keep_subnormals_and_ignore_nan<S: Space>(space: &S) -> Result<()> {
    floats::<f32, S>(space)?;
    floats::<f64, S>(space)
}

fn contended_updates_are_all_applied<S: Space>(space: &S) -> Result<()> {
    const N: usize = 60_000;
    let mut next = View::<u32, 0, S>::zeros(space, "next", [])?;
    let mut tickets = View::<u32, 1, S>::zeros(space, "tickets", [N])?;
    let mut bytes = View::<u8, 1, S>::zeros(space, "bytes", [7])?;
    let mut sums = View::<f32, 1, S>::zeros(space, "sums", [2])?;
    let mut products = View::from_slice(space, "products", &[1u64; 50])?;
    let contend = kernel!(
        next = next.atomic(),
        bytes = bytes.atomic(),
        sums = sums.atomic(),
        products = products.atomic(),
        |i| {
            tickets[i] = next.fetch_add([], 1);
            sums.fetch_add(0, 0.5);
            if i % 50 == 0 {
                bytes.fetch_add(i % 7, 3);
                sums.fetch_sub(1, f32::from_bits(1));
                products.update(i / 50 % 50, |old| old.wrapping_mul(3));
            }
        }
    );
    space.parallel_for("contend", 0..N, contend)?;
    let mut tickets = tickets.to_vec()?;
    tickets.sort_unstable();
    assert_elements(&tickets, 0..N as u32, "tickets");
    let hits = |byte| (0..N).step_by(50).filter(|i| i % 7 == byte).count();
    assert_elements(&bytes.to_vec()?, (0..7).map(|byte| (3 * hits(byte)) as u8), "bytes");
    assert_eq!(sums.to_vec()?, [N as f32 / 2.0, -f32::from_bits(N as u32 / 50)]);
    assert_eq!(products.to_vec()?, [3u64.pow(N as u32 / 2500); 50]);
    Ok(())
}

fn extremes_of_a_cell_that_holds_nan_terminate<S: Space>(space: &S) -> Result<()> {
    let mut cells = View::from_slice(space, "cells", &[f64::NAN; 3])?;
    let extremes = kernel!(cells = cells.atomic(), |i| {
        let value = if i % 3 == 0 { f64::NAN } else { i as f64 };
        cells.fetch_min(0, value);
        cells.fetch_max(1, value);
        cells.fetch_min(2, -f64::NAN);
        cells.fetch_max(2, f64::NAN);
    });
    space.parallel_for("extremes", 0..3000, extremes)?;
    let cells = cells.to_vec()?;
    assert!(cells[..2] == [1.0, 2999.0] && cells[2].is_nan(), "{cells:?}");
    Ok(())
}

fn a_team_operates_once<S: Space>(space: &S) -> Result<()> {
    for league in leagues(0..9) {
        let mut counts = View::<usize, 1, S>::zeros(space, "counts", [4])?;
        let mut seen = View::<usize, 2, S>::zeros(space, "seen", [9, 150])?;
        let operate = kernel!(counts = counts.atomic(), row = seen.rows(), |_| {
            let ticket = counts.fetch_add(0, 1);
            lane_for(0..150, row.elements(), |_, seen| *seen = ticket);
            thread_for(0..5, (), |_, ()| {
                counts.update(1, |old| old + 1);
                lane_for(0..11, (), |_, ()| _ = counts.fetch_add(2, 1));
            });
            lane_reduce(0..300, Max, |_| counts.fetch_add(3, 1));
        });
        space.parallel_for("operate", league.clone(), operate)?;
        assert_eq!(counts.to_vec()?, [9, 45, 495, 2700], "{league:?}");
        let mut rows = Vec::from_iter(seen.to_vec()?.chunks(150).map(<[_]>::to_vec));
        rows.sort();
        assert_elements(&rows, (0..9).map(|ticket| vec![ticket; 150]), league);
    }
    Ok(())
}

fn lanes_share_scratch<S: Space>(space: &S) -> Result<()> {
    for league in leagues(0..3) {
        let mut results = View::<(i16, f32, i64), 2, S>::zeros(space, "results", [3, 5])?;
        let tally = kernel!(
            row = results.rows(),
            small = scratch(space, "small", [5])?,
            sums = scratch(space, "sums", [5])?,
            least = large_scratch(space, "least", [5])?,
            |team: usize| {
                lane_for(0..200, (small.atomic(), sums.atomic(), least.atomic()), |k, (small, sums, least)| {
                    small.fetch_sub(k % 5, 1i16);
                    sums.fetch_add(k % 5, if k % 5 == 0 { f32::from_bits(1) } else { 0.25 });
                    least.fetch_min(k % 5, -((team * k) as i64));
                });
                lane_for(0..5, row.elements(), |k, result| *result = (small[k], sums[k], least[k]));
            }
        );
        space.parallel_for("tally", league.clone(), tally)?;
        let sum = |k| if k == 0 { f32::from_bits(40) } else { 10.0 };
        let expected = (0..3).flat_map(|team| (0..5).map(move |k| (-40, sum(k), -team * (195 + k))));
        assert_elements(&results.to_vec()?, expected, league);
    }
    Ok(())
}

fn an_index_outside_is_a_fault<S: Space>(space: &S) -> Result<()> {
    let mut counts = View::<u32, 2, S>::zeros(space, "counts", [2, 70])?;
    let (stray, line) = (kernel!(counts = counts.atomic(), |i| _ = counts.fetch_add([1, i], 1)), line!());
    let fault = fault_of(space, space.parallel_for("stray", 0..71, stray));
    assert_eq!((fault.file, fault.line), (file!(), line));
    assert_eq!(fault.cause, Cause::OutsideView { view: "counts".into(), index: vec![1, 70], extents: vec![2, 70] });
    Ok(())
}
