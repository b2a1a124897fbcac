// Sorts two tiles and a part with the kernels of sort.cu. A value is its key's position. Exits with 0 if all is right.

constexpr u32 LEN = 2 * TILE + 77, STRIDE = STRIDED ? 2 : 1;
static Key keys[2][STRIDE * LEN];
static Word words[2][STRIDE * LEN * WORDS + 1];
static Count totals[PASSES * DIGITS], notices[3 * DIGITS];
Shared granum_sort_shared[1];
static u32 skip, tickets[PASSES];

// The lowest byte and the second vary, the third has two values, and the fourth one.
static Key key_at(u64 position) { return (Key)((position + 1) * 0x9e3779b97f4a7c15 >> 7 & ~0xfffe0000ull); }

int main() {
    Side view = {keys[0], STRIDE, words[0], STRIDE}, spare = {keys[1], 1, words[1], 1};
    auto word = [&](u32 i, u32 k) -> u32& { return (u32&)view.word(i, k); };
    u64 change = 0;
    for (u32 i = 0; i < LEN; i++) {
        change -= view.key(i) = key_at(i);
        for (u32 k = 0; k < WORDS; k++) word(i, k) = i + k;
    }
    Plan plan = {&skip, LEN, PASSES, view, spare, totals, tickets, notices};
    run_block(THREADS, [&] { granum_sort_count(plan); });
    for (plan.pass = 0; plan.pass < PASSES; plan.pass++) {
        plan.from = plan.pass % 2 ? spare : view, plan.to = plan.pass % 2 ? view : spare;
        for (u32 tile = 0; tile < 3; tile++) run_block(THREADS, [&] { granum_sort_pass(plan); });
    }
    for (u32 i = 0; i < LEN; i++) {
        change += view.key(i);
        if (i > 0 && view.key(i - 1) > view.key(i)) return 1;
        for (u32 k = 0; k < WORDS; k++) {
            if (view.key(i) != key_at(word(i, k) - k)) return 2;
            if (i > 0 && view.key(i - 1) == view.key(i) && word(i - 1, k) >= word(i, k)) return 3;
        }
    }
    return change ? 4 : 0;
}
