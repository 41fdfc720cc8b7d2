#include "agent/profile/thread_sampler.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "agent/profile/sample_ring.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text_pool.h"
#include "perf/perf_attr.h"
#include "perf/trial.h"

/* Without stacks, and with them. */
static const struct mode {
    uint32_t stack_bytes;
    size_t least_ring, most_ring, rings_in_allowance;
} modes[] = {
    { 256, 8 << 10, 32 << 10, 128 }, /* the top of the stack tells for whom libc is working */
    { 16 << 10, 64 << 10, 256 << 10, 8 },
};

/* A ring wakes the agent whenever half of it has been written, so a few threads get large ones. */
enum { MOST_RING_OF_FEW = 256 << 10 };

enum { FIRST_SOFTWARE_PERIOD = 61, LEAST_SOFTWARE_PERIOD = 5, FIRST_HARDWARE_PERIOD = 4000000 };
/* The most of any event in a second: a wide core's slots. */
#define FASTEST_EVENT 4e10

#define WHY_NO_MEMORY \
    "some threads were not sampled, for lack of lockable memory; raise 'ulimit -l'"
#define WHY_NO_DESCRIPTOR \
    "some threads were not sampled, for lack of descriptors; raise 'ulimit -n'"
#define WHY_OVERRUN "some samples were lost, since the agent did not get to read them in time"

struct source {
    int fd;
    struct rs_ring ring;
    int32_t column;
    uint64_t period, least_period;
    uint64_t value;          /* at its last sample */
    uint64_t recent_samples; /* since its period was last judged */
    uint64_t judged_at_ns;   /* by the thread's clock */
    bool has_gap, is_hardware;
    uint64_t throttled_at;  /* by perf's clock; 0 while it counts */
    uint64_t *throttled_ns; /* of a counter */
};

struct rs_thread_sampler {
    struct rs_sampling_rules *rules;
    enum rs_thread_kind kind;
    struct source clock, *counters;
    size_t counter_count;
    double switches_per_s;
    bool was_throttled;
};

static bool is_clock(const struct rs_perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_TASK_CLOCK || event->config == PERF_COUNT_SW_CPU_CLOCK);
}

static bool counts_in_kernel(const struct rs_perf_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE || event->type == PERF_TYPE_BREAKPOINT ||
           event->type == PERF_TYPE_TRACEPOINT;
}

/* The kernel stops a counter that overflows too often, which would spoil its total. */
static uint64_t least_hardware_period(void)
{
    static long most_hz;
    static uint64_t read_ns;
    /* It lowers its limit by itself, when interrupts take long. */
    if (most_hz <= 0 || rs_ns_since(read_ns) > RS_NS_PER_MS) {
        read_ns = rs_now_ns();
        if (!rs_kernel_setting("perf_event_max_sample_rate", &most_hz) || most_hz <= 0)
            most_hz = 1000;
    }
    return (uint64_t)(FASTEST_EVENT / (double)most_hz);
}

/* Any fixed period keeps step with some loop, and then always finds the same function in it. */
static uint64_t scattered(double period)
{
    static unsigned short state[3] = { 0x330e, 0xabcd, 0x1234 };
    return rs_uneven_period((uint64_t)(period * (1 + erand48(state) / 8)));
}

/* Linux takes samples of Intel's slots counter, but then loses counts. */
static bool is_slots(const struct rs_perf_event *event)
{
#if defined(__x86_64__)
    return event->type >= PERF_TYPE_RAW && !counts_in_kernel(event) && event->config == 0x400;
#else
    (void)event;
    return false;
#endif
}

/* A thread's slots are in proportion to its cycles. */
static void pair_slots_with_cycles(struct rs_counter_setup *setup)
{
    const struct rs_perf_event *events = setup->wanted.counters;
    size_t slots = RS_NONE, cycles = RS_NONE;
    for (size_t i = setup->wanted.counter_count; i-- > 0;) {
        if (is_slots(&events[i]))
            slots = setup->perf_column[i];
        else if (events[i].type == PERF_TYPE_HARDWARE && events[i].sample_period > 0 &&
                 (uint32_t)events[i].config == PERF_COUNT_HW_CPU_CYCLES)
            cycles = setup->perf_column[i];
    }
    setup->has_slots = slots != RS_NONE && cycles != RS_NONE;
    setup->slots_column = slots;
    setup->cycles_column = cycles;
    if (slots != RS_NONE)
        setup->is_sampled[slots] = setup->has_slots;
}

void rs_prepare_counter_sampling(struct rs_counter_setup *setup)
{
    struct rs_perf_event *events = setup->wanted.counters;
    const size_t count = setup->wanted.counter_count;
    int plain[RS_MAX_THREAD_COUNTERS], sampled[RS_MAX_THREAD_COUNTERS];
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && events[end].joins_group;)
            end++;
        rs_perf_open(events + first, end - first, 0, -1, plain + first);
        rs_perf_close(plain + first, end - first);
        for (size_t i = first; i < end; i++) {
            setup->is_clock[setup->perf_column[i]] = is_clock(&events[i]);
            events[i].sample_period =
                is_clock(&events[i]) || is_slots(&events[i]) || plain[i] < 0 ? 0
                : counts_in_kernel(&events[i])
                    ? FIRST_SOFTWARE_PERIOD
                    : scattered((double)rs_clamp_ns(FIRST_HARDWARE_PERIOD, least_hardware_period(),
                                                    UINT64_MAX));
        }
        rs_perf_open(events + first, end - first, 0, -1, sampled + first);
        rs_perf_close(sampled + first, end - first);
        /* As by a PMU that has no interrupt. Counting comes first. */
        bool is_refused = false;
        for (size_t i = first; i < end; i++)
            is_refused = is_refused || (plain[i] >= 0 && sampled[i] < 0);
        for (size_t i = first; i < end; i++) {
            events[i].sample_period = is_refused ? 0 : events[i].sample_period;
            setup->is_sampled[setup->perf_column[i]] |=
                events[i].sample_period > 0 || is_clock(&events[i]);
        }
    }
    pair_slots_with_cycles(setup);
}

static uint64_t clock_period(const struct rs_thread_sampler *sampler)
{
    return rs_sample_period_ns(&sampler->rules->rate, sampler->clock.value,
                               sampler->switches_per_s);
}

struct rs_perf_event rs_sampling_clock(const struct rs_sampling_rules *rules)
{
    return (struct rs_perf_event){ .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .exclude_kernel = true,
                                   .exclude_hypervisor = true,
                                   .sample_period = rs_sample_period_ns(&rules->rate, 0, 0),
                                   .stack_bytes = modes[rules->rate.has_stacks].stack_bytes };
}

static bool map_source(const struct rs_sampling_rules *rules, struct source *source, size_t size)
{
    if (!rs_ring_map(&source->ring, source->fd, size))
        return false;
    /* By edge, since the event of a thread that has ended stays readable. */
    epoll_ctl(rules->epoll_fd, EPOLL_CTL_ADD, source->fd,
              &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
    return true;
}

struct rs_thread_sampler *rs_thread_sampler_open(struct rs_sampling_rules *rules,
                                                 const struct rs_stored_counters *counters,
                                                 enum rs_thread_kind kind,
                                                 struct rs_sample_batch *batch)
{
    enum { KEPT_FOR_CLOCKS = 1 << 20 };
    struct rs_thread_sampler *sampler = rs_alloc(1, sizeof *sampler);
    *sampler =
        (struct rs_thread_sampler){ rules, kind, .clock = { -1, .column = RS_CLOCK_SAMPLE } };
    for (size_t i = 0; i < counters->count; i++) {
        const struct rs_perf_event *event = &rules->setup->wanted.counters[i];
        struct source source = { counters->fds[i],
                                 .column = (int32_t)rules->setup->perf_column[i],
                                 .period = event->sample_period,
                                 .least_period = LEAST_SOFTWARE_PERIOD,
                                 .is_hardware = !counts_in_kernel(event),
                                 .throttled_ns = &counters->throttled_ns[i] };
        if (source.fd < 0 || source.period == 0)
            continue;
        if (counters->holder == 0 && rs_ring_allowance() > KEPT_FOR_CLOCKS &&
            map_source(rules, &source, rs_counter_ring_size()))
            *RS_PUSH(sampler->counters, sampler->counter_count) = source;
        else
            batch->loss = counters->holder ? WHY_NO_DESCRIPTOR : WHY_NO_MEMORY;
    }
    return sampler;
}

static const char *why_refused(const struct rs_perf_event *event, int code)
{
    struct rs_error err;
    if (code == EACCES || code == EPERM)
        return "some threads were not sampled: their process forbids debugging, or is another "
               "user's";
    rs_perf_explain(event, false, code, &err);
    return code == ESRCH ? NULL : code == EMFILE ? WHY_NO_DESCRIPTOR : rs_pooled(err.message);
}

bool rs_thread_sampler_start_clock(struct rs_thread_sampler *sampler, pid_t tid,
                                   struct rs_sample_batch *batch)
{
    const struct mode *mode = &modes[sampler->rules->rate.has_stacks];
    const struct rs_perf_event event = rs_sampling_clock(sampler->rules);
    struct source *clock = &sampler->clock;
    const size_t most = sampler->rules->rate.thread_count < RS_MANY_SAMPLED_THREADS
                            ? MOST_RING_OF_FEW
                            : mode->most_ring;
    size_t size = rs_clamp_ns(mode->least_ring, (size_t)getpagesize(), SIZE_MAX);
    while (sampler->kind != RS_MPI_THREAD && size < most &&
           2 * size < rs_ring_allowance() / mode->rings_in_allowance)
        size *= 2;
    rs_perf_open(&event, 1, tid, -1, &clock->fd);
    clock->period = event.sample_period;
    /* As for counters: the other three quarters are needed more. */
    const bool has_descriptor = clock->fd >= 0 && clock->fd < rs_descriptor_limit() / 4;
    if (has_descriptor && map_source(sampler->rules, clock, size)) {
        rs_perf_start(&event, 1, &clock->fd);
        sampler->rules->rate.thread_count++;
        return true;
    }
    const char *why = has_descriptor   ? WHY_NO_MEMORY
                      : clock->fd >= 0 ? WHY_NO_DESCRIPTOR
                                       : why_refused(&event, -clock->fd);
    batch->loss = why ? why : batch->loss;
    rs_perf_close(&clock->fd, 1);
    clock->fd = -1;
    return false;
}

static void add_kernel_time(struct rs_sample_batch *batch, uint64_t periods, uint64_t period_ns)
{
    batch->kernel_ns += periods * period_ns;
    batch->kernel_square_ns += (double)periods * (double)period_ns * (double)period_ns;
}

/* A tick that finds the thread in the kernel leaves no sample, but the clock runs on. */
static uint64_t weigh(struct source *source, uint64_t value, struct rs_sample_batch *batch)
{
    const uint64_t passed = value > source->value ? value - source->value : 0;
    const bool has_gap = source->has_gap;
    source->value = value;
    source->has_gap = false;
    source->recent_samples++;
    if (has_gap || source->column != RS_CLOCK_SAMPLE)
        return rs_clamp_ns(passed, 0, has_gap ? source->period : 2 * source->period);
    const uint64_t periods = (passed + source->period / 4) / source->period,
                   missed = periods > 0 ? periods - 1 : 0;
    add_kernel_time(batch, missed, source->period);
    return passed - missed * source->period;
}

static void add_sample(const struct rs_thread_sampler *sampler, struct source *source,
                       const uint64_t *words, struct rs_sample_batch *batch)
{
    enum { TIME, VALUE, ABI = VALUE + 3, REGISTERS, STACK = REGISTERS + RS_SAMPLED_REGISTER_COUNT };
    const uint64_t weight = weigh(source, words[VALUE], batch), *registers = words + REGISTERS;
    if (words[ABI] != PERF_SAMPLE_REGS_ABI_64)
        return;
    struct rs_sample *sample = RS_PUSH(batch->samples, batch->sample_count);
    *sample =
        (struct rs_sample){ words[TIME], weight, source->column, sampler->kind != RS_FIRST_THREAD,
                            .registers = { .ip = registers[RS_SAMPLED_REGISTER_COUNT - 1],
                                           .sp = registers[RS_SAMPLED_REGISTER_COUNT - 2],
                                           .fp = registers[0],
                                           .link =
                                               RS_SAMPLED_REGISTER_COUNT > 3 ? registers[1] : 0 } };
    if (source->column == RS_CLOCK_SAMPLE && words[STACK] > 0) {
        sample->stack_size =
            rs_clamp_ns(words[STACK + 1 + words[STACK] / sizeof *words], 0, words[STACK]);
        sample->stack =
            memcpy(rs_resize(NULL, sample->stack_size + 1), words + STACK + 1, sample->stack_size);
    }
    batch->bytes += sizeof *sample + sample->stack_size;
}

static void add_mapping(const uint64_t *words, size_t count, struct rs_sample_batch *batch)
{
    enum { START = 1, LENGTH, OFFSET, INODE = OFFSET + 2, PATH = INODE + 3 };
    *RS_PUSH(batch->mappings, batch->mapping_count) =
        (struct rs_mapped_code){ words[START],     words[START] + words[LENGTH],
                                 words[OFFSET],    words[INODE],
                                 words[count - 1], rs_strdup((const char *)(words + PATH)) };
    batch->bytes += count * sizeof *words;
}

static bool is_full(const struct rs_thread_sampler *sampler, const struct source *source)
{
    enum { SAMPLE_BYTES = 128 };
    return rs_ring_room(&source->ring) <
           SAMPLE_BYTES +
               (source == &sampler->clock ? modes[sampler->rules->rate.has_stacks].stack_bytes : 0);
}

/* A counter stands still from the one record to the other, which the next tick brings. */
static void note_throttling(struct rs_thread_sampler *sampler, struct source *source, bool begins,
                            uint64_t time)
{
    const uint64_t longest_tick_ns = 10 * RS_NS_PER_MS;
    if (!source->is_hardware)
        return;
    if (!begins && source->throttled_at > 0)
        *source->throttled_ns += rs_clamp_ns(time - source->throttled_at, 0, longest_tick_ns);
    source->throttled_at = begins ? time : 0;
    sampler->was_throttled = sampler->was_throttled || begins;
}

static void read_source(struct rs_thread_sampler *sampler, struct source *source,
                        struct rs_sample_batch *batch)
{
    const bool was_full = is_full(sampler, source);
    const uint64_t head = rs_ring_head(&source->ring);
    sampler->rules->fullest =
        fmax(sampler->rules->fullest,
             1 - (double)rs_ring_room(&source->ring) / (double)source->ring.data_size);
    for (const struct perf_event_header *record; (record = rs_ring_next(&source->ring, head));) {
        const uint64_t *words = (const uint64_t *)(record + 1);
        if (record->type == PERF_RECORD_SAMPLE)
            add_sample(sampler, source, words, batch);
        else if (record->type == PERF_RECORD_MMAP2)
            add_mapping(words, record->size / sizeof *words - 1, batch);
        else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_THROTTLE)
            source->has_gap = true;
        if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
            note_throttling(sampler, source, record->type == PERF_RECORD_THROTTLE, words[0]);
        batch->lacks_mappings = batch->lacks_mappings ||
                                (record->type == PERF_RECORD_LOST && source == &sampler->clock);
    }
    /* The kernel tells of a loss only with the next record. */
    source->has_gap = source->has_gap || was_full;
    batch->lacks_mappings = batch->lacks_mappings || (was_full && source == &sampler->clock);
    if (was_full && !batch->loss)
        batch->loss = WHY_OVERRUN;
}

static void set_period(struct source *source, uint64_t period)
{
    if (ioctl(source->fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
        source->period = period;
}

/* Each counter is to overflow about as often as the clock. */
static void adjust_counter(const struct rs_thread_sampler *sampler, struct source *source)
{
    enum { ENOUGH = 16, LARGEST_STEP = 8 };
    const double ticks =
        (double)(sampler->clock.value - source->judged_at_ns) / (double)clock_period(sampler);
    if (ticks < ENOUGH && source->recent_samples < ENOUGH)
        return;
    const double ratio = fmin(
        fmax((double)source->recent_samples / fmax(ticks, 1), 1.0 / LARGEST_STEP), LARGEST_STEP);
    const double least = (double)rs_clamp_ns(source->is_hardware ? least_hardware_period() : 0,
                                             source->least_period, UINT64_MAX);
    const uint64_t period = scattered(fmax((double)source->period * ratio, least));
    if (source->is_hardware || ((ratio > 2 || ratio < 0.5) && period != source->period))
        set_period(source, period);
    source->recent_samples = 0;
    source->judged_at_ns = sampler->clock.value;
}

/* The limit is the same for all of them. */
static void back_off(struct rs_thread_sampler *sampler)
{
    for (struct source *source = sampler->counters;
         source < sampler->counters + sampler->counter_count; source++) {
        if (!source->is_hardware)
            continue;
        source->least_period =
            rs_clamp_ns(2 * source->period, least_hardware_period(), INT64_MAX / 4);
        set_period(source, scattered((double)source->least_period));
    }
    sampler->was_throttled = false;
}

static bool needs_new_period(const struct rs_thread_sampler *sampler)
{
    const uint64_t period = clock_period(sampler);
    return 2 * period > 3 * sampler->clock.period || 2 * period < sampler->clock.period;
}

static void read_clock(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch)
{
    const uint64_t before_ns = sampler->clock.value;
    read_source(sampler, &sampler->clock, batch);
    sampler->rules->rate.sampled_ns += sampler->clock.value - before_ns;
}

/* The samples so far have the old period. Gives the time since the last of them to the kernel, if
 * whole periods passed with none. */
static void settle_clock(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch)
{
    struct source *clock = &sampler->clock;
    struct rs_reading now;
    const bool is_read = rs_perf_read(clock->fd, &now);
    read_clock(sampler, batch);
    const uint64_t periods = is_read && !clock->has_gap && now.value > clock->value
                                 ? (now.value - clock->value) / clock->period
                                 : 0;
    add_kernel_time(batch, periods, clock->period);
    clock->value += periods * clock->period;
}

static void adjust_clock(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch)
{
    if (sampler->clock.fd < 0 || !needs_new_period(sampler))
        return;
    settle_clock(sampler, batch);
    set_period(&sampler->clock, clock_period(sampler));
}

void rs_thread_sampler_note_switches(struct rs_thread_sampler *sampler, double per_s,
                                     struct rs_sample_batch *batch)
{
    sampler->switches_per_s = per_s;
    adjust_clock(sampler, batch);
}

void rs_thread_sampler_read(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch)
{
    if (sampler->clock.fd >= 0)
        read_clock(sampler, batch);
    if (sampler->clock.recent_samples > 0)
        adjust_clock(sampler, batch);
    sampler->clock.recent_samples = 0;
    for (size_t i = 0; i < sampler->counter_count; i++) {
        read_source(sampler, &sampler->counters[i], batch);
        adjust_counter(sampler, &sampler->counters[i]);
    }
    if (sampler->was_throttled)
        back_off(sampler);
}

uint64_t rs_thread_sampler_close(struct rs_thread_sampler *sampler, struct rs_sample_batch *batch)
{
    struct source *clock = &sampler->clock;
    if (clock->fd >= 0)
        settle_clock(sampler, batch);
    sampler->rules->rate.thread_count -= clock->fd >= 0;
    rs_ring_unmap(&clock->ring);
    rs_perf_close(&clock->fd, 1);
    for (size_t i = 0; i < sampler->counter_count; i++) {
        epoll_ctl(sampler->rules->epoll_fd, EPOLL_CTL_DEL, sampler->counters[i].fd, NULL);
        rs_ring_unmap(&sampler->counters[i].ring);
    }
    const uint64_t cpu_ns = clock->value;
    free(sampler->counters);
    free(sampler);
    return cpu_ns;
}
