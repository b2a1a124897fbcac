// Enough of CUDA for g++ to run generated kernels on one thread.

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define memcpy __builtin_memcpy
#define MATH(name) __builtin_##name
#define GRANUM_ABORT __builtin_longjmp(granum_exit, 1)

static void* granum_exit[5];

template <class T> static T atomicCAS(T* cell, T expected, T value) { return __sync_val_compare_and_swap(cell, expected, value); }
#define ATOMIC(name, next) \
    template <class T> static T name(T* cell, T value) { const T old = *cell; *cell = next; return old; }
ATOMIC(atomicExch, value)
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
// As in a GPU's main memory, this flushes subnormal operands and results.
static float atomicAdd(float* cell, float value) {
    const auto flush = [](float x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; };
    return atomicExch(cell, flush(flush(*cell) + flush(value)));
}
static bool __isShared(const void*) { return false; }
static void __threadfence() {}
static void __threadfence_system() {}
static unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
static float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
static long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
static double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
static long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
static int __popc(unsigned x) { return __builtin_popcount(x); }
static int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
static int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }

template <class T> static T reversed(T x) {
    T result = 0;
    for (unsigned bit = 0; bit < 8 * sizeof(T); bit++) result = result << 1 | (x >> bit & 1);
    return result;
}
static unsigned __brev(unsigned x) { return reversed(x); }
static unsigned long long __brevll(unsigned long long x) { return reversed(x); }

// PTX's min and max, as its manual defines them.
#define EXTREMES(F)                                                                                                  \
    static F lesser(F a, F b) { return a != a ? b : b != b ? a : a == b ? (__builtin_signbit(a) ? a : b) : a < b ? a : b; } \
    static F greater(F a, F b) { return a != a ? b : b != b ? a : a == b ? (__builtin_signbit(a) ? b : a) : a > b ? a : b; }
EXTREMES(float)
EXTREMES(double)
