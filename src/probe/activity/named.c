#include "probe/activity/named.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "probe/activity/account.h"
#include "probe/kernel.h"
#include "probe/mailbox.h"
#include "rankstat.h"

/* Asking for the CPU is a system call, so a thread does not at every begin. */
#define CPU_NOTE_TICKS (UINT64_C(1) << 20)

/* Cycles and instructions. With that many the short way is unrolled. */
enum { USUAL_COUNTERS = 2 };

static const char *or_unnamed(const char *name)
{
    return name && *name ? name : "(unnamed)";
}

__attribute__((cold)) static struct rs_thread_row *start_naming(void)
{
    struct rs_thread_row *row = rs_row ? rs_row : rs_probe_adopt_thread();
    if (!row || !rs_regions_are_ready(&row->activity))
        return NULL;
    struct rs_activity_tally *tally = &row->activity;
    tally->first_named_ns = rs_now_ns();
    tally->first_named_ticks = rs_ticks();
    rs_wake_agent(); /* it may be asleep for a second, and should now sample energy more often */
    /* This borrows the counters, and pages in the code that reads them. */
    rs_account_settle_named(row);
    return row;
}

static inline struct rs_thread_row *naming_row(void)
{
    struct rs_thread_row *row = rs_row;
    return row && row->activity.first_named_ns ? row : start_naming();
}

/* Whether it lies in a read-only part of the program's own file, which is never unloaded. */
static bool is_literal(const char *name)
{
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR); // NOLINT(*-int-to-ptr)
    if (segments->p_type != PT_PHDR)
        return false;
    const uintptr_t address = (uintptr_t)name - ((uintptr_t)segments - segments->p_vaddr);
    for (const ElfW(Phdr) *at = segments, *end = at + getauxval(AT_PHNUM); at < end; at++)
        if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_memsz)
            return !(at->p_flags & PF_W);
    return false;
}

/* Most programs give a region's name at the same address each time, which spares hashing it. */
static inline uint16_t *recent_at(struct rs_activity_tally *tally, const char *name)
{
    return &tally->recent[(uint32_t)(uintptr_t)name * 0x9e3779b1U >> (32 - RS_RECENT_NAME_BITS)];
}

static inline uint16_t region_called(struct rs_activity_tally *tally, const char *name)
{
    uint16_t *recent = recent_at(tally, name);
    const struct rs_region_tally *guess = &tally->regions[*recent];
    if (guess->kind != RS_REGION_NAMED || strcmp(guess->text, name) != 0)
        *recent = rs_named_region(tally, name);
    return *recent;
}

__attribute__((cold, noinline)) static void note_cpu(struct rs_activity_tally *tally)
{
    unsigned cpu = 0;
    rs_syscall(SYS_getcpu, &cpu);
    tally->cpu = (int32_t)cpu;
    tally->cpu_noted_at = rs_ticks();
}

/* Just after the account was settled. */
static inline void push(struct rs_activity_tally *tally, struct rs_named_tally *named,
                        uint16_t index)
{
    struct rs_open_regions *open = &tally->open[RS_REGION_NAMED];
    named->entered_at = tally->since;
    open->regions[open->depth] = index;
    open->depth++;
    if (tally->since - tally->cpu_noted_at > CPU_NOTE_TICKS)
        note_cpu(tally);
}

__attribute__((noinline)) static void begin_any(const char *name, enum rs_manner manner)
{
    struct rs_thread_row *row = naming_row();
    if (!row)
        return;
    struct rs_activity_tally *tally = &row->activity;
    struct rs_open_regions *open = &tally->open[RS_REGION_NAMED];
    const uint16_t index = region_called(tally, or_unnamed(name));
    struct rs_region_tally *region = &tally->regions[index];
    struct rs_named_tally *named = &region->named;
    if (named->open_calls > 0 && manner == RS_OVERLAPPING && region->key != 0) {
        named->marker_errors[RS_MARKER_ERROR_LEFT_OPEN]++;
        return;
    }
    const uint32_t depth = open->depth;
    if (region->calls++ == 0 && named->open_calls == 0) {
        named->literal = is_literal(name) ? name : NULL;
        named->parent = depth > 0 ? open->regions[depth - 1] + 1U : named->parent;
    }
    if (named->open_calls++ > 0)
        return;
    if (depth >= RS_MAX_NESTING) {
        named->marker_errors[RS_MARKER_ERROR_TOO_DEEP]++;
        return;
    }
    rs_account_settle_named(row);
    push(tally, named, index);
}

/* The short way, for a region that has been entered before. False, with nothing changed, if that
 * will not do. */
RS_ALWAYS_INLINE bool begin_again(struct rs_activity_tally *tally, uint16_t index)
{
    struct rs_region_tally *region = &tally->regions[index];
    if (region->named.open_calls != 0 || tally->open[RS_REGION_NAMED].depth >= RS_MAX_NESTING ||
        !rs_account_settle_located(tally, USUAL_COUNTERS))
        return false;
    region->calls++;
    region->named.open_calls = 1;
    push(tally, &region->named, index);
    return true;
}

/* A name from Fortran, Python or a library must be compared each time. */
__attribute__((noinline)) static void begin_by_text(const char *name, enum rs_manner manner)
{
    struct rs_activity_tally *tally = &rs_row->activity;
    const uint16_t index = *recent_at(tally, name);
    const struct rs_region_tally *guess = &tally->regions[index];
    if (guess->kind != RS_REGION_NAMED || guess->calls == 0 || !*name ||
        strcmp(guess->text, name) != 0 || !begin_again(tally, index))
        begin_any(name, manner);
}

/* The usual case makes no call, and so need not save registers. */
void rs_named_begin(const char *name, enum rs_manner manner)
{
    struct rs_activity_tally *tally = rs_row ? &rs_row->activity : NULL;
    if (!tally || !name || tally->located_counters != USUAL_COUNTERS) {
        begin_any(name, manner);
        return;
    }
    const uint16_t index = *recent_at(tally, name);
    if (tally->regions[index].named.literal != name)
        begin_by_text(name, manner);
    else if (!begin_again(tally, index))
        begin_any(name, manner);
}

static inline void note_stay(struct rs_named_tally *named, uint64_t now)
{
    const uint64_t ticks = now - named->entered_at;
    if (ticks > named->longest_ticks)
        named->longest_ticks = ticks;
    if (ticks < named->shortest_ticks || named->shortest_ticks == 0)
        named->shortest_ticks = ticks;
}

/* All but the plain case, in which the innermost region ends. `now` is 0 unless the account was
 * just settled. */
__attribute__((noinline)) static bool end_otherwise(struct rs_thread_row *row, const char *name,
                                                    enum rs_manner manner, uint64_t now)
{
    struct rs_activity_tally *tally = &row->activity;
    struct rs_open_regions *open = &tally->open[RS_REGION_NAMED];
    const uint16_t index = region_called(tally, or_unnamed(name));
    struct rs_named_tally *named = &tally->regions[index].named;
    if (named->open_calls == 0) {
        named->marker_errors[RS_MARKER_ERROR_NOT_OPEN]++;
        return false;
    }
    if (--named->open_calls > 0)
        return true;
    for (uint32_t level = 0; level < open->depth; level++) {
        if (open->regions[level] != index)
            continue;
        note_stay(named, now ? now : rs_account_settle_named(row));
        const uint32_t inner = --open->depth - level;
        memmove(&open->regions[level], &open->regions[level + 1], inner * sizeof *open->regions);
        named->marker_errors[RS_MARKER_ERROR_OUT_OF_ORDER] += inner > 0 && manner == RS_NESTING;
        break;
    }
    return true;
}

static inline void pop(struct rs_activity_tally *tally, struct rs_named_tally *innermost)
{
    note_stay(innermost, tally->since);
    tally->open[RS_REGION_NAMED].depth--;
    innermost->open_calls = 0;
}

/* Just after the account was settled, so that the region does not count the comparison. */
__attribute__((noinline)) static bool end_by_text(struct rs_thread_row *row,
                                                  struct rs_region_tally *innermost,
                                                  const char *name, enum rs_manner manner)
{
    if (!name || !*name || strcmp(innermost->text, name) != 0)
        return end_otherwise(row, name, manner, row->activity.since);
    pop(&row->activity, &innermost->named);
    return true;
}

__attribute__((noinline)) static bool end_any(const char *name, enum rs_manner manner)
{
    struct rs_thread_row *row = naming_row();
    if (!row)
        return true;
    struct rs_open_regions *open = &row->activity.open[RS_REGION_NAMED];
    const uint32_t depth = open->depth;
    struct rs_region_tally *innermost =
        depth > 0 ? &row->activity.regions[open->regions[depth - 1]] : NULL;
    if (!innermost || innermost->named.open_calls != 1)
        return end_otherwise(row, name, manner, 0);
    rs_account_settle_named(row);
    return end_by_text(row, innermost, name, manner);
}

bool rs_named_end(const char *name, enum rs_manner manner)
{
    struct rs_thread_row *row = rs_row;
    if (!row || !name || row->activity.located_counters != USUAL_COUNTERS)
        return end_any(name, manner);
    struct rs_activity_tally *tally = &row->activity;
    const struct rs_open_regions *open = &tally->open[RS_REGION_NAMED];
    if (open->depth == 0)
        return end_any(name, manner);
    struct rs_region_tally *innermost = &tally->regions[open->regions[open->depth - 1]];
    if (innermost->named.open_calls != 1 || !rs_account_settle_located(tally, USUAL_COUNTERS))
        return end_any(name, manner);
    if (innermost->named.literal != name)
        return end_by_text(row, innermost, name, manner);
    pop(tally, &innermost->named);
    return true;
}

void rs_named_end_all(struct rs_thread_row *row)
{
    struct rs_open_regions *open = &row->activity.open[RS_REGION_NAMED];
    if (open->depth == 0)
        return;
    const uint64_t now = rs_account_settle_named(row);
    /* Their `open_calls` stay, for the warning. */
    while (open->depth > 0)
        note_stay(&row->activity.regions[open->regions[--open->depth]].named, now);
}

void rs_named_prepare(const char *name)
{
    struct rs_thread_row *row = naming_row();
    if (row)
        region_called(&row->activity, or_unnamed(name));
}

static int index_of(const char *name)
{
    return rs_row ? rs_find_named_region(&rs_row->activity, or_unnamed(name)) : -1;
}

bool rs_named_is_open(const char *name)
{
    struct rs_thread_row *row = naming_row();
    if (!row)
        return true;
    const uint16_t index = region_called(&row->activity, or_unnamed(name));
    return row->activity.regions[index].named.open_calls > 0;
}

bool rs_named_reset(const char *name)
{
    const int index = index_of(name);
    if (index < 0)
        return true;
    struct rs_activity_tally *tally = &rs_row->activity;
    struct rs_region_tally *region = &tally->regions[index];
    struct rs_named_tally *named = &region->named;
    if (named->open_calls > 0)
        return false;
    region->calls = region->busy_ticks = 0;
    named->self_ticks = named->cpu_ns = named->shortest_ticks = named->longest_ticks = 0;
    named->marker_errors[RS_MARKER_ERROR_TOO_DEEP] = 0;
    named->literal = NULL;
    named->resets++;
    memset(rs_region_counts(tally, (size_t)index), 0,
           rs_account_counter_count() * sizeof(uint64_t));
    return true;
}

struct rs_named_totals rs_named_totals(const char *name)
{
    const int index = index_of(name);
    if (index < 0)
        return (struct rs_named_totals){ 0 };
    struct rs_activity_tally *tally = &rs_row->activity;
    const struct rs_region_tally *region = &tally->regions[index];
    const double s_per_tick = (double)(rs_now_ns() - tally->first_named_ns) * 1e-9 /
                              (double)(rs_ticks() - tally->first_named_ticks + 1);
    return (struct rs_named_totals){
        .calls = region->calls - region->named.open_calls,
        .time_s = (double)region->busy_ticks * s_per_tick,
        .counts = rs_region_counts(tally, (size_t)index),
        .count = tally->own_counters == RS_COUNTERS_HELD ? rs_account_counter_count() : 0,
    };
}

RS_EXPORT __attribute__((flatten)) void rankstat_region_begin(const char *name)
{
    rs_named_begin(name, RS_NESTING);
}

RS_EXPORT __attribute__((flatten)) void rankstat_region_end(const char *name)
{
    rs_named_end(name, RS_NESTING);
}
