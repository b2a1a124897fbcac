//! [`Type`]: what rustc knows about a type, as data.

/// A primitive type. `usize` and `isize` are described by their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarType {
    /// `bool`.
    Bool,
    /// A signed integer of this many bits.
    Signed(u32),
    /// An unsigned integer of this many bits.
    Unsigned(u32),
    /// An IEEE float of this many bits.
    Float(u32),
}

impl ScalarType {
    /// The width in bits; a `bool` takes eight.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => bits,
        }
    }

    /// The size in bytes, which is also the alignment.
    pub const fn size(self) -> usize {
        self.bits() as usize / 8
    }

    /// Whether this is an integer type.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }
}

type Follow = unsafe fn(*const u8) -> (*const u8, usize);

/// The description of a type.
#[derive(Clone, Copy, Debug)]
pub enum Type<'a> {
    /// A number or `bool`.
    Scalar(ScalarType),
    /// A reference or raw pointer.
    Pointer {
        /// What it points to.
        target: &'a Type<'a>,
        /// Whether it is a `&mut`.
        exclusive: bool,
        /// Reads such a pointer in host memory, giving its address and, for a slice, its length.
        follow: Option<Follow>,
    },
    /// `[T; N]`.
    Array {
        /// `T`.
        element: &'a Type<'a>,
        /// `N`.
        len: usize,
        /// The host size of `T`.
        stride: usize,
    },
    /// `[T]`, which exists only behind a pointer; with the host size of `T`.
    Slice(&'a Type<'a>, usize),
    /// A struct or tuple.
    Struct(Struct<'a>),
    /// An enum.
    Enum(Enum<'a>),
    /// A view, or anything that dereferences to one.
    View(ViewType<'a>),
    /// A closure, by its number in the program, with the struct of what it captures.
    Closure(usize, &'a Type<'a>),
    /// Stands for a closure type, which rustc does not let us describe. The value that arrives decides.
    Unknown,
}

/// A struct or tuple.
#[derive(Clone, Copy, Debug)]
pub struct Struct<'a> {
    /// The fields in declaration order.
    pub fields: &'a [Field<'a>],
    /// Size and alignment, if the device shares the host's layout.
    pub layout: Option<(usize, usize)>,
}

/// A field of a struct, tuple or variant.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// Its name, or its position in decimal.
    pub name: &'a str,
    /// Its type.
    pub ty: &'a Type<'a>,
    /// Its offset in a host struct.
    pub offset: usize,
}

/// Calls back with the variant number and the field addresses of an enum in host memory.
pub(crate) type Inspect = unsafe fn(*const u8, &mut dyn FnMut(usize, &[*const u8]));

/// An enum.
#[derive(Clone, Copy, Debug)]
pub struct Enum<'a> {
    /// The variants in declaration order.
    pub variants: &'a [Variant<'a>],
    /// For an enum without fields, the integer that it is stored as.
    pub integer: Option<ScalarType>,
    /// Reads a host value.
    pub inspect: Inspect,
}

/// A variant of an enum.
#[derive(Clone, Copy, Debug)]
pub struct Variant<'a> {
    /// Its name.
    pub name: &'a str,
    /// The value of its tag.
    pub tag: i128,
    /// Its fields.
    pub fields: &'a [Field<'a>],
}

/// The type of a view. On a device it is a record of address, extents, strides and allocation.
#[derive(Clone, Copy, Debug)]
pub struct ViewType<'a> {
    /// The four fields of the header, with their host offsets.
    pub header: &'a [Field<'a>; 4],
    /// The number of axes.
    pub rank: usize,
    /// Whether indexing is checked.
    pub checked: bool,
}

/// How a type is stored on a device: all that a backend has to know about types.
#[derive(Clone, Debug)]
pub enum Repr<'a> {
    /// A number or `bool`.
    Scalar(ScalarType),
    /// An address.
    Pointer(&'a Type<'a>),
    /// An array, which may be empty.
    Array(&'a Type<'a>, usize),
    /// Numbered fields. With a layout (size and alignment) the fields' offsets are binding. Without one, the fields
    /// that hold data are laid out as in C.
    Record(Vec<Field<'a>>, Option<(usize, usize)>),
    /// A pointer to elements of this type (field 0) and their number (field 1).
    Span(&'a Type<'a>),
}

impl<'a> Type<'a> {
    /// `()`.
    pub(crate) const UNIT: &'static Type<'static> = &Type::host_struct(&[], 0, 1);
    /// `bool`.
    pub(crate) const BOOL: &'static Type<'static> = &Type::Scalar(ScalarType::Bool);
    /// `usize`.
    pub(crate) const USIZE: &'static Type<'static> = &Type::Scalar(ScalarType::Unsigned(usize::BITS));
    pub(crate) const TAG: &'static Type<'static> = &Type::Scalar(ScalarType::Unsigned(32));

    /// A struct with the given host layout, which the device shares if all fields are plain.
    #[doc(hidden)]
    pub const fn host_struct(fields: &'a [Field<'a>], size: usize, align: usize) -> Self {
        let mut plain = 0;
        while plain < fields.len() && fields[plain].ty.layout().is_some() {
            plain += 1;
        }
        Self::Struct(Struct { fields, layout: if plain == fields.len() { Some((size, align)) } else { None } })
    }

    /// An enum that the host stores as its tag in `size` bytes, or with a `size` of zero in any other way.
    #[doc(hidden)]
    pub const fn host_enum(variants: &'a [Variant<'a>], size: usize, inspect: Inspect) -> Self {
        let (mut k, mut signed) = (0, false);
        while k < variants.len() {
            signed |= variants[k].tag < 0;
            k += 1;
        }
        let bits = 8 * size as u32;
        let integer = if signed { ScalarType::Signed(bits) } else { ScalarType::Unsigned(bits) };
        Self::Enum(Enum { variants, integer: if size > 0 { Some(integer) } else { None }, inspect })
    }

    /// Size and alignment of a *plain* type: one whose bytes mean the same on host and device.
    pub const fn layout(&self) -> Option<(usize, usize)> {
        match *self {
            Self::Scalar(scalar) | Self::Enum(Enum { integer: Some(scalar), .. }) => {
                Some((scalar.size(), scalar.size()))
            }
            Self::Array { element, len, stride } => match element.layout() {
                Some((size, align)) if size == stride => Some((size * len, align)),
                _ => None,
            },
            Self::Struct(Struct { layout, .. }) => layout,
            _ => None,
        }
    }

    /// How a device stores this type. An enum with data is its tag followed by the fields of every variant.
    ///
    /// # Panics
    /// For a bare slice or an unknown type, which no value of a lowered program has.
    pub fn repr(&self) -> Repr<'a> {
        match *self {
            Self::Scalar(scalar) | Self::Enum(Enum { integer: Some(scalar), .. }) => Repr::Scalar(scalar),
            Self::Pointer { target: &Self::Slice(element, _), .. } => Repr::Span(element),
            Self::Pointer { target, .. } => Repr::Pointer(target),
            Self::Array { element, len, .. } => Repr::Array(element, len),
            Self::Struct(Struct { fields, layout }) => Repr::Record(fields.to_vec(), layout),
            Self::Enum(Enum { variants, .. }) => {
                let tag = Field { name: "tag", ty: Self::TAG, offset: 0 };
                let fields = variants.iter().flat_map(|variant| variant.fields.iter().copied());
                Repr::Record(std::iter::once(tag).chain(fields).collect(), None)
            }
            Self::View(view) => Repr::Record(view.header.to_vec(), None),
            Self::Closure(_, captures) => captures.repr(),
            Self::Slice(..) | Self::Unknown => panic!("{self:?} has no representation"),
        }
    }

    /// The primitive that this type is stored as, if any.
    pub fn scalar(&self) -> Option<ScalarType> {
        match *self {
            Self::Scalar(scalar) => Some(scalar),
            Self::Enum(Enum { integer, .. }) => integer,
            _ => None,
        }
    }

    /// Whether any part of this type is [`Type::Unknown`].
    pub(crate) fn is_open(&self) -> bool {
        let any = |fields: &[Field]| fields.iter().any(|field| field.ty.is_open());
        match *self {
            Self::Unknown => true,
            Self::Pointer { target: inner, .. } | Self::Array { element: inner, .. } | Self::Slice(inner, _) => {
                inner.is_open()
            }
            Self::Struct(Struct { fields, .. }) => any(fields),
            Self::Enum(Enum { variants, .. }) => variants.iter().any(|variant| any(variant.fields)),
            Self::Scalar(_) | Self::View(_) | Self::Closure(..) => false,
        }
    }

    /// The number of 64-bit words that a message needs for a plain type.
    pub(crate) const fn words(&self) -> usize {
        match *self {
            Self::Array { element, len, .. } => len * element.words(),
            Self::Struct(Struct { fields, .. }) => {
                let (mut k, mut words) = (0, 0);
                while k < fields.len() {
                    words += fields[k].ty.words();
                    k += 1;
                }
                words
            }
            _ => self.layout().expect("a plain type").0.div_ceil(8),
        }
    }

    /// Calls back with the offset and type of each primitive in a plain type, in declaration order.
    pub(crate) fn for_each_scalar(&self, offset: usize, visit: &mut dyn FnMut(usize, ScalarType)) {
        match *self {
            Self::Array { element, len, stride } => {
                (0..len).for_each(|k| element.for_each_scalar(offset + k * stride, visit));
            }
            Self::Struct(Struct { fields, .. }) => {
                fields.iter().for_each(|field| field.ty.for_each_scalar(offset + field.offset, visit));
            }
            _ => visit(offset, self.scalar().expect("a plain type consists of primitives")),
        }
    }
}

impl Enum<'_> {
    /// The number, in the enum's record, of the first field of a variant.
    pub(crate) fn first_field(&self, variant: usize) -> usize {
        1 + self.variants[..variant].iter().map(|earlier| earlier.fields.len()).sum::<usize>()
    }
}
