/* clock.h - the two clocks that probe and agent share. */
#ifndef RS_BASE_CLOCK_H
#define RS_BASE_CLOCK_H
#include <stdint.h>
#include <time.h>

#define RS_NS_PER_MS UINT64_C(1000000)
#define RS_NS_PER_S UINT64_C(1000000000)

static inline uint64_t rs_ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * RS_NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t rs_clock_ns(clockid_t clock)
{
    struct timespec now = { 0 };
    clock_gettime(clock, &now);
    return rs_ns_of(now);
}

static inline uint64_t rs_now_ns(void)
{
    return rs_clock_ns(CLOCK_MONOTONIC);
}

static inline uint64_t rs_ns_since(uint64_t then_ns)
{
    const uint64_t now = rs_now_ns();
    return then_ns < now ? now - then_ns : 0;
}

static inline uint64_t rs_clamp_ns(uint64_t ns, uint64_t shortest, uint64_t longest)
{
    return ns < shortest ? shortest : ns > longest ? longest : ns;
}

/* The cheapest steady timestamp. The agent finds its rate by comparing it with rs_now_ns. */
static inline uint64_t rs_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return rs_now_ns();
#endif
}

/* Very roughly. Arm's timers run at anything from 24 MHz to 1 GHz. */
static inline uint64_t rs_ticks_per_100us(void)
{
#if defined(__aarch64__)
    uint64_t hz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hz));
    return hz >> 13;
#else
    return UINT64_C(1) << 18;
#endif
}
#endif
