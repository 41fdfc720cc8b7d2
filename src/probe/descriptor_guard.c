#include "probe/descriptor_guard.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "probe/files/slots.h"
#include "probe/kernel.h"
#include "probe/linking/objects.h"
#include "probe/probe.h"
#include "probe/sandbox.h"
#include "probe/timeout.h"

enum { PAUSE_US = 50 };

static _Atomic bool is_held;
static _Atomic uint32_t takings, placing_threads;
static RS_THREAD_LOCAL bool holds; /* a signal handler must not wait for its own thread */

/* Bounded, since a signal handler may leave the holder's frame by longjmp. */
static bool wait_until_free(void)
{
    struct rs_timeout timeout = rs_timeout_start(RS_ANSWER_TIMEOUT_MS);
    for (uint32_t seen = takings; is_held; rs_sleep_us(PAUSE_US)) {
        if (seen != takings)
            rs_timeout_restart(&timeout);
        seen = takings;
        if (rs_timeout_expired(&timeout))
            return false;
    }
    return true;
}

bool rs_descriptor_guard_take(struct rs_descriptor_guard *guard)
{
    if (holds || !rs_sandbox_allows_sockets())
        return false;
    while (atomic_exchange(&is_held, true))
        if (!wait_until_free())
            return false;
    holds = true;
    takings++;
    guard->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    struct rs_timeout timeout = rs_timeout_start(RS_ANSWER_TIMEOUT_MS);
    while (placing_threads > 0 && !rs_timeout_expired(&timeout))
        rs_sleep_us(PAUSE_US);
    return true;
}

void rs_descriptor_guard_release(const struct rs_descriptor_guard *guard)
{
    is_held = false;
    holds = false;
    pthread_setcancelstate(guard->cancel_state, NULL);
    errno = guard->error;
}

void rs_descriptor_guard_reset_in_child(void)
{
    if (!is_held && placing_threads == 0) /* a write would copy the page */
        return;
    is_held = false;
    holds = false;
    placing_threads = 0;
}

static void begin_placing(void)
{
    bool may_wait = !holds;
    placing_threads++;
    while (may_wait && is_held) {
        placing_threads--;
        may_wait = wait_until_free();
        placing_threads++;
    }
}

RS_EXPORT int dup2(int fd, int fd2)
{
    static void *_Atomic next;
    begin_placing();
    const int result = RS_NEXT(&next, dup2)(fd, fd2);
    placing_threads--;
    rs_forget_descriptor(fd2);
    return result;
}

RS_EXPORT int dup3(int fd, int fd2, int flags)
{
    static void *_Atomic next;
    begin_placing();
    const int result = RS_NEXT(&next, dup3)(fd, fd2, flags);
    placing_threads--;
    rs_forget_descriptor(fd2);
    return result;
}
