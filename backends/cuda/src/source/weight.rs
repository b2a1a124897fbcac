//! A rough measure of a kernel's size, which decides whether a thread takes several iterations.

use granum_core::ir::{Expr, ExprKind, Op, Program, Site, Stmt};

/// The most operations in an iteration that is worth repeating in one thread. Beyond it, arithmetic hides the latency
/// of memory, and copies would only cost registers and compile time.
const LIGHT: usize = 400;
/// The same for pure arithmetic in a launch so long that compiling is no matter. The copies share what is constant.
const MODERATE: usize = 4000;
/// The weight of anything beyond that.
const HEAVY: usize = MODERATE + 1;

/// What some statements do.
#[derive(Clone, Copy, Default)]
struct Weight {
    operations: usize,
    checks_views: bool,
}

impl Weight {
    fn of(operations: usize) -> Self {
        Self { operations, checks_views: false }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            operations: (self.operations + other.operations).min(HEAVY),
            checks_views: self.checks_views || other.checks_views,
        }
    }
}

/// The weight of each function of a program.
#[derive(Default)]
pub(super) struct Weights {
    functions: Vec<Weight>,
    /// For each site, whether it checks the index of a view.
    view_sites: Vec<bool>,
}

impl Weights {
    pub(super) fn of(program: &Program<'_>) -> Self {
        let view_sites = program.sites.iter().map(Site::checks_view).collect();
        let mut weights = Self { functions: Vec::new(), view_sites };
        for function in &program.functions {
            weights.functions.push(weights.weigh(&function.body));
        }
        weights
    }

    /// Whether a function is worth repeating in one thread, in a launch that may be `huge`.
    pub(super) fn is_light(&self, function: usize, huge: bool) -> bool {
        let Weight { operations, checks_views } = self.functions[function];
        operations <= if huge && !checks_views { MODERATE } else { LIGHT }
    }

    /// The pragma that a loop needs, if any.
    pub(super) fn unrolling(&self, body: &[Stmt<'_>]) -> Option<&'static str> {
        let Weight { operations, checks_views } = self.weigh(body);
        let is_short = constant_trips(body).is_some_and(|trips| trips <= 8);
        let overlaps = matches!(body, [Stmt::Block(_, inner)] if inner.iter().any(|it| matches!(it, Stmt::Overlap)));
        // Left to itself, the compiler keeps a short loop that can end early, and with it arrays in memory.
        if is_short && operations <= if overlaps { LIGHT } else { 32 } {
            return Some("unroll");
        }
        // No load moves above a check.
        match operations.div_ceil(LIGHT) {
            _ if !overlaps || checks_views => None,
            0..=1 => Some("unroll 8"),
            2..=4 => Some("unroll 2"),
            _ => None,
        }
    }

    fn weigh(&self, statements: &[Stmt<'_>]) -> Weight {
        let one = |statement: &Stmt<'_>| match statement {
            Stmt::Assign(place, value) => Weight::of(operations(*place) + operations(*value)),
            Stmt::Call(function, arguments, _) => {
                self.functions[*function].plus(Weight::of(arguments.iter().copied().map(operations).sum()))
            }
            Stmt::If(condition, then, otherwise) => {
                Weight::of(operations(*condition)).plus(self.weigh(then)).plus(self.weigh(otherwise))
            }
            Stmt::Loop(body) => {
                let (trips, once) = (constant_trips(body).unwrap_or(HEAVY).min(HEAVY), self.weigh(body));
                Weight { operations: trips * once.operations.max(1), ..once }
            }
            Stmt::Block(_, body) => self.weigh(body),
            Stmt::Fault(_, site, _) => Weight { operations: 2, checks_views: self.view_sites[*site] },
            Stmt::Print(..) | Stmt::Collective(..) | Stmt::Atomic(_) => Weight::of(2),
            Stmt::Break(_) | Stmt::Overlap | Stmt::Line(_) => Weight::default(),
        };
        statements.iter().map(one).fold(Weight::default(), Weight::plus)
    }
}

fn operations(expr: Expr<'_>) -> usize {
    match *expr.kind {
        ExprKind::Unit | ExprKind::Scalar(_) | ExprKind::Lane(_) | ExprKind::Local(_) | ExprKind::Table(_) => 0,
        ExprKind::Deref(inner) | ExprKind::Field(inner, _) | ExprKind::Address(inner) => operations(inner),
        ExprKind::Index(base, index) => operations(base) + operations(index),
        ExprKind::Op(op, operands) => {
            let own = if let Op::Math(_) | Op::Div | Op::Rem = op { 20 } else { 1 };
            own + operands.iter().copied().map(operations).sum::<usize>()
        }
    }
}

/// The bound of a loop that starts by comparing its counter with a constant.
fn constant_trips(body: &[Stmt<'_>]) -> Option<usize> {
    match body.first()? {
        Stmt::Block(_, inner) => constant_trips(inner),
        Stmt::If(Expr { kind: ExprKind::Op(Op::Lt, [_, Expr { kind: ExprKind::Scalar(bound), .. }]), .. }, ..) => {
            (*bound).try_into().ok()
        }
        _ => None,
    }
}
