//! Ranges, arrays, slices and iterators.

use granum::prelude::*;
use granum::{Result, View};

cases!(
    slices_split_and_sort,
    ranges_step_and_reverse,
    iterators_over_arrays,
    iterators_search,
    slices_borrow_arrays,
    pieces_are_arguments
);

fn ranges_step_and_reverse<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let mut trails = [0i64; 6];
        let mut note = |trail: usize, k: i64| trails[trail] = trails[trail].wrapping_mul(31).wrapping_add(k + 1);
        for k in (2..i).step_by(3) {
            note(0, k as i64);
        }
        for k in (-3..=i as i32).rev() {
            note(1, k.into());
        }
        for k in (0..i).rev().step_by(4) {
            note(2, k as i64);
        }
        for k in (1..i + 1).step_by(4).rev() {
            note(3, k as i64);
        }
        for k in 250 - i as u8..=u8::MAX {
            note(4, k.into());
        }
        for (place, k) in (i8::MIN..i8::MAX).skip(i).take(3).enumerate() {
            note(5, place as i64 * k as i64);
        }
        (trails, (3..7).contains(&i), (3..=7).contains(&i))
    })
}

fn iterators_over_arrays<S: Space>(space: &S) -> Result<()> {
    let weights = [0.1, 0.7, -0.3, 1.9];
    same_as_rust!(space, |i| {
        let mut values: [f64; 4] = std::array::from_fn(|k| (i * k) as f64 / 3.0);
        for (k, (value, weight)) in values.iter_mut().zip(weights).enumerate() {
            *value += weight * k as f64;
        }
        for value in &mut values {
            *value -= 1.0;
        }
        let mut last = 0.0;
        for &value in &values {
            last = value - last;
        }
        let dot: f64 = values.iter().zip(&weights).map(|(a, b)| a * b).sum();
        let horner = values.iter().rev().fold(0.0, |sum, value| sum * 0.5 + value);
        let factorial = (1..=i as u64).product::<u64>();
        (values, values.map(|value| value as i32), last, dot, horner, factorial, values.iter().copied().sum::<f64>())
    })
}

fn iterators_search<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let keys: [usize; 5] = std::array::from_fn(|k| (i * k + 3) % 7);
        let mut odd_digits = 0;
        for key in keys.iter().filter(|key| **key % 2 == 1) {
            odd_digits = 10 * odd_digits + key;
        }
        (
            keys.iter().position(|&key| key == 5).unwrap_or(9),
            [keys.iter().any(|&key| key % 4 == 0), keys.iter().all(|&key| key > 1), keys.contains(&6)],
            [*keys.iter().min().unwrap(), keys.into_iter().max().unwrap(), (0..i).max().unwrap_or(99)],
            keys.iter().find(|key| **key > 4).copied().unwrap_or(0),
            [(0..i).count(), keys.iter().filter(|key| **key > 2).count()],
            (0..i).filter(|k| k % 3 == 0).map(|k| k * k).sum::<usize>(),
            odd_digits,
            keys.iter().map(|&key| key as f64).fold(0.0, f64::max),
        )
    })
}

#[device]
fn sort(keys: &mut [u32]) {
    for end in 1..keys.len() {
        let mut k = end;
        while k > 0 && keys[k - 1] > keys[k] {
            keys.swap(k - 1, k);
            k -= 1;
        }
    }
}

#[device]
fn ends(keys: &[u32]) -> u32 {
    match keys {
        [] => 0,
        [only] => *only,
        [0, ..] => 1,
        [first, .., last] => 100 * first + last,
    }
}

fn slices_borrow_arrays<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let mut keys: [u32; 6] = std::array::from_fn(|k| ((i + 2) * (k + 1) * 5 % 11) as u32);
        sort(&mut keys[i % 3..]);
        let mut other = [0; 6];
        other[..3].copy_from_slice(&keys[2..=4]);
        other[4..].fill(8);
        other.reverse();
        let [a, b, ..] = &mut other;
        std::mem::swap(a, b);
        let beyond = keys.get(i).copied().unwrap_or(50);
        (keys, other, [ends(&keys[..i % 4]), ends(&other[2..])], beyond, keys == other)
    })
}

#[device]
fn normalise<S: Space>(row: &mut View<f64, 1, S>, weights: &View<f64, 1, S>) -> f64 {
    let total: f64 = weights.iter().zip(row.iter()).map(|(weight, x)| weight * x).sum();
    for k in 0..row.len() {
        row[k] /= total;
    }
    total
}

fn pieces_are_arguments<S: Space>(space: &S) -> Result<()> {
    let weights = View::<f64, 1, S>::from_slice(space, "weights", &[1.0, 2.0])?;
    let mut table = View::<f64, 2, S>::from_shape(space, "table", [2, 2], &[2.0, 1.0, 4.0, 6.0])?;
    let mut totals = View::<f64, 1, S>::zeros(space, "totals", [2])?;
    space.parallel_for(
        "normalise",
        0..2,
        kernel!(row = table.rows(), total = totals.elements(), |_| *total = normalise(row, &weights)),
    )?;
    assert_eq!((table.to_vec()?, totals.to_vec()?), (vec![0.5, 0.25, 0.25, 0.375], vec![4.0, 16.0]));
    Ok(())
}

fn slices_split_and_sort<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let mut x: [f64; 7] = std::array::from_fn(|k| ((i + 3) * (k + 2) % 5) as f64);
        let steepest =
            x.windows(2).map(|pair| pair[1] - pair[0]).enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let nearest = (0..7).filter(|k| *k != i).min_by_key(|&k| x[k] as u8).unwrap();
        let mut trail = x.chunks(3).chain(x.chunks_exact(4)).fold(0, |trail, chunk| 5 * trail + chunk.len());
        for (k, value) in x.iter().filter_map(|x| (*x as usize).checked_sub(2)).enumerate() {
            trail += k * value;
        }
        x.chunks_mut(2).for_each(|chunk| chunk[0] += 0.5);
        let (low, high) = x.split_at_mut(1 + i % 5);
        std::mem::swap(&mut low[0], &mut high[1]);
        x.rotate_left(std::hint::select_unpredictable(i % 3 == 0, i % 8, 1));
        let (mut sorted, mut order) = (x, [0, 1, 2, 3, 4, 5, 6]);
        sorted.sort_by(f64::total_cmp);
        order.sort_by_key(|&k| x[k] as i32);
        let wave: granum::Complex<f64> = x.iter().map(|&x| granum::Complex::new(x, 1.0)).sum();
        (steepest, nearest, trail, x, sorted, order, sorted.partition_point(|x| *x < 2.0), wave)
    })
}
