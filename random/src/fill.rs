//! Fills of views. Elements that follow each other in row-major order form groups, and group `g` draws from stream `g`.

use std::cmp::Reverse;

use granum::backend::Backend;
use granum::prelude::*;
use granum::{Result, View};

use crate::distribution::Rejects;
use crate::{Distribution, Random, Seeded, Streams};

/// The values of a group, with the alignment of `A`. A GPU stores 16 aligned bytes in one instruction.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Group<T: Element, const N: usize, A: Element> {
    values: [T; N],
    alignment: [A; 0],
}

impl<G: Seeded> Random<G> {
    /// Makes a step, and sets each element of `view` to a value of `distribution`. That value depends on the element's
    /// row-major position, and not on the view's layout or backend.
    pub fn fill<T: Element, const R: usize, S: Space>(
        &mut self,
        space: &S,
        view: &mut View<T, R, S>,
        distribution: impl Distribution<T>,
    ) -> Result<()> {
        let fill = Fill { streams: self.streams(), distribution };
        if const { size_of::<T>() == 4 } {
            fill.view::<T, R, S, 4, u128>(space, view)
        } else if const { size_of::<T>() == 8 } {
            fill.view::<T, R, S, 2, u128>(space, view)
        } else if const { size_of::<T>() < 8 } {
            fill.view::<T, R, S, 4, u8>(space, view)
        } else {
            fill.view::<T, R, S, 2, u8>(space, view)
        }
    }
}

#[derive(DeviceType)]
struct Fill<G: Seeded, D> {
    streams: Streams<G>,
    distribution: D,
}

#[device]
impl<G: Seeded, D: DeviceType> Fill<G, D> {
    /// The values of a group of 2 or 4.
    fn group<T: Element, const N: usize>(&self, number: usize) -> [T; N]
    where
        D: Distribution<T>,
    {
        if const { matches!(D::REJECTS, Rejects::Rarely) }
            && let (values, true) = self.attempt::<T, N>(number)
        {
            return values;
        }
        let mut generator = self.streams.stream(number as u64);
        let [a, b] = self.distribution.sample_pair(&mut generator);
        let [c, d] = if const { N == 4 } { self.distribution.sample_pair(&mut generator) } else { [a, b] };
        std::array::from_fn(|k| [a, b, c, d][k])
    }

    /// The same values if no draw is rejected, and whether that is so.
    #[inline(always)]
    fn attempt<T: Element, const N: usize>(&self, number: usize) -> ([T; N], bool)
    where
        D: Distribution<T>,
    {
        let mut generator = self.streams.stream(number as u64);
        let (a, b) = (self.distribution.attempt(&mut generator), self.distribution.attempt(&mut generator));
        let c = if const { N == 4 } { self.distribution.attempt(&mut generator) } else { a };
        let d = if const { N == 4 } { self.distribution.attempt(&mut generator) } else { b };
        (std::array::from_fn(|k| [a.0, b.0, c.0, d.0][k]), a.1 & b.1 & c.1 & d.1)
    }
}

impl<G: Seeded, D: DeviceType> Fill<G, D> {
    fn view<T: Element, const R: usize, S: Space, const N: usize, A: Element>(
        &self,
        space: &S,
        view: &mut View<T, R, S>,
    ) -> Result<()>
    where
        D: Distribution<T>,
    {
        if !view.is_row_major() {
            return self.singly::<T, R, S, N>(space, view, 0);
        }
        let len = view.len();
        let mut flat = view.reshaped_mut([len])?;
        // SAFETY: a group is `N` elements with no padding, since `A` is larger than a byte only if they take 16.
        let done = match unsafe { flat.reinterpreted_mut::<Group<T, N, A>>() } {
            Some(mut groups)
                if const { !matches!(D::REJECTS, Rejects::Never) && S::HOST }
                    && matches!(space.backend(), Backend::Host(_)) =>
            {
                self.hopefully(space, &mut groups)? * N
            }
            Some(mut groups) => {
                // Two groups in an iteration give a CPU independent chains of products, and a GPU fewer threads to start.
                let half = groups.len() / 2;
                let (mut front, mut back) = groups.split_at_mut(0, half)?;
                let kernel = kernel!(|g| {
                    let values = [self.group::<T, N>(g), self.group::<T, N>(half + g)];
                    front[g] = Group { values: values[0], alignment: [] };
                    back[g] = Group { values: values[1], alignment: [] };
                });
                space.parallel_for("fill_random", 0..half, kernel)?;
                2 * half * N
            }
            None => 0,
        };
        self.singly::<T, 1, S, N>(space, &mut *flat.subview_mut(done..)?, done)
    }

    /// Fills whole batches of groups, first in a loop that vectorises, and again where a draw was rejected. Gives the
    /// number of groups that it has filled.
    fn hopefully<T: Element, S: Space, const N: usize, A: Element>(
        &self,
        space: &S,
        groups: &mut View<Group<T, N, A>, 1, S>,
    ) -> Result<usize>
    where
        D: Distribution<T>,
    {
        const BATCH: usize = 64;
        let batches = groups.len() / BATCH;
        let mut groups = groups.subview_mut(..batches * BATCH)?;
        let mut groups = groups.reshaped_mut([batches, BATCH])?;
        let kernel = kernel!(|batch| {
            let (mut accepted, mut all) = ([false; BATCH], true);
            for k in 0..BATCH {
                let (values, is_right) = self.attempt::<T, N>(batch * BATCH + k);
                groups[[batch, k]] = Group { values, alignment: [] };
                (accepted[k], all) = (is_right, all & is_right);
            }
            if !all {
                for k in 0..BATCH {
                    if !accepted[k] {
                        groups[[batch, k]] = Group { values: self.group::<T, N>(batch * BATCH + k), alignment: [] };
                    }
                }
            }
        });
        space.parallel_for("fill_random", 0..batches, kernel).map(|()| batches * BATCH)
    }

    /// Fills a view whose first element has the position `first`, with an iteration for each element, in memory order.
    fn singly<T: Element, const R: usize, S: Space, const N: usize>(
        &self,
        space: &S,
        view: &mut View<T, R, S>,
        first: usize,
    ) -> Result<()>
    where
        D: Distribution<T>,
    {
        if view.is_empty() {
            return Ok(());
        }
        let (extents, strides) = (view.extents(), view.strides());
        let mut order: [usize; R] = std::array::from_fn(|axis| axis);
        order.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));
        let weights: [usize; R] = order.map(|axis| extents[axis + 1..].iter().product());
        let mut sorted = view.permuted_mut(order)?;
        let ranges = sorted.extents().map(|extent| 0..extent);
        let kernel = kernel!(|index: [usize; R]| {
            let mut position = first;
            for axis in 0..R {
                position += index[axis] * weights[axis];
            }
            let values = self.group::<T, N>(position / N);
            // Choosing, unlike indexing, keeps the group in registers.
            let mut value = values[0];
            for k in 1..N {
                value = if position % N == k { values[k] } else { value };
            }
            sorted[index] = value;
        });
        space.parallel_for("fill_random", ranges, kernel)
    }
}
