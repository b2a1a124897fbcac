//! Calls of `granum_fail` that several checks share.
//!
//! What NVRTC spends on a check goes into its call, not its branch. So in a function with many checks, one that fails
//! sets `site`, `word0` and so on, and jumps to a call after the function's end. Every check stays where it is.
//!
//! Any checks could share a call, but the assembler moves the words that differ between them ahead of their branches.
//! The checks of one view differ only in the site and the index, so each view gets a call.

use std::collections::HashMap;

use granum_core::ir::{Expr, ExprKind, Function, Stmt};

use super::list;

/// From this many checks on, calls of their own take NVRTC longer than the rest of a function.
const MANY: usize = 32;

#[derive(Default)]
pub(super) struct SharedCalls {
    /// For each call, the number of its words and the origin of the last, which is an extent or a length.
    calls: Vec<(usize, String)>,
    call_of_site: HashMap<usize, usize>,
    /// The origin of each local that is a copy of a place.
    origins: HashMap<usize, String>,
}

impl SharedCalls {
    /// The calls for a function, if it has many checks.
    pub(super) fn of(function: &Function<'_>) -> Option<Self> {
        let mut shared = Self::default();
        shared.visit(&function.body);
        (shared.call_of_site.len() >= MANY).then_some(shared)
    }

    fn visit(&mut self, statements: &[Stmt<'_>]) {
        for statement in statements {
            match *statement {
                Stmt::Assign(Expr { kind: &ExprKind::Local(local), .. }, value) => {
                    let origin = self.origin(value);
                    self.origins.extend(origin.map(|origin| (local, origin)));
                }
                Stmt::Fault(_, site, ref words) => {
                    let call = (words.len(), words.last().and_then(|&word| self.origin(word)).unwrap_or_default());
                    let known = self.calls.iter().position(|known| *known == call);
                    self.call_of_site.insert(site, known.unwrap_or(self.calls.len()));
                    self.calls.extend(known.is_none().then_some(call));
                }
                Stmt::If(_, ref then, ref otherwise) => [then, otherwise].into_iter().for_each(|arm| self.visit(arm)),
                Stmt::Loop(ref inner) | Stmt::Block(_, ref inner) => self.visit(inner),
                _ => {}
            }
        }
    }

    /// Text that is likely to be the same for the same value. Only speed depends on it.
    fn origin(&self, expr: Expr<'_>) -> Option<String> {
        /// Keeps the text short along a chain of copies.
        const LONGEST: usize = 64;
        match *expr.kind {
            ExprKind::Scalar(bits) => Some(bits.to_string()),
            ExprKind::Local(local) => Some(self.origins.get(&local).cloned().unwrap_or_else(|| format!("v{local}"))),
            ExprKind::Field(base, field) => {
                self.origin(base).filter(|base| base.len() < LONGEST).map(|base| format!("{base}.{field}"))
            }
            ExprKind::Deref(inner) | ExprKind::Address(inner) | ExprKind::Index(inner, _) => self.origin(inner),
            _ => None,
        }
    }

    /// The most words that a check reports.
    pub(super) fn words(&self) -> usize {
        self.calls.iter().map(|&(words, _)| words).max().unwrap_or(0)
    }

    pub(super) fn declarations(&self) -> String {
        format!("u32 site;{}", String::from_iter((0..self.words()).map(|k| format!(" u64 word{k};"))))
    }

    /// What a check does when it fails.
    pub(super) fn jump(&self, site: usize, words: impl Iterator<Item = String>) -> String {
        let words = String::from_iter(words.enumerate().map(|(k, word)| format!("word{k} = {word}; ")));
        format!("site = {site}; {words}goto fail{};", self.call_of_site[&site])
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = String> {
        self.calls.iter().enumerate().map(|(number, &(words, _))| {
            let words = list((0..words).map(|k| format!("word{k}")));
            format!("fail{number}: granum_fail(c, site, Words{{{{{words}}}}}); ")
        })
    }
}
