//! Loading and saving `.npy` files, on the backend that `GRANUM_BACKEND` names.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use granum::ErrorKind::{Invalid, Io};
use granum::npy::{NpyElement, load, save};
use granum::prelude::*;
use granum::{Complex, Result};
use granum_conformance::{assert_refused, child, trial};

type Test = fn(&AnySpace, &Path) -> Result<()>;

fn main() -> Result<()> {
    if let Some(path) = child::role() {
        return save_beyond_the_limit(&path);
    }
    macro_rules! trials {
        ($($name:ident $(if $runs:expr)?),*) => {
            vec![$(trial("npy", stringify!($name), false $(|| !$runs)?, || in_a_folder($name))),*]
        };
    }
    granum_conformance::main(trials![
        each_type_comes_back,
        each_layout_and_rank_comes_back,
        both_orders_and_byte_orders_load,
        a_wrong_type_or_rank_is_named,
        a_damaged_file_is_refused,
        a_bad_path_is_refused,
        a_failed_save_keeps_the_old_file if cfg!(unix),
        a_save_keeps_links_and_permissions if cfg!(unix)
    ])
}

fn in_a_folder(test: Test) -> Result<()> {
    test(&AnySpace::from_env()?, &tempfile::tempdir().unwrap().path().join("array.npy"))
}

/// A file of version 1 of the format.
fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn round_trip<T: NpyElement + PartialEq + Debug, const R: usize>(
    space: &AnySpace,
    path: &Path,
    view: &View<T, R>,
) -> Result<[isize; R]> {
    save(path, view)?;
    let loaded: OwnedView<T, R> = load(space, "loaded", path)?;
    assert_eq!((loaded.extents(), loaded.to_vec()?), (view.extents(), view.to_vec()?));
    Ok(loaded.strides())
}

fn each_type_comes_back(space: &AnySpace, path: &Path) -> Result<()> {
    macro_rules! check {
        ($($value:expr),*) => {$(round_trip(space, path, &View::from_slice(space, "v", &[Default::default(), $value])?)?;)*};
    }
    check!(true, i8::MIN, i16::MIN, i32::MIN, i64::MIN, u8::MAX, u16::MAX, u32::MAX, u64::MAX, 0.1f32, 0.1f64);
    check!(Complex::new(1f32, -2.0), Complex::new(1f64, -2.0));
    Ok(())
}

fn each_layout_and_rank_comes_back(space: &AnySpace, path: &Path) -> Result<()> {
    let cube = View::from_vec(space, "cube", [70, 50, 40], Vec::from_iter(0..140_000))?;
    assert_eq!(round_trip(space, path, &cube)?, [2000, 40, 1]);
    assert_eq!(round_trip(space, path, &*cube.permuted([2, 1, 0])?)?, [1, 40, 2000]);
    assert_eq!(round_trip(space, path, &*cube.permuted([1, 0, 2])?)?, [2800, 40, 1]);
    assert_eq!(round_trip(space, path, &*cube.reversed(0)?.subview((step(.., 7), 3, 38..))?)?, [2, 1]);
    round_trip(space, path, &*cube.subview((.., ..0, ..))?)?;
    round_trip(space, path, &*cube.subview((1, 2, 3))?)?;
    round_trip(space, path, &*cube.reshaped([7, 2, 5, 5, 10, 2, 4, 5])?).map(drop)
}

fn both_orders_and_byte_orders_load(space: &AnySpace, path: &Path) -> Result<()> {
    fs::write(path, file("'>i2'", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0])).unwrap();
    let view: OwnedView<i16, 2> = load(space, "columns", path)?;
    assert_eq!((view.label(), view.strides(), view.to_vec()?), ("columns", [1, 2], vec![1, 2, 3, 4, 5, 256]));
    save(path, &view)?;
    let bytes = fs::read(path).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains("{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3)}"));
    assert!(bytes.ends_with(&[b'\n', 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 0, 1]));
    Ok(())
}

fn a_wrong_type_or_rank_is_named(space: &AnySpace, path: &Path) -> Result<()> {
    save(path, &View::<f32, 2>::zeros(space, "grid", [2, 3])?)?;
    assert_refused(load::<f64, 2, _>(space, "x", path), Invalid, &["array.npy", "'<f4'", "'<f8' (f64)"]);
    assert_refused(load::<i32, 2, _>(space, "x", path), Invalid, &["'<f4'", "'<i4' (i32)"]);
    assert_refused(load::<f32, 1, _>(space, "x", path), Invalid, &["array.npy", "[2, 3] has rank 2", "rank 1"]);
    Ok(())
}

fn a_damaged_file_is_refused(space: &AnySpace, path: &Path) -> Result<()> {
    let refused = |bytes: &[u8], words: &[&str]| {
        fs::write(path, bytes).unwrap();
        assert_refused(load::<bool, 2, _>(space, "x", path), Invalid, &[&["array.npy"], words].concat());
    };
    let flags = |shape: &str, data: &[u8]| file("'|b1'", "False", shape, data);
    let whole = flags("(2, 2)", &[0, 1, 1, 0]);
    (0..whole.len()).for_each(|len| refused(&whole[..len], &[if len < 6 { "not a .npy" } else { "truncated" }]));
    refused(&flags("(2, 2)", &[0; 5]), &["4 bytes", "5 follow"]);
    refused(&flags("(2, 2)", &[0, 1, 2, 0]), &["0x02", "bool"]);
    refused(&flags("(1000000, 1000000000)", &[0]), &["truncated", "1000000000000000 bytes"]);
    refused(&flags("(4294967296, 4294967296)", &[]), &["truncated", "over 2^64"]);
    refused(&flags("(-1, 2)", &[]), &["shape"]);
    refused(&flags(&"(".repeat(9000), &[]), &["header"]);
    refused(&file("[('x', '<f4')]", "False", "(0, 0)", &[]), &["('x', '<f4')", "bool"]);
    refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", &["4294967295 bytes"]);
    refused(b"x,y\n1,2\n3,4\n", &["not a .npy"]);
    Ok(())
}

fn a_bad_path_is_refused(space: &AnySpace, path: &Path) -> Result<()> {
    let view = View::from_slice(space, "x", &[1])?;
    assert_refused(load::<i32, 1, _>(space, "x", path), Io, &["array.npy"]);
    assert_refused(save(path.join("inner.npy"), &view), Io, &["\"x\"", "inner.npy"]);
    fs::create_dir(path).unwrap();
    assert_refused(load::<i32, 1, _>(space, "x", path), Io, &["array.npy", "not a regular file"]);
    assert_refused(save(path, &view), Io, &["array.npy", "not a regular file"]);
    Ok(())
}

/// Fails in the middle of the elements, as on a full disk.
fn save_beyond_the_limit(path: &str) -> Result<()> {
    #[cfg(unix)]
    // SAFETY: both calls change only settings of this process.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 4096, rlim_max: 4096 });
    }
    save(path, &View::<u8, 1>::zeros(&Host, "large", [1 << 20])?)
}

fn a_failed_save_keeps_the_old_file(space: &AnySpace, path: &Path) -> Result<()> {
    let mut view = View::from_slice(space, "x", &[1, 0])?;
    save(path, &view)?;
    child::run(path.to_str().unwrap(), &[]).refused(&["cannot save view \"large\""]);
    let divided = space.parallel_for("divide", 0..2, kernel!(|i| view[i] = 2 / view[i]));
    assert_refused(divided.and_then(|()| save(path, &view)), granum::ErrorKind::Fault, &["\"divide\""]);
    assert_eq!(load::<i32, 1, _>(space, "x", path)?.to_vec()?, [1, 0]);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    Ok(())
}

fn a_save_keeps_links_and_permissions(_space: &AnySpace, _path: &Path) -> Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let (link, view) = (_path.with_file_name("link.npy"), View::from_slice(_space, "x", &[1])?);
        fs::write(_path, "old").unwrap();
        symlink(_path, &link).unwrap();
        fs::set_permissions(_path, fs::Permissions::from_mode(0o440)).unwrap();
        assert_refused(save(&link, &view), Io, &["read-only"]);
        fs::set_permissions(_path, fs::Permissions::from_mode(0o640)).unwrap();
        save(&link, &view)?;
        assert!(link.is_symlink() && fs::metadata(_path).unwrap().permissions().mode() & 0o777 == 0o640);
        assert_eq!(load::<i32, 1, _>(_space, "x", _path)?.to_vec()?, [1]);
    }
    Ok(())
}
