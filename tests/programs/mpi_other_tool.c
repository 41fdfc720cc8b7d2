/* A PMPI tool, to be preloaded beside the probe. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static int exchanges;
static const char *region;

int MPI_Sendrecv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                 void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                 MPI_Comm comm, MPI_Status *status)
{
    exchanges++;
    return PMPI_Sendrecv(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                         source, recvtag, comm, status);
}

void (*after_send)(void);

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm)
{
    const int result = PMPI_Send(buffer, count, type, dest, tag, comm);
    if (after_send)
        after_send();
    return result;
}

/* Takes as many milliseconds as its tag says, as a poll does in which the library moves data. */
int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    if (tag > 0)
        usleep(1000 * (unsigned)tag);
    return PMPI_Iprobe(source, tag, comm, flag, status);
}

int MPI_Pcontrol(const int level, ...)
{
    va_list more;
    va_start(more, level);
    if (level == 1)
        region = va_arg(more, const char *);
    va_end(more);
    return PMPI_Pcontrol(level);
}

int MPI_Finalize(void)
{
    int total;
    PMPI_Pcontrol(1);
    PMPI_Allreduce(&exchanges, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d exchanges, %s\n", total, region);
    return PMPI_Finalize();
}
