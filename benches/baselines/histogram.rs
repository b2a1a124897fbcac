//! Counting words by their top byte, as a slice loop and in idiomatic rayon.

use rayon::prelude::*;

/// How many words have each top byte.
pub(crate) type Counts = [u32; 256];

/// Counts on one thread.
pub(crate) fn serial(words: &[u32]) -> Counts {
    let mut counts = [0; 256];
    words.iter().for_each(|word| counts[(word >> 24) as usize] += 1);
    counts
}

/// Counts chunks on all threads, and adds their counts.
pub(crate) fn parallel(words: &[u32]) -> Counts {
    words.par_chunks(1 << 14).map(serial).reduce(|| [0; 256], |a, b| std::array::from_fn(|bin| a[bin] + b[bin]))
}
