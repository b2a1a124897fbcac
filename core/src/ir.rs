//! The typed tree that a device backend compiles.
//!
//! All of Rust's meaning is explicit here: expressions are pure, statements run in order, every check is a statement,
//! and patterns, enums, closures and views have become plain records and branches. A backend reads types through
//! [`Type::repr`].

use std::mem::MaybeUninit;

use crate::Cause;
use crate::lang::describe::Render;
pub use crate::types::{Field, Repr, ScalarType, Type};
pub use bumpalo::Bump as Arena;

/// Everything that one launch runs.
#[derive(Default)]
pub struct Program<'a> {
    /// The functions, callees first. None is recursive.
    pub functions: Vec<Function<'a>>,
    /// Constant data: for each [`ExprKind::Table`], a plain type of its alignment, and its bytes.
    pub tables: Vec<(&'a Type<'a>, Vec<u8>)>,
    /// The places that can fault or print.
    pub sites: Vec<Site>,
}

/// A function of a [`Program`].
pub struct Function<'a> {
    /// Its name in the Rust source, which may hold any characters.
    pub name: &'static str,
    /// Its source file.
    pub file: &'static str,
    /// Its first line there.
    pub line: u32,
    /// The types of its local variables, which start undefined.
    pub locals: Vec<&'a Type<'a>>,
    /// How many of the first locals are parameters.
    pub parameters: usize,
    /// Its statements.
    pub body: Vec<Stmt<'a>>,
    /// What it returns after the body.
    pub result: Expr<'a>,
}

/// A statement.
pub enum Stmt<'a> {
    /// Stores a value in a place.
    Assign(Expr<'a>, Expr<'a>),
    /// Calls a function by number with these arguments, and stores the result in a place.
    Call(usize, Vec<Expr<'a>>, Expr<'a>),
    /// Runs the first list if the condition holds, and else the second.
    If(Expr<'a>, Vec<Stmt<'a>>, Vec<Stmt<'a>>),
    /// Repeats until a `Break` leaves an enclosing block.
    Loop(Vec<Stmt<'a>>),
    /// Statements with a label that is unique in the function.
    Block(usize, Vec<Stmt<'a>>),
    /// Jumps to the end of the enclosing block with this label.
    Break(usize),
    /// If the condition holds, reports a site with these `u64` words and ends the iteration and the launch.
    Fault(Expr<'a>, usize, Vec<Expr<'a>>),
    /// Sends a site and these `u64` words to the host for printing.
    Print(usize, Vec<Expr<'a>>),
    /// Every lane of an aligned group of this many threads does this together.
    Collective(u32, Collective<'a>),
    /// An atomic operation by the calling thread.
    Atomic(Atomic<'a>),
    /// A hint in the body of a loop, that copies of the body can overlap their loads.
    Overlap,
    /// The following statements come from this line of the function's file.
    Line(u32),
}

/// What the lanes of a group do together. Only the kernel of a [`Team`](crate::backend::Team) has these.
#[derive(Clone, Copy)]
pub enum Collective<'a> {
    /// Waits for all, whose writes are then visible. If one has faulted, all end.
    Sync,
    /// Stores a value in a place. Unless that is a lane's local variable, all have the same place and value, and they
    /// `Sync` before and after.
    Store(Expr<'a>, Expr<'a>),
    /// Passes a plain value between lanes.
    Shuffle {
        /// The place for the other lane's value.
        result: Expr<'a>,
        /// This lane's value.
        value: Expr<'a>,
        /// The other lane's number in the group.
        from: Expr<'a>,
        /// The length of an aligned run of lanes that holds both, which is the same for all.
        span: Expr<'a>,
    },
    /// Zeroes part of the team's scratch, with a `Sync` before and after.
    Scratch {
        /// The place for the part's address.
        result: Expr<'a>,
        /// Whether it is the large scratch.
        large: bool,
        /// Where the part starts, in units of 16 bytes.
        offset: Expr<'a>,
        /// Its size in such units.
        size: Expr<'a>,
    },
}

/// An indivisible operation on a number of up to 64 bits in a view or in scratch. It orders no other access.
#[derive(Clone, Copy)]
pub struct Atomic<'a> {
    /// What becomes of the number.
    pub op: AtomicOp,
    /// Its address.
    pub cell: Expr<'a>,
    /// The operand.
    pub value: Expr<'a>,
    /// The second operand, which only `CompareExchange` uses.
    pub expected: Expr<'a>,
    /// The place for the number as it was. A `Store` may leave anything there.
    pub result: Expr<'a>,
}

/// What an [`Atomic`] does. The undocumented operations are the [`Op`]s of the same name, and keep subnormal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "see above")]
pub enum AtomicOp {
    /// Leaves the number as it is.
    Load,
    /// Replaces it.
    Store,
    /// Replaces it, and gives what it was.
    Swap,
    /// Replaces it if it has the bits of `expected`.
    CompareExchange,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// A pure expression. Those built from `Local`, `Table`, `Deref`, `Field` and `Index` are also places.
#[derive(Clone, Copy)]
pub struct Expr<'a> {
    /// Its type.
    pub ty: &'a Type<'a>,
    /// Its form.
    pub kind: &'a ExprKind<'a>,
}

/// The form of an [`Expr`].
pub enum ExprKind<'a> {
    /// The value of a type without data.
    Unit,
    /// A primitive, by its bits.
    Scalar(u128),
    /// The calling thread's number in an aligned group of this many, as a `usize`.
    Lane(u32),
    /// A local variable.
    Local(usize),
    /// Constant data.
    Table(usize),
    /// What a pointer points to.
    Deref(Expr<'a>),
    /// A field of a record or span.
    Field(Expr<'a>, usize),
    /// An element of an array; the index is in range.
    Index(Expr<'a>, Expr<'a>),
    /// The address of a place.
    Address(Expr<'a>),
    /// An operation on primitives or pointers.
    Op(Op, &'a [Expr<'a>]),
}

/// An operation that cannot fail. Integer arithmetic wraps, and float arithmetic is IEEE 754 with no contraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the undocumented operations are Rust's operators and methods of the same name")]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// For integers, the divisor is not zero and the quotient fits.
    Div,
    /// As for `Div`.
    Rem,
    Neg,
    Not,
    And,
    Or,
    Xor,
    /// The amount is a `u32`, taken modulo the width.
    Shl,
    /// As for `Shl`; arithmetic for signed types.
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// For floats, ignores a NaN and puts -0 below +0.
    Min,
    /// As for `Min`.
    Max,
    /// Rust's `as`, so from a float it saturates.
    Cast,
    /// Between a float and the unsigned integer of its width.
    Bitcast,
    /// Moves a pointer by a number of elements, which wraps like an `isize`. The result may point to another type of
    /// the same size.
    Offset,
    AddOverflows,
    SubOverflows,
    MulOverflows,
    /// The `u64` product of two `u32`.
    WideMul,
    CountOnes,
    LeadingZeros,
    ReverseBits,
    /// The function of C's `math.h` with this name, at the operands' precision.
    Math(&'static str),
}

/// A place in the source that can fault or print.
#[derive(Clone, Copy)]
pub struct Site {
    /// The source file.
    pub file: &'static str,
    /// The source line.
    pub line: u32,
    pub(crate) kind: SiteKind,
}

#[derive(Clone, Copy)]
pub(crate) enum SiteKind {
    /// The words are the allocation, the index and the extents of a view of this rank.
    View(usize),
    /// The words are an index and a length.
    Array,
    Overflow(&'static str),
    DivisionByZero,
    /// The words are the primitives of a plain value, a 128-bit one taking two.
    Message(&'static Type<'static>, Render),
}

impl Site {
    /// Whether it checks the index of a view.
    pub fn checks_view(&self) -> bool {
        matches!(self.kind, SiteKind::View(_))
    }

    /// Decodes a report. `label` gives the label of an allocation from its [`id`](crate::backend::Allocation::id).
    ///
    /// # Safety
    /// The words begin with those that a `Fault` or `Print` statement gave for this site.
    pub unsafe fn decode(&self, words: &[u64], label: impl FnOnce(usize) -> String) -> Cause {
        let sizes = |from: usize, count: usize| words[from..][..count].iter().map(|&word| word as usize).collect();
        match self.kind {
            SiteKind::View(rank) => Cause::OutsideView {
                view: label(words[0] as usize),
                index: sizes(1, rank),
                extents: sizes(1 + rank, rank),
            },
            SiteKind::Array => Cause::OutsideArray { index: words[0] as usize, len: words[1] as usize },
            SiteKind::Overflow(operator) => Cause::Overflow(operator),
            SiteKind::DivisionByZero => Cause::DivisionByZero,
            SiteKind::Message(ty, render) => {
                let mut value = vec![MaybeUninit::new(0u8); ty.layout().map_or(0, |(size, _)| size)];
                let mut words = words.iter();
                ty.for_each_scalar(0, &mut |offset, scalar| {
                    for part in value[offset..][..scalar.size()].chunks_mut(8) {
                        let bytes = words.next().expect("a word for each primitive").to_le_bytes();
                        part.iter_mut().zip(bytes).for_each(|(to, from)| *to = MaybeUninit::new(from));
                    }
                });
                // SAFETY: `value` holds again the primitives of the value that the kernel had.
                let text = std::panic::catch_unwind(|| unsafe { render(value.as_ptr().cast()) });
                // A user's `Display` can panic, and a backend that unwound here would never get past the report.
                Cause::Panic(text.unwrap_or_else(|_| "(formatting this message panicked)".to_owned()))
            }
        }
    }
}
