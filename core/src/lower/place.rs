//! Fields, indexing with its checks, and coercions.

use super::Flow;
use super::builder::Builder;
use crate::backend::element_alignment;
use crate::ir::{Expr, ExprKind, Op, SiteKind};
use crate::lang::describe::Definition;
use crate::lang::syntax::{Expr as Syntax, Slot};
use crate::types::{Enum, Field, Struct, Type, ViewType};
use crate::view::header;

impl<'a> Builder<'_, 'a> {
    /// Evaluates the operand of `&` or a receiver: a place stays itself, and any other value gets a variable of its
    /// own, which the borrower may change.
    pub(super) fn borrowed(&mut self, syntax: &'static Syntax) -> Flow<Expr<'a>> {
        let value = self.expression(syntax)?;
        let shared = matches!(value.kind, ExprKind::Table(_) | ExprKind::Address(_));
        Ok(match syntax {
            Syntax::Variable(_) | Syntax::Field(..) | Syntax::Deref(_) | Syntax::Index { .. } => value,
            _ if shared || !super::builder::is_place(value) => value,
            _ => self.temporary(value, true),
        })
    }

    pub(super) fn named_field(&mut self, base: &'static Syntax, name: &str) -> Flow<Expr<'a>> {
        let base = self.borrowed(base)?;
        let base = self.peel(base)?;
        let fields = match *base.ty {
            Type::View(_) if name == "header" => return Ok(base),
            Type::View(view) => &view.header[..],
            Type::Struct(Struct { fields, .. }) => fields,
            _ => &[],
        };
        Ok(self.field(base, self.position(fields, name)?))
    }

    pub(super) fn position(&self, fields: &[Field<'_>], name: &str) -> Flow<usize> {
        let position = fields.iter().position(|field| field.name == name);
        position.ok_or_else(|| self.unsupported(format_args!("field `{name}` is reached through `Deref`")))
    }

    pub(super) fn index(
        &mut self,
        base: &'static Syntax,
        index: &'static Syntax,
        slot: Slot,
        proved: u16,
        line: u32,
    ) -> Flow<Expr<'a>> {
        let base = self.borrowed(base)?;
        let base = self.peel(base)?;
        if !matches!(self.definition(slot), Definition::Indexing) {
            let arguments = [self.address(base), self.value(index)?];
            self.at_line(line);
            let pointer = self.apply(slot, &arguments)?;
            return self.deref(pointer);
        }
        let indices = match *index {
            Syntax::Array(_, axes) => self.values(axes)?,
            _ => match self.value(index)? {
                all @ Expr { ty: &Type::Array { len, .. }, .. } => {
                    (0..len).map(|axis| self.element(all, self.size(axis))).collect()
                }
                single => vec![single],
            },
        };
        let indices: Vec<_> = indices.into_iter().map(|index| self.share(index)).collect();
        self.at_line(line);
        match (*base.ty, base.kind) {
            (Type::View(view), _) => {
                self.view_element(base, view, &indices, if self.source.proved { proved } else { 0 })
            }
            (Type::Array { len, .. }, _) => {
                if !matches!(*indices[0].kind, ExprKind::Scalar(index) if index < len as u128) {
                    self.check_index(indices[0], self.size(len));
                }
                Ok(self.element(base, indices[0]))
            }
            (Type::Slice(..), &ExprKind::Deref(span)) => {
                self.check_index(indices[0], self.field(span, 1));
                self.offset(self.field(span, 0), indices[0])
            }
            _ => Err(self.unsupported("this is indexed through `Deref`")),
        }
    }

    fn check_index(&mut self, index: Expr<'a>, len: Expr<'a>) {
        self.fault_if(self.test(Op::Ge, index, len), SiteKind::Array, vec![index, len]);
    }

    pub(super) fn offset(&mut self, pointer: Expr<'a>, by: Expr<'a>) -> Flow<Expr<'a>> {
        self.deref(self.op(pointer.ty, Op::Offset, &[pointer, by]))
    }

    fn view_element(&mut self, base: Expr<'a>, view: ViewType<'a>, index: &[Expr<'a>], proved: u16) -> Flow<Expr<'a>> {
        let along = |this: &Self, field, axis| this.element(this.field(base, field), this.size(axis));
        let outside = (0..view.rank)
            .filter(|axis| view.checked && proved >> axis & 1 == 0)
            .map(|axis| self.test(Op::Ge, index[axis], along(self, header::EXTENTS, axis)))
            .reduce(|any, this| self.test(Op::Or, any, this));
        if let Some(outside) = outside {
            let mut words = vec![self.field(base, header::ALLOCATION)];
            words.extend(index);
            words.extend((0..view.rank).map(|axis| along(self, header::EXTENTS, axis)));
            self.fault_if(outside, SiteKind::View(view.rank), words);
        }
        let stride = |axis| self.cast(along(self, header::STRIDES, axis), Type::USIZE);
        let offset = (0..view.rank)
            .map(|axis| self.op(Type::USIZE, Op::Mul, &[index[axis], stride(axis)]))
            .reduce(|sum, term| self.op(Type::USIZE, Op::Add, &[sum, term]));
        let (data, offset) = (self.field(base, header::DATA), offset.unwrap_or(self.size(0)));
        let Type::Pointer { target: element, .. } = *data.ty else { unreachable!("a view has an address") };
        // As the field of a more aligned record, an element such as a complex number is one load and not several.
        match element.layout().map(|(size, align)| (size, align, element_alignment(size))) {
            Some((size @ 1.., align, known)) if known > align => {
                let fields = self.lowering.arena.alloc([Field { name: "", ty: element, offset: 0 }]);
                let record = self.lowering.arena.alloc(Type::host_struct(fields, size, known));
                let record = self.deref(self.op(self.lowering.pointer_to(record), Op::Offset, &[data, offset]))?;
                Ok(self.field(record, 0))
            }
            _ => self.offset(data, offset),
        }
    }

    /// Applies what rustc did to make `value` a `ty`: dereferences, a borrow, and turning an array into a slice.
    pub(super) fn coerce(&mut self, mut value: Expr<'a>, ty: &'a Type<'a>) -> Flow<Expr<'a>> {
        let ((have, _), (want, core)) = (pointers(value.ty), pointers(ty));
        if matches!(core, Type::Unknown) && want == 0 {
            return Ok(self.read(value));
        }
        for _ in want..have {
            value = self.deref(value)?;
        }
        if want > have {
            value = self.borrow(value, matches!(ty, Type::Pointer { exclusive: true, .. }));
        }
        if let (
            &Type::Pointer { target: &Type::Array { len, .. }, .. },
            Type::Pointer { target: Type::Slice(..), .. },
        ) = (value.ty, ty)
        {
            let array = self.deref(value)?;
            let start = self.address(self.element(array, self.size(0)));
            return Ok(self.span(ty, start, self.size(len)));
        }
        if !fits(value.ty, ty) {
            return Err(self.unsupported("a value is converted through `Deref`"));
        }
        Ok(self.read(value))
    }

    pub(super) fn span(&mut self, ty: &'a Type<'a>, start: Expr<'a>, len: Expr<'a>) -> Expr<'a> {
        let span = self.local(ty, false);
        self.assign(self.field(span, 0), start);
        self.assign(self.field(span, 1), len);
        span
    }
}

/// How many references lead to what type.
fn pointers<'a>(ty: &'a Type<'a>) -> (usize, &'a Type<'a>) {
    match ty {
        Type::Pointer { target, .. } => {
            let (depth, core) = pointers(target);
            (depth + 1, core)
        }
        _ => (0, ty),
    }
}

/// Whether a value of type `have` can stand where `want` is declared.
pub(super) fn fits(have: &Type<'_>, want: &Type<'_>) -> bool {
    let all = |a: &[Field], b: &[Field]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| fits(a.ty, b.ty));
    match (*have, *want) {
        (_, Type::Unknown) => true,
        (Type::Scalar(a), Type::Scalar(b)) => a == b,
        (Type::Pointer { target: a, .. }, Type::Pointer { target: b, .. }) | (Type::Slice(a, _), Type::Slice(b, _)) => {
            fits(a, b)
        }
        (Type::Array { element: a, len: m, .. }, Type::Array { element: b, len: n, .. }) => m == n && fits(a, b),
        (Type::Struct(a), Type::Struct(b)) => all(a.fields, b.fields),
        (Type::Enum(Enum { variants: a, .. }), Type::Enum(Enum { variants: b, .. })) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| all(a.fields, b.fields))
        }
        (Type::View(a), Type::View(b)) => all(a.header, b.header),
        (Type::Closure(a, _), Type::Closure(b, _)) => a == b,
        _ => false,
    }
}
