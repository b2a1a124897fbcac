//! The named regions of a thread.

use std::cell::RefCell;
use std::marker::PhantomData;

use super::{Kind, Span, observe};
use crate::Result;
use crate::error::invalid;

#[derive(Default)]
struct Stack {
    /// Each region with the number of its guard, if it has one. It is kept with profiling off too, so that a program
    /// fails in the same way with and without.
    frames: Vec<(Option<u64>, Span)>,
    guards: u64,
}

impl Drop for Stack {
    fn drop(&mut self) {
        // The thread is ending, and with it the locals that subscribers may need.
        self.frames.drain(..).for_each(std::mem::forget);
    }
}

thread_local!(static STACK: RefCell<Stack> = RefCell::default());

/// Changes the thread's stack, unless that has been destroyed.
fn with_stack<T>(change: impl FnOnce(&mut Stack) -> T) -> Option<T> {
    STACK.try_with(|stack| change(&mut stack.borrow_mut())).ok()
}

/// Opens a region on this thread until the result is dropped. What the thread does meanwhile is attributed to it.
///
/// Regions nest. Entering one that is open already, as a recursive function does, counts once.
pub fn region(name: &str) -> Region {
    let span = observe(Kind::Region, name, "", 0);
    let number = with_stack(|stack| {
        stack.guards += 1;
        stack.frames.push((Some(stack.guards), span));
        stack.guards
    });
    Region(number, PhantomData)
}

/// Opens a [`region`] on this thread until the matching [`pop_region`].
pub fn push_region(name: &str) {
    let span = observe(Kind::Region, name, "", 0);
    with_stack(|stack| stack.frames.push((None, span)));
}

/// Closes this thread's innermost region. It is an error if that did not come from [`push_region`].
pub fn pop_region() -> Result<()> {
    let popped = with_stack(|stack| match stack.frames.last() {
        None => Err(invalid!("cannot pop a region: none is open on this thread; call `push_region` first")),
        Some((Some(_), _)) => Err(invalid!("cannot pop a region: the innermost one has a guard; drop that first")),
        Some((None, _)) => Ok(stack.frames.pop()),
    });
    popped.transpose().map(drop)
}

/// An open [`region`]. Dropping it closes the region, and any that are still open inside it.
#[must_use = "dropping it closes the region"]
pub struct Region(Option<u64>, PhantomData<*const ()>);

impl Drop for Region {
    fn drop(&mut self) {
        let pop = |stack: &mut Stack| {
            let is_open = stack.frames.iter().rev().any(|(guard, _)| *guard == self.0);
            stack.frames.pop_if(|_| is_open)
        };
        while let Some((guard, _span)) = with_stack(pop).flatten()
            && guard != self.0
        {}
    }
}
