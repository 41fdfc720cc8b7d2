/* witness.h - tells a signal that was sent to rankstat alone from one sent to its whole process
 * group, which the command has had already. The witness is an idle process in that group. */
#ifndef RS_WITNESS_H
#define RS_WITNESS_H
#include <stdbool.h>
#include <sys/types.h>

struct rs_witness {
    pid_t pid; /* 0 if there is none, and then it sees nothing */
    int lifeline;
};

/* It inherits the caller's blocked signals, which therefore stay pending in it. */
struct rs_witness rs_witness_start(void);
/* Whether it has had `signal` since it was last asked. */
bool rs_witness_saw(struct rs_witness *witness, int signal);
void rs_witness_stop(const struct rs_witness *witness);
#endif
