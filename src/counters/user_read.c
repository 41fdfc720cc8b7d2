#include "counters/user_read.h"

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters/clock.h"

static bool is_hardware(const struct rs_perf_event *event)
{
    return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_BREAKPOINT &&
           event->type != PERF_TYPE_TRACEPOINT;
}

#if defined(__x86_64__)
void rs_allow_user_read(struct rs_perf_event *event)
{
    (void)event;
}

/* Intel's slots and TopDown fields share one register, which each read() resets. */
static bool suits_user_read(const struct rs_perf_event *event)
{
    const bool is_topdown = (event->config & 0xff) == 0 && (event->config & 0xff00) >= 0x400;
    return is_hardware(event) && !is_topdown;
}

static uint64_t read_register(uint32_t number)
{
    return __builtin_ia32_rdpmc((int)number);
}
#elif defined(__aarch64__)
enum { USER_ACCESS = 2, CYCLE_COUNTER = 31, INSTRUCTION_COUNTER = 32 };

void rs_allow_user_read(struct rs_perf_event *event)
{
    if (is_hardware(event))
        event->config1 |= USER_ACCESS;
}

static bool suits_user_read(const struct rs_perf_event *event)
{
    return is_hardware(event) && (event->config1 & USER_ACCESS);
}

/* User space may not use the selector register, so each counter has an instruction of its own. */
#define COUNTER(n)                                                    \
    case n:                                                           \
        __asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value)); \
        break;
#define TEN_COUNTERS(t) \
    COUNTER(t##0)       \
    COUNTER(t##1)       \
    COUNTER(t##2)       \
    COUNTER(t##3)       \
    COUNTER(t##4) COUNTER(t##5) COUNTER(t##6) COUNTER(t##7) COUNTER(t##8) COUNTER(t##9)

static uint64_t read_register(uint32_t number)
{
    uint64_t value = 0;
    switch (number) {
        TEN_COUNTERS()
        TEN_COUNTERS(1)
        TEN_COUNTERS(2)
        COUNTER(30)
    case CYCLE_COUNTER:
        __asm__ volatile("mrs %0, pmccntr_el0" : "=r"(value));
        break;
    case INSTRUCTION_COUNTER: /* PMICNTR_EL0, which older assemblers cannot name */
        __asm__ volatile("mrs %0, s3_3_c9_c4_0" : "=r"(value));
        break;
    }
    return value;
}
#else
void rs_allow_user_read(struct rs_perf_event *event)
{
    (void)event;
}

static bool suits_user_read(const struct rs_perf_event *event)
{
    (void)is_hardware(event);
    return false;
}

static uint64_t read_register(uint32_t number)
{
    return number;
}
#endif

struct rs_own_counter rs_own_counter_open(int fd, const struct rs_perf_event *event)
{
    void *page = suits_user_read(event)
                     ? mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0)
                     : MAP_FAILED;
    return (struct rs_own_counter){ fd, page == MAP_FAILED ? NULL : page };
}

static uint64_t enabled_ns_at(const volatile struct perf_event_mmap_page *page, uint64_t ticks)
{
    if (!page->cap_user_time)
        return RS_TIME_UNKNOWN;
    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
    const uint64_t shift = page->time_shift, factor = page->time_mult;
    const uint64_t high = ticks >> shift, low = ticks - (high << shift);
    return page->time_enabled + page->time_offset + high * factor + (low * factor >> shift);
}

/* The protocol is that of struct perf_event_mmap_page. An index of 0 means that the event is on no
 * counter just now, or that the administrator has turned user access off. */
static bool read_in_user_space(const volatile struct perf_event_mmap_page *page, uint64_t *value,
                               struct rs_own_stamp *stamp)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        const uint32_t index = page->index, unused_bits = (64 - page->pmc_width) % 64;
        if (!page->cap_user_rdpmc || index == 0)
            return false;
        const int64_t count = (int64_t)(read_register(index - 1) << unused_bits) >> unused_bits;
        *value = (uint64_t)page->offset + (uint64_t)count;
        if (stamp) {
            stamp->ticks = rs_ticks();
            stamp->enabled_ns = enabled_ns_at(page, stamp->ticks);
        }
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}

bool rs_own_counter_read_stamped(const struct rs_own_counter *counter, uint64_t *value,
                                 struct rs_own_stamp *stamp)
{
    struct rs_reading reading;
    if (counter->page && read_in_user_space(counter->page, value, stamp))
        return true;
    /* Not read(), which is a cancellation point and which other tools wrap. */
    if (syscall(SYS_read, counter->fd, &reading, sizeof reading) != (long)sizeof reading)
        return false;
    *value = reading.value;
    if (stamp)
        *stamp = (struct rs_own_stamp){ rs_ticks(), reading.enabled_ns };
    return true;
}

bool rs_own_counter_read(const struct rs_own_counter *counter, uint64_t *value)
{
    return rs_own_counter_read_stamped(counter, value, NULL);
}

bool rs_own_counter_locate(const struct rs_own_counter *counter, struct rs_counter_register *out)
{
    const volatile struct perf_event_mmap_page *page = counter->page;
    if (!page)
        return false;
    const uint32_t sequence = page->lock, index = page->index;
    *out = (struct rs_counter_register){ index - 1, page->pmc_width, sequence };
    return page->cap_user_rdpmc && index != 0;
}

void rs_own_counter_close(const struct rs_own_counter *counter)
{
    if (counter->page)
        munmap((void *)counter->page, (size_t)getpagesize());
    close(counter->fd);
}
