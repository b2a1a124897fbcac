// parallel_reduce in the library's one order. A warp is the 32 lanes of a leaf. Above the leaves the order is a binary
// tree of neighbours, so warps, blocks and groups of blocks can each take a power of two of them without changing it.
//
// A thread that faults exits, and a shuffle from it gives any bits. Those reach only partial results, never an address
// or a wait, and the host discards the result.

constexpr u32 LANES = 32, WARPS = BLOCK / LANES, LEAF = 8 * LANES;
static_assert(LEAF == BLOCK, "a block can be one leaf");

template <class P> INLINE P from_lane(P value, u32 lane) {
    return wordwise<u32>(value, [=](u32 word, int) { return __shfl_sync(~0u, word, lane); });
}

template <class P> INLINE void publish(volatile u32* to, P value) {
    wordwise<u32>(value, [=](u32 word, int k) { to[k] = word; return word; });
}

// Combines the lanes of a leaf into lane 0.
template <class P, class Combine> INLINE P fold_lanes(P value, u32 lane, Combine combine) {
#pragma unroll
    for (u32 width = LANES / 2; width > 0; width /= 2) {
        P other = from_lane(value, lane + width);
        if (lane < width) value = combine(value, other);
    }
    return value;
}

// Combines the subtrees in the first `count` lanes into lane 0.
template <class P, class Combine> INLINE P fold_neighbours(P value, u32 lane, u32 count, Combine combine) {
#pragma unroll 1
    for (u32 width = 1; width < count; width *= 2) {
        P other = from_lane(value, lane + width);
        if ((lane & (2 * width - 1)) == 0 && lane + width < count) value = combine(value, other);
    }
    return value;
}

// How many of `size` things from `first` exist among `total`.
INLINE u32 present(u64 first, u32 size, u64 total) { return first < total ? (u32)lesser<u64>(size, total - first) : 0; }

// Takes the result of a block, in lane 0 of its first warp, to its place. Blocks form groups of 256, and the last of a
// group to arrive combines it and goes up a level.
template <class P, class Combine> INLINE void deliver(const Launch& launch, P value, u32 lane, Combine combine) {
    constexpr u32 EACH = 8, GROUP = EACH * LANES, WORDS = (sizeof(P) + 3) / 4;
    u32 *tickets = launch.tickets, *partials = launch.partials;
#pragma unroll 1
    for (u32 node = blockIdx.x, nodes = gridDim.x; nodes > 1;) {
        u32 group = node / GROUP, members = present(group * GROUP, GROUP, nodes), ticket = 0;
        if (lane == 0) {
            publish(partials + (u64)node * WORDS, value);
            __threadfence();
            ticket = atomicInc(tickets + group, members - 1); // wraps to 0 for the next launch
        }
        if (!__any_sync(~0u, lane == 0 && ticket == members - 1)) return;
        __threadfence();
        u32 own = present(lane * EACH, EACH, members);
        const volatile u32* from = partials + (u64)(group * GROUP + lane * EACH) * WORDS;
        P part[EACH];
#pragma unroll
        for (u32 k = 0; k < EACH; k++) part[k] = wordwise<u32>(value, [=](u32 word, int w) { return k < own ? from[k * WORDS + w] : word; });
#pragma unroll
        for (u32 width = 1; width < EACH; width *= 2) {
#pragma unroll
            for (u32 k = 0; k < EACH; k += 2 * width) {
                if (k + width < own) part[k] = combine(part[k], part[k + width]);
            }
        }
        value = fold_neighbours(part[0], lane, (members + EACH - 1) / EACH, combine);
        partials += (u64)nodes * WORDS;
        node = group, nodes = (nodes + GROUP - 1) / GROUP;
        tickets += nodes;
    }
    if (lane == 0 && launch.results) {
        *(P*)launch.results = value;
    } else if (lane == 0) {
        volatile Mailbox* mailbox = launch.mailbox;
        publish(mailbox->result, value);
        __threadfence_system();
        mailbox->delivered = launch.context.sequence;
    }
}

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
    if (warp == 0) deliver(launch, fold_neighbours(shared[lane % WARPS], lane, count, combine), lane, combine);
}
