//! Calls, functions and closures.

use super::builder::Builder;
use super::{Flow, Instance, Lowering, Source, Stop};
use crate::Result;
use crate::error::invalid;
use crate::ir::{Expr, Function, Stmt};
use crate::lang::describe::{Definition, Description, Fact};
use crate::lang::syntax::{self, Binding, Expr as Syntax, Slot};
use crate::types::{Field, Struct, Type};

impl<'a> Lowering<'a> {
    /// Lowers a function, once for each set of closure types among `arguments`.
    pub(super) fn instantiate(
        &mut self,
        description: Description,
        source: Source<'a>,
        arguments: &[&'a Type<'a>],
    ) -> Result<usize> {
        let function = source.function;
        let declared = |k: usize| match function.parameters[k].1.map(|slot| source.facts[slot]) {
            Some(Fact::Type(ty)) if !ty.is_open() => Some(ty),
            _ => None,
        };
        let open = (0..arguments.len()).filter(|&k| declared(k).is_none()).map(|k| closure_identity(arguments[k]));
        let instance: Instance = (description as usize, open.flatten().collect(), source.caller, source.width);
        if let (false, Some(&known)) = (source.proved, self.instances.get(&instance)) {
            return Ok(known);
        }
        if self.active.contains(&instance) {
            let syntax::Function { name, file, line, .. } = function;
            return Err(invalid!("`{name}` at {file}:{line} is recursive, which a device cannot run: use a loop"));
        }
        // A kernel that is called as a function gets no outputs, which are its last parameter.
        let count = if arguments.is_empty() { function.parameters.len() } else { arguments.len() };
        let types: Vec<_> = (0..count).map(|k| declared(k).unwrap_or_else(|| arguments[k])).collect();
        self.active.push(instance.clone());
        let mut builder = Builder::new(self, source);
        let parameters: Vec<_> = types.iter().map(|ty| builder.local(ty, true)).collect();
        let result = function.result.map(|slot| builder.type_in(slot)).filter(|ty| !ty.is_open());
        let lowered = builder.body(function.parameters, &parameters, count, result, &function.body)?;
        self.active.pop();
        self.program.functions.push(lowered);
        if !source.proved {
            self.instances.insert(instance, self.program.functions.len() - 1);
        }
        Ok(self.program.functions.len() - 1)
    }
}

/// The closures within a type.
fn closure_identity(ty: &Type<'_>) -> Vec<usize> {
    match *ty {
        Type::Closure(number, _) => vec![number],
        Type::Pointer { target, .. } => closure_identity(target),
        Type::Struct(Struct { fields, .. }) => fields.iter().flat_map(|field| closure_identity(field.ty)).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Builder<'_, 'a> {
    fn body(
        mut self,
        bindings: &'static [Binding],
        arguments: &[Expr<'a>],
        parameters: usize,
        declared: Option<&'a Type<'a>>,
        body: &'static Syntax,
    ) -> Result<Function<'a>> {
        let exit = self.join(declared);
        let result = self.block(exit, |this| {
            for (Binding(pattern, slot), &argument) in bindings.iter().zip(arguments) {
                let argument = slot.map_or(Ok(argument), |slot| this.coerce(argument, this.type_in(slot)))?;
                this.pattern(pattern, argument, false, None)?;
            }
            this.value(body)
        });
        let result = match result {
            Ok(result) => result,
            Err(Stop::Diverges) => self.local(declared.unwrap_or(NEVER), false),
            Err(Stop::Error(error)) => return Err(error),
        };
        Ok(self.finish(parameters, result))
    }

    fn description(&self, slot: Slot) -> Description {
        let Fact::Callee(description) = self.source.facts[slot] else { unreachable!("a callee slot") };
        description
    }

    pub(super) fn definition(&mut self, slot: Slot) -> Definition {
        self.lowering.describe(self.description(slot)).0
    }

    pub(super) fn call(&mut self, slot: Slot, arguments: syntax::List, line: u32) -> Flow<Expr<'a>> {
        let (definition, facts) = self.lowering.describe(self.description(slot));
        let mut values = Vec::with_capacity(arguments.len());
        for (k, argument) in arguments.iter().enumerate() {
            let declared = match definition {
                Definition::Function(function) => function.parameters.get(k).and_then(|parameter| parameter.1),
                Definition::Operator(_) | Definition::ArrayFrom(_) | Definition::Group(..) => None,
                _ => Some(k),
            };
            // Coercing at once borrows a receiver, or reads a value, before the next argument can change it.
            values.push(match declared.and_then(|slot| facts.get(slot)) {
                Some(&Fact::Type(ty @ Type::Pointer { .. })) => {
                    self.borrowed(argument).and_then(|place| self.coerce(place, ty))?
                }
                Some(&Fact::Type(ty)) => self.expression(argument).and_then(|value| self.coerce(value, ty))?,
                _ => self.value(argument)?,
            });
        }
        self.at_line(line);
        self.apply(slot, &values)
    }

    /// Calls with evaluated arguments.
    pub(super) fn apply(&mut self, slot: Slot, arguments: &[Expr<'a>]) -> Flow<Expr<'a>> {
        let description = self.description(slot);
        let (definition, facts) = self.lowering.describe(description);
        match definition {
            Definition::Function(function) => {
                let caller = function.track_caller.then(|| self.location());
                let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
                let source = Source { function, facts, caller, proved: false, width: self.source.width };
                let callee = self.lowering.instantiate(description, source, &types)?;
                self.invoke(callee, arguments)
            }
            Definition::Operator(op) => self.operator(op, arguments),
            Definition::Intrinsic(crate::ir::Op::Cast, ty) => Ok(self.cast(arguments[0], ty)),
            Definition::Intrinsic(op, ty) => Ok(self.op(ty, op, arguments)),
            Definition::SliceStart => Ok(self.field(arguments[0], 0)),
            Definition::SliceLen => Ok(self.field(arguments[0], 1)),
            Definition::SliceFrom(ty) => Ok(self.span(ty, arguments[0], arguments[1])),
            Definition::ArrayFrom(ty) => {
                let closure = self.temporary(arguments[0], true);
                self.array_from(ty, |this, k| this.call_closure(closure, &[k]))
            }
            Definition::Blank(ty) => Ok(self.local(ty, true)),
            Definition::SomeIf(ty) => {
                let (option, [.., condition, value]) = (self.local(ty, false), arguments) else {
                    unreachable!("it takes both")
                };
                self.assign(self.field(option, 0), self.cast(*condition, Type::TAG));
                self.assign(self.field(option, 1), *value);
                Ok(option)
            }
            Definition::Group(op, ty) => self.group(op, ty, arguments),
            Definition::Atomic(op) => self.atomic(op, arguments),
            Definition::Indexing => unreachable!("built-in indexing is no call"),
        }
    }

    fn invoke(&mut self, callee: usize, arguments: &[Expr<'a>]) -> Flow<Expr<'a>> {
        let function = &self.lowering.program.functions[callee];
        let (types, ty) = (function.locals[..function.parameters].to_vec(), function.result.ty);
        if types.len() != arguments.len() {
            return Err(self.unsupported("a call does not match its function"));
        }
        let arguments = arguments.iter().zip(types).map(|(&value, ty)| self.coerce(value, ty)).collect::<Flow<_>>()?;
        let result = self.local(ty, false);
        self.emit(Stmt::Call(callee, arguments, result));
        if std::ptr::eq(ty, NEVER) { Err(Stop::Diverges) } else { Ok(result) }
    }

    /// A closure's value is a struct of the variables that it captures, or of their addresses.
    pub(super) fn closure(&mut self, closure: &'static syntax::Closure) -> Flow<Expr<'a>> {
        let mut values = Vec::new();
        for variable in closure.captures {
            let place = self.variables.get(variable).copied().ok_or(Stop::Diverges)?;
            values.push(if closure.by_move { place } else { self.address(place) });
        }
        let arena = self.lowering.arena;
        let fields =
            arena.alloc_slice_fill_iter(values.iter().map(|value| Field { name: "", ty: value.ty, offset: 0 }));
        let captures = arena.alloc(Type::Struct(Struct { fields, layout: None }));
        let result = self.local(arena.alloc(Type::Closure(self.lowering.closures.len(), captures)), false);
        self.lowering.closures.push((closure, Source { caller: None, ..self.source }));
        values.into_iter().enumerate().for_each(|(k, value)| self.assign(self.field(result, k), value));
        Ok(result)
    }

    pub(super) fn call_closure(&mut self, closure: Expr<'a>, arguments: &[Expr<'a>]) -> Flow<Expr<'a>> {
        let closure = self.peel(closure)?;
        let Type::Closure(number, _) = *closure.ty else {
            return Err(self.unsupported("a function is used as a value; wrap it in a closure"));
        };
        let mut all = vec![self.address(closure)];
        all.extend(arguments);
        // Descriptions are keyed by address, so the small closure numbers cannot collide with them.
        let instance: Instance = (number, Vec::new(), None, self.source.width);
        if !self.lowering.instances.contains_key(&instance) {
            let (syntax, source) = self.lowering.closures[number];
            let mut builder = Builder::new(self.lowering, Source { width: self.source.width, ..source });
            let parameters: Vec<_> = all.iter().map(|argument| builder.local(argument.ty, true)).collect();
            let captures = builder.deref(parameters[0])?;
            for (k, &variable) in syntax.captures.iter().enumerate() {
                let field = builder.field(captures, k);
                let place = if syntax.by_move { field } else { builder.deref(field)? };
                builder.variables.insert(variable, place);
            }
            let lowered = builder.body(syntax.parameters, &parameters[1..], all.len(), None, &syntax.body)?;
            self.lowering.program.functions.push(lowered);
            self.lowering.instances.insert(instance.clone(), self.lowering.program.functions.len() - 1);
        }
        self.invoke(self.lowering.instances[&instance], &all)
    }
}

/// The result type of a function that never returns, told from `()` by its address.
static NEVER: &Type<'static> = &NEVER_TYPE;
static NEVER_TYPE: Type<'static> = Type::host_struct(&[], 0, 1);
