/* decoder.c - what does the instruction decoder cost, in time and in power?
 *
 *     cc -O2 decoder.c -o decoder $(pkg-config --cflags --libs rankstat-measure)
 *     ./decoder --pin --warm-up 60 --repeats 20 >repeats.csv
 *
 * Both phases do the same additions. The normal one loops over a few, which the CPU decodes once
 * and then takes from its cache of micro-operations. The extreme one has them all in a row: too
 * many for that cache, yet few enough for the instruction cache, so each is decoded every time. */
#include <rankstat-measure.h>

#define ROUNDS 1152 /* of 8 additions: 27 KiB on x86-64, 36 KiB on AArch64 */
#define ROUNDS_IN_LOOP 16

#if defined(__x86_64__)
#define ROUND ".irp to, r8, r9, r10, r11, rax, rcx, rdx, rsi\n add %%rdi, %%\\to\n .endr\n"
#define CHANGED "r8", "r9", "r10", "r11", "rax", "rcx", "rdx", "rsi", "cc"
#elif defined(__aarch64__)
#define ROUND ".irp to, x9, x10, x11, x12, x13, x14, x15, x16\n add \\to, \\to, x0\n .endr\n"
#define CHANGED "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16"
#else
#error "this example is for x86-64 and AArch64"
#endif

#define TEXT(number) #number
#define ADD(rounds) __asm__ volatile(".rept " TEXT(rounds) "\n" ROUND ".endr" : : : CHANGED)

/* The compiler takes the assembly for a few instructions, and must not copy or jump over it. */
__attribute__((noinline)) static void add_in_a_row(void)
{
    ADD(ROUNDS);
}

__attribute__((noinline)) static void add_in_a_loop(void)
{
#pragma GCC unroll 1
    for (int turn = 0; turn < ROUNDS / ROUNDS_IN_LOOP; turn++)
        ADD(ROUNDS_IN_LOOP);
}

static int normal(void *data, uint64_t iterations)
{
    (void)data;
    while (iterations--)
        add_in_a_loop();
    return 0;
}

static int extreme(void *data, uint64_t iterations)
{
    (void)data;
    while (iterations--)
        add_in_a_row();
    return 0;
}

/* Where the micro-operations came from. */
static const char *source_events(void)
{
#if defined(__x86_64__)
    /* Zen's generations have different names for these two codes. */
    if (__builtin_cpu_is("amd"))
        return "cpu/event=0xaa,umask=1,name=decoder/,cpu/event=0xaa,umask=2,name=op_cache/";
    return "UOPS_ISSUED.ANY,IDQ.MITE_UOPS,IDQ.DSB_UOPS,IDQ.MS_UOPS";
#else
    /* Arm defines no such event. Fetches and stalls come nearest. */
    return "L1I_CACHE,STALL_FRONTEND";
#endif
}

int main(int argc, char **argv)
{
    const struct rankstat_harness benchmark = { .size = sizeof benchmark,
                                                .normal = normal,
                                                .extreme = extreme,
                                                .iterations = 1000000,
                                                .events = source_events() };
    return rankstat_harness_main(argc, argv, &benchmark);
}
