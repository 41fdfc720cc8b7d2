/* budget.h - the part of a job's time that no finding has claimed yet.
 *
 * A step lasts as long as its busiest rank works, plus the time in which even that rank is in MPI.
 * A rule changes a copy of the budget as its fix would change the job, and what the total falls by
 * is its stake. So no second is claimed twice. The busiest rank may be another in each run, so the
 * work is kept run by run, and the mean over the runs is taken last. */
#ifndef RS_FINDINGS_BUDGET_H
#define RS_FINDINGS_BUDGET_H
#include "analysis/reduce/summary.h"

struct rs_step_budget {
    size_t first, end; /* its ranks */
    double communication_s;
    bool crowded; /* its threads took turns on CPUs, so who waited for whom means nothing */
    bool broken;  /* ranks are missing or unseen, or waited for one that had died or hung */
    /* The time that other programs took: from its worst-hit rank, and from all its ranks. */
    double most_taken_s, all_taken_s;
    double work_doubt_s; /* how far off a rank's work may be, after that time was given back */
};

/* Imported counts have no ranks, and get one step with one entry of `work_s`. */
struct rs_budget {
    struct rs_step_budget *steps;
    size_t step_count;
    double *work_s; /* per rank of the summary, then per run used */
    size_t rank_count, run_count;
    double weight; /* below 1 if steps ran side by side */
};

struct rs_budget rs_budget_of(const struct rs_summary *summary);
struct rs_budget rs_budget_copy(const struct rs_budget *budget);
void rs_budget_free(struct rs_budget *budget);

double rs_budget_total_s(const struct rs_budget *budget);
/* The rank's `run_count` entries. */
double *rs_budget_runs_of(const struct rs_budget *budget, size_t rank);
double rs_budget_work_s(const struct rs_budget *budget, size_t rank);
double rs_budget_most_work_s(const struct rs_budget *budget, const struct rs_step_budget *step);
double rs_budget_mean_work_s(const struct rs_budget *budget, const struct rs_step_budget *step);
void rs_budget_scale(struct rs_budget *budget, size_t rank, double factor);
void rs_budget_shorten(struct rs_budget *budget, size_t rank, double saved_s);
/* Gives each of the step's ranks the mean work of its run. */
void rs_budget_level(struct rs_budget *budget, const struct rs_step_budget *step);
/* Takes that share off the time in which the ranks computed, and did not sleep. */
void rs_budget_speed_up(struct rs_budget *budget, const struct rs_summary *summary, double share);
/* Takes off the time for which each rank had no CPU: from its work and its MPI calls alike, and in
 * the runs in which it queued. */
void rs_budget_give_back(struct rs_budget *budget, const struct rs_summary *summary,
                         const double *lost_s);

/* Whether waiting for `wait_s` is the program's own fault, if other programs can have caused up to
 * `doubt_s` of it. */
static inline bool rs_wait_is_telling(const struct rs_step_budget *step, double wait_s,
                                      double doubt_s)
{
    return !step->crowded && !step->broken && wait_s > doubt_s;
}

static inline bool rs_lacked_cpus(const struct rs_step_budget *step)
{
    return step->crowded || step->all_taken_s > 0;
}
#endif
