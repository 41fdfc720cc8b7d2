/* sandboxed HOW ACTION CALL [COMMAND...]: installs a seccomp filter, by prctl or by syscall, that
 * answers the system call CALL with ACTION: kill, trap or errno. CALL may be "most": then all but
 * the few that this program needs; or numbers with commas: then all but those. Then it starts the
 * command, or else works in a thread and a child where it may, and prints a line. */
#include <ctype.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

enum { MOST_ALLOWED = 200 };

static void *work(void *unused)
{
    touch_pages(2000);
    return unused;
}

static int install(const char *how, uint32_t action, char *call)
{
    const uint32_t number = strcmp(call, "socket") == 0      ? SYS_socket
                            : strcmp(call, "getrusage") == 0 ? SYS_getrusage
                            : strcmp(call, "clone") == 0     ? SYS_clone
                                                             : SYS_reboot;
    struct sock_filter one[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_filter most[2 * MOST_ALLOWED + 2] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };
    char needed[32];
    unsigned short length = 1;
    snprintf(needed, sizeof needed, "%d,%d", SYS_write, SYS_exit_group);
    char *allowed = strcmp(call, "most") == 0 ? needed : call;
    for (; isdigit(*allowed) && length < 2 * MOST_ALLOWED; allowed += *allowed == ',') {
        most[length++] = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)strtoul(allowed, &allowed, 10), 0, 1);
        most[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    most[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
    const struct sock_fprog filter =
        length > 2 ? (struct sock_fprog){ length, most } : (struct sock_fprog){ 4, one };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return strcmp(how, "prctl") == 0
               ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
               : (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    const uint32_t action = strcmp(argv[2], "kill") == 0   ? SECCOMP_RET_KILL_PROCESS
                            : strcmp(argv[2], "trap") == 0 ? SECCOMP_RET_TRAP
                                                           : SECCOMP_RET_ERRNO | EPERM;
    pthread_t thread;
    int status = 0;
    printf("result ");
    if (install(argv[1], action, argv[3]) != 0)
        return 77;
    if (argc > 4)
        return execvp(argv[4], argv + 4);
    if (strcmp(argv[3], "most") != 0) {
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
        if (fork() == 0)
            _exit(0);
        wait(&status);
    }
    printf("%d\n", 42 + status);
    return 3;
}
