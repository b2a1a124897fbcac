//! Events as ranges for NVIDIA's profilers.

use std::time::Instant;

use super::event::Printable;
use super::{Event, Subscriber};

/// The subscriber behind `GRANUM_PROFILE=nvtx`, which makes each event an NVTX range on its thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Nvtx;

impl Subscriber for Nvtx {
    fn begin(&self, event: &Event) {
        // Escaping also removes the zero bytes that a C string cannot hold.
        nvtx::range_push!("{}", Printable(event.title()));
    }

    fn end(&self, _: &Event, _: Instant) {
        nvtx::range_pop!();
    }
}
