#include "launch/witness.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/files.h"

struct rs_witness rs_witness_start(void)
{
    /* Another program, so that `pkill rankstat` does not pass for a signal to the group. */
    char name[] = "/bin/cat", *arguments[] = { name, NULL }, *environment[] = { NULL };
    struct rs_witness witness = { 0 };
    posix_spawn_file_actions_t actions;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return witness;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    if (posix_spawn(&witness.pid, name, &actions, NULL, arguments, environment) == 0) {
        witness.lifeline = ends[1];
    } else {
        witness.pid = 0;
        close(ends[1]);
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    return witness;
}

bool rs_witness_saw(struct rs_witness *witness, int signal)
{
    static const char key[] = "\nShdPnd:";
    char status[16384];
    const bool readable =
        witness->pid && rs_read_text(status, sizeof status, "/proc/%d/status", witness->pid);
    const char *pending = readable ? strstr(status, key) : NULL;
    if (!pending || !(strtoull(pending + strlen(key), NULL, 16) >> (signal - 1) & 1))
        return false;
    /* A pending signal cannot be cleared from outside. */
    rs_witness_stop(witness);
    *witness = rs_witness_start();
    return true;
}

void rs_witness_stop(const struct rs_witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->lifeline);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
}
