//! Measured rows, their saved form, and their means.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

/// The header of the comma-separated form.
pub(crate) const COLUMNS: [&str; 6] = ["workload", "size", "backend", "granum_us", "peer", "peer_us"];

/// What stands in place of the time of a peer that cannot be built.
pub(crate) const ABSENT: &str = "absent";

/// One workload at one size.
pub(crate) struct Row {
    /// The workload's name.
    pub(crate) workload: String,
    /// The number of elements.
    pub(crate) size: usize,
    /// The name of Granum's space.
    pub(crate) backend: String,
    /// Granum's time in microseconds.
    pub(crate) granum: f64,
    /// The peers' times.
    pub(crate) peers: Vec<PeerTime>,
}

/// One peer's part of a row.
pub(crate) struct PeerTime {
    /// The peer's name.
    pub(crate) peer: String,
    /// Its time in microseconds, or `None` if it is absent.
    pub(crate) micros: Option<f64>,
}

/// Granum's time over each peer's, in the rows that count for its mean.
///
/// Kokkos's histogram does not count: its plain atomics are so slow that they would lift the whole mean.
pub(crate) fn ratios(rows: &[Row]) -> BTreeMap<&str, Vec<f64>> {
    let mut ratios = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        for PeerTime { peer, micros } in &row.peers {
            if !(row.workload == "histogram256" && peer.starts_with("kokkos")) {
                ratios.entry(peer.as_str()).or_default().extend(micros.map(|micros| row.granum / micros));
            }
        }
    }
    ratios
}

/// The geometric mean of `values`, if there are any.
pub(crate) fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
}

/// Reads what one or more runs on one backend printed with `--csv`.
pub(crate) fn parse(csv: &str) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(csv.lines()) {
        let fields: Vec<&str> = line.split(',').map(str::trim).collect();
        if fields != COLUMNS && fields != [""] {
            add_line(&mut rows, &fields).with_context(|| format!("line {number}, {line:?}"))?;
        }
    }
    ensure!(!rows.is_empty(), "it has no rows: save the output of a run with --csv");
    Ok(rows)
}

fn add_line(rows: &mut Vec<Row>, fields: &[&str]) -> Result<()> {
    let &[workload, size, backend, granum, peer, micros] = fields else {
        bail!("expected the fields {}", COLUMNS.join(","));
    };
    let (size, granum) = (size.parse().with_context(|| format!("{size:?} is not a size"))?, time(granum)?);
    if let Some(first) = rows.first() {
        ensure!(first.backend == backend, "earlier rows are for {}: keep each backend in its own file", first.backend);
    }
    let position = rows.iter().position(|row| row.workload == workload && row.size == size).unwrap_or_else(|| {
        rows.push(Row { workload: workload.to_owned(), size, backend: backend.to_owned(), granum, peers: Vec::new() });
        rows.len() - 1
    });
    let row = &mut rows[position];
    let fresh = row.granum == granum && row.peers.iter().all(|time| time.peer != peer);
    ensure!(fresh, "{workload} at size {size} is there from two runs: remove one");
    if !peer.is_empty() {
        row.peers
            .push(PeerTime { peer: peer.to_owned(), micros: (micros != ABSENT).then(|| time(micros)).transpose()? });
    }
    Ok(())
}

fn time(field: &str) -> Result<f64> {
    let micros = field.parse().ok().filter(|&micros: &f64| micros > 0.0 && micros.is_finite());
    micros.with_context(|| format!("{field:?} is not a positive time"))
}
