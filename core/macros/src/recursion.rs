//! Finds the calls that surely mean the function that they are in. Lowering refuses all other recursion.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident};

use crate::function::{Function, Owner};
use crate::names::{bare, mentions};

struct Search<'a> {
    name: &'a Ident,
    owner: Owner<'a>,
    call: Option<Ident>,
    /// Whether the function may declare something else of its name.
    shadowed: bool,
}

/// The name in a function's first call of itself.
pub(crate) fn find(function: &Function<'_>) -> Option<Ident> {
    let mut search = Search { name: &function.signature.ident, owner: function.owner, call: None, shadowed: false };
    search.visit_signature_mut(&mut function.signature.clone());
    search.visit_block_mut(&mut function.body.clone());
    search.call.filter(|_| !search.shadowed)
}

impl VisitMut for Search<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        // In a trait's method, its name may mean an inherent method.
        let called = match (&*expr, self.owner) {
            (Expr::Call(call), owner) => match (bare(&call.func), owner) {
                (Expr::Path(path), Owner::Module) => path.path.get_ident(),
                (Expr::Path(path), Owner::Type(_)) => match Vec::from_iter(&path.path.segments)[..] {
                    [owner, function] if owner.ident == "Self" => Some(&function.ident),
                    _ => None,
                },
                _ => None,
            },
            (Expr::MethodCall(call), Owner::Type(_)) => {
                matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self")).then_some(&call.method)
            }
            _ => None,
        };
        self.call = self.call.take().or(called.filter(|name| *name == self.name).cloned());
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.shadowed |= pattern.ident == *self.name;
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        self.shadowed |= mentions(item, &|name| name == self.name);
    }
}
