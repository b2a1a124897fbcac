//! Lowers described Rust to the typed tree of [`crate::ir`].
//!
//! Types flow forwards: literals, casts, constants and signatures have theirs from rustc, and the rest follows.

mod aggregate;
mod arguments;
mod atomic;
mod builder;
mod call;
mod constant;
mod control;
mod expression;
mod group;
mod operator;
mod pattern;
mod place;

use std::collections::HashMap;

pub use arguments::{Arguments, Capture, ViewUse};
pub use group::Widths;

use crate::ir::{Arena, Program};
use crate::lang::describe::{Definition, Describer, Description, Fact};
use crate::lang::syntax;
use crate::types::Type;
use crate::{Error, ErrorKind, Result};

/// Why lowering an expression gave no value.
enum Stop {
    /// Control never gets past it.
    Diverges,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Flow<T> = Result<T, Stop>;

/// A function's tree together with its facts.
#[derive(Clone, Copy)]
struct Source<'a> {
    function: &'static syntax::Function,
    facts: &'a [Fact<'a>],
    /// Where a `#[track_caller]` function reports its faults.
    caller: Option<(&'static str, u32)>,
    /// Whether the accesses that are marked as provable were proved.
    proved: bool,
    /// The number of lanes that run it together.
    width: u32,
}

/// Identifies a lowered function: its description or closure number, the addresses of the argument types that filled
/// open parameters, its caller and its width.
type Instance = (usize, Vec<usize>, Option<(&'static str, u32)>, u32);

/// Builds a [`Program`] from descriptions.
pub struct Lowering<'a> {
    arena: &'a Arena,
    program: Program<'a>,
    described: HashMap<usize, (Definition, &'a [Fact<'a>])>,
    instances: HashMap<Instance, usize>,
    /// The functions that are being lowered, outermost first.
    active: Vec<Instance>,
    closures: Vec<(&'static syntax::Closure, Source<'a>)>,
    widths: Widths,
}

impl<'a> Lowering<'a> {
    /// Starts an empty program whose nodes live in `arena`, and whose functions are each run by a team of these widths.
    pub fn new(arena: &'a Arena, widths: Widths) -> Self {
        Self {
            arena,
            program: Program::default(),
            described: HashMap::new(),
            instances: HashMap::new(),
            active: Vec::new(),
            closures: Vec::new(),
            widths,
        }
    }

    /// Adds a function and all that it calls, and returns its number. With `proved`, a kernel omits the checks that
    /// [`Launch::proved`](crate::backend::Launch::proved) stands for.
    pub fn function(&mut self, description: Description, proved: bool) -> Result<usize> {
        match self.describe(description) {
            (Definition::Function(function), facts) => self.instantiate(
                description,
                Source { function, facts, caller: None, proved, width: self.widths.team },
                &[],
            ),
            _ => Err(Error::new(ErrorKind::Backend, "an entry point is not a function; this is a bug in Granum")),
        }
    }

    /// The finished program.
    pub fn finish(self) -> Program<'a> {
        self.program
    }

    fn describe(&mut self, description: Description) -> (Definition, &'a [Fact<'a>]) {
        *self.described.entry(description as usize).or_insert_with(|| {
            let mut describer = Describer { arena: self.arena, facts: Vec::new(), definition: None };
            description(&mut describer);
            let definition = describer.definition.expect("a description defines its function");
            (definition, self.arena.alloc_slice_copy(&describer.facts))
        })
    }

    fn pointer_to(&self, target: &'a Type<'a>) -> &'a Type<'a> {
        self.arena.alloc(Type::Pointer { target, exclusive: false, follow: None })
    }
}
