//! The counter-based generators, whose streams are the words of numbered blocks.

use granum::prelude::*;

use crate::rounds::{halves, philox4x32, philox4x64, threefry4x32};
use crate::{Generator, Seeded};

/// A place in a stream of blocks.
///
/// Words move down as they are taken and are never indexed by a variable, so they stay in registers. Where the number
/// of draws is known, the optimiser removes all of this.
#[derive(Clone, Debug, DeviceType)]
struct Cursor<W: Int> {
    /// The number of the next block.
    next: u64,
    /// How many of the first `words` are unused, which is below 4.
    left: u32,
    words: [W; 3],
}

#[device]
impl<W: Int> Cursor<W> {
    fn start() -> Self {
        Self { next: 0, left: 0, words: [W::ZERO; 3] }
    }

    fn advance(&mut self) -> u64 {
        let number = self.next;
        self.next = number.wrapping_add(1);
        number
    }

    fn one(&mut self, block: impl Fn(u64) -> [W; 4]) -> W {
        let [a, b, c] = self.words;
        let all = if self.left == 0 { block(self.advance()) } else { [a, b, c, c] };
        self.words = [all[1], all[2], all[3]];
        self.left = self.left.wrapping_sub(1) & 3;
        all[0]
    }

    /// The same as `one` twice, with a single copy of the block's code.
    fn two(&mut self, block: impl Fn(u64) -> [W; 4]) -> [W; 2] {
        let [a, b, c] = self.words;
        let mut all = [a, b, c, c, c];
        if self.left < 2 {
            let [d, e, f, g] = block(self.advance());
            all = if self.left == 0 { [d, e, f, g, g] } else { [a, d, e, f, g] };
        }
        self.words = [all[2], all[3], all[4]];
        self.left = self.left.wrapping_sub(2) & 3;
        [all[0], all[1]]
    }

    fn skip(&mut self, count: u64, block: impl Fn(u64) -> [W; 4]) {
        // Counted from the start of the block before `next`, the place is word `4 - left`.
        let ahead = 4 - self.left + (count & 3) as u32;
        self.next = self.next.wrapping_sub(1).wrapping_add((count >> 2) + (ahead >> 2) as u64);
        self.left = 0;
        for _ in 0..ahead & 3 {
            self.one(|number| block(number));
        }
    }
}

/// The counter of a generator with 32-bit words.
#[device]
fn narrow_counter(number: u64, stream: u64) -> [u32; 4] {
    let ([a, b], [c, d]) = (halves(number), halves(stream));
    [a, b, c, d]
}

macro_rules! generators {
    ($($(#[$doc:meta])* $name:ident: $word:ident, $rounds:ident[$key:literal], |$seed:ident, $stream:ident, $number:ident| $arguments:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, DeviceType)]
        pub struct $name {
            seed: u64,
            stream: u64,
            cursor: Cursor<$word>,
        }

        #[device]
        impl $name {
            /// The bare function: the four words of a counter under a key.
            pub fn block(counter: [$word; 4], key: [$word; $key]) -> [$word; 4] {
                $rounds(counter, key)
            }

            /// A stream from its word number `offset`.
            pub fn at(seed: u64, stream: u64, offset: u64) -> Self {
                let mut generator = Self::new(seed, stream);
                generator.skip(offset);
                generator
            }

            /// Jumps over `count` words, in a time that does not depend on their number.
            pub fn skip(&mut self, count: u64) {
                let (seed, stream) = (self.seed, self.stream);
                self.cursor.skip(count, |number| Self::numbered(seed, stream, number));
            }

            fn numbered($seed: u64, $stream: u64, $number: u64) -> [$word; 4] {
                let (counter, key) = $arguments;
                $rounds(counter, key)
            }

            fn word(&mut self) -> $word {
                let (seed, stream) = (self.seed, self.stream);
                self.cursor.one(|number| Self::numbered(seed, stream, number))
            }
        }

        #[device]
        impl Seeded for $name {
            fn new(seed: u64, stream: u64) -> Self {
                Self { seed, stream, cursor: Cursor::start() }
            }
        }

        #[device]
        impl Generator for $name {
            fn bits32(&mut self) -> u32 {
                (self.word() as u64 >> ($word::BITS - 32)) as u32
            }

            fn bits64(&mut self) -> u64 {
                if const { $word::BITS == 64 } {
                    return self.word() as u64;
                }
                let (seed, stream) = (self.seed, self.stream);
                let [low, high] = self.cursor.two(|number| Self::numbered(seed, stream, number));
                (high as u64) << 32 | low as u64
            }
        }
    )*};
}

generators! {
    /// Philox4x32-10, the default generator. [`at`](Self::at) gives the words of cuRAND's `curand_init` with the same
    /// arguments.
    Philox4x32: u32, philox4x32[2], |seed, stream, number| (narrow_counter(number, stream), halves(seed));

    /// Philox4x64-10, whose words have 64 bits. It is NumPy's `Philox` and C++'s `philox4x64`.
    Philox4x64: u64, philox4x64[2], |seed, stream, number| ([number, 0, stream, 0], [seed, 0]);

    /// Threefry4x32-20, which shares no arithmetic with Philox, and so serves to check a result against it.
    Threefry4x32: u32, threefry4x32[4], |seed, stream, number| (narrow_counter(number, stream), narrow_counter(seed, 0));
}
