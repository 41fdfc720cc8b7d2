/* A plugin that repeats one send from line LINE, and gives its own address. With no LINE it starts
 * MPI instead, and ends it at exit. */
#include <mpi.h>
#include <stdlib.h>

#ifndef LINE
static void finalize(void)
{
    MPI_Finalize();
}

long work(void)
{
    MPI_Init(NULL, NULL);
    return atexit(finalize);
}
#else
long work(void)
{
    for (int i = 0; i < 100; i++)
#line LINE
        MPI_Send(&i, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return (long)work;
}
#endif
