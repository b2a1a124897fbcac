//! Finds kernels that use their index only to select their own element of views. The shape of such a launch is no
//! matter, so the host runs it as one loop where the views are dense.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::quote;

#[derive(Default)]
pub(super) struct Pointwise {
    /// Whether the kernel has its index as plain variables, one for each axis or one for all, and in no other form.
    pub(super) is_plain: bool,
    /// The uses of those variables that no own access accounts for.
    stray: isize,
    /// For each capture and output: its expression, its uses, and how many of them are own accesses.
    members: BTreeMap<String, (TokenStream, usize, usize)>,
}

impl Pointwise {
    fn member(&mut self, member: &TokenStream) -> &mut (TokenStream, usize, usize) {
        self.members.entry(member.to_string()).or_insert_with(|| (member.clone(), 0, 0))
    }

    pub(super) fn note_index(&mut self) {
        self.stray += 1;
    }

    pub(super) fn note_member(&mut self, member: &TokenStream) {
        self.member(member).1 += 1;
    }

    /// A use of a member indexes it with all the index's `variables` in order.
    pub(super) fn note_own_access(&mut self, member: &TokenStream, variables: usize) {
        self.member(member).2 += 1;
        self.stray -= variables as isize;
    }

    /// The statement that tells `reach`, if the kernel is pointwise.
    pub(super) fn narrowing(&self, reach: &syn::Ident) -> Option<TokenStream> {
        let own = self.members.values().filter(|(_, _, own)| *own > 0).map(|member| &member.0);
        let other = self.members.values().filter(|(_, uses, own)| uses > own).map(|member| &member.0);
        (self.is_plain && self.stray == 0)
            .then(|| quote!(if #reach.pointwise() { #(#reach.own(&#own);)* #(#reach.other(&#other);)* }))
    }
}
