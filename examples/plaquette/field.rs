//! A gauge field on a periodic lattice with four axes.

use std::ops::Range;

use granum::prelude::*;
use granum::{Complex, Result};

use super::su3::Matrix;

/// The number of planes that two of the four axes span.
const PLANES: usize = 6;

/// A periodic lattice with `size` sites along each axis. Sites are numbered with axis 0 running fastest.
#[derive(Clone, Copy, DeviceType)]
pub(crate) struct Lattice {
    size: u32,
    pub(crate) sites: usize,
}

#[device]
impl Lattice {
    /// `None` if there would be no sites, or 2^32 or more.
    #[host]
    pub(crate) fn new(size: usize) -> Option<Self> {
        let size = u32::try_from(size).ok().filter(|&size| size > 0)?;
        Some(Self { size, sites: size.checked_pow(4)? as usize })
    }

    /// The next site along `axis`.
    pub(crate) fn ahead(&self, site: usize, axis: usize) -> usize {
        let factor = |earlier: usize| if earlier < axis { self.size } else { 1 };
        let stride = factor(0) * factor(1) * factor(2);
        let is_last = site as u32 / stride % self.size == self.size - 1;
        if is_last { site - ((self.size - 1) * stride) as usize } else { site + stride as usize }
    }
}

/// A matrix on the link from each site along each axis, in the memory of any space.
#[derive(DeviceType)]
pub(crate) struct Field<T: Real, S: Space> {
    pub(crate) lattice: Lattice,
    /// By site, axis and position in the matrix. On a GPU, neighbouring sites are adjacent in memory.
    entries: OwnedView<Complex<T>, 3, S>,
}

#[device]
impl<T: Real, S: Space> Field<T, S> {
    pub(crate) fn link(&self, site: usize, axis: usize) -> Matrix<T> {
        Matrix::from_fn(|row, column| self.entries[[site, axis, 3 * row + column]])
    }

    /// The real trace around the elementary square that starts at a site along two axes.
    fn square(&self, site: usize, mu: usize, nu: usize) -> T {
        let there = self.link(site, mu) * self.link(self.lattice.ahead(site, mu), nu);
        let back = self.link(site, nu) * self.link(self.lattice.ahead(site, nu), mu);
        there.real_trace_with(&back.adjoint())
    }
}

impl<T: Real, S: Space> Field<T, S> {
    /// The field whose matrices `link` gives from a site and an axis.
    pub(crate) fn from_fn(
        space: &S,
        lattice: Lattice,
        link: Kernel<(usize, usize), impl Function<(usize, usize), Output = Matrix<T>>>,
    ) -> Result<Self> {
        let mut entries = View::<Complex<T>, 3>::with_layout(space, "links", [lattice.sites, 4, 9], Layout::Preferred)?;
        space.parallel_for(
            "set links",
            0..lattice.sites,
            kernel!(|site| for axis in 0..4 {
                let Matrix(rows) = link.call((site, axis));
                for k in 0..9 {
                    entries[[site, axis, k]] = rows[k / 3][k % 3];
                }
            }),
        )?;
        Ok(Self { lattice, entries })
    }

    /// A range, and the kernel whose sum over it is the mean plaquette, which is 1 for unit links.
    pub(crate) fn plaquette(&self) -> (Range<usize>, Kernel<usize, impl Function<usize, Output = f64>>) {
        /// The squares of this many sites follow each other plane by plane, while their links are in the cache.
        const RUN: usize = 32;
        let weight = 1.0 / (3 * PLANES * self.lattice.sites) as f64;
        let square = kernel!(move |index: usize| {
            let (site, plane) = (index / (PLANES * RUN) * RUN + index % RUN, index / RUN % PLANES);
            let nu = 1 + usize::from(plane >= 1) + usize::from(plane >= 3);
            let mu = plane - nu * (nu - 1) / 2;
            if site < self.lattice.sites { weight * self.square(site, mu, nu).cast::<f64>() } else { 0.0 }
        });
        (0..PLANES * self.lattice.sites.next_multiple_of(RUN), square)
    }
}
