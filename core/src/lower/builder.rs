//! The state of one function while it is lowered, and the constructors of expressions and statements.

use std::collections::HashMap;
use std::fmt::Display;

use super::{Flow, Lowering, Source, Stop};
use crate::ir::{Expr, ExprKind, Function, Op, Site, SiteKind, Stmt};
use crate::lang::describe::Fact;
use crate::lang::syntax::{Label, Slot, Variable};
use crate::types::{Repr, ScalarType, Type};
use crate::{Error, ErrorKind};

/// Where control and a value arrive from several branches.
#[derive(Clone, Copy)]
pub(super) struct Join<'a> {
    pub(super) label: usize,
    /// The type to coerce to, if it is declared.
    pub(super) ty: Option<&'a Type<'a>>,
    /// Holds the value once any branch has arrived.
    pub(super) value: Option<Expr<'a>>,
    /// While the value is a reference to an array, the same as a slice, which a later branch may show it to be.
    pub(super) slice: Option<Expr<'a>>,
}

pub(super) struct Builder<'l, 'a> {
    pub(super) lowering: &'l mut Lowering<'a>,
    pub(super) source: Source<'a>,
    /// Each local's type, and whether it can change after it is first set.
    locals: Vec<(&'a Type<'a>, bool)>,
    pub(super) variables: HashMap<Variable, Expr<'a>>,
    statements: Vec<Stmt<'a>>,
    pub(super) joins: Vec<Join<'a>>,
    /// For each label of the source, the join that `break` goes to and the one that `continue` goes to.
    pub(super) targets: HashMap<Label, (usize, usize)>,
    line: u32,
}

impl<'l, 'a> Builder<'l, 'a> {
    pub(super) fn new(lowering: &'l mut Lowering<'a>, source: Source<'a>) -> Self {
        Self {
            lowering,
            source,
            locals: Vec::new(),
            variables: HashMap::new(),
            statements: Vec::new(),
            joins: Vec::new(),
            targets: HashMap::new(),
            line: source.function.line,
        }
    }

    pub(super) fn finish(self, parameters: usize, result: Expr<'a>) -> Function<'a> {
        let &crate::lang::syntax::Function { name, file, line, .. } = self.source.function;
        let locals = self.locals.iter().map(|&(ty, _)| ty).collect();
        Function { name, file, line, locals, parameters, body: self.statements, result }
    }

    /// An error for code that rustc accepts and the lowering does not understand.
    pub(super) fn unsupported(&self, what: impl Display) -> Stop {
        let (file, line) = (self.source.function.file, self.line);
        Error::new(ErrorKind::Invalid, format_args!("cannot run the code near {file}:{line} on a device: {what}"))
            .into()
    }

    pub(super) fn type_in(&self, slot: Slot) -> &'static Type<'static> {
        match self.source.facts[slot] {
            Fact::Type(ty) => ty,
            _ => unreachable!("the macro gives this slot a type"),
        }
    }

    pub(super) fn node(&self, ty: &'a Type<'a>, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { ty, kind: self.lowering.arena.alloc(kind) }
    }

    pub(super) fn unit(&self) -> Expr<'a> {
        self.node(Type::UNIT, ExprKind::Unit)
    }

    pub(super) fn scalar_type(&self, scalar: ScalarType) -> &'a Type<'a> {
        self.lowering.arena.alloc(Type::Scalar(scalar))
    }

    /// A primitive with the low bits of `bits`.
    pub(super) fn scalar(&self, ty: &'a Type<'a>, bits: u128) -> Expr<'a> {
        let width = ty.scalar().expect("a primitive type").bits();
        self.node(ty, ExprKind::Scalar(bits & (u128::MAX >> (128 - width))))
    }

    pub(super) fn size(&self, value: usize) -> Expr<'a> {
        self.scalar(Type::USIZE, value as u128)
    }

    pub(super) fn op(&self, ty: &'a Type<'a>, op: Op, operands: &[Expr<'a>]) -> Expr<'a> {
        self.node(ty, ExprKind::Op(op, self.lowering.arena.alloc_slice_copy(operands)))
    }

    pub(super) fn test(&self, op: Op, left: Expr<'a>, right: Expr<'a>) -> Expr<'a> {
        self.op(Type::BOOL, op, &[left, right])
    }

    pub(super) fn cast(&self, value: Expr<'a>, ty: &'a Type<'a>) -> Expr<'a> {
        if value.ty.scalar() == ty.scalar() { Expr { ty, ..value } } else { self.op(ty, Op::Cast, &[value]) }
    }

    /// Field `index` of the type's [`Repr`].
    pub(super) fn field(&self, base: Expr<'a>, index: usize) -> Expr<'a> {
        let ty = match base.ty.repr() {
            Repr::Record(fields, _) => fields[index].ty,
            Repr::Span(element) if index == 0 => self.lowering.pointer_to(element),
            Repr::Span(_) => Type::USIZE,
            _ => unreachable!("only records and spans have fields"),
        };
        self.node(ty, ExprKind::Field(base, index))
    }

    pub(super) fn element(&self, array: Expr<'a>, index: Expr<'a>) -> Expr<'a> {
        let Type::Array { element, .. } = *array.ty else { unreachable!("only arrays have elements") };
        self.node(element, ExprKind::Index(array, index))
    }

    /// The place that a pointer points to. The pointer is read now.
    pub(super) fn deref(&mut self, pointer: Expr<'a>) -> Flow<Expr<'a>> {
        match (pointer.kind, pointer.ty) {
            (&ExprKind::Address(place), _) => Ok(place),
            (_, &Type::Pointer { target, .. }) => {
                let pointer = self.read(pointer);
                Ok(self.node(target, ExprKind::Deref(pointer)))
            }
            _ => Err(self.unsupported("`Deref` implementations do not run in kernels")),
        }
    }

    /// Follows all references.
    pub(super) fn peel(&mut self, mut place: Expr<'a>) -> Flow<Expr<'a>> {
        while let Type::Pointer { .. } = place.ty {
            place = self.deref(place)?;
        }
        Ok(place)
    }

    pub(super) fn address(&mut self, place: Expr<'a>) -> Expr<'a> {
        if let ExprKind::Deref(pointer) = *place.kind {
            return pointer;
        }
        let place = if is_place(place) { place } else { self.temporary(place, true) };
        self.node(self.lowering.pointer_to(place.ty), ExprKind::Address(place))
    }

    pub(super) fn local(&mut self, ty: &'a Type<'a>, mutable: bool) -> Expr<'a> {
        self.locals.push((ty, mutable));
        self.node(ty, ExprKind::Local(self.locals.len() - 1))
    }

    pub(super) fn temporary(&mut self, value: Expr<'a>, mutable: bool) -> Expr<'a> {
        let local = self.local(value.ty, mutable);
        self.assign(local, value);
        local
    }

    /// The present value of an expression, in a form that later statements cannot change.
    pub(super) fn read(&mut self, value: Expr<'a>) -> Expr<'a> {
        /// Deeper expressions are split, since compilers recurse over them.
        const MAX_DEPTH: u32 = 12;
        if self.is_stable(value, MAX_DEPTH) { value } else { self.temporary(value, false) }
    }

    /// Like [`Self::read`], for a value that will be mentioned more than once.
    pub(super) fn share(&mut self, value: Expr<'a>) -> Expr<'a> {
        if self.is_stable(value, 1) { value } else { self.temporary(value, false) }
    }

    fn is_stable(&self, value: Expr<'a>, depth: u32) -> bool {
        let inner = |inner| depth > 1 && self.is_stable(inner, depth - 1);
        match *value.kind {
            // The indices and pointers within a place were read when it was formed.
            ExprKind::Unit | ExprKind::Scalar(_) | ExprKind::Lane(_) | ExprKind::Table(_) | ExprKind::Address(_) => {
                true
            }
            ExprKind::Local(local) => !self.locals[local].1,
            ExprKind::Deref(_) => false,
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => inner(base),
            ExprKind::Op(_, operands) => operands.iter().copied().all(inner),
        }
    }

    pub(super) fn emit(&mut self, statement: Stmt<'a>) {
        self.statements.push(statement);
    }

    pub(super) fn assign(&mut self, place: Expr<'a>, value: Expr<'a>) {
        if !matches!(value.ty.layout(), Some((0, _))) {
            self.emit(self.store(place, value));
        }
    }

    /// Lowers into a list of its own. The value is `None` if control does not reach the end of the list.
    pub(super) fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<(Vec<Stmt<'a>>, Option<T>)> {
        let outer = std::mem::take(&mut self.statements);
        let value = lower(self);
        let inner = std::mem::replace(&mut self.statements, outer);
        match value {
            Err(Stop::Error(error)) => Err(error.into()),
            value => Ok((inner, value.ok())),
        }
    }

    pub(super) fn at_line(&mut self, line: u32) {
        if std::mem::replace(&mut self.line, line) != line {
            self.emit(Stmt::Line(line));
        }
    }

    /// Where a fault on the current line is reported.
    pub(super) fn location(&self) -> (&'static str, u32) {
        self.source.caller.unwrap_or((self.source.function.file, self.line))
    }

    pub(super) fn site(&mut self, kind: SiteKind) -> usize {
        let (file, line) = self.location();
        self.lowering.program.sites.push(Site { file, line, kind });
        self.lowering.program.sites.len() - 1
    }

    pub(super) fn fault_if(&mut self, condition: Expr<'a>, kind: SiteKind, words: Vec<Expr<'a>>) {
        let site = self.site(kind);
        self.emit(Stmt::Fault(condition, site, words));
    }
}

pub(super) fn is_place(value: Expr<'_>) -> bool {
    match *value.kind {
        ExprKind::Local(_) | ExprKind::Table(_) | ExprKind::Deref(_) | ExprKind::Field(..) | ExprKind::Index(..) => {
            true
        }
        ExprKind::Unit | ExprKind::Scalar(_) | ExprKind::Lane(_) | ExprKind::Address(_) | ExprKind::Op(..) => false,
    }
}
