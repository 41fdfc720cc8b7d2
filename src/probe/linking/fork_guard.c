#include "probe/linking/fork_guard.h"

#include "probe/kernel.h"
#include "probe/probe.h"

enum { PAUSE_US = 50, MOST_PAUSES = 5000 };

static _Atomic uint32_t holds, forks;
static RS_THREAD_LOCAL uint32_t own_holds, own_forks;

void rs_fork_guard_take(void)
{
    holds++;
    if (own_holds++ > 0)
        return;
    for (int pauses = 0; forks > own_forks && pauses < MOST_PAUSES; pauses++)
        rs_sleep_us(PAUSE_US);
}

void rs_fork_guard_release(void)
{
    own_holds--;
    holds--;
}

/* It is the fork that gives way, or a stream of them could stop every dlopen. */
static void before_fork(void)
{
    own_forks++;
    forks++;
    for (int pauses = 0; holds > own_holds && pauses < MOST_PAUSES; pauses++) {
        forks--;
        rs_sleep_us(PAUSE_US);
        forks++;
    }
}

static void in_parent(void)
{
    forks--;
    own_forks--;
}

static void in_child(void)
{
    holds = own_holds;
    forks = --own_forks;
}

void rs_fork_guard_start(void)
{
    __register_atfork(before_fork, in_parent, in_child, NULL);
}
