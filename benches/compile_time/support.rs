//! Clocks and output.

use granum::Result;
use granum_cuda::offline::{Compiler, Nvrtc, Target};

/// A compiler for an H100, without a cache.
pub(crate) fn compiler() -> Result<Compiler> {
    Ok(Compiler::new(Nvrtc::find(|_| Ok(()))?.0, Target::Cubin(90))?.with_debug(false))
}

pub(crate) fn row(name: &str, value: f64) {
    println!("{name},{value:.3}");
}

pub(crate) fn median(runs: usize, measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut values = std::iter::repeat_with(measure).take(runs).collect::<Result<Vec<_>>>()?;
    values.sort_by(f64::total_cmp);
    Ok(values[runs / 2])
}

/// The median CPU time of `work` in milliseconds. For one thread that waits for nothing, that is its wall time on an
/// idle machine.
pub(crate) fn cpu_ms(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    median(runs, || {
        let start = cpu_seconds();
        work().map(|()| (cpu_seconds() - start) * 1e3)
    })
}

/// The CPU time so far of this process and of the children that it has waited for.
pub(crate) fn cpu_seconds() -> f64 {
    let times = [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(|whose| {
        // SAFETY: the record is integers, which the call fills in.
        unsafe {
            let mut usage = std::mem::zeroed::<libc::rusage>();
            libc::getrusage(whose, &mut usage);
            [usage.ru_utime, usage.ru_stime]
        }
    });
    times.map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6).sum()
}
