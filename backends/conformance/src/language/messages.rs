//! Assertions, panics, printing and the checks that Rust makes.

use granum::prelude::*;
use granum::{Cause, Result};

use super::{fault_at, panicked};

cases!(panics_carry_their_message, a_fault_names_its_line, arithmetic_and_indices_are_checked, printing_does_not_stop);

fn panics_carry_their_message<S: Space>(space: &S) -> Result<()> {
    let limit = 2.5f32;
    let kernel = kernel!(|i: usize| {
        let (signed, none) = (-(i as i64), i.checked_sub(100));
        match i {
            0 => assert!(i > 0),
            1 => assert!(limit < 0.0, "{limit:.2} at {} is {{bad}}, {signed:>4} {:#x} {}", i, 255u8, i == 1),
            2 => assert_eq!(i + 1, 4, "in step {}", 7),
            3 => assert_ne!([i, 1], [3, 1]),
            4 => panic!("quote \" and */ and\n{}", u128::MAX),
            5 => unreachable!(),
            6 => return none.unwrap() as u64,
            7 => return none.expect("too small") as u64,
            8 => debug_assert!(signed > 0, "only in debug builds"),
            _ => {}
        }
        0
    });
    let expected = [
        panicked("assertion failed: i > 0"),
        panicked("2.50 at 1 is {bad},   -1 0xff true"),
        panicked("assertion `left == right` failed: in step 7\n  left: 3\n right: 4"),
        panicked("assertion `left != right` failed\n  left: [3, 1]\n right: [3, 1]"),
        panicked(&format!("quote \" and */ and\n{}", u128::MAX)),
        panicked("internal error: entered unreachable code"),
        panicked("called `Option::unwrap()` on a `None` value"),
        panicked("too small"),
        panicked("only in debug builds").filter(|_| cfg!(debug_assertions)),
        None,
    ];
    for (i, expected) in expected.into_iter().enumerate() {
        assert_eq!(fault_at(space, i, &kernel).map(|fault| fault.cause), expected, "in case {i}");
    }
    Ok(())
}

const LINE_OF_ASSERTION: u32 = line!() + 3;
#[device]
fn nonzero(i: usize) -> usize {
    assert!(i != 0);
    i
}

fn a_fault_names_its_line<S: Space>(space: &S) -> Result<()> {
    let first = line!();
    let kernel = kernel!(|i| {
        let less = nonzero(i).checked_sub(2);
        let divisor = less.unwrap();
        (10 / divisor) as u64
    });
    for (i, line) in [LINE_OF_ASSERTION, first + 3, first + 4].into_iter().enumerate() {
        assert_eq!(fault_at(space, i, &kernel).map(|fault| (fault.file, fault.line)), Some((file!(), line)));
    }
    Ok(())
}

fn arithmetic_and_indices_are_checked<S: Space>(space: &S) -> Result<()> {
    let (zero, least) = (0, i32::MIN);
    let kernel = kernel!(|i| {
        let local = [1, 2, 3];
        match i {
            0 => (least - 1) as u64,
            1 => (255 + i as u8).into(),
            2 => (least * 2) as u64,
            3 => -least as u64,
            4 => 1 << (60 + i),
            5 => (least % zero) as u64,
            6 => local[i],
            _ => local[1..][i - 5],
        }
    });
    let overflow = |symbol| cfg!(debug_assertions).then_some(Cause::Overflow(symbol));
    let outside = |index, len| Some(Cause::OutsideArray { index, len });
    let overflows = ["-", "+", "*", "-", "<<"].map(overflow);
    for (i, expected) in
        overflows.into_iter().chain([Some(Cause::DivisionByZero), outside(6, 3), outside(2, 2)]).enumerate()
    {
        assert_eq!(fault_at(space, i, &kernel).map(|fault| fault.cause), expected, "in case {i}");
    }
    Ok(())
}

fn printing_does_not_stop<S: Space>(space: &S) -> Result<()> {
    let kernel = kernel!(|i| {
        let mut calls = 0;
        let mut count = || {
            calls += 1;
            calls
        };
        if i == 1 {
            println!("iteration {i} prints {:.1} and {}", 0.25f64, count());
        }
        calls + 10
    });
    assert_eq!(space.parallel_reduce("print", 0..3, Sum, kernel)?, 31);
    Ok(())
}
