//! How captured values travel to a device.
//!
//! A captured value is flattened into *parameters*, each plain data or the address of a view's elements.
//! [`Arguments::pack`] does that for a launch, and [`Lowering::setup`] writes the code that puts the value together
//! again. Both walk the type in the same order: through references, and through every variant of an enum.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::builder::Builder;
use super::{Flow, Lowering, Source, Stop};
use crate::Result;
use crate::ir::{Expr, Function};
use crate::lang::syntax;
use crate::reach::OwnRow;
use crate::types::{DeviceType, Field, Struct, Type, ViewType};
use crate::view::{Allocation, header};

/// A host value that a launch passes to its functions by reference.
#[derive(Clone, Copy)]
pub struct Capture<'a> {
    ty: &'static Type<'static>,
    host: *const u8,
    written: bool,
    value: PhantomData<&'a ()>,
}

impl<'a> Capture<'a> {
    /// `written` says that the launch may write the views in the value.
    pub(crate) fn new<T: DeviceType>(value: &'a T, written: bool) -> Self {
        Self { ty: T::TYPE, host: std::ptr::from_ref(value).cast(), written, value: PhantomData }
    }
}

/// One view among the captures of a launch.
#[derive(Clone, Copy)]
pub struct ViewUse<'a> {
    /// The memory that it looks at.
    pub allocation: &'a Allocation,
    /// Whether the launch may write it.
    pub written: bool,
}

/// The parameters of one launch. Reusing one value for many launches avoids allocation.
#[derive(Default)]
pub struct Arguments {
    bytes: Vec<MaybeUninit<u8>>,
    offsets: Vec<usize>,
    unit_axes: Vec<u8>,
    /// The address of each view and reference, and its first parameter.
    holders: Vec<(usize, usize)>,
    /// How many parameters come before the first capture that may be written.
    read_only: usize,
}

impl Arguments {
    /// Replaces the parameters by those of `captures`, and shows `visit` each view.
    pub fn pack<'a>(&mut self, captures: &[Capture<'a>], visit: &mut dyn FnMut(ViewUse<'a>)) {
        self.bytes.clear();
        self.offsets.clear();
        self.unit_axes.clear();
        self.holders.clear();
        self.read_only = usize::MAX;
        for &Capture { ty, host, written, .. } in captures {
            if written {
                self.read_only = self.read_only.min(self.offsets.len());
            }
            // SAFETY: a capture borrows a value of its type, whose views keep their allocations alive.
            unsafe {
                self.walk(ty, Some(host), &mut |allocation| visit(ViewUse { allocation: &*allocation, written }))
            };
        }
    }

    /// The address of each parameter's bytes, which are not aligned.
    pub fn addresses(&self) -> impl Iterator<Item = *const u8> {
        self.offsets.iter().map(|&offset| self.bytes[offset..].as_ptr().cast())
    }

    /// Whether a parameter is certain not to lead to memory that the launch writes.
    pub fn is_read_only(&self, parameter: usize) -> bool {
        parameter < self.read_only
    }

    /// For each view, an axis with stride 1 or else `u8::MAX`. Launches that agree in this can share compiled code.
    pub fn unit_axes(&self) -> &[u8] {
        &self.unit_axes
    }

    /// The parameter with the data of a view among the rows of the packed launch. Its extents and strides follow.
    pub fn parameter_of(&self, row: &OwnRow) -> usize {
        self.holders.iter().find(|(holder, _)| *holder == row.holder).expect("a row belongs to its launch").1
    }

    /// Appends `size` bytes from `host`, or zeros for a variant that the value does not have.
    unsafe fn push(&mut self, host: Option<*const u8>, size: usize) {
        self.offsets.push(self.bytes.len());
        match host {
            // SAFETY: the caller passes `size` readable bytes.
            Some(host) => self.bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(host.cast(), size) }),
            None => self.bytes.resize(self.bytes.len() + size, MaybeUninit::new(0)),
        }
    }

    /// # Safety
    /// `host`, if any, points to a valid value of type `ty`.
    unsafe fn walk(&mut self, ty: &Type<'_>, host: Option<*const u8>, visit: &mut dyn FnMut(*const Allocation)) {
        let at = |offset: usize| host.map(|host| host.wrapping_add(offset));
        if let (Type::View(_) | Type::Pointer { .. }, Some(host)) = (ty, host) {
            self.holders.push((host.addr(), self.offsets.len()));
        }
        // SAFETY: each part lies where the description of `ty` says.
        unsafe {
            match (ty.layout(), *ty) {
                (Some((0, _)), _) => {}
                (Some((size, _)), _) => self.push(host, size),
                (_, Type::Struct(Struct { fields, .. })) => {
                    fields.iter().for_each(|field| self.walk(field.ty, at(field.offset), visit));
                }
                (_, Type::Array { element, len, stride }) => {
                    (0..len).for_each(|k| self.walk(element, at(k * stride), visit))
                }
                (_, Type::Pointer { target, follow: Some(follow), .. }) => {
                    self.walk(target, host.map(|host| follow(host).0), visit)
                }
                (_, Type::Enum(ty)) => {
                    let mut pack = |present: usize, addresses: &[*const u8]| {
                        let tag = ty.variants.get(present).map_or(0, |variant| variant.tag as u32);
                        self.push(Some(std::ptr::from_ref(&tag).cast()), size_of::<u32>());
                        for (index, variant) in ty.variants.iter().enumerate() {
                            for (k, field) in variant.fields.iter().enumerate() {
                                self.walk(field.ty, (index == present).then(|| addresses[k]), visit);
                            }
                        }
                    };
                    match host {
                        Some(host) => (ty.inspect)(host, &mut pack),
                        None => pack(usize::MAX, &[]),
                    }
                }
                (_, Type::View(ViewType { header: fields, rank, .. })) => {
                    self.push(at(fields[header::DATA].offset), size_of::<usize>());
                    fields[1..].iter().for_each(|field| self.walk(field.ty, at(field.offset), visit));
                    let strides = at(fields[header::STRIDES].offset).map(<*const u8>::cast::<isize>);
                    let unit = strides.and_then(|strides| (0..rank).rfind(|&axis| *strides.add(axis) == 1));
                    self.unit_axes.push(unit.map_or(u8::MAX, |axis| axis as u8));
                    at(fields[header::ALLOCATION].offset).into_iter().for_each(|address| visit(*address.cast()));
                }
                _ => unreachable!("a `DeviceType` has none of the other forms"),
            }
        }
    }
}

static SETUP: syntax::Function = syntax::Function {
    name: "setup",
    file: file!(),
    line: line!(),
    track_caller: false,
    overflow_checks: false,
    parameters: &[],
    result: None,
    body: syntax::Expr::Unit,
};

impl<'a> Lowering<'a> {
    /// The start of a kernel: a function whose parameters are those that `arguments` holds for `captures`. Its result
    /// is a record with the address of each capture, which points into its locals: a backend must place its statements
    /// in the kernel itself. The pointers among its parameters are the data of views, and an element that is written
    /// through one is reached through no other.
    pub fn setup(&mut self, captures: &[Capture<'_>], arguments: &Arguments) -> Result<Function<'a>> {
        let mut types = Vec::new();
        captures.iter().for_each(|capture| parameter_types(capture.ty, &mut types));
        let fields = captures.iter().map(|capture| Field { name: "", ty: self.pointer_to(capture.ty), offset: 0 });
        let roots = Struct { fields: self.arena.alloc_slice_fill_iter(fields), layout: None };
        let roots = self.arena.alloc(Type::Struct(roots));
        let mut builder =
            Builder::new(self, Source { function: &SETUP, facts: &[], caller: None, proved: false, width: 1 });
        let parameters: Vec<_> = types.iter().map(|ty| builder.local(ty, false)).collect();
        let roots = builder.local(roots, false);
        match builder.rebuild(roots, &mut parameters.into_iter(), &mut arguments.unit_axes.iter().copied()) {
            Err(Stop::Error(error)) => Err(error),
            _ => Ok(builder.finish(types.len(), roots)),
        }
    }
}

fn parameter_types<'a>(ty: &'a Type<'a>, types: &mut Vec<&'a Type<'a>>) {
    match (ty.layout(), *ty) {
        (Some((0, _)), _) => {}
        (Some(_), _) => types.push(ty),
        (_, Type::Pointer { target, .. }) => parameter_types(target, types),
        (_, Type::Array { element, len, .. }) => (0..len).for_each(|_| parameter_types(element, types)),
        (_, Type::View(view)) => {
            types.push(view.header[header::DATA].ty);
            view.header[1..].iter().for_each(|field| parameter_types(field.ty, types));
        }
        _ => fields(ty).iter().for_each(|field| parameter_types(field.ty, types)),
    }
}

fn fields<'a>(ty: &Type<'a>) -> Vec<Field<'a>> {
    let crate::types::Repr::Record(fields, _) = ty.repr() else { unreachable!("a `DeviceType` has no other form") };
    fields
}

impl<'a> Builder<'_, 'a> {
    fn rebuild(
        &mut self,
        place: Expr<'a>,
        parameters: &mut impl Iterator<Item = Expr<'a>>,
        unit_axes: &mut impl Iterator<Item = u8>,
    ) -> Flow<()> {
        let mut next = || parameters.next().expect("`parameter_types` walks alike");
        match (place.ty.layout(), *place.ty) {
            (Some((0, _)), _) => {}
            (Some(_), _) => self.assign(place, next()),
            (_, Type::Pointer { target, .. }) => {
                let referent = self.local(target, true);
                self.rebuild(referent, parameters, unit_axes)?;
                let address = self.address(referent);
                self.assign(place, address);
            }
            (_, Type::Array { len, .. }) => {
                (0..len).try_for_each(|k| self.rebuild(self.element(place, self.size(k)), parameters, unit_axes))?;
            }
            (_, Type::View(view)) => {
                self.assign(self.field(place, header::DATA), next());
                (1..view.header.len()).try_for_each(|k| self.rebuild(self.field(place, k), parameters, unit_axes))?;
                if let Some(axis) = unit_axes.next().map(usize::from).filter(|&axis| axis < view.rank) {
                    let stride = self.element(self.field(place, header::STRIDES), self.size(axis));
                    self.assign(stride, self.scalar(stride.ty, 1));
                }
            }
            _ => (0..fields(place.ty).len())
                .try_for_each(|k| self.rebuild(self.field(place, k), parameters, unit_axes))?,
        }
        Ok(())
    }
}
