//! Rows as a Markdown table and as an SVG chart.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, ensure};

use crate::results::{Row, geometric_mean, ratios};

const WIDTH: f64 = 860.0;
/// The edges of the plot. The rows' names stand to its left.
const LEFT: f64 = 220.0;
const RIGHT: f64 = WIDTH - 30.0;
const LINE_HEIGHT: f64 = 22.0;
const LEGEND_COLUMNS: usize = 4;

/// The chart brings its own background, so that it is readable on a page of either colour.
const STYLE: &str = "text{font:13px sans-serif;fill:#1f2328}.page{fill:#fff}.band{fill:#8c959f;opacity:.12}\
    line{stroke:#8c959f;opacity:.35}.level{stroke-width:2;opacity:1}path{fill-opacity:.55;stroke-width:1.5}\
    @media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}}";

/// Peers differ in both colour and shape. The two counts have no common factor, so pairs do not repeat early.
const COLOURS: [&str; 7] = ["#d55e00", "#2f81f7", "#009e73", "#cc79a7", "#c69500", "#8c959f", "#9467d8"];
const SHAPES: [&str; 4] =
    ["m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "m0-6 6 6-6 6-6-6z", "m-4-4h8v8h-8z", "m0-6 5 10h-10z"];

/// Times in microseconds, with a line for each row and a column for each peer that ran.
pub(crate) fn table(rows: &[Row]) -> String {
    let peers = peers(rows);
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let heads = ["Workload", "Elements", "Granum, µs"].iter().chain(&peers);
    let mut table = line(heads.map(|&head| head.to_owned()).collect());
    table += &format!("|---|{}\n", "--:|".repeat(peers.len() + 2));
    for row in rows {
        let times = peers.iter().map(|peer| time_of(row, peer).map_or_else(String::new, rounded));
        table += &line(
            [format!("`{}`", row.workload), count(row.size), rounded(row.granum)].into_iter().chain(times).collect(),
        );
    }
    table
}

/// Granum's speed-up over each peer, on a logarithmic axis: a line for each row that has a peer, and one for the means.
pub(crate) fn chart(rows: &[Row]) -> Result<String> {
    let peers = peers(rows);
    ensure!(!peers.is_empty(), "there is nothing to draw: no row has a peer's time");
    let lines = speed_ups(rows, &peers);

    // The axis runs between powers of two.
    let powers = lines.iter().flat_map(|(_, values)| values).flatten().map(|speed_up| speed_up.log2());
    let (low, high) = powers.fold((-1.0, 1.0), |(low, high), power| (power.floor().min(low), power.ceil().max(high)));
    let x_of = |power: f64| LEFT + (power - low) / (high - low) * (RIGHT - LEFT);
    let top = 70.0 + LINE_HEIGHT * peers.len().div_ceil(LEGEND_COLUMNS) as f64;
    let bottom = top + LINE_HEIGHT * lines.len() as f64;
    let height = bottom + 30.0;

    let mut svg = String::new();
    writeln!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">"#)?;
    writeln!(svg, r#"<style>{STYLE}</style><rect class="page" width="{WIDTH}" height="{height}" rx="6"/>"#)?;
    let title = format!("Granum's speed-up over each peer on {} (right of 1×, Granum is faster)", rows[0].backend);
    svg += &text(16.0, 20.0, "start", &title);
    for (number, peer) in peers.iter().enumerate() {
        let x = 22.0 + (number % LEGEND_COLUMNS) as f64 * WIDTH / LEGEND_COLUMNS as f64;
        let y = 46.0 + (number / LEGEND_COLUMNS) as f64 * LINE_HEIGHT;
        svg += &(marker(number, x, y) + &text(x + 12.0, y, "start", peer));
    }
    for power in low as i32..=high as i32 {
        let (x, class) = (x_of(power.into()), if power == 0 { "level" } else { "grid" });
        writeln!(svg, r#"<line class="{class}" x1="{x:.1}" x2="{x:.1}" y1="{top}" y2="{bottom}"/>"#)?;
        let label = format!("{}{}×", if power < 0 { "1/" } else { "" }, 2f64.powi(power.abs()));
        svg += &(text(x, top - 12.0, "middle", &label) + &text(x, bottom + 12.0, "middle", &label));
    }
    for (position, (name, values)) in lines.iter().enumerate() {
        let edge = top + position as f64 * LINE_HEIGHT;
        if position % 2 == 0 {
            writeln!(svg, r#"<rect class="band" y="{edge}" width="{WIDTH}" height="{LINE_HEIGHT}"/>"#)?;
        }
        let y = edge + LINE_HEIGHT / 2.0;
        svg += &text(16.0, y, "start", name);
        for (number, value) in values.iter().enumerate() {
            // Peers stand at three heights, so that equal times do not hide each other.
            svg.extend(value.map(|value| marker(number, x_of(value.log2()), y + [-4.0, 4.0, 0.0][number % 3])));
        }
    }
    Ok(svg + "</svg>\n")
}

/// The name of each line of the chart, and its value for each of `peers`.
fn speed_ups(rows: &[Row], peers: &[&str]) -> Vec<(String, Vec<Option<f64>>)> {
    let line = |row: &Row| {
        let several = rows.iter().any(|other| other.workload == row.workload && other.size != row.size);
        let name = if several { format!("{}, {}", row.workload, count(row.size)) } else { row.workload.clone() };
        (name, peers.iter().map(|peer| Some(time_of(row, peer)? / row.granum)).collect::<Vec<_>>())
    };
    let ratios = ratios(rows);
    let means = peers.iter().map(|peer| Some(geometric_mean(ratios.get(peer)?)?.recip())).collect();
    let lines = rows.iter().map(line).filter(|(_, values)| values.iter().any(Option::is_some));
    lines.chain([("Geometric mean".to_owned(), means)]).collect()
}

/// The peers that have a time. Kokkos's come first, and so look the same in every chart.
fn peers(rows: &[Row]) -> Vec<&str> {
    let times = rows.iter().flat_map(|row| &row.peers).filter(|time| time.micros.is_some());
    let ordered: BTreeSet<_> = times.map(|time| (!time.peer.starts_with("kokkos"), time.peer.as_str())).collect();
    ordered.into_iter().map(|(_, peer)| peer).collect()
}

fn time_of(row: &Row, peer: &str) -> Option<f64> {
    row.peers.iter().find(|time| time.peer == peer)?.micros
}

/// At least three significant digits.
fn rounded(micros: f64) -> String {
    format!("{micros:.*}", (2.0 - micros.log10().floor()) as usize)
}

/// A number of elements, as a power of two if it is a large one.
fn count(size: usize) -> String {
    if size.is_power_of_two() && size >= 1 << 10 { format!("2^{}", size.ilog2()) } else { size.to_string() }
}

fn marker(peer: usize, x: f64, y: f64) -> String {
    let (colour, shape) = (COLOURS[peer % COLOURS.len()], SHAPES[peer % SHAPES.len()]);
    format!("<path d=\"M{x:.1} {y:.1}{shape}\" fill=\"{colour}\" stroke=\"{colour}\"/>\n")
}

/// Text whose middle is at the height `y`.
fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x:.1}\" y=\"{:.1}\" text-anchor=\"{anchor}\">{words}</text>\n", y + 4.5)
}
