//! The words of Philox4x32 streams, as text or as input for a battery of statistical tests.
//!
//! ```text
//! cargo run --release --example random_stream -- --seed 1234 --stream 5 --offset 7 --count 4
//! cargo run --release --example random_stream -- --seed 1 --raw | dieharder -g 200 -a
//! ```

#![forbid(unsafe_code)]

mod support;

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use granum::random::{Generator, Philox4x32};
use support::number;

/// Prints Philox4x32 words in hex, one a line. Numbers are decimal, or hexadecimal after 0x.
#[derive(Parser)]
struct Options {
    /// The seed
    #[arg(long, value_name = "S", default_value_t = 0, value_parser = number)]
    seed: u64,
    /// The stream, which cuRAND calls the subsequence
    #[arg(long, value_name = "K", default_value_t = 0, value_parser = number)]
    stream: u64,
    /// How many words of each stream to skip
    #[arg(long, value_name = "O", default_value_t = 0, value_parser = number)]
    offset: u64,
    /// How many words to write. With --raw, the default is no end
    #[arg(long, value_name = "N", value_parser = number, required_unless_present = "raw")]
    count: Option<u64>,
    /// Take one word in turn from each of M streams, from K on
    #[arg(long, value_name = "M", default_value_t = 1, value_parser = stream_count)]
    interleave: u64,
    /// Write each word as four bytes, the lowest first
    #[arg(long)]
    raw: bool,
}

fn stream_count(text: &str) -> anyhow::Result<u64> {
    let count = number(text)?;
    anyhow::ensure!((1..=1 << 24).contains(&count), "choose from 1 to {} streams", 1 << 24);
    Ok(count)
}

fn main() -> ExitCode {
    match write_words(&Options::parse(), io::stdout().lock()) {
        // A battery closes the pipe when it has read enough.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("error: cannot write the words: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn write_words(options: &Options, out: impl Write) -> io::Result<()> {
    let start = |k| Philox4x32::at(options.seed, options.stream.wrapping_add(k), options.offset);
    let mut streams = Vec::from_iter((0..options.interleave).map(start));
    let mut out = BufWriter::with_capacity(1 << 16, out);
    for (_, k) in (0..options.count.unwrap_or(u64::MAX)).zip((0..streams.len()).cycle()) {
        let word = streams[k].bits32();
        if options.raw { out.write_all(&word.to_le_bytes()) } else { writeln!(out, "{word:08x}") }?;
    }
    out.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output(arguments: &str) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        write_words(&Options::try_parse_from(["random_stream"].into_iter().chain(arguments.split('|')))?, &mut bytes)?;
        Ok(bytes)
    }

    #[test]
    fn the_words_are_those_of_curand() -> anyhow::Result<()> {
        let words = output("--seed= 0X4D2 |--stream=5|--offset=7|--count=4")?;
        assert_eq!(words, b"72c26332\n26a9bd1b\nd88ecb0d\n088f2111\n");
        assert_eq!(output("--raw|--count=1")?, [0xd5, 0xe8, 0x27, 0x66]);
        assert_eq!(output("--count=0")?, b"");
        Ok(())
    }

    #[test]
    fn interleaved_streams_take_turns() -> anyhow::Result<()> {
        let (last, first) = (output("--raw|--count=2|--stream=0xffffffffffffffff")?, output("--raw|--count=1")?);
        let both = output("--raw|--count=3|--stream=0xffffffffffffffff|--interleave=2")?;
        assert_eq!(both, [&last[..4], &first, &last[4..]].concat());
        Ok(())
    }

    #[test]
    fn bad_arguments_are_refused() {
        for arguments in ["--seed=1", "--count=-1", "--count=1|--interleave=0", "--count=1|--seed=0x10000000000000000"]
        {
            assert!(output(arguments).is_err(), "{arguments}");
        }
    }
}
