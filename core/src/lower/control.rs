//! Branches and loops.

use super::builder::{Builder, Join};
use super::place::fits;
use super::{Flow, Stop};
use crate::ir::{Expr, Op, Stmt};
use crate::lang::syntax::{Arm, Expr as Syntax, Label, Pattern};
use crate::types::Type;

impl<'a> Builder<'_, 'a> {
    /// A new join. Join 0 of a function is its `return`.
    pub(super) fn join(&mut self, ty: Option<&'a Type<'a>>) -> usize {
        self.joins.push(Join { label: self.joins.len(), ty, value: None, slice: None });
        self.joins.len() - 1
    }

    /// Hands a branch's value to a join.
    fn arrive(&mut self, join: usize, value: Expr<'a>) -> Flow<()> {
        if let (None, Type::Pointer { target, exclusive, .. }) = (self.joins[join].ty, *value.ty) {
            self.unsize(join, value, target, exclusive)?;
        }
        let Join { ty, value: known, .. } = self.joins[join];
        let value = match ty.or(known.map(|known| known.ty)) {
            Some(ty) => self.coerce(value, ty)?,
            None => value,
        };
        let place = known.unwrap_or_else(|| self.local(value.ty, false));
        self.joins[join].value = Some(place);
        self.assign(place, value);
        Ok(())
    }

    /// rustc makes slices of references to arrays if the branches differ in length.
    fn unsize(&mut self, join: usize, value: Expr<'a>, target: &'a Type<'a>, exclusive: bool) -> Flow<()> {
        let Join { value: known, slice, .. } = self.joins[join];
        let slice = match (known, slice, *target) {
            (None, _, Type::Array { element, stride, .. }) => {
                let target = self.lowering.arena.alloc(Type::Slice(element, stride));
                self.local(self.lowering.arena.alloc(Type::Pointer { target, exclusive, follow: None }), false)
            }
            (Some(known), Some(slice), _) if fits(value.ty, known.ty) => slice,
            (_, Some(slice), Type::Array { .. } | Type::Slice(..)) => {
                (self.joins[join].value, self.joins[join].slice) = (Some(slice), None);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.joins[join].slice = Some(slice);
        let value = self.coerce(value, slice.ty)?;
        self.assign(slice, value);
        Ok(())
    }

    fn joined(&self, join: usize) -> Flow<Expr<'a>> {
        self.joins[join].value.ok_or(Stop::Diverges)
    }

    /// Lowers a block that `leave` can jump out of, and gives the value of whichever way out is taken.
    pub(super) fn block(&mut self, join: usize, lower: impl FnOnce(&mut Self) -> Flow<Expr<'a>>) -> Flow<Expr<'a>> {
        let (body, _) = self.nested(|this| lower(this).and_then(|value| this.arrive(join, value)))?;
        self.emit(Stmt::Block(self.joins[join].label, body));
        self.joined(join)
    }

    pub(super) fn leave(&mut self, join: usize, value: &'static Syntax) -> Flow<Expr<'a>> {
        let value = self.value(value)?;
        self.arrive(join, value)?;
        self.emit(Stmt::Break(self.joins[join].label));
        Err(Stop::Diverges)
    }

    /// Leaves the block of a join without a value unless `condition` holds.
    pub(super) fn require(&mut self, condition: Expr<'a>, otherwise: usize) {
        self.joins[otherwise].value = Some(self.unit());
        self.emit(Stmt::If(condition, Vec::new(), vec![Stmt::Break(self.joins[otherwise].label)]));
    }

    /// Runs `lower` with a join for it to `require` against, and tells whether control can get past it.
    pub(super) fn attempt(&mut self, lower: impl FnOnce(&mut Self, usize) -> Flow<Expr<'a>>) -> Flow<()> {
        let failed = self.join(None);
        self.block(failed, |this| lower(this, failed)).map(drop)
    }

    pub(super) fn labelled(&mut self, label: Label, body: &'static Syntax) -> Flow<Expr<'a>> {
        let join = self.join(None);
        self.targets.insert(label, (join, join));
        self.block(join, |this| this.value(body))
    }

    /// Evaluates a condition that may bind variables.
    fn condition(&mut self, condition: &'static Syntax, failed: usize) -> Flow<()> {
        match *condition {
            Syntax::And(left, right) => self.condition(left, failed).and_then(|()| self.condition(right, failed)),
            Syntax::Matches(pattern, scrutinee) => {
                let place = self.borrowed(scrutinee)?;
                self.pattern(pattern, place, false, Some(failed))
            }
            _ => self.value(condition).map(|holds| self.require(holds, failed)),
        }
    }

    pub(super) fn branch(
        &mut self,
        condition: &'static Syntax,
        then: &'static Syntax,
        otherwise: &'static Syntax,
    ) -> Flow<Expr<'a>> {
        if let Some(is_single) = self.asks_if_single(condition) {
            return self.value(if is_single { then } else { otherwise });
        }
        let join = self.join(None);
        if binds(condition) {
            return self.block(join, |this| {
                this.attempt(|this, failed| this.condition(condition, failed).and_then(|()| this.leave(join, then)))?;
                this.value(otherwise)
            });
        }
        let condition = self.value(condition)?;
        let mut arm = |syntax| self.nested(|this| this.value(syntax).and_then(|value| this.arrive(join, value)));
        let (then, otherwise) = (arm(then)?.0, arm(otherwise)?.0);
        self.emit(Stmt::If(condition, then, otherwise));
        self.joined(join)
    }

    /// `left && right` if `and`, else `left || right`.
    pub(super) fn short_circuit(&mut self, left: &'static Syntax, right: &'static Syntax, and: bool) -> Flow<Expr<'a>> {
        let left = self.value(left)?;
        let (mut rest, right) = self.nested(|this| this.value(right))?;
        if let (true, Some(right)) = (rest.iter().all(|statement| matches!(statement, Stmt::Line(_))), right) {
            return Ok(self.test(if and { Op::And } else { Op::Or }, left, right));
        }
        let result = self.temporary(left, false);
        rest.extend(right.map(|right| Stmt::Assign(result, right)));
        self.emit(if and { Stmt::If(result, rest, Vec::new()) } else { Stmt::If(result, Vec::new(), rest) });
        Ok(result)
    }

    pub(super) fn select(&mut self, scrutinee: &'static Syntax, arms: &'static [Arm]) -> Flow<Expr<'a>> {
        let place = self.borrowed(scrutinee)?;
        let join = self.join(None);
        self.block(join, |this| {
            let Some((last, earlier)) = arms.split_last() else { return Err(Stop::Diverges) };
            for arm in earlier {
                this.attempt(|this, failed| {
                    this.arm(arm, place, Some(failed)).and_then(|()| this.leave(join, &arm.body))
                })?;
            }
            // A match is exhaustive, so the last arm needs no test.
            this.arm(last, place, None)?;
            this.value(&last.body)
        })
    }

    /// Tests an arm. Its guard is tried for each alternative that matches.
    fn arm(&mut self, arm: &'static Arm, place: Expr<'a>, failed: Option<usize>) -> Flow<()> {
        let alternatives = if let Pattern::Or(all) = arm.pattern { all } else { std::slice::from_ref(&arm.pattern) };
        self.first_of(alternatives, failed, |this, pattern, failed| {
            this.pattern(pattern, place, false, failed)?;
            arm.guard.as_ref().zip(failed).map_or(Ok(()), |(guard, failed)| this.condition(guard, failed))
        })
    }

    /// Tries alternatives in order until one passes; if the last does not, control goes to `failed`.
    pub(super) fn first_of(
        &mut self,
        alternatives: &'static [Pattern],
        failed: Option<usize>,
        test: impl Fn(&mut Self, &'static Pattern, Option<usize>) -> Flow<()>,
    ) -> Flow<()> {
        let (last, earlier) = alternatives.split_last().expect("an or-pattern has alternatives");
        if earlier.is_empty() {
            return test(self, last, failed);
        }
        self.attempt(|this, passed| {
            for pattern in earlier {
                this.attempt(|this, next| {
                    test(this, pattern, Some(next)).and_then(|()| this.leave(passed, &Syntax::Unit))
                })?;
            }
            test(this, last, failed).map(|()| this.unit())
        })
    }

    /// A loop whose body gets the join that ends it.
    pub(super) fn repeat(&mut self, label: Label, body: impl FnOnce(&mut Self, usize) -> Flow<()>) -> Flow<Expr<'a>> {
        let (end, next) = (self.join(None), self.join(None));
        self.targets.insert(label, (end, next));
        self.block(end, |this| {
            let (body, _) = this.nested(|this| this.block(next, |this| body(this, end).map(|()| this.unit())))?;
            this.emit(Stmt::Loop(body));
            Err(Stop::Diverges)
        })
    }

    /// A loop over `start..end`.
    pub(super) fn count(
        &mut self,
        label: Label,
        start: Expr<'a>,
        end: Expr<'a>,
        body: impl FnOnce(&mut Self, Expr<'a>) -> Flow<()>,
    ) -> Flow<Expr<'a>> {
        let (counter, end) = (self.temporary(start, true), self.share(end));
        self.repeat(label, |this, done| {
            this.require(this.test(Op::Lt, counter, end), done);
            let current = this.temporary(counter, false);
            this.assign(counter, this.op(counter.ty, Op::Add, &[current, this.scalar(counter.ty, 1)]));
            body(this, current)
        })
    }

    pub(super) fn for_range(
        &mut self,
        label: Label,
        pattern: &'static Pattern,
        start: &'static Syntax,
        end: &'static Syntax,
        body: &'static Syntax,
    ) -> Flow<Expr<'a>> {
        let (start, end) = (self.value(start)?, self.value(end)?);
        self.count(label, start, end, |this, current| {
            this.pattern(pattern, current, false, None)?;
            this.expression(body).map(drop)
        })
    }
}

fn binds(condition: &Syntax) -> bool {
    match *condition {
        Syntax::And(left, right) => binds(left) || binds(right),
        _ => matches!(condition, Syntax::Matches(..)),
    }
}
