//! Starts ranks on this machine, over shared memory only.

use std::path::Path;
use std::process::Command;

use granum::AnySpace;
use granum_conformance::is_skipped;

/// The backends that ranks are tested on, and whether each is skipped.
pub(crate) fn backends() -> [(&'static str, bool); 2] {
    ["rayon", "cuda"].map(|backend| (backend, is_skipped(backend, backend.parse::<AnySpace>())))
}

/// Runs `program` on this many ranks. A job that hangs is ended, with a status other than 0 and 1.
pub(crate) fn mpirun(ranks: usize, backend: &str, program: &Path) -> Command {
    let mut command = Command::new("mpirun");
    command.args("--mca btl self,vader --mca oob_tcp_if_include lo --mca pml ob1".split(' '));
    command.args("--allow-run-as-root --oversubscribe --bind-to none --timeout 300".split(' '));
    command.args(["-n", &ranks.to_string()]).arg(program);
    command.env("GRANUM_BACKEND", backend).env("RAYON_NUM_THREADS", "2").env("OMPI_MCA_mpi_yield_when_idle", "1");
    command
}
