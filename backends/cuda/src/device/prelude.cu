// What every generated kernel can use. It needs no header, which is what keeps compilation fast.
// GRANUM_WORDS is the most words that a site of the kernel reports.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
#ifdef GRANUM_INT128
typedef __int128 i128;
typedef unsigned __int128 u128;
#endif
struct Unit {};

#define INLINE static __device__ __forceinline__
#ifndef MATH
#define MATH(name) name
#endif

// The layouts of Report, Mailbox and State are mirrored in mailbox.rs.
struct Report {
    u64 site;
    u64 words[32];
};

// In host memory that the device can write.
struct Mailbox {
    u64 faulted; // the sequence number of the launch that faulted, or 0
    Report fault;
    alignas(128) u64 delivered; // the sequence number of the reduction whose result is below
    alignas(16) u32 result[256];
};

// In device memory, one for each stream.
struct State {
    u32 failed;
    u32 never;
    u64 printed;
    u64 capacity;
    Report* prints;
    Mailbox* mailbox;
};

struct Context {
    State* state;
    u64 sequence;
};

struct Words {
    u64 word[GRANUM_WORDS];
};

INLINE void store(volatile Report* report, u32 site, const Words& words) {
    report->site = site;
    for (int k = 0; k < GRANUM_WORDS; k++) report->words[k] = words.word[k];
}

// Every failed check comes here. One call that is never inlined keeps checks cheap to compile, and ending only the
// thread, unlike the hardware trap, keeps the context and its data.
[[noreturn]] __device__ __noinline__ void granum_fail(Context context, u32 site, Words words) {
    if (atomicCAS(&context.state->failed, 0u, 1u) == 0) {
        volatile Mailbox* mailbox = context.state->mailbox;
        store(&mailbox->fault, site, words);
        __threadfence_system();
        mailbox->faulted = context.sequence;
        __threadfence_system();
    }
    GRANUM_ABORT;
    __builtin_unreachable();
}

INLINE void granum_print(Context context, u32 site, Words words) {
    u64 line = atomicAdd(&context.state->printed, 1ull);
    if (line < context.state->capacity) store(context.state->prints + line, site, words);
}

INLINE u32 bitcast(f32 x) { return __float_as_uint(x); }
INLINE u64 bitcast(f64 x) { return (u64)__double_as_longlong(x); }
INLINE f32 bitcast(u32 x) { return __uint_as_float(x); }
INLINE f64 bitcast(u64 x) { return __longlong_as_double((i64)x); }

template <class T> constexpr bool is_signed = (T)-1 < (T)0;

// A value whose origin the optimiser cannot see. The empty statement costs no instruction.
INLINE u32 opaque(u32 x) {
    asm("" : "+r"(x));
    return x;
}

INLINE u64 opaque(u64 x) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(x));
#endif
    return x;
}

// The low bits of a result. ptxas 11.8 to 13.0 takes the results of neg.s16 and abs.s16 to be sign-extended already, so
// that -(-32768) is +32768 in later use. The optimiser makes those instructions from any 16-bit arithmetic that amounts
// to a negation, unless that stays in 32 bits.
template <class T, class U> INLINE T wrap(U x) { return sizeof(T) == 2 ? (T)opaque((u32)x) : (T)x; }

// ptxas 13.0 takes the result of abs.s64 not to be negative, which it is for the least value. The optimiser makes that
// instruction from a choice between a number and its negation.
template <class U> INLINE U negated(U x) { return opaque(0 - x); }

#ifdef GRANUM_INT128
// NVVM 11.8 to 13.0 splits a 128-bit shift into halves that it shifts by up to 127. If a half then amounts to a
// rotation, as in ~(1 << n), it emits code that is right only up to 64. So no amount here exceeds 63.
INLINE u128 shift_left(u128 x, u32 amount) {
    const u32 n = amount & 63;
    const u64 low = (u64)x << n, high = (u64)(x >> 64) << n | (u64)x >> 1 >> (63 - n);
    return amount & 64 ? (u128)low << 64 : (u128)high << 64 | low;
}

// Half is i64 to shift the sign in, or u64.
template <class Half> INLINE u128 shift_right(u128 x, u32 amount) {
    const u32 n = amount & 63;
    const Half top = (Half)(x >> 64);
    const u64 high = top >> n, low = (u64)x >> n | (u64)top << 1 << (63 - n), sign = top >> 63 >> 1;
    return amount & 64 ? (u128)sign << 64 | high : (u128)high << 64 | low;
}
#endif

// Rust's cast from a float, where U is the unsigned twin of T.
template <class T, class U, class F> INLINE T saturate(F x) {
    constexpr T greatest = (T)((U)~(U)0 >> (is_signed<T> ? 1 : 0)), least = (T)~greatest;
    // The power of two just above the greatest value. It may overflow to infinity, which is still right.
    const F above = (F)(greatest / 2 + 1) * (F)2;
    return x != x ? (T)0 : x >= above ? greatest : x <= (F)least ? least : (T)x;
}

template <class U, class T> INLINE bool add_overflows(T a, T b) {
    T sum = wrap<T>((U)a + (U)b);
    return is_signed<T> ? (T)((a ^ sum) & (b ^ sum)) >> (8 * sizeof(T) - 1) != 0 : sum < a;
}

template <class U, class T> INLINE bool sub_overflows(T a, T b) {
    T difference = wrap<T>((U)a - (U)b);
    return is_signed<T> ? (T)((a ^ b) & (a ^ difference)) >> (8 * sizeof(T) - 1) != 0 : a < b;
}

template <class U, class T> INLINE bool mul_overflows(T a, T b) {
    if constexpr (sizeof(T) < 8) {
        u64 product = (u64)(i64)a * (u64)(i64)b;
        return product != (u64)(i64)(T)product;
    } else if constexpr (sizeof(T) == 8) {
        return is_signed<T> ? __mul64hi(a, b) != (i64)((u64)a * (u64)b) >> 63 : __umul64hi(a, b) != 0;
    } else {
        T product = (T)((U)a * (U)b);
        if (is_signed<T> && a == (T)-1) return b != 0 && product == b;
        return a != 0 && product / a != b;
    }
}

// From C++, a product by a large constant becomes a 64-bit multiplication, which takes a second instruction.
INLINE u64 wide_mul(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
#else
    return (u64)a * b;
#endif
}

template <class U> INLINE u32 count_ones(U x) {
    if constexpr (sizeof(U) <= 4) return __popc(x);
    else if constexpr (sizeof(U) == 8) return __popcll(x);
    else return __popcll((u64)x) + __popcll((u64)(x >> 64));
}

template <class U> INLINE u32 leading_zeros(U x) {
    if constexpr (sizeof(U) <= 4) return __clz(x) - (32 - 8 * sizeof(U));
    else if constexpr (sizeof(U) == 8) return __clzll(x);
    else return x >> 64 ? __clzll((u64)(x >> 64)) : 64 + __clzll((u64)x);
}

template <class U> INLINE U reverse_bits(U x) {
    if constexpr (sizeof(U) <= 4) return (U)(__brev(x) >> (32 - 8 * sizeof(U)));
    else if constexpr (sizeof(U) == 8) return __brevll(x);
    else return (U)__brevll((u64)x) << 64 | __brevll((u64)(x >> 64));
}

template <class T> INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T greater(T a, T b) { return b > a ? b : a; }

// The instructions ignore NaN and put -0 below +0. C's fmin leaves the zeros open, and the optimiser uses that.
#ifdef __CUDA_ARCH__
#define EXTREME(name, type, instruction, constraint)                                   \
    INLINE type name(type a, type b) {                                                 \
        type result;                                                                   \
        asm(instruction " %0, %1, %2;" : "=" constraint(result) : constraint(a), constraint(b)); \
        return result;                                                                 \
    }
EXTREME(lesser, f32, "min.f32", "f")
EXTREME(lesser, f64, "min.f64", "d")
EXTREME(greater, f32, "max.f32", "f")
EXTREME(greater, f64, "max.f64", "d")
#endif
