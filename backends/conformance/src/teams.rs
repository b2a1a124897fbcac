//! Leagues: nested loops, reductions and scans, scratch, and faults in part of a team.

use std::ops::Range;

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{Cause, MAX_LARGE_SCRATCH, Result, View};

use crate::support::{assert_elements, assert_refused, fault_of, in_documented_order, indices, uneven};

cases!(
    nested_loops_divide_a_piece,
    nested_reductions_have_the_same_bits_for_any_team,
    nested_scans_have_the_same_bits_for_any_team,
    a_team_acts_once,
    tiles_multiply_through_scratch,
    scratch_is_zeroed_aligned_and_disjoint,
    scratch_has_the_reported_limit,
    a_league_is_reduced,
    a_domain_that_claims_to_be_a_league_gets_teams,
    bad_sizes_are_refused,
    a_fault_in_part_of_a_team_is_reported,
    nested_loops_check_their_outputs,
);

/// One lane, part of a warp, several warps with narrow threads, and the backend's choice.
pub(crate) fn leagues(range: Range<usize>) -> [League<Range<usize>>; 4] {
    let league = || League::new(range.clone());
    [league().team_size(1), league().team_size(8).vector_length(4), league().team_size(128).vector_length(2), league()]
}

fn nested_loops_divide_a_piece<S: Space>(space: &S) -> Result<()> {
    for league in leagues(1..4) {
        let mut marks = View::<usize, 2, S>::zeros(space, "marks", [5, 700])?;
        let kernel = kernel!(row = marks.rows(), |i| {
            thread_for(0..20, row.chunks(35), |j, chunk| {
                lane_for(j % 3..35, chunk.elements(), |k, mark| *mark += 1000 * i + 35 * j + k);
                chunk[34] *= 2;
            });
        });
        space.parallel_for("nest", league.clone(), kernel)?;
        let expected = indices([0..5, 0..20, 0..35]).map(|[i, j, k]| match (1..4).contains(&i) && k >= j % 3 {
            true => (1000 * i + 35 * j + k) << usize::from(k == 34),
            false => 0,
        });
        assert_elements(&marks.to_vec()?, expected, league);
    }
    Ok(())
}

fn nested_reductions_have_the_same_bits_for_any_team<S: Space>(space: &S) -> Result<()> {
    const LENGTHS: [usize; 10] = [0, 1, 31, 256, 257, 600, 1024, 1281, 2304, 9001];
    let sum = |len, item: &dyn Fn(usize) -> f64| in_documented_order(len, 0.0, |a, b| a + b, item);
    for league in leagues(0..LENGTHS.len()).into_iter().chain([League::new(0..LENGTHS.len()).team_size(1024)]) {
        let mut sums = View::<[f64; 2], 1, S>::zeros(space, "sums", [LENGTHS.len()])?;
        let kernel = kernel!(|i| {
            let flat = lane_reduce(5..5 + LENGTHS[i], Sum, |j| uneven(j));
            sums[i] =
                [flat, thread_reduce(0..LENGTHS[i] / 16, Sum, |j| lane_reduce(0..j % 7, Sum, |k| uneven(9 * j + k)))];
        });
        space.parallel_for("sums", league.clone(), kernel)?;
        let expected =
            LENGTHS.map(|len| [sum(len, &|j| uneven(5 + j)), sum(len / 16, &|j| sum(j % 7, &|k| uneven(9 * j + k)))]);
        assert_elements(&sums.to_vec()?, expected, league);
    }
    Ok(())
}

/// The order of a nested scan: each prefix is the blocks of its length's binary digits, each a tree of neighbours.
fn prefix(items: &[f64]) -> f64 {
    fn tree(items: &[f64]) -> f64 {
        let (left, right) = items.split_at(items.len() / 2);
        if left.is_empty() { right[0] } else { tree(left) + tree(right) }
    }
    let (earlier, last) = items.split_at(items.len() & (items.len() - 1));
    if earlier.is_empty() { tree(last) } else { prefix(earlier) + tree(last) }
}

fn nested_scans_have_the_same_bits_for_any_team<S: Space>(space: &S) -> Result<()> {
    const LENGTHS: [usize; 6] = [0, 1, 2, 33, 64, 299];
    let items = Vec::from_iter((1..300).map(uneven));
    for league in leagues(0..LENGTHS.len()) {
        let mut sums = View::<f64, 2, S>::zeros(space, "sums", [LENGTHS.len(), 300])?;
        let mut counts = View::<usize, 2, S>::zeros(space, "counts", [LENGTHS.len(), 300])?;
        let kernel = kernel!(sums = sums.rows(), counts = counts.rows(), |i| {
            sums[0] = lane_scan(1..1 + LENGTHS[i], Sum, Scan::Inclusive, sums, |j| uneven(j));
            counts[LENGTHS[i]] =
                thread_scan(0..LENGTHS[i], Sum, Scan::Exclusive, counts, |j| lane_reduce(0..j % 5, Sum, |_| 1));
        });
        space.parallel_for("scans", league.clone(), kernel)?;
        let expected = indices([0..LENGTHS.len(), 0..300]).map(|[i, j]| match if j == 0 { LENGTHS[i] } else { j } {
            len if len == 0 || len > LENGTHS[i] => 0.0,
            len => prefix(&items[..len]),
        });
        assert_elements(&sums.to_vec()?, expected, &league);
        let expected =
            indices([0..LENGTHS.len(), 0..300]).map(|[i, j]| (0..j).filter(|_| j <= LENGTHS[i]).map(|k| k % 5).sum());
        assert_elements(&counts.to_vec()?, expected, &league);
    }
    Ok(())
}

#[device]
fn bump(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter
}

fn a_team_acts_once<S: Space>(space: &S) -> Result<()> {
    for league in leagues(0..3) {
        let mut rows = View::<u32, 2, S>::zeros(space, "rows", [3, 40])?;
        let kernel = kernel!(row = rows.rows(), |i| {
            let mut local = i as u32;
            while row[0] < 3 {
                bump(&mut row[0]);
                bump(&mut local);
            }
            let (seen, flag) = once(row, |row| (bump(&mut row[1]) + bump(&mut row[1]) + row[0], 7u8));
            lane_for(2..40, row.elements(), |_, out| *out += 100 * seen + 10 * local + u32::from(flag));
        });
        space.parallel_for("once", league.clone(), kernel)?;
        let expected = indices([0..3, 0..40]).map(|[i, j]| [3, 2, 637 + 10 * i as u32][j.min(2)]);
        assert_elements(&rows.to_vec()?, expected, league);
    }
    Ok(())
}

fn tiles_multiply_through_scratch<S: Space>(space: &S) -> Result<()> {
    let (m, n, depth) = (19, 9, 21);
    let a = View::from_shape(space, "a", [m, depth], &Vec::from_iter(0..m * depth))?;
    let b = View::from_shape(space, "b", [depth, n], &Vec::from_iter(0..depth * n))?;
    for lanes in [4, 64] {
        let mut c = View::<usize, 2, S>::zeros(space, "c", [m, n])?;
        let kernel = kernel!(
            tile = c.tiles([8, 8]),
            left = scratch::<usize, 2, _, _>(space, "left", Fixed::<8, 8>)?,
            right = large_scratch::<usize, 2, _, _>(space, "right", [8, 8])?.preferred(),
            |[row, column]| for first in (0..depth).step_by(8) {
                lane_for([0..8, 0..8], (left.elements(), right.elements()), |[i, j], (left, right)| {
                    *left = a.get([8 * row + i, first + j]).copied().unwrap_or(0);
                    *right = b.get([first + i, 8 * column + j]).copied().unwrap_or(0);
                });
                lane_for([0..tile.extent(0), 0..tile.extent(1)], tile.elements(), |[i, j], out| {
                    *out += (0..8).map(|k| left[[i, k]] * right[[k, j]]).sum::<usize>();
                });
            }
        );
        space.parallel_for("multiply", League::new([0..3, 0..2]).team_size(lanes), kernel)?;
        let expected = indices([0..m, 0..n]).map(|[i, j]| (0..depth).map(|k| (i * depth + k) * (k * n + j)).sum());
        assert_elements(&c.to_vec()?, expected, lanes);
    }
    Ok(())
}

fn scratch_is_zeroed_aligned_and_disjoint<S: Space>(space: &S) -> Result<()> {
    // There are more teams than run at once, so memory is used again.
    for (teams, lanes, large) in [(3000, 2, 1), (40, 64, 1 << 12)] {
        let kernel = kernel!(
            bytes = scratch::<u8, 1, _, _>(space, "bytes", [3])?,
            reals = scratch::<f64, 1, _, _>(space, "reals", [2])?,
            words = large_scratch::<u32, 1, _, _>(space, "words", [large])?,
            |i| {
                let fresh = bytes[2] == 0 && reals[0] == 0.0 && words[large - 1] == 0;
                lane_for(0..2, reals.elements(), |j, real| *real = (i + j) as f64);
                lane_for(0..3, bytes.elements(), |_, byte| *byte = 255);
                words[large - 1] = i as u32 + 1;
                fresh
                    && reals[0] + reals[1] == (2 * i + 1) as f64
                    && bytes[2] == 255
                    && words[large - 1] == i as u32 + 1
            }
        );
        assert!(space.parallel_reduce("scratch", League::new(0..teams).team_size(lanes), All, kernel)?);
    }
    Ok(())
}

fn scratch_has_the_reported_limit<S: Space>(space: &S) -> Result<()> {
    let last = |len: usize, lanes| {
        let kernel = kernel!(bytes = scratch::<u8, 1, _, _>(space, "bytes", [len])?, |i| {
            bytes[len - 1] += i as u8;
            usize::from(bytes[len - 1]) + lane_reduce(0..600, Sum, |_| 1usize)
        });
        space.parallel_reduce("fill", League::new(0..3).team_size(lanes), Sum, kernel)
    };
    let most = space.max_scratch();
    assert_eq!((last(most, 8)?, last(most, 1024)?), (1803, 1803));
    assert_refused(last(most + 1, 8), Invalid, &["fill", &most.to_string(), "large_scratch"]);
    assert_refused(last(usize::MAX, 8), Invalid, &["fill", "scratch"]);
    let huge =
        kernel!(bytes = large_scratch::<u8, 1, _, _>(space, "bytes", [MAX_LARGE_SCRATCH + 1])?, |_| bytes[0] = 1);
    assert_refused(space.parallel_for("huge", League::new(0..1), huge), Invalid, &["huge", "large scratch"]);
    let plain = kernel!(bytes = scratch::<u8, 1, _, _>(space, "bytes", [1])?, |_| bytes[0] = 1);
    assert_refused(space.parallel_for("plain", 0..1, plain), Invalid, &["plain", "League"]);
    Ok(())
}

fn a_league_is_reduced<S: Space>(space: &S) -> Result<()> {
    let item = |i: usize| uneven(2 * i) + uneven(2 * i + 1);
    let reduce = |rows: Range<usize>| {
        let kernel = kernel!(|[i, j]| {
            let value = lane_reduce(0..2, Sum, |k| uneven(2 * (5 * i + j) + k));
            (value, value, 2u8)
        });
        space.parallel_reduce("league", League::new([rows, 0..5]).team_size(2), (Sum, MinLoc, Product), kernel)
    };
    let least = (5..600).min_by(|&a, &b| item(a).total_cmp(&item(b))).map(|i| (item(i), [i / 5, i % 5]));
    assert_eq!(reduce(1..120)?, (in_documented_order(595, 0.0, |a, b| a + b, |i| item(5 + i)), least, 0));
    assert_eq!(reduce(0..0)?, (0.0, None, 1));
    Ok(())
}

fn a_domain_that_claims_to_be_a_league_gets_teams<S: Space>(space: &S) -> Result<()> {
    struct Teamless;
    impl granum::Domain for Teamless {
        type Index = usize;
        const IS_LEAGUE: bool = true;

        fn corners(&self) -> (usize, usize) {
            (0, 300)
        }
    }
    let (expected, mut total) = ((0..300).map(|i| i + 45).sum(), View::<usize, 0, S>::zeros(space, "total", [])?);
    let kernel = || kernel!(|i: usize| i + lane_reduce(0..10, Sum, |j| j));
    assert_eq!(space.parallel_reduce("claimed", Teamless, Sum, kernel())?, expected);
    space.parallel_reduce_into("claimed", Teamless, Sum, &mut total, kernel())?;
    assert_eq!(total.to_vec()?, [expected]);
    Ok(())
}

fn bad_sizes_are_refused<S: Space>(space: &S) -> Result<()> {
    let league = || League::new(0..1);
    let launch = |league| space.parallel_for("sized", league, kernel!(|_| {}));
    for lanes in [0, 48, 2048] {
        assert_refused(launch(league().team_size(lanes)), Invalid, &["sized", &format!("team size is {lanes}")]);
    }
    assert_refused(launch(league().vector_length(64)), Invalid, &["vector length is 64", "up to 32"]);
    assert_refused(launch(league().team_size(4).vector_length(8)), Invalid, &["vector length is 8", "up to 4"]);
    Ok(())
}

fn a_fault_in_part_of_a_team_is_reported<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<usize, 1, S>::zeros(space, "out", [9])?;
    for league in leagues(0..9) {
        // One lane faults in a loop or in a reduction. What follows would spin or go astray on a value that it spoiled.
        for (in_loop, in_sum) in [(13, 999), (999, 290), (999, 999)] {
            let kernel = kernel!(table = scratch::<usize, 1, _, _>(space, "table", [40])?, |i| {
                let stray = |j: usize, at: usize| if i == 4 && j == at { 40 } else { j % 40 };
                thread_for(0..2, table.chunks(20), |_, half| lane_for(0..20, half.elements(), |_, slot| *slot = 1));
                lane_for(0..40, (), |j, ()| assert!(table[stray(j, in_loop)] == 1));
                let mut left = lane_reduce(0..300, Sum, |j| table[stray(j, in_sum)]);
                while left != 300 {
                    left = lane_reduce(0..2, Max, |_| left);
                }
                out[i] = left;
            });
            let launched = space.parallel_for("stray", league.clone(), kernel);
            if (in_loop, in_sum) == (999, 999) {
                launched?;
            } else {
                let cause = Cause::OutsideView { view: "table".into(), index: vec![40], extents: vec![40] };
                assert_eq!(fault_of(space, launched).cause, cause, "{league:?}");
            }
        }
        assert_eq!(out.to_vec()?, [300; 9]);
    }
    Ok(())
}

fn nested_loops_check_their_outputs<S: Space>(space: &S) -> Result<()> {
    let mut rows = View::<u8, 2, S>::zeros(space, "rows", [1, 5])?;
    let (line, kernel) = (line!(), kernel!(row = rows.rows(), |_| lane_for(0..6, row.elements(), |_, out| *out = 1)));
    let fault = fault_of(space, space.parallel_for("long", League::new(0..1), kernel));
    assert_eq!((fault.file, fault.line), (file!(), line));
    assert_eq!(fault.cause, Cause::Panic("the loop reaches index [5], for which an output has no piece".into()));
    assert_eq!(rows.to_vec()?, [0; 5]);
    Ok(())
}
