//! The portable functions, whose every bit is a format.

use std::f64::consts::{E, FRAC_PI_2, LN_2, LN_10, PI};

use granum::math::{cos, exp, ln, ln_of_normal, sin, sin_cos, sin_cos_turns};
use granum::prelude::*;
use granum::{Result, View};

use crate::support::{assert_elements, scramble};

cases!(special_arguments, known_values, pinned_bits);

/// exp, ln, sin and cos, and then the restricted functions at an argument within their range.
#[device]
fn all_of<T: Real>(x: T) -> [T; 7] {
    let (sine, cosine) = sin_cos_turns(if x.abs() <= T::of(1e6) { x } else { T::ZERO });
    [exp(x), ln(x), sin(x), cos(x), sine, cosine, ln_of_normal(if x.is_normal() { x.abs() } else { T::ONE })]
}

fn evaluate<T: Real, S: Space>(space: &S, inputs: &[T]) -> Result<Vec<[T; 7]>> {
    let x = View::<T, 1, S>::from_slice(space, "x", inputs)?;
    let mut y = View::<[T; 7], 1, S>::zeros(space, "y", [x.len()])?;
    space.parallel_for("functions", 0..x.len(), kernel!(|i| y[i] = all_of(x[i])))?;
    y.to_vec()
}

/// The bits of a number, with all NaNs alike.
fn bits<T: Real>(x: T) -> u64 {
    if x.is_nan() { u64::MAX } else { Real::to_bits(x).cast() }
}

fn special_arguments<S: Space>(space: &S) -> Result<()> {
    special::<f32, S>(space).and_then(|()| special::<f64, S>(space))
}

fn special<T: Real, S: Space>(space: &S) -> Result<()> {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let table = [
        (0.0, [1.0, -inf, 0.0, 1.0]),
        (-0.0, [1.0, -inf, -0.0, 1.0]),
        (-1e-30, [1.0, nan, -1e-30, 1.0]),
        (inf, [inf, inf, nan, nan]),
        (-inf, [0.0, nan, nan, nan]),
        (nan, [nan; 4]),
        (-nan, [nan; 4]),
    ];
    for (found, (x, expected)) in evaluate(space, &table.map(|(x, _)| T::of(x)))?.into_iter().zip(table) {
        assert_elements(&found.map(bits)[..4], expected.map(|y| bits(T::of(y))), x);
    }
    let extremes = evaluate(space, &[T::max_value(), T::min_value(), T::ONE])?;
    assert_eq!([extremes[0][0], extremes[1][0], extremes[2][1]].map(bits), [inf, 0.0, 0.0].map(|y| bits(T::of(y))));
    let quarters = evaluate(space, &[0.25, 0.5, -0.25, 7.0].map(T::of))?;
    let expected = [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]].map(|pair| pair.map(T::of));
    assert_elements(&Vec::from_iter(quarters.iter().map(|all| [all[4], all[5]])), expected, "quarter turns");
    Ok(())
}

fn known_values<S: Space>(space: &S) -> Result<()> {
    let found = evaluate(space, &[1.0, 2.0, 10.0, PI, FRAC_PI_2, 1e22])?;
    assert_eq!([found[0][0], found[1][1], found[2][1]], [E, LN_2, LN_10]);
    assert_eq!([found[3][2], found[4][3]], [1.2246467991473532e-16, 6.123233995736766e-17]);
    assert_eq!((found[5][2], found[5][3]), (-0.8522008497671888, 0.523214785395139));
    assert_eq!((found[5][2], found[5][3]), sin_cos(1e22));
    Ok(())
}

fn pinned_bits<S: Space>(space: &S) -> Result<()> {
    assert_eq!([digest::<f32, S>(space)?, digest::<f64, S>(space)?], [6190312222981527004, 16231386827039239277]);
    Ok(())
}

/// A hash of the results for arbitrary bit patterns and for numbers of moderate size.
fn digest<T: Real, S: Space>(space: &S) -> Result<u64> {
    let patterns = (0..4000).map(|k| T::from_bits(scramble(k).cast()));
    let moderate = (0..8000).map(|k| T::of((scramble(k) as i64 >> (k % 16)) as f64 * 1e-16));
    let inputs = Vec::from_iter(patterns.chain(moderate));
    let found = Vec::from_iter(evaluate(space, &inputs)?.into_iter().flatten().map(bits));
    assert_elements(&found, inputs.into_iter().flat_map(all_of).map(bits), "the host's results");
    Ok(found.into_iter().fold(0, |hash, bits| scramble((hash.rotate_left(29) ^ bits) as usize)))
}
