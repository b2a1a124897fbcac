//! Prints rows as they are measured, and a summary for each peer.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::timing::{Micros, median};

/// What stands in place of the time of a peer whose compiler is missing.
const ABSENT: &str = "absent";

/// The form of the rows.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    /// Aligned columns.
    Table,
    /// Comma-separated values, with nothing else on standard output.
    Csv,
}

/// One workload at one size.
pub(crate) struct Row {
    /// The workload's name.
    pub(crate) workload: &'static str,
    /// The number of elements.
    pub(crate) size: usize,
    /// Granum's time.
    pub(crate) granum: Micros,
    /// The peers' times.
    pub(crate) peers: Vec<PeerTime>,
}

/// One peer's part of a row.
pub(crate) struct PeerTime {
    /// The peer's name.
    pub(crate) peer: String,
    /// Its time, or `None` if it is absent.
    pub(crate) micros: Option<Micros>,
}

/// A report in progress.
pub(crate) struct Report {
    format: Format,
    backend: String,
    /// Granum's time over the peer's, for each row of each peer.
    ratios: BTreeMap<String, Vec<f64>>,
}

impl Report {
    /// Prints the header.
    pub(crate) fn start(format: Format, backend: &str) -> io::Result<Self> {
        let report = Self { format, backend: backend.to_owned(), ratios: BTreeMap::new() };
        report.line(["workload", "size", "backend", "granum_us", "peer", "peer_us", "granum/peer"])?;
        Ok(report)
    }

    /// Prints a line for each peer of `row`, or one line if it has none.
    pub(crate) fn add(&mut self, row: &Row) -> io::Result<()> {
        let (size, granum) = (row.size.to_string(), format!("{:.3}", row.granum));
        if row.peers.is_empty() {
            return self.line([row.workload, &size, &self.backend, &granum, "", "", ""]);
        }
        for PeerTime { peer, micros } in &row.peers {
            let ratio = micros.map(|micros| row.granum / micros);
            self.ratios.entry(peer.clone()).or_default().extend(ratio);
            let micros = micros.map_or_else(|| ABSENT.to_owned(), |micros| format!("{micros:.3}"));
            let ratio = ratio.map_or_else(String::new, |ratio| format!("{ratio:.3}"));
            self.line([row.workload, &size, &self.backend, &granum, peer, &micros, &ratio])?;
        }
        Ok(())
    }

    /// Prints each peer's geometric mean and median ratio.
    pub(crate) fn finish(self) -> io::Result<()> {
        if self.ratios.is_empty() {
            return Ok(());
        }
        let out: &mut dyn Write = match self.format {
            Format::Table => &mut io::stdout(),
            Format::Csv => &mut io::stderr(),
        };
        writeln!(out, "\nGranum's time over the peer's (below 1, Granum is faster)")?;
        writeln!(out, "{:<18} {:>5} {:>15} {:>8}", "peer", "rows", "geometric mean", "median")?;
        for (peer, ratios) in self.ratios {
            let rows = ratios.len();
            if rows == 0 {
                writeln!(out, "{peer:<18} {rows:>5} {ABSENT:>15} {ABSENT:>8}")?;
            } else {
                let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / rows as f64).exp();
                writeln!(out, "{peer:<18} {rows:>5} {mean:>15.3} {:>8.3}", median(ratios))?;
            }
        }
        Ok(())
    }

    fn line(&self, [workload, size, backend, granum, peer, micros, ratio]: [&str; 7]) -> io::Result<()> {
        let mut out = io::stdout();
        match self.format {
            Format::Csv => writeln!(out, "{workload},{size},{backend},{granum},{peer},{micros}"),
            Format::Table => {
                writeln!(
                    out,
                    "{workload:<18} {size:>10}  {backend:<7} {granum:>12}  {peer:<18} {micros:>12} {ratio:>12}"
                )
            }
        }
    }
}
