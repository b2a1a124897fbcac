//! How a launch's iterations map to blocks and threads.

use std::borrow::Cow;

use granum_core::backend::{LANES, LEAF, Launch, Team, Widths};

use crate::chain::Chain;
use crate::rows::{self, Staging};

const BLOCK: usize = 256;
/// Below this many iterations the GPU has a thread for each.
const LARGE: usize = 1 << 20;
/// The most blocks along the second and third axes of a grid.
const MAX_GRID_YZ: usize = 65535;
/// The iterations that one thread of a light kernel takes.
const UNROLL: usize = 4;
/// The shared memory that a team needs beside its scratch, for `granum_exchange` in `group.cu`.
pub(crate) const EXCHANGE: usize = 8 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Skeleton {
    Flat,
    Tiled,
    Rows(Staging),
    Reduce,
    Columns,
    Chained(Chain),
    /// With whether the teams store their results.
    Teams(Widths, bool),
}

/// What the compiled code depends on, of a launch's shape.
#[derive(Clone, Copy)]
pub(crate) struct Class {
    skeleton: Skeleton,
    large: bool,
    /// Whether a reduction has many waves of blocks even if each warp takes whole leaves.
    pub(crate) huge: bool,
    /// Whether nearly every leaf of a reduction lies within one row.
    long_rows: bool,
    /// Whether a leaf of a reduction's partial results fits in shared memory.
    small_partial: bool,
    /// Whether a team is a block without scratch, so that it does little but wait for memory.
    pub(crate) streams: bool,
    /// Whether positions need 64-bit division.
    pub(crate) wide: bool,
}

/// How a compiled kernel works through a launch.
#[derive(Clone, Copy)]
pub(crate) struct Schedule {
    skeleton: Skeleton,
    pub(crate) unroll: usize,
    /// Whether a reduction runs neighbouring iterations in different warps.
    pub(crate) spread: bool,
    /// Whether the kernel may start early, which makes launching it cheaper but slows a long one down.
    pub(crate) early: bool,
    long_rows: bool,
}

/// The blocks and threads of one launch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Geometry {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 2],
    leaves_each: usize,
    /// The partial results at the lowest level of a reduction's tree in memory.
    pub(crate) nodes: usize,
    /// The bytes of dynamic shared memory in a block, and of large scratch in the whole grid.
    pub(crate) shared: usize,
    pub(crate) large: usize,
}

fn extents<'a>(launch: &Launch<'a>) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
    launch.start.iter().zip(launch.end).map(|(start, end)| end - start)
}

/// Tiles for a launch with several axes, if some shape of them is mostly full and fits the grid.
fn tiles(launch: &Launch<'_>, unroll: usize) -> Option<Geometry> {
    let mut axes = extents(launch).rev();
    let (columns, rows, planes) = (axes.next()?, axes.next()?, axes.product::<usize>());
    [128, 256, 64, 32].into_iter().find_map(|width| {
        let height = BLOCK / width;
        let grid = [columns.div_ceil(width), rows.div_ceil(height * unroll), planes];
        let full = 8 * columns * rows >= 7 * grid[0] * grid[1] * BLOCK * unroll;
        let fits = grid[0] <= i32::MAX as usize && grid[1] <= MAX_GRID_YZ && grid[2] <= MAX_GRID_YZ;
        (full && fits).then(|| Geometry {
            grid: grid.map(|blocks| blocks as u32),
            block: [width as u32, height as u32],
            ..Geometry::default()
        })
    })
}

/// Whether a reduction has enough slabs, and enough leaves in each, for `columns.cu`, whose positions have 32 bits.
fn suits_columns(launch: &Launch<'_>, len: usize) -> bool {
    let slabs = launch.end[0] - launch.start[0];
    launch.column_major && slabs >= LANES / 4 && len / slabs >= 2 * LEAF && (LARGE..1 << 31).contains(&len)
}

/// The widths that the user asked for, or else enough lanes to fill a GPU several times and to cover the scratch.
fn widths(team: &Team, len: usize) -> Widths {
    /// The shared memory that a GPU has for each thread when it is full, in bytes.
    const SCRATCH_PER_LANE: usize = 96;
    let wanted = (2 * LARGE / len).max(team.scratch / SCRATCH_PER_LANE).max(team.large_scratch / SCRATCH_PER_LANE);
    let automatic = wanted.clamp(8, BLOCK).next_power_of_two().max(team.shape.vector_length.unwrap_or(1));
    let size = team.shape.size.unwrap_or(automatic);
    Widths { team: size as u32, thread: team.shape.vector_length.unwrap_or(size.min(LANES)) as u32 }
}

/// Whole teams in a block, as many as fit beside each other in the shared memory that any launch may have.
fn league(team: &Team, lanes: usize, len: usize) -> Geometry {
    /// The shared memory that needs no request, and the large scratch for all running teams, in bytes.
    const SHARED: usize = 32 << 10;
    const LARGE_SCRATCH: usize = 1 << 29;
    /// A block lasts as long as its slowest team, so small teams share small blocks.
    const SMALL_BLOCK: usize = 128;
    let running = match team.large_scratch {
        0 => usize::MAX,
        bytes => (LARGE_SCRATCH / bytes).min(LARGE / 2 / lanes),
    };
    let together =
        if lanes > LANES { 1 } else { (SHARED / team.scratch.max(1)).min(running / 128).clamp(1, SMALL_BLOCK / lanes) };
    let blocks = len.div_ceil(together).min(running / together).min(i32::MAX as usize);
    Geometry {
        grid: [blocks as u32, 1, 1],
        block: [(together * lanes) as u32, 1],
        shared: together * team.scratch,
        large: blocks * together * team.large_scratch,
        ..Geometry::default()
    }
}

impl Class {
    pub(crate) fn of(launch: &Launch<'_>) -> Self {
        let len: usize = extents(launch).product();
        let skeleton = match (&launch.team, launch.reduction) {
            (Some(team), _) => Skeleton::Teams(widths(team, len), team.results.is_some()),
            (_, Some(reduce)) if suits_columns(launch, len) && reduce.layout.size() <= 16 => Skeleton::Columns,
            (_, Some(_)) => Chain::of(launch).map_or(Skeleton::Reduce, Skeleton::Chained),
            _ if let Some(staging) = Staging::of(launch, len) => Skeleton::Rows(staging),
            _ if len >= LARGE && tiles(launch, UNROLL).is_some() && tiles(launch, 1).is_some() => Skeleton::Tiled,
            _ => Skeleton::Flat,
        };
        let row = extents(launch).next_back().filter(|_| skeleton == Skeleton::Reduce && launch.start.len() > 1);
        let long_rows = row.is_some_and(|row| row.is_multiple_of(LEAF) || row >= 16 * LEAF);
        let small_partial =
            launch.reduction.is_some_and(|reduce| reduce.layout.size() <= 128 && reduce.layout.align() <= 16);
        let is_block = matches!(skeleton, Skeleton::Teams(widths, _) if widths.team as usize > LANES);
        let streams = is_block && launch.team.is_some_and(|team| team.scratch == 0);
        let huge = matches!(skeleton, Skeleton::Reduce | Skeleton::Columns) && len >= 16 * LARGE;
        Self {
            skeleton,
            large: len >= LARGE,
            huge,
            streams,
            long_rows,
            small_partial,
            wide: len >= 1 << 31 && launch.start.len() > 1,
        }
    }

    /// A small number that tells classes apart.
    pub(crate) fn key(self) -> usize {
        let skeleton = match self.skeleton {
            Skeleton::Flat => 0,
            Skeleton::Tiled => 1,
            Skeleton::Reduce => 2,
            Skeleton::Columns => 3,
            Skeleton::Rows(staging) => 1 << 20 | staging.key(),
            Skeleton::Chained(chain) => 4 + chain.key(),
            Skeleton::Teams(Widths { team, thread }, stores) => 2 * (64 * team + thread) as usize + usize::from(stores),
        };
        [self.long_rows, self.large, self.huge, self.streams, self.wide]
            .into_iter()
            .fold(skeleton, |key, bit| 2 * key + usize::from(bit))
    }

    /// The widths of the launch's teams, if it has any.
    pub(crate) fn teams(self) -> Option<Widths> {
        if let Skeleton::Teams(widths, _) = self.skeleton { Some(widths) } else { None }
    }

    pub(crate) fn staging(self) -> Option<Staging> {
        if let Skeleton::Rows(staging) = self.skeleton { Some(staging) } else { None }
    }

    /// A thread repeats a `light` iteration, unless it `writes_apart`: the parts of a sector should follow each other soon.
    pub(crate) fn schedule(self, light: bool, writes_apart: bool) -> Schedule {
        // Heavy iterations need more threads than slabs would give them, and wait little for memory.
        let is_starved = self.skeleton == Skeleton::Columns && !light && !self.huge;
        let skeleton = if is_starved { Skeleton::Reduce } else { self.skeleton };
        let reduces = skeleton == Skeleton::Reduce;
        let chained = matches!(self.skeleton, Skeleton::Chained(_));
        let unroll = if light && (self.large && !writes_apart || reduces || chained) { UNROLL } else { 1 };
        Schedule {
            skeleton,
            unroll,
            early: !self.large && self.teams().is_none(),
            spread: reduces && !light && self.small_partial,
            long_rows: self.long_rows,
        }
    }
}

impl Schedule {
    pub(crate) fn skeleton(self) -> Cow<'static, str> {
        Cow::Borrowed(match self.skeleton {
            Skeleton::Chained(chain) => return chain.skeleton().into(),
            Skeleton::Flat => include_str!("device/flat.cu"),
            Skeleton::Rows(_) => include_str!("device/rows.cu"),
            Skeleton::Tiled => include_str!("device/tiled.cu"),
            Skeleton::Teams(_, true) => concat!("#define STORES true\n", include_str!("device/team.cu")),
            Skeleton::Teams(_, false) => concat!("#define STORES false\n", include_str!("device/team.cu")),
            Skeleton::Reduce | Skeleton::Columns => {
                let is_plain = self.skeleton == Skeleton::Reduce;
                let run = if is_plain { include_str!("device/reduce.cu") } else { include_str!("device/columns.cu") };
                return format!("#define LONG_ROWS {}\n{}{run}", self.long_rows, include_str!("device/tree.cu")).into();
            }
        })
    }

    pub(crate) fn geometry(self, launch: &Launch<'_>) -> Geometry {
        /// Enough blocks that the last wave of them is a small part of a reduction.
        const REDUCING_BLOCKS: usize = 1 << 14;
        let len: usize = extents(launch).product();
        let line = |blocks: usize, threads: usize, leaves_each| Geometry {
            grid: [blocks as u32, 1, 1],
            block: [threads as u32, 1],
            leaves_each,
            nodes: blocks,
            ..Geometry::default()
        };
        match self.skeleton {
            Skeleton::Flat => line(len.div_ceil(BLOCK * self.unroll), BLOCK, 0),
            Skeleton::Rows(staging) => {
                Geometry { shared: staging.shared(launch), ..line(len.div_ceil(rows::THREADS), rows::THREADS, 0) }
            }
            Skeleton::Tiled => tiles(launch, self.unroll).expect("the class has tiles"),
            Skeleton::Teams(widths, _) => league(&launch.team.expect("the class has teams"), widths.team as usize, len),
            Skeleton::Chained(chain) => {
                let (tiles, large) = chain.tiles(len);
                Geometry { large, ..line(tiles, BLOCK, 0) }
            }
            Skeleton::Columns => {
                /// Windows overlap by a leaf, so they are as long as leaves about this many blocks.
                const BLOCKS: usize = 1024;
                let slabs = launch.end[0] - launch.start[0];
                let (bands, leaves) = (slabs.div_ceil(LANES), (len / slabs).div_ceil(LEAF));
                let each = (bands * leaves).div_ceil(BLOCKS).clamp(2, BLOCK / LANES);
                Geometry { nodes: len.div_ceil(LEAF), ..line(bands * leaves.div_ceil(each), BLOCK, each) }
            }
            Skeleton::Reduce if self.spread => {
                /// The most bytes of shared memory for more than one leaf.
                const ROOM: usize = 16 << 10;
                let leaf = LEAF * launch.reduction.map_or(0, |reduce| reduce.layout.size()).max(1);
                let each = 1 << (len / LARGE).next_power_of_two().min(ROOM / leaf).clamp(1, BLOCK / LANES).ilog2();
                Geometry { shared: each * leaf, ..line(len.div_ceil(LEAF * each), BLOCK, each) }
            }
            Skeleton::Reduce => {
                let per_block = LEAF * BLOCK / LANES;
                let each = (len / (per_block * REDUCING_BLOCKS)).next_power_of_two().min(LANES);
                line(len.div_ceil(per_block * each), BLOCK, each)
            }
        }
    }
}

/// The device addresses that a launch needs.
#[derive(Clone, Copy, Default)]
pub struct Addresses {
    /// The stream's `State`.
    pub state: u64,
    /// The flag that makes the launch return at once.
    pub skip: u64,
    /// A reduction's counters.
    pub tickets: u64,
    /// A reduction's partial results.
    pub partials: u64,
    /// The stream's `Mailbox`.
    pub mailbox: u64,
    /// The large scratch of a league, or the zeroed chain of a scan.
    pub large: u64,
}

impl Geometry {
    /// Replaces `words` by the `Launch` struct of `launch.cu`.
    pub(crate) fn describe(self, words: &mut Vec<u64>, launch: &Launch<'_>, sequence: u64, addresses: Addresses) {
        let Addresses { state, skip, tickets, partials, mailbox, large } = addresses;
        let len = extents(launch).product::<usize>() as u64;
        words.clear();
        words.extend([state, sequence, skip, len, self.leaves_each as u64, tickets, partials, mailbox]);
        let team = launch.team.map(|team| [team.scratch, team.large_scratch, team.results.map_or(0, <*mut u8>::addr)]);
        let [scratch, large_scratch, results] = team.unwrap_or_default().map(|word| word as u64);
        let results =
            launch.reduction.filter(|reduce| reduce.stays).map_or(results, |reduce| reduce.result.addr() as u64);
        let prefixes = launch.reduction.and_then(|reduce| reduce.prefixes);
        words.extend([scratch, large_scratch, large]);
        words.extend(prefixes.map_or([results, 0, 0], |to| [to.output.addr() as u64, to.len as u64, to.stride as u64]));
        for (axis, (&start, extent)) in launch.start.iter().zip(extents(launch)).enumerate() {
            // For n below 2^31, n / extent is n * multiplier >> shift (Granlund and Montgomery, 1994).
            let shift = 31 + extent.min(1 << 31).next_power_of_two().ilog2();
            let multiplier = if axis == 0 { 0 } else { (1 << shift) / extent as u64 + 1 };
            words.extend([start as u64, extent as u64, multiplier | u64::from(shift) << 32]);
        }
    }
}
