/* protocol.h - all that probe and agent share: their messages, and each thread's row of memory.
 *
 * A process meets its agent on an abstract socket, and passes it a segment of shared memory. From
 * then on they talk through that, so the application is left holding no descriptor. Both ends come
 * from one installation. */
#ifndef RS_WIRE_PROTOCOL_H
#define RS_WIRE_PROTOCOL_H
#include <stdatomic.h>

#include "base/hash.h"
#include "base/variables.h"
#include "perf/thread_counters.h"
#include "wire/activity_tally.h"
#include "wire/file_tally.h"
#include "wire/mpi_tally.h"
#include "wire/sections.h"

enum {
    RS_PROTOCOL = 4,
    RS_AGENT_LISTENER_FD = 3, /* where a new agent finds its socket */
    RS_NOTICE_SIZE = 1024,
    RS_MAILBOX_SLOTS = 16,
};

enum rs_message_kind {
    /* On the socket. */
    RS_MESSAGE_HELLO = 1, /* a process starts, and passes its segment; gets an rs_hello_reply */
    RS_MESSAGE_COUNTERS,  /* a thread passes those of its counters that opened */
    RS_MESSAGE_BORROW,    /* a thread asks for its counters, to read them itself */
    RS_MESSAGE_SETTLE,    /* from Slurm's epilog: the agent hangs up once every death is recorded */
    RS_MESSAGE_LAUNCHER,  /* from mpirun or its like: there should be ranks */
    /* In the mailbox. */
    RS_MESSAGE_MPI_STARTED,
    RS_MESSAGE_MPI_ABORT, /* answered once a checkpoint is written */
    RS_MESSAGE_EXIT,      /* answered once the agent has all that it needs of the process */
    RS_MESSAGE_EXEC,      /* a program starts: there should be a HELLO */
    RS_MESSAGE_EXEC_FAILED,
    RS_MESSAGE_OTHER_NETWORK, /* answered once the agent also listens on a file */
    RS_MESSAGE_CUT_OFF,       /* what the process starts cannot see that file */
};

enum rs_arrival {
    RS_ARRIVAL_START, /* before main */
    RS_ARRIVAL_FORK,
    RS_ARRIVAL_LATE, /* at MPI_Init, having run unmeasured until then */
};

struct rs_message {
    uint32_t protocol, kind;
    int32_t rank, world_size;     /* from the launcher's variables, later from MPI */
    char launch[RS_LAUNCH_SIZE];  /* the same for all ranks of one mpirun or srun; may be empty */
    uint32_t arrival;             /* HELLO */
    uint32_t is_in_other_network; /* HELLO */
    uint32_t is_of_other_host;    /* HELLO */
    char library[96];             /* MPI_STARTED: which MPI */
    /* As the sender knows it. COUNTERS, BORROW, EXIT: the thread; HELLO, EXEC: the process. */
    int32_t tid;
    int32_t relative;         /* EXEC: the child that starts it, or 0; LAUNCHER: its parent, or 0 */
    char program[64];         /* HELLO, EXEC */
    uint64_t sent_ns;         /* HELLO, EXIT */
    int32_t exit_status;      /* EXIT */
    struct rs_usage own;      /* EXIT: of all threads, measured or not */
    struct rs_usage children; /* HELLO, EXIT: of those that it has waited for */
};

/* One page for all processes of an agent. */
struct rs_node_page {
    _Atomic uint32_t has_news; /* set by a process, which then wakes the agent */
    _Atomic uint32_t progress; /* changes while the agent works */
    _Atomic uint32_t stalled;  /* set by a process that has waited in vain; cleared by the agent */
    _Atomic uint32_t looks_soon; /* the agent will look at the mailboxes again, unwoken */
    uint64_t network;            /* the inode of the agent's network namespace */
};

enum rs_mail_slot_state { RS_MAIL_SLOT_FREE, RS_MAIL_SLOT_WRITING, RS_MAIL_SLOT_POSTED };

/* The start of a process's segment. */
struct rs_mailbox {
    _Atomic uint32_t has_news;
    _Atomic uint32_t wakes_agent; /* it has the node's page; until then the agent polls */
    _Atomic uint32_t closed;      /* the agent no longer follows the process */
    _Atomic uint32_t is_exiting;
    _Atomic uint32_t likely_exit_status; /* plus 1, from a process that cannot send its EXIT */
    _Atomic uint32_t lost_threads;       /* that run with no row */
    _Atomic uint32_t rows_posted, rows_taken;
    _Atomic uint64_t newest_row; /* the offset of the latest that the agent has yet to take, or 0 */
    _Atomic uint64_t waited_ns;  /* for the agent, by all threads */
    _Atomic uint32_t next_sequence;
    struct rs_mail_slot {
        _Atomic uint32_t state; /* the agent answers by making it free */
        uint32_t sequence;
        struct rs_message message;
    } slots[RS_MAILBOX_SLOTS];
    char notice[RS_NOTICE_SIZE]; /* with the answer to EXIT */
};

struct rs_hello_reply {
    uint8_t accepted;
    uint8_t is_for_other_agent; /* outside this one's PID namespace, or another host's own */
    int32_t agents_parent;
    char notice[RS_NOTICE_SIZE]; /* for this process to print, once for the whole job */
    struct rs_thread_counters counters;
};

/* How a thread's counters came to run. The first change from RS_COUNTING_AWAITED holds. */
enum rs_counting_state {
    RS_COUNTING_AWAITED,
    RS_COUNTING_STARTED,
    RS_COUNTING_LEFT_TO_THREAD, /* the agent may not open them */
    RS_COUNTING_NOT_AWAITED,    /* the thread went on, so they start late */
};

/* Written by its thread, read by the agent at any time. Its pages cost nothing until touched, and
 * the agent's reading a page touches it. Pointers in it are the probe's alone. */
struct rs_thread_row {
    int32_t tid;
    uint32_t role;
    uint64_t serial; /* the order of creation within the process */
    uint64_t start_ns;
    int32_t start_cpu;
    _Atomic uint32_t counting;
    uint64_t offset, previous; /* in the segment: its own, and that of the row posted before it */
    struct rs_thread_start {
        void (*routine)(void);
        void *argument;
        bool by_papi;
    } start;
    _Atomic uint64_t sections[RS_SECTION_COUNT]; /* the directory; 0 for one that is not there */
    int16_t open_error[RS_MAX_THREAD_COUNTERS];  /* errno values, by whoever opened the counters */

    _Atomic uint32_t ended; /* once set, the five fields below are final */
    int32_t end_cpu;
    uint64_t end_ns;
    struct rs_usage usage;
    struct rs_cpu_mask allowed;
    struct rs_papi_result papi[RS_MAX_PAPI_EVENTS];

    struct rs_file_tally files;
    struct rs_activity_tally activity;
    struct rs_mpi_tally mpi;
    /* The probe's cache of their slots. Here, a call on a file reaches it in one step. */
    uint64_t descriptors[RS_FILE_DESCRIPTORS];
};

_Static_assert(sizeof(struct rs_thread_row) / 1024 < 44, "a thread starts with little memory");
#endif
