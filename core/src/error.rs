//! The one error type, and the fault that a kernel can end with.

use std::fmt;

/// The result of anything that the environment or a kernel can refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. The message names the objects, the values and the way out.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Inner>);

#[derive(Clone, PartialEq, Eq)]
enum Inner {
    Fault(Fault),
    Other(ErrorKind, String),
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A kernel failed a check: see [`Error::fault`].
    Fault,
    /// The arguments do not fit together, or exceed a stated limit.
    Invalid,
    /// An allocation was refused.
    OutOfMemory,
    /// A backend, or something that it needs, is missing.
    Unavailable,
    /// A driver or compiler failed.
    Backend,
    /// A file could not be read or written.
    Io,
}

impl Error {
    /// An error of the given class.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Inner::Other(kind, message.to_string())))
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        match *self.0 {
            Inner::Fault(_) => ErrorKind::Fault,
            Inner::Other(kind, _) => kind,
        }
    }

    /// The fault, if a kernel caused this error.
    pub fn fault(&self) -> Option<&Fault> {
        match &*self.0 {
            Inner::Fault(fault) => Some(fault),
            Inner::Other(..) => None,
        }
    }
}

/// Builds an [`ErrorKind::Invalid`] error from a format string.
macro_rules! invalid {
    ($($format:tt)*) => { $crate::Error::new($crate::ErrorKind::Invalid, format_args!($($format)*)) };
}
pub(crate) use invalid;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Box::new(Inner::Fault(fault)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Inner::Fault(Fault { kernel, file, line, cause }) => {
                write!(f, "kernel {kernel:?} failed at {file}:{line}: {cause}")
            }
            Inner::Other(_, message) => f.write_str(message),
        }
    }
}

/// The same as `Display`, because `unwrap` and a failing `main` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// A failed check in a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The label of the launch.
    pub kernel: String,
    /// The source file of the check.
    pub file: &'static str,
    /// The source line of the check.
    pub line: u32,
    /// What went wrong.
    pub cause: Cause,
}

/// What went wrong in a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// An index lay outside a view.
    OutsideView {
        /// The label of the view.
        view: String,
        /// The index.
        index: Vec<usize>,
        /// The extents of the view.
        extents: Vec<usize>,
    },
    /// An index lay outside an array or slice.
    OutsideArray {
        /// The index.
        index: usize,
        /// The length of the array.
        len: usize,
    },
    /// Integer arithmetic overflowed in the named operation.
    Overflow(&'static str),
    /// An integer was divided by zero.
    DivisionByZero,
    /// The kernel panicked with this message.
    Panic(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutsideView { view, index, extents } => {
                write!(f, "index {index:?} is outside view {view:?} with extents {extents:?}")
            }
            Self::OutsideArray { index, len } => write!(f, "index {index} is outside an array of length {len}"),
            Self::Overflow(operation) => write!(f, "integer overflow in `{operation}`"),
            Self::DivisionByZero => f.write_str("integer division by zero"),
            Self::Panic(message) => f.write_str(message),
        }
    }
}
