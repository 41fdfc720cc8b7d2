/* mpi.c - the calls that took the most time, and the sizes of messages. */
#include <math.h>
#include <stdlib.h>

#include "html/bars.h"
#include "html/sections.h"
#include "report/mpi_text.h"
#include "report/overview.h"
#include "util/memory.h"

enum {
    MOST_CALLS = 8,
    NAMED_SENDERS = 5, /* in the sizes' bars; the other calls share a colour */
    SIZE_RANGES = (RS_MPI_LARGEST_SIZE_CLASS + 1) / 2 + 1, /* each of two classes */
};

static double messages_of(const struct rs_mpi_call *call)
{
    double messages = 0;
    for (size_t i = 0; !call->bytes_unknown && i < call->sent_sizes.count; i++)
        messages += (double)call->sent_sizes.items[i].messages;
    return messages;
}

static int by_falling_time(const void *left, const void *right)
{
    const struct rs_mpi_call *const *a = left, *const *b = right;
    return RS_ORDER((*b)->time_ns, (*a)->time_ns);
}

static int by_falling_messages(const void *left, const void *right)
{
    const struct rs_mpi_call *const *a = left, *const *b = right;
    return RS_ORDER(messages_of(*b), messages_of(*a));
}

static void add_times(struct rs_page *page, const struct rs_mpi_call *const *calls, size_t count,
                      double runs)
{
    struct rs_bars bars = { .title = "The calls that took longest",
                            .note = "Summed over the ranks, without MPI_Init and MPI_Finalize. A "
                                    "call's time includes waiting for a late partner.",
                            .parts = &(struct rs_bar_part){ NULL, RS_ORANGE },
                            .part_count = 1,
                            .show = rs_show_seconds };
    for (size_t i = 0; i < count && i < MOST_CALLS; i++) {
        const double time_s = (double)calls[i]->time_ns * 1e-9 / runs;
        const double made = (double)calls[i]->calls / runs;
        char *text = rs_format("%s in %s call%s", rs_show_call_time(calls[i], runs).text,
                               rs_show_count(made).text, made == 1 ? "" : "s");
        bars.longest = fmax(bars.longest, time_s);
        rs_bars_add(page, &bars, calls[i]->name, &time_s, text);
        free(text);
    }
}

static void add_size_rows(struct rs_page *page, struct rs_bars *bars,
                          double (*messages)[NAMED_SENDERS + 1])
{
    double totals[SIZE_RANGES] = { 0 };
    int first = SIZE_RANGES, last = -1;
    for (int range = 0; range < SIZE_RANGES; range++) {
        for (size_t i = 0; i <= NAMED_SENDERS; i++)
            totals[range] += messages[range][i];
        bars->longest = fmax(bars->longest, totals[range]);
        first = totals[range] > 0 && range < first ? range : first;
        last = totals[range] > 0 ? range : last;
    }
    for (int range = first; range <= last; range++) {
        char *label = range == 0 ? rs_strdup("empty")
                                 : rs_format("%s to %s", rs_show_bytes(exp2(2 * range - 2)).text,
                                             rs_show_bytes(exp2(2 * range)).text);
        rs_bars_add(page, bars, label, messages[range], rs_show_count(totals[range]).text);
        free(label);
    }
}

static void add_sizes(struct rs_page *page, const struct rs_mpi_call *const *calls, size_t count,
                      double runs)
{
    double messages[SIZE_RANGES][NAMED_SENDERS + 1] = { { 0 } };
    struct rs_bar_part parts[NAMED_SENDERS + 1] = { [NAMED_SENDERS] = { "other calls", RS_GREY } };
    for (size_t c = 0; c < count; c++) {
        const struct rs_mpi_bins *sizes = &calls[c]->sent_sizes;
        const size_t part = c < NAMED_SENDERS ? c : NAMED_SENDERS;
        if (c < NAMED_SENDERS)
            parts[c] = (struct rs_bar_part){ calls[c]->name, (enum rs_colour)c };
        for (size_t i = 0; !calls[c]->bytes_unknown && i < sizes->count; i++)
            messages[(sizes->items[i].key + 1) / 2][part] +=
                (double)sizes->items[i].messages / runs;
    }
    struct rs_bars bars = { .title = "Messages sent, by size",
                            .note = "A range leaves out its upper end. For the same bytes, many "
                                    "small messages cost more than a few large ones.",
                            .parts = parts,
                            .part_count = RS_COUNT(parts),
                            .show = rs_show_count,
                            .size = "half",
                            .hides_shares = true };
    add_size_rows(page, &bars, messages);
}

void rs_page_mpi(struct rs_page *page, const struct rs_summary *summary)
{
    const struct rs_mpi_call **calls = NULL;
    size_t count = 0;
    for (size_t i = 0; i < summary->mpi.call_count; i++)
        if (!rs_is_mpi_setup(summary->mpi.calls[i].name))
            *RS_PUSH(calls, count) = &summary->mpi.calls[i];
    rs_sort(calls, count, sizeof *calls, by_falling_time);
    add_times(page, calls, count, (double)summary->runs_used);
    rs_page_matrix(page, summary);
    rs_sort(calls, count, sizeof *calls, by_falling_messages);
    add_sizes(page, calls, count, (double)summary->runs_used);
    free(calls);
}
