/* symbols.h - finds the function that a call would have reached without the probe.
 *
 * The wrappers carry a hidden symbol version (src/probe/exports.map): the loader binds calls to
 * them, but dlsym and the linker never see them, so a program that looks for MPI finds only the
 * truth. */
#ifndef RS_MPI_SYMBOLS_H
#define RS_MPI_SYMBOLS_H
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* An entry is one wrapped symbol: 2n is the n-th function's MPI name, and 2n + 1 its PMPI name. */
enum { RS_MPI_MAX_ENTRIES = 768, RS_MPI_NAME_SIZE = 40 };

/* The PMPI names. Generated. */
extern const char rs_mpi_function_names[RS_MPI_MAX_ENTRIES / 2][RS_MPI_NAME_SIZE];

/* For the fast path: set once an entry is known to lead to a true MPI, whoever the caller. */
extern void *rs_mpi_next[RS_MPI_MAX_ENTRIES];

struct rs_mpi_target {
    void *function; /* if there is none, one that returns an error */
    bool is_mpi;    /* not a program's own serial stand-in, which has no PMPI names */
};

/* Keeps errno. */
struct rs_mpi_target rs_mpi_resolve(uint32_t entry, uintptr_t caller);

/* As the library sees the name: the program's copy of a variable comes before its own. */
void *rs_mpi_find_symbol(void *library, const char *name);

#pragma GCC visibility pop
#endif
