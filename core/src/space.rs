//! Spaces: where views live and kernels run.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use crate::backend::{Backend, Executor, refuse_while_recording};
use crate::domain::Bounds;
use crate::profile::{self, Kind};
use crate::{
    Body, Domain, Element, Function, Graph, Kernel, Outputs, Reduction, Result, Scan, View, host, launch, scan,
};

/// A place where views live and kernels run. Cloning a space gives another handle to the same one.
///
/// # Safety
/// `backend` always gives the same backend, which is a host one unless `DEVICE`, and a device unless `HOST`.
pub unsafe trait Space: Clone + Send + Sync + 'static {
    /// Whether the backend can be a host one. If not, no host code is generated for its kernels.
    const HOST: bool = true;
    /// Whether the backend can be a device. If not, its kernels are not described.
    const DEVICE: bool = true;
    #[doc(hidden)]
    const CHECKED: bool = true;

    /// What this space runs on.
    fn backend(&self) -> &Backend;

    /// The name of the backend, as `GRANUM_BACKEND` spells it.
    fn name(&self) -> &str {
        self.backend().name()
    }

    /// Runs `kernel` once for each index of `range`, in no particular order.
    ///
    /// A device only queues the launch, and reports a fault at the next call that waits.
    #[inline]
    fn parallel_for<D: Domain, B: Body<D::Index, Output = ()>>(
        &self,
        label: &str,
        range: D,
        kernel: Kernel<D::Index, B>,
    ) -> Result<()> {
        launch::for_each::<Self, _, _>(self.backend(), label, &Bounds::of(label, &range)?, &kernel)
    }

    /// Runs `kernel` once for each index of `range` and combines what it returns. The order of combination depends
    /// only on the number of iterations, so the result has the same bits on every backend.
    #[inline]
    fn parallel_reduce<D: Domain, T: Element, R: Reduction<T>, B: Body<D::Index, Output = T>>(
        &self,
        label: &str,
        range: D,
        reducer: R,
        kernel: Kernel<D::Index, B>,
    ) -> Result<R::Output<D::Index>> {
        refuse_while_recording(|| format!("bring the result of {label:?} to the host"))?;
        let bounds = Bounds::of(label, &range)?;
        let _span = profile::begin(Kind::Reduction, label, self.backend(), bounds.len)?;
        let partial = match self.backend() {
            backend @ Backend::Device(_) if const { Self::DEVICE && D::IS_LEAGUE } => {
                let (results, positions) = launch::team_results::<Self, _, _, _>(backend, label, &bounds, &kernel)?;
                launch::reduce::<Self, _, _, _, _>(backend, label, &positions, &reducer, &launch::reading(&results))?
            }
            backend => launch::reduce::<Self, _, _, _, _>(backend, label, &bounds, &reducer, &kernel)?,
        };
        Ok(reducer.finish(partial, &bounds))
    }

    /// Like [`parallel_reduce`](Self::parallel_reduce), but leaves the result in a view with no axes, where later
    /// kernels read it as `result[[]]`. A device only queues the launch. `MinLoc` and `MaxLoc` are not available.
    #[inline]
    fn parallel_reduce_into<D: Domain, T: Element, R: Reduction<T, Partial = T>, B: Body<D::Index, Output = T>>(
        &self,
        label: &str,
        range: D,
        reducer: R,
        result: &mut View<T, 0, Self>,
        kernel: Kernel<D::Index, B>,
    ) -> Result<()> {
        let bounds = Bounds::of(label, &range)?;
        let _span = profile::begin(Kind::Reduction, label, self.backend(), bounds.len)?;
        match self.backend() {
            backend @ Backend::Device(_) if const { Self::DEVICE && D::IS_LEAGUE } => {
                let (results, positions) = launch::team_results::<Self, _, _, _>(backend, label, &bounds, &kernel)?;
                launch::reduce_into(backend, label, &positions, reducer, result, &launch::reading(&results))
            }
            backend => launch::reduce_into(backend, label, &bounds, reducer, result, &kernel),
        }
    }

    /// Records the launches and copies that `work` makes on this space and on this thread, without running them.
    ///
    /// What needs a result, such as [`parallel_reduce`](Self::parallel_reduce) or [`View::read`], is an error there, and
    /// so is creating a view.
    fn record(&self, label: &str, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        Graph::record(self.backend(), label, work)
    }

    /// Runs `kernel` once for each index `i` of `range`, sets `output[i]` to the combination of what it returns up to
    /// `i`, and gives the total. The order of combination depends only on the number of iterations, and keeps earlier
    /// values on the left.
    ///
    /// The output's elements are the kernel's values. With `MinLoc` and `MaxLoc` they are pairs of a value and its
    /// distance from the start of the range, which is `usize::MAX` for none.
    #[inline]
    fn parallel_scan<T: Element, R: Reduction<T>, B: Body<usize, Output = T>>(
        &self,
        label: &str,
        range: Range<usize>,
        reducer: R,
        kind: Scan,
        output: &mut View<R::Partial, 1, impl Space>,
        kernel: Kernel<usize, B>,
    ) -> Result<R::Output<usize>> {
        scan::scan(self, label, range, &reducer, kind, output, &kernel)
    }

    /// Like [`parallel_scan`](Self::parallel_scan), for the elements of a view, which it replaces.
    #[inline]
    fn parallel_scan_in_place<T: Element, R: Reduction<T, Partial = T>>(
        &self,
        label: &str,
        reducer: R,
        kind: Scan,
        view: &mut View<T, 1, impl Space>,
    ) -> Result<R::Output<usize>> {
        scan::scan_in_place(self, label, &reducer, kind, view)
    }

    /// Runs `kernel` once for each index of `range`, stores the values that it returns at the start of `output`, in the
    /// order of their indices, and gives their number. The rest of `output` is left as it is.
    ///
    /// If `output` is too short, it gets the values that fit, and the error says how many there are.
    #[inline]
    fn parallel_compact<T: Element, B: Body<usize, Output = Option<T>>>(
        &self,
        label: &str,
        range: Range<usize>,
        output: &mut View<T, 1, impl Space>,
        kernel: Kernel<usize, B>,
    ) -> Result<usize> {
        scan::compact(self, label, range, output, &kernel)
    }

    /// Moves those elements of `view` in `range` that pass `keep` to the start of `view`, in their order, and gives
    /// their number. The rest of `view` is left as it is.
    #[inline]
    fn parallel_compact_in_place<T: Element>(
        &self,
        label: &str,
        range: Range<usize>,
        view: &mut View<T, 1, impl Space>,
        keep: Kernel<T, impl Function<T, Output = bool>>,
    ) -> Result<usize> {
        scan::compact_in_place(self, label, range, view, &keep)
    }

    /// The most bytes of [`scratch`](crate::scratch) that a team can have. Each view takes a multiple of 16.
    fn max_scratch(&self) -> usize {
        self.backend().max_scratch()
    }

    /// Waits until all work on this space has finished, and reports any fault in it.
    fn fence(&self) -> Result<()> {
        refuse_while_recording(|| "fence".to_owned())?;
        let _span = profile::begin(Kind::Fence, "", self.backend(), 0)?;
        match self.backend() {
            Backend::Host(_) => Ok(()),
            Backend::Device(device) => device.fence(),
        }
    }
}

/// A space that is known to be the host. Its views can be indexed anywhere, and it also runs plain closures, which may
/// use any Rust. A panic in such a closure continues in the caller.
///
/// # Safety
/// The backend is a [`Backend::Host`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` may be a device, which cannot do this",
    note = "only `Serial`, `Rayon` and `Host` run plain closures; to index any other view, take `view.read()?` or `view.write()?`"
)]
pub unsafe trait HostSpace: Space {
    /// Like [`Space::parallel_for`], for a closure that receives an index and its pieces of `outputs`.
    fn host_for<D: Domain, P: Outputs<D::Index>>(
        &self,
        label: &str,
        range: D,
        outputs: P,
        body: impl Fn(D::Index, P::Pieces<'_>) + Sync,
    ) -> Result<()> {
        refuse_while_recording(|| format!("run the plain closure {label:?}"))?;
        let bounds = Bounds::of(label, &range)?;
        let _span = profile::begin(Kind::Kernel, label, self.backend(), bounds.len)?;
        host::for_each(executor(self), label, &bounds, &host::Closure::new(outputs, body))
    }

    /// Like [`Space::parallel_reduce`], for a closure that receives an index and its pieces of `outputs`.
    fn host_reduce<D: Domain, P: Outputs<D::Index>, T: Element, R: Reduction<T>>(
        &self,
        label: &str,
        range: D,
        reducer: R,
        outputs: P,
        body: impl Fn(D::Index, P::Pieces<'_>) -> T + Sync,
    ) -> Result<R::Output<D::Index>> {
        refuse_while_recording(|| format!("run the plain closure {label:?}"))?;
        let bounds = Bounds::of(label, &range)?;
        let _span = profile::begin(Kind::Reduction, label, self.backend(), bounds.len)?;
        let partial = host::reduce(executor(self), label, &bounds, &reducer, &host::Closure::new(outputs, body))?;
        Ok(reducer.finish(partial, &bounds))
    }
}

fn executor<S: HostSpace>(space: &S) -> &dyn Executor {
    match space.backend() {
        Backend::Host(executor) => &**executor,
        Backend::Device(_) => unreachable!("a `HostSpace` has a host backend"),
    }
}

/// Ordinary memory that belongs to no backend: the space of borrowed slices and of what `read` and `write` expose.
/// Work on it runs on the calling thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Host;

// SAFETY: the provided methods run each item once.
unsafe impl Executor for Host {
    fn name(&self) -> &str {
        "host"
    }
}

// SAFETY: the backend is one static host backend.
unsafe impl Space for Host {
    const DEVICE: bool = false;

    fn backend(&self) -> &Backend {
        static BACKEND: LazyLock<Backend> = LazyLock::new(|| Backend::Host(Arc::new(Host)));
        &BACKEND
    }
}

// SAFETY: as above.
unsafe impl HostSpace for Host {}

/// Marks a view of space `S` whose indexing is not checked: see [`View::unchecked`](crate::View::unchecked).
#[derive(Clone)]
pub struct Unchecked<S>(S);

// SAFETY: forwards to `S`.
unsafe impl<S: Space> Space for Unchecked<S> {
    const HOST: bool = S::HOST;
    const DEVICE: bool = S::DEVICE;
    const CHECKED: bool = cfg!(any(debug_assertions, feature = "bounds-check"));

    fn backend(&self) -> &Backend {
        self.0.backend()
    }
}

// SAFETY: forwards to `S`.
unsafe impl<S: HostSpace> HostSpace for Unchecked<S> {}
