#include "probe/mpi/polls.h"

#include <stdlib.h>
#include <string.h>

#include "counters/clock.h"
#include "probe/protocol.h"

enum {
    POLLS_IN_STRETCH = 128,
    POLLS_IN_REST = 2048, /* each timed, before another stretch is tried */
    SAMPLED_ONE_IN = 16,
    FEWEST_SAMPLES = 8,
    /* A stretch is worth its ends if it has this many polls, at most some 400 ns apart. */
    FEWEST_POLLS = 16,
    POLLS_IN_MOMENT = 256,
    MOST_TRUST = 32,
    MOMENTS_IN_TICK = 200, /* at most */
    DOUBT_ONE_IN = 100,    /* of the thread's time since its first MPI call */
};

static _Atomic bool times_every_poll;

void rs_mpi_polls_configure(void)
{
    const char *setting = getenv(RS_ENV_TIME_EVERY_POLL);
    times_every_poll = setting && *setting && strcmp(setting, "0") != 0;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t share_of(const struct rs_mpi_poll_sample *sample, uint64_t ticks)
{
    return (uint64_t)((double)ticks * (double)sample->poll_ticks / (double)sample->ticks);
}

/* The share of the whole sample so far goes for all stretches so far, so that it does not lag
 * behind a program whose pace changes. What was credited is not taken back, only set off. */
static uint64_t estimate_usual(struct rs_mpi_poll_sample *sample, uint64_t ticks)
{
    sample->untimed_ticks += ticks;
    const uint64_t before = sample->credited_ticks, due = share_of(sample, sample->untimed_ticks);
    const uint64_t credit = due > before ? least(due - before, ticks) : 0;
    sample->credited_ticks += credit;
    return credit;
}

/* No sample can tell of a rare long delay. Its part up to the first tick is in doubt. */
static uint64_t estimate_delayed(struct rs_mpi_stretch *stretch,
                                 const struct rs_mpi_poll_sample *sample, uint64_t ticks,
                                 enum rs_mpi_stretch_end where)
{
    stretch->doubtful_ticks += least(ticks, MOMENTS_IN_TICK * rs_ticks_of_a_moment());
    return where == RS_MPI_IN_POLL ? ticks : where == RS_MPI_ANYWHERE ? share_of(sample, ticks) : 0;
}

static void judge(struct rs_mpi_stretch *stretch, uint64_t polls, uint64_t ticks)
{
    if (polls >= FEWEST_POLLS && ticks * POLLS_IN_MOMENT <= polls * rs_ticks_of_a_moment())
        stretch->trust += stretch->trust < MOST_TRUST;
    else
        stretch->trust -= stretch->trust > 0;
}

void rs_mpi_end_stretch(struct rs_mpi_tally *tally, enum rs_mpi_stretch_end where)
{
    struct rs_mpi_stretch *stretch = &tally->stretch;
    const uint32_t call = stretch->call % RS_MPI_UNTIMED;
    struct rs_mpi_call_tally *counted = &tally->calls[call];
    struct rs_mpi_poll_sample *sample = &tally->poll_samples[call];
    const uint64_t now = rs_ticks(), ticks = now > stretch->start ? now - stretch->start : 0;
    const uint64_t polls = counted->calls - stretch->calls_before;
    const bool usual = ticks <= rs_ticks_of_a_moment();
    if (stretch->call >= RS_MPI_UNTIMED && polls > 0) {
        counted->ticks +=
            usual ? estimate_usual(sample, ticks) : estimate_delayed(stretch, sample, ticks, where);
        sample->untimed_calls += polls;
        tally->entered_at = now; /* rs_account_note_mpi looks for a change */
    } else if (stretch->is_sample && polls > 0 && usual && ticks > 0) {
        sample->stretches++;
        sample->ticks += ticks;
        sample->poll_ticks += counted->ticks - stretch->ticks_before;
    }
    judge(stretch, polls, ticks);
    stretch->call = 0;
    stretch->polls_left = stretch->trust > 0 ? 0 : POLLS_IN_REST;
}

/* By chance, or the sample could fall into step with a loop of the program's. */
static bool is_drawn(struct rs_mpi_stretch *stretch)
{
    stretch->lot = stretch->lot * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (stretch->lot >> 32) % SAMPLED_ONE_IN == 0;
}

/* A trial needs no clock, and most programs never get further: they are spared the search. */
static bool may_begin(const struct rs_mpi_tally *tally)
{
    const struct rs_mpi_stretch *stretch = &tally->stretch;
    return !times_every_poll &&
           stretch->doubtful_ticks * DOUBT_ONE_IN <= tally->entered_at - tally->first_entered_at &&
           (stretch->trust == 0 || rs_coarse_clock_start());
}

void rs_mpi_turn_stretch(struct rs_mpi_tally *tally, uint32_t call)
{
    struct rs_mpi_stretch *stretch = &tally->stretch;
    rs_mpi_interrupt_stretch(tally, RS_MPI_ANYWHERE);
    if (stretch->polls_left > 0)
        return;
    stretch->polls_left = POLLS_IN_REST;
    if (!may_begin(tally))
        return;
    const bool is_trial = stretch->trust == 0;
    stretch->is_sample =
        !is_trial && (tally->poll_samples[call].stretches < FEWEST_SAMPLES || is_drawn(stretch));
    stretch->call = is_trial || stretch->is_sample ? call : call + RS_MPI_UNTIMED;
    stretch->polls_left = POLLS_IN_STRETCH - 1;
    stretch->calls_before = tally->calls[call].calls;
    stretch->ticks_before = tally->calls[call].ticks;
    stretch->tick = rs_coarse_tick();
    stretch->start = rs_ticks();
}
