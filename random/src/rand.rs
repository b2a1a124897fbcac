//! The generators as sources for the `rand` family of crates, on the host.

use std::convert::Infallible;

use rand_core::utils::{fill_bytes_via_next_word, read_words};
use rand_core::{SeedableRng, TryRng};

use crate::{Generator, Philox4x32, Philox4x64, Seeded, Sfc64, Threefry4x32, Xoshiro256PlusPlus};

macro_rules! rand_traits {
    ($($name:ident $next_word:ident),*) => {$(
        impl TryRng for $name {
            type Error = Infallible;

            #[inline]
            fn try_next_u32(&mut self) -> Result<u32, Infallible> {
                Ok(self.bits32())
            }

            #[inline]
            fn try_next_u64(&mut self) -> Result<u64, Infallible> {
                Ok(self.bits64())
            }

            fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
                fill_bytes_via_next_word(bytes, || self.$next_word())
            }
        }

        impl SeedableRng for $name {
            /// The seed and then the stream of [`Seeded::new`], each with its lowest byte first.
            type Seed = [u8; 16];

            fn from_seed(bytes: [u8; 16]) -> Self {
                let [seed, stream] = read_words(&bytes);
                Self::new(seed, stream)
            }

            /// Stream 0 of the seed.
            fn seed_from_u64(seed: u64) -> Self {
                Self::new(seed, 0)
            }
        }
    )*};
}
rand_traits!(Philox4x32 try_next_u32, Philox4x64 try_next_u64, Threefry4x32 try_next_u32, Sfc64 try_next_u64, Xoshiro256PlusPlus try_next_u64);
