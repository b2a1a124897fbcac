//! The traits that admit a type to kernels, and their implementations for Rust's own types.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ptr;

use super::{Field, Type};
use crate::view::Allocation;

/// A type that can exist inside a kernel. Derive [`DeviceType`] to get it.
///
/// # Safety
/// `TYPE` describes `Self` truthfully, and dropping a `Self` that a kernel can create does nothing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in a kernel",
    label = "this type does not exist on a device",
    note = "use numbers, arrays, tuples and views, or put `#[derive(DeviceType)]` on your own type"
)]
pub unsafe trait Value {
    /// The description of this type.
    const TYPE: &'static Type<'static>;

    /// The length of a slice.
    #[doc(hidden)]
    fn slice_len(_value: &Self) -> usize {
        0
    }
}

/// A type that a kernel can capture: numbers, arrays, tuples, `Option`s, views, references to these, and structs and
/// enums of them with `#[derive(DeviceType)]`.
///
/// # Safety
/// The type has no interior mutability that a kernel can reach, so a bitwise copy may be read from many threads. The
/// hidden methods reach every view and reference in it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture `{Self}`",
    label = "this cannot be sent to a device",
    note = "copy a `Vec` or slice into a `View` with `View::from_slice`; put `#[derive(DeviceType)]` on your own type"
)]
pub unsafe trait DeviceType: Value + Sized {
    #[doc(hidden)]
    const DESCRIPTION: &'static Type<'static> = Self::TYPE;

    /// An upper bound on the bytes behind the references in this type.
    #[doc(hidden)]
    const INDIRECT: usize = 0;

    /// Whether `view_extents` gives any.
    #[doc(hidden)]
    const IS_VIEW: bool = false;

    /// Shows the visitor every view in this value.
    #[doc(hidden)]
    #[inline(always)]
    fn visit_views(&self, _visitor: &mut impl ViewVisitor) {}

    /// The extents, if this value is a view or a reference to one.
    #[doc(hidden)]
    #[inline(always)]
    fn view_extents(&self) -> Option<&[usize]> {
        None
    }

    /// Prepares a bitwise copy for a host loop: opens its views for indexing, and moves all that it refers to onto
    /// the loop's stack, where the optimiser can keep it in registers. Referents go to `near`, theirs to `far`: a
    /// buffer that pointed into itself could not be split into registers. The `unit` strides become a visible 1.
    ///
    /// # Safety
    /// `this` is a private copy that is never dropped, whose views are in host memory and have the `unit`
    /// strides. Each cursor has `INDIRECT` bytes left, and outlives the copy.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn localize(_this: *mut Self, _near: &mut Cursor, _far: &mut Cursor, _unit: UnitStrides) {}
}

/// A type that a view can hold: plain data, without references or views. Use `#[derive(Element)]` for your own.
///
/// # Safety
/// `TYPE` is plain (see [`Type::layout`]), and all-zero bytes are a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data",
    note = "view elements, reduction results and printed values are numbers, `bool`, arrays and tuples of them, or your \
            own type with `#[derive(Clone, Copy, Element)]`"
)]
pub unsafe trait Element: DeviceType + Copy + Send + Sync + 'static {}

/// Whether views have a stride of 1 along their first axis, and along their last.
#[doc(hidden)]
#[derive(Clone, Copy, Default)]
pub struct UnitStrides {
    pub(crate) first: bool,
    pub(crate) last: bool,
}

/// Where the elements of a view are.
#[doc(hidden)]
pub struct Shape<'a> {
    /// The address of the first, and the size of each.
    pub(crate) first: usize,
    pub(crate) size: usize,
    pub(crate) extents: &'a [usize],
    pub(crate) strides: &'a [isize],
}

/// Receives the views of a captured value.
#[doc(hidden)]
pub trait ViewVisitor {
    #[inline(always)]
    fn visit(&mut self, _allocation: &Allocation, _unit: UnitStrides) {}

    #[inline(always)]
    fn visit_shape(&mut self, _shape: Shape<'_>) {}
}

/// The free end of a stack buffer that is aligned to [`Cursor::ALIGN`].
#[doc(hidden)]
pub struct Cursor {
    pub(crate) base: *mut u8,
    pub(crate) used: usize,
}

impl Cursor {
    const ALIGN: usize = 64;

    /// Copies a value bitwise into the buffer.
    ///
    /// # Safety
    /// The buffer has the value's size plus its alignment left.
    #[inline(always)]
    pub(crate) unsafe fn push<T>(&mut self, value: &T) -> *mut T {
        const { assert!(align_of::<T>() <= Self::ALIGN, "a kernel cannot capture a type aligned beyond 64 bytes") };
        let start = (self.used + align_of::<T>() - 1) & !(align_of::<T>() - 1);
        self.used = start + size_of::<T>();
        // SAFETY: the caller vouches for the room, and `start` is aligned because `base` is.
        unsafe {
            let copy = self.base.add(start).cast::<T>();
            ptr::copy_nonoverlapping(value, copy, 1);
            copy
        }
    }
}

/// What a captured reference can point to: a [`DeviceType`] or an unsized view.
///
/// # Safety
/// As for [`DeviceType`].
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a reference to `{Self}`",
    label = "this cannot be sent to a device",
    note = "copy a `Vec` or slice into a `View` with `View::from_slice`; put `#[derive(DeviceType)]` on your own type"
)]
pub unsafe trait Referent: Value {
    const FOOTPRINT: usize;
    const REFERENT_IS_VIEW: bool;
    fn visit_referent(&self, visitor: &mut impl ViewVisitor);
    fn referent_extents(&self) -> Option<&[usize]>;
    /// Copies `self` to `near` and localizes the copy.
    ///
    /// # Safety
    /// As for [`DeviceType::localize`].
    unsafe fn local_copy(&self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) -> *mut Self;
}

// SAFETY: forwards to `T`.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceType> Referent for T {
    const FOOTPRINT: usize = size_of::<T>() + align_of::<T>() + T::INDIRECT;
    const REFERENT_IS_VIEW: bool = T::IS_VIEW;

    #[inline(always)]
    fn visit_referent(&self, visitor: &mut impl ViewVisitor) {
        self.visit_views(visitor);
    }

    #[inline(always)]
    fn referent_extents(&self) -> Option<&[usize]> {
        self.view_extents()
    }

    #[inline(always)]
    unsafe fn local_copy(&self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) -> *mut Self {
        // SAFETY: `FOOTPRINT` covers the copy and its referents.
        unsafe {
            let copy = near.push(self);
            T::localize(copy, far, near, unit);
            copy
        }
    }
}

/// Reads a reference to `T` from host memory.
unsafe fn follow<T: Value + ?Sized>(reference: *const u8) -> (*const u8, usize) {
    // SAFETY: the caller passes the address of a live reference to `T`.
    let target: &T = unsafe { *reference.cast::<&T>() };
    (ptr::from_ref(target).cast(), T::slice_len(target))
}

macro_rules! references {
    ($($reference:ty: $exclusive:literal),*) => {$(
        // SAFETY: `follow` reads this very type.
        unsafe impl<T: Value + ?Sized> Value for $reference {
            const TYPE: &'static Type<'static> = &Type::Pointer { target: T::TYPE, exclusive: $exclusive, follow: Some(follow::<T>) };
        }

        // SAFETY: kernels see their captures through a shared reference, so even `&mut T` is only read.
        unsafe impl<T: Referent + ?Sized> DeviceType for $reference {
            const INDIRECT: usize = T::FOOTPRINT;
            const IS_VIEW: bool = T::REFERENT_IS_VIEW;

            #[inline(always)]
            fn visit_views(&self, visitor: &mut impl ViewVisitor) {
                T::visit_referent(self, visitor);
            }

            #[inline(always)]
            fn view_extents(&self) -> Option<&[usize]> {
                T::referent_extents(self)
            }

            #[inline(always)]
            unsafe fn localize(this: *mut Self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) {
                let this = this.cast::<*const T>();
                // SAFETY: the reference is live, and the copy outlives `this`.
                unsafe { *this = T::local_copy(&**this, near, far, unit) }
            }
        }
    )*};
}
references!(&T: false, &mut T: true);

// SAFETY: an address, which cannot be captured or be a constant as it has no `follow`.
unsafe impl<T: Value> Value for *mut T {
    const TYPE: &'static Type<'static> = &Type::Pointer { target: T::TYPE, exclusive: false, follow: None };
}

// SAFETY: the description matches.
unsafe impl<T: Value> Value for [T] {
    const TYPE: &'static Type<'static> = &Type::Slice(T::TYPE, size_of::<T>());

    fn slice_len(value: &Self) -> usize {
        value.len()
    }
}

// SAFETY: the description matches.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const TYPE: &'static Type<'static> = &Type::Array { element: T::TYPE, len: N, stride: size_of::<T>() };
}

// SAFETY: reaches every element, unless they are plain.
unsafe impl<T: DeviceType, const N: usize> DeviceType for [T; N] {
    const INDIRECT: usize = N * T::INDIRECT;

    #[inline(always)]
    fn visit_views(&self, visitor: &mut impl ViewVisitor) {
        if const { T::TYPE.layout().is_none() } {
            self.iter().for_each(|element| element.visit_views(visitor));
        }
    }

    #[inline(always)]
    unsafe fn localize(this: *mut Self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) {
        if const { T::TYPE.layout().is_none() } {
            for k in 0..N {
                // SAFETY: element `k` is part of the copy.
                unsafe { T::localize(this.cast::<T>().add(k), near, far, unit) }
            }
        }
    }
}

// SAFETY: an array of plain, zeroable elements is both.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

// SAFETY: holds nothing.
unsafe impl<T: ?Sized> Value for PhantomData<T> {
    const TYPE: &'static Type<'static> = Type::UNIT;
}
// SAFETY: holds nothing.
unsafe impl<T: ?Sized> DeviceType for PhantomData<T> {}
// SAFETY: holds nothing.
unsafe impl<T: ?Sized + Send + Sync + 'static> Element for PhantomData<T> {}

macro_rules! tuples {
    ($(($($index:tt $name:ident)*))*) => {$(
        // SAFETY: the offsets are rustc's.
        unsafe impl<$($name: Value),*> Value for ($($name,)*) {
            const TYPE: &'static Type<'static> = &Type::host_struct(
                &[$(Field { name: stringify!($index), ty: $name::TYPE, offset: offset_of!(Self, $index) }),*],
                size_of::<Self>(),
                align_of::<Self>(),
            );
        }

        // SAFETY: reaches every field.
        unsafe impl<$($name: DeviceType),*> DeviceType for ($($name,)*) {
            const INDIRECT: usize = 0 $(+ $name::INDIRECT)*;

            #[inline(always)]
            fn visit_views(&self, _visitor: &mut impl ViewVisitor) {
                $(self.$index.visit_views(_visitor);)*
            }

            #[inline(always)]
            unsafe fn localize(_this: *mut Self, _near: &mut Cursor, _far: &mut Cursor, _unit: UnitStrides) {
                // SAFETY: each field is part of the copy.
                $(unsafe { $name::localize(&raw mut (*_this).$index, _near, _far, _unit) };)*
            }
        }

        // SAFETY: a tuple of plain, zeroable fields is both.
        unsafe impl<$($name: Element),*> Element for ($($name,)*) {}
    )*};
}
tuples! {
    () (0 A) (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G) (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H) (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J) (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L)
}

use num_complex::Complex;
use std::cmp::Ordering;
use std::ops::{Range, RangeFrom, RangeFull, RangeTo, RangeToInclusive};

granum_macros::foreign_types! {
    enum Option<T> { None, Some(T) }
    enum Result<T, E> { Ok(T), Err(E) }
    enum Ordering { Less, Equal, Greater }
    struct Range<T> { start: T, end: T }
    struct RangeFrom<T> { start: T }
    struct RangeTo<T> { end: T }
    struct RangeToInclusive<T> { end: T }
    struct RangeFull;
    struct Complex<T> { re: T, im: T }
}

// SAFETY: two plain, zeroable fields.
unsafe impl<T: Element> Element for Complex<T> {}
