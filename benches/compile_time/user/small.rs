//! The small kernel from a debug build.

mod small;
mod support;

fn main() -> granum::Result<()> {
    small::run("_debug", "cache".as_ref())
}
