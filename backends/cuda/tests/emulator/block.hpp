// One block of threads, as fibers that run in turn until they meet or exit. It runs the backend's own code for teams,
// staged rows, scans and compactions.

#include <ucontext.h>

#ifdef CHAINED
#define __shared__ static
#else
#define __shared__
#endif
#define __align__(bytes)
#undef GRANUM_ABORT
#define GRANUM_ABORT leave()

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim = {1};

static struct Fiber {
    ucontext_t context;
    enum { READY, WAITING, GONE } state;
    unsigned first, count;     // the threads that it waits for
    unsigned offered, shown;   // its word for the meeting that it waits at, and for the one that it came from
    unsigned votes;            // which of a warp offered a word other than 0
    unsigned from, present;    // whose word it wants, and how many came
    char stack[1 << 18];
} fibers[1024];
static ucontext_t scheduler;

[[noreturn]] static void leave() {
    fibers[threadIdx.x].state = Fiber::GONE;
    setcontext(&scheduler);
    __builtin_trap();
}

static Fiber& meet(unsigned first, unsigned count, unsigned word = 0, unsigned from = 0) {
    Fiber& self = fibers[threadIdx.x];
    self.state = Fiber::WAITING, self.first = first, self.count = count, self.offered = word, self.from = first + from;
    swapcontext(&self.context, &scheduler);
    return self;
}

static Fiber& meet_in_warp(unsigned mask, unsigned word = 0, unsigned from = 0) {
    return meet(threadIdx.x / 32 * 32 + __builtin_ctz(mask), __builtin_popcount(mask), word, from);
}

static int __syncthreads_count(bool) { return meet(0, blockDim.x).present; }
static void __syncwarp(unsigned mask) { meet_in_warp(mask); }
static unsigned __ballot_sync(unsigned mask, bool vote) { return meet_in_warp(mask, vote).votes; }
static unsigned __shfl_sync(unsigned mask, unsigned word, unsigned from, unsigned width) { return meet_in_warp(mask, word, from % width).shown; }
static bool __isLocal(const void* address) { return (unsigned long)address - (unsigned long)fibers < sizeof fibers; }

// Ends the meeting that a waiting fiber leads, if all who are left have come to it.
static bool adjourn(unsigned first, unsigned count) {
    unsigned present = 0, votes = 0;
    for (unsigned k = first; k < first + count; k++) {
        if (fibers[k].state == Fiber::GONE) continue;
        if (fibers[k].state != Fiber::WAITING || fibers[k].first != first || fibers[k].count != count) return false;
        present++, votes |= unsigned(fibers[k].offered != 0) << k % 32;
    }
    for (unsigned k = first; k < first + count; k++) {
        Fiber& fiber = fibers[k];
        if (fiber.state == Fiber::WAITING) fiber.state = Fiber::READY, fiber.present = present, fiber.votes = votes, fiber.shown = fibers[fiber.from].offered;
    }
    return true;
}

// Runs `work` on each thread. The order alternates, so that a missing barrier shows. A deadlock traps.
template <class Work> static void run_block(unsigned threads, Work work) {
    static Work* shared_work;
    shared_work = &work, blockDim.x = threads;
    for (unsigned k = 0; k < threads; k++) {
        getcontext(&fibers[k].context);
        fibers[k].state = Fiber::READY, fibers[k].context.uc_stack = {fibers[k].stack, 0, sizeof fibers[k].stack};
        makecontext(&fibers[k].context, [] { (*shared_work)(), leave(); }, 0);
    }
    for (unsigned round = 0;; round++) {
        for (unsigned k = 0; k < threads; k++) {
            threadIdx.x = round % 3 ? k : threads - 1 - k;
            if (fibers[threadIdx.x].state == Fiber::READY) swapcontext(&scheduler, &fibers[threadIdx.x].context);
        }
        bool waiting = false, released = false;
        for (unsigned k = 0; k < threads; k++) {
            if (fibers[k].state == Fiber::WAITING) waiting = true, released |= adjourn(fibers[k].first, fibers[k].count);
        }
        if (!waiting) return;
        if (!released) __builtin_trap();
    }
}
