/* regions.c - the parallel and the named regions that took the most time. */
#include <math.h>
#include <stdlib.h>

#include "html/bars.h"
#include "html/sections.h"
#include "util/memory.h"

enum { MOST_REGIONS = 10 };

static const struct rs_bar_part team_parts[] = { { "Threads busy", RS_BLUE },
                                                 { "Waiting", RS_SKY } };

static double seconds_of(const struct rs_part *region)
{
    return region->kind == RS_PART_OPENMP ? region->times.busy_s + fmax(region->times.wait_s, 0)
                                          : region->times.time_s;
}

static int by_falling_time(const void *left, const void *right)
{
    const struct rs_part *const *a = left, *const *b = right;
    return RS_ORDER(seconds_of(*b), seconds_of(*a));
}

static void add_regions(struct rs_page *page, const struct rs_scope *job, enum rs_part_kind kind,
                        struct rs_bars bars)
{
    const struct rs_part **regions = NULL;
    size_t count = 0;
    for (size_t i = 0; i < job->part_count; i++)
        if (job->parts[i].kind == kind)
            *RS_PUSH(regions, count) = &job->parts[i];
    rs_sort(regions, count, sizeof *regions, by_falling_time);
    bars.show = rs_show_seconds;
    bars.note = "Summed over ranks and threads. A region includes those nested in it.";
    for (size_t i = 0; i < count && i < MOST_REGIONS; i++) {
        const struct rs_part_times *times = &regions[i]->times;
        const double amounts[] = { kind == RS_PART_OPENMP ? times->busy_s : times->time_s,
                                   times->wait_s };
        char *text = rs_format("%s in %s call%s", rs_show_seconds(seconds_of(regions[i])).text,
                               rs_show_count(times->calls).text, times->calls == 1 ? "" : "s");
        bars.longest = seconds_of(regions[0]);
        rs_bars_add(page, &bars, regions[i]->name, amounts, text);
        free(text);
    }
    free(regions);
}

void rs_page_regions(struct rs_page *page, const struct rs_summary *summary)
{
    add_regions(page, &summary->job, RS_PART_OPENMP,
                (struct rs_bars){ .title = "The OpenMP regions that took longest",
                                  .parts = team_parts,
                                  .part_count = RS_COUNT(team_parts) });
    add_regions(page, &summary->job, RS_PART_NAMED,
                (struct rs_bars){ .title = "The named regions that took longest",
                                  .parts = &(struct rs_bar_part){ NULL, RS_BLUE },
                                  .part_count = 1 });
}
