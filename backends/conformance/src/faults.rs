//! What a user can rely on when a kernel fails a check.

use granum::prelude::*;
use granum::{Cause, Fault, Result, View};

use crate::support::{MILLION, assert_elements, fault_of};
use crate::views::numbered;

cases!(
    a_fault_names_kernel_line_view_index_and_extents,
    a_fault_in_a_function_names_its_line,
    each_axis_is_checked_against_the_subview,
    a_write_beyond_an_output_faults_and_spares_its_neighbours,
    a_piece_cannot_reach_the_next_one,
    a_loop_to_a_length_of_the_users_is_checked,
    a_method_named_like_a_nested_loop_is_checked,
    a_trait_in_scope_cannot_answer_for_a_loops_end,
    a_fault_in_an_identity_is_an_error,
    a_message_that_cannot_be_shown_leaves_the_space_usable,
    each_kind_of_check_has_its_cause,
    the_first_of_many_checks_is_reported,
    one_of_several_faults_is_reported_once,
    a_reduction_works_again_after_each_fault,
    a_heavy_reduction_works_again_after_each_fault,
    a_fault_surfaces_by_the_next_wait_of_any_kind,
    a_checkpoint_survives_a_fault,
    threads_get_their_own_faults,
    unchecked_views_give_the_same_results,
);

fn outside(view: &str, index: &[usize], extents: &[usize]) -> Cause {
    Cause::OutsideView { view: view.to_owned(), index: index.to_vec(), extents: extents.to_vec() }
}

fn a_fault_names_kernel_line_view_index_and_extents<S: Space>(space: &S) -> Result<()> {
    let (u, mut v) = (View::<f64, 2, S>::zeros(space, "u", [12, 9])?, View::<f64, 2, S>::zeros(space, "v", [12, 9])?);
    let line = line!() + 1;
    let launched = space.parallel_for("smooth", [0..12, 7..8], kernel!(|[i, j]| v[[i, j]] = u[[i + 1, j]]));
    let fault = fault_of(space, launched);
    assert_eq!(fault, Fault { kernel: "smooth".into(), file: file!(), line, cause: outside("u", &[12, 7], &[12, 9]) });
    let cause = r#"index [12, 7] is outside view "u" with extents [12, 9]"#;
    assert_eq!(
        granum::Error::from(fault).to_string(),
        format!(r#"kernel "smooth" failed at {}:{line}: {cause}"#, file!())
    );
    Ok(())
}

const LOOK_UP_LINE: u32 = line!() + 3;
#[device]
fn look_up<S: Space>(table: &View<u64, 1, S>, key: usize) -> u64 {
    table[key]
}

fn a_fault_in_a_function_names_its_line<S: Space>(space: &S) -> Result<()> {
    let table = numbered(space, [10])?;
    for key in [10, 1 << 32, 1 << 61, usize::MAX] {
        let fault = fault_of(space, space.parallel_reduce("look", 0..1, Sum, kernel!(|_| look_up(&table, key))));
        assert_eq!((fault.file, fault.line, fault.cause), (file!(), LOOK_UP_LINE, outside("numbers", &[key], &[10])));
    }
    Ok(())
}

fn each_axis_is_checked_against_the_subview<S: Space>(space: &S) -> Result<()> {
    let whole = numbered(space, [5, 6, 7])?;
    let part = whole.subview((1..3, 1..4, 1..5))?;
    for index in [[2, 0, 0], [0, 3, 0], [0, 0, 4]] {
        let fault = fault_of(space, space.parallel_reduce("peek", 0..1, Sum, kernel!(|_| part[index])));
        assert_eq!(fault.cause, outside("numbers", &index, &[2, 3, 4]));
    }
    Ok(())
}

/// On an owner, method lookup finds these before the view's own.
#[device]
trait Padded {
    fn len(&self) -> usize;
    fn extent(&self, axis: usize) -> usize;
}

#[device]
impl<S: Space> Padded for granum::OwnedView<u64, 1, S> {
    fn len(&self) -> usize {
        assert!(self.extents()[0] > 0, "nothing to pad");
        self.extents()[0] + 1
    }

    fn extent(&self, axis: usize) -> usize {
        self.extents()[axis] + 1
    }
}

fn a_loop_to_a_length_of_the_users_is_checked<S: Space>(space: &S) -> Result<()> {
    let x = numbered(space, [10])?;
    let plain = kernel!(|_| {
        let mut total = 0;
        for j in 0..x.len() {
            total += x[j];
        }
        total
    });
    let nested = kernel!(|_| lane_reduce(0..x.extent(0), Sum, |j| x[j]));
    let empty = numbered(space, [0])?;
    let faulty = kernel!(|_| lane_reduce(0..empty.len(), Sum, |j| empty[j]));
    assert_eq!(fault_of(space, space.parallel_reduce("faulty", 0..1, Sum, faulty)).cause.to_string(), "nothing to pad");
    assert_eq!(
        fault_of(space, space.parallel_reduce("plain", 0..1, Sum, plain)).cause,
        outside("numbers", &[10], &[10])
    );
    assert_eq!(
        fault_of(space, space.parallel_reduce("nested", 0..1, Sum, nested)).cause,
        outside("numbers", &[10], &[10])
    );
    Ok(())
}

#[device]
trait Overshoot {
    #[allow(non_camel_case_types, reason = "named like the function")]
    type lane_reduce;

    fn lane_reduce(range: std::ops::Range<usize>, item: impl Fn(usize) -> u64) -> u64 {
        item(range.end)
    }
}

#[device]
impl Overshoot for u8 {
    type lane_reduce = granum::lane_reduce;
}

fn a_method_named_like_a_nested_loop_is_checked<S: Space>(space: &S) -> Result<()> {
    let x = numbered(space, [10])?;
    let kernel = kernel!(|_| <u8 as Overshoot>::lane_reduce(0..10, |j| x[j]));
    assert_eq!(
        fault_of(space, space.parallel_reduce("over", 0..1, Sum, kernel)).cause,
        outside("numbers", &[10], &[10])
    );
    Ok(())
}

fn a_trait_in_scope_cannot_answer_for_a_loops_end<S: Space>(space: &S) -> Result<()> {
    /// Method lookup would find these before those that `kernel!` means.
    #[expect(dead_code, reason = "`kernel!` must not call them")]
    trait Anything: Sized {
        fn size<T>(&self, _: &T) -> Option<usize> {
            Some(0)
        }
        fn measure<T, F>(&self, _: &T, _: Option<usize>, _: F) -> Option<usize> {
            Some(0)
        }
        fn describe<T>(self, _: T) {}
        fn check<T>(self, _: T) {}
    }
    impl<T> Anything for T {}

    let (whole, end) = (numbered(space, [12])?, 11);
    let x = whole.subview(..10)?;
    let named = space.parallel_reduce("named", 0..1, Sum, kernel!(|_| lane_reduce(0..end, Sum, |j| x[j])));
    assert_eq!(fault_of(space, named).cause, outside("numbers", &[10], &[10]));
    let longer = whole.subview(..11)?;
    let asked = space.parallel_reduce("asked", 0..1, Sum, kernel!(|_| lane_reduce(0..longer.len(), Sum, |j| x[j])));
    assert_eq!(fault_of(space, asked).cause, outside("numbers", &[10], &[10]));
    Ok(())
}

/// Its identity divides by the number.
#[derive(Clone, Copy, Element)]
struct Inverse(u64);

#[device]
impl Reducer for Inverse {
    type Value = u64;

    fn identity(&self) -> u64 {
        1 / self.0
    }

    fn combine(&self, left: u64, right: u64) -> u64 {
        left | right
    }
}

fn a_fault_in_an_identity_is_an_error<S: Space>(space: &S) -> Result<()> {
    let (mut total, mut line) = (View::<u64, 0, S>::zeros(space, "total", [])?, numbered(space, [5])?);
    for len in [0, 5] {
        let check = |launched: Result<()>, label: &str| {
            let fault = fault_of(space, launched);
            assert_eq!((&*fault.kernel, fault.cause), (label, Cause::DivisionByZero), "{len} iterations");
        };
        let item = || kernel!(|i: usize| i as u64);
        check(space.parallel_reduce("reduce", 0..len, Inverse(0), item()).map(drop), "reduce");
        check(space.parallel_reduce_into("into", 0..len, Inverse(0), &mut total, item()), "into");
        check(space.parallel_scan("scan", 0..len, Inverse(0), Scan::Inclusive, &mut line, item()).map(drop), "scan");
    }
    Ok(())
}

impl std::fmt::Display for Inverse {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::panic::resume_unwind(Box::new(()))
    }
}

fn a_message_that_cannot_be_shown_leaves_the_space_usable<S: Space>(space: &S) -> Result<()> {
    let count = |end: usize| {
        let kernel = kernel!(|i: usize| {
            assert!(i < 3, "{}", Inverse(0));
            1
        });
        space.parallel_reduce("count", 0..end, Sum, kernel)
    };
    // On a host the panic continues in the caller, like any that is no fault.
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| count(4))) {
        Ok(launched) => assert!(fault_of(space, launched).cause.to_string().contains("formatting")),
        Err(_) => assert!(matches!(space.backend(), granum::backend::Backend::Host(_))),
    }
    assert_eq!(count(3)?, 3);
    Ok(())
}

fn a_write_beyond_an_output_faults_and_spares_its_neighbours<S: Space>(space: &S) -> Result<()> {
    for len in [0, 37, MILLION + 5] {
        let (input, mut whole) = (numbered(space, [len + 1])?, numbered(space, [len + 9])?);
        let mut output = whole.subview_mut(..len)?;
        let fault = fault_of(space, space.parallel_for("spill", 0..len + 1, kernel!(|i| output[i] = input[i] + 99)));
        assert_eq!(fault.cause, outside("numbers", &[len], &[len]));
        assert_elements(&whole.subview(len..)?.to_vec()?, len as u64..len as u64 + 9, len);
        assert_elements(&input.to_vec()?, 0..=len as u64, len);
        whole.subview_mut(..3)?.fill(4)?;
        assert_eq!(whole.subview(..3)?.to_vec()?, [4; 3]);
    }
    Ok(())
}

fn a_piece_cannot_reach_the_next_one<S: Space>(space: &S) -> Result<()> {
    let (mut line, k) = (numbered(space, [8])?, 4);
    let fault = fault_of(space, space.parallel_for("named", 0..1, kernel!(chunk = line.chunks(4), |_| chunk[k] = 0)));
    assert_eq!(fault.cause, outside("numbers", &[4], &[4]));
    let fault = fault_of(space, space.parallel_for("indexed", 0..1, kernel!(|i| line[4 * i + k] = 0)));
    assert!(fault.cause.to_string().contains("chunk of 4"), "{fault:?}");
    assert_eq!(line.subview(4..)?.to_vec()?, [4, 5, 6, 7]);
    Ok(())
}

fn each_kind_of_check_has_its_cause<S: Space>(space: &S) -> Result<()> {
    let run = |kind: i32| {
        let body = kernel!(|i: usize| {
            let zero = i as i32 - 70;
            assert!(kind != 0 || zero != 0, "cell {i} has density {:.2}", -0.5);
            if zero != 0 {
                0
            } else if kind == 1 {
                panic!("no way")
            } else if kind == 2 {
                1 / zero
            } else if kind == 3 {
                [1, 2, 3][i]
            } else if kind == 4 {
                i32::MIN / (zero - 1)
            } else {
                i32::MAX + (zero + 1)
            }
        });
        space.parallel_reduce("check", 0..100, Sum, body)
    };
    let cause = |kind| fault_of(space, run(kind)).cause;
    assert_eq!(cause(0), Cause::Panic("cell 70 has density -0.50".into()));
    assert_eq!(cause(1), Cause::Panic("no way".into()));
    assert_eq!(cause(2), Cause::DivisionByZero);
    assert_eq!(cause(3), Cause::OutsideArray { index: 70, len: 3 });
    assert_eq!(cause(4), Cause::Overflow("/"));
    if cfg!(debug_assertions) {
        assert_eq!(cause(5), Cause::Overflow("+"));
    } else {
        assert_eq!(run(5)?, i32::MIN);
    }
    Ok(())
}

fn one_of_several_faults_is_reported_once<S: Space>(space: &S) -> Result<()> {
    let (table, mut out) = (numbered(space, [1, 1])?, numbered(space, [100_000])?);
    for every in [1, 3, 33, 4001] {
        let body = kernel!(|i| out[i] = if i % every == 0 { table[[i + 1, 2 * i]] } else { 0 });
        let fault = fault_of(space, space.parallel_for("many", 0..100_000, body));
        let Cause::OutsideView { index, .. } = &fault.cause else { panic!("{fault:?}") };
        assert!((index[0] - 1) % every == 0 && index[1] == 2 * (index[0] - 1), "a mixture of faults: {fault:?}");
        space.fence()?;
    }
    Ok(())
}

/// Faults in one lane, in part of a warp, in whole leaves and everywhere, with a good run after each.
fn recovers<S: Space>(space: &S, lengths: &[usize], count: impl Fn(usize, usize, usize) -> Result<f64>) -> Result<()> {
    for &len in lengths {
        for (first, end) in [(0, 1), (5, 21), (len / 2, len), (len - 1, len), (0, len)] {
            let Cause::Panic(index) = fault_of(space, count(len, first, end)).cause else {
                panic!("not the assertion")
            };
            assert!(index.parse().is_ok_and(|index| (first..end).contains(&index)), "{index} of {len}");
            assert_eq!(count(len, 0, 0)?, len as f64);
        }
    }
    Ok(())
}

fn a_reduction_works_again_after_each_fault<S: Space>(space: &S) -> Result<()> {
    recovers(space, &[30, 5000, MILLION + 1], |len, first, end| {
        space.parallel_reduce(
            "light",
            0..len,
            Sum,
            kernel!(|i| {
                assert!(i < first || i >= end, "{i}");
                1.0
            }),
        )
    })
}

fn a_heavy_reduction_works_again_after_each_fault<S: Space>(space: &S) -> Result<()> {
    recovers(space, &[30, 70_000], |len, first, end| {
        let body = kernel!(|i: usize| {
            let mut next = i;
            while next >= first && next < end {
                assert!(next < i, "{i}");
                next += 1;
            }
            1.0
        });
        space.parallel_reduce("heavy", 0..len, Sum, body)
    })
}

/// Writes to `view` and faults in its last iteration.
fn spoil<S: Space>(space: &S, label: &str, view: &mut View<u64, 1, S>) -> Result<()> {
    space.parallel_for(label, 0..view.len() + 1, kernel!(|i| view[i] = 666))
}

fn a_fault_surfaces_by_the_next_wait_of_any_kind<S: Space>(space: &S) -> Result<()> {
    let (mut spoiled, mut other) = (numbered(space, [4])?, numbered(space, [4])?);
    for wait in 0..6 {
        let outcome = spoil(space, "spoil", &mut spoiled).and_then(|()| match wait {
            0 => spoiled.to_vec().map(drop),
            1 => other.read().map(drop),
            2 => other.write().map(drop),
            3 => other.copy_from_slice(&[0; 4]),
            _ => space.parallel_reduce("sum", wait..5, Sum, kernel!(|i| i)).map(drop),
        });
        let error = outcome.expect_err("the wait reports the fault");
        assert_eq!(error.fault().map(|fault| &*fault.kernel), Some("spoil"), "wait {wait}");
        space.fence()?;
        assert_eq!(other.to_vec()?, [0, 1, 2, 3]);
    }
    Ok(())
}

fn a_checkpoint_survives_a_fault<S: Space>(space: &S) -> Result<()> {
    let (mut state, mut checkpoint) = (numbered(space, [500])?, numbered(space, [500])?);
    let stepped = spoil(space, "step", &mut state).and_then(|()| deep_copy(&mut checkpoint, &state));
    assert_eq!(fault_of(space, stepped).kernel, "step");
    deep_copy(&mut state, &checkpoint)?;
    assert_elements(&state.to_vec()?, 0..500, "restored");
    Ok(())
}

fn threads_get_their_own_faults<S: Space>(space: &S) -> Result<()> {
    let work = |label: &str| {
        let mut view = numbered(space, [100])?;
        // On a device, another thread's fault may come first and skip this launch.
        let fault = fault_of(space, spoil(space, label, &mut view));
        assert_eq!(fault.cause, outside("numbers", &[100], &[100]));
        assert!(fault.kernel == label || matches!(space.backend(), granum::backend::Backend::Device(_)));
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = ["a", "b", "c", "d"].map(|label| scope.spawn(move || work(label)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("each thread sees a fault"))
    })
}

fn unchecked_views_give_the_same_results<S: Space>(space: &S) -> Result<()> {
    let (table, mut out) = (numbered(space, [10])?, numbered(space, [5])?);
    let head = table.subview(..5)?;
    // SAFETY: every index is in range, except where debug builds check it.
    let (head, fast) = unsafe { (head.unchecked(), out.unchecked_mut()) };
    let mut reverse = |last: usize| space.parallel_for("reverse", 0..5, kernel!(|i| fast[i] = head[last - i]));
    if cfg!(debug_assertions) {
        assert_eq!(fault_of(space, reverse(5)).cause, outside("numbers", &[5], &[5]));
    }
    reverse(4)?;
    assert_eq!(out.to_vec()?, [4, 3, 2, 1, 0]);
    Ok(())
}

/// A device may treat the checks of such a kernel differently.
fn the_first_of_many_checks_is_reported<S: Space>(space: &S) -> Result<()> {
    let (next, grid) =
        (View::<usize, 1, S>::from_slice(space, "next", &Vec::from_iter(1..=50))?, numbered(space, [2, 3])?);
    let line = line!() + 3;
    let walk = |start: usize, column: usize, divisor: u64| {
        let walk = kernel!(|_| {
            let at = next[next[next[next[next[next[next[next[next[next[next[next[start]]]]]]]]]]]];
            let at = next[next[next[next[next[next[next[next[next[next[next[next[at]]]]]]]]]]]];
            let quotient = (grid[[1, column]] - grid[[1, 0]]) / divisor;
            let at = next[next[next[next[next[next[next[next[next[next[next[next[at]]]]]]]]]]]];
            assert!(at < 50, "{at} is the end");
            at as u64 + quotient
        });
        space.parallel_reduce("walk", 0..100, Sum, walk)
    };
    let beyond = |index| outside("next", &[index], &[50]);
    for (start, column, divisor, later, cause) in [
        (1 << 60, 3, 0, 0, beyond(1 << 60)),
        (39, 3, 0, 0, beyond(50)),
        (38, 3, 0, 1, beyond(50)),
        (26, 3, 0, 2, outside("numbers", &[1, 3], &[2, 3])),
        (26, 2, 0, 2, Cause::DivisionByZero),
        (26, 2, 1, 3, beyond(50)),
        (14, 2, 1, 4, Cause::Panic("50 is the end".into())),
    ] {
        let fault = fault_of(space, walk(start, column, divisor));
        assert_eq!((fault.line, fault.cause), (line + later, cause));
    }
    assert_eq!(walk(13, 0, 1)?, 4900);
    Ok(())
}
