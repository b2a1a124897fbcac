//! Messages from one rank to another.

use std::cell::RefCell;

use granum::backend::refuse_while_recording;
use granum::{Element, Result, Space, View};

use crate::envelope::Envelope;
use crate::world::{World, end_job, ending_on_panic};

/// The largest tag that every MPI accepts.
const MAX_TAG: usize = 32767;

/// Waits for a message, and releases what it borrows.
type Finish<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

/// Begins the messages of a [`World::scope`], which borrow their views until it ends.
///
/// A view that is being received cannot be read:
///
/// ```compile_fail,E0502
/// # use granum::prelude::*;
/// # fn f(world: &granum_distributed::World, v: &mut View<f64, 1>) -> granum::Result<()> {
/// world.scope(|messages| {
///     messages.receive(v, 0, 0)?;
///     v.to_vec().map(drop)
/// })
/// # }
/// ```
///
/// And a view cannot end before the scope does:
///
/// ```compile_fail,E0597
/// # use granum::prelude::*;
/// # fn f(world: &granum_distributed::World) -> granum::Result<()> {
/// world.scope(|messages| {
///     let v = View::from_slice(&Host, "v", &[1.0])?;
///     messages.send(&v, 0, 0)
/// })
/// # }
/// ```
pub struct Messages<'a> {
    world: &'a World,
    /// Only the scope owns these, so they cannot be forgotten. The cell also keeps `'a` from shrinking.
    in_flight: RefCell<Vec<Finish<'a>>>,
}

impl<'a> Messages<'a> {
    /// Begins to send `view` to rank `to`. Messages with the same sender, receiver and tag keep their order.
    pub fn send<T: Element, const R: usize, S: Space>(
        &self,
        view: &'a View<T, R, S>,
        to: usize,
        tag: usize,
    ) -> Result<()> {
        let World { wire, staging, .. } = self.world;
        let (to, tag) = self.address(to, tag, || format!("send {:?} to", view.label()))?;
        let (envelope, parcel) = (Box::new(Envelope::new::<T, R>(view.extents())), staging.outgoing(view)?);
        let envelope = Box::into_raw(envelope);
        // SAFETY: the view is borrowed until the scope has run this closure, which keeps the parcel and the envelope.
        let mut requests = unsafe { wire.send(&*envelope, parcel.block, to, tag) };
        self.in_flight.borrow_mut().push(Box::new(move || {
            wire.wait(&mut requests);
            // SAFETY: MPI has finished with the box.
            drop((unsafe { Box::from_raw(envelope) }, parcel));
            Ok(())
        }));
        Ok(())
    }

    /// Begins to receive `view` from rank `from`. If what comes has other extents or another element type, the view
    /// stays as it was, and the scope ends with an error.
    pub fn receive<T: Element, const R: usize, S: Space>(
        &self,
        view: &'a mut View<T, R, S>,
        from: usize,
        tag: usize,
    ) -> Result<()> {
        let World { wire, staging, .. } = self.world;
        let (from, tag) = self.address(from, tag, || format!("receive {:?} from", view.label()))?;
        let (expected, parcel) = (Envelope::new::<T, R>(view.extents()), staging.incoming(view)?);
        // SAFETY: the view is borrowed until the scope has run this closure, which keeps the parcel.
        let receipt = unsafe { wire.expect(expected, parcel.block, from, tag) };
        self.in_flight.borrow_mut().push(Box::new(move || match wire.collect(&receipt) {
            None => parcel.unpack(view),
            Some(sent) => Err(invalid!(
                "cannot receive {sent} from rank {from} with tag {tag} into {:?} {expected}: extents and element type \
                 must be the same",
                view.label()
            )),
        }));
        Ok(())
    }

    fn address(&self, rank: usize, tag: usize, action: impl Fn() -> String) -> Result<(i32, i32)> {
        refuse_while_recording(|| format!("{} rank {rank}", action()))?;
        if tag > MAX_TAG {
            return Err(invalid!("cannot {} rank {rank} with tag {tag}: choose a tag from 0 to {MAX_TAG}", action()));
        }
        Ok((self.world.peer(rank, action)?, tag as i32))
    }
}

impl World {
    /// Runs `work`, which can begin messages and compute while they travel, and then waits for all of them.
    ///
    /// MPI cannot take a message back, and its peer may never answer. So a panic in `work` ends the job, and so does
    /// an error once a message has begun.
    pub fn scope<'a, U>(&'a self, work: impl FnOnce(&Messages<'a>) -> Result<U>) -> Result<U> {
        let messages = Messages { world: self, in_flight: RefCell::default() };
        ending_on_panic(|| {
            let result = work(&messages);
            let in_flight = messages.in_flight.take();
            if let (Err(error), false) = (&result, in_flight.is_empty()) {
                end_job(error);
            }
            // All messages finish, also after one has failed.
            let outcomes: Vec<_> = in_flight.into_iter().map(|finish| finish()).collect();
            outcomes.into_iter().collect::<Result<()>>().and(result)
        })
    }

    /// Sends `view` to rank `to`, which may have to receive it before this returns: see [`Messages::send`].
    pub fn send<T: Element, const R: usize, S: Space>(
        &self,
        view: &View<T, R, S>,
        to: usize,
        tag: usize,
    ) -> Result<()> {
        self.scope(|messages| messages.send(view, to, tag))
    }

    /// Waits for a message from rank `from`, and puts it in `view`: see [`Messages::receive`].
    pub fn receive<T: Element, const R: usize, S: Space>(
        &self,
        view: &mut View<T, R, S>,
        from: usize,
        tag: usize,
    ) -> Result<()> {
        self.scope(|messages| messages.receive(view, from, tag))
    }
}
