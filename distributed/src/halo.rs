//! The exchange of the cells along the borders of a grid's blocks.

use std::any::{TypeId, type_name};
use std::array::from_fn;
use std::ops::Range;

use granum::backend::refuse_while_recording;
use granum::{Element, Result, Space, View};
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::packed::Packed;
use crate::wire::Requests;
use crate::world::ending_on_panic;
use crate::{Grid, World};

/// The neighbours that the update of a cell reads, up to a distance along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stencil {
    /// Those along one axis at a time. Only faces are exchanged.
    Star(usize),
    /// All in a box. Edges and corners are exchanged too.
    Box(usize),
}

/// The plan and the buffers for exchanging the ghost cells of a field.
///
/// A field holds this rank's block of a [`Grid`], with a layer of ghost cells around it that is as wide as the
/// stencil's distance. An exchange fills each ghost cell from the rank that owns it. Those beyond an end of the grid
/// that is not periodic stay as they are.
pub struct Halo<'a, T: Element, const R: usize, S: Space> {
    world: &'a World,
    /// Only this halo sends here, and the ranks have agreed on it, so its messages need no envelopes.
    communicator: SimpleCommunicator,
    block: [usize; R],
    width: usize,
    links: Vec<Link<R>>,
    inner: [Range<usize>; R],
    outgoing: Packed<T, S>,
    incoming: Packed<T, S>,
    requests: Requests,
}

/// What goes to one neighbour, and what comes from it.
struct Link<const R: usize> {
    rank: i32,
    /// The numbers of the two directions, since one rank can be the neighbour on several sides.
    send_tag: i32,
    receive_tag: i32,
    border: [Range<usize>; R],
    ghosts: [Range<usize>; R],
    /// The place of either in its buffer.
    packed: Range<usize>,
}

impl<'a, T: Element, const R: usize, S: Space> Halo<'a, T, R, S> {
    /// Plans the exchange for fields in `space`. All ranks call this together.
    pub fn new(grid: &Grid<'a, R>, space: &S, stencil: Stencil) -> Result<Self> {
        let &Grid { world, shape } = grid;
        let action = || format!("plan a {stencil:?} halo of {} on {shape}", type_name::<T>());
        world.agree(("halo", TypeId::of::<T>(), shape, stencil), action)?;
        let (Stencil::Star(width) | Stencil::Box(width)) = stencil;
        for axis in 0..R {
            let least = shape.cells[axis] / shape.ranks[axis];
            if least < width && (shape.periodic[axis] || shape.ranks[axis] > 1) {
                return Err(invalid!(
                    "cannot {}: a block has only {least} cells along axis {axis}; use more cells or fewer ranks",
                    action()
                ));
            }
        }
        let padded = |cells: usize| cells.saturating_add(width.saturating_mul(2));
        if shape.cells.map(padded).into_iter().fold(1, usize::saturating_mul) > isize::MAX as usize {
            return Err(invalid!("cannot {}: it has more cells than can be counted", action()));
        }
        let communicator = world.collectives.duplicate();

        let block = grid.block().map(|cells| cells.len());
        let links = links(grid, stencil, block, width);
        let len = links.last().map_or(0, |link| link.packed.end);
        let margin = |axis, side| {
            let step = from_fn(|k| if k == axis { side } else { 0 });
            shape.neighbour(world.rank(), step).map_or(0, |_| width)
        };
        let inner = from_fn(|axis| {
            let start = width + margin(axis, -1);
            start..start.max(width + block[axis] - margin(axis, 1))
        });
        let (outgoing, incoming) = (Packed::new(world, space, len)?, Packed::new(world, space, len)?);
        let requests = Requests::default();
        Ok(Self { world, communicator, block, width, links, inner, outgoing, incoming, requests })
    }

    /// The extents of a field: those of the block, and the ghost cells on both sides.
    pub fn extents(&self) -> [usize; R] {
        self.block.map(|cells| cells + 2 * self.width)
    }

    /// The indices of the block in a field.
    pub fn owned(&self) -> [Range<usize>; R] {
        self.block.map(|cells| self.width..self.width + cells)
    }

    /// The owned cells whose stencil reaches no cell that an exchange fills.
    pub fn inner(&self) -> [Range<usize>; R] {
        self.inner.clone()
    }

    /// The other owned cells, as boxes that do not overlap.
    pub fn rim(&self) -> impl Iterator<Item = [Range<usize>; R]> + use<T, R, S> {
        let (owned, inner) = (self.owned(), self.inner());
        let slab = move |(axis, low): (usize, bool)| {
            from_fn(|k| match k.cmp(&axis) {
                std::cmp::Ordering::Less => inner[k].clone(),
                std::cmp::Ordering::Equal if low => owned[k].start..inner[k].start,
                std::cmp::Ordering::Equal => inner[k].end..owned[k].end,
                std::cmp::Ordering::Greater => owned[k].clone(),
            })
        };
        let sides = (0..R).flat_map(|axis| [(axis, true), (axis, false)]);
        sides.map(slab).filter(|slab: &[Range<usize>; R]| !slab.iter().any(Range::is_empty))
    }

    /// Fills the ghost cells of `field`. All ranks call this together.
    pub fn exchange(&mut self, field: &mut View<T, R, S>) -> Result<()> {
        self.exchange_during(field, |_| Ok(()))
    }

    /// Like [`exchange`](Self::exchange), but runs `work` while the messages travel. It sees the field with the old
    /// ghost cells, and typically updates the [`inner`](Self::inner) cells of another. A panic in it ends the job.
    pub fn exchange_during<U>(
        &mut self,
        field: &mut View<T, R, S>,
        work: impl FnOnce(&View<T, R, S>) -> Result<U>,
    ) -> Result<U> {
        refuse_while_recording(|| format!("exchange the halo of {:?}", field.label()))?;
        if field.extents() != self.extents() {
            return Err(invalid!(
                "cannot exchange the halo of {:?} {:?}: the block with its ghost cells has extents {:?}",
                field.label(),
                field.extents(),
                self.extents()
            ));
        }
        if self.links.is_empty() {
            return work(field);
        }
        self.outgoing.pack(field, self.links.iter().map(|link| (&link.border, link.packed.start)))?;
        self.incoming.release();
        let result = ending_on_panic(|| {
            for Link { rank, send_tag, receive_tag, packed, .. } in &self.links {
                // SAFETY: the buffers are idle and borrowed until the wait, and the neighbour's link mirrors this one.
                unsafe {
                    self.requests.receive(&self.communicator, self.incoming.block(packed), *rank, *receive_tag);
                    self.requests.send(&self.communicator, self.outgoing.block(packed), *rank, *send_tag);
                }
            }
            // A neighbour that is ahead has offered its messages already, and waits for them to be taken.
            self.requests.test();
            let result = work(field);
            self.world.wire.wait(&mut self.requests);
            result
        })?;
        self.incoming.unpack(field, self.links.iter().map(|link| (&link.ghosts, link.packed.start)))?;
        Ok(result)
    }
}

/// This rank's links. A direction is numbered by its steps, as digits in base 3.
fn links<const R: usize>(grid: &Grid<'_, R>, stencil: Stencil, block: [usize; R], width: usize) -> Vec<Link<R>> {
    let directions = 3usize.pow(R as u32);
    let mut links = Vec::<Link<R>>::new();
    for direction in 0..directions {
        let step: [isize; R] = from_fn(|axis| (direction / 3usize.pow(axis as u32) % 3) as isize - 1);
        let wanted = match (stencil, step.iter().filter(|&&along| along != 0).count()) {
            (Stencil::Star(_), axes) => axes == 1,
            (Stencil::Box(_), axes) => axes > 0,
        };
        let Some(rank) = grid.shape.neighbour(grid.world.rank(), step).filter(|_| wanted) else { continue };
        let layer = |outside: usize| {
            from_fn(|axis| match step[axis] {
                -1 => width - outside..2 * width - outside,
                0 => width..width + block[axis],
                _ => block[axis] + outside..block[axis] + outside + width,
            })
        };
        let (border, ghosts): ([Range<usize>; R], _) = (layer(0), layer(width));
        let start = links.last().map_or(0, |link| link.packed.end);
        let packed = start..start + border.iter().map(Range::len).product::<usize>();
        let (send_tag, receive_tag) = (direction as i32, (directions - 1 - direction) as i32);
        links.push(Link { rank: rank as i32, send_tag, receive_tag, border, ghosts, packed });
    }
    links
}
