//! Calls that all ranks make together.

use std::any::{TypeId, type_name};
use std::hash::Hash;

use granum::backend::refuse_while_recording;
use granum::{Constructors, Element, Host, HostSpace, OwnedView, Reduction, Result, Space, View};

use crate::envelope::{Envelope, Text, fingerprint};
use crate::wire::{Block, Requests};
use crate::world::{World, end_job, ending_on_panic};

impl World {
    /// Waits until all ranks have come here.
    pub fn barrier(&self) -> Result<()> {
        self.agree("barrier", || "wait at a barrier".to_owned())
    }

    /// Combines the values of all ranks. Every rank gets the bits that `parallel_reduce` gives for these values in the
    /// order of their ranks, so the index of `MinLoc` and `MaxLoc` is a rank.
    pub fn all_reduce<T: Element, R: Reduction<T>>(&self, reducer: R, value: T) -> Result<R::Output<usize>> {
        let action = || format!("all-reduce one {} with {}", type_name::<T>(), type_name::<R>());
        self.agree(("all_reduce", TypeId::of::<(T, R)>()), action)?;
        // SAFETY: the ranks agree on `T`.
        let values = unsafe { self.all_gather(value) };
        Host.host_reduce("all_reduce", 0..self.size(), reducer, (), |rank, ()| values[rank])
    }

    /// Replaces each element with the combination of that element on all ranks, in a binary tree of neighbouring
    /// ranks. Every rank gets the same bits.
    pub fn all_reduce_view<T: Element, const R: usize, S: Space, Q: Reduction<T, Partial = T>>(
        &self,
        reducer: Q,
        view: &mut View<T, R, S>,
    ) -> Result<()> {
        let envelope = Envelope::new::<T, R>(view.extents());
        let action = || format!("all-reduce {:?} {envelope} with {}", view.label(), type_name::<Q>());
        let mut totals = view.to_vec()?;
        self.agree(("all_reduce_view", envelope, TypeId::of::<Q>()), action)?;
        ending_on_panic(|| {
            self.reduce_to_first(&reducer, &mut totals);
            // SAFETY: the ranks agree on the envelope.
            self.complete(|requests| unsafe { requests.broadcast(&self.collectives, Block::of_mut(&mut totals), 0) });
        });
        view.copy_from_slice(&totals)
    }

    /// Leaves the totals on rank 0. All ranks have as many elements of the same type.
    fn reduce_to_first<T: Element>(&self, reducer: &impl Reduction<T, Partial = T>, totals: &mut [T]) {
        let (rank, on) = (self.rank(), &self.collectives);
        totals.iter_mut().for_each(|total| *total = reducer.lift(*total, rank));
        let mut theirs = None;
        for distance in (0..).map(|level| 1 << level).take_while(|&distance| distance < self.size()) {
            if rank & distance != 0 {
                let (block, left) = (Block::of_mut(totals), (rank - distance) as i32);
                // SAFETY: the block is borrowed.
                return self.complete(|requests| unsafe { requests.send(on, block, left, 0) });
            }
            if rank + distance < self.size() {
                let theirs = theirs.get_or_insert_with(|| totals.to_vec());
                let (block, right) = (Block::of_mut(theirs), (rank + distance) as i32);
                // SAFETY: the block is borrowed, and is like the sender's.
                self.complete(|requests| unsafe { requests.receive(on, block, right, 0) });
                totals.iter_mut().zip(theirs).for_each(|(total, theirs)| *total = reducer.combine(*total, *theirs));
            }
        }
    }

    /// Copies the view of rank `root` into that of every other rank.
    pub fn broadcast<T: Element, const R: usize, S: Space>(&self, view: &mut View<T, R, S>, root: usize) -> Result<()> {
        let envelope = Envelope::new::<T, R>(view.extents());
        let is_root = self.rank() == root;
        let parcel = if is_root { self.staging.outgoing(view) } else { self.staging.incoming(view) }?;
        let action = || format!("broadcast {:?} {envelope} from", view.label());
        self.agree(("broadcast", envelope, root), || format!("{} rank {root}", action()))?;
        let root = self.peer(root, action)?;
        // SAFETY: the ranks agree on the envelope, and the view is borrowed.
        self.complete(|requests| unsafe { requests.broadcast(&self.collectives, parcel.block, root) });
        if is_root { Ok(()) } else { parcel.unpack(view) }
    }

    /// Gives rank `root` a host copy of each rank's view, in the order of the ranks, and the others `None`. The extents
    /// may differ.
    pub fn gather<T: Element, const R: usize, S: Space>(
        &self,
        view: &View<T, R, S>,
        root: usize,
    ) -> Result<Option<Vec<OwnedView<T, R, Host>>>> {
        let (parcel, on) = (self.staging.outgoing(view)?, &self.collectives);
        let action = || format!("gather {:?} with {R} axes of {} on", view.label(), type_name::<T>());
        self.agree(("gather", TypeId::of::<T>(), R, root), || format!("{} rank {root}", action()))?;
        let to = self.peer(root, action)?;
        // SAFETY: the ranks agree on `R`.
        let extents = unsafe { self.all_gather(view.extents()) };
        let make = |extents| View::<T, R>::zeros(&Host, view.label(), extents).unwrap_or_else(|error| end_job(error));
        let mut parts = (self.rank() == root).then(|| extents.into_iter().map(make).collect::<Vec<_>>());
        // SAFETY: each part has the extents and the element type of its sender's view, and all are borrowed.
        self.complete(|requests| unsafe {
            for (from, part) in (0..).zip(parts.iter_mut().flatten()) {
                requests.receive(on, Block::of_mut(part.as_mut_slice().expect("a new view is row-major")), from, 0);
            }
            requests.send(on, parcel.block, to, 0);
        });
        Ok(parts)
    }

    /// Checks that all ranks make the same call, which `key` identifies and `action` describes. If not, all get the
    /// same error, and none is left waiting.
    pub(crate) fn agree(&self, key: impl Hash, action: impl Fn() -> String) -> Result<()> {
        refuse_while_recording(&action)?;
        let key = fingerprint(key);
        let (own, mut all) = ([key, !key], [0; 2]);
        // SAFETY: both are borrowed, and every collective begins with this call.
        self.complete(|requests| unsafe { requests.all_or(&self.collectives, &own, &mut all) });
        // A bit that is set in one key and clear in another changes a word on every rank.
        if all == own {
            return Ok(());
        }
        // SAFETY: all ranks have come here.
        let calls = unsafe { self.all_gather((key, Text::<256>::new(&action()))) };
        let other = calls.iter().position(|call| call.0 != calls[0].0).expect("two keys differ");
        let (first, second) = (calls[0].1, calls[other].1);
        Err(invalid!("all ranks must make the same call, but rank 0 wants to {first}, and rank {other} to {second}"))
    }

    /// # Safety
    /// All ranks call this with the same `T`, which is plain data.
    unsafe fn all_gather<T: Copy>(&self, own: T) -> Vec<T> {
        let mut all = vec![own; self.size()];
        // SAFETY: both are borrowed.
        self.complete(|requests| unsafe { requests.all_gather(&self.collectives, &own, &mut all) });
        all
    }

    /// Waits for the operations that `begin` begins.
    fn complete(&self, begin: impl FnOnce(&mut Requests)) {
        ending_on_panic(|| {
            let mut requests = Requests::default();
            begin(&mut requests);
            self.wire.wait(&mut requests);
        });
    }
}
