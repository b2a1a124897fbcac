//! Launches and copies in a form that outlives what they borrowed.

use std::alloc::Layout as MemoryLayout;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::Recording;
use crate::backend::{AfterFault, Allocation, Backend, CopyAxis, CopyPlan, Launch};
use crate::domain::Bounds;
use crate::launch::{self, MAX_CAPTURED, Sink};
use crate::types::{Cursor, UnitStrides};
use crate::{Body, Coordinates, DeviceType, Kernel, Result, Space};

/// Takes the launches of a step in place of its device.
pub(crate) type Receiver<'a> = &'a dyn Fn(&Launch<'_>) -> Result<()>;

pub(crate) trait Step: Send {
    /// Runs or queues the step, or with a receiver shows it the step's launch.
    ///
    /// # Safety
    /// Nothing else uses the step's views, unless they are only read or there is a receiver.
    unsafe fn run(&self, receiver: Option<Receiver<'_>>) -> Result<()>;
}

/// Room for what a kernel refers to.
#[repr(align(64))]
struct Referents(#[expect(dead_code, reason = "reached through a cursor")] [u8; MAX_CAPTURED]);

/// A bitwise copy of a kernel, with copies of all that it refers to.
struct Stored<S, I, B, K> {
    backend: Backend,
    label: String,
    bounds: Bounds<I>,
    kernel: MaybeUninit<Kernel<I, B>>,
    sink: K,
    #[expect(dead_code, reason = "reached through the kernel")]
    referents: Vec<MaybeUninit<Referents>>,
    space: PhantomData<S>,
}

// SAFETY: what a kernel holds may be read from any thread, and a sink is a reducer and a view.
unsafe impl<S, I, B, K> Send for Stored<S, I, B, K> {}

impl<S: Space, I: Coordinates, B: Body<I>, K: Sink<B::Output>> Step for Stored<S, I, B, K> {
    unsafe fn run(&self, receiver: Option<Receiver<'_>>) -> Result<()> {
        // SAFETY: the copy refers only to `self` and to allocations that the graph holds.
        let kernel = unsafe { self.kernel.assume_init_ref() };
        launch::run::<S, I, B, K>(&self.backend, &self.label, &self.bounds, kernel, &self.sink, receiver)
    }
}

struct Copy {
    addresses: (*mut u8, *const u8),
    allocations: [*const Allocation; 2],
    axes: Vec<CopyAxis>,
    element: MemoryLayout,
}

// SAFETY: these are addresses in allocations that the graph holds.
unsafe impl Send for Copy {}

impl Step for Copy {
    unsafe fn run(&self, receiver: Option<Receiver<'_>>) -> Result<()> {
        let ((to, from), axes, element) = (self.addresses, self.axes.clone(), self.element);
        // SAFETY: the graph holds the allocations, and the library built the plan.
        unsafe {
            let allocations = self.allocations.map(|allocation| &*allocation);
            let plan = CopyPlan { to, from, allocations, axes, element, after_fault: AfterFault::Skip };
            match receiver {
                Some(receive) => plan.run_as_kernel(receive),
                None => plan.run_in_place().expect("both sides are in the graph's space"),
            }
        }
    }
}

impl Recording {
    pub(crate) fn launch<S: Space, I: Coordinates, B: Body<I>, K: Sink<B::Output>>(
        &mut self,
        backend: &Backend,
        label: &str,
        bounds: &Bounds<I>,
        kernel: &Kernel<I, B>,
        sink: K,
    ) -> Result<()> {
        if !self.covers(backend) {
            return Err(self.refusal(&format!("launch {label:?} on another space")));
        }
        if bounds.len == 0 {
            return Ok(());
        }
        let (captures, outputs) = (kernel.body.captures(), kernel.body.outputs());
        launch::admit(label, bounds, &kernel.body, backend.max_scratch(), None)?;
        self.hold_views(label, captures, false)?;
        self.hold_views(label, outputs, true)?;
        self.hold_views(label, &sink, true)?;
        let buffers = if B::Captures::INDIRECT + B::Outputs::INDIRECT == 0 { 0 } else { 2 };
        let (mut referents, mut copy) =
            (Box::new_uninit_slice(buffers).into_vec(), MaybeUninit::<Kernel<I, B>>::uninit());
        let [near, far] = &mut [0, 1].map(|k| Cursor { base: referents.as_mut_ptr().wrapping_add(k).cast(), used: 0 });
        let (original, start) = (std::ptr::from_ref(kernel).addr(), copy.as_mut_ptr());
        // SAFETY: the copy is never dropped, `admit` bounds what it refers to, and its views are held.
        unsafe {
            start.copy_from_nonoverlapping(kernel, 1);
            B::Captures::localize(
                start.byte_add(std::ptr::from_ref(captures).addr() - original).cast(),
                near,
                far,
                UnitStrides::default(),
            );
            B::Outputs::localize(
                start.byte_add(std::ptr::from_ref(outputs).addr() - original).cast(),
                near,
                far,
                UnitStrides::default(),
            );
            let (backend, label, bounds) = (backend.clone(), label.to_owned(), *bounds);
            self.push(Box::new(Stored {
                backend,
                label,
                bounds,
                kernel: copy,
                sink,
                referents,
                space: PhantomData::<S>,
            }));
        }
        Ok(())
    }

    pub(crate) fn copy(&mut self, plan: CopyPlan<'_>) -> Result<()> {
        let [to, from] = plan.allocations;
        if !plan.allocations.iter().all(|side| side.shared().is_some_and(|side| self.covers(side.backend()))) {
            return Err(self.refusal(&format!("copy {:?} into {:?}", from.label(), to.label())));
        }
        self.hold("deep_copy", to, true)?;
        self.hold("deep_copy", from, false)?;
        let CopyPlan { axes, element, .. } = plan;
        // SAFETY: both allocations are held.
        unsafe {
            self.push(Box::new(Copy { addresses: (plan.to, plan.from), allocations: [to, from], axes, element }))
        };
        Ok(())
    }
}
