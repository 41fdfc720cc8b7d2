/* What a preloaded tool adds to one MPI call, on one rank. Batches of the bare call, of the floor
 * and of the call as the loader binds it take turns, so that all three meet the same noise.
 *
 *   mpi_overhead ROUNDS CALLS   prints, per call, the medians of what the last two add, in ns
 *   mpi_overhead                does nothing, and prints its peak RSS in KiB */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"

#define WORLD MPI_COMM_WORLD
#define CALLS(X) X(Iprobe) X(Send) X(Allreduce) X(Testany) X(Irecv) X(Wait)
enum { MAX_ROUNDS = 1001 };

struct mpi {
#define POINTER(name) __typeof__(MPI_##name) *name; // NOLINT(bugprone-macro-parentheses)
    CALLS(POINTER)
};

static struct mpi bare;
static MPI_Comm duplicate;
static MPI_Request never[4];

/* The floor: two timestamps, added to a thread's row. */
static _Thread_local struct {
    volatile uint64_t calls, ticks;
} row;

#define FLOOR(name, parameters, arguments)      \
    static int floor_##name parameters          \
    {                                           \
        const uint64_t start = rs_ticks();      \
        const int result = bare.name arguments; \
        row.ticks += rs_ticks() - start;        \
        row.calls++;                            \
        return result;                          \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
FLOOR(Iprobe, (int a, int b, MPI_Comm c, int *d, MPI_Status *e), (a, b, c, d, e))
FLOOR(Send, (const void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f), (a, b, c, d, e, f))
FLOOR(Allreduce, (const void *a, void *b, int c, MPI_Datatype d, MPI_Op e, MPI_Comm f),
      (a, b, c, d, e, f))
FLOOR(Testany, (int a, MPI_Request *b, int *c, int *d, MPI_Status *e), (a, b, c, d, e))
FLOOR(Irecv, (void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request *g),
      (a, b, c, d, e, f, g))
FLOOR(Wait, (MPI_Request * a, MPI_Status *b), (a, b))
// NOLINTEND(bugprone-macro-parentheses)

static double out, in;
static int flag, found, turn;

static void iprobe(const struct mpi *mpi)
{
    mpi->Iprobe(0, 1, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void send_to_null(const struct mpi *mpi)
{
    mpi->Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
}

static void send_on(const struct mpi *mpi, const struct mpi *receiver, MPI_Comm comm)
{
    MPI_Request request;
    receiver->Irecv(&in, 1, MPI_DOUBLE, 0, 0, comm, &request);
    mpi->Send(&out, 1, MPI_DOUBLE, 0, 0, comm);
    receiver->Wait(&request, MPI_STATUS_IGNORE);
}

static void send(const struct mpi *mpi)
{
    send_on(mpi, &bare, WORLD);
}

static void send_on_duplicate(const struct mpi *mpi)
{
    send_on(mpi, &bare, duplicate);
}

static void send_bytes(const struct mpi *mpi, int count, MPI_Datatype type)
{
    MPI_Request request;
    bare.Irecv(&in, sizeof in, type, 0, 0, WORLD, &request);
    mpi->Send(&out, count, type, 0, 0, WORLD);
    bare.Wait(&request, MPI_STATUS_IGNORE);
}

static void send_new_size(const struct mpi *mpi)
{
    send_bytes(mpi, 8 - (turn ^= 1), MPI_BYTE);
}

static void send_new_type(const struct mpi *mpi)
{
    send_bytes(mpi, 8, (turn ^= 1) ? MPI_CHAR : MPI_BYTE);
}

static void irecv_and_wait(const struct mpi *mpi)
{
    send_on(&bare, mpi, WORLD);
}

static void allreduce(const struct mpi *mpi)
{
    mpi->Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void testany(const struct mpi *mpi)
{
    mpi->Testany(4, never, &found, &flag, MPI_STATUS_IGNORE);
}

/* Callgrind counts inside this function, and writes a total each time that it returns. */
double batch(void (*step)(const struct mpi *), const struct mpi *mpi, long calls);
__attribute__((noinline)) double batch(void (*step)(const struct mpi *), const struct mpi *mpi,
                                       long calls)
{
    const uint64_t start = rs_now_ns();
    for (long i = 0; i < calls; i++)
        step(mpi);
    return (double)(rs_now_ns() - start) / (double)calls;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, long count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

#define AS_FLOOR(name) floor_##name,
#define AS_BOUND(name) MPI_##name,
static const struct mpi bound = { CALLS(AS_BOUND) };

static void compare(const char *name, void (*step)(const struct mpi *), long rounds, long calls)
{
    static const struct mpi floor = { CALLS(AS_FLOOR) };
    double floor_adds[MAX_ROUNDS], tool_adds[MAX_ROUNDS];
    for (long round = 0; round < rounds; round++) {
        const double alone = batch(step, &bare, calls);
        floor_adds[round] = batch(step, &floor, calls) - alone;
        tool_adds[round] = batch(step, &bound, calls) - alone;
    }
    printf("%s: %.2f %.2f\n", name, median(floor_adds, rounds), median(tool_adds, rounds));
}

static void compare_all(long rounds, long calls)
{
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &library);
    void *handle = dlopen(library.dli_fname, RTLD_LAZY);
#define FIND(name) bare.name = dlsym(handle, "PMPI_" #name);
    CALLS(FIND)

    MPI_Comm_dup(WORLD, &duplicate);
    compare("Iprobe", iprobe, rounds, calls);
    compare("Send to PROC_NULL", send_to_null, rounds, calls);
    compare("Allreduce", allreduce, rounds, calls);
    compare("Send", send, rounds, calls);
    compare("Send, a new size", send_new_size, rounds, calls);
    compare("Send, a new type", send_new_type, rounds, calls);
    compare("Send, other communicator", send_on_duplicate, rounds, calls);
    compare("Irecv and Wait", irecv_and_wait, rounds, calls);
    for (int i = 0; i < 4; i++)
        MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 2, WORLD, &never[i]);
    compare("Testany of 4", testany, rounds, calls);
    for (int i = 0; i < 4; i++)
        MPI_Cancel(&never[i]);
    MPI_Waitall(4, never, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    struct rusage usage;
    MPI_Init(&argc, &argv);
    if (argc == 3 && strtol(argv[1], NULL, 10) <= MAX_ROUNDS)
        compare_all(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    MPI_Barrier(WORLD);
    MPI_Finalize();
    if (argc == 1 && getrusage(RUSAGE_SELF, &usage) == 0)
        printf("peak: %ld\n", usage.ru_maxrss);
    return 0;
}
