// parallel_reduce in the order of positions.

template <class Body, class Identity, class Lift, class Combine>
INLINE void run(const Launch& launch, Body body, Identity identity, Lift lift, Combine combine) {
    typedef decltype(identity()) P;
    const u32 lane = threadIdx.x % LANES, warp = threadIdx.x / LANES, each = launch.leaves_each;
    const u64 leaves = (launch.len + LEAF - 1) / LEAF;
    auto item = [&](u64 position) { return lift(body(locate<RANK>(launch, position)), position); };
    __shared__ P shared[WARPS];
    P value = identity();
    u32 count;
    if constexpr (SPREAD) {
        // Heavy iterations: the block takes `each` leaves. Neighbours run at the same time, which fills the GPU sooner
        // and shares their loads, and then a warp folds each leaf.
        extern __shared__ __align__(16) u8 granum_items[];
        P* items = (P*)granum_items;
        const u64 first = (u64)blockIdx.x * each * LEAF;
        const u32 len = present(first, each * LEAF, launch.len);
#pragma unroll 1
        for (u32 at = threadIdx.x; at < len; at += BLOCK) items[at] = item(first + at);
        __syncthreads();
        count = (len + LEAF - 1) / LEAF;
        if (warp < count) {
#pragma unroll 1
            for (u32 at = warp * LEAF + lane; at < lesser(len, (warp + 1) * LEAF); at += LANES) value = combine(value, items[at]);
            value = fold_lanes(value, lane, combine);
        }
    } else {
        const u64 block_first = (u64)blockIdx.x * WARPS * each, first = block_first + warp * each;
        count = present(first, each, leaves);
#pragma unroll 1
        for (u32 k = 0; k < count; k++) {
            u64 position = (first + k) * LEAF + lane;
            P lanes = ORDERED ? identity() : value;
            // With LONG_ROWS, the items of a leaf are a fixed distance apart unless it runs into the next row.
            const Index start = locate<RANK>(launch, position - lane);
            const auto& columns = launch.axis[RANK - 1];
            const bool whole = LONG_ROWS ? start.along[RANK - 1] - columns.start + LEAF <= columns.extent
                                         : (first + k + 1) * LEAF <= launch.len;
            if (UNROLL > 1 && whole) {
#pragma unroll
                for (u32 row = 0; row < LEAF / LANES; row++) {
                    Index index = start;
                    index.along[RANK - 1] += lane + (u64)row * LANES;
                    if (!LONG_ROWS) index = locate<RANK>(launch, position + row * LANES);
                    lanes = combine(lanes, lift(body(index), position + row * LANES));
                }
            } else {
#pragma unroll 1
                for (u32 row = 0; row < LEAF / LANES && position < launch.len; row++, position += LANES) lanes = combine(lanes, item(position));
            }
            // Lane k keeps leaf k. Where the order is free, the lanes simply run on.
            if (ORDERED) lanes = from_lane(fold_lanes(lanes, lane, combine), 0);
            if (!ORDERED || lane == k) value = lanes;
        }
        value = fold_neighbours(value, lane, ORDERED ? count : LANES, combine);
        count = (present(block_first, WARPS * each, leaves) + each - 1) / each;
    }
    if (lane == 0) shared[warp] = value;
    __syncthreads();
    if (warp == 0) deliver(launch, fold_neighbours(shared[lane % WARPS], lane, count, combine), lane, blockIdx.x, gridDim.x, combine);
}
