//! The untyped tree that `kernel!` and `#[device]` store in a static, with names already resolved.
//!
//! A [`Slot`] numbers a fact that rustc supplies for each instantiation: a type, a callee or a constant.
#![expect(missing_docs, reason = "hidden, and built only by the macros; the variants mirror Rust's grammar")]

pub type Slot = usize;
pub type Variable = usize;
pub type Label = usize;
pub type Line = u32;
pub type Node = &'static Expr;
pub type List = &'static [Expr];

pub struct Function {
    pub name: &'static str,
    pub file: &'static str,
    pub line: Line,
    /// Faults are reported at the caller's line.
    pub track_caller: bool,
    /// `debug_assertions` of the defining crate.
    pub overflow_checks: bool,
    pub parameters: &'static [Binding],
    pub result: Option<Slot>,
    pub body: Expr,
}

/// A pattern, with the slot of its declared type.
pub struct Binding(pub Pattern, pub Option<Slot>);

pub enum Literal {
    Bool(bool),
    /// Two's complement.
    Int(u128),
    /// Decimal text, to be rounded once to the inferred type.
    Float(&'static str),
}

pub enum Expr {
    Unit,
    Bool(bool),
    Literal(Literal, Slot),
    /// A literal that takes its type from the cast above it, whose target the slot holds.
    CastLiteral(Literal, Slot),
    Constant(Slot),
    Variable(Variable),
    Field(Node, &'static str),
    Deref(Node),
    Ref(Node),
    /// A `'static` reference to a constant.
    Promoted(Node),
    /// A temporary that holds a constant and may be changed.
    Copy(Node),
    /// `proved` has a bit for each axis whose check can be made before the launch.
    Index {
        base: Node,
        index: Node,
        slot: Slot,
        proved: u16,
        line: Line,
    },
    Call(Slot, List, Line),
    CallClosure(Node, List),
    Assign(Node, Node),
    /// Place, value and operator.
    Update(Node, Node, Slot, Line),
    And(Node, Node),
    Or(Node, Node),
    Cast(Node, Slot),
    /// A tuple, struct or variant: type, name, fields and `..rest`.
    Construct(Slot, &'static str, &'static [(&'static str, Expr)], Option<Node>),
    Array(Slot, List),
    Repeat(Slot, Node),
    /// `let`, with its value and its `else`.
    Let(&'static Binding, Option<Node>, Option<Node>),
    /// `let` in a condition.
    Matches(&'static Pattern, Node),
    If(Node, Node, Node),
    Match(Node, &'static [Arm]),
    /// Statements and a value.
    Block(List, Node),
    Labelled(Label, Node),
    Loop(Label, Node),
    For {
        label: Label,
        pattern: &'static Pattern,
        start: Node,
        end: Node,
        body: Node,
    },
    Break(Label, Node),
    Continue(Label),
    Return(Node),
    Closure(&'static Closure),
    Panic(Slot, List, Line),
    Print(Slot, List, Line),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub struct Closure {
    pub parameters: &'static [Binding],
    pub captures: &'static [Variable],
    pub by_move: bool,
    pub body: Expr,
}

pub enum Pattern {
    Wild,
    Bind {
        variable: Variable,
        by_ref: bool,
        mutable: bool,
        inner: &'static Pattern,
    },
    Equal(Bound),
    /// Start, end, and whether the end is included.
    Range(Option<Bound>, Option<Bound>, bool),
    Deref(&'static Pattern),
    /// A struct or variant, by name, with named fields.
    Fields(&'static str, &'static [(&'static str, Pattern)]),
    /// A tuple, array, struct or variant, with the fields before and after `..`, and whether it lacks `..`.
    Positions(&'static str, &'static [Pattern], &'static [Pattern], bool),
    Or(&'static [Pattern]),
}

pub enum Bound {
    Literal(Literal),
    Constant(Slot),
}
