//! Slices to and from cudarc, cuBLAS on views, and the raw stream.

extern crate granum_core as granum;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use cudarc::cublas::{self, CudaBlas, Gemm, GemmConfig};
use cudarc::driver::{CudaContext, CudaStream, result};
use granum::ErrorKind::{Fault, Invalid};
use granum::prelude::*;
use granum::{Error, ErrorKind, ForeignView, Result, View};
use granum_conformance::{Case, assert_refused, trials_of};
use granum_cuda::Cuda;

/// The length of a view whose launches take far longer than queueing them.
const HEAVY: usize = 1 << 23;

fn main() {
    macro_rules! cases {
        ($($name:ident),*) => { Vec::<Case<Cuda>>::from([$((stringify!($name), $name as fn(&Cuda) -> Result<()>)),*]) };
    }
    let cases = cases![
        cudarc_works_between_launches,
        launches_work_between_calls_of_cudarc,
        a_panic_waits_for_the_launches_on_a_slice,
        faults_are_reported_in_both_directions,
        what_does_not_fit_is_refused,
        the_raw_stream_is_in_order_with_launches
    ];
    let blas = trials_of("cublas", with_cublas, cases![multiplies_views]);
    granum_conformance::main(trials_of("cuda", || Cuda::new(0), cases).into_iter().chain(blas).collect());
}

fn with_cublas() -> Result<Cuda> {
    let space = Cuda::new(0)?;
    // SAFETY: this loads only cuBLAS.
    let present = unsafe { cublas::sys::is_culib_present() };
    present.then_some(space).ok_or_else(|| Error::new(ErrorKind::Unavailable, "cuBLAS is not installed"))
}

/// The default stream, with which cudarc tracks nothing, and one of its own.
fn streams() -> [Arc<CudaStream>; 2] {
    [CudaContext::new(0).unwrap().default_stream(), CudaContext::new(0).unwrap().new_stream().unwrap()]
}

/// Queues enough work to keep the GPU behind the host, and adds 100 to each element.
fn keep_busy(space: &Cuda, view: &mut View<u64, 1, Cuda>) -> Result<()> {
    (0..100).try_for_each(|_| space.parallel_for("add", 0..view.len(), kernel!(|i| view[i] += 1)))
}

fn range(space: &Cuda, view: &View<u64, 1, Cuda>) -> Result<(u64, u64)> {
    space.parallel_reduce("range", 0..view.len(), (Min, Max), kernel!(|i| (view[i], view[i])))
}

fn cudarc_works_between_launches(space: &Cuda) -> Result<()> {
    for stream in streams() {
        let [mut from, mut to] = [(); 2].map(|()| View::zeros(space, "line", [HEAVY]).unwrap());
        let mut ballast = stream.alloc_zeros::<u64>(HEAVY).unwrap();
        keep_busy(space, &mut from)?;
        let (source, mut target) = (space.as_cudarc(&from)?, space.as_cudarc_mut(&mut to)?);
        (0..100).for_each(|_| stream.memset_zeros(&mut ballast).unwrap());
        stream.memcpy_dtod(&source, &mut target).unwrap();
        std::mem::forget(target);
        assert_eq!(range(space, &to)?, (100, 100));
        keep_busy(space, &mut to)?;
        assert_eq!(stream.clone_dtoh(&space.as_cudarc(&*to.subview(HEAVY - 2..)?)?).unwrap(), [200, 200]);
    }
    Ok(())
}

fn launches_work_between_calls_of_cudarc(space: &Cuda) -> Result<()> {
    for stream in streams() {
        let (sevens, mut slice) = (stream.clone_htod(&vec![7u64; HEAVY]).unwrap(), stream.alloc_zeros(HEAVY).unwrap());
        for _ in 0..2 {
            (0..100).for_each(|_| stream.memset_zeros(&mut slice).unwrap());
            stream.memcpy_dtod(&sevens, &mut slice).unwrap();
            space.with_cudarc_mut("slice", &mut slice.as_view_mut(), [HEAVY], |view| keep_busy(space, view))?;
            assert_eq!(stream.clone_dtoh(&slice.slice(HEAVY - 2..)).unwrap(), [107, 107]);
        }
        assert_eq!(space.with_cudarc("slice", &slice.as_view(), [HEAVY], |view| range(space, view))?, (107, 107));
        let grid = stream.clone_htod(&[0, 1, 2, 3, 4, 5, 6]).unwrap();
        assert_eq!(
            space.with_cudarc("grid", &grid.slice(1..), [2, 3], |grid| grid.subview((.., 1))?.to_vec())?,
            [2, 5]
        );
        assert_eq!(space.with_cudarc("none", &stream.null::<u8>().unwrap().as_view(), [0, 3], View::to_vec)?, []);
    }
    Ok(())
}

fn a_panic_waits_for_the_launches_on_a_slice(space: &Cuda) -> Result<()> {
    let [_, stream] = streams();
    let mut slice = stream.alloc_zeros::<u64>(HEAVY).unwrap();
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        space.with_cudarc_mut("slice", &mut slice.as_view_mut(), [HEAVY], |view| -> Result<()> {
            keep_busy(space, view)?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(unwound.is_err());
    assert_eq!(stream.clone_dtoh(&slice.slice(HEAVY - 1..)).unwrap(), [100]);
    Ok(())
}

fn faults_are_reported_in_both_directions(space: &Cuda) -> Result<()> {
    let overrun =
        |view: &mut View<u64, 1, Cuda>| space.parallel_for("divide", 0..2, kernel!(|i| view[i] = 1 / view[i]));
    let mut view = View::zeros(space, "view", [2])?;
    overrun(&mut view)?;
    assert_refused(space.as_cudarc(&view), Fault, &["\"divide\""]);
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| view.as_ptr().map(drop)).join().unwrap());
    assert_refused(elsewhere, Fault, &["\"divide\""]);

    let mut slice = streams()[1].alloc_zeros(2).unwrap();
    assert_refused(space.with_cudarc_mut("slice", &mut slice.as_view_mut(), [2], overrun), Fault, &["\"divide\""]);
    Ok(())
}

fn what_does_not_fit_is_refused(space: &Cuda) -> Result<()> {
    let grid = View::<u8, 2, Cuda>::zeros(space, "grid", [2, 3])?;
    assert_refused(space.as_cudarc(&*grid.subview((.., 1))?), Invalid, &["\"grid\"", "not contiguous"]);
    assert_refused(space.as_cudarc(&View::from_slice(&Host, "host", &[1])?), Invalid, &["\"host\"", "cuda:0"]);

    let slice = streams()[1].alloc_zeros::<u8>(5).unwrap();
    assert_refused(space.with_cudarc("five", &slice.as_view(), [2, 3], View::to_vec), Invalid, &["\"five\"", "[2, 3]"]);
    let other = CudaContext::new_non_primary(0, 0).unwrap().default_stream().alloc_zeros::<u8>(5).unwrap();
    assert_refused(space.with_cudarc("other", &other.as_view(), [5], View::to_vec), Invalid, &["another context"]);

    for (data, len) in [([0u8; 4].as_ptr(), 4), (grid.as_ptr()?, 1 << 50)] {
        // SAFETY: the view is refused, and would not be used.
        let view = unsafe { ForeignView::from_raw_parts(space, "far", data.cast_mut(), [len], [1]) };
        assert_refused(view, Invalid, &["\"far\"", "cuda:0 can reach"]);
    }
    Ok(())
}

fn the_raw_stream_is_in_order_with_launches(space: &Cuda) -> Result<()> {
    let mut view = View::<u64, 1, Cuda>::zeros(space, "line", [HEAVY])?;
    let address = view.as_mut_ptr()?.addr() as u64;
    keep_busy(space, &mut view)?;
    // SAFETY: these are the view's bytes, in the order of its stream.
    unsafe { result::memset_d8_async(address, 1, 8 * HEAVY, space.raw_stream()) }.unwrap();
    keep_busy(space, &mut view)?;
    let expected = u64::from_le_bytes([1; 8]) + 100;
    assert_eq!(range(space, &view)?, (expected, expected));
    Ok(())
}

/// The entries are small integers, so any order of summation gives the same product.
fn multiplies_views(space: &Cuda) -> Result<()> {
    let (m, k, n) = (300, 200, 100);
    let [mut a, mut b, mut c] = [[m, k], [k, n], [m, n]]
        .map(|extents| View::<f64, 2, Cuda>::with_layout(space, "matrix", extents, Layout::ColumnMajor).unwrap());
    let blas = CudaBlas::new(Arc::clone(&streams()[1])).unwrap();
    space.parallel_for("a", [0..m, 0..k], kernel!(|[i, j]| a[[i, j]] = (i + 2 * j) as f64))?;
    space.parallel_for("b", [0..k, 0..n], kernel!(|[i, j]| b[[i, j]] = (3 * i + j) as f64))?;
    let [lda, ldb, ldc] = [&a, &b, &c].map(|view| view.strides()[1] as i32);
    let (transa, transb) = (CUBLAS_OP_N, CUBLAS_OP_N);
    let config =
        GemmConfig { transa, transb, m: m as i32, n: n as i32, k: k as i32, alpha: 1.0, beta: 0.0, lda, ldb, ldc };
    // SAFETY: the sizes are those of the views.
    unsafe { blas.gemm(config, &space.as_cudarc(&a)?, &space.as_cudarc(&b)?, &mut space.as_cudarc_mut(&mut c)?) }
        .unwrap();
    space.parallel_for("negate", [0..m, 0..n], kernel!(|[i, j]| c[[i, j]] = -c[[i, j]]))?;
    let entry = |i, j| -((0..k).map(|l| (i + 2 * l) * (3 * l + j)).sum::<usize>() as f64);
    assert_eq!(c.to_vec()?, Vec::from_iter((0..m * n).map(|p| entry(p / n, p % n))));
    Ok(())
}
