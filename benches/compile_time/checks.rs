//! What 500 checked accesses cost NVRTC.

use granum::prelude::*;
use granum::{Result, View};
use granum_cuda::offline::{Checks, Compiler, Recording, Source};
use seq_macro::seq;

use crate::support::{compiler, cpu_ms, row};

type Line<T, S = Recording> = View<T, 1, S>;

const LEN: usize = 1 << 10;

/// Every index comes from the load before it, so no check can be made early.
fn chase<V: Space>(space: &Recording, links: &Line<usize, V>, x: &Line<f64, V>, out: &mut Line<f64>) -> Result<()> {
    seq!(_ in 0..250 {
        space.parallel_for("chase", 0..out.len(), kernel!(|i| {
            let (mut at, mut sum) = (i, 0.0);
            #(at = links[at]; sum += x[at];)*
            out[i] = sum;
        }))
    })
}

fn window<V: Space>(space: &Recording, x: &Line<f64, V>, out: &mut Line<f64>) -> Result<()> {
    seq!(K in 1..=500 {
        space.parallel_for("window", 0..out.len(), kernel!(|i| {
            let mut sum = 0.0;
            #(sum += x[i + K];)*
            out[i] = sum;
        }))
    })
}

/// `chase` and `window`, and then both on unchecked views.
fn sources(checks: Checks) -> Result<Vec<Source>> {
    Recording::sources(checks, |space| {
        let (links, x) = (Line::zeros(space, "links", [LEN])?, Line::zeros(space, "x", [LEN + 500])?);
        let mut out = Line::zeros(space, "out", [LEN])?;
        chase(space, &links, &x, &mut out)?;
        window(space, &x, &mut out)?;
        // SAFETY: a recording runs nothing.
        let (links, x) = unsafe { (links.unchecked(), x.unchecked()) };
        chase(space, links, x, &mut out)?;
        window(space, x, &mut out)
    })
}

pub(crate) fn run() -> Result<()> {
    let [chase, window, bare_chase, bare_window] = &sources(Checks::Shared)?[..] else { unreachable!("four launches") };
    assert!(bare_chase.sites.is_empty(), "this build checks unchecked views: use `cargo bench` without `bounds-check`");
    let naive = sources(Checks::Separate)?[0].text().replace("__noinline__", "__forceinline__");
    let time = |name: &str, compiler: &Compiler, runs, text: &str| {
        let ms = cpu_ms(runs, || compiler.text(name, text, &["--fmad=false"]).map(drop));
        ms.inspect(|&ms| row(&format!("{name}_ms"), ms))
    };
    for (suffix, debug) in [("", false), ("_debug", true)] {
        let compiler = compiler()?.with_debug(debug);
        let time = |name: &str, runs, text: &str| time(&format!("{name}{suffix}"), &compiler, runs, text);
        let checked = time("checked", 3, &chase.text())?;
        row(&format!("checked_over_unchecked{suffix}"), checked / time("unchecked", 3, &bare_chase.text())?);
        row(&format!("naive_over_ours{suffix}"), time("naive", 1, &naive)? / checked);
        if !debug {
            let ratio = time("shifted", 3, &window.text())? / time("shifted_unchecked", 3, &bare_window.text())?;
            row("shifted_over_unchecked", ratio);
        }
    }
    Ok(())
}
