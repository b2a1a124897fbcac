// A stable radix sort with one sweep over the data for each byte of the key, after Adinets and Merrill, "Onesweep"
// (2022). `granum_sort_count` counts the digits of all passes, and each `granum_sort_pass` moves every element once.
//
// sort.rs fills in the plan, and defines:
//   Key, SIGNED, FLOAT   the unsigned type of a key's width, and what its bits mean
//   Word, WORDS          a value is WORDS words, which may be none
//   Count                an unsigned type with two bits more than the length needs
//   STRIDED              whether a stride may differ from 1
//   THREADS, ITEMS       a block's threads, at least 256, and the elements of each
//   SHARED_BYTES         the shared memory that a pass is given

typedef unsigned u32;
typedef unsigned long long u64;
#define INLINE static __device__ __forceinline__

constexpr u32 DIGITS = 256, WARPS = THREADS / 32, TILE = THREADS * ITEMS, ALL = ~0u, BITS = 8 * sizeof(Key);

// Strides count elements.
struct Side {
    Key* keys;
    long long key_stride;
    Word* values;
    long long value_stride;

    __device__ __forceinline__ Key& key(u64 at) const { return keys[STRIDED ? (long long)at * key_stride : at]; }
    __device__ __forceinline__ Word& word(u64 at, u32 k) const {
        return values[(STRIDED ? (long long)at * value_stride : (long long)at) * WORDS + k];
    }
};

// The last three arrays start as zeros.
struct Plan {
    const u32* skip;
    u64 len, pass;
    Side from, to;
    Count* totals;           // for each pass and digit
    u32* tickets;            // for each pass
    volatile Count* notices; // for each tile and digit
};

// Keys are handled in a form whose unsigned order is theirs.
constexpr Key SIGN = (Key)1 << (BITS - 1);
INLINE Key encode(Key key) { return FLOAT ? key ^ (Key)(-(key >> (BITS - 1)) | SIGN) : SIGNED ? key ^ SIGN : key; }
INLINE Key decode(Key key) { return FLOAT ? key ^ (Key)(((key >> (BITS - 1)) - 1) | SIGN) : SIGNED ? key ^ SIGN : key; }
INLINE u32 digit_of(Key key, u32 pass) { return BITS <= 32 ? __byte_perm(key, 0, 0x4440 | pass) : (u32)(key >> 8 * pass) % DIGITS; }

#ifdef GRANUM_SORT_COUNT
constexpr u32 PASSES = sizeof(Key) < 2 ? 2 : sizeof(Key);
__shared__ u32 counts[PASSES * DIGITS];

// `pass` is the number of passes. A block takes fewer than 2^32 keys.
extern "C" __global__ void __launch_bounds__(THREADS) granum_sort_count(const __grid_constant__ Plan plan) {
    constexpr u32 EACH = 8;
    if (*plan.skip) return;
    for (u32 k = threadIdx.x; k < PASSES * DIGITS; k += THREADS) counts[k] = 0;
    __syncthreads();
    auto count = [&](Key key) {
#pragma unroll
        for (u32 pass = 0; pass < PASSES; pass++) {
            if (pass < plan.pass) atomicAdd(&counts[pass * DIGITS + digit_of(encode(key), pass)], 1u);
        }
    };
    for (u64 at = (u64)blockIdx.x * THREADS * EACH + threadIdx.x; at < plan.len; at += (u64)gridDim.x * THREADS * EACH) {
        if (at + (EACH - 1) * THREADS < plan.len) {
            Key keys[EACH];
#pragma unroll
            for (u32 k = 0; k < EACH; k++) keys[k] = plan.from.key(at + k * THREADS);
#pragma unroll
            for (u32 k = 0; k < EACH; k++) count(keys[k]);
        } else {
#pragma unroll 1
            for (u64 rest = at; rest < plan.len; rest += THREADS) count(plan.from.key(rest));
        }
    }
    __syncthreads();
    for (u32 k = threadIdx.x; k < PASSES * DIGITS; k += THREADS) {
        if (counts[k]) atomicAdd(&plan.totals[k], (Count)counts[k]);
    }
}
#endif

#ifdef GRANUM_SORT_PASS
// A *slot* is a place in the sorted tile, and an *origin* one in the tile as it came.
struct Shared {
    union {
        Key keys[TILE];                    // by slot
        Word values[WORDS == 1 ? TILE : 1]; // by origin
    };
    unsigned short origins[WORDS ? TILE : 1];
    u32 cursors[WARPS][DIGITS]; // each warp's count of a digit, then its next slot for one
    Count shifts[DIGITS];       // from a slot to its place in the output
    Count sums[2][DIGITS / 32];
    u32 tile, pass;
};
static_assert(sizeof(Shared) <= SHARED_BYTES);
extern __shared__ Shared granum_sort_shared[];
#define shared granum_sort_shared[0]

// A notice is a state in the low two bits, and a count. The states move on by two with each pass, so that what one
// pass leaves is ABSENT to the next.
enum State : u32 { ABSENT, OWN_COUNT, END_IN_OUTPUT };
INLINE Count notice(State state, u32 pass, Count count) { return count << 2 | (state + 2 * pass) % 4; }
INLINE u32 state_of(Count notice, u32 pass) { return ((u32)notice + 2 * pass) % 4; }

// Where this thread's digit starts in the output for a tile that is not the first. Tiles are numbered in the order in
// which their blocks start, and post their own counts before they wait, so the wait ends.
INLINE Count look_back(const Plan& plan, u32 tile) {
    constexpr int WINDOW = 4;
    Count start = 0;
    for (int next = tile - 1;;) {
        Count seen[WINDOW];
#pragma unroll
        for (int k = 0; k < WINDOW; k++) seen[k] = plan.notices[(u64)(next > k ? next - k : 0) * DIGITS + threadIdx.x];
#pragma unroll
        for (int k = 0; k < WINDOW; k++) {
            u32 state = state_of(seen[k], plan.pass);
            if (state == ABSENT) break;
            start += seen[k] >> 2, next--;
            if (state == END_IN_OUTPUT) return start;
        }
    }
}

// The sum of `count` over the threads before this one, among the first DIGITS. All threads call it.
INLINE Count sum_before(Count count, Count* sums) {
    u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    Count sum = count;
    if (threadIdx.x < DIGITS) {
#pragma unroll
        for (u32 distance = 1; distance < 32; distance *= 2) {
            Count other = __shfl_up_sync(ALL, sum, distance);
            if (lane >= distance) sum += other;
        }
        if (lane == 31) sums[warp] = sum;
    }
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < DIGITS / 32 - 1; k++) sum += k < warp ? sums[k] : 0;
    return sum - count;
}

// A warp has a stretch of the tile, and takes 32 neighbours at a time.
INLINE u32 origin_of(u32 item) { return threadIdx.x / 32 * (32 * ITEMS) + threadIdx.x % 32 + 32 * item; }

INLINE u32* cursor_of(Key key, u32 pass) { return &shared.cursors[threadIdx.x / 32][digit_of(key, pass)]; }

INLINE void place(Key key, u32 item, u32 slot) {
    shared.keys[slot] = key;
    if (WORDS) shared.origins[slot] = origin_of(item);
}

// Takes the next slots for a warp's keys, in the order of its lanes.
INLINE u32 slot_by_vote(Key key, u32 pass) {
    u32 digit = digit_of(key, pass), alike = ALL, lane = threadIdx.x % 32, first = 0;
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit *= 2) {
        u32 set = __ballot_sync(ALL, digit & bit);
        alike &= digit & bit ? set : ~set;
    }
    u32 last = 31 - __clz(alike), before = __popc(alike & ((1u << lane) - 1));
    if (lane == last) first = atomicAdd(cursor_of(key, pass), before + 1);
    return __shfl_sync(ALL, first, last) + before;
}

// Whether a slot and the one before it are in a stable order. Keys alone need only be in the order of this digit and
// the lower ones, by which they came sorted.
INLINE bool follows(u32 slot, u32 pass) {
    Key a = shared.keys[slot - 1], b = shared.keys[slot];
    if (WORDS) return (digit_of(a ^ b, pass) != 0) | (shared.origins[slot - 1] < shared.origins[slot]);
    u32 higher = BITS - 8 - 8 * pass;
    return (Key)(a << higher) <= (Key)(b << higher);
}

// Sorts a tile and writes it out. One that is not FULL is padded with the greatest key, which stays at its end.
template <bool FULL> INLINE void sweep(const Plan& plan, u32 tile, u32 len) {
    const u32 thread = threadIdx.x;
    u32 pass = plan.pass;
    const u64 first = (u64)tile * TILE;
    auto load = [&](u32 item) -> Key {
        return FULL || origin_of(item) < len ? encode(plan.from.key(first + origin_of(0) + 32 * item)) : ~(Key)0;
    };
    Key keys[ITEMS];
#pragma unroll
    for (u32 k = 0; k < ITEMS; k++) keys[k] = load(k);
#pragma unroll
    for (u32 k = 0; k < ITEMS; k++) atomicAdd(cursor_of(keys[k], pass), 1u);
    __syncthreads();

    // Each of the first threads looks after one digit.
    volatile Count* own_notice = &plan.notices[(u64)tile * DIGITS + thread];
    u32 count = 0;
    if (thread < DIGITS) {
#pragma unroll
        for (u32 warp = 0; warp < WARPS; warp++) count += shared.cursors[warp][thread];
        if (tile > 0) *own_notice = notice(OWN_COUNT, pass, count);
    }
    const u32 first_slot = sum_before(count, shared.sums[0]);
    Count start = 0;
    if (tile == 0) start = sum_before(thread < DIGITS ? plan.totals[pass * DIGITS + thread] : 0, shared.sums[1]);
    if (thread < DIGITS) {
        u32 slot = first_slot;
#pragma unroll
        for (u32 warp = 0; warp < WARPS; warp++) {
            u32 own = shared.cursors[warp][thread];
            shared.cursors[warp][thread] = slot, slot += own;
        }
    }

    // An atomic addition hands out slots several times faster than a vote, unless many lanes have one digit. Nothing
    // promises that it serves the lanes in order, so its result is checked.
    const bool vote = __syncthreads_or(count > TILE / 8) || !FULL;
    // Unless the pass is read anew, the compiler keeps every key's digit in a register too.
    pass = shared.pass;
    if (vote) {
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) place(keys[k], k, slot_by_vote(keys[k], pass));
    } else {
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) place(keys[k], k, atomicAdd(cursor_of(keys[k], pass), 1u));
    }
    Word values[ITEMS];
#pragma unroll
    for (u32 k = 0; k < ITEMS; k++) {
        if (WORDS == 1 && (FULL || thread + k * THREADS < len)) values[k] = plan.from.word(first + thread + k * THREADS, 0);
    }
    if (thread < DIGITS) {
        if (tile > 0) start = look_back(plan, tile);
        *own_notice = notice(END_IN_OUTPUT, pass, start + count);
        shared.shifts[thread] = start - first_slot;
    }
    __syncthreads();
    if (!vote && (WORDS || pass > 0)) {
        bool stable = thread == 0 || follows(thread, pass);
#pragma unroll
        for (u32 k = 1; k < ITEMS; k++) stable &= follows(thread + k * THREADS, pass);
        if (__syncthreads_or(!stable)) {
            // The cursors go back to where they were, and votes place the keys again.
#pragma unroll 1
            for (u32 k = 0; k < ITEMS; k++) atomicAdd(cursor_of(load(k), pass), ALL);
            __syncwarp(ALL);
#pragma unroll 1
            for (u32 k = 0; k < ITEMS; k++) place(load(k), k, slot_by_vote(load(k), pass));
            __syncthreads();
        }
    }

    auto place_of = [&](u32 slot) { return (Count)(shared.shifts[digit_of(shared.keys[slot], pass)] + slot); };
    Count places[ITEMS];
#pragma unroll
    for (u32 k = 0; k < ITEMS; k++) {
        u32 slot = thread + k * THREADS;
        places[k] = place_of(slot);
        if (FULL || slot < len) plan.to.key(places[k]) = decode(shared.keys[slot]);
    }
    if constexpr (WORDS == 1) {
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) {
            if (FULL || thread + k * THREADS < len) shared.values[thread + k * THREADS] = values[k];
        }
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < ITEMS; k++) {
            u32 slot = thread + k * THREADS;
            if (FULL || slot < len) plan.to.word(places[k], 0) = shared.values[shared.origins[slot]];
        }
    } else if constexpr (WORDS > 1) {
        // Neighbouring threads move neighbouring words.
#pragma unroll 4
        for (u64 k = thread; k < (u64)len * WORDS; k += THREADS) {
            u32 slot = k / WORDS, word = k % WORDS;
            plan.to.word(place_of(slot), word) = plan.from.word(first + shared.origins[slot], word);
        }
    }
}

// Has the block copy `count` things, with several loads of each thread in flight.
template <class T, class At> INLINE void copy(const Plan& plan, u64 count, At at) {
    constexpr u32 EACH = 8;
#pragma unroll 1
    for (u64 first = threadIdx.x; first < count; first += EACH * THREADS) {
        T held[EACH];
#pragma unroll
        for (u32 k = 0; k < EACH; k++) {
            if (first + k * THREADS < count) held[k] = *at(plan.from, first + k * THREADS);
        }
#pragma unroll
        for (u32 k = 0; k < EACH; k++) {
            if (first + k * THREADS < count) *at(plan.to, first + k * THREADS) = held[k];
        }
    }
}

// A pass in which all keys have one digit.
INLINE void keep_order(const Plan& plan, u32 tile, u32 len) {
    const u64 first = (u64)tile * TILE;
    if (threadIdx.x < DIGITS) plan.notices[(u64)tile * DIGITS + threadIdx.x] = notice(END_IN_OUTPUT, plan.pass, 0);
    copy<Key>(plan, len, [&](const Side& side, u64 k) { return &side.key(first + k); });
    if constexpr (WORDS > 0) {
        copy<Word>(plan, (u64)len * WORDS, [&](const Side& side, u64 k) { return &side.word(first + k / WORDS, k % WORDS); });
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) granum_sort_pass(const __grid_constant__ Plan plan) {
    // The three loads are in flight together.
    const u32 skip = *plan.skip;
    const Count total = plan.totals[plan.pass * DIGITS + threadIdx.x % DIGITS];
    if (threadIdx.x == 0) shared.tile = atomicAdd(&plan.tickets[plan.pass], 1u), shared.pass = plan.pass;
#pragma unroll
    for (u32 k = 0; k < DIGITS; k += 32) shared.cursors[threadIdx.x / 32][k + threadIdx.x % 32] = 0;
    const bool one_digit = __syncthreads_or(total == plan.len);
    if (skip) return;
    const u32 tile = shared.tile;
    const u64 rest = plan.len - (u64)tile * TILE;
    if (one_digit) keep_order(plan, tile, rest < TILE ? rest : TILE);
    else if (rest >= TILE) sweep<true>(plan, tile, TILE);
    else sweep<false>(plan, tile, rest);
}
#endif
