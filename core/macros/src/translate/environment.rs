//! What a kernel takes from its surroundings: its captures, its outputs, and the proof that iterations write apart.
//!
//! A first pass over the body finds the views that are written and the shape of every access to them. From these,
//! [`Environment::settle`] picks for each variable of the launch index one axis of each output that it *owns*. If all
//! accesses agree on that, two iterations differ along an owned axis and so never meet.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprIndex, Lit, Result, parse_quote_spanned};

use super::expression::member_name;
use super::pointwise::Pointwise;
use super::rows::Rows;
use super::{Code, Translator, unsupported};
use crate::names::{bare, hidden, hygienic, is_capitalized, parenthesized, private};

/// A name from outside the kernel, with the fields that follow it.
#[derive(Clone)]
pub(super) struct FreePath {
    /// Equal only for the same place.
    key: String,
    expr: Expr,
}

impl FreePath {
    fn name(&self) -> String {
        self.expr.to_token_stream().to_string().replace(' ', "")
    }
}

/// How an access uses one variable of the launch index: the axis of the view, and the size of a chunk.
type Ownership = (usize, Option<String>);

struct Access {
    view: String,
    tokens: TokenStream,
    /// For each axis of the launch, the ways in which this access could be owned by it.
    candidates: Vec<Vec<Ownership>>,
}

/// An axis of a view that is accessed at an index variable plus `least..=most`. No axis means the whole index.
struct Reach {
    view: TokenStream,
    written: bool,
    axis: Option<usize>,
    along: usize,
    least: i32,
    most: i32,
}

#[derive(Default)]
pub(crate) struct Environment {
    by_move: bool,
    /// The variable for each axis of the launch, where the closure's parameter binds one that cannot change.
    index: Vec<Option<usize>>,
    /// The number of outputs that the kernel names itself, which come first.
    named_outputs: usize,
    captures: Vec<FreePath>,
    /// The views that are written, with what each axis of the launch owns once that is settled.
    outputs: Vec<(FreePath, Vec<Ownership>)>,
    settled: bool,
    pub(super) has_items: bool,
    accesses: Vec<Access>,
    reaches: Vec<Reach>,
    /// The statements that check the accesses of inner loops.
    inner_reaches: Vec<TokenStream>,
    pointwise: Pointwise,
    rows: Rows,
    /// The captures that are read at an iteration's own row. Any other use of one gets a second capture.
    by_row: Vec<String>,
}

impl Environment {
    /// The parameters of a kernel's function are its first variables.
    pub(crate) const PARAMETERS: [&str; 3] = ["captures", "index", "outputs"];

    pub(crate) fn new(closure: &syn::ExprClosure, named_outputs: usize) -> Self {
        Self { by_move: closure.capture.is_some(), named_outputs, rows: Rows::of(&closure.body), ..Self::default() }
    }

    /// Ends the first pass.
    pub(crate) fn settle(&mut self) -> Result<()> {
        for (view, owned) in &mut self.outputs {
            let mut common: Option<Vec<Vec<Ownership>>> = None;
            for access in self.accesses.iter().filter(|access| access.view == view.key) {
                let common = common.get_or_insert_with(|| access.candidates.clone());
                common
                    .iter_mut()
                    .zip(&access.candidates)
                    .for_each(|(common, own)| common.retain(|way| own.contains(way)));
                if common.is_empty() || common.iter().any(Vec::is_empty) {
                    let name = view.name();
                    return Err(Error::new_spanned(
                        &access.tokens,
                        format!(
                            "this may race: the kernel writes `{name}`, so each iteration must keep to its own part of it\n\
                         help: use each index variable alone on one axis, the same in every access, as in `{name}[i]` or `{name}[[i, k]]`, or as a chunk, `{name}[4 * i + k]`\n\
                         help: to write at an offset, write to a `subview_mut`; to read neighbours, read from a second view\n\
                         help: to write at computed indices, name an output such as `{name}.atomic()` or `{name}.segments(&offsets)`"
                        ),
                    ));
                }
            }
            *owned = common
                .into_iter()
                .flatten()
                .filter_map(|ways| ways.into_iter().min_by_key(|way| way.1.is_some()))
                .collect();
            if self.has_items
                && owned.iter().any(|(_, chunk)| chunk.as_ref().is_some_and(|size| size.parse::<usize>().is_err()))
            {
                return unsupported(
                    &view.expr,
                    "a kernel that writes chunks of a named size cannot declare items: move them outside",
                );
            }
        }
        (self.settled, self.captures, self.reaches, self.inner_reaches) = (true, Vec::new(), Vec::new(), Vec::new());
        self.pointwise = Pointwise::default();
        Ok(())
    }

    /// The expressions for the captures, and for the outputs that the body writes by index.
    pub(crate) fn values(&self) -> (Vec<TokenStream>, Vec<TokenStream>) {
        let capture = |FreePath { expr, .. }: &FreePath| {
            let private = private(expr.span());
            if self.by_move {
                quote_spanned!(expr.span()=> #private::own(#expr))
            } else {
                quote_spanned!(expr.span()=> #private::capture(&#expr))
            }
        };
        let output = |(FreePath { expr, .. }, _): &(FreePath, _)| quote_spanned!(expr.span()=> ::granum::__private::written({ #[allow(unused_imports)] use ::granum::__private::WrittenByKernel as _; #expr.written_by_kernel() }));
        (self.captures.iter().map(capture).collect(), self.outputs.iter().map(output).collect())
    }

    /// The statements that narrow `reach` by every provable access.
    pub(crate) fn narrowing(&self, reach: &syn::Ident) -> TokenStream {
        let statement = |Reach { view, written, axis, along, least, most }: &Reach| {
            let axis =
                axis.map_or(quote!(::core::option::Option::None), |axis| quote!(::core::option::Option::Some(#axis)));
            quote!(#reach.access(&#view, #written, #axis, #along, (#least, #most));)
        };
        self.reaches
            .iter()
            .map(statement)
            .chain(self.inner_reaches.iter().cloned())
            .chain(self.pointwise.narrowing(reach))
            .chain(self.rows.narrowing(reach))
            .collect()
    }

    pub(super) fn note_variable(&mut self, variable: usize) {
        if self.index.contains(&Some(variable)) {
            self.pointwise.note_index();
        }
    }

    /// Member `k` of the nested pairs in parameter number `parameter`.
    pub(crate) fn member(parameter: usize, k: usize) -> Code {
        let list = hidden(Self::PARAMETERS[parameter]);
        let start = Code { rust: quote!(#list), tree: quote!(E::Variable(#parameter)) };
        std::iter::repeat_n(1, k).chain([0]).fold(start, |Code { rust, tree }, field| {
            let (index, name) = (syn::Index::from(field), field.to_string());
            Code { rust: quote!(#rust.#index), tree: quote!(E::Field(&#tree, #name)) }
        })
    }

    fn output(&self, path: &FreePath) -> Option<usize> {
        self.outputs.iter().position(|(known, _)| known.key == path.key).filter(|_| self.settled)
    }
}

impl Translator<'_> {
    fn environment(&mut self) -> &mut Environment {
        self.environment.as_mut().expect("only kernels have free paths")
    }

    /// The longest path of fields on a variable from outside a kernel. A `move` kernel takes whole variables.
    pub(super) fn free_path(&self, expr: &Expr) -> Option<FreePath> {
        let environment = self.environment.as_ref()?;
        match bare(expr) {
            Expr::Path(path) => {
                let name =
                    path.path.get_ident().filter(|name| !is_capitalized(name) && self.resolve(name).is_none())?;
                Some(FreePath { key: hygienic(name), expr: bare(expr).clone() })
            }
            Expr::Field(field) if !environment.by_move => {
                let base = self.free_path(&field.base)?;
                Some(FreePath { key: format!("{}.{}", base.key, member_name(&field.member)), expr: bare(expr).clone() })
            }
            _ => None,
        }
    }

    /// The member of the captures or outputs that holds a path, and whether it is an output.
    pub(super) fn holder(&mut self, path: &FreePath) -> (Code, bool) {
        let environment = self.environment();
        let is_second =
            environment.settled && environment.output(path).is_none() && environment.by_row.contains(&path.key);
        let key = if is_second { format!("{} again", path.key) } else { path.key.clone() };
        let (member, is_output) = self.row_holder(&FreePath { key, expr: path.expr.clone() });
        if !is_output {
            self.environment().rows.note_other(&member.rust);
        }
        (member, is_output)
    }

    /// The same for an access to the iteration's own row.
    fn row_holder(&mut self, path: &FreePath) -> (Code, bool) {
        let environment = self.environment();
        let (parameter, k) = match environment.output(path) {
            Some(k) => (2, environment.named_outputs + k),
            None => (
                0,
                environment.captures.iter().position(|known| known.key == path.key).unwrap_or_else(|| {
                    environment.captures.push(path.clone());
                    environment.captures.len() - 1
                }),
            ),
        };
        self.variable(&hidden(Environment::PARAMETERS[parameter]));
        let member = Environment::member(parameter, k);
        self.environment().pointwise.note_member(&member.rust);
        (member, parameter == 2)
    }

    fn contents(Code { rust, tree }: Code, span: Span) -> Code {
        let star = syn::Token![*](Span::mixed_site().located_at(span));
        Code { rust: parenthesized(quote!(#star #rust), span), tree }
    }

    /// A capture that is used other than by indexing.
    pub(super) fn captured(&mut self, path: &FreePath, writing: bool) -> Result<Code> {
        let ((holder, is_output), name) = (self.holder(path), path.name());
        if writing {
            return Err(Error::new_spanned(
                &path.expr,
                format!(
                    "this would race: every iteration changes the captured `{name}`\n\
                 help: to combine values use `parallel_reduce`; to hand out pieces of a view name them, as in `kernel!(row = {name}.rows(), |i| ...)`"
                ),
            ));
        }
        if is_output {
            return Err(Error::new_spanned(
                &path.expr,
                format!(
                    "this may race: the kernel writes `{name}`, so it can only index it or ask for its extents\n\
                 help: to pass a piece to a function name it, as in `kernel!(row = {name}.rows(), |i| ...)`"
                ),
            ));
        }
        Ok(Self::contents(holder, path.expr.span()))
    }

    /// A capture or output whose extents are asked for.
    pub(super) fn measured(&mut self, path: &FreePath) -> Code {
        Self::contents(self.holder(path).0, path.expr.span())
    }

    /// An indexed capture or output: its place, the index to use, the expression that says which axes are proved, and
    /// the axes that can be.
    pub(super) fn captured_access(
        &mut self,
        path: &FreePath,
        access: &ExprIndex,
        writing: bool,
    ) -> Result<(Code, Expr, TokenStream, u16)> {
        let mut index = bare(&access.index).clone();
        let whole = !matches!(index, Expr::Array(_));
        let mut axes: Vec<&mut Expr> =
            if let Expr::Array(axes) = &mut index { axes.elems.iter_mut().collect() } else { vec![&mut index] };
        let mut candidates = vec![Vec::new(); self.environment().index.len()];
        let in_order = axes.iter().zip(0..candidates.len()).all(|(expr, axis)| self.launch_axis(expr) == Some(axis));
        let is_own_row = in_order && axes.len() == candidates.len() + 1 && !whole;
        let (holder, is_output) = if is_own_row { self.row_holder(path) } else { self.holder(path) };
        if let Some(place) = axes.last().filter(|_| is_own_row) {
            let (end, environment) = (self.inner_end(place), self.environment());
            environment.rows.note_own(&holder.rust, is_output, access, place, end);
            environment.by_row.extend((!environment.by_move).then(|| path.key.clone()));
        } else {
            self.environment().rows.note_other(&holder.rust);
        }
        if in_order && axes.len() == candidates.len() && axes.len() <= 16 {
            self.environment().pointwise.note_own_access(&holder.rust, axes.len());
        }
        let mut proved = 0;
        for (axis, expr) in axes.iter_mut().enumerate().take(16) {
            if let Some((along, offset)) = self.shifted(expr) {
                if offset == 0 {
                    candidates[along].push((axis, None));
                }
                // A whole index may have any number of axes, but one that is taken apart has only this one.
                let all = whole && candidates.len() == 1;
                proved |= if all { u16::MAX } else { 1 << axis };
                self.note_reach(Reach {
                    view: holder.rust.clone(),
                    written: is_output,
                    axis: (!all).then_some(axis),
                    along,
                    least: offset,
                    most: offset,
                });
            } else if let Some(end) = self.inner_end(expr) {
                proved |= 1 << axis;
                let (reach, view) = (hidden("reach"), &holder.rust);
                let (statement, known) =
                    (quote!(#reach.inner(&#view, #axis, #end);), &mut self.environment().inner_reaches);
                if !known.iter().any(|old| old.to_string() == statement.to_string()) {
                    known.push(statement);
                }
            } else if let Some((along, size, chunked)) = self.chunked(expr) {
                let environment = self.environment();
                let way = (axis, Some(size));
                if environment.output(path).is_some_and(|k| environment.outputs[k].1[along] == way) {
                    **expr = chunked;
                }
                candidates[along].push(way);
            }
        }
        let environment = self.environment();
        if !environment.settled {
            environment.accesses.push(Access { view: path.key.clone(), tokens: access.to_token_stream(), candidates });
            if writing && !environment.outputs.iter().any(|(known, _)| known.key == path.key) {
                environment.outputs.push((path.clone(), Vec::new()));
            }
        }
        let (proof, member) = (hidden("proof"), &holder.rust);
        let claim = match proved {
            0 => quote!(::granum::__private::Proved::NOTHING),
            _ if is_output => quote!(#proof.axes(#proved)),
            _ => quote!(#proof.axes_of(&#member, #proved)),
        };
        Ok((Self::contents(holder, path.expr.span()), index, claim, proved))
    }

    fn note_reach(&mut self, new: Reach) {
        let reaches = &mut self.environment().reaches;
        let view = new.view.to_string();
        match reaches
            .iter_mut()
            .find(|old| (old.axis, old.along) == (new.axis, new.along) && old.view.to_string() == view)
        {
            Some(old) => (old.least, old.most) = (old.least.min(new.least), old.most.max(new.most)),
            None => reaches.push(new),
        }
    }

    /// The axis of the launch whose variable this is.
    fn launch_axis(&self, expr: &Expr) -> Option<usize> {
        let Expr::Path(path) = bare(expr) else { return None };
        let variable = self.resolve(path.path.get_ident()?)??;
        self.environment.as_ref()?.index.iter().position(|&known| known == Some(variable))
    }

    /// Recognises an index variable plus or minus a literal.
    fn shifted(&self, expr: &Expr) -> Option<(usize, i32)> {
        let literal = |expr: &Expr| match bare(expr) {
            Expr::Lit(syn::ExprLit { lit: Lit::Int(value), .. }) => {
                value.base10_parse::<i32>().ok().filter(|value| *value >= 0)
            }
            _ => None,
        };
        match bare(expr) {
            Expr::Binary(sum) => match (sum.op, self.launch_axis(&sum.left)) {
                (BinOp::Add(_), Some(along)) => Some((along, literal(&sum.right)?)),
                (BinOp::Sub(_), Some(along)) => Some((along, -literal(&sum.right)?)),
                (BinOp::Add(_), None) => Some((self.launch_axis(&sum.right)?, literal(&sum.left)?)),
                _ => None,
            },
            _ => Some((self.launch_axis(expr)?, 0)),
        }
    }

    /// Recognises `size * i + rest`, where `size` is the same in every iteration. Gives the axis of `i`, the text of
    /// `size`, and the same index with a check that `rest` stays below `size`.
    fn chunked(&self, expr: &Expr) -> Option<(usize, String, Expr)> {
        fn terms<'x>(expr: &'x Expr, all: &mut Vec<&'x Expr>) {
            match bare(expr) {
                Expr::Binary(sum) if matches!(sum.op, BinOp::Add(_)) => {
                    [&sum.left, &sum.right].into_iter().for_each(|side| terms(side, all))
                }
                _ => all.push(expr),
            }
        }
        let uniform = |size: &Expr| match bare(size) {
            Expr::Lit(_) => true,
            Expr::Path(path) => path.path.get_ident().is_none_or(|name| self.resolve(name).flatten().is_none()),
            _ => self.free_path(size).is_some(),
        };
        let mut rest = Vec::new();
        terms(expr, &mut rest);
        let (position, along, variable, size) = rest.iter().enumerate().find_map(|(position, term)| {
            let Expr::Binary(product @ syn::ExprBinary { op: BinOp::Mul(_), .. }) = bare(term) else { return None };
            [(&product.left, &product.right), (&product.right, &product.left)].into_iter().find_map(
                |(variable, size)| {
                    Some((position, self.launch_axis(variable).filter(|_| uniform(size))?, variable, size))
                },
            )
        })?;
        rest.remove(position);
        let span = expr.span();
        let rest = if rest.is_empty() { quote!(0) } else { quote_spanned!(span=> #(#rest)+*) };
        let checked = parse_quote_spanned!(span=> ::granum::__private::chunk_index(#variable, #size, #rest));
        let text = self.free_path(size).map_or_else(|| bare(size).to_token_stream().to_string(), |path| path.key);
        Some((along, text, checked))
    }
}

impl Translator<'_> {
    /// Notes which variables the closure's parameter, just translated, binds to the axes of the launch.
    pub(crate) fn set_index(&mut self, pattern: &syn::Pat) {
        use syn::Pat;
        let pattern = if let Pat::Type(typed) = pattern { &typed.pat } else { pattern };
        let axes = if let Pat::Slice(axes) = pattern { Vec::from_iter(&axes.elems) } else { vec![pattern] };
        let has_rest = axes.iter().any(|axis| matches!(axis, Pat::Rest(_)));
        let variable = |axis: &&Pat| match axis {
            Pat::Ident(syn::PatIdent { ident, by_ref: None, mutability: None, .. }) if !has_rest => {
                self.resolve(ident).flatten()
            }
            _ => None,
        };
        let index = Vec::from_iter(axes.iter().map(variable));
        let has_alias = axes.iter().any(|axis| matches!(axis, Pat::Ident(name) if name.subpat.is_some()));
        let environment = self.environment();
        environment.pointwise.is_plain = environment.named_outputs == 0 && !has_alias && !index.contains(&None);
        environment.index = index;
        environment.rows.clear();
    }
}
