/* execute.h - one start of the user's command, as if from their shell. */
#ifndef RS_EXECUTE_H
#define RS_EXECUTE_H
#include "launch/replay.h"
#include "record/directory.h"

struct rs_execution {
    struct rs_outcome outcome;
    int exec_error;  /* an errno value if the command could not be started, else 0 */
    int stop_signal; /* with which the user asked rankstat itself to stop, or 0 */
};

/* Waits for the command, passing on the signals that are sent to this process. */
bool rs_execute(char *const *argv, const char *directory, uint32_t run, struct rs_replay *replay,
                struct rs_execution *out, struct rs_error *err);

/* What a shell exits with when exec fails with `code`. */
int rs_exec_failure_status(int code);
#endif
