//! Blocks, branches and loops.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, Error, Expr, ExprForLoop, ExprMatch, Item, Label, Lifetime, Local, Pat, RangeLimits, Result, Stmt,
    parse_quote_spanned,
};

use super::{Code, Copy, Translator, optional, refuse_cfg, unsupported, unzip};
use crate::names::{bare, hidden, hygienic, mentions, parenthesized};

impl Translator<'_> {
    pub(super) fn control(&mut self, expr: &Expr) -> Result<Code> {
        match expr {
            Expr::Block(syn::ExprBlock { label: None, block, .. }) => self.block(block),
            Expr::Block(syn::ExprBlock { label, block, .. }) => {
                let (number, Code { rust, tree }) = self.labelled(label, false, |this| this.block(block))?;
                Ok(Code { rust: quote!(#label #rust), tree: quote!(E::Labelled(#number, &#tree)) })
            }
            Expr::Unsafe(syn::ExprUnsafe { unsafe_token, block, .. }) => {
                self.block(block).map(|Code { rust, tree }| Code { rust: quote!(#unsafe_token #rust), tree })
            }
            Expr::Let(test) => {
                let (Code { rust: value, tree: value_tree }, Code { rust, tree }) =
                    (self.expression(&test.expr)?, self.pattern(&test.pat, true)?);
                let let_token = test.let_token;
                Ok(Code { rust: quote!(#let_token #rust = #value), tree: quote!(E::Matches(&#tree, &#value_tree)) })
            }
            Expr::If(branch) => {
                let (rust, trees) = self.guarded(&branch.cond, &branch.then_branch)?;
                let (otherwise, mut otherwise_tree) =
                    unzip(branch.else_branch.iter().map(|(_, otherwise)| self.control(otherwise)))?;
                let (if_token, otherwise_tree) = (branch.if_token, otherwise_tree.pop().unwrap_or(quote!(E::Unit)));
                Ok(Code {
                    rust: quote!(#if_token #(#rust)* #(else #otherwise)*),
                    tree: quote!(E::If(#(&#trees,)* &#otherwise_tree)),
                })
            }
            Expr::While(syn::ExprWhile { label, while_token, cond, body, .. }) => {
                let (number, (rust, trees)) = self.labelled(label, true, |this| this.guarded(cond, body))?;
                let tree = quote!(E::Loop(#number, &E::If(#(&#trees,)* &E::Break(#number, &E::Unit))));
                Ok(Code { rust: quote!(#label #while_token #(#rust)*), tree })
            }
            Expr::Loop(syn::ExprLoop { label, loop_token, body, .. }) => {
                let (number, Code { rust, tree }) = self.labelled(label, true, |this| this.block(body))?;
                Ok(Code { rust: quote!(#label #loop_token #rust), tree: quote!(E::Loop(#number, &#tree)) })
            }
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            Expr::Match(selection) => self.selection(selection),
            Expr::Break(syn::ExprBreak { break_token, label, expr: value, .. }) => {
                let (target, Code { rust, tree }) = (self.target(label, expr)?, self.operand(value)?);
                Ok(Code { rust: quote!(#break_token #label #rust), tree: quote!(E::Break(#target, &#tree)) })
            }
            Expr::Continue(next) => self
                .target(&next.label, expr)
                .map(|target| Code { rust: quote!(#next), tree: quote!(E::Continue(#target)) }),
            Expr::Return(exit) => {
                let Code { rust, tree } = self.operand(&exit.expr)?;
                let keyword = if self.copy == Copy::HostBlock && self.closures.is_empty() {
                    quote!(break 'body)
                } else {
                    exit.return_token.to_token_stream()
                };
                Ok(Code { rust: quote!(#keyword #rust), tree: quote!(E::Return(&#tree)) })
            }
            Expr::Async(_) | Expr::Await(_) => unsupported(expr, "`async` is not supported in a kernel"),
            Expr::RawAddr(_) => unsupported(expr, "raw pointers are not supported in a kernel"),
            _ => unsupported(expr, "this expression is not supported in a kernel"),
        }
    }

    fn operand(&mut self, value: &Option<Box<Expr>>) -> Result<Code> {
        value
            .as_ref()
            .map_or(Ok(Code { rust: TokenStream::new(), tree: quote!(E::Unit) }), |value| self.expression(value))
    }

    /// A condition, and the block that sees its bindings.
    fn guarded(&mut self, condition: &Expr, block: &Block) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        self.scoped(|this| unzip([this.expression(condition), this.block(block)]))
    }

    fn labelled<T>(
        &mut self,
        label: &Option<Label>,
        is_loop: bool,
        translate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(usize, T)> {
        let number = self.label_count;
        self.label_count += 1;
        self.labels.push((label.as_ref().map(|label| hygienic(&label.name.ident)), number, is_loop));
        let result = translate(self)?;
        self.labels.pop();
        Ok((number, result))
    }

    fn target(&self, label: &Option<Lifetime>, jump: &Expr) -> Result<usize> {
        let name = label.as_ref().map(|label| hygienic(&label.ident));
        let found =
            self.labels.iter().rfind(|(known, _, is_loop)| if name.is_some() { *known == name } else { *is_loop });
        found.map(|&(_, number, _)| number).ok_or_else(|| {
            Error::new_spanned(jump, "there is no such loop inside this kernel: `return` ends an iteration")
        })
    }

    pub(crate) fn block(&mut self, block: &Block) -> Result<Code> {
        self.scoped(|this| {
            block.stmts.iter().for_each(|statement| this.note_item(statement));
            let outer_constants = std::mem::take(&mut this.pattern_constants);
            let (mut rust, mut trees, mut value) = (Vec::new(), Vec::new(), quote!(E::Unit));
            for (k, statement) in block.stmts.iter().enumerate() {
                let (code, semicolon) = match statement {
                    Stmt::Item(Item::Macro(definition)) => {
                        return unsupported(definition, "macros cannot be defined in a kernel");
                    }
                    // An unmarked function here would hide the host half of a device function of its name.
                    Stmt::Item(Item::Fn(function))
                        if !function
                            .attrs
                            .iter()
                            .any(|attribute| mentions(attribute.path(), &|name| name == "device")) =>
                    {
                        (Code { rust: quote!(#[::granum::device] #function), tree: quote!(E::Unit) }, None)
                    }
                    Stmt::Item(item) => (Code { rust: quote!(#item), tree: quote!(E::Unit) }, None),
                    Stmt::Local(local) => (this.local(local)?, None),
                    Stmt::Macro(call) => {
                        (refuse_cfg(&call.attrs).and_then(|()| this.macro_call(&call.mac))?, call.semi_token)
                    }
                    Stmt::Expr(expr, semicolon) => {
                        (refuse_leading_cfg(expr).and_then(|()| this.expression(expr))?, *semicolon)
                    }
                };
                rust.push(code.rust);
                rust.push(quote!(#semicolon));
                if semicolon.is_none() && k + 1 == block.stmts.len() {
                    value = code.tree
                } else {
                    trees.push(code.tree)
                }
            }
            let span = block.brace_token.span.join();
            let constants = std::mem::replace(&mut this.pattern_constants, outer_constants);
            Ok(Code {
                rust: quote_spanned!(span=> { #(#constants;)* #(#rust)* }),
                tree: quote!(E::Block(&[#(#trees),*], &#value)),
            })
        })
    }

    /// An item hides variables of its name throughout its block.
    fn note_item(&mut self, statement: &Stmt) {
        let Stmt::Item(item) = statement else { return };
        if let Some(environment) = &mut self.environment {
            environment.has_items = true;
        }
        if let Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
        | Item::Const(syn::ItemConst { ident, .. })
        | Item::Static(syn::ItemStatic { ident, .. }) = item
        {
            self.scope.push((ident.unraw().to_string(), None));
        }
    }

    pub(crate) fn local(&mut self, local: &Local) -> Result<Code> {
        refuse_cfg(&local.attrs)?;
        let (value, value_tree) = unzip(local.init.iter().map(|init| self.expression(&init.expr)))?;
        let diverge = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        let (otherwise, otherwise_tree) = unzip(diverge.map(|(_, block)| self.control(block)))?;
        let (Code { rust, tree }, peek) = self.binding_with(&local.pat, diverge.is_some(), value.is_empty())?;
        let value = value
            .iter()
            .map(|value| if diverge.is_some() { parenthesized(value, local.span()) } else { value.clone() });
        let (attributes, let_token) = (&local.attrs, local.let_token);
        let [value_tree, otherwise_tree] =
            [value_tree, otherwise_tree].map(|tree| optional(tree.first().map(|tree| quote!(&#tree))));
        Ok(Code {
            rust: quote!(#(#attributes)* #let_token #rust #(= #value)* #(else #otherwise)*; #peek),
            tree: quote!(E::Let(&#tree, #value_tree, #otherwise_tree)),
        })
    }

    fn selection(&mut self, selection: &ExprMatch) -> Result<Code> {
        let Code { rust: scrutinee, tree } = self.expression(&selection.expr)?;
        let (arms, trees) = unzip(selection.arms.iter().map(|arm| {
            refuse_cfg(&arm.attrs)?;
            self.scoped(|this| {
                let (pattern, guard) = if let Pat::Guard(guarded) = &arm.pat {
                    (&*guarded.pat, Some(&guarded.guard))
                } else {
                    (&arm.pat, None)
                };
                let Code { rust: pattern, tree: pattern_tree } = this.pattern(pattern, true)?;
                let (guard, guard_tree) = unzip(guard.map(|guard| this.expression(guard)))?;
                let (Code { rust, tree }, guard_tree) = (this.expression(&arm.body)?, optional(guard_tree.first()));
                Ok(Code {
                    rust: quote!(#pattern #(if #guard)* => #rust,),
                    tree: quote!(s::Arm { pattern: #pattern_tree, guard: #guard_tree, body: #tree }),
                })
            })
        }))?;
        let match_token = selection.match_token;
        Ok(Code { rust: quote!(#match_token #scrutinee { #(#arms)* }), tree: quote!(E::Match(&#tree, &[#(#trees),*])) })
    }

    /// A loop over `a..b` stays one. Any other counts through a `Walk`.
    fn for_loop(&mut self, ExprForLoop { label, for_token, pat, expr, body, .. }: &ExprForLoop) -> Result<Code> {
        let Expr::Range(syn::ExprRange {
            start: Some(start),
            end: Some(end),
            limits: limits @ RangeLimits::HalfOpen(_),
            ..
        }) = bare(expr)
        else {
            let (sequence, k, found) = (hidden("sequence"), hidden("k"), hidden("found"));
            let item = quote!(unsafe { ::granum::__private::Walk::step(&mut #sequence, #k) });
            return self.expression(&parse_quote_spanned! {expr.span()=>
                match ::granum::__private::IntoWalk::into_walk(#expr) {
                    mut #sequence => #label #for_token #k in 0..::granum::__private::Walk::steps(&#sequence) {
                        let ::core::option::Option::Some(#found) = (#item) else { continue };
                        let #pat = #found;
                        #body
                    },
                }
            });
        };
        let uniform_end = self.uniform_end(end);
        let ([start, end], [start_tree, end_tree]) = self
            .list([&**start, end])
            .map(|(rust, trees)| ([0, 1].map(|k| rust[k].clone()), [0, 1].map(|k| trees[k].clone())))?;
        let (number, (rust, trees)) = self.labelled(label, true, |this| {
            this.scoped(|this| {
                let pattern = this.pattern(pat, false);
                this.note_inner(pat, uniform_end);
                unzip([pattern, this.block(body)])
            })
        })?;
        let (pattern, body, pattern_tree, body_tree) = (&rust[0], &rust[1], &trees[0], &trees[1]);
        Ok(Code {
            rust: quote!(#label #for_token #pattern in #start #limits #end #body),
            tree: quote!(E::For { label: #number, pattern: &#pattern_tree, start: &#start_tree, end: &#end_tree, body: &#body_tree }),
        })
    }
}

/// Refuses `#[cfg]` on an expression statement, whatever kind of expression holds the attribute.
fn refuse_leading_cfg(expr: &Expr) -> Result<()> {
    let attributes = |input: syn::parse::ParseStream<'_>| {
        let attributes = syn::Attribute::parse_outer(input)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    refuse_cfg(&syn::parse::Parser::parse2(attributes, expr.to_token_stream())?)
}
