//! The table, the chart and the means that the scoreboard makes from its saved output.

#[path = "../benches/scoreboard/figures.rs"]
mod figures;
#[path = "../benches/scoreboard/results.rs"]
mod results;

use results::{geometric_mean, parse, ratios};

const TWO_RUNS: &str = "\
workload,size,backend,granum_us,peer,peer_us
triad,65536,cuda:0,100.000,cub,50.000
triad,65536,cuda:0,100.000,kokkos-plain,200.000
triad,65536,cuda:0,100.000,hand-cuda,absent
triad,37,cuda:0,0.500,kokkos-plain,4.000

workload,size,backend,granum_us,peer,peer_us
histogram256,1024,cuda:0,10.000,cub,80.000
histogram256,1024,cuda:0,10.000,kokkos-plain,1234.567
alone,1,cuda:0,1.000,,
";

#[test]
fn the_table_has_a_line_for_each_row_and_a_column_for_each_peer_that_ran() {
    let expected = "\
| Workload | Elements | Granum, µs | kokkos-plain | cub |
|---|--:|--:|--:|--:|
| `triad` | 2^16 | 100 | 200 | 50.0 |
| `triad` | 37 | 0.500 | 4.00 |  |
| `histogram256` | 2^10 | 10.0 | 1235 | 80.0 |
| `alone` | 1 | 1.00 |  |  |
";
    assert_eq!(figures::table(&parse(TWO_RUNS).unwrap()), expected);
}

#[test]
fn the_histogram_counts_for_every_peer_but_kokkos() {
    let rows = parse(TWO_RUNS).unwrap();
    let mean = |peer| geometric_mean(&ratios(&rows)[peer]);
    assert!((mean("kokkos-plain").unwrap() - 0.25).abs() < 1e-12);
    assert!((mean("cub").unwrap() - 0.5).abs() < 1e-12);
    assert_eq!(mean("hand-cuda"), None);
}

#[test]
fn a_marker_stands_at_the_tick_of_its_speed_up() {
    let svg = figures::chart(&parse("a<b&c,1,rayon,1,p,4\nslow,1,rayon,2,p,1").unwrap()).unwrap();
    let tick = |label: &str| svg.lines().find(|line| line.contains(label)).unwrap().split('"').nth(1).unwrap();
    let marker_after = |name: &str| svg.lines().skip_while(|line| !line.contains(name)).nth(1).unwrap();
    assert!(marker_after(">a&lt;b&amp;c<").starts_with(&format!("<path d=\"M{} ", tick(">4×<"))));
    assert!(marker_after(">slow<").starts_with(&format!("<path d=\"M{} ", tick(">1/2×<"))));
}

#[test]
fn bad_input_is_refused_with_its_line_and_the_reason() {
    for (csv, reason) in [
        ("", "it has no rows"),
        ("a,1,rayon,1", "line 1, \"a,1,rayon,1\": expected the fields workload,size"),
        ("a,big,rayon,1,p,1", "\"big\" is not a size"),
        ("a,1,rayon,0,p,1", "\"0\" is not a positive time"),
        ("a,1,rayon,1,p,inf", "\"inf\" is not a positive time"),
        ("a,1,rayon,1,p,1\nb,1,serial,1,p,1", "earlier rows are for rayon"),
        ("a,1,rayon,1,p,1\na,1,rayon,1,p,2", "is there from two runs"),
        ("a,1,rayon,1,p,1\na,1,rayon,2,q,1", "is there from two runs"),
        ("a,1,rayon,1,p,absent", "nothing to draw"),
    ] {
        let message = format!("{:#}", parse(csv).and_then(|rows| figures::chart(&rows)).unwrap_err());
        assert!(message.contains(reason), "{csv:?} gave {message:?}");
    }
}
