//! Checks of the lengths of an algorithm's views.

use granum::{Element, Error, ErrorKind, Result, Space, View};

/// The length that two views share, or an error that names `algorithm`.
pub(crate) fn same_len<T: Element, U: Element, S: Space>(
    algorithm: &str,
    a: &View<T, 1, S>,
    b: &View<U, 1, S>,
) -> Result<usize> {
    if a.len() == b.len() {
        return Ok(a.len());
    }
    let (a, m, b, n) = (a.label(), a.len(), b.label(), b.len());
    let message = format_args!("cannot run {algorithm} on {a:?} [{m}] and {b:?} [{n}]: lengths differ; pass a subview");
    Err(Error::new(ErrorKind::Invalid, message))
}
