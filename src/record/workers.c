#include "record/workers.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/cpu_list.h"
#include "base/library_call.h"
#include "base/memory.h"
#include "record/json_fields.h"

/* Each helper's heap and stack take over 70 MB of `ulimit -v`. */
#define AMPLE_ADDRESS_SPACE ((rlim_t)4 << 30)
#define ADDRESS_SPACE_PER_THREAD ((rlim_t)512 << 20)

/* With one condition, each turn would wake every thread. */
enum { CONDITIONS = 64 };

struct rs_workers {
    size_t count;
    rs_work *work;
    void *context;
    atomic_size_t next;

    pthread_mutex_t lock;                /* of what follows */
    pthread_cond_t has_come[CONDITIONS]; /* by the turn's remainder */
    size_t turn;
};

static size_t most_helpers(void)
{
    struct rlimit space;
    /* A helper that ran out of memory would end the library's program. Other users' results are
     * loaded side by side already. */
    if (rs_library_path() || rs_stored_is_distrusted() || getrlimit(RLIMIT_AS, &space) != 0 ||
        space.rlim_cur < AMPLE_ADDRESS_SPACE)
        return 0;
    const rlim_t cpus = rs_usable_cpu_count(), fitting = space.rlim_cur / ADDRESS_SPACE_PER_THREAD;
    return (size_t)(cpus < fitting ? cpus : fitting) - 1;
}

static void *work_on_rest(void *context)
{
    struct rs_workers *workers = context;
    for (size_t index; (index = workers->next++) < workers->count;)
        workers->work(workers, index, workers->context);
    return NULL;
}

/* Gives how many started. */
static size_t start_helpers(struct rs_workers *workers, size_t wanted, pthread_t *threads)
{
    const size_t most = most_helpers();
    size_t count = 0;
    sigset_t all, before; /* signals stay the caller's */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (count < wanted && count < most &&
           pthread_create(&threads[count], NULL, work_on_rest, workers) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

void rs_work_on_all(size_t count, size_t helpers, rs_work *work, void *context)
{
    struct rs_workers workers = { count, work, context, .lock = PTHREAD_MUTEX_INITIALIZER };
    for (size_t i = 0; i < CONDITIONS; i++)
        workers.has_come[i] = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    const size_t wanted = helpers < count ? helpers : count - (count > 0);
    pthread_t *threads = rs_alloc(wanted, sizeof *threads);
    const size_t started = wanted > 0 ? start_helpers(&workers, wanted, threads) : 0;
    work_on_rest(&workers);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

void rs_begin_turn(struct rs_workers *workers, size_t index)
{
    pthread_mutex_lock(&workers->lock);
    while (workers->turn != index)
        pthread_cond_wait(&workers->has_come[index % CONDITIONS], &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

void rs_end_turn(struct rs_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->turn++;
    pthread_cond_broadcast(&workers->has_come[workers->turn % CONDITIONS]);
    pthread_mutex_unlock(&workers->lock);
}
