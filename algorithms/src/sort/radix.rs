//! The radix sort of every host backend.
//!
//! A part that is too long for a core's cache, or for one thread, is split by its highest byte that varies. A shorter
//! one is sorted from the lowest digit up, but only by as many high digits as leave few ties, which are then settled.

use std::ops::Range;

use granum::backend::{Cost, Executor, SortPlan, Tasks};
use granum::prelude::*;
use granum::{Result, View};

use super::rows::{Rows, digit, rank};

const DIGITS: usize = 256;
/// The longest part that insertion sorts.
const SHORT: usize = 24;
/// The most bytes in a part that is sorted without a split.
const CACHED: usize = 1 << 20;
/// The fewest rows that a split gives to a thread, and that it leaves in a part if it can.
const SHARE: usize = 1 << 12;
const PART: usize = 1 << 11;
/// The most digits by which a part is sorted before its ties are settled.
const MAX_PASSES: usize = 3;

/// # Safety
/// The plan's views are in host memory and have these types. It has values unless `V` is `()`.
pub(super) unsafe fn sort<K: Number, V: Element, S: Space>(
    space: &S,
    executor: &dyn Executor,
    plan: &SortPlan<'_>,
) -> Result<()> {
    let mut keys = View::<K, 1, S>::zeros(space, "sort scratch", [plan.len])?;
    let mut values = View::<V, 1, S>::zeros(space, "sort scratch", [plan.len])?;
    let spare = SortPlan::new(space, plan.label, &mut keys, Some(&mut values), plan.bits)?;
    if plan.keys.stride == 1 && plan.values.is_none_or(|values| values.stride == 1) {
        Part::<K, V, false>::whole(plan, &spare).sort(executor);
    } else {
        Part::<K, V, true>::whole(plan, &spare).sort(executor);
    }
    Ok(())
}

/// Rows to be sorted. The part has `len` rows of `data`, and as many of `spare`, to itself.
#[derive(Clone, Copy)]
struct Part<K, V, const STRIDED: bool> {
    data: Rows<K, V, STRIDED>,
    spare: Rows<K, V, STRIDED>,
    len: usize,
    /// Whether `data` is where the result belongs. If not, `spare` is.
    home: bool,
    /// Ranks differ only in this many low bits.
    bits: u32,
}

impl<K: Number, V: Element, const STRIDED: bool> Part<K, V, STRIDED> {
    fn whole(plan: &SortPlan<'_>, spare: &SortPlan<'_>) -> Self {
        Self { data: Rows::of(plan), spare: Rows::of(spare), len: plan.len, home: true, bits: plan.bits }
    }

    fn slice(self, rows: Range<usize>) -> Self {
        Self { data: self.data.skip(rows.start), spare: self.spare.skip(rows.start), len: rows.len(), ..self }
    }

    /// The part once its rows have moved to the other array.
    fn moved(self) -> Self {
        Self { data: self.spare, spare: self.data, home: !self.home, ..self }
    }

    #[inline(always)]
    fn keys(self) -> impl Iterator<Item = K> {
        // SAFETY: the rows are this part's.
        (0..self.len).map(move |row| unsafe { self.data.key(row) })
    }

    fn sort(self, executor: &dyn Executor) {
        let shares = (self.len / SHARE).min(executor.threads()).max(1);
        if self.len <= SHORT {
            self.insert();
        } else if self.bits == 0 {
            for_each(executor, shares, self.len, |share| self.share(share, shares).return_home());
        } else if shares > 1 || self.len * (size_of::<K>() + size_of::<V>()) > CACHED {
            self.split(executor, shares);
        } else {
            self.sort_cached();
        }
    }

    fn share(self, share: usize, shares: usize) -> Self {
        self.slice(self.len * share / shares..self.len * (share + 1) / shares)
    }

    fn return_home(self) {
        if !self.home {
            // SAFETY: the rows are this part's.
            (0..self.len).for_each(|row| unsafe { self.spare.set(row, self.data.get(row)) });
        }
    }

    fn insert(self) {
        let home = if self.home { self.data } else { self.spare };
        for next in 0..self.len {
            // SAFETY: no row is beyond `next`, which is this part's.
            unsafe {
                let (row, mut hole) = (self.data.get(next), next);
                while hole > 0 && rank(row.0) < rank(home.key(hole - 1)) {
                    home.set(hole, home.get(hole - 1));
                    hole -= 1;
                }
                home.set(hole, row);
            }
        }
    }

    /// The number of low bits in which ranks differ from that of `first`.
    fn varying_bits(self, first: K) -> u32 {
        u128::BITS - self.keys().fold(0, |bits, key| bits | rank(key) ^ rank(first)).leading_zeros()
    }

    /// Moves each row to the next place for its digit.
    ///
    /// # Safety
    /// The places that this uses are rows of `to` that no other thread uses.
    #[inline(never)]
    unsafe fn scatter(self, to: Rows<K, V, STRIDED>, places: &mut [usize; DIGITS], digit: impl Fn(K) -> usize) {
        for row in 0..self.len {
            // SAFETY: the row is this part's, and the caller vouches for the place.
            unsafe {
                let row = self.data.get(row);
                let place = &mut places[digit(row.0)];
                let at = *place;
                *place = at + 1;
                to.set(at, row);
            }
        }
    }

    fn split(self, executor: &dyn Executor, shares: usize) {
        let width = (self.len / PART).max(2).ilog2().min(8).min(self.bits);
        let shift = self.bits - width;
        let mask = (1 << width) - 1;
        let digit = move |key| digit(key, shift) & mask;
        let mut places = map(executor, shares, self.len, |share| {
            let mut counts = [0; DIGITS];
            self.share(share, shares).keys().for_each(|key| counts[digit(key)] += 1);
            counts
        });
        let mut starts = [0; DIGITS + 1];
        for digit in 0..=mask {
            starts[digit + 1] =
                places.iter_mut().fold(starts[digit], |place, own| place + std::mem::replace(&mut own[digit], place));
        }
        let rows = |digit: usize| starts[digit]..starts[digit + 1];
        let first = self.keys().next().expect("the part is long");
        if rows(digit(first)).len() == self.len {
            let varying = map(executor, shares, self.len, |share| self.share(share, shares).varying_bits(first));
            return Self { bits: varying.into_iter().fold(0, u32::max).min(shift), ..self }.sort(executor);
        }
        // SAFETY: each share has as many places for a digit as it has counted, apart from those of all others.
        for_each(executor, shares, self.len, |share| unsafe {
            self.share(share, shares).scatter(self.spare, &mut places[share].clone(), digit);
        });
        let parts = (0..=mask).map(|digit| Self { bits: shift, ..self.moved() }.slice(rows(digit)));
        // A part that would keep the other threads waiting gets all of them.
        let (long, short): (Vec<_>, Vec<_>) =
            parts.partition(|part| shares > 1 && part.len > (self.len / shares / 2).max(4 * SHARE));
        long.into_iter().for_each(|part| part.sort(executor));
        for_each(executor, short.len(), self.len, |part| short[part].sort(&Host));
    }

    fn sort_cached(mut self) {
        let first = self.keys().next().expect("the part is long");
        // A few keys usually show that the highest bit varies.
        if self.slice(0..SHORT).varying_bits(first) < self.bits {
            self.bits = self.varying_bits(first).min(self.bits);
        }
        // With five bits more than the length has, few keys are tied.
        match self.bits.min(self.len.ilog2() + 5).div_ceil(8) {
            0 => self.return_home(),
            1 => self.sort_digits::<1>(),
            2 => self.sort_digits::<2>(),
            _ => self.sort_digits::<MAX_PASSES>(),
        }
    }

    /// Sorts by the highest `PASSES` digits, and then each run of rows in which those are equal.
    fn sort_digits<const PASSES: usize>(mut self) {
        let low = self.bits.saturating_sub(8 * PASSES as u32);
        let shifts: [u32; PASSES] = std::array::from_fn(|pass| low + 8 * pass as u32);
        let mut counts = [[0; DIGITS]; PASSES];
        for key in self.keys() {
            for pass in 0..PASSES {
                counts[pass][digit(key, shifts[pass])] += 1;
            }
        }
        let first = self.keys().next().expect("the part is long");
        for (places, shift) in counts.iter_mut().zip(shifts) {
            if places[digit(first, shift)] < self.len {
                places.iter_mut().fold(0, |place, count| place + std::mem::replace(count, place));
                // SAFETY: the places for each digit are as many as were counted, and all lie in this part.
                unsafe { self.scatter(self.spare, places, |key| digit(key, shift)) };
                self = self.moved();
            }
        }
        self.return_home();
        if low > 0 {
            Self { bits: low, ..if self.home { self } else { self.moved() } }.settle_ties();
        }
    }

    /// Sorts a part that is at home, and in order but for the low `bits` of its ranks.
    fn settle_ties(self) {
        // SAFETY: each use below has a row of this part.
        let rank = |row: usize| rank(unsafe { self.data.key(row) });
        let (mut settled, mut row) = (0, 1);
        while row < self.len {
            if rank(row - 1) > rank(row) {
                let tied = |other: &usize| (rank(*other) ^ rank(row)) >> self.bits == 0;
                let first = row - (settled..row).rev().take_while(tied).count();
                settled = row + (row..self.len).take_while(tied).count();
                self.slice(first..settled).sort(&Host);
                row = settled;
            }
            row += 1;
        }
    }
}

/// Runs `work` for each of `count` items, which together handle this many rows.
fn for_each(executor: &dyn Executor, count: usize, rows: usize, work: impl Fn(usize) + Sync) {
    // Each step takes about a nanosecond for a row, or more.
    let cost = Cost::new();
    cost.set(1.0);
    if count > 0 {
        let run = |items: Range<usize>| items.for_each(&work);
        // SAFETY: no step of the sort panics, or calls a user's code.
        executor.execute(&unsafe { Tasks::new(count, rows, &cost, &run) });
    }
}

/// Like `for_each`, with the results in order.
fn map<T: Send + Sync>(executor: &dyn Executor, count: usize, rows: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let results = Vec::from_iter((0..count).map(|_| std::sync::OnceLock::new()));
    for_each(executor, count, rows, |item| drop(results[item].set(work(item))));
    results.into_iter().map(|result| result.into_inner().expect("an executor runs every item")).collect()
}
