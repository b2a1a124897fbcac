//! Finds the views of which each iteration reaches only its own row, as in `a[[i, k]]`. A device may then move the
//! rows of neighbouring iterations together.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, ExprForLoop, ExprIndex, Pat, Stmt};

use crate::names::{bare, mentions};

/// The accesses to one capture or output.
#[derive(Default)]
struct Member {
    tokens: TokenStream,
    written: bool,
    /// Those to the own row, and whatever else may reach an element.
    own: usize,
    others: usize,
    /// The distinct expressions for the place in the row.
    places: BTreeSet<String>,
    /// The end of a loop whose variable is such a place.
    end: Option<TokenStream>,
    /// Whether an access stores to every place below that end.
    fills: bool,
}

#[derive(Default)]
pub(super) struct Rows {
    /// The targets of the assignments that run in every turn of a loop from 0 whose variable is their last index.
    sure: Vec<String>,
    members: BTreeMap<String, Member>,
}

impl Rows {
    pub(super) fn of(body: &Expr) -> Self {
        let statements = if let Expr::Block(block) = bare(body) { &block.block.stmts[..] } else { &[] };
        let text = spelling(body);
        let jumps =
            text.contains('?') || mentions(body, &|name| name == "break" || name == "continue" || name == "return");
        let sure = expressions(statements).chain([bare(body)]).filter(|_| !jumps).filter_map(|expr| match expr {
            Expr::ForLoop(each) if each.attrs.is_empty() => filled_by(each),
            _ => None,
        });
        // Spelt alike, another access may be to another variable.
        let sure = sure.flatten().filter(|target| text.matches(target).count() == 1);
        Self { sure: sure.collect(), members: BTreeMap::new() }
    }

    /// Starts a pass over the body.
    pub(super) fn clear(&mut self) {
        self.members.clear();
    }

    fn member(&mut self, member: &TokenStream) -> &mut Member {
        self.members.entry(member.to_string()).or_insert_with(|| Member { tokens: member.clone(), ..Member::default() })
    }

    pub(super) fn note_other(&mut self, member: &TokenStream) {
        self.member(member).others += 1;
    }

    /// An access to the own row is at `place`, which stays below `end` if that is known.
    pub(super) fn note_own(
        &mut self,
        member: &TokenStream,
        written: bool,
        access: &ExprIndex,
        place: &Expr,
        end: Option<TokenStream>,
    ) {
        let fills = end.is_some() && self.sure.contains(&spelling(access));
        let member = self.member(member);
        (member.written, member.own, member.fills) = (written, member.own + 1, fills);
        member.places.insert(spelling(place));
        member.end = member.end.take().or(end);
    }

    /// The statements that tell `reach`.
    pub(super) fn narrowing(&self, reach: &syn::Ident) -> impl Iterator<Item = TokenStream> {
        self.members.values().filter(|member| member.others == 0).map(move |member| {
            let (Member { tokens, written, .. }, places) = (member, member.places.len());
            let end = member.end.clone().unwrap_or(quote!(::core::option::Option::None));
            let fills = member.fills && member.own == 1;
            quote!(#reach.row(&#tokens, #written, #places, #end, #fills);)
        })
    }
}

fn spelling(tokens: impl ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}

fn expressions(statements: &[Stmt]) -> impl Iterator<Item = &Expr> {
    statements.iter().filter_map(|statement| if let Stmt::Expr(expr, _) = statement { Some(expr) } else { None })
}

fn filled_by(each: &ExprForLoop) -> Option<impl Iterator<Item = String>> {
    let (Pat::Ident(variable), Expr::Range(range)) = (&*each.pat, bare(&each.expr)) else { return None };
    let target = |expr: &Expr| {
        let Expr::Assign(syn::ExprAssign { attrs, left, .. }) = expr else { return None };
        let Expr::Index(access) = &**left else { return None };
        let Expr::Array(axes) = &*access.index else { return None };
        let Expr::Path(place) = axes.elems.last()? else { return None };
        (attrs.is_empty() && place.path.is_ident(&variable.ident)).then(|| spelling(access))
    };
    (spelling(&range.start) == "0").then(|| expressions(&each.body.stmts).filter_map(target))
}
