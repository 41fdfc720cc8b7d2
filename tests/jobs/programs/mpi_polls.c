/* Polls as fast as it can. */
#include <pthread.h>
#include <unistd.h>

#include "mpi_scenario.h"

enum { POLLS = 200000, DELAY_MS = 300, THREADS = 4 };

static void probe_in_vain(void)
{
    int flag;
    for (int i = 0; i < POLLS; i++) {
        MPI_Iprobe(0, 0, WORLD, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
    }
}

static int test_with(int kind, MPI_Request *request)
{
    int found = 0, index;
    if (kind == 0)
        MPI_Test(request, &found, MPI_STATUS_IGNORE);
    else if (kind == 1)
        MPI_Testany(1, request, &index, &found, MPI_STATUS_IGNORE);
    else if (kind == 2)
        MPI_Testall(1, request, &found, MPI_STATUSES_IGNORE);
    else
        MPI_Testsome(1, request, &found, &index, MPI_STATUSES_IGNORE);
    return found;
}

/* Rank 0 spins for 20 messages of 100 bytes with each kind of test, and prints how often. */
static void each_kind(void)
{
    for (int kind = 0; kind < 4; kind++) {
        long calls = 0;
        for (int round = 0; round < 20; round++) {
            MPI_Request request;
            if (rank == 1) {
                MPI_Recv(in, 0, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
                MPI_Send(out, 100, MPI_BYTE, 0, 1, WORLD);
                continue;
            }
            MPI_Irecv(in, sizeof in, MPI_BYTE, 1, 1, WORLD, &request);
            for (int i = 0; i < POLLS / 20; i++, calls++)
                CHECK(!test_with(kind, &request));
            MPI_Send(out, 0, MPI_BYTE, 1, 1, WORLD);
            while (calls++, !test_with(kind, &request))
                continue;
        }
        if (rank == 0)
            printf("%ld\n", calls);
    }
    MPI_Message message;
    int flag;
    for (int i = 0; i < POLLS; i++)
        MPI_Improbe(0, 0, WORLD, &flag, &message, MPI_STATUS_IGNORE);
}

/* With mpi_other_tool.c, the tag makes the poll last. */
static void long_poll(void)
{
    int flag;
    probe_in_vain();
    MPI_Iprobe(0, DELAY_MS, WORLD, &flag, MPI_STATUS_IGNORE);
    probe_in_vain();
}

static void long_gap(void)
{
    probe_in_vain();
    usleep(DELAY_MS * 1000);
    probe_in_vain();
}

static void paused(void)
{
    probe_in_vain();
    MPI_Pcontrol(0);
    probe_in_vain();
    MPI_Pcontrol(1);
    probe_in_vain();
}

static void *probe_in_thread(void *unused)
{
    probe_in_vain();
    return unused;
}

static void threads(void)
{
    pthread_t team[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&team[i], NULL, probe_in_thread, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(team[i], NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = { SCENARIO(each_kind),
                                                 SCENARIO(long_poll),
                                                 SCENARIO(long_gap),
                                                 SCENARIO(paused),
                                                 SCENARIO(threads),
                                                 SCENARIO(probe_in_vain),
                                                 { 0 } };
    return run_scenario(argc, argv, scenarios);
}
