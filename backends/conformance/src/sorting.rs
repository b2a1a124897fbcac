//! Sorts and binning, against the standard library's stable sort.

use std::cmp::Ordering;
use std::fmt::Debug;

use granum::prelude::*;
use granum::{ErrorKind, Result, View};
use granum_algorithms::{SortKey, argsort, bin_by_cell, sort, sort_by, sort_by_key};

use crate::support::{assert_elements, assert_refused, fault_of, scramble};

cases![
    known_answers,
    unsigned_keys,
    signed_keys,
    float_keys,
    lengths_around_tiles,
    uneven_keys_in_long_views,
    values_of_any_size,
    strided_views_and_their_gaps,
    argsort_is_stable,
    comparison_sort_is_stable,
    comparison_that_is_no_order_ends,
    fault_in_a_comparison_is_an_error,
    sort_after_a_fault_is_skipped,
    bins_list_their_items_in_order,
    cell_out_of_range_names_its_position,
    misfitting_views_are_refused,
    a_graph_refuses_sorts,
];

/// A key with its order according to the standard library.
trait Key: SortKey {
    fn from_low_bits(bits: u128) -> Self;
    fn std_cmp(&self, other: &Self) -> Ordering;
}

macro_rules! keys {
    ($compare:ident: $($key:ty),*) => {$(
        impl Key for $key {
            fn from_low_bits(bits: u128) -> Self {
                Self::from_le_bytes(*bits.to_le_bytes().first_chunk().unwrap())
            }

            fn std_cmp(&self, other: &Self) -> Ordering {
                self.$compare(other)
            }
        }
    )*};
}
keys!(cmp: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
keys!(total_cmp: f32, f64);

/// Shows a key as equal only to one with the same bits.
#[derive(Debug)]
struct Exact<K>(K);

impl<K: Key> PartialEq for Exact<K> {
    fn eq(&self, other: &Self) -> bool {
        self.0.std_cmp(&other.0).is_eq()
    }
}

fn random(seed: usize) -> u128 {
    u128::from(scramble(2 * seed).rotate_left(23)) << 64 | u128::from(scramble(2 * seed + 1).rotate_left(29))
}

/// The bits of key number `i`, in ways that take different paths through a radix sort.
const PATTERNS: [fn(usize) -> u128; 8] = [
    random,
    |i| random(scramble(i) as usize % 701),
    |i| random(i) >> (scramble(i) >> 57),
    |i| random(i) & 0x0300_ff1f,
    |i| random(i) & !0xffff_ff00 | 0x8000_0000,
    |i| if scramble(i) >> 60 == 0 { random(i) } else { u128::MAX },
    |i| i as u128,
    |i| !(i as u128 / 3),
];

fn keys_of<K: Key>(pattern: usize, len: usize) -> Vec<K> {
    (0..len).map(|i| K::from_low_bits(PATTERNS[pattern](i))).collect()
}

fn stable_order<K: Key>(keys: &[K]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by(|&a, &b| keys[a].std_cmp(&keys[b]));
    order
}

#[track_caller]
fn assert_keys<K: Key>(actual: Vec<K>, keys: &[K], order: &[usize], case: impl Debug) {
    let actual = Vec::from_iter(actual.into_iter().map(Exact));
    assert_elements(&actual, order.iter().map(|&i| Exact(keys[i])), (std::any::type_name::<K>(), keys.len(), case));
}

fn check_alone<K: Key, S: Space>(space: &S, pattern: usize, len: usize) -> Result<()> {
    let keys = keys_of::<K>(pattern, len);
    let mut view = View::from_slice(space, "keys", &keys)?;
    sort(space, &mut view)?;
    assert_keys(view.to_vec()?, &keys, &stable_order(&keys), pattern);
    Ok(())
}

fn check_pairs<K: Key, V: Element + PartialEq + Debug, S: Space>(
    space: &S,
    pattern: usize,
    len: usize,
    value: fn(usize) -> V,
) -> Result<()> {
    let keys = keys_of::<K>(pattern, len);
    let mut view = View::from_slice(space, "keys", &keys)?;
    let mut values = View::from_slice(space, "values", &Vec::from_iter((0..len).map(value)))?;
    sort_by_key(space, &mut view, &mut values)?;
    let order = stable_order(&keys);
    assert_keys(view.to_vec()?, &keys, &order, pattern);
    assert_elements(&values.to_vec()?, order.into_iter().map(value), (std::any::type_name::<(K, V)>(), pattern, len));
    Ok(())
}

fn check_type<K: Key, S: Space>(space: &S) -> Result<()> {
    (0..PATTERNS.len()).try_for_each(|pattern| check_alone::<K, S>(space, pattern, [20_011, 300][pattern.min(3) / 3]))
}

fn known_answers<S: Space>(space: &S) -> Result<()> {
    let mut sevens = View::from_slice(space, "sevens", &[7u32; 300])?;
    sort(space, &mut sevens)?;
    assert_eq!(sevens.to_vec()?, [7; 300]);
    let mut extremes = View::from_slice(space, "extremes", &[5, i64::MAX, i64::MIN, 0])?;
    sort(space, &mut extremes)?;
    assert_eq!(extremes.to_vec()?, [i64::MIN, 0, 5, i64::MAX]);
    let mut floats = View::from_slice(space, "floats", &[f64::NAN, 1.0, f64::NEG_INFINITY, 0.0, -0.0, -f64::NAN])?;
    sort(space, &mut floats)?;
    let expected = [-f64::NAN, f64::NEG_INFINITY, -0.0, 0.0, 1.0, f64::NAN];
    assert_eq!(Vec::from_iter(floats.to_vec()?.into_iter().map(f64::to_bits)), expected.map(f64::to_bits));
    Ok(())
}

fn unsigned_keys<S: Space>(space: &S) -> Result<()> {
    let checks = [check_type::<u8, S>, check_type::<u16, S>, check_type::<u32, S>, check_type::<u64, S>];
    checks.iter().try_for_each(|check| check(space))?;
    check_type::<u128, S>(space).and(check_type::<usize, S>(space))
}

fn signed_keys<S: Space>(space: &S) -> Result<()> {
    let checks = [check_type::<i8, S>, check_type::<i16, S>, check_type::<i32, S>, check_type::<i64, S>];
    checks.iter().try_for_each(|check| check(space))?;
    check_type::<i128, S>(space).and(check_type::<isize, S>(space))
}

fn float_keys<S: Space>(space: &S) -> Result<()> {
    check_type::<f32, S>(space).and(check_type::<f64, S>(space))?;
    check_pairs::<f32, u32, S>(space, 1, 20_011, |i| i as u32)
}

/// The ends of insertion, of the merge sort's runs and chunks, of a host's shares, and of a GPU's warps and tiles.
fn lengths_around_tiles<S: Space>(space: &S) -> Result<()> {
    for edge in [1, 8, 16, 24, 32, 256, 2048, 4096, 6144, 8192, 12_288] {
        for len in edge - 1..=edge + 1 {
            check_alone::<u32, S>(space, 0, len)?;
            check_pairs::<u64, u64, S>(space, 1, len, |i| i as u64)?;
        }
    }
    Ok(())
}

/// Long enough that a host splits them on one thread too, and that a GPU looks back over many tiles.
fn uneven_keys_in_long_views<S: Space>(space: &S) -> Result<()> {
    (0..PATTERNS.len()).try_for_each(|pattern| check_pairs::<u64, u64, S>(space, pattern, 70_001, |i| i as u64))?;
    check_alone::<u32, S>(space, 0, 270_001)
}

fn values_of_any_size<S: Space>(space: &S) -> Result<()> {
    let len = 13_001;
    check_pairs::<u32, _, S>(space, 1, len, |_| ())?;
    check_pairs::<u8, _, S>(space, 1, len, |i| i % 3 == 0)?;
    check_pairs::<i16, _, S>(space, 1, len, |i| [i as u8, (i >> 8) as u8, 3])?;
    check_pairs::<u32, _, S>(space, 1, len, |i| (i as u8, i as f64))?;
    check_pairs::<u32, _, S>(space, 3, len, |i| [i; 9])
}

fn strided_views_and_their_gaps<S: Space>(space: &S) -> Result<()> {
    for len in [5, 13_001] {
        let keys = keys_of::<i32>(1, len);
        let order = stable_order(&keys);
        let rows = Vec::from_iter(keys.iter().flat_map(|&key| [-1, key, -2]));
        let mut table = View::from_shape(space, "table", [len, 3], &rows)?;
        let mut values = View::from_slice(space, "values", &Vec::from_iter((0..len).rev()))?;
        sort_by_key(space, &mut *table.subview_mut((.., 1))?, &mut *values.reversed_mut(0)?)?;
        assert_elements(&table.to_vec()?, order.iter().flat_map(|&i| [-1, keys[i], -2]), len);
        assert_elements(&values.to_vec()?, order.iter().copied().rev(), len);

        let mut backwards = View::from_slice(space, "backwards", &keys)?;
        sort(space, &mut *backwards.reversed_mut(0)?)?;
        assert_elements(&backwards.to_vec()?, order.iter().rev().map(|&i| keys[i]), len);
    }
    Ok(())
}

fn argsort_is_stable<S: Space>(space: &S) -> Result<()> {
    for len in [0, 1, 13_001] {
        let keys = keys_of::<f32>(1, len);
        let view = View::from_slice(space, "keys", &keys)?;
        let mut order = View::<u32, 1, S>::zeros(space, "order", [len])?;
        argsort(space, &view, &mut order)?;
        assert_elements(&order.to_vec()?, stable_order(&keys).into_iter().map(|i| i as u32), len);
        assert_keys(view.to_vec()?, &keys, &Vec::from_iter(0..len), "the input");
    }
    Ok(())
}

fn comparison_sort_is_stable<S: Space>(space: &S) -> Result<()> {
    /// The size of an element decides that of a device's tiles, and whether it has any.
    fn check<const WORDS: usize, S: Space>(space: &S, lengths: &[usize]) -> Result<()> {
        for &len in lengths {
            let (mut pairs, modulus) = (Vec::from_iter((0..len).map(|i| (scramble(i) as u32, [i as u32; WORDS]))), 97);
            let mut view = View::from_slice(space, "pairs", &pairs)?;
            let compare =
                kernel!(|(a, b): ((u32, [u32; WORDS]), (u32, [u32; WORDS]))| (b.0 % modulus).cmp(&(a.0 % modulus)));
            sort_by(space, &mut *view.reversed_mut(0)?, compare)?;
            pairs.sort_by_key(|pair| pair.0 % modulus);
            assert_elements(&view.to_vec()?, pairs, len);
        }
        Ok(())
    }
    check::<0, S>(space, &[4351, 4352, 8705])?;
    check::<1, S>(space, &[0, 1, 16, 17, 18, 34, 35, 100, 1087, 1088, 1089, 4353, 20_011])?;
    check::<7, S>(space, &[271, 273, 3001])?;
    check::<40, S>(space, &[17, 500])?;

    #[derive(Clone, Copy, Element)]
    #[repr(align(32))]
    struct Wide(u64);
    let mut view = View::from_slice(space, "wide", &Vec::from_iter((0..300).rev().map(Wide)))?;
    sort_by(space, &mut view, kernel!(|(a, b): (Wide, Wide)| a.0.cmp(&b.0)))?;
    assert!(view.to_vec()?.iter().map(|wide| wide.0).eq(0..300));
    assert_refused(scratch::<Wide, 1, S, _>(space, "tile", [4]), ErrorKind::Invalid, &["\"tile\"", "aligned to 32"]);
    Ok(())
}

fn comparison_that_is_no_order_ends<S: Space>(space: &S) -> Result<()> {
    for (len, odds) in [(9, 1), (1000, 0), (1000, 1), (13_001, 2)] {
        let mut view = View::from_slice(space, "numbers", &Vec::from_iter(1..=len))?;
        let whim = kernel!(|(a, b): (usize, usize)| (scramble(a * len + b) >> 63).cmp(&odds));
        sort_by(space, &mut view, whim)?;
        assert!(view.to_vec()?.iter().all(|number| (1..=len).contains(number)));
    }
    Ok(())
}

fn fault_in_a_comparison_is_an_error<S: Space>(space: &S) -> Result<()> {
    let weights = View::<u32, 1, S>::zeros(space, "weights", [99])?;
    let mut items = View::from_slice(space, "items", &Vec::from_iter(0..100))?;
    let sorted = sort_by(space, &mut items, kernel!(|(a, b): (usize, usize)| weights[a].cmp(&weights[b])));
    assert_eq!(fault_of(space, sorted).kernel, "sort_by");
    Ok(())
}

fn sort_after_a_fault_is_skipped<S: Space>(space: &S) -> Result<()> {
    let keys = keys_of::<u32>(0, 13_001);
    let (mut view, mut out) = (View::from_slice(space, "keys", &keys)?, View::<u32, 1, S>::zeros(space, "out", [1])?);
    let launched = space.parallel_for("stray", 0..1, kernel!(|i| out[i] = view[i + 20_000]));
    assert_eq!(fault_of(space, launched.and_then(|()| sort(space, &mut view))).kernel, "stray");
    assert_eq!(view.to_vec()?, keys);
    sort(space, &mut view)?;
    assert_keys(view.to_vec()?, &keys, &stable_order(&keys), "after the fault");
    Ok(())
}

fn bins_list_their_items_in_order<S: Space>(space: &S) -> Result<()> {
    for (len, count) in [(0, 0), (0, 3), (500, 1), (13_001, 256), (13_001, 257), (300, 70_000), (30_001, 70_000)] {
        let cells = Vec::from_iter((0..len).map(|i| ((scramble(i) >> 20) % count) as i64));
        let mut order = View::<u32, 1, S>::zeros(space, "order", [len])?;
        let mut offsets = View::from_slice(space, "offsets", &vec![9; count as usize + 1])?;
        bin_by_cell(space, &*View::from_slice(space, "cells", &cells)?, &mut order, &mut offsets)?;
        let expected = stable_order(&cells);
        let starts = (0..=count as i64).map(|cell| expected.partition_point(|&i| cells[i] < cell) as u32);
        assert_elements(&offsets.to_vec()?, starts, (len, count));
        assert_elements(&order.to_vec()?, expected.iter().map(|&i| i as u32), (len, count));
    }
    Ok(())
}

fn cell_out_of_range_names_its_position<S: Space>(space: &S) -> Result<()> {
    for stray in [3i64, -1, 1 << 32, i64::MIN] {
        let cells = View::from_slice(space, "cells", &[2, 0, stray, 1, 7])?;
        let mut order = View::from_slice(space, "order", &[9u32; 5])?;
        let mut offsets = View::from_slice(space, "offsets", &[9; 4])?;
        let words = [r#""cells""#, &format!("cell {stray} at position 2"), "0..3"];
        assert_refused(bin_by_cell(space, &cells, &mut order, &mut offsets), ErrorKind::Invalid, &words);
        assert_eq!([order.to_vec()?, offsets.to_vec()?].concat(), [9; 9]);
    }
    Ok(())
}

fn misfitting_views_are_refused<S: Space>(space: &S) -> Result<()> {
    let bytes = |label, len| View::<u8, 1, S>::zeros(space, label, [len]);
    let refused = |result, words: &[&str]| assert_refused::<()>(result, ErrorKind::Invalid, words);
    refused(sort_by_key(space, &mut *bytes("a", 4)?, &mut *bytes("b", 3)?), &[r#""a" [4]"#, r#""b" [3]"#]);
    refused(argsort(space, &*bytes("a", 4)?, &mut *bytes("b", 3)?), &[r#""a" [4]"#, r#""b" [3]"#]);
    refused(argsort(space, &*bytes("a", 257)?, &mut *bytes("b", 257)?), &[r#""b""#, "256", "u8"]);
    argsort(space, &*bytes("a", 256)?, &mut *bytes("b", 256)?)?;
    let bin = |len, ends| bin_by_cell(space, &*bytes("a", len)?, &mut *bytes("b", len)?, &mut *bytes("c", ends)?);
    refused(bin(256, 2), &[r#""c""#, "256", "u8"]);
    refused(bin(0, 0), &[r#""c" has 0 offsets"#]);
    Ok(())
}

fn a_graph_refuses_sorts<S: Space>(space: &S) -> Result<()> {
    let view = |label| View::from_slice(space, label, &[1u32, 0]);
    let (mut a, mut b, mut c) = (view("a")?, view("b")?, view("c")?);
    let refused = |name: &str, work: &mut dyn FnMut() -> Result<()>| {
        assert_refused(space.record("step", work), ErrorKind::Invalid, &[&format!(r#"{name} on "a""#), r#""step""#]);
    };
    refused("sort", &mut || sort(space, &mut a));
    refused("sort_by_key", &mut || sort_by_key(space, &mut a, &mut b));
    refused("argsort", &mut || argsort(space, &a, &mut b));
    refused("sort_by", &mut || sort_by(space, &mut a, kernel!(|(x, y): (u32, u32)| x.cmp(&y))));
    refused("bin_by_cell", &mut || bin_by_cell(space, &a, &mut b, &mut c));
    assert_eq!([a.to_vec()?, b.to_vec()?, c.to_vec()?], [[1, 0]; 3]);
    Ok(())
}
