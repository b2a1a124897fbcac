//! Kernels as values.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use crate::backend::Cost;
use crate::lang::describe::{Call, Describe, Describer, Slot, Trust, conjure};
use crate::lang::index::Proved;
use crate::reach::Reach;
use crate::types::{Cursor, DeviceType, Type, UnitStrides, Value, ViewVisitor};
use crate::{device, direct};

/// A function from an index or other argument `A`, together with what it captures and the outputs that it writes.
/// [`kernel!`](crate::kernel) makes one.
///
/// To take a kernel as a parameter, write `Kernel<A, impl Body<A, Output = R>>` if you launch it, or
/// `Kernel<A, impl Function<A, Output = R>>` if your own kernel calls it with [`call`](Self::call).
#[must_use = "a kernel does nothing until a space launches it"]
#[repr(C)]
pub struct Kernel<A, B> {
    pub(crate) body: B,
    pub(crate) fused: bool,
    argument: PhantomData<fn(A)>,
}

impl<A, B> Kernel<A, B> {
    /// Lets a GPU contract `a * b + c` into one fused operation throughout this launch. That is faster and more
    /// accurate, but the last bits may then differ between backends.
    pub fn fused(self) -> Self {
        Self { fused: true, ..self }
    }
}

impl<A, B: Function<A>> Kernel<A, B> {
    /// Evaluates the kernel, inside another kernel or on the host.
    #[inline(always)]
    pub fn call(&self, argument: A) -> B::Output {
        // SAFETY: nothing is claimed as proved, and there are no outputs.
        unsafe { self.body.run(self.body.captures(), argument, &mut (), Proof(false)) }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn call_marked_as_device(&self, argument: A) -> Call<B::Output, impl Describe> {
        Call::<_, B::Description>::of(self.call(argument))
    }
}

// SAFETY: the captures come first in the kernel, and are all that a device needs of it.
unsafe impl<A, B: Function<A>> Value for Kernel<A, B> {
    const TYPE: &'static Type<'static> = B::Captures::TYPE;
}

// SAFETY: forwards to the captures.
unsafe impl<A, B: Function<A>> DeviceType for Kernel<A, B> {
    const INDIRECT: usize = B::Captures::INDIRECT;

    #[inline(always)]
    fn visit_views(&self, visitor: &mut impl ViewVisitor) {
        self.body.captures().visit_views(visitor);
    }

    #[inline(always)]
    unsafe fn localize(this: *mut Self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) {
        // SAFETY: the captures are at offset 0.
        unsafe { B::Captures::localize(this.cast(), near, far, unit) }
    }
}

/// What the host loop needs of a kernel or of a host-only closure.
///
/// # Safety
/// `run` may be called from many threads at once, writes only the pieces of its argument, and marks as proved only
/// accesses that `narrow` covers.
#[doc(hidden)]
pub unsafe trait Run<A> {
    type Result;
    type Captures: DeviceType;
    type Outputs: DeviceType;

    fn captures(&self) -> &Self::Captures;
    fn outputs(&self) -> &Self::Outputs;
    fn site(&self) -> &Site;

    /// Checks that every index has its pieces, and narrows `reach` to where the provable accesses are in range.
    fn narrow(&self, reach: &mut Reach<'_>);

    /// # Safety
    /// `captures` and `outputs` are localized copies, no other call has the same argument, `narrow` found no fault in
    /// it, and it lies in the narrowed reach if `proof` says so.
    unsafe fn run(
        &self,
        captures: &Self::Captures,
        argument: A,
        outputs: &mut Self::Outputs,
        proof: Proof,
    ) -> Self::Result;
}

/// The unnameable part of a [`Kernel`].
///
/// # Safety
/// Only `kernel!` implements this: the description means what the host code means, and the captures are at offset 0.
pub unsafe trait Body<A>: Run<A, Result = Self::Output> {
    /// What the kernel returns.
    type Output;
    #[doc(hidden)]
    type Description: Describe;
}

/// A [`Body`] without outputs, which other kernels can therefore call.
#[diagnostic::on_unimplemented(message = "a kernel that writes to views cannot be called from another kernel")]
pub trait Function<A>: Body<A, Outputs = ()> {}
impl<A, B: Body<A, Outputs = ()>> Function<A> for B {}

/// A struct of views and parameters that is itself the kernel. Put `#[device]` on the impl.
#[device]
pub trait Functor<A: Value>: DeviceType {
    /// What an iteration returns.
    type Output: Value;

    /// Runs one iteration.
    fn call(&self, argument: A) -> Self::Output;

    /// The kernel that calls this functor.
    #[host]
    fn kernel(&self) -> Kernel<A, impl Function<A, Output = Self::Output>> {
        let functor = self;
        crate::kernel!(move |argument| Functor::call(functor, argument))
    }
}

/// What a launch remembers about one `kernel!` in the source.
#[doc(hidden)]
#[derive(Default)]
pub struct Site {
    pub(crate) cost: Cost,
}

impl Site {
    pub const fn new() -> Self {
        Self { cost: Cost::new() }
    }
}

/// Says whether an iteration lies where every provable access is in range.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Proof(pub(crate) bool);

impl Proof {
    /// For an access to an output.
    #[inline(always)]
    pub fn axes(self, axes: u16) -> Proved {
        Proved((axes as usize).wrapping_mul(self.0 as usize))
    }

    /// For an access to a capture, which `narrow` covers only if it is a view.
    #[inline(always)]
    pub fn axes_of<T: DeviceType>(self, _capture: &T, axes: u16) -> Proved {
        self.axes(axes & const { if T::IS_VIEW { u16::MAX } else { 0 } })
    }
}

/// A bitwise copy of a borrowed variable. Holding the variable itself spares the host loop one indirection.
#[doc(hidden)]
#[repr(transparent)]
pub struct Captured<'a, T>(MaybeUninit<T>, PhantomData<&'a T>);

impl<T> std::ops::Deref for Captured<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the original is borrowed, so it and all that it owns stay as they were copied.
        unsafe { direct::shared(&raw const self.0 as *const T) }
    }
}

/// Gives a failed capture an unknown type, which keeps rustc from adding errors about its uses. The second impl never
/// applies: it makes rustc check the bound of the first before choosing it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture `{Self}`",
    label = "this cannot be sent to a device",
    note = "copy a `Vec` or slice into a `View` with `View::from_slice`; put `#[derive(DeviceType)]` on your own type"
)]
pub trait Capturable<const REAL: bool>: Sized {
    type Same;
    fn same(self) -> Self::Same;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> Capturable<true> for T {
    type Same = T;

    #[inline(always)]
    fn same(self) -> T {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: crate::lang::describe::unmarked::DeviceFunction> Capturable<false> for T {
    type Same = T;

    fn same(self) -> T {
        self
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn capture<const REAL: bool, T: Capturable<REAL>>(variable: &T) -> Captured<'_, T::Same> {
    // SAFETY: `Same` is `T`, and the copy is never dropped.
    Captured(unsafe { std::ptr::from_ref(variable).cast::<MaybeUninit<T::Same>>().read() }, PhantomData)
}

/// A variable that a `move` kernel owns.
#[doc(hidden)]
#[repr(transparent)]
pub struct Owned<T>(T);

impl<T> std::ops::Deref for Owned<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

#[doc(hidden)]
#[inline(always)]
pub fn own<const REAL: bool, T: Capturable<REAL>>(variable: T) -> Owned<T::Same> {
    Owned(variable.same())
}

macro_rules! transparent {
    ($($wrapper:ty),*) => {$(
        // SAFETY: the wrapper is transparent.
        unsafe impl<T: DeviceType> Value for $wrapper {
            const TYPE: &'static Type<'static> = T::TYPE;
        }

        // SAFETY: forwards to `T`.
        unsafe impl<T: DeviceType> DeviceType for $wrapper {
            const INDIRECT: usize = T::INDIRECT;
            const IS_VIEW: bool = T::IS_VIEW;

            #[inline(always)]
            fn visit_views(&self, visitor: &mut impl ViewVisitor) {
                T::visit_views(self, visitor);
            }

            #[inline(always)]
            fn view_extents(&self) -> Option<&[usize]> {
                T::view_extents(self)
            }

            #[inline(always)]
            unsafe fn localize(this: *mut Self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) {
                // SAFETY: the wrapper is transparent.
                unsafe { T::localize(this.cast(), near, far, unit) }
            }
        }
    )*};
}
transparent!(Captured<'_, T>, Owned<T>);

/// The parameter and result types of a kernel, for its describing closure.
#[doc(hidden)]
pub struct Signature<C, A, P, R>(PhantomData<(C, A, P, R)>);

impl<C: Value, A, P: Value, R> Signature<C, A, P, R> {
    /// Type-checks the dead copy.
    pub fn check(&self, _: impl Fn(&C, A, &mut P, Proof) -> R) {}

    /// Describes the parameters and the result, as the first four slots.
    #[inline(always)]
    pub fn describe(&self, describer: &mut Describer<'_>)
    where
        A: Value,
        R: Value,
    {
        describer.ty(Slot::<&C>::NEW);
        describer.ty(Slot::<A>::NEW);
        describer.ty(Slot::<&mut P>::NEW);
        describer.ty(Slot::<R>::NEW);
    }
}

/// The body that `kernel!` builds: captures, outputs, and three closures without state that run, describe and narrow.
#[doc(hidden)]
#[repr(C)]
pub struct Closures<C, P, R, F, D, N> {
    captures: C,
    outputs: P,
    site: &'static Site,
    run: F,
    narrow: N,
    describe: PhantomData<fn() -> (D, R)>,
}

/// `_argument` carries the type that the launch expects to the closures, before rustc checks them.
#[doc(hidden)]
#[inline(always)]
pub fn kernel<C, A, P, R, F, D, N>(
    _: Trust,
    site: &'static Site,
    _argument: PhantomData<A>,
    (captures, outputs): (C, P),
    run: F,
    _describe: D,
    narrow: N,
) -> Kernel<A, Closures<C, P, R, F, D, N>>
where
    F: Fn(&C, A, &mut P, Proof) -> R,
    D: Fn(Signature<C, A, P, R>, &mut Describer<'_>),
    N: Fn(&C, &P, &mut Reach<'_>, PhantomData<A>),
{
    // SAFETY: this only asserts that the closure captured nothing behind the macro's back.
    let _ = unsafe { conjure::<F>() };
    Kernel {
        body: Closures { captures, outputs, site, run, narrow, describe: PhantomData },
        fused: false,
        argument: PhantomData,
    }
}

// SAFETY: `kernel` takes a `Trust`.
unsafe impl<C: DeviceType, A, P: DeviceType, R, F, D, N> Run<A> for Closures<C, P, R, F, D, N>
where
    F: Fn(&C, A, &mut P, Proof) -> R,
    N: Fn(&C, &P, &mut Reach<'_>, PhantomData<A>),
{
    type Result = R;
    type Captures = C;
    type Outputs = P;

    #[inline(always)]
    fn captures(&self) -> &C {
        &self.captures
    }

    #[inline(always)]
    fn outputs(&self) -> &P {
        &self.outputs
    }

    #[inline(always)]
    fn site(&self) -> &Site {
        self.site
    }

    #[inline(always)]
    fn narrow(&self, reach: &mut Reach<'_>) {
        (self.narrow)(&self.captures, &self.outputs, reach, PhantomData);
    }

    #[inline(always)]
    unsafe fn run(&self, captures: &C, argument: A, outputs: &mut P, proof: Proof) -> R {
        (self.run)(captures, argument, outputs, proof)
    }
}

// SAFETY: `kernel` takes a `Trust`, and the struct is `repr(C)`.
unsafe impl<C: DeviceType, A, P: DeviceType, R, F, D, N> Body<A> for Closures<C, P, R, F, D, N>
where
    F: Fn(&C, A, &mut P, Proof) -> R,
    D: Fn(Signature<C, A, P, R>, &mut Describer<'_>),
    N: Fn(&C, &P, &mut Reach<'_>, PhantomData<A>),
{
    type Output = R;
    type Description = (Signature<C, A, P, R>, D);
}

impl<C, A, P, R, D: Fn(Signature<C, A, P, R>, &mut Describer<'_>)> Describe for (Signature<C, A, P, R>, D) {
    fn describe(describer: &mut Describer<'_>) {
        // SAFETY: `D` came through `kernel`, whose caller vouches that it captures nothing.
        unsafe { conjure::<D>()(Signature(PhantomData), describer) }
    }
}
