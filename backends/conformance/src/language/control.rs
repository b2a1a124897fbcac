//! Expressions, branches, loops and closures.

use granum::prelude::*;
use granum::{Result, View};

use super::tabulate;
use crate::support::{assert_elements, scramble};

cases!(
    numbers_keep_their_rust_meaning,
    conditions_short_circuit,
    nested_loops_run_to_their_end,
    arguments_are_copies_unless_borrowed,
    operands_are_evaluated_in_order,
    loops_and_labels,
    an_exit_that_is_never_taken_does_not_end_a_loop,
    patterns_with_guards,
    closures_capture_and_nest,
);

fn numbers_keep_their_rust_meaning<S: Space>(space: &S) -> Result<()> {
    let (minus_two, huge, byte) = (-2i32, 3e20f32, 200u8);
    let found = tabulate(
        space,
        1,
        kernel!(|i| {
            let mut wide = 1;
            wide <<= 40;
            let remainders = [-2 % 3, minus_two % 3, (-2i32).rem_euclid(3), minus_two.rem_euclid(3)];
            let casts = (3e20f32 as i32, huge as i32, f32::NAN as u8, (huge * f32::NAN) as u8, 3_000_000_000 as u64);
            (remainders, casts, [200u8.wrapping_add(100) / 2, byte.wrapping_add(100) / 2], wide + i as u64)
        }),
    )?;
    assert_eq!(found, [([-2, -2, 1, 1], (i32::MAX, i32::MAX, 0, 0, 3_000_000_000), [22, 22], 1 << 40)]);
    Ok(())
}

fn an_exit_that_is_never_taken_does_not_end_a_loop<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let (mut up, mut down) = (0, 0);
        for j in i..4 * i {
            let Some(offset) = j.checked_sub(i) else { break };
            up ^= 5 * offset;
        }
        for k in 0..i {
            if (100 * i).wrapping_sub(3 * k) > 100 * i {
                break;
            }
            down ^= 7 * k;
        }
        (up, down)
    })
}

fn conditions_short_circuit<S: Space>(space: &S) -> Result<()> {
    let (a, x) = (View::<i32, 1, S>::from_slice(space, "a", &[5, 6])?, 5);
    let found = tabulate(space, 3, kernel!(|i| (i == 0 || a[i - 1] != x, i < 2 && a[i] == x)))?;
    assert_eq!(found, [(true, true), (false, false), (true, false)]);
    Ok(())
}

#[device]
fn set_unless(skip: bool, place: &mut u64) {
    if skip {
        return;
    }
    *place = 42;
}

#[device]
fn successor(mut k: u64) -> u64 {
    k += 1;
    k
}

fn arguments_are_copies_unless_borrowed<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<[u64; 5], 1, S>::zeros(space, "out", [2])?;
    space.parallel_for(
        "calls",
        0..2,
        kernel!(|i| {
            let (mut local, four) = ([1; 3], 4);
            set_unless(i == 0, &mut local[i]);
            set_unless(i == 0, &mut out[i][0]);
            out[i][1] = 7;
            out[i][2] = successor(four);
            out[i][3] = four;
            out[i][4] = local[i];
        }),
    )?;
    assert_eq!(out.to_vec()?, [[0, 7, 5, 4, 1], [42, 7, 5, 4, 42]]);
    Ok(())
}

#[device]
fn tick(clock: &mut usize) -> usize {
    *clock += 1;
    *clock
}

#[device]
fn digits(a: usize, b: usize, c: usize) -> usize {
    100 * a + 10 * b + c
}

fn operands_are_evaluated_in_order<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let mut clock = i % 2;
        let call = digits(clock, tick(&mut clock), clock);
        let sum = clock + 10 * tick(&mut clock) + 100 * clock;
        let mut slots = [0; 12];
        slots[tick(&mut clock)] = tick(&mut clock);
        slots[tick(&mut clock)] += tick(&mut clock);
        slots[slots[0]] = 9;
        let pair = (clock, tick(&mut clock));
        let array = [clock, tick(&mut clock), clock];
        clock += tick(&mut clock);
        let (mut a, mut b) = (i, clock);
        (a, b) = (b, a + b);
        [a, _] = [a + b, 0];
        (call, sum, slots, pair, array, clock, a, b)
    })
}

#[expect(clippy::needless_late_init, reason = "that is under test")]
fn loops_and_labels<S: Space>(space: &S) -> Result<()> {
    same_as_rust!(space, |i| {
        let (mut n, mut steps) = (i + 1, 0u32);
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        let mut root = 0;
        let square = loop {
            if root * root >= i {
                break root * root;
            }
            root += 1;
        };
        let mut trail = 0;
        'rows: for row in 0..5 {
            for column in 0..5 {
                if column > row {
                    continue 'rows;
                } else if row * column == i + 1 {
                    break 'rows;
                } else if column == 1 {
                    continue;
                }
                trail = trail * 3 + column;
            }
        }
        let class = 'class: {
            if i < 3 {
                break 'class -1i8;
            }
            (i / 4) as i8
        };
        let (mut countdown, mut total) = (Some(i), 0);
        while let Some(k) = countdown {
            total += k;
            countdown = k.checked_sub(2);
        }
        let late;
        if i % 3 == 0 {
            total += 1;
            late = 0.5f32;
        } else {
            late = i as f32;
        }
        if i == 7 {
            return (0, 0, 0, 0, 0, 0.0);
        }
        (steps, square, trail, class, total, late)
    })
}

fn patterns_with_guards<S: Space>(space: &S) -> Result<()> {
    const NINE: usize = 9;
    same_as_rust!(space, |i| {
        let number = match i {
            0 | 2 => 1,
            small @ 1..=4 if small % 2 == 1 => 10 + small,
            NINE => 2,
            ..7 => 3,
            _ => 4,
        };
        let pair = match (i as i32 - 5, i % 2 == 0) {
            (-5..0, true) => 1u8,
            (-2, _) | (_, true) => 2,
            (x, false) if x > 2 => 3,
            _ => 4,
        };
        let [first, .., last] = [i, 1, 2, 2 * i];
        let mut nested = ((i, 1), [2, 3]);
        let ((left, _), [_, right]) = &mut nested;
        *right += *left;
        let Some(less) = i.checked_sub(1) else { return (number, pair, 0, 0, false) };
        let chained = if let Some(half) = (less % 2 == 0).then_some(less / 2)
            && half > 1
        {
            half
        } else {
            99
        };
        (number, pair, first + last + nested.1[1], chained, matches!(i, 3 | 5..=6 if less > 2))
    })
}

#[device]
fn twice(function: impl Fn(usize) -> usize, x: usize) -> usize {
    function(function(x))
}

#[device]
fn repeat<F>(count: usize, mut action: F)
where
    F: FnMut(usize),
{
    for k in 0..count {
        action(k);
    }
}

#[expect(clippy::needless_borrows_for_generic_args, reason = "a borrowed closure is under test")]
fn closures_capture_and_nest<S: Space>(space: &S) -> Result<()> {
    let scale = 3;
    same_as_rust!(space, |i| {
        let affine = |x: usize| scale * x + i;
        let mut total = 0;
        repeat(i, |k| total += affine(k));
        let mut count = i;
        let mut next = move || {
            count += 1;
            count
        };
        let drawn = [next(), next(), count];
        let clipped = |x: usize| -> usize {
            if x > 20 {
                return 20;
            }
            twice(|y| affine(y) + x, x)
        };
        (twice(affine, 1), total, drawn, clipped(2 * i), twice(move |x| x + i, 1), twice(&affine, 2))
    })
}

/// With overflow checks, the innermost counter is an operand of a checked sum, which misleads NVIDIA's optimiser.
fn nested_loops_run_to_their_end<S: Space>(space: &S) -> Result<()> {
    let (streams, axes, side, groups, low, scale) = (40usize, 3usize, 10usize, 3usize, 0.0, 10.0);
    let values = Vec::from_iter((0..streams * 96).map(|k| scramble(k) as f64 / u64::MAX as f64));
    let flat = View::<f64, 1, S>::from_slice(space, "x", &values)?;
    let sample = flat.reshaped([streams, 96])?;
    let mut partial = View::<u16, 2, S>::zeros(space, "partial counts", [groups, 1000])?;
    let count = kernel!(counts = partial.rows(), |group| {
        for stream in group * 16..streams.min((group + 1) * 16) {
            for point in 0..96 / axes {
                let mut cell = 0;
                for axis in 0..axes {
                    let place = (sample[[stream, point * axes + axis]] - low) * scale;
                    cell = cell * side + (place as usize).min(side - 1);
                }
                counts[cell] += 1;
            }
        }
    });
    space.parallel_for("count", 0..groups, count)?;
    let mut expected = vec![0u16; 3000];
    for (k, p) in values.chunks(3).enumerate() {
        expected[k / 512 * 1000 + p.iter().fold(0, |c, x| c * 10 + (x * 10.0) as usize)] += 1;
    }
    assert_elements(&partial.to_vec()?, expected, "the histograms");
    Ok(())
}
