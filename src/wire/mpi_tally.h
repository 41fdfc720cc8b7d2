/* mpi_tally.h - the part of a thread's row that the MPI wrappers write. All zero at first.
 *
 * It is sparse: `used` and a call's count say which pages hold anything. Sizes, peers, sites
 * and waits are in sections of their own. */
#ifndef RS_WIRE_MPI_TALLY_H
#define RS_WIRE_MPI_TALLY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RS_MPI_MAX_CALLS = 256, /* calls are numbered from 1, in the order of wrappers/mpi_calls.ini */
    RS_MPI_POLL_LIMIT = 64, /* those that poll have lower numbers */
    RS_MPI_SIZE_CLASSES = 64, /* class k holds the sizes of k bits: 0, 1, 2-3, 4-7, ... */
    RS_MPI_MAX_PEERS = 65536,
    RS_MPI_PEER_CHAINS = 1024,
    RS_MPI_OTHER_PEER = -1, /* outside MPI_COMM_WORLD, or with no room left */
    RS_MPI_MAX_SITES = 4000,
    RS_MPI_SITE_CHAINS = 256,
    RS_MPI_MAX_WAITS = 16384,
    RS_MPI_WAIT_CHAINS = 256,
    RS_MPI_KNOWN_SENDS = 64,
};

enum rs_mpi_direction { RS_MPI_SENT, RS_MPI_RECEIVED, RS_MPI_DIRECTIONS };

/* Why a call's bytes are not known. */
enum rs_mpi_gap {
    RS_MPI_NO_GAP,
    RS_MPI_GAP_UNKNOWN_LIBRARY,
    RS_MPI_GAP_NO_MEMORY,
    RS_MPI_GAP_FREED_REQUEST,
    RS_MPI_GAP_EMPTY_STATUS,
    RS_MPI_GAP_COUNT,
};

struct rs_mpi_call_tally {
    uint64_t calls, ticks, bytes[RS_MPI_DIRECTIONS];
};

struct rs_mpi_sizes {
    uint64_t call, classes[RS_MPI_DIRECTIONS][RS_MPI_SIZE_CLASSES];
};

/* The two sums lie apart, or the compiler adds them as a vector, which is slower. */
struct rs_mpi_peer_tally {
    uint64_t messages;
    int32_t rank;  /* in MPI_COMM_WORLD */
    uint32_t next; /* in its chain: an index, or 0. The first entry is not used */
    uint64_t bytes;
};

/* One call in one line. */
struct rs_mpi_site {
    uint64_t key;
    struct rs_mpi_site *next; /* in its chain */
    uint32_t long_ticks;      /* a call that takes this long is noted among the waits */
    uint8_t is_in_binding, noted_calls, lacks_waits;
    uint64_t calls, bytes[RS_MPI_DIRECTIONS], ticks;
    uint64_t untimed_calls; /* which are not among `calls` */
    uint64_t offset;        /* of the return address, within its file */
    uint32_t path;          /* of that file: a place in the section of paths, or 0 */
    uint16_t call;
};

/* See known_sends.h. */
struct rs_mpi_known_send {
    uint64_t key;
    int32_t count, dest;
    uintptr_t type, comm;
    struct rs_mpi_site *site;
    uint64_t *size_class;
    struct rs_mpi_peer_tally *peer;
    uint32_t bytes, type_size;
};

enum { RS_MPI_NO_GROUP = -1, RS_MPI_ALONE = -1, RS_MPI_CALL_WEIGHT = 256 };

struct rs_mpi_partners {
    int32_t rank;    /* the only one, or RS_MPI_OTHER_PEER */
    int32_t group;   /* the same for all who wait for each other, or RS_MPI_NO_GROUP */
    int32_t members; /* as in site_defs.h, or RS_MPI_ALONE */
};

struct rs_mpi_wait {
    struct rs_mpi_wait_key {
        uint32_t site, size_class;
        struct rs_mpi_partners partners;
    } key;
    uint32_t next; /* as for peers */
    uint64_t ticks, weight, shortest_ticks;
};

enum { RS_MPI_UNTIMED = RS_MPI_MAX_CALLS };

/* A stretch of polls (see polls.h) is untimed, a sample, or a trial of how fast they come. */
struct rs_mpi_stretch {
    uint32_t call;  /* 0 between stretches; RS_MPI_UNTIMED is added for an untimed one */
    uint8_t weight; /* of a sample: for how many untimed ones it stands; else 0 */
    uint8_t is_resting;
    int32_t polls_left; /* of it, or before the next */
    uint32_t trust;     /* grows with each stretch of fast polls, and shrinks with any other */
    uint64_t jiffy, start, calls_before, ticks_before; /* as it began */
    uint64_t doubtful_ticks, lot;
};

struct rs_mpi_poll_sample {
    uint64_t untimed_calls;
    uint64_t caller; /* in an untimed stretch: a mark of its last poll's; else 0 */
    uint32_t stretches_to_next;
    /* Sums over the call's stretches that had no long delay, each times those it stands for. */
    struct {
        uint64_t stretches, polls, ticks, work_ticks;
    } timed;
    struct {
        uint64_t ticks, work_ticks;
    } latest; /* of those */
    struct {
        uint64_t polls, ticks, credited_ticks;
    } untimed;
};

struct rs_mpi_tally {
    uint32_t current;         /* the call that the thread is inside, or 0 */
    uint64_t entered_at;      /* in ticks: when the current call began */
    uintptr_t frame;          /* and where on the stack */
    struct rs_mpi_site *site; /* of that call, or of the last */
    int64_t posted_bytes;     /* by the latest run of requests that are not followed */
    bool has_completed;       /* some request, since the last was made: the next begins a new run */
    bool has_overlap; /* a call began while another was suspended, as with user-level threads */
    struct rs_mpi_stretch stretch;
    uint32_t used; /* until it is set, all that follows is zero */
    uint32_t peer_count, sizes_count, site_count, wait_count, path_bytes;
    struct rs_mpi_site *sites, unkept_site;
    struct rs_mpi_wait *waits;
    struct rs_mpi_peer_tally *peers;
    struct rs_mpi_peer_tally other_peers, null_peer; /* the second is never read */
    uint64_t first_entered_at, started_at, finalized_at;
    uint64_t paused_ticks;    /* in calls that MPI_Pcontrol kept from being counted */
    uint64_t file_wait_ticks; /* in waits for MPI-IO alone, which are the files' time */

    uint64_t made_calls[RS_MPI_MAX_CALLS / 64]; /* a bit for each, but for MPI-IO */
    uint8_t gaps[RS_MPI_MAX_CALLS];
    /* The thread started or completed a request of this call, which another may have made. */
    uint8_t requested[RS_MPI_MAX_CALLS];
    struct rs_mpi_call_tally calls[RS_MPI_MAX_CALLS];
    struct rs_mpi_sizes *sizes[RS_MPI_MAX_CALLS]; /* NULL until the call moves data */
    uint32_t peer_chains[RS_MPI_PEER_CHAINS];
    struct rs_mpi_site *site_chains[RS_MPI_SITE_CHAINS];
    uint32_t wait_chains[RS_MPI_WAIT_CHAINS];
    struct rs_mpi_poll_sample poll_samples[RS_MPI_POLL_LIMIT];
    _Alignas(64) struct rs_mpi_known_send known_sends[RS_MPI_KNOWN_SENDS];
};

/* Not below `site_count` for one that is not in the section. */
static inline size_t rs_mpi_site_index(const struct rs_mpi_tally *tally,
                                       const struct rs_mpi_site *site)
{
    return ((uintptr_t)site - (uintptr_t)tally->sites) / sizeof *site;
}
#endif
