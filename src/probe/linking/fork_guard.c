#include "probe/linking/fork_guard.h"

#include "probe/kernel.h"
#include "probe/probe.h"

enum { PAUSE_US = 50, MOST_PAUSES = 5000 };

/* Signed, since a signal handler may fork between the changes to a count and to the thread's own.
 */
static _Atomic int32_t holds, forks;
static RS_THREAD_LOCAL int32_t own_holds, own_forks;
/* Nobody waits for one that another has waited for in vain. */
static _Atomic bool hold_is_stuck, fork_is_stuck;

/* The last to end clears the mark, and may just have done so. */
static void mark_stuck(_Atomic bool *is_stuck, const _Atomic int32_t *count)
{
    *is_stuck = true;
    if (*count == 0)
        *is_stuck = false;
}

void rs_fork_guard_take(void)
{
    holds++;
    if (own_holds++ > 0)
        return;
    for (int pauses = 0; forks > own_forks && !fork_is_stuck; pauses++) {
        if (pauses == MOST_PAUSES) {
            mark_stuck(&fork_is_stuck, &forks);
            return;
        }
        rs_sleep_us(PAUSE_US);
    }
}

void rs_fork_guard_release(void)
{
    own_holds--;
    if (--holds == 0)
        hold_is_stuck = false;
}

/* It is the fork that gives way, or a stream of them could stop every dlopen. */
static void before_fork(void)
{
    own_forks++;
    forks++;
    for (int pauses = 0; holds > own_holds && !hold_is_stuck; pauses++) {
        if (pauses == MOST_PAUSES) {
            mark_stuck(&hold_is_stuck, &holds);
            return;
        }
        forks--;
        rs_sleep_us(PAUSE_US);
        forks++;
    }
}

static void in_parent(void)
{
    if (--forks == 0)
        fork_is_stuck = false;
    own_forks--;
}

static void in_child(void)
{
    holds = own_holds;
    forks = --own_forks;
    hold_is_stuck = fork_is_stuck = false;
}

void rs_fork_guard_start(void)
{
    __register_atfork(before_fork, in_parent, in_child, NULL);
}
