/* regions.c - the parallel and the named regions that took the most time. */
#include <math.h>
#include <stdlib.h>

#include "html/bars.h"
#include "html/sections.h"
#include "reduce/named_part.h"
#include "util/memory.h"

enum { MOST_REGIONS = 10 };

static const struct rs_bar_part team_parts[] = { { "Threads busy", RS_BLUE },
                                                 { "Waiting", RS_SKY } };
static const struct rs_bar_part nesting_parts[] = { { "Its own time", RS_BLUE },
                                                    { "In regions within it", RS_GREY } };

static double seconds_of(const struct rs_part *region)
{
    return region->kind == RS_PART_OPENMP ? region->times.busy_s + fmax(region->times.wait_s, 0)
                                          : fmax(region->times.time_s, 0);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct rs_part *const *a = left, *const *b = right;
    return RS_ORDER(seconds_of(*b), seconds_of(*a));
}

static void add_region(struct rs_page *page, struct rs_bars *bars, const struct rs_part *region)
{
    const struct rs_part_times *times = &region->times;
    const bool is_named = region->kind == RS_PART_NAMED;
    const char *parent = is_named ? region->named->parent : NULL;
    const double first_s = is_named ? fmin(region->named->self_s, times->time_s) : times->busy_s;
    char *label = rs_format("%s%s%s", region->name, parent ? ", in " : "", parent ? parent : "");
    char *text = rs_format("%s in %s call%s", rs_show_seconds(seconds_of(region)).text,
                           rs_show_count(times->calls).text, times->calls == 1 ? "" : "s");
    rs_bars_add(page, bars, label, (double[]){ first_s, seconds_of(region) - first_s }, text);
    free(label);
    free(text);
}

void rs_page_regions(struct rs_page *page, const struct rs_scope *job, enum rs_part_kind kind)
{
    const bool is_named = kind == RS_PART_NAMED;
    struct rs_bars bars = {
        .title = is_named ? "The named regions that took longest"
                          : "The OpenMP regions that took longest",
        .note = "Summed over ranks and threads. A region includes those nested in it.",
        .parts = is_named ? nesting_parts : team_parts,
        .part_count = 2,
        .show = rs_show_seconds,
    };
    const struct rs_part **regions = NULL;
    size_t count = 0;
    for (size_t i = 0; i < job->part_count; i++)
        if (job->parts[i].kind == kind)
            *RS_PUSH(regions, count) = &job->parts[i];
    rs_sort(regions, count, sizeof *regions, by_falling_time);
    for (size_t i = 0; i < count && i < MOST_REGIONS; i++) {
        bars.longest = seconds_of(regions[0]);
        add_region(page, &bars, regions[i]);
    }
    free(regions);
}
