// The way from the emulator into a kernel.

#ifdef MAX_SCRATCH
ScratchUnit granum_scratch[MAX_SCRATCH / sizeof(ScratchUnit)];
#elif defined STAGED
alignas(16) u8 granum_rows[48 << 10];
#endif

template <int...> struct Indices {};

// Calls the entry point with parameters that lie unaligned at the given addresses.
template <class T> static T parameter(const void* address) {
    T value;
    __builtin_memcpy(&value, address, sizeof value);
    return value;
}

template <class... T, int... K> static void unpack(void (*entry)(T...), const void* const* addresses, Indices<K...>) {
    entry(parameter<T>(addresses[K])...);
}

template <class... T> static void enter(void (*entry)(T...), const void* const* addresses) {
    auto thread = [&] { unpack(entry, addresses, Indices<__integer_pack((int)sizeof...(T))...>()); };
#ifdef CHAINED
    // Blocks run one after another, so a look-back finds its answer in the tile before.
    gridDim.x = (parameter<Launch>(addresses[0]).len + BLOCK * EACH - 1) / (BLOCK * EACH);
    for (unsigned block = 0; block < gridDim.x; block++) run_block(BLOCK, thread);
#elif defined STAGED
    for (blockIdx.x = 0; blockIdx.x * 64 < parameter<Launch>(addresses[0]).len; blockIdx.x++) run_block(64, thread);
#elif defined __shared__
    run_block(TEAM, thread);
#else
    if (__builtin_setjmp(granum_exit) == 0) thread();
#endif
}
