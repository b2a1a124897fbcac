//! Prints rows as they are measured, and a summary for each peer.

use std::io::{self, Write};

use crate::results::{ABSENT, COLUMNS, PeerTime, Row, geometric_mean, ratios};
use crate::timing::median;

/// The form of the rows.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    /// Aligned columns.
    Table,
    /// Comma-separated values, with nothing else on standard output.
    Csv,
}

/// A report in progress.
pub(crate) struct Report {
    format: Format,
    rows: Vec<Row>,
}

impl Report {
    /// Prints the header.
    pub(crate) fn start(format: Format) -> io::Result<Self> {
        let report = Self { format, rows: Vec::new() };
        report.line(COLUMNS, "granum/peer")?;
        Ok(report)
    }

    /// Prints a line for each peer of `row`, or one line if it has none.
    pub(crate) fn add(&mut self, row: Row) -> io::Result<()> {
        let (size, granum) = (row.size.to_string(), format!("{:.3}", row.granum));
        if row.peers.is_empty() {
            self.line([&row.workload, &size, &row.backend, &granum, "", ""], "")?;
        }
        for PeerTime { peer, micros } in &row.peers {
            let ratio = micros.map_or_else(String::new, |micros| format!("{:.3}", row.granum / micros));
            let micros = micros.map_or_else(|| ABSENT.to_owned(), |micros| format!("{micros:.3}"));
            self.line([&row.workload, &size, &row.backend, &granum, peer, &micros], &ratio)?;
        }
        self.rows.push(row);
        Ok(())
    }

    /// Prints the summary.
    pub(crate) fn finish(self) -> io::Result<()> {
        match self.format {
            Format::Table => summarise(&self.rows, &mut io::stdout()),
            Format::Csv => summarise(&self.rows, &mut io::stderr()),
        }
    }

    fn line(&self, [workload, size, backend, granum, peer, micros]: [&str; 6], ratio: &str) -> io::Result<()> {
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

/// Prints each peer's geometric mean and median ratio.
pub(crate) fn summarise(rows: &[Row], out: &mut dyn Write) -> io::Result<()> {
    let peers = ratios(rows);
    if peers.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nGranum's time over the peer's (below 1, Granum is faster), without Kokkos's histogram256")?;
    writeln!(out, "{:<18} {:>5} {:>15} {:>8} {:>14}", "peer", "rows", "geometric mean", "median", "mean speed-up")?;
    for (peer, ratios) in peers {
        let rows = ratios.len();
        match geometric_mean(&ratios) {
            Some(mean) => {
                writeln!(out, "{peer:<18} {rows:>5} {mean:>15.3} {:>8.3} {:>14.3}", median(ratios), 1.0 / mean)?
            }
            None => writeln!(out, "{peer:<18} {rows:>5} {ABSENT:>15} {ABSENT:>8} {ABSENT:>14}")?,
        }
    }
    Ok(())
}
