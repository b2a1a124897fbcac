// parallel_reduce in the order of positions, over column-major memory. A slab has the positions with one first index.
// A block takes 32 neighbouring slabs, one for each thread of a warp, and in each the leaves that start within a window
// of steps from the slab's start. A round is a leaf's worth of steps. A thread keeps the lanes of its slab's current
// leaf that its warp's steps fall in, and hands each over in shared memory when it is complete.

template <class Body, class Identity, class Lift, class Combine>
INLINE void run(const Launch& launch, Body body, Identity identity, Lift lift, Combine combine) {
    typedef decltype(identity()) P;
    constexpr u32 OWN = LANES / WARPS, BATCH = UNROLL > 1 ? 2 * OWN : OWN;
    // The ends of two leaves can fall in one round.
    __shared__ P complete[2][LANES][LANES];
    const u32 lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, len = launch.len;
    const u32 slabs = launch.axis[0].extent, steps = len / slabs, bands = (slabs + LANES - 1) / LANES;
    const u32 slab = blockIdx.x % bands * LANES + lane, window = blockIdx.x / bands * launch.leaves_each * LEAF;
    const u32 width = present(window, launch.leaves_each * LEAF, steps), origin = slab * steps + window;
    const u32 first = (origin + LEAF - 1) / LEAF, count = slab < slabs ? (origin + width + LEAF - 1) / LEAF - first : 0;
    const u32 leaves = (len + LEAF - 1) / LEAF, existing = present(first * LEAF, count * LEAF, len);
    auto item = [&](u32 at) { return lift(body(locate<RANK>(launch, first * LEAF + at)), first * LEAF + at); };

    P lanes[OWN];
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
                if (from + k * WARPS < existing) items[k] = item(from + k * WARPS);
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
        __syncthreads();
        // The warps take turns to fold the leaf that every slab has now completed, a thread for each.
        if (round > 0 && warp == round % WARPS) {
            auto& all = complete[(round - 1) % 2];
            const u32 leaf = first + round - 1;
            bool is_last = false;
            if (round <= count) {
#pragma unroll
                for (u32 half = LANES / 2; half > 0; half /= 2) {
#pragma unroll 4
                    for (u32 l = 0; l < half; l++) all[l][lane] = combine(all[l][lane], all[l + half][lane]);
                }
                is_last = arrive(launch.tickets, launch.partials, all[0][lane], leaf, leaves);
            }
            // After a fault, a vote or a shuffle may give anything, and the number of a leaf is an address.
            for (u32 last = __ballot_sync(~0u, is_last); last != 0; last &= last - 1) {
                deliver(launch, identity(), lane, lesser(from_lane(leaf, __ffs(last) - 1), leaves - 1), leaves, combine, true);
            }
        }
        __syncthreads();
    }
}
