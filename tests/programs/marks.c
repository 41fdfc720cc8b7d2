/* marks STEP...: marks regions as its arguments say, through rankstat's functions or, built with
 * -DWITH_LIKWID or -DWITH_PAPI, through that library's. A mark that fails prints what it returned.
 * "t1:STEP" is for one thread alone, and with -DWITH_MPI "r1:STEP" for one rank.
 *
 *   +NAME  -NAME  begin and end. The name is always at one address; "NULL" is the null pointer
 *   names=N       N regions, one after another       nest=N  N regions, one inside another
 *   times=N       the steps up to `done`, N times    threads=N  those up to `join`, in N threads
 *   meet          waits for the other threads        barrier    and for the other ranks
 *   touch=PAGES  burn=MS  sleep=MS  spin=TURNS  pin=CPU  raise=SIGNAL  close=FD  system=TEXT
 *   open=N        N times, a file of its own     unread     says which are closed or were read
 *   exec          the remaining steps run in a new image
 *   fork          they run in a child, and then in its parent
 *   reset=NAME  get=NAME  of LIKWID                  read=NAME  of PAPI */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "workload.h"

#if defined(WITH_LIKWID)
#include <likwid.h>
#define BEGIN likwid_markerStartRegion
#define END likwid_markerStopRegion
#elif defined(WITH_PAPI)
#include <papi.h>
#define BEGIN PAPI_hl_region_begin
#define END PAPI_hl_region_end
#else
#include <rankstat.h>
#define BEGIN(name) (rankstat_region_begin(name), 0)
#define END(name) (rankstat_region_end(name), 0)
#endif

enum { MOST_THREADS = 16, LONGEST_NAME = 4096 };

static char *program;
static int rank, last_opened;
static pthread_barrier_t meeting;
static __thread long thread_number;

static void check(const char *step, int result)
{
    if (result != 0)
        printf("%s: %d\n", step, result);
}

static void mark(const char *step)
{
    static __thread char text[LONGEST_NAME];
    snprintf(text, sizeof text, "%s", step + 1);
    const char *name = strcmp(text, "NULL") == 0 ? NULL : text;
    errno = EDOM;
    const int result = *step == '+' ? BEGIN(name) : END(name);
#if !defined(WITH_LIKWID) && !defined(WITH_PAPI)
    check("errno", errno == EDOM ? 0 : errno);
#endif
    check(step, result);
}

static void mark_number(char sign, long index)
{
    char step[32];
    snprintf(step, sizeof step, "%cregion %ld", sign, index);
    mark(step);
}

static const char *value_of(const char *step, const char *key)
{
    const size_t length = strlen(key);
    return strncmp(step, key, length) == 0 && step[length] == '=' ? step + length + 1 : NULL;
}

static void take_library_step(const char *step)
{
    const char *name = NULL;
#if defined(WITH_LIKWID)
    if ((name = value_of(step, "reset"))) {
        check(step, likwid_markerResetRegion(name));
    } else if ((name = value_of(step, "get"))) {
        int count = 1, calls = -1;
        double event = -1, time_s = -1;
        likwid_markerGetRegion(name, &count, &event, &time_s, &calls);
        printf("%d %.0f %f %d\n", count, event, time_s, calls);
    }
#elif defined(WITH_PAPI)
    if ((name = value_of(step, "read")))
        check(step, PAPI_hl_read(name));
#elif defined(WITH_MPI)
    if (strcmp(name = step, "barrier") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
#endif
    if (!name)
        abort();
}

static void pin(long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    check("pin", sched_setaffinity(0, sizeof set, &set));
}

static void take_step(const char *step)
{
    const char *value;
    if (*step == '+' || *step == '-') {
        mark(step);
    } else if ((value = value_of(step, "names"))) {
        for (long i = 0; i < 2 * number(value); i++)
            mark_number("+-"[i % 2], i / 2);
    } else if ((value = value_of(step, "nest"))) {
        for (long i = 0; i < number(value); i++)
            mark_number('+', i);
        for (long i = number(value); i-- > 0;)
            mark_number('-', i);
    } else if ((value = value_of(step, "touch"))) {
        touch_pages(number(value));
    } else if ((value = value_of(step, "burn"))) {
        burn_ms(number(value));
    } else if ((value = value_of(step, "sleep"))) {
        sleep_ms(number(value));
    } else if ((value = value_of(step, "spin"))) {
        spin((uint64_t)number(value));
    } else if ((value = value_of(step, "pin"))) {
        pin(number(value));
    } else if ((value = value_of(step, "raise"))) {
        raise((int)number(value));
    } else if ((value = value_of(step, "close"))) {
        closefrom((int)number(value));
    } else if ((value = value_of(step, "open"))) {
        for (long i = 0; i < number(value); i++)
            last_opened = open(program, O_RDONLY);
    } else if (strcmp(step, "unread") == 0) {
        for (int fd = 3; fd <= last_opened; fd++)
            check(step, lseek(fd, 0, SEEK_CUR) == 0 ? 0 : fd);
    } else if ((value = value_of(step, "system"))) {
        check("system", system(value));
    } else if (strcmp(step, "meet") == 0) {
        pthread_barrier_wait(&meeting);
    } else if (strcmp(step, "fork") == 0) {
        if (fork() != 0)
            wait(NULL);
    } else {
        take_library_step(step);
    }
}

/* The step without its prefixes, or NULL if it is another's. */
static const char *own_step(const char *step)
{
    while ((*step == 't' || *step == 'r') && step[1] && step[2] == ':') {
        if (step[1] - '0' != (*step == 't' ? thread_number : rank))
            return NULL;
        step += 3;
    }
    return step;
}

static char **follow(char **steps);

struct start {
    char **steps;
    long number;
};

static void *start_thread(void *data)
{
    const struct start *start = data;
    thread_number = start->number;
    return follow(start->steps);
}

static char **follow_in_threads(char **steps, long count)
{
    pthread_t threads[MOST_THREADS];
    struct start starts[MOST_THREADS];
    if (count > MOST_THREADS)
        abort();
    pthread_barrier_init(&meeting, NULL, (unsigned)count);
    for (long i = 1; i < count; i++) {
        starts[i] = (struct start){ steps, i };
        pthread_create(&threads[i], NULL, start_thread, &starts[i]);
    }
    char **rest = follow(steps);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    return rest;
}

/* Gives the steps after the one that ends the block. */
static char **follow(char **steps)
{
    while (*steps) {
        const char *step = own_step(*steps++), *value;
        if (!step)
            continue;
        if (strcmp(step, "done") == 0 || strcmp(step, "join") == 0)
            break;
        if (strcmp(step, "exec") == 0) {
            steps[-1] = program;
            execv(program, steps - 1);
        } else if ((value = value_of(step, "threads"))) {
            steps = follow_in_threads(steps, number(value));
        } else if ((value = value_of(step, "times"))) {
            for (long i = 1; i < number(value); i++)
                follow(steps);
            steps = follow(steps);
        } else {
            take_step(step);
        }
    }
    return steps;
}

int main(int argc, char **argv)
{
    (void)argc;
    program = argv[0];
#if defined(WITH_MPI)
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    follow(argv + 1);
    MPI_Finalize();
#elif defined(WITH_LIKWID)
    likwid_markerInit();
    likwid_markerThreadInit();
    follow(argv + 1);
    likwid_markerClose();
#else
    follow(argv + 1);
#endif
    return 0;
}
