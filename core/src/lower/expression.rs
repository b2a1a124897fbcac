//! The dispatch over expressions, with literals and messages.

use super::builder::Builder;
use super::{Flow, Stop};
use crate::ir::{Expr, Op, SiteKind, Stmt};
use crate::lang::describe::Fact;
use crate::lang::syntax::{self, Expr as Syntax, Literal, Slot};
use crate::types::{ScalarType, Struct, Type};

impl<'a> Builder<'_, 'a> {
    /// Evaluates an expression to a value that later statements cannot change.
    pub(super) fn value(&mut self, syntax: &'static Syntax) -> Flow<Expr<'a>> {
        let value = self.expression(syntax)?;
        Ok(self.read(value))
    }

    /// Evaluates an expression. A place is not read yet.
    pub(super) fn expression(&mut self, syntax: &'static Syntax) -> Flow<Expr<'a>> {
        match *syntax {
            Syntax::Unit => Ok(self.unit()),
            Syntax::Bool(value) => Ok(self.scalar(Type::BOOL, value.into())),
            Syntax::Literal(ref literal, slot) => self.literal(literal, self.type_in(slot)),
            Syntax::CastLiteral(ref literal, slot) => {
                let ty = match (literal, self.type_in(slot).scalar()) {
                    (Literal::Float(_), Some(float @ ScalarType::Float(_))) => float,
                    (Literal::Float(_), _) => ScalarType::Float(64),
                    (_, Some(integer)) if integer.is_integer() => integer,
                    _ => ScalarType::Signed(32),
                };
                self.literal(literal, self.scalar_type(ty))
            }
            Syntax::Constant(slot) => self.constant(slot),
            Syntax::Variable(variable) => {
                self.variables.get(&variable).copied().ok_or_else(|| self.unsupported("a variable is never set"))
            }
            Syntax::Field(base, name) => self.named_field(base, name),
            Syntax::Deref(pointer) => {
                let pointer = self.expression(pointer)?;
                // An owner and the view that it dereferences to are one type on a device.
                if let Type::View(_) = pointer.ty { Ok(pointer) } else { self.deref(pointer) }
            }
            Syntax::Ref(place) => {
                let place = self.borrowed(place)?;
                Ok(self.address(place))
            }
            Syntax::Promoted(constant) => {
                let constant = self.expression(constant)?;
                let constant = self.as_table(constant)?;
                Ok(self.address(constant))
            }
            Syntax::Copy(constant) => self.expression(constant).map(|value| self.temporary(value, true)),
            Syntax::Index { base, index, slot, proved, line } => self.index(base, index, slot, proved, line),
            Syntax::Call(slot, arguments, line) => self.call(slot, arguments, line),
            Syntax::CallClosure(closure, arguments) => {
                let closure = self.borrowed(closure)?;
                let arguments = self.values(arguments)?;
                self.call_closure(closure, &arguments)
            }
            Syntax::Assign(place, value) => {
                let value = self.value(value)?;
                let place = self.expression(place)?;
                let value = self.coerce(value, place.ty)?;
                self.assign(place, value);
                Ok(self.unit())
            }
            Syntax::Update(place, value, slot, line) => self.update(place, value, slot, line),
            Syntax::And(left, right) => self.short_circuit(left, right, true),
            Syntax::Or(left, right) => self.short_circuit(left, right, false),
            Syntax::Cast(value, slot) => {
                let (value, ty) = (self.value(value)?, self.type_in(slot));
                match (value.ty, ty) {
                    (Type::Pointer { .. }, Type::Pointer { .. }) => self.coerce(value, ty),
                    (_, Type::Scalar(_)) if value.ty.scalar().is_some() => Ok(self.cast(value, ty)),
                    _ => Err(self.unsupported("this cast is not between numbers")),
                }
            }
            Syntax::Construct(slot, name, fields, rest) => self.construct(self.type_in(slot), name, fields, rest),
            Syntax::Array(slot, elements) => self.array(self.type_in(slot), elements),
            Syntax::Repeat(slot, element) => {
                let element = self.value(element)?;
                self.array_from(self.type_in(slot), |_, _| Ok(element))
            }
            Syntax::Let(binding, value, otherwise) => self.declare(binding, value, otherwise),
            Syntax::Matches(..) => Err(self.unsupported("`let` is used as a value")),
            Syntax::If(condition, then, otherwise) => self.branch(condition, then, otherwise),
            Syntax::Match(scrutinee, arms) => self.select(scrutinee, arms),
            Syntax::Block(statements, value) => {
                statements.iter().try_for_each(|statement| self.expression(statement).map(drop))?;
                self.value(value)
            }
            Syntax::Labelled(label, body) => self.labelled(label, body),
            Syntax::Loop(label, body) => self.repeat(label, |this, _| this.expression(body).map(drop)),
            Syntax::For { label, pattern, start, end, body } => self.for_range(label, pattern, start, end, body),
            Syntax::Break(label, value) => self.leave(self.targets[&label].0, value),
            Syntax::Continue(label) => self.leave(self.targets[&label].1, &Syntax::Unit),
            Syntax::Return(value) => self.leave(0, value),
            Syntax::Closure(closure) => self.closure(closure),
            Syntax::Panic(slot, arguments, line) => {
                let (kind, words) = self.message(slot, arguments, line)?;
                self.fault_if(self.scalar(Type::BOOL, 1), kind, words);
                Err(Stop::Diverges)
            }
            Syntax::Print(slot, arguments, line) => {
                let (kind, words) = self.message(slot, arguments, line)?;
                let site = self.site(kind);
                self.emit(Stmt::Print(site, words));
                Ok(self.unit())
            }
        }
    }

    pub(super) fn values(&mut self, list: syntax::List) -> Flow<Vec<Expr<'a>>> {
        list.iter().map(|syntax| self.value(syntax)).collect()
    }

    pub(super) fn literal(&mut self, literal: &Literal, ty: &'a Type<'a>) -> Flow<Expr<'a>> {
        let bits = match (literal, ty.scalar()) {
            (&Literal::Bool(value), Some(ScalarType::Bool)) => Some(value.into()),
            (&Literal::Int(bits), Some(scalar)) if scalar.is_integer() => Some(bits),
            (Literal::Float(text), Some(ScalarType::Float(32))) => text.parse().ok().map(|x| f32::to_bits(x).into()),
            (Literal::Float(text), Some(ScalarType::Float(64))) => text.parse().ok().map(|x| f64::to_bits(x).into()),
            _ => None,
        };
        bits.map(|bits| self.scalar(ty, bits)).ok_or_else(|| self.unsupported("a literal does not fit its type"))
    }

    fn message(&mut self, slot: Slot, arguments: syntax::List, line: u32) -> Flow<(SiteKind, Vec<Expr<'a>>)> {
        let Fact::Message(ty, render) = self.source.facts[slot] else { unreachable!("a message slot") };
        let mut words = Vec::new();
        for argument in arguments {
            let argument = self.expression(argument)?;
            let argument = self.peel(argument)?;
            let argument = self.read(argument);
            self.flatten(argument, &mut words);
        }
        self.at_line(line);
        Ok((SiteKind::Message(ty, render), words))
    }

    /// Appends the primitives of a plain value as words, in the order of [`Type::for_each_scalar`].
    fn flatten(&mut self, value: Expr<'a>, words: &mut Vec<Expr<'a>>) {
        match (*value.ty, value.ty.scalar()) {
            (Type::Array { len, .. }, _) => {
                (0..len).for_each(|k| self.flatten(self.element(value, self.size(k)), words))
            }
            (Type::Struct(Struct { fields, .. }), _) => {
                (0..fields.len()).for_each(|k| self.flatten(self.field(value, k), words));
            }
            (_, Some(ScalarType::Float(bits))) => {
                self.flatten(self.op(self.scalar_type(ScalarType::Unsigned(bits)), Op::Bitcast, &[value]), words);
            }
            (_, scalar) => {
                words.push(self.cast(value, Type::USIZE));
                if scalar.is_some_and(|scalar| scalar.bits() > 64) {
                    let high = self.op(value.ty, Op::Shr, &[value, self.scalar(Type::TAG, 64)]);
                    words.push(self.cast(high, Type::USIZE));
                }
            }
        }
    }
}
