/* census.h - the processes that an agent follows, and the ranks that they belong to. */
#ifndef RS_CENSUS_H
#define RS_CENSUS_H
#include "agent/ledger.h"

enum { RS_RECENT_HELLOS = 1024 };

struct rs_process {
    pid_t pid;
    int pidfd; /* readable once it has ended; -1 on a kernel before 5.3 */
    uint64_t birth;
    uint64_t image;                   /* the one that last said HELLO */
    struct rs_usage earlier_children; /* from before it was measured */
    struct rs_process_facts facts;
    struct rs_ledger *ledger;
    struct rs_watch **watches;
    size_t watch_count;
    char *awaited;         /* the program that it was about to start, until that says HELLO */
    uint64_t awaited_ns;   /* since when */
    bool heard;            /* it has said HELLO; else only its EXEC is known */
    bool has_earlier_main; /* between an exec's HELLO and the THREAD message that follows it */
    struct rs_thread_record earlier_main;
};

struct rs_census {
    const struct rs_counting *counting;
    uint64_t start_ns, start_ticks, last_serial;
    struct rs_process **processes; /* the living */
    size_t process_count;
    struct rs_ledger **ledgers;
    size_t ledger_count;
    size_t live_ranked; /* living processes that are part of a rank */
    bool has_ranks, saw_launcher;
    uint32_t launches; /* by the command's own processes */
    pid_t *launchers;
    size_t launcher_count;
    pid_t recent_hellos[RS_RECENT_HELLOS]; /* a ring */
    size_t hello_count;
    int fd_ceiling; /* descriptors from here on are kept for /proc, connections and the record */
};

void rs_census_start(struct rs_census *census, const struct rs_counting *counting);
void rs_census_free(struct rs_census *census);
double rs_census_ns_per_tick(const struct rs_census *census);

struct rs_process *rs_census_find(const struct rs_census *census, pid_t pid);
/* False if the process is already gone. */
bool rs_census_hello(struct rs_census *census, pid_t pid, const struct rs_message *hello);
void rs_census_exec(struct rs_census *census, pid_t sender, const struct rs_message *message);
void rs_census_exec_failed(struct rs_process *process);
/* True if that makes one more of several launches. */
bool rs_census_launcher(struct rs_census *census, pid_t pid, pid_t parent);
/* Takes over `fds`. */
void rs_census_thread(struct rs_census *census, struct rs_process *process, const int *fds,
                      size_t fd_count);
void rs_census_mpi_started(struct rs_census *census, struct rs_process *process,
                           const struct rs_message *message);
/* Each frees `process`: the first at its EXIT message, the second once it has died without one. */
void rs_census_exit(struct rs_census *census, struct rs_process *process,
                    const struct rs_message *goodbye);
void rs_census_bury(struct rs_census *census, struct rs_process *process);

/* Samples the threads that are due, or all. Gives the time at which the next one is. */
uint64_t rs_census_sample(struct rs_census *census, bool all);
/* Adds every rank, as it stands now, to the record. */
void rs_census_record(const struct rs_census *census, struct rs_record *record);
#endif
