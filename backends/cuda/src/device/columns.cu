// parallel_reduce in the order of positions, over column-major memory. A slab has the positions with one first index.
// A block takes 32 neighbouring slabs, one for each thread of a warp, and in each the leaves that start within a window
// of steps from the slab's start. A round is a leaf's worth of steps. A thread keeps the lanes of its slab's current
// leaf that its warp's steps fall in, and hands each over in shared memory when it is complete. A window has at most
// a leaf for each warp to deliver.

template <class Body, class Identity, class Lift, class Combine>
INLINE void run(const Launch& launch, Body body, Identity identity, Lift lift, Combine combine) {
    typedef decltype(identity()) P;
    constexpr u32 OWN = LANES / WARPS, BATCH = UNROLL > 1 ? 2 * OWN : OWN;
    // The ends of two leaves can fall in one round.
    __shared__ P complete[2][LANES][LANES], eighths[WARPS][LANES];
    const u32 lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, len = launch.len;
    const u32 slabs = launch.axis[0].extent, steps = len / slabs, bands = (slabs + LANES - 1) / LANES;
    const u32 slab = blockIdx.x % bands * LANES + lane, window = blockIdx.x / bands * launch.leaves_each * LEAF;
    const u32 width = present(window, launch.leaves_each * LEAF, steps), origin = slab * steps + window;
    const u32 first = (origin + LEAF - 1) / LEAF, count = slab < slabs ? (origin + width + LEAF - 1) / LEAF - first : 0;
    const u32 leaves = (len + LEAF - 1) / LEAF, existing = present(first * LEAF, count * LEAF, len);

    P lanes[OWN], leaf = identity();
#pragma unroll
    for (P& own : lanes) own = identity();
#pragma unroll 1
    for (u32 round = 0; round <= (width + LEAF - 1) / LEAF; round++) {
#pragma unroll 1
        for (u32 step = warp; step < LEAF; step += BATCH * WARPS) {
            // The distance from the thread's first leaf, which has wrapped if that is still to come.
            const u32 from = origin + round * LEAF + step - first * LEAF;
            P items[BATCH];
#pragma unroll
            for (u32 k = 0; k < BATCH; k++) {
                const u32 at = from + k * WARPS, position = first * LEAF + at;
                if (at < existing) items[k] = lift(body(locate<RANK>(launch, position)), position);
            }
#pragma unroll
            for (u32 k = 0; k < BATCH; k++) {
                const u32 at = from + k * WARPS;
                P& own = lanes[k % OWN];
                if (at < existing) own = combine(own, items[k]);
                if (at < count * LEAF && at % LEAF >= LEAF - LANES) {
                    complete[at / LEAF % 2][at % LANES][lane] = own;
                    own = identity();
                }
            }
        }
        if (round == 0) continue;
        // Every slab has now completed a leaf. All warps fold its lanes down to eight, and one the rest.
        __syncthreads();
        auto& all = complete[(round - 1) % 2];
        if (round <= count) {
            eighths[warp][lane] = combine(combine(all[warp][lane], all[warp + 16][lane]), combine(all[warp + 8][lane], all[warp + 24][lane]));
        }
        __syncthreads();
        if (round <= count && warp == round - 1) {
            auto quarter = [&](u32 l) { return combine(eighths[l][lane], eighths[l + 4][lane]); };
            leaf = combine(combine(quarter(0), quarter(2)), combine(quarter(1), quarter(3)));
        }
    }
    // After a fault, a vote or a shuffle may give anything, and the number of a leaf is an address.
    const bool is_last = warp < count && arrive(launch.tickets, launch.partials, leaf, first + warp, leaves);
    for (u32 last = __ballot_sync(~0u, is_last); last != 0; last &= last - 1) {
        deliver(launch, leaf, lane, lesser(from_lane(first + warp, __ffs(last) - 1), leaves - 1), leaves, combine, true);
    }
}
