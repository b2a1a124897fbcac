//! Z-order keys: the bits of several integer columns, interleaved, so that sorting by key keeps similar rows together.
//!
//! ```text
//! cargo run --release --example zorder -- [--rows N]
//! ```
//!
//! `GRANUM_BACKEND` picks the backend: `serial`, `rayon` or `cuda`.

#![forbid(unsafe_code)]

use std::array::from_fn;
use std::process::ExitCode;

use clap::Parser;
use granum::Result;
use granum::prelude::*;

/// Computes the Z-order keys of a table with three 32-bit columns, and prints the first few and a checksum.
#[derive(Parser)]
struct Options {
    /// The number of rows
    #[arg(long, value_name = "N", default_value_t = 1 << 20)]
    rows: usize,
}

fn main() -> ExitCode {
    run(Options::parse().rows)
        .map_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(rows: usize) -> Result<()> {
    let space = AnySpace::from_env()?;
    println!("backend {}", space.name());
    let column = |factor: u32| transform(&space, "column", rows, kernel!(|row| (row as u32).wrapping_mul(factor)));
    let keys: OwnedView<u128, 1> = zorder(&space, [&column(1)?, &column(7919)?, &column(0x9E37_79B9)?])?;
    for (row, key) in keys.subview(..rows.min(4))?.to_vec()?.into_iter().enumerate() {
        println!("row {row} key {key:024x}");
    }
    println!("checksum {:024x}", space.parallel_reduce("checksum", 0..rows, BitXor, kernel!(|row| keys[row]))?);
    Ok(())
}

/// A new column of what `value` gives for each row. Its element type is the kernel's return type.
fn transform<T: Element, S: Space>(
    space: &S,
    label: &str,
    rows: usize,
    value: Kernel<usize, impl Function<usize, Output = T>>,
) -> Result<OwnedView<T, 1, S>> {
    let mut column = View::<T, 1>::zeros(space, label, [rows])?;
    space.parallel_for(label, 0..rows, kernel!(|row| column[row] = value.call(row)))?;
    Ok(column)
}

/// The keys of a table whose columns have one length. The first column gives the highest bit.
fn zorder<K: Int, T: Int, const N: usize, S: Space>(
    space: &S,
    columns: [&View<T, 1, S>; N],
) -> Result<OwnedView<K, 1, S>> {
    const { assert!(N > 0 && N * T::BITS as usize <= K::BITS as usize, "the key must hold every column's bits") };
    let rows = columns.iter().map(|column| column.len()).fold(0, usize::max);
    transform(space, "keys", rows, kernel!(|row| interleave::<K, T, N>(from_fn(|k| columns[k][row]))))
}

#[device]
fn interleave<K: Int, T: Int, const N: usize>(values: [T; N]) -> K {
    let mut key = K::ZERO;
    for bit in (0..T::BITS).rev() {
        for value in values {
            key = (key << 1u32) | ((value >> bit) & T::ONE).cast::<K>();
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_bytes_alternate() -> Result<()> {
        let space = AnySpace::from_env()?;
        let (x, y) = (View::from_slice(&space, "x", &[-1i8, 0, 3])?, View::from_slice(&space, "y", &[0i8, -1, 4])?);
        assert_eq!(zorder::<u16, _, _, _>(&space, [&x, &y])?.to_vec()?, [0xAAAA, 0x5555, 0b01_1010]);
        Ok(())
    }

    #[test]
    fn keys_match_a_plain_loop() -> Result<()> {
        let space = AnySpace::from_env()?;
        let table = [1u32, 0x0101_0107, 0x9E37_79B9]
            .map(|factor| Vec::from_iter((0..1000).map(|row| factor.wrapping_mul(row))));
        let mut expected = vec![0u128; 1000];
        for (place, column) in table.iter().rev().enumerate() {
            for (key, value) in expected.iter_mut().zip(column) {
                (0..32).for_each(|bit| *key |= u128::from((value >> bit) & 1) << (3 * bit + place));
            }
        }
        let [a, b, c] = table.map(|column| View::from_slice(&space, "column", &column));
        assert_eq!(zorder::<u128, _, _, _>(&space, [&a?, &b?, &c?])?.to_vec()?, expected);
        Ok(())
    }
}
