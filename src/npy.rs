//! NumPy's `.npy` files, for views of any space.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;

use ndarray_npy::npy::header::{Header, Layout};
use ndarray_npy::{ReadableElement, WritableElement};

use crate::{Element, Error, ErrorKind, OwnedView, Result, Space};

/// The longest header that is parsed, as in NumPy.
const MAX_HEADER: usize = 10_000;
/// The most brackets in a header that is parsed. That of an array of numbers has two, and nesting costs the parser
/// exponential time.
const MAX_BRACKETS: usize = 6;
/// How many elements are decoded at a time.
const CHUNK: usize = 1 << 16;

/// What a file can hold: `bool`, integers of 8 to 64 bits, `f32`, `f64`, and `Complex` of the last two.
pub trait NpyElement: Element + ReadableElement + WritableElement {}
impl<T: Element + ReadableElement + WritableElement> NpyElement for T {}

/// Reads a file into a new view, which is column-major if the file is in Fortran order. The file's element type and
/// number of axes must be the view's; its byte order may be either.
pub fn load<T: NpyElement, const R: usize, S: Space>(
    space: &S,
    label: &str,
    path: impl AsRef<Path>,
) -> Result<OwnedView<T, R, S>> {
    let path = path.as_ref();
    let (extents, axes, elements) =
        read(path).map_err(|error| Error::new(error.kind(), format_args!("cannot load {path:?}: {error}")))?;
    granum_core::View::from_vec(space, label, axes.map(|axis| extents[axis]), elements)?.into_permuted(axes)
}

/// Writes a view to a file: in Fortran order if it is column-major without gaps, and else in C order.
///
/// The elements go to a temporary file in the same folder, which then takes the place of any old file in one step, with
/// its permissions. So an error or a crash leaves the old file as it was.
pub fn save<T: NpyElement, const R: usize, S: Space>(
    path: impl AsRef<Path>,
    view: &crate::View<T, R, S>,
) -> Result<()> {
    let (path, transposed) = (path.as_ref(), view.permuted(reversed_axes())?);
    let (layout, ordered) = if transposed.is_row_major() && !view.is_row_major() {
        (Layout::Fortran, transposed)
    } else {
        (Layout::Standard, view.as_view())
    };
    let header = Header { type_descriptor: T::type_descriptor(), layout, shape: view.extents().to_vec() };
    let written = if ordered.is_row_major() {
        write(path, &header, ordered.read()?.as_slice().expect("the view is row-major"))
    } else {
        write(path, &header, &ordered.to_vec()?)
    };
    written.map_err(|error| io_error(format_args!("cannot save view {:?} to {path:?}: {error}", view.label())))
}

fn reversed_axes<const R: usize>() -> [usize; R] {
    std::array::from_fn(|axis| R - 1 - axis)
}

fn io_error(error: impl Display) -> Error {
    Error::new(ErrorKind::Io, error)
}

fn invalid(error: impl Display) -> Error {
    Error::new(ErrorKind::Invalid, error)
}

/// The extents, the axes from slowest to fastest, and the elements.
fn read<T: NpyElement, const R: usize>(path: &Path) -> Result<([usize; R], [usize; R], Vec<T>)> {
    let size = regular(fs::metadata(path)).map_err(io_error)?.len();
    let mut file = File::open(path).map_err(io_error)?;
    let Header { type_descriptor: found, layout, shape } = read_header(&mut file)?;
    if T::read_to_end_exact_vec(io::empty(), &found, 0).is_err() {
        let (wanted, name) = (T::type_descriptor(), std::any::type_name::<T>());
        return Err(invalid(format_args!("its elements are {found}, and those of the view are {wanted} ({name})")));
    }
    let extents = <[usize; R]>::try_from(&shape[..]).map_err(|_| {
        invalid(format_args!("its shape {shape:?} has rank {}, and the view has rank {R}", shape.len()))
    })?;
    let len = extents.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent));
    let present = size.saturating_sub(file.stream_position().map_err(io_error)?) as usize;
    let needed = len.saturating_mul(size_of::<T>());
    if needed != present {
        let defect = if needed > present { "it is truncated" } else { "it has more than one array's bytes" };
        let needed = if needed == usize::MAX { "over 2^64".to_owned() } else { needed.to_string() };
        return Err(invalid(format_args!("{defect}: shape {shape:?} takes {needed} bytes, and {present} follow")));
    }
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).map_err(|_| {
        Error::new(ErrorKind::OutOfMemory, format_args!("the host is out of memory for its {needed} bytes"))
    })?;
    while elements.len() < len {
        let count = CHUNK.min(len - elements.len());
        let mut bytes = vec![0; count * size_of::<T>()];
        file.read_exact(&mut bytes).map_err(io_error)?;
        elements.extend(T::read_to_end_exact_vec(&bytes[..], &found, count).map_err(invalid)?);
    }
    Ok((extents, if layout.is_fortran() { reversed_axes() } else { std::array::from_fn(|axis| axis) }, elements))
}

/// Keeps from the parser what would cost it much time or memory.
fn read_header(file: &mut File) -> Result<Header> {
    let mut start = Vec::new();
    file.take(12 + MAX_HEADER as u64).read_to_end(&mut start).and_then(|_| file.rewind()).map_err(io_error)?;
    let (len, rest) = match *start.strip_prefix(b"\x93NUMPY").ok_or_else(|| invalid("it is not a .npy file"))? {
        [1, _, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
        _ => (1, &[][..]),
    };
    if len > MAX_HEADER {
        return Err(invalid(format_args!("its header claims {len} bytes, and the most is {MAX_HEADER}")));
    }
    let text = rest.get(..len).ok_or_else(|| invalid("it is truncated within its header"))?;
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        return Err(invalid("its header is not that of an array of numbers or `bool`"));
    }
    Header::from_reader(file).map_err(invalid)
}

/// A pipe or a device has no length to check, and must not be replaced.
fn regular(metadata: io::Result<fs::Metadata>) -> io::Result<fs::Metadata> {
    Some(metadata?).filter(fs::Metadata::is_file).ok_or_else(|| io::Error::other("it is not a regular file"))
}

fn write<T: NpyElement>(path: &Path, header: &Header, elements: &[T]) -> Result<(), Box<dyn std::error::Error>> {
    // It is the target of a link that is replaced.
    let (path, permissions) = match regular(fs::metadata(path)) {
        Ok(old) if old.permissions().readonly() => return Err("the file is read-only".into()),
        Ok(old) => (fs::canonicalize(path)?, Some(old.permissions())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(error) => return Err(error.into()),
    };
    let folder = path.parent().ok_or("it has no folder")?;
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    permissions.map_or(Ok(()), |permissions| new.as_file().set_permissions(permissions))?;
    header.write(&mut new)?;
    T::write_slice(elements, &mut new)?;
    new.as_file().sync_all()?;
    Ok(new.persist(&path).map(drop)?)
}
