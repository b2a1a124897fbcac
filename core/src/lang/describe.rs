//! How a function tells its types and callees.
//!
//! The macros translate a body once and emit the result twice. The host copy runs. The dead copy never runs: it sits
//! in a *describing closure*, where it passes each literal, call and cast through an identity function that ties its
//! type to a [`Slot`]. The closure then reads every slot through a [`Describer`]. Both copies make the same calls, so
//! rustc infers the same types and resolves the same functions for both.
#![expect(missing_docs, reason = "hidden, and called only by the macros")]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use bumpalo::Bump;

use super::syntax;
use crate::ir::Op;
use crate::types::{Element, Type, Value};

/// Writes the definition of one instantiated function into a [`Describer`].
pub type Description = fn(&mut Describer<'_>);

/// Formats a message from the tuple of its arguments.
pub(crate) type Render = unsafe fn(*const u8) -> String;

/// What a slot holds.
#[derive(Clone, Copy)]
pub(crate) enum Fact<'a> {
    Type(&'static Type<'static>),
    Callee(Description),
    Constant(&'static Type<'static>, *const u8, PhantomData<&'a ()>),
    Message(&'static Type<'static>, Render),
}

/// What a callee is.
#[derive(Clone, Copy)]
pub enum Definition {
    Function(&'static syntax::Function),
    /// A Rust operator on primitives, with its checks.
    Operator(Op),
    /// An unchecked operation, with its result type.
    Intrinsic(Op, &'static Type<'static>),
    /// Indexing of an array, slice or view.
    Indexing,
    SliceLen,
    SliceStart,
    /// Makes a slice of the given type from a pointer and a length.
    SliceFrom(&'static Type<'static>),
    /// Makes an array of the given type from a closure.
    ArrayFrom(&'static Type<'static>),
    /// Makes a value of the given type that is not set yet.
    Blank(&'static Type<'static>),
    /// Makes an `Option` of the given type from a condition and a value, without a branch.
    SomeIf(&'static Type<'static>),
    /// A function of a team's `Group`, with its result type where the arguments do not tell it.
    Group(GroupOp, &'static Type<'static>),
    /// An atomic operation, of an address, a value and an expected value.
    Atomic(crate::ir::AtomicOp),
}

/// The functions of `Group`, with their const parameters.
#[derive(Clone, Copy)]
pub enum GroupOp {
    IsSingle,
    Width,
    Part(bool),
    Rank,
    Within(bool),
    Overlap,
    Sync,
    Shuffle,
    Scratch(bool),
}

/// Collects a definition and its facts, in slot order.
pub struct Describer<'a> {
    pub(crate) arena: &'a Bump,
    pub(crate) facts: Vec<Fact<'a>>,
    pub(crate) definition: Option<Definition>,
}

impl Describer<'_> {
    pub fn define(&mut self, definition: Definition) {
        self.definition = Some(definition);
    }

    #[inline(never)]
    fn push(&mut self, fact: Fact<'static>) {
        self.facts.push(fact);
    }

    #[inline(always)]
    pub fn ty<T: Value>(&mut self, _: Slot<T>) {
        self.push(Fact::Type(T::TYPE));
    }

    #[inline(always)]
    pub fn callee<D: Describe>(&mut self, _: Slot<D>) {
        self.push(Fact::Callee(D::describe));
    }

    pub fn constant<T: Value, F: Fn() -> T>(&mut self, _: Slot<F>) {
        // SAFETY: a slot holds `F` only after `constant` was given an `F`.
        let value = self.arena.alloc(ManuallyDrop::new(unsafe { conjure::<F>() }()));
        self.push(Fact::Constant(T::TYPE, std::ptr::from_ref(value).cast(), PhantomData));
    }

    pub fn message<A: Element, F: Fn(A) -> String>(&mut self, _: Slot<(A, F)>) {
        // SAFETY: `Render` takes the address of an `A`, and `F` is a closure of the macro's that captures nothing.
        self.push(Fact::Message(A::TYPE, |arguments| unsafe {
            conjure::<F>()(arguments.cast::<A>().read_unaligned())
        }));
    }
}

/// Makes a closure that captures no data, from its type alone.
///
/// # Safety
/// `F` is a closure type whose captures, if any, are slots.
#[inline(always)]
pub(crate) unsafe fn conjure<F>() -> F {
    const {
        assert!(
            size_of::<F>() == 0,
            "a name in this kernel means two different variables, as can happen in `macro_rules!`: rename one of them"
        );
    }
    // SAFETY: the type has no bytes, and the caller vouches that it has no invariant.
    unsafe { std::mem::zeroed() }
}

/// A type that stands for one instantiated function.
pub trait Describe {
    fn describe(describer: &mut Describer<'_>);
}

/// A describing closure, as a type. It is never constructed.
pub struct Described<F>(PhantomData<F>);

impl<F: Fn(&mut Describer<'_>)> Describe for Described<F> {
    fn describe(describer: &mut Describer<'_>) {
        // SAFETY: only `Call::new` names this type, and its caller vouches for the closure.
        unsafe { conjure::<F>()(describer) }
    }
}

/// Proof that the caller is one of Granum's macros, or has taken on their duties.
#[derive(Clone, Copy)]
pub struct Trust(());

impl Trust {
    /// # Safety
    /// Whatever receives this gets a description that means what its host code means, in a closure that captures only
    /// slots; and a kernel writes only its own pieces, and marks as proved only accesses that it also narrows by.
    #[inline(always)]
    pub const unsafe fn new() -> Self {
        Self(())
    }
}

/// What the hidden sibling of a device function returns: the result, and the function as a type.
pub struct Call<R, D>(R, PhantomData<D>);

impl<R, F: Fn(&mut Describer<'_>)> Call<R, Described<F>> {
    #[inline(always)]
    pub fn new(_: Trust, result: R, _: F) -> Self {
        Self(result, PhantomData)
    }
}

impl<R, D> Call<R, D> {
    #[inline(always)]
    pub(crate) fn of(result: R) -> Self {
        Self(result, PhantomData)
    }
}

/// The description of the function that `call` would call.
pub(crate) fn description_of<R, D: Describe>(_call: impl FnOnce() -> Call<R, D>) -> Description {
    D::describe
}

/// A name for a type that rustc infers.
pub struct Slot<T>(PhantomData<T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Slot<T> {}

impl<T> Slot<T> {
    pub const NEW: Self = Self(PhantomData);

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::NEW
    }

    /// Stands for a value in a dead copy.
    pub fn value(self) -> T {
        unreachable!("a dead copy never runs")
    }

    /// Type-checks a dead copy whose result is a `T`.
    pub fn returns(self, _: impl FnOnce() -> T) {}
}

impl<T: Value> Slot<T> {
    pub const fn ty(self) -> &'static Type<'static> {
        T::TYPE
    }
}

#[inline(always)]
pub fn see<T>(value: T, _: Slot<T>) -> T {
    value
}

#[inline(always)]
pub fn peek<T>(_: &T, _: Slot<T>) {}

#[inline(always)]
pub fn call<R, D>(call: Call<R, D>, _: Slot<D>) -> R {
    call.0
}

pub fn constant<T, F: Fn() -> T>(value: F, _: Slot<F>) -> T {
    value()
}

/// An argument of a message: plain data, behind any number of references.
#[diagnostic::on_unimplemented(
    message = "a message in a kernel cannot show `{Self}`",
    note = "messages show numbers, `bool`, arrays and tuples of them, and your own types with `#[derive(Element)]`"
)]
pub trait Shown<Depth> {
    type Plain: Element;
    fn plain(&self) -> Self::Plain;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Shown<()> for T {
    type Plain = T;

    #[inline(always)]
    fn plain(&self) -> T {
        *self
    }
}

macro_rules! shown_references {
    ($($reference:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Depth, T: Shown<Depth>> Shown<(Depth,)> for $reference {
            type Plain = T::Plain;

            #[inline(always)]
            fn plain(&self) -> T::Plain {
                T::plain(self)
            }
        }
    )*};
}
shown_references!(&T, &mut T);

#[inline(always)]
pub fn shown<Depth, T: Shown<Depth>>(argument: &T) -> T::Plain {
    argument.plain()
}

const fn check_message<A: Element>() {
    assert!(A::TYPE.words() <= crate::backend::MAX_REPORT_WORDS, "this message shows too many numbers for a kernel");
}

#[cold]
#[inline(never)]
#[track_caller]
pub fn panic<A: Element, F: Fn(A) -> String>(arguments: A, render: F, _: Slot<(A, F)>) -> ! {
    const { check_message::<A>() };
    crate::host::raise(crate::Cause::Panic(render(arguments)))
}

pub fn print<A: Element, F: Fn(A) -> String>(arguments: A, render: F, _: Slot<(A, F)>) {
    const { check_message::<A>() };
    print!("{}", render(arguments));
}

/// What a call resolves to when its function lacks `#[device]`, so that the error can say so.
pub mod unmarked {
    use super::{Call, Described, Description};

    #[diagnostic::on_unimplemented(
        message = "this function cannot be called in a kernel",
        label = "not marked `#[device]`",
        note = "put `#[device]` on the function; for code that only a CPU can run, see `HostSpace`"
    )]
    pub trait DeviceFunction {}

    pub struct Unmarked;

    macro_rules! arities {
        ($($name:ident($($argument:ident)*))*) => {$(
            pub enum $name {}

            impl $name {
                #[allow(clippy::too_many_arguments, reason = "mirrors the user's call")]
                pub fn marked_as_device<R, $($argument),*>($(_: $argument),*) -> Call<R, Described<Description>>
                where
                    for<'a> Unmarked: DeviceFunction,
                {
                    unreachable!("nothing implements `DeviceFunction`")
                }
            }
        )*};
    }
    arities! {
        Takes0() Takes1(A) Takes2(A B) Takes3(A B C) Takes4(A B C D) Takes5(A B C D E) Takes6(A B C D E F)
        Takes7(A B C D E F G) Takes8(A B C D E F G H)
    }
}
