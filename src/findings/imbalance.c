/* imbalance.c - ranks that wait because others have more to do. */
#include <math.h>
#include <stdlib.h>

#include "findings/rules.h"
#include "findings/wording.h"
#include "util/memory.h"

/* The ranks of a step that are nearer to an extreme of work than to the mean. */
struct side {
    bool *chosen; /* from the step's first rank on */
    size_t count;
    double mean_s; /* as measured */
    size_t node;   /* RS_NONE if they are on several */
};

static struct side side_near(const struct rs_inquiry *inquiry, const struct rs_step_budget *step,
                             double extreme_s)
{
    const double mean_s = rs_budget_mean_work_s(&inquiry->budget, step);
    struct side side = { .chosen = rs_alloc(step->end - step->first, sizeof(bool)) };
    for (size_t i = step->first; i < step->end; i++) {
        const struct rs_rank_summary *rank = &inquiry->summary->ranks[i];
        const double work_s = inquiry->budget.work_s[i];
        if (fabs(work_s - extreme_s) > fabs(work_s - mean_s))
            continue;
        side.chosen[i - step->first] = true;
        side.node = side.count++ == 0 || side.node == rank->node ? rank->node : RS_NONE;
        side.mean_s += (rs_rank_work_s(rank) - side.mean_s) / (double)side.count;
    }
    return side;
}

static void describe(const struct rs_inquiry *inquiry, const struct rs_step_budget *step,
                     struct rs_finding *finding)
{
    const struct rs_summary *summary = inquiry->summary;
    const size_t ranks = step->end - step->first;
    double least_s = INFINITY, mean_s = 0;
    for (size_t i = step->first; i < step->end; i++) {
        least_s = fmin(least_s, inquiry->budget.work_s[i]);
        mean_s += rs_rank_work_s(&summary->ranks[i]) / (double)ranks;
    }
    const struct side heavy =
                          side_near(inquiry, step, rs_budget_most_work_s(&inquiry->budget, step)),
                      light = side_near(inquiry, step, least_s);
    char *busy = rs_say_ranks(summary, heavy.chosen, step->first, step->end),
         *idle = rs_say_ranks(summary, light.chosen, step->first, step->end);
    const bool few_idle = 2 * light.count < heavy.count;
    finding->title = few_idle ? rs_format("Uneven work: too little for %s", idle)
                              : rs_format("Uneven work: the other ranks wait for %s", busy);
    finding->command =
        rs_command_to_view_top(summary, "rank", few_idle ? "mpi_share" : "mpi_share --reverse");
    finding->evidence = rs_format(
        "Outside MPI, %s worked for %s%s and %s for %s", busy, rs_show_seconds(heavy.mean_s).text,
        heavy.count > 1 ? " on average" : "", idle, rs_show_seconds(light.mean_s).text);
    rs_extend(&finding->evidence, "%s; the mean of all is %s.",
              light.count > 1 ? " on average" : "", rs_show_seconds(mean_s).text);
    rs_add_caveat_on_mpi_time(summary, step->first, step->end, finding);
    finding->advice = rs_strdup("Share the work out more evenly: turn on the program's load "
                                "balancing, or divide the problem another way.");
    if (ranks > 2 && heavy.count == 1 && heavy.chosen[0])
        rs_extend(&finding->advice, " Rank 0 often reads and writes the files for all, so also try "
                                    "writing output less often.");
    if (heavy.count > 1 && heavy.node != RS_NONE && summary->node_count > 1 &&
        heavy.count == summary->nodes[heavy.node].rank_count) {
        rs_extend(&finding->evidence, " The busy ones are all the ranks of node %s.",
                  summary->nodes[heavy.node].record->host);
        rs_extend(&finding->advice, " But first run on other nodes: if the imbalance goes away, "
                                    "that node is slow.");
    }
    free(busy);
    free(idle);
    free(heavy.chosen);
    free(light.chosen);
}

void rs_find_imbalance(struct rs_inquiry *inquiry)
{
    const struct rs_budget *budget = &inquiry->budget;
    struct rs_budget even = rs_budget_copy(budget);
    const struct rs_step_budget *worst = NULL;
    double worst_s = 0;
    for (const struct rs_step_budget *step = budget->steps;
         step < budget->steps + budget->step_count; step++) {
        const double mean_s = rs_budget_mean_work_s(budget, step),
                     excess_s = rs_budget_most_work_s(budget, step) - mean_s;
        if (!rs_wait_is_telling(step, excess_s, step->work_doubt_s))
            continue;
        for (size_t i = step->first; i < step->end; i++)
            even.work_s[i] = mean_s;
        if (excess_s > worst_s) {
            worst = step;
            worst_s = excess_s;
        }
    }
    if (!worst || !rs_is_notable(inquiry, &even, RS_NOTABLE_IN_PROGRAM)) {
        rs_budget_free(&even);
        return;
    }
    struct rs_finding finding = { .kind = "imbalance",
                                  .basis = "if every rank had the average amount of work" };
    describe(inquiry, worst, &finding);
    finding.time_s = rs_claim(inquiry, &even, RS_NOTABLE_IN_PROGRAM);
    rs_add_finding(inquiry, finding);
}
