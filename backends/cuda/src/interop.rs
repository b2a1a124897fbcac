//! The stream of an instance, and slices to and from cudarc.
//!
//! cudarc orders work by events only once it has made a second stream, and knows nothing of an instance's. So each
//! hand-over waits on the host, which is right for any stream.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop, sys,
};
use granum_core::backend::refuse_while_recording;
use granum_core::{Element, Error, ErrorKind, ForeignView, Result, Space, View};

use crate::Cuda;
use crate::gpu::Checked;

/// The elements of a view in the order of memory, for any function of cudarc that takes a `DevicePtr`, or if `B` is
/// `&mut T` a `DevicePtrMut`. Each such call waits for its work before it returns.
pub struct CudarcSlice<B> {
    address: sys::CUdeviceptr,
    len: usize,
    /// Tells cudarc the context.
    stream: Arc<CudaStream>,
    borrow: PhantomData<B>,
}

macro_rules! readable {
    ($($borrow:ty),*) => {$(
        impl<T> DeviceSlice<T> for CudarcSlice<$borrow> {
            fn len(&self) -> usize {
                self.len
            }

            fn stream(&self) -> &Arc<CudaStream> {
                &self.stream
            }
        }

        impl<T> DevicePtr<T> for CudarcSlice<$borrow> {
            fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (sys::CUdeviceptr, SyncOnDrop<'a>) {
                (self.address, SyncOnDrop::sync_stream(stream))
            }
        }
    )*};
}
readable!(&T, &mut T);

impl<T> DevicePtrMut<T> for CudarcSlice<&mut T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (sys::CUdeviceptr, SyncOnDrop<'a>) {
        self.device_ptr(stream)
    }
}

impl Cuda {
    /// The stream of this instance, a `cudaStream_t` in the GPU's primary context. It lasts as long as the instance.
    ///
    /// Work that another library queues on it runs in order with the launches, but is not skipped after a fault.
    pub fn raw_stream(&self) -> sys::CUstream {
        self.instance().stream().handle
    }

    /// Waits for the work on a view of this GPU, reports its fault if any, and lends its elements to cudarc. The view
    /// must be [contiguous](View::is_contiguous).
    pub fn as_cudarc<'a, T: Element, const R: usize, S: Space>(
        &self,
        view: &'a View<T, R, S>,
    ) -> Result<CudarcSlice<&'a T>> {
        self.check_lendable(view)?;
        self.slice(view.as_ptr()?.addr(), view.len())
    }

    /// Like [`as_cudarc`](Self::as_cudarc), for writing.
    pub fn as_cudarc_mut<'a, T: Element, const R: usize, S: Space>(
        &self,
        view: &'a mut View<T, R, S>,
    ) -> Result<CudarcSlice<&'a mut T>> {
        self.check_lendable(view)?;
        self.slice(view.as_mut_ptr()?.addr(), view.len())
    }

    /// Waits for cudarc's work on a slice, and calls `work` with a row-major view of it. Then waits for the work on
    /// that view, and reports its fault if any.
    pub fn with_cudarc<T: Element, const R: usize, U>(
        &self,
        label: &str,
        slice: &CudaView<'_, T>,
        extents: [usize; R],
        work: impl FnOnce(&View<T, R, Self>) -> Result<U>,
    ) -> Result<U> {
        let (address, _recorded) = slice.device_ptr(slice.stream());
        // SAFETY: the slice is borrowed for the call, and `work` cannot write it.
        unsafe { self.visit(label, slice.stream(), address, slice.len(), extents, |view| work(view)) }
    }

    /// Like [`with_cudarc`](Self::with_cudarc), for writing.
    pub fn with_cudarc_mut<T: Element, const R: usize, U>(
        &self,
        label: &str,
        slice: &mut CudaViewMut<'_, T>,
        extents: [usize; R],
        work: impl FnOnce(&mut View<T, R, Self>) -> Result<U>,
    ) -> Result<U> {
        let (stream, len) = (Arc::clone(slice.stream()), slice.len());
        let (address, _recorded) = slice.device_ptr_mut(&stream);
        // SAFETY: the slice is borrowed exclusively for the call.
        unsafe { self.visit(label, &stream, address, len, extents, work) }
    }

    fn check_lendable<T: Element, const R: usize, S: Space>(&self, view: &View<T, R, S>) -> Result<()> {
        if view.in_space(self)?.is_contiguous() {
            return Ok(());
        }
        let (label, extents, strides) = (view.label(), view.extents(), view.strides());
        let message = format!(
            "view {label:?} with extents {extents:?} and strides {strides:?} is not contiguous, as a slice must be: \
             `try_clone` it, or use `as_ptr` and `strides`"
        );
        Err(Error::new(ErrorKind::Invalid, message))
    }

    fn slice<B>(&self, address: usize, len: usize) -> Result<CudarcSlice<B>> {
        let stream = CudaContext::new(self.gpu().ordinal).doing("share the context")?.default_stream();
        Ok(CudarcSlice { address: address as u64, len, stream, borrow: PhantomData })
    }

    /// # Safety
    /// Once `stream` is idle, nothing else uses the `len` elements at `address` in conflict with `work`.
    unsafe fn visit<T: Element, const R: usize, U>(
        &self,
        label: &str,
        stream: &CudaStream,
        address: sys::CUdeviceptr,
        len: usize,
        extents: [usize; R],
        work: impl FnOnce(&mut View<T, R, Self>) -> Result<U>,
    ) -> Result<U> {
        refuse_while_recording(|| format!("create view {label:?}"))?;
        let context = stream.context();
        if !context.is_primary() || context.ordinal() != self.gpu().ordinal {
            let message = format!(
                "cannot create view {label:?} on {}: its slice belongs to another context, on GPU {}; allocate it in \
                 `CudaContext::new({})`",
                self.name(),
                context.ordinal(),
                self.gpu().ordinal
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        stream.synchronize().doing("finish the work on a slice")?;
        // SAFETY: the caller vouches for the elements, and the view is dropped here, also if `work` panics.
        let mut line = unsafe {
            ForeignView::from_raw_parts(self, label, std::ptr::without_provenance_mut(address as usize), [len], [1])
        }?;
        let result = work(&mut *line.reshaped_mut(extents)?)?;
        line.as_ptr().map(|_| result)
    }
}
