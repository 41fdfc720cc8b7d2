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
    MOMENTS_IN_JIFFY = 200, /* at most */
    DOUBT_ONE_IN = 100,     /* of the thread's time since its first MPI call */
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

static uint64_t excess(uint64_t more, uint64_t less)
{
    return more > less ? more - less : 0;
}

static uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    return (uint64_t)((double)value * (double)numerator / (double)denominator);
}

/* Between two timed polls lie the program's work and one timestamp. That goes to MPI, or a rank
 * that only spins would seem to compute. Its cost is measured anew, since it changes with the clock
 * and with the core's other thread, and twice, since an interrupt may fall into one. */
static uint64_t cost_of_timestamps(uint64_t count)
{
    enum { READINGS = 8 };
    uint64_t readings[2 * READINGS + 1];
    for (size_t i = 0; i < sizeof readings / sizeof *readings; i++)
        readings[i] = rs_ticks();
    const uint64_t *middle = &readings[READINGS];
    return least(excess(*middle, readings[0]), excess(middle[READINGS], *middle)) * count /
           READINGS;
}

static void add_to_sample(struct rs_mpi_poll_sample *sample, uint64_t polls, uint64_t ticks,
                          uint64_t work)
{
    sample->timed.stretches++;
    sample->timed.polls += polls;
    sample->timed.ticks += ticks;
    sample->timed.work_ticks += work;
}

/* The whole sample so far goes for all stretches so far, so that it does not lag behind a program
 * whose pace changes. What was credited is not taken back, only set off. */
static uint64_t estimate_usual(struct rs_mpi_poll_sample *sample, uint64_t polls, uint64_t ticks)
{
    sample->untimed.polls += polls;
    sample->untimed.ticks += ticks;
    const uint64_t work =
        scaled(sample->timed.work_ticks, sample->untimed.polls, sample->timed.polls);
    const uint64_t credit =
        least(excess(sample->untimed.ticks, work + sample->untimed.credited_ticks), ticks);
    sample->untimed.credited_ticks += credit;
    return credit;
}

/* No sample can tell of a rare long delay. Its part up to the next jiffy is in doubt. */
static uint64_t estimate_delayed(struct rs_mpi_stretch *stretch,
                                 const struct rs_mpi_poll_sample *sample, uint64_t ticks,
                                 enum rs_mpi_stretch_end where)
{
    stretch->doubtful_ticks += least(ticks, MOMENTS_IN_JIFFY * rs_ticks_of_a_moment());
    if (where == RS_MPI_ANYWHERE)
        return excess(ticks, scaled(ticks, sample->timed.work_ticks, sample->timed.ticks));
    return where == RS_MPI_IN_POLL ? ticks : 0;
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
    const uint64_t now = rs_ticks(), ticks = excess(now, stretch->start);
    const uint64_t polls = counted->calls - stretch->calls_before;
    const bool usual = ticks <= rs_ticks_of_a_moment();
    if (stretch->call >= RS_MPI_UNTIMED && polls > 0) {
        counted->ticks += usual ? estimate_usual(sample, polls, ticks)
                                : estimate_delayed(stretch, sample, ticks, where);
        sample->untimed_calls += polls;
        tally->entered_at = now; /* rs_account_note_mpi looks for a change */
    } else if (polls > 0) {
        const uint64_t between = excess(ticks, counted->ticks - stretch->ticks_before);
        const uint64_t work = excess(between, cost_of_timestamps(polls));
        counted->ticks += between - work;
        if (stretch->is_sample && usual && ticks > 0)
            add_to_sample(sample, polls, ticks, work);
    }
    judge(stretch, polls, ticks);
    stretch->call = 0;
    stretch->is_resting = stretch->trust == 0;
    stretch->polls_left = stretch->is_resting ? POLLS_IN_REST : 0;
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
    if (stretch->is_resting)
        tally->calls[call].ticks += cost_of_timestamps(POLLS_IN_REST);
    rs_mpi_interrupt_stretch(tally, RS_MPI_ANYWHERE);
    if (stretch->polls_left > 0)
        return;
    stretch->polls_left = POLLS_IN_REST;
    stretch->is_resting = !may_begin(tally);
    if (stretch->is_resting)
        return;
    const bool is_trial = stretch->trust == 0;
    stretch->is_sample = !is_trial && (tally->poll_samples[call].timed.stretches < FEWEST_SAMPLES ||
                                       is_drawn(stretch));
    stretch->call = is_trial || stretch->is_sample ? call : call + RS_MPI_UNTIMED;
    stretch->polls_left = POLLS_IN_STRETCH - 1;
    stretch->calls_before = tally->calls[call].calls;
    stretch->ticks_before = tally->calls[call].ticks;
    stretch->jiffy = rs_jiffy();
    stretch->start = rs_ticks();
}
