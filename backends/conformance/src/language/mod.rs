//! The kernel language: each construct means on a backend what it means in plain Rust.

use std::fmt::Debug;

use granum::prelude::*;
use granum::{Cause, Fault, Result, View};

/// Checks a closure as a kernel against the same tokens as plain Rust, for each index below `INPUTS`.
macro_rules! same_as_rust {
    ($space:expr, $closure:expr) => {
        $crate::language::agree($space, granum::kernel!($closure), $closure)
    };
}

mod control;
mod data;
mod items;
mod kernels;
mod messages;
mod names;
mod porting;
mod sequences;

/// The number of indices at which `same_as_rust!` compares.
const INPUTS: usize = 12;

pub(crate) fn cases<S: Space>() -> Vec<crate::Case<S>> {
    let groups = [
        control::cases,
        data::cases,
        sequences::cases,
        items::cases,
        names::cases,
        kernels::cases,
        messages::cases,
        porting::cases,
    ];
    groups.iter().flat_map(|group| group()).collect()
}

/// What a kernel returns for each index below `n`.
fn tabulate<S: Space, T: Element>(
    space: &S,
    n: usize,
    function: Kernel<usize, impl Function<usize, Output = T>>,
) -> Result<Vec<T>> {
    let mut table = View::<T, 1, S>::zeros(space, "table", [n])?;
    space.parallel_for("tabulate", 0..n, kernel!(|i| table[i] = function.call(i)))?;
    table.to_vec()
}

#[track_caller]
fn agree<S: Space, T: Element + PartialEq + Debug>(
    space: &S,
    kernel: Kernel<usize, impl Function<usize, Output = T>>,
    plain: impl Fn(usize) -> T,
) -> Result<()> {
    for (i, value) in tabulate(space, INPUTS, kernel)?.into_iter().enumerate() {
        assert_eq!(value, plain(i), "at index {i}");
    }
    Ok(())
}

/// The fault that a kernel ends with at one index, if any.
fn fault_at<S: Space>(
    space: &S,
    i: usize,
    function: &Kernel<usize, impl Function<usize, Output = u64>>,
) -> Option<Fault> {
    let error = space.parallel_reduce("probe", i..i + 1, Sum, kernel!(|i| function.call(i))).err()?;
    Some(error.fault().unwrap_or_else(|| panic!("not a fault: {error}")).clone())
}

fn panicked(message: &str) -> Option<Cause> {
    Some(Cause::Panic(message.to_owned()))
}
