/* Point-to-point scenarios. Every receive offers more room than its message needs. */
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the ways to end a request
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#include "mpi_scenario.h"

enum { ROOM = 1000 };

static void post_receives(int count, MPI_Request *requests)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(in + (size_t)i * ROOM, ROOM, MPI_CHAR, previous, i, WORLD, &requests[i]);
}

static void send_modes(void)
{
    static char buffered[4 * ROOM];
    MPI_Request requests[12];
    void *detached;
    int length;
    MPI_Buffer_attach(buffered, sizeof buffered);
    post_receives(8, requests);
    MPI_Barrier(WORLD);
    MPI_Send(out, 10, MPI_CHAR, next, 0, WORLD);
    MPI_Bsend(out, 20, MPI_CHAR, next, 1, WORLD);
    MPI_Ssend(out, 30, MPI_CHAR, next, 2, WORLD);
    MPI_Rsend(out, 40, MPI_CHAR, next, 3, WORLD);
    MPI_Isend(out, 50, MPI_CHAR, next, 4, WORLD, &requests[8]);
    MPI_Ibsend(out, 60, MPI_CHAR, next, 5, WORLD, &requests[9]);
    MPI_Issend(out, 70, MPI_CHAR, next, 6, WORLD, &requests[10]);
    MPI_Irsend(out, 80, MPI_CHAR, next, 7, WORLD, &requests[11]);
    MPI_Waitall(12, requests, MPI_STATUSES_IGNORE);
    MPI_Buffer_detach(&detached, &length);

    MPI_Sendrecv(out, rank + 1, MPI_INT, next, 0, in, ROOM, MPI_INT, MPI_ANY_SOURCE, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, 3, MPI_DOUBLE, next, 1, previous, 1, WORLD, MPI_STATUS_IGNORE);

    MPI_Send(out, ROOM, MPI_CHAR, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(in, ROOM, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, ROOM, MPI_CHAR, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Irecv(in, ROOM, MPI_CHAR, previous, 99, WORLD, &requests[1]);
    MPI_Cancel(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Gives how many of the three requests it completed. */
static int complete(int way, int first, MPI_Request *requests, MPI_Status *statuses)
{
    MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    int done = 1, index, indices[3];
    switch (way) {
    case 0:
        MPI_Wait(&requests[first], status);
        return 1;
    case 1:
        MPI_Test(&requests[first], &done, status);
        return done;
    case 2:
        MPI_Waitany(3, requests, &index, status);
        return 1;
    case 3:
        MPI_Testany(3, requests, &index, &done, status);
        return done;
    case 4:
        MPI_Waitall(3, requests, statuses);
        return 3;
    case 5:
        MPI_Testall(3, requests, &done, statuses);
        return 3 * done;
    case 6:
        MPI_Waitsome(3, requests, &done, indices, statuses);
        return done;
    default:
        MPI_Testsome(3, requests, &done, indices, statuses);
        return done;
    }
}

/* Messages of 100, 10 and 1 bytes, completed in 8 ways, with statuses and without. */
static void completions(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    for (int round = 0; round < 16; round++) {
        post_receives(3, requests);
        for (int tag = 2, bytes = 100; tag >= 0; tag--, bytes /= 10)
            MPI_Send(out, bytes, MPI_CHAR, next, tag, WORLD);
        for (int done = 0; done < 3;)
            done += complete(round / 2, done, requests, round % 2 ? statuses : MPI_STATUSES_IGNORE);
        if (round % 2)
            CHECK(statuses[0].MPI_SOURCE == previous);
        complete(round / 2, 0, requests, MPI_STATUSES_IGNORE); /* all are null by now */
    }
}

static void probes(void)
{
    MPI_Message message;
    MPI_Request request;
    for (int tag = 1; tag <= 3; tag++)
        MPI_Send(out, tag, MPI_INT, next, tag, WORLD);
    MPI_Probe(previous, 1, WORLD, MPI_STATUS_IGNORE);
    int found;
    MPI_Iprobe(previous, 1, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(in, ROOM, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(previous, 2, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (found = 0; !found;)
        MPI_Improbe(previous, 3, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, ROOM, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in, ROOM, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Datatype triple;
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    MPI_Recv_init(in, ROOM, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 2, triple, next, 0, WORLD, &requests[1]);
    MPI_Type_free(&triple);
    for (int round = 0; round < 4; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE); /* inactive: nothing more arrives */
    }
    MPI_Start(&requests[0]);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* Message i has i % 10 bytes. */
static void many_requests(void)
{
    enum { MANY = 5000 };
    static MPI_Request requests[2 * MANY];
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(in + (size_t)i * 10, 10, MPI_CHAR, rank, 0, WORLD, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Isend(out, i % 10, MPI_CHAR, rank, 0, WORLD, &requests[MANY + i]);
    MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
}

/* Arrays of 1 to 100 requests, each for one byte. */
static void every_length(void)
{
    MPI_Request requests[100];
    for (int length = 1; length <= 100; length++) {
        for (int i = 0; i < length; i++)
            MPI_Irecv(in + i, 1, MPI_CHAR, rank, 0, WORLD, &requests[i]);
        for (int i = 0; i < length; i++)
            MPI_Send(out, 1, MPI_CHAR, rank, 0, WORLD);
        MPI_Waitall(length, requests, MPI_STATUSES_IGNORE);
        /* Leaves null handles on the stack, so that a handle that is not copied shows. */
        MPI_Waitall(length, requests, MPI_STATUSES_IGNORE);
    }
}

static void to_self(int count, MPI_Datatype type)
{
    MPI_Sendrecv(out, count, type, rank, 0, in, count, type, rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void type_reuse(void)
{
    MPI_Datatype type, before = MPI_DATATYPE_NULL;
    int reused = 0;
    for (int length = 1; length <= 100; length++) {
        MPI_Type_vector(length, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        reused += type == before;
        to_self(1, type);
        before = type;
        MPI_Type_free(&type);
    }
    CHECK(reused > 0);
}

/* 4 GiB and 1 MiB, out of and into the same mebibyte. */
static void huge(void)
{
    enum { MIB = 1 << 20 };
    static char from[MIB], to[MIB];
    MPI_Datatype block, repeated;
    MPI_Type_contiguous(MIB, MPI_CHAR, &block);
    MPI_Type_create_resized(block, 0, 0, &repeated);
    MPI_Type_commit(&repeated);
    MPI_Sendrecv(from, 4097, repeated, rank, 0, to, 4097, repeated, rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

static void freed_receives(void)
{
    MPI_Request arrived, pending;
    MPI_Irecv(in, ROOM, MPI_CHAR, rank, 0, WORLD, &arrived);
    MPI_Ssend(out, 7, MPI_CHAR, rank, 0, WORLD);
    for (int done = 0; !done;)
        MPI_Request_get_status(arrived, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&arrived);
    MPI_Recv_init(in, ROOM, MPI_CHAR, rank, 1, WORLD, &pending);
    MPI_Start(&pending);
    MPI_Request_free(&pending);
    MPI_Send(out, 9, MPI_CHAR, rank, 1, WORLD);
}

static jmp_buf way_out;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the type
static void jump_out(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
    longjmp(way_out, 1);
}

static void errors(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm); /* an error outside this one is still fatal */
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_INT, size, 0, comm) != MPI_SUCCESS);

    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    if (setjmp(way_out) == 0)
        MPI_Ssend(out, 1, MPI_INT, size, 0, comm);
    MPI_Barrier(WORLD);

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(in, 10, MPI_CHAR, previous, 0, WORLD, &requests[0]);
    MPI_Irecv(in + 10, 10, MPI_CHAR, previous, 1, WORLD, &requests[1]);
    MPI_Send(out, 5, MPI_CHAR, next, 0, WORLD);
    MPI_Send(out, 20, MPI_CHAR, next, 1, WORLD);
    CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
    MPI_Barrier(WORLD);
}

static void pcontrol(void)
{
    MPI_Request posted, made;
    to_self(1, MPI_CHAR);
    MPI_Irecv(in + ROOM, ROOM, MPI_CHAR, rank, 1, WORLD, &posted);
    MPI_Pcontrol(0);
    to_self(10, MPI_CHAR);
    MPI_Send_init(out, 7, MPI_CHAR, rank, 1, WORLD, &made);
    MPI_Start(&made);
    MPI_Wait(&made, MPI_STATUS_IGNORE);
    MPI_Wait(&posted, MPI_STATUS_IGNORE);
    MPI_Pcontrol(1, "a region of another tool's");
    to_self(100, MPI_CHAR);
    MPI_Start(&made);
    MPI_Recv(in, ROOM, MPI_CHAR, rank, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&made, MPI_STATUS_IGNORE);
    MPI_Request_free(&made);
    MPI_Pcontrol(0);
}

enum { THREADS = 4, ROUNDS = 2000, HANDED_OVER = 50 };
static MPI_Request handed_over[THREADS][HANDED_OVER];

/* Thread t sends t + 1 bytes at a time. It also completes receives that the main thread posted. */
static void *exchange(void *own_requests)
{
    const int thread = (int)((MPI_Request(*)[HANDED_OVER])own_requests - handed_over);
    char room[ROOM];
    for (int i = 0; i < HANDED_OVER; i++)
        MPI_Send(out, thread + 1, MPI_CHAR, rank, THREADS + thread, WORLD);
    MPI_Waitall(HANDED_OVER, own_requests, MPI_STATUSES_IGNORE);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(room, ROOM, MPI_CHAR, rank, thread, WORLD, &requests[0]);
        MPI_Issend(out, thread + 1, MPI_CHAR, rank, thread, WORLD, &requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    for (size_t thread = 0; thread < THREADS; thread++)
        for (size_t i = 0; i < HANDED_OVER; i++)
            MPI_Irecv(in + (thread * HANDED_OVER + i) * 10, 10, MPI_CHAR, rank,
                      THREADS + (int)thread, WORLD, &handed_over[thread][i]);
    for (int thread = 0; thread < THREADS; thread++)
        pthread_create(&workers[thread], NULL, exchange, &handed_over[thread]);
    for (int thread = 0; thread < THREADS; thread++)
        pthread_join(workers[thread], NULL);
}

/* Two communicators in turn, which get the same handle: the world reversed, then rotated. Each
 * rank sends to rank 0 of each, and to its next neighbour in the world. */
static void peers(void)
{
    const int keys[] = { -rank, (rank + size - 1) % size };
    for (int i = 0; i < 2; i++) {
        MPI_Comm comm;
        MPI_Request request;
        int own;
        MPI_Comm_split(WORLD, 0, keys[i], &comm);
        MPI_Comm_rank(comm, &own);
        MPI_Isend(out, i == 0 ? 10 : 100, MPI_CHAR, 0, 0, comm, &request);
        for (int from = 0; own == 0 && from < size; from++)
            MPI_Recv(in, ROOM, MPI_CHAR, from, 0, comm, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
    MPI_Sendrecv(out, 1, MPI_CHAR, next, 0, in, 1, MPI_CHAR, previous, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 1 keeps rank 0 waiting, and rank 0 writes down for how long by MPI's clock. */
static void waiting(void)
{
    double seconds = 0;
    for (int round = 0; round < 2; round++) {
        usleep(rank * 100000);
        const double start = MPI_Wtime();
        MPI_Barrier(WORLD);
        seconds += MPI_Wtime() - start;
    }
    FILE *file = rank == 0 ? fopen("waited", "w") : NULL;
    if (file) {
        fprintf(file, "%f", seconds);
        fclose(file);
    }
}

static void newer_calls(void)
{
#ifdef HAS_MPI_4_CALLS
    MPI_Request requests[2];
    MPI_Psend_init(out, 4, 5, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 4, 5, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        MPI_Pready(0, requests[0]);
        MPI_Pready_range(1, 3, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Isendrecv(out, 3, MPI_INT, next, 1, in, ROOM, MPI_INT, previous, 1, WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#endif
#if MPI_VERSION >= 4
    const MPI_Count counts[] = { 1, 2 };
    const MPI_Aint places[] = { 0, 10 };
    MPI_Send_c(out, 5, MPI_INT, next, 2, WORLD);
    MPI_Recv_c(in, (MPI_Count)1 << 33, MPI_CHAR, previous, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, counts, places, MPI_INT, WORLD);
#endif
}

/* Five equal sends from one line, each of which its receiver takes. */
__attribute__((noinline)) static void send_five(int count, MPI_Datatype type, int dest,
                                                MPI_Comm comm)
{
    int own;
    MPI_Comm_rank(comm, &own);
    for (volatile int i = 0; i < 5; i++) {
        if (rank == 0)
            MPI_Send(out, count, type, dest, 0, comm);
        else if (own == dest)
            MPI_Recv(in, count, type, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    }
}

static void move_sums_of_sizes(void)
{
    MPI_Request request;
    MPI_Bcast(out, 1, MPI_CHAR, 0, MPI_COMM_SELF);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_SELF);
    MPI_Ialltoall(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_SELF, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* On 3 ranks. Each step changes one thing that the sends before it had in common. */
static void repeated_sends(void)
{
    send_five(0, MPI_CHAR, 1, WORLD);
    send_five(1, MPI_CHAR, 1, WORLD);
    send_five(2, MPI_CHAR, 1, WORLD);
    send_five(2, MPI_INT32_T, 1, WORLD);
    send_five(2, MPI_INT32_T, MPI_PROC_NULL, WORLD);
    MPI_Pcontrol(0);
    send_five(2, MPI_INT32_T, 1, WORLD);
    MPI_Pcontrol(1);
    for (int length = 16; length <= 32; length += 16) {
        MPI_Datatype type;
        MPI_Type_contiguous(length, MPI_CHAR, &type);
        MPI_Type_commit(&type);
        send_five(1, type, 1, WORLD);
        MPI_Type_free(&type);
    }
    send_five(64, MPI_CHAR, 1, WORLD);
    for (int second = 2; second >= 1; second--) {
        MPI_Comm comm;
        MPI_Comm_split(WORLD, 0, rank == 0 ? 0 : rank == second ? 1 : 2, &comm);
        send_five(64, MPI_CHAR, 1, comm);
        MPI_Comm_free(&comm);
    }
    send_five(128, MPI_CHAR, 2, WORLD);
    move_sums_of_sizes();
    send_five(128, MPI_CHAR, 2, WORLD);
    /* More lines move those of sites. */
#define FIVE_LINES(call) call, call, call, call, call
    FIVE_LINES(FIVE_LINES(FIVE_LINES(MPI_Barrier(MPI_COMM_SELF))));
    send_five(128, MPI_CHAR, 2, WORLD);
}

static ucontext_t main_context, fiber;

static void yield_in_fifth_send(void)
{
    static int sends;
    if (++sends == 5)
        swapcontext(&fiber, &main_context);
}

static void send_in_fiber(void)
{
    send_five(8, MPI_CHAR, 1, WORLD);
}

/* On 2 ranks, with mpi_other_tool.c. Other calls are made while a send is suspended. */
static void suspended_send(void)
{
    static char stack[1 << 20];
    *(void (**)(void))dlsym(RTLD_DEFAULT, "after_send") = yield_in_fifth_send;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
    fiber.uc_link = &main_context;
    makecontext(&fiber, send_in_fiber, 0);
    swapcontext(&main_context, &fiber);
    send_five(100, MPI_CHAR, 1, WORLD);
    move_sums_of_sizes();
    if (rank == 0)
        swapcontext(&main_context, &fiber);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(send_modes),     SCENARIO(completions),    SCENARIO(probes),
        SCENARIO(persistent),     SCENARIO(many_requests),  SCENARIO(every_length),
        SCENARIO(type_reuse),     SCENARIO(huge),           SCENARIO(freed_receives),
        SCENARIO(errors),         SCENARIO(pcontrol),       SCENARIO(threads),
        SCENARIO(peers),          SCENARIO(waiting),        SCENARIO(newer_calls),
        SCENARIO(repeated_sends), SCENARIO(suspended_send), { 0 },
    };
    return run_scenario(argc, argv, scenarios);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
